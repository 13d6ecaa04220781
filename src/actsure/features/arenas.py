"""Several arenas in one picture. Each is read as if it had been filmed alone."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from actsure.backbones.framing import Box
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.results import Arenas
from actsure.extractors.base import Extractor
from actsure.features.inputs import Frames, open_frames
from actsure.io.poses import pose_file_of, read_poses
from actsure.io.sequences import is_sequence
from actsure.io.tables.subject_table import SubjectTable
from actsure.video.picture import Geometry
from actsure.video.source import FrameSource

_SIDES_AN_OCTAVE = 2
_SAME_SHAPE = 0.02
_WHERE = "Say where the subjects are with --subjects TABLE, or give --subjects none if the whole picture is one arena."


def arenas_in(videos: Sequence[Recording], table: SubjectTable | None) -> list[list[Recording] | VideoError]:
    """For each video, a recording of each subject. One that has a region already, or no table, stays as it is."""
    if table is None:
        return [[video] for video in videos]
    found: list[list[Recording] | VideoError] = []
    for video, subjects in zip(videos, table.subjects_in([video.name for video in videos]), strict=True):
        if video.region:
            found.append([video])
        elif isinstance(subjects, VideoError):
            found.append(subjects)
        else:
            found.append([replace(video, subject=subject.name, region=subject.region) for subject in subjects])
    return found


def individuals_in(videos: Sequence[Recording]) -> list[list[Recording] | VideoError]:
    """As `arenas_in`, with the individuals of each one's pose file. A lone one needs no name."""
    found: list[list[Recording] | VideoError] = []
    for video in videos:
        try:
            names = read_poses(path).individuals if not video.subject and (path := pose_file_of(video.video)) else ()
            found.append([replace(video, subject=name) for name in names] if len(names) > 1 else [video])
        except VideoError as error:
            found.append(VideoError(video.name, error.cause))
    return found


def arenas_of(examples: Sequence[Recording]) -> Arenas | None:
    """What a model remembers of the examples that it learnt from."""
    layouts: dict[Recording, dict[str, Box]] = defaultdict(dict)
    for each in examples:
        if each.subject and each.region:
            layouts[Recording(each.video, frame_rate=each.frame_rate)][each.subject] = each.region
    if not layouts:
        return None
    first, *others = layouts.values()
    if any(other != first for other in others):
        return Arenas({}, ())
    return Arenas(first, tuple(sorted({round(_aspect_ratio(video), 3) for video in layouts})))


def arenas_like(videos: Sequence[Recording], trained: Arenas) -> list[list[Recording] | VideoError]:
    """As `arenas_in`, with the layout that a model was trained on."""
    found: list[list[Recording] | VideoError] = []
    for video in videos:
        if video.region or is_sequence(video.video):
            found.append([video])
            continue
        regions = layout_of(trained)
        try:
            check_shape(trained, video.name, _aspect_ratio(video))
            found.append([replace(video, subject=name, region=region) for name, region in regions.items()])
        except VideoError as error:
            found.append(VideoError(video.name, error.cause))
    return found


def layout_of(trained: Arenas) -> dict[str, Box]:
    if not trained.regions:
        raise ActsureError(f"The model learnt from arenas, and each of its videos had its own. {_WHERE}")
    return trained.regions


def check_shape(trained: Arenas, video: str, aspect_ratio: float) -> None:
    if all(abs(aspect_ratio / known - 1) > _SAME_SHAPE for known in trained.aspect_ratios):
        raise ActsureError(
            f"{video} is {aspect_ratio:.2f} times as wide as it is high, and the model learnt from arenas in pictures "
            f"of {trained.aspect_ratios[0]:.2f}. {_WHERE}"
        )


def _aspect_ratio(video: Recording) -> float:
    with open_frames(video) as source:
        return source.width / source.height


def by_video(videos: Iterable[Recording]) -> Iterator[list[Recording]]:
    """The runs of arenas that one decoding can serve. Any other recording is a run of its own."""

    def picture(video: Recording) -> object:
        return video.array if isinstance(video, Frames) else video.video

    return (
        list(run)
        for _, run in groupby(videos, lambda video: picture(video) if video.subject or video.region else object())
    )


def decoded_side(extractor: Extractor, arena: Box, source: FrameSource | Geometry) -> int:
    """The whole frame's short side at which the arena has the pixels that it would have alone.

    It is one of a few, so that arenas of about one size share each scaled frame.
    """
    whole = min(source.width, source.height)
    zoom = extractor.zoom * whole / min(arena[2] * source.width, arena[3] * source.height)
    octaves = math.ceil(_SIDES_AN_OCTAVE * math.log2(zoom) - 1e-3) / _SIDES_AN_OCTAVE
    return min(round(extractor.short_side * 2**octaves), whole)


def cut_arena(frames: np.ndarray, arena: Box, short_side: int) -> np.ndarray:
    """To the nearest pixel, so that neighbours share none. A small one is enlarged, as a small video is."""
    height, width = frames.shape[1:3]
    left, top = min(round(arena[0] * width), width - 1), min(round(arena[1] * height), height - 1)
    right, bottom = round((arena[0] + arena[2]) * width), round((arena[1] + arena[3]) * height)
    frames = frames[:, top : max(bottom, top + 1), left : max(right, left + 1)]
    if (shortest := min(frames.shape[1:3])) + 1 >= short_side:
        return frames
    import cv2

    size = [round(extent * short_side / shortest) for extent in frames.shape[2:0:-1]]
    return np.stack([cv2.resize(frame, size, interpolation=cv2.INTER_LINEAR) for frame in frames])
