"""A table with the columns video and label, or a folder that holds one as labels.csv."""

import logging
import math
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.names import fold, keyword
from actsure.core.settings.groups import DataSettings
from actsure.io.conventions import UNKNOWN, around, named_subject
from actsure.io.dataset import Entry, Listing
from actsure.io.locate import locate_videos
from actsure.io.paths import is_input, visible_children
from actsure.io.tables.cells import parse_flag
from actsure.io.tables.columns import (
    LENGTH,
    TIMELINE_FACTS,
    UNSEEN,
    label_columns,
    looks_like_time,
    rate_columns,
    subject_columns,
    unit_columns,
    video_columns,
)
from actsure.io.tables.ignored_columns import notes
from actsure.io.tables.table import TOO_MANY_CELLS, Row, Table, clear_missing, find_columns, open_table, read_table
from actsure.io.tables.table_times import Times, find_times

logger = logging.getLogger(__name__)

COPY_OF = "copy_of"
REQUIRED = ("video", "label")
OPTIONAL = ("group", "start", "end", "unknown", "split", "reviewed", COPY_OF)
_LESS_THAN_A_FRAME = 0.004  # seconds, at 240 frames a second
_LIKE_SPLIT = ("set", "subset", "partition")


def recognise(path: Path) -> bool:
    return table_at(path) is not None


def read(path: Path, settings: DataSettings) -> Listing:
    file = table_at(path) or path
    if is_input(file):
        raise ActsureError(f"{file} has no labels. Give a table that lists it, or a folder of class folders.")
    table = read_labels(file, (*OPTIONAL, UNSEEN) + TIMELINE_FACTS * (LENGTH in find_columns(file, REQUIRED)))
    _check_columns(file, table)
    _check_rate(file, table, settings)
    videos, ambiguous = locate_videos(filter(None, (row["video"] for row in table.rows)), file, settings.videos)
    times = find_times(file, table, videos, settings)
    eventless = _eventless_rows(table, times, videos) if times else set()
    _report_notes(file, table, eventless)
    entries, problems = [], []
    for row in table.rows:
        source = f"{file}, row {row.number}"
        is_unseen = row[UNSEEN].lower() == "true" and not row["label"]
        entry = row_entry(source, row, videos.get(row["video"]), times, eventless=is_unseen or row.number in eventless)
        if is_unseen:
            entry = replace(entry, span_seconds=None, unseen=entry.span_seconds)
        elif row["damage"]:
            entry = replace(entry, fault=f"its timeline is of a video that was not read whole ({row['damage']})")
        if entry.span_seconds and entry.span_seconds[0] == entry.span_seconds[1] >= 0:
            entry = replace(entry, span_seconds=around(entry.span_seconds[0], settings.point_seconds))
        entries.append(entry)
        if row["video"] in ambiguous:
            problems.append(f"{source}: {ambiguous.pop(row['video'])}")
    _refuse_day_fractions(file, entries)
    return Listing(entries, problems, _columns_read(table, times))


def _refuse_day_fractions(file: Path, entries: Sequence[Entry]) -> None:
    spans = [entry.span_seconds for entry in entries if entry.span_seconds and not entry.fault]
    if spans and all(end < 1 and 0 < end - start < _LESS_THAN_A_FRAME for start, end in spans):
        raise ActsureError(
            f"{file}: no bout lasts as long as a frame, so its times seem to be a spreadsheet's fractions of a day. "
            "Format those columns as h:mm:ss.00, and save it again."
        )


def _columns_read(table: Table, times: Times | None) -> dict[str, str]:
    found = {name: name for name in OPTIONAL if name in table.columns}
    named = {"video": video_columns, "label": label_columns, "subject": subject_columns}
    found |= {role: names[0] for role, find in named.items() if (names := find(table.columns))}
    used = zip(("start", "end", "unit"), times.used if times else (), strict=False)
    return found | {role: name for role, name in used if name}


def find_header(file: Path) -> list[str]:
    """In lower case, or nothing if no row names both a video and a label."""
    if header := find_columns(file, REQUIRED):
        return header
    with open_table(file, lambda names, _: _names_both(list(map(keyword, names)))) as found:
        return list(map(keyword, found[0])) if found else []


def _names_both(header: list[str]) -> bool:
    return bool(video_columns(header) and label_columns(header))


def _partial_header(file: Path) -> list[str]:
    """One that names a video or a label, so that the error asks only for the other."""

    def names_one(names: list[str], _: list[str]) -> bool:
        header = list(map(keyword, filter(None, names)))
        return len(header) > 1 and bool(video_columns(header) or label_columns(header))

    with open_table(file, names_one) as found:
        return list(map(keyword, found[0])) if found else []


