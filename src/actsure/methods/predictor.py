"""A predictor: a fitted method, the features that it needs, and its calibration.

Every score, in training too, passes through `calibrated`. The ways in differ in what a step may wait for: a whole
video is there at once, a recording's step waits for its context, and a stream's is scored now and again later.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from actsure.calibration.calibration import Calibration
from actsure.calibration.scores import CalibratedScores, RawScores, StepScores
from actsure.core.errors import VideoError
from actsure.extractors.base import CUTS, FAULT_NAMES
from actsure.features.series import Features, span_of
from actsure.methods.base import Method, Weights, faults_of
from actsure.methods.recordings.context import reach
from actsure.methods.recordings.refiner import refined

# Whole videos, or the windows that a timeline is made of.
Scope = Literal["clips", "windows"]


@dataclass(frozen=True)
class Predictor:
    method: Method
    calibration: Calibration
    needs: tuple[str, ...]
    scope: Scope = "clips"
    refiner: Weights | None = None  # only a model of format 1 or 2 has one

    def score(self, video: str, features: Sequence[Features]) -> CalibratedScores:
        """For whole videos."""
        return self.calibrated(self.method.score(self.checked(video, features)), faults_of(features))

    def score_steps(self, video: str, chunks: Iterable[Sequence[Features]]) -> Iterator[StepScores]:
        """A recording's scores, as its windows come."""
        for windows, raw in self.method.score_stream(self.checked(video, each) for each in chunks if each):
            yield self._step_scores(windows, raw)

    def live_scorer(self, video: str) -> Callable[[Sequence[Features], int], StepScores]:
        """For one stream. It scores new windows, and with them again so many of those before."""
        score, past = self.method.live_scorer(), np.empty((0, len(self.method.task.classes)))
        windows: list[Features] = []

        def push(new: Sequence[Features], again: int) -> StepScores:
            nonlocal past
            windows[:] = [*windows[len(windows) - again :], *self.checked(video, new)]
            scores = self._step_scores(windows, score(windows, again))
            if not self.refiner:
                return scores
            past = np.concatenate([past[: len(past) - again][-reach(self.refiner) :], scores.probabilities])
            return replace(scores, probabilities=refined(past, self.refiner)[-len(scores) :])

        return push

    def _step_scores(self, windows: Sequence[Features], raw: RawScores) -> StepScores:
        scores, spans = self.calibrated(raw, faults_of(windows)), np.array([span_of(window) for window in windows])
        shares = np.array([window[CUTS].rows.item() if CUTS in window else np.nan for window in windows])
        cuts = spans[:, 0] + shares * (spans[:, 1] - spans[:, 0])
        return StepScores(spans, scores.probabilities, scores.novelty, scores.excess, cuts)

    def checked(self, video: str, features: Sequence[Features]) -> Sequence[Features]:
        task = self.method.task
        if (width := features[0][task.inputs[0]].rows.shape[1]) != task.width:
            raise VideoError(
                video,
                f"it has features of width {width}, and the model was trained on width {task.width}. "
                "Give (steps, width) arrays made as those for training were; for (width, steps), set transposed=true",
            )
        return features

    def calibrated(self, scores: RawScores, faults: np.ndarray) -> CalibratedScores:
        return self.calibration.apply(scores, faults @ np.isin(FAULT_NAMES, self.calibration.foreign_faults))
