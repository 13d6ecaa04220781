"""A study's facts go with the copy of its annotations, into the tables beside that."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from actsure.core.bouts import Bouts
from actsure.core.errors import ActsureError, VideoError
from actsure.core.files import write_atomically
from actsure.core.recording import Recording
from actsure.core.settings.groups import SIDECARS, DataSettings
from actsure.io.dataset import Entry
from actsure.io.facts import length_of, locate_rows
from actsure.io.tables.about_table import DURATION, read_about
from actsure.io.tables.columns import video_columns
from actsure.io.tables.subject_table import SubjectTable
from actsure.io.tables.table import find_columns, format_table
from actsure.io.unscored import unscored_question
from actsure.review.cells import with_numbers
from actsure.review.decisions import listed_path
from actsure.review.spot_checks import open_checks

_Row = dict[str, object]
_SIDES = ("left", "top", "width", "height")


def copy_about(path: Path, examples: Sequence[Recording], complete: Collection[object], settings: DataSettings) -> None:
    """The rows of the study's own tables, and what its annotations say of each file. What `path` says stands."""
    if not settings.transposed and any(each.layout and each.layout.transposed for each in examples):
        raise ActsureError("These features are stored as (width, steps). Add --transposed, here and to later commands.")
    rows = _about_rows(path, examples, settings) if path.exists() else []
    before, known = [(video, dict(row)) for video, row in rows], {video for video, _ in rows}
    for table in settings.about:
        rows += [each for each in _about_rows(table, examples, settings) if each[0] and each[0] not in known]
    by_video = defaultdict(list)
    for video, row in rows:
        by_video[video].append(row)
    stated = dict(_stated(examples, complete, path.absolute().parent, settings))
    for video, facts in stated.items() if rows or any(stated.values()) else ():
        if not by_video[video]:
            rows.append((video, row := {}))
            by_video[video].append(row)
        for row in by_video[video]:
            for name, pick in (("start_seconds", max), ("end_seconds", min)):
                if isinstance(given := row.get(name), float) and isinstance(own := facts.get(name), float):
                    row[name] = pick(given, own)
            row |= {name: value for name, value in facts.items() if name not in row}
    # A recording's parts follow one another in the table's order.
    starts = {each.video: each.part.start_seconds or 0 for each in examples if each.part}
    if starts:
        rows.sort(key=lambda each: starts.get(each[0] or Path(), 0))
    if rows != before:
        folder = path.absolute().parent
        _write(path, [row | ({"video": listed_path(video, folder)} if video else {}) for video, row in rows])


def with_stretches(entries: list[Entry], examples: Sequence[Recording]) -> list[Entry]:
    """`about` holds one scored span. Where a recording has several, each becomes a fully labelled stretch."""
    several = {each.video: each for own in _wholes(examples) if len(_scored(own)) > 1 for each in own}
    if unknown := [entry for entry in entries if entry.video in several and entry.unknown]:
        raise ActsureError(
            f"{unknown[0].source} marks an unknown action in a video that was scored in several spans, which the "
            "review's table cannot hold. Give it a name, or open one observation at a time."
        )
    firsts = {entry.video: entry for entry in reversed(entries)}
    return [
        replace(entry, reviewed=True) if entry.video in several else entry
        for entry in entries
        if not (entry.video in several and entry.only_lists)
    ] + [
        replace(firsts[video], label=None, unknown=True, span_seconds=span, reviewed=True, subject=subject)
        for video, each in several.items()
        for subject in each.subjects or [None]
        for span in each.scored or ()
    ]


def copy_subjects(path: Path, original: Path, videos: Sequence[Path], settings: DataSettings) -> None:
    """The same bytes where they mean the same, so that a command can be given both tables."""
    table = SubjectTable(original, settings.videos)
    if path.exists():
        return
    columns = find_columns(original, _SIDES)
    paths_hold = not video_columns(columns) or original.parent.resolve() == path.parent.resolve()
    if paths_hold and {*columns} <= {"video", "subject", *_SIDES}:
        write_atomically(path, original.read_bytes(), durable=True)
        return
    rows: list[_Row] = [
        {"video": listed_path(video, path.absolute().parent), "subject": each.name}
        | dict(zip(_SIDES, each.region, strict=True))
        for video, own in zip(videos, table.subjects_in(videos), strict=True)
        for each in (() if isinstance(own, VideoError) else own)
    ]
    _write(path, rows)


def copy_checks(path: Path, data: Sequence[Path]) -> None:
    tables = [file.with_name(file.stem + SIDECARS["checks"]) for file in data if file.is_file()]
    if not path.exists() and (checks := [check for table in tables for check in open_checks(table).get()]):
        open_checks(path).update(lambda _: checks)


def _about_rows(file: Path, examples: Sequence[Recording], settings: DataSettings) -> list[tuple[Path | None, _Row]]:
    table = read_about(file)
    videos = {row.number: video for row, video in locate_rows(table, examples, settings)}
    return [(videos.get(row.number), {**row.cells, **row.numbers}) for row in table.rows]


def _wholes(examples: Sequence[Recording]) -> list[list[Recording]]:
    wholes = defaultdict(list)
    for each in examples:
        wholes[each.part.of if each.part else each.video].append(each)
    return [*wholes.values()]


def _scored(files: Sequence[Recording]) -> np.ndarray:
    """On the whole recording's clock. (spans, 2), with none where all of it was scored."""
    spans = [np.add(span, (each.part and each.part.start_seconds) or 0) for each in files for span in each.scored or ()]
    return Bouts(np.round(np.reshape(spans, (-1, 2)), 6)).covered()


def _stated(
    examples: Sequence[Recording], complete: Collection[object], folder: Path, settings: DataSettings
) -> Iterator[tuple[Path, _Row]]:
    """A format that labels every frame needs a scored span only where a plain table would be asked for one."""
    is_asked = unscored_question([e for e in examples if e.video in complete], lambda each: length_of(each, settings))
    for files in _wholes(examples):
        spans = _scored(files)
        for each in files:
            facts: _Row = {
                "part_of": each.part and listed_path(Path(each.part.of), folder),
                DURATION: (each.part and each.part.seconds) or each.duration_seconds,
                "rows_per_second": each.layout and each.layout.rows_per_second,
                "start_seconds": 0.0 if is_asked and each.video in complete else None,
            }
            if len(spans):
                facts |= {"start_seconds": float(spans[0, 0]), "end_seconds": float(spans[-1, 1])}
            yield each.video, {name: value for name, value in facts.items() if value is not None}


def _write(path: Path, rows: Sequence[_Row]) -> None:
    columns = [*dict.fromkeys(["video", *(name for row in rows for name in row)])]
    write_atomically(path, format_table(map(with_numbers, rows), columns).encode(), durable=True)
