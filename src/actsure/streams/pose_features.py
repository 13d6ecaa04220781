"""What is measured of an individual at each frame. None of it changes if the poses are turned, mirrored or scaled.

Lengths are in bodies and times in seconds. A measure that needs a point which is not seen is NaN.
"""

from functools import cache

import numpy as np

from actsure.streams.pose_tracks import Tracks, length, mean_seen

KINDS = ("shape", "movement", "others", "place", "seen")
_MOST_PAIRS, _MOST_CROSS_PAIRS = 120, 64
_LAG_SECONDS = 0.05  # a velocity is taken from so long before a frame to so long after
_FAR = 20.0


def measures(tracks: Tracks, frames: np.ndarray, who: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
    """For each of KINDS, (frames, width). `who` and `other` are a track for each frame."""
    lag = max(1, round(_LAG_SECONDS * tracks.frame_rate))
    times = np.clip(frames + np.array([[-lag], [0], [lag]]), 0, len(tracks.points) - 1)
    per_second = np.float32(tracks.frame_rate / (2 * lag))
    own = tracks.points[times, who]  # (before, now and after; frames, points, dimensions)
    now, velocities = own[1], (own[2] - own[0]) * per_second
    centre, velocity = mean_seen(now, axis=1)[:, None], mean_seen(velocities, axis=1)[:, None]
    first, second = _pairs(now.shape[1], _MOST_PAIRS, within=True)
    distances = length(own[:, :, first] - own[:, :, second])
    shape = [distances[1], length(now - centre), now[..., 2:].reshape(len(now), -1)]
    movement = [
        length(velocities),
        length(velocities - velocity),
        length(velocity),
        np.abs(distances[2] - distances[0]) * per_second,
        length(own[0] + own[2] - 2 * now) * per_second,  # tremor, as in grooming
        _dot(now - centre, velocity),  # which end leads
        velocities[..., 2:].reshape(len(now), -1),
    ]
    directions, reaches = tracks.walls
    to_walls = (reaches - np.concatenate([centre, now], axis=1)[..., :2] @ directions).min(axis=2)
    return [
        np.hstack(shape),
        _root(np.hstack(movement)),
        _relation(own, tracks.points[times, other], per_second) if tracks.points.shape[1] > 1 else _alone(now),
        _root(to_walls.clip(max=2)),
        np.hstack([~np.isnan(now[..., 0]), tracks.likelihoods[frames, who].clip(max=2)]),
    ]


def _relation(own: np.ndarray, other: np.ndarray, per_second: np.float32) -> np.ndarray:
    first, second = _pairs(own.shape[2], _MOST_CROSS_PAIRS, within=False)
    distances = length(own[:, :, first] - other[:, :, second])
    change = (distances[2] - distances[0]) * per_second
    centre = mean_seen(own[1], axis=1)[:, None]
    towards = mean_seen(other[1], axis=1)[:, None] - centre
    towards /= length(towards)[..., None] + 0.1
    approach = _dot(mean_seen(own[2] - own[0], axis=1)[:, None] * per_second, towards)
    closeness = np.log(_FAR / (0.2 + np.hstack([distances[1], np.fmin.reduce(distances[1], axis=1)[:, None]])))
    return np.hstack([closeness.clip(min=0), _root(np.abs(change)), _root(approach), _dot(own[1] - centre, towards)])


def _alone(now: np.ndarray) -> np.ndarray:
    """As if the other were far off and still."""
    return np.zeros((len(now), 2 * len(_pairs(now.shape[1], _MOST_CROSS_PAIRS, within=False)[0]) + 2 + now.shape[1]))


@cache
def _pairs(count: int, most: int, *, within: bool) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of points, within a body or between two; of a large skeleton, a selection in which each has a share."""
    first, second = np.triu_indices(count, 1) if within else np.indices((count, count)).reshape(2, -1)
    kept = np.unique(np.linspace(0, len(first) - 1, min(most, len(first))).round().astype(int))
    return first[kept], second[kept]


def _dot(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray((vectors * others).sum(axis=-1))


def _root(values: np.ndarray) -> np.ndarray:
    """So that a few fast moments do not drown the slow ones."""
    return np.asarray(np.sign(values) * np.sqrt(np.abs(values)))
