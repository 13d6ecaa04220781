"""Viterbi's algorithm, step by step: the states of greatest total score. Scores are log-probabilities."""

from collections import deque

import numpy as np


class Viterbi:
    """Decodes independent paths side by side. A step is given out once no later score could change it.

    `transitions` holds the score of each change of state, (from, to), or one for all, (1, 1).
    `shortest` holds the fewest steps of a run of each state, (states,).
    """

    def __init__(self, paths: int, transitions: np.ndarray, shortest: np.ndarray) -> None:
        self._shortest, self._states = shortest, np.arange(len(shortest))
        self._arrivals = np.ascontiguousarray(transitions.swapaxes(-1, -2))  # (to, from), which is quicker to search
        shape, depth = (paths, len(shortest)), int(shortest.max())
        self._steps = self._given = self._next_try = 0
        # For each state, the best way to be in a run of it that is long enough, and where that run began.
        self._total, self._began = np.full(shape, -np.inf), np.zeros(shape, dtype=int)
        self._sum = np.zeros(shape)  # of all scores so far
        # For each of the latest steps, the best score with which a run can begin there, less the sum until then.
        self._entries = np.full((depth, *shape), -np.inf)
        self._entries[0] = 0
        # For each step after those given out: the state and the start of the run before one that begins there.
        self._earlier: deque[tuple[np.ndarray, np.ndarray]] = deque()

    def push(self, scores: np.ndarray) -> np.ndarray:
        """(steps, paths, states) -> the states of the steps that are now settled, (settled, paths)"""
        depth, paths = len(self._entries), np.arange(len(self._total))[:, None]
        targets = self._states[: self._arrivals.shape[-2]]
        for step in scores:
            self._steps += 1
            self._sum += step
            start = self._steps - self._shortest
            stay, begin = self._total + step, self._entries[start % depth, :, self._states].T + self._sum
            self._total, self._began = np.maximum(stay, begin), np.where(begin > stay, start, self._began)
            ways = self._total[:, None] + self._arrivals
            best = ways.argmax(axis=2)
            self._entries[self._steps % depth] = ways[paths, targets, best] - self._sum
            self._earlier.append((best, self._began[paths, best]))
        if self._steps < self._next_try:
            return self._give(self._given, [])
        runs, ends = zip(*map(self._common_run, range(len(paths))), strict=True)
        settled = max(min(ends), self._given)
        self._next_try = self._steps + (self._steps - settled) // 4  # ways that never meet cost no more than this
        return self._give(settled, list(runs))

    def flush(self) -> np.ndarray:
        """The remaining steps. Where there are too few steps for any run, they are one run."""
        totals = np.where(np.isneginf(self._total).all(axis=1, keepdims=True), self._sum, self._total)
        return self._give(self._steps, [(self._began[path, k], k) for path, k in enumerate(totals.argmax(axis=1))])

    def _common_run(self, path: int) -> tuple[tuple[int, int], int]:
        """The start and state of the last run that all open ways share, and the step until which it surely lasts."""
        end = self._steps + 1 - len(self._entries)  # a run that is not yet long enough began no earlier
        if end <= self._given:
            return (0, 0), self._given
        runs = set(zip(self._began[path].tolist(), self._states.tolist(), strict=True))
        for states, starts in (self._earlier[-1 - back] for back in range(len(self._entries))):
            runs |= set(zip(starts[path].tolist(), states[path].tolist(), strict=True))
        while len(runs) > 1:
            runs.remove(latest := max(runs))
            if (end := min(end, latest[0])) <= self._given:
                break
            runs.add(self._run_before(path, *latest))
        return max(runs), end

    def _run_before(self, path: int, start: int, state: int) -> tuple[int, int]:
        states, starts = self._earlier[start - self._given - 1]
        column = min(state, states.shape[1] - 1)
        return int(starts[path, column]), int(states[path, column])

    def _give(self, end: int, last_runs: list[tuple[int, int]]) -> np.ndarray:
        given = np.empty((end - self._given, len(self._total)), dtype=int)
        for path, (start, state) in enumerate(last_runs if len(given) else ()):
            until = end
            while True:
                given[max(0, start - self._given) : max(0, until - self._given), path] = state
                if start <= self._given:
                    break
                until, (start, state) = start, self._run_before(path, start, state)
        for _ in given:
            self._earlier.popleft()
        self._given = end
        return given


def best_path(scores: np.ndarray, transitions: np.ndarray, shortest: np.ndarray) -> np.ndarray:
    """For a whole recording: (steps, paths, states) -> (steps, paths)"""
    viterbi = Viterbi(scores.shape[1], transitions, shortest)
    return np.concatenate([viterbi.push(scores), viterbi.flush()])
