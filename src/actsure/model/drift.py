"""Noticing that a model rejects far more than it promised, as it does when the camera or the place has changed."""

import logging
import threading
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import scipy

from actsure.core.errors import VideoError
from actsure.core.remarks import say_remarks
from actsure.core.results import Timeline, TrainingSummary

_SECONDS_AN_ANSWER = 10.0  # neighbouring steps are alike, so this much of a timeline counts as one clip
_FEWEST, _REMEMBERED = 5, 100  # answers
_TIMES_THE_RATE, _LEAST_SHARE, _CHANCE = 3, 0.25, 0.001

log = logging.getLogger(__name__)


class Promise(NamedTuple):
    reject_rate: float | None
    recordings: bool  # whether the model learnt from timed annotations


class DriftMonitor:
    """Warns once, and again only after the share has fallen back. Without a promised rate it says nothing."""

    def __init__(self, training: TrainingSummary | Promise | None) -> None:
        self._promise = Promise(training.reject_rate, training.recordings) if training else Promise(None, False)
        self._lock = threading.Lock()
        self._recent: deque[tuple[float, float]] = deque()  # rejected and all, in answers
        self._rejected = self._count = 0.0
        self.warning: str | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return DriftMonitor, (self._promise,)

    def add_clip(self, *, unknown: bool) -> None:
        self._add(unknown, 1)

    def add_seconds(self, unknown_seconds: float, seconds: float) -> None:
        self._add(unknown_seconds / _SECONDS_AN_ANSWER, seconds / _SECONDS_AN_ANSWER)

    def remark_on(self, timeline: Timeline) -> Timeline:
        """With a remark if it shows drift by itself. Those too short for that may still give a warning together."""
        subjects = timeline.by_subject()  # they share one camera, so their time counts once
        unknown = sum(each.end - each.start for each in timeline if each.unknown) / len(subjects)
        rejected, count = unknown / _SECONDS_AN_ANSWER, timeline.duration_seconds / _SECONDS_AN_ANSWER
        if not self._is_drift(rejected, count):
            self._add(rejected, count)
            return timeline
        self._add(rejected, count, is_said=True)
        return timeline.with_facts(remarks=(*timeline.remarks, self._message(rejected / count, "this recording")))

    def _add(self, rejected: float, count: float, *, is_said: bool = False) -> None:
        if not ((rate := self._promise.reject_rate) and count > 0):
            return
        with self._lock:
            self._recent.append((rejected, count))
            self._rejected, self._count = self._rejected + rejected, self._count + count
            while self._count - self._recent[0][1] >= _REMEMBERED:
                rejected, count = self._recent.popleft()
                self._rejected, self._count = self._rejected - rejected, self._count - count
            if (share := self._rejected / self._count) < (rate + _limit(rate)) / 2:
                self.warning = None
            elif not self.warning and self._is_drift(self._rejected, self._count):
                self.warning = self._message(share, "the recent footage")
                if not is_said:
                    log.warning("%s", self.warning)

    def _is_drift(self, rejected: float, count: float) -> bool:
        """Past the limit, and past chance by a binomial tail. One model's own rate may be twice the promised one."""
        if not (rate := self._promise.reject_rate) or count < _FEWEST or rejected / count < _limit(rate):
            return False
        return bool(
            scipy.special.betainc(rejected, count - rejected + 1, min(2 * rate, (rate + _limit(rate)) / 2)) < _CHANCE
        )

    def _message(self, share: float, what: str) -> str:
        remedy = (
            "Label a few of the new recordings with actsure review, and train again with them."
            if self._promise.recordings
            else "Label 20 or more known clips from it, and run: actsure train NEW_CLIPS --from MODEL --out NEW_MODEL"
        )
        return (
            f"{share:.0%} of {what} was called unknown, where the model is set for {self._promise.reject_rate:.0%} of "
            f"known actions. Unless it really shows other actions, the camera or the place has probably changed. "
            f"{remedy}"
        )


def say_again(saved: Iterable[Timeline | VideoError]) -> None:
    """What was said when these timelines were made: each one's remarks, and any drift that they show together."""
    monitors: dict[str, DriftMonitor] = {}
    for timeline in (each for each in saved if isinstance(each, Timeline)):
        say_remarks(timeline)
        if rate := timeline.origin.number("reject_rate"):
            promise = Promise(rate, recordings=True)
            monitors.setdefault(timeline.origin.model_checksum, DriftMonitor(promise)).remark_on(timeline)


def _limit(rate: float) -> float:
    return min(max(_TIMES_THE_RATE * rate, _LEAST_SHARE), (1 + rate) / 2)
