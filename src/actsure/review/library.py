"""Every recording and subject as a small vector for each second, read in the background from the cheap streams."""

import logging
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from actsure.analysis.search.likeness import Embedding, fit_embedding
from actsure.analysis.search.reading import lie_within, mean_by_moment
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.settings.groups import TemporalOptions
from actsure.extractors.base import Extractor
from actsure.features.reader import FeatureReader
from actsure.features.series import Chunk, span_of
from actsure.io.sequences import is_sequence
from actsure.methods.recordings.steps import step_rows
from actsure.methods.table import options_for
from actsure.review.moments import Moments, Track
from actsure.review.project import Project
from actsure.streams.extractors import STREAMS
from actsure.training.streams import streams_for, usual_streams, with_time_step

# The embedding is fitted again as moments come, until there are so many. Then it stays, and only vectors are kept.
_FITTED_MOMENTS = 30_000
_POLL_SECONDS = 0.25

log = logging.getLogger(__name__)


@dataclass
class _Read:
    """One track, chunk by chunk."""

    spans: list[np.ndarray] = field(default_factory=list)
    rows: list[np.ndarray] = field(default_factory=list)
    unseen: Sequence[tuple[float, float]] = ()
    share: float = 0.0
    is_done: bool = False
    fault: str | None = None


def stream_options(project: Project, further: Sequence[Recording] = ()) -> TemporalOptions:
    """Those of `temporal` on the cheap streams that all the recordings have, and any `further` ones.

    Retraining finds stored what the library read with them.
    """
    examples = _examples(project)
    options = options_for(project.call.with_values(streams=(), backbone=None, networks=False), "temporal")
    assert isinstance(options, TemporalOptions)
    if not is_sequence(examples[0].video):
        streams = STREAMS if options.region else usual_streams([*examples, *further])
        options = options.model_copy(update={"streams": streams})
    return with_time_step(examples[:1], options)


def _examples(project: Project) -> list[Recording]:
    """Those that a model can tell apart. Files of features count only if all are such."""
    tracks = (
        each if each.region or project.individuals else replace(each, subject=None) for each in all_tracks(project)
    )
    examples = [track.as_recording(project.settings) for track in tracks]
    return [each for each in examples if not is_sequence(each.video)] or examples


def tracks_of(project: Project, recording: int) -> list[Track]:
    path = project.recordings[recording]
    drawn = project.regions.get().own[recording]
    subjects = [
        Track(recording, path, each.name, each.region if drawn else None) for each in project.subjects_of(recording)
    ]
    return subjects or [Track(recording, path, None, None)]


def all_tracks(project: Project) -> list[Track]:
    return [track for recording in range(len(project.recordings)) for track in tracks_of(project, recording)]


