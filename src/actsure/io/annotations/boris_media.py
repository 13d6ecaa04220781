"""From the clock of a BORIS observation, which runs on across its media files, to each video's own."""

import math
import os
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from actsure.core.errors import VideoError
from actsure.core.recording import Part
from actsure.core.settings.groups import DataSettings
from actsure.io.conventions import around, marked_entry
from actsure.io.dataset import Entry
from actsure.io.merge import span_fault
from actsure.video import open_isolated

SLACK_SECONDS = 1.0  # by which two players may disagree on a file's length


@dataclass(slots=True)
class Event:
    source: str
    label: str
    kind: str  # STATE or POINT; START or STOP until it is paired
    media: str | None = None  # the file in which it starts
    start: float = math.nan
    end: float = math.nan
    fault: str | None = None
    subject: str | None = None
    end_media: str | None = None  # the file in which its STOP is


@dataclass(frozen=True)
class Observation:
    source: str
    events: list[Event]
    media: dict[str, str]  # in playing order, each with the row that names it
    lengths_seconds: dict[str, float]  # of each media file; the old layout gives it only for a single one
    total_seconds: float | None  # given only where `media` may lack the files that have no events
    idle_subjects: tuple[str, ...] = ()  # named, but with no events
    interval_seconds: tuple[float, float] | None = None  # that it is limited to, from the first file's start


def interval_of(start: float, end: float) -> tuple[float, float] | None:
    """BORIS writes 0 for a limit that is not set, and leaves the time offset out of both."""
    return (max(0.0, start), end or math.inf) if (start or end) and start < (end or math.inf) else None


def pair_events(events: list[Event]) -> Iterator[Event]:
    """One subject's events of one behaviour, with each START and its STOP made one STATE."""
    edges = [event for event in events if event.kind in ("START", "STOP") and not event.fault]
    yield from (event for event in events if event.kind not in ("START", "STOP") or event.fault)
    if [event.kind for event in edges] != ["START", "STOP"] * (len(edges) // 2):  # perhaps sorted by another column
        edges.sort(key=lambda event: (event.start, event.kind == "START"))
    pending = deque(edges)
    while pending:
        event = pending.popleft()
        if event.kind == "START" and pending and pending[0].kind == "STOP":
            stop = pending.popleft()
            event.kind, event.end, event.end_media = "STATE", stop.start, stop.media
        else:
            other = "STOP" if event.kind == "START" else "START"
            event.fault = f"{event.label!r} has a {event.kind} at {event.start:g} s but no {other}. Add one"
        yield event


def place_events(observation: Observation, videos: dict[str, Path], settings: DataSettings) -> Iterator[Entry]:
    paths = [videos[name] for name in observation.media]
    places = {name: place for place, name in enumerate(observation.media)}
    starts, unplaced = _starts(observation, paths, settings.frame_rate)
    facts = [_facts_of_file(observation, paths, starts, place) for place in range(len(starts))]
    acting = (event.subject for event in observation.events if not event.fault)
    subjects = dict.fromkeys([None, *acting, *observation.idle_subjects])
    for path, (name, source), stated in zip(paths, observation.media.items(), facts, strict=False):
        # A video that is here has its own length.
        length = None if os.path.lexists(path) else observation.lengths_seconds.get(name)
        yield from (Entry(source, path, None, duration_seconds=length, subject=each, **stated) for each in subjects)
    for event in observation.events:
        span, fault = (event.start, event.end), event.fault
        if event.kind != "POINT" or event.start < 0:
            fault = fault or span_fault(span)
        if event.media is None:
            fault = fault or "it names no media file. Code the event within a video"
        elif places[event.media] >= len(starts):
            fault = fault or unplaced
        if fault or event.media is None:
            counted = None if event.kind == "STOP" else span
            yield marked_entry(event.source, videos.get(event.media or ""), event.label, counted, fault)
            continue
        first = bisect_right(starts, event.start) - 1
        if first != places[event.media] and abs(event.start - starts[max(first, places[event.media])]) > SLACK_SECONDS:
            fault = f"counted across the media files, {event.start:g} s is not in {event.media}. Mend its time or file"
        for place in range(first, first + 1 if fault else max(first + 1, bisect_left(starts, event.end))):
            end = min([event.end, *starts[place + 1 : place + 2]])
            own = round(max(0.0, event.start - starts[place]), 6), round(end - starts[place], 6)
            own = around(own[0], settings.point_seconds) if event.kind == "POINT" else own
            entry = marked_entry(event.source, paths[place], event.label, own, fault)
            yield replace(entry, continues=place > first, subject=event.subject, **facts[place])


def _facts_of_file(observation: Observation, paths: list[Path], starts: list[float], place: int) -> dict[str, Any]:
    """An entry's `part` and `scored`."""
    start, length = starts[place], starts[place + 1] - starts[place] if place + 1 < len(starts) else None
    interval = observation.interval_seconds
    return {
        "part": Part(str(paths[0]), start, length) if len(paths) > 1 else None,
        "scored": interval and tuple(min(max(0.0, limit - start), length or math.inf) for limit in interval),
    }


def _starts(observation: Observation, paths: list[Path], frame_rate: float | None) -> tuple[list[float], str | None]:
    """When each file starts, as far as that can be told, and why it cannot for the rest."""
    total = observation.total_seconds
    if len(paths) < 2:
        return [0.0], None
    durations, cause = list(observation.lengths_seconds.values()), None
    for path in paths[len(durations) :]:
        try:
            with open_isolated(path, frame_rate) as video:
                durations.append(video.duration_seconds)
        except VideoError as error:
            cause = f"its time is counted across several media files, so it needs the length of {error}".rstrip(".")
            break
    if not cause and total is not None and abs(total - sum(durations)) > SLACK_SECONDS * len(paths):
        return [], (
            f"the observation lasts {total:g} s and the videos that it names {sum(durations):g} s, so a media file "
            "with no events may come before this one. Export it from BORIS 9, which lists every file"
        )
    return list(accumulate((max(0.0, each) for each in durations), initial=0.0))[: len(paths)], cause
