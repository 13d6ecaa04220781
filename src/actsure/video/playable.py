"""Whether a browser can be left to play a video file itself. Where it cannot, a page shows a copy."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from actsure.video.container import open_video
from actsure.video.frame_index import FrameIndex
from actsure.video.picture import Geometry

# Ends the name of the folder of copies beside a page. They are no recordings, so a search for videos passes it over.
COPIES_SUFFIX = ".html.videos"

_CONTAINERS = {"mov", "matroska"}  # FFmpeg counts MP4 with the first, and WebM with the second
_CODECS = {"h264", "vp8", "vp9", "av1"}
_LAYOUTS = {"yuv420p", "yuvj420p"}
_JITTER_SECONDS = 0.00101  # times are often rounded to 1 ms


@dataclass(frozen=True)
class Playback:
    frame_seconds: np.ndarray  # (frames,) when each appears, counted from the first
    is_supported: bool  # every browser decodes it
    is_faithful: bool  # a browser that decodes it shows, at each time, the frame that `read_frames` gives


def playback_of(path: Path, index: FrameIndex, start_seconds: float, geometry: Geometry) -> Playback:
    """`start_seconds` is the first frame that can be decoded, on the file's clock."""
    with open_video(path) as (container, stream):
        kind, decoder = container.format.name.split(",")[0], stream.codec_context
        is_supported = kind in _CONTAINERS and decoder.codec.canonical_name in _CODECS and decoder.pix_fmt in _LAYOUTS
        # Chromium keeps a file's own clock, and Firefox counts from its earliest stream.
        starts_at_zero = start_seconds == 0 and not container.start_time
    is_mirrored = (geometry.row_step == geometry.column_step) == geometry.transposed  # which some browsers ignore
    # In Matroska, Firefox seeks to the wrong frames.
    is_faithful = kind == "mov" and starts_at_zero and not is_mirrored and _seeks_exactly(index)
    return Playback(index.seconds[index.seconds >= start_seconds] - start_seconds, is_supported, is_faithful)


def _seeks_exactly(index: FrameIndex) -> bool:
    frames, steps = index.frame_of_packet, np.diff(index.seconds)
    if index.damage or not index.stamped or (frames < 0).any():  # browsers follow edit lists only in part
        return False
    # A browser starts afresh at a keyframe, and fails on frames that are stored after it but need the group before.
    earliest_after = np.minimum.accumulate(frames[::-1])[::-1]
    if (earliest_after < frames)[index.keyframes].any():
        return False
    # It seeks by the frames' stored lengths. On a variable rate, those are true only without B-frames.
    is_even = not len(steps) or np.ptp(steps) < _JITTER_SECONDS
    return bool(is_even or (np.diff(frames) > 0).all())
