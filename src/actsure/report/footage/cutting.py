"""Cutting many clips from one decoding of a video."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from actsure.backbones.framing import cut
from actsure.core.outputs import output_file
from actsure.core.progress import track
from actsure.report.footage.pictures import Pictures
from actsure.video.writer import constant_rate, open_writer


class Clip(NamedTuple):
    file: Path
    start: float
    end: float
    region: tuple[float, float, float, float] | None


def cut_clips(video: Pictures, clips: Iterable[Clip]) -> Iterator[Clip]:
    """Gives each clip once its file is whole. Clips may overlap, and each has at least one frame."""
    rate = constant_rate(video.frame_rate)
    count = max(1, round(video.duration_seconds * rate))
    wanted = np.zeros(count, bool)
    starting: dict[int, list[tuple[Clip, int]]] = defaultdict(list)  # each with its last frame
    for clip in clips:
        first = min(math.floor(clip.start * rate + 0.5), count - 1)
        last = min(max(first, math.floor(clip.end * rate + 0.5) - 1), count - 1)
        wanted[first : last + 1] = True
        starting[first].append((clip, last))
    numbers = np.flatnonzero(wanted)
    frames = track(
        video.frames((numbers + 0.5) / float(rate)), f"Cutting {video.path.name}", total=len(numbers), unit="frame"
    )
    writing: dict[Clip, tuple[int, Callable[[np.ndarray], None], ExitStack]] = {}
    try:
        for number, pixels in zip(numbers, frames, strict=True):
            for clip, last in starting.pop(int(number), ()):
                with ExitStack() as files:
                    write = files.enter_context(open_writer(files.enter_context(output_file(clip.file)), rate))
                    writing[clip] = last, write, files.pop_all()
            for clip, (last, write, files) in [*writing.items()]:
                write(cut(pixels[None], clip.region)[0] if clip.region else pixels)
                if number == last:
                    files.close()
                    del writing[clip]
                    yield clip
    except BaseException:
        with ExitStack() as unfinished:  # each gets the error, and so leaves no file
            for _, _, files in writing.values():
                unfinished.push(files)
            raise
