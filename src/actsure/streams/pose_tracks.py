"""From a tracker's points to tracks that can be measured: continuous, without jumps, and in units of the body.

Arrays are (frames, individuals, points, dimensions), or the first few of those.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from actsure.core.poses import Poses

_LEAST_LIKELIHOOD = 0.3  # as a share of the file's usual one
_GAP_SECONDS = 0.5  # a briefer gap is bridged by a straight line
_JUMP, _STRAY = 0.75, 3.0  # bodies from the neighbouring frames; times a point's usual distance from the rest
_BRIEF_SWAP_SECONDS = 5.0
_SAMPLED_FRAMES = 4_000
_WALL_DIRECTIONS, _LEVELLINGS = 48, 3


@dataclass(frozen=True, eq=False)
class Tracks:
    points: np.ndarray  # NaN where a point is not seen. In 3D, the last axis is the height above the floor.
    likelihoods: np.ndarray  # as shares of the usual one; 0 where a point is not seen
    slots: np.ndarray  # (frames, individuals): the individual of the file that each track is at that frame
    frame_rate: float
    size: float  # of the body, in the file's units

    @cached_property
    def is_seen(self) -> np.ndarray:
        """(frames, individuals)"""
        return np.asarray(~np.isnan(self.points[..., 0]).all(axis=2))

    @cached_property
    def centres(self) -> np.ndarray:
        """(frames, individuals, dimensions); an individual that is not seen goes straight to where it is next."""
        return interpolated(mean_seen(self.points, axis=2))

    @cached_property
    def walls(self) -> tuple[np.ndarray, np.ndarray]:
        """Directions along the floor, and how far the points reach in each: the outline of the arena."""
        angles = np.linspace(0, 2 * np.pi, _WALL_DIRECTIONS, endpoint=False)
        directions = np.array([np.cos(angles), np.sin(angles)], np.float32)
        places = _sample(self.centres)[_sample(self.is_seen)][:, :2]
        return directions, np.quantile(places @ directions, 0.995, axis=0).astype(np.float32)

    def track_of(self, individual: int) -> np.ndarray:
        """(frames,). It is the file's identity, but for swaps that are soon swapped back."""
        width = 2 * round(_BRIEF_SWAP_SECONDS * self.frame_rate) + 1
        return np.asarray(
            scipy.ndimage.uniform_filter1d((self.slots == individual).astype(np.float32), width, axis=0).argmax(axis=1)
        )

    def nearest(self, frames: np.ndarray, tracks: np.ndarray) -> np.ndarray:
        """The other track that is nearest to each, and is seen if any is. A lone individual gets itself."""
        centres = self.centres[frames]
        distances = np.nan_to_num(length(centres - self.centres[frames, tracks][:, None]), nan=1e6)
        distances += 1e6 * ~self.is_seen[frames] + 1e7 * (np.arange(centres.shape[1]) == tracks[:, None])
        return np.asarray(distances.argmin(axis=1))


def make_tracks(poses: Poses, frame_rate: float) -> Tracks:
    """Some point must be seen."""
    is_seen = ~np.isnan(poses.points).any(axis=3)
    likelihoods = np.nan_to_num(poses.likelihoods, nan=1)
    likelihoods = likelihoods / usual if (usual := np.median(likelihoods[is_seen])) > 0 else np.ones_like(likelihoods)
    points = np.where((is_seen & (likelihoods >= _LEAST_LIKELIHOOD))[..., None], poses.points, np.float32(np.nan))
    points /= (size := _body_size(points))
    slots = _continuous(points)
    frames = np.arange(len(points))[:, None]
    points, likelihoods = points[frames, slots], likelihoods[frames, slots]
    for track in range(points.shape[1]):
        points[:, track] = _mended(points[:, track], round(_GAP_SECONDS * frame_rate))
    likelihoods = np.nan_to_num(interpolated(np.where(is_seen[frames, slots], likelihoods, np.float32(np.nan))))
    likelihoods *= ~np.isnan(points[..., 0])
    return Tracks(_upright(points) if points.shape[3] == 3 else points, likelihoods, slots, frame_rate, size)


def length(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(np.einsum("...d,...d->...", vectors, vectors)))


def mean_seen(values: np.ndarray, axis: int) -> np.ndarray:
    """As `np.nanmean`, with no warning where all are NaN."""
    is_seen = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(is_seen, values, 0).sum(axis=axis) / is_seen.sum(axis=axis, dtype=np.float32))


def interpolated(values: np.ndarray) -> np.ndarray:
    """NaN is filled by straight lines along the first axis. A column with nothing else stays NaN."""
    columns = values.reshape(len(values), -1).copy()
    for column in columns.T:
        if 0 < (is_gap := np.isnan(column)).sum() < len(column):
            column[is_gap] = np.interp(np.flatnonzero(is_gap), np.flatnonzero(~is_gap), column[~is_gap])
    return columns.reshape(values.shape)


