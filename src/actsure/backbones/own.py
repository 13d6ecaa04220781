"""A researcher's own torch module as a backbone. docs/guides/own_parts.md states what it must do."""

import hashlib
import threading
from contextlib import nullcontext

import torch
from torch import Tensor, nn

from actsure.backbones.base import Backbone, State
from actsure.backbones.spec import BackboneSpec
from actsure.core.errors import ActsureError
from actsure.core.own_code import GUIDE, described, import_class

_PROBE_VALUES = 8
_PROBE_TOLERANCE = 0.01  # of the largest value: room for another processor's rounding

_seeding = threading.Lock()  # engines load in threads, which share torch's generator


class OwnBackbone(Backbone):
    unit: Tensor

    def __init__(self, spec: BackboneSpec) -> None:
        super().__init__()
        make = import_class(spec.source, nn.Module, "torch.nn.Module")
        with _seeding, torch.random.fork_rng([]):
            torch.manual_seed(spec.seed)
            try:
                self.network = make()
            except Exception as error:
                raise ActsureError(
                    f"{spec.source}() failed ({described(error)}). A backbone must be built with no arguments."
                ) from error
        self.register_buffer("unit", torch.ones(()), persistent=False)  # it follows the weights' dtype

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        dtype = self.unit.dtype
        video = (pixels.permute(0, 1, 4, 2, 3) / 255).to(dtype).contiguous()
        # The module may make float32 tensors of its own, which would not fit its weights.
        with nullcontext() if dtype == torch.float32 else torch.autocast(pixels.device.type, dtype):
            return {"frames": self.network(video)}


def pin_own(spec: BackboneSpec) -> BackboneSpec:
    """Add what tells this network from an edited one, for a model and for the feature store's key.

    A hash of its file would change with a comment, and miss a change in what the file imports.
    """
    backbone, digest = OwnBackbone(spec).float().cpu().eval(), hashlib.sha256()
    width, probe = _try_out(backbone, spec)
    for tensor in (*backbone.parameters(), *backbone.buffers()):
        digest.update(tensor.detach().contiguous().flatten().view(torch.uint8).numpy().tobytes())
    config = {"width": width, "probe": [float(f"{value:.4g}") for value in probe]}
    return spec.model_copy(update={"revision": digest.hexdigest(), "config": config})


def build_own(spec: BackboneSpec, state: State | None) -> Backbone:
    backbone = OwnBackbone(spec).float().cpu().eval()
    changed = f"{spec.source} is not the network that the model was trained with"
    remedy = "Put back its code and weights, or train again."
    width, probe = _try_out(backbone, spec)
    stored = torch.tensor(spec.config["probe"])
    has_moved = (probe - stored).abs().max() > _PROBE_TOLERANCE * stored.abs().max()
    if width != spec.config["width"] or (state is None and has_moved):  # a fine-tuned one's start does not matter
        raise ActsureError(f"{changed}: it gives other features. {remedy}")
    if state is not None:
        try:
            backbone.load_state_dict(state)
        except RuntimeError as error:
            raise ActsureError(f"{changed} ({described(error)}). {remedy}") from None
    backbone.width = width
    return backbone


@torch.no_grad()
def _try_out(backbone: OwnBackbone, spec: BackboneSpec) -> tuple[int, Tensor]:
    """The width of its features of a fixed window, and a few weighted sums of them."""
    size = (1, spec.frames, spec.crop_size, spec.crop_size, 3)
    pixels = (torch.arange(torch.Size(size).numel()).square() % 251).to(torch.uint8).view(size)
    try:
        rows = backbone(pixels)["frames"]
    except Exception as error:
        raise ActsureError(
            f"{spec.source} failed on a video of shape {(1, spec.frames, 3, *size[2:4])} ({described(error)}). "
            "Mend its forward, or set frames and crop_size to what it takes."
        ) from error
    if not (isinstance(rows, Tensor) and rows.ndim == 3 and len(rows) == 1 and rows.numel()):
        gave = f"the shape {tuple(rows.shape)}" if isinstance(rows, Tensor) else f"a {type(rows).__name__}"
        raise ActsureError(
            f"{spec.source} gave {gave} for a batch of one. Return a tensor (batch, steps, width), as {GUIDE} shows."
        )
    if not rows.isfinite().all():
        raise ActsureError(f"{spec.source} gave features that are not finite. Mend its forward or its weights.")
    places = torch.arange(rows.numel(), dtype=torch.float64)
    waves = torch.outer(torch.arange(_PROBE_VALUES), places).cos()
    return rows.shape[2], (waves @ rows.flatten().double()).float()
