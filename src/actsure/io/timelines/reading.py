"""Saved timelines, as a table or as JSON lines, from actsure or from any other model."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from actsure.core.errors import ActsureError, VideoError
from actsure.core.names import fold, keyword, tidy
from actsure.core.recording import SLACK_SECONDS
from actsure.core.results import Origin, Segment, Timeline
from actsure.io.conventions import UNKNOWN
from actsure.io.json_lines import is_json_lines, read_json_lines
from actsure.io.paths import is_input
from actsure.io.tables.cells import TimeParser, decimal_mark, parse_flag, parse_number
from actsure.io.tables.columns import LENGTH, TIMELINE_FACTS, UNSEEN
from actsure.io.tables.table import TOO_MANY_CELLS, clear_missing, find_columns, read_table
from actsure.io.timelines.rows import WITHOUT_SEGMENTS, split_list

_REQUIRED = ("video", "start", "end", "label", "unknown")
_SCORES = ("confidence", "novelty")
_REMEDY = "Give what `actsure timeline` writes."

_Records = Iterator[tuple[dict[str, Any], str]]  # each line's or row's fields, with its place in the file


def is_timelines(path: Path) -> bool:
    """Whether it holds a model's segments, rather than annotations or answers for whole videos."""
    if not path.is_file():
        return False
    if is_json_lines(path):
        try:
            first = next((line for line, _ in read_json_lines(path) if line.get("error") is None), {})
        except ActsureError:
            return path.suffix.lower() == ".jsonl"
        return "video" in first and "top" not in first and ("start" in first or "end" in first)
    columns = find_columns(path, _REQUIRED)
    return LENGTH in columns or all(name in columns for name in _SCORES)


def read_timelines(
    path: Path, *, needs_scores: bool = False, is_background: Callable[[str], bool] = lambda _: False
) -> list[Timeline | VideoError]:
    """One for each video, as the file names it. `duration_seconds` is 0 where the file does not state it."""
    segments: dict[str, list[Segment]] = defaultdict(list)
    facts: dict[str, dict[str, Any]] = defaultdict(dict)
    unseen: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)  # by video and subject
    failed, text = {}, cache(tidy)
    for record, place in _from_json(path) if is_json_lines(path) else _from_table(path):
        try:
            if not isinstance(video := record["video"], str) or not video or "\0" in video:
                raise ValueError("its video must be a path")
            if record.get("error") is not None:
                failed[video] = VideoError(video, str(record["error"]))
                continue
            _add_facts(facts[video], record)
            segment = _segment(record, text, needs_scores=needs_scores)
            if segment.label and not facts[video].get("classes") and is_background(segment.label):
                segment = replace(segment, label=None)
            if record.get(UNSEEN) is True:
                unseen[video, fold(segment.subject or "")].append((segment.start, segment.end))
                segment = replace(segment, start=0, end=0)
            segments[video].append(segment)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            cause = f"it has no key {error}" if isinstance(error, KeyError) else error
            raise ActsureError(f"{path}, {place} is not a segment: {cause}. {_REMEDY}") from None
    found = {video: _with_facts(timeline_of(own), facts[video], path) for video, own in segments.items()}
    for video in {video for video, _ in unseen}:
        own = [
            replace(t, unseen=tuple(sorted(unseen[video, fold(t.subject or "")]))) for t in found[video].by_subject()
        ]
        found[video] = replace(found[video], subjects=tuple(own)) if found[video].subjects else own[0]
    return list((found | failed).values())


def timeline_of(lines: Sequence[Segment]) -> Timeline:
    """Of one video. A line of background names a subject, and states the length if no action lasts past it."""
    actions = sorted((each for each in lines if each.label or each.unknown), key=lambda each: each.start)
    stated = max((each.end for each in lines if not each.label and not each.unknown), default=0.0)
    length = stated if stated >= max((round(each.end, 3) - 0.001 for each in actions), default=0) else 0.0
    whole = Timeline(lines[0].video, length, tuple(actions))
    keys = {name: fold(name or "") for name in dict.fromkeys(each.subject for each in lines)}
    subjects: dict[str, Timeline] = {}
    for name, key in keys.items():
        own = tuple(each for each in actions if keys[each.subject] == key)
        if name or own:
            subjects.setdefault(key, replace(whole, segments=own, subject=name))
    return replace(whole, subjects=tuple(subjects.values())) if any(subjects) else whole


def _with_facts(timeline: Timeline, facts: Mapping[str, Any], path: Path) -> Timeline:
    if not facts:
        return timeline
    length = facts.get(LENGTH, timeline.duration_seconds)
    if length and (last := max((each.end for each in timeline), default=0)) > length + SLACK_SECONDS:
        raise ActsureError(
            f"{path}: {timeline.video} lasts {length:g} s by {LENGTH}, and has a segment until {last:g} s. Mend one."
        )
    if len(set(timeline)) < len(timeline):
        raise ActsureError(f"{path} holds segments of {timeline.video} twice, so they would count twice. Keep one set.")
    return timeline.with_facts(
        duration_seconds=length,
        classes=tuple(tidy(str(name)) for name in facts.get("classes", ())),
        remarks=tuple(map(str, facts.get("remarks", ()))),
        damage=facts.get("damage"),
        origin=Origin(**{each.name: str(facts.get(each.name, "")) for each in fields(Origin)}),
    )


