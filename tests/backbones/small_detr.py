"""A small DETR with random weights, under the names of the one on the hub."""

import json
import re

import torch
from safetensors.torch import save_file

RESNET = {"depths": [1, 1, 2, 1], "embedding_size": 4, "hidden_sizes": [8, 16, 16, 32], "layer_type": "bottleneck"}
SIZES = {"d_model": 16, "id2label": {0: "person", 1: "ball"}} | {
    f"{part}_{name}": size
    for part in ("encoder", "decoder")
    for name, size in {"layers": 2, "ffn_dim": 8, "attention_heads": 2}.items()
}
# From transformers' names for its own ResNet to timm's.
RENAMES = {
    r"backbone\.(conv_encoder\.)?model": "backbone.conv_encoder.model",
    r"embedder\.embedder": "layer.0",
    r"encoder\.stages\.(\d)\.layers": lambda found: f"layer{int(found[1]) + 1}",
    r"layer\.(\d)\.convolution": lambda found: f"conv{int(found[1]) + 1}",
    r"layer\.(\d)\.normalization": lambda found: f"bn{int(found[1]) + 1}",
    r"shortcut\.convolution": "downsample.0",
    r"shortcut\.normalization": "downsample.1",
    r"\.o_proj": ".out_proj",
    r"mlp\.": "",
}


def write_detr(folder, queries):
    """Gives transformers' model of the same weights."""
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    sizes = SIZES | {"num_queries": queries}
    torch.manual_seed(0)
    resnet = ResNetConfig(**RESNET, out_features=["stage3", "stage4"])
    model = DetrForObjectDetection(DetrConfig(backbone_config=resnet, **sizes)).eval()
    state = model.state_dict()
    for name, tensor in state.items():  # no bias stays 0 and no gain 1, so that none can be mixed up unseen
        tensor.add_(0.3 * (torch.rand_like if name.endswith("running_var") else torch.randn_like)(tensor))
    for pattern, replacement in RENAMES.items():
        state = {re.sub(pattern, replacement, name): tensor for name, tensor in state.items()}
    folder.mkdir(exist_ok=True)
    save_file(state, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(sizes | {"backbone_config": RESNET}))
    return model
