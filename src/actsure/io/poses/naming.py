"""What the trackers' names for files and individuals say. No file is opened."""

import re
from pathlib import PurePath
from typing import NamedTuple

from actsure.core.settings.base import StrPath
from actsure.video import VIDEO_SUFFIXES

SUFFIXES = (".csv", ".h5", ".hdf5", ".slp", ".nwb")

_SCORER = re.compile(r"DLC_|DeepCut_|_superanimal_")
_DEEPLABCUT = re.compile(r"(.+?)(_el|_bx|_sk|_ctd)?(_?filtered)?")
_JABS = re.compile(r"(.+)_pose_est_v(\d+)")
_SLEAP_EXPORT = re.compile(r".*?\.\d{3}_(.+)\.analysis")  # the project, the video's number, and its name
_SLEAP_ENDING = re.compile(r"(\.\d{6}_\d{6})?([._](predictions|analysis|tracked|proofread|cleaned))+$")
_VIDEO_SUFFIX = re.compile(f"(?:{'|'.join(map(re.escape, sorted(VIDEO_SUFFIXES)))})(?=\\.|$)", re.IGNORECASE)
_DEFAULT_NAME = re.compile(r"(track|individual|ind|idv)[ _-]?\d+", re.IGNORECASE)


class Name(NamedTuple):
    videos: tuple[str, ...]  # the stems that its video may have, the likeliest first
    run: str  # equal for the files of one video that hold the same tracking
    rank: tuple[int, ...]  # of those, the highest is read


def is_poses(path: StrPath) -> bool:
    """Of a path that stands in a video's place. It goes by the name alone."""
    return PurePath(path).suffix.lower() in SUFFIXES


def read_name(path: PurePath) -> Name:
    stem, suffix = path.stem, path.suffix.lower()
    if jabs := _JABS.fullmatch(stem):
        return Name((jabs[1], stem), "JABS", (int(jabs[2]),))
    if suffix == ".slp" or stem.endswith(".analysis") or (_SLEAP_ENDING.search(stem) and not _SCORER.search(stem)):
        export = _SLEAP_EXPORT.fullmatch(stem)
        video = export[1] if export else _VIDEO_SUFFIX.split(_SLEAP_ENDING.sub("", stem))[0]
        return Name((video, stem), "SLEAP", (suffix != ".slp", "proofread" in stem, "tracked" in stem))
    run, linked, filtered = found.groups() if (found := _DEEPLABCUT.fullmatch(stem)) else (stem, None, None)
    starts = [scorer.start() for scorer in _SCORER.finditer(run, 1)]
    # DeepLabCut puts its scorer straight after the video's name. A user's own "test_DLC_1" is a whole name.
    sure = [start for start in starts if run[start - 1].isalnum()]
    sure += [start for start in starts if re.search(r"shuffle\d|^DLC_3D$", run[start:])]
    videos = [*(run[:start] for start in sure), run if filtered else stem, stem, *(run[:start] for start in starts)]
    videos = [*videos, *(name.rstrip("_- ") for name in videos), _VIDEO_SUFFIX.split(stem)[0]]
    is_one_run = sure or filtered
    return Name(
        tuple(dict.fromkeys(videos)), run if is_one_run else stem, (bool(filtered), bool(linked), suffix != ".csv")
    )


def is_from_tracker(path: PurePath) -> bool:
    """Whether only a tracker would give a file this name."""
    return path.suffix.lower() == ".slp" or read_name(path).videos[0] != path.stem


def is_default_name(individual: str, count: int) -> bool:
    """Whether a tracker chose it, for one of `count` individuals. A higher number may be an animal's own."""
    if re.fullmatch(r"[0-9]{1,9}", individual):
        return int(individual) <= count
    return bool(_DEFAULT_NAME.fullmatch(individual))
