"""ELAN's tab-delimited text: a row for each annotation and no header, or a header and a column for each tier."""

import csv
import io
import logging
import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.names import keyword, tidy
from actsure.core.settings.groups import DataSettings
from actsure.io.annotations import elan_times
from actsure.io.annotations.elan import choose_tiers
from actsure.io.annotations.elan_subjects import subjects_with_regions, tier_subject
from actsure.io.annotations.elan_times import MILLISECONDS, SECONDS, TIMECODE, TimeColumns
from actsure.io.conventions import find_by_name, marked_entry
from actsure.io.dataset import Entry, Listing
from actsure.io.paths import is_input
from actsure.io.tables.cells import decimal_mark
from actsure.io.tables.columns import subject_columns
from actsure.io.tables.table import HEADER_WITHIN_ROWS, TOO_MANY_CELLS, clean, read_text
from actsure.io.tables.xlsx import open_sheets

logger = logging.getLogger(__name__)

_VIDEO_COLUMNS = ("video", "media", "media file", "clip", "file path", "file", "file name", "filename")
_VALUE_COLUMNS = ("annotation", "value", "label", "text")
_MEDIA_LINE = re.compile(r"#(?:file:(?://)?)?(.+) -- offset: (-?\d+).*")
_EAF_LINE = re.compile(r"#?(.+\.eaf)", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d*[.,]?\d+")
_ANNOTATION_ID = re.compile(r" \[a\d+\]$")
_OWN_TIER = re.compile(r"actions( \d+)?(@.+)?")  # as a timeline is written

_Rows = Iterator[tuple[int, list[str]]]  # (row number, cells)


@dataclass(frozen=True)
class _Layout:
    times: TimeColumns
    header: list[str]  # empty if it has none
    first_row: int  # the number of the header, or of the first annotation
    separator: str | None


def is_export(file: Path) -> bool:
    try:
        with _open_export(file) as found:
            return found is not None
    except (ActsureError, OSError):
        return False


def read(files: list[Path], settings: DataSettings) -> Listing:
    listed = [pair for file in files for pair in _entries(file, settings)]
    sources = {name: entry.source for name, entry in reversed(listed) if name}
    videos, problems = find_by_name(sources, files[0].parent, settings.videos)
    return Listing([replace(entry, video=videos.get(name)) for name, entry in listed], problems)


@contextmanager
def _open_export(file: Path) -> Iterator[tuple[_Layout, _Rows] | None]:
    if file.suffix.lower() == ".xlsx":
        with open_sheets(file) as sheets:
            yield next(filter(None, (_find_layout(rows, None) for rows in sheets.values())), None)
    else:
        text = read_text(file)
        yield next(filter(None, (_find_layout(_split(text, each), each) for each in "\t,;|")), None)


def _split(text: str, separator: str) -> _Rows:
    """Line by line, since ELAN does not escape the quotation marks in an annotation."""
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        try:
            yield number, next(csv.reader([line], delimiter=separator, strict=True), [])
        except csv.Error:
            yield number, line.split(separator)


def _find_layout(lines: _Rows, separator: str | None) -> tuple[_Layout, _Rows] | None:
    """The layout, and all the rows that are not empty."""
    tidied = ((number, [tidy(clean(cell)) for cell in cells]) for number, cells in lines)
    rows = (row for row in tidied if any(row[1]))
    head = list(islice(rows, HEADER_WITHIN_ROWS))
    layout = _layout(head, separator)
    return (layout, chain(head, rows)) if layout else None


def _layout(head: list[tuple[int, list[str]]], separator: str | None) -> _Layout | None:
    for number, cells in head:
        if times := elan_times.named_columns(cells):
            is_plain_table = {"video", "label", "start", "end"} <= set(map(keyword, cells))
            return None if is_plain_table else _Layout(times, cells, number, separator)
    # A header, or a video in place of a tier, makes it another kind of table.
    full = [(number, cells) for number, cells in head if sum(map(bool, cells)) > 1 and not cells[0].startswith("#")]
    if not (times := elan_times.unnamed_columns([cells for _, cells in full])):
        return None
    number, first = full[0]
    is_header = not any(_cell(first, place)[:1].isdigit() for place in times.every)
    if is_header or any(is_input(Path(cell)) for cell in first[: times.every[0]]):
        return None
    # After the times come the annotation and at most its file's names. Rows of boxes or measures go on with numbers.
    rests = [cells[times.every[-1] + 1 :] for _, cells in full]
    is_measures = all(sum(bool(_NUMBER.fullmatch(cell)) for cell in rest) > 1 for rest in rests if any(rest))
    has_values = any(_cell(rest, 0) for rest in rests) and not is_measures
    is_all_numbers = not any(re.search(r"[^\d.,e+-]", cell) for cell in first)
    return _Layout(times, [], number, separator) if has_values and not is_all_numbers else None


def _cell(cells: list[str], place: int) -> str:
    return cells[place] if place < len(cells) else ""


def _entries(file: Path, settings: DataSettings) -> Iterator[tuple[str, Entry]]:
    """Each with the name of its video."""
    with _open_export(file) as found:
        assert found
        layout, lines = found
        rows = list(_annotation_rows(file, layout, lines))
    table = [cells for _, _, cells in rows]
    times = _settle_spelling(file, layout, table, settings)
    mark = decimal_mark(
        (_cell(cells, place) for cells in table for place in (times.begin, times.end)),
        layout.separator,
        three_decimals=True,
    )
    video_columns = _video_columns(layout, table, settings)
    annotations = [dict(_annotations(layout, cells, video_columns)) for cells in table]
    counts = Counter(tier for row in annotations for tier, value in row.items() if value)
    counts.update({tier: 0 for row in annotations for tier in row})
    arenas = subjects_with_regions(settings)
    participants = {
        tier: _participant(layout, cells) for cells, row in zip(table, annotations, strict=True) for tier in row
    }
    subjects = {tier: tier_subject(tier, participant, arenas) for tier, participant in participants.items()}
    tiers = choose_tiers(file, counts, list(filter(_OWN_TIER.fullmatch, counts)), subjects, settings)
    for (number, linked, cells), values in zip(rows, annotations, strict=True):
        source, fault, span = f"{file}, row {number}", None, (math.nan, math.nan)
        name = linked or file.name
        if video_columns and not (linked and _EAF_LINE.fullmatch(_cell(cells, video_columns[0]))):
            name = _cell(cells, video_columns[0])
        name = _video_name(name, has_suffix=name in (linked, file.name))
        try:
            if not name:
                raise ValueError("it names no video. Fill in the video on every row")
            if layout.header and any(cells[len(layout.header) :]):
                raise ValueError(TOO_MANY_CELLS)
            start, end = (
                elan_times.parse_time(_cell(cells, place), times.spelling, mark, settings.annotation_frame_rate)
                for place in (times.begin, times.end)
            )
            span = start, round(start + end, 6) if times.end_is_duration else end
            if any(values.values()):  # unlike a row of totals
                yield name, Entry(source, None, None)  # it is a video even with no annotation on these tiers
        except ValueError as error:
            fault = str(error)
        for tier in tiers:
            if value := values.get(tier):
                entry = marked_entry(source, None, _ANNOTATION_ID.sub("", value), span, fault)
                # The tiers of several files may share a name and differ in participant.
                yield name, replace(entry, subject=tier_subject(tier, _participant(layout, cells), arenas))


def _annotation_rows(file: Path, layout: _Layout, lines: _Rows) -> Iterator[tuple[int, str, list[str]]]:
    """Each with the video that the lines above it name: the first linked, or else a sound or .eaf file."""
    linked, is_settled = "", False
    for number, cells in lines:
        line = ", ".join(filter(None, cells))
        media = _MEDIA_LINE.fullmatch(line)
        if named := media or (sum(map(bool, cells)) == 1 and _EAF_LINE.fullmatch(line)):
            if not is_settled:
                linked, is_settled = named[1], is_input(Path(named[1]))
                if media and is_settled and int(media[2][:20]):
                    logger.warning(
                        '%s, row %d: the video has an offset of %s ms. The times are right only if exported with "Add '
                        'master media time offset".',
                        *(file, number, media[2]),
                    )
        elif number >= layout.first_row and cells != layout.header:
            is_settled = False
            yield number, linked, cells


def _settle_spelling(file: Path, layout: _Layout, table: list[list[str]], settings: DataSettings) -> TimeColumns:
    times = layout.times
    if times.spelling == TIMECODE and not settings.annotation_frame_rate:
        raise ActsureError(
            f"{file} gives times as {TIMECODE} with no rate. Set annotation_frame_rate: 25 for PAL, 29.97 for NTSC."
        )
    if layout.header or times.spelling != SECONDS or times.end - times.begin > 1:
        return times
    if any(re.fullmatch(r"\d*[.,]\d+", _cell(cells, place)) for cells in table for place in times.every):
        return times
    logger.warning("%s has no header and only whole numbers, so its times are read as ELAN's milliseconds.", file)
    return replace(times, spelling=MILLISECONDS)


def _video_columns(layout: _Layout, table: list[list[str]], settings: DataSettings) -> list[int]:
    """The columns that name a video or its .eaf file, the most telling first."""
    names = [keyword(name) if name not in settings.tiers else "" for name in layout.header]
    named = [names.index(name) for name in _VIDEO_COLUMNS if name in names]
    first = table[0] if table else []
    return named + [place for place in reversed(range(len(first))) if _EAF_LINE.fullmatch(first[place])]


def _annotations(layout: _Layout, cells: list[str], video_columns: list[int]) -> Iterator[tuple[str, str]]:
    """A row's tiers and their values."""
    if not layout.header:
        yield cells[0] if layout.times.every[0] else "default", _cell(cells, layout.times.every[-1] + 1)
        return
    columns = {
        name: _cell(cells, place)
        for place, name in enumerate(layout.header)
        if name and place not in layout.times.every and place not in video_columns
    }
    folded = {keyword(name): value for name, value in columns.items()}
    values = [folded[name] for name in _VALUE_COLUMNS if name in folded]
    if "tier" in folded and values:  # a header typed above the layout that has none
        yield folded["tier"], values[0]
    else:
        yield from columns.items()


def _participant(layout: _Layout, cells: list[str]) -> str:
    """It follows the tier's name. The layout with a column for each tier has none."""
    if not layout.header:
        return cells[1] if layout.times.every[0] > 1 else ""
    names = list(map(keyword, layout.header))
    columns = subject_columns(names) if "tier" in names else []
    return _cell(cells, names.index(columns[0])) if columns else ""


def _video_name(name: str, *, has_suffix: bool) -> str:
    """A video of any suffix may stand for the .mp4."""
    if not name or "\0" in name or is_input(Path(name)):
        return name.replace("\0", "")
    return f"{os.path.splitext(name)[0] if has_suffix or _EAF_LINE.fullmatch(name) else name}.mp4"  # noqa: PTH122
