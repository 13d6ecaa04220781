"""The frame rate of a file that states none: the user's, or else a guess with a warning."""

import logging
import math
from numbers import Real
from os import PathLike

from actsure.core.errors import ActsureError

GUESSED_RATE = 25  # as in players
RATE_IS_GUESSED = (
    f"It does not state its frame rate, so its times rest on a guess of {GUESSED_RATE} frames a second. "
    "Give the camera's rate as the setting frame_rate, such as --set frame_rate=30."
)


def check_frame_rate(path: str | PathLike[str], frame_rate: object) -> None:
    if frame_rate is not None and not (isinstance(frame_rate, Real) and 0 < float(frame_rate) < math.inf):
        raise ActsureError(f"{path}: frame_rate must be a number above 0, such as 30, not {frame_rate!r}.")


def warn_of_guessed_rate(path: str | PathLike[str]) -> None:
    logging.getLogger(__name__).warning("%s %s", path, RATE_IS_GUESSED.removeprefix("It "))
