"""The two kinds of model that `temporal` blends."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from actsure.methods.base import Weights
from actsure.methods.recordings.context import stage_logits
from actsure.methods.recordings.steps import Steps, batches

_NEIGHBOURS = 5


@dataclass(frozen=True)
class KernelModel:
    """Ridge regression on Gaussian similarities of a step's context to that of landmark steps (Nyström's method)."""

    edges: np.ndarray  # of the stretches of context, in steps
    scales: np.ndarray  # (stretches, columns)
    landmarks: np.ndarray  # (landmarks, stretches * columns)
    coefficients: np.ndarray  # (landmarks + 1, classes); the last row is the intercept
    near_steps: np.ndarray  # on either side of a step, which count in its distance

    def similarities(self, steps: Steps, wanted: np.ndarray) -> np.ndarray:
        """(wanted, landmarks + 1); the last column is 1."""
        points = (steps.context(wanted, self.edges) * self.scales).reshape(len(wanted), -1)
        kernel = np.exp(-self._to_landmarks(points).clip(max=30))  # subnormal numbers are slow
        return np.pad(kernel, [(0, 0), (0, 1)], constant_values=1)

    def outputs(self, steps: Steps, wanted: np.ndarray) -> np.ndarray:
        return np.concatenate([self.similarities(steps, batch) @ self.coefficients for batch in batches(wanted)])

    def distances(self, steps: Steps, wanted: np.ndarray) -> np.ndarray:
        """From each step's `near_points` to the landmarks that the model uses, (wanted, 2).

        They are that to the nearest, and the mean square to the nearest few.
        """
        found = []
        for batch in batches(wanted):
            squares = self._to_near_landmarks(self.near_points(steps, batch))
            found.append(np.column_stack([np.sqrt(squares.min(axis=1, initial=1e12).clip(min=0)), of_nearest(squares)]))
        return np.concatenate(found)

    def near_points(self, steps: Steps, wanted: np.ndarray) -> np.ndarray:
        """Each step with its next neighbours, without the further context."""
        points = steps.context(wanted, self.edges[self._near[0] : self._near[-1] + 2]) * self.scales[self._near]
        return np.asarray(points.reshape(len(wanted), -1))

    @property
    def _near(self) -> np.ndarray:
        return np.flatnonzero((self.edges[:-1] >= -self.near_steps) & (self.edges[1:] <= self.near_steps + 1))

    @cached_property
    def _to_landmarks(self) -> "SquaredDistances":
        return SquaredDistances(self.landmarks)

    @cached_property
    def _to_near_landmarks(self) -> "SquaredDistances":
        used = self.landmarks.reshape(-1, *self.scales.shape)[self.coefficients[:-1].any(axis=1)][:, self._near]
        return SquaredDistances(used.reshape(len(used), self.scales[self._near].size))


class SquaredDistances:
    """To fixed points, whose lengths are kept, since a stream asks again every few steps."""

    def __init__(self, others: np.ndarray) -> None:
        self._others, self._lengths = others, np.einsum("ij,ij->i", others, others)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", points, points)[:, None] + self._lengths - 2 * points @ self._others.T


def of_nearest(squares: np.ndarray) -> np.ndarray:
    """The mean of the few smallest in each row; infinite where there are not so many."""
    if squares.shape[1] < _NEIGHBOURS:
        return np.full(len(squares), np.inf)
    return np.asarray(np.partition(squares, _NEIGHBOURS - 1, axis=1)[:, :_NEIGHBOURS].mean(axis=1).clip(min=0))


def network_logits(rows: np.ndarray, weights: Weights) -> np.ndarray:
    """One stage of MS-TCN, which learnt from every `stride`th step and answers at each."""
    stride = int(weights["stride"])
    return stage_logits(Steps.join([rows]).recent_means(stride), weights, stride * weights["taps"])
