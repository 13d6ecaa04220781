"""From a state for each window to stretches of time."""

from typing import NamedTuple

import numpy as np

# A boundary moves to a cut in the picture that lies within this many strides.
SNAP_STRIDES = 1.5


class StateRun(NamedTuple):
    state: int
    windows: slice
    start: float
    end: float
    is_interrupted: bool = False  # by a hole, so that its windows are those whose centres lie in it


def as_runs(
    states: np.ndarray, scores: np.ndarray, spans: np.ndarray, cuts: np.ndarray, min_seconds: float
) -> list[StateRun]:
    """One path's runs, with boundaries finer than the stride: where the two states' scores cross, or at a cut.

    (windows,), (windows, states), (windows, 2), sorted times
    """
    centres = spans.mean(axis=1)
    changes = np.flatnonzero(np.diff(states)) + 1
    coarse = [*((centres[changes - 1] + centres[changes]) / 2), spans[-1, 1]]
    edges = [float(spans[0, 0])]
    for t, middle, following in zip(changes, coarse, coarse[1:], strict=False):
        stride = centres[t] - centres[t - 1]
        before, after = scores[t - 1 : t + 1, states[t - 1]] - scores[t - 1 : t + 1, states[t]]
        edge = centres[t - 1] + stride * before / (before - after) if before > 0 > after else middle
        near = cuts[slice(*np.searchsorted(cuts, [edge - SNAP_STRIDES * stride, edge + SNAP_STRIDES * stride]))]
        edge = near[np.abs(near - edge).argmin()] if len(near) else edge
        room = max(min_seconds, stride / 4)
        edges.append(float(np.clip(edge, min(middle, edges[-1] + room), max(middle, following - room))))
    edges.append(float(spans[-1, 1]))
    firsts, lasts = [0, *changes], [*changes, len(states)]
    return [
        StateRun(int(states[first]), slice(first, last), start, end)
        for first, last, start, end in zip(firsts, lasts, edges, edges[1:], strict=False)
    ]


def without(run: StateRun, holes: list[StateRun], centres: np.ndarray) -> list[StateRun]:
    """The stretches of a run that lie outside the sorted `holes` and hold a window's centre."""
    inside = [hole for hole in holes if hole.start < run.end and hole.end > run.start]
    if not inside:
        return [run]
    edges = zip([run.start, *(hole.end for hole in inside)], [*(hole.start for hole in inside), run.end], strict=True)
    rest = [StateRun(run.state, slice(*np.searchsorted(centres, span)), *span, is_interrupted=True) for span in edges]
    return [each for each in rest if each.windows.stop > each.windows.start]
