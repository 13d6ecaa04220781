"""One decoding of a video, for all the extractors and arenas that need it."""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np

from actsure.backbones.framing import Box, cut
from actsure.core.errors import VideoError
from actsure.core.recording import Recording
from actsure.engines.base import count_cores
from actsure.extractors.base import Arrays, Extractor, View
from actsure.extractors.windows import Plan
from actsure.features.arenas import cut_arena, decoded_side
from actsure.features.following import Arena, Following
from actsure.features.inputs import Upload, open_frames
from actsure.video.picture import Geometry
from actsure.video.source import FrameSource, read_windows

T = TypeVar("T")
V = TypeVar("V")

_MAX_DECODERS = 16


@dataclass(frozen=True)
class Request:
    """What is wanted of a video. With an extractor, an arena and the video's content, it decides the features."""

    plan: Plan
    region: Box | None = None  # the setting. A model that learnt with one sees any arena uncropped too


class Turns:
    """Lets a few of many videos be decoded at once, and stops them all."""

    def __init__(self, decoders: int = 1) -> None:
        self.decoding, self.stopped = threading.Semaphore(decoders), False


def extract(
    video: Recording,
    wanted: Sequence[tuple[Extractor, Arena | None]],
    request: Request,
    turns: Turns,
    first_chunk: int = 0,
    damaged_frames: Iterable[int] = (),
) -> Generator[list[Arrays], None, None]:
    """For each chunk from `first_chunk` on, each extractor's arrays of its arena, with a row to a window.

    They also hold the windows' `spans`, and what is known of the video. Earlier chunks found `damaged_frames`.
    """
    with ExitStack() as decoding:
        decoding.enter_context(turns.decoding)
        _check(turns)
        source = decoding.enter_context(open_frames(video))
        _check_upload(video, source)
        source.recall_damage(damaged_frames)
        starts = request.plan.chunk_starts(source.duration_seconds)
        start = 0 if any(extractor.has_state for extractor, _ in wanted) else first_chunk
        spans, firsts = [], []
        # By a plan, its frames and their size: the times, and the callers that share those windows.
        readings: dict[object, tuple[np.ndarray, int, list[int]]] = {}
        place = cache(lambda plan, frames: plan.place(source.duration_seconds, source.frame_rate, frames))
        for caller, (extractor, arena) in enumerate(wanted):
            plan = extractor.plan(request.plan)
            all_spans, seconds = place(plan, extractor.frames)
            edges = np.append(np.searchsorted(all_spans[:, 0], starts - 1e-6), len(all_spans))
            box = arena.box(source) if isinstance(arena, Following) else arena
            side = needed_side(extractor, box, request.region, source)
            readings.setdefault((plan, extractor.frames, side), (seconds[edges[start] :], side, []))[2].append(caller)
            spans.append(all_spans[edges[start] :])
            firsts.append(edges - edges[start])  # each chunk's first window
        views = {arena: View(source.frame_rate, request.region is not None) for _, arena in wanted}
        submits = [extractor.start(views[arena]) for extractor, arena in wanted]
        times, _, callers = zip(*readings.values(), strict=True)
        windows = decoding.enter_context(closing(read_windows(source, [reading[:2] for reading in readings.values()])))
        pending: dict[tuple[int, int], Callable[[], Arrays]] = {}
        for chunk in range(start, len(starts)):
            numbers = [range(*edges[chunk : chunk + 2]) for edges in firsts]
            for key in ((caller, number) for caller, own in enumerate(numbers) for number in own):
                while key not in pending:
                    _check(turns)
                    _check_upload(video, source)
                    reading, number, frames = next(windows)
                    for caller in callers[reading]:
                        extractor, arena = wanted[caller]
                        pending[caller, number] = submits[caller](
                            arena.cut(frames, times[reading][number], source, extractor.short_side)
                            if isinstance(arena, Following)
                            else shown(frames, extractor, arena, request.region)
                        )
            facts = _facts(source, is_last=chunk == len(starts) - 1)
            if facts["last"]:
                decoding.close()  # the next video is decoded while the engines finish this one
            done = [
                stack(video.name, [pending.pop((caller, number))() for number in own])
                | facts
                | {"spans": spans[caller][own]}
                for caller, own in enumerate(numbers)
            ]
            if chunk >= first_chunk:
                yield done


def count_decoders() -> int:
    return min(count_cores(), _MAX_DECODERS)


def map_videos(read: Callable[[V, Turns], T], videos: Iterable[V], capacity: int) -> Generator[T, None, None]:
    """`read` for each video, in order. Enough run at once to fill engines that take `capacity` windows."""
    decoders = count_decoders()
    turns, threads = Turns(decoders), decoders + capacity
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[T]] = deque()
        try:
            for video in videos:
                ahead.append(pool.submit(read, video, turns))
                if len(ahead) > 2 * threads:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            turns.stopped = True
            pool.shutdown(wait=False, cancel_futures=True)


def _check(turns: Turns) -> None:
    if turns.stopped:
        raise CancelledError


def _check_upload(video: Recording, source: FrameSource) -> None:
    if isinstance(video, Upload):
        video.check(source)


def shown(frames: np.ndarray, extractor: Extractor, arena: Box | None, region: Box | None) -> np.ndarray:
    if arena:
        return cut_arena(frames, arena, extractor.short_side)
    return cut(frames, region) if region else frames


def needed_side(extractor: Extractor, arena: Box | None, region: Box | None, source: FrameSource | Geometry) -> int:
    """Enough for the closest view, and no more than the video has."""
    if arena:
        return decoded_side(extractor, arena, source)
    zoom, width, height = extractor.zoom, source.width, source.height
    if region:
        zoom *= min(width, height) / min(region[2] * width, region[3] * height)
    return max(extractor.short_side, min(math.ceil(extractor.short_side * zoom), width, height))


def _facts(source: FrameSource, *, is_last: bool) -> Arrays:
    return {
        "last": np.array(is_last),
        "duration": np.array(source.duration_seconds),
        "damage": np.array(source.damage or ""),
        "damaged_frames": np.array(source.damaged_frames, int),
        "rate_is_guessed": np.array(source.rate_is_guessed),
    }


def stack(video: str, windows: Sequence[Arrays]) -> Arrays:
    arrays = {name: np.stack([window[name] for window in windows]) for name in (windows[0] if windows else ())}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise VideoError(video, "the backbone overflowed on it. Use --precision float32")
    return arrays
