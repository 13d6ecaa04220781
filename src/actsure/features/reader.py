"""The one path from a video, a pose file or a .npy file to features, for training and prediction alike."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np

from actsure.backbones.framing import Box
from actsure.core.errors import ActsureError, VideoError
from actsure.core.progress import Progress
from actsure.core.recording import Layout, Recording
from actsure.core.settings.base import Settings
from actsure.core.settings.groups import ReadingSettings
from actsure.extractors.base import Arrays, Extractor
from actsure.extractors.windows import Excerpts, Moments, Plan, Sampling, Sliding
from actsure.features.arenas import by_video
from actsure.features.extraction import Request, Turns, map_videos
from actsure.features.following import Arena, following
from actsure.features.series import Chunk, Features, Series, beside, join, span_of, split
from actsure.features.stored import Job, StoredArrays
from actsure.io.sequences import is_sequence, load_sequence
from actsure.streams.poses import PoseStream
from actsure.video import warn_of_guessed_rate

T = TypeVar("T")

# What has been read, by the way of reading and the input. It lets many trainings share one reading.
Memo = dict[object, dict[Recording, Features | VideoError]]

# The name of a .npy file's array in a model that has no extractor.
ARRAY = "array/frames"
_ARRAY_CHUNK = 4_096  # windows
_SAME_LENGTH_SECONDS = 1.0
_MAX_REPEATED_VALUES = 50_000_000
_NO_EXTRACTOR = (
    "not a .npy file, and this model was trained on .npy features, so it has no backbone to read video with. "
    "Give it features made in the same way, or train on the videos"
)
_NO_PICTURE = "it holds features, which cannot be cut into regions. Give the video, or leave out the setting subjects"

_NO_REGIONS = (
    "its poses tell its individuals apart, so it is not cut into regions. Leave out subjects and region, or train "
    "on the video alone with --streams flow,subject,image"
)

log = logging.getLogger(__name__)


class FeatureReader:
    """With `labels`, extractors that can also score them as action names do.

    An input's own region comes before `arena`, and that before the setting region.
    """

    def __init__(
        self,
        extractors: Sequence[Extractor],
        settings: Settings,
        labels: tuple[str, ...] = (),
        memo: Memo | None = None,
        arena: Box | None = None,
    ) -> None:
        self.arena = arena
        self.extractors, self.memo = tuple(extractors), memo
        self.settings = settings = settings.only(ReadingSettings)
        self.labels = labels if any(extractor.scores_text for extractor in extractors) else ()
        # A .npy file stands for the first of these.
        self.outputs = tuple(name for extractor in extractors for name in extractor.outputs) or (ARRAY,)
        self.sampling = Sampling(**settings.model_dump(include=set(Sampling.model_fields)))
        window, stride = settings.timeline_window_seconds, settings.timeline_stride_seconds
        self.sliding = Sliding(window_seconds=window, stride_seconds=min(stride, window))
        self.excerpts = Excerpts(
            **self.sliding.model_dump(), count=1 if (count := settings.timeline_windows) is None else count
        )
        self._averages_rows = settings.rows == "windows"
        if (step := settings.timeline_step_seconds) and not extractors:
            self.sliding = Sliding(window_seconds=step, stride_seconds=step)
        self.poses = next((each for each in extractors if isinstance(each, PoseStream)), None)
        self._of_frames = tuple(each for each in extractors if each.reads_frames)
        self._stored, self._told_of_pooling = StoredArrays(self._of_frames, self.settings), False

    def __reduce__(self) -> tuple[object, ...]:
        return FeatureReader, (self.extractors, self.settings, self.labels, None, self.arena)

    @property
    def precision(self) -> str | None:
        """That in which the first extractor runs."""
        return self._stored.precision if self._of_frames else None

    def read(self, videos: Sequence[Recording]) -> Iterator[Features | VideoError]:
        """Sequences of more than `max_steps` are averaged down as they are read, so that long ones fit in memory."""
        if self.memo is None:
            return map(self._pooled, self.read_whole(videos))
        way = (
            repr([self.poses and self.poses.config, self._stored.identities]),
            self.sampling,
            self.settings.rows,
            self.settings.max_steps,
            self.labels,
        )
        known = self.memo.setdefault(way, {})
        if new := [video for video in videos if video not in known]:
            known.update(zip(new, map(self._pooled, self.read_whole(new)), strict=True))
        return map(known.__getitem__, videos)

    def read_whole(self, videos: Sequence[Recording]) -> Iterator[Features | VideoError]:
        return self._map(lambda video, chunks: join(_all_windows(video, chunks)), videos, self.sampling)

    def read_excerpts(self, videos: Sequence[Recording]) -> Iterator[list[Features] | VideoError]:
        return self._map(_all_windows, videos, self.excerpts)

    def read_moments(self, video: Recording, seconds: Iterable[float]) -> list[Features] | VideoError:
        plan = Moments(window_seconds=self.sliding.window_seconds, seconds=tuple(round(float(s), 3) for s in seconds))
        [windows] = self._map(lambda _, chunks: next(chunks).windows, [video], plan)
        return windows

    def map_recordings(
        self, use: Callable[[Recording, Iterator[Chunk]], T], videos: Sequence[Recording]
    ) -> Iterator[T | VideoError]:
        """`use` for each video, in order, perhaps in other threads. It gets a timeline's windows as they come."""
        return self._map(use, videos, self.sliding)

    def _map(
        self, use: Callable[[Recording, Iterator[Chunk]], T], videos: Sequence[Recording], plan: Plan
    ) -> Iterator[T | VideoError]:
        request = Request(plan, self.settings.region)
        runs = list(by_video(videos))

        def attempt(jobs: Sequence[Job], turns: Turns, *, counts: bool) -> T | VideoError:
            job = jobs[0]
            try:
                chunks = self._chunks(jobs, request, turns)
                with closing(chunks), closing(_tracked(chunks, progress) if counts else chunks) as read:
                    return use(job.video, read)
            except VideoError as error:
                return VideoError(job.video.name, error.cause)

        def attempt_each(jobs: Sequence[Job], turns: Turns) -> list[T | VideoError]:
            """Decoding for the first arena stores the features of the later ones, so it is the video's progress."""
            return [attempt(jobs[first:], turns, counts=first == 0) for first in range(len(jobs))]

        decoded = [video for video in videos if not is_sequence(video.video)]
        if not self.extractors and videos and len(decoded) == len(videos):
            raise ActsureError(f"{videos[0].name}: {_NO_EXTRACTOR}.")
        arenas = [*map(self._arena_of, videos)]
        jobs = self._stored.jobs(videos, arenas, request, scores_labels=bool(self.labels))
        grouped = ([next(jobs) for _ in run] for run in runs)
        with closing(progress := Progress("Reading", len(runs))):
            if len(decoded) < 2 or len(runs) < 2 or not self._of_frames:
                yield from chain.from_iterable(attempt_each(own, Turns()) for own in grouped)
                return
            # Each of a timeline's videos has windows enough to fill an engine.
            capacity = 0 if plan is self.sliding else max(extractor.capacity for extractor in self.extractors)
            with closing(map_videos(attempt_each, grouped, capacity)) as results:
                yield from chain.from_iterable(results)

    def _arena_of(self, video: Recording) -> Arena | None:
        if self.poses and self._of_frames:
            with suppress(VideoError):  # it is told when the poses are read
                return following(*self.poses.tracks(video))
        return video.region or self.arena

    def _chunks(self, jobs: Sequence[Job], request: Request, turns: Turns) -> Generator[Chunk, None, None]:
        """Of the first job. The others are further arenas of its video."""
        if (job := jobs[0]).error:
            raise job.error
        if is_sequence(job.video.video) and job.video.region:
            raise VideoError(job.video.name, _NO_PICTURE)
        if is_sequence(job.video.video):
            yield from self._array_chunks(job.video, request.plan)
            return
        if not self.extractors:
            raise VideoError(job.video.name, _NO_EXTRACTOR)
        if self.poses and (job.video.region or self.arena or request.region):
            raise VideoError(job.video.name, _NO_REGIONS)
        if not self.poses:
            yield from self._frame_chunks(jobs, request, turns)
            return
        steps, first = self.poses.read(job.video), 0
        whole = Chunk([], float(steps.spans[-1, 1]), unseen=steps.unseen)

        def windows(stop: int) -> list[Features]:
            rows = {name: own[first:stop, None] for name, own in steps.rows.items()}
            return split(rows, steps.spans[first:stop])

        if not self._of_frames:
            for first in range(0, len(steps.spans), _ARRAY_CHUNK):
                yield replace(whole, windows=windows(first + _ARRAY_CHUNK))
            return
        with closing(self._frame_chunks(jobs, request, turns)) as chunks:
            for chunk in chunks:
                if whole.duration_seconds > chunk.duration_seconds + _SAME_LENGTH_SECONDS:
                    raise VideoError(
                        job.video.name,
                        f"its poses last {whole.duration_seconds:g} s and its video {chunk.duration_seconds:g} s, "
                        "so they do not belong together. Put the video that was tracked beside them",
                    )
                end = span_of(chunk.windows[-1])[1] if chunk.windows else 0
                if own := windows(int(steps.spans[:, 0].searchsorted(end - 1e-6))):
                    first += len(own)
                    yield replace(chunk, windows=beside(own, chunk.windows), unseen=steps.unseen, checksum=None)

    def _frame_chunks(self, jobs: Sequence[Job], request: Request, turns: Turns) -> Generator[Chunk, None, None]:
        latest: list[list[Features]] = [[] for _ in self._of_frames[1:]]
        with closing(self._stored.chunks(jobs, request, turns)) as chunks:
            for index, entries in enumerate(chunks):
                if index == 0 and entries[0]["rate_is_guessed"]:
                    warn_of_guessed_rate(jobs[0].video.name)
                yield self._finished(entries, latest, jobs[0].keys[0].content)

    def _finished(self, entries: Sequence[Arrays], latest: Sequence[list[Features]], checksum: str | None) -> Chunk:
        """The windows are the first extractor's. `latest` carries each other's last window from chunk to chunk."""
        windows, *others = map(self.windows_of, self._of_frames, entries)
        for own, last in zip(others, latest, strict=True):
            windows = beside(windows, [*last, *own])
            last[:] = own[-1:] or last
        damage = max((str(entry["damage"]) for entry in entries), key=len)
        return Chunk(
            windows, float(entries[0]["duration"]), damage or None, bool(entries[0]["rate_is_guessed"]), checksum
        )

    def windows_of(self, extractor: Extractor, entry: Arrays) -> list[Features]:
        """From what the extractor gave for some windows, with their `spans`."""
        arrays = extractor.finish(entry, self.labels) if len(entry["spans"]) else {}
        if self._averages_rows and extractor.can_be_averaged:
            arrays = {name: array.mean(axis=1, keepdims=True, dtype=np.float32) for name, array in arrays.items()}
        return split(arrays, entry["spans"])

    def _array_chunks(self, video: Recording, plan: Plan) -> Iterator[Chunk]:
        layout = video.layout or Layout()
        rows, rate = load_sequence(video.video, layout), layout.rows_per_second
        if isinstance(plan, Sliding) and (step := self.settings.timeline_step_seconds) and step * rate < 2 / 3:
            # Context and durations are counted in steps, so a row that lasts several fills them all.
            repeats = min(round(1 / (step * rate)), max(1, _MAX_REPEATED_VALUES // rows.size))
            rows, rate = rows.repeat(repeats, axis=0), rate * repeats
        spans = (np.arange(len(rows))[:, None] + [0, 1]) / rate
        if not isinstance(plan, Sliding):
            yield Chunk([{self.outputs[0]: Series(rows, spans)}], len(rows) / rate)
            return
        bounds = plan.row_bounds(len(rows), rate).tolist()
        for first in range(0, len(bounds), _ARRAY_CHUNK):
            windows = [Series(rows[a:b].copy(), spans[a:b]) for a, b in bounds[first : first + _ARRAY_CHUNK]]
            if self._averages_rows:
                windows = [window.at_most(1) for window in windows]
            yield Chunk([{self.outputs[0]: window} for window in windows], len(rows) / rate)

    def _pooled(self, features: Features | VideoError) -> Features | VideoError:
        limit = self.settings.max_steps
        if isinstance(features, VideoError):
            return features
        # A mean of all the rows loses nothing by it.
        if self.settings.rows == "frames" and len(features[self.outputs[0]].rows) > limit and not self._told_of_pooling:
            self._told_of_pooling = True
            log.warning("Sequences longer than the setting max_steps = %d are averaged down to that many steps.", limit)
        spared = {name for each in self.extractors if not each.can_be_averaged for name in each.outputs}
        return {name: series if name in spared else series.at_most(limit) for name, series in features.items()}


def _all_windows(video: Recording, chunks: Iterator[Chunk]) -> list[Features]:
    read = list(chunks)
    if read[-1].damage:
        log.warning("%s: %s. The part that can be read was used.", video.name, read[-1].damage)
    return [window for chunk in read for window in chunk.windows]


def _tracked(chunks: Iterator[Chunk], progress: Progress) -> Generator[Chunk, None, None]:
    """A video counts as one, by the share of it that has been read. One that fails or is left counts in full."""
    told = 0.0
    try:
        for chunk in chunks:
            if chunk.windows and chunk.duration_seconds:
                share = min(span_of(chunk.windows[-1])[1] / chunk.duration_seconds, 1)
                progress.advance(share - told)
                told = share
            yield chunk
    finally:
        progress.advance(1 - told)
