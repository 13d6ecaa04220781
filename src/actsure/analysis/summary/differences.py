"""Tests of a difference in means between two sets of animals."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import stdtr, stdtrit

MIN_ANIMALS = 3


@dataclass(frozen=True)
class Side:
    """One measure under one value of the contrast."""

    values: Mapping[Hashable, float]  # by animal
    censored: frozenset[Hashable] = frozenset()  # latencies that did not end, and stand at the time watched
    # Where checks corrected the values: what those would be with no error of sampling, and the variance that this adds
    # to their mean. Checks that all agree by chance must not pass for a model that makes no mistakes.
    smooth: Mapping[Hashable, float] = field(default_factory=dict)
    checks_variance: float = 0.0

    @property
    def mean(self) -> float | None:
        return float(np.mean([*self.values.values()])) if self.values else None

    @property
    def variance(self) -> float:
        """Of the mean. It needs two animals."""
        seen, smooth = (np.var([*own.values()], ddof=1) / len(own) if own else 0 for own in (self.values, self.smooth))
        return float(max(seen, smooth + self.checks_variance))

    @property
    def interval(self) -> tuple[float, float] | None:
        """95%, for the mean."""
        if len(self.values) < MIN_ANIMALS or self.mean is None:
            return None
        return _around(self.mean, self.variance, len(self.values) - 1)

    def only(self, animals: Sequence[Hashable]) -> "Side":
        values, smooth = ({each: own[each] for each in animals if each in own} for own in (self.values, self.smooth))
        variance = self.checks_variance * len(self.values) / max(len(values), 1)
        return replace(self, values=values, smooth=smooth, checks_variance=variance)


@dataclass(frozen=True)
class Difference:
    """b less a."""

    a: Side
    b: Side
    paired: bool
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    checks_share: float = 0.0  # of its variance

    @property
    def has_few(self) -> bool:
        return min(len(self.a.values), len(self.b.values)) < MIN_ANIMALS


def difference(a: Side, b: Side, *, paired: bool) -> Difference:
    """Welch's test; or the paired t-test, which leaves out the animals that lack either value."""
    if paired:
        both = [animal for animal in a.values if animal in b.values]
        a, b = a.only(both), b.only(both)
    if a.mean is None or b.mean is None:
        return Difference(a, b, paired)
    found, of_checks = Difference(a, b, paired, change := b.mean - a.mean), a.checks_variance + b.checks_variance
    if found.has_few:
        return found
    if paired:
        changes = {animal: b.values[animal] - a.values[animal] for animal in a.values}
        smooth = {animal: b.smooth[animal] - a.smooth[animal] for animal in a.smooth}
        variance, freedom = Side(changes, smooth=smooth, checks_variance=of_checks).variance, len(changes) - 1.0
    else:
        variance = a.variance + b.variance
        freedom = variance**2 / (sum(each.variance**2 / (len(each.values) - 1) for each in (a, b)) or 1)
    if variance < 1e-18:
        return found
    low, high = _around(change, variance, freedom)
    p_value = float(2 * stdtr(freedom, -abs(change) / math.sqrt(variance)))
    return replace(found, low=low, high=high, p_value=p_value, checks_share=of_checks / variance)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjusted for their number (Holm, 1979). None is no test."""
    order = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, place) in enumerate(order):
        adjusted[place] = highest = min(max(highest, (len(order) - rank) * p), 1.0)
    return adjusted


def corrected(shares: Mapping[Hashable, float], counts: Mapping[Hashable, np.ndarray]) -> Side:
    """Each animal's share, corrected by its own checks. `counts[animal][f, y]` is as for `corrected_share`.

    It is mean(y) + w (share - mean(f)), with one w for all (PPI++, Angelopoulos et al., 2023). That is unbiased for
    each animal, so their spread holds both their own variation and the model's error. One with no check takes the
    mean correction.
    """
    table = np.array([counts[animal] for animal in shares], dtype=float)  # (animals, f, y)
    pooled, made = table.sum(axis=0), table.sum(axis=(1, 2))
    rates = (pooled[:, 1] + [0, 0.5]) / (pooled.sum(axis=1) + 0.5)  # with no check, the timeline is believed
    weight = float(np.clip(rates[1] - rates[0], 0, 1))
    errors = np.array([0, 1]) - weight * np.array([[0], [1]])  # y - w f
    usual = float((pooled * errors).sum() / made.sum())
    own = np.where(made > 0, (table * errors).sum(axis=(1, 2)) / made.clip(min=1), usual)
    spread = ((pooled * (errors - usual) ** 2).sum() + 1) / made.sum()  # as if one more check had disagreed
    each_check = (1 / made.clip(min=1) + (made == 0).sum() / made.sum()) / len(made)  # its weight in the mean
    smooth = {animal: weight * share for animal, share in shares.items()}
    values = {animal: smooth[animal] + float(correction) for animal, correction in zip(shares, own, strict=True)}
    return Side(values, smooth=smooth, checks_variance=float(spread * made @ each_check**2))


def _around(mean: float, variance: float, freedom: float) -> tuple[float, float]:
    half = float(stdtrit(freedom, 0.975)) * math.sqrt(variance)
    return mean - half, mean + half
