"""Times and yes/no answers as people type them. Each parser raises ValueError with the cause and remedy."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable

from actsure.core.names import keyword
from actsure.io.tables.columns import FRAMES, HOURS_MINUTES_SECONDS, MINUTES_SECONDS, MINUTES_SECONDS_FRACTION

_YES = frozenset({"true", "t", "yes", "y", "1", "1.0", "1,0", "x", "wahr", "vrai", "verdadero"})
_NO = frozenset({"", "false", "f", "no", "n", "0", "0.0", "0,0", "falsch", "faux", "falso"})

_CLOCK = re.compile(r"(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)")
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
_PLAIN_NUMBER = re.compile(r"[0-9]{1,9}(?:\.[0-9]+)?")  # nearly every time of a long table
_SHAPE = str.maketrans("23456789", "1" * 8)  # of such times, a few shapes tell as much as all of them
_GROUPED = re.compile(r"([1-9]\d{0,2}([,.'’\s])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?")
_DECIMAL_OR_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_WITH_UNIT = re.compile(r"(.*\d)\s*(ms|s|sec|min|h)", re.IGNORECASE)
_SECONDS_IN = {"ms": 0.001, "s": 1, "sec": 1, "min": 60, "h": 3600}
_COLONS_IN = {MINUTES_SECONDS: 1, MINUTES_SECONDS_FRACTION: 1, HOURS_MINUTES_SECONDS: 2}
# Excel keeps a typed 23:55 as it is, but writes 24:05 and later as hours: 24:05:00.
_PAST_24 = re.compile(r"((?:2[4-9]|[3-9]\d|[1-9]\d{2,3}):[0-5]\d):00(?:[.,]0+)?")
_MAYBE_CLOCK = re.compile(r"\d+[.,]\d+|\d+[0-5]\d")  # 1.30 and 130 may both stand for 1:30


def parse_flag(text: str) -> bool:
    word = keyword(text)
    if word not in _YES and word not in _NO:
        raise ValueError(f"{text!r} is neither true nor false. Write true, or leave it empty")
    return word in _YES


def decimal_mark(times: Iterable[str], separator: str | None, *, three_decimals: bool = False) -> str:
    """The mark that a table's clear times use, which settles 1,250. Semicolons go with decimal commas.

    With `three_decimals`, the table's program writes every time like 1.250, so such times settle it if no other does.
    """
    found = {
        (match[1], bool(_DECIMAL_OR_THOUSANDS.fullmatch(text)))
        for text in map(_plain, times)
        if (match := re.search(r"([.,])\d+$", text))
    }
    marks = {mark for mark, doubtful in found if not doubtful} or {mark for mark, _ in found if three_decimals}
    return "," if marks == {","} or (not marks and separator == ";") else "."


def parse_seconds(text: str, mark: str) -> float:
    """Seconds from 62.5, 62,5, 62.5 s, 1:02.5 or 00:01:02,5. `mark` is the table's decimal mark."""
    if not text:
        raise ValueError("a time is missing. Give both start and end, or neither")
    number = _plain(text)
    if clock := _CLOCK.fullmatch(number):
        hours, minutes, seconds = clock.groups("0")
        return round(int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", ".")), 6)
    if doubtful := _DECIMAL_OR_THOUSANDS.fullmatch(number):
        if doubtful[1] != mark:
            whole, rest = number.split(doubtful[1])
            raise ValueError(f"the time {text!r} is ambiguous. Write {whole}{rest} or {whole}{mark}{rest}")
    elif grouped := _GROUPED.fullmatch(number):
        number = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    if _NUMBER.fullmatch(number) and math.isfinite(value := float(number.replace(",", "."))):
        return value
    raise ValueError(f"{text!r} is not a time. Write start and end as seconds (62.5) or as 1:02.5")


def parse_time(text: str, mark: str, unit: str | None) -> float:
    """Seconds, from a cell of a column in that unit. A time with a colon has its own."""
    value, scale = parse_seconds(text, mark), _SECONDS_IN.get(unit or "s", 1)
    return value if ":" in text or scale == 1 else round(value * scale, 6)


def parse_number(column: str, text: str, mark: str) -> float:
    try:
        return float(text) if mark == "." and _PLAIN_NUMBER.fullmatch(text) else parse_seconds(text, mark)
    except ValueError:
        raise ValueError(f"{column} is {text!r}. Write a plain number, such as 0{mark}9") from None


class TimeParser:
    """Reads each time of a table in the way that its other times show."""

    def __init__(self, cells: Collection[str], separator: str | None) -> None:
        cells = {cell.translate(_SHAPE) if _PLAIN_NUMBER.fullmatch(cell) else cell for cell in cells}
        self._mark = decimal_mark((_split_unit(cell, "s")[0] for cell in cells), separator)
        plain = (text for text in map(_plain, cells) if ":" in text and not _PAST_24.fullmatch(text))
        self._colons = {text.count(":") for text in plain if _CLOCK.fullmatch(text)}

    def read(self, text: str, unit: str | None) -> float:
        """A frame's number if the column's `unit` is frames, or else seconds."""
        return self._frame(text) if unit == FRAMES else self._seconds(text, unit or "s")

    def _seconds(self, text: str, unit: str) -> float:
        if unit == "s" and self._mark == "." and _PLAIN_NUMBER.fullmatch(text):
            return float(text)
        number, unit = _split_unit(text, unit)
        colons = self._colons
        if unit == MINUTES_SECONDS_FRACTION and re.fullmatch(r"\d+:\d+:\d+", number):
            raise ValueError(
                f"the time {text!r} is ambiguous: its last part may be frames or hundredths. Write it as 1:02.5"
            )
        if unit in _COLONS_IN:
            if _MAYBE_CLOCK.fullmatch(number) and parse_seconds(number, self._mark):
                raise ValueError(f"the time {text!r} is ambiguous: its column is in {unit}. Write it with a colon")
            colons, unit = colons or {_COLONS_IN[unit]}, "s"
        if (past := _PAST_24.fullmatch(number)) and colons != {2}:
            if colons != {1}:
                raise ValueError(
                    f"the time {text!r} is ambiguous: Excel stores a typed {past[1]} as hours and minutes. "
                    "Write it in seconds, or write every time as h:mm:ss"
                )
            number = past[1]
        return parse_time(number, self._mark, unit)

    def _frame(self, text: str) -> float:
        value = parse_seconds(text, self._mark)
        if value % 1 or ":" in text or _WITH_UNIT.fullmatch(text) or _DECIMAL_OR_THOUSANDS.fullmatch(text):
            raise ValueError(f"{text!r} is not a frame's number. Write a whole number, in digits alone")
        return value

    @staticmethod
    def is_ambiguous(text: str, unit: str | None) -> bool:
        if unit == MINUTES_SECONDS_FRACTION and text.count(":") == 2:
            return True
        if unit in _COLONS_IN and _MAYBE_CLOCK.fullmatch(text):
            return True
        return bool(_PAST_24.fullmatch(text) or _DECIMAL_OR_THOUSANDS.fullmatch(text))


def _split_unit(text: str, unit: str) -> tuple[str, str]:
    text = unicodedata.normalize("NFKC", text)
    found = _WITH_UNIT.fullmatch(text)
    return (found[1], found[2].lower()) if found else (text, unit)


def _plain(text: str) -> str:
    """Without a unit, and with the wide digits of East Asian keyboards as ordinary ones."""
    return unicodedata.normalize("NFKC", text).removesuffix("s").rstrip()
