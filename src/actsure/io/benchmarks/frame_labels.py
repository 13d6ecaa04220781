"""Breakfast, GTEA and 50Salads: groundTruth/<name>.txt, splits/*.bundle, mapping.txt and features/<name>.npy."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from actsure.core.errors import ActsureError
from actsure.core.names import fold
from actsure.core.recording import Layout
from actsure.core.settings.groups import DataSettings
from actsure.io.benchmarks import timed_videos
from actsure.io.benchmarks.frame_files import StepFrames, read_runs
from actsure.io.benchmarks.timed_videos import Action, TimedVideo, read_class_names
from actsure.io.dataset import Listing
from actsure.io.paths import visible_children
from actsure.io.selection import official_split
from actsure.io.sequences import is_sequence, stored_shape
from actsure.io.tables import label_table
from actsure.io.tables.table import read_lines

logger = logging.getLogger(__name__)

BACKGROUND = frozenset({"sil", "background", "action_start", "action_end"})
SLACK_FRAMES = 10  # Breakfast's own two annotations differ by about this


@dataclass(frozen=True)
class _Set:
    name: str
    file_name: re.Pattern[str]
    frames_per_second: float


_BREAKFAST = _Set("breakfast", re.compile(r"(?P<person>P\d+)_(?P<camera>[a-z]+\d*)_P\d+_(?P<activity>[a-z]+)"), 15)
_SETS = (
    _BREAKFAST,
    _Set("gtea", re.compile(r"(?P<person>S\d+)_(?P<activity>[A-Za-z]+)_C\d+"), 15),
    _Set("50salads", re.compile(r"rgb-(?P<person>\d+)-\d+"), 30),
)
_BREAKFAST_TESTS = {"": range(47, 55), "1": range(3, 16), "2": range(16, 29), "3": range(29, 42), "4": range(42, 55)}
_BUNDLE = re.compile(r"(train|test)\.split(\d+)(?:\.direct)?\.bundle", re.IGNORECASE)


def recognise(path: Path) -> bool:
    if path.is_dir():
        return not label_table.recognise(path) and bool(_find_files(path)[1])
    return path.suffix.lower() == ".bundle"


def read(path: Path, settings: DataSettings) -> Listing:
    root, files = _find_files(path) if path.is_dir() else _bundle_files(path)
    kind = _identify(path, files, settings)
    problems = []
    for name in [name for name in files if not kind.file_name.fullmatch(name)]:
        problems.append(
            f"{files.pop(name)} is left out: it is not named as {kind.name}'s files are. Rename or remove it."
        )
    split = None
    if settings.split is not None:
        splits = _splits(path, root, files, kind)
        split = official_split(kind.name, settings.split, sorted(splits)) if splits else None
        if split is None:
            raise ActsureError(f"{path} is not split into parts. Drop --split, or add splits/train.split1.bundle.")
        files = {name: files.get(name, root / "groundTruth" / f"{name}.txt") for name in splits[split]}
    mapping = next((read_class_names(file) for file in sorted(root.glob("mapping*.txt"))), {})
    recordings = [_recording(file, kind, mapping, split) for file in files.values()]
    problems += timed_videos.find_videos(recordings, root, settings.videos)
    _set_layouts(recordings, root, kind.frames_per_second)
    if split is None and path.is_dir() and len(splits := _splits(path, root, files, kind)) > 1:
        logger.warning("Every part of %s is read (%s). Give --split to read one.", kind.name, ", ".join(sorted(splits)))
    return Listing(timed_videos.to_entries(recordings, kind.name, settings.task), problems)


def _find_files(folder: Path) -> tuple[Path, dict[str, Path]]:
    """The set's root, and its annotation files by their video's name."""
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (resolve would follow a link away from the root)
    places = [(folder.parent, folder), *((folder, child) for child in visible_children(folder) if child.is_dir())]
    for root, place in places:
        if place.name.lower() == "groundtruth":
            return root, {file.stem: file for file in visible_children(place) if file.suffix.lower() == ".txt"}
    for root, place in places:
        if place == folder or place.name.lower().startswith("segmentation_coarse"):
            found = sorted([*place.glob("P*_P*"), *place.glob("*/P*_P*")])
            if coarse := {file.stem: file for file in found if _is_coarse(file)}:
                return root, coarse
    return folder, {}


def _is_coarse(file: Path) -> bool:
    return file.suffix.lower() in (".xml", ".txt") and bool(_BREAKFAST.file_name.fullmatch(file.stem))


def _bundle_files(bundle: Path) -> tuple[Path, dict[str, Path]]:
    names = _bundle_names(bundle)
    for folder in Path(os.path.abspath(bundle)).parents[:2]:  # noqa: PTH100
        root, files = _find_files(folder)
        if files:
            return root, {name: files.get(name, root / "groundTruth" / f"{name}.txt") for name in names}
    raise ActsureError(f"{bundle} only names videos. Put their frame labels in groundTruth/, beside its folder.")


def _bundle_names(bundle: Path) -> list[str]:
    lines = (line for _, line in read_lines(bundle) if not line.startswith("#"))
    return [PureWindowsPath(line).name.removesuffix(".txt") for line in lines]


def _identify(path: Path, files: dict[str, Path], settings: DataSettings) -> _Set:
    found = Counter(kind for kind in _SETS for name in files if kind.file_name.fullmatch(name))
    if found:
        return found.most_common(1)[0][0]
    logger.warning(
        "%s is not Breakfast, GTEA or 50Salads, so its frame rate is the setting rows_per_second: %g.",
        *(path, settings.rows_per_second),
    )
    return _Set("frame labels", re.compile(".+"), settings.rows_per_second)


def _splits(path: Path, root: Path, files: dict[str, Path], kind: _Set) -> dict[str, list[str]]:
    """The names in each split. Breakfast's follow from its people, unless a bundle lists them."""
    splits: dict[str, list[str]] = {}
    if kind is _BREAKFAST and path.is_dir():
        for fold_name, people in _BREAKFAST_TESTS.items():
            for side in ("train", "test"):
                tested = side == "test"
                splits[side + fold_name] = [name for name in files if (int(name[1:].split("_")[0]) in people) == tested]
    for bundle in sorted(root.glob("splits/*.bundle")) if path.is_dir() else [path]:
        if found := _BUNDLE.fullmatch(bundle.name):
            splits[found[1].lower() + found[2]] = _bundle_names(bundle)
    return splits


