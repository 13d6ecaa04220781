"""Signs, in the columns of a table that are not read, that it means something other than what is read."""

import operator
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from actsure.core.names import keyword
from actsure.io.tables.cells import parse_seconds
from actsure.io.tables.table import Table, clean, open_table

_SAMPLED_ROWS = 50
_RANGE = re.compile(r"\[?(\d[\d:.]*) ?s? ?(?:-|–|to|, ) ?(\d[\d:.]*) ?s?\]?")
_TIME = re.compile(r"\d[\d:.,]* ?[a-z]{0,3}")
_STARTS = frozenset({"start", "begin", "onset", "state start"})
_STOPS = frozenset({"stop", "end", "offset", "state stop"})


def columns_of_times(file: Path, table: Table) -> list[str]:
    """Whatever their names: clock times, ranges such as 3-12, and neighbouring numbers of which the first is lower."""
    names, numbers = [], {}
    for place, cells in _sample(file, table).items():
        if all(map(_is_range, cells)):
            names.append(table.columns[place])
        with suppress(ValueError):
            later = numbers[place] = [parse_seconds(cell.replace(",", "."), ".") for cell in cells]
            earlier = numbers.get(place - 1, [])
            is_constant = len(set(zip(earlier, later, strict=False))) < 2  # as a height and a width are
            if not is_constant and all(map(operator.lt, earlier, later)):
                names += table.columns[place - 1 : place + 1]
            elif any(":" in cell for cell in cells):
                names.append(table.columns[place])
    return list(dict.fromkeys(names))


def varying_times(file: Path, table: Table, named_like_times: Collection[str]) -> list[str]:
    """Columns of times whose cells differ between one video's rows, so that the rows cannot be labels of all of it."""
    if len({row["video"] for row in table.rows}) == len(table.rows):
        return []
    names = {*named_like_times, *columns_of_times(file, table)}
    ignored = dict(_ignored_cells(file, table)) if names else {}
    by_video, by_label = defaultdict(set), defaultdict(set)
    for row in table.rows:
        others = {table.columns[place]: text for place, text in ignored.get(row.number, {}).items()}
        for name in names:
            if _TIME.fullmatch(cell := row[name] or others.get(name, "")) or _is_range(cell):
                by_video[name, row["video"]].add(cell)
                by_label[name, row["video"], row["label"]].add(cell)
    varying = {name: cells for (name, _), cells in by_video.items() if len(cells) > 1}
    # One number for each action may be its total time.
    is_when = len(varying) > 1 or any(len(cells) > 1 for cells in by_label.values())
    is_when |= any(_is_range(cell) for cells in varying.values() for cell in cells)
    return [name for name in table.columns if name in varying] if is_when else []


def start_stop_column(file: Path, table: Table) -> str | None:
    """The column that says whether a row's time starts or stops its action."""
    words = {place: set(map(keyword, cells)) for place, cells in _sample(file, table).items()}
    return next((table.columns[place] for place in words if words[place] & _STARTS and words[place] & _STOPS), None)


def notes(file: Path, table: Table, numbers: Collection[int]) -> list[tuple[int, str]]:
    """Those of these rows that have text in a column that is not read, each with that text."""
    rows = _ignored_cells(file, table) if numbers else ()
    return [(number, ", ".join(cells.values())) for number, cells in rows if number in numbers and cells]


def _is_range(cell: str) -> bool:
    with suppress(ValueError):
        found = _RANGE.fullmatch(cell)
        return found is not None and parse_seconds(found[1], ".") < parse_seconds(found[2], ".")
    return False


def _sample(file: Path, table: Table) -> dict[int, list[str]]:
    """The filled cells of the first rows, by their column's place."""
    rows = [cells for _, cells in islice(_ignored_cells(file, table), _SAMPLED_ROWS)]
    return {place: [row[place] for row in rows if place in row] for place in sorted(set().union(*rows))}


def _ignored_cells(file: Path, table: Table) -> Iterator[tuple[int, dict[int, str]]]:
    read = {name for row in table.rows for name in row.cells}
    places = [place for place, name in enumerate(table.columns) if name not in read]
    with open_table(file, lambda names, _: list(map(keyword, names)) == table.columns) as found:
        for number, cells in found[1] if found else ():
            yield number, {place: text for place in places if place < len(cells) and (text := clean(cells[place]))}
