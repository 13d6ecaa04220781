"""The `checks` table of a review. It holds only the moments that were answered, so `summary` takes it at any time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from actsure.analysis.summary.checks import CHECK_COLUMNS, MOMENTS_OF, UNFILLED, draw_checks
from actsure.analysis.summary.observation import Observation
from actsure.core.bouts import clock
from actsure.core.errors import ActsureError
from actsure.core.names import tidy
from actsure.core.settings.groups import DataSettings
from actsure.io.conventions import named_subject
from actsure.io.locate import locate_videos
from actsure.io.merge import name_fault
from actsure.io.tables.columns import time_columns
from actsure.io.tables.table import TOO_MANY_CELLS, Row, format_table, read_table
from actsure.io.tables.table_times import Times
from actsure.io.timelines.rows import join_list, split_list
from actsure.review.decisions import listed_path
from actsure.review.live_file import LiveFile, refuse_other_columns

_DRAWS = 10_000
_AT_ONCE = 10  # a recording of a tenth of a second has so many moments


@dataclass(frozen=True)
class Check:
    video: Path
    subject: str | None
    time: float
    labels: tuple[str, ...] | None  # empty for background; None until it is answered
    behaviours: tuple[str, ...] = ()  # those that there were when it was answered
    drawn_over: str = ""


def open_checks(path: Path) -> LiveFile[list[Check]]:
    return LiveFile(path, _read, partial(_as_text, path.absolute().parent))


def random_moments(recordings: Sequence[Observation], seed: int) -> Iterator[Check]:
    """The same for the same seed, in such an order that the first so many are a fair sample too."""
    rng, seen = np.random.default_rng(seed), set()
    for _ in range(_DRAWS):
        rows = draw_checks(recordings, _AT_ONCE, int(rng.integers(2**32)))
        for place in rng.permutation(len(rows)):
            video, subject, time, *_rest, drawn_over = rows[place].values()
            name = str(drawn_over).rpartition(MOMENTS_OF)[2]  # the user may stop at any of them
            check = Check(Path(str(video)), str(subject or "") or None, float(str(time)), None, (), name)
            if check not in seen:
                seen.add(check)
                yield check


def _read(path: Path) -> list[Check]:
    if not path.exists():
        return []
    table = read_table(path, ("video", "time", "label"), CHECK_COLUMNS)
    refuse_other_columns(path, CHECK_COLUMNS)
    videos, _ = locate_videos(filter(None, (row["video"] for row in table.rows)), path, None)
    column = next(each for each in time_columns(table.columns) if each.name == "time")
    times = Times(table, column, column, DataSettings())
    moments: dict[tuple[Path, str | None, float], list[Row]] = {}
    for row in table.rows:
        try:
            if row.overflows or not row["video"] or not times.given(row):
                raise ValueError(TOO_MANY_CELLS if row.overflows else "it lacks its video or its time. Fill in both")
            if fault := name_fault("label", row["label"]):
                raise ValueError(fault)
            if (seconds := times.span(row, videos[row["video"]])[0]) < 0:
                raise ValueError("its time is below 0. Mend it")
        except ValueError as error:
            raise ActsureError(f"{path}, row {row.number}: {error}.") from None
        moments.setdefault((videos[row["video"]], named_subject(row["subject"]), seconds), []).append(row)
    return [Check(*moment, *_answer(rows)) for moment, rows in moments.items()]


def _answer(rows: Sequence[Row]) -> tuple[tuple[str, ...] | None, tuple[str, ...], str]:
    """Of one moment. A row that was added by hand need only have its label."""
    names = [tidy(row["label"]) for row in rows]
    behaviours, drawn_over = (max(row[column] for row in rows) for column in ("behaviours", "drawn_over"))
    return None if names == [UNFILLED] else tuple(filter(None, names)), tuple(split_list(behaviours)), drawn_over


def _as_text(folder: Path, checks: Sequence[Check]) -> str | None:
    cells = [
        (listed_path(c.video, folder), c.subject, c.time, clock(c.time), label, join_list(c.behaviours), c.drawn_over)
        for c in checks
        for label in ([UNFILLED] if c.labels is None else c.labels or [""])
    ]
    return format_table((dict(zip(CHECK_COLUMNS, row, strict=True)) for row in cells), CHECK_COLUMNS) if cells else None
