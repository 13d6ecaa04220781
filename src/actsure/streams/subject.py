"""Following the subject: whatever moves. Units are those of motion.py."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

CHANGE_SECONDS = 0.2  # between the frames whose difference shows the subject
_PLACE_GRIDS = ((3, 4), (6, 8))
_HEADING_SECONDS, _AROUND = 0.9, 20  # how long a direction is remembered, and the cells that are seen


class Subject:
    """A map of where things last moved. It follows movement, and is held while all is still."""

    def __init__(self, height: int, width: int) -> None:
        size = math.sqrt(height * width)
        y, x = np.mgrid[:height, :width].reshape(2, -1).astype(np.float32)
        self._x, self._y = (x + 0.5 - width / 2) / size, (y + 0.5 - height / 2) / size  # from the picture's centre
        self._powers = np.stack([self._x, self._y, self._x**2, self._y**2, self._x * self._y])
        self._corner = np.array([width, height]) / size / 2
        self.map = np.full((height, width), 1 / (height * width), np.float32)  # sums to 1
        self.centre, self._still_seconds = np.zeros(2), 0.0

    def update(self, change: np.ndarray, flow: np.ndarray, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """Its place and heading in the picture; and its shape and movement, which a mirror would leave as they are.

        `change` is in 0..1, (height, width), and `flow` is (height, width, 2).
        """
        area = float(change.mean())
        kept = (1 - 0.7 * area / (area + 0.01)) ** (seconds / CHANGE_SECONDS)
        self.map = kept * self.map + (1 - kept) / max(area * change.size, 1e-9) * change
        self._still_seconds = (self._still_seconds + seconds) * kept
        x, y, xx, yy, xy = (self._powers @ self.map.ravel()).tolist()
        centre = np.array([x, y])
        velocity, self.centre = (centre - self.centre) / seconds, centre
        xx, yy, xy = xx - x * x, yy - y * y, xy - x * y
        spread, elongation = (xx + yy) / 2 + 1e-4, math.hypot((xx - yy) / 2, xy)

        weights = change.ravel() / (change.sum() + 5)
        u, v = flow.reshape(-1, 2).T
        speeds, mean_u, mean_v = np.sqrt(u * u + v * v), float(weights @ u), float(weights @ v)
        u, v, dx, dy = u - mean_u, v - mean_v, self._x - x, self._y - y  # relative to the subject
        expansion, rotation = weights @ (u * dx + v * dy), abs(weights @ (v * dx - u * dy))
        octaves = np.clip(np.log2(speeds + 1e-4) + 7, 0, 7).astype(int)
        to_edge, near_edge = (self._corner - np.abs(centre)).min(), 1 - self.map[5:-5, 5:-5].sum()
        place = np.concatenate(
            [
                2 * np.array([x, y, abs(x), abs(y), to_edge, math.hypot(x, y), near_edge / 2]),
                [(xx - yy) / spread / 4, xy / spread / 2],
                _signed_root([*velocity, mean_u, mean_v]),
                *(np.sqrt(pool(self.map, grid).ravel() * self.map.size / math.prod(grid)) for grid in _PLACE_GRIDS),
            ]
        )
        movement = np.concatenate(
            [
                [math.log(area + 1e-4), math.log1p(self._still_seconds), elongation / spread],
                _signed_root(
                    [area, spread + elongation, spread - elongation, math.hypot(*velocity), velocity @ centre]
                ),
                _signed_root([math.hypot(mean_u, mean_v), mean_u * x + mean_v * y, weights @ speeds]),
                _signed_root([weights @ np.sqrt(u * u + v * v), *np.divide([expansion, rotation], 2 * spread + 0.01)]),
                np.sqrt(np.bincount(octaves, change.ravel(), 8) / change.size),
            ]
        )
        return place, movement


class Heading:
    """Shows the flow around the subject as if that always moved to the right. Seen from above, any way is alike."""

    def __init__(self, step_seconds: float) -> None:
        self._kept, self._centre, self._travel = math.exp(-step_seconds / _HEADING_SECONDS), 0j, 0j

    def turned(self, directions: np.ndarray, centre: complex) -> np.ndarray:
        """Both hold the speed right, down, left and up, (height, width, 4)."""
        self._centre, self._travel = centre, self._kept * self._travel + centre - self._centre
        turn = self._travel / abs(self._travel) if self._travel else 1 + 0j
        coarse = pool(directions, [extent // 2 for extent in directions.shape[:2]])
        height, width = coarse.shape[:2]
        middle = centre * math.sqrt(height * width) + complex(width - 1, height - 1) / 2
        corner = middle - turn * (1 + 1j) * (_AROUND - 1) / 2
        matrix = np.array([[turn.real, -turn.imag, corner.real], [turn.imag, turn.real, corner.imag]])
        around = cv2.warpAffine(coarse, matrix, (_AROUND, _AROUND), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        flow = (around[..., :2] - around[..., 2:]) @ matrix[:, :2].astype(np.float32)
        return np.maximum(np.dstack([flow, -flow]), 0)


def pool(picture: np.ndarray, grid: Sequence[int]) -> np.ndarray:
    """The mean of each cell of a grid of (rows, columns)."""
    return cv2.resize(picture, (grid[1], grid[0]), interpolation=cv2.INTER_AREA)


def _signed_root(values: Sequence[float]) -> np.ndarray:
    return np.sign(values) * np.sqrt(np.abs(values))
