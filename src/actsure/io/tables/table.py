"""The one place that reads and writes tables. Every cell is text."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import chain, islice
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from actsure.core.errors import ActsureError
from actsure.core.names import INVISIBLE, keyword, squeezed, tidy
from actsure.core.text import decode_text
from actsure.io.tables.xlsx import MAX_ROWS, open_sheets

logger = logging.getLogger(__name__)

MAX_TABLE_BYTES = 100_000_000
MAX_COLUMNS = 16_384
MAX_LINE_CHARACTERS = 1_000_000
HEADER_WITHIN_ROWS = 50
MISSING = frozenset({"NA", "#N/A"})
TOO_MANY_CELLS = "it has more cells than the header. Put quotes round values that hold a separator"

_SEPARATORS = ",;\t|"

# A spreadsheet set to another separator also starts a cell after ; or a tab, even inside quotes.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_FORMULA = r"(?=[' ]*[=+\-@])"
_TO_GUARD = re.compile(_CELL_START + _FORMULA)
_GUARD = re.compile(_CELL_START + "'" + _FORMULA)

Lines = Iterator[tuple[int, list[str]]]  # (row number, cells)


@dataclass(frozen=True, slots=True)
class Row:
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]
    overflows: bool  # it has cells past the header's last, so its columns may have shifted

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    columns: list[str]  # in lower case
    rows: list[Row]
    separator: str | None  # None for a workbook
    titles: list[list[str]]  # the rows above the header, without their empty cells


class _Found(NamedTuple):
    reading: str  # a sheet's name, or a separator
    header: list[str]  # as written
    lines: Lines  # those below it
    titles: list[list[str]]


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The named columns of a CSV, TSV or xlsx file, whose header is the first row with all `required`."""
    is_text = not _is_workbook(path)
    with open_readings(path) as readings:
        name, header, lines, titles = _find_header(path, readings, required)
        if not is_text and len(readings) > 1:
            logger.warning("%s has several sheets, and only %r is read.", path, name)
        rows = _rows(path, header, lines, [*required, *optional], shifts=is_text)
    return Table(_folded(header), rows, name if is_text else None, titles)


def clear_missing(table: Table, names: Collection[str] = (), subject: str | None = "subject") -> None:
    """Empties the cells in which R or a spreadsheet wrote that there is no value.

    NA may also be a name. It stays a subject's beside other subjects. It stays in the columns of `names` if they still
    have an empty cell, or if no other column shows that R wrote the table.
    """
    counts = Counter(column for row in table.rows for column, cell in row.cells.items() if cell in MISSING)
    if subject and counts[subject] and any(row[subject] not in ("", *MISSING) for row in table.rows):
        del counts[subject]
    for column in counts if counts.keys() - names else ():
        if column not in names or all(row[column] for row in table.rows):
            for row in (row for row in table.rows if row[column] in MISSING):
                row.cells[column] = ""


def find_columns(path: Path, required: Sequence[str]) -> list[str]:
    """The header that `read_table` would find, or nothing if the file is not such a table."""
    try:
        with open_readings(path) as readings:
            return _folded(_find_header(path, readings, required).header)
    except (ActsureError, OSError):
        return []


@contextmanager
def open_table(
    path: Path, is_header: Callable[[list[str], list[str]], bool]
) -> Iterator[tuple[list[str], Lines] | None]:
    """For columns with no fixed names: the header as written and the rows below it, or None if there is no header.

    `is_header` is given a row and the next, which is empty at the end. Empty rows are skipped.
    """
    with open_readings(path) as readings:
        yield next(filter(None, (_below_header(lines, is_header) for lines in readings.values())), None)


def _below_header(lines: Lines, is_header: Callable[[list[str], list[str]], bool]) -> tuple[list[str], Lines] | None:
    filled = (line for line in lines if any(map(clean, line[1])))
    above: list[str] = []
    with suppress(ActsureError):  # under the wrong separator, sound quotes can look unclosed
        for line in chain(islice(filled, HEADER_WITHIN_ROWS + 1), [(0, [])]):
            cells = [tidy(clean(cell)) for cell in line[1][:MAX_COLUMNS]]
            if above and is_header(above, cells):
                return above, chain([line] if cells else [], filled)
            above = cells
    return None


def read_headerless(path: Path, columns: list[str]) -> list[Row]:
    """The first columns of a CSV or TSV file with no header, under the given names."""
    text = read_text(path)
    separator = max(_SEPARATORS, key=text.count)
    return _rows(path, columns, _split(path, text, separator), columns, shifts=False)


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines of a plain list that are not blank, with their numbers."""
    lines = enumerate(map(clean, read_text(path).split("\n")), start=1)
    return [(number, line) for number, line in lines if line]


def format_table(rows: Iterable[Mapping[str, object]], columns: Sequence[str], separator: str = ",") -> str:
    """CSV in which text that would be a formula has a ' before it, which `read_table` takes off again."""
    lines = []
    for values in chain([columns], ([row.get(column) for column in columns] for row in rows)):
        line = io.StringIO()
        # Only with its default line end does csv quote both CR and LF inside a cell.
        csv.writer(line, delimiter=separator).writerow(map(_format_cell, values))
        lines.append(line.getvalue().removesuffix("\r\n") + "\n")
    return "".join(lines)


def _format_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, Real):
        return str(value).lower()  # bools too
    return _TO_GUARD.sub("'", str(value))


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise ActsureError(f"{path} is past the limit of {MAX_TABLE_BYTES // 10**6} MB. Split it.")


