"""The wrong answers of an evaluation on whole videos, and what the report shows of each."""

import base64
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from actsure.analysis.evaluation.jackknife import group_of
from actsure.core.errors import VideoError
from actsure.core.recording import Recording
from actsure.core.results import Prediction
from actsure.io.poses import video_of
from actsure.report.copies import video_address
from actsure.report.footage.pictures import open_pictures
from actsure.report.footage.preview import strip, write_playable

EXCERPT_SECONDS = 5
_KINDS = ("misnamed", "rejected", "missed")
_PICTURED, _LISTED, _MIXUPS = 6, 300, 2  # of each kind


@dataclass(frozen=True)
class Case:
    example: Recording
    prediction: Prediction
    known: bool

    @property
    def first_is_right(self) -> bool:
        return self.known and self.prediction.top[0].label in self.example.labels

    @property
    def mistake(self) -> str | None:
        if self.prediction.unknown:
            return "rejected" if self.known else None
        return None if self.first_is_right else "misnamed" if self.known else "missed"

    @property
    def answer(self) -> str | None:
        return None if self.prediction.unknown else self.prediction.top[0].label


def mixups(cases: Sequence[Case]) -> list[tuple[tuple[str, str | None, bool], int]]:
    """The commonest of each kind: the truth, the answer and whether the action is known, with their count."""
    counts = [
        Counter((", ".join(case.example.labels), case.answer, case.known) for case in cases if case.mistake == kind)
        for kind in _KINDS
    ]
    return [row for count in counts for row in count.most_common(_MIXUPS)]


def mistakes(cases: Sequence[Case], page: Path) -> dict[str, dict[str, object]]:
    """By kind, the surest first."""
    names, folder = _names([case.example for case in cases]), page.resolve().parent

    def row(case: Case) -> dict[str, object]:
        video = video_of(case.example.video)
        address = video_address(video.resolve(), folder) if video and video.is_file() else None
        return {"case": case, "name": names[case.example], "address": address}

    kinds: dict[str, dict[str, object]] = {}
    for kind in _KINDS:
        wrong = sorted((case for case in cases if case.mistake == kind), key=_sureness, reverse=True)
        # One from each group comes first, or a single source video would fill the page.
        surest = {(group_of(case.example), case.example.labels): case for case in reversed(wrong)}
        pictured = sorted(wrong, key=lambda case: surest[group_of(case.example), case.example.labels] is not case)
        if wrong:
            kinds[kind] = {
                "count": len(wrong),
                "pictured": [
                    row(case) | _pictures(case.example.video, case.example.frame_rate) for case in pictured[:_PICTURED]
                ],
                "listed": [row(case) for case in wrong[:_LISTED]],
            }
    return kinds


def _sureness(case: Case) -> float:
    return case.prediction.novelty if case.prediction.unknown else case.prediction.confidence


def _names(examples: Sequence[Recording]) -> dict[Recording, str]:
    """Each video's path below the folder that holds them all, so that no two share a name."""
    paths = [example.video.absolute().parts for example in examples]
    shared = len([*takewhile(lambda level: len(set(level)) == 1, zip(*(parts[:-1] for parts in paths), strict=False))])
    return {
        example: Path(*parts[shared:]).as_posix() + (f", subject {example.subject}" if example.subject else "")
        for example, parts in zip(examples, paths, strict=True)
    }


def _pictures(video: Path, frame_rate: float | None) -> dict[str, str | None]:
    """In base64: three stills and, of a video that browsers may not play, a small copy of its start."""
    pictures: dict[str, str | None] = {"thumbnail": None, "excerpt": None}
    with suppress(VideoError):  # a file of features, or answers whose videos lie elsewhere
        pictures["thumbnail"] = base64.b64encode(strip(video, None, frame_rate)).decode()
        with open_pictures(video, frame_rate) as opened:
            is_supported, span = opened.playback().is_supported, (0.0, min(opened.duration_seconds, EXCERPT_SECONDS))
        if not is_supported:  # the report shows no times, so a browser's own clock does no harm
            with TemporaryDirectory() as folder:
                write_playable(
                    video, span, copy := Path(folder, "copy.mp4"), frame_rate, most_frames=30 * EXCERPT_SECONDS
                )
                pictures["excerpt"] = base64.b64encode(copy.read_bytes()).decode()
    return pictures
