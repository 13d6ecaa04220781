"""The `subjects` table of a review: each recording's subjects and their regions."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from actsure.core.errors import ActsureError, VideoError
from actsure.core.settings.groups import Facts
from actsure.io.tables.columns import video_columns
from actsure.io.tables.subject_table import Subject, SubjectTable
from actsure.io.tables.table import find_columns, format_table
from actsure.review.decisions import listed_path
from actsure.review.identities import id_from
from actsure.review.live_file import LiveFile, refuse_other_columns

# The commands leave out a video that the table does not list, so one with no regions of its own gets this.
WHOLE_PICTURE = Subject("whole picture", (0.0, 0.0, 1.0, 1.0), id_from("whole picture"))

_COLUMNS = ("subject", "left", "top", "width", "height")
_WRITTEN = (*_COLUMNS, "id")


@dataclass(frozen=True)
class Regions:
    own: tuple[tuple[Subject, ...], ...]  # for each recording
    others: tuple[tuple[Path, tuple[Subject, ...]], ...] = ()  # videos of the table that this review does not show
    shared: bool = False  # the table names no video, so it holds for any


def open_regions(path: Path, recordings: Sequence[Path], settings: Facts) -> LiveFile[Regions]:
    def read(path: Path) -> Regions:
        if not path.exists() and not settings.subjects:
            return Regions(((),) * len(recordings))
        table = SubjectTable(path, settings.videos)
        if not settings.subjects:  # the user's own table is never written
            refuse_other_columns(path, ("video", *_WRITTEN))
        own = tuple(() if isinstance(each, VideoError) else _with_ids(each) for each in table.subjects_in(recordings))
        shown = {os.path.realpath(video) for video in recordings}
        others = tuple((Path(video), _with_ids(each)) for video, each in table.by_video().items() if video not in shown)
        return Regions(own, others, shared=not video_columns(find_columns(path, _COLUMNS)))

    def as_text(regions: Regions) -> str | None:
        if regions.shared:
            return format_table(map(_row, regions.own[0]), _WRITTEN)
        listed, folder = [*zip(recordings, regions.own, strict=True), *regions.others], path.absolute().parent
        rows = [_row(each) | {"video": listed_path(video, folder)} for video, own in listed for each in own]
        return format_table(rows, ("video", *_WRITTEN)) if rows else None

    return LiveFile(path, read, as_text)


def names_by_id(subjects: Sequence[Subject]) -> dict[str, str | None]:
    """Of one recording. With no subjects, there is the whole picture, which has no name."""
    return {each.id: each.name for each in subjects} or {WHOLE_PICTURE.id: None}


def checked(subjects: Sequence[Subject]) -> tuple[Subject, ...]:
    """As the commands will read them from a table. Raises ActsureError for any that they would refuse."""
    if not subjects:
        return ()
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "subjects.csv")).write_text(format_table(map(_row, subjects), _WRITTEN), "utf-8")
        try:
            [found] = SubjectTable(path).subjects_in([""])
        except ActsureError as error:
            raise ActsureError(str(error).replace(str(path), "The table of subjects")) from None
    assert not isinstance(found, VideoError)
    return found


def redrawn(
    regions: Regions, drawn: Mapping[int, tuple[Subject, ...]], unshown: Sequence[Path], *, shared: bool
) -> Regions:
    """With these subjects in these recordings. `shared` ones hold for any video, if no other has regions of its own.

    `unshown` are other videos that have decisions. They keep the regions in which those were made.
    """
    own = tuple(drawn.get(number, old) for number, old in enumerate(regions.own))
    if own == regions.own and unshown:
        return regions
    usual = regions.own[0] if regions.shared else (WHOLE_PICTURE,)
    others = {video.resolve(): usual for video in dict.fromkeys(unshown)} | dict(regions.others)
    if all(each in ((), (WHOLE_PICTURE,)) for each in (*own, *others.values())):
        return Regions(((),) * len(own))
    return Regions(tuple(each or (WHOLE_PICTURE,) for each in own), tuple(others.items()), shared and not others)


def _with_ids(subjects: Sequence[Subject]) -> tuple[Subject, ...]:
    """A row that was typed has no id, and one that was copied has another's."""
    ids = [each.id for each in subjects]
    return tuple(
        each if each.id and ids.index(each.id) == place else replace(each, id=id_from(each.name, ids))
        for place, each in enumerate(subjects)
    )


def _row(subject: Subject) -> dict[str, object]:
    return dict(zip(_WRITTEN, (subject.name, *subject.region, subject.id), strict=True))
