"""The timelines that a user would have got for the held-out recordings. They set the decoding, and give the figures.

A fold's own timelines are decoded with what the other folds chose, so that no choice flatters them.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache

import numpy as np
from scipy.ndimage import maximum_filter1d

from actsure.calibration.calibration import Calibration
from actsure.calibration.scores import StepScores
from actsure.core.recording import Recording
from actsure.core.results import BACKGROUND, HELD_OUT_RATES, HeldOutTimelines, Timeline, TrainingSummary
from actsure.core.settings.groups import Smoothing
from actsure.decoding.decoder import Decoder
from actsure.decoding.scores import score_timelines
from actsure.methods.predictor import Predictor
from actsure.metrics.segments import runs
from actsure.training.dynamics import learn_dynamics
from actsure.training.fitting import Fitted, Fitting
from actsure.training.recordings import Windows
from actsure.training.samples import groups_of

_BISECTIONS, _BACKGROUND_TIMES = 7, 4
# Only windows this near to a label are decoded while choosing. Most of a review's time has none.
_MARGIN_SECONDS = 4.0

Pairs = Sequence[tuple[Recording, Timeline]]


@dataclass(frozen=True)
class Stretch:
    """Consecutive held-out windows of one recording."""

    recording: int
    scores: StepScores
    targets: np.ndarray  # none where its fold did not learn them


def finish_timelines(
    material: Windows, fitted: Fitted, fitting: Fitting, summary: TrainingSummary
) -> tuple[Sequence[Predictor], TrainingSummary, Pairs]:
    """Learns how actions last and follow each other, and settles the threshold on what is then decoded.

    Also gives each recording that was held out, with its timeline.
    """
    classes, targets, (main, *others) = material.task.classes, material.samples.targets, fitted.predictors
    learnt = targets[(material.samples.groups >= 0) & targets.any(axis=1)]
    shares = tuple(((learnt.sum(axis=0) + 1) / (len(learnt) + 2)).tolist())
    base, folds = main.calibration.model_copy(update={"class_shares": shares}), _folds(material, fitting)
    stretches, by_fold = [*_stretches(material, fitted)], defaultdict(list)
    near: dict[int, list[Stretch]] = defaultdict(list)
    for fold, own in zip(folds, material.by_recording(targets), strict=True):
        by_fold[fold].append(own)
    for stretch in stretches:
        near[folds[stretch.recording]] += _near_labels(stretch, math.ceil(_MARGIN_SECONDS / material.stride_seconds))
    tuning = {fold: [(each.scores, each.targets) for each in own] for fold, own in near.items()}
    actions = [label for label in classes if label != BACKGROUND]
    dynamics = learn_dynamics(base, by_fold, tuning, len(actions), material.stride_seconds)
    rules = {fold: base.model_copy(update={"dynamics": own}) for fold, own in dynamics.items()}
    if fitted.reject_rate and base.threshold is not None:
        rules = _keeping_promise(rules, near, classes, fitted.reject_rate, base.threshold)
    pairs, lengths = [], np.bincount(material.origin)
    for stretch in stretches:
        if len(stretch.scores) == lengths[stretch.recording]:
            example = material.examples[stretch.recording]
            timeline = _decoded(example.name, stretch.scores, classes, rules[folds[stretch.recording]])
            pairs.append((example, timeline.without(material.unseen[stretch.recording])))
    groups = len(set(groups_of(material.examples)))
    summary = replace(summary, groups=groups, timelines=_figures(pairs, actions, material) if pairs else None)
    summary = replace(summary, labelled_seconds=round(len(learnt) * material.stride_seconds, 3))
    others = [replace(p, calibration=p.calibration.model_copy(update={"dynamics": dynamics[None]})) for p in others]
    return [replace(main, calibration=rules[None]), *others], summary, pairs


def _folds(material: Windows, fitting: Fitting) -> list[int]:
    """Each recording's. With blocks of time, all are decoded alike, since each lies in several folds."""
    folds = np.full(len(material.examples), -1)
    for fold, (_, held) in enumerate(material.splits(fitting) if material.held_out_by != "time" else ()):
        folds[material.origin[held]] = fold
    return folds.tolist()


