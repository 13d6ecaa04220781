"""From frames, as they come, to the features of a timeline's windows, for each arena. Nothing is stored.

A file's windows are placed beforehand from its length, pulled from its decoder and stored in chunks. A stream has no
length and may have to skip windows, so only that gathering differs: each step after it is the one that files take.
"""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from actsure.backbones.framing import Box
from actsure.extractors.base import Arrays, View
from actsure.extractors.windows import Sliding, frame_seconds
from actsure.features.extraction import needed_side, shown, stack
from actsure.features.reader import FeatureReader
from actsure.features.series import Features, beside, span_of
from actsure.video.picture import Converter
from actsure.video.reader import ROUNDING_SECONDS
from actsure.video.streams import Frame


class _Sampler:
    """Gathers the frames of one extractor's windows."""

    def __init__(self, plan: Sliding, frames: int, start: float) -> None:
        self.plan, self._start = plan, start
        self._offsets = frame_seconds(np.array([[0, plan.window_seconds]]), frames)[0].tolist()
        self._first = 0  # the number of the oldest window that still lacks frames
        self._open: deque[list[np.ndarray]] = deque()

    @property
    def next_start(self) -> float:
        return self._start_of(self._first)

    def show(self, pixels: Callable[[], np.ndarray], until: float) -> list[tuple[float, list[np.ndarray]]]:
        """A frame is on screen until then. Gives the windows that it completes, with their starts."""
        while self._start_of(self._first + len(self._open)) < until:
            self._open.append([])
        for number, frames in enumerate(self._open, self._first):
            for offset in self._offsets[len(frames) :]:
                if self._start_of(number) + offset + ROUNDING_SECONDS >= until:
                    break
                frames.append(pixels())
        whole = []
        while self._open and len(self._open[0]) == len(self._offsets):
            whole.append((self.next_start, self._open.popleft()))
            self._first += 1
        return whole

    def _start_of(self, number: int) -> float:
        return self._start + number * self.plan.stride_seconds


class _Lane:
    """One extractor on one arena."""

    def __init__(self, sampler: _Sampler, side: int, submit: Callable[[np.ndarray], Callable[[], Arrays]]) -> None:
        self.sampler, self.side, self.submit = sampler, side, submit
        self.pending: list[tuple[float, Callable[[], Arrays]]] = []
        self.done: list[Features] = []


class LiveWindows:
    """For one unbroken stretch of a stream. The windows are the first extractor's."""

    def __init__(
        self, reader: FeatureReader, video: str, arenas: Sequence[Box | None], first: Frame, frame_rate: float
    ) -> None:
        self._reader, self._video, self._arenas = reader, video, arenas
        self._converter, region = cache(lambda side: Converter(first.geometry, side)), reader.settings.region
        self._lanes: list[list[_Lane]] = []
        for arena in arenas:
            view, lanes = View(frame_rate, region is not None), []
            for extractor in reader.extractors:
                plan, side = extractor.plan(reader.sliding), needed_side(extractor, arena, region, first.geometry)
                assert isinstance(plan, Sliding)
                lanes.append(_Lane(_Sampler(plan, extractor.frames, first.seconds), side, extractor.start(view)))
            self._lanes.append(lanes)
        self.plan = self._lanes[0][0].sampler.plan

    def show(self, frame: Frame, until: float, *, skip: bool) -> bool:
        """Starts on the windows that `frame` completes, or with `skip` leaves them out. True if there were any."""
        scaled: dict[int, np.ndarray] = {}
        completes = False
        for arena, lanes in zip(self._arenas, self._lanes, strict=True):
            for extractor, lane in zip(self._reader.extractors, lanes, strict=True):

                def pixels(side: int = lane.side) -> np.ndarray:
                    if side not in scaled:
                        scaled[side] = self._converter(side)(frame.picture)
                    return scaled[side]

                for start, frames in lane.sampler.show(pixels, until):
                    completes = True
                    if not skip:
                        window = shown(np.stack(frames), extractor, arena, self._reader.settings.region)
                        lane.pending.append((start, lane.submit(window)))
        return completes

    @property
    def waiting(self) -> int:
        return len(self._lanes[0][0].pending)

    def take(self, *, is_last: bool = False) -> list[list[Features]]:
        """For each arena, the windows that every extractor has passed."""
        return [self._take(lanes, is_last=is_last) for lanes in self._lanes]

    def _take(self, lanes: Sequence[_Lane], *, is_last: bool) -> list[Features]:
        for extractor, lane in zip(self._reader.extractors, lanes, strict=True):
            if lane.pending:
                spans = np.array([start for start, _ in lane.pending])[:, None] + [0, lane.sampler.plan.window_seconds]
                arrays = stack(self._video, [result() for _, result in lane.pending])
                lane.done += self._reader.windows_of(extractor, arrays | {"spans": spans})
                lane.pending = []
        main, *others = lanes
        passed = min((lane.sampler.next_start for lane in others if not is_last), default=np.inf)
        count = sum(span_of(window)[1] <= passed + 1e-6 for window in main.done)
        windows, main.done = main.done[:count], main.done[count:]
        if not (windows and all(lane.done for lane in others)):
            return []
        for lane in others:
            windows = beside(windows, lane.done)
            earlier = sum(span_of(window)[0] < span_of(windows[-1])[0] for window in lane.done)
            del lane.done[: max(earlier - 1, 0)]
        return windows
