"""Whether a costlier backbone tells these actions apart any better: X-CLIP for recordings, V-JEPA 2 for clips.

It is tried on a sample, and only where what has been read does poorly on held-out groups. Within one
scene X-CLIP does not match the streams, so recordings must also show many.
"""

import logging
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from actsure.calibration.folds import spread_over_classes
from actsure.core.errors import ActsureError, VideoError
from actsure.core.progress import track
from actsure.core.settings.groups import Options, TemporalOptions
from actsure.extractors import GIGABYTES
from actsure.features.choice import build_extractor, choose_extractors
from actsure.features.reader import FeatureReader
from actsure.features.scenes import STILLS, are_many_scenes, still
from actsure.io.sequences import is_sequence
from actsure.methods.base import Samples, Task
from actsure.methods.clips.descriptors import Descriptor, describe, directions, fit_scaling
from actsure.methods.clips.kernel_ridge import fit_exactly, kernel
from actsure.streams.extractors import STREAMS
from actsure.training.fitting import Fitted, Fitting, clip_splits, fit
from actsure.training.recordings import Windows
from actsure.training.samples import TrainingSet, task_of

T = TypeVar("T")

_SAMPLES_A_CLASS, _LEAST_SAMPLES, _MOST_SAMPLES = 8, 48, 160
# The held-out accuracy at which nothing more is tried.
_GOOD_STREAMS, _GOOD_CLIPS = 0.9, 0.75
_ABOVE_CHANCE = 0.2
_CLEAR_GAIN = 2.0  # in standard errors

log = logging.getLogger(__name__)


class _Outcome(NamedTuple):
    helps: bool
    figures: str


@dataclass(frozen=True)
class _OfMoments:
    """X-CLIP alone, on a few held-out moments of each class. It must match the streams, which learnt from all."""

    name, family, unit = "X-CLIP", "xclip", "moments"
    to_skip = "--streams flow,subject,image"

    material: Windows
    options: Options  # with the backbone
    rows: np.ndarray
    accuracy: float

    @classmethod
    def where_needed(cls, material: Windows, fitted: Fitted, options: Options) -> "_OfMoments | None":
        if not (isinstance(options, TemporalOptions) and material.reader.extractors and fitted.scores):
            return None
        if material.reader.poses or options.streams or options.backbone or options.look_ahead_seconds is not None:
            return None
        held_out, targets = fitted.held_out, material.samples.targets
        places = np.flatnonzero(targets[held_out].any(axis=1))
        count = np.clip(_SAMPLES_A_CLASS * len(material.task.classes), _LEAST_SAMPLES, _MOST_SAMPLES)
        places = places[spread_over_classes(targets[held_out[places]], options.seed)[:count]]
        places = places[np.argsort(held_out[places])]  # from the order of the folds to that in which moments are read
        # The sample has as much of a rare class as of a common one, which the streams must be told.
        scores = fitted.scores.probabilities[places] / np.sqrt(targets.mean(axis=0))
        if (accuracy := _is_right(scores, targets[held_out[places]]).mean()) >= _GOOD_STREAMS:
            return None
        if not are_many_scenes([*_stills(material, held_out[places[:: math.ceil(len(places) / STILLS)]])]):
            return None
        return cls(material, options.model_copy(update={"streams": (*STREAMS, cls.family)}), held_out[places], accuracy)

    def run(self) -> _Outcome:
        material, samples = self.material, self.material.samples
        reader = FeatureReader([build_extractor(self.family, material.options)], material.options)
        origins, middles = material.origin[self.rows], material.spans[self.rows].mean(axis=1)
        read = _all_read(
            reader.read_moments(material.examples[origin], middles[origins == origin])
            for origin in track(np.unique(origins), f"Trying {self.name}")
        )
        features, targets = [window for windows in read for window in windows], samples.targets[self.rows]
        described = [describe(features, Descriptor(name, "mean")) for name in reader.outputs]
        cosines = np.mean([(rows := directions(x, fit_scaling(x))) @ rows.T for x in described], axis=0)
        _, scores = fit_exactly(kernel(cosines, 1.0), targets, samples.groups[self.rows], 0.2)
        theirs = _is_right(scores, targets).mean()
        return _Outcome(
            theirs >= max(self.accuracy, targets.mean(axis=0).max() + _ABOVE_CHANCE),
            f"On {len(targets)} held-out moments X-CLIP got {theirs:.0%} right and the streams {self.accuracy:.0%}",
        )


