"""How much each descriptor counts in `auto`'s kernel, by how well it tells classes apart across groups."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from actsure.methods.clips.descriptors import Descriptor

_POWER = 3  # a descriptor that is aligned half as well gets an eighth of the weight
_USEFUL = 0.2  # of the alignment of appearance, which is the first descriptor
_LEAST = 0.01  # of the largest weight; one with less is left out
_WORDS = {
    "frames:mean": "appearance",
    "frames:spread": "how much it changes",
    "frames:order": "the order of events",
    "moving:mean": "the moving patches",
    "kinetics:mean": "likeness to Kinetics actions",
}


def alignment(cosines: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> float:
    """The correlation between how alike two samples are and whether they share a class (Cortes et al., 2012).

    Only pairs from different groups count, so what merely tells a scene or a person earns nothing. Nothing is fitted,
    so it stays steady with few groups, where held-out accuracy does not.
    """
    apart, centred = groups[:, None] < groups, targets - targets.mean(axis=0)
    seen, wanted = cosines[apart], (centred @ centred.T)[apart]
    return float(np.corrcoef(seen, wanted)[0, 1]) if apart.any() and np.ptp(seen) and np.ptp(wanted) else 0.0


def weigh(
    directions: Mapping[Descriptor, np.ndarray], targets: np.ndarray, groups: np.ndarray
) -> dict[Descriptor, float]:
    """Shares that sum to 1. Where the data cannot tell, every extractor has the same, however many its descriptors."""
    siblings, noise = Counter(each.extractor for each in directions), 1 / len(targets)
    exact = (x.astype(np.float32) for x in directions.values())
    aligned = np.array([max(alignment(rows @ rows.T, targets, groups), 0) + noise for rows in exact])
    if len(siblings) == 1:  # no other extractor makes up for a weaker descriptor, so only a useless one loses weight
        aligned = np.maximum(aligned, np.minimum(aligned / _USEFUL, aligned[0]))
    weights = {each: a**_POWER / siblings[each.extractor] for each, a in zip(directions, aligned.tolist(), strict=True)}
    kept = {each: weight for each, weight in weights.items() if weight >= _LEAST * max(weights.values())}
    return {each: weight / sum(kept.values()) for each, weight in kept.items()}


def in_words(shares: Mapping[Descriptor, float], offered: list[Descriptor]) -> str:
    """By extractor, or by kind of descriptor where there is one extractor."""
    are_several = len({each.extractor for each in offered}) > 1
    totals: dict[str, float] = defaultdict(float)
    for each in offered:
        name = each.extractor if are_several else _WORDS.get(str(each).rpartition("/")[2], each.feature)
        totals[name] += shares.get(each, 0)
    listed = ", ".join(f"{name} {share:.0%}" for name, share in sorted(totals.items(), key=lambda item: -item[1]))
    return f"It weighs what it compares by how well that tells the classes apart across groups: {listed}."
