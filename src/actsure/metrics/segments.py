"""How well a label for each frame matches the true ones: frame accuracy, edit score and F1@k."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class SegmentScores:
    """Frames and segments are pooled over the videos, and `edit` is their mean."""

    frame_accuracy: float
    edit: float
    true_segments: int
    predicted_segments: int
    hits: dict[float, int]  # by the least overlap (IoU) that counts

    @property
    def f1(self) -> dict[float, float]:
        return {
            overlap: 2 * hits / (self.true_segments + self.predicted_segments) for overlap, hits in self.hits.items()
        }


def segment_scores(
    true: Sequence[ArrayLike],
    predicted: Sequence[ArrayLike],
    *,
    background: Collection[Hashable] = (),
    overlaps: Sequence[float] = (0.1, 0.25, 0.5),
) -> SegmentScores:
    """Each video is a sequence of labels, one a frame. The labels in `background` count in frame accuracy only."""
    if isinstance(background, str):
        raise ValueError(f"background must be a list of labels, such as [{background!r}].")
    if len(true) != len(predicted):
        raise ValueError(f"There are {len(true)} true sequences and {len(predicted)} predicted ones.")
    right = frames = true_count = predicted_count = 0
    edits, hits = [], dict.fromkeys(overlaps, 0)
    for video, (truth, guess) in enumerate(zip(map(np.asarray, true), map(np.asarray, predicted), strict=True)):
        if truth.shape != guess.shape or truth.ndim != 1 or not truth.size:
            raise ValueError(f"Video {video} needs a label a frame on both sides, not {truth.shape} and {guess.shape}.")
        right, frames = right + int((truth == guess).sum()), frames + len(truth)
        wanted, found = _segments(truth, background), _segments(guess, background)
        true_count, predicted_count = true_count + len(wanted), predicted_count + len(found)
        edits.append(1 - levenshtein(truth[wanted[:, 0]], guess[found[:, 0]]) / max(len(wanted), len(found), 1))
        for label in np.intersect1d(truth[wanted[:, 0]], guess[found[:, 0]]):
            own = wanted[truth[wanted[:, 0]] == label], found[guess[found[:, 0]] == label]
            for overlap, count in zip(hits, segment_hits(*own, [*hits]).tolist(), strict=True):
                hits[overlap] += count
    if not true_count:
        raise ValueError("There is no true segment to score.")
    return SegmentScores(right / frames, float(np.mean(edits)), true_count, predicted_count, hits)


def runs(labels: np.ndarray) -> list[tuple[int, int]]:
    """The start and the (exclusive) end of each run of one label."""
    return list(pairwise([0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]))


def _segments(labels: np.ndarray, background: Collection[Hashable]) -> np.ndarray:
    return np.array([run for run in runs(labels) if labels[run[0]] not in background], dtype=int).reshape(-1, 2)


def segment_hits(wanted: np.ndarray, found: np.ndarray, overlaps: Sequence[float], slack: float = 1e-9) -> np.ndarray:
    """For each least overlap (IoU), the true segments of one label that are found. Segments are (start, end), in order.

    As MS-TCN counts: each predicted segment claims the true one that it overlaps most, and each counts once.
    """
    claimed = np.zeros((len(wanted), len(overlaps)), dtype=bool)
    # One label's segments are apart, so those that meet a span lie in one slice.
    firsts = np.searchsorted(wanted[:, 1], found[:, 0], side="right")
    lasts = np.searchsorted(wanted[:, 0], found[:, 1], side="left")
    for (start, end), first, last in zip(found, firsts, lasts, strict=True):
        if first < last:
            starts, ends = wanted[first:last].T
            inner = np.minimum(end, ends) - np.maximum(start, starts)
            outer = np.maximum(end, ends) - np.minimum(start, starts)
            best = np.argmax(inner / outer)
            claimed[first + best] |= inner[best] + slack >= np.multiply(overlaps, outer[best])
    return claimed.sum(axis=0)


def levenshtein(first: np.ndarray, second: np.ndarray) -> int:
    places = costs = np.arange(len(second) + 1)
    for done, label in enumerate(first, 1):
        costs = np.append(done, np.minimum(costs[1:] + 1, costs[:-1] + (second != label)))
        costs = np.minimum.accumulate(costs - places) + places  # insertions
    return int(costs[-1])


def bout_lengths(targets: Sequence[np.ndarray], state: bool = True) -> list[list[int]]:
    """In steps, for each class. Each recording's targets are bool (steps, classes)."""
    lengths: list[list[int]] = [[] for _ in range(targets[0].shape[1])]
    for recording in targets:
        for k in np.flatnonzero((recording == state).any(axis=0)):
            edges = np.flatnonzero(np.diff(recording[:, k] == state, prepend=False, append=False))
            lengths[k] += (edges[1::2] - edges[::2]).tolist()
    return lengths
