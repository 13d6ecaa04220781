"""Agreement, calibration and average precision."""

import numpy as np
from numpy.typing import ArrayLike


def cohen_kappa(first: ArrayLike, second: ArrayLike, weights: ArrayLike | None = None) -> float:
    """Cohen's kappa: 1 - observed disagreement / the disagreement expected from each rater's shares.

    Each rater gives a category to each item, and `weights` says how much an item counts, such as its seconds.
    It has no value where both give one and the same category to everything.
    """
    first, second = np.asarray(first), np.asarray(second)
    weights = np.ones(first.shape) if weights is None else np.asarray(weights, dtype=float)
    if first.ndim != 1 or not first.shape == second.shape == weights.shape:
        raise ValueError(f"Kappa needs lists of one length, not {first.shape}, {second.shape} and {weights.shape}.")
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise ValueError("Kappa needs finite weights of 0 or more.")
    first, second, weights = (each[weights > 0] for each in (first, second, weights))
    categories, ids = np.unique(np.concatenate([first, second]), return_inverse=True)
    if len(categories) < 2:
        raise ValueError("Kappa needs at least two categories in use.")
    ids, shares = ids.reshape(2, -1), weights / weights.sum()
    first_shares, second_shares = (np.bincount(own, shares, len(categories)) for own in ids)
    return float(1 - shares[ids[0] != ids[1]].sum() / (first_shares @ (1 - second_shares)))


def kappa_or_none(first: ArrayLike, second: ArrayLike, weights: ArrayLike | None = None) -> float | None:
    try:
        return cohen_kappa(first, second, weights)
    except ValueError:
        return None


BINS = 15


def expected_calibration_error(correct: ArrayLike, confidence: ArrayLike, *, bins: int = BINS) -> float:
    """The gap between accuracy and mean confidence in equal bins, weighted by each bin's share of videos.

    A bin is open below and closed above, as in DEAR; a confidence of 0 joins the first.
    (videos,), (videos,) -> float
    """
    hits, claims = np.asarray(correct, dtype=bool), np.asarray(confidence, dtype=float)
    if hits.ndim != 1 or hits.shape != claims.shape or not hits.size:
        raise ValueError("correct and confidence need one value a video each, and at least one video.")
    if not np.all((claims >= 0) & (claims <= 1)):
        raise ValueError("Every confidence must lie in 0..1.")
    if bins < 1:
        raise ValueError("bins must be at least 1.")
    return float(np.abs(np.bincount(bin_of(claims, bins), weights=hits - claims)).sum() / hits.size)


def bin_of(confidence: np.ndarray, bins: int = BINS) -> np.ndarray:
    return np.searchsorted(np.arange(1, bins) / bins, confidence, side="left")


def mean_average_precision(present: ArrayLike, scores: ArrayLike) -> float:
    """Charades' mAP: the precision at each positive video, averaged per class and then over classes.

    Nothing is interpolated, and tied videos keep their order, where scikit-learn would pool them.
    Videos with no action and classes with no video are left out.
    (videos, classes), (videos, classes) -> float
    """
    truth, values = np.asarray(present, dtype=bool), np.asarray(scores, dtype=float)
    if truth.ndim != 2 or truth.shape != values.shape:
        raise ValueError("present and scores must both have the shape (videos, classes).")
    if not truth.any() or np.isnan(values).any():
        raise ValueError("mAP needs at least one action that is present, and scores without NaN.")
    kept = np.ix_(truth.any(axis=1), truth.any(axis=0))
    hits = np.take_along_axis(truth[kept], np.argsort(-values[kept], axis=0, kind="stable"), axis=0)
    precision = hits.cumsum(axis=0) / np.arange(1, len(hits) + 1)[:, None]
    return float(precision.mean(axis=0, where=hits).mean())
