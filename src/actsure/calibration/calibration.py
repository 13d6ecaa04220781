"""Turning a classifier's raw scores into probabilities that mean what they say, and a decision on "unknown"."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from actsure.calibration.probabilities import as_probabilities, best_label_threshold, entropy, fit_temperature
from actsure.calibration.scores import CalibratedScores, RawScores
from actsure.calibration.threshold import conformal_threshold, design_effect, percentile_threshold

_FOREIGN_EXCESS = 3.0


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Scale(_Stored):
    """One novelty score counts as (score - centre) * weight."""

    centre: float = 0.0
    weight: float = 1.0


class Dynamics(_Stored):
    """How a recording goes from state to state, as log-probabilities. timeline/evidence.py has the paths and states."""

    transitions: list[list[list[float]]]  # (paths, from, to)
    staying: list[list[float]]  # (paths, states), for each step
    shortest: list[int]  # (states,): the fewest steps of a run
    evidence: float = 0.25  # how much a step's own scores count
    rarity: float = 0.25  # probabilities are divided by this power of their class's share


class Calibration(_Stored):
    temperature: float = Field(default=1.0, gt=0)
    label_threshold: float | None = None  # with several labels a video, the probability that names a class
    scales: dict[str, Scale]
    threshold: float | None = None  # None: never unknown
    novelty_spread: float = Field(default=1.0, gt=0)
    class_shares: tuple[float, ...] | None = None
    foreign_faults: tuple[str, ...] = ()  # faults of the picture that make it unknown, whatever else is found
    dynamics: Dynamics | None = None  # None: every change in a timeline costs the same
    sure_threshold: float | None = None  # the certainty above which an answer is sure; None: nothing is promised

    def apply(self, scores: RawScores, foreign: np.ndarray | bool = False) -> CalibratedScores:
        """`foreign` marks the samples that have one of the foreign faults."""
        multilabel = self.label_threshold is not None
        probabilities = as_probabilities(scores.logits.astype(np.float64) / self.temperature, multilabel)
        chosen = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1)[:, None]
        if self.label_threshold is not None:
            chosen |= probabilities > self.label_threshold
        total = entropy(probabilities, multilabel)
        novelty, limit = _combine(scores, self.scales), np.inf
        if self.threshold is not None:
            limit = self.threshold
            novelty = np.maximum(novelty, np.where(foreign, limit + _FOREIGN_EXCESS * self.novelty_spread, -np.inf))
        epistemic = None if scores.epistemic is None else scores.epistemic.clip(0, total)
        excess = (novelty - limit) / self.novelty_spread
        found = CalibratedScores(probabilities, chosen, novelty, excess, total, epistemic)
        if self.sure_threshold is None:
            return found
        return replace(found, sure=(found.certainty > self.sure_threshold) & ~found.unknown)


def fit_calibration(
    held_out: RawScores,
    targets: np.ndarray,
    reject_rate: float,
    multilabel: bool = False,
    weights: Mapping[str, float] | None = None,
    foreign: np.ndarray | bool = False,
    groups: np.ndarray | None = None,
    scales: dict[str, Scale] | None = None,
) -> Calibration:
    """From scores of samples that the classifier was not fitted on. Those marked `foreign` count as rejected.

    Without `groups`, the samples count as independent. `scales` are kept, where they were fitted on other samples.
    """

    def rule(novelty: np.ndarray) -> float | None:
        novelty = np.where(foreign, novelty.max(), novelty)
        return conformal_threshold(novelty, reject_rate, 1 if groups is None else design_effect(novelty, groups))

    calibration = _with_threshold(held_out, rule, scales or _fit_scales(held_out, weights))
    temperature = fit_temperature(held_out.logits, targets, multilabel)
    label_threshold = (
        best_label_threshold(as_probabilities(held_out.logits / temperature, True), targets) if multilabel else None
    )
    shares = tuple(((targets.sum(axis=0) + 1) / (len(targets) + 2)).tolist())
    return calibration.model_copy(
        update={"temperature": temperature, "label_threshold": label_threshold, "class_shares": shares}
    )


def calibrate_on_training(
    scores: RawScores, reject_rate: float, own_threshold: float | None, weights: Mapping[str, float] | None = None
) -> Calibration:
    """DEAR's rule, from the training videos themselves: it promises no rate, and leaves probabilities as they are."""
    if reject_rate and own_threshold is not None:
        return _with_threshold(scores, lambda _: own_threshold, _fit_scales(scores))
    return _with_threshold(
        scores, lambda novelty: percentile_threshold(novelty, reject_rate), _fit_scales(scores, weights)
    )


def _with_threshold(
    scores: RawScores, rule: Callable[[np.ndarray], float | None], scales: dict[str, Scale]
) -> Calibration:
    combined = _combine(scores, scales)
    return Calibration(scales=scales, novelty_spread=max(float(combined.std()), 1e-12), threshold=rule(combined))


def _fit_scales(scores: RawScores, weights: Mapping[str, float] | None = None) -> dict[str, Scale]:
    usable = {name: novelty for name, novelty in scores.novelty.items() if np.isfinite(novelty).all()}
    # A lone score keeps its own units, such as DEAR's u in 0..1.
    return {
        name: _standardising(novelty, (weights or {}).get(name, 1)) if len(usable) > 1 else Scale()
        for name, novelty in usable.items()
    }


def _standardising(novelty: np.ndarray, weight: float) -> Scale:
    spread = float(novelty.std())
    return Scale(centre=float(novelty.mean()), weight=weight / spread if spread > 1e-12 else 0.0)


def _combine(scores: RawScores, scales: dict[str, Scale]) -> np.ndarray:
    total = np.zeros(len(scores.logits))
    for name, scale in scales.items():
        total += np.nan_to_num((scores.novelty[name].astype(np.float64) - scale.centre) * scale.weight)
    return total