def open_readings(path: Path) -> AbstractContextManager[Mapping[str, Lines]]:
    """Each sheet, or the text split at each separator that it may use. The header tells which is right."""
    if _is_workbook(path):
        _check_size(path)
        return open_sheets(path)
    text = read_text(path)
    declared = re.match(r'"?sep=([^" \n])', text, re.IGNORECASE)
    separators = declared[1] if declared else _SEPARATORS
    return nullcontext({separator: _split(path, text, separator) for separator in separators})


def read_text(path: Path) -> str:
    _check_size(path)
    text = decode_text(path.read_bytes())
    if text is None or "\0" in text:
        raise ActsureError(f'{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as "CSV UTF-8" or as .xlsx.')
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_ROWS:
        raise ActsureError(f"{path} is past the limit of {MAX_ROWS:,} lines. Split it.")
    return text


def text_of(path: Path) -> str:
    """For telling a file's format: empty if it is no text, or is past a limit."""
    try:
        return read_text(path)
    except ActsureError:
        return ""


def _text_lines(path: Path, text: str, separator: str) -> Iterator[str]:
    """One at a time, since finding a header needs only the first."""
    start = 0
    while start <= len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        too_long = end - start > MAX_LINE_CHARACTERS
        if too_long or text.count(separator, start, end) >= MAX_COLUMNS:
            limit = f"{MAX_LINE_CHARACTERS:,} characters" if too_long else f"{MAX_COLUMNS:,} columns"
            number = text.count("\n", 0, start) + 1
            raise ActsureError(f"{path}, line {number} is past the limit of {limit}. Remove the columns not needed.")
        yield f"{text[start:end]}\n"
        start = end + 1


def _split(path: Path, text: str, separator: str) -> Lines:
    # csv's strict mode refuses a space after a closing quote, and its lenient mode lets an open quote swallow
    # the rest of the file. An empty last line tells: it is a row of its own only if every quote was closed.
    reader = csv.reader(chain(_text_lines(path, text, separator), ["\n"]), delimiter=separator, skipinitialspace=True)
    number, lines = 0, text.count("\n") + 1
    try:
        for cells in reader:
            if cells and reader.line_num > lines:
                raise csv.Error("a quote is never closed")
            number += 1
            yield number, cells
    except csv.Error as error:
        too_long = f"a cell is past the limit of {csv.field_size_limit():,} characters"
        cause = too_long if "field limit" in str(error) else error
        raise ActsureError(f"{path}, row {number + 1}: {cause}. Check that row's quotation marks.") from None


def _folded(names: Iterable[str]) -> list[str]:
    return list(map(keyword, names))


def _places(header: list[str], column: str) -> list[int]:
    """A name with capitals is a tool's own. It outranks a study's column of that name, and may have been respelt."""
    found = [place for place, name in enumerate(header) if keyword(name) == keyword(column)]
    if column.islower():
        return found
    exact = [place for place in found if header[place] == column]
    word = squeezed(column)
    return exact or found or [place for place, name in enumerate(header) if word and squeezed(name) == word]


def _find_header(path: Path, readings: Mapping[str, Lines], required: Sequence[str]) -> _Found:
    candidates, faults = [], []
    for name, lines in readings.items():
        titles: list[list[str]] = []
        try:
            for _, cells in islice(lines, HEADER_WITHIN_ROWS):
                header = [tidy(clean(cell)) for cell in cells[:MAX_COLUMNS]]
                if all(_places(header, column) for column in required):
                    return _Found(name, header, lines, titles)
                titles.append(list(filter(None, map(clean, cells[:MAX_COLUMNS]))))
                candidates.append(_folded(filter(None, header)))
        except ActsureError as fault:  # under the wrong separator, sound quotes can look unclosed
            faults.append(str(fault))  # the error itself would keep the whole text in memory
    if faults:
        raise ActsureError(faults[0])
    required = _folded(required)
    closest = max(candidates, key=lambda names: (len(set(required) & set(names)), len(names)), default=[])
    missing = " or ".join(repr(column) for column in required if column not in closest)
    found = f"Found: {', '.join(closest)[:200]}." if closest else "It is empty."
    raise ActsureError(
        f"{path} has no column {missing}. {found} Give it a header that names {' and '.join(required)}, "
        f"within its first {HEADER_WITHIN_ROWS} rows."
    )


def clean(cell: str) -> str:
    if cell.isascii() and "'" not in cell:  # nearly every cell of a long table
        return cell.strip()
    return _GUARD.sub("", INVISIBLE.sub("", cell)).strip()


def _rows(path: Path, header: list[str], lines: Lines, wanted: list[str], *, shifts: bool) -> list[Row]:
    places = {}
    for column in wanted:
        found = _places(header, column)
        if len(found) > 1:
            raise ActsureError(f"{path} has more than one column {column!r}. Remove or rename the others.")
        if found:
            places[column] = found[0]
    headings = {column: header[place].casefold() for column, place in places.items()}
    rows: list[Row] = []
    for number, cells in lines:
        values = {column: clean(cells[place]) for column, place in places.items() if place < len(cells)}
        # Files joined end to end repeat their header.
        if all(not value or value.casefold() == headings[column] for column, value in values.items()):
            continue
        rows.append(Row(number, values, shifts and any(map(clean, cells[len(header) :]))))
    return rows
