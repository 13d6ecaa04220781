"""What part of a window's frames the backbone is shown. Frames are uint8 (frames, height, width, 3)."""

import math
from collections.abc import Callable

import numpy as np

from actsure.backbones.spec import IMAGENET, Preprocessing
from actsure.core.settings.groups import FramingSettings

# Takes frames, a height, a width, and "bilinear" or "bicubic".
Resize = Callable[[np.ndarray, int, int, str], np.ndarray]


def resize_with_torch(frames: np.ndarray, height: int, width: int, mode: str) -> np.ndarray:
    if frames.shape[1:3] == (height, width):
        return frames
    import torch
    import torch.nn.functional as F

    channels_first = torch.from_numpy(np.ascontiguousarray(frames)).permute(0, 3, 1, 2)
    return F.interpolate(channels_first, (height, width), mode=mode, antialias=True).permute(0, 2, 3, 1).numpy()


def resize_with_pillow(frames: np.ndarray, height: int, width: int, mode: str) -> np.ndarray:
    if frames.shape[1:3] == (height, width):
        return frames
    from PIL import Image

    resampling = Image.Resampling[mode.upper()]
    return np.stack([np.asarray(Image.fromarray(each).resize((width, height), resampling)) for each in frames])


# Left, top, width and height, as shares of the frame.
Box = tuple[float, float, float, float]

_FULL_RANGE = 200  # levels; footage that spans fewer is stretched to this
_MAX_GAIN = 12
MAX_ZOOM = 3
_MARGIN = 1.3  # around the moving part
_MAX_SQUASH = 1.5
_SMALL, _MOSTLY = 0.5, 0.6  # shares of area
_MAP_SIDE = 32


def views(
    frames: np.ndarray,
    framing: FramingSettings,
    short_side: int,
    size: int,
    *,
    is_region: bool = False,
    preprocessing: Preprocessing = IMAGENET,
    resize: Resize = resize_with_torch,
) -> tuple[list[np.ndarray], np.ndarray]:
    """The crops, and last a close view where that shows something else; and which faults the picture has."""
    coarse = _coarse(frames, resize)
    grey = coarse.mean(axis=3, dtype=np.float32)
    mode, scale = preprocessing.interpolation, short_side / min(frames.shape[1:3])
    if is_region:  # all of it matters, so none is cropped away
        shown = [resize(frames, size, size, mode)] * framing.test_crops
    else:
        height, width = [short_side if preprocessing.squash else round(extent * scale) for extent in frames.shape[1:3]]
        shown = crops(resize(frames, height, width, mode), size, framing.test_crops)
    faults = _faults(shown[0], grey)
    if framing.focus and _needs_own_view(
        box := moving_part(grey), grey.shape[2] / grey.shape[1], cropped=not (is_region or preprocessing.squash)
    ):
        shown.append(resize(cut(frames, box), size, size, mode))
    if framing.stretch_levels and (table := _levels(coarse)) is not None:
        shown = [table[view] for view in shown]
    return shown, faults


def crops(frames: np.ndarray, size: int, count: int) -> list[np.ndarray]:
    """Squares spread along the longer side, from end to end; one lies in the centre."""
    room = np.array(frames.shape[1:3]) - size
    corners = np.tile(room // 2, (count, 1))
    if count > 1:
        corners[:, room.argmax()] = np.linspace(0, room.max(), count)
    return [frames[:, top : top + size, left : left + size] for top, left in corners]


def moving_part(grey: np.ndarray) -> Box:
    """A nearly square box around what moves in (frames, height, width); the whole frame where all or nothing does."""
    motion = grey.std(axis=0)
    motion = np.square((motion - 2 * np.median(motion)).clip(min=0))  # less the noise, or the camera's own motion
    if motion.sum() < 1e-6:
        return 0.0, 0.0, 1.0, 1.0
    ends = np.array([np.searchsorted(np.cumsum(motion.sum(axis=axis)) / motion.sum(), [0.02, 0.98]) for axis in (0, 1)])
    ends[:, 1] += 1
    whole = np.array(motion.shape[::-1])
    # A moving camera hides how far the subject reaches, so the more of the frame moves, the less is cut away.
    least = whole.min() * np.clip(np.median(grey.std(axis=0)) / (0.1 * grey.std() + 1e-6), 1 / MAX_ZOOM, 1)
    sides = np.maximum(_MARGIN * np.diff(ends)[:, 0], least)
    sides = np.minimum(np.maximum(sides, sides.max() / _MAX_SQUASH), whole)
    corner = (ends.mean(axis=1) - sides / 2).clip(0, whole - sides)
    return (*(corner / whole), *(sides / whole))


def _needs_own_view(box: Box, aspect: float, *, cropped: bool) -> bool:
    """Whether the box is small in the centre crop, or lies partly outside it."""
    crop = np.minimum([1 / aspect, aspect], 1) if cropped else np.ones(2)
    corner, sides = np.array(box[:2]), np.array(box[2:])
    inside = (np.minimum(corner + sides, (1 + crop) / 2) - np.maximum(corner, (1 - crop) / 2)).clip(min=0).prod()
    return bool(sides.prod() < _SMALL * crop.prod() or inside < _MOSTLY * sides.prod())


def cut(frames: np.ndarray, box: Box) -> np.ndarray:
    left, top, width, height = np.multiply(box, 2 * frames.shape[2:0:-1])
    return frames[:, int(top) : math.ceil(top + height), int(left) : math.ceil(left + width)]


def _coarse(frames: np.ndarray, resize: Resize) -> np.ndarray:
    scale = min(1, _MAP_SIDE / min(frames.shape[1:3]))
    return resize(frames, round(frames.shape[1] * scale), round(frames.shape[2] * scale), "bilinear")


def _levels(frames: np.ndarray) -> np.ndarray | None:
    """A table that stretches dim or flat footage over the usual range of levels; None if it needs none."""
    darkest, brightest = np.percentile(frames, [0.5, 99.5])  # of all channels, or red light would be burnt out
    gain = min(_FULL_RANGE / max(brightest - darkest, 1), _MAX_GAIN)
    if gain <= 1:
        return None
    # The lower the contrast, the nearer the middle moves to mid-grey.
    middle = (darkest + brightest) / 2
    return ((np.arange(256) - middle) * gain + 120 + (middle - 120) / gain).round().clip(0, 255).astype(np.uint8)


def _faults(view: np.ndarray, grey: np.ndarray) -> np.ndarray:
    blank = grey.std(axis=(1, 2)).max() < 1
    frozen = len(grey) > 1 and np.ptp(grey, axis=0).max() < np.clip(0.05 * grey.std(), 1, 2.5)
    # In a picture, points a few pixels apart are much alike; in noise they differ as much as any two.
    green = view[:, :: max(1, view.shape[1] // 32), :: max(1, view.shape[2] // 32), 1].astype(np.float32)
    near = min(np.square(np.diff(green, axis=axis)).mean() for axis in (0, 1, 2) if green.shape[axis] > 1)
    return np.array([blank, frozen, near > 1.5 * green.var(axis=(1, 2)).mean()])