def _add_facts(known: dict[str, Any], record: Mapping[str, Any]) -> None:
    """A line that was added by hand need not state them. With no length, keys of these names are someone else's."""
    for name in TIMELINE_FACTS if record.get(LENGTH) is not None else ():
        if not (value := record.get(name)) or value == known.get(name):
            continue
        if name == LENGTH and not 0 < (value := float(value)) < math.inf:
            raise ValueError(f"its {LENGTH} is {value:g}")
        if name in ("classes", "remarks") and not isinstance(value, list):
            raise ValueError(f"its {name} must be a list")
        if known.setdefault(name, value) != value and name in (LENGTH, "model_checksum", "video_checksum", "settings"):
            raise ValueError(
                f"an earlier one gives {record['video']} another {name}, so two timelines of that name were joined. "
                "Keep one, or give each video its own path"
            )


def _segment(record: Mapping[str, Any], text: Callable[[str], str], *, needs_scores: bool) -> Segment:
    """One with no label that is not unknown is background."""
    video, unknown = record["video"], record.get("unknown") or False
    label, subject = (
        None if name is None else text(str(name)) or None for name in (record["label"], record.get("subject"))
    )
    if record["start"] is None and record["end"] is None and not label and not unknown:
        return Segment(video, 0, 0, None, False, 1, 0, subject)
    if record["start"] is None or record["end"] is None:
        raise ValueError("its start or end is missing")
    start, end = float(record["start"]), float(record["end"])
    if not 0 <= start <= end < math.inf:
        raise ValueError(f"it runs from {start:g} s to {end:g} s")
    if not isinstance(unknown, bool) or "\0" in f"{label}{subject}":
        raise ValueError("its label and subject must be text, and unknown true or false")
    if record.get(UNSEEN) is True and (label or unknown):
        raise ValueError(f"it is marked {UNSEEN}, and has an action. Clear one of the two")
    # actsure's own background is a whole recording.
    if start and not label and not unknown and record.get(LENGTH) and not record.get(UNSEEN):
        raise ValueError("it has no label, and is not unknown")
    if needs_scores and not record.get(UNSEEN) and (missing := [name for name in _SCORES if record.get(name) is None]):
        raise ValueError(f"it has no {missing[0]}")
    confidence, novelty = (float(record.get(name) or 0) for name in _SCORES)
    if not 0 <= round(confidence, 5) <= 1 or not math.isfinite(novelty):
        raise ValueError("its confidence must be a probability, from 0 to 1, and its novelty a finite number")
    return Segment(video, start, end, None if unknown else label, unknown, min(confidence, 1), novelty, subject)


def _from_json(path: Path) -> _Records:
    for record, place in read_json_lines(path):
        if "top" in record:
            raise ActsureError(
                f"{path} mixes answers for whole videos with segments. Give each kind a file of its own."
            )
        yield record, place
        if isinstance(others := record.get(WITHOUT_SEGMENTS), list):
            yield from ((each, place) for each in others if isinstance(each, dict))


def _from_table(path: Path) -> _Records:
    facts = TIMELINE_FACTS if LENGTH in find_columns(path, _REQUIRED) else ()
    table = read_table(path, _REQUIRED, (*_SCORES, "subject", "error", UNSEEN, *facts))
    clear_missing(table, {"video", "label", "classes", "model"})
    times = TimeParser([row[name] for row in table.rows for name in ("start", "end", LENGTH)], table.separator)
    numbers = {row[name] for row in table.rows[:1000] for name in ("start", "end", *_SCORES)}
    mark, flag, as_list = decimal_mark(numbers, table.separator), cache(parse_flag), cache(split_list)
    classes = [name for cell in dict.fromkeys(row["classes"] for row in table.rows) for name in as_list(cell)]
    spelt = _spellings(classes, [row["label"] for row in table.rows])
    names_files = any(is_input(Path(row["video"])) for row in table.rows[:1])
    length_of = cache(lambda cell: times.read(cell, None))
    names_unknown = cache(lambda label, cell: keyword(label) == UNKNOWN and keyword(cell) != "false")
    table.rows.reverse()
    while table.rows:  # each row's memory is freed as it is used
        row = table.rows.pop()
        record: dict[str, Any] = {name: cell for name, cell in row.cells.items() if cell}
        if names_files and list(record) == ["video"] and not Path(row["video"]).suffix:
            continue  # a footnote
        label, unknown = row["label"], row["unknown"]
        try:
            if row.overflows:
                raise ValueError(TOO_MANY_CELLS)
            for name in ("start", "end"):
                record[name] = times.read(record[name], None) if name in record else None
            for name in record.keys() & _SCORES:
                record[name] = parse_number(name, record[name], mark)
            record[UNSEEN] = flag(row[UNSEEN])
            if LENGTH in record:
                record[LENGTH] = length_of(record[LENGTH])
                record["classes"], record["remarks"] = as_list(row["classes"]), as_list(row["remarks"])
            if flag(unknown) and label and not names_unknown(label, unknown):
                raise ValueError(f"it is marked unknown but labelled {label!r}. Clear one of the two")
        except ValueError as error:
            raise ActsureError(f"{path}, row {row.number}: {error}.") from None
        record.update(video=row["video"], label=spelt[label], unknown=flag(unknown) or names_unknown(label, unknown))
        yield record, f"row {row.number}"


def _spellings(classes: Sequence[str], labels: Iterable[str]) -> dict[str, str]:
    """A label that was typed into a spreadsheet is spelt as its class is, or else as it is most often."""
    counts = Counter(labels)
    usual = {fold(name): name for name in reversed([*classes, *(label for label, _ in counts.most_common())])}
    return {label: label if label in classes else usual[fold(label)] for label in counts}
