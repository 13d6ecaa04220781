"""Where a residual backbone starts: at random, from a 2D network's weights, or from a user's checkpoint."""

import re
from collections.abc import Collection

import torch
from torch import Tensor, nn

from actsure.backbones import checkpoint, hub
from actsure.backbones.base import Backbone, State
from actsure.backbones.residual import Block
from actsure.backbones.spec import BackboneSpec
from actsure.core.errors import ActsureError


def read_residual(spec: BackboneSpec, network: Backbone) -> State:
    if spec.weights == "hub":
        state = _inflated(spec, network)
    else:
        state = {} if spec.weights == "random" else checkpoint.read_state(spec, network)
    return state | _random(network, spec.seed, skip=state)


def _inflated(spec: BackboneSpec, network: Backbone) -> State:
    """The main pathway's weights. A 2D network has none for SlowFast's fast pathway or TPN's pyramid."""
    weights = hub.read_weights(spec.source, spec.revision)
    weights = {name.removeprefix("resnet."): tensor for name, tensor in weights.items()}
    state = {}
    for name, empty in network.state_dict().items():
        if name.startswith("path.") and not name.endswith("num_batches_tracked"):
            if (source := _hub_name(name)) not in weights:
                raise ActsureError(f"{spec.source} does not hold a whole ResNet: it lacks {source}. Fetch it again.")
            state[name] = _inflate(weights[source], empty.shape) if empty.dim() == 5 else weights[source]
    return state


def _hub_name(name: str) -> str:
    name = name.replace("path.stem.0", "embedder.embedder").replace(".units.", ".layer.")
    name = re.sub(r"path\.stages\.(\d)", r"encoder.stages.\1.layers", name)
    return name.replace(".conv.", ".convolution.").replace(".bn.", ".normalization.")


def _inflate(kernel: Tensor, shape: torch.Size) -> Tensor:
    """The 2D kernel at the centre step and zeros elsewhere, so that a clip of any length starts from the 2D answer.

    Repeating it over time and dividing (Carreira and Zisserman, CVPR 2017) loses that wherever a kernel meets padding.
    The input channels that SlowFast's laterals add start at zero too.
    """
    inflated = kernel.new_zeros(shape)
    inflated[:, : kernel.shape[1], shape[2] // 2] = kernel
    return inflated


def _random(network: Backbone, seed: int, skip: Collection[str]) -> State:
    """He's normal kernels, Xavier's in TPN's pyramid; each block starts as its shortcut (Goyal et al., 2017)."""
    generator = torch.Generator().manual_seed(seed)
    blocks = {name: module for name, module in network.named_modules() if isinstance(module, Block)}
    last_scales = {f"{name}.units.{len(block.units) - 1}.bn.weight" for name, block in blocks.items()}
    state = {}
    for name, empty in network.state_dict().items():
        if name in skip:
            continue
        state[name] = tensor = torch.zeros(empty.shape, dtype=empty.dtype)
        if name.endswith("conv.weight") and name.startswith("neck."):
            nn.init.xavier_uniform_(tensor, generator=generator)
        elif name.endswith("conv.weight"):
            nn.init.kaiming_normal_(tensor, mode="fan_out", nonlinearity="relu", generator=generator)
        elif name.endswith(("bn.weight", "running_var")) and name not in last_scales:
            tensor.fill_(1)
    return state
