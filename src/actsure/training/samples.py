"""From labelled videos to the samples that a method is fitted on."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.settings.groups import BackboneSettings, Options
from actsure.extractors.base import Extractor
from actsure.features.choice import backbone_names, build_extractor, choose_extractors
from actsure.features.reader import FeatureReader
from actsure.features.series import Features
from actsure.io.conventions import class_count_fault
from actsure.io.poses import is_poses
from actsure.io.sequences import is_sequence
from actsure.methods.base import Samples, Splits, Task
from actsure.methods.table import method_class
from actsure.training.fitting import Fitted, Fitting, clip_splits, fit
from actsure.training.streams import POSE, with_skeleton

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingSet:
    """What has been read to fit a method on."""

    options: Options  # with what the data decided, such as the time step
    task: Task
    reader: FeatureReader
    examples: Sequence[Recording]  # one for each sample; or for each recording, where the samples are windows
    samples: Samples
    failed: list[VideoError]
    duplicates: tuple[tuple[str, str], ...] = ()

    def splits(self, fitting: Fitting) -> Splits:
        return clip_splits(self.samples, fitting)

    def place_of(self, sample: int) -> tuple[Recording, tuple[float, float] | None]:
        """Its video, and its span there unless it is the whole."""
        return self.examples[sample], None


def fit_on(material: TrainingSet, fitting: Fitting) -> Fitted:
    return fit(material.task, material.samples, fitting, material.splits(fitting))


def fit_with_stand_in(material: TrainingSet, fitting: Fitting) -> Fitted:
    """Where a method for clips needs more than a .npy file holds, `linear` is added to answer for those."""
    fitted = fit_on(material, fitting)
    method = fitted.predictors[0].method
    if method.reads_recordings or method.needs == material.task.inputs[:1]:
        return fitted
    return replace(fitted, predictors=fitted.predictors + fit_on(material, fitting.auxiliary(linear=True)).predictors)


def labelled(examples: Sequence[Recording]) -> list[Recording]:
    """The examples of known actions."""
    return [example for example in examples if example.labels and not example.unknown]


def has_several_labels(examples: Sequence[Recording], options: Options) -> bool:
    """An error if they do and the method cannot learn that."""
    video = next((example.video for example in examples if len(example.labels) > 1), None)
    if video:
        method_class(options.method).check(options, several_labels_in=video)
    return video is not None


def extractors_for(examples: Sequence[Recording], options: Options) -> list[Extractor]:
    if all(is_sequence(example.video) for example in examples):
        return []
    if all(is_poses(example.video) for example in examples):
        return with_skeleton([build_extractor(POSE, options)], examples)
    count, extractors = (
        len(backbone_names(options.only(BackboneSettings).backbone)),
        choose_extractors(options, method_class(options.method).further_extractors),
    )
    if count > 1 and not method_class(options.method).weighs_backbones:
        log.warning("Only the method auto weighs several backbones, so %s reads the first alone.", options.method)
        del extractors[1:count]
    return extractors


def task_of(classes: Sequence[str], features: Sequence[Features], reader: FeatureReader, **further: Any) -> Task:
    """Its inputs are those that all samples have: with a .npy file among them, only the main one."""
    inputs = tuple(name for name in reader.outputs if all(name in item for item in features))
    return Task(classes=tuple(classes), inputs=inputs, width=features[0][inputs[0]].rows.shape[1], **further)


def classes_left(classes: Sequence[str], readable: Sequence[Recording]) -> tuple[str, ...]:
    left = classes_of(readable, " once the videos that cannot be read are left out")
    if lost := sorted({*classes} - {*left}):
        log.warning("No video of %s could be read, so the model lacks it.", ", ".join(lost))
    return left


def read_features(
    examples: Sequence[Recording], reader: FeatureReader
) -> tuple[dict[Recording, Features], list[VideoError]]:
    read, failed = {}, []
    for example, features in zip(examples, reader.read(examples), strict=True):
        if isinstance(features, VideoError):
            log.error("%s", features)
            failed.append(features)
        else:
            read[example] = features
    check_widths({example: features[reader.outputs[0]].rows.shape[1] for example, features in read.items()})
    return read, failed


def check_widths(widths: dict[Recording, int]) -> None:
    if len(counts := Counter(widths.values())) > 1:
        usual = counts.most_common(1)[0][0]
        odd = next(example for example, width in widths.items() if width != usual)
        raise ActsureError(
            f"{odd.video} has features of width {widths[odd]}, and most have width {usual}. "
            "Make all with one backbone, and save them as (steps, width); for (width, steps), set transposed=true."
        )


def classes_of(examples: Sequence[Recording], when: str = "") -> tuple[str, ...]:
    classes = tuple(sorted({label for example in examples for label in example.labels}))
    if fault := class_count_fault(classes, when=when):
        raise ActsureError(f"{fault} See `actsure check`.")
    return classes


def targets_of(examples: Sequence[Recording], classes: Sequence[str]) -> np.ndarray:
    column = {label: index for index, label in enumerate(classes)}
    targets = np.zeros((len(examples), len(classes)), dtype=bool)
    for row, example in enumerate(examples):
        targets[row, [column[label] for label in example.labels if label in column]] = True
    return targets


def count_ungrouped(examples: Sequence[Recording]) -> int:
    """In videos."""
    return len({example.video for example in examples if not example.group})


def groups_of(examples: Sequence[Recording]) -> np.ndarray:
    """A video with no group is a group of its own."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(example.group or example.video, len(numbers)) for example in examples])
