"""Reading a pose file of any kind, which its content tells."""

import stat
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from actsure.core.errors import VideoError
from actsure.core.poses import Poses
from actsure.io.poses import deeplabcut, deeplabcut_csv, jabs, sleap
from actsure.io.poses.hdf5 import BLOCK_FRAMES, MAGIC, Group, open_hdf5
from actsure.io.poses.limits import CUT, MAX_BYTES, NO_ANIMAL
from actsure.io.poses.naming import is_from_tracker, is_poses

# (recognise, read)
_HDF5_FORMATS: tuple[tuple[Callable[[Group], object], Callable[[Path, Group], Poses]], ...] = (
    (sleap.is_labels, sleap.read_labels),
    (sleap.is_analysis, sleap.read_analysis),
    (jabs.is_jabs, jabs.read),
    (deeplabcut.table_in, deeplabcut.read_hdf5),
)
_NWB = "NWB is not read. Give the tracker's own file, or convert it with sleap-io: sio convert FILE.nwb -o FILE.slp"
_OTHER = "it is no pose file that is read. Give DeepLabCut's .csv or .h5, SLEAP's .slp or analysis .h5, or JABS's .h5"
_TRAINING_FRAMES = ("CollectedData_", "machinelabels")  # DeepLabCut's, which have the header of predictions


def read_poses(path: Path) -> Poses:
    """Raises VideoError. The last two files are kept, so the arrays are read-only."""
    try:
        return _read(path, version_of(path))
    except OSError as error:
        raise VideoError(path, f"cannot be read: {error.strerror}") from None


def version_of(path: Path) -> tuple[int, ...]:
    """It changes with the file, and begins with its size. Raises VideoError."""
    try:
        status = path.stat()
    except (OSError, ValueError):  # ValueError: a name that no file can have
        raise VideoError(path, "no such file; check the path") from None
    if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
        raise VideoError(path, "a folder, pipe or device, not a file")
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@lru_cache(2)
def _read(path: Path, version: tuple[int, ...]) -> Poses:
    if path.suffix.lower() == ".nwb":
        raise VideoError(path, _NWB)
    if not version[0]:
        raise VideoError(path, "the file is empty. Copy or export it again")
    if version[0] > MAX_BYTES:
        raise VideoError(
            path, f"it is past the limit of {MAX_BYTES // 10**9} GB. Cut the video into parts, and track each"
        )
    with np.errstate(over="ignore"):
        if _is_hdf5(path):
            with open_hdf5(path) as file:
                if "nwb_version" in file.attrs:
                    raise VideoError(path, _NWB)
                poses = next((read(path, file) for recognise, read in _HDF5_FORMATS if recognise(file)), None)
        elif not (poses := deeplabcut_csv.read(path)) and path.suffix.lower() != ".csv":
            raise VideoError(path, CUT)
    if poses is None:
        raise VideoError(path, _OTHER)
    return _finished(path, poses)


def _finished(path: Path, poses: Poses) -> Poses:
    """A point is whole or missing. DeepLabCut 3 marks a missing one with a likelihood of -1.

    Other tools fill all the coordinates of an individual that they lost with 0, or with -1.
    """
    is_anyone_seen = False
    for first in range(0, len(poses.points), BLOCK_FRAMES):
        points, likelihoods = (each[first : first + BLOCK_FRAMES] for each in (poses.points, poses.likelihoods))
        is_missing = ~np.isfinite(np.einsum("...d->...", points)) | (likelihoods < 0)
        values = points.reshape(*points.shape[:2], -1)
        highest = np.fmax.reduce(values, axis=2)
        is_missing |= ((highest <= 0) & (highest == np.fmin.reduce(values, axis=2)))[..., None]
        likelihoods[~np.isfinite(likelihoods)] = 1
        points[is_missing], likelihoods[is_missing] = np.nan, 0
        is_anyone_seen |= not is_missing.all()
    if not is_anyone_seen:
        raise VideoError(path, NO_ANIMAL)
    poses.points.flags.writeable = poses.likelihoods.flags.writeable = False
    return poses


def _is_hdf5(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def suffix_by_content(path: Path) -> str | None:
    """That under which a file with no name is read as poses."""
    return ".h5" if _is_hdf5(path) else ".csv" if deeplabcut_csv.has_header(path) else None


def holds_poses(path: Path) -> bool:
    """Whether a file is one video's tracking, rather than a table of labels or a tracker's project.

    One that is too damaged to tell counts if its name is a tracker's, so that it fails rather than vanish.
    """
    return source_of(path) is not None


def source_of(path: Path) -> sleap.Source | None:
    """What a pose file says of its video; None for any other file."""
    if not is_poses(path) or path.name.startswith(_TRAINING_FRAMES):
        return None
    try:
        return _source(path, version_of(path))
    except (VideoError, OSError):
        return None


@lru_cache(2**16)
def _source(path: Path, version: tuple[int, ...]) -> sleap.Source | None:
    if path.suffix.lower() == ".csv":
        is_found = deeplabcut_csv.has_header(path) if version[0] else is_from_tracker(path)
        return sleap.Source() if is_found else None
    try:
        with open_hdf5(path) as file:
            if sleap.is_labels(file) or sleap.is_analysis(file):
                return sleap.source_of(path, file)
            return sleap.Source() if any(recognise(file) for recognise, _ in _HDF5_FORMATS) else None
    except VideoError as error:
        return sleap.Source() if error.cause in (CUT, NO_ANIMAL) and is_from_tracker(path) else None
