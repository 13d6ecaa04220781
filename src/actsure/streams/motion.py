"""How the picture moves from step to step, apart from the camera's own motion. All the streams start from this.

Lengths are in picture sizes (the root of its area) and speeds in picture sizes a second, so that neither the video's
size nor its rate matters.
"""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from actsure.streams.subject import CHANGE_SECONDS, Subject, pool

_PIXELS = 160 * 120
# Dim footage is brightened towards this mean level, which follows the picture over so many seconds.
_LEVEL, _MAX_GAIN, _LEVEL_SECONDS = 110.0, 8.0, 2.0


@dataclass(frozen=True)
class Step:
    picture: np.ndarray  # the last frame, small and brightened
    directions: np.ndarray  # (height, width, 4): the speed right, down, left and up
    subject: np.ndarray  # (height, width): where it is, with a mean of 1
    centre: complex  # of the subject, from the picture's
    place: np.ndarray
    movement: np.ndarray


class Motion:
    """Follows one video. Each stream hands it each window, and the first to do so pays for it."""

    def __init__(self, step_seconds: float, frame_rate: float) -> None:
        self._step_seconds, self._frame_rate = step_seconds, frame_rate
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._earlier: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=max(1, round(CHANGE_SECONDS / step_seconds)))
        self._number = self._frame = self._first_frame = -1
        self._shape, self._level = (0, 0), 0.0
        self._camera = np.zeros(2, complex)  # its motion since the first frame, as `_fit_camera` gives it

    def step(self, number: int, window: np.ndarray) -> Step:
        if number > self._number:
            self._number, before = number, self._frame
            shifts = [self._advance(frame, number + (k + 0.5) / len(window)) for k, frame in enumerate(window)]
            if self._frame > before:  # a video with fewer frames than steps repeats the last row
                seconds = max(self._frame - max(before, self._first_frame), 1) / self._frame_rate
                self._latest = self._describe(np.sum(shifts, axis=0), seconds)
        return self._latest

    def _advance(self, pixels: np.ndarray, steps: float) -> np.ndarray:
        """Each point's shift since the frame before, in pixels of the flow, which has half the picture's size."""
        frame, before = int(steps * self._step_seconds * self._frame_rate + 0.01), self._frame
        if frame == before:
            return np.zeros((*self._shape, 2), np.float32)
        aspect = min(max(pixels.shape[1] / pixels.shape[0], 0.25), 4.0)
        height, width = (8 * round(math.sqrt(_PIXELS * stretch) / 8) for stretch in (1 / aspect, aspect))
        picture = pool(pixels, (height, width))
        level = sum(cv2.mean(picture)) / 3
        if before >= 0:
            level += (self._level - level) * math.exp((before - frame) / self._frame_rate / _LEVEL_SECONDS)
        self._frame, self._level = frame, level
        self._picture = cv2.convertScaleAbs(picture, alpha=min(_LEVEL / max(level, 1), _MAX_GAIN))
        grey = cv2.cvtColor(self._picture, cv2.COLOR_RGB2GRAY)
        if before < 0:
            self._first_frame, self._grey, self._shape = frame, grey, (height // 2, width // 2)
            self._subject = Subject(*self._shape)
            y, x = np.mgrid[: self._shape[0], : self._shape[1]] - (np.array(self._shape)[:, None, None] - 1) / 2
            self._places = (x + 1j * y).astype(np.complex64)  # from the centre
            self._earlier.append((grey, self._camera))
        backwards = self._flow.calc(grey, self._grey, None)  # type: ignore[call-overload]  # lies where things are now
        self._grey = grey
        return pool(backwards, self._shape) / -2

    def _describe(self, shift: np.ndarray, seconds: float) -> Step:
        shifts = shift.view(np.complex64)[..., 0]
        move, turn = camera = _fit_camera(shifts[2::4, 2::4].ravel(), self._places[2::4, 2::4].ravel())
        self._camera = self._camera + camera
        own = (shifts - (move + turn * self._places))[..., None].astype(np.complex64).view(np.float32)
        flow, change = own / (seconds * math.sqrt(math.prod(self._shape))), self._change()
        place, movement = self._subject.update(np.clip((change - 2) / 12, 0, 1), flow, seconds)
        # Flow on a blank or noisy surface is a guess, so it counts only where the picture changed.
        changed = cv2.blur(np.clip(change / 4, 0, 1), (3, 3)).clip(min=0)  # its running sums can end just below 0
        directions = np.maximum(cv2.merge([flow, -flow]), 0) * changed[..., None]
        subject = self._subject.map * self._subject.map.size
        return Step(self._picture, directions, subject, complex(*self._subject.centre), place, movement)

    def _change(self) -> np.ndarray:
        """The grey levels by which each point changed, beyond what the camera's motion, exposure and noise explain."""
        before, camera_before = self._earlier[0]
        self._earlier.append((self._grey, self._camera))
        move, turn = self._camera - camera_before
        corner = 2 * (move + turn * self._places[0, 0])  # aligned at full size, which blurs less
        matrix = np.array([[1 + turn.real, -turn.imag, corner.real], [turn.imag, 1 + turn.real, corner.imag]])
        moved = self._grey.copy()  # what has just come into view counts as unchanged
        cv2.warpAffine(before, matrix, moved.shape[::-1], moved, borderMode=cv2.BORDER_TRANSPARENT)
        grey = pool(self._grey, self._shape).astype(np.float32)
        difference: np.ndarray = grey - pool(moved, self._shape)
        difference = cv2.blur(np.abs(difference - _median(difference[::4, ::4])), (3, 3))
        return difference - 2 * _median(difference[::3, ::3])


def _fit_camera(shifts: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The move, and the turn and zoom, that most points share: as complex numbers, shift = move + turn * place."""
    move, turn = complex(_median(shifts.real), _median(shifts.imag)), 0j
    for _ in range(3):  # points that disagree count less each time
        errors = np.abs(shifts - move - turn * places)
        weights = 1 / (1 + np.square(errors / max(float(_median(errors)), 0.01))) ** 2
        weights /= weights.sum()
        around = places - (centre := weights @ places)
        turn = (weights * around.conj()) @ shifts / (weights @ np.square(np.abs(around)))
        move = weights @ shifts - turn * centre
    return np.array([move, turn])


def _median(values: np.ndarray) -> np.float32:
    """Several times as quick as numpy's, on so few values."""
    return np.partition(values, values.size // 2, axis=None)[values.size // 2]
