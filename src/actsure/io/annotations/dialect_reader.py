"""From the rows of any dialect to entries."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from actsure.core.errors import ActsureError
from actsure.core.names import fold, keyword, tidy
from actsure.core.settings.groups import DataSettings
from actsure.io.annotations.boris_media import Event, pair_events
from actsure.io.annotations.dialect_rows import Record, Sheet, find_dialect, read_sheets
from actsure.io.annotations.dialects import Dialect
from actsure.io.annotations.elan import choose_tiers
from actsure.io.conventions import around, find_by_name, marked_entry, named_subject
from actsure.io.dataset import Entry, Listing
from actsure.io.locate import find_candidates
from actsure.io.paths import is_input
from actsure.io.tables.cells import decimal_mark, parse_seconds, parse_time
from actsure.io.tables.columns import FRAMES, label_columns, unit_named
from actsure.io.tables.frame_columns import state_of
from actsure.io.tables.frame_rates import annotation_rate, read_timing, stated_rate
from actsure.io.tables.frame_table import Samples, video_name
from actsure.io.tables.table import MISSING, read_lines

logger = logging.getLogger(__name__)

_KINDS = {"start": "START", "state": "START", "stop": "STOP", "point": "POINT"}
_TIME_OF_DAY = re.compile(r"(.*?)[ T]?(\d{1,2}:\d\d:\d\d(?:[.,]\d+)?) ?([ap]m)?", re.IGNORECASE)
_DAY_SECONDS = 86_400
_NO_SPAN = (math.nan, math.nan)


def is_export(file: Path) -> bool:
    return (dialect := find_dialect(file)) is not None and dialect.rows != "clips"


def is_list(path: Path) -> bool:
    """Asked after the benchmarks, whose own lists look the same."""
    return path.is_file() and not is_input(path) and find_dialect(path) is not None


def read_list(path: Path, settings: DataSettings) -> Listing:
    return read([path], settings)


def read(files: list[Path], settings: DataSettings) -> Listing:
    sheets = [
        (file, dialect, sheet)
        for file in files
        if (dialect := find_dialect(file))
        for sheet in read_sheets(file, dialect)
    ]
    sources: dict[str, str] = {}
    for file, _, sheet in sheets:
        is_named = any(record["video"] for record in sheet.records)
        for record in sheet.records:
            if name := record["video"].replace("\0", "") if is_named else video_name(file):
                record.fields["video"] = name = name if is_input(Path(name)) else f"{name}.mp4"
                sources.setdefault(name, record.source)
            else:
                record.fault = "it names no video. Fill in the video on every row"
    videos, problems = _find_videos(sources, files[0].parent, settings)
    entries = [entry for each in sheets for entry in _Reader(*each, videos, settings).entries()]
    return Listing(entries, problems)


def _find_videos(sources: dict[str, str], folder: Path, settings: DataSettings) -> tuple[dict[str, Path], list[str]]:
    """ActivityNet's files have v_ before the id that its annotations give."""
    found = find_candidates([*sources, *(f"v_{name}" for name in sources)], folder, settings.videos)
    names = {name: f"v_{name}" if found[f"v_{name}"] and not found[name] else name for name in sources}
    videos, problems = find_by_name({names[name]: sources[name] for name in names}, folder, settings.videos)
    return {name: videos[names[name]] for name in names}, problems


