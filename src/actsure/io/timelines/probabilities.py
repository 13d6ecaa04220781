"""Each class's probability at each step, as one CSV that is written a video at a time."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from actsure.core.errors import ActsureError, VideoError
from actsure.core.outputs import OutputGuard, output_file
from actsure.core.results import BACKGROUND, Timeline
from actsure.io.tables.table import format_table
from actsure.io.timelines.cues import path_from

_DIGITS = 6


class ProbabilitiesFile:
    def __init__(self, path: Path, guard: OutputGuard) -> None:
        if path.suffix.lower() != ".csv":
            raise ActsureError(f"{path}: probabilities are written as CSV. End its name in .csv.")
        guard.check([path])
        self._path, self._guard = path, guard

    def write(self, answers: Iterable[Timeline | VideoError]) -> Iterator[Timeline | VideoError]:
        """Passes each answer on without its probabilities. If every video fails, an earlier file stays."""
        with ExitStack() as opened:
            stream = None
            for answer in answers:
                if isinstance(answer, Timeline):
                    header, rows = _table(answer, self._path.parent.resolve())
                    if stream is None:
                        stream = opened.enter_context(opened.enter_context(output_file(self._path)).open("wb"))
                        stream.write(header)
                    stream.write(rows)
                    subjects = tuple(replace(each, probabilities=None) for each in answer.subjects)
                    answer = replace(answer, probabilities=None, subjects=subjects)
                yield answer
            self._guard.check([self._path])  # it may have been edited meanwhile


def _columns(labels: Iterable[str], *, has_subjects: bool) -> list[str]:
    """With the prefix, no class is taken for a number, a date, a formula or another column."""
    names = ["video", "subject"] if has_subjects else ["video"]
    return [*names, "time", "novelty", *("background" if label == BACKGROUND else f"p_{label}" for label in labels)]


def _table(timeline: Timeline, folder: Path) -> tuple[bytes, bytes]:
    """The header, and the rows, subject after subject."""
    video, timelines = path_from(folder, timeline.video), timeline.by_subject()
    columns = _columns(timelines[0].probabilities or (), has_subjects=bool(timeline.subjects))

    def cells() -> Iterator[list[object]]:
        for own in timelines:
            assert own.probabilities is not None
            names = [video, own.subject] if timeline.subjects else [video]
            for point, *rest in zip(own.novelty_curve, *own.probabilities.values(), strict=True):
                yield [*names, *(round(number, _DIGITS) for number in (*point, *rest))]

    header = format_table([], columns)
    rows = format_table((dict(zip(columns, row, strict=True)) for row in cells()), columns)
    return header.encode(errors="replace"), rows.removeprefix(header).encode(errors="replace")
