"""What DATA holds and what is wrong with it, found by opening every video."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from actsure.core.bouts import Bouts
from actsure.core.errors import ActsureError
from actsure.core.progress import track
from actsure.core.recording import Layout, Recording
from actsure.core.settings.base import StrPath
from actsure.core.settings.groups import DataSettings
from actsure.io.conventions import class_count_fault
from actsure.io.formats import read_dataset
from actsure.io.poses import is_poses, pose_file_of, pose_rate, read_poses
from actsure.io.sequences import is_sequence, load_sequence
from actsure.io.unscored import unscored_question
from actsure.video import open_isolated, warn_of_guessed_rate

_SLACK_SECONDS = 1.0  # players disagree on a video's length, and a point event reaches past its time
_LEAST_BACKGROUND_SECONDS = 0.5  # a shorter gap between annotations fills no window


@dataclass(frozen=True)
class Check:
    """`videos`, `classes` and `intervals` are as listed; `per_class` and `groups` omit rows left out."""

    videos: int
    classes: int
    intervals: int
    per_class: dict[str, int]  # videos
    groups: int
    problems: tuple[str, ...]
    subjects: int = 0
    per_subject: dict[str, int] = field(default_factory=dict)  # videos


def check_dataset(paths: Sequence[StrPath], settings: DataSettings) -> Check:
    """Raises only when DATA itself cannot be read."""
    dataset = read_dataset(paths, settings)
    problems = list(dataset.problems)
    shapes: dict[Path, tuple[int, ...]] = {}
    seconds: dict[Path, float] = {}
    for example in track(dataset.examples, "Checking"):
        try:
            if is_sequence(example.video):
                layout = example.layout or Layout(settings.rows_per_second, settings.transposed)
                shapes[example.video] = load_sequence(example.video, layout).shape
                seconds[example.video] = shapes[example.video][0] / layout.rows_per_second
            elif is_poses(example.video):
                seconds[example.video] = _pose_seconds(example.video, example.frame_rate or settings.frame_rate)
            else:
                if poses := pose_file_of(example.video):
                    _pose_seconds(poses, example.frame_rate or settings.frame_rate)
                with open_isolated(example.video, example.frame_rate or settings.frame_rate) as video:
                    if video.rate_is_guessed:
                        warn_of_guessed_rate(example.video)
                    problems += [f"{example.video}: {video.damage}"] if video.damage else []
                seconds[example.video] = video.duration_seconds
            problems += late_intervals(example, seconds[example.video])
        except ActsureError as error:
            problems.append(example.cite(error))
    problems += filter(None, [unscored_question(dataset.doubtful, lambda each: seconds.get(each.video))])
    problems += _odd_shapes(shapes, settings.transposed)
    if fault := _class_fault(dataset.examples, seconds):
        problems.append(f"{', '.join(map(str, paths))}: {fault}")
    per_class = Counter(label for example in dataset.examples for label in example.labels)
    per_subject = Counter(subject for example in dataset.examples for subject in example.subjects)
    return Check(
        videos=dataset.counts.videos,
        classes=dataset.counts.classes,
        intervals=dataset.counts.intervals,
        per_class=dict(sorted(per_class.items())),
        groups=len({example.group for example in dataset.examples if example.group}),
        problems=tuple(dict.fromkeys(problems)),
        subjects=len(per_subject),
        per_subject=dict(sorted(per_subject.items())),
    )


def _pose_seconds(path: Path, frame_rate: float | None) -> float:
    return len(read_poses(path).points) / pose_rate(path, frame_rate)


def _class_fault(examples: Sequence[Recording], seconds: Mapping[Path, float]) -> str | None:
    timed = any(example.intervals for example in examples)
    classes = sorted({label for example in examples if not example.unknown for label in example.labels})
    background = timed and any(_has_background(each, seconds.get(each.video, math.inf)) for each in examples)
    return class_count_fault(classes, background=background)


def _has_background(example: Recording, duration_seconds: float) -> bool:
    """Time that a review cleared, or that nothing annotates."""
    if any(interval.reviewed and interval.label is None for interval in example.intervals):
        return True
    if not example.intervals and (example.labels or example.unknown):
        return False
    annotated = [(each.start_seconds, each.end_seconds) for each in example.intervals]
    scored = np.reshape([(0, math.inf)] if example.scored is None else example.scored, (-1, 2)).clip(
        0, duration_seconds
    )
    gaps = Bouts(annotated).gaps(0, duration_seconds)[:, None]
    shared = np.minimum(gaps[..., 1], scored[:, 1]) - np.maximum(gaps[..., 0], scored[:, 0])
    return bool((shared >= _LEAST_BACKGROUND_SECONDS).any())


def late_intervals(example: Recording, duration_seconds: float) -> Iterator[str]:
    for interval in (*example.intervals, *example.steps):
        if interval.start_seconds >= duration_seconds:
            event = f"starts at {interval.start_seconds:g} s"
        elif interval.source and interval.end_seconds > duration_seconds + _SLACK_SECONDS:
            event = f"lasts until {interval.end_seconds:g} s"
        else:
            continue
        yield (
            f"{interval.source and f'{interval.source}: '}{example.video}: {interval.label or 'unknown'!r} {event}, "
            f"but the video ends at {duration_seconds:g} s. Check that the times are its seconds."
        )


def _odd_shapes(shapes: dict[Path, tuple[int, ...]], transposed: bool) -> Iterator[str]:
    """Videos differ in length and share a width. `shapes` are (T, D) as read."""
    lengths, widths = ({path: shape[axis] for path, shape in shapes.items()} for axis in (0, 1))
    for usual, count in Counter(widths.values()).most_common(1):
        # Clips cut to one length share it too, but then so do most of their widths, and one row is no width.
        if len(set(lengths.values())) == 1 and count <= len(shapes) / 2 and 1 not in lengths.values():
            first, *others = shapes
            yield (
                f"{first} and {len(others)} more look transposed: as read, all have {lengths[first]} rows, "
                f"but their widths differ. Set transposed={str(not transposed).lower()}."
            )
            return
        for path, width in widths.items():
            if width != usual and lengths[path] == usual:
                yield f"{path} looks transposed: it has {usual} rows, which is the others' width. Save it as they are."
            elif width != usual:
                yield (
                    f"{path} has {width} features a row, but most have {usual}. "
                    "Extract all with one backbone, and save them as (T, D)."
                )
