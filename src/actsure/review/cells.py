"""A table's cells as they stand, for writing it again with the user's own columns."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from actsure.core.names import keyword
from actsure.io.tables.table import clean, open_table

Cells = tuple[tuple[str, str], ...]  # a row's filled cells, each after its column's name

_NEGATIVE = re.compile(r"-\d{1,15}(\.\d+)?")


def read_cells(file: Path, columns: Sequence[str]) -> tuple[list[str], dict[int, dict[str, str]]]:
    """The header as written, and each row by its number. `columns` are some of the header's, in lower case.

    A name that recurs gets a number, and a column with neither a name nor any text is left out.
    """
    with open_table(file, lambda names, _: {*map(keyword, names)} >= {*columns}) as found:
        written, lines = found or ([], iter(()))
        header: dict[str, str] = {}
        for name in written:
            names = (f"{name} {number}".strip() if number > 1 else name for number in count(1))
            free = next(each for each in names if keyword(each) not in header)
            header[keyword(free)] = free
        rows = {
            number: {name: text for name, cell in zip(header.values(), cells, strict=False) if (text := clean(cell))}
            for number, cells in lines
        }
    filled = {name for row in rows.values() for name in row}
    return [name for name, given in zip(header.values(), written, strict=True) if given or name in filled], rows


def with_numbers(row: Mapping[str, object]) -> dict[str, object]:
    """As text, a negative number would be guarded like a formula, and no longer be a number to other programs."""
    return {name: _number(cell) if isinstance(cell, str) else cell for name, cell in row.items()}


def _number(text: str) -> object:
    return (float if found[1] else int)(text) if (found := _NEGATIVE.fullmatch(text)) else text
