"""What a model says of each track: its segments, and its doubt and novelty at each step."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from actsure.analysis.discovery.clusters import SIGNS, signs_of_new
from actsure.analysis.search.reading import mean_within
from actsure.core.errors import VideoError
from actsure.core.names import fold
from actsure.core.results import Segment
from actsure.model.model import Model
from actsure.review.moments import Moments, Track
from actsure.review.project import Annotation

_SLIVER_SECONDS = 0.3  # what a decision leaves of a proposal, if it is shorter than this, is no proposal


@dataclass(frozen=True)
class Answer:
    segments: tuple[Segment, ...]
    seconds: np.ndarray  # (steps,): each one's middle
    doubt: np.ndarray  # (steps,), in 0..1
    signs: np.ndarray  # of a new action, (steps, SIGNS)


def answer(model: Model, tracks: Sequence[Track]) -> Iterator[Answer | VideoError]:
    inputs = [track.as_recording(model.settings) for track in tracks]
    for result in model.reader.map_recordings(lambda video, chunks: model.timeline(video.name, chunks), inputs):
        if isinstance(result, VideoError):
            yield result
            continue
        timeline, scores = result
        if model.predictors[0].method.task.multilabel:
            doubt = 1 - np.abs(2 * scores.probabilities - 1).min(axis=1)
        else:
            ranked = np.sort(scores.probabilities, axis=1)
            doubt = 1 - (ranked[:, -1] - ranked[:, -2:-1].sum(axis=1))
        yield Answer(
            timeline.segments,
            scores.spans.mean(axis=1),
            np.where(scores.excess > 0, 1, doubt),
            signs_of_new(scores, len(model.classes)),
        )


def by_moment(moments: Moments, answers: Mapping[Track, object], curve: Literal["doubt", "signs"]) -> np.ndarray:
    """(moments, ...); NaN where there is no answer yet."""
    values = np.full((len(moments), SIGNS) if curve == "signs" else len(moments), np.nan)
    for number, track in enumerate(moments.tracks):
        if isinstance(own := answers.get(track), Answer):
            rows = moments.rows_of(number)
            values[rows] = mean_within(moments.spans[rows], own.seconds, getattr(own, curve))
    return values


def renamed(segments: Iterable[Segment], names: Mapping[str, str]) -> Iterator[Segment]:
    """With the names that the model's classes now have. Those of a deleted behaviour are left out."""
    for segment in segments:
        if segment.label is None:
            yield segment
        elif name := names.get(fold(segment.label)):
            yield replace(segment, label=name)


def undecided(segments: Iterable[Segment], decisions: Iterable[Annotation]) -> list[dict[str, object]]:
    """The parts of one track's segments that lie in none of its bouts and fully labelled stretches."""
    starts, ends = [-np.inf], [-np.inf]
    for start, end in sorted((decision.start, decision.end) for decision in decisions):
        if start > ends[-1]:
            starts.append(start)
            ends.append(end)
        ends[-1] = max(ends[-1], end)
    gaps = np.column_stack([ends, [*starts[1:], np.inf]])
    proposals: list[dict[str, object]] = []
    for segment in segments:
        near = gaps[np.searchsorted(gaps[:, 1], segment.start, "right") : np.searchsorted(gaps[:, 0], segment.end)]
        whole = round(segment.start, 3), round(segment.end, 3)
        for start, end in near.clip(*whole).tolist():
            if (start, end) == whole or end - start >= _SLIVER_SECONDS:
                proposals.append({"label": segment.label, "start": start, "end": end, "confidence": segment.confidence})
    return proposals
