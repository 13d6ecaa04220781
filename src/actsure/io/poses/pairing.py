"""A video and its pose file are one recording, by whichever of the two it is named."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path, PureWindowsPath

from actsure.core.errors import VideoError
from actsure.core.names import tidy
from actsure.core.settings.base import StrPath
from actsure.io.poses.files import holds_poses, read_poses, source_of, version_of
from actsure.io.poses.naming import is_poses, read_name
from actsure.io.sequences import is_sequence
from actsure.video import VIDEO_SUFFIXES, open_isolated

_TICK_NANOSECONDS = 50_000_000  # a folder that changed so lately may change again and keep its time


def pose_file_of(path: Path) -> Path | None:
    """Itself, or the one beside a video. Raises VideoError if that could be either of two."""
    if is_poses(path):
        return path
    if len(found := poses_beside(path)) > 1:
        raise VideoError(path, rivals_fault(found))
    return found[0] if found else None


def rivals_fault(files: Sequence[Path]) -> str:
    return f"its poses could be {files[0].name} or {files[1].name}. Keep one of them in that folder, or name the one"


def poses_beside(video: Path) -> list[Path]:
    """The best file of each run of a tracker on a video, which may itself be missing."""
    if is_poses(video) or is_sequence(video):
        return []
    return [video.parent / name for name in _folder(video.parent).poses_of(stem_of(video))]


def video_of(path: Path) -> Path | None:
    """Itself, or that of a pose file or a .npy file."""
    if is_sequence(path):
        name = _folder(path.parent).video_among([path.stem, stem_of(path.with_suffix(""))])
        return path.parent / name if name else None
    if not is_poses(path):
        return path
    if path.name.startswith("."):  # the copy of an upload, which must not lead to this machine's files
        return None
    if name := _folder(path.parent).video_among(video_stems(path)):
        return path.parent / name
    named = (source.path if (source := source_of(path)) else "").replace("\\", "/")
    is_local = not named.startswith("//") and _is_video(named)
    return path.parent / named if is_local and os.path.isfile(path.parent / named) else None  # noqa: PTH113


def video_stems(path: Path) -> list[str]:
    """Those that a pose file's video may have: by the file's name, and then by what it says."""
    named = [PureWindowsPath(source.path).stem] if (source := source_of(path)) and source.path else []
    return [*read_name(path).videos, *named]


def stem_of(video: Path | PureWindowsPath) -> str:
    """Its name may have been written without a suffix."""
    return video.stem if _is_video(video.name) else video.name


def runs_like(path: Path) -> list[Path]:
    """`poses_beside` for the video of a pose file."""
    folder = _folder(path.parent)
    return [path.parent / name for name in folder.poses_of(folder.stem_for(path.name))]


def recording_key(path: StrPath) -> str:
    """Equal for all the names of one recording: links, its video, and each file of its only tracking."""
    file = Path(path)
    if not is_poses(file) and not os.path.lexists(file) and len(found := poses_beside(file)) == 1:
        file = found[0]
    if holds_poses(file) and len(found := runs_like(file)) == 1 and read_name(found[0]).run == read_name(file).run:
        file = video_of(file) or found[0]
    return os.path.realpath(file)


def pose_rate(path: Path, frame_rate: float | None) -> float:
    """That of its video, else one that it states, else the given one. Raises VideoError, since it is never guessed."""
    if video := video_of(path):
        with suppress(VideoError):
            if rate := _stated_rate(video, version_of(video)):
                return rate
    if rate := (source.frame_rate if (source := source_of(path)) else None) or frame_rate:
        return rate
    read_poses(path)  # a fault of the file itself comes first
    if video:
        raise VideoError(path, f"it states no frame rate, and none can be read from {video.name}. Give --frame-rate")
    raise VideoError(path, "it states no frame rate. Put its video beside it, or give --frame-rate")


@lru_cache(4096)
def _stated_rate(video: Path, _version: object) -> float | None:
    with open_isolated(video, None) as opened:
        return None if opened.rate_is_guessed else opened.frame_rate


def _is_video(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in VIDEO_SUFFIXES  # noqa: PTH122 (far quicker)


def _key(stem: str) -> str:
    return tidy(stem).casefold()


class _Folder:
    """One listing, which serves all its files."""

    def __init__(self, path: Path) -> None:
        self._path, self._names = path, list[str]()
        with suppress(OSError, ValueError):
            self._names = sorted(name for name in os.listdir(path) if not name.startswith("."))  # noqa: PTH208

    @cached_property
    def _videos(self) -> dict[str, str]:
        return {_key(Path(name).stem): name for name in reversed(self._names) if _is_video(name)}

    def video_among(self, stems: Iterable[str]) -> str | None:
        return next(filter(None, (self._videos.get(_key(stem)) for stem in stems)), None)

    def stem_for(self, pose_file: str) -> str:
        """That of its video here, or else the likeliest."""
        stems = read_name(Path(pose_file)).videos
        if not (video := self.video_among(stems)) and not pose_file.lower().endswith(".csv"):
            video = self.video_among(video_stems(self._path / pose_file))
        return Path(video).stem if video else stems[0]

    @cached_property
    def _candidates(self) -> dict[str, list[str]]:
        """By their video's stem. One with no video here is under every stem that this may have."""
        found = defaultdict(list)
        for name in filter(is_poses, self._names):
            stem = self.stem_for(name)
            is_settled = self.video_among([stem]) is not None
            others = read_name(Path(name)).videos if name.lower().endswith(".csv") else video_stems(self._path / name)
            for key in {_key(each) for each in ([stem] if is_settled else others)}:
                found[key].append(name)
        return found

    def poses_of(self, stem: str) -> list[str]:
        files = [name for name in self._candidates.get(_key(stem), ()) if holds_poses(self._path / name)]
        files = [name for name in files if _key(self.stem_for(name)) == _key(stem)] or files
        names = {name: read_name(Path(name)) for name in files}
        best = {each.run: each.rank for each in sorted(names.values(), key=lambda each: each.rank)}
        return [name for name, each in names.items() if each.rank == best[each.run]]


def _folder(path: Path) -> _Folder:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return _Folder(path)
    if abs(time.time_ns() - status.st_ctime_ns) < _TICK_NANOSECONDS:
        return _Folder(path)
    return _listed(path.absolute(), (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(4096)
def _listed(path: Path, _version: object) -> _Folder:
    return _Folder(path)
