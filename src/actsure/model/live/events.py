"""From one subject's windows, as they come, to the starts and ends of its actions.

The evidence and the constraints are those of a file's `Decoder`. That one waits until no later window can change a
bout, and then moves its boundaries. Here a start is announced after a fixed lag, and can never be taken back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from actsure.calibration.scores import StepScores
from actsure.core.results import BACKGROUND, Event
from actsure.decoding.evidence import confidences, constraints, state_scores
from actsure.decoding.fixed_lag import FixedLag
from actsure.features.series import Features
from actsure.model.drift import DriftMonitor
from actsure.model.model import Model


@dataclass
class _Bout:
    start: float
    steps: int = 0
    confidence: float = 0.0  # summed over its steps, as is the novelty
    novelty: float = 0.0


class Follower:
    """For one unbroken stretch of a stream, from `start`, with a window every `stride_seconds`."""

    def __init__(
        self,
        model: Model,
        video: str,
        subject: str | None,
        start: float,
        stride_seconds: float,
        drift: DriftMonitor,
        subjects: int = 1,
    ) -> None:
        self._video, self._subject, self._stride, self._drift = video, subject, stride_seconds, drift
        features = [name for each in model.reader.extractors for name in (*each.outputs, *each.text_outputs)]
        predictor, self._calibration = model.for_timelines(video, features)
        self._score, self._labels = predictor.live_scorer(video), [*predictor.method.task.classes, None]
        self._settings, self._subjects = model.settings, subjects
        self._decoder: FixedLag | None = None
        self._undecided: StepScores | None = None
        self._open: dict[int, _Bout] = {}  # by the place of its label
        self.decided_seconds = start

    def push(self, windows: Sequence[Features], until: float) -> Iterator[Event]:
        """Decides the steps that begin by `until`. The later ones are scored again with the next windows."""
        scores = self._score(windows, len(self._undecided or ()))
        begins = scores.spans.mean(axis=1) - self._stride / 2
        yield from self._decide(scores, int(np.searchsorted(begins, until + 1e-6)))

    def flush(self, end: float) -> Iterator[Event]:
        """The stretch has ended."""
        if self._undecided:
            yield from self._decide(self._undecided, len(self._undecided))
        self.decided_seconds = max([end, *(bout.start for bout in self._open.values())])
        yield from self.stop()

    def stop(self) -> Iterator[Event]:
        for place in [*self._open]:
            yield self._event(place, self._open.pop(place), self.decided_seconds)

    def _decide(self, scores: StepScores, count: int) -> Iterator[Event]:
        table, self._undecided = state_scores(scores, self._calibration), scores[count:]
        if self._decoder is None:
            limits = constraints(self._calibration, table.shape[2], self._settings, self._stride)
            self._decoder = FixedLag(table.shape[1], *limits)
        confidence = confidences(scores)
        for step, totals in enumerate(self._decoder.push(table[:count], table[count:]) if count else ()):
            start, before = self.decided_seconds, self._open
            if not any(start - bout.start < self._settings.min_segment_seconds - 1e-9 for bout in before.values()):
                self._open = {place: before.get(place) or _Bout(start) for place in self._places(totals.argmax(axis=1))}
            for place, bout in self._open.items():
                bout.steps += 1
                bout.confidence += float(confidence[step, place])
                bout.novelty += float(scores.novelty[step])
            self.decided_seconds = float(scores.spans[step].mean() + self._stride / 2)
            seconds = (self.decided_seconds - start) / self._subjects  # they share one camera
            self._drift.add_seconds(seconds * (len(self._labels) - 1 in self._open), seconds)
            yield from [self._event(place, bout, start) for place, bout in before.items() if place not in self._open]
            yield from [self._event(place, bout, None) for place, bout in self._open.items() if place not in before]

    def _places(self, states: np.ndarray) -> list[int]:
        """Of the labels that are going on. Where actions overlap each has a path, and unknown silences the others."""
        places = states if self._calibration.label_threshold is None else np.flatnonzero(states)
        unknown = len(self._labels) - 1
        return [unknown] if unknown in places else [k for k in places.tolist() if self._labels[k] != BACKGROUND]

    def _event(self, place: int, bout: _Bout, end: float | None) -> Event:
        label, kind = self._labels[place], "start" if end is None else "end"
        span = round(bout.start, 3), None if end is None else round(end, 3)
        means = bout.confidence / bout.steps, bout.novelty / bout.steps
        return Event(kind, self._video, *span, label, label is None, *means, self._subject)
