"""From labelled steps to the weights of `temporal`, and each step's held-out scores."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize

from actsure.calibration.folds import ALWAYS_TRAINED_ON, held_out_rows
from actsure.calibration.probabilities import as_probabilities, entropy, log_loss
from actsure.calibration.scores import RawScores
from actsure.core.progress import track
from actsure.core.results import BACKGROUND, HiddenAction
from actsure.core.settings.groups import REJECT_RATE, TemporalOptions
from actsure.methods.base import Samples, Splits, Task, Weights, nested
from actsure.methods.recordings.hiding import fit_novelty, outcome
from actsure.methods.recordings.kernel import fit_kernel
from actsure.methods.recordings.labelled import LabelledSteps, fit_projection
from actsure.methods.recordings.members import network_logits
from actsure.methods.recordings.network import fit_network
from actsure.methods.recordings.novelty import Neighbourhood
from actsure.methods.recordings.steps import Steps, StepTable
from actsure.methods.recordings.temporal import NOVELTY, blended, project, raw_scores
from actsure.metrics.segments import bout_lengths

# The networks are kept if the first cuts its fold's loss by this share.
_MIN_GAIN = 0.02
_BLEND_STEPS, _BLEND_VALUES = 50_000, 1_000_000  # at most; a step has a value for each class


def fit_steps(
    task: Task, samples: Samples, splits: Splits, options: TemporalOptions
) -> tuple[Weights, list[RawScores], dict[str, HiddenAction]]:
    """Also gives each fold's scores, whose blend is fitted without that fold too; and how hidden actions fared."""
    table, rng = samples.features, np.random.default_rng(options.seed)
    assert isinstance(table, StepTable)
    targets, folds = samples.targets & (samples.groups >= 0)[:, None], np.full(len(table), ALWAYS_TRAINED_ON)
    for fold, (_, held) in enumerate(splits):
        folds[held] = fold
    weights, input_of_column = fit_projection(table.rows, targets, [*table.widths.values()], rng)
    rows, seconds, ahead = [project(own, weights) for own in table.rows], table.step_seconds, options.look_ahead_seconds
    look_ahead = 10**9 if ahead is None else int(ahead / seconds + 1e-6)
    data = LabelledSteps(Steps.join(rows), input_of_column, targets, folds, task.multilabel, seconds, look_ahead)
    bouts = zip(task.classes, bout_lengths(np.split(samples.targets, table.firsts[1:-1])), strict=True)
    medians = [seconds * float(np.median(own)) for label, own in bouts if label != BACKGROUND]
    kernel, _, kernel_outputs, distances = fit = fit_kernel(data, float(np.median(medians)), rng)
    weights |= nested("kernel", asdict(kernel) | {"landmarks": kernel.landmarks.astype(np.float16)})
    networks, outputs = _fit_networks(data, rows, kernel_outputs, min(medians), rng, are_tried=options.networks)

    def blend_without(fold: int | None) -> Weights:
        others = data.is_telling & (folds != fold)
        scored = others if others.any() else data.is_telling
        blend, _ = _fit_blend(outputs, data, scored if scored.any() else data.is_labelled)
        return blend | {"distances": _usual_and_far(distances[scored, 0], targets[scored])}

    blends = [blend_without(fold) for fold in range(len(splits))]
    around, is_action = Neighbourhood.of(seconds, look_ahead), np.not_equal(task.classes, BACKGROUND)
    doubts = entropy(as_probabilities(blended(final := blend_without(None), outputs), task.multilabel), task.multilabel)
    novelty, signs, trials = fit_novelty(data, rows, fit, doubts, is_action, around, rng)
    rate = REJECT_RATE if options.reject_rate is None else options.reject_rate
    hidden = {task.classes[each.action]: outcome(each, trials, rate) for each in trials if rate}
    scores = [
        raw_scores(blend | novelty, outputs[:, held], distances[held, 0], signs[held], task.multilabel)
        for blend, (_, held) in zip(blends, splits, strict=True)
    ]
    if novelty:
        parts = np.zeros((2, len(table)))
        parts[:, held_out_rows(splits)] = [*RawScores.join(scores).novelty.values()]
        whole = np.concatenate([around.levelled(*own) for own in np.split(parts, table.firsts[1:-1], axis=1)])
        scores = [RawScores(own.logits, {NOVELTY: whole[held]}) for own, (_, held) in zip(scores, splits, strict=True)]
    return weights | networks | final | novelty, scores, hidden


