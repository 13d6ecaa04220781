"""Logistic regression whose penalty is chosen on held-out groups.

The solver is not scikit-learn's, which fits several labels a video one class at a time: for the same answers, that
takes about 1.5 times as long with 157 classes. With one label the two are about level (benchmarks/logistic.py).
"""

import numpy as np
import scipy

from actsure.calibration.folds import split_by_group
from actsure.calibration.probabilities import as_probabilities, fit_temperature, log_loss
from actsure.methods.base import threads_for

# The inverse penalty C, for standardised features; the strongest penalty comes first.
_STRENGTHS = (0.003, 0.03, 0.3)
_SEARCH_FOLDS = 3
_SEARCH_SAMPLES = 5_000  # past this, one fold tells enough
_FEW = 8


def fit_logistic(
    x: np.ndarray, targets: np.ndarray, groups: np.ndarray, multilabel: bool, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The weight, (width, classes), and the bias."""
    centre, spread = x.mean(axis=0), steady_spread(x)
    x, basis = (x - centre) / spread, None
    with threads_for(x):
        if len(x) < x.shape[1]:  # the solution lies in the span of the samples
            basis, triangle = np.linalg.qr(x.T)
            x = triangle.T
        strengths = _STRENGTHS[: _best_strength(x, targets, groups, multilabel, seed) + 1]
        solution = _solve(x, targets, multilabel, strengths)[-1]
    weight = (solution[:-1] if basis is None else basis @ solution[:-1]) / spread[:, None]
    return np.ascontiguousarray(weight, np.float32), (solution[-1] - centre @ weight).astype(np.float32)


def _best_strength(x: np.ndarray, targets: np.ndarray, groups: np.ndarray, multilabel: bool, seed: int) -> int:
    splits = split_by_group(targets, groups, _SEARCH_FOLDS, seed)[: 1 if len(x) > _SEARCH_SAMPLES else None]
    if not splits:
        return 1
    truth = np.concatenate([targets[held] for _, held in splits])
    logits = np.concatenate(
        [
            [x[held] @ w[:-1] + w[-1] for w in _solve(x[kept], targets[kept], multilabel, _STRENGTHS)]
            for kept, held in splits
        ],
        axis=1,
    )  # (strengths, samples, classes)
    # Each is judged at its best temperature, which calibration will give it anyway.
    return int(
        np.argmin([log_loss(z / fit_temperature(z, truth, multilabel), truth, multilabel).sum() for z in logits])
    )


def _solve(x: np.ndarray, targets: np.ndarray, multilabel: bool, strengths: tuple[float, ...]) -> list[np.ndarray]:
    """Weights with the bias as a last row, (width + 1, classes), for each strength; each starts from the last."""
    counts, truth = targets.sum(axis=0), targets.astype(np.float32)
    shares = np.full((len(x), 1), 1 / len(x), dtype=np.float32)
    # With a handful of samples a class, holding one out would tip the balance against its own class.
    if not multilabel and np.median(counts) < _FEW:
        shares[:, 0] = 1 / (len(counts) * counts[targets.argmax(axis=1)])
    start = np.zeros((x.shape[1] + 1, len(counts)))
    prior = (shares * truth).sum(axis=0).clip(1e-6, 1 - 1e-6)
    start[-1] = np.log(prior / (1 - prior) if multilabel else prior)

    def loss(flat: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        w = flat.reshape(start.shape).astype(np.float32)
        logits = x @ w[:-1] + w[-1]
        errors = shares * (as_probabilities(logits, multilabel) - truth)
        value = (
            log_loss(logits, truth, multilabel).astype(np.float64) @ shares[:, 0]
            + penalty / 2 * np.square(w[:-1]).sum()
        )
        return value, np.vstack([x.T @ errors + penalty * w[:-1], errors.sum(axis=0)]).ravel().astype(np.float64)

    solutions = [start]
    for strength in strengths:
        options = {"maxiter": 150, "gtol": 1e-4, "ftol": 1e-6}
        found = scipy.optimize.minimize(
            loss, solutions[-1].ravel(), (1 / (strength * len(x)),), "L-BFGS-B", True, options=options
        )
        solutions.append(found.x.reshape(start.shape).astype(np.float32))
    return solutions[1:]


def steady_spread(x: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, drawn towards the typical one where there are few rows to tell."""
    variance = x.var(axis=0, dtype=np.float64)
    typical = np.median(variance[variance > 0]) if variance.any() else 1.0
    return np.sqrt((len(x) * variance + _FEW * typical) / (len(x) + _FEW)).astype(x.dtype)
