"""Which windows of an annotated recording show what, and how they fall into groups. Arithmetic on seconds."""

from collections.abc import Sequence

import numpy as np

from actsure.core.recording import Interval

_BLOCKS = 10
_GAP_WINDOWS = 2  # window lengths left out between two blocks


def cells(spans: np.ndarray) -> np.ndarray:
    """The edges of the stretch that each window answers for: up to halfway to its neighbours' centres."""
    centres = spans.mean(axis=1)
    return np.concatenate([spans[:1, 0], (centres[:-1] + centres[1:]) / 2, spans[-1:, 1]])


def coverage(edges: np.ndarray, intervals: Sequence[Interval], classes: Sequence[str]) -> np.ndarray:
    """How much of each cell each class covers, in 0..1: (cells, classes + 1), the last for time marked unknown.

    An interval counts as filling the cell that it covers most, so that none is too short to be learnt.
    """
    column: dict[str | None, int] = {label: index for index, label in enumerate(classes)}
    covered = np.zeros((len(edges) - 1, len(classes) + 1))
    for interval in intervals:
        first = max(0, int(np.searchsorted(edges, interval.start_seconds, "right")) - 1)
        near = edges[first : np.searchsorted(edges, interval.end_seconds) + 1]
        if len(near) > 1:
            shares = np.diff(near.clip(interval.start_seconds, interval.end_seconds)) / np.diff(near)
            shares[shares.argmax()] = 1
            covered[first : first + len(shares), column.get(interval.label, -1)] += shares
    return covered.clip(max=1)


def overlap_share(recordings: Sequence[Sequence[Interval]]) -> float:
    """For the class that overlaps others most, the share of its time during which it does."""
    own: dict[str, float] = {}
    shared: dict[str, float] = {}
    for intervals in recordings:
        events = sorted(
            (time, change, i.label)
            for i in intervals
            if i.label
            for time, change in ((i.start_seconds, 1), (i.end_seconds, -1))
        )
        active: dict[str, int] = {}
        for (time, change, label), (following, _, _) in zip(events, events[1:], strict=False):  # noqa: RUF007
            active[label] = active.get(label, 0) + change
            active = {name: count for name, count in active.items() if count}
            for name in active:
                own[name] = own.get(name, 0) + following - time
                shared[name] = shared.get(name, 0) + (following - time) * (len(active) > 1)
    return max((shared[name] / own[name] for name in own if own[name]), default=0.0)


def time_blocks(spans: np.ndarray) -> np.ndarray:
    """A block for each window, or -1 in the gaps that keep neighbouring blocks from sharing any frames."""
    centres, duration = spans.mean(axis=1), spans[-1, 1]
    gap = _GAP_WINDOWS * max(spans[0, 1] - spans[0, 0], 1.0)
    length = duration / max(2, min(_BLOCKS, int(duration / (6 * gap))))
    blocks = (centres / length).astype(int)
    return np.where((blocks > 0) & (centres - blocks * length < gap), -1, blocks)
