"""Weighing the signs of a new action, by hiding the model's own actions in turn.

A small model stands in for the one without each action and fold: kernel ridge regression on the landmarks alone.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from actsure.core.results import HiddenAction
from actsure.methods.base import Weights, nested
from actsure.methods.recordings.kernel import PENALTY, KernelFit
from actsure.methods.recordings.labelled import LabelledSteps, draw
from actsure.methods.recordings.members import KernelModel, SquaredDistances, of_nearest
from actsure.methods.recordings.novelty import SPREAD, Neighbourhood, signs_of
from actsure.methods.recordings.steps import Steps
from actsure.metrics.open_set import auroc

# A sign that hardly varies in training must not explode in use.
_LEAST_SPREADS = np.array([0.2, 0.1, 0.1, 0.2])  # of the entropy, and of each sign
_LEAST_SQUARE = 0.25  # as a share of the usual one to the steps that were learnt from
_PROBES, _LEAST_PROBES, _MOST_HIDDEN = 3_000, 10, 6
_USUAL, _SHRINKAGE = np.array([0.7, 0.0, 0.1]), 0.02
_LOWEST_THRESHOLDS = 0.5, 3.0


@dataclass(frozen=True)
class Trial:
    """One action is hidden."""

    action: int
    signs: np.ndarray  # (probes, signs), standardised on the known ones
    is_hidden: np.ndarray


def fit_novelty(
    data: LabelledSteps,
    rows: Sequence[np.ndarray],
    fit: KernelFit,
    entropies: np.ndarray,
    is_action: np.ndarray,
    around: Neighbourhood,
    rng: np.random.Generator,
) -> tuple[Weights, np.ndarray, list[Trial]]:
    """Also gives each step's held-out signs. All are empty unless an action can be hidden with another left."""
    nothing = Weights(), np.empty((len(entropies), 0)), list[Trial]()
    if is_action.sum() < 2 or len(is_action) < 3 or not data.is_telling.any():
        return nothing
    least = _LEAST_SQUARE * float(np.median(fit.distances[data.is_telling, 1].clip(1e-6, 1e6)))
    to_own = np.concatenate([around.distances(fit.model, Steps.join([own]), np.arange(len(own))) for own in rows])
    if not (trials := [*_hide_actions(data, fit.model, fit.landmarks, is_action, to_own, least, rng)]):
        return nothing
    signs = signs_of(fit.outputs, is_action, fit.distances[:, 1], to_own, least)
    by_recording = [*map(around.smoothed, np.split(signs, np.cumsum([len(own) for own in rows])[:-1]))]
    signs, recurrence = (
        np.concatenate(by_recording),
        np.concatenate([around.centred(own[:, -1]) for own in by_recording]),
    )
    known, weights = np.column_stack([entropies, signs[:, :-1], recurrence])[data.is_telling], weigh(trials)
    shares = np.array([weights[0] / 2, weights[0] / 2, *weights[1:]])  # the entropy takes half of doubt's
    stored = {
        "centres": known.mean(axis=0),
        "weights": SPREAD * shares / np.maximum(known.std(axis=0), _LEAST_SPREADS),
        "lowest_threshold": np.array(SPREAD * _lowest_threshold(trials, weights)),
        "around": np.array(astuple(around)),
        "least": np.array(least),
    }
    return nested("novelty", stored), signs, trials


