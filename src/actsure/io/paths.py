"""Finding the videos in a folder."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.settings.base import StrPath
from actsure.io.poses import holds_poses, is_poses, video_of
from actsure.io.poses.naming import is_from_tracker, read_name
from actsure.io.poses.pairing import rivals_fault, runs_like
from actsure.io.sequences import is_sequence
from actsure.io.skipped_files import not_copies, skipped_data, skipped_videos
from actsure.video import VIDEO_SUFFIXES
from actsure.video.playable import COPIES_SUFFIX

logger = logging.getLogger(__name__)


def find_inputs(paths: Sequence[StrPath]) -> list[str]:
    """Expand PATH arguments: a file stays as given, even if missing, and a folder gives its videos."""
    inputs = []
    for path in [os.fspath(given) for given in paths]:
        # pathlib would read "" as "." and drop a leading "./", but results name videos as they were given.
        if not os.path.isdir(path):  # noqa: PTH112
            inputs.append(path)
            continue
        files = list_files(Path(path))
        found, skipped = inputs_among(Path(path), files), skipped_files(Path(path), files)
        stacks = [file for file in skipped if file.suffix.lower() in (".tif", ".tiff")]
        for message in skipped_videos(skipped) + skipped_data(stacks):
            logger.warning("%s", message)
        if not found:
            raise ActsureError(
                f"{path} holds no videos, pose files or .npy files. Give a folder that does, or name each file."
            )
        inputs += [os.path.join(path, file) for file in found]  # noqa: PTH118
    return inputs


def skipped_files(folder: Path, files: Sequence[Path]) -> list[Path]:
    """Those of a folder's `files` that are no input, nor a copy of one."""
    inputs = {folder / file: None for file in files if _is_footage(file) or holds_poses(folder / file)}
    return not_copies((folder / file for file in files if folder / file not in inputs), list(inputs))


def list_videos(folder: Path) -> list[Path]:
    """The videos, sequences and pose files among `list_files`."""
    return _once_each(folder, list_files(folder))


def inputs_among(folder: Path, files: Sequence[Path]) -> list[Path]:
    """One of a folder's `files` for each recording. Refuses a recording that could be either of two pose files."""
    found = _once_each(folder, files)
    for file in filter(is_poses, found):
        if len(runs := runs_like(folder / file)) > 1:
            raise ActsureError(f"{runs[0].parent} has a video that was tracked twice: {rivals_fault(runs)}.")
    tracked = {(file.parent, read_name(file).videos[0]) for file in files if is_poses(file)}
    # DeepLabCut saves a copy of the video with the points drawn on it.
    drawn = (file for file in found if file.stem.endswith("_labeled") and is_from_tracker(file))
    copies = {file for file in drawn if (file.parent, read_name(file).videos[0]) in tracked}
    return [file for file in found if file not in copies]


def _once_each(folder: Path, files: Sequence[Path]) -> list[Path]:
    """A pose file is left out for its video or its features, and for a better file of the same tracking."""
    footage = list(filter(_is_footage, files))
    poses = [file for file in files if is_poses(file) and holds_poses(folder / file)]
    if not poses:
        return footage
    listed = {os.path.realpath(folder / file) for file in footage}
    features = {file.with_suffix("") for file in footage if is_sequence(file)}

    def stands_alone(file: Path) -> bool:
        if (video := video_of(folder / file)) and os.path.realpath(video) in listed:
            return False
        return features.isdisjoint(
            file.parent / stem for stem in read_name(file).videos
        ) and folder / file in runs_like(folder / file)

    return sorted([*footage, *filter(stands_alone, poses)])


def list_files(folder: Path) -> list[Path]:
    """The visible files at any depth, sorted and relative to `folder`. Broken links are included."""
    found = []
    top = folder.resolve()
    # Following a link to a folder that we are inside would loop, or pull in the folders beside this one.
    pending = [(Path(), {top, *top.parents})]
    while pending:
        relative, inside = pending.pop()
        try:
            for child in visible_children(folder / relative):
                if not child.is_dir():
                    found.append(relative / child.name)
                elif (target := child.resolve()) not in inside:
                    pending.append((relative / child.name, {*inside, target}))
        except OSError as error:
            logger.warning("%s was not searched: %s.", folder / relative, error.strerror)
    return sorted(found)


def is_input(file: Path) -> bool:
    """Whether it is a recording, and so no annotation. Only its header tells that of a CSV file."""
    return _is_footage(file) or (holds_poses(file) if file.suffix.lower() == ".csv" else is_poses(file))


def _is_footage(file: Path) -> bool:
    return is_sequence(file) or file.suffix.lower() in VIDEO_SUFFIXES


def visible_children(folder: Path) -> list[Path]:
    children = (child for child in folder.iterdir() if not child.name.startswith(".") and child.name != "__MACOSX")
    return sorted(child for child in children if not child.name.endswith(COPIES_SUFFIX))
