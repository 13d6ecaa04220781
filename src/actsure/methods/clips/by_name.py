"""Answers with no training, from how well each action's name fits the video."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from actsure.backbones.extractors.names import as_words, kinetics_names
from actsure.backbones.extractors.siglip2 import SIGLIP2_LABELS
from actsure.calibration.calibration import Calibration, Scale
from actsure.calibration.scores import RawScores
from actsure.core.errors import ActsureError
from actsure.core.settings.groups import Options
from actsure.extractors.base import FAULT_NAMES, LABELS, RIVALS
from actsure.features.series import Features
from actsure.methods.base import Method, Task
from actsure.methods.predictor import Predictor

MAX_LABELS = 10_000
NAMES = "names"  # the novelty score that comes from action names


@dataclass(frozen=True)
class Limits:
    temperature: float
    kinetics_temperature: float
    max_margin: float  # beyond this, other names fit clearly better
    min_peak: float  # below this, nothing fits


# By the backbones that score the names. Fitted on JHMDB clips by benchmarks/no_training.py, since Kinetics' own clips
# flatter X-CLIP.
LIMITS = {
    frozenset({LABELS}): Limits(0.85, 0.98, 5.1, 4.7),
    frozenset({SIGLIP2_LABELS}): Limits(1.02, 1.09, 5.1, 6.6),
    frozenset({LABELS, SIGLIP2_LABELS}): Limits(0.75, 0.93, 5.1, 6.2),
}
# The names of one backbone's logits: of the classes' names, and of other actions'.
Scorer = Sequence[str]


class ByName(Method):
    """Its task's inputs are scorers, side by side. Its novelty is in logits past the nearer of the two limits."""

    def score(self, features: Sequence[Features]) -> RawScores:
        scorers = [*zip(self.task.inputs[::2], self.task.inputs[1::2], strict=True)]
        limits = limits_of(scorers)
        novelty = limits.min_peak - np.array([name_peak(item, scorers) for item in features])
        if self.task.classes != kinetics_names():
            novelty = np.maximum(novelty, [name_margin(item, scorers) - limits.max_margin for item in features])
        return RawScores(np.array([name_logits(item, scorers) for item in features]), {NAMES: novelty})


def by_name(classes: tuple[str, ...], scorers: Sequence[Scorer] = ((LABELS, RIVALS),)) -> Predictor:
    limits = limits_of(scorers)
    temperature = limits.kinetics_temperature if classes == kinetics_names() else limits.temperature
    calibration = Calibration(temperature=temperature, scales={NAMES: Scale()}, threshold=0, foreign_faults=FAULT_NAMES)
    inputs = tuple(name for scorer in scorers for name in scorer)
    method = ByName(Task(classes=classes, inputs=inputs, width=len(classes)), Options(method=NAMES))
    return Predictor(method, calibration, inputs)


def limits_of(scorers: Sequence[Scorer]) -> Limits:
    return LIMITS[frozenset(labels for labels, _ in scorers)]


def name_logits(features: Features, scorers: Sequence[Scorer]) -> np.ndarray:
    return np.mean([features[labels].mean() for labels, _ in scorers], axis=0)


def name_peak(features: Features, scorers: Sequence[Scorer] = ((LABELS, RIVALS),)) -> float:
    """How far the best of all names stands above the average one. A logit alone says little: black gets 25."""
    pairs = ((features[labels].mean(), features[rivals].mean()) for labels, rivals in scorers)
    return float(np.mean([max(labels.max(), rivals.max()) - rivals.mean() for labels, rivals in pairs]))


def name_margin(features: Features, scorers: Sequence[Scorer] = ((LABELS, RIVALS),)) -> float:
    """By how much other action names fit better than the classes' own."""
    totals = [[np.logaddexp.reduce(features[name].mean()) for name in scorer] for scorer in scorers]
    return float(np.mean([rivals - labels for labels, rivals in totals]))


def checked_labels(labels: Sequence[str]) -> tuple[str, ...]:
    if isinstance(labels, str):
        raise ActsureError(f"labels must be a list of names, not the one string {labels!r}.")
    if not 1 <= len(labels) <= MAX_LABELS:
        raise ActsureError(f'Give 1 to {MAX_LABELS:,} labels, as in --labels "running,swimming".')
    seen: dict[str, str] = {}
    for label in labels:
        words = as_words(label)
        if not words:
            raise ActsureError(f"The label {label!r} has no words. Name the action.")
        if words in seen:
            raise ActsureError(f"The labels {seen[words]!r} and {label!r} are the same words. Keep one.")
        seen[words] = label
    return tuple(labels)
