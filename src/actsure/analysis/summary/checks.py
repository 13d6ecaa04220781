"""Checks: moments drawn at random, and a person's labels for them."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from actsure.analysis.summary.draws import ALL, Answer, Checks, Moments, draw_name
from actsure.analysis.summary.observation import Observation, named
from actsure.core.bouts import Bouts, clock
from actsure.core.errors import ActsureError
from actsure.core.names import fold, tidy
from actsure.core.settings.groups import DataSettings
from actsure.io.conventions import UNKNOWN
from actsure.io.facts import LENGTH_REMEDY
from actsure.io.finder import Finder
from actsure.io.tables.cells import parse_flag
from actsure.io.tables.columns import time_columns
from actsure.io.tables.label_table import read_labels
from actsure.io.tables.table import TOO_MANY_CELLS, Row
from actsure.io.tables.table_times import Times
from actsure.io.timelines.rows import join_list, split_list

log = logging.getLogger(__name__)

CHECK_COLUMNS = ("video", "subject", "time", "clock", "label", "behaviours", "drawn_over")
MOMENTS_OF = " moments of "  # in drawn_over, between how many were drawn and the draw's name
UNFILLED = "?"  # an empty label would be background

_MOMENTS_PER_SECOND = 100


def draw_checks(
    recordings: Sequence[Observation], count: int, seed: int, behaviours: Sequence[str] = ()
) -> list[dict[str, object]]:
    """The table to fill in. Every scored moment is as likely, and the timelines' answers are not shown."""
    if unknown := [each.name for each in recordings if each.scored is None]:
        raise ActsureError(f"Moments cannot be drawn without the lengths of {named(unknown)}. {LENGTH_REMEDY}")
    spans = [(each, start, end) for each in recordings for start, end in (each.scored or Bouts([])).covered().tolist()]
    firsts = np.cumsum([0, *(int((end - start) * _MOMENTS_PER_SECOND) for _, start, end in spans)])
    if count > firsts[-1]:
        raise ActsureError(f"The recordings hold only {firsts[-1]:,} moments. Give draw_checks a lower number.")
    rows: list[dict[str, object]] = []
    drawn_over = (
        join_list([name for name in behaviours if name != UNKNOWN]),
        f"{count}{MOMENTS_OF}{draw_name(recordings)}",
    )
    for moment in np.sort(np.random.default_rng(seed).choice(firsts[-1], count, replace=False)):
        place = int(np.searchsorted(firsts, moment, side="right")) - 1
        recording, start, _ = spans[place]
        seconds = round(start + int(moment - firsts[place]) / _MOMENTS_PER_SECOND, 6)
        cells = (recording.name, recording.subject, seconds, clock(seconds), UNFILLED, *drawn_over)
        rows.append(dict(zip(CHECK_COLUMNS, cells, strict=True)))
    return rows


