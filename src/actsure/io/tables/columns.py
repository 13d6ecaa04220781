"""The usual names of a table's columns."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from actsure.core.names import keyword, squeezed

FRAMES = "frames"
MINUTES_SECONDS = "m:ss"
MINUTES_SECONDS_FRACTION = "m:ss.ff"
HOURS_MINUTES_SECONDS = "h:mm:ss"

VIDEO_HEADING = r"(?:video|clip|movie|media|recording)?(?:file)?(?:name|path)?|(?:video|clip)id"
_VIDEO = re.compile(VIDEO_HEADING)
_LABEL = re.compile(r"(?:(?:behaviou?r|action|activity|class)(?:name|label)?|label(?:name)?)s?|activities|classes")
_VAGUE_LABEL = re.compile(r"(?:event|category|annotation)(?:name|label)?|trialtype")
_SUBJECT = re.compile(r"(?:focal)?subjects?(?:id|name|code|number|no)?|subj(?:id)?")
_VAGUE_SUBJECT = re.compile(
    r"(?:focal)?(?:animal|individual|participant|actor|mouse|rat|fish|bird)(?:id|name|code|number|no)?|focal(?:id)?"
)
SUBJECT_HEADING = f"{_SUBJECT.pattern}|{_VAGUE_SUBJECT.pattern}"
UNIT_HEADING = r"(?:time|t)?units?|unitoftime"
RATE_HEADING = r"(?:video)?(?:fps|framerate)"

# What a saved timeline says of each segment's recording.
LENGTH = "recording_seconds"
UNSEEN = "unseen"  # marks a timeline's row that is no segment, but a span in which the subject is not seen
TIMELINE_FACTS = (
    *(LENGTH, "classes", "damage", "remarks"),
    *("model", "model_checksum", "actsure_version", "video_checksum", "settings"),
)

_UNITS = {
    "s": r"s|secs?|seconds?",
    MINUTES_SECONDS: r"m{1,2}ss|minsec",
    MINUTES_SECONDS_FRACTION: r"m{1,2}ss(?:ms|f+|s+)",
    HOURS_MINUTES_SECONDS: r"h{1,2}m{1,2}ss(?:ms|f+|s+)?|hms",
    "ms": r"ms|msecs?|millis(?:econds?)?",
    "min": r"mins?|minutes?",
    "h": r"h|hrs?|hours?",
    FRAMES: r"frames?(?:index|idx|number|num|no|id)?",
}
UNIT_WORDS = "|".join(_UNITS.values())
_TIME = re.compile(
    r"(?P<before>timestamp|time|t|frame|action|event|segment|bout|behaviou?r)??"
    r"(?P<word>start|begin|onset|from|on|first|in|out|[012]|end|stop|finish|offset|to|off|last|duration|timestamp|time)"
    r"(?:n?ing)?"
    rf"(?:timestamp|time|t)?(?:(?:in)?(?P<unit>{UNIT_WORDS}))?"
)
# Each word for a start, and those that may end it, the likeliest first. Alone, an offset may be a clock's.
_ENDS = ("end", "stop", "finish")
_CLOSED_BY = {
    "start": (*_ENDS, "duration"),
    "begin": (*_ENDS, "duration"),
    "onset": ("offset", *_ENDS, "duration"),
    "from": ("to", *_ENDS, "duration"),
    "on": ("off",),
    "first": ("last",),
    "in": ("out",),
    "0": ("1",),
    "1": ("2",),
    "time": ("duration",),
}
_NOT_TIMES_ALONE = ("on", "off", "first", "last", "0", "1", "2")  # but t_on, last_frame and t0 are
_ROW_INDEX = re.compile(r"(?:unnamed0|index|idx)?")  # as pandas and R write it
_LIKE_TIME = re.compile(
    r"time|frame|onset|offset|duration|(?<![a-z])(?:start|begin|stop|finish|second|minute)"
    r"|(?<![a-z])(?:t[012]?|end|ends|from|to|in|out|ms|secs?|mins?)(?![a-z])"
)


class TimeColumn(NamedTuple):
    name: str
    word: str  # start, offset, duration, time...
    unit: str | None  # a key of _UNITS, if the name states one


def video_columns(header: Iterable[str]) -> list[str]:
    names = [name for name in header if (word := squeezed(name)) not in ("", "name") and _VIDEO.fullmatch(word)]
    return ["video"] if "video" in names else names


def label_columns(header: list[str]) -> list[str]:
    if "label" in header:
        return ["label"]
    usual, vague = ([name for name in header if kind.fullmatch(squeezed(name))] for kind in (_LABEL, _VAGUE_LABEL))
    return usual or vague or [name for name in header if name == "type"]


def subject_columns(header: list[str]) -> list[str]:
    if "subject" in header:
        return ["subject"]
    kinds = (_SUBJECT, _VAGUE_SUBJECT)
    usual, vague = ([name for name in header if kind.fullmatch(squeezed(name))] for kind in kinds)
    return usual or vague


def subject_column(header: list[str]) -> str:
    """The one that is read, or the name that it would have."""
    return next(iter(subject_columns(header)), "subject")


def time_columns(header: Iterable[str]) -> list[TimeColumn]:
    columns = []
    for name in header:
        if (found := _TIME.fullmatch(squeezed(name))) and _is_time(found):
            columns.append(TimeColumn(name, found["word"], _unit(found["unit"] or found["before"] or "")))
    return columns


def _is_time(found: re.Match[str]) -> bool:
    if found["word"].isdigit():
        return found["before"] in ("t", "time", "frame")
    return found[0] not in _NOT_TIMES_ALONE


def unit_columns(header: Iterable[str]) -> list[str]:
    return [name for name in header if re.fullmatch(UNIT_HEADING, squeezed(name))]


def rate_columns(header: Iterable[str]) -> list[str]:
    return [name for name in header if re.fullmatch(RATE_HEADING, squeezed(name))]


def unit_named(cell: str) -> str | None:
    """The unit of time that a cell names, such as "Minutes" or "(s)"."""
    return _unit(squeezed(cell))


def time_pairs(header: Iterable[str]) -> list[tuple[TimeColumn, TimeColumn]]:
    """Each start with its end or duration, the likeliest first: `start` and `end` themselves, and frames last."""
    columns = time_columns(header)
    pairs = [
        (start, end)
        for start in columns
        for word in _CLOSED_BY.get(start.word, ())
        for end in columns
        if end.word == word and _convertible(start, end)
    ]
    return sorted(
        pairs,
        key=lambda pair: (
            (pair[0].name, pair[1].name) != ("start", "end"),
            pair[1].word == "duration",
            pair[0].word == "time",
            pair[0].unit == FRAMES,
            pair[0].name != "start",
            pair[0].word,
        ),
    )


def _convertible(*columns: TimeColumn) -> bool:
    """Beside a column in ms or in frames, one with no unit may be in either that or seconds."""
    units = {column.unit for column in columns}
    in_seconds = units <= {None, "s", MINUTES_SECONDS, MINUTES_SECONDS_FRACTION, HOURS_MINUTES_SECONDS}
    return len(units) == 1 or in_seconds or not units & {None, FRAMES}


def clock_column(header: list[str]) -> TimeColumn | None:
    """The column that says when each row is, where rows are frames: a frame's number, a time, or the row's index."""
    named = [each for each in time_columns(header) if each.word in ("time", "timestamp")]
    for name in header:
        if (unit := _unit(squeezed(name)) or ("s" if name == "t" else None)) and unit != "h":  # a height, or of the day
            named.append(TimeColumn(name, "time", unit))
    indices = [TimeColumn(name, "index", FRAMES) for name in header if _ROW_INDEX.fullmatch(squeezed(name))]
    indices = [each for each in indices if each.name or not header[0]]
    return next(iter(sorted(named, key=lambda each: each.unit != FRAMES) + indices), None)


def looks_like_time(name: str) -> bool:
    return name != LENGTH and bool(_LIKE_TIME.search(keyword(name)) or time_columns([name]))


def _unit(word: str) -> str | None:
    return next((unit for unit, spellings in _UNITS.items() if re.fullmatch(spellings, word)), None)
