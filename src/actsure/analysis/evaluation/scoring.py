"""Getting the answers to score: from a model, or from a file that any model wrote."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from actsure.analysis.evaluation.prediction_file import match_predictions, match_timelines, read_predictions
from actsure.analysis.evaluation.scores import Evaluation, score_clips
from actsure.analysis.evaluation.second_observer import (
    is_annotations,
    labels_in,
    read_as_answers,
    warn_of_guessed_lengths,
    with_lengths,
)
from actsure.analysis.evaluation.subjects import pair_subjects
from actsure.core.errors import ActsureError, VideoError
from actsure.core.names import fold
from actsure.core.recording import Recording
from actsure.core.remarks import say_remarks
from actsure.core.results import TRAINED_ON, Prediction, Timeline
from actsure.core.settings.base import Data, StrPath, names_in
from actsure.core.settings.call import Call
from actsure.core.settings.groups import (
    BackboneSettings,
    ClipWindows,
    DataSettings,
    Region,
    Seed,
    Smoothing,
    TimelineWindows,
    Top,
)
from actsure.decoding.scores import TimelineEvaluation, score_timelines
from actsure.features.inputs import content_of
from actsure.io.benchmarks.frame_labels import BACKGROUND
from actsure.io.formats import read_examples
from actsure.io.subjects import as_groups
from actsure.io.timelines.reading import is_timelines, read_timelines, timeline_of
from actsure.model.recognizer import Recognizer, facts_of, open_model, reads_individuals, without_drift

T = TypeVar("T")
Answer = TypeVar("Answer", Prediction, Timeline)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scored:
    scores: Evaluation | TimelineEvaluation
    pairs: Sequence[tuple[Recording, Any]]  # each with its Prediction, or else each with its Timeline
    by_person: bool = False  # the answers are a second person's annotations
    trained_on: "Scored | None" = None


def _apart(new: Scored, trained_on: Scored | None) -> Scored:
    if trained_on is None:
        return new
    log.warning(
        "The model was trained on %d of the videos, so those are left out of its figures.", trained_on.scores.videos
    )
    apart: dict[str, Any] = {"trained_on": trained_on.scores}
    return replace(new, scores=replace(new.scores, **apart), trained_on=trained_on)


def answer_and_score(
    model: Recognizer | StrPath | None,
    data: Data,
    predictions: StrPath | None,
    labels: Sequence[str] | None,
    call: Call,
) -> Scored:
    seed = call.get(Seed).seed
    if model is not None and (predictions is not None or labels is not None):
        raise ActsureError(
            "A model gives its own predictions and classes. Leave out --predictions and --labels, or the model."
        )
    if predictions is None:
        recognizer = open_model(model, labels, call)
        return score_model(recognizer, read_examples(data, call.get(DataSettings, facts_of(recognizer))), seed)
    call.refuse(names_in(Smoothing, Top, Region, BackboneSettings, ClipWindows, TimelineWindows), "with --predictions")
    examples = read_examples(data, settings := call.get(DataSettings))
    if is_annotations(Path(predictions)):
        return score_annotations(Path(predictions), examples, labels, settings)
    return score_file(Path(predictions), examples, labels, seed)


def score_model(model: Recognizer, examples: Sequence[Recording], seed: int) -> Scored:
    model = without_drift(model)
    if any(each.subject and not each.region for each in examples) and not reads_individuals(model):
        examples = as_groups(examples)
    eventless = not any(example.labels or example.unknown or example.steps for example in examples)
    if eventless or any(example.intervals for example in examples):
        _require_times(examples)
        timelines, failed = _pair(examples, _undamaged(model.timeline_many(examples)))
        return _score_subjects(timelines, model.classes, failed)
    pairs, failed = _pair(examples, model.predict_many(examples))
    learnt = set(model.training.checksums.values() if model.training else ())
    new, old = _parted(pairs, lambda pair: bool(learnt) and content_of(pair[0]) in learnt)
    trained_on = Scored(score_clips(old, model.classes, seed=seed), old) if old else None
    return _apart(Scored(score_clips(new, model.classes, failed=failed, seed=seed), new), trained_on)


def _parted(pairs: Iterable[T], is_trained_on: Callable[[T], bool]) -> tuple[list[T], list[T]]:
    parts: tuple[list[T], list[T]] = [], []
    for pair in pairs:
        parts[is_trained_on(pair)].append(pair)
    return parts


def score_annotations(
    path: Path, examples: Sequence[Recording], labels: Sequence[str] | None, settings: DataSettings
) -> Scored:
    """A second person's. Every label that either uses is a known class."""
    _require_times(examples)
    lines = read_as_answers(path, examples, settings)
    second = [timeline_of(list(own)) for _, own in groupby(lines, lambda line: line.video)]
    timelines, failed = _pair(examples, match_timelines(examples, second, path))
    named = {*labels_in(examples), *(each.label for _, timeline in timelines for each in timeline if each.label)}
    timelines = with_lengths(timelines, lines, settings)
    return _score_subjects(timelines, labels or sorted(named), failed, by_person=True)