def read_checks(
    path: Path, recordings: Sequence[Observation], labels: Collection[str], settings: DataSettings
) -> Checks:
    """Rows with one video, subject and time are one check, of actions that overlap."""
    table = read_labels(path, ["unknown", "behaviours", "drawn_over"])
    columns = [column for column in time_columns(table.columns) if column.word in ("time", "timestamp")]
    if not columns or not table.rows:
        lack = "no rows" if columns else "no column 'time'"
        raise ActsureError(f"{path} has {lack}. Give it a row for each moment, with video, time and label.")
    if unfilled := [row.number for row in table.rows if row["label"] == UNFILLED]:
        raise ActsureError(
            f"{path}: {len(unfilled)} of its labels are still {UNFILLED}, first in row {unfilled[0]}. Replace each "
            "with the action at that moment, or clear it where there is none. Leaving moments out biases the shares."
        )
    column = min(columns, key=lambda each: each.name != "time")
    _refuse_gaps(path, table.rows, column.name, draw_name(recordings))
    times, finder = Times(table, column, column, settings), Finder(recordings, path)
    spellings = {fold(label): label for label in (*labels, UNKNOWN)}
    answers: dict[tuple[Observation, float], Answer] = {}

    def spelt(label: str) -> str:
        return label if label in labels else spellings.setdefault(fold(label), label)

    is_scored = cache(lambda each: each.scored.under_way if each.is_partly_scored else lambda _: True)
    listed = cache(lambda cell: frozenset(spelt(tidy(name)) for name in split_list(cell)))
    for row in table.rows:
        try:
            recording, seconds = _moment(row, finder, times)
            label = UNKNOWN if parse_flag(row["unknown"]) and not row["label"] else tidy(row["label"])
        except ValueError as error:
            log.error("%s, row %d is left out: %s.", path, row.number, error)
            continue
        if not is_scored(recording)(seconds):  # it says nothing of a share of the scored time
            continue
        answer = answers.setdefault((recording, seconds), Answer(recording, seconds))
        answer.labels.update([spelt(label)] if label else [])
        answer.behaviours = answer.behaviours or listed(row["behaviours"])
        answer.drawn_over = answer.drawn_over or row["drawn_over"].rpartition(MOMENTS_OF)[2]
    checks = Checks(list(answers.values()), recordings)
    if not (seen := labels_in(checks)) and checks:
        log.warning("%s has no labels, so every moment is read as background. Fill it in, if that is not meant.", path)
    if new := sorted(seen - {*labels, UNKNOWN}):
        log.warning(
            "%s has labels that DATA lacks: %s. Each is read as an action that was never found. Mend any that is "
            "misspelt, leave background empty, and give two actions at one moment a row each.",
            *(path, named(map(repr, new))),
        )
    if checks and (unasked := sorted({*labels} - checks.behaviours)):
        log.warning(
            "%s does not show that its checks looked for %s, so that gets no corrected share. Draw new checks; or, "
            "if they did, list all that they looked for in a column behaviours, as: dig | rear",
            *(path, named(unasked)),
        )
    if checks and (outside := [each for each in recordings if not checks.covers(each) and each.scored_seconds != 0]):
        log.warning(
            "%s does not show that its checks were drawn over %s, so no group with one of these gets a corrected "
            "share. Draw new checks; or, if they were, write %s in every row of a column drawn_over.",
            *(path, named(outside), ALL),
        )
    return checks


def _refuse_gaps(path: Path, rows: Sequence[Row], time: str, name: str) -> None:
    """Rows that were deleted, such as those where nothing happened, would bias the shares."""
    moments = {(row["drawn_over"], row["video"], row["subject"], row[time]) for row in rows}
    for drawn_over, left in Counter(moment[0] for moment in moments).items():
        count, _, over = drawn_over.partition(MOMENTS_OF)
        if over == name and count.isdecimal() and left < int(count):
            raise ActsureError(
                f"{path} has {left} of the {count} moments that were drawn, and leaving some out biases the shares. "
                "Put them back, with an empty label where there is no action; or draw fewer, and label them all."
            )


def labels_in(checks: Moments) -> set[str]:
    return {label for moments in checks.values() for labels in moments.values() for label in labels}


def report_uneven(name: str, recordings: Sequence[Observation], checks: Checks) -> None:
    if len(recordings) > 1 and all(map(checks.covers, recordings)) and not checks.draws_over(recordings):
        log.warning(
            "The checks of %s are not spread over its recordings in proportion to their lengths, so it gets no "
            "corrected shares. Draw the moments with the setting draw_checks, and label them all.",
            name,
        )


def _moment(row: Row, finder: Finder[Observation], times: Times) -> tuple[Observation, float]:
    if row.overflows:
        raise ValueError(TOO_MANY_CELLS)
    if not row["video"] or not times.given(row):
        raise ValueError("it lacks its video or its time. Fill in both on every row")
    if (video := finder.video(row["video"])) is None:
        raise ValueError(f"{row['video']} is not among the recordings. Mend its name, or add it to DATA")
    found = finder.recordings(video, row["subject"])
    if len(found) > 1:
        found = [each for each in found if each.subject is None]
    if not found:
        subjects = named(each.subject or "none" for each in finder.recordings(video, ""))
        raise ValueError(f"its subject is {row['subject']!r}, and those of {row['video']} are: {subjects}. Give one")
    recording, (seconds, _) = found[0], times.span(row, video)
    if seconds < 0:
        raise ValueError(f"{seconds:g} s is before the start of {row['video']}. Mend its time")
    if recording.seconds is not None and seconds > recording.seconds:
        raise ValueError(f"{seconds:g} s is past the end of {row['video']}, at {recording.seconds:g} s. Mend its time")
    return recording, seconds
