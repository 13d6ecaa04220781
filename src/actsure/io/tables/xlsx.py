"""A workbook's cells as the text that was typed into them."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from actsure.core.errors import ActsureError

MAX_UNPACKED_BYTES = 100_000_000
MAX_ROWS = 2**20  # as many as a spreadsheet holds
MAX_CELLS = 20_000_000
MAX_CHARACTERS = 100_000_000  # cells can share one stored text, so the unpacked size does not bound this

_DAY_ZERO, _LEAP_DAY_BUG = datetime(1899, 12, 31), datetime(1900, 2, 28)


@contextmanager
def open_sheets(path: Path) -> Iterator[dict[str, Iterator[tuple[int, list[str]]]]]:
    """Each visible sheet's numbered rows, by its name. They are read as they are asked for."""
    import openpyxl  # slow to import, and most tables are text. It parses with defusedxml, which we install.

    # openpyxl warns about styles and extensions that it drops, which do not touch the values.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        with _as_damage(path):
            unpacked = sum(member.file_size for member in ZipFile(file).infolist())
            _check(path, unpacked / 10**6, MAX_UNPACKED_BYTES // 10**6, "MB once unpacked")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            yield {sheet.title: _lines(path, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _check(path: Path, count: float, limit: int, unit: str) -> None:
    if count > limit:
        raise ActsureError(f'{path} is past the limit of {limit:,} {unit}. Save its table alone as "CSV UTF-8".')


@contextmanager
def _as_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except ActsureError:
        raise
    except Exception:  # openpyxl has no error of its own: zip, zlib, XML, key and type errors all escape
        raise ActsureError(
            f'{path} is damaged, has a password or is not a workbook. Save it again as .xlsx or "CSV UTF-8".'
        ) from None


def _lines(path: Path, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs declare too small a size, which would cut rows off
    seen = characters = 0
    with _as_damage(path):
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            texts = ["" if cell.value is None else _typed(cell.value, cell.number_format) for cell in cells]
            seen, characters = seen + len(texts), characters + sum(map(len, filter(None, texts)))
            _check(path, number, MAX_ROWS, "rows")
            _check(path, seen, MAX_CELLS, "cells")
            _check(path, characters, MAX_CHARACTERS, "characters")
            yield number, texts


def _typed(value: object, number_format: str) -> str:
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    elif isinstance(value, datetime) and value < _LEAP_DAY_BUG and not re.search("[dy]", number_format.lower()):
        value -= _DAY_ZERO  # past 24:00, in a cell that shows only a time
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        if "h" not in number_format.lower():  # typed as 1:02.5
            return f"{minutes:.0f}:{seconds:09.6f}"
        hours_minutes = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        # Typed as 1:30, a time is stored as an hour and a half but still shown as 1:30.
        if not seconds and "s" not in number_format.lower():
            return hours_minutes
        return f"{hours_minutes}:{seconds:09.6f}".removesuffix(".000000")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        digits = len(number_format) if re.fullmatch("0+", number_format) else 1  # 7 shown as 007
        return f"{int(value):0{digits}d}"
    return str(value)
