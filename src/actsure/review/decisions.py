"""The review table: a row for each label of each decision, oldest first. `train` reads it as it is.

It may also hold a study's own rows and columns, which stay as they are until they are corrected.
"""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path

from filelock import FileLock, Timeout

from actsure.core.errors import ActsureError
from actsure.core.files import check_writable, write_atomically
from actsure.core.names import fold, keyword
from actsure.core.settings.groups import DataSettings
from actsure.io.conventions import INSTANT_SECONDS, UNKNOWN, around, named_subject
from actsure.io.dataset import Entry
from actsure.io.merge import span_fault
from actsure.io.poses import recording_key
from actsure.io.tables import label_table
from actsure.io.tables.columns import looks_like_time
from actsure.io.tables.label_table import COPY_OF
from actsure.io.tables.table import clean, format_table, read_table
from actsure.report.footage.preview import Span
from actsure.review.cells import Cells, read_cells, with_numbers
from actsure.review.live_file import LiveFile

COLUMNS = ["video", "label", "unknown", "start", "end", "reviewed"]

_OF_A_VIDEO = ("video", "group", "split", COPY_OF)


@dataclass(frozen=True)
class Written:
    """A row as it was read. Its cells are under the names of `COLUMNS`, or else the user's own."""

    label: str
    span: Span
    is_reviewed: bool
    cells: Cells


@dataclass(frozen=True)
class Decision:
    video: Path
    span: Span
    labels: tuple[str, ...]  # none: "none of these", which makes a span a fully labelled stretch
    subject: str | None = None
    # It decides nothing, and says that a study lists this recording and subject. That outlasts all their bouts.
    # With a span, it says that the subject is not seen in it.
    only_lists: bool = field(default=False, repr=False)
    rows: tuple[Written, ...] = field(default=(), compare=False, repr=False)  # none if it says all that they did

    @property
    def is_point(self) -> bool:
        cells = dict(self.rows[0].cells) if self.rows and self.rows[0].span == self.span else {}
        return bool(self.span and cells.get("start")) and cells["start"] == cells.get("end")


