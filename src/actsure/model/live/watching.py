"""A model at work on a stream: its events in order, with the gaps between its unbroken stretches."""

import logging
import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, pairwise

import numpy as np

from actsure.backbones.framing import Box
from actsure.core.results import Event
from actsure.core.store import writing_paused
from actsure.model.drift import DriftMonitor
from actsure.model.live.events import Follower
from actsure.model.live.windows import LiveWindows
from actsure.model.model import Model
from actsure.video.streams import Frame, Stream, frames_of

_TICK_SECONDS = 0.4  # steps are scored together for this long, which costs less
_RATE_SECONDS, _FEWEST_FRAMES, _RATE_FRAMES = 0.5, 4, 16  # that tell a stream's frame rate
_GAP_SECONDS, _GAP_FRAMES = 2.0, 5  # a frame that lasts longer than both is followed by a gap
_WARN_SECONDS = 60.0

log = logging.getLogger(__name__)

# A subject's name and region; neither, for the whole picture.
Arena = tuple[str | None, Box | None]


def watch(model: Model, stream: Stream, arenas: Sequence[Arena], drift: DriftMonitor) -> Generator[Event, None, None]:
    """On Ctrl-C it first ends the actions that are going on."""
    with writing_paused():  # of the embeddings of action names, which are all that a stream could store
        _warm_up(model)
    yield from _events(model, stream, arenas, drift)


def _events(model: Model, stream: Stream, arenas: Sequence[Arena], drift: DriftMonitor) -> Iterator[Event]:
    stretch: _Stretch | None = None
    ended, skips = None, _Skips(stream.name)
    with closing(stream.frames()) as frames:
        try:
            for frame, rate in _with_rates(frames):
                if stretch and (frame is None or (stream.has_gaps and stretch.is_broken_by(frame, rate))):
                    yield from stretch.flush()
                    ended, stretch = stretch.end_seconds, None
                if frame is None:
                    continue
                if stretch:
                    yield from stretch.push(frame, skips)
                    continue
                if ended is not None:
                    yield Event("gap", stream.name, round(ended, 3), round(max(frame.seconds, ended), 3))
                stretch, ended = _Stretch(model, stream.name, arenas, frame, rate, drift), None
            if stretch:
                yield from stretch.flush()
        except KeyboardInterrupt:
            yield from stretch.stop() if stretch else ()
            if ended is not None:
                yield Event("gap", stream.name, round(ended, 3), None)
            raise


class _Skips:
    """Says that windows are left out, at once and then at most once a minute."""

    def __init__(self, video: str) -> None:
        self._video, self._next_warning, self._skipped, self._count = video, -math.inf, 0, 0

    def add(self, frame: Frame) -> None:
        self._skipped, self._count = self._skipped + frame.is_late, self._count + 1
        if frame.is_late and frame.seconds >= self._next_warning:
            share = f" ({self._skipped / self._count:.0%} since the last warning)" * (self._next_warning > -math.inf)
            log.warning(
                "%s: at %.0f s it cannot keep up, so it skips frames%s, and answers are less exact. "
                "Watch fewer streams or subjects, or a smaller picture.",
                *(self._video, frame.seconds, share),
            )
            self._next_warning, self._skipped, self._count = frame.seconds + _WARN_SECONDS, 0, 0


class _Stretch:
    """Frames that follow each other without a gap."""

    def __init__(
        self, model: Model, video: str, arenas: Sequence[Arena], first: Frame, rate: float, drift: DriftMonitor
    ) -> None:
        self._on_screen, self._frame_seconds, self._delay = first, 1 / rate, model.settings.delay_seconds
        self._windows = LiveWindows(model.reader, video, [region for _, region in arenas], first, rate)
        stride, self._first_end = self._windows.plan.stride_seconds, first.seconds + self._windows.plan.window_seconds
        self._tick = max(1, int(min(_TICK_SECONDS, self._delay / 4) / stride + 1e-6))
        self._followers = [
            Follower(model, video, subject, first.seconds, stride, drift, len(arenas)) for subject, _ in arenas
        ]

    @property
    def end_seconds(self) -> float:
        return self._on_screen.seconds + min(self._frame_seconds, _GAP_SECONDS)

    def is_broken_by(self, frame: Frame, rate: float) -> bool:
        return frame.seconds - self._on_screen.seconds > max(_GAP_SECONDS, _GAP_FRAMES / rate)

    def push(self, frame: Frame, skips: _Skips) -> Iterator[Event]:
        stride = self._windows.plan.stride_seconds
        # A frame that lasts long, as in a recording that pauses, is shown a little at a time.
        for until in [*np.arange(self._on_screen.seconds + _GAP_SECONDS, frame.seconds, _GAP_SECONDS), frame.seconds]:
            if self._windows.show(self._on_screen, until, skip=frame.is_late):
                skips.add(frame)
            if self._windows.waiting >= self._tick:
                # What would be overdue at the next tick is decided now.
                yield from self._answer(until + self._tick * stride - self._delay, is_last=False)
        self._on_screen = frame

    def flush(self) -> Iterator[Event]:
        # In a stretch shorter than a window, the last frame fills that.
        self._windows.show(self._on_screen, max(self.end_seconds, self._first_end), skip=False)
        yield from self._answer(math.inf, is_last=True)
        for follower in self._followers:
            yield from follower.flush(self.end_seconds)

    def stop(self) -> Iterator[Event]:
        return chain.from_iterable(follower.stop() for follower in self._followers)

    def _answer(self, until: float, *, is_last: bool) -> Iterator[Event]:
        for follower, windows in zip(self._followers, self._windows.take(is_last=is_last), strict=True):
            if windows:
                yield from follower.push(windows, until)


def _with_rates(frames: Iterable[Frame | None]) -> Iterator[tuple[Frame | None, float]]:
    """By the latest frames' times, since a header's claim is often wrong. A connection's first few wait for it."""
    recent: deque[float] = deque(maxlen=_RATE_FRAMES)
    waiting: list[Frame] = []
    rate = 0.0
    for number, frame in enumerate(chain(frames, [None])):
        if frame:
            recent.append(frame.seconds)
            waiting.append(frame)
            is_short = len(recent) < _RATE_FRAMES and recent[-1] - recent[0] < _RATE_SECONDS
            if is_short or len(recent) < _FEWEST_FRAMES:
                continue
        if len(waiting) > 1 or number % _FEWEST_FRAMES == 0 or not rate:
            rate = _rate_of([*recent])
        yield from ((each, rate) for each in waiting)
        waiting = []
        if not frame:
            recent.clear()
            yield None, (rate := 0.0)


def _rate_of(seconds: Sequence[float]) -> float:
    intervals = np.array([later - earlier for earlier, later in pairwise(seconds) if later > earlier] or [1.0])
    rate = 1 / intervals[intervals <= 1.5 * np.median(intervals)].mean()  # without the frames that were lost
    return float(round(rate) if abs(round(rate) / rate - 1) < 0.01 else rate)


def _warm_up(model: Model) -> None:
    """Loads the networks before the first frame is due."""
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    count = math.ceil(4 * model.reader.sliding.window_seconds)
    for _ in _events(model, frames_of((k / 4, noise) for k in range(count)), [(None, None)], DriftMonitor(None)):
        pass
