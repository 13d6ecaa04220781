"""The method itself: the scores of each step of a recording, as its features come."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from actsure.calibration.probabilities import as_probabilities, entropy
from actsure.calibration.scores import RawScores
from actsure.core.results import BACKGROUND
from actsure.core.settings.groups import TemporalOptions
from actsure.features.reader import ARRAY
from actsure.features.series import Features
from actsure.methods.base import Method, Samples, Splits, Weights, numbered, under
from actsure.methods.recordings.context import with_margins
from actsure.methods.recordings.members import KernelModel, network_logits
from actsure.methods.recordings.novelty import SPREAD, Neighbourhood, signs_of
from actsure.methods.recordings.steps import Steps, StepTable, step_rows

NOVELTY = "entropy"  # its name in a calibration
_MOST_BEYOND = 5.0
_GUESSED_STEPS = 5


class Temporal(Method):
    """Its weights: a `projection` of the inputs, a `kernel` model, any `networks`, and the `blend` of their outputs.

    Where it had actions enough to hide some, also the `novelty`, which weighs the signs of a new one.
    """

    options: TemporalOptions
    reads_recordings = True

    @property
    def fixed_calibration(self) -> dict[str, Any]:
        """Its blend calibrates. Its threshold may only rise from here, or it would call the least doubt unknown."""
        lowest = float(self._weights.get("novelty.lowest_threshold", SPREAD))
        fixed = {"temperature": 1.0, "label_threshold": 0.5, "foreign_faults": ()}
        return fixed | {"threshold": lowest, "novelty_spread": SPREAD}

    @property
    def needs(self) -> tuple[str, ...]:
        return self.task.inputs

    def set_weights(self, weights: Weights) -> None:
        super().set_weights(weights)
        kernel = under("kernel", weights)
        self._kernel = KernelModel(**kernel | {"landmarks": kernel["landmarks"].astype(np.float32)})
        self._networks = numbered("networks", weights)
        self._around = Neighbourhood(*weights["novelty.around"].tolist()) if "novelty.around" in weights else None
        if len(weights["blend.bias"]) != len(self.task.classes):
            raise ValueError("the blend does not fit the task")

    def fit(self, samples: Samples) -> None:
        self.fit_folds(samples, samples.splits(self.options.folds, self.options.seed))

    def fit_folds(self, samples: Samples, splits: Splits) -> list[RawScores]:
        """The kernel model leaves a fold out in closed form, and the folds' networks are those that it keeps."""
        from actsure.methods.recordings.fitting import fit_steps  # with torch

        weights, scores, self.hidden = fit_steps(self.task, samples, splits, self.options)
        self.set_weights(weights)
        sources = dict.fromkeys(name.partition("/")[0] for name in self.task.inputs if name != ARRAY)
        networks = " and MS-TCN" if self._networks else "; MS-TCN added nothing" * self.options.networks
        assert isinstance(samples.features, StepTable)
        self.choice = (
            f"It reads {', '.join(sources) or 'the features'} in steps of {samples.features.step_seconds:.3g} s, "
            f"with a kernel model{networks if splits else ' and no context'}."
        )
        return scores

    def score(self, features: Sequence[Features]) -> RawScores:
        """They count as one recording."""
        return RawScores.join([scores for _, scores in self.score_stream([features])])

    def score_stream(self, chunks: Iterable[Sequence[Features]]) -> Iterator[tuple[Sequence[Features], RawScores]]:
        """A step waits for the later ones that its answer depends on."""
        waiting: deque[Features] = deque()

        def projected() -> Iterator[np.ndarray]:
            for windows in chunks:
                waiting.extend(windows)
                yield project(step_rows(windows, self.task.inputs), self._weights)

        def scored() -> Iterator[RawScores]:
            done = 0
            for rows, wanted in with_margins(projected(), *self._whole_reach, np.concatenate):
                yield self._score_rows(rows, wanted, done - wanted.start)
                done += wanted.stop - wanted.start

        reach = (self._around.before, self._around.after) if self._around else (0, 0)
        for scores, wanted in with_margins(scored(), *reach, RawScores.join):
            own = self._levelled(scores)[wanted]
            yield [waiting.popleft() for _ in own.logits], own

    def live_scorer(self) -> Callable[[Sequence[Features], int], RawScores]:
        """The next few steps are taken to look like the latest few. Later ones count as past the end."""
        rows, count = np.empty((0, self._weights["projection.matrix"].shape[1]), np.float32), 0
        (before, after), past = self._whole_reach, list[RawScores]()

        def score(windows: Sequence[Features], seen: int) -> RawScores:
            nonlocal rows, count
            new = project(step_rows(windows[seen:], self.task.inputs), self._weights)
            rows, count = np.concatenate([rows, new])[-before - len(windows) :], count + len(new)
            future = np.tile(rows[-_GUESSED_STEPS:].mean(axis=0), (min(after, _GUESSED_STEPS), 1))
            wanted = slice(len(rows) - len(windows), len(rows))
            latest = self._score_rows(np.concatenate([rows, future]), wanted, count - len(rows))
            past[:] = [RawScores.join([*(each[: len(each) - seen][-before - 1 :] for each in past), latest])]
            return self._levelled(past[0])[-len(windows) :]

        return score

    def _levelled(self, scores: RawScores) -> RawScores:
        if not self._around:
            return scores
        return RawScores(scores.logits, {NOVELTY: self._around.levelled(*scores.novelty.values())})

    @property
    def _reach(self) -> tuple[int, int]:
        """The steps before and after one that its members' outputs depend on."""
        before, after = -self._kernel.edges[0], self._kernel.edges[-1] - 1
        for network in self._networks:
            first, _, last = network["stride"] * network["taps"].sum(axis=0)
            before, after = max(before, network["stride"] - first), max(after, last)
        return int(before), int(after)

    @property
    def _whole_reach(self) -> tuple[int, int]:
        """Its novelty may look much further."""
        before, after = self._reach
        if around := self._around:
            return before + around.before + around.smoothing_before, after + around.after + around.smoothing_after
        return before, after

    def _score_rows(self, rows: np.ndarray, wanted: slice, first: int) -> RawScores:
        """`rows` begin at the recording's step `first`."""
        around, (before, after) = self._around, self._reach
        margins = (around.smoothing_before, around.smoothing_after) if around else (0, 0)
        steps = Steps.join([rows])
        numbers = np.arange(max(wanted.start - margins[0], 0), min(wanted.stop + margins[1], len(rows)))
        own = slice(wanted.start - numbers[0], wanted.stop - numbers[0])
        kernel_outputs, distances = self._kernel.outputs(steps, numbers), self._kernel.distances(steps, numbers)
        outputs, signs = [kernel_outputs[own]], np.empty((len(numbers), 0))
        if self._networks:
            start = max(wanted.start - before, 0)
            read, answered = rows[start : wanted.stop + after], slice(wanted.start - start, wanted.stop - start)
            logits = np.array([network_logits(read, each)[answered] for each in self._networks])
            # Only the networks that learnt a class have a say in it.
            says = np.array([each.get("classes", np.ones(logits.shape[2])) for each in self._networks], np.float32)
            outputs.append(np.einsum("nsk,nk->sk", logits, says / says.sum(axis=0).clip(min=1)))
        if around:
            to_own, is_action = (
                around.distances(self._kernel, steps, numbers, first),
                np.not_equal(self.task.classes, BACKGROUND),
            )
            least = float(self._weights["novelty.least"])
            signs = around.smoothed(signs_of(kernel_outputs, is_action, distances[:, 1], to_own, least))
        return raw_scores(self._weights, np.stack(outputs), distances[own, 0], signs[own], self.task.multilabel)


