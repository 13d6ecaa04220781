"""What the kernel model and the networks learn from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag
from sklearn.utils.extmath import randomized_svd

from actsure.methods.base import Weights
from actsure.methods.recordings.steps import Steps

# The inputs share this many principal components, and each has at least that many.
_COMPONENTS, MIN_COMPONENTS = 128, 32
_PROJECTION_STEPS = 5_000
_BALANCE = 0.3  # a step weighs its class's count to the power of minus this


@dataclass(frozen=True)
class LabelledSteps:
    steps: Steps
    input_of_column: np.ndarray
    targets: np.ndarray  # bool (steps, classes); a step that is not to be learnt from has none
    folds: np.ndarray  # (steps,); a negative one is never held out
    multilabel: bool
    step_seconds: float
    look_ahead_steps: int

    @property
    def is_labelled(self) -> np.ndarray:
        return np.asarray(self.targets.any(axis=1))

    @cached_property
    def is_telling(self) -> np.ndarray:
        """The held-out steps whose labels other folds have too. The rest can only be missed, so they tune nothing."""
        telling = self.is_labelled & (self.folds >= 0)
        for fold in np.unique(self.folds[telling]):
            telling &= (self.folds != fold) | ~self.targets[:, ~self.classes_without(fold)].any(axis=1)
        return telling

    def classes_without(self, fold: int) -> np.ndarray:
        return np.asarray(self.targets[self.folds != fold].any(axis=0))

    @property
    def telling_folds(self) -> list[int]:
        return np.unique(self.folds[self.is_telling]).tolist()

    def step_weights(self) -> np.ndarray:
        """Higher for rare classes, with a mean of 1; 0 for unlabelled steps."""
        by_class = self.targets.sum(axis=0).clip(min=1).astype(np.float32) ** -_BALANCE
        weights = (self.targets * by_class).max(axis=1)
        return weights / weights[self.is_labelled].mean()


def draw(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Indices without repeats, each as likely as its weight."""
    chances = weights / weights.sum(dtype=np.float64)
    return rng.choice(len(weights), min(count, int(np.count_nonzero(weights))), replace=False, p=chances)


def fit_projection(
    recordings: Sequence[np.ndarray], targets: np.ndarray, widths: Sequence[int], rng: np.random.Generator
) -> tuple[Weights, np.ndarray]:
    """Each input is standardised, reduced by PCA, half whitened, and given a total variance of 1.

    Also gives the input of each component. Rare classes are drawn more often, so that their directions are kept.
    """
    chances = (targets * targets.sum(axis=0).clip(min=1) ** -_BALANCE).max(axis=1)
    chosen = np.zeros(len(targets), dtype=bool)
    chosen[draw(chances, _PROJECTION_STEPS, rng)] = True
    masks = np.split(chosen, np.cumsum([len(rows) for rows in recordings])[:-1])
    sample = np.concatenate([rows[mask] for rows, mask in zip(recordings, masks, strict=True)], dtype=np.float64)
    mean, components, blocks = sample.mean(axis=0), max(_COMPONENTS // len(widths), MIN_COMPONENTS), []
    for x in np.split(sample - mean, np.cumsum(widths)[:-1], axis=1):
        # A column that hardly varies in training must not explode in use.
        spread = x.std(axis=0) + 0.3 * np.median(x.std(axis=0)) + 1e-4 * (x.std() or 1)
        x = x / spread
        _, singular, axes = randomized_svd(x, components, n_oversamples=16, n_iter=3, random_state=rng.integers(2**31))
        block = axes.T / np.sqrt(singular + 0.01 * singular[0] + 1e-12)
        size = math.sqrt((x @ block).var(axis=0).sum())
        blocks.append(block / spread[:, None] / (size if size > 1e-3 else math.inf))
    weights = {"projection.mean": mean.astype(np.float32), "projection.matrix": block_diag(*blocks).astype(np.float32)}
    return weights, np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
