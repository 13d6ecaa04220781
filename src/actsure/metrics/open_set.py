"""Recognition with rejection, scored as DEAR does (Bao, Yu and Kong, ICCV 2021).

K is the number of known classes, and C of unknown ones.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score, roc_curve


@dataclass(frozen=True)
class OpennessPoint:
    """Macro-F1 with so many unknown classes: its mean and standard deviation over the draws of classes."""

    unknown_classes: int
    openness: float
    macro_f1: float
    spread: float


@dataclass(frozen=True)
class OpenMacroF1:
    """The curve's `macro_f1` and `spread`, each averaged with openness as the weight."""

    mean: float
    spread: float
    curve: tuple[OpennessPoint, ...]


def openness(known_classes: int, unknown_classes: int) -> float:
    """1 − √(2K / (2K + C)): 0 for a closed set, towards 1 as unknown classes are added."""
    if known_classes < 1 or unknown_classes < 0:
        raise ValueError("Openness needs at least one known class, and zero or more unknown ones.")
    return 1 - math.sqrt(2 * known_classes / (2 * known_classes + unknown_classes))


def open_set_confusion(
    truth: ArrayLike, predicted: ArrayLike, rejected: ArrayLike, *, known_classes: int
) -> NDArray[np.int64]:
    """Counts of videos by true class (rows) and answer (columns, the last being "rejected").

    `predicted` holds ids below K. `truth` holds those too, and K, K + 1, ... for the unknown classes.
    (videos,), (videos,), (videos,) -> (K + C, K + 1)
    """
    rows, guesses, refused = np.asarray(truth), np.asarray(predicted), np.asarray(rejected, dtype=bool)
    if rows.ndim != 1 or not rows.shape == guesses.shape == refused.shape:
        raise ValueError("truth, predicted and rejected need one value a video each.")
    columns = np.where(refused, known_classes, guesses)
    if np.any(rows < 0) or np.any(columns < 0) or np.any(guesses[~refused] >= known_classes):
        raise ValueError("Class ids start at 0, and predicted ones must lie below known_classes.")
    counts = np.zeros((max(known_classes, int(rows.max(initial=-1)) + 1), known_classes + 1), dtype=np.int64)
    np.add.at(counts, (rows, columns), 1)
    return counts


def open_macro_f1(confusion: ArrayLike, *, draws: int = 10, seed: int = 0) -> OpenMacroF1:
    """Open maF1 from the counts of `open_set_confusion`.

    For each n from 0 to C, the known videos are pooled `draws` times with those of n unknown classes drawn
    at random, and macro-F1 is taken with "unknown" as one more class. Unknown rows with no video are skipped.
    """
    counts = np.asarray(confusion)
    if counts.ndim != 2 or draws < 1:
        raise ValueError("Open maF1 needs a matrix from open_set_confusion, and at least one draw.")
    known, unknown = np.split(counts, [counts.shape[1] - 1])
    unknown = unknown[unknown.any(axis=1)]
    if not known.any() or not unknown.any():
        raise ValueError("Open maF1 needs both known and unknown videos.")
    random = np.random.default_rng(seed)
    drawn = (
        np.stack([random.choice(len(unknown), size, replace=False) for _ in range(draws)])
        for size in range(len(unknown) + 1)
    )
    return macro_f1_against_openness(known, unknown, drawn)


def macro_f1_against_openness(
    known: NDArray[np.int64], unknown: NDArray[np.int64], drawn: Iterable[NDArray[np.int64]]
) -> OpenMacroF1:
    """Open maF1 for given draws: `known` is (K, K + 1), `unknown` (C, K + 1), each of `drawn` (draws, n)."""
    right, true, answered = known.diagonal(), known.sum(axis=1), known.sum(axis=0)
    curve = []
    for classes in drawn:
        pools = unknown[classes].sum(axis=1)  # (draws, K + 1)
        scores = [_macro_f1(np.append(right, pool[-1]), np.append(true, pool.sum()), answered + pool) for pool in pools]
        size = classes.shape[1]
        curve.append(OpennessPoint(size, openness(len(known), size), float(np.mean(scores)), float(np.std(scores))))
    weights = [point.openness for point in curve]
    mean, spread = np.average([(point.macro_f1, point.spread) for point in curve], axis=0, weights=weights)
    return OpenMacroF1(float(mean), float(spread), tuple(curve))


def _macro_f1(right: NDArray[np.int64], true: NDArray[np.int64], answered: NDArray[np.int64]) -> float:
    """From counts per class, over the classes that occur as truth or as answer."""
    occurrences = true + answered
    seen = occurrences > 0
    return float(np.mean(2 * right[seen] / occurrences[seen]))


# How well unknown actions are told from known ones. Unknown is the positive class throughout.
#
# Every argument has the shape (videos,), and a higher novelty means less familiar.
def auroc(unknown: ArrayLike, novelty: ArrayLike) -> float:
    """The chance that an unknown video has a higher novelty than a known one; a tie counts half."""
    return float(roc_auc_score(_both_kinds(unknown), novelty))


def aupr(unknown: ArrayLike, novelty: ArrayLike) -> float:
    """The area under the precision-recall curve as a step sum, since a trapezoid overstates it."""
    return float(average_precision_score(_both_kinds(unknown), novelty))


def fpr95(unknown: ArrayLike, novelty: ArrayLike) -> float:
    """The share of known videos lost at the highest threshold that rejects at least 95% of unknown ones."""
    false_positive, true_positive, _ = roc_curve(_both_kinds(unknown), novelty, drop_intermediate=False)
    return float(false_positive[true_positive >= 0.95][0])


def balanced_accuracy(unknown: ArrayLike, rejected: ArrayLike) -> float:
    """The mean of the shares of unknown videos rejected and known ones accepted: DEAR's "Open Set AUC"."""
    return float(balanced_accuracy_score(_both_kinds(unknown), rejected))


def _both_kinds(unknown: ArrayLike) -> NDArray[np.bool_]:
    flags = np.asarray(unknown, dtype=bool)
    if flags.all() or not flags.any():
        raise ValueError("This metric needs both known and unknown videos.")
    return flags