@contextmanager
def claimed(table: Path) -> Iterator[None]:
    """Two reviews of one table would each overwrite the other's decisions."""
    if table.suffix.lower() != ".csv":
        raise ActsureError(f"{table}: the review table is CSV. End its name in .csv.")
    check_writable(table)
    lock = FileLock(table.with_name(f".{table.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise ActsureError(f"Another review is writing {table}. Stop it, or choose another --out.") from None
    try:
        yield
    finally:
        lock.release()


def can_list(video: Path) -> bool:
    """Whether the path comes back from a table as it went in."""
    text = str(video)
    return clean(text) == text and "\r" not in text and text.encode(errors="replace").decode() == text


def listed_path(video: Path, folder: Path) -> str:
    """Relative where the video lies below the table, so that the two can be moved together."""
    if folder in video.parents and can_list(relative := video.relative_to(folder)):
        return relative.as_posix()
    return str(video)


def read_decisions(table: Path) -> list[Decision]:
    return DecisionTable(table, DataSettings()).get()


def write_decisions(table: Path, decisions: Sequence[Decision]) -> None:
    write_atomically(table, _as_text(table, {}, decisions).encode(), durable=True)


def open_decisions(table: Path, settings: DataSettings | None = None) -> "DecisionTable":
    """The one store that every page and route of a review shares."""
    return DecisionTable(table, settings or DataSettings())


class DecisionTable(LiveFile[list[Decision]]):
    """Refuses a table that could not be written again whole. A new row gets the cells of the one that it corrects."""

    def __init__(self, path: Path, settings: DataSettings) -> None:
        self._settings, self._real = settings, cache(recording_key)
        self._header: dict[str, str] = {}  # each column's heading
        self._of_video: Collection[str] = _OF_A_VIDEO  # the columns in which all of one's rows agree
        self._of_subject: Collection[str] = _OF_A_VIDEO
        self._removed: dict[object, tuple[Written, ...]] = {}  # for when a removal is taken back
        super().__init__(path, self._decisions, lambda decisions: _as_text(path, self._header, decisions))

    def update(self, change: Callable[[list[Decision]], list[Decision]]) -> None:
        super().update(lambda before: self._with_cells(before, change(before)))

    def as_rows(self) -> tuple[list[str], list[dict[str, object]]]:
        """Its columns, with those that are read under their usual names, and its rows."""
        decisions = self.get()
        header, *lines = csv.reader(io.StringIO(_as_text(self.path, {name: name for name in self._header}, decisions)))
        return header, [dict(zip(header, map(clean, cells), strict=True)) for cells in lines]

    def _decisions(self, table: Path) -> list[Decision]:
        self._header, rows = _read_rows(table, self._settings) if table.exists() else ({}, [])
        is_bare = self._header.keys() <= {*COLUMNS, "subject"}
        self._of_video = _agreeing([(entry.video, row) for entry, row in rows if not is_bare])
        self._of_subject = _agreeing([((entry.video, entry.subject), row) for entry, row in rows if not is_bare])
        found: dict[tuple[Path, Span, str | None, bool | None], list[Written]] = {}  # the last is None for a listing
        for entry, row in rows:
            assert entry.video
            if entry.unseen:
                found.setdefault((entry.video, row.span, entry.subject, None), []).append(row)
            elif entry.only_lists or (row.span and (entry.copy_of or not entry.reviewed)):
                listing = found.setdefault((entry.video, None, entry.subject, None), [])
                if not listing or (listing[0].is_reviewed and not row.is_reviewed):
                    cells = row.cells if entry.only_lists else _only(row.cells, {*self._of_subject, "reviewed"})
                    listing[:] = [Written("", None, row.is_reviewed, cells)]
            if not entry.only_lists:  # a bout may fill its stretch exactly
                found.setdefault((entry.video, row.span, entry.subject, not row.label), []).append(row)

        def is_usual(row: Written) -> bool:
            return is_bare and row.is_reviewed and (not row.span or dict(row.cells)["start"] == str(row.span[0]))

        return [
            Decision(
                *(video, span, tuple(dict.fromkeys(row.label for row in own if row.label)), subject),
                only_lists=kind is None,
                rows=() if all(map(is_usual, own)) else tuple(own),
            )
            for (video, span, subject, kind), own in found.items()
        ]

    def _with_cells(self, before: list[Decision], after: list[Decision]) -> list[Decision]:
        if not any(each.rows for each in before):
            return after
        old, new, gone = {*map(id, before)}, {*map(id, after)}, defaultdict(list)
        for each in before:
            if id(each) not in new and each.rows and not each.only_lists:
                gone[self._real(each.video), bool(each.labels)].append(each)
                self._removed |= {self._identity(each, label): each.rows for label in each.labels or [""]}

        @cache
        def facts(video: str, subject: str | None) -> Cells:
            own = [each for each in after if each.rows and self._real(each.video) == video]
            same = [each for each in own if _folded(each.subject) == _folded(subject)]
            return _only((same or own)[0].rows[0].cells, self._of_subject if same else self._of_video) if own else ()

        added = [each for each in after if id(each) not in old]

        @cache
        def lives_on(earlier: Decision) -> bool:
            return any(each.video == earlier.video and min(_likeness(earlier, each)) > 0 for each in added)

        def rows(made: Decision) -> tuple[Written, ...]:
            video, label = self._real(made.video), made.labels[0] if made.labels else ""
            if earlier := self._removed.get(self._identity(made, label)):
                return tuple(replace(row, span=made.span) for row in earlier)
            # One that only gave way to the new bout lives on in what is left of it.
            candidates = (e for e in gone[video, bool(made.labels)] if e.labels == made.labels or not lives_on(e))
            corrected = max(candidates, key=lambda each: _likeness(each, made), default=None)
            if corrected and _likeness(corrected, made) > (0, False):
                row = corrected.rows[0]
                span = made.span if _rounded(row.span) == _rounded(made.span) else row.span
                return (Written(row.label, span, True, (*row.cells, ("reviewed", "true"))),)
            return (Written(label, None, True, (*facts(video, made.subject), ("reviewed", "true"))),)

        return [each if each.rows or id(each) in old else replace(each, rows=rows(each)) for each in after]

    def _identity(self, decision: Decision, label: str) -> object:
        return self._real(decision.video), _rounded(decision.span), fold(label), _folded(decision.subject)


def instant(span: Span) -> Span:
    """Of a span that was read with `INSTANT_SECONDS`: a point event starts as it ends."""
    if span and span[1] - span[0] < 2 * INSTANT_SECONDS:
        return (moment := round(sum(span) / 2, 6)), moment
    return span


def row_number(entry: Entry) -> int:
    return int(entry.source.rpartition(", row ")[2])


def _read_rows(table: Path, settings: DataSettings) -> tuple[dict[str, str], list[tuple[Entry, Written]]]:
    if not {"start", "end"} <= {*label_table.find_header(table)}:
        raise ActsureError(f"{table} exists, and lacks the columns video, label, start and end. Choose another --out.")
    listing = label_table.read(table, settings.model_copy(update={"point_seconds": INSTANT_SECONDS}))
    if "unit" in listing.columns or (listing.columns["start"], listing.columns["end"]) != ("start", "end"):
        raise ActsureError(f"{table} does not give start and end in plain seconds. Choose another --out.")
    headings, cells = read_cells(table, [*listing.columns.values()])
    roles = {name: role for role, name in listing.columns.items()}
    names = {heading: roles.get(keyword(heading), heading) for heading in headings}
    rows = []
    for entry in listing.entries:
        if (fault := entry.fault or span_fault(entry.span_seconds)) or entry.video is None:
            raise ActsureError(f"{entry.source}: {fault}.")
        own, span = {names[name]: text for name, text in cells.pop(row_number(entry)).items()}, None
        if times := instant(entry.span_seconds) or entry.unseen:
            own |= {"start": str(times[0]), "end": str(times[1])}
            span = around(times[0], settings.point_seconds) if times[0] == times[1] else times
        # An annotator's unknown action is a bout. A review's "none of these" has no label.
        label = entry.label or (UNKNOWN if entry.unknown and span and not entry.reviewed else "")
        rows.append((entry, Written(label, span, entry.reviewed, tuple(own.items()))))
    header = {name: heading for heading, name in names.items()}
    for number, row in cells.items():
        if any(keyword(name) != keyword(text) for name, text in row.items()):  # not the header again
            raise ActsureError(f"{table}, row {number} has no video and no label, so it would be lost. Remove it.")
    if "reviewed" not in header and any(read_table(table, ["start", "end"]).titles):
        raise ActsureError(f"{table} has text above its header, which would be lost. Choose another --out.")
    return header, rows


def _agreeing(rows: Sequence[tuple[object, Written]]) -> set[str]:
    """The columns that describe the rows' owner, such as a treatment. It takes two rows of one owner to show that."""
    firsts: dict[object, set[tuple[str, str]]] = {}
    differing = {name for owner, row in rows for name, _ in firsts.setdefault(owner, {*row.cells}) ^ {*row.cells}}
    names = {name for cells in firsts.values() for name, _ in cells} if len(firsts) < len(rows) else set()
    return (names - differing - {*COLUMNS, "subject"}) | {*_OF_A_VIDEO}


def _folded(subject: str | None) -> str:
    return fold(named_subject(subject or "") or "")


def _only(cells: Cells, names: Collection[str]) -> Cells:
    return tuple(each for each in cells if each[0] in names)


def _rounded(span: Span) -> Span:
    """As the editor knows it."""
    return span and (round(span[0], 3), round(span[1], 3))


def _likeness(old: Decision, new: Decision) -> tuple[float, bool]:
    """Their overlap, as a share of the time that either takes. A bout that was moved away keeps only its label."""
    if not old.span or not new.span:
        return float(old.span == new.span), False
    starts, ends = zip(old.span, new.span, strict=True)
    overlap = max(0, min(ends) - max(starts)) / (max(ends) - min(starts))
    return overlap, (old.labels, old.subject) == (new.labels, new.subject)


def _as_text(table: Path, header: dict[str, str], decisions: Sequence[Decision]) -> str:
    """A user's table gains only the columns that it needs."""
    if {*COLUMNS} <= header.keys() <= {*COLUMNS, "subject"} or not header:
        header = {name: name for name in COLUMNS}
    wanted = {
        "unknown": (not each.only_lists and (not each.labels or UNKNOWN in each.labels) for each in decisions),
        "reviewed": (not each.rows or each.rows[0].is_reviewed for each in decisions),
        "subject": (each.subject for each in decisions),
    }
    header = header | {name: name for name, uses in wanted.items() if name not in header and any(uses)}
    folder, columns = table.absolute().parent, tuple(header)
    lines = (_lines(each, each.rows, folder, columns) for each in _needed(decisions))
    return format_table([], [*header.values()]) + "".join(lines)


def _needed(decisions: Sequence[Decision]) -> Sequence[Decision]:
    """A listing gets a row only where no other row says as much. A study's videos keep their order, as folds do."""
    if not any(each.only_lists for each in decisions):
        return decisions
    said: set[tuple[Path, str | None, bool]] = set()
    for each in decisions:
        if each.span and each.rows and not each.only_lists:
            said.add((each.video, each.subject, True))
            if not all(row.is_reviewed for rows in _rows_of(each).values() for row in rows):
                said |= {(each.video, each.subject, False), (each.video, None, False)}
    places = {video: place for place, video in enumerate(dict.fromkeys(each.video for each in decisions))}
    return [
        each
        for each in sorted(decisions, key=lambda each: places[each.video])
        if not each.only_lists or each.span or (each.video, each.subject, each.rows[0].is_reviewed) not in said
    ]


def _rows_of(decision: Decision) -> dict[str, list[Written]]:
    """By label. One that was renamed has the row of a label that is gone."""
    rows, labels = decision.rows or (Written("", None, True, (("reviewed", "true"),)),), decision.labels or ("",)
    if len(labels) == len(rows) == 1:
        return {labels[0]: [*rows]}
    spare = [row for row in rows if row.label not in labels] or rows
    return {label: [row for row in rows if row.label == label] or [spare[0]] for label in labels}


@lru_cache(100_000)  # an edit writes the whole table, and changes few rows
def _lines(decision: Decision, _rows: tuple[Written, ...], folder: Path, columns: tuple[str, ...]) -> str:
    """`_rows` are the decision's, which its equality leaves out."""
    lines = []
    for label, rows in _rows_of(decision).items():
        for row in rows:
            cells: dict[str, object] = {"video": listed_path(decision.video, folder), **dict(row.cells)}
            if row.span != decision.span:  # the user's other columns of times no longer hold
                cells = {name: text for name, text in cells.items() if not (row.span and looks_like_time(name))}
                cells |= zip(("start", "end"), decision.span or (), strict=False)
            if not decision.only_lists and (label != row.label or not cells.keys() & {"label", "unknown"}):
                cells |= {"label": label, "unknown": not label or None}
            if label == UNKNOWN:  # marked as reviewed, it would be read as "none of these", which is background
                cells["reviewed"] = None
            lines.append(with_numbers(cells) | {"subject": named_subject(decision.subject or "")})
    return format_table(lines, columns).partition("\n")[2]
