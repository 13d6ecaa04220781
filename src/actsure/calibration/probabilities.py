"""Logits as probabilities: a softmax for one label a video, and a sigmoid for each class for several."""

import numpy as np
import scipy


def as_probabilities(logits: np.ndarray, multilabel: bool) -> np.ndarray:
    return scipy.special.expit(logits) if multilabel else softmax(logits)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the last axis. Importing scipy's would add a twentieth to the time of a first answer."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def log_loss(logits: np.ndarray, targets: np.ndarray, multilabel: bool) -> np.ndarray:
    """(..., classes) -> (...). The targets may be soft."""
    if multilabel:
        return -(targets * scipy.special.log_expit(logits) + (1 - targets) * scipy.special.log_expit(-logits)).sum(
            axis=-1
        )
    return -(targets * scipy.special.log_softmax(logits, axis=-1)).sum(axis=-1)


def entropy(probabilities: np.ndarray, multilabel: bool) -> np.ndarray:
    """In nats; with several labels, summed over the classes."""
    shares = np.concatenate([probabilities, 1 - probabilities], axis=-1) if multilabel else probabilities
    return 0 - (shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=-1)


def softened(targets: np.ndarray, logits: np.ndarray, multilabel: bool) -> np.ndarray:
    """As in Platt scaling, targets give up 1/(n + 2), or a few right answers would promise certainty."""
    doubt = 1 / (len(targets) + 2)
    rivals = ~targets if multilabel else softmax(np.where(targets, -np.inf, logits))
    return (1 - doubt) * targets + doubt * rivals


def fit_temperature(logits: np.ndarray, targets: np.ndarray, multilabel: bool = False) -> float:
    """The temperature of least log loss."""
    soft = softened(targets, logits, multilabel)
    best = scipy.optimize.minimize_scalar(
        lambda t: log_loss(logits / np.exp(t), soft, multilabel).sum(), bounds=(-5, 5), method="bounded"
    )
    return float(np.exp(best.x))


def fit_blend(logits: np.ndarray, targets: np.ndarray, multilabel: bool, least: np.ndarray | float = 0.0) -> np.ndarray:
    """Weights, each at least `least`, for a sum of several models' logits (models, samples, classes)."""
    soft = softened(targets, logits.mean(axis=0), multilabel)
    start = np.full(len(logits), 1 / len(logits))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        blended = np.tensordot(weights, logits, 1)
        slope = np.tensordot(logits, as_probabilities(blended, multilabel) - soft, 2)
        # A weak pull towards equal weights decides where the samples cannot.
        shift = weights - start
        return log_loss(blended, soft, multilabel).sum() + np.square(shift).sum(), slope + 2 * shift

    bounds = [(lowest, None) for lowest in np.broadcast_to(least, len(logits))]
    return scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x


def best_label_threshold(probabilities: np.ndarray, targets: np.ndarray) -> float:
    """The probability above which a class is named: that of the best F1 over all videos and classes."""
    order = np.argsort(-probabilities, axis=None, kind="stable")
    ranked = np.append(probabilities.ravel()[order], 0)
    best = np.argmax(np.cumsum(targets.ravel()[order]) / (np.arange(1, len(order) + 1) + targets.sum()))
    return float(ranked[best : best + 2].mean())
