"""What the benchmarks of long videos share: from timed actions to entries, as the setting `task` asks."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.names import fold
from actsure.core.recording import Layout
from actsure.io.dataset import Entry
from actsure.io.locate import locate_videos
from actsure.io.merge import span_fault
from actsure.io.tables.cells import parse_seconds
from actsure.io.tables.table import read_lines

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Action:
    source: str
    label: str | None  # None only with a fault
    span_seconds: tuple[float, float] | None  # None only with a fault; then it is not counted
    fault: str | None = None


@dataclass
class TimedVideo:
    source: str
    name: str
    actions: list[Action] = field(default_factory=list)
    duration_seconds: float = math.inf
    activity: str | None = None
    group: str | None = None
    split: str | None = None
    other_paths: tuple[str, ...] = ()  # where its video may be, if not under its name
    video: Path | None = None
    layout: Layout | None = None
    fault: str | None = None  # why all of it is left out


def read_class_names(file: Path) -> dict[str, str]:
    """Lines of an id and a name."""
    names = {}
    for number, line in read_lines(file):
        key, *name = line.split(maxsplit=1)
        if not name or key in names:
            raise ActsureError(f"{file}, line {number} is not a new id and its name. Use the official list of classes.")
        names[key] = name[0]
    return names


def find_videos(recordings: list[TimedVideo], root: Path, videos: Path | None) -> list[str]:
    """Give each its features, or else its video, or else a path where no file is. Returns the problems."""
    folders = [folder.absolute() / "features" for folder in (videos, root) if folder]
    for recording in recordings:
        files = (folder / f"{recording.name}.npy" for folder in folders)
        recording.video = next((file for file in files if file.exists()), None)
    pending = [(each, [f"{each.name}.npy", f"{each.name}.mp4", *each.other_paths]) for each in recordings]
    causes = {}
    while pending := [(each, names) for each, names in pending if names and not each.video]:
        wanted = [(each, names.pop(0)) for each, names in pending]
        any_suffix = not wanted[0][1].endswith(".npy")
        paths, ambiguous = locate_videos((name for _, name in wanted), root / "features", videos, any_suffix=any_suffix)
        for recording, name in wanted:
            # Breakfast's cameras share their file names, so a listed folder must agree.
            folder = Path(name).parent.name
            if paths[name].exists() and folder in ("", fold(paths[name].parent.name)):
                recording.video = paths[name]
            elif name in ambiguous and not folder:
                causes[recording.source] = ambiguous[name]
    problems = [
        f"{each.source}: {causes[each.source]}" for each in recordings if each.source in causes and not each.video
    ]
    for recording in recordings:
        recording.video = recording.video or folders[0] / f"{recording.name}.npy"
    return problems


def to_entries(recordings: list[TimedVideo], benchmark: str, task: str) -> list[Entry]:
    overruns = [
        action.span_seconds[1] - each.duration_seconds
        for each in recordings
        for action in each.actions
        if action.span_seconds and action.span_seconds[0] < each.duration_seconds < action.span_seconds[1]
    ]
    if overruns:
        logger.warning(
            "%s: intervals that end after their video are clipped: %d, by up to %.2f s.",
            *(benchmark, len(overruns), max(overruns)),
        )
    return [entry for recording in recordings for entry in _entries(recording, benchmark, task)]


def _entries(recording: TimedVideo, benchmark: str, task: str) -> Iterator[Entry]:
    activity = recording.activity if task == "videos" else None
    end = recording.duration_seconds

    def entry(source: str, step: str | None, span: tuple[float, float] | None, fault: str | None) -> Entry:
        return Entry(
            recording.source if recording.fault else source,
            recording.video,
            activity or step,
            recording.group,
            recording.split,
            span_seconds=span,
            fault=recording.fault or fault,
            benchmark=benchmark,
            step=None if task == "timeline" else step,
            layout=recording.layout,
            duration_seconds=end if end < math.inf else None,
        )

    yield entry(recording.source, None, None, None)  # it is a video even if no action is left
    for action in recording.actions:
        span, fault = action.span_seconds, action.fault or span_fault(action.span_seconds)
        if span and not fault:
            if span[0] >= end:
                fault = f"it starts at {span[0]:g} s, but the video ends at {end:g} s. Mend its times"
            span = span[0], min(span[1], end)
        yield entry(action.source, action.label, span, fault)


def timed_action(source: str, key: str, start: str, end: str, names: dict[str, str]) -> Action:
    """With no list of names, a class is called by its id."""
    label = names.get(key, key)
    try:
        span = parse_seconds(start, "."), parse_seconds(end, ".")
    except ValueError as error:
        return Action(source, label, (math.nan, math.nan), str(error))
    unlisted = f"the class {key} is not in the list of classes. Use the list that goes with this file"
    return Action(source, label, span, unlisted if names and key not in names else None)
