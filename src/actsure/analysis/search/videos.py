"""Searching files, as the command does."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np

from actsure.analysis.search.example import Query, query_of
from actsure.analysis.search.footage import clips_among, durations_of, is_one_scene
from actsure.analysis.search.likeness import fit_of_words, likeness, vectors_of
from actsure.analysis.search.ranking import JOIN_SHARE, best_stretches, overlap_seconds
from actsure.analysis.search.reading import (
    Keep,
    TrackMoments,
    backbone_of,
    checked_words,
    comparable,
    end_to_end,
    lie_within,
    moment_seconds,
    moments_of,
    moments_of_chunks,
    reader_of,
)
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.settings.groups import SearchSettings
from actsure.extractors.base import Extractor
from actsure.features.arenas import arenas_in, individuals_in
from actsure.features.choice import build_extractor
from actsure.features.inputs import recording_at
from actsure.features.reader import FeatureReader
from actsure.features.series import join
from actsure.io.poses import is_poses, pose_file_of, read_poses, recording_key, video_of
from actsure.io.sequences import is_sequence
from actsure.io.tables.subject_table import SubjectTable
from actsure.streams.extractors import STREAMS
from actsure.streams.poses import PoseStream

_RESULTS = 10
_EXAMPLE_WINDOWS = 32

_Kind = Literal["video", "poses", "features"]  # what is compared

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Match:
    video: str
    start: float
    end: float
    score: float
    subject: str | None = None


@dataclass(frozen=True)
class Found:
    matches: list[Match]  # best first
    failed: list[VideoError]


def search_by_words(videos: Sequence[str], text: str, settings: SearchSettings) -> Found:
    words = checked_words(text)
    footage = _Footage(videos, settings, "video")
    if not footage.videos:  # so that no backbone is loaded
        return Found([], footage.failed)
    reader = reader_of([backbone_of(settings, for_clips=bool(footage.clips))], settings, words)
    tracks = footage.read(reader, lambda rows: {"fit": fit_of_words(rows)})
    return footage.best(tracks, np.concatenate([[], *(track.rows["fit"] for track in tracks.values())]))


def search_by_example(videos: Sequence[str], example: str, settings: SearchSettings) -> Found:
    by_poses = settings.streams == (PoseStream.kind,) or (
        is_poses(example) and not (settings.streams or settings.backbone)
    )
    footage = _Footage(videos, settings, "features" if is_sequence(example) else "poses" if by_poses else "video")
    query = query_of(example, videos, footage.subjects, settings, by_individual=footage.by_individual)
    reader = reader_of(_extractors(query, footage, settings), settings)
    keep = comparable(reader)
    wanted = _read_example(query, reader, keep, as_clip=bool(footage.clips) and not settings.like_span)
    tracks = footage.read(reader, keep)
    for video, track in [*tracks.items()]:
        if track.width != wanted.width:
            footage.failed.append(VideoError(video.name, f"its rows have {track.width} values, not {wanted.width}"))
            del tracks[video]
    if not tracks:
        return Found([], footage.failed)
    own = np.concatenate([query.overlap_seconds(video, track.spans) for video, track in tracks.items()])
    # The example's recording is among them once. A backbone has read the example apart, with windows of its own.
    is_among = own.any() and any(np.array_equal(wanted.spans, t.spans) for v, t in tracks.items() if query.is_in(v))
    compared = [*tracks.values()] + [wanted] * (not is_among)
    example_seconds = overlap_seconds(wanted.spans, query.start, query.end)
    example_seconds += 1e-9 * (not example_seconds.any())
    unseen = np.concatenate([lie_within(track.spans, track.unseen) for track in compared])
    scores, join_share = likeness(
        vectors_of([track.rows for track in compared]),
        *end_to_end(compared),
        own if is_among else np.append(np.zeros(len(own)), example_seconds),
        unseen,
    )
    return footage.best(tracks, scores[: len(own)], (own > 0) | unseen[: len(own)], join_share)


class _Footage:
    """The videos that can be searched, each once, and the faults of the rest."""

    def __init__(self, videos: Sequence[str], settings: SearchSettings, kind: _Kind) -> None:
        self._settings, self.kind = settings, kind
        self.by_individual = kind == "poses" and bool(settings.like_subject)
        if kind == "poses" and settings.subjects:
            raise ActsureError(
                "Poses cannot be cut into regions. Leave out subjects; like_subject picks an individual."
            )
        self.subjects = SubjectTable(settings.subjects, settings.videos) if settings.subjects else None
        once: dict[str, str] = {}
        for video in videos:
            once.setdefault(recording_key(video), video)
        causes = {video: _why_not(Path(video), kind) for video in once.values()}
        self.failed = [VideoError(video, cause) for video, cause in causes.items() if cause]
        self.videos = [video for video, cause in causes.items() if not cause]
        self.durations = durations_of(self.videos, settings) if kind == "video" else {}
        self.clips = set() if {*settings.streams} & {*STREAMS} else clips_among(self.durations, settings)

    def read(self, reader: FeatureReader, keep: Keep) -> dict[Recording, TrackMoments]:
        wholes = [recording_at(video, self._settings) for video in self.videos]
        found = individuals_in(wholes) if self.by_individual else arenas_in(wholes, self.subjects)
        self.failed += [error for error in found if isinstance(error, VideoError)]
        arenas = [arena for own in found if isinstance(own, list) for arena in own]
        clips = [arena for arena in arenas if arena.name in self.clips]
        recordings = [arena for arena in arenas if arena.name not in self.clips]
        read = {
            **dict(zip(clips, _read_clips(clips, reader, keep), strict=True)),
            **dict(zip(recordings, _read_recordings(recordings, reader, keep), strict=True)),
        }
        faults = {}
        for arena, track in read.items():
            if isinstance(track, VideoError):
                faults[arena.name] = track
            elif track.damage:
                faults[arena.name] = VideoError(arena.name, f"{track.damage}. The rest was searched")
        self.failed += faults.values()
        return {arena: track for arena, track in read.items() if isinstance(track, TrackMoments)}

    def best(
        self,
        tracks: dict[Recording, TrackMoments],
        scores: np.ndarray,
        excluded: np.ndarray | None = None,
        join_share: float = JOIN_SHARE,
    ) -> Found:
        arenas, (track, spans), matches = [*tracks], end_to_end([*tracks.values()]), []
        for first, last, score in islice(
            best_stretches(scores, track, spans, excluded, join_share=join_share), self._settings.top or _RESULTS
        ):
            arena, start, end = arenas[track[first]], float(spans[first, 0]), float(spans[last, 1])
            matches.append(Match(arena.name, start, end, round(score, 4), arena.subject))
        return Found(matches, self.failed)


def _why_not(file: Path, kind: _Kind) -> str | None:
    if is_sequence(file):
        return None if kind == "features" else "a .npy file needs a .npy file for --like"
    if kind == "features":
        return f"it is {'a pose file' if is_poses(file) else 'a video'}, and --like is a .npy file"
    if kind == "video" and not video_of(file):
        return "it holds poses, and this search needs video. Put its video beside it, or give --like a pose file"
    return None


def _extractors(query: Query, footage: _Footage, settings: SearchSettings) -> list[Extractor]:
    """Within one scene it is place and motion that differ, and the streams cost a fraction of a backbone."""
    example, streams = query.video.name, settings.streams
    if footage.kind == "features":
        return []
    if footage.kind == "poses":
        if (file := pose_file_of(query.video.video)) is None:
            raise VideoError(example, "no pose file of it lies beside it. Leave out streams")
        stream = build_extractor(PoseStream.kind, settings)
        assert isinstance(stream, PoseStream)
        return [stream.like(read_poses(file), by_individual=footage.by_individual)]
    if streams != ("xclip",) and not {*streams} <= {*STREAMS}:
        raise ActsureError(
            f"A search takes streams=xclip, streams=pose, or any of {', '.join(STREAMS)}. It cannot mix them."
        )
    is_free = not streams and not settings.backbone and not footage.clips
    if is_free and is_one_scene(example, (query.start + query.end) / 2, footage.durations, settings):
        log.info("The footage shows one scene, so motion is compared. --streams xclip compares looks instead.")
        streams = STREAMS
    if {*streams} & {*STREAMS}:
        return [build_extractor(name, settings) for name in STREAMS if name in streams]
    return [backbone_of(settings, for_clips=bool(footage.clips))]


def _read_example(query: Query, reader: FeatureReader, keep: Keep, *, as_clip: bool) -> TrackMoments:
    """A backbone reads only the windows of the span. Streams follow the subject from the start."""
    if as_clip:
        [track] = _read_clips([query.video], reader, keep)
    elif not reader.extractors or reader.poses or reader.extractors[0].has_state:
        [track] = _read_recordings([query.video], reader, keep)
    else:
        count = min(math.ceil((query.end - query.start) / reader.sliding.window_seconds), _EXAMPLE_WINDOWS)
        windows = reader.read_moments(query.video, np.linspace(query.start, query.end, 2 * count + 1)[1::2])
        track = windows if isinstance(windows, VideoError) else moments_of(join(windows), keep)
    if isinstance(track, VideoError):
        raise track
    return track


def _read_clips(clips: Sequence[Recording], reader: FeatureReader, keep: Keep) -> Iterator[TrackMoments | VideoError]:
    return (each if isinstance(each, VideoError) else moments_of(each, keep) for each in reader.read_whole(clips))


def _read_recordings(
    videos: Sequence[Recording], reader: FeatureReader, keep: Keep
) -> Iterator[TrackMoments | VideoError]:
    return reader.map_recordings(lambda _, chunks: moments_of_chunks(chunks, keep, moment_seconds(reader)), videos)
