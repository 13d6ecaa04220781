"""Fitting a method, and calibrating it on groups that it has not seen. Every model is made here."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from actsure.calibration.calibration import Calibration, Scale, calibrate_on_training, fit_calibration
from actsure.calibration.folds import held_out_rows, is_learnt, lacking_classes, split_every_group
from actsure.calibration.scores import CalibratedScores, RawScores
from actsure.calibration.threshold import design_effect, rate_interval, scores_needed, sure_threshold
from actsure.core.errors import ActsureError, VideoError
from actsure.core.results import BACKGROUND, TrainingSummary
from actsure.core.settings.groups import REJECT_RATE, HoldoutSettings, Options
from actsure.extractors.base import FAULT_NAMES, LABELS
from actsure.methods.base import Method, Samples, Splits, Task
from actsure.methods.clips.by_name import NAMES
from actsure.methods.predictor import Predictor, Scope
from actsure.methods.table import as_options_of, build_method
from actsure.training.learning_curve import CurvePoint, as_if_trained_on_all, smaller_splits

# More held-out clips than this would change neither the threshold nor the accuracy, so further folds are skipped.
_ENOUGH_HELD_OUT = 10_000
# Up to two further fits find how novelty falls with more training videos. With more samples it hardly does.
_CURVE_SAMPLES = 2_000
_NEVER = 30.0  # is taken from the logit of a class that a fold did not learn

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fitting:
    """How one predictor is fitted."""

    options: Options
    scope: Scope = "clips"
    # Whether the samples are a recording's windows. Their threshold is settled later, on decoded timelines.
    recordings: bool = False
    is_auxiliary: bool = False  # to the predictor that was asked for, so too few samples relax its rate

    @property
    def holdout(self) -> HoldoutSettings:
        return self.options.only(HoldoutSettings, **({"threshold_from": "held-out"} if self.is_auxiliary else {}))

    @property
    def reject_rate(self) -> float:
        return REJECT_RATE if self.options.reject_rate is None else self.options.reject_rate

    @property
    def is_rate_firm(self) -> bool:
        """Whether too few samples for the rate are an error."""
        return self.options.reject_rate is not None and not self.is_auxiliary

    def auxiliary(self, *, linear: bool = False) -> "Fitting":
        return replace(
            self, options=as_options_of("linear", self.options) if linear else self.options, is_auxiliary=True
        )


@dataclass(frozen=True)
class Fitted:
    predictors: tuple[Predictor, ...]  # the one asked for, and then any that stands in for .npy files
    folds: int = 0
    reject_rate: float | None = None
    held_out: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))  # the samples scored out of fold
    scores: CalibratedScores | None = None  # of those
    error_rate: float | None = None
    # Of those, the ones that have a label and whose fold learnt it. Only they say what the kept model will do.
    is_telling: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=bool))


def clip_splits(samples: Samples, fitting: Fitting, scored: np.ndarray | None = None) -> Splits:
    """With the mask `scored`, only those samples are held out."""
    holdout = fitting.holdout
    if holdout.threshold_from != "held-out":
        return []
    splits = split_every_group(samples.targets, samples.groups, holdout.folds, holdout.seed)
    if scored is not None:
        splits = [(kept, held[scored[held]]) for kept, held in splits if scored[held].any()]
    return splits[: 1 + int(np.searchsorted(np.cumsum([len(held) for _, held in splits]), _ENOUGH_HELD_OUT))]


def fit(task: Task, samples: Samples, fitting: Fitting, splits: Splits) -> Fitted:
    """Each fold is scored by a fit on the others. The fit that is kept sees everything."""
    reject_rate = promised_rate(int(_is_telling(samples, splits).sum()), fitting)
    method = build_method(task, fitting.options)
    scores, smaller = method.fit_folds(samples, splits), None
    if reject_rate and method.is_quick and len(samples) <= _CURVE_SAMPLES and not fitting.recordings:
        smaller = _score_with_less(method, samples, splits)
    return calibrate(method, fitting, samples, splits, scores, reject_rate, smaller)


def _is_telling(samples: Samples, splits: Splits) -> np.ndarray:
    return is_learnt(samples.targets, splits) & (samples.groups[held_out_rows(splits)] >= 0)


def _score_with_less(final: Method, samples: Samples, splits: Splits) -> CurvePoint | None:
    if not (pairs := smaller_splits(splits, samples.targets, samples.groups, final.options.seed)):
        return None
    scores = RawScores.join(
        [final.fitted_on(samples.take(kept)).score(samples.take(held).features) for kept, held in pairs]
    )
    rows = np.concatenate([held for _, held in pairs])
    shares = (float(np.mean([len(kept) for kept, _ in each])) / len(samples) for each in (pairs, splits))
    # The final fit reads them as it will the folds' scores, and learns again from those.
    final.learn_from_held_out(scores, samples.targets[rows])
    return CurvePoint(rows, final.recombined(scores), *shares)


def calibrate(
    method: Method,
    fitting: Fitting,
    samples: Samples,
    splits: Splits,
    fold_scores: Sequence[RawScores],
    reject_rate: float | None,
    smaller: CurvePoint | None = None,
) -> Fitted:
    """`fold_scores` has the scores of what each split holds out."""
    held_out, telling = held_out_rows(splits), _is_telling(samples, splits)
    if fold_scores:
        scores = RawScores.join(fold_scores)
        method.learn_from_held_out(scores[telling], samples.targets[held_out[telling]])
        scores = method.recombined(scores)
        scores = replace(scores, logits=scores.logits - _NEVER * lacking_classes(samples.targets, splits))
        scores = as_if_trained_on_all(scores, held_out, smaller) if smaller else scores
    else:
        scores = method.score(samples.labelled().features)

    def calibration(scores: RawScores) -> Calibration:
        if fold_scores:
            found = fit_thresholds(method, scores[telling], samples, held_out[telling], reject_rate, fitting)
        else:
            rate = fitting.reject_rate if fitting.holdout.threshold_from == "training" else 0
            found = calibrate_on_training(scores, rate, method.own_threshold, method.novelty_weights)
            found = found.model_copy(update={"label_threshold": 0.5 if method.task.multilabel else None})
        fixed = {name: value for name, value in method.fixed_calibration.items() if getattr(found, name) is not None}
        return found.model_copy(update=fixed)

    ways = [(scores, method.needs)]
    if NAMES in scores.novelty:  # a .npy file cannot give it
        without = replace(scores, novelty={name: each for name, each in scores.novelty.items() if name != NAMES})
        ways = [(scores, (*method.needs, LABELS)), (without, method.needs)]
    predictors = tuple(Predictor(method, calibration(each), needs, fitting.scope) for each, needs in ways)
    if not fold_scores:
        return Fitted(predictors)
    answers = predictors[0].calibrated(scores, samples.faults[held_out])
    return Fitted(predictors, len(fold_scores), reject_rate, held_out, answers, fitting.holdout.error_rate, telling)


def fit_thresholds(
    method: Method,
    scores: RawScores,
    samples: Samples,
    rows: np.ndarray,
    reject_rate: float | None,
    fitting: Fitting,
    scales: dict[str, Scale] | None = None,
) -> Calibration:
    """The temperature, and the thresholds of unknown and sure, from the `scores` of the samples `rows`."""
    targets, groups, faults = samples.targets[rows], samples.groups[rows], samples.faults[rows]
    # A fault that the training videos often have, such as a resting animal's frozen picture, is familiar.
    is_foreign = faults.mean(axis=0) <= (reject_rate or 0) / (len(FAULT_NAMES) + 1)
    foreign, clusters = faults @ is_foreign, None if fitting.recordings else groups
    multilabel, weights = method.task.multilabel, method.novelty_weights
    found = fit_calibration(scores, targets, reject_rate or 0, multilabel, weights, foreign, clusters, scales)
    found = found.model_copy(update={"foreign_faults": tuple(np.array(FAULT_NAMES)[is_foreign].tolist())})
    if fitting.scope == "windows":  # only a whole video's answer is sure or not
        return found
    sure = sure_threshold(found.apply(scores, foreign), targets, groups, fitting.holdout.error_rate)
    return found.model_copy(update={"sure_threshold": sure})


def summarise(
    fitted: Fitted,
    samples: Samples,
    videos: int,
    failed: Sequence[VideoError],
    *,
    recordings: bool = False,
) -> TrainingSummary:
    targets, groups = samples.targets[fitted.held_out], samples.groups
    method, right = fitted.predictors[0].method, np.empty(0)
    labelled = targets.any(axis=1)
    if fitted.scores:
        right = targets[np.arange(len(targets)), fitted.scores.probabilities.argmax(axis=1)][labelled]
    members = zip(method.task.classes, targets[labelled].T, strict=True)
    summary = TrainingSummary(
        videos=videos,
        groups=len(set(groups.tolist()) - {-1}),
        folds=fitted.folds,
        recordings=recordings,
        held_out=len(right),
        reject_rate=fitted.reject_rate,
        accuracy=float(right.mean()) if len(right) else None,
        class_accuracy={
            label: float(right[rows].mean()) for label, rows in members if rows.any() and label != BACKGROUND
        },
        failed={error.video: error.cause for error in failed},
        choice=method.choice,
        hidden=method.hidden,
    )
    if recordings or not fitted.scores:
        return summary
    if fitted.scores.sure is not None:
        summary = replace(summary, error_rate=fitted.error_rate, sure_share=float(fitted.scores.sure.mean()))
    if rate := fitted.reject_rate:
        effect = design_effect(fitted.scores.novelty, groups[fitted.held_out])
        summary = replace(summary, reject_interval=rate_interval(rate, len(targets), effect))
    return summary


def promised_rate(held_out: int, fitting: Fitting) -> float | None:
    """The reject rate that so many held-out scores can promise."""
    wanted = fitting.reject_rate
    if wanted == 0 or fitting.holdout.threshold_from == "training":
        return None
    if held_out >= scores_needed(wanted):
        return wanted
    least = 1 / (held_out + 1)
    shortage = f"A reject rate of {wanted:g} needs {scores_needed(wanted)} videos to hold out; there are {held_out}."
    if fitting.is_rate_firm:
        lowest = f", or give --reject-rate {np.ceil(least * 100) / 100:g} or more" if held_out else ""
        raise ActsureError(f"{shortage} Add videos, with at least two groups in each class{lowest}.")
    if not held_out:
        log.warning("%s This model will never say unknown. Give each class videos of at least two groups.", shortage)
        return None
    log.warning("%s The rate that can be promised is %.0f%%.", shortage, 100 * least)
    return least