class _Reader:
    def __init__(
        self, file: Path, dialect: Dialect, sheet: Sheet, videos: dict[str, Path], settings: DataSettings
    ) -> None:
        self.file, self.dialect, self.sheet, self.videos, self.settings = file, dialect, sheet, videos, settings
        self.records, self.units = sheet.records, [""] * len(sheet.others)
        if self.records and self.records[0]["time"] == "s":  # a row of units
            self.units, self.records = self.records[0].others, self.records[1:]
        times = {record[name] for record in self.records for name in ("time", "start", "end", "duration")}
        self.mark = decimal_mark(times, sheet.separator, three_decimals=True)
        self.rates: dict[Path, float | str] = {}  # or why there is none
        self.offset_seconds = _offset_seconds(file, self.records[0]) if self.records else 0.0

    def entries(self) -> Iterator[Entry]:
        readers: dict[str, Callable[[list[Record]], Iterator[Entry]]] = {
            "intervals": self._intervals,
            "events": self._events,
            "samples": self._samples,
            "flags": self._samples,
            "clips": self._clips,
        }
        for record in self.records:
            if record.fault:
                yield Entry(record.source, None, None, split=record["split"] or None, fault=record.fault)
        yield from readers[self.dialect.rows]([record for record in self.records if not record.fault])

    def _entry(
        self,
        record: Record,
        label: str | None = None,
        span: tuple[float, float] | None = None,
        fault: str | None = None,
    ) -> Entry:
        """With no label, it says only that the video was watched."""
        video = self.videos[record["video"]]
        entry = Entry(record.source, video, None, fault=fault)
        if label is not None:
            entry = marked_entry(record.source, video, tidy(label), span, fault)
        subject = named_subject(tidy(f"{record['arena']} {record['subject']}"))
        return replace(entry, subject=subject, group=record["group"] or None, split=record["split"] or None)

    def _is_background(self, label: str) -> bool:
        return fold(label) in self.dialect.background

    def _seconds(self, text: str, unit: str | None = None) -> float:
        return round(parse_time(text, self.mark, unit) + self.offset_seconds, 6)

    def _moment(self, record: Record) -> float:
        seconds = self._seconds(record["time"])
        if record["milliseconds"] and re.fullmatch(r"\d+(:\d+)+", record["time"]):
            return round(seconds + parse_seconds(record["milliseconds"], self.mark) / 1000, 6)
        return seconds

    def _clips(self, records: list[Record]) -> Iterator[Entry]:
        maps = sorted(self.file.parent.glob(self.dialect.class_names))
        names = [name for _, name in read_lines(maps[0])] if len(maps) == 1 else []
        if len(maps) > 1:
            logger.warning("%s has several lists of class names beside it, so its classes are numbers.", self.file)
        counts = {len(record["label"].split()) for record in records}
        if not names and len(counts) == 1 and (count := counts.pop()) > 1:
            raise ActsureError(
                f"{self.file} has {count} numbers after each path, so some may count frames. Keep only the class's "
                "number. If all are classes, put label_map.txt beside it, with a class's name on each line."
            )
        for record in records:
            for number in record["label"].split():
                if not names or (len(number) < 9 and int(number) < len(names)):
                    yield self._entry(record, names[int(number)] if names else number)
                else:
                    yield self._entry(record, number, fault=f"{maps[0]} has no class {number}. Count its lines from 0")

    def _on_chosen_tiers(self, records: list[Record]) -> list[Record]:
        """Every channel of these tools holds behaviours, so all are read unless the setting tiers names some."""
        counts = dict.fromkeys(filter(None, (record["tier"] for record in records)), 0)
        for record in records:
            if record["tier"] and not self._is_background(record["label"]):
                counts[record["tier"]] += 1
        if self.settings.tiers and counts:
            chosen = {"", *choose_tiers(self.file, counts, (), {}, self.settings)}
            return [record for record in records if record["tier"] in chosen]
        if len(filled := [tier for tier in counts if counts[tier]]) > 1:
            logger.warning(
                "%s: %s are read together. To read one alone: --set tiers=%r.",
                self.file,
                " and ".join(filled),
                filled[0],
            )
        return records

    def _intervals(self, records: list[Record]) -> Iterator[Entry]:
        times = (record[name] for record in records for name in ("start", "end", "duration"))
        are_whole = all(map(str.isdigit, filter(None, times)))
        in_frames = self.dialect.frames == "always" or (self.dialect.frames == "if whole" and are_whole)
        for record in self._on_chosen_tiers(records):
            first = _number(record["first_frame"]) or round(_number(record["first_time"]) * _number(record["rate"]))
            if first > 1:
                raise ActsureError(
                    f"{self.file} starts at frame {first:.0f}, without saying "
                    "whether its times count from there. Load the whole video in that tool, and save the file again."
                )
            if not record["start"] or self._is_background(record["label"]):
                yield self._entry(record)
                continue
            source, span, fault = str(self.file), _NO_SPAN, None  # a missing rate is told once
            try:
                rate = self._rate(record) if in_frames else None
                source = record.source
                start, end = self._frames(record, rate) if rate else self._span(record)
                span = around(start, self.settings.point_seconds) if start == end >= 0 else (start, end)
            except ValueError as error:
                fault = str(error)
            yield replace(self._entry(record, record["label"], span, fault), source=source)

    def _rate(self, record: Record) -> float:
        """The file's own, or else the video's. Raises ValueError with the cause."""
        video = self.videos[record["video"]]
        is_column = "rate" in self.dialect.columns
        if stated := stated_rate(record["rate"], self.settings) if is_column else _number(record["rate"]):
            return stated
        if video not in self.rates:
            try:
                self.rates[video] = annotation_rate(video, self.settings)
            except ValueError as error:
                self.rates[video] = f"{error}. Give the video's folder as --videos, or set annotation_frame_rate"
        if isinstance(rate := self.rates[video], str):
            raise ValueError(rate)
        return rate

    def _span(self, record: Record) -> tuple[float, float]:
        """Where both are given, the end is the last frame's time, and the duration includes that frame."""
        start = self._seconds(record["start"])
        if record["duration"]:
            return start, round(start + parse_seconds(record["duration"], self.mark), 6)
        return start, self._seconds(record["end"])

    @staticmethod
    def _frames(record: Record, rate: float) -> tuple[float, float]:
        first, last = float(record["start"]), float(record["end"])
        if last < first:
            raise ValueError(f"it runs from frame {first:g} to {last:g}. Give an end no earlier than its start")
        return round(max(first - 1, 0) / rate, 6), round(last / rate, 6)

    def _events(self, records: list[Record]) -> Iterator[Entry]:
        records = self._on_chosen_tiers(records)
        has_stops = any("stop" in keyword(record["event"]) for record in records)
        actors, by_source = defaultdict(list), {record.source: record for record in records}
        for record in records:
            if not record["label"] and not record["event"]:  # a comment
                continue
            words = re.findall("[a-z]+", keyword(record["event"]))
            kind = next((_KINDS[word] for word in reversed(words) if word in _KINDS), "")
            event = Event(record.source, record["label"], kind)
            try:
                if not kind:
                    raise ValueError(f"{record['event']!r} is no kind of event. Write State start, State stop or Point")
                event.start = event.end = self._moment(record)
                if kind == "START" and not has_stops and record["duration"]:
                    event.kind, event.end = (
                        "STATE",
                        round(event.start + parse_seconds(record["duration"], self.mark), 6),
                    )
            except ValueError as error:
                event.fault = str(error)
            actors[tuple(fold(record[name]) for name in ("video", "tier", "subject", "label", "modifier"))].append(
                event
            )
        for event in (event for own in actors.values() for event in pair_events(own)):
            record, span = by_source[event.source], (event.start, event.end)
            if event.kind == "POINT" and event.start >= 0:
                span = around(event.start, self.settings.point_seconds)
            if event.kind == "STATE" and event.start == event.end:  # an initial state that was replaced at once
                yield self._entry(record)
            else:
                yield self._entry(record, event.label, None if event.kind == "STOP" else span, event.fault)

    def _samples(self, records: list[Record]) -> Iterator[Entry]:
        are_flags = self.dialect.rows == "flags"
        places = self._flag_columns(records) if are_flags else self._label_columns(records)
        recordings = defaultdict(list)
        for record in records:
            recordings[record["video"], fold(record["subject"])].append(record)
        for rows in recordings.values():
            rows, times = yield from self._timed(rows)
            if len(rows) < 2:  # such as a row of totals
                fault = "it is its video's only row, so it has no length. Remove it"
                yield from (Entry(row.source, None, None, fault=fault) for row in rows)
                continue
            samples = Samples(np.array(times), [row.source for row in rows].__getitem__)
            columns = [self._labels(rows, place) for place in places]
            # Where background has rows too, time with no rows was not watched.
            scored = None if all(map(any, zip(*columns, strict=True))) else self._covered(rows[0], samples)
            yield replace(self._entry(rows[0]), scored=scored)
            for cells in columns:
                for label, row, span in samples.runs(np.array(cells, dtype=object)):
                    yield replace(self._entry(rows[row], label, span), scored=scored)

    def _labels(self, rows: list[Record], place: int) -> list[str]:
        """Those of one column. Background is empty, as is the NA that R writes in every empty cell."""
        cells = [row.others[place] for row in rows]
        if self.dialect.rows == "flags":
            name = re.sub(self.dialect.heading_suffix, "", self.sheet.others[place], flags=re.IGNORECASE)
            return [name if _flag(cell) == 1 else "" for cell in cells]
        empty = {cell for cell in set(cells) if self._is_background(cell) or (cell in MISSING and all(cells))}
        return ["" if cell in empty else cell for cell in cells]

    def _covered(self, record: Record, samples: Samples) -> tuple[float, float] | None:
        """From the first row to the last, unless that is about all of the video."""
        start, end = max(float(samples.starts[0]), 0.0), round(float(samples.ends[-1]), 6)
        length = math.inf
        with suppress(ActsureError):  # whatever opens the video next reports it
            length = read_timing(self.videos[record["video"]], self.settings).duration_seconds
        return (start, end) if start < min(end, length) and max(start, length - end) > samples.slack else None

    def _timed(self, rows: list[Record]) -> Generator[Entry, None, tuple[list[Record], list[float]]]:
        """Yields the rows that have no time, and returns the rest with their times."""
        clock = "frame" if any(row["frame"] for row in rows) else "time"
        units = {unit_named(cell) for cell in {row["unit"] for row in rows}} - {None}  # a unit may also be a ward
        if len(units) > 1:
            raise ActsureError(f"{self.file} counts one video's times in several units. Give them all in one.")
        unit = FRAMES if clock == "frame" else next(iter(units), None)
        in_frames, timed, times = unit == FRAMES, [], []
        for row in rows:
            try:
                times.append(parse_seconds(row[clock], self.mark) if in_frames else self._seconds(row[clock], unit))
                timed.append(row)
            except ValueError as error:
                yield self._entry(row, fault=str(error))
        if not in_frames or len(timed) < 2:
            return timed, times
        try:
            rate = self._rate(rows[0])
        except ValueError as error:
            yield self._entry(rows[0], fault=str(error))
            return [], []
        first = int(min(times) == 1)  # counted from 1
        return timed, [(frame - first) / rate for frame in times]

    def _label_columns(self, records: list[Record]) -> list[int]:
        """Solomon Coder has a column for each category, such as a behaviour, a place or the light."""
        headings = self.sheet.others
        counts = {name: sum(bool(record.others[place]) for record in records) for place, name in enumerate(headings)}
        named = label_columns(list(map(keyword, headings)))
        chosen = [name for name in headings if keyword(name) in named]
        if self.settings.tiers or len(chosen) != 1:
            chosen = choose_tiers(self.file, counts, (), dict.fromkeys(counts), self.settings)
        elif ignored := [name for name in counts if counts[name] and name not in chosen]:
            self._warn_ignored(chosen, ignored)
        return [place for place, name in enumerate(headings) if name in chosen]

    def _flag_columns(self, records: list[Record]) -> list[int]:
        timed = [record for record in records if record["time"][:1].isdigit()]
        binary = {}
        for place, name in enumerate(self.sheet.others):
            cells = Counter(record.others[place] for record in timed)
            odd = [cell for cell in cells if _flag(cell) is None]
            if self.units[place] or not any(_flag(cell) in (0, 1) for cell in cells):
                continue
            if not odd:
                binary[place] = name
            elif 10 * sum(map(cells.__getitem__, odd)) < len(timed):
                logger.warning("%s: %r is not read, since it holds %r among its 0 and 1.", self.file, name, odd[0])
        if self.settings.tiers:
            names = {
                place: re.sub(self.dialect.heading_suffix, "", name, flags=re.IGNORECASE)
                for place, name in binary.items()
            }
            counts = {
                name: sum(_flag(record.others[place]) == 1 for record in records) for place, name in names.items()
            }
            wanted = choose_tiers(self.file, counts, (), {}, self.settings)
            return [place for place in names if names[place] in wanted]
        chosen = [place for place in binary if not re.fullmatch(self.dialect.not_behaviours, keyword(binary[place]))]
        if not chosen:
            raise ActsureError(
                f"{self.file} is {self.dialect.name} with no column of a behaviour. Export the scored behaviours too, "
                f"or name columns of 0 and 1 in the setting tiers. It has: {', '.join(binary.values()) or 'none'}."
            )
        if ignored := [binary[place] for place in binary if place not in chosen]:
            self._warn_ignored((binary[place] for place in chosen), ignored)
        return chosen

    def _warn_ignored(self, chosen: Iterable[str], ignored: list[str]) -> None:
        logger.warning(
            "%s: behaviours are read from %s. Ignored: %s. The setting tiers names other columns to read.",
            *(self.file, ", ".join(chosen), ", ".join(ignored)),
        )