def blended(weights: Weights, member_outputs: np.ndarray) -> np.ndarray:
    """The logits, (members, steps, classes) -> (steps, classes)"""
    return np.asarray(np.tensordot(weights["blend.weights"], member_outputs, 1) + weights["blend.bias"])


def raw_scores(
    weights: Weights, member_outputs: np.ndarray, distances: np.ndarray, signs: np.ndarray, multilabel: bool
) -> RawScores:
    """Novelty is the entropy and any `signs`, which tell a new action in a known scene.

    They miss a new scene, where the commonest class wins. So it adds how far a step lies beyond the known ones.
    """
    logits = blended(weights, member_outputs)
    novelty = entropy(as_probabilities(logits, multilabel), multilabel)
    usual, far = weights["distances"]
    beyond = ((distances - far) / max(far - usual, 0.1 * far, 1e-6)).clip(0, _MOST_BEYOND)
    if not signs.shape[1]:
        return RawScores(logits, {NOVELTY: novelty + beyond})
    parts = (np.column_stack([novelty, signs]) - weights["novelty.centres"]) * weights["novelty.weights"]
    return RawScores(logits, {NOVELTY: parts[:, :-1].sum(axis=1) + beyond, "recurrence": parts[:, -1]})


def project(rows: np.ndarray, weights: Weights) -> np.ndarray:
    return (rows - weights["projection.mean"]) @ weights["projection.matrix"]
