"""A folder of clips, one for each bout, which `train` reads."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path, PurePosixPath

from actsure.core.errors import ActsureError, VideoError
from actsure.core.files import check_writable, content_hash
from actsure.core.names import fold, keyword, tidy
from actsure.core.outputs import OutputGuard, is_replaceable, write_output
from actsure.core.results import Timeline
from actsure.io.class_folders import is_split
from actsure.io.paths import list_videos
from actsure.io.poses import is_poses
from actsure.io.tables.table import format_table, read_table
from actsure.report.footage.cutting import Clip, cut_clips
from actsure.report.footage.pictures import open_pictures

# `unknown` is always false: it tells a class that is spelt [unknown] from the mark.
_COLUMNS = ("video", "label", "group", "subject", "confidence", "unknown")

Rows = dict[str, dict[str, object]]  # by the clip's path within the folder

log = logging.getLogger(__name__)


class ClipFolder:
    """Its labels.csv has each clip's exact label, and its recording as its group.

    A later run adds its recordings' clips, in place of any earlier ones of the same recordings.
    """

    def __init__(self, folder: Path, guard: OutputGuard) -> None:
        self._folder, self._table, self._guard = folder, folder / "labels.csv", guard

    def check(self) -> None:
        """Raises if the folder has a user's table, or videos of a user's that a new table would hide from `train`."""
        check_writable(self._table)
        if not self._folder.exists():
            return
        tables = [Path(file.name) for file in self._folder.iterdir() if file.name.lower() == self._table.name]
        videos = [video for video in list_videos(self._folder) if len(video.parts) > 1]
        self._guard.check_not_inputs(self._folder / file for file in tables + videos)
        foreign = next((f for f in tables + videos if not is_replaceable(self._folder / f)), None)
        if not foreign and (moved := {video.as_posix() for video in videos} - set(self._earlier_rows())):
            foreign = Path(min(moved))
        if foreign:
            raise ActsureError(
                f"{self._folder} holds {foreign}, and actsure did not put it there, or it was changed since. "
                "Give the setting clips another folder; `train` can read several."
            )

    def write(self, timelines: Sequence[Timeline]) -> None:
        """A video that cannot be read is logged as an error, and the others go on."""
        self.check()
        rows = self._earlier_rows()
        folders = distinct_names(
            (segment.label for timeline in timelines for segment in timeline if segment.label),
            folder_name,
            {str(row["label"]): PurePosixPath(path).parts[0] for path, row in rows.items()},
        )
        spellings: dict[str, str] = {}
        for label in folders:
            if (twin := spellings.setdefault(fold(label), label)) != label:
                log.warning("`train` reads %r and %r as one class. Rename one in %s.", twin, label, self._table)
        try:
            for timeline in timelines:
                try:
                    self._cut(timeline, folders, rows)
                except VideoError as error:
                    log.error("%s. Its clips are incomplete.", error)
        finally:
            write_output(self._table, format_table(rows.values(), _COLUMNS).encode(errors="replace"))
        unknown = sum(segment.unknown for timeline in timelines for segment in timeline)
        log.info("Clips in %s: %d. Unknown bouts, which are not cut: %d.", self._folder, len(rows), unknown)

    def _earlier_rows(self) -> Rows:
        """Only of the clips that are still there."""
        there = {video.as_posix() for video in list_videos(self._folder)} if self._table.exists() else set()
        table = read_table(self._table, _COLUMNS).rows if there and self._table.stat().st_size else []
        return {row["video"]: {name: row[name] for name in _COLUMNS} for row in table if row["video"] in there}

    def _cut(self, timeline: Timeline, folders: dict[str, str], rows: Rows) -> None:
        # A model that learnt from clips with skeletons would miss them in videos, so a video's own clips get none.
        frame_rate = timeline.origin.number("frame_rate")
        with open_pictures(timeline.video, frame_rate, drawn=is_poses(timeline.video)) as video:
            # By content, so that two cameras' day1.mp4 stay apart, and a recording that was moved is still itself.
            group = f"{safe_name(video.path.stem)}-{content_hash(video.path)[:8]}"
            planned = dict(self._plan(timeline, group, folders))
            for path in [path for path, row in rows.items() if row["group"] == group]:
                (self._folder / path).unlink()
                del rows[path]
                with suppress(OSError):  # unless it has other files
                    (self._folder / path).parent.rmdir()
            for clip in cut_clips(video, planned):
                rows[str(planned[clip]["video"])] = planned[clip]

    def _plan(
        self, timeline: Timeline, group: str, folders: dict[str, str]
    ) -> Iterable[tuple[Clip, dict[str, object]]]:
        subjects = distinct_names((own.subject for own in timeline.by_subject() if own.subject), safe_name)
        for own in timeline.by_subject():
            stem = f"{group}_{subjects[own.subject]}" if own.subject else group
            for bout in own:
                if bout.label and not bout.unknown:
                    path = f"{folders[bout.label]}/{stem}_{bout.start:09.3f}-{bout.end:09.3f}.mp4"
                    cells = path, bout.label, group, own.subject, round(bout.confidence, 4), False
                    yield (
                        Clip(self._folder / path, bout.start, bout.end, own.region),
                        dict(zip(_COLUMNS, cells, strict=True)),
                    )


_MAX_BYTES = 80  # so that a recording's, a subject's and two times stay within the usual 255
_UNSAFE = re.compile('[\x00-\x1f\x7f-\x9f\ud800-\udfff<>:"/\\\\|?*.]+')
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|conin\$|conout\$|(com|lpt)\d")


def safe_name(name: str) -> str:
    """For a part of a file's name."""
    return _UNSAFE.sub("_", tidy(name)).encode()[:_MAX_BYTES].decode(errors="ignore").strip("_- ") or "unnamed"


def folder_name(label: str) -> str:
    """Never one of Windows's devices, nor what `train` would take for a split."""
    safe = safe_name(label)
    return f"{safe} class" if is_split(safe) or _WINDOWS_DEVICE.fullmatch(keyword(safe)) else safe


def distinct_names(
    names: Iterable[str], make_safe: Callable[[str], str], settled: Mapping[str, str] | None = None
) -> dict[str, str]:
    """A safe name for each, beside those `settled` before. A number tells apart those that a disk might confuse."""
    chosen = dict(settled or {})
    taken = set(map(fold, chosen.values()))
    # Names that are safe as they are go first, and so keep their spelling.
    for name in sorted(set(names) - set(chosen), key=lambda name: (make_safe(name) != name, name)):
        safe = make_safe(name)
        options = chain([safe], (f"{safe}-{number}" for number in count(2)))
        chosen[name] = next(option for option in options if fold(option) not in taken)
        taken.add(fold(chosen[name]))
    return chosen
