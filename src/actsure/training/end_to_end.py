"""Training with `finetune`. One run is all that can be afforded, so one fold stays held out for the threshold."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from actsure.backbones.build import build_backbone
from actsure.backbones.extractors.plain import BackboneExtractor
from actsure.backbones.spec import BackboneSpec
from actsure.calibration.folds import split_by_group
from actsure.core.errors import ActsureError, VideoError
from actsure.core.progress import track
from actsure.core.recording import Recording
from actsure.core.settings.groups import FeatureSettings, RunSettings
from actsure.core.settings.networks import NeuralOptions
from actsure.features.choice import check_one_backbone
from actsure.features.reader import FeatureReader
from actsure.io.sequences import is_sequence
from actsure.methods.base import Samples, Task
from actsure.methods.optimising import as_arrays
from actsure.methods.papers.finetune import WorkerDone, check_finetune, finetune, is_main_process
from actsure.methods.papers.neural import Neural
from actsure.training.fitting import Fitted, Fitting, calibrate, promised_rate
from actsure.training.samples import (
    TrainingSet,
    classes_left,
    classes_of,
    groups_of,
    has_several_labels,
    labelled,
    read_features,
    targets_of,
)
from actsure.video import open_isolated

log = logging.getLogger(__name__)


def fit_end_to_end(examples: Sequence[Recording], fitting: Fitting) -> tuple[TrainingSet, Fitted, Path]:
    """Also gives the last checkpoint, which may go once the model is written."""
    options = fitting.options
    assert isinstance(options, NeuralOptions)
    check_one_backbone(options.backbone, "--finetune")
    config, run = BackboneExtractor.configure(options.only(FeatureSettings)), options.only(RunSettings)
    spec, listed = BackboneSpec(**config["backbone"]), classes_of(examples := labelled(examples))
    check_finetune(spec, options)
    examples, failed = _readable(examples)
    classes = classes_left(listed, examples)
    targets, held = targets_of(examples, classes), np.zeros(len(examples), dtype=bool)
    if options.threshold_from == "held-out":  # the fit is kept, so it must learn every class
        for _, indices in split_by_group(targets, groups_of(examples), options.folds, options.seed)[:1]:
            held[indices] = True
    reject_rate = promised_rate(int(held.sum()), fitting)

    backbone = build_backbone(spec)
    inputs, multilabel = (f"{spec.family}/frames",), has_several_labels(examples, options)
    task = Task(classes=classes, inputs=inputs, width=backbone.width, multilabel=multilabel)
    method = Neural(task, options)
    videos = [examples[index] for index in np.flatnonzero(~held)]
    checkpoint = finetune(videos, targets[~held], backbone, method.network, spec, options)
    if not is_main_process():
        raise WorkerDone

    reader = FeatureReader([BackboneExtractor(config, run, as_arrays(backbone))], options)
    read, late = read_features(examples, reader)
    held = held[[example in read for example in examples]]
    samples = Samples(list(read.values()), targets_of(list(read), classes), groups_of(list(read)))
    method.eval().finish(samples.take(np.flatnonzero(~held)))
    splits = [(np.flatnonzero(~held), np.flatnonzero(held))] if held.any() else []
    scores = [method.score(samples.take(rows).features) for _, rows in splits]
    fitted = calibrate(method, fitting, samples, splits, scores, reject_rate)
    return TrainingSet(options, task, reader, list(read), samples, failed + late), fitted, checkpoint


def _readable(examples: Sequence[Recording]) -> tuple[list[Recording], list[VideoError]]:
    readable, failed = [], []
    for example in track(examples, "Checking"):
        if is_sequence(example.video):
            raise ActsureError(f"{example.video} holds features, and --finetune needs video. Leave out --finetune.")
        try:
            with open_isolated(example.video, example.frame_rate):
                readable.append(example)
        except VideoError as error:
            log.error("%s", error)
            failed.append(error)
    return readable, failed
