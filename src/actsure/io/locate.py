"""From the paths written in a file, perhaps on another computer, to the videos on this one."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path, PureWindowsPath

from actsure.core.errors import ActsureError
from actsure.core.names import fold, tidy
from actsure.io.paths import list_videos
from actsure.io.poses.naming import is_poses, read_name
from actsure.io.poses.pairing import poses_beside, rivals_fault, stem_of, video_stems

logger = logging.getLogger(__name__)

MAX_PATH_CHARACTERS = 1024

_DRIVE = re.compile(r"(/?[a-z]:|//[^/]+/[^/]+)?(/(?:users|home|volumes|media|mnt)/[^/]+(?=/))?")


class VideoIndex:
    """Which of some videos a name means. Every table and annotation that names a video is matched here."""

    def __init__(self, videos: Iterable[Path], root: Path = Path()) -> None:
        """`root` is where relative ones lie."""
        self._by_tail: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self._poses: dict[tuple[str, ...], list[Path]] = defaultdict(list)  # by the tails of their videos
        for video in dict.fromkeys(videos):
            folders = list(map(fold, PureWindowsPath(video).parent.parts))
            stems = {_key(stem) for stem in video_stems(root / video)} if is_poses(video) else ()
            for first in range(len(folders) + 1):
                for name in {fold(video.name), fold(video.stem)}:
                    self._by_tail[(*folders[first:], name)].append(video)
                for stem in stems:
                    self._poses[(*folders[first:], stem)].append(video)

    def find(self, name: str, *, any_suffix: bool = False, moved: bool = False) -> list[Path]:
        """The videos whose paths end in `name`, which may lack its suffix. Several, if it is ambiguous.

        With `any_suffix`, a.npy may stand for a.mp4. With `moved`, the name is a path from another place: the videos
        whose folders agree with it furthest are meant. The folders then prove less, so the file's name must be spelt
        as it is, but for case. Otherwise spacing may differ too, and 001 may be 1.
        A video's name also finds its pose file, and the other way round.
        """
        written = PureWindowsPath(name)
        folders = list(map(fold, written.parent.parts))
        files = (written.name, written.stem) if any_suffix else (written.name,)
        for first in range(len(folders) + 1 if moved else 1):
            for file in files:
                alike = self._by_tail.get((*folders[first:], fold(file)), [])
                exact = [video for video in alike if _key(file) in (_key(video.name), _key(video.stem))]
                if found := exact or ([] if moved else alike):
                    return [video for video in found if is_poses(video) == is_poses(name)] or found
            if found := self._paired(folders[first:], written):
                return found
        return []

    def _paired(self, folders: list[str], written: PureWindowsPath) -> list[Path]:
        if not is_poses(written):
            return self._poses.get((*folders, _key(stem_of(written))), [])
        own = read_name(written)
        for stem in own.videos:
            found = [video for video in self._by_tail.get((*folders, fold(stem)), []) if not is_poses(video)]
            found = [video for video in found if _key(video.stem) == _key(stem)]
            if found := found or [
                each for each in self._poses.get((*folders, _key(stem)), []) if read_name(each).run == own.run
            ]:
                return found
        return []


def locate_videos(
    names: Iterable[str], listed_in: Path, videos: Path | None, *, any_suffix: bool = False, any_drive: bool = False
) -> tuple[dict[str, Path], dict[str, str]]:
    """Each name's absolute path, and the cause for each ambiguous name.

    Names are relative to `videos`, or else to the file that lists them. A name that is missing or
    ambiguous gets a path where no file is, so that it fails by name rather than vanish from the set.
    With `any_suffix`, a.mp4 or a.npy under `videos` may stand for a missing a.avi.
    A video that is missing is stood for by its pose file.
    With `any_drive`, one file may stand for a path on each of several coders' drives, with a warning.
    """
    if videos is not None and not videos.is_dir():
        raise ActsureError(f"{videos} is not a folder. Give --videos the folder that holds the videos.")
    folder = _Folder(videos or listed_in.parent)
    paths: dict[str, Path] = {}
    guesses: dict[str, list[Path]] = {}
    for name in dict.fromkeys(names):
        _check_length(name, listed_in)
        paths[name] = folder.follow(name)
        if not os.path.lexists(paths[name]):
            guesses[name] = folder.search(name, any_suffix=any_suffix) if videos else folder.beside(name)
            poses = poses_beside(paths[name])
            if poses and all(map(is_poses, guesses[name])):
                guesses[name] = poses
                if len(poses) == 1:  # it lies where the video would, so it is no guess
                    paths[name] = guesses.pop(name)[0]

    # If run/1.mp4 is missing, walk/1.mp4 must not stand in for it while another row means that file.
    claims: dict[Path, dict[Path, str]] = defaultdict(dict)
    for name, path in paths.items():
        claims[(guesses.get(name) or [path])[0]][path] = name
    shared = {video for video, own in claims.items() if len(own) > 1}
    if any_drive:
        shared -= (joined := {video for video in shared if on_separate_drives(claims[video].values())})
        if joined := joined & {found[0] for found in guesses.values() if len(found) == 1}:
            warn_joined({video: claims[video].values() for video in joined})
    ambiguous = {}
    for name, found in guesses.items():
        if len(found) > 1 and is_poses(found[0]) and found[0].parent == found[1].parent:
            ambiguous[name] = f"{name}: {rivals_fault(found)}."
        elif len(found) > 1:
            ambiguous[name] = f"{name} could be {found[0]} or {found[1]}. Write its path from {folder.root}."
        elif found and found[0] in shared:
            ambiguous[name] = (
                f"{name} is not in {folder.root}, and {found[0]} is also listed under another path. "
                "Write each video's own path."
            )
        elif found:
            paths[name] = found[0]
    return paths, ambiguous


def find_candidates(names: Iterable[str], listed_in: Path, videos: Path | None) -> dict[str, list[Path]]:
    """The files that each name may mean, with any suffix, below `videos` or else the folder `listed_in`."""
    folder = _Folder(videos or listed_in)
    found = {}
    for name in dict.fromkeys(names):
        _check_length(name, listed_in)
        path = folder.follow(name)
        found[name] = [path] if os.path.lexists(path) else folder.search(name, any_suffix=True)
    return found


def on_separate_drives(names: Collection[str]) -> bool:
    """Whether no two of the paths are on one drive, network share or home folder."""
    drives = (_DRIVE.match(name.replace("\\", "/").casefold()) for name in names)
    return len({drive[0].lstrip("/") for drive in drives if drive}) == len(names)


def warn_joined(names: Mapping[Path, Iterable[str]]) -> None:
    """For the videos that each stand for several names, with no proof that these mean one video."""
    if names:
        logger.warning(
            "%s are read as one video, %s (videos with several paths: %d). If they are not, give each its own "
            "name or folder.",
            *(" and ".join(sorted(names[min(names)])), min(names), len(names)),
        )


def _check_length(name: str, listed_in: Path) -> None:
    if len(name) > MAX_PATH_CHARACTERS:
        raise ActsureError(
            f"{listed_in}: the path {name[:40]!r}... is past the limit of {MAX_PATH_CHARACTERS:,} characters. "
            "Write the video's path alone."
        )


def _key(name: str) -> str:
    return tidy(name).casefold()


class _Folder:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self._children: dict[Path, dict[str, list[Path]]] = {}

    def follow(self, name: str) -> Path:
        """The path as Windows or macOS would follow it: either slash, any case, either form of accent."""
        if os.path.lexists(self.root / name) and ".." not in name:
            return self.root / name
        path = self.root
        for part in Path(name.replace("\\", "/")).parts:
            if part == "..":
                path = Path(os.path.realpath(path)).parent
            elif not os.path.lexists(path / part) and len(alike := self._alike(path, part)) == 1:
                path = alike[0]
            else:
                path /= part
        return path

    def beside(self, name: str) -> list[Path]:
        """For a path on a Windows drive, its longest tail that exists here."""
        written = PureWindowsPath(name)
        if not written.drive:
            return []
        tails = [self.follow("/".join(written.parts[first:])) for first in range(1, len(written.parts))]
        return [path for path in tails if os.path.lexists(path)][:1] or next(filter(None, map(poses_beside, tails)), [])

    def search(self, name: str, *, any_suffix: bool) -> list[Path]:
        """The files of this name, with or without a suffix, whose folders agree with it furthest."""
        return [self.root / video for video in self._index.find(name, any_suffix=any_suffix, moved=True)]

    @cached_property
    def _index(self) -> VideoIndex:
        return VideoIndex(list_videos(self.root), self.root)

    def _alike(self, folder: Path, name: str) -> list[Path]:
        if folder not in self._children:
            self._children[folder] = defaultdict(list)
            for child in folder.iterdir() if os.access(folder, os.R_OK) and folder.is_dir() else ():
                self._children[folder][_key(child.name)].append(child)
        return self._children[folder].get(_key(name), [])
