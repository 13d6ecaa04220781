"""What each window says for each state, and what a change of state costs. Scores are log-probabilities."""

import math

import numpy as np
import scipy

from actsure.calibration.calibration import Calibration
from actsure.calibration.scores import StepScores
from actsure.core.settings.groups import Smoothing

# No window is trusted beyond this, so that one freak cannot outvote its neighbours.
_LEAST_PROBABILITY = 0.002
# The log-odds of "unknown" for each standard deviation of held-out novelty past the threshold.
_UNKNOWN_SLOPE = 3.0
# Without this margin, smoothing lets an unknown stretch swallow the windows beside it that lie near the threshold.
_UNKNOWN_MARGIN = 0.2
# Unless another is learnt, probabilities are divided by this power of their class's share, to keep rare actions.
_RARITY = 0.5
_USUAL_SMOOTHING = 2.0


def state_scores(scores: StepScores, calibration: Calibration) -> np.ndarray:
    """(windows, paths, states). One path has a state for each class, and last unknown.

    Where actions overlap, each class and unknown has a path instead, with the states off and on.
    """
    dynamics, shares = calibration.dynamics, calibration.class_shares
    rarity = dynamics.rarity if dynamics else _RARITY
    strange = unknown_odds(scores)
    probabilities = scores.probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    if calibration.label_threshold is not None:
        limits = scipy.special.logit(np.clip(calibration.label_threshold, 0.05, 0.95))
        if shares is not None:
            limits = np.minimum(limits, rarity * scipy.special.logit(shares))
        odds = np.column_stack([scipy.special.logit(probabilities) - limits, strange])
        table = np.stack([scipy.special.log_expit(-odds), scipy.special.log_expit(odds)], axis=-1)
    else:
        known = np.log(probabilities) - (0 if shares is None else rarity * np.log(shares))
        # Against its window's best class: doubt between two known actions is no sign of an unknown one.
        known -= known.max(axis=1, keepdims=True)
        table = np.column_stack([known + scipy.special.log_expit(-strange)[:, None], scipy.special.log_expit(strange)])[
            :, None
        ]
        table = table[:, :, :-1] if calibration.threshold is None else table
    if dynamics is None:
        return table
    return dynamics.evidence * table + np.array(dynamics.staying)[:, : table.shape[2]]


def changes(calibration: Calibration, states: int, smoothing: float) -> tuple[np.ndarray, np.ndarray]:
    """The score of each change of state, and each state's shortest run in windows. Less `smoothing` eases both."""
    if (dynamics := calibration.dynamics) is None:
        return np.full((1, 1), -smoothing), np.ones(states, dtype=int)
    transitions = smoothing / _USUAL_SMOOTHING * np.array(dynamics.transitions)[:, :states, :states]
    shortest = min(smoothing / _USUAL_SMOOTHING, 1) * np.array(dynamics.shortest[:states])
    return transitions, np.ceil(shortest).astype(int).clip(min=1)


def unknown_odds(scores: StepScores) -> np.ndarray:
    """As log-odds."""
    most = scipy.special.logit(1 - _LEAST_PROBABILITY)
    return (_UNKNOWN_SLOPE * (scores.excess - _UNKNOWN_MARGIN)).clip(-most, most)


def constraints(
    calibration: Calibration, states: int, settings: Smoothing, stride_seconds: float
) -> tuple[np.ndarray, np.ndarray]:
    """`changes` under the user's settings, by which no bout is shorter than `min_segment_seconds`."""
    transitions, shortest = changes(calibration, states, settings.smoothing)
    return transitions, shortest.clip(min=math.ceil(settings.min_segment_seconds / stride_seconds - 1e-9))


def confidences(scores: StepScores) -> np.ndarray:
    """Of each class, and last of unknown, (windows, classes + 1)."""
    return np.column_stack([scores.probabilities, scipy.special.expit(unknown_odds(scores))])
