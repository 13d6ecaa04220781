"""Small networks and inputs for the backbones' tests."""

import torch

from actsure.backbones.find import find_backbone
from actsure.core.settings.groups import FeatureSettings

SIZES = {"depths": [1, 2, 1, 1], "embedding_size": 16, "hidden_sizes": [64, 128, 128, 256], "layer_type": "bottleneck"}


def small_spec(family, weights="random", **settings):
    spec = find_backbone(FeatureSettings(backbone=family, weights=str(weights), **settings))
    return spec.model_copy(update={"config": SIZES})


def pixels(batch, frames, side):
    shape = (batch, frames, side, side, 3)
    return torch.randint(256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def randomised(model):
    """No two tensors alike, so that swapping any two shows."""
    generator = torch.Generator().manual_seed(0)
    for name, tensor in model.state_dict().items():
        if tensor.dim() > 1:
            tensor.normal_(std=tensor[0].numel() ** -0.5, generator=generator)
        elif name.endswith(("bias", "running_mean")):
            tensor.normal_(std=0.1, generator=generator)
        elif tensor.is_floating_point():
            tensor.uniform_(0.5, 1.5, generator=generator)
    return model.eval()
