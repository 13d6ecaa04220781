"""Results on stdout, as a table, JSON lines or CSV."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from actsure.io.tables.table import format_table


def plain(text: object) -> str:
    """Users' text, with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:z.1%}"


def print_json(record: Mapping[str, object]) -> None:
    print(json.dumps(record, allow_nan=False), flush=True)


def print_csv(rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> None:
    sys.stdout.write(format_table([{column: row.get(column) for column in columns} for row in rows], columns))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, show_header=any(columns))
    for column in columns:
        table.add_column(Text(plain(column)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    # Into a file or a pipe, a row is never wrapped.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