def _fit_networks(
    data: LabelledSteps,
    rows: Sequence[np.ndarray],
    kernel_outputs: np.ndarray,
    shortest_bout_seconds: float,
    rng: np.random.Generator,
    *,
    are_tried: bool,
) -> tuple[Weights, np.ndarray]:
    """Also gives the members' held-out outputs: the kernel model's, and theirs if they are kept."""
    weights, outputs = Weights(), np.stack([kernel_outputs, np.zeros_like(kernel_outputs)])
    networks, bounds = [], list(pairwise([0, *np.cumsum([len(each) for each in rows])]))
    folds = dict.fromkeys([*data.telling_folds, *np.unique(data.folds[data.folds >= 0]).tolist()])
    for fold in track([*folds] if are_tried and data.telling_folds else [], "Training", unit="network"):
        networks.append(fit_network(data, fold, shortest_bout_seconds, rng) | {"classes": data.classes_without(fold)})
        for recording, (start, stop) in zip(rows, bounds, strict=True):
            if (held := data.folds[start:stop] == fold).any():
                outputs[1, start:stop][held] = network_logits(recording, networks[-1])[held]
        if len(networks) == 1:
            scored = data.is_telling & (data.folds == fold)
            alone, both = (_fit_blend(outputs[:count], data, scored)[1] for count in (1, 2))
            if both > (1 - _MIN_GAIN) * alone:
                networks.clear()
                break
    for number, network in enumerate(networks):
        weights |= nested(f"networks.{number}", network)
    return weights, outputs[: 1 + bool(networks)]


def _usual_and_far(distances: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """How far from the nearest landmark a known step lies, as a rule and at most, by these held-out ones."""
    if not len(distances):
        return np.array([0.0, 1.0])  # each step is its own landmark; the scales put two steps about 1 apart
    # A rare action may lie far from everything else, and is still known.
    known = [distances[column] for column in targets.T if column.any()]
    far = max(np.quantile(distances, 0.99), *(np.quantile(own, 0.75) for own in known))
    return np.array([np.median(distances), far])


def _fit_blend(outputs: np.ndarray, data: LabelledSteps, scored: np.ndarray) -> tuple[Weights, float]:
    """A weight for each member and a bias for each class, which also calibrate; and their loss."""
    steps = np.flatnonzero(scored)
    steps = steps[:: 1 + len(steps) // min(_BLEND_STEPS, _BLEND_VALUES // outputs.shape[2])]
    outputs, targets, members = outputs[:, steps].astype(np.float64), data.targets[steps], len(outputs)
    if not data.multilabel:
        outputs -= outputs.mean(axis=2, keepdims=True)
    shrinkage = 0.1 * targets.mean(axis=0) * (1 - targets.mean(axis=0)) * (not data.multilabel) + 1e-4

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logits, bias = np.tensordot(values[:members], outputs, 1) + values[members:], values[members:]
        errors = (as_probabilities(logits, data.multilabel) - targets) / len(steps)
        gradient = np.append(np.tensordot(outputs, errors, 2), errors.sum(axis=0) + 2 * shrinkage * bias)
        return log_loss(logits, targets, data.multilabel).mean() + shrinkage @ bias**2, gradient

    start = 1 / (outputs.std(axis=(1, 2)) + 1e-3)
    # A class that no held-out step has gets no bias, which would silence it.
    bounds = [(0, 4 * weight) for weight in start] + [(-30, 30) if count else (0, 0) for count in targets.sum(axis=0)]
    found = minimize(loss, np.append(start, np.zeros(targets.shape[1])), jac=True, bounds=bounds, tol=1e-6)
    return {"blend.weights": found.x[:members], "blend.bias": found.x[members:]}, float(found.fun)
