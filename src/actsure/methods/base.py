"""What every method is, and what it is fitted on."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from threadpoolctl import threadpool_limits

from actsure.calibration.folds import split_by_group
from actsure.calibration.scores import RawScores
from actsure.core.progress import Progress
from actsure.core.results import HiddenAction, Segment
from actsure.core.settings.groups import Options
from actsure.extractors.base import FAULT_NAMES, FAULTS
from actsure.features.series import Features, Series, resample

Weights = dict[str, np.ndarray]
Splits = Sequence[tuple[np.ndarray, np.ndarray]]  # the samples that each fold is fitted on, and those that it scores

# The step label of every row of a video that has none.
UNLABELLED = -1


class Task(BaseModel):
    """What a method is built for. Stored in a model."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    classes: tuple[str, ...] = Field(min_length=1)
    inputs: tuple[str, ...] = Field(min_length=1)  # the features that it may read, the main one first
    width: int = Field(ge=1)  # of the main one
    multilabel: bool = False
    timed: bool = False  # its samples are the windows of recordings, in order
    steps: tuple[str, ...] = ()  # what the localiser tells apart, besides background; none without a localiser

    def main(self, features: Sequence[Features]) -> list[Series]:
        return [item[self.inputs[0]] for item in features]


@dataclass(frozen=True)
class Samples:
    """Clips; or all the windows of some recordings, in order, whether they are labelled or not."""

    features: Sequence[Features]
    targets: np.ndarray  # bool (samples, classes); one that is not to be learnt from has none
    groups: np.ndarray  # (samples,); negative in the gap between two blocks of time, which no fold learns from
    # These two are for the localiser alone.
    step_labels: Sequence[np.ndarray] = ()  # for each sample, (rows,)
    unlabelled: Sequence[Features] = ()  # further videos to adapt to
    others: Sequence[tuple[Features, int]] = ()  # examples of "none of these" and their groups; none is ever scored

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def faults(self) -> np.ndarray:
        return faults_of(self.features)

    def take(self, indices: np.ndarray) -> "Samples":
        features = [self.features[index] for index in indices]
        step_labels = [self.step_labels[index] for index in indices] if self.step_labels else []
        left_out = set(np.setdiff1d(self.groups, self.groups[indices]).tolist()) if self.others else ()
        others = [(item, group) for item, group in self.others if group not in left_out]
        return replace(
            self,
            features=features,
            targets=self.targets[indices],
            groups=self.groups[indices],
            step_labels=step_labels,
            others=others,
        )

    def labelled(self) -> "Samples":
        return self.take(np.flatnonzero(self.targets.any(axis=1)))

    def splits(self, folds: int, seed: int) -> Splits:
        return split_by_group(self.targets, self.groups, folds, seed)


