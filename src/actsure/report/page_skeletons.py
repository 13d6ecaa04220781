"""Skeletons as a written page holds them. The browser draws them, since encoding hours of video would take minutes."""

import base64
import math
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from actsure.core.errors import VideoError
from actsure.io.poses import pose_file_of
from actsure.report.footage.pictures import DrawnVideo, open_pictures
from actsure.report.footage.skeletons import GUIDE, PAPER

_MOST_VALUES = 8_000_000  # on a page; past that, frames are left out evenly
_LEAST_RATE = 5.0  # frames a second, however many values that makes
_LONG_SIDE = 960  # of the canvas, to whose pixels the points are rounded


def page_skeletons(frame_rates: Mapping[Path, float | None]) -> dict[Path, dict[str, object]]:
    """For those that have any, what static/skeletons.js takes."""
    tracked, found = [], {}
    for path in frame_rates:
        with suppress(VideoError):
            tracked += [path] if pose_file_of(path) else []
    for path in tracked:
        with suppress(VideoError), open_pictures(path, frame_rates[path]) as pictures:  # the files may lie elsewhere
            if isinstance(pictures, DrawnVideo):
                found[path] = _described(pictures, _MOST_VALUES / len(tracked))
    return found


def _described(pictures: DrawnVideo, most_values: float) -> dict[str, object]:
    skeletons = pictures.skeletons
    stride = max(1, min(math.ceil(skeletons.points.size / most_values), int(pictures.frame_rate / _LEAST_RATE)))
    scale, count = _LONG_SIDE / max(skeletons.size), min(len(skeletons.points), len(pictures.frame_seconds))
    points = skeletons.points[:count:stride]
    # A row is a time in ms, and then each coordinate plus one, so that 0 is a point that is not seen.
    places = np.nan_to_num(((points + 0.5) * scale).clip(0, _LONG_SIDE) + 1).round().reshape(len(points), -1)
    rows = np.column_stack([(1000 * pictures.frame_seconds[:count:stride]).astype(np.int32), places.astype(np.int32)])
    return {
        "size": [round(side * scale) for side in skeletons.size],
        "stride": stride,
        "frames": len(rows),
        "end": float(np.append(pictures.frame_seconds, pictures.duration_seconds)[count]),
        "rows": _packed(rows),
        "edges": skeletons.edges.tolist(),
        "individuals": [*zip(skeletons.individuals, skeletons.colours, strict=True)],
        "line": max(2, 1.5 * scale * skeletons.line),
        "guides": [[scale * value for value in line] for line in skeletons.guides],
        "captions": [(text, scale * left) for text, left in skeletons.captions],
        "paper": None if pictures.video else PAPER,
        "guide": GUIDE,
    }


def _packed(rows: np.ndarray) -> str:
    """Each column's changes, with the sign in the lowest bit, and like bytes together: that deflates best."""
    changes = np.diff(rows, axis=0, prepend=np.int32(0)).T.ravel()
    planes = ((changes << 1) ^ (changes >> 31)).astype("<u4").view(np.uint8).reshape(-1, 4).T
    return base64.b64encode(zlib.compress(planes.tobytes(), 4)).decode()
