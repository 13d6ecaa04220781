"""The model that is kept has seen more than the folds' models, so it finds new videos more familiar than they did.

A threshold from their scores would reject less than is allowed. Models that see still less show how fast novelty falls.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from actsure.calibration.folds import spread_over_classes
from actsure.calibration.scores import RawScores

_MOST_FITS = 2
# The most that a score falls, in its standard deviations, by the share of the samples that the smaller models saw.
# Those that saw half or less can be wild.
_SHARES, _MOST_FALLS = (1 / 3, 0.6), (0.15, 0.5)


@dataclass(frozen=True)
class CurvePoint:
    """Held-out scores of models that were fitted on less than the folds' were."""

    rows: np.ndarray
    scores: RawScores
    share: float  # of the samples, that each was fitted on
    folds_share: float  # the same, for the folds' models


def smaller_splits(
    splits: Sequence[tuple[np.ndarray, np.ndarray]], targets: np.ndarray, groups: np.ndarray, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Two folds held out at once; or, of only two groups, half of each. Those that leave every class."""
    if len(np.unique(groups)) == 2:
        smaller = [
            (np.sort(kept[spread_over_classes(targets[kept], seed)[: len(kept) // 2]]), held) for kept, held in splits
        ]
    else:
        smaller = [
            (np.intersect1d(kept, also_kept), np.concatenate([held, also_held]))
            for (kept, held), (also_kept, also_held) in zip(splits[::2], splits[1::2], strict=False)
        ]
    return [(kept, held) for kept, held in smaller if targets[kept].any(axis=0).all()][:_MOST_FITS]


def as_if_trained_on_all(scores: RawScores, rows: np.ndarray, smaller: CurvePoint) -> RawScores:
    """The folds' `scores` of `rows`, each novelty moved along a curve a + b / (training samples) to all of them."""
    order = np.argsort(rows)
    same = order[np.searchsorted(rows, smaller.rows, sorter=order)]
    onward = (1 / smaller.folds_share - 1) / (1 / smaller.share - 1 / smaller.folds_share)
    moved = {}
    for name, novelty in scores.novelty.items():
        fall = onward * (smaller.scores.novelty[name] - novelty[same]).mean()
        most = np.interp(smaller.share, _SHARES, _MOST_FALLS) * novelty.std()
        moved[name] = novelty - np.nan_to_num(np.clip(fall, -most, most))
    return replace(scores, novelty=moved)
