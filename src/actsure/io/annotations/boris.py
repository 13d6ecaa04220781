"""BORIS's aggregated and tabular events, in the old layout and that of BORIS 9."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path, PureWindowsPath

from actsure.core.errors import ActsureError
from actsure.core.names import fold, keyword, squeezed, tidy
from actsure.core.settings.groups import DataSettings
from actsure.io.annotations.boris_codes import to_label, to_subject
from actsure.io.annotations.boris_media import Event, Observation, interval_of, pair_events
from actsure.io.annotations.boris_videos import list_observations
from actsure.io.dataset import Listing
from actsure.io.tables.cells import decimal_mark, parse_seconds
from actsure.io.tables.table import TOO_MANY_CELLS, Row, Table, find_columns, open_table, read_table

# The columns of the behaviour, its kind or status, and its times.
_LAYOUTS = (
    ("Behavior", "Behavior type", "Start (s)", "Stop (s)"),
    ("Behavior", "Behavior type", "Time"),
    ("Behavior", "Status", "Time"),
    ("Code", "Status", "Time"),  # the sheet that BORIS imports, as a timeline is written
)
_MEDIA = ("Media file name", "Media file path", "Media file")
_INTERVAL = ("Observation interval start", "Observation interval stop")
_OPTIONAL = (*_INTERVAL, "Observation id", "Subject", "Source", "Media duration (s)", "Total length", "Time offset (s)")
_MODIFIER = re.compile(r"modifiers?\d*")
_FIRST_PLAYER = re.compile(r"player #1:([^|]+)", re.IGNORECASE)
_NO_MEDIA = ("", "NA", "Not found", "LIVE")
NO_EVENTS = "No events in "  # and the video, in the header of a timeline's sheet: BORIS takes any row for an event
NO_EVENTS_OF = "No events of "  # and a subject, likewise


def is_export(file: Path) -> bool:
    return _layout(file) is not None


def read(files: list[Path], settings: DataSettings) -> Listing:
    observations = [observation for file in files for observation in _observations(file)]
    return list_observations(observations, files[0].parent, settings)


def _layout(file: Path) -> tuple[tuple[str, ...], str, list[str]] | None:
    """Its layout, and its columns of media and of modifiers."""
    for layout in _LAYOUTS:
        columns = find_columns(file, layout)
        for media in _MEDIA:
            if squeezed(media) in map(squeezed, columns):
                return layout, media, [name for name in columns if _MODIFIER.fullmatch(squeezed(name))]
    _refuse_incomplete(file)
    return None


def _refuse_incomplete(file: Path) -> None:
    """An export that lacks one column would otherwise be asked for those of a plain table."""
    columns = set(map(squeezed, find_columns(file, ["Subject"])))
    if {"video", "label"} <= columns:
        return
    media = next((name for name in _MEDIA if squeezed(name) in columns), _MEDIA[0])
    for layout in _LAYOUTS:
        missing = [name for name in (*layout, media) if squeezed(name) not in columns]
        if len(missing) == 1:
            raise ActsureError(f"{file} is like a BORIS export, but has no column {missing[0]!r}. Export it again.")


def _observations(file: Path) -> Iterator[Observation]:
    found = _layout(file)
    assert found
    layout, media, modifiers = found
    table = read_table(file, layout, [media, *_OPTIONAL, *modifiers])
    behaviour, kind, *times = layout
    if behaviour != "Code":
        _clear_missing(table, [*_OPTIONAL, *modifiers])
    mark = decimal_mark((row[column] for row in table.rows for column in times), table.separator, three_decimals=True)
    idle = tuple(filter(None, map(to_subject, _named_in_header(file, table, NO_EVENTS_OF))))
    for video in () if table.rows else _named_in_header(file, table, NO_EVENTS):
        yield Observation(str(file), [], {video: str(file)}, {}, None, idle)
    by_id = defaultdict(list)
    for row in table.rows:
        by_id[row["Observation id"]].append(row)
    for rows in by_id.values():
        actors, sound = defaultdict(list), []
        for row in rows:
            event = Event(f"{file}, row {row.number}", to_label(tidy(row[behaviour])), keyword(row[kind]).upper())
            event.media = None if row[media] in _NO_MEDIA else row[media]
            _read_times(event, row, times, mark)
            event.subject = to_subject(tidy(row["Subject"]))
            actors[event.label, fold(event.subject or ""), *(tidy(row[column]) for column in modifiers)].append(event)
            if not event.fault:
                sound.append(row)
        events = [event for own in actors.values() for event in pair_events(own)]
        first = sound[0] if sound else replace(rows[0], cells={})  # such as a row of units or totals
        yield replace(_observation(f"{file}, row {first.number}", table, first, events, mark), idle_subjects=idle)


def _clear_missing(table: Table, columns: list[str]) -> None:
    """R writes NA in every empty cell. So in a column that still has an empty cell, NA is somebody's initials."""
    for column in columns:
        if column != "Subject" or all(row[column] for row in table.rows):
            for row in table.rows:
                if row[column] == "NA":
                    row.cells[column] = ""


