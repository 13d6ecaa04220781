"""A video read in another process, so that a decoder's crash or hang costs that video alone."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from actsure.core.errors import VideoError
from actsure.video.playable import Playback

HANG_SECONDS = 60
_TICKS = 20
# Decoding leaks a little with each file, so a process is replaced after this many.
_VIDEOS_PER_PROCESS = 100
# Where this module and its libraries were found. Later, `sys.path` may be another thread's: while OpenCV is imported,
# it leads with a folder that hides the standard `typing`.
_SEARCH_PATH = os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path if folder)


class _Process(subprocess.Popen[bytes]):
    videos = 0


class IsolatedVideo:
    """As `Video`. Made by `open_isolated`."""

    def __init__(self, path: str | PathLike[str], process: _Process) -> None:
        self.path, self._process = Path(path), process
        self.damage: str | None = None
        self.damaged_frames: list[int] = []
        self.rate_is_guessed = False
        self.width = self.height = 0
        self.duration_seconds = self.frame_rate = 0.0
        self._owed, self._hung = 0, False  # replies that are yet to be read
        self._silent_ticks: int | None = None  # None: not waiting

    def recall_damage(self, damaged_frames: Iterable[int]) -> None:
        [_] = self._ask(1, "recall_damage", list(damaged_frames))

    def frames(
        self, seconds: Iterable[float], *, short_side: int | np.ndarray | None = None
    ) -> Generator[np.ndarray, None, None]:
        times = np.fromiter(seconds, float)
        return self._ask(len(times), "frames", times, short_side)

    def playback(self) -> Playback:
        [playback] = self._ask(1, "playback")
        return playback

    def _ask(self, replies: int, *request: object) -> Generator[Any, None, None]:
        assert self._process.stdin and self._process.stdout and not self._owed
        self._owed = replies
        try:
            self._silent_ticks = 0
            pickle.dump((Path.cwd(), *request), self._process.stdin)
            self._process.stdin.flush()
            while self._owed:
                self._silent_ticks = 0
                kind, content = pickle.load(self._process.stdout)
                self._silent_ticks = None
                if kind == "error":
                    self._owed = 0
                    raise content
                if kind == "value":
                    self._owed -= 1
                    value, (self.damage, self.damaged_frames) = content
                    yield value
        except (EOFError, OSError, pickle.UnpicklingError):
            fault = f"made no progress for {HANG_SECONDS} s" if self._hung else "crashed"
            raise VideoError(self.path, f"the decoder {fault} on it; if it plays, convert it to H.264") from None

    def _watch(self, done: threading.Event) -> None:
        # Counted in ticks, so that a laptop's sleep is one tick and no hang.
        while not done.wait(HANG_SECONDS / _TICKS):
            if (ticks := self._silent_ticks) is not None:
                self._silent_ticks = ticks + 1
                if ticks >= _TICKS:
                    self._hung = True
                    self._process.kill()


@contextmanager
def open_isolated(path: str | PathLike[str], frame_rate: float | None = None) -> Iterator[IsolatedVideo]:
    """Raises VideoError if the file cannot be used. The process then serves the next video."""
    with _watched(path) as video:
        [facts] = video._ask(1, "open", str(path), frame_rate)
        video.width, video.height, video.duration_seconds, video.frame_rate, video.rate_is_guessed = facts
        yield video


@contextmanager
def _watched(path: str | PathLike[str]) -> Iterator[IsolatedVideo]:
    process, done = _idle_process(), threading.Event()
    video = IsolatedVideo(path, process)
    watchdog = threading.Thread(target=video._watch, args=[done], daemon=True)
    watchdog.start()
    try:
        yield video
    finally:
        done.set()
        watchdog.join()
        process.videos += 1
        if video._owed or process.videos >= _VIDEOS_PER_PROCESS:
            _stop(process)
        else:
            _idle.append(process)


_idle: list[_Process] = []


def start_decoder() -> None:
    """Before slow imports, so that the first video need not wait for its process."""
    _idle.append(_idle_process())


def _idle_process() -> _Process:
    with suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _stop(process)
        return process
    # Not multiprocessing, whose workers would run the user's script again.
    return _Process(
        [sys.executable, "-P", "-m", "actsure.video.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": _SEARCH_PATH, "OMP_NUM_THREADS": "1"},
    )


def _stop(process: _Process) -> None:
    with suppress(OSError), process:
        process.kill()


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _stop(_idle.pop())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