def gap_lengths(is_gap: np.ndarray) -> np.ndarray:
    """For each place along the first axis, the length of the gap that it lies in, or 0."""
    places = np.arange(len(is_gap), dtype=np.int32).reshape(-1, *[1] * (is_gap.ndim - 1))
    before = np.maximum.accumulate(np.where(is_gap, -1, places))
    after = np.minimum.accumulate(np.where(is_gap, len(is_gap), places)[::-1])[::-1]
    return np.asarray((after - before - 1).clip(min=0))


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // _SAMPLED_FRAMES]


def _medians(values: np.ndarray) -> np.ndarray:
    """Along the first axis, of those that are not NaN."""
    return np.asarray(np.ma.median(np.ma.masked_invalid(values), axis=0).filled(np.nan))


def _body_size(points: np.ndarray) -> float:
    """The mean, over pairs of points, of their usual distance. For one point, a fifth of how far it usually roams."""
    bodies = points.reshape(-1, *points.shape[2:])
    bodies = _sample(bodies[~np.isnan(bodies[..., 0]).all(axis=1)])
    first, second = np.triu_indices(bodies.shape[1], 1)
    if len(first) and (size := mean_seen(_medians(length(bodies[:, first] - bodies[:, second])), axis=0)) > 0:
        return float(size)
    places = mean_seen(bodies, axis=1)
    return float(np.median(length(places - np.median(places, axis=0)))) / 5 or 1.0


def _continuous(points: np.ndarray) -> np.ndarray:
    """The slots of tracks that do not leap from one animal to another, (frames, individuals)."""
    frames, count = points.shape[:2]
    slots = np.tile(np.arange(count), (frames, 1))
    if count == 1:
        return slots
    is_seen = ~np.isnan(points[..., 0]).all(axis=2)
    has_leapt = np.zeros(frames, dtype=bool)
    for slot in range(count):
        has_leapt[1:] |= is_seen[1:, slot] & ~(mean_seen(length(np.diff(points[:, slot], axis=0)), axis=1) < _JUMP / 2)
    leaps = np.flatnonzero(has_leapt)
    for frame, until in zip(leaps.tolist(), [*leaps[1:].tolist(), frames], strict=False):
        present = slots[frame - 1]
        # Where either is not seen, the cost is that of a small jump, so a clear match decides, or else nothing changes.
        costs = mean_seen(length(points[frame - 1, present, None] - points[frame]), axis=2)
        costs = np.nan_to_num(costs, nan=_JUMP).clip(max=2 * _JUMP)
        costs[np.arange(count), present] -= _JUMP / 8
        slots[frame:until] = scipy.optimize.linear_sum_assignment(costs)[1]
    return slots


def _mended(points: np.ndarray, gap_frames: int) -> np.ndarray:
    """Of one track, (frames, points, dimensions). A point that strays from the body or jumps counts as not seen."""
    if points.shape[1] > 3:
        distances = length(points - _medians(points.transpose(1, 0, 2))[:, None])
        points[distances > _STRAY * np.fmax(_medians(_sample(distances)), 0.5)] = np.nan
    filled = interpolated(points).reshape(len(points), -1)
    usual = np.column_stack([scipy.ndimage.median_filter(column, 5) for column in np.nan_to_num(filled).T]).reshape(
        points.shape
    )
    points[length(points - usual) > _JUMP] = np.nan
    is_lost = gap_lengths(np.isnan(points[..., 0])) > gap_frames
    return np.where(is_lost[..., None], np.float32(np.nan), interpolated(points))


def _upright(points: np.ndarray) -> np.ndarray:
    """The floor is the plane that the animals move in. Up is where points now and then reach; else it is z."""
    sample = _sample(points).reshape(-1, *points.shape[2:])
    centres = mean_seen(sample, axis=1)
    if len(centres := centres[~np.isnan(centres[:, 0])]) < 3:
        return points
    variances, axes = np.linalg.eigh(np.cov(centres.T))
    turn = axes[:, ::-1] if (is_flat := variances[0] < variances[1] / 4) else np.eye(3)
    low, middle, high = np.nanquantile(sample @ turn[:, 2], [0.02, 0.5, 0.98])
    up = turn[:, 2] * (1 if high - middle >= middle - low else -1)
    bodies = sample[~np.isnan(sample[..., 0]).all(axis=1)]
    for _ in range(_LEVELLINGS * bool(is_flat)):  # rearing at one wall tilts the centres' plane, but not the feet's
        feet = bodies[np.arange(len(bodies)), np.nanargmin(bodies @ up, axis=1)]
        offsets = np.abs(feet @ up - np.median(feet @ up))
        normal = np.linalg.eigh(np.cov(feet[offsets <= np.quantile(offsets, 0.8)].T))[1][:, 0]
        up = normal * np.sign(normal @ up)
    along = turn[:, 0] - (turn[:, 0] @ up) * up
    along /= np.linalg.norm(along)
    floor = np.array([0, 0, np.median(np.nanmin(bodies @ up, axis=1))], np.float32)
    return np.asarray(points @ np.column_stack([along, np.cross(up, along), up]).astype(np.float32) - floor)
