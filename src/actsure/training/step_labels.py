"""From steps timed in seconds to a label for each row."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from actsure.core.errors import ActsureError
from actsure.core.recording import Recording
from actsure.features.series import Series
from actsure.methods.base import UNLABELLED

_SLACK_SECONDS = 0.9
_NAMED_VIDEOS = 10
_REMEDY = "Check that their times are in seconds and, for .npy files, the settings rows_per_second and transposed."

log = logging.getLogger(__name__)


def step_names(examples: Sequence[Recording]) -> tuple[str, ...]:
    names = tuple(sorted({step.label for example in examples for step in example.steps if step.label}))
    if not names:
        raise ActsureError(
            "The localiser learns from step labels, and no training video has any. Set steps to a table with the "
            "columns video, start, end and label, or set tokens=segments, which needs none."
        )
    return names


def label_rows(read: Mapping[Recording, Series], names: Sequence[str]) -> list[np.ndarray]:
    """The step at the middle of each row: 0 for background, or 1 + its place in `names`.

    Where steps overlap, the one that starts last counts.
    """
    numbers = {None: 0} | {name: number for number, name in enumerate(names, 1)}
    labels, ends = [], {}
    for example, sequence in read.items():
        middles = sequence.spans.mean(axis=1)
        labels.append(np.full(len(middles), 0 if example.steps else UNLABELLED))
        for step in sorted(example.steps, key=lambda step: step.start_seconds):
            labels[-1][(step.start_seconds <= middles) & (middles < step.end_seconds)] = numbers[step.label]
        if example.steps:
            ends[example] = max(step.end_seconds for step in example.steps), float(sequence.spans.max())
    _name_misfits(ends)
    if not any((rows > 0).any() for rows in labels):
        raise ActsureError(f"No step covers a row of its video's features. {_REMEDY} For short steps, raise max_steps.")
    return labels


def _name_misfits(ends: Mapping[Recording, tuple[float, float]]) -> None:
    """`ends` holds where each video's steps end, and where its features do."""
    told = {
        example: f"{example.video} has steps until {steps:g} s and features until {rows:g} s"
        for example, (steps, rows) in ends.items()
    }
    if late := [told[example] for example, (steps, rows) in ends.items() if steps > rows + _SLACK_SECONDS]:
        shown = "; ".join(late[:_NAMED_VIDEOS])
        log.warning("The steps of %d video(s) run past the end, and are cut there: %s. %s", len(late), shown, _REMEDY)
    elif all(steps < rows / 2 for steps, rows in ends.values()):
        first = next(iter(told.values()))
        log.warning("No video has a step in its second half, so that is learnt as background: %s. %s", first, _REMEDY)
