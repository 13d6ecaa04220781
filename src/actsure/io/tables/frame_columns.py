"""The columns of a table with a row for each frame: which say when, and which hold a behaviour's 0 or 1."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.names import fold, keyword
from actsure.io.tables.cells import parse_flag
from actsure.io.tables.columns import (
    TimeColumn,
    clock_column,
    label_columns,
    rate_columns,
    time_pairs,
    unit_columns,
    unit_named,
    video_columns,
)
from actsure.io.tables.table import MISSING, clean, open_table

logger = logging.getLogger(__name__)

UNLABELLED = 2
_UNLABELLED = re.compile(r"[-−]1(?:[.,]0+)?|nan?|#?n/a")  # DeepEthogram writes -1
_FLAG = re.compile(r"([01])(?:[.,]0+)?")
_COUNT = re.compile(r"([0-9]{1,2})(?:[.,]0+)?")
_NUMBER = re.compile(r"[-+−]?\d[\d.,:]*(?:e[-+]?\d+)?\s?(?:m?s)?|true|false")
_POSE = re.compile(r".+_[xy]")
_SIMBA_SCORE = re.compile(r"probability_.+|low_prob_detections.*|.+_p")


@dataclass(frozen=True)
class FrameColumns:
    rows: list[int]  # their numbers in the file
    clock: TimeColumn | None
    times: list[str]  # the clock's cells
    behaviours: dict[str, bytearray]  # 0, 1 or UNLABELLED for each row
    counts: dict[str, dict[int, int]]  # of point events, for the rows that have some
    rate: str  # the first cell of a column such as fps


def is_header(names: list[str], below: list[str]) -> bool:
    header, cells = list(map(keyword, names)), list(map(keyword, below))
    numeric = [bool(_NUMBER.fullmatch(cell)) for cell in cells if cell]
    if clock_column(header):
        numbers_below = any(numeric)
    else:  # a row of data with one odd cell is no header
        numbers_below = numeric[:1] == [True] and not any(map(_FLAG.fullmatch, header))
    return (
        numbers_below
        and not any(cells[len(header) :])
        and not all(_NUMBER.fullmatch(name) for name in header if name)
        and not (video_columns(header) or label_columns(header) or time_pairs(header))
        and any(
            name and state_of(cell) is not None and not clock_column([name])
            for name, cell in zip(header, cells, strict=False)
        )
    )


def names_videos(names: list[str], below: list[str]) -> bool:
    """It would be such a header, but for a column of videos."""
    videos = video_columns(map(keyword, names))
    kept = [(name, cell) for name, cell in zip(names, below, strict=False) if keyword(name) not in videos]
    header, cells = [name for name, _ in kept], [cell for _, cell in kept]
    return bool(videos) and is_header(header, cells) and any(map(_FLAG.fullmatch, cells[1:]))


def read_columns(file: Path) -> FrameColumns:
    """Keeps only the clock and the columns of 0 and 1, since SimBA's tables hold hundreds of others."""
    with open_table(file, is_header) as found:
        assert found
        names, lines = found
        header = list(map(keyword, names))
        clock = clock_column(header)
        clock_place = header.index(clock.name) if clock else None
        first = next(lines)
        lines, cell_of = chain([first], lines), dict(zip(header, map(clean, first[1]), strict=False))
        rate = next((cell for name in rate_columns(header) if (cell := cell_of.get(name, "")) not in MISSING), "")
        units = {name: unit for name in unit_columns(header) if (unit := unit_named(cell_of.get(name, "")))}
        if clock and units and not clock.unit:
            clock = clock._replace(unit=next(iter(units.values())))
        facts = {"", *rate_columns(header), *units}
        states = {k: bytearray() for k, name in enumerate(header) if name not in facts and not clock_column([name])}
        known: dict[str, int | None] = {}
        others: dict[int, str] = {}  # the first cell that is neither 0 nor 1
        # BORIS's binary table counts a point behaviour's events in each step of its time.
        counts: dict[int, dict[int, int]] = {place: {} for place in states if clock and clock.name == "time"}
        rows: list[int] = []
        times: list[str] = []
        for number, cells in lines:
            if any(map(clean, cells[len(header) :])):
                raise ActsureError(f"{file}, row {number} has more cells than the header. Give each column a name.")
            if list(map(clean, cells[:3])) == names[:3]:
                raise ActsureError(f"{file}, row {number} repeats the header. Save each video's table in its own file.")
            cells += [""] * (len(header) - len(cells))
            for place in list(counts):
                if not (whole := _COUNT.fullmatch(clean(cells[place]))):
                    del counts[place]
                elif int(whole[1]):
                    counts[place][len(rows)] = int(whole[1])
            for place in list(states):
                if (cell := cells[place]) not in known:
                    known[cell] = state_of(keyword(clean(cell)))
                if (state := known[cell]) is None:
                    others[place] = f"{names[place]!r} (row {number} holds {cell[:20]!r})"
                    del states[place]
                else:
                    states[place].append(state)
            rows.append(number)
            times += [] if clock_place is None else [clean(cells[clock_place])]
    if not clock and "" in known and rows[-1] - rows[0] >= len(rows):
        raise ActsureError(f"{file} has empty rows, which may or may not be frames. Add a column named frame.")
    # A column that is seldom 0 is rather a measure, or a zone's number.
    points = {place: counts[place] for place in others if place in counts and 2 * len(counts[place]) <= len(rows)}
    if any(_POSE.fullmatch(header[place]) for place in others):
        points = {}
    if points:
        counted = ", ".join(names[place] for place in points)
        logger.warning("%s: these columns are read as counts of point events, as BORIS writes them: %s.", file, counted)
    others = {place: cell for place, cell in others.items() if place not in points}
    places = _behaviour_places(file, names, states, others) if states or not points else []
    if len({fold(names[place]) for place in places}) < len(places):
        raise ActsureError(f"{file} has more than one column for a behaviour. Remove or rename the others.")
    return FrameColumns(
        rows,
        clock,
        times,
        {names[place]: states[place] for place in places},
        {names[place]: points[place] for place in points},
        rate,
    )


def _behaviour_places(file: Path, names: list[str], binary: Iterable[int], others: dict[int, str]) -> list[int]:
    places = list(binary)
    if sum(bool(_POSE.fullmatch(keyword(names[place]))) for place in others) >= 2:
        # SimBA puts its behaviours after the pose and its features, some of which are also 0 or 1.
        scores = {place for place, name in enumerate(names) if _SIMBA_SCORE.fullmatch(keyword(name))}
        last_feature = max(others.keys() - scores)
        places = [place for place in places if place > last_feature and place not in scores]
        logger.warning(
            "%s: the behaviours are read from the columns after %r: %s.",
            *(file, names[last_feature], ", ".join(names[place] for place in places) or "none"),
        )
    elif others:
        logger.warning("%s: only columns of 0 and 1 are behaviours. Ignored: %s.", file, ", ".join(others.values()))
    if not places:
        raise ActsureError(
            f"{file} has no column 'video' or 'label', nor a column of 0 and 1 for each behaviour. Give it either."
        )
    return places


def state_of(cell: str) -> int | None:
    """0, 1 or UNLABELLED; None for any other cell."""
    if flag := _FLAG.fullmatch(cell):
        return int(flag[1])
    try:
        return UNLABELLED if _UNLABELLED.fullmatch(cell) else int(parse_flag(cell))
    except ValueError:
        return None
