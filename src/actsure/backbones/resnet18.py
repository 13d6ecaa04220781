"""The first three stages of ResNet-18 (He et al., CVPR 2016), with timm's weights (Wightman et al., 2021)."""

import re

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from actsure.backbones import hub
from actsure.backbones.base import normalise
from actsure.backbones.residual import Pathway, Unit
from actsure.engines.hardware import Hardware
from actsure.engines.torch_engine import Network

SOURCE, REVISION = "timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf"
_CONFIG = {"depths": [2, 2, 2, 0], "embedding_size": 64, "hidden_sizes": [64, 128, 256, 512], "layer_type": "basic"}


class EarlyStages(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        with torch.device("meta"):
            self.path = path = Pathway(_CONFIG)
        weights = hub.read_weights(SOURCE, REVISION)
        state = {name: weights[timm_name(name)] for name in path.state_dict()}
        path.load_state_dict({name: x[:, :, None] if x.dim() == 4 else x for name, x in state.items()}, assign=True)
        for unit in [module for module in self.eval().modules() if isinstance(module, Unit)]:
            unit.fold()

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        """Gives `stage2` and `stage3`, (batch, frames, height, width, channels)."""
        path, dtype = self.path, next(self.parameters()).dtype
        images = normalise(pixels, dtype).flatten(0, 1).permute(0, 3, 1, 2)
        second = path.stages[1](path.stages[0](F.max_pool2d(path.stem[0](images), 3, 2, 1)))
        maps = {"stage2": second, "stage3": path.stages[2](second)}
        return {name: x.permute(0, 2, 3, 1).unflatten(0, (len(pixels), -1)) for name, x in maps.items()}


def load_early_stages(hardware: Hardware) -> Network:
    stages = EarlyStages().to(hardware.device, hardware.dtype)
    return lambda pixels: {name: x.float().cpu().numpy() for name, x in stages(pixels).items()}


def timm_name(name: str) -> str:
    name = re.sub(r"stem\.0\.(conv|bn)", r"\g<1>1", name)
    name = re.sub(r"stages\.(\d)", lambda stage: f"layer{int(stage[1]) + 1}", name)
    name = re.sub(r"units\.(\d)\.(conv|bn)", lambda unit: f"{unit[2]}{int(unit[1]) + 1}", name)
    return name.replace("shortcut.conv", "downsample.0").replace("shortcut.bn", "downsample.1")
