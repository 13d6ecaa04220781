"""What every backbone is. Pixels are uint8 RGB (batch, frames, height, width, 3) throughout."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from actsure.backbones.spec import IMAGENET, BackboneSpec, Preprocessing
from actsure.extractors import EXTRACTORS, BackboneRow

State = dict[str, Tensor]


class Backbone(nn.Module):
    """`forward` takes pixels, and gives tensors by name, each with a row to a window.

    All give `frames`, (batch, steps, width), whose mean is the window's embedding. One to which DEAR can attach
    CED also gives `maps`, (batch, channels, steps, height, width).
    """

    width: int
    map_channels: int | None = None

    def auxiliary_head(self, classes: int) -> nn.Module | None:
        """A new module from maps to logits, where the backbone is trained with one."""
        return None

    def hub_part(self) -> nn.Module:
        """The part that weights from the hub fill. The rest then starts at random."""
        return self

    def first_stages(self, count: int) -> list[nn.Module]:
        """The main pathway's stem and its first `count` stages, where the backbone has stages."""
        return []

    def for_inference(self) -> "Backbone":
        """The fastest form that gives the same answers. It is not for training or saving, nor is this one now."""
        return self.eval()


@dataclass(frozen=True)
class Family:
    """What a backbone's row in the table of extractors names."""

    make: Callable[[BackboneSpec], Backbone]  # the layers, without their weights
    read: Callable[[BackboneSpec, Backbone], State]  # the starting weights for those layers
    source: str
    revision: str
    config: dict[str, Any]
    frames: int = 8
    short_side: int = 256
    crop_size: int = 224
    preprocessing: Preprocessing = IMAGENET
    knows_actions: bool = False  # whether its starting weights were trained on video, or with text
    is_residual: bool = False  # a ResNet's stages, with a choice of depth and of weights


def families() -> dict[str, Family]:
    return {name: resolve_name(row.family) for name, row in EXTRACTORS.items() if isinstance(row, BackboneRow)}


def residual_names() -> list[str]:
    return [name for name, family in families().items() if family.is_residual]


def normalise(pixels: Tensor, dtype: torch.dtype, preprocessing: Preprocessing = IMAGENET) -> Tensor:
    centre, scale = torch.tensor([preprocessing.mean, preprocessing.std], device=pixels.device) * 255
    return ((pixels - centre) / scale).to(dtype)


def pool_by_motion(patches: Tensor, pixels: Tensor) -> Tensor:
    """The mean of (batch, steps, patches, width), each patch weighted by how far it is from its usual look.

    A step may span several frames.
    """
    side = math.isqrt(patches.shape[2])
    grey = F.interpolate(pixels[:, :, ::4, ::4, 1].float(), (8 * side, 8 * side))
    motion = F.avg_pool2d((grey - grey.mean(dim=1, keepdim=True)).abs(), 8).flatten(2) + 1e-3
    motion = motion.unflatten(1, (patches.shape[1], -1)).sum(dim=2)
    weights = motion / motion.sum(dim=(1, 2), keepdim=True)
    return torch.einsum("bfp,bfpw->bw", weights, F.layer_norm(patches.float(), patches.shape[-1:]))
