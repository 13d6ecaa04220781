"""Which dialect a file is in, and its rows as fields, whatever the file calls them."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.names import keyword, squeezed, tidy
from actsure.io.annotations.dialects import DIALECTS, Dialect
from actsure.io.annotations.json_files import read_json
from actsure.io.paths import is_input
from actsure.io.tables.cells import parse_time
from actsure.io.tables.columns import label_columns, time_columns, time_pairs, video_columns
from actsure.io.tables.frame_columns import state_of
from actsure.io.tables.table import MAX_COLUMNS, MISSING, TOO_MANY_CELLS, Lines, clean, open_readings, text_of

logger = logging.getLogger(__name__)

_HEAD_ROWS = 100  # EthoVision writes about forty lines above its header, and one for each of a study's variables
_LONGEST_LINE = 2000  # that a pattern is tried on
_LEAST_SAMPLES = 5
_NAMES = ("video", "subject", "label")  # in these, NA may be meant
_EDGES = ' \t,;|"'


@dataclass(slots=True)
class Record:
    source: str
    fields: dict[str, str]
    others: list[str] = field(default_factory=list)  # the cells of the columns that are no field
    fault: str | None = None

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "")


@dataclass(frozen=True)
class Sheet:
    records: list[Record]
    others: list[str] = field(default_factory=list)  # the headings of the columns that are no field
    separator: str | None = None


def find_dialect(file: Path) -> Dialect | None:
    if file.suffix.lower() == ".json":
        text = text_of(file)
        return next((each for each in DIALECTS if each.json and _has_keys(text, each)), None)
    with suppress(ActsureError), open_readings(file) as readings:
        heads = {reading: (_head(lines), lines) for reading, lines in readings.items()}
        for dialect in DIALECTS:
            for head, rest in heads.values():
                if dialect.row and _has_lines(dialect, head):
                    return dialect
                if dialect.columns and (place := _header_place(dialect, head)) is not None:
                    with suppress(ActsureError):
                        below = chain(head[place + 1 :], rest)
                        if dialect.rows != "samples" or _are_samples(dialect, head[place][1], below):
                            return dialect
    return None


def read_sheets(file: Path, dialect: Dialect) -> list[Sheet]:
    """A workbook may have a sheet for each arena or observation."""
    if dialect.json:
        return [Sheet(list(_json_records(file, dialect)))]
    sheets, unread = [], []
    with open_readings(file) as readings:
        for reading, lines in readings.items():
            is_text, head = file.suffix.lower() not in (".xlsx", ".xlsm"), _head(lines)
            name = str(file) if is_text or len(readings) == 1 else f"{file}, sheet {reading!r}"
            if dialect.row and _has_lines(dialect, head):
                sheets.append(
                    Sheet(list(_line_records(name, dialect, chain(head, lines), reading if is_text else " ")))
                )
            elif dialect.columns and (place := _header_place(dialect, head)) is not None:
                sheets.append(
                    _table(name, dialect, head[:place], chain(head[place:], lines), reading if is_text else None)
                )
            elif head and not is_text:
                unread.append(reading)
            if sheets and is_text:
                break
    if unread:
        logger.warning("%s is read as %s, so these sheets are not: %s.", file, dialect.name, ", ".join(unread))
    return sheets


def _head(lines: Lines) -> list[tuple[int, list[str]]]:
    head = []
    with suppress(ActsureError):  # under the wrong separator, sound quotes can look unclosed
        for line in islice((line for line in lines if any(map(clean, line[1]))), _HEAD_ROWS):
            head.append(line)
        return head
    return []


def _text(cells: list[str], separator: str = ",") -> str:
    return clean(separator.join(cells)).strip(_EDGES)[:_LONGEST_LINE].replace('"', "")


def _match(patterns: Iterable[str], text: str) -> dict[str, str] | None:
    found = next(filter(None, (re.fullmatch(pattern, text, re.IGNORECASE) for pattern in patterns)), None)
    return found and {name: value.strip(_EDGES) for name, value in found.groupdict().items()}


def _has_lines(dialect: Dialect, head: list[tuple[int, list[str]]]) -> bool:
    texts = [_text(cells) for _, cells in head]
    if dialect.signature:
        return any(_match([dialect.signature], text) is not None for text in texts)
    fits = [bool((found := _match([dialect.row], text)) and is_input(Path(found["video"]))) for text in texts]
    # With a header, it is a table whose numbers may be anything.
    titles = texts[: fits.index(True)] if any(fits) else texts
    is_headed = any(re.fullmatch(r"[^\s,;|]+(\s*[,;|\t].*| \S+)", text) and _names_column(text) for text in titles)
    return not is_headed and 2 * sum(fits) > len(texts) - len(titles)


def _names_column(line: str) -> bool:
    words = re.split(r"[\s,;|]+", keyword(line))
    return bool(video_columns(words) or label_columns(words) or "name" in words)


def _places(dialect: Dialect, header: list[str]) -> dict[str, int]:
    names = [squeezed(cell) for cell in header[:MAX_COLUMNS]]
    places = {}
    for name, patterns in dialect.columns.items():
        found = (place for pattern in patterns for place, each in enumerate(names) if re.fullmatch(pattern, each))
        if (place := next((each for each in found if names[each] not in ("", "name")), None)) is not None:
            places[name] = place
    return places


def _time_unit(header: list[str], places: dict[str, int]) -> str | None:
    """That which the heading of the field time states."""
    return next((each.unit for each in time_columns([header[places["time"]]])), None) if "time" in places else None


def _header_place(dialect: Dialect, head: list[tuple[int, list[str]]]) -> int | None:
    for place, (_, cells) in enumerate(head):
        may_be = len(cells) > 1 and re.search("time|frame", keyword("".join(cells)))  # few rows are worth the patterns
        found = _places(dialect, cells).keys() if may_be else set()
        if found >= {*dialect.required} and found & {"time", "frame"}:
            return place
    return None


def _are_samples(dialect: Dialect, header: list[str], below: Iterable[tuple[int, list[str]]]) -> bool:
    """Any table may have a column of times. In this one they tick evenly, and words stand beside them."""
    names, places = [keyword(tidy(name)) for name in header], _places(dialect, header)
    if time_pairs(names):
        return False
    clock, unit = places.get("frame", places.get("time", 0)), None if "frame" in places else _time_unit(header, places)
    rows = (cells + [""] * len(header) for _, cells in below if any(map(clean, cells)))
    first = list(islice(rows, _HEAD_ROWS))
    ticks = defaultdict(list)
    for cells in first:
        with suppress(ValueError):
            own = (cells[places[name]] for name in ("video", "subject") if name in places)
            ticks[(*own,)].append(parse_time(clean(cells[clock]).replace(",", "."), ".", unit))
    steps = sorted(b - a for own in ticks.values() for a, b in pairwise(sorted(own)))
    if len(steps) < _LEAST_SAMPLES - 1:
        return False
    usual = steps[len(steps) // 2]
    is_even = usual > 0 and sum(abs(step - usual) <= usual / 3 for step in steps) >= 0.9 * len(steps)
    # A table that names its videos could also hold point events, or checks, at longer steps.
    if not is_even or ("video" in places and usual > 1):
        return False
    if {"start", "stop"} <= {keyword(clean(cell)) for cells in first for cell in cells}:  # a log of events
        return False
    if label_columns(names):
        return True
    others = [place for place in range(len(header)) if place not in places.values()]
    filled = ([word for place in others if (word := keyword(clean(cells[place])))] for cells in chain(first, rows))
    words = {word for own in islice(filter(None, filled), _HEAD_ROWS) for word in own}
    return not words & {"0", "1", "0.0", "1.0"} and any(word[0].isalpha() and state_of(word) is None for word in words)


def _table(
    name: str,
    dialect: Dialect,
    titles: list[tuple[int, list[str]]],
    lines: Iterator[tuple[int, list[str]]],
    separator: str | None,
) -> Sheet:
    facts: dict[str, str] = {}
    for _, cells in titles:
        facts |= _match(dialect.facts, _text(cells, separator or " ")) or {}
    header = list(map(clean, next(lines)[1]))
    places = _places(dialect, header)
    if unit := _time_unit(header, places):
        facts["unit"] = unit
    others = [place for place, heading in enumerate(header) if heading and place not in places.values()]
    records = []
    for number, written in lines:
        cells = list(map(clean, written))
        if any(cells) and cells[: len(header)] != header:  # files joined end to end repeat their header
            cells += [""] * (len(header) - len(cells))
            fields = {field: cells[place] for field, place in places.items() if cells[place]}
            fields = facts | {field: cell for field, cell in fields.items() if cell not in MISSING or field in _NAMES}
            fault = TOO_MANY_CELLS if any(cells[len(header) :]) else None
            records.append(Record(f"{name}, row {number}", fields, [cells[place] for place in others], fault))
    if all(record["subject"] in MISSING for record in records):
        for record in records:
            del record.fields["subject"]
    return Sheet(records, [tidy(header[place]) for place in others], separator)


def _line_records(
    name: str, dialect: Dialect, lines: Iterable[tuple[int, list[str]]], separator: str
) -> Iterator[Record]:
    facts: dict[str, str] = {}
    has_begun = False
    for number, cells in lines:
        text, source = _text(cells, separator), f"{name}, line {number}"
        if (found := _match(dialect.facts, text)) is not None:
            if "video" not in found.keys() & facts.keys():  # the others show the same time from elsewhere
                facts |= found
            has_begun |= "tier" in found
        elif (has_begun or not dialect.facts) and (found := _match([dialect.row], text)):
            has_begun = True
            yield Record(source, facts | found)
        elif text and has_begun:
            yield Record(source, dict(facts), fault=f"{text[:60]!r} is no row of {dialect.name}. Mend or remove it")
    if dialect.signature:
        yield Record(name, {key: facts[key] for key in facts.keys() & {"video"}})  # a video even with no rows


def _has_keys(text: str, dialect: Dialect) -> bool:
    return all(re.search(rf'"{dialect.json[key]}"\s*:\s*\[', text) for key in ("rows", "span"))


def _json_records(file: Path, dialect: Dialect) -> Iterator[Record]:
    keys = dialect.json
    remedy = f"Give each video {keys['rows']}, each with a {keys['label']} and a {keys['span']} as [start, end]."
    videos = read_json(file, remedy)
    videos = videos.get(keys["videos"], videos) if isinstance(videos, dict) else None
    if not isinstance(videos, dict):
        raise ActsureError(f"{file} is like {dialect.name}, but does not list its videos by name. {remedy}")
    withheld = []
    for name, video in videos.items():
        if not isinstance(video, dict) or not isinstance(rows := video.get(keys["rows"], []), list):
            raise ActsureError(f"{file}, {name}: this is no video of {dialect.name}. {remedy}")
        fields = {"video": name, "split": str(video.get(keys["split"]) or "")}
        if not rows and keyword(fields["split"]).startswith("test"):
            withheld.append(name)
            continue
        yield Record(f"{file}, {name}", fields)
        for number, row in enumerate(rows, start=1):
            source, span = f"{file}, {name}, annotation {number}", isinstance(row, dict) and row.get(keys["span"])
            if isinstance(span, list) and len(span) == 2:
                label = "" if row.get(keys["label"]) is None else str(row[keys["label"]])
                yield Record(source, fields | {"start": str(span[0]), "end": str(span[1]), "label": label})
            else:
                yield Record(source, fields, fault=f"it has no {keys['span']}. Give it one, as [start, end]")
    if withheld:
        logger.warning(
            "%s: %d test videos have no labels and are left out, first %s.", file, len(withheld), withheld[0]
        )
