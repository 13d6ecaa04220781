"""Viterbi's scores for a stream whose answers cannot wait: each step is decided after only a few later ones."""

import numpy as np


class FixedLag:
    """Takes what `Viterbi` does, and keeps no history.

    A state is spread over how many more steps its run must last, so arrays are (paths, states, steps owed).
    """

    def __init__(self, paths: int, transitions: np.ndarray, shortest: np.ndarray) -> None:
        self._transitions, self._begun = transitions, (np.arange(len(shortest)), shortest - 1)
        self._forward = np.zeros((paths, len(shortest), int(shortest.max())))  # a stream may begin within any run
        self._forward[..., 1:] = -np.inf

    def push(self, scores: np.ndarray, later: np.ndarray) -> np.ndarray:
        """For each of the steps `scores`, the best total through each state, given the steps `later` too.

        (steps, paths, states) each. The later ones are not kept: they come again, with better scores.
        """
        backward = [np.zeros_like(self._forward)]
        for step in np.concatenate([scores[1:], later])[::-1]:
            backward.append(self._back(backward[-1] + step[..., None]))
        totals = []
        for step, rest in zip(scores, backward[::-1], strict=False):
            self._forward = self._on(self._forward) + step[..., None]
            self._forward -= self._forward.max(axis=(1, 2), keepdims=True)
            totals.append((self._forward + rest).max(axis=2))
        return np.array(totals)

    def _on(self, before: np.ndarray) -> np.ndarray:
        after = np.concatenate([before[..., 1:], np.full_like(before[..., :1], -np.inf)], axis=2)
        after[..., 0] = np.maximum(after[..., 0], before[..., 0])
        entering = (before[..., :1] + self._transitions).max(axis=1)
        after[:, *self._begun] = np.maximum(after[:, *self._begun], entering)
        return after

    def _back(self, after: np.ndarray) -> np.ndarray:
        leaving = (self._transitions + after[:, *self._begun][:, None]).max(axis=2)
        return np.concatenate([np.maximum(after[..., 0], leaving)[..., None], after[..., :-1]], axis=2)