def score_file(
    path: Path,
    examples: Sequence[Recording],
    labels: Sequence[str] | None,
    seed: int,
) -> Scored:
    if is_timelines(path):
        _require_times(examples)
        meant = {*(labels or ()), *(each.label for example in examples for each in example.intervals or example.steps)}
        # Models of the step benchmarks answer with a class for background, which their truth is read without.
        saved = read_timelines(
            path, needs_scores=True, is_background=lambda x: x not in meant and fold(x) in BACKGROUND
        )
        timelines, failed = _pair(examples, match_timelines(examples, saved, path))
        found = [each for each in saved if isinstance(each, Timeline)]
        for _, timeline in timelines:
            say_remarks(timeline)
        named = {label for own in found for label in (*own.classes, *(each.label for each in own)) if label}
        open_ended = {each.video for each in found if not each.duration_seconds}
        _report_open_ends([example for example, timeline in timelines if timeline.video in open_ended])
        return _score_subjects(timelines, labels or sorted(named), failed)
    answers = read_predictions(path)
    pairs, failed = match_predictions(examples, answers, path)
    for error in failed:
        log.error("%s", error)
    predictions = [answer for answer in answers if isinstance(answer, Prediction)]
    classes = labels or _named_classes(predictions, examples, path)
    return Scored(score_clips(pairs, classes, failed=failed, seed=seed), pairs)


def _score_subjects(
    pairs: Sequence[tuple[Recording, Timeline]],
    classes: Sequence[str],
    failed: list[VideoError],
    *,
    by_person: bool = False,
) -> Scored:
    pairs, unmatched = pair_subjects(pairs, by_person=by_person)
    distinct = {(error.video, error.cause): error for error in failed + unmatched}  # a video fails for each subject
    new, old = _parted(pairs, lambda pair: TRAINED_ON in pair[1].remarks)
    scores = score_timelines(new, classes, failed=list(distinct.values()), has_confidence=not by_person)
    return _apart(Scored(scores, new, by_person), Scored(score_timelines(old, classes), old) if old else None)


def _report_open_ends(examples: Sequence[Recording]) -> None:
    videos = {each.video: None for each in examples if each.is_all_scored and not each.duration_seconds}
    if videos:
        remedy = "If it lasts longer, add a segment with a null label that ends where it does."
        warn_of_guessed_lengths(list(videos), remedy)


def _named_classes(predictions: Sequence[Prediction], examples: Sequence[Recording], path: Path) -> list[str]:
    """A file that ranks only the first classes, as a CSV does, may leave out one that the model knows."""
    named = {label for each in predictions for label in (*each.labels, *(entry.label for entry in each.top))}
    absent = {label for example in examples if not example.unknown for label in example.labels} - named
    if absent and any(len(each.top) < max(len(named), 2) for each in predictions):
        log.warning(
            "%s never names %s, so those videos count as unknown actions. If the model knows such a class, "
            "list all its classes in --labels.",
            path,
            ", ".join(sorted(absent)[:10]),
        )
    return sorted(named)


def _pair(
    examples: Sequence[Recording], answers: Iterable[Answer | VideoError]
) -> tuple[list[tuple[Recording, Answer]], list[VideoError]]:
    pairs, failed = [], []
    for example, answer in zip(examples, answers, strict=True):
        if isinstance(answer, VideoError):
            log.error("%s", answer)
            failed.append(answer)
        else:
            pairs.append((example, answer))
    return pairs, failed


def _undamaged(answers: Iterable[Timeline | VideoError]) -> Iterator[Timeline | VideoError]:
    """What could not be read of a recording would count against the model."""
    for answer in answers:
        yield VideoError(answer.video, answer.damage) if isinstance(answer, Timeline) and answer.damage else answer


def _require_times(examples: Sequence[Recording]) -> None:
    for example in examples:
        if (example.labels or example.unknown) and not (example.intervals or example.steps or example.duration_seconds):
            raise ActsureError(
                f"{example.video} is labelled as a whole, and timelines are scored against times. Give its labels a "
                "start and an end, or evaluate clips and recordings apart."
            )
