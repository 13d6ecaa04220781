"""A temporal model over a recording's window probabilities, which has learnt durations and what follows what."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from actsure.calibration.probabilities import softmax
from actsure.calibration.scores import StepScores
from actsure.methods.base import Weights
from actsure.methods.recordings.context import mstcn_logits, reach, with_margins

LEAST_PROBABILITY = 1e-3


def refined(probabilities: np.ndarray, weights: Weights) -> np.ndarray:
    """MS-TCN's corrections are added to the windows' own log-probabilities."""
    corrections = mstcn_logits(probabilities.astype(np.float32), weights)
    return softmax(np.log(probabilities.clip(min=LEAST_PROBABILITY)) + corrections)


def refine(stream: Iterable[StepScores], weights: Weights) -> Iterator[StepScores]:
    """As if the recording were refined whole: each step waits for those within the network's reach."""
    for scores, wanted in with_margins(stream, reach(weights), reach(weights), StepScores.join):
        yield replace(scores, probabilities=refined(scores.probabilities, weights))[wanted]
