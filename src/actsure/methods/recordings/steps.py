"""A recording's features as one row to a step, and each step's context. Arrays are (steps, columns)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from actsure.features.series import Features, Series

_BATCH_STEPS = 2_048


def step_rows(windows: Sequence[Features], inputs: Sequence[str]) -> np.ndarray:
    """Each window is a step. Its inputs lie side by side."""
    return np.hstack([np.array([window[name].rows[-1] for window in windows]) for name in inputs])


class StepTable(Sequence[Features]):
    """The windows of some recordings, end to end, kept as `step_rows`. That takes a fraction of the room."""

    def __init__(self, rows: Sequence[np.ndarray], spans: np.ndarray, widths: dict[str, int]) -> None:
        self.rows, self.spans, self.widths = rows, spans, widths
        self.firsts = np.cumsum([0, *map(len, rows)])  # each recording's first step, and then their number
        self._columns = dict(zip(widths, pairwise(np.cumsum([0, *widths.values()]).tolist()), strict=True))

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, step: Any) -> Any:
        recording = int(self.firsts.searchsorted(step, "right")) - 1
        row, span = self.rows[recording][step - self.firsts[recording], None], self.spans[step, None]
        return {name: Series(row[:, first:stop], span) for name, (first, stop) in self._columns.items()}

    @property
    def step_seconds(self) -> float:
        strides = (np.diff(own[:, 0], append=own[-1, 1]) for own in np.split(self.spans, self.firsts[1:-1]))
        return float(np.median(np.concatenate([*strides])))


@dataclass(frozen=True)
class Steps:
    """Recordings end to end. Each step knows where its recording starts and stops, so no context crosses over."""

    sums: np.ndarray  # of the rows before each step
    starts: np.ndarray
    stops: np.ndarray

    @staticmethod
    def join(recordings: Sequence[np.ndarray]) -> "Steps":
        lengths = np.array([len(rows) for rows in recordings])
        sums, stops = np.concatenate([np.zeros((1, recordings[0].shape[1])), *recordings]), lengths.cumsum()
        return Steps(sums.cumsum(axis=0, out=sums), np.repeat(stops - lengths, lengths), np.repeat(stops, lengths))

    def __len__(self) -> int:
        return len(self.starts)

    def context(self, steps: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """The mean row between each two edges, which count from the step: (steps, stretches, columns).

        Time outside the recording counts as zeros, which is the training data's mean.
        """
        sums = self.sums[np.clip(steps[:, None] + edges, self.starts[steps, None], self.stops[steps, None])]
        return np.diff(sums, axis=1).astype(np.float32) / np.diff(edges).astype(np.float32)[:, None]

    def recent_means(self, count: int) -> np.ndarray:
        """Of each step and those just before it."""
        edges = np.array([1 - count, 1])
        return np.concatenate([self.context(batch, edges)[:, 0] for batch in batches(np.arange(len(self)))])


def batches(steps: np.ndarray) -> Iterator[np.ndarray]:
    return (steps[first : first + _BATCH_STEPS] for first in range(0, len(steps), _BATCH_STEPS))
