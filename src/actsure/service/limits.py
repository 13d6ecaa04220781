"""How much work one upload may ask for. A small file can hold hours of video, or of huge frames."""

from pathlib import Path

from actsure.core.settings.groups import Rates, ServiceSettings
from actsure.io.poses import pose_rate, read_poses
from actsure.io.sequences import stored_shape
from actsure.video.source import FrameSource


class Refusal(Exception):
    """Its HTTP status, and a message for the client that names the cause and the remedy."""

    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers or {}


# A video with more than these, which are those of 1080p at 60 frames a second, must be shorter in proportion.
_PIXELS_PER_SECOND = 1920 * 1080 * 60
_REMEDY = "Cut it into parts, or start the service with a higher max_upload_seconds."


def check_video(source: FrameSource, settings: ServiceSettings) -> None:
    _check_length(source.duration_seconds, settings)
    pixel_rate = source.width * source.height * source.frame_rate
    if source.duration_seconds > (limit := settings.max_upload_seconds * _PIXELS_PER_SECOND / pixel_rate):
        raise Refusal(
            413,
            f"It lasts {source.duration_seconds:g} s, and the limit for frames of {source.width} x {source.height}, "
            f"{source.frame_rate:.4g} a second, is {limit:.4g} s. {_REMEDY}",
        )


def check_array(path: Path, rates: Rates, settings: ServiceSettings) -> None:
    shape = stored_shape(path)
    rows = 1 if len(shape) == 1 else shape[rates.transposed]
    _check_length(rows / rates.rows_per_second, settings)


def check_poses(path: Path, rates: Rates, settings: ServiceSettings) -> None:
    _check_length(len(read_poses(path).points) / pose_rate(path, rates.frame_rate), settings)


def _check_length(seconds: float, settings: ServiceSettings) -> None:
    if seconds > settings.max_upload_seconds:
        raise Refusal(413, f"It lasts {seconds:g} s, past the limit of {settings.max_upload_seconds:g} s. {_REMEDY}")