def _number(fact: str) -> float:
    return float(fact.replace(",", ".") or 0)


def _flag(cell: str) -> int | None:
    """EthoVision writes - where it lost the animal."""
    return state_of("nan" if cell in ("", "-") else keyword(cell))


def _offset_seconds(file: Path, record: Record) -> float:
    """How far into the video the file's clock starts. The order of day and month is unknown, so dates only compare."""
    if not record["clock_start"]:
        return 0.0
    moments = []
    for name in ("clock_start", "video_start"):
        if not (found := _TIME_OF_DAY.fullmatch(record[name])):
            if re.search(r"\d:\d", record[name]):
                raise ActsureError(
                    f"{file}: the start time {record[name]!r} lacks its hours or its seconds, as when a spreadsheet "
                    "has saved it again, and the bouts' times rest on it. Give the file as EthoVision wrote it."
                )
            logger.warning("%s does not say when its video starts, so the trial is taken to start with it.", file)
            return 0.0
        seconds = parse_seconds(found[2], ".")
        if found[3]:
            seconds = seconds % (_DAY_SECONDS / 2) + (_DAY_SECONDS / 2 if found[3].lower() == "pm" else 0)
        moments.append((found[1], seconds))
    (day, start), (video_day, video_start) = moments
    if day != video_day and video_start - start < _DAY_SECONDS / 2:  # other than just past midnight
        raise ActsureError(
            f"{file}: the trial starts at {record['clock_start']}, on another day than its video's start at "
            f"{record['video_start']}. Set its Video start time to the trial's Start time, less the seconds of video "
            "before the trial."
        )
    return round(start - video_start + _DAY_SECONDS * (day != video_day), 6)
