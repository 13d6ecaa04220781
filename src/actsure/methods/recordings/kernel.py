"""Fitting the kernel model. It sees every labelled step, in time and memory that grow in step with their number."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from actsure.methods.recordings.labelled import LabelledSteps, draw
from actsure.methods.recordings.members import KernelModel
from actsure.methods.recordings.steps import batches

_LANDMARKS, PENALTY = 1_500, 0.3
_NEAR_SECONDS = 0.4
# Context reaches this many seconds, or this many typical bouts if that is more, up to a limit in steps.
_CONTEXT_SECONDS, _CONTEXT_BOUTS, _MAX_DOUBLINGS = 12.0, 2, 10
# The scales take so many updates, each of which fits on some steps and scores on others.
_UPDATES, _FITTED_STEPS, _SCORED_STEPS = 40, 600, 300


class KernelFit(NamedTuple):
    model: KernelModel  # of all the data
    landmarks: np.ndarray  # their steps
    # Of each step, from a model without its fold.
    outputs: np.ndarray
    distances: np.ndarray


def fit_kernel(data: LabelledSteps, bout_seconds: float, rng: np.random.Generator) -> KernelFit:
    weights, edges = data.step_weights(), context_edges(data, bout_seconds)
    scales, chosen = _learn_scales(data, weights, edges, rng), draw(weights, _LANDMARKS, rng)
    landmarks = (data.steps.context(chosen, edges) * scales).reshape(len(chosen), -1)
    landmarks = landmarks.astype(np.float16).astype(np.float32)  # as they are stored
    near_steps = np.array([int(_NEAR_SECONDS / data.step_seconds + 1e-3)])
    model = KernelModel(edges, scales, landmarks, np.empty(0), near_steps)
    among, size, classes = model.similarities(data.steps, chosen), len(chosen) + 1, data.targets.shape[1]
    centre = np.append(among.mean(axis=0)[:-1], np.float32(0))  # centred sums keep their precision in float32
    grams, moments = {}, {}
    for fold in np.unique(data.folds).tolist():
        grams[fold], moments[fold] = np.zeros((size, size)), np.zeros((size, classes))
        for batch in batches(np.flatnonzero((data.folds == fold) & (weights > 0))):
            roots = np.sqrt(weights[batch, None])
            x = (model.similarities(data.steps, batch) - centre) * roots
            grams[fold] += x.T @ x
            moments[fold] += x.T @ (data.targets[batch] * roots)
    gram = sum(grams.values()) + PENALTY * np.pad(among[:, :-1], (0, 1)) + 1e-3 * np.eye(size)

    def without(fold: int | None) -> KernelModel:
        kept, coefficients = np.append(data.folds[chosen] != fold, True), np.zeros((size, classes), np.float32)
        left, right = gram - grams.get(fold, 0), np.sum([*moments.values()], axis=0) - moments.get(fold, 0)
        coefficients[kept] = np.linalg.solve(left[np.ix_(kept, kept)], right[kept])
        coefficients[-1] -= centre @ coefficients
        return replace(model, coefficients=coefficients)

    final, outputs, distances = without(None), np.zeros(data.targets.shape, np.float32), np.zeros((len(data.steps), 2))
    for fold in grams:
        own, steps = without(fold) if fold >= 0 else final, np.flatnonzero(data.folds == fold)
        outputs[steps], distances[steps] = own.outputs(data.steps, steps), own.distances(data.steps, steps)
    return KernelFit(final, chosen, outputs, distances)


def context_edges(data: LabelledSteps, bout_seconds: float) -> np.ndarray:
    """The step itself, and stretches of doubling length on either side."""
    if not data.telling_folds:  # nothing could weigh the context, and it would drown the step itself
        return np.array([0, 1])
    steps = max(_CONTEXT_SECONDS, _CONTEXT_BOUTS * bout_seconds) / data.step_seconds
    reach = 2 ** np.arange(1, np.clip(round(math.log2(steps + 2)), 2, _MAX_DOUBLINGS) + 1) - 2
    return np.unique([*-reach, *np.minimum(reach, data.look_ahead_steps) + 1])


def _learn_scales(data: LabelledSteps, weights: np.ndarray, edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A weight for each input times one for each stretch, by descending the error of small fits on held-out folds."""
    variance = data.steps.context(draw(weights, 1_000, rng), edges).var(axis=0).sum()
    by_input = torch.zeros(int(data.input_of_column.max()) + 1, requires_grad=True)
    by_stretch = torch.zeros(len(edges) - 1, 1, requires_grad=True)

    def scales() -> torch.Tensor:
        return math.sqrt(0.5 / (variance + 1e-9)) * (by_input[data.input_of_column] + by_stretch).exp()

    optimiser, folds = torch.optim.Adam([by_input, by_stretch], lr=0.04), data.telling_folds
    scorable = weights * data.is_telling
    for fold in np.resize(folds, _UPDATES if folds else 0):
        fitted = draw(weights * (data.folds != fold), _FITTED_STEPS, rng)
        both, count = np.append(fitted, draw(scorable * (data.folds == fold), _SCORED_STEPS, rng)), len(fitted)
        points = (torch.from_numpy(data.steps.context(both, edges)) * scales()).flatten(1)
        squares = points.square().sum(dim=1)
        kernel = (2 * (points @ points[:count].T) - squares[:, None] - squares[:count]).clamp(-30, 0).exp()
        targets = torch.from_numpy(data.targets[both]).float()
        targets -= targets[:count].mean(dim=0)
        coefficients = torch.linalg.solve(kernel[:count] + PENALTY * torch.eye(count), targets[:count])
        optimiser.zero_grad()
        (kernel[count:] @ coefficients - targets[count:]).square().mean().backward()
        optimiser.step()
    return scales().detach().numpy()
