"""Kernel ridge regression on class indicators, whose held-out answers have a closed form."""

from collections.abc import Iterable

import numpy as np
import scipy

from actsure.calibration.probabilities import as_probabilities, log_loss, softened

# The constant term, which stands for an intercept.
_CONSTANT = 0.1


def kernel(cosines: np.ndarray, sharpness: float) -> np.ndarray:
    """A Gaussian kernel on the unit sphere, shifted to give 0 for unrelated samples and 1 for equal ones."""
    return np.expm1(sharpness * cosines) / np.expm1(sharpness) + _CONSTANT


def fit_exactly(
    gram: np.ndarray, targets: np.ndarray, groups: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, and each sample's outputs had its group been left out."""
    inverse = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram + penalty * np.eye(len(gram))), np.eye(len(gram)))
    coefficients, held_out = inverse @ targets, targets.astype(np.float64)
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        held_out[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], coefficients[rows])
    return coefficients, held_out


def fit_on_landmarks(gram: np.ndarray, batches: Iterable[tuple[np.ndarray, np.ndarray]], penalty: float) -> np.ndarray:
    """Nyström's fit. `gram` is the landmarks'; each batch has some samples' kernel with them, and their targets."""
    left, right = penalty * (gram.astype(np.float64) + 1e-4 * np.eye(len(gram))), np.zeros(1)
    for rows, targets in batches:
        exact = rows.astype(np.float64)
        left += exact.T @ exact
        right = right + exact.T @ targets
    return scipy.linalg.solve(left, right, assume_a="pos")


def fit_platt_scaling(outputs: np.ndarray, targets: np.ndarray, multilabel: bool) -> tuple[np.ndarray, np.ndarray]:
    """The slope and the offset that make outputs logits, and each sample's log loss with them."""
    soft = softened(targets, outputs, multilabel)

    def loss(scaling: np.ndarray) -> tuple[float, np.ndarray]:
        logits = scaling[0] * outputs + scaling[1]
        errors = as_probabilities(logits, multilabel) - soft
        return log_loss(logits, soft, multilabel).sum(), np.array([(errors * outputs).sum(), errors.sum()])

    scaling = scipy.optimize.minimize(loss, [10.0, -5.0], jac=True, method="L-BFGS-B", bounds=[(2, 50), (None, None)]).x
    return scaling, log_loss(scaling[0] * outputs + scaling[1], soft, multilabel)
