"""Which columns of a table hold its times, and each row's span in seconds."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.recording import SLACK_SECONDS
from actsure.core.settings.groups import DataSettings
from actsure.io.tables.cells import TimeParser
from actsure.io.tables.columns import (
    FRAMES,
    TimeColumn,
    looks_like_time,
    rate_columns,
    time_columns,
    time_pairs,
    unit_columns,
    unit_named,
)
from actsure.io.tables.frame_rates import annotation_rate, read_timing, stated_rate
from actsure.io.tables.ignored_columns import columns_of_times, start_stop_column, varying_times
from actsure.io.tables.table import Row, Table

logger = logging.getLogger(__name__)

_SAMPLED_CLIPS = 5


class Times:
    """A table's columns of starts and of ends or durations. Point events have one column for both."""

    def __init__(self, table: Table, start: TimeColumn, end: TimeColumn, settings: DataSettings) -> None:
        self.start, self.end, self._settings = start, end, settings
        cells = [row[column.name] for row in table.rows for column in (start, end)]
        self._parser = TimeParser(cells, table.separator)
        self._rates: dict[Path, float | str] = {}  # or why there is none
        self._unit_column = next((name for name in unit_columns(table.columns) if _names_units(table, name)), None)
        self._rate_column = next(iter(rate_columns(table.columns)), None)
        stated = {row[self._unit_column] for row in table.rows} - {""} if self._unit_column else set()
        self._usual_unit = stated.pop() if len(stated) == 1 else ""  # said once, for the rows below too
        self.used = (start.name, end.name, self._unit_column, self._rate_column)

    def given(self, row: Row) -> bool:
        return bool(row[self.start.name] or row[self.end.name])

    def span(self, row: Row, video: Path) -> tuple[float, float]:
        """Raises ValueError with the cause."""
        start, end = self._numbers(row)
        if self._unit(row, self.start) != FRAMES:
            return start, end
        cell = row[self._rate_column] if self._rate_column else ""
        rate = stated_rate(cell, self._settings) or self._frame_rate(video)
        return start / rate, end / rate

    def readable(self, row: Row) -> bool:
        with suppress(ValueError):
            return bool(self._numbers(row))
        return any(self._parser.is_ambiguous(row[column.name], column.unit) for column in (self.start, self.end))

    def _unit(self, row: Row, column: TimeColumn) -> str | None:
        """From the column's name, or else the row's cell in a column of units."""
        if column.unit or not self._unit_column:
            return column.unit
        written = row[self._unit_column] or self._usual_unit
        if not (unit := unit_named(written)):
            raise ValueError(f"its unit is {written!r}. Write seconds, ms, minutes, hours or frames")
        return unit

    def _numbers(self, row: Row) -> tuple[float, float]:
        start, end = (self._parser.read(row[column.name], self._unit(row, column)) for column in (self.start, self.end))
        if self.end.word == "last" and self._unit(row, self.end) == FRAMES:  # the action still shows in that frame
            return start, end + 1
        return start, round(start + end, 6) if self.end.word == "duration" else end

    def _frame_rate(self, video: Path) -> float:
        if video not in self._rates:
            try:
                self._rates[video] = annotation_rate(video, self._settings)
            except ValueError as error:
                self._rates[video] = str(error)
        if isinstance(rate := self._rates[video], str):
            raise ValueError(rate)
        return rate


def _names_units(table: Table, column: str) -> bool:
    """A unit may also be a ward or a cage."""
    return any(map(unit_named, {row[column] for row in table.rows}))


def _with_stated_unit(table: Table, column: TimeColumn) -> TimeColumn:
    """A row of units may stand below the header, and a heading such as "Time (frames)" above it."""
    below = unit_named(table.rows[0][column.name]) if table.rows else None
    titles = [title for title in table.titles[-1:] if not any(re.search(r"\d", cell) for cell in title)]  # no values
    above = {each.unit for title in titles for each in time_columns(title) if each.word == "time"}
    return column._replace(unit=column.unit or below or (above.pop() if len(above) == 1 else None))


