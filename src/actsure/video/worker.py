"""A process that decodes for `isolated.py`. Requests come pickled on stdin, and replies leave on stdout."""

import os
import pickle
import signal
import sys
import time
from collections.abc import Iterator
from typing import Any, BinaryIO

from actsure.core.errors import ActsureError
from actsure.video import container
from actsure.video.reader import Video

_PULSE_SECONDS = 0.25


class _Server:
    def __init__(self, replies: BinaryIO) -> None:
        self._replies, self._said = replies, 0.0
        self._video: Video | None = None

    def serve(self, request: str, *arguments: Any) -> None:
        try:
            for value in getattr(self, request)(*arguments):
                video = self._video
                self._send("value", (value, (video.damage, video.damaged_frames) if video else (None, [])))
        except ActsureError as error:
            self._send("error", error)

    def open(self, path: str, frame_rate: float | None) -> Iterator[tuple[int, int, float, float, bool]]:
        self._video = None
        video = self._video = Video(path, frame_rate)
        yield video.width, video.height, video.duration_seconds, video.frame_rate, video.rate_is_guessed

    def playback(self) -> Iterator[object]:
        assert self._video
        yield self._video.playback()

    def recall_damage(self, damaged_frames: list[int]) -> Iterator[None]:
        assert self._video
        self._video.recall_damage(damaged_frames)
        yield None

    def frames(self, seconds: Any, short_side: Any) -> Iterator[object]:
        assert self._video
        return self._video.frames(seconds, short_side=short_side)

    def pulse(self) -> None:
        """Tells a long read from a hung one."""
        if time.monotonic() - self._said > _PULSE_SECONDS:
            self._send("pulse", None)

    def _send(self, kind: str, content: object) -> None:
        pickle.dump((kind, content), self._replies, pickle.HIGHEST_PROTOCOL)
        self._replies.flush()
        self._said = time.monotonic()


def main() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # the parent decides; its end closes the pipes
        signal.signal(stop, signal.SIG_IGN)
    server = _Server(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # what a codec prints must not pass for a reply
    container.on_packet = server.pulse
    while True:
        folder, *request = pickle.load(sys.stdin.buffer)
        os.chdir(folder)
        server.serve(*request)


if __name__ == "__main__":
    main()
