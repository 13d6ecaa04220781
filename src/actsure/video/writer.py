"""Writing H.264 in MP4, in the form that browsers and players open."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from itertools import count
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

_BT709 = 1  # FFmpeg's number for its matrix, its primaries and its transfer
# With AVX-512, x264 otherwise writes other pixels from run to run, and a model that learns from the clips differs too.
REPEATABLE = {"x264-params": "cpu-independent=1", "threads": "1"}
_OPTIONS = {"preset": "veryfast", "crf": "20"} | REPEATABLE
_TICKS_PER_SECOND = 90_000


def constant_rate(frames_per_second: float) -> Fraction:
    """The rate at which to write a video with this mean rate. Players balk at under a frame a second."""
    return Fraction(max(1.0, frames_per_second)).limit_denominator(1001)


@contextmanager
def open_writer(
    path: Path, rate: Fraction, edge_seconds: np.ndarray | None = None, options: Mapping[str, str] | None = None
) -> Iterator[Callable[[np.ndarray], None]]:
    """Gives a function that adds a uint8 (H, W, 3) RGB frame. An odd side gains a copy of its last pixels.

    With `edge_seconds`, frame n lasts from the n-th of them to the next, and `rate` is only the mean.
    """
    with av.open(f"file:{path}", "w", "mp4", container_options={"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", rate, options=_OPTIONS | dict(options or {}))
        encoder, scaler, numbers = stream.codec_context, VideoReformatter(), count()
        edges = None
        if edge_seconds is not None:
            stream.time_base = encoder.time_base = Fraction(1, _TICKS_PER_SECOND)
            order = np.arange(len(edge_seconds))  # each frame gets at least a tick
            edges = np.maximum.accumulate(np.rint(edge_seconds * _TICKS_PER_SECOND).astype(int) - order) + order
        encoder.pix_fmt, encoder.color_range = "yuv420p", ColorRange.MPEG
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709

        def encode(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                if edges is not None and packet.pts is not None:
                    packet.duration = int(edges[edges.searchsorted(packet.pts) + 1]) - packet.pts
                container.mux(packet)

        def write(pixels: np.ndarray) -> None:
            height, width, _ = pixels.shape
            if height % 2 or width % 2:  # 4:2:0 keeps one colour for each 2 x 2 pixels
                pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
            frame = scaler.reformat(
                av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            frame.pts = next(numbers) if edges is None else int(edges[next(numbers)])
            if frame.pts == 0:
                encoder.width, encoder.height = frame.width, frame.height
            encode(frame)

        yield write
        encode(None)
