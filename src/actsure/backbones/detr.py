"""The detector DETR (Carion et al., ECCV 2020), and the features within its boxes. Built here, so it needs no timm.

A box is left, top, right and bottom, as shares of the picture.
"""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from actsure.backbones import hub
from actsure.backbones.base import normalise
from actsure.backbones.clip_layers import attend
from actsure.backbones.families import RESNET
from actsure.backbones.residual import Pathway, Unit
from actsure.backbones.resnet18 import timm_name
from actsure.core.errors import ActsureError

_BINS, _POINTS = 7, 2  # along each side of a box, and of a bin
# From the names below to the hub's, where they are not just those after "model.".
_HUB_NAMES = {
    "queries": "model.query_position_embeddings.weight",
    "classes.": "class_labels_classifier.",
    "boxes.0": "bbox_predictor.layers.0",
    "boxes.2": "bbox_predictor.layers.1",
    "boxes.4": "bbox_predictor.layers.2",
    "encoder.": "model.encoder.layers.",
    "decoder.": "model.decoder.layers.",
    "layernorm.": "model.decoder.layernorm.",
}


def roi_align(maps: Tensor, boxes: Tensor, bins: int = _BINS) -> Tensor:
    """RoIAlign (He et al., ICCV 2017).

    (pictures, channels, height, width) and (pictures, boxes, 4) -> (pictures, channels, boxes, bins, bins)
    """
    shares = (torch.arange(bins * _POINTS, device=boxes.device) + 0.5) / (bins * _POINTS)
    places = (
        boxes[..., :2, None] + (boxes[..., 2:] - boxes[..., :2])[..., None] * shares
    )  # (pictures, boxes, 2, points)
    grid = torch.stack(torch.broadcast_tensors(places[:, :, 0, None], places[:, :, 1, :, None]), dim=-1)
    # Between the outermost cells' centres and the border the map is held constant.
    reach = 1 - 1 / boxes.new_tensor([maps.shape[3], maps.shape[2]])
    points = F.grid_sample(maps, (2 * grid - 1).clamp(-reach, reach).flatten(1, 2), align_corners=False)
    return F.avg_pool2d(points, _POINTS).unflatten(2, (-1, bins))


def _positions(height: int, width: int, channels: int) -> Tensor:
    """Sines and cosines of each cell's row, and then of its column. -> (cells, channels)"""
    rates = 10_000 ** -(torch.arange(channels // 4) * 4 / channels)
    places = torch.cartesian_prod(*(torch.arange(1, extent + 1) / extent for extent in (height, width)))
    angles = 2 * math.pi * places[..., None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (nn.Linear(width, width) for _ in range(4))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return self.out_proj(attend(self.q_proj(queries), self.k_proj(keys), self.v_proj(values), self.heads))


class _Layer(nn.Module):
    """Positions are added to queries and keys, never to values. A decoder's layer also reads the picture's cells."""

    def __init__(self, config: dict[str, Any], part: str) -> None:
        super().__init__()
        width, hidden, heads = config["d_model"], config[f"{part}_ffn_dim"], config[f"{part}_attention_heads"]
        self.self_attn, self.self_attn_layer_norm = _Attention(width, heads), nn.LayerNorm(width)
        if part == "decoder":
            self.encoder_attn, self.encoder_attn_layer_norm = _Attention(width, heads), nn.LayerNorm(width)
        self.fc1, self.fc2 = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.final_layer_norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, positions: Tensor, *keys_and_values: Tensor) -> Tensor:
        x = self.self_attn_layer_norm(x + self.self_attn(x + positions, x + positions, x))
        if keys_and_values:
            x = self.encoder_attn_layer_norm(x + self.encoder_attn(x + positions, *keys_and_values))
        return self.final_layer_norm(x + self.fc2(self.fc1(x).relu()))


class Detr(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.path, width = Pathway(config.get("backbone_config") or RESNET.config), config["d_model"]
        self.input_projection = nn.Conv2d(self.path.widths[-1], width, 1)
        self.encoder, self.decoder = (
            nn.ModuleList(_Layer(config, part) for _ in range(config[f"{part}_layers"]))
            for part in ("encoder", "decoder")
        )
        self.queries, self.layernorm = nn.Parameter(torch.empty(config["num_queries"], width)), nn.LayerNorm(width)
        self.classes = nn.Linear(width, len(config["id2label"]) + 1)  # the last is "no object"
        self.boxes = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 4)
        )

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """uint8 (pictures, height, width, 3) -> each query's logits and box, and the map of the ResNet's third stage"""
        maps = F.max_pool2d(self.path.stem[0](normalise(pictures, self.queries.dtype).permute(0, 3, 1, 2)), 3, 2, 1)
        for stage in self.path.stages[:3]:
            maps = stage(maps)
        cells = self.input_projection(self.path.stages[3](maps))
        positions = _positions(cells.shape[2], cells.shape[3], cells.shape[1]).to(cells)
        cells, x = cells.flatten(2).mT, self.queries.new_zeros(len(pictures), *self.queries.shape)
        for layer in self.encoder:
            cells = layer(cells, positions)
        for layer in self.decoder:
            x = layer(x, self.queries, cells + positions, cells)
        x = self.layernorm(x)
        centres, sides = self.boxes(x).float().sigmoid().chunk(2, dim=-1)
        boxes = torch.cat([centres - sides / 2, centres + sides / 2], dim=-1).clamp(0, 1)
        return self.classes(x).float(), boxes, maps

    def regions(self, pictures: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """The boxes that are likeliest to hold any object, best first, and the maximum of RoIAlign's bins in each.

        -> (pictures, count, 4) and (pictures, count, channels)
        """
        logits, boxes, maps = self(pictures)
        best = logits.softmax(dim=2)[..., :-1].amax(dim=2).topk(count).indices
        boxes = boxes.take_along_dim(best[..., None], dim=1)
        return boxes, roi_align(maps.float(), boxes).amax(dim=(3, 4)).mT


def hub_name(name: str) -> str:
    if name.startswith("path."):
        return "model.backbone.conv_encoder.model." + timm_name(name.removeprefix("path."))
    prefix = next(filter(name.startswith, _HUB_NAMES), "")
    return _HUB_NAMES.get(prefix, "model.") + name.removeprefix(prefix)


def load_detr(source: str, revision: str) -> Detr:
    """For inference only."""
    config, weights = hub.read_config(source, revision), hub.read_weights(source, revision)
    try:
        with torch.device("meta"):
            detr = Detr(config)
        state = {
            name: torch.tensor(0) if name.endswith("batches_tracked") else weights[hub_name(name)].reshape(empty.shape)
            for name, empty in detr.state_dict().items()
        }
        detr.load_state_dict(state, assign=True)
    except (KeyError, RuntimeError) as error:
        raise ActsureError(f"{source} does not hold a whole DETR ({error}). Delete it and fetch it again.") from error
    for unit in [module for module in detr.eval().modules() if isinstance(module, Unit)]:
        unit.fold()
    return detr.requires_grad_(False)
