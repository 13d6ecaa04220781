"""Stacked optical flow (Simonyan and Zisserman, NeurIPS 2014), pooled over grids."""

import math
from collections.abc import Callable
from itertools import count

import numpy as np

from actsure.extractors.base import Arrays, Extractor, Submit, View
from actsure.extractors.windows import Plan, Sliding

_FIELDS, _FIELD_SECONDS = 4, 0.1  # a stack lasts as long as the paper's ten fields at 25 frames a second
_GRIDS = ((1, 1), (2, 2), (4, 4))
_REACH = 2.0  # of the box from its centre, in standard deviations

STACKS = "flow-stacks/frames"
STACK_WIDTH = _FIELDS * sum(map(math.prod, _GRIDS)) * 4  # speed right, down, left and up


class FlowStacks(Extractor):
    """A row is consecutive flow fields side by side, all cut to one box around what moves in them."""

    kind, outputs = "flow-stacks", (STACKS,)
    frames, short_side, has_state = _FIELDS, 120, True

    def plan(self, wanted: Plan) -> Plan:
        return Sliding(window_seconds=_FIELDS * _FIELD_SECONDS, stride_seconds=_FIELDS * _FIELD_SECONDS)

    def start(self, view: View) -> Submit:
        from actsure.streams.motion import Motion  # with OpenCV
        from actsure.streams.subject import pool

        motion, numbers = Motion(_FIELD_SECONDS, view.frame_rate), count()

        def submit(window: np.ndarray) -> Callable[[], Arrays]:
            fields = [motion.step(next(numbers), frame[None]).directions for frame in window]
            speed = np.sum(fields, axis=(0, 3)) + 1e-9  # so that a still picture has a box too
            box = _extent(speed.sum(axis=1)), _extent(speed.sum(axis=0))
            cells = [pool(field[box], grid).ravel() for field in fields for grid in _GRIDS]
            return {STACKS: np.sqrt(np.concatenate(cells)).astype(np.float16)[None]}.copy

        return submit


def _extent(weights: np.ndarray) -> slice:
    """Where most of the weight lies along one axis; never empty."""
    places = np.arange(len(weights)) + 0.5
    centre = np.average(places, weights=weights)
    reach = max(_REACH * math.sqrt(np.average(np.square(places - centre), weights=weights)), 2)
    return slice(max(round(centre - reach), 0), round(centre + reach))
