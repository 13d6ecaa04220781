"""How often and how long each action happens."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from actsure.core.results import ClassScores, Timeline

CLASS_COLUMNS = ("precision", "recall", "true time", "predicted", "ratio", "true bouts", "predicted", "kappa")

_TOUCH_SECONDS = 0.0015  # how far apart two writings of one time can lie once rounded to milliseconds


class Bouts:
    """One action's bouts in one recording, by start. Those that touch are one.

    Time in two that overlap counts once, and a point event lasts no time.
    """

    def __init__(self, spans_seconds: ArrayLike) -> None:
        spans = np.asarray(spans_seconds, dtype=float).reshape(-1, 2)
        self.starts, self.ends = _joined(spans[np.lexsort((spans[:, 1], spans[:, 0]))])
        self._reached = np.maximum.accumulate(np.append(-np.inf, self.ends))  # the latest end of the first k bouts

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def overlap(self) -> bool:
        return bool((self.starts < self._reached[:-1]).any())

    @property
    def seconds(self) -> float:
        return float(self.seconds_before(np.inf))

    @property
    def spans(self) -> NDArray[np.float64]:
        return np.column_stack([self.starts, self.ends])

    def within(self, start: float, end: float) -> "Bouts":
        """Cut to that span. A point event on its edge is kept."""
        if not self or (start <= self.starts[0] and self._reached[-1] <= end):
            return self
        spans = self.spans.clip(start, end)
        is_point = (self.starts == self.ends) & (self.starts == spans[:, 0])
        return Bouts(spans[(spans[:, 0] < spans[:, 1]) | is_point])

    def gaps(self, start: float, end: float) -> NDArray[np.float64]:
        """The stretches of that span with no bout. -> (gaps, 2)"""
        gaps = np.column_stack([self._reached, np.append(self.starts, np.inf)]).clip(start, end)
        return gaps[gaps[:, 0] < gaps[:, 1]]

    def covered(self) -> NDArray[np.float64]:
        """The stretches with a bout, none of which overlap. -> (stretches, 2)"""
        return self.gaps(-np.inf, np.inf).ravel()[1:-1].reshape(-1, 2)

    def seconds_before(self, times: ArrayLike) -> NDArray[np.float64]:
        """How long the action has lasted in all by each of these times."""
        added = np.maximum(0, self.ends - np.maximum(self.starts, self._reached[:-1]))
        begun = np.searchsorted(self.starts, times, side="right")
        return np.append(0, added.cumsum())[begun] - np.maximum(0, self._reached[begun] - np.asarray(times))

    def under_way(self, times: ArrayLike) -> NDArray[np.bool_]:
        """A bout holds its start, and not its end."""
        return self._reached[np.searchsorted(self.starts, times, side="right")] > np.asarray(times)


def _joined(spans: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A span that starts where the earlier ones end goes on with the last of them. (spans, 2) -> starts, ends"""
    starts, ends = spans.T.copy()
    places = np.flatnonzero(ends > starts)
    reached = np.maximum.accumulate(ends[places])
    lasts = np.maximum.accumulate(np.where(ends[places] == reached, places, 0))  # which span reaches so far
    firsts = np.arange(len(spans))
    for before in np.flatnonzero(np.abs(starts[places[1:]] - reached[:-1]) <= _TOUCH_SECONDS):
        first = firsts[places[before + 1]] = firsts[lasts[before]]
        ends[first] = max(ends[first], ends[places[before + 1]])
    kept = firsts == np.arange(len(spans))
    return starts[kept], ends[kept]


@dataclass(frozen=True)
class ActionSummary:
    label: str | None  # None: unknown
    bouts: int
    seconds: float
    share: float  # of the time that is seen; actions may overlap, so shares can add up to more than 1


def summarise(timeline: Timeline) -> list[ActionSummary]:
    """The longest action first and unknown last. Time in two bouts of one action counts once."""
    spans = defaultdict(list)
    for segment in timeline.segments:
        spans[segment.label].append((segment.start, segment.end))
    summaries, seen = [], timeline.duration_seconds - Bouts(timeline.unseen).seconds
    for label, own in spans.items():
        bouts = Bouts(own)
        seconds = bouts.seconds
        share = seconds / seen if seen > 0 else 0.0
        summaries.append(ActionSummary(label, len(bouts), seconds, share))
    return sorted(summaries, key=lambda each: (each.label is None, -each.seconds, each.label))


def class_rows(per_class: Mapping[str, ClassScores]) -> dict[str, list[str]]:
    """The figures of each class that is annotated or found, as people read them under CLASS_COLUMNS."""
    return {label: _cells(each) for label, each in per_class.items() if each.true_seconds or each.predicted_seconds}


def unseen_false_alarms(per_class: Mapping[str, ClassScores]) -> str | None:
    """Why some cells are empty."""
    if all(each.predicted_seconds is not None for each in per_class.values()):
        return None
    return (
        "These labels cannot show false alarms, since the time between their bouts was not scored. So the model may "
        "find far more of an action than there is. To get precision and ratio, label some stretches in full."
    )


def _cells(scores: ClassScores) -> list[str]:
    true, predicted = scores.true_seconds, scores.predicted_seconds
    return [
        *("-" if rate is None else f"{rate:.1%}" for rate in (scores.precision, scores.recall)),
        clock(true),
        *(("-", "-") if predicted is None else (clock(predicted), f"{predicted / true:.2f}" if true else "-")),
        str(scores.true_segments),
        "-" if scores.predicted_segments is None else str(scores.predicted_segments),
        "-" if scores.kappa is None else f"{scores.kappa:z.2f}",
    ]


def clock(seconds: float) -> str:
    if round(10 * seconds) < 0:
        return f"-{clock(-seconds)}"
    minutes, tenths = divmod(round(10 * seconds), 600)
    return (f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else f"{minutes}") + f":{tenths / 10:04.1f}"
