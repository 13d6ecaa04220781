"""The rate and length of a video or feature sequence, for tables that count in its frames."""

import re
from pathlib import Path
from typing import NamedTuple

from actsure.core.errors import ActsureError
from actsure.core.settings.groups import DataSettings, Rates
from actsure.io.poses import is_poses, pose_rate, read_poses
from actsure.io.sequences import is_sequence, stored_shape
from actsure.io.tables.about_table import stated_rates
from actsure.video import open_isolated


class Timing(NamedTuple):
    frame_rate: float
    duration_seconds: float


def read_timing(video: Path, settings: Rates) -> Timing:
    """A sequence's frames are its rows. Raises ActsureError if the file cannot be read."""
    if isinstance(settings, DataSettings):
        settings = settings.model_copy(update=stated_rates(video, settings.about))
    if is_sequence(video):
        shape = stored_shape(video)
        rows = shape[-1] if settings.transposed else 1 if len(shape) == 1 else shape[0]
        return Timing(settings.rows_per_second, rows / settings.rows_per_second)
    if is_poses(video):
        return Timing(rate := pose_rate(video, settings.frame_rate), len(read_poses(video).points) / rate)
    with open_isolated(video, settings.frame_rate) as opened:
        return Timing(opened.frame_rate, opened.duration_seconds)


def stated_rate(cell: str, settings: DataSettings) -> float | None:
    """From a column such as fps, unless the setting replaces it. Raises ValueError with the cause."""
    if not cell or settings.annotation_frame_rate:
        return None
    if not re.fullmatch(r"[1-9]\d{0,5}(?:[.,]\d+)?|0[.,]\d*[1-9]\d*", cell):
        raise ValueError(f"{cell!r} is not a number of frames a second. Write it as 25 or 29.97")
    return float(cell.replace(",", "."))


def annotation_rate(video: Path, settings: DataSettings) -> float:
    """The rate at which a table counts this video's frames. Raises ValueError with the cause."""
    try:
        return settings.annotation_frame_rate or read_timing(video, settings).frame_rate
    except ActsureError as error:
        raise ValueError(f"its times are frames, and their rate is not known. {str(error).rstrip('.')}") from None
