"""From tracks to individuals. A tracker starts a new track when it has lost an animal, or sees one too many."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from actsure.core.errors import VideoError
from actsure.core.poses import Poses
from actsure.io.poses.limits import NO_ANIMAL, check_points
from actsure.io.poses.naming import is_default_name

# There are as many animals as are seen at once in this share of the frames, or in so many frames on end.
_LEAST_SHARE, _LEAST_FRAMES = 0.1, 300
# The costs of giving a fragment to an individual, beside its distance as a share of the arena.
_NOT_YET_SEEN, _SAME_TRACK, _OVERLAP = 2.0, -3.0, 30.0


class Instances(NamedTuple):
    """A row for each animal that was found in a frame."""

    frames: np.ndarray
    tracks: np.ndarray  # -1 where it has none
    values: np.ndarray  # float32 (instances, points, 3): x, y and likelihood


def as_individuals(
    path: Path,
    instances: Instances,
    frame_count: int,
    tracks: Sequence[str],
    names: Sequence[str],
    edges: Sequence[tuple[int, int]],
    *,
    are_identities: bool = False,
) -> Poses:
    """A track that the user named is an individual, as all are with `are_identities`. The others are joined."""
    seen = np.isfinite(instances.values[..., 0]).sum(axis=1)
    if not seen.any():
        raise VideoError(path, NO_ANIMAL)
    frames = instances.frames.astype(np.int64)
    check_points(path, frame_count := max(frame_count, int(frames.max()) + 1), 1, len(names))
    track, tracks = _with_tracks(frames, instances.tracks.astype(np.int64), seen, tracks)
    is_named = np.array([are_identities or not is_default_name(name, 10 * len(tracks)) for name in tracks])
    first_of_name = {name: number for number, name in reversed(list(enumerate(tracks)))}
    owner = np.where(is_named[track] & (seen > 0), np.array([first_of_name[name] for name in tracks])[track], -1)
    rest = np.flatnonzero(~is_named[track] & (seen > 0))
    is_whole = seen[rest] >= np.median(seen[seen > 0]) / 2
    count = _count(frames[rest[is_whole]], len(np.unique(frames[seen > 0]))) or int((owner < 0).all())
    if count:
        check_points(path, frame_count, count, len(names))
        owner[rest] = _joined(frames, track, instances.values, rest, count)
    owners = np.unique(owner[owner >= 0])
    check_points(path, frame_count, len(owners), len(names))
    values = np.full((frame_count, len(owners), len(names), 3), np.nan, np.float32)
    for rows in np.array_split(np.flatnonzero(owner >= 0), 64):
        values[frames[rows], owners.searchsorted(owner[rows])] = instances.values[rows]
    individuals = [tracks[each] for each in owners]
    # Projects that were merged can have two tracks of one default name.
    individuals = [f"{name}_{at}" if name in individuals[:at] else name for at, name in enumerate(individuals)]
    return Poses(values[..., :2], values[..., 2], tuple(names), tuple(individuals), tuple(edges))


def _with_tracks(
    frames: np.ndarray, track: np.ndarray, seen: np.ndarray, tracks: Sequence[str]
) -> tuple[np.ndarray, list[str]]:
    """Instances with no track get one by their place in their frame, the most complete first."""
    loose = np.flatnonzero(track < 0)
    loose = loose[np.lexsort((seen[loose] < np.median(seen) / 2, frames[loose]))]
    track[loose] = len(tracks) + np.arange(len(loose)) - frames[loose].searchsorted(frames[loose])
    return track, [*tracks, *(f"track_{number}" for number in range(len(tracks), track.max() + 1))]


def _count(frames: np.ndarray, occupied_frames: int) -> int:
    """Of animals, from the frame of each instance."""
    numbers, counts = np.unique(frames, return_counts=True)
    for count in np.unique(counts)[::-1]:
        own = numbers[counts >= count]
        lasts = own[_LEAST_FRAMES:] - own[:-_LEAST_FRAMES] == _LEAST_FRAMES
        if len(own) >= _LEAST_SHARE * occupied_frames or lasts.any():
            return int(count)
    return 0


def _joined(frames: np.ndarray, track: np.ndarray, values: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """For each of `rows`, the track after which its individual is named, or -1 if all of them are elsewhere.

    Tracks are cut at their gaps. In order of time, each piece goes to a free individual: the one that had its track
    before, or else the one that was last seen nearest.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    if len(np.unique(track[rows])) <= count:
        return np.asarray(track[rows])
    rows = rows[order := np.lexsort((frames[rows], track[rows]))]
    frames, track = frames[rows], track[rows]
    firsts = np.flatnonzero(np.r_[True, (np.diff(track) != 0) | (np.diff(frames) != 1)])
    lengths = np.diff(np.r_[firsts, len(rows)])
    starts, ends = (np.nanmean(values[rows[at], :, :2], axis=1) for at in (firsts, firsts + lengths - 1))
    arena = np.ptp(np.r_[starts, ends], axis=0).max() or 1
    slots, slot_of_track = np.full(len(rows), -1), np.full(track.max() + 1, -1)
    free_from, places = np.zeros(count, int), np.full((count, 2), np.nan)
    for frame, together in groupby(np.argsort(frames[firsts], kind="stable"), lambda piece: frames[firsts[piece]]):
        pieces = np.array(list(together))
        taken = np.clip(free_from - frame, 0, lengths[pieces, None])  # (pieces, individuals), in frames
        costs = np.nan_to_num(np.linalg.norm(starts[pieces, None] - places, axis=2) / arena, nan=_NOT_YET_SEEN)
        costs += _OVERLAP * taken / lengths[pieces, None] - np.log(lengths[pieces, None])
        costs += _SAME_TRACK * (slot_of_track[track[firsts[pieces]], None] == np.arange(count))
        for row, slot in zip(*linear_sum_assignment(costs), strict=True):
            first, length = firsts[piece := pieces[row]], lengths[piece]
            if taken[row, slot] < length:
                slots[first + taken[row, slot] : first + length] = slot_of_track[track[first]] = slot
                free_from[slot], places[slot] = frame + length, ends[piece]
    return np.asarray(_namesakes(slots, track, count)[slots][order.argsort()])


def _namesakes(slots: np.ndarray, track: np.ndarray, count: int) -> np.ndarray:
    """For each slot its first lasting track, which a user knows from the start of the video; and -1 for slot -1."""
    namesakes = np.full(count + 1, -1)
    for slot in range(count):
        own = Counter(track[slots == slot].tolist())
        by_use = sorted(own, key=lambda each: own[each] < _LEAST_SHARE * max(own.values()))
        namesakes[slot] = next(each for each in (*by_use, *np.unique(track)) if each not in namesakes)
    return namesakes
