"""From what a caller passes to recordings: paths, open files, uploads and frames."""

import io
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from actsure.core.errors import ActsureError, VideoError
from actsure.core.files import content_hash
from actsure.core.recording import Recording
from actsure.core.settings.base import StrPath
from actsure.core.settings.groups import Rates
from actsure.io.poses import is_poses, video_of
from actsure.io.poses.files import suffix_by_content
from actsure.video import Video, open_isolated
from actsure.video.arrays import ArrayVideo
from actsure.video.source import FrameSource


@dataclass(frozen=True)
class FileCopy(Recording):
    """An open file's content on the disk, where the decoder's process can read it."""


@dataclass(frozen=True, kw_only=True)
class Upload(FileCopy):
    """A video sent to a long-lived model, whose weights are loaded. It is read once, so its features are not stored."""

    check: Callable[[FrameSource], None]  # called once it is open, and before each window; it raises to stop the work


@dataclass(frozen=True, kw_only=True)
class Frames(Recording):
    video: Path = Path("<frames>")
    array: ArrayVideo


def recording_at(path: StrPath, rates: Rates) -> Recording:
    return Recording(Path(path), given_as=str(path)).with_rates(rates)


@contextmanager
def as_recordings(videos: Iterable[Any], rates: Rates, fps: float | None = None) -> Iterator[list[Recording]]:
    """What a program passed, checked. Copies of open files last as long as the block."""
    if isinstance(videos, str | PathLike):
        raise ActsureError(f"Give a list of videos, not the one path {videos}.")
    with ExitStack() as copies:
        yield [_as_recording(video, fps, copies).with_rates(rates) for video in videos]


def open_frames(recording: Recording) -> AbstractContextManager[FrameSource]:
    if isinstance(recording, Frames):
        return nullcontext(recording.array)
    return open_isolated(footage_of(recording), recording.frame_rate)


def footage_of(recording: Recording) -> Path:
    """Its video, which may lie beside the pose file that it is named by. Raises VideoError."""
    if not (is_poses(recording.video) and recording.video.exists()):  # whoever opens it says that it is missing
        return recording.video
    if video := video_of(recording.video):
        return video
    raise VideoError(
        recording.name,
        "it holds poses, and this needs their video too. Put that beside it, or use a model trained on poses alone",
    )


def content_of(recording: Recording, hash_of: Callable[[Path], str] = content_hash) -> str | None:
    """The hash under which its features are stored. Frames from a program and uploads are not stored."""
    if isinstance(recording, Frames | Upload):
        return None
    try:
        if not recording.video.is_file():
            Video(recording.video)  # says what is there instead
        return hash_of(recording.video)
    except OSError as error:
        raise VideoError(recording.video, f"cannot be read: {error.strerror}") from None


def content_finder() -> Callable[[Recording], str | None]:
    """`content_of` each one's video, for one pass. It reads a file once for all its arenas, which follow each other."""
    hash_of = lru_cache(1)(content_hash)
    return lambda recording: content_of(replace(recording, video=footage_of(recording)), hash_of)


def with_fitting_suffix(copy: Path, name: str) -> Path:
    """Renames the copy of a file called `name`. A suffix marks its kind, and helps FFmpeg with a bare stream."""
    with copy.open("rb") as file:
        is_array = file.read(len(np.lib.format.MAGIC_PREFIX)) == np.lib.format.MAGIC_PREFIX
    named = copy.with_suffix(".npy" if is_array else suffix_by_content(copy) or Path(name).suffix[:16].rstrip("."))
    # A hidden pose file is paired with no video, so an upload cannot name one of this machine's.
    return copy.rename(named.with_name(f".{named.name}") if is_poses(named) else named)


def _as_recording(video: Any, fps: float | None, copies: ExitStack) -> Recording:
    if hasattr(video, "__array__") or (isinstance(video, list | tuple) and fps is not None):
        return Frames(array=ArrayVideo(video, fps))
    is_path = isinstance(video, str | PathLike | Recording)
    if not (is_path or hasattr(video, "read")) or isinstance(video, io.TextIOBase):
        raise ActsureError(
            f"A video cannot be a {type(video).__name__}. "
            "Give a path, a file opened with 'rb', or an array of frames and fps=."
        )
    if fps is not None:
        raise ActsureError("fps is for frames in an array. For a file that states no rate, set frame_rate.")
    if is_path:
        return video if isinstance(video, Recording) else Recording(Path(video), given_as=str(video))
    name = video.name if isinstance(getattr(video, "name", None), str) else "<file>"
    copy = Path(copies.enter_context(tempfile.TemporaryDirectory()), "video")
    try:
        if hasattr(video, "seekable") and video.seekable():
            video.seek(0)
        with copy.open("wb") as file:
            shutil.copyfileobj(video, file)
    except (OSError, ValueError, TypeError) as error:
        raise ActsureError(f"{name} cannot be read: {error}. Give a file that is open with 'rb'.") from None
    return FileCopy(with_fitting_suffix(copy, name), given_as=name)
