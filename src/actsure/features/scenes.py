"""Telling scenes apart by small grey stills. Two of one scene correlate by about 0.8, and unrelated ones by 0.1."""

from collections.abc import Sequence

import numpy as np

from actsure.core.recording import Recording
from actsure.features.inputs import open_frames

STILLS = 12  # that stand for some footage
_SIDE = 16
_MANY_SCENES = 0.35  # the mean correlation where about three share the time


def still(video: Recording, seconds: float) -> np.ndarray:
    """Centred and of unit length, so that the product of two is their correlation. A blank picture gives zeros."""
    import cv2

    with open_frames(video) as opened:
        [frame] = opened.frames([seconds], short_side=4 * _SIDE)
    grey = cv2.resize(frame.mean(axis=2), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).ravel()
    return np.asarray((grey - grey.mean()) / max(np.linalg.norm(grey - grey.mean()), 1))


def are_many_scenes(stills: Sequence[np.ndarray]) -> bool:
    shown = np.array([each for each in stills if each @ each > 0.5])
    return len(shown) > 1 and bool((shown @ shown.T)[np.triu_indices(len(shown), 1)].mean() < _MANY_SCENES)
