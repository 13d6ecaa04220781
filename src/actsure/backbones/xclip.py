"""X-CLIP's video tower (Ni et al., ECCV 2022).

Built here rather than imported, because importing transformers' class takes longer than a dozen clips do.
"""

from typing import Any

import torch
from torch import Tensor, nn

from actsure.backbones import hub
from actsure.backbones.base import Backbone, State, normalise, pool_by_motion
from actsure.backbones.clip_layers import Attention, Layer, Stack, fuse_layers, table
from actsure.backbones.spec import BackboneSpec
from actsure.engines.fast_linear import as_linear


class _CrossFrameLayer(Layer):
    """Each frame's class token writes a message; the messages attend to each other, then join their frames."""

    def __init__(self, width: int, hidden: int, heads: int, frames: int) -> None:
        super().__init__(width, hidden, heads)
        self.frames = frames
        self.message_fc, self.message_ln = nn.Linear(width, width), nn.LayerNorm(width)
        self.message_attn = Attention(width, heads)

    def forward(self, x: Tensor) -> Tensor:
        messages = self.message_fc(x[:, 0]).unflatten(0, (-1, self.frames))  # (batch, frames, width)
        messages = messages + self.message_attn(self.message_ln(messages))
        tokens = torch.cat([x, messages.flatten(0, 1)[:, None]], dim=1)
        return self.feed_forward(x + self.self_attn(self.layer_norm1(tokens))[:, :-1])


class _Patches(nn.Module):
    def __init__(self, width: int, image_size: int, patch_size: int) -> None:
        super().__init__()
        self.class_embedding = nn.Parameter(torch.empty(width))
        self.patch_embedding: nn.Module = nn.Conv2d(3, width, patch_size, patch_size, bias=False)
        self.position_embedding = table((image_size // patch_size) ** 2 + 1, width)

    def forward(self, images: Tensor) -> Tensor:
        """(images, height, width, 3) -> (images, 1 + patches, width)"""
        patches = self.patch_embedding(images.permute(0, 3, 1, 2)).flatten(2).transpose(1, 2)
        first = self.class_embedding.expand(len(images), 1, -1)
        return torch.cat([first, patches], dim=1) + self.position_embedding.weight


class _PatchProduct(nn.Module):
    """A convolution whose stride is its size, as the matrix product that it is."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.size = convolution.stride[0]
        self.linear = as_linear(convolution.weight.detach().permute(0, 2, 3, 1).flatten(1), None)

    def forward(self, images: Tensor) -> Tensor:
        pixels = images.permute(0, 2, 3, 1).unflatten(2, (-1, self.size)).unflatten(1, (-1, self.size))
        return self.linear(pixels.transpose(2, 3).flatten(3)).permute(0, 3, 1, 2)


class _Vision(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, hidden, heads = (config[key] for key in ("hidden_size", "intermediate_size", "num_attention_heads"))
        self.embeddings = _Patches(width, config["image_size"], config["patch_size"])
        self.pre_layernorm, self.post_layernorm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.encoder = Stack(
            config["num_hidden_layers"], lambda: _CrossFrameLayer(width, hidden, heads, config["num_frames"])
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The tokens after three quarters of the layers, and after all."""
        layers, split = self.encoder.layers, 3 * len(self.encoder.layers) // 4
        earlier = layers[:split](self.pre_layernorm(self.embeddings(images)))
        return earlier, layers[split:](earlier)


class _Integration(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        sizes = [config[f"mit_{key}"] for key in ("hidden_size", "intermediate_size", "num_attention_heads")]
        self.position_embedding = nn.Parameter(torch.empty(1, config["num_frames"], sizes[0]))
        self.encoder = Stack(config["mit_num_hidden_layers"], lambda: Layer(*sizes))

    def forward(self, frames: Tensor) -> Tensor:
        return frames + self.encoder(frames + self.position_embedding)


class XClip(Backbone):
    def __init__(self, spec: BackboneSpec) -> None:
        super().__init__()
        vision, self.width = spec.config["vision_config"], spec.config["projection_dim"]
        self._preprocessing = spec.preprocessing
        self.vision_model = _Vision(vision)
        self.visual_projection = nn.Linear(vision["hidden_size"], self.width, bias=False)
        self.mit = _Integration(vision)
        self.prompts_visual_layernorm = nn.LayerNorm(vision["hidden_size"])
        self.prompts_visual_projection = nn.Parameter(torch.empty(vision["hidden_size"], self.width))

    def for_inference(self) -> Backbone:
        patches = self.vision_model.embeddings
        assert isinstance(patches.patch_embedding, nn.Conv2d)
        patches.patch_embedding = _PatchProduct(patches.patch_embedding)
        fuse_layers(self)
        # On some clips, rounding this one layer costs many times the accuracy of all the others together.
        self.vision_model.get_submodule("encoder.layers.0.mlp.fc2").__dict__["needs_float"] = True
        return self.eval()

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        """Also `patches`, (batch, patches, width), which condition the names; and `moving`, (batch, width)."""
        images = normalise(pixels, self.prompts_visual_projection.dtype, self._preprocessing).flatten(0, 1)
        # (batch, frames, tokens, width)
        earlier, tokens = (x.unflatten(0, pixels.shape[:2]) for x in self.vision_model(images))
        frames = self.visual_projection(self.vision_model.post_layernorm(tokens[:, :, 0]))
        # The projection is linear, so the frames can be averaged before it.
        patches = self.prompts_visual_layernorm(tokens[:, :, 1:]).mean(dim=1) @ self.prompts_visual_projection
        return {"frames": self.mit(frames), "patches": patches, "moving": pool_by_motion(earlier[:, :, 1:], pixels)}


def read_xclip(spec: BackboneSpec, network: Backbone) -> State:
    return hub.read_weights(spec.source, spec.revision, tuple(network.state_dict()))
