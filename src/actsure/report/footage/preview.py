"""What a page shows of a recording: stills, and a copy that any browser plays."""

import io
import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from actsure.core.progress import track
from actsure.report.footage.pictures import DrawnVideo, open_pictures
from actsure.video.reader import ROUNDING_SECONDS
from actsure.video.writer import constant_rate, open_writer

Span = tuple[float, float] | None  # in seconds; None is the whole video

_STILLS, _STILL_SIDE = 3, 96
_DETAILED_SIDE, _FRAME_SIDE = 720, 480
# A seek decodes from the last keyframe, and is exact on a variable rate only without B-frames.
_COPY_OPTIONS = {"g": "30", "bf": "0", "crf": "23"}


def strip(path: str | PathLike[str], span: Span = None, frame_rate: float | None = None) -> bytes:
    """Three frames side by side, as a JPEG."""
    with open_pictures(path, frame_rate) as video:
        start, end = span or (0.0, video.duration_seconds)
        seconds = start + (end - start) * (np.arange(_STILLS) + 0.5) / _STILLS
        stills = np.hstack([*video.frames(seconds, short_side=_STILL_SIDE)])
    return _jpeg(stills)


def still(
    path: str | PathLike[str],
    seconds: float,
    region: Sequence[float] | None = None,
    frame_rate: float | None = None,
    individual: str | None = None,
) -> bytes:
    """One frame as a JPEG, or the part of it that `region` gives in shares: left, top, width and height.

    With no region, skeletons are shown from close by: that of `individual`, or else all.
    """
    with open_pictures(path, frame_rate) as video:
        if not region and isinstance(video, DrawnVideo):
            region = video.skeletons.around(video.frame_at(seconds), individual)
        left, top, width, height = region or (0, 0, 1, 1)
        side = min(round(_FRAME_SIDE / max(width, height)), video.width, video.height)
        [pixels] = video.frames([seconds], short_side=side)
    rows, columns = pixels.shape[:2]
    x, y = min(round(left * columns), columns - 1), min(round(top * rows), rows - 1)
    return _jpeg(pixels[y : y + max(1, round(height * rows)), x : x + max(1, round(width * columns))])


def _jpeg(pixels: np.ndarray) -> bytes:
    from PIL import Image

    Image.fromarray(pixels).save(content := io.BytesIO(), "JPEG", quality=80)
    return content.getvalue()


def write_playable(
    path: str | PathLike[str],
    span: Span,
    target: Path,
    frame_rate: float | None = None,
    *,
    detailed: bool = False,
    most_frames: float = math.inf,
    progress: bool = False,
    drawn: bool = True,
) -> None:
    """H.264 in MP4, small and silent, with each frame at its own time from the span's start.

    `detailed` is for a short span that someone waits for: it has more pixels, and is hardly compressed.
    Past `most_frames`, frames are left out evenly, and the length stays. Unless `drawn`, a video gets no skeletons.
    """
    with open_pictures(path, frame_rate, drawn=drawn) as video:
        start, end = span or (0.0, video.duration_seconds)
        seconds = video.playback().frame_seconds
        first, stop = seconds.searchsorted(start, "right") - 1, seconds.searchsorted(end)
        seconds = seconds[first : max(stop, first + 1)]
        seconds = seconds[:: max(1, math.ceil(len(seconds) / most_frames))]
        edges = np.append(seconds.clip(min=start), end) - start
        side = min(_DETAILED_SIDE if detailed else _FRAME_SIDE, video.width, video.height)
        # Less the reader's allowance for rounding, which would pass over frames that are shorter than it.
        frames = video.frames((seconds - 0.99 * ROUNDING_SECONDS).clip(min=0), short_side=side)
        options = _COPY_OPTIONS | ({"preset": "ultrafast"} if detailed else {})
        with open_writer(target, constant_rate(video.frame_rate), edges, options) as write:
            for pixels in track(frames, Path(path).name, total=len(seconds), unit="frame") if progress else frames:
                write(pixels)
