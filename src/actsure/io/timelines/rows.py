"""A row or a line for each segment. Each also has its recording's facts, so that any selection of them stands alone."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from actsure.core.results import Segment, Timeline
from actsure.io.tables.columns import LENGTH, TIMELINE_FACTS, UNSEEN
from actsure.io.tables.table import format_table
from actsure.io.timelines.cues import milliseconds, path_from

COLUMNS = ("video", "start", "end", "label", "unknown", "confidence", "novelty", *TIMELINE_FACTS, "subject")
WITHOUT_SEGMENTS = "without_segments"

# Past this many characters in all, the facts but for the length stand only on each recording's first row.
_MOST_REPEATED = 20_000_000
_BETWEEN = " | "


def to_csv(timelines: Sequence[Timeline], folder: Path) -> bytes:
    return format_table(table_rows(timelines, folder), columns_of(timelines)).encode(errors="replace")


def columns_of(timelines: Sequence[Timeline]) -> tuple[str, ...]:
    return (*COLUMNS, *[UNSEEN] * any(own.unseen for each in timelines for own in each.by_subject()))


def to_json_lines(timelines: Sequence[Timeline], _folder: Path) -> bytes:
    return "".join(json.dumps(vars(segment) | facts) + "\n" for segment, facts in _lines(timelines)).encode()


def table_rows(timelines: Sequence[Timeline], folder: Path | None = None) -> Iterator[dict[str, Any]]:
    """A recording or a subject with no segments gets a row whose times are empty.

    For a file in `folder`, paths lead from there, and times are whole milliseconds.
    """
    names = {each.video: path_from(folder, each.video) if folder else each.video for each in timelines}
    for segment, facts in _lines(timelines):
        row = vars(segment) if _is_action(segment) else {"subject": segment.subject}
        if UNSEEN in facts:
            row = row | {"start": segment.start, "end": segment.end}
        if folder and _is_action(segment):
            start, end = milliseconds(segment)
            row = row | {"start": start / 1000, "end": end / 1000}
        cells = {name: join_list(value) if isinstance(value, tuple) else value for name, value in facts.items()}
        yield row | cells | {"video": names[segment.video]}


def printed_lines(timelines: Sequence[Timeline]) -> list[dict[str, Any]]:
    """Every printed line is a segment, so the first also lists unseen time, and what has no segment."""
    lines: dict[bool, list[dict[str, Any]]] = {True: [], False: []}
    for segment, facts in _lines(timelines):
        lines[_is_action(segment)].append(vars(segment) | facts)
    if lines[True] and lines[False]:
        lines[True][0][WITHOUT_SEGMENTS] = lines[False]
    return lines[True]


def join_list(items: Sequence[str]) -> str:
    return _BETWEEN.join(item.replace("|", r"\|") for item in items)


def split_list(cell: str) -> list[str]:
    return [item.replace(r"\|", "|") for item in cell.split(_BETWEEN) if item]


def _lines(timelines: Sequence[Timeline]) -> Iterator[tuple[Segment, dict[str, Any]]]:
    repeats = sum(len(str(_facts(each))) * len(each) for each in timelines) <= _MOST_REPEATED
    for timeline in timelines:
        facts = _facts(timeline)
        for segment in (*timeline, *(_background(each) for each in timeline.by_subject() if not each)):
            yield replace(segment, video=timeline.video), facts
            facts = facts if repeats else {LENGTH: timeline.duration_seconds}
        for own in timeline.by_subject():
            for span in own.unseen:
                yield Segment(timeline.video, *span, None, False, 0.0, 0.0, own.subject), facts | {UNSEEN: True}


def _facts(timeline: Timeline) -> dict[str, Any]:
    stated = {"classes": timeline.classes, "damage": timeline.damage, "remarks": timeline.remarks}
    return {LENGTH: timeline.duration_seconds, **stated, **asdict(timeline.origin)}


def _is_action(segment: Segment) -> bool:
    return segment.label is not None or segment.unknown


def _background(timeline: Timeline) -> Segment:
    novelty = fmean([novelty for _, novelty in timeline.novelty_curve] or [0.0])
    return Segment(timeline.video, 0.0, timeline.duration_seconds, None, False, 0.0, novelty, timeline.subject)
