"""Segments as players and annotation tools hold them: whole milliseconds, and one line of text."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from actsure.core.names import tidy
from actsure.core.results import Segment, Timeline
from actsure.io.conventions import written_label

_NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Cue(NamedTuple):
    start_ms: int
    end_ms: int
    text: str
    subject: str = ""


def milliseconds(segment: Segment) -> tuple[int, int]:
    """Never of no length, which would read back as a point event."""
    start = round(segment.start * 1000)
    return start, max(start + 1, round(segment.end * 1000))


def printable(text: str) -> str:
    return _NOT_TEXT.sub("\ufffd", text)


def cues(timeline: Timeline) -> list[Cue]:
    return sorted(
        Cue(*milliseconds(each), written_label(each.label and one_line(each.label)), one_line(each.subject or ""))
        for each in timeline.segments
    )


def subjects(timeline: Timeline) -> list[str]:
    """As the cues name them, with those that have none. A timeline without subjects has one, with an empty name."""
    names = [each.subject for each in timeline.by_subject() if each.subject] + [each.subject for each in timeline]
    return list(dict.fromkeys(one_line(name or "") for name in dict.fromkeys(names))) or [""]


def one_line(text: str) -> str:
    return printable(tidy(text))


def lanes(in_order: Iterable[Cue]) -> list[list[Cue]]:
    """As few lists as hold them with no overlap within any."""
    filled: list[list[Cue]] = []
    for cue in in_order:
        if lane := next((lane for lane in filled if lane[-1].end_ms <= cue.start_ms), None):
            lane.append(cue)
        else:
            filled.append([cue])
    return filled


def located(video: str) -> Path:
    """A link keeps its own name, since its target may have no suffix."""
    return Path(video).parent.resolve() / Path(video).name


def path_from(folder: Path, video: str) -> str:
    """Relative where the video is within the folder, so that they can be moved together."""
    path = located(video)
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
