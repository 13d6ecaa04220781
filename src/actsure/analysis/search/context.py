"""Moments as they compare between individuals: less what is usual in their track, and with what comes around them.

Moments are in order of track, and then of time.
"""

import numpy as np

from actsure.methods.clips.mahalanobis import unit_length
from actsure.methods.recordings.steps import Steps, batches

# A track of this length is taken to hold several actions, so that its mean is the individual and the scene.
LONG_SECONDS = 20.0
_SIDE_WEIGHT = 0.8


class Contexts:
    """A context is the mean vector of a stretch around a moment, between those of the stretches before and after."""

    def __init__(
        self, vectors: np.ndarray, track: np.ndarray, spans: np.ndarray, usual: np.ndarray, inner: float, outer: float
    ) -> None:
        """Only the `usual` moments count in a track's mean. The stretches last about `inner` and `outer` seconds."""
        seconds, cuts, centred = np.diff(spans)[:, 0], np.flatnonzero(np.diff(track)) + 1, []
        for own, weights in zip(np.split(vectors, cuts), np.split(seconds * usual, cuts), strict=True):
            is_long = weights.sum() >= LONG_SECONDS
            centred.append(own - (weights / weights.sum()).astype(own.dtype) @ own if is_long else own)
        moment = float(np.median(seconds))
        half, side = int(inner / moment / 2 + 1e-3), max(1, round(outer / moment))
        self._steps = Steps.join(centred)
        self._edges = np.array([-half - side, -half, half + 1, half + 1 + side] if outer else [-half, half + 1])
        self._weights = np.array([[_SIDE_WEIGHT], [1], [_SIDE_WEIGHT]] if outer else [[1]], np.float32)

    def at(self, moments: np.ndarray) -> np.ndarray:
        """Unit vectors, (moments, width)."""
        return unit_length((self._steps.context(moments, self._edges) * self._weights).reshape(len(moments), -1))

    def cosines(self, directions: np.ndarray) -> np.ndarray:
        """Of every moment with unit vectors. (width, ...) -> (moments, ...)"""
        return np.concatenate([self.at(batch) @ directions for batch in batches(np.arange(len(self._steps)))])
