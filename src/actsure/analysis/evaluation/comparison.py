"""Several methods, trained and scored on the same splits of the same features."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from actsure.analysis.evaluation.jackknife import Replicates, deal_groups, replicate
from actsure.analysis.evaluation.scores import Evaluation
from actsure.analysis.evaluation.scoring import score_model
from actsure.analysis.evaluation.standings import Comparison, Runs
from actsure.calibration.folds import split_by_group
from actsure.core.errors import ActsureError, VideoError, not_one_of
from actsure.core.progress import track
from actsure.core.recording import Recording
from actsure.core.results import Failure
from actsure.core.settings.base import Data
from actsure.core.settings.call import Call
from actsure.core.settings.groups import (
    AnswerSettings,
    ClipOptions,
    CompareSettings,
    DataSettings,
    KernelOptions,
    MethodName,
    Options,
    Smoothing,
)
from actsure.core.settings.networks import Finetune
from actsure.decoding.scores import TimelineEvaluation
from actsure.features.reader import FeatureReader, Memo
from actsure.io.formats import read_examples
from actsure.methods.papers.finetune import WorkerDone, is_main_process
from actsure.methods.table import find_row, refuse_other_options
from actsure.model.recognizer import Recognizer
from actsure.training.near_duplicates import find_sources, may_be_near_duplicate
from actsure.training.samples import (
    check_widths,
    classes_of,
    count_ungrouped,
    extractors_for,
    groups_of,
    labelled,
    targets_of,
)
from actsure.training.train import is_timed, train_on, training_options

_USUAL_METHODS, _ALSO_FOR_CLIPS = ("auto", "linear"), ("softmax", "dear")
_TEST_REPEATS = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trial:
    training: Sequence[Recording]
    test: Sequence[Recording]
    seed: int

    @property
    def unknown_classes(self) -> tuple[str, ...]:
        """Those of the test that training lacks."""
        learnt = {label for example in labelled(self.training) for label in example.labels}
        return tuple(sorted({label for example in self.test for label in example.labels} - learnt))


@dataclass(frozen=True)
class _Run:
    method: str
    seed: int
    scores: Evaluation | TimelineEvaluation
    pairs: Sequence[tuple[Recording, Any]]
    unread: Sequence[Failure]  # of the training videos


def compare_methods(data: Data, test: Data, unknown: Sequence[str] | None, call: Call) -> Comparison:
    """Each method's scores on each trial: on `test` with several seeds, or else over folds by group."""
    settings, reading, method = call.get(CompareSettings), call.get(DataSettings), call.get(MethodName).method
    for name in (*settings.methods, method):
        find_row(name)
    examples = read_examples(data, reading)
    timed = is_timed(examples)
    usual = _USUAL_METHODS + _ALSO_FOR_CLIPS * (not timed) if method == "auto" else (method,)
    chosen = _options_of(settings.methods or usual, call, examples)
    classes = classes_of(labelled(examples))
    for name in unknown or ():
        if name not in classes:
            raise not_one_of("class", name, classes)
    if test:
        tested = read_examples(test, reading.model_copy(update={"split": settings.test_split}))
        if is_timed(tested) != timed:
            raise ActsureError("Only one of DATA and --test has start and end times. Give both the same kind.")
        trials = list(fixed_trials(examples, tested, unknown or (), settings))
    else:
        grouped = examples if timed else _with_sources_as_groups(examples, next(iter(chosen.values())))
        trials = list(cross_validation(grouped, unknown, settings))
    blocks = deal_groups((example for trial in trials for example in trial.test), settings.seed)
    runs: Runs = {name: [] for name in chosen}
    replicates: dict[str, list[Replicates]] = {name: [] for name in chosen}
    failed: dict[str, dict[str, Failure]] = {name: {} for name in chosen}
    for run in _run(trials, chosen, {}, call):
        runs[run.method].append(run.scores)
        replicates[run.method].append(replicate(run.scores, run.pairs, blocks, run.seed))
        failed[run.method] |= {failure.video: failure for failure in (*run.unread, *run.scores.failed)}
    return Comparison(
        runs,
        repeats=1 if test else settings.repeats or 1,
        same_test=bool(test),
        replicates=replicates,
        failed={name: [*each.values()] for name, each in failed.items()},
        unknown_classes=[trial.unknown_classes for trial in trials],
        ungrouped=0 if test else count_ungrouped(examples),
        videos=len({example.video for example in examples}),
    )


def _options_of(names: Sequence[str], call: Call, examples: Sequence[Recording]) -> dict[str, Options]:
    """A setting must be of use to one of the methods, and each takes those that it has."""
    lenient = call.leniently()
    chosen = {name: training_options(lenient.with_values(method=name), examples) for name in names}
    refuse_other_options(call, *(options.method for options in chosen.values()))
    for name in call.values:
        uses = [options.has_effect(name) for options in chosen.values() if name in type(options).model_fields]
        call.refuse([name] if uses and not any(uses) else [], "on any of these methods")
    # A method that has no use for the close view passes over it, so all can share one reading of the clips.
    if any(isinstance(options, KernelOptions) and options.focus for options in chosen.values()):
        frozen = [
            name for name, each in chosen.items() if isinstance(each, ClipOptions) and not each.only(Finetune).finetune
        ]
        chosen |= {name: chosen[name].model_copy(update={"focus": True}) for name in frozen}
    return chosen


