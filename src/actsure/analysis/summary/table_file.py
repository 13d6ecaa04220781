"""A summary, or a table of checks to fill in, as CSV or xlsx."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.outputs import write_output
from actsure.io.tables.table import format_table
from actsure.io.tables.xlsx import MAX_ROWS
from actsure.io.timelines.cues import printable

SUFFIXES = (".csv", ".xlsx")


def write_table(path: Path, rows: Sequence[Mapping[str, object]], columns: Sequence[str]) -> None:
    if path.suffix.lower() == ".csv":
        write_output(path, format_table(rows, columns).encode(errors="replace"))
    elif len(rows) < MAX_ROWS:
        write_output(path, _workbook([columns, *([row[column] for column in columns] for row in rows)]))
    else:
        raise ActsureError(f"{path}: a sheet cannot hold {len(rows):,} rows. End its name in .csv.")


def _workbook(rows: Sequence[Sequence[object]]) -> bytes:
    import openpyxl  # slow to import
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    book.properties.creator = "actsure"
    sheet = book.create_sheet("summary")

    def text(value: str) -> object:
        cell = WriteOnlyCell(sheet, printable(value))
        cell.data_type = "s"  # openpyxl takes text that begins with = for a formula
        return cell

    for row in rows:
        sheet.append([text(value) if isinstance(value, str) else value for value in row])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
