"""Sources of frames that are read once, in order: a file, a pipe, a program's frames, a camera or an address."""

import io
import logging
import math
import re
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import av
import numpy as np

from actsure.core.errors import ActsureError, VideoError
from actsure.video.address import PROTOCOLS, Address
from actsure.video.arrays import ArrayVideo
from actsure.video.certificates import check_ca_file
from actsure.video.connection import Frame, live_frames, piped_frames
from actsure.video.frame_rate import warn_of_guessed_rate
from actsure.video.picture import Geometry
from actsure.video.reader import Video

_CAMERAS = {"linux": ("v4l2", "/dev/video{}"), "darwin": ("avfoundation", "{}:none")}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stream:
    name: str  # fit to be shown
    frames: Callable[[], Generator[Frame | None, None, None]]  # None: the connection was lost
    has_gaps: bool = True  # whether a jump in time is one; a file's frame stays on screen


def open_stream(source: Any, frame_rate: float | None = None, ca_file: Path | None = None) -> Stream:
    """Nothing is read yet. `frame_rate` is for a file or a pipe that states none."""
    if isinstance(source, str) and (scheme := re.match(r"\s*(\w+)://", source)):
        return _remote(scheme[1].lower(), source[scheme.end(1) :].strip(), ca_file)
    if ca_file:
        raise ActsureError("A CA file is for an address that begins with https or rtsps. Leave it out.")
    if isinstance(source, int | str | PathLike):
        return _named(str(source) if isinstance(source, int) else fspath(source), frame_rate)
    if (
        hasattr(source, "read") and not hasattr(source, "grab") and not isinstance(source, io.TextIOBase)
    ):  # OpenCV's capture also reads
        return Stream("<file>", lambda: piped_frames(Address("<file>", source, "none"), frame_rate))
    if not isinstance(source, Iterable) or isinstance(source, bytes | np.ndarray | io.TextIOBase):
        raise ActsureError(
            f"A {type(source).__name__} cannot be watched. "
            "Give an address, a camera's number, a path, a file opened with 'rb', or pairs of (seconds, frame)."
        )
    return frames_of(source)


def without_secrets(address: str) -> str:
    """No user, password or query, even where a password holds an @ or a /, or a camera takes it in the path."""
    scheme = found[0] if (found := re.match(r"\w+:/+", address)) else ""
    before, _, after = (rest := address.removeprefix(scheme)).rpartition("@")
    if re.match(r"[^/?:]*:\d+[/?]", before):  # a port or a password: either side of the @ may be secret
        return scheme
    if re.match(r"[^/?]*(:|$)", before):
        rest = after
    return scheme + re.sub(r"\?.*|(?<=/)[^/?]*=.*", "", rest, flags=re.DOTALL)


def frames_of(pairs: Iterable[Any]) -> Stream:
    def frames() -> Generator[Frame, None, None]:
        before = -math.inf
        for pair in pairs:
            try:
                time, pixels = pair
                seconds = float(time)
            except (TypeError, ValueError):
                raise ActsureError("Give each frame with its time, as (seconds, frame).") from None
            if not (math.isfinite(seconds) and seconds >= before):
                raise ActsureError(f"Frames' times must be finite and not go down, but {seconds} follows {before}.")
            before, one = seconds, ArrayVideo([pixels], 1)
            yield Frame(seconds, one.picture(0), Geometry(one.width, one.height, False, 1, 1))

    return Stream("<frames>", frames)


def _remote(scheme: str, rest: str, ca_file: Path | None) -> Stream:
    name = without_secrets(scheme + rest)
    if scheme not in PROTOCOLS:
        raise ActsureError(f"{name} cannot be watched. Give an address that begins with {', '.join(PROTOCOLS)}.")
    if ca_file and not scheme.endswith("s"):
        raise ActsureError(f"{name} is not encrypted, so no CA file protects its password. Begin it with {scheme}s.")
    if ca_file:
        check_ca_file(ca_file := ca_file.expanduser().absolute())
    return _live(Address(name, scheme + rest, PROTOCOLS[scheme], ca_file=ca_file))


def _named(source: str, frame_rate: float | None) -> Stream:
    if source == "-":
        return Stream("<stdin>", lambda: piped_frames(Address("<stdin>", "pipe:0", "pipe"), frame_rate))
    if (path := Path(source)).is_file() or path.is_dir():
        return Stream(source, lambda: _file_frames(source, frame_rate), has_gaps=False)
    if path.is_fifo():
        return Stream(source, lambda: piped_frames(Address(source, f"file:{source}", "file"), frame_rate))
    if source.startswith("video="):
        if sys.platform != "win32":
            raise ActsureError("Only on Windows is a camera given by its name. Give its number, such as 0.")
        return _live(Address(source, source, "none", "dshow"))
    if (number := re.fullmatch(r"(?:/dev/video)?(\d+)", source)) or path.is_char_device():
        if sys.platform not in _CAMERAS:
            raise ActsureError('On Windows, give the camera by its name, as in "video=Integrated Camera".')
        driver, device = _CAMERAS[sys.platform]
        return _live(Address(f"camera {source}", device.format(number[1]) if number else source, "none", driver))
    cause = "no such file. Give a file, an address such as rtsp://host/path, a camera's number, or - for standard input"
    raise VideoError(without_secrets(source) if ":" in source else source, cause)


def _live(address: Address) -> Stream:
    if address.driver and address.driver not in ",".join(av.formats_available).split(","):  # some have two names
        raise ActsureError(f"This PyAV's FFmpeg has no {address.driver} for cameras. Install PyAV with pip.")
    return Stream(address.name, lambda: live_frames(address))


def _file_frames(path: str, frame_rate: float | None) -> Generator[Frame, None, None]:
    video = Video(path, frame_rate)
    if video.rate_is_guessed:
        warn_of_guessed_rate(path)
    with closing(video.every_frame()) as frames:
        yield from (Frame(seconds, picture, video.geometry) for seconds, picture in frames)
    if video.damage:
        log.error("%s: %s. The events cover what can be read.", path, video.damage)
