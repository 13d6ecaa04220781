"""Novelty as distance from the known classes (Lee et al., NeurIPS 2018)."""

import numpy as np
import scipy

from actsure.methods.base import Task, Weights


def fit_mahalanobis(x: np.ndarray, targets: np.ndarray) -> Weights:
    """The class means of unit-length features, under one shrunken covariance."""
    from sklearn.covariance import ledoit_wolf

    x = unit_length(x)
    means = np.stack([x[members].mean(axis=0) for members in targets.T])
    covariance, _ = ledoit_wolf(x - means[targets.argmax(axis=1)], assume_centered=True)
    # With one or two samples a class, even the shrunken covariance is singular.
    covariance += (1e-3 * covariance.diagonal().mean() + 1e-9) * np.eye(len(covariance))
    upper = scipy.linalg.cholesky(covariance.astype(np.float64))
    whitening = scipy.linalg.solve_triangular(upper, np.eye(len(upper))).astype(np.float32, order="C")  # as when loaded
    return {"mahalanobis.whitening": whitening, "mahalanobis.means": means.astype(np.float32) @ whitening}


def with_means(weights: Weights, x: np.ndarray, targets: np.ndarray) -> Weights:
    """With the means of further classes, under the same covariance."""
    means = (targets / targets.sum(axis=0).clip(min=1)).T @ unit_length(x) @ weights["mahalanobis.whitening"]
    return weights | {"mahalanobis.means": np.concatenate([weights["mahalanobis.means"], means], dtype=np.float32)}


def mahalanobis_distance(x: np.ndarray, weights: Weights) -> np.ndarray:
    """To the nearest class mean."""
    points, means = unit_length(x) @ weights["mahalanobis.whitening"], weights["mahalanobis.means"].astype(np.float64)
    nearest = means[(np.square(means).sum(axis=1) - 2 * points @ means.T).argmin(axis=1)]
    return np.linalg.norm(points - nearest, axis=1)


def check_mahalanobis(weights: Weights, task: Task) -> None:
    if weights["mahalanobis.means"].shape != (len(task.classes), task.width):
        raise ValueError("the class means do not fit the task")


def unit_length(x: np.ndarray) -> np.ndarray:
    return x / np.linalg.norm(x, axis=-1, keepdims=True).clip(min=1e-12)