def read_labels(file: Path, optional: Sequence[str] = ()) -> Table:
    """Its rows have `video`, `label` and `subject`, whatever the file calls them, and all that look like times."""
    header = find_header(file) or _partial_header(file)
    videos, labels = video_columns(header) or ["video"], label_columns(header) or ["label"]
    if len(set(labels)) > 1:
        raise ActsureError(f"{file}: {labels[0]!r} or {labels[1]!r} could hold the labels. Name one of them 'label'.")
    times = [name for name, count in Counter(header).items() if count == 1 and looks_like_time(name)]
    times += [name for name in (*unit_columns(header), *rate_columns(header)) if header.count(name) == 1]
    subjects = [name for name in subject_columns(header) if header.count(name) == 1]
    table = read_table(file, [videos[0], labels[0]], [*videos, *times, "start", "end", *optional, *subjects[:1]])
    subject = subjects[0] if subjects else "subject"
    # A footnote or a heading may stand in the column of subjects.
    table.rows[:] = [row for row in table.rows if any(text for name, text in row.cells.items() if name != subject)]
    if len(subjects) > 1 and len({(row[videos[0]], row[subject]) for row in table.rows}) > 1:
        logger.warning("%s: subjects are read from the column %r. To use %r, name it 'subject'.", file, *subjects[:2])
    clear_missing(table, {*videos, labels[0]}, subject)
    # Beside a file's name, a path may be its folder or the whole of it.
    written = {name: Counter(row[name] for row in table.rows).items() for name in videos}
    video = max(videos, key=lambda name: sum(len(text) * rows for text, rows in written[name] if is_input(Path(text))))
    if others := [name for name in videos if name != video]:
        logger.warning("%s: videos are read from the column %r. To use %r, name it 'video'.", file, video, others[0])
    for row in table.rows:
        row.cells.update(video=row[video], label=row[labels[0]], subject=row[subject])
    return table


def _eventless_rows(table: Table, times: Times, videos: Mapping[str, Path]) -> set[int]:
    """Among timed rows, a video or a subject that is only named is one in which nothing happens. A footnote is not."""
    filled = [row for row in table.rows if row["label"] or times.given(row)]
    if filled and not any(map(times.given, filled)):
        return set()
    recordings = {name for name, video in videos.items() if is_input(video) or os.path.lexists(video)}
    named = {(row["video"], row["subject"]) for row in filled if not _is_reviewed(row)}
    acting = {(video, each) for video, subject in named for each in ("", fold(subject))}
    others = (row for row in table.rows if not row["label"] and row["video"] in recordings)
    return {row.number for row in others if (row["video"], fold(row["subject"])) not in acting}


def _is_reviewed(row: Row) -> bool:
    with suppress(ValueError):
        return parse_flag(row["reviewed"])
    return False


def _report_notes(file: Path, table: Table, eventless: set[int]) -> None:
    """A note such as "to do" may say that a recording with no label was not watched."""
    if COPY_OF not in table.columns and (noted := notes(file, table, eventless)):
        logger.warning(
            "%s: %d of its rows give a video and a note but no label, first row %d (%r). Each is read as a recording "
            "in which nothing happens. Remove those that are not annotated yet.",
            *(file, len(noted), noted[0][0], noted[0][1][:40]),
        )


def table_at(path: Path) -> Path | None:
    if not path.is_dir():
        return path
    return next((child for child in visible_children(path) if child.name.lower() == "labels.csv"), None)


def _check_rate(file: Path, table: Table, settings: DataSettings) -> None:
    """A saved timeline says at what rate its .npy files were read. A model that learns from it must be told."""
    stated = re.findall(r"\brows_per_second=([\d.]+)", " ".join({row["settings"] for row in table.rows}))
    if settings.rows_per_second == DataSettings().rows_per_second and (other := set(stated) - {"1"}):
        raise ActsureError(f"{file} was made at {min(other)} rows a second. Add --rows-per-second {min(other)}.")


def _check_columns(file: Path, table: Table) -> None:
    # A misspelt group or split would change the result without a word.
    others = [column for column in table.columns if column not in REQUIRED + OPTIONAL and not looks_like_time(column)]
    for name in OPTIONAL:
        alike = [column for column in others if column.startswith(name) or (name == "split" and column in _LIKE_SPLIT)]
        alike += get_close_matches(name, others, cutoff=0.8)
        if alike and name not in table.columns:
            logger.warning("%s: the column %r is ignored. To use it, name it %r.", file, alike[0], name)
    ungrouped = [row.number for row in table.rows if not row["group"]]
    if 0 < len(ungrouped) < len(table.rows):
        logger.warning(
            "%s: %d of %d rows have no group, first row %d. A video with none is a group of its own.",
            *(file, len(ungrouped), len(table.rows), ungrouped[0]),
        )


def row_entry(source: str, row: Row, video: Path | None, times: Times | None, *, eventless: bool = False) -> Entry:
    timed = times is not None and times.given(row)
    span = (math.nan, math.nan) if timed else None  # a row with unreadable times still counts as an interval
    # A timeline's table writes false beside a class that has this name.
    named_unknown = keyword(row["label"]) == UNKNOWN and keyword(row["unknown"]) != "false"
    label = None if named_unknown else row["label"] or None
    unknown, reviewed, fault = False, False, None
    try:
        if row.overflows:
            raise ValueError(TOO_MANY_CELLS)
        if video is None:
            raise ValueError("it names no video. Fill in the video on every row")
        unknown, reviewed = parse_flag(row["unknown"]) or named_unknown, parse_flag(row["reviewed"])
        if unknown and label:
            raise ValueError(f"it is marked unknown but labelled {label!r}. Clear one of the two")
        if not unknown and not label and (not row[COPY_OF] if reviewed else not eventless):
            raise ValueError("it has no label. Give it one, or put true in a column named unknown")
        if times and timed:
            span = times.span(row, video)
    except ValueError as error:
        fault = str(error)
    group, split = (row[column] or None for column in ("group", "split"))
    subject = named_subject(row["subject"])
    copied = tuple(row[COPY_OF].split(" | ")) if row[COPY_OF] else ()
    return Entry(
        source, video, label, group, split, unknown, span, fault, reviewed=reviewed, subject=subject, copy_of=copied
    )