def _named_in_header(file: Path, table: Table, prefix: str) -> list[str]:
    """What follows `prefix` in the columns' names, in its own case."""
    places = [place for place, column in enumerate(table.columns) if column.startswith(keyword(prefix))]
    if not places:
        return []
    with open_table(file, lambda names, _: list(map(keyword, names)) == table.columns) as found:
        return [(found[0] if found else table.columns)[place][len(prefix) :] for place in places]


def _read_times(event: Event, row: Row, times: list[str], mark: str) -> None:
    kinds = ("STATE", "POINT") if len(times) == 2 else ("START", "STOP", "POINT")
    try:
        if row.overflows:
            raise ValueError(TOO_MANY_CELLS)
        if event.kind not in kinds:
            raise ValueError(f"{event.kind!r} is no kind of event. Write {' or '.join(kinds)}")
        event.start = parse_seconds(row[times[0]], mark)
        event.end = parse_seconds(row[times[1]], mark) if event.kind == "STATE" else event.start
    except ValueError as error:
        event.fault = str(error)


def _as_in_rows(listed: list[str], in_rows: set[str]) -> list[str]:
    """An observation's media files as its rows spell them, where only the rows were given a new folder or spacing."""
    rows = {fold(PureWindowsPath(name).name): name for name in in_rows}
    keys = [fold(PureWindowsPath(name).name) for name in listed]
    if len(rows) < len(in_rows) or len(set(keys)) < len(keys):
        return listed
    return [rows.get(key, name) for key, name in zip(keys, listed, strict=True)]


def _observation(source: str, table: Table, first: Row, events: list[Event], mark: str) -> Observation:
    titles = defaultdict(list)
    for name, value, *_ in (row for row in table.titles if len(row) > 1):
        titles[name.casefold()].append(value)
    player = _FIRST_PLAYER.match(first["Source"])
    listed = player[1].split(";") if player else titles["player #1"]
    listed = _as_in_rows(listed, {event.media for event in events if event.media})
    lengths = first["Media duration (s)"].split("|")[0].split(";")
    try:
        offset = parse_seconds(first["Time offset (s)"] or next(iter(titles["time offset (s)"]), "") or "0", mark)
        interval = interval_of(*(parse_seconds(first[column] or "0", mark) for column in _INTERVAL))
        total = parse_seconds(first["Total length"], mark) if first["Total length"] else None
        durations = [parse_seconds(length, ".") for length in lengths] if player and len(listed) > 1 else None
        if player and len(listed) == 1:
            with suppress(ValueError):  # one file is placed without it
                total = parse_seconds(lengths[0], mark)
    except ValueError as error:
        raise ActsureError(f"{source}: in its time offset, its interval or its media's length, {error}.") from None
    named: dict[str, str] = {}
    for event in sorted(events, key=lambda event: math.inf if math.isnan(event.start) else event.start):
        event.start, event.end = round(event.start - offset, 6), round(event.end - offset, 6)
        if offset and player and (len(listed) == 1 or len(durations or ()) == len(listed)) and event.start >= 0:
            # BORIS names an event's file from its time with the offset left on, so it names a wrong one or none.
            event.media = listed[bisect_right(list(accumulate(durations or ()))[:-1], event.start)]
        if event.media:
            named.setdefault(event.media, event.source)
    for event in events:
        if event.end_media and not listed:
            named.setdefault(event.end_media, event.source)
    media, stated = named, {}
    # A list that was not edited along with the rows says nothing about them.
    if is_listed := bool(named) and set(named) <= set(listed):
        media = {name: named.get(name, source) for name in listed}
        if durations and len(durations) == len(media):
            stated = dict(zip(media, durations, strict=True))
    # With an offset, the old layout's total is the last event's time if that is larger.
    if len(media) == 1 and total and total > 0 and (player or not offset):
        stated = dict.fromkeys(media, total)
    return Observation(source, events, media, stated, None if is_listed else total, interval_seconds=interval)