class Library:
    """It starts at once, and reads again what changes when regions are drawn. Recordings with decisions go first."""

    def __init__(self, project: Project) -> None:
        self._project, self._lock, self._closed = project, threading.RLock(), threading.Event()
        self._read: dict[Track, _Read] = {}
        self._chosen: dict[bool, tuple[list[Extractor], TemporalOptions]] = {}
        self._widths: dict[str, int] = {}
        self._fixed: Embedding | None = None
        self._moments: Moments | None = None
        self._revision: int | None = None
        self._thread = threading.Thread(target=self._run, name="library", daemon=True)
        self._thread.start()

    def progress(self) -> dict[str, object]:
        """In recordings. One that failed counts as done."""
        tracks = self._tracks()
        unread = {track.recording for track, read in tracks.items() if not read.is_done}
        failed = {track.video: read.fault for track, read in tracks.items() if read.fault}
        return {
            "done": len(self._project.recordings) - len(unread),
            "total": len(self._project.recordings),
            "share": sum(1 if read.is_done else read.share for read in tracks.values()) / len(tracks),
            "failed": [{"name": video.name, "detail": fault} for video, fault in failed.items()],
        }

    def is_read(self, track: Track | None = None) -> bool:
        """Whether that track's features are stored; or whether nothing is left to read."""
        tracks = self._tracks()
        if track is None:
            return all(read.is_done for read in tracks.values())
        return track in tracks and tracks[track].is_done and not tracks[track].fault

    def moments(self) -> Moments:
        """All that is read so far. Vectors of two calls can be compared only if both gave the same object."""
        with self._lock:
            tracks = {track: read for track, read in self._tracks().items() if read.rows}
            if self._moments is None:
                rows = [np.concatenate(read.rows) for read in tracks.values()]
                if rows and self._fixed is None:
                    rows = [*map(fit_embedding(rows, self._widths), rows)]
                spans = [np.concatenate(read.spans) for read in tracks.values()]
                unseen = [lie_within(own, read.unseen) for own, read in zip(spans, tracks.values(), strict=True)]
                self._moments = replace(
                    Moments.join([*tracks], spans, rows), unseen=np.concatenate([np.zeros(0, bool), *unseen])
                )
            return self._moments

    def close(self) -> None:
        """Stops after the chunk that it is reading."""
        self._closed.set()
        self._thread.join(10)

    def _tracks(self) -> dict[Track, _Read]:
        with self._lock:
            if (revision := self._project.revision) != self._revision:
                wanted = all_tracks(self._project)
                if self._read.keys().isdisjoint(wanted):  # they may be read with other streams
                    self._widths, self._fixed = {}, None
                if wanted != [*self._read]:
                    self._read, self._moments = {track: self._read.get(track) or _Read() for track in wanted}, None
                self._revision = revision
            return self._read

    def _run(self) -> None:
        while not self._closed.is_set():
            if tracks := self._next_recording():
                self._read_recording(tracks)
            else:
                self._closed.wait(_POLL_SECONDS)

    def _next_recording(self) -> dict[Track, _Read]:
        try:
            unread = {track: read for track, read in self._tracks().items() if not read.is_done}
            decided = {decision.recording for decision in self._project.decisions()} if unread else set()
        except (ActsureError, OSError):  # a table was spoilt by hand, which the routes tell
            return {}
        first = min((track.recording for track in unread), key=lambda number: number not in decided, default=None)
        return {track: read for track, read in unread.items() if track.recording == first}

    def _streams(self) -> tuple[list[Extractor], TemporalOptions]:
        """Chosen once for recordings with regions, and once for those without."""
        if (has_regions := any(self._project.regions.get().own)) not in self._chosen:
            options = stream_options(self._project)
            self._chosen[has_regions] = streams_for(_examples(self._project), options), options
        return self._chosen[has_regions]

    def _read_recording(self, tracks: dict[Track, _Read]) -> None:
        inputs = {track.as_recording(self._project.settings): track for track in tracks}
        try:
            streams, options = self._streams()
            if options.streams and is_sequence(next(iter(tracks)).video):
                raise ActsureError("It holds features, and the other recordings do not. Review each kind apart.")
            reader = FeatureReader(streams, options)

            def keep(video: Recording, chunks: Iterator[Chunk]) -> None:
                for chunk in chunks:
                    if self._closed.is_set() or self._read.get(inputs[video]) is not tracks[inputs[video]]:
                        return
                    self._keep(tracks[inputs[video]], chunk, reader.outputs)

            faults = [error.cause if error else None for error in reader.map_recordings(keep, [*inputs])]
        except Exception as error:  # the thread must outlive one recording, and the page must hear why
            log.error("%s: %s", next(iter(tracks)).video, error, exc_info=not isinstance(error, ActsureError))
            faults = [str(error) or type(error).__name__] * len(tracks)
        for read, fault in zip(tracks.values(), faults, strict=True):
            read.fault, read.is_done = fault, True

    def _keep(self, read: _Read, chunk: Chunk, outputs: Sequence[str]) -> None:
        if not chunk.windows:
            return
        steps, rows = np.array([span_of(window) for window in chunk.windows]), step_rows(chunk.windows, outputs)
        spans, means = mean_by_moment(steps, rows.astype(np.float32, copy=False))
        with self._lock:
            if all(read is not each for each in self._read.values()):
                return
            self._widths = self._widths or {name: chunk.windows[0][name].rows.shape[1] for name in outputs}
            if means.shape[1] != (width := sum(self._widths.values())):
                raise VideoError("", f"its rows have {means.shape[1]} values, and others' have {width}")
            read.unseen = chunk.unseen
            read.spans.append(spans.round(3))
            read.rows.append(means if self._fixed is None else self._fixed(means))
            read.share, self._moments = min(float(spans[-1, 1]) / (chunk.duration_seconds or 1), 1), None
            kept = [own for each in self._read.values() for own in each.rows] if self._fixed is None else []
            if sum(map(len, kept)) > _FITTED_MOMENTS:
                self._fixed = fit_embedding(kept, self._widths)
                for each in self._read.values():
                    each.rows = [self._fixed(own) for own in each.rows]