def _stretches(material: Windows, fitted: Fitted) -> Iterator[Stretch]:
    if not (scores := fitted.scores):
        return
    order = np.argsort(fitted.held_out)
    windows = fitted.held_out[order]
    arrays = scores.probabilities[order], scores.novelty[order], scores.excess[order], np.full(len(order), np.nan)
    steps, targets = StepScores(material.spans[windows], *arrays), material.samples.targets[windows]
    targets = targets & (fitted.is_telling[order] | (material.samples.groups[windows] < 0))[:, None]
    for first, last in runs(windows - np.arange(len(windows)) + material.origin[windows]):
        yield Stretch(int(material.origin[windows[first]]), steps[first:last], targets[first:last])


def _near_labels(stretch: Stretch, margin_steps: int) -> list[Stretch]:
    near = maximum_filter1d(stretch.targets.any(axis=1), 2 * margin_steps + 1)
    return [
        replace(stretch, scores=stretch.scores[a:b], targets=stretch.targets[a:b]) for a, b in runs(near) if near[a]
    ]


def _keeping_promise(
    rules: Mapping[int | None, Calibration],
    stretches: Mapping[int, Sequence[Stretch]],
    classes: Sequence[str],
    reject_rate: float,
    lowest: float,
) -> dict[int | None, Calibration]:
    """Each with the lowest threshold from `lowest` on at which decoding leaves at most so much known time unknown.

    That holds for the actions' time alone too, or rare actions could fill the whole allowance. Background, where new
    actions hide, may lose a few times as much of its own.
    """
    most = max(float(each.scores.novelty.max()) for own in stretches.values() for each in own)

    @cache
    def surplus(fold: int, threshold: float) -> np.ndarray:
        """Rejected steps less the allowance: of all known ones, of the actions' and of background's."""
        total, rule = np.zeros(3), rules[fold].model_copy(update={"threshold": threshold})
        for each in stretches[fold]:
            unknown = [s for s in _decoded("", each.scores, classes, rule) if s.unknown]
            edges = np.sort([time for segment in unknown for time in (segment.start, segment.end)])
            rejected = np.searchsorted(edges, each.scores.spans.mean(axis=1)) % 2
            known, action = each.targets.any(axis=1), each.targets[:, np.not_equal(classes, BACKGROUND)].any(axis=1)
            kinds = np.array([known, action, known & ~action])
            total += kinds @ rejected - reject_rate * np.array([1, 1, _BACKGROUND_TIMES]) * kinds.sum(axis=1)
        return total

    def threshold_of(folds: Collection[int]) -> float:
        def holds(threshold: float) -> bool:
            return bool(np.all(sum(surplus(fold, threshold) for fold in folds) <= 1e-9))

        low, high = lowest, max(lowest, most + rules[None].novelty_spread)
        if holds(low):
            return low
        for _ in range(_BISECTIONS):
            low, high = (low, middle) if holds(middle := (low + high) / 2) else (middle, high)
        return high

    return {
        fold: rule.model_copy(update={"threshold": threshold_of(stretches.keys() - {fold} or stretches.keys())})
        for fold, rule in rules.items()
    }


def _decoded(video: str, scores: StepScores, classes: Sequence[str], rule: Calibration) -> Timeline:
    decoder, limit = Decoder(video, classes, rule, Smoothing()), np.inf if rule.threshold is None else rule.threshold
    segments = [*decoder.push(replace(scores, excess=(scores.novelty - limit) / rule.novelty_spread)), *decoder.flush()]
    segments.sort(key=lambda segment: segment.start)
    return Timeline(video, round(float(scores.spans[-1, 1]), 3), tuple(segments), threshold=rule.threshold)


def _figures(pairs: Pairs, actions: Sequence[str], material: Windows) -> HeldOutTimelines:
    """Pooled, and from the lowest to the highest among the groups, or the recordings where there is one group."""
    pairs = [(replace(truth, unknown=False, duration_seconds=own.duration_seconds), own) for truth, own in pairs]
    units = defaultdict(list)
    for pair in pairs:
        units[(material.held_out_by == "group" and pair[0].group) or pair[0].video].append(pair)
    each = []
    for own in units.values() if len(units) > 1 else ():
        named = {label for truth, timeline in own for label in (*truth.labels, *(s.label for s in timeline))}
        each.append(score_timelines(own, [label for label in actions if label in named], has_confidence=False))
    values = {rate: [value for one in each if (value := getattr(one, rate)) is not None] for rate in HELD_OUT_RATES}
    pooled = score_timelines(pairs, actions)
    return HeldOutTimelines(
        **{
            field.name: getattr(pooled, field.name) for field in fields(HeldOutTimelines) if hasattr(pooled, field.name)
        },
        held_out_by=material.held_out_by,
        ranges={rate: (min(own), max(own)) for rate, own in values.items() if len(own) > 1},
    )
