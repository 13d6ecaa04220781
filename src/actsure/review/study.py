"""Opening a study: its annotations are copied into the review's table, which then stands in their place."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from actsure.calls import with_tables_beside
from actsure.core.errors import ActsureError
from actsure.core.files import write_atomically
from actsure.core.names import fold, keyword
from actsure.core.outputs import OutputGuard
from actsure.core.settings.call import Call
from actsure.core.settings.groups import SIDECARS, DataSettings
from actsure.io import class_folders
from actsure.io.conventions import INSTANT_SECONDS
from actsure.io.corrections import file_name, without_corrected
from actsure.io.dataset import Entry, Listing
from actsure.io.formats import read_listing, reader_of, report_problems
from actsure.io.merge import entry_fault, merge_entries
from actsure.io.paths import find_inputs, is_input, list_videos
from actsure.io.poses import recording_key
from actsure.io.selection import pick_split
from actsure.io.tables.label_table import COPY_OF, table_at
from actsure.io.tables.table import format_table, text_of
from actsure.review.cells import read_cells, with_numbers
from actsure.review.decisions import COLUMNS, Decision, instant, listed_path, open_decisions, row_number
from actsure.review.study_facts import copy_about, copy_checks, copy_subjects, with_stretches

log = logging.getLogger(__name__)

# These say how the original is read. The copy holds what they gave.
_OF_THE_ORIGINAL = ("about", "split", "tiers", "annotation_frame_rate", "hmdb51_overlap", "unknown_sets")


@dataclass(frozen=True)
class Study:
    videos: list[str]
    paths: list[str]  # that stand for the videos in a command
    call: Call  # for reading the review's own files


def open_study(paths: Sequence[str], table: Path, call: Call, *, of_clips: bool = False) -> Study:
    """`paths` are videos, annotations, or folders of either. A recording is copied once, so a second start goes on.

    A queue `of_clips` takes only the videos: its decisions replace a clip's label as they are.
    """
    call.refuse(["classes", "steps", "class_level"], "in review, which opens all of a study's bouts")
    own = [path for path in map(Path, paths) if not of_clips and _is_table(path, table)]
    data = [path for path in map(Path, paths) if path not in own and _may_annotate(path, of_clips)]
    call.refuse([] if data else _OF_THE_ORIGINAL, "unless annotations are copied to --out")
    reading = with_tables_beside("review", call, data).get(DataSettings)
    listings = _listings(data, reading.model_copy(update={"point_seconds": INSTANT_SECONDS}), of_clips)
    entries = pick_split(without_corrected([e for each in listings.values() for e in each.entries]), reading.split)[0]
    held = open_decisions(table, reading).get()
    if not own and held and not any(map(_is_a_reviews, held)):
        raise ActsureError(
            f"{table} exists, and no review wrote it. Choose another --out, or to correct it in place, give it as "
            "PATH too."
        )
    listed = {entry.video for entry in entries if entry.video}
    if own and not all(map(_has_videos, own)):
        _check_found(table, [each.video for each in held])
        listed |= {each.video for each in held}
    annotating = {*listings, *own}
    others = [path for path in paths if Path(path) not in annotating or _has_videos(Path(path))]
    videos = find_inputs(others)
    found = {*map(recording_key, videos)}
    further = [str(video) for video in sorted(listed) if recording_key(video) not in found]
    OutputGuard([*videos, *further]).check_not_inputs([table])
    if listings and not of_clips:
        _copy(listings, entries, held, table, call, reading)
    return Study([*videos, *further], [*others, *_shortest(further)], _for_the_copy(call))


def _shortest(videos: list[str]) -> list[str]:
    """Their folder, if it holds no others."""
    if len(folders := {Path(video).parent for video in videos}) == 1 and (folder := folders.pop()).is_dir():
        return [str(folder)] if {str(folder / name) for name in list_videos(folder)} == {*videos} else videos
    return videos


def _check_found(path: Path, videos: Sequence[Path]) -> None:
    if videos and not any(video.is_file() for video in videos):
        raise ActsureError(f"{path}: none of its videos is found, such as {videos[0]}. Give --videos their folder.")


def _has_videos(path: Path) -> bool:
    return path.is_dir() and bool(list_videos(path))


def _is_table(path: Path, table: Path) -> bool:
    """Whether the review's table is this annotation itself."""
    file = table_at(path)
    return bool(file and file.exists() and table.exists() and file.samefile(table))


def _may_annotate(path: Path, of_clips: bool) -> bool:
    if path.is_dir():
        return not of_clips
    return path.is_file() and not is_input(path) and (path.suffix.lower() in (".xlsx", ".xlsm") or bool(text_of(path)))


def _is_a_reviews(decision: Decision) -> bool:
    return not decision.rows or any(row.is_reviewed or COPY_OF in dict(row.cells) for row in decision.rows)


