"""The page of `discover`. It holds a small film of each example, so it can be moved or sent on its own."""

import base64
import logging
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from actsure.analysis.discovery.files import Discovery, Example
from actsure.backbones.framing import Box, cut
from actsure.core.errors import VideoError
from actsure.core.progress import track
from actsure.report.footage.pictures import DrawnVideo, Pictures, has_pictures, open_pictures
from actsure.report.page import write_page
from actsure.video.writer import constant_rate, open_writer

_LEAST_SECONDS, _MOST_FRAMES = 1.5, 150  # of a film
_MOST_RATE, _LONG_SIDE = 15.0, 288
_OPTIONS = {"crf": "27"}

log = logging.getLogger(__name__)


def write_discovery(path: Path, found: Discovery) -> None:
    by_file, films = defaultdict(list), {}
    for example in (example for proposal in found.proposals for example in proposal.examples):
        by_file[example.recording.video].append(example)
    for file, examples in track(by_file.items(), "Cutting the examples", total=len(by_file), unit="file"):
        try:
            if has_pictures(file):
                with open_pictures(file, examples[0].recording.frame_rate) as pictures:
                    for example in sorted(examples, key=lambda each: each.start):
                        films[example] = _film(pictures, example, example.recording.region or found.region)
        except VideoError as error:
            log.warning("%s will not play the examples of %s", path, error)
    names = Counter(file.name for file in by_file)
    write_page(
        path,
        "discovery.html",
        found=found,
        films=films,
        names={file: file.name if names[file.name] == 1 else str(file) for file in by_file},
        least_seconds=_LEAST_SECONDS,
    )


def _film(pictures: Pictures, example: Example, region: Box | None) -> str:
    """An MP4, in base64."""
    margin = max(_LEAST_SECONDS - (example.end - example.start), 0) / 2
    start, end = np.clip([example.start - margin, example.end + margin], 0, pictures.duration_seconds)
    rate = constant_rate(min(pictures.frame_rate, _MOST_RATE))
    seconds = start + np.arange(np.clip(int((end - start) * float(rate)), 1, _MOST_FRAMES)) / float(rate)
    if not region and isinstance(pictures, DrawnVideo):
        region = _holding([pictures.skeletons.around(pictures.frame_at(s), example.recording.subject) for s in seconds])
    region = region or (0, 0, 1, 1)
    scale = min(1, _LONG_SIDE / max(region[2] * pictures.width, region[3] * pictures.height))
    side = max(2, round(scale * min(pictures.width, pictures.height)))
    with TemporaryDirectory() as folder:
        with open_writer(file := Path(folder, "film.mp4"), rate, options=_OPTIONS) as write:
            for pixels in pictures.frames(seconds, short_side=side):
                write(cut(pixels[None], region)[0])
        return base64.b64encode(file.read_bytes()).decode()


def _holding(boxes: list[Box | None]) -> Box | None:
    if not len(known := np.array([box for box in boxes if box])):
        return None
    (left, top), (right, bottom) = known[:, :2].min(axis=0), (known[:, :2] + known[:, 2:]).max(axis=0)
    return left, top, right - left, bottom - top
