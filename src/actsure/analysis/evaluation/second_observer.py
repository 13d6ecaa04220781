"""A second person's annotations, in the place of a model's answers."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.names import fold
from actsure.core.recording import Recording
from actsure.core.results import Segment, Timeline
from actsure.core.settings.groups import DataSettings
from actsure.io.annotations import annotations
from actsure.io.formats import read_examples
from actsure.io.misspellings import refuse_misspellings
from actsure.io.tables import frame_table, label_table
from actsure.io.tables.columns import time_columns
from actsure.io.tables.frame_rates import read_timing

log = logging.getLogger(__name__)

# These choose from the first person's DATA, and what is chosen there is what gets scored.
_NOT_FOR_SECOND = {"split": None, "classes": (), "steps": None, "subjects": None}


def is_annotations(path: Path) -> bool:
    """Whether it is timed DATA rather than a model's answers."""
    if not path.is_file():
        return path.is_dir()
    header = label_table.find_header(path)
    if "novelty" in header or {"unknown", "confidence"} <= set(header):
        return False
    return annotations.recognise(path) or frame_table.recognise(path) or bool(time_columns(header))


def read_as_answers(path: Path, truth: Sequence[Recording], settings: DataSettings) -> list[Segment]:
    """Its intervals, with labels spelt as in `truth`, and a line of background for each video and subject."""
    examples = read_examples(path, settings.model_copy(update=_NOT_FOR_SECOND))
    for example in examples:
        if (example.labels or example.unknown) and not (example.intervals or example.steps):
            raise ActsureError(f"{path} labels {example.video} as a whole. Give its labels a start and an end.")
    spellings = {fold(label): label for label in labels_in(truth)}
    own = {label: spellings.get(fold(label), label) for label in labels_in(examples)}
    if settings.classes:
        own = {written: label for written, label in own.items() if fold(label) in map(fold, settings.classes)}
    used = ((each, own[label]) for each in examples for label in labels_in([each]) if label in own)
    refuse_misspellings(used, set(spellings.values()))
    return [line for example in examples for line in _lines(example, own)]


def labels_in(examples: Sequence[Recording]) -> Collection[str]:
    return {each.label for example in examples for each in example.intervals or example.steps if each.label}


def _lines(example: Recording, spellings: dict[str, str]) -> Iterator[Segment]:
    video = str(example.video)
    for subject in (None, *example.subjects):
        yield Segment(video, 0, example.duration_seconds or 0, None, False, 1, 0, subject)
    for each in example.intervals or example.steps:
        if each.label is None or each.label in spellings:
            label = None if example.unknown else spellings.get(each.label or "")
            yield Segment(video, each.start_seconds, each.end_seconds, label, label is None, 1, 0, each.subject)


def with_lengths(
    pairs: Sequence[tuple[Recording, Timeline]], lines: Sequence[Segment], settings: DataSettings
) -> list[tuple[Recording, Timeline]]:
    """Each with its video's length: as the first person's file states it, or else the video, or else the second's."""
    stated = {line.video: line.end for line in lines if not line.label and not line.unknown}
    lengths: dict[Path, float | None] = {}
    for example, timeline in pairs:
        if example.video not in lengths:
            first = example.duration_seconds or _measure(example.video, settings)
            lengths[example.video] = first or stated[timeline.video] or _measure(Path(timeline.video), settings)
    if unknown := {each.video: None for each, _ in pairs if each.is_all_scored and not lengths[each.video]}:
        warn_of_guessed_lengths([*unknown], "Give the videos' folder with --videos.")
    return [
        (replace(example, duration_seconds=length), replace(timeline, duration_seconds=length))
        if (length := lengths[example.video])
        else (example, timeline)
        for example, timeline in pairs
    ]


def warn_of_guessed_lengths(videos: Sequence[Path], remedy: str) -> None:
    log.warning(
        "The length of %d videos is not known, such as %s. Each is taken to end with its last segment, which "
        "leaves the background after it out of frame_accuracy and kappa. %s",
        *(len(videos), videos[0], remedy),
    )


def _measure(video: Path, settings: DataSettings) -> float | None:
    try:
        return read_timing(video, settings).duration_seconds if video.is_file() else None
    except ActsureError:
        return None