def _recording(file: Path, kind: _Set, mapping: dict[str, str], split: str | None) -> TimedVideo:
    named = kind.file_name.fullmatch(file.stem)
    facts = named.groupdict() if named else {}
    person, activity = facts.get("person"), facts.get("activity")
    recording = TimedVideo(str(file), file.stem, activity=activity, group=person, split=split)
    if camera := facts.get("camera"):
        stereo = tuple(f"{person}/stereo/{person}_{activity}_ch{channel}.avi" for channel in (0, 1))
        recording.other_paths = stereo if camera == "stereo01" else (f"{person}/{camera}/{person}_{activity}.avi",)
    try:
        runs = read_runs(file)
    except OSError as error:
        recording.fault = f"{error.strerror}. Copy it from the official files"
    except ActsureError as error:
        recording.fault = str(error).replace(str(file), "the file").rstrip(".")
    else:
        recording.fault = None if runs else "it labels no frame. Copy it again from the official files"
        recording.duration_seconds = max((run.end_frame for run in runs), default=0) / kind.frames_per_second
        recording.actions = list(_actions(file, runs, mapping, kind.frames_per_second))
    return recording


def _actions(file: Path, runs: list[StepFrames], mapping: dict[str, str], frames_per_second: float) -> Iterator[Action]:
    spellings = {fold(name): name for name in mapping.values()} | mapping
    for run in runs:
        name, source = spellings.get(fold(run.name), run.name), f"{file}, {run.place}"
        span = run.first_frame / frames_per_second, run.end_frame / frames_per_second
        fault = None
        if run.end_frame <= run.first_frame:
            fault = f"{name} runs from frame {run.first_frame + 1} to {run.end_frame}. Give an end after its start"
        if fold(name) not in BACKGROUND:
            if mapping and fold(name) not in spellings:
                fault = f"{name!r} is not in the mapping file. Mend its spelling, or add it there"
            yield Action(source, name, span, fault)
        elif fault:
            yield Action(source, None, None, fault)


def _set_layouts(recordings: list[TimedVideo], root: Path, frames_per_second: float) -> None:
    """The axis that is as long as the frame labels is time. If both are, the other files tell."""
    fitting = []
    for recording in recordings:
        video = recording.video
        if recording.fault or video is None or not is_sequence(video) or video.stem != recording.name:
            continue
        recording.layout = Layout(frames_per_second)
        try:
            shape = stored_shape(video)
        except ActsureError:
            continue  # whatever loads the file names its fault
        frames = _labelled_frames(recording, root, frames_per_second)
        if axes := [axis for axis, size in enumerate(shape) if len(shape) == 2 and abs(size - frames) <= SLACK_FRAMES]:
            fitting.append((recording, {axis: abs(shape[axis] - frames) for axis in axes}))
        else:
            recording.fault = (
                f"it labels {frames} frames, which fits neither axis of {video}, of shape {shape}. "
                f"Give features with one step a frame, at {frames_per_second:g} a second"
            )
    votes = Counter(axis for _, gaps in fitting if len(gaps) == 1 for axis in gaps)
    for recording, gaps in fitting:
        _, _, time_axis = max((votes[axis], -gap, axis) for axis, gap in gaps.items())
        recording.layout = Layout(frames_per_second, transposed=time_axis == 1)


def _labelled_frames(recording: TimedVideo, root: Path, frames_per_second: float) -> int:
    """Coarse segments can run far past the frame labels, which are what the features follow."""
    file = root / "groundTruth" / f"{recording.name}.txt"
    if str(file) != recording.source and file.is_file():
        return max((run.end_frame for run in read_runs(file)), default=0)
    return round(recording.duration_seconds * frames_per_second)
