"""A video as frames by time."""

import logging
import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from os import PathLike
from pathlib import Path

import av
import numpy as np

from actsure.core.errors import ActsureError, VideoError
from actsure.video.container import check_size, open_video
from actsure.video.decoding import Wanted, decode_all, decode_plainly, decode_with_skips
from actsure.video.frame_index import scan
from actsure.video.frame_rate import check_frame_rate, warn_of_guessed_rate
from actsure.video.picture import Converter, Geometry
from actsure.video.playable import Playback, playback_of

MAX_ASPECT = 32  # bounds the long side of a frame that is scaled by its short one
ROUNDING_SECONDS = 0.00051  # times, asked or stored, are often rounded to 1 ms


class Video:
    """One video file. Time counts from the first frame shown; sizes are as displayed.

    `frame_rate` applies only to a file that states none; without it, such a file has `rate_is_guessed`.
    Raises VideoError if the file cannot be used. No file stays open between calls.
    """

    def __init__(self, path: str | PathLike[str], frame_rate: float | None = None) -> None:
        check_frame_rate(path, frame_rate)
        self.path = Path(path)
        with open_video(self.path) as (container, stream):
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
            self._index = scan(self.path, container, stream, frame_rate)
        self.rate_is_guessed = self._index.rate_is_guessed
        self.damaged_frames: list[int] = []  # the first and the last that are known to be bad

        # Only a decoded frame tells the true size, the rotation, and where the picture really begins.
        with closing(decode_all(self.path, self._index, self._note_damage)) as frames:
            first = next(frames, None)
        if first is None:
            raise VideoError(self.path, "no frame can be decoded; the file is damaged or encrypted")
        number, frame = first
        self.geometry = Geometry.of(frame, pixel_aspect)
        self.width, self.height = self.geometry.width, self.geometry.height
        check_shape(self.path, self.geometry)

        self._start_seconds = float(self._index.seconds[number])
        self.duration_seconds = round(self._index.end_seconds - self._start_seconds, 6)
        self.frame_rate = (len(self._index.seconds) - number) / self.duration_seconds

    @property
    def damage(self) -> str | None:
        """What is wrong with the file, as far as the scan and the decoding so far have shown."""
        faults = [self._index.damage] if self._index.damage else []
        if self.damaged_frames:
            times = (self._index.seconds[self.damaged_frames] - self._start_seconds).clip(min=0)
            first, last = (f"{round(time, 2):g} s" for time in times)
            where = f"at {first}" if first == last else f"between {first} and {last}"
            faults.append(f"damaged: frames {where} cannot be decoded whole")
        return "; ".join(faults) or None

    def recall_damage(self, damaged_frames: Iterable[int]) -> None:
        """Take over what an earlier reading of this file found, as a resumed one skips those frames."""
        for number in damaged_frames:
            self._note_damage(int(number))

    def frames(
        self, seconds: Iterable[float], *, short_side: int | np.ndarray | None = None
    ) -> Generator[np.ndarray, None, None]:
        """The uint8 (H, W, 3) RGB frame on screen at each of `seconds`, which must never go down.

        A time past the end gives the last frame. `short_side` scales all frames, or each, keeping their shape.
        """
        wanted = Wanted(self._frame_numbers(seconds))
        converters = Converter.for_each(self.geometry, short_side)
        for decoded in (
            decode_with_skips(self.path, self._index, wanted),
            decode_plainly(self.path, self._index, wanted, self._note_damage),  # whatever is left
        ):
            with closing(decoded):
                for frame in decoded:
                    try:
                        pixels = next(converters)(frame)
                    except av.FFmpegError as error:
                        cause = f"its pixels ({frame.format.name}) cannot be made RGB; convert it to H.264"
                        raise VideoError(self.path, cause) from error
                    yield pixels

    def every_frame(self) -> Generator[tuple[float, av.VideoFrame], None, None]:
        """As decoded, with its time."""
        with closing(decode_all(self.path, self._index, self._note_damage)) as frames:
            yield from ((float(self._index.seconds[number]) - self._start_seconds, frame) for number, frame in frames)

    def playback(self) -> Playback:
        return playback_of(self.path, self._index, self._start_seconds, self.geometry)

    def _frame_numbers(self, seconds: Iterable[float]) -> Iterator[int]:
        before = 0.0
        for time in map(float, seconds):
            _check_time(self.path, time)
            if time < before - ROUNDING_SECONDS:
                raise ActsureError(f"{self.path}: times must not go down, but {time:g} follows {before:g}.")
            before = max(before, time)
            clock = self._start_seconds + before + ROUNDING_SECONDS
            yield int(np.searchsorted(self._index.seconds, clock, side="right")) - 1

    def _note_damage(self, number: int) -> None:
        known = [*self.damaged_frames, number]
        self.damaged_frames = [min(known), max(known)]


def read_frames(path: str | PathLike[str], seconds: Iterable[float], *, frame_rate: float | None = None) -> np.ndarray:
    """The frames on screen at `seconds`, in any order, as uint8 RGB of shape (N, H, W, 3).

    Time counts from the first frame shown, and a time past the end gives the last frame.
    `frame_rate` is that of a file that states none, such as a bare .h264.
    """
    try:
        times = np.array([*seconds], dtype=float)
    except (TypeError, ValueError) as error:
        raise ActsureError(f"{path}: seconds must be a list of numbers, such as [0.0, 0.5].") from error
    if times.ndim != 1 or isinstance(seconds, str):
        raise ActsureError(f"{path}: seconds must be a list of numbers, such as [0.0, 0.5].")
    for time in times:
        _check_time(path, time)
    video = Video(path, frame_rate)
    if video.rate_is_guessed:
        warn_of_guessed_rate(path)
    order = np.argsort(times)
    frames = np.empty((len(times), video.height, video.width, 3), np.uint8)
    for place, frame in zip(order, video.frames(times[order]), strict=True):
        frames[place] = frame
    if video.damage:
        logging.getLogger(__name__).warning("%s: %s", path, video.damage)
    return frames


def check_shape(path: Path | str, geometry: Geometry) -> None:
    width, height = geometry.width, geometry.height
    check_size(path, width, height)
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise VideoError(path, f"frames of {width} x {height} are narrower than 1:{MAX_ASPECT}; crop or pad them")


def _check_time(path: str | PathLike[str], time: float) -> None:
    if not math.isfinite(time) or time < 0:
        raise ActsureError(f"{path}: cannot read a frame at {time:g} s; times must be finite and not negative.")
