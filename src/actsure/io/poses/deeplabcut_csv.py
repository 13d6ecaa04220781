"""DeepLabCut's CSV, also as a spreadsheet saves it again. It can take gigabytes, so it is read in blocks."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from actsure.core.errors import VideoError
from actsure.core.names import keyword, tidy
from actsure.core.poses import Poses
from actsure.core.text import decode_text
from actsure.io.poses.deeplabcut import COORDINATES, LONE, Block, Column, from_rows
from actsure.io.poses.limits import CUT, HAND_LABELLED
from actsure.io.tables.table import HEADER_WITHIN_ROWS, MAX_LINE_CHARACTERS

_BLOCK_CHARACTERS = 2**22
_FIRST_ROW = re.compile(r"""[\s,;|"]*scorer[\s"]*[,;\t|][\s"]*(DLC|DeepCut)""")
_LAST_ROW = re.compile(r"""[\s,;|"]*coords[ "]*([,;\t|])""", re.IGNORECASE)
_SPELLINGS = {" ": "", "\xa0": "", '"': "", "\u2212": "-", "#N/A": "", "NAN": "", "NA": ""}
_AGAIN = "Give the file as DeepLabCut wrote it"


class _Header(NamedTuple):
    separator: str
    first: int  # the place of the frames' numbers; the columns follow it
    columns: list[Column]


def has_header(path: Path) -> bool:
    """Or the beginning of one."""
    try:
        with _open(path) as file:
            return _header(path, file) is not None
    except VideoError:
        return True


def read(path: Path) -> Poses | None:
    """None if it has no such header."""
    with _open(path) as file:
        if (header := _header(path, file)) is None:
            return None
        used = [place for place, column in enumerate(header.columns) if column[2] in COORDINATES]
        blocks = _blocks(path, file, header, [header.first, *(header.first + 1 + place for place in used)])
        return from_rows(path, [header.columns[place] for place in used], blocks, _last_frame(path) + 1)


def _open(path: Path) -> TextIO:
    with path.open("rb") as file:
        is_wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return path.open(encoding="utf-16" if is_wide else "utf-8-sig", errors="replace" if is_wide else "surrogateescape")


def _header(path: Path, file: TextIO) -> _Header | None:
    lines: list[str] = []
    while not (lines and (last := _LAST_ROW.match(lines[-1]))):
        if len(lines) == HEADER_WITHIN_ROWS or not (line := file.readline(MAX_LINE_CHARACTERS)):
            if lines and _FIRST_ROW.match(lines[0]):
                raise VideoError(path, f"its header has no row coords: {CUT}")
            return None
        lines.append(line)
    try:
        rows = [list(map(_name, next(csv.reader([line], delimiter=last[1], skipinitialspace=True)))) for line in lines]
    except csv.Error:
        return None
    first = next(place for place, cell in enumerate(rows[-1]) if cell)
    levels = {keyword(row[first]): row[first + 1 :] for row in rows if len(row) > first}
    if "bodyparts" not in levels or "coords" not in levels:
        return None
    named = levels.get("individuals", [LONE] * len(levels["coords"])), levels["bodyparts"], levels["coords"]
    if not lines[-1].endswith("\n") or any(levels["coords"][min(map(len, named)) :]):
        raise VideoError(path, CUT)
    return _Header(last[1], first, [(who, point, keyword(axis)) for who, point, axis in zip(*named, strict=False)])


def _name(cell: str) -> str:
    return tidy(cell if cell.isascii() else decode_text(cell.encode(errors="surrogateescape")) or "?")


def _last_frame(path: Path) -> int:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 2**16))
        numbers = re.findall(rb"[\r\n]\"?(\d{1,18})\"?[,;\t|]", file.read().replace(b"\0", b""))
    return int(numbers[-1]) if numbers else 0


def _blocks(path: Path, file: TextIO, header: _Header, places: list[int]) -> Iterator[Block]:
    width = header.first + len(header.columns)  # in separators
    short_rows, ends_short, ends_line = 0, False, True
    while text := file.read(_BLOCK_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS):
        if "\0" in text or not ends_line:
            raise VideoError(path, CUT)
        ends_line, lines = text.endswith("\n"), []
        for line in _plain(path, text, header.separator).split("\n"):
            if not (filled := line.strip(";")) or not (";" in filled or filled[0].isdigit()):  # empty, or a note
                continue
            lacking = width - line.count(";")
            if lacking < 0 and line.rstrip(";").count(";") > width:
                raise VideoError(path, f"the row {filled[:20]!r}... has more cells than the header. {_AGAIN}")
            # A spreadsheet may leave out the empty cells at the ends of rows.
            short_rows += (ends_short := lacking > 0)
            lines.append(f"{line}{';' * lacking};".replace(";;", ";nan;").replace(";;", ";nan;"))
        if lines:
            values = _numbers(path, lines, places)
            yield values[:, 0], values[:, 1:]
    if ends_short and (short_rows == 1 or not ends_line):
        raise VideoError(path, f"its last row is not whole: {CUT}")


def _plain(path: Path, text: str, separator: str) -> str:
    """With semicolons, decimal points, and nothing in a cell that has no number."""
    if separator == "," and '"' in text:
        try:
            text = "\n".join(map(";".join, csv.reader(io.StringIO(text), skipinitialspace=True)))
        except csv.Error:
            raise VideoError(path, f"a quotation mark is never closed. {_AGAIN}") from None
    else:
        text = text.replace(separator, ";")
    for spelling, plain in _SPELLINGS.items():
        if spelling[0] in text:
            text = text.replace(spelling, plain)
    if "," in text and re.search(r"\d,\d", text) and re.search(r"\d\.\d", text):
        raise VideoError(path, f"its numbers have both commas and points, so a spreadsheet changed them. {_AGAIN}")
    return text.replace(",", ".")


def _numbers(path: Path, lines: list[str], places: list[int]) -> np.ndarray:
    try:
        return np.loadtxt(lines, delimiter=";", usecols=places, comments=None, ndmin=2)
    except ValueError as error:
        if "labeled-data" in lines[0]:
            raise VideoError(path, HAND_LABELLED) from None
        cell = found[1] if (found := re.search(r"string (.*) to float", str(error))) else "text"
        raise VideoError(path, f"it has {cell[:40]} where a number belongs. {_AGAIN}") from None
