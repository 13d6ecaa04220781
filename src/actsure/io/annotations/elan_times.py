"""The time columns of ELAN's tab-delimited text: begin, end and duration, each in up to four spellings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

from actsure.core.names import keyword
from actsure.io.tables.cells import parse_seconds

CLOCK, SECONDS, MILLISECONDS, TIMECODE = "hh:mm:ss.ms", "ss.msec", "msec", "hh:mm:ss:ff"
_WRITTEN_ORDER = (CLOCK, SECONDS, MILLISECONDS, TIMECODE)
_RATES = {"pal": 25.0, "pal-50": 50.0, "ntsc": 30000 / 1001}
_PREFERRED = (MILLISECONDS, SECONDS, CLOCK, *_RATES, TIMECODE)  # a spreadsheet rounds a clock's milliseconds
_HEADER = re.compile(rf"(.+?) ?[-–] ?({'|'.join(map(re.escape, _PREFERRED))})")
_TIMECODE = re.compile(r"(\d{1,4}):(\d\d):(\d\d)[:;](\d\d)")
_DURATION = ("dur", "dauer", "duur")  # how the word begins in ELAN's English, Romance, German and Dutch headers


@dataclass(frozen=True)
class TimeColumns:
    spelling: str
    begin: int
    end: int
    every: Sequence[int]  # with those of the other spellings, and of the duration
    end_is_duration: bool = False


def parse_time(text: str, spelling: str, mark: str = ".", frame_rate: float | None = None) -> float:
    """Seconds. Raises ValueError with the cause."""
    if spelling == MILLISECONDS:
        if not re.fullmatch(r"\d{1,12}(?:[.,]0{1,2})?|\d{1,3}(?:[,.'’\s]\d{3}){1,3}(?:[.,]0{1,2})?", text):
            raise ValueError(f"{text!r} is not a whole number of milliseconds. Export the file again")
        return int(re.sub(r"[.,]0{1,2}$|\D", "", text)) / 1000
    if spelling in (CLOCK, SECONDS):
        if (":" in text) != (spelling == CLOCK):
            raise ValueError(f"{text!r} is not a time in {spelling}. Export the file again")
        return parse_seconds(text, mark)
    code, rate = _TIMECODE.fullmatch(text), _RATES.get(spelling, frame_rate)
    if not code or not rate:
        raise ValueError(f"{text!r} is not a time in {TIMECODE}. Export the file again")
    hours, minutes, seconds, frames = map(int, code.groups())
    minutes += 60 * hours
    if abs(rate - _RATES["ntsc"]) < 0.005:  # drop-frame: two numbers are skipped each minute, except every tenth
        return round(((minutes * 60 + seconds) * 30 + frames - 2 * (minutes - minutes // 10)) / rate, 3)
    return round(minutes * 60 + seconds + frames / rate, 3)


def named_columns(header: list[str]) -> TimeColumns | None:
    """From names such as "Begin Time - msec". ELAN translates their first part, so there their order tells."""
    places: dict[str, dict[str, int]] = defaultdict(dict)
    every = []
    for place, cell in enumerate(header):
        if name := _HEADER.fullmatch(keyword(cell)):
            places[name[1]].setdefault(name[2], place)
            every.append(place)
    names = sorted(places, key=lambda name: (name.startswith(_DURATION), name.startswith("end")))
    if len(names) < 2 or names[0].startswith("end"):
        return None
    begin, end = places[names[0]], places[names[1]]
    spelling = next((each for each in _PREFERRED if each in begin and each in end), None)
    if spelling is None:
        return None
    return TimeColumns(spelling, begin[spelling], end[spelling], every, names[1].startswith(_DURATION))


def unnamed_columns(rows: list[list[str]]) -> TimeColumns | None:
    """Without a header: the most columns, after a tier and a participant at most, whose times agree in most rows."""
    choices = [each for count in range(1, 5) for each in combinations(_WRITTEN_ORDER, count) if each != (MILLISECONDS,)]
    fitting = [
        (first, spellings, times)
        for first, spellings, times in product((2, 1, 0), choices, (3, 2))
        if 2 * sum(_fits(row[first:], spellings, times) for row in rows) > len(rows)
    ]
    if not fitting:
        return None
    first, spellings, times = max(fitting, key=lambda each: len(each[1]) * each[2])
    spelling = min(spellings, key=_PREFERRED.index)
    begin = first + spellings.index(spelling)
    return TimeColumns(spelling, begin, begin + len(spellings), range(first, first + len(spellings) * times))


def _fits(cells: list[str], spellings: tuple[str, ...], times: int) -> bool:
    """Whether the cells open with a begin, an end and, if `times` is 3, their difference."""
    count = len(spellings)
    if len(cells) < count * times:
        return False
    try:
        values = [
            parse_time(cell.replace(",", ".") if spelling == SECONDS else cell, spelling, frame_rate=_RATES["pal"])
            for cell, spelling in zip(cells, spellings * times, strict=False)
        ]
    except ValueError:
        return False
    begin, end = values[0], values[count]
    slack = 2.0 if TIMECODE in spellings else 0.11  # an unknown frame rate; a clock rounded to tenths
    expected = (begin, end, end - begin)
    return begin <= end and all(abs(value - expected[place // count]) <= slack for place, value in enumerate(values))
