"""The sheet of events that BORIS imports. It ignores the columns after Comment, which let the sheet be read back."""

import io
import logging
import math
from collections import defaultdict
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.results import Timeline
from actsure.io.annotations.boris import NO_EVENTS, NO_EVENTS_OF
from actsure.io.annotations.boris_codes import PREFIX, to_codes
from actsure.io.annotations.boris_project import video_starts
from actsure.io.conventions import UNKNOWN
from actsure.io.tables.table import format_table
from actsure.io.timelines.cues import cues, lanes, located, path_from, printable, subjects

logger = logging.getLogger(__name__)

_COLUMNS = ("Time", "Subject", "Code", "Modifier", "Comment", "Status", "Media file path")
_OFFSET = "Time offset (s)"
OVERLAP = "overlap "  # and a number, as a modifier


def to_tsv(timeline: Timeline, folder: Path) -> bytes:
    names = [*(cue.text for cue in cues(timeline)), *subjects(timeline)]
    codes = {name: PREFIX + name for name in names if name.startswith(PREFIX)}
    start = _video_start(timeline.video, folder) or 0
    return format_table(_events(timeline, folder, start, codes, codes), _header(timeline, folder, start), "\t").encode()


def to_xlsx(timeline: Timeline, folder: Path) -> bytes:
    import openpyxl  # slow to import

    codes = to_codes(cue.text for cue in cues(timeline))
    if added := sorted(code for label, code in codes.items() if code != label or code == UNKNOWN):
        logger.warning(
            "%s: before importing into BORIS, add these to its ethogram as state events: %s.",
            *(timeline.video, ", ".join(added)),
        )
    subject_codes = to_codes({cue.subject for cue in cues(timeline)} - {""})
    if added := sorted(code for name, code in subject_codes.items() if code != name):
        logger.warning("%s: before importing into BORIS, add these subjects: %s.", timeline.video, ", ".join(added))
    if (start := _video_start(timeline.video, folder)) is None:
        logger.warning(
            "%s is in no BORIS project beside it or the sheet, so the sheet's times are the video's own. If its "
            "observation has a time offset or an earlier video, write the sheet into the project's folder.",
            timeline.video,
        )
    book = openpyxl.Workbook()
    book.properties.creator = "actsure"
    book.active.append(header := _header(timeline, folder, start or 0))
    for event in _events(timeline, folder, start or 0, codes, subject_codes):
        book.active.append([event.get(column) for column in header])
    for row in book.active.iter_rows():
        for cell in row:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # openpyxl takes text that begins with = for a formula
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _video_start(video: str, folder: Path) -> float | None:
    """BORIS imports times on its observation's clock, which has an offset and runs on across the media files.

    The nearest project that shows the video says when it starts on that clock. None if there is no such project.
    """
    path = located(video)
    for near in dict.fromkeys([folder, *path.parents[:2]]):
        starts = {
            f"{name!r} of {project.name}": start
            for project in sorted(near.glob("[!.]*.boris"))
            for name, start in video_starts(project, path).items()
        }
        if len(set(starts.values())) > 1 or any(map(math.isnan, starts.values())):
            listed = ", ".join(f"{start:g} s in {name}" for name, start in starts.items())
            raise ActsureError(
                f"{video} has no one start on the clocks of the BORIS observations in {near}: {listed}. Save a project "
                "with only the observation that the sheet is for, and write the sheet into that project's folder."
            )
        for name, start in starts.items():
            if start:
                logger.warning(
                    "%s: times are written for the observation %s, where it starts at %g s.", video, name, start
                )
            return start
    return None


def _header(timeline: Timeline, folder: Path, start_seconds: float) -> tuple[str, ...]:
    acting = {cue.subject for cue in cues(timeline)}
    video = [] if acting else [NO_EVENTS + printable(path_from(folder, timeline.video))]
    idle = [name for name in subjects(timeline) if name and name not in acting]
    return (
        *_COLUMNS,
        *[_OFFSET] * bool(start_seconds),
        *video,
        *(NO_EVENTS_OF + PREFIX * name.startswith(PREFIX) + name for name in idle),
    )


def _events(
    timeline: Timeline, folder: Path, start_seconds: float, codes: dict[str, str], subject_codes: dict[str, str]
) -> list[dict[str, object]]:
    by_code = defaultdict(list)
    for cue in cues(timeline):
        by_code[subject_codes.get(cue.subject, cue.subject), codes.get(cue.text, cue.text)].append(cue)
    # BORIS pairs a subject's events of one code in turn, so bouts of one action that overlap need a modifier.
    events = sorted(
        (ms, status == "START", code, subject, f"{OVERLAP}{number}" if number > 1 else "", status)
        for (subject, code), own in by_code.items()
        for number, lane in enumerate(lanes(own), start=1)
        for cue in lane
        for ms, status in ((cue.start_ms, "START"), (cue.end_ms, "STOP"))
    )
    video = printable(path_from(folder, timeline.video))
    return [
        {
            "Time": round(ms / 1000 + start_seconds, 3),
            "Subject": subject,
            "Code": code,
            "Modifier": modifier,
            "Status": status,
            "Media file path": video,
            _OFFSET: start_seconds,
        }
        for ms, _, code, subject, modifier, status in events
    ]