def _with_sources_as_groups(examples: Sequence[Recording], options: Options) -> Sequence[Recording]:
    """Near-duplicates get one group. Fine-tuning has no features yet to tell them by."""
    clips = [*filter(may_be_near_duplicate, labelled(examples))]
    if not clips or options.only(Finetune).finetune:
        return examples
    reader = FeatureReader(extractors_for(examples, options), options)
    read = zip(clips, reader.read(clips), strict=True)  # the trials name those that fail
    means = {clip: item[reader.outputs[0]].mean() for clip, item in read if not isinstance(item, VideoError)}
    check_widths({clip: len(mean) for clip, mean in means.items()})
    sources = find_sources(means)
    return [replace(each, group=str(sources[each].video)) if each in sources else each for each in examples]


def run_trials(trials: Sequence[Trial], variants: dict[str, Options], memo: Memo | None = None) -> Runs:
    runs: Runs = {name: [] for name in variants}
    for run in _run(trials, variants, {} if memo is None else memo, Call()):
        runs[run.method].append(run.scores)
    return runs


def _run(trials: Sequence[Trial], variants: dict[str, Options], memo: Memo, call: Call) -> Iterator[_Run]:
    plan = [
        (name, trial, options.model_copy(update={"seed": trial.seed, "timeline_windows": 0}))
        for trial in trials
        for name, options in variants.items()
    ]
    shared = [(trial, options) for _, trial, options in plan if options.only(Finetune).finetune]
    if shared and not is_main_process():  # it takes part in each fine-tuning, and the main process does the rest
        for trial, options in shared:
            with suppress(WorkerDone):
                train_on(trial.training, options, AnswerSettings())
        raise WorkerDone
    for name, trial, options in track(plan, "Comparing", unit="run"):
        answering = call.get(Smoothing).only(AnswerSettings, region=options.region)
        model = train_on(trial.training, options, answering, memo).model
        scored = score_model(Recognizer(model), trial.test, trial.seed)
        unread = [Failure(*each) for each in model.training.failed.items()] if model.training else []
        yield _Run(name, trial.seed, scored.scores, scored.pairs, unread)


def fixed_trials(
    examples: Sequence[Recording], tested: Sequence[Recording], unknown: Sequence[str], settings: CompareSettings
) -> Iterator[Trial]:
    training = _without(examples, unknown)
    seen = {example.group or example.video for example in training}
    if leaked := sum((example.group or example.video) in seen for example in tested):
        log.warning("%d test videos are in the training data, or share a group with it. The figures flatter.", leaked)
    for repeat in range(settings.repeats or _TEST_REPEATS):
        yield Trial(training, tested, settings.seed + repeat)


def cross_validation(
    examples: Sequence[Recording], unknown: Sequence[str] | None, settings: CompareSettings
) -> Iterator[Trial]:
    """With `unknown` None, each fold draws its own third of the classes to keep out of training."""
    classes = classes_of(labelled(examples))
    # A recording holds many actions, so its group is dealt to a fold whatever they are.
    targets = np.ones((len(examples), 1), dtype=bool) if is_timed(examples) else targets_of(examples, classes)
    for seed in range(settings.seed, settings.seed + (settings.repeats or 1)):
        splits = split_by_group(targets, groups_of(examples), settings.test_folds, seed)
        if not splits:
            raise ActsureError("No class has two groups, so nothing can be held out. Add videos, or give --test.")
        rng = np.random.default_rng(seed)
        # With several labels a video, hiding classes would take most videos with them.
        has_several = is_timed(examples) or targets.sum(axis=1).max() > 1
        hidden_count = 0 if has_several else min(round(len(classes) / 3), len(classes) - 2)
        for kept, held in splits:
            hidden = rng.permutation(classes)[:hidden_count].tolist() if unknown is None else unknown
            yield Trial(_without([examples[i] for i in kept], hidden), [examples[i] for i in held], seed)


def _without(examples: Sequence[Recording], hidden: Sequence[str]) -> list[Recording]:
    """A clip of such an action is left out. Its time in a recording is learnt as neither an action nor background."""

    def hiding(example: Recording) -> Recording:
        intervals = (
            replace(each, label=None, reviewed=False) if each.label in hidden else each for each in example.intervals
        )
        return replace(
            example, labels=tuple(each for each in example.labels if each not in hidden), intervals=(*intervals,)
        )

    return [hiding(each) for each in examples if each.intervals or not set(each.labels) & set(hidden)]