def find_times(file: Path, table: Table, videos: Mapping[str, Path], settings: DataSettings) -> Times | None:
    """None for a table of whole clips. Columns that look like times and are not used get a warning."""
    columns = [(_with_stated_unit(table, a), _with_stated_unit(table, b)) for a, b in time_pairs(table.columns)]
    if any(unit_named(row[start.name]) for start, _ in columns for row in table.rows[:1]):
        del table.rows[0]
    pairs = [Times(table, *pair, settings) for pair in columns]
    is_log = all(each.start.word == "time" for each in pairs) and any(map(looks_like_time, table.columns))
    if is_log and (marker := start_stop_column(file, table)):
        raise ActsureError(
            f"{file} gives an action's start and its stop a row each, as the column {marker!r} shows. "
            "Give each action one row, with the columns start and end."
        )
    for present, absent in (("start", "end"), ("end", "start")):
        if present in table.columns and not any(present in (each.start.name, each.end.name) for each in pairs):
            partners = (each for each in time_columns(table.columns) if each.word in (absent, "stop", "duration"))
            if other := next((each.name for each in partners if each.unit), None):
                raise ActsureError(
                    f"{file}: {other!r} has a unit, and {present!r} has none. Name its unit too, as in {present}_s."
                )
            raise ActsureError(f"{file} has the column {present!r} but no {absent!r}. Give both, or neither.")
    filled = [times for times in pairs if any(map(times.given, table.rows))]
    times = next((each for each in filled if _are_spans(each, table, videos, settings)), None)
    times = times or _point_events(file, table, settings) or next((each for each in pairs if each not in filled), None)
    used = (times.start.name, times.end.name) if times else ()
    if times:
        _refuse_split_times(file, table, times.start)
    unused = [name for name in table.columns if looks_like_time(name) and not (times and name in times.used)]
    unused = [name for name in unused if any(row[name] for row in table.rows)]
    timed = times is not None and any(map(times.given, table.rows))
    if not timed and (varying := varying_times(file, table, unused)):
        raise ActsureError(
            f"{file}: {' and '.join(map(repr, varying))} seem to say when each action happens, since they differ "
            "between the rows of one video. If they do, name them start and end (or duration, for a length), with any "
            "unit but seconds in the name, as in start_ms; a point event has the same time in both. If they do not, "
            "remove them."
        )
    if names := ", ".join(map(repr, unused if timed or unused else columns_of_times(file, table))):
        if timed:
            logger.warning("%s: times are read from %r and %r. Ignored: %s.", file, *used, names)
        else:
            logger.warning(
                "%s: each label is taken to hold for its whole video, and these columns are ignored: %s. If they say "
                "when an action happens, give them as start and end, in seconds, and equal for a point event.",
                *(file, names),
            )
    elif times and timed and (times.start.word, times.end.word) == ("time", "duration"):
        logger.warning("%s: each %r is read as the start of an action that lasts %r.", file, *used)
    return times


def _refuse_split_times(file: Path, table: Table, start: TimeColumn) -> None:
    """start_min beside start_sec may be the same time twice, or the two parts of one."""
    names = {column.unit: column.name for column in time_columns(table.columns) if column.word == start.word}
    for large, small in (("min", "s"), ("h", "min")):
        if start.unit not in ("h", "min", "s") or not {large, small} <= names.keys():
            continue
        parser = TimeParser([row[names[small]] for row in table.rows], table.separator)
        one, parts = parser.read("1", large), []
        for row in table.rows:
            with suppress(ValueError):
                parts.append((parser.read(row[names[large]], large), parser.read(row[names[small]], small)))
        if all(whole % one == 0 and rest < one for whole, rest in parts) and any(
            whole != rest for whole, rest in parts
        ):
            raise ActsureError(
                f"{file}: {names[large]!r} and {names[small]!r} hold two parts of one time. "
                "Give start and end a column each, as seconds (90) or as 1:30."
            )


def _are_spans(times: Times, table: Table, videos: Mapping[str, Path], settings: DataSettings) -> bool:
    """Under other names than start and end, a table of clips may hold places, dates or where each was cut from."""
    if "start" in (names := (times.start.name, times.end.name)) or "end" in names:
        return True
    rows = [row for row in table.rows if times.given(row)]
    if not any(map(times.readable, rows)):
        return False
    spans = {(row["video"], row[names[0]], row[names[1]]) for row in rows}
    if len(spans) > len({row["video"] for row in rows}):
        return True
    if times.start.word == "time" or "youtube_id" in table.columns:  # a clip's time of day, or Kinetics' columns
        return False
    cut_out = []  # the span lies past the file's end, or is as long as the file
    for row in rows[:_SAMPLED_CLIPS]:
        with suppress(KeyError, ValueError, ActsureError):
            start, end = times.span(row, video := videos[row["video"]])
            length = read_timing(video, settings).duration_seconds
            cut_out.append(start >= length or abs(end - start - length) <= min(SLACK_SECONDS, length / 10))
    return not cut_out or not all(cut_out)


def _point_events(file: Path, table: Table, settings: DataSettings) -> Times | None:
    """A lone time may be a clip's time of day, its length or an action's total. Those are given once an action."""
    for column in time_columns(table.columns):
        if column.word in ("time", "timestamp", "onset"):
            seen = defaultdict(set)
            times = Times(table, column, column, settings)
            for row in filter(times.readable, table.rows):
                seen[row["video"], None if column.word == "onset" else row["label"]].add(row[column.name])
            if any(len(values) > 1 for values in seen.values()) and not _has_ends(table, column):
                logger.warning(
                    "%s: each %r is read as the moment of a point event. If it is something else, rename it.",
                    *(file, column.name),
                )
                return times
    return None


def _has_ends(table: Table, column: TimeColumn) -> bool:
    """Any other column of times may be an end that is not understood."""
    others = [name for name in table.columns if name != column.name and looks_like_time(name)]
    return any(row[name] for name in others for row in table.rows)
