"""Discovering behaviours in files, as the command does."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from actsure.analysis.discovery.clusters import SIGNS, find_clusters, signs_of_new
from actsure.analysis.search.footage import clips_among, durations_of
from actsure.analysis.search.likeness import vectors_of
from actsure.analysis.search.reading import (
    Gathering,
    TrackMoments,
    backbone_of,
    comparable,
    end_to_end,
    lie_within,
    mean_within,
    moment_seconds,
    moments_of_chunks,
    reader_of,
)
from actsure.calibration.scores import StepScores
from actsure.calls import refuse_on_features
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.settings.base import StrPath, names_in
from actsure.core.settings.call import Call
from actsure.core.settings.groups import DiscoverSettings, SearchSettings, Streams, TemporalOptions
from actsure.features.arenas import arenas_in
from actsure.features.inputs import recording_at
from actsure.features.reader import FeatureReader
from actsure.features.series import Chunk
from actsure.io.poses import pose_file_of
from actsure.io.sequences import is_sequence
from actsure.io.tables.subject_table import SubjectTable
from actsure.model.model import Model
from actsure.model.recognizer import Recognizer, model_and_subjects, open_model
from actsure.training.streams import streams_for, with_time_step

COLUMNS = ("cluster", "video", "subject", "start", "end", "score", "cluster_seconds", "cluster_recordings")

_Read = tuple[TrackMoments, np.ndarray]  # with each moment's signs of a new action

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Example:
    recording: Recording
    start: float
    end: float
    score: float


@dataclass(frozen=True)
class Proposal:
    """A cluster, as a behaviour that could be named."""

    examples: list[Example]  # best first
    seconds: float
    recordings: int


@dataclass(frozen=True)
class Discovery:
    proposals: list[Proposal]  # the likeliest to be new first; with no model, the largest
    failed: list[VideoError]
    classes: tuple[str, ...] | None  # of the model
    region: tuple[float, float, float, float] | None  # that was read of a recording which has none of its own

    def rows(self) -> list[dict[str, Any]]:
        """One for each example."""
        rows = (
            (number, e.recording.name, e.recording.subject, e.start, e.end, e.score, each.seconds, each.recordings)
            for number, each in enumerate(self.proposals, 1)
            for e in each.examples
        )
        return [dict(zip(COLUMNS, row, strict=True)) for row in rows]


def discover(videos: Sequence[str], trained: Recognizer | StrPath | None, call: Call) -> Discovery:
    """A model's own features are compared, so nothing is read that its timelines do not need. Faults are logged."""
    settings, model = call.get(DiscoverSettings), None
    videos = [*{os.path.realpath(video): video for video in reversed(videos)}.values()][::-1]
    call.refuse([] if trained is None else names_in(Streams), "with a model, which reads what it was trained on")
    refuse_on_features(call, videos)
    if trained is None:
        wholes = [recording_at(video, settings) for video in videos]
        found = arenas_in(wholes, SubjectTable(settings.subjects, settings.videos) if settings.subjects else None)
    else:
        model, found = model_and_subjects(open_model(trained, None, call), videos)
    failed = [error for error in found if isinstance(error, VideoError)]
    arenas = [arena for own in found if isinstance(own, list) for arena in own]
    read = _read(arenas, model, call, failed) if arenas else {}
    proposals = _proposals(read, settings) if read else []
    once = {error.video: error for error in failed}
    for error in once.values():
        log.error("%s", error)
    return Discovery(
        proposals, [*once.values()], model.classes if model else None, (model.settings if model else settings).region
    )


def _reader(arenas: Sequence[Recording], call: Call) -> FeatureReader:
    """What `train` would read: a backbone for clips, and streams for recordings."""
    if len({is_sequence(each.video) for each in arenas}) > 1:
        raise ActsureError("Some of these files are .npy features and some are not. Give each kind to its own call.")
    settings = call.get(SearchSettings)
    filmed = [each.name for each in arenas if not is_sequence(each.video) and not _is_tracked(each)]
    if not settings.streams and clips_among(durations_of([*dict.fromkeys(filmed)], settings), settings):
        return reader_of([backbone_of(settings, for_clips=False)], settings)
    options = with_time_step(arenas[:1], call.get(TemporalOptions))
    return FeatureReader(streams_for(arenas, options), options)


def _is_tracked(recording: Recording) -> bool:
    try:
        return pose_file_of(recording.video) is not None
    except VideoError:  # it is told when read
        return True


def _read(
    arenas: Sequence[Recording], model: Model | None, call: Call, failed: list[VideoError]
) -> dict[Recording, _Read]:
    """Adds to `failed`."""
    reader = model.reader if model else _reader(arenas, call)
    keep, seconds = comparable(reader), moment_seconds(reader)

    def moments(video: Recording, chunks: Iterator[Chunk]) -> _Read:
        if model is None:
            track = moments_of_chunks(chunks, keep, seconds)
            return track, np.full((len(track.spans), SIGNS), np.nan)
        gathering, first = Gathering(keep, seconds), next(chunks)
        predictor, _ = model.for_timelines(video.name, first.windows[0])
        windows = (gathering.add(chunk).windows for chunk in chain([first], chunks))
        steps = StepScores.join([*predictor.score_steps(video.name, windows)])
        track = gathering.moments()
        return track, mean_within(track.spans, steps.spans.mean(axis=1), signs_of_new(steps, len(model.classes)))

    read = {}
    for arena, result in zip(arenas, reader.map_recordings(moments, arenas), strict=True):
        if isinstance(result, VideoError):
            failed.append(result)
            continue
        read[arena] = result
        if result[0].damage:
            failed.append(VideoError(arena.name, f"{result[0].damage}. The rest was used"))
    for usual, _ in Counter(track.width for track, _ in read.values()).most_common(1):
        for arena in [arena for arena, (track, _) in read.items() if track.width != usual]:
            failed.append(VideoError(arena.name, f"its rows have {read.pop(arena)[0].width} values, not {usual}"))
    return read


def _proposals(read: dict[Recording, _Read], settings: DiscoverSettings) -> list[Proposal]:
    arenas, tracks = [*read], [track for track, _ in read.values()]
    (track, spans), proposals = end_to_end(tracks), []
    for moments, stretches in find_clusters(
        vectors_of([each.rows for each in tracks]),
        track,
        spans,
        np.concatenate([signs for _, signs in read.values()]),
        unseen=np.concatenate([lie_within(each.spans, each.unseen) for each in tracks]),
        count=settings.clusters,
        seed=settings.seed,
    ):
        examples = [
            Example(arenas[track[first]], float(spans[first, 0]), float(spans[last, 1]), round(score, 4))
            for first, last, score in stretches
        ]
        recordings = {arenas[number].name for number in np.unique(track[moments])}
        proposals.append(Proposal(examples, round(float(np.diff(spans[moments]).sum()), 3), len(recordings)))
    return proposals
