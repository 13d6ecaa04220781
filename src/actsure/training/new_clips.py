"""Labelled clips as a trained model reads them, to update it with."""

import logging
from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from actsure.core.errors import ActsureError
from actsure.core.recording import Recording
from actsure.features.series import Features
from actsure.io.misspellings import refuse_misspellings
from actsure.methods.base import Samples, Task
from actsure.model.model import Model
from actsure.training.near_duplicates import joined_groups
from actsure.training.samples import TrainingSet, groups_of, labelled, read_features, targets_of

_SAME_CLIP = 1e-3  # a distance between mean features, as a share of the training clips' spread

log = logging.getLogger(__name__)


def read_new_clips(model: Model, examples: Sequence[Recording]) -> TrainingSet:
    """Its task has the model's classes, and then the further ones. Clips that the model has learnt are left out."""
    task, known = model.predictors[0].method.task, labelled(examples)
    _check_labels(model, examples)
    if len(known) < len(examples):
        log.warning("--from uses only clips of an action, so %d others are left out.", len(examples) - len(known))
    read, failed = read_features(known, model.reader)
    for example, features in read.items():
        _check_features(model, example, features)
    if learnt := _learnt_already(model, task, read):
        log.warning(
            "The model was trained on %d of these clips, such as %s. They are left out.", len(learnt), learnt[0].video
        )
        read = {example: read[example] for example in read.keys() - {*learnt}}
    if not (known := [example for example in known if example in read]):
        raise ActsureError("No clip is left to update the model with. Give labelled clips that it was not trained on.")
    classes = (*task.classes, *further_classes(model, known))
    kept = [read[example] for example in known]
    samples = Samples(kept, targets_of(known, classes), joined_groups(known, task.main(kept), groups_of(known)))
    return TrainingSet(
        model.options, task.model_copy(update={"classes": classes}), model.reader, known, samples, failed
    )


def further_classes(model: Model, examples: Sequence[Recording]) -> list[str]:
    return sorted({label for example in labelled(examples) for label in example.labels} - {*model.classes})


def _check_labels(model: Model, examples: Sequence[Recording]) -> None:
    if any(example.intervals for example in examples):
        raise ActsureError("--from needs labelled clips, and this data has start and end times. Leave out --from.")
    refuse_misspellings(((example, label) for example in examples for label in example.labels), model.classes)
    several = [example for example in labelled(examples) if len(example.labels) > 1]
    if several and not model.predictors[0].method.task.multilabel:
        raise ActsureError(f"{several[0].video} has several labels, and the model gives one. Give each clip one label.")


def _check_features(model: Model, example: Recording, features: Features) -> None:
    for predictor in model.predictors:
        if not features.keys() >= {*predictor.needs}:
            raise ActsureError(f"{example.video} holds one array, and the model reads more than that. Give it video.")
    model.predictors[0].checked(str(example.video), [features])


def _learnt_already(model: Model, task: Task, read: dict[Recording, Features]) -> list[Recording]:
    """They would look too familiar to set a threshold by. Only the model's exemplars can be recognised."""
    if not (read and model.exemplars):
        return []
    remembered = model.exemplars.vectors
    distances = cdist(np.array([series.mean() for series in task.main([*read.values()])]), remembered).min(axis=1)
    limit = _SAME_CLIP * np.sqrt(remembered.var(axis=0, dtype=np.float64).sum())
    return [example for example, distance in zip(read, distances, strict=True) if distance <= limit]
