"""Training on labelled clips: a predictor for clips, and one for the short windows that a timeline is made of."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from actsure.calibration.folds import spread_over_classes
from actsure.calibration.threshold import scores_needed
from actsure.core.errors import VideoError
from actsure.core.recording import Recording
from actsure.core.results import TrainingSummary
from actsure.core.settings.groups import Options
from actsure.core.settings.networks import Finetune, TokenSettings
from actsure.extractors.base import LABELS, RIVALS
from actsure.features.reader import FeatureReader, Memo
from actsure.features.series import span_of
from actsure.io.paths import find_inputs
from actsure.io.subjects import as_groups
from actsure.methods.base import Samples, Splits
from actsure.methods.predictor import Predictor
from actsure.methods.table import method_class
from actsure.training.checks import find_disputed, find_duplicates, names_fit
from actsure.training.fitting import Fitted, Fitting, clip_splits, promised_rate
from actsure.training.near_duplicates import joined_groups
from actsure.training.samples import (
    TrainingSet,
    classes_left,
    classes_of,
    count_ungrouped,
    extractors_for,
    fit_with_stand_in,
    groups_of,
    has_several_labels,
    labelled,
    read_features,
    targets_of,
    task_of,
)
from actsure.training.step_labels import label_rows, step_names

log = logging.getLogger(__name__)

_WINDOW_CLIPS = 10_000  # the most that are read again for excerpts
# Of videos, this share is read again, and no fewer than this many, unless the setting timeline_windows asks for all.
_EXCERPT_SHARE, _LEAST_EXCERPTS = 0.15, 40
_ARRAY_FOLDS = 2


def read_clips(examples: Sequence[Recording], fitting: Fitting, memo: Memo | None = None) -> TrainingSet:
    known, others = labelled(examples), [example for example in examples if example.unknown]
    if fitting.is_rate_firm:
        promised_rate(len(known), fitting)  # refuses a hopeless rate before the slow part
    material = _without_copies(_read(known, fitting.options, memo, others))
    samples = material.samples
    groups = joined_groups(material.examples, material.task.main(samples.features), samples.groups)
    return replace(material, samples=replace(samples, groups=groups))


def finish_clips(
    material: TrainingSet, fitted: Fitted, fitting: Fitting, summary: TrainingSummary
) -> tuple[Sequence[Predictor], TrainingSummary]:
    """Adds the predictor of windows, and what was noticed about the data."""
    windows = () if fitting.options.only(Finetune).finetune else _fit_windows(material, fitting)
    disputed, ungrouped = _disputed(fitted, material), count_ungrouped(material.examples)
    summary = replace(summary, duplicates=material.duplicates, disputed=disputed, ungrouped=ungrouped)
    return fitted.predictors + windows, summary


def _read(
    examples: Sequence[Recording], options: Options, memo: Memo | None, others: Sequence[Recording]
) -> TrainingSet:
    """`others` are examples of "none of these". Videos that cannot be read are named and left out."""
    classes, multilabel = classes_of(examples), has_several_labels(examples, options)
    extractors = extractors_for([*examples, *others], options)
    if all(each.reads_frames for each in extractors) and len(wholes := as_groups(examples)) < len(examples):
        examples, multilabel = wholes, has_several_labels(wholes, options)
    method, tokens = method_class(options.method), options.only(TokenSettings)
    labels = classes if method.reads_names else ()
    steps = step_names(examples) if tokens.tokens == "localiser" else ()
    if others and not method.reads_others:
        log.warning('Only the method auto learns from the %d examples of "none of these".', len(others))
        others = ()
    further = find_inputs([tokens.unlabelled]) if steps and tokens.unlabelled else []
    adapted = [Recording(Path(path), layout=examples[0].layout, frame_rate=examples[0].frame_rate) for path in further]
    reader = FeatureReader(extractors, options, labels, memo)
    read, failed = read_features([*examples, *adapted, *others], reader)
    unlabelled, strangers = ({e: read.pop(e) for e in extra if e in read} for extra in (adapted, others))
    examples, features = list(read), list(read.values())
    if classes_left(classes, examples) != classes:
        return replace(_read(examples, options, memo, others), failed=failed)
    targets = targets_of(examples, classes)
    if reader.labels and not names_fit(classes, features, targets):
        features = [{name: item[name] for name in item if name not in (LABELS, RIVALS)} for item in features]
        reader = FeatureReader(extractors, options, (), memo)
    task = task_of(classes, [*features, *strangers.values()], reader, multilabel=multilabel, steps=steps)
    groups, other_groups = np.split(groups_of([*examples, *strangers]), [len(examples)])
    samples = Samples(
        features,
        targets,
        groups,
        label_rows(dict(zip(examples, task.main(features), strict=True)), steps) if steps else (),
        [*unlabelled.values()],
        [*zip(strangers.values(), other_groups.tolist(), strict=True)],
    )
    return TrainingSet(options, task, reader, examples, samples, failed)


def _without_copies(material: TrainingSet) -> TrainingSet:
    """A copy in another group would be held out while its original is trained on."""
    samples, examples = material.samples, material.examples
    pairs = find_duplicates(material.task.main(samples.features), samples.targets)
    apart = samples.groups[pairs[:, 0]] != samples.groups[pairs[:, 1]]
    alike = (samples.targets[pairs[:, 0]] == samples.targets[pairs[:, 1]]).all(axis=1)
    kept = np.setdiff1d(np.arange(len(samples)), pairs[apart & alike, 1])
    named = tuple((_name(examples[first]), _name(examples[second])) for first, second in pairs)
    return replace(material, examples=[examples[index] for index in kept], samples=samples.take(kept), duplicates=named)


def _disputed(fitted: Fitted, material: TrainingSet) -> tuple[tuple[str, str, str], ...]:
    if fitted.scores is None:
        return ()
    probabilities, found = fitted.scores.probabilities, []
    for row in find_disputed(probabilities, material.samples.targets[fitted.held_out]):
        if not fitted.is_telling[row]:
            continue
        example = material.examples[fitted.held_out[row]]
        found.append((_name(example), ", ".join(example.labels), material.task.classes[probabilities[row].argmax()]))
    return tuple(sorted(found))


def _name(example: Recording) -> str:
    return f"{example.video} ({example.subject})" if example.subject else str(example.video)


def _fit_windows(material: TrainingSet, fitting: Fitting) -> tuple[Predictor, ...]:
    """None if no clip is longer than a window. With .npy files fitting is the whole cost, so it takes fewer folds."""
    if not (found := window_samples(material, fitting.options.seed)):
        return ()
    # Two seconds hold no long-range order, so a network's second training would buy nothing.
    fitting = replace(fitting.auxiliary(linear=method_class(fitting.options.method).reads_tokens), scope="windows")
    if not material.reader.extractors:
        fitting = replace(fitting, options=fitting.options.model_copy(update={"folds": _ARRAY_FOLDS}))
    return fit_with_stand_in(found, fitting).predictors


def window_samples(material: TrainingSet, seed: int) -> "Excerpts | None":
    """Excerpts of the clips, and the clips that are no longer than one. None if all are short.

    With video the long clips are samples too, to learn from, so a few excerpts are enough to set the threshold.
    """
    plan, samples = material.reader.excerpts, material.samples
    order = spread_over_classes(samples.targets, seed)[:_WINDOW_CLIPS]
    chosen = np.sort(order)
    samples, examples = samples.take(chosen), [material.examples[index] for index in chosen]
    long = [index for index, item in enumerate(samples.features) if plan.is_shorter_than(span_of(item)[1])]
    if not (long and plan.count):
        return None
    excerpts, origins, again = [], [], long
    if material.reader.extractors and material.reader.settings.timeline_windows is None:
        turns = chosen.searchsorted(order)
        for_rate = 2 * scores_needed(rate) if (rate := material.options.reject_rate) else 0
        again = sorted(turns[np.isin(turns, long)][: max(_LEAST_EXCERPTS, for_rate, round(_EXCERPT_SHARE * len(long)))])
    for index, windows in zip(again, material.reader.read_excerpts([examples[i] for i in again]), strict=True):
        for window in [] if isinstance(windows, VideoError) else windows:
            excerpts.append(window)
            origins.append(index)
    rows = np.concatenate([np.arange(len(samples)), origins]).astype(int)
    both = Samples([*samples.features, *excerpts], samples.targets[rows], samples.groups[rows], others=samples.others)
    scored = np.ones(len(both), dtype=bool)
    scored[long] = False
    if not material.reader.extractors:
        both, scored = both.take(np.flatnonzero(scored)), scored[scored]
    task = material.task.model_copy(update={"steps": ()})
    return Excerpts(material.options, task, material.reader, (), both, [], scored=scored)


@dataclass(frozen=True, kw_only=True)
class Excerpts(TrainingSet):
    scored: np.ndarray  # the mask of the samples that are as short as a timeline's windows

    def splits(self, fitting: Fitting) -> Splits:
        return clip_splits(self.samples, fitting, self.scored)
