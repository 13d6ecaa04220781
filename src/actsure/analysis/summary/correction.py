"""A share of time, corrected by a person's labels at random moments, with its 95% interval."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

Floats = NDArray[np.float64]


def clopper_pearson(hits: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    """The exact 95% interval of a binomial rate. With no trials it is 0 to 1."""
    hits, misses = np.asarray(hits), np.subtract(trials, hits)
    low = np.where(hits > 0, betaincinv(np.maximum(hits, 1), misses + 1, 0.025), 0.0)
    return low, np.where(misses > 0, betaincinv(hits + 1, np.maximum(misses, 1), 0.975), 1.0)


def corrected_share(share: ArrayLike, counts: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """The estimate and its bounds. `counts[..., f, y]` is how many checks the timeline calls f and the person y.

    Prediction-powered inference (Angelopoulos et al., 2023) estimates mean(y) + w (share - mean(f)), and PPI++ takes
    w = cov(y, f) / var(f). The share is of all the time, so it has no sampling error. For answers of 0 and 1, w is
    a - b, the rates of y = 1 among the checks with f = 1 and with f = 0, and the estimate is share a + (1 - share) b.

    Given how many checks have f = 1, a and b are independent binomial rates, so bounds on them allow for w being
    estimated too. Their exact bounds are added in quadrature (Zou and Donner's MOVER). Unlike a normal interval, this
    keeps its width when no check disagrees. A rate with no checks is taken as the timeline says for the estimate, and
    at its worst for each bound.

    (...,), (..., 2, 2) -> three of (...,)
    """
    share, counts = np.asarray(share, dtype=float), np.asarray(counts)
    weights = np.stack([1 - share, share], axis=-1)  # (..., 2), by f
    hits, trials = counts[..., 1], counts.sum(axis=-1)
    lower, upper = clopper_pearson(hits, trials)

    def rates(unchecked: ArrayLike) -> Floats:
        return np.where(trials > 0, hits / np.maximum(trials, 1), unchecked)

    estimate = (weights * rates([0, 1])).sum(axis=-1)
    low = (weights * rates(0)).sum(axis=-1) - np.linalg.norm(weights * (rates(0) - lower), axis=-1)
    high = (weights * rates(1)).sum(axis=-1) + np.linalg.norm(weights * (upper - rates(1)), axis=-1)
    return estimate.clip(0, 1), low.clip(0, 1), high.clip(0, 1)
