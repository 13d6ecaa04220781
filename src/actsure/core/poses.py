"""What a tracker found in a recording: each individual's points, frame by frame."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Poses:
    points: np.ndarray  # float32 (frames, individuals, points, 2 or 3); NaN where a point is missing
    likelihoods: np.ndarray  # float32 (frames, individuals, points); 1 where the file states none
    names: tuple[str, ...]  # of the points
    individuals: tuple[str, ...]
    edges: tuple[tuple[int, int], ...] = ()  # the points that the skeleton joins, where the file says