class Method:
    """Built from a task and its own options. It needs only `fit` and `score`, and keeps what it learns in weights."""

    # Whether it learns from whole recordings, as a `StepTable`, and not from single clips or windows.
    reads_recordings = False
    # Whether it fits so quickly that further fits can show how its novelty falls with more samples.
    is_quick = False
    # The extractors that it reads beside the backbone.
    further_extractors: ClassVar[tuple[str, ...]] = ()
    # Whether class names should be scored against the videos, where an extractor can.
    reads_names = False
    # Whether the setting `tokens` has a meaning for it.
    reads_tokens = False
    # Whether it learns from examples of "none of these".
    reads_others = False
    # Whether it reads the features of several backbones.
    weighs_backbones = False
    # Where the method's paper decides "unknown" with no threshold from data, the novelty at which it does.
    own_threshold: float | None = None
    # How much a standardised novelty score counts, where that is not 1.
    novelty_weights: ClassVar[dict[str, float]] = {}
    # What `fit` chose and why, where it chooses.
    choice: str | None = None

    def __init__(self, task: Task, options: Options) -> None:
        self.task, self.options = task, options
        self._weights: Weights = {}
        self.hidden: dict[str, HiddenAction] = {}  # where `fit` hides some of the classes in turn

    @property
    def fixed_calibration(self) -> dict[str, Any]:
        """Parts of its calibration that are not fitted."""
        return {}

    @classmethod
    def check(cls, options: Any, several_labels_in: Path | None = None) -> None:
        """Refuse options that cannot work, before any video is read; or that cannot with that video's labels."""

    @property
    def needs(self) -> tuple[str, ...]:
        """The features that `score` cannot do without."""
        return self.task.inputs[:1]

    def get_weights(self) -> Weights:
        return self._weights

    def set_weights(self, weights: Weights) -> None:
        """Raises KeyError or ValueError for weights that do not fit the task."""
        self._weights = weights

    def fit(self, samples: Samples) -> None:
        raise NotImplementedError

    def score(self, features: Sequence[Features]) -> RawScores:
        raise NotImplementedError

    def fit_folds(self, samples: Samples, splits: Splits) -> list[RawScores]:
        """Fit on all the samples. Gives each fold's scores of those that it holds out."""
        scores = []
        with closing(progress := Progress("Training", len(splits) + 1, unit="fit")):
            for kept, held in splits:
                scores.append(self._score_fold(samples.take(kept), samples.take(held).features))
                progress.advance(1)
            self.fit(samples.labelled())
        return scores

    def _score_fold(self, samples: Samples, features: Sequence[Features]) -> RawScores:
        """No method is given a class with no sample. Such a class gets the lowest of the others' scores."""
        known = np.asarray(samples.targets.any(axis=0))
        task = self.task.model_copy(update={"classes": tuple(compress(self.task.classes, known))})
        method = type(self)(task, self.options)
        method.fit(replace(samples, targets=samples.targets[:, known]))
        scores, places = method.score(features), np.cumsum(known)[~known]

        def widened(array: np.ndarray) -> np.ndarray:
            return np.insert(array, places, array[..., : known.sum()].min(axis=-1, keepdims=True), axis=-1)

        members = {name: widened(array) for name, array in scores.member_outputs.items()}
        return replace(scores, logits=widened(scores.logits), member_outputs=members)

    def fitted_on(self, samples: Samples) -> "Method":
        """A new one like this."""
        method = type(self)(self.task, self.options)
        method.fit(samples)
        return method

    def score_stream(self, chunks: Iterable[Sequence[Features]]) -> Iterator[tuple[Sequence[Features], RawScores]]:
        """A recording's windows, each time with their scores. One that reads their context may hold some back."""
        return ((windows, self.score(windows)) for windows in chunks)

    def live_scorer(self) -> Callable[[Sequence[Features], int], RawScores]:
        """For one stream. It takes the latest windows, and how many of them it has seen; none waits for later ones."""
        return lambda windows, seen: self.score(windows)

    def find_steps(self, video: str, features: Features) -> tuple[Segment, ...]:
        return ()

    def learn_from_held_out(self, scores: RawScores, targets: np.ndarray) -> None:
        """Fit how the member outputs are combined, on the folds' scores."""

    def recombined(self, scores: RawScores) -> RawScores:
        """A fold's scores, with their member outputs combined as this one does."""
        return scores


def faults_of(features: Sequence[Features]) -> np.ndarray:
    """Which faults each picture has throughout, bool (samples, faults)."""
    none = np.zeros(len(FAULT_NAMES), dtype=bool)
    return np.array([item[FAULTS].rows.min(axis=0) > 0.999 if FAULTS in item else none for item in features])


def nested(prefix: str, weights: Mapping[str, np.ndarray]) -> Weights:
    return {f"{prefix}.{name}": array for name, array in weights.items()}


def under(prefix: str, weights: Mapping[str, np.ndarray]) -> Weights:
    """The reverse of `nested`."""
    return {name.removeprefix(f"{prefix}."): array for name, array in weights.items() if name.startswith(f"{prefix}.")}


def numbered(prefix: str, weights: Weights) -> list[Weights]:
    """Those under `prefix.0`, `prefix.1` and so on."""
    members = under(prefix, weights)
    return [under(str(number), members) for number in range(len({name.partition(".")[0] for name in members}))]


def bin_means(sequences: Sequence[Series], temporal_bins: int = 1) -> np.ndarray:
    """The means of each sequence's equal temporal bins, side by side: (samples, temporal_bins * width)."""
    return np.stack([resample(sequence.rows, temporal_bins).ravel() for sequence in sequences])


def threads_for(x: np.ndarray) -> threadpool_limits:
    """One thread for a small problem: numpy's and scipy's pools otherwise spend longer waiting than working."""
    import scipy.linalg  # noqa: F401, since only a loaded library can be limited

    return threadpool_limits(1 if x.size < 5_000_000 else None, "blas")
