"""The signs that a step shows an action which the model lacks. Higher is less familiar.

- Doubt: no class has a high output.
- No action: no *action* has. Background is a mixture of everything, so a new action is often confidently background.
- Recurrence: the step is nearer to other moments of its own recording than to any that were learnt from.
"""

from dataclasses import dataclass

import numpy as np

from actsure.methods.recordings.members import KernelModel, SquaredDistances, of_nearest
from actsure.methods.recordings.steps import Steps

_REACH_SECONDS, _APART_SECONDS, _STRIDE_SECONDS, _SMOOTHING_SECONDS = 300.0, 10.0, 0.5, 0.5
_BATCH_STEPS = 512
SPREAD = 0.4  # of the novelty of known steps, roughly
_MOST_LEVEL = 1.5 * SPREAD


@dataclass(frozen=True)
class Neighbourhood:
    """The other moments of a recording that a step is compared with. All is in steps."""

    before: int
    after: int
    apart: int  # nearer ones are the same bout
    stride: int
    smoothing_before: int
    smoothing_after: int

    @staticmethod
    def of(step_seconds: float, look_ahead_steps: int) -> "Neighbourhood":
        spans = _REACH_SECONDS, _APART_SECONDS, _STRIDE_SECONDS, _SMOOTHING_SECONDS
        reach, apart, stride, smoothing = (int(seconds / step_seconds + 0.5) for seconds in spans)
        is_free = look_ahead_steps > reach + smoothing  # else the context has taken all that may be looked ahead
        return Neighbourhood(reach, reach * is_free, max(apart, 1), max(stride, 1), smoothing, smoothing * is_free)

    def distances(self, kernel: KernelModel, steps: Steps, wanted: np.ndarray, first: int = 0) -> np.ndarray:
        """The mean square to the nearest few. `steps` are of one recording, and begin at its step `first`."""
        others = np.arange(-first % self.stride, len(steps), self.stride)
        found = []
        for batch in np.array_split(wanted, 1 + len(wanted) // _BATCH_STEPS):
            near = others[(others >= batch[0] - self.before) & (others <= batch[-1] + self.after)]
            if not len(near):
                found.append(np.full(len(batch), np.inf))
                continue
            squares, gaps = (
                SquaredDistances(kernel.near_points(steps, near))(kernel.near_points(steps, batch)),
                near - batch[:, None],
            )
            squares[(np.abs(gaps) < self.apart) | (gaps < -self.before) | (gaps > self.after)] = np.inf
            found.append(of_nearest(squares))
        return np.concatenate(found)

    def smoothed(self, signs: np.ndarray) -> np.ndarray:
        """Of consecutive steps."""
        sums, counts = _window_sums(signs, self.smoothing_before, self.smoothing_after)
        return np.asarray(sums / counts[:, None])

    def centred(self, recurrence: np.ndarray) -> np.ndarray:
        """It rises with a recording's length, since more moments hold nearer ones."""
        sums, counts = _window_sums(recurrence, self.before, self.after)
        return np.asarray(recurrence - sums / counts)

    def levelled(self, novelty: np.ndarray, recurrence: np.ndarray) -> np.ndarray:
        """Their sum, less what is usual in the recording, within a limit.

        All of a new person's steps are a little odd. The hardest group would else use up the reject rate, and nothing
        would be caught in the easy ones.
        """
        sums, counts = _window_sums(novelty.clip(-_MOST_LEVEL, _MOST_LEVEL), self.before, self.after)
        level = sums / (counts + 2 * self.apart)  # a brief recording says little
        return np.asarray(novelty - level + self.centred(recurrence))


def _window_sums(values: np.ndarray, before: int, after: int) -> tuple[np.ndarray, np.ndarray]:
    sums, steps = np.insert(np.cumsum(values, axis=0, dtype=np.float64), 0, 0, axis=0), np.arange(len(values))
    firsts, stops = (steps - before).clip(min=0), (steps + after + 1).clip(max=len(values))
    return sums[stops] - sums[firsts], stops - firsts


def signs_of(
    outputs: np.ndarray, is_action: np.ndarray, to_learnt: np.ndarray, to_own: np.ndarray, least: float
) -> np.ndarray:
    """(steps, 3), from the kernel model's outputs and two mean squares.

    `least` is added to both, or any still picture would seem to recur. With nothing to compare, they count as equal.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        recurrence = np.nan_to_num(np.log((to_learnt + least) / (to_own + least)), nan=0, posinf=0, neginf=0)
    return np.column_stack([-outputs.max(axis=1), -outputs[:, is_action].max(axis=1), recurrence])
