"""Frames that a program already holds."""

from collections.abc import Generator, Iterable
from numbers import Real

import av
import numpy as np

from actsure.core.errors import ActsureError
from actsure.video.picture import Converter, Geometry
from actsure.video.reader import MAX_ASPECT, ROUNDING_SECONDS


class ArrayVideo:
    """As `Video`, for uint8 RGB frames (N, H, W, 3) at an even rate."""

    damage, rate_is_guessed = None, False

    def __init__(self, frames: object, fps: object) -> None:
        try:
            pixels = np.asarray(frames)
        except (ValueError, TypeError, RuntimeError):
            raise ActsureError("The frames differ in size. Give uint8 RGB of shape (N, H, W, 3).") from None
        if pixels.dtype != np.uint8 or pixels.ndim != 4 or pixels.shape[3] != 3 or not pixels.size:
            raise ActsureError(f"Frames must be uint8 RGB of shape (N, H, W, 3), not {pixels.dtype} {pixels.shape}.")
        count, self.height, self.width, _ = pixels.shape
        if max(self.width, self.height) > MAX_ASPECT * min(self.width, self.height):
            raise ActsureError(f"Frames of {self.width} x {self.height} are narrower than 1:{MAX_ASPECT}. Crop them.")
        if isinstance(fps, bool) or not isinstance(fps, Real) or not 1e-3 <= float(fps) <= 1e5:  # NaN fails too
            raise ActsureError("Frames need their rate, from 0.001 to 100,000 a second, as in fps=30.")
        self._pixels, self.frame_rate, self.duration_seconds = pixels, float(fps), round(count / float(fps), 6)
        self.damaged_frames: list[int] = []

    def recall_damage(self, damaged_frames: Iterable[int]) -> None:
        self.damaged_frames = list(damaged_frames)

    def frames(
        self, seconds: Iterable[float], *, short_side: int | np.ndarray | None = None
    ) -> Generator[np.ndarray, None, None]:
        converters = Converter.for_each(Geometry(self.width, self.height, False, 1, 1), short_side)
        for time, convert in zip(seconds, converters, strict=False):
            yield convert(self.picture(min(int((time + ROUNDING_SECONDS) * self.frame_rate), len(self._pixels) - 1)))

    def picture(self, number: int) -> av.VideoFrame:
        return av.VideoFrame.from_ndarray(np.ascontiguousarray(self._pixels[number]), format="rgb24")