def _listings(data: Sequence[Path], settings: DataSettings, of_clips: bool) -> dict[Path, Listing]:
    """A folder of videos opens also if the files beside them give no bouts."""
    listings = {}
    for path in data:
        try:
            if path.is_dir() and reader_of(path) is class_folders.read:
                continue
            listing = read_listing(path, settings)
            _check_found(path, [entry.video for entry in listing.entries if entry.video])
        except ActsureError as error:
            if not _has_videos(path):
                raise
            log.warning("The videos of %s are opened without annotations. %s", path, error)
            continue
        if any(entry.step for entry in listing.entries):
            raise ActsureError(f"{path} is read as clips with steps. To correct their times, add --task timeline.")
        if of_clips or any(entry.span_seconds or entry.only_lists for entry in listing.entries):
            listings[path] = listing
        elif not _has_videos(path):
            raise ActsureError(
                f"{path} labels whole clips, so it has no bouts to correct. Train on it, and give review that "
                "--model to check each clip."
            )
    return listings


def _copy(
    listings: dict[Path, Listing],
    entries: list[Entry],
    held: list[Decision],
    table: Path,
    call: Call,
    settings: DataSettings,
) -> None:
    """The table is written last, so a start that is stopped halfway is made good by the next."""
    copied: dict[str, set[str]] = defaultdict(set)
    for each in held:
        names = dict(each.rows[0].cells).get(COPY_OF) if each.rows else None
        copied[recording_key(each.video)] |= {*names.split(" | ")} if names else set()
    files = {video: recording_key(video) for video in {entry.video for entry in entries} if video}
    new = [entry for entry in entries if not (entry.video and file_name(entry) in copied[files[entry.video]])]
    if len(new) < len(entries):
        log.info("Going on from %s. The annotations that were copied into it are not read again.", table)
    if not (usable := [entry for entry in new if entry.video and not entry_fault(entry)]) and held:
        return
    problems = [problem for each in listings.values() for problem in each.problems]
    # Rows of unseen time are copied as they are, so they need no scored spans.
    report_problems(dataset := merge_entries([replace(entry, unseen=None) for entry in new], problems))
    complete = {video for each in listings.values() for video in each.complete_videos}
    about, subjects, checks = (table.with_name(table.stem + suffix) for suffix in SIDECARS.values())
    usable = with_stretches(usable, dataset.examples)
    copy_about(about, dataset.examples, complete, settings)
    if settings.subjects and not call.get(DataSettings).subjects:  # a table that the call names is used where it lies
        copy_subjects(subjects, settings.subjects, [each.video for each in dataset.examples], settings)
    copy_checks(checks, [(table_at(path) or path) for path in listings])
    _append(table, [*_rows(usable, listings, files, table.absolute().parent)], settings)
    log.info("Copied the annotations of %d videos to %s, where they are corrected.", len(dataset.examples), table)


def _rows(
    entries: Sequence[Entry], listings: dict[Path, Listing], files: dict[Path, str], folder: Path
) -> Iterator[dict[str, object]]:
    """In the order that gives `train` the same videos and subjects in turn."""
    cells = {source: row for path, listing in listings.items() for source, row in _own_cells(path, listing)}
    by_video = defaultdict(list)
    for entry in entries:
        by_video[entry.video and files[entry.video]].append(entry)
    for own in by_video.values():
        origins = {(*entry.copy_of, file_name(entry)) for entry in own}
        longest = max(sorted(origins), key=len)
        origin = " | ".join([*sorted({name for each in origins for name in each} - {*longest}), *longest])
        said = {fold(name or "") for e in own if not e.only_lists and not e.reviewed for name in (e.subject, None)}
        for entry in sorted(own, key=lambda each: each.only_lists and each.source not in cells):
            if entry.only_lists and not entry.unseen and fold(entry.subject or "") in said:
                continue
            said |= {fold(entry.subject or "")} if entry.only_lists else set()
            yield {
                "video": listed_path(own[0].video or Path(), folder),
                "label": None if entry.unknown else entry.label,
                "unknown": entry.unknown or (False if keyword(entry.label or "") == "[unknown]" else None),
                **dict(zip(("start", "end"), instant(entry.span_seconds) or entry.unseen or (), strict=False)),
                "reviewed": entry.reviewed or None,
                "subject": entry.subject,
                "group": entry.group,
                "split": entry.split,
                **cells.get(entry.source, {}),
                COPY_OF: origin,
            }


def _own_cells(path: Path, listing: Listing) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's source, and its cells in the columns that are not read. An annotation tool's files have none."""
    if listing.columns:
        header, rows = read_cells(table_at(path) or path, read := [*listing.columns.values()])
        names = [name for name in header if keyword(name) not in read]
        for entry in listing.entries:
            yield entry.source, {name: rows[row_number(entry)].get(name, "") for name in names}


def _append(table: Path, rows: list[dict[str, object]], settings: DataSettings) -> None:
    header, earlier = open_decisions(table, settings).as_rows() if table.exists() else (COLUMNS, [])
    columns = {keyword(name): name for name in header}
    for name in dict.fromkeys(name for row in rows for name, cell in row.items() if cell is not None):
        columns.setdefault(keyword(name), name)
    rows = [{columns.get(keyword(name), name): cell for name, cell in row.items()} for row in (*earlier, *rows)]
    write_atomically(table, format_table(map(with_numbers, rows), [*columns.values()]).encode(), durable=True)


def _for_the_copy(call: Call) -> Call:
    values, config = ({k: v for k, v in own.items() if k not in _OF_THE_ORIGINAL} for own in (call.values, call.config))
    return replace(call, values=values, config=config)
