"""Random changes to a clip, the same for all its frames. Clips are uint8 (frames, height, width, 3)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy.spatial.transform import Rotation
from torch import Tensor

from actsure.core.settings.networks import NeuralOptions

_LEAST_AREA, _MOST_ASPECT, _ATTEMPTS = 0.08, 4 / 3, 10
# In quarters of the room around a crop: corners, centre and the middles of the edges, then the diagonals' quarters.
_POSITIONS = [(y, x) for quarters in ((0, 2, 4), (1, 3)) for y in quarters for x in quarters]
_MOST_GAIN, _MOST_HUE_DEGREES = 0.4, 18
_LUMA = (0.299, 0.587, 0.114)


class Box(NamedTuple):
    top: int
    left: int
    height: int
    width: int


def augment(frames: np.ndarray, size: int, settings: NeuralOptions, rng: np.random.Generator) -> Tensor:
    """-> uint8 (frames, size, size, 3)"""
    height, width = frames.shape[1:3]
    if settings.augmentation == "resized-crop":
        box = resized_box(height, width, rng)
    else:
        box = multiscale_box(height, width, settings.crop_scales, rng)
    cut = torch.from_numpy(frames)[:, box.top : box.top + box.height, box.left : box.left + box.width]
    clip = F.interpolate(cut.permute(0, 3, 1, 2), (size, size), mode="bilinear", antialias=True).permute(0, 2, 3, 1)
    if settings.flip and rng.random() < 0.5:
        clip = clip.flip(2)
    if settings.colour_jitter:
        brightness, contrast, saturation = rng.uniform(1 - _MOST_GAIN, 1 + _MOST_GAIN, 3).tolist()
        clip = recolour(clip, brightness, contrast, saturation, rng.uniform(-_MOST_HUE_DEGREES, _MOST_HUE_DEGREES))
    return clip


def resized_box(height: int, width: int, rng: np.random.Generator) -> Box:
    """Any place, area and near-square shape that fits; failing that, a full square anywhere along the frame."""
    for _ in range(_ATTEMPTS):
        area, aspect = height * width * rng.uniform(_LEAST_AREA, 1), _MOST_ASPECT ** rng.uniform(-1, 1)
        tall, wide = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        if tall <= height and wide <= width:
            break
    else:
        tall = wide = min(height, width)
    return Box(int(rng.integers(height - tall + 1)), int(rng.integers(width - wide + 1)), tall, wide)


def multiscale_box(height: int, width: int, scales: Sequence[float], rng: np.random.Generator) -> Box:
    """Sides are shares of the frame's short side, at most one scale apart."""
    sides = [max(1, round(min(height, width) * scale)) for scale in sorted(scales)]
    shapes = [(tall, wide) for i, tall in enumerate(sides) for wide in sides[max(0, i - 1) : i + 2]]
    tall, wide = shapes[rng.integers(len(shapes))]
    down, across = _POSITIONS[rng.integers(len(_POSITIONS))]
    return Box((height - tall) * down // 4, (width - wide) * across // 4, tall, wide)


def recolour(clip: Tensor, brightness: float, contrast: float, saturation: float, hue_degrees: float) -> Tensor:
    """Gains of 1 and no turn of hue change nothing. Hue turns about the axis of greys."""
    turn = Rotation.from_rotvec(np.full(3, hue_degrees / math.sqrt(3)), degrees=True).as_matrix()
    pixels = brightness * clip.float() @ torch.from_numpy(turn.T).float()
    grey = pixels @ torch.tensor(_LUMA)[:, None]
    pixels = torch.lerp(grey.mean(), torch.lerp(grey, pixels, saturation), contrast)
    return pixels.round().clamp(0, 255).to(torch.uint8)
