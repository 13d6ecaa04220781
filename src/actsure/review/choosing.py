"""Which stretches are worth labelling next: those that stand for much doubtful time that no labelled moment is like."""

from itertools import pairwise

import numpy as np

from actsure.methods.recordings.labelled import draw
from actsure.metrics.segments import runs
from actsure.review.moments import Moments

STRETCH_MOMENTS = 8
_MIN_MOMENTS = 3
_CANDIDATES, _COMPARED = 400, 5_000  # stretches and labelled moments, drawn where there are more
_LEAST_WEIGHT = 0.1  # of a moment of which the model is sure, since it may be wrong
_DOUBTFUL = 0.4


def choose_next(
    moments: Moments, decided: np.ndarray, doubt: np.ndarray, count: int, seed: int = 0
) -> list[dict[str, object]]:
    """Greedy facility location: each stretch most raises the moments' likeness to their nearest labelled one.

    A moment counts by the model's `doubt`, which is NaN where no model has answered.
    """
    if not len(stretches := _open_stretches(moments, decided)):
        return []
    rng, is_answered = np.random.default_rng(seed), ~np.isnan(doubt)
    weights = _LEAST_WEIGHT + np.where(is_answered, doubt, doubt[is_answered].mean() if is_answered.any() else 0)
    sums = np.append(0, weights.cumsum())
    stretches = stretches[draw(sums[stretches[:, 1]] - sums[stretches[:, 0]], _CANDIDATES, rng)]
    members = np.concatenate([np.arange(*stretch) for stretch in stretches])
    vectors, weights = moments.vectors[members], weights[members].astype(np.float32)
    labelled = moments.vectors[rng.permutation(np.flatnonzero(decided))[:_COMPARED]]
    covered = (labelled @ vectors.T).max(axis=0, initial=0)
    # (stretches, members)
    likeness = np.stack([(moments.vectors[first:stop] @ vectors.T).max(axis=0) for first, stop in stretches])
    chosen: list[int] = []
    for _ in range(min(count, len(stretches))):
        gains = (likeness - covered).clip(min=0) @ weights
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covered = np.maximum(covered, likeness[best])
    return [
        moments.describe(first, stop - 1) | {"reason": _reason(doubt[first:stop], bool(decided.any()))}
        for first, stop in stretches[chosen].tolist()
    ]


def _open_stretches(moments: Moments, decided: np.ndarray) -> np.ndarray:
    """Undecided time in about equal parts, each as its first moment and the one after its last. Scraps come last."""
    found: list[tuple[int, int]] = []
    for first, stop in runs(2 * moments.track + decided) if len(moments) else ():
        if not decided[first]:
            parts = max(round((stop - first) / STRETCH_MOMENTS), 1)
            found += pairwise(np.linspace(first, stop, parts + 1).round().astype(int).tolist())
    return np.array([(first, stop) for first, stop in found if stop - first >= _MIN_MOMENTS] or found)


def _reason(doubt: np.ndarray, has_labels: bool) -> str:
    if doubt.mean() >= _DOUBTFUL:
        return "The model is unsure here."
    return "Little that is labelled looks like this." if has_labels else "It is typical of a part of the recordings."