@dataclass(frozen=True)
class _OfClips:
    """The method on a few clips of each class, in the same folds with V-JEPA 2 and without. It must clearly gain."""

    name, family, unit = "V-JEPA 2", "vjepa2", "clips"
    to_skip = "--backbone xclip"

    material: TrainingSet
    options: Options  # with the backbone
    rows: np.ndarray
    accuracy: float

    @classmethod
    def where_needed(cls, material: TrainingSet, fitted: Fitted, options: Options) -> "_OfClips | None":
        if options.method != "auto" or material.reader.poses or not fitted.scores:
            return None
        if any(is_sequence(example.video) for example in material.examples):
            return None
        # A class that only one group has is missed whatever is read.
        rows, targets = fitted.held_out[fitted.is_telling], material.samples.targets
        right = _is_right(fitted.scores.probabilities[fitted.is_telling], targets[rows])
        if len(rows) < _LEAST_SAMPLES or right.mean() >= _GOOD_CLIPS:
            return None
        # Of very many classes only some are taken, or none would have clips enough to learn from.
        largest = np.argsort(-targets[rows].sum(axis=0), kind="stable")[: _MOST_SAMPLES // _SAMPLES_A_CLASS]
        rows = rows[targets[rows][:, largest].any(axis=1)]
        rows = np.sort(rows[spread_over_classes(targets[rows][:, largest], options.seed)[:_MOST_SAMPLES]])
        return cls(material, options.model_copy(update={"backbone": f"xclip,{cls.family}"}), rows, right.mean())

    def run(self) -> _Outcome:
        material, sample = self.material, replace(self.material.samples, others=()).take(self.rows)
        reader = FeatureReader(choose_extractors(self.options), self.options)
        features = _all_read(reader.read([material.examples[row] for row in self.rows]))
        shown = np.flatnonzero(sample.targets.any(axis=0))
        sample, classes = replace(sample, targets=sample.targets[:, shown]), [material.task.classes[k] for k in shown]
        before, after = (
            self._held_out(
                task_of(classes, own, by, multilabel=material.task.multilabel), replace(sample, features=own)
            )
            for own, by in ((sample.features, material.reader), (features, reader))
        )
        return _Outcome(
            clearly_gains(before, after),
            f"On a sample of {len(after)} clips, held out in turn, {before.sum()} were right without V-JEPA 2 "
            f"and {after.sum()} with it",
        )

    def _held_out(self, task: Task, sample: Samples) -> np.ndarray:
        """Whether each held-out answer is right."""
        fitting = Fitting(self.options.model_copy(update={"reject_rate": 0}))
        fitted = fit(task, sample, fitting, clip_splits(sample, fitting))
        targets = sample.targets[fitted.held_out]
        return _is_right(fitted.scores.probabilities if fitted.scores else targets, targets)


def try_backbone(
    material: TrainingSet, fitted: Fitted, options: Options, *, is_backbone_open: bool
) -> tuple[Options | None, str]:
    """The options to read again with, if a further backbone helps; and a sentence on why.

    The options of clips always name a backbone, so `is_backbone_open` says whether the user left it to training.
    """
    trial: _OfMoments | _OfClips | None = None
    if isinstance(material, Windows):
        trial = _OfMoments.where_needed(material, fitted, options)
    elif is_backbone_open:
        trial = _OfClips.where_needed(material, fitted, options)
    if not trial:
        return None, ""
    log.warning(
        "Only %.0f%% of held-out %s are right, so %s is tried on %d of them, and kept if it helps. It is slower, "
        "and a download of %g GB the first time. To do without it, give %s.",
        *(100 * trial.accuracy, trial.unit, trial.name, len(trial.rows), GIGABYTES[trial.family], trial.to_skip),
    )
    try:
        helps, figures = trial.run()
    except ActsureError as error:
        log.warning("%s could not be tried, so the model does without it. %s", trial.name, error)
        return None, ""
    return (trial.options, f"{figures}, so it is used.") if helps else (None, f"{figures}, so it is left out.")


def clearly_gains(before: np.ndarray, after: np.ndarray) -> bool:
    """McNemar's test, on whether each answer is right: more are mended than spoilt, by more than luck would give."""
    mended, spoilt = int((after & ~before).sum()), int((before & ~after).sum())
    return mended - spoilt > _CLEAR_GAIN * math.sqrt(mended + spoilt)


def _stills(material: Windows, rows: np.ndarray) -> Iterator[np.ndarray]:
    for row in rows:
        with suppress(VideoError):
            yield still(material.examples[material.origin[row]], material.spans[row].mean())


def _all_read(results: Iterable[T | VideoError]) -> list[T]:
    read = []
    for result in results:
        if isinstance(result, VideoError):
            raise result
        read.append(result)
    return read


def _is_right(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.asarray(targets[np.arange(len(targets)), scores.argmax(axis=1)])
