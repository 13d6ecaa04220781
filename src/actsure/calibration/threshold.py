"""The novelty above which an answer is "unknown", and the rate of known videos that it will reject."""

import math

import numpy as np

from actsure.calibration.scores import CalibratedScores

# The share of scores that counts as their upper tail. At the reject rate itself too few would show how they cluster.
_TAIL = 0.2


def scores_needed(rate: float) -> int:
    """The fewest independent held-out scores that can promise a rate: 19 for 5%."""
    return math.ceil(round(1 / rate, 9)) - 1


def design_effect(scores: np.ndarray, groups: np.ndarray) -> float:
    """How many videos count as one independent one, since a group's high scores come together (Kish).

    It is 1 + (group size - 1) * correlation, with the intraclass correlation of lying in the upper tail.
    """
    _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    count, size = len(scores), float(sizes @ sizes / len(scores))  # the size of a random video's group
    is_high = scores > np.quantile(scores, 1 - _TAIL)
    if len(sizes) in (1, count) or not is_high.any():
        return size
    means = np.bincount(member, is_high) / sizes
    between = sizes @ np.square(means - is_high.mean()) / (len(sizes) - 1)
    within = np.square(is_high - means[member]).sum() / (count - len(sizes))
    usual = (count - size) / (len(sizes) - 1)
    return 1 + (size - 1) * float(np.clip((between - within) / (between + (usual - 1) * within), 0, 1))


def conformal_threshold(scores: np.ndarray, reject_rate: float, effect: float = 1.0) -> float | None:
    """The score that a new one exceeds with a chance of about `reject_rate`; None where there are too few.

    A new score exceeds the r-th highest of n independent ones with the chance r / (n + 1) (split conformal). With
    the design effect c, that is about (r + (c - 1) / 2) / (n + c). Between two ranks it interpolates, so that the
    whole rate is used, and past the highest score it assumes an exponential tail.
    """
    if reject_rate == 0 or len(scores) < scores_needed(reject_rate):
        return None
    falling = np.sort(scores)[::-1]
    rates = (np.arange(len(scores)) + (effect + 1) / 2) / (len(scores) + effect)
    if reject_rate >= rates[0]:
        return float(np.interp(reject_rate, rates, falling))
    tail = falling[: 1 + math.ceil(_TAIL * len(scores))]
    return float(falling[0] + (tail[:-1] - tail[-1]).mean() * math.log(rates[0] / reject_rate))


def rate_interval(reject_rate: float, count: int, effect: float, tested: int = 100) -> tuple[float, float]:
    """A 95% interval for the share of `tested` new videos that one threshold rejects, where `count` scores set it.

    Its rate in the long run follows a beta distribution (Vovk, 2012), and so this share a beta-binomial one.
    """
    from scipy.stats import betabinom

    independent, trials = count / effect + 1, max(1, round(tested / effect))
    low, high = betabinom.interval(0.95, trials, independent * reject_rate, independent * (1 - reject_rate))
    return float(low / trials), float(high / trials)


def percentile_threshold(scores: np.ndarray, reject_rate: float) -> float | None:
    """DEAR's: the score at position floor((1 - rate) n), counted from 0."""
    position = math.floor(round(len(scores) * (1 - reject_rate), 9))
    return float(np.sort(scores)[position]) if position < len(scores) else None


# However few errors there are, an answer that is likelier wrong than right is not sure.
_LEAST_CERTAINTY = 0.5
_ROUNDING = 1e-9
_SELECTION = 0.5  # further wrong groups that are allowed for, each time the share of sure answers falls by a factor e


def sure_threshold(
    held_out: CalibratedScores, targets: np.ndarray, groups: np.ndarray, error_rate: float
) -> float | None:
    """The lowest at which (errors + kc + sqrt(c errors)) / (answers + kc) <= `error_rate`, for the design effect c.

    So it allows for k more groups that are wrong, and for one standard deviation more errors. With k = 1 that is
    conformal selection (Jin and Candès, 2023), whose mean counts a model that marks nothing as never wrong. A poor
    model marks something only by a lucky run among its best answers, so k grows as their share falls, and the
    calibrated probabilities must expect as few errors too.

    It is 1 where no level passes, and None where even no error would not do.
    """
    certainty, is_wrong = held_out.certainty, (held_out.chosen != targets).any(axis=1)
    effect = design_effect(-certainty, groups)
    if effect / (len(targets) + effect) > error_rate + _ROUNDING:
        return None
    named = np.flatnonzero(~held_out.unknown & (certainty > _LEAST_CERTAINTY))
    named = named[np.argsort(-certainty[named], kind="stable")]
    levels, errors, answers = certainty[named], np.cumsum(is_wrong[named]), np.arange(1, len(named) + 1)
    further = effect * (1 + _SELECTION * np.log((~held_out.unknown).sum() / answers))
    counted = (errors + further + np.sqrt(effect * errors)) / (answers + further)
    bounds = np.maximum(counted, np.cumsum(1 - levels) / answers)
    allowed = levels[(bounds <= error_rate + _ROUNDING) & (np.diff(levels, append=0) < 0)]  # equal ones stay together
    return float(np.nextafter(allowed[-1], 0)) if len(allowed) else 1.0