def _hide_actions(
    data: LabelledSteps,
    kernel: KernelModel,
    landmarks: np.ndarray,
    is_action: np.ndarray,
    to_own: np.ndarray,
    least: float,
    rng: np.random.Generator,
) -> Iterator[Trial]:
    """The commonest. `landmarks` are the kernel model's steps."""
    probes = draw(data.is_telling.astype(float), _PROBES, rng)
    among, similarities = (kernel.similarities(data.steps, steps)[:, :-1] for steps in (landmarks, probes))
    squares = SquaredDistances(kernel.near_points(data.steps, landmarks))(kernel.near_points(data.steps, probes))
    targets, folds, counts = data.targets[landmarks].astype(np.float32), data.folds[probes], data.targets[probes].sum(0)
    for action in np.argsort(-counts * is_action, kind="stable")[: min(_MOST_HIDDEN, is_action.sum())].tolist():
        others, signs = np.arange(len(is_action)) != action, np.full((len(probes), len(_USUAL)), np.nan)
        for fold in np.unique(folds):
            kept, held = (data.folds[landmarks] != fold) & (targets[:, action] == 0), folds == fold
            if (known := targets[np.ix_(kept, others)]).any(axis=0).sum() > 1:
                outputs = _ridge(among[np.ix_(kept, kept)], known, similarities[np.ix_(held, kept)])
                to_learnt = of_nearest(squares[np.ix_(held, kept)])
                own = signs_of(outputs, is_action[others], to_learnt, to_own[probes[held]], least)
                signs[held] = own - np.median(own, axis=0)  # as each recording is levelled
        scored = ~np.isnan(signs[:, 0])
        signs, is_hidden = signs[scored], data.targets[probes[scored], action]
        if min(is_hidden.sum(), (~is_hidden).sum()) >= _LEAST_PROBES:
            spreads = np.maximum(signs[~is_hidden].std(axis=0), _LEAST_SPREADS[1:])
            yield Trial(action, (signs - signs[~is_hidden].mean(axis=0)) / spreads, is_hidden)


def _ridge(among: np.ndarray, targets: np.ndarray, similarities: np.ndarray) -> np.ndarray:
    """With a free intercept, as the kernel model has."""
    gram = among + np.float32(PENALTY) * np.eye(len(among), dtype=np.float32)
    solved = solve(gram, np.pad(targets, [(0, 0), (0, 1)], constant_values=1), assume_a="pos")
    intercept = solved[:, :-1].sum(axis=0) / solved[:, -1].sum()
    return np.asarray(similarities @ (solved[:, :-1] - solved[:, -1:] * intercept) + intercept)


def weigh(trials: Collection[Trial]) -> np.ndarray:
    """Of unit length, by logistic regression in which each trial counts alike, and so do its two sides."""
    if not trials:
        return np.asarray(_USUAL / np.linalg.norm(_USUAL))
    x, y = np.vstack([each.signs for each in trials]), np.concatenate([each.is_hidden for each in trials])
    shares = np.concatenate([1 / np.bincount(each.is_hidden)[1 * each.is_hidden] for each in trials]) / len(trials) / 2

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logits, drift = x @ values[:-1] + values[-1], values[:-1] - _USUAL
        errors = shares * (expit(logits) - y)
        total = _SHRINKAGE * drift @ drift - shares @ log_expit(np.where(y, logits, -logits))
        return total, np.append(errors @ x + 2 * _SHRINKAGE * drift, errors.sum())

    bounds = [(0.05, None), (0, None), (0, None), (None, None)]
    weights = minimize(loss, np.append(_USUAL, 0), jac=True, bounds=bounds).x[:-1]
    return np.asarray(weights / np.linalg.norm(weights))


def _lowest_threshold(trials: Collection[Trial], weights: np.ndarray) -> float:
    """It catches two thirds of a hidden action. Where that stands far out, less than the reject rate is enough."""
    needed = np.median([np.quantile(each.signs[each.is_hidden] @ weights, 1 / 3) for each in trials])
    return float(np.clip(needed, *_LOWEST_THRESHOLDS))


def outcome(trial: Trial, trials: Collection[Trial], reject_rate: float) -> HiddenAction:
    """With the weights that the other trials give."""
    novelty = trial.signs @ weigh([each for each in trials if each is not trial])
    known, hidden = novelty[~trial.is_hidden], novelty[trial.is_hidden]
    return HiddenAction(auroc(trial.is_hidden, novelty), float(np.mean(hidden > np.quantile(known, 1 - reject_rate))))
