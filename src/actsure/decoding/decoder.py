"""From the scores of a recording's windows, as they come, to its segments: known actions, and unknown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from actsure.calibration.calibration import Calibration
from actsure.calibration.scores import StepScores
from actsure.core.results import BACKGROUND, Segment
from actsure.core.settings.groups import Smoothing
from actsure.decoding.boundaries import SNAP_STRIDES, StateRun, as_runs, without
from actsure.decoding.evidence import confidences, constraints, state_scores
from actsure.decoding.viterbi import Viterbi


@dataclass
class _Bout:
    state: int  # a class, or one past the last for unknown
    start: float
    end: float
    # Count, confidence and novelty, summed over its own windows and over those whose centres lie in it, (2, 3).
    sums: np.ndarray
    is_interrupted: bool  # then the second sums count; an open bout does not know it yet


class Decoder:
    """`push` gives the segments that no later window can change, and `flush` the rest: a file is a stream that ends.

    With a `label_threshold` in the calibration, actions may overlap, and each is decoded alone.
    """

    def __init__(self, video: str, classes: Sequence[str], calibration: Calibration, settings: Smoothing) -> None:
        self._video, self._classes, self._calibration, self._settings = video, classes, calibration, settings
        self._viterbi: Viterbi | None = None
        self._waiting: list[StepScores] = []  # the windows that are in no bout yet
        self._states: list[np.ndarray] = []  # of the first of those
        self._open: dict[int, _Bout] = {}  # the bouts that reach those windows

    def push(self, scores: StepScores) -> list[Segment]:
        self._waiting.append(scores)
        if self._viterbi is None:
            if len(scores := StepScores.join(self._waiting)) < 2:  # it takes two to tell the stride
                return []
            self._viterbi = self._start(scores)
        self._states.append(settled := self._viterbi.push(self._table(scores)))
        # Boundaries are placed by their neighbourhoods, so windows are taken up to a place far from any.
        states = np.concatenate(self._states[-1 - 2 * self._margin :]) if len(settled) else settled
        starts = np.flatnonzero(np.diff(states, axis=0).any(axis=1)) + 1
        ends = np.append(starts, len(states))
        quiet = ends[np.diff(ends, prepend=0) > 2 * self._margin]
        return self._take(len(states) - quiet[-1] + self._margin) if len(quiet) else []

    def flush(self) -> list[Segment]:
        if self._viterbi is None:
            if not self._waiting:
                return []
            self._viterbi = self._start(scores := StepScores.join(self._waiting))
            self._states.append(self._viterbi.push(self._table(scores)))
        self._states.append(self._viterbi.flush())
        return self._take(0)

    def _start(self, scores: StepScores) -> Viterbi:
        spans = scores.spans
        stride = spans[1, 0] - spans[0, 0] if len(spans) > 1 else 1.0
        _, paths, states = self._table(scores[:1]).shape
        transitions, shortest = constraints(self._calibration, states, self._settings, stride)
        self._margin = int(shortest.max()) + math.ceil(np.ptp(spans[0]) / stride + 2 * SNAP_STRIDES)
        return Viterbi(paths, transitions, shortest)

    def _table(self, scores: StepScores) -> np.ndarray:
        return state_scores(scores, self._calibration)

    def _take(self, kept: int) -> list[Segment]:
        """Make bouts of all the settled windows but the last `kept`. With none kept, the recording has ended."""
        waiting, states = StepScores.join(self._waiting), np.concatenate(self._states)
        count = len(states) - kept
        scores, self._waiting, self._states = waiting[:count], [waiting[count:]], [states[count:]]
        confidence = confidences(scores)
        earlier, self._open, ended, centres = self._open, {}, [], scores.spans.mean(axis=1)
        for run in self._runs(scores, states[:count]):
            windows, inside = run.windows, slice(*np.searchsorted(centres, [run.start, run.end]))
            sums = [
                [w.stop - w.start, confidence[w, run.state].sum(), scores.novelty[w].sum()] for w in (windows, inside)
            ]
            bout = _Bout(run.state, run.start, run.end, np.array(sums), run.is_interrupted)
            if windows.start == 0 and (before := earlier.pop(run.state, None)):
                bout = _Bout(
                    run.state, before.start, run.end, before.sums + sums, before.is_interrupted or run.is_interrupted
                )
            if kept and windows.stop == count:
                self._open[run.state] = bout
            else:
                ended.append(bout)
        return [segment for bout in sorted(ended, key=lambda b: (b.start, b.state)) if (segment := self._segment(bout))]

    def _runs(self, scores: StepScores, states: np.ndarray) -> list[StateRun]:
        table, cuts = self._table(scores), np.sort(scores.cuts[~np.isnan(scores.cuts)])
        paths = [
            as_runs(states[:, k], table[:, k], scores.spans, cuts, self._settings.min_segment_seconds)
            for k in range(table.shape[1])
        ]
        if self._calibration.label_threshold is None:
            return paths[0]
        *actions, unknown = ([run._replace(state=k) for run in runs if run.state] for k, runs in enumerate(paths))
        centres = scores.spans.mean(axis=1)
        return unknown + [rest for runs in actions for run in runs for rest in without(run, unknown, centres)]

    def _segment(self, bout: _Bout) -> Segment | None:
        label = self._classes[bout.state] if bout.state < len(self._classes) else None
        if label == BACKGROUND or bout.end - bout.start < self._settings.min_segment_seconds - 1e-9:
            return None
        sums = bout.sums[int(bout.is_interrupted)]
        confidence, novelty = (sums[1:] / sums[0]).tolist()
        return Segment(self._video, round(bout.start, 3), round(bout.end, 3), label, label is None, confidence, novelty)
