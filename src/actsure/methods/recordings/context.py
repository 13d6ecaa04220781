"""Answering for a stream of steps where each answer depends on its neighbours."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from actsure.calibration.probabilities import softmax
from actsure.methods.base import Weights, numbered

T = TypeVar("T", bound=Any)


def with_margins(
    stream: Iterable[T], before: int, after: int, join: Callable[[list[T]], T]
) -> Iterator[tuple[T, slice]]:
    """Overlapping stretches, each with the steps to answer for. Those have so many neighbours, or the stream's end."""
    held, given = None, 0
    for steps in stream:
        held = steps if held is None else join([held, steps])
        if (ready := len(held) - after) > given:
            yield held, slice(given, ready)
            held, given = held[max(0, ready - before) :], min(ready, before)
    if held is not None and given < len(held):
        yield held, slice(given, len(held))


def mstcn_logits(rows: np.ndarray, weights: Weights) -> np.ndarray:
    """The last stage's, (steps, width) -> (steps, classes)."""
    for number, stage in enumerate(numbered("stages", weights)):
        taps = np.outer(2 ** np.arange(len(numbered("layers", stage))), [-1, 0, 1])
        rows = stage_logits(softmax(rows) if number else rows, stage, taps)
    return rows


def reach(weights: Weights) -> int:
    """How many steps on either side an answer depends on."""
    return sum(2 ** len(numbered("layers", stage)) - 1 for stage in numbered("stages", weights))


def stage_logits(rows: np.ndarray, weights: Weights, taps: np.ndarray) -> np.ndarray:
    """`taps` has the three rows that each layer reads, counted from the present one."""
    hidden = rows @ weights["first.weight"].T + weights["first.bias"]
    for layer, own in zip(numbered("layers", weights), taps, strict=True):
        padded = np.pad(hidden, [(-own[0], own[-1]), (0, 0)])
        read = np.stack([padded[tap:][: len(hidden)] for tap in own - own[0]], axis=2).reshape(len(hidden), -1)
        convolved = read @ layer["0.weight"].reshape(-1, read.shape[1]).T + layer["0.bias"]
        hidden = hidden + convolved.clip(min=0) @ layer["2.weight"][:, :, 0].T + layer["2.bias"]
    return hidden @ weights["last.weight"].T + weights["last.bias"]
