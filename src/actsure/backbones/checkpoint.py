"""A user's checkpoint, with the keys of MMAction2 (which DEAR shares) or of PyTorchVideo."""

import re
from pathlib import Path
from typing import Literal

from torch import Tensor

from actsure.backbones.base import Backbone, State
from actsure.backbones.safe_pickle import load_tensors
from actsure.backbones.spec import BackboneSpec
from actsure.core.errors import ActsureError
from actsure.core.files import content_hash

Layout = Literal["mmaction2", "pytorchvideo"]

_HEADS = re.compile(r"(cls_head|debias_head|neck\.aux_head|data_preprocessor|blocks\.\d\.proj)\.")
_COUNTER = "num_batches_tracked"  # older files lack it, and no answer depends on it
_THIRD_STAGE = re.compile(r"(?:layer3|blocks\.[34]\.(?:multipathway_blocks\.0\.)?res_blocks)\.(\d+)\.")

# Where PyTorchVideo keeps the four stages. I3D's temporal pooling is its block 2.
_PYTORCHVIDEO_STAGES = {"i3d": (1, 3, 4, 5), "resnet3d": (1, 2, 3, 4), "slowfast": (1, 2, 3, 4)}
_MMACTION2_UNITS = {
    "laterals.0": "backbone.slow_path.conv1_lateral",
    **{f"laterals.{stage}": f"backbone.slow_path.layer{stage}_lateral" for stage in (1, 2, 3)},
    "neck.spatial": "neck.spatial_modulation.spatial_modulation.0.0",
    "neck.temporal.0": "neck.temporal_modulation_ops.0.conv",
    "neck.temporal.1": "neck.temporal_modulation_ops.1.conv",
    "neck.upward": "neck.downsample_ops.0.conv",
    "neck.top_down.levels.0": "neck.level_fusion_1.downsamples.0.conv",
    "neck.top_down.levels.1": "neck.level_fusion_1.downsamples.1.conv",
    "neck.top_down.join": "neck.level_fusion_1.fusion_conv",
    "neck.bottom_up.levels.0": "neck.level_fusion_2.downsamples.0.conv",
    "neck.bottom_up.levels.1": "neck.level_fusion_2.downsamples.1.conv",
    "neck.bottom_up.join": "neck.level_fusion_2.fusion_conv",
    "neck.join": "neck.pyramid_fusion",
}


def describe(path: Path, family: str) -> tuple[Layout, int]:
    """Whose keys the file has, and how many blocks its third stage has, which tells the depth."""
    keys = list(_tensors(path))
    blocks = 1 + max((int(match[1]) for key in keys if (match := _THIRD_STAGE.search(key))), default=0)
    if any(key.startswith("backbone.") for key in keys):
        return "mmaction2", blocks
    if not any(key.startswith("blocks.") for key in keys):
        raise ActsureError(
            f"{path} holds {_some(keys) or 'no weights'}. Give a checkpoint of MMAction2 or DEAR, whose keys begin "
            "with backbone., or of PyTorchVideo, whose keys begin with blocks."
        )
    if family not in _PYTORCHVIDEO_STAGES:
        raise ActsureError(
            f"{path} is a PyTorchVideo checkpoint, and PyTorchVideo has no {family}. "
            f"Choose --backbone from: {', '.join(_PYTORCHVIDEO_STAGES)}."
        )
    return "pytorchvideo", blocks


def read_state(spec: BackboneSpec, network: Backbone) -> State:
    """The file's weights under the network's names. Apart from classifiers, every key on either side must fit."""
    path = Path(spec.source)
    if not path.is_file() or content_hash(path) != spec.revision:
        raise ActsureError(f"{path} is missing, or is not the checkpoint that the model was trained on. Put that back.")
    found = _tensors(path)
    rename = _mmaction2_name if spec.weights == "mmaction2" else _pytorchvideo_name
    state, missing, misshapen = {}, [], []
    for name, empty in network.state_dict().items():
        if name.endswith(_COUNTER):
            continue
        key = rename(name, spec.family)
        if (tensor := found.pop(key, None)) is None:
            missing.append(key)
            continue
        state[name] = tensor[:, :, None] if tensor.dim() == 4 else tensor
        if state[name].shape != empty.shape:
            misshapen.append(f"{key} {tuple(tensor.shape)} for {tuple(empty.shape)}")
    faults = {"Missing": missing, "Not expected": list(found), "Of another shape": misshapen}
    if report := "".join(f"{fault}: {_some(keys)}. " for fault, keys in faults.items() if keys):
        raise ActsureError(
            f"{path} does not fit {spec.family}. {report}Set --backbone and depth to those the file was trained with."
        )
    return state


def _tensors(path: Path) -> State:
    content = load_tensors(path)
    if not isinstance(content, dict):
        raise ActsureError(f"{path} holds no table of weights. Save the model's state_dict(), not the model.")
    inner = (content.get(key) for key in ("state_dict", "model_state"))
    table = next((entry for entry in inner if isinstance(entry, dict)), content)
    # Training on several GPUs prefixes every key.
    named = {str(key).removeprefix("module."): value for key, value in table.items() if isinstance(value, Tensor)}
    return {key: value for key, value in named.items() if not _HEADS.match(key) and not key.endswith(_COUNTER)}


def _some(keys: list[str]) -> str:
    return ", ".join(keys[:4]) + (f" and {len(keys) - 4} more" if len(keys) > 4 else "")


def _mmaction2_name(name: str, family: str) -> str:
    unit, layer, tensor = name.rsplit(".", 2)
    if unit in _MMACTION2_UNITS:
        return f"{_MMACTION2_UNITS[unit]}.{layer}.{tensor}"
    pathway, *place = unit.split(".")
    root = "backbone" if family != "slowfast" else "backbone.fast_path" if pathway == "fast" else "backbone.slow_path"
    if place[0] == "stem":
        return f"{root}.conv1.{layer}.{tensor}"
    part = "downsample" if place[3] == "shortcut" else f"conv{int(place[4]) + 1}"
    if (family, part, layer) == ("tsm", "conv1", "conv"):
        layer = "conv.net"
    return f"{root}.layer{int(place[1]) + 1}.{place[2]}.{part}.{layer}.{tensor}"


def _pytorchvideo_name(name: str, family: str) -> str:
    pathway, *place, layer, tensor = name.split(".")
    layer = "norm" if layer == "bn" else layer
    if pathway == "laterals":
        return f"blocks.{place[0]}.multipathway_fusion.{layer.replace('conv', 'conv_fast_to_slow')}.{tensor}"
    branch = f".multipathway_blocks.{int(pathway == 'fast')}" if family == "slowfast" else ""
    if place[0] == "stem":
        return f"blocks.0{branch}.{layer}.{tensor}"
    part = f"branch1_{layer}" if place[3] == "shortcut" else f"branch2.{layer}_{'abc'[int(place[4])]}"
    return f"blocks.{_PYTORCHVIDEO_STAGES[family][int(place[1])]}{branch}.res_blocks.{place[2]}.{part}.{tensor}"
