"""A video cut at every edge of its truth and of its answers, so that nothing changes within a piece."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from actsure.core.recording import Recording
from actsure.core.results import Timeline
from actsure.metrics.segments import runs

# How far apart two writings of one time, or of one length, can lie once rounded to milliseconds.
SLACK_SECONDS = 0.0015
NEGLIGIBLE = 0.05  # a share of time


@dataclass(frozen=True)
class Track:
    """One label through a video. Each array is (pieces,)."""

    true: NDArray[np.bool_]
    answered: NDArray[np.bool_]
    confidence: NDArray[np.float64]  # 0 where it is not answered


@dataclass(frozen=True)
class Pieces:
    """`tracks` holds the known classes that either side names, and always None, for unknown."""

    edges: NDArray[np.float64]  # (pieces + 1,)
    seconds: NDArray[np.float64]  # (pieces,), 0 for a piece that is not scored
    novelty: NDArray[np.float64]  # (pieces,), -inf where there is no segment
    tracks: dict[str | None, Track]
    # (pieces,): the seconds that are not scored, if bouts were picked out of them. False alarms there go unseen.
    passed_over: NDArray[np.float64]

    def spans(self, flags: NDArray[np.bool_]) -> NDArray[np.float64]:
        """The start and end of each scored stretch that is flagged. (pieces,) -> (segments, 2)"""
        flags = flags & (self.seconds > 0)
        return np.array([self.edges[[*run]] for run in runs(flags) if flags[slice(*run)].any()]).reshape(-1, 2)


def cut(example: Recording, timeline: Timeline, classes: Collection[str]) -> Pieces:
    truth = example.intervals or example.steps
    times = [time for each in truth for time in (each.start_seconds, each.end_seconds)]
    times += [time for each in timeline.segments for time in (each.start, each.end)]
    times += [time for span in (*(example.scored or ()), *timeline.unseen) for time in span]
    length = example.duration_seconds or max([timeline.duration_seconds, *times])
    edges = _distinct([0, length, *(time for time in times if 0 < time < length)])
    count = len(edges) - 1

    def between(start: float, end: float) -> slice:
        return slice(*np.searchsorted(edges[1:], [start, end], side="right"))

    tracks: dict[str | None, Track] = defaultdict(
        lambda: Track(np.zeros(count, dtype=bool), np.zeros(count, dtype=bool), np.zeros(count))
    )
    scored, novelty = example.scored_at((edges[:-1] + edges[1:]) / 2), np.full(count, -np.inf)
    is_thorough = scored.copy()  # whether the lack of a bout means that there is none
    for interval in truth:
        where = between(interval.start_seconds, interval.end_seconds)
        known, scored[where] = interval.label in classes and not example.unknown, True
        # A review's fully labelled stretch is background wherever it has no bout, as it is in training.
        if interval.label or not interval.reviewed:
            tracks[interval.label if known else None].true[where] = True
        else:
            is_thorough[where] = True
    for segment in timeline.segments:
        where, track = between(segment.start, segment.end), tracks[None if segment.unknown else segment.label]
        track.answered[where] = True
        track.confidence[where] = np.maximum(track.confidence[where], segment.confidence)
        novelty[where] = np.maximum(novelty[where], segment.novelty)
    seconds = np.diff(edges)
    for span in timeline.unseen:
        seconds[between(*span)] = 0
    are_picked = seconds[scored & ~is_thorough].sum() > NEGLIGIBLE * seconds[scored].sum()
    return Pieces(edges, seconds * scored, novelty, {None: tracks[None], **tracks}, seconds * ~scored * are_picked)


def _distinct(times: Iterable[float]) -> NDArray[np.float64]:
    """In order. Of times that differ only by rounding, the first stands for all."""
    edges: list[float] = []
    for time in sorted(times):
        if not edges or time - edges[-1] > SLACK_SECONDS:
            edges.append(time)
    return np.array(edges, dtype=float)
