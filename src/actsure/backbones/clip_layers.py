"""The pre-norm Transformer layer that X-CLIP's towers share. Attribute names are those of its weights."""

from collections.abc import Callable
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from actsure.backbones import hub
from actsure.backbones.spec import BackboneSpec
from actsure.core.errors import ActsureError
from actsure.engines.fast_linear import as_linear

M = TypeVar("M", bound=nn.Module)

_GELU_SLOPE = 1.702


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int, *, causal: bool = False) -> Tensor:
    """(batch, tokens, width) each -> (batch, query tokens, width)"""
    query, key, value = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (query, key, value))
    return F.scaled_dot_product_attention(query, key, value, is_causal=causal).transpose(1, 2).flatten(2)


class QuickGelu(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(_GELU_SLOPE * x)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, *, causal: bool = False) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (nn.Linear(width, width) for _ in range(4))

    def forward(self, x: Tensor) -> Tensor:
        return self.out_proj(attend(self.q_proj(x), self.k_proj(x), self.v_proj(x), self.heads, causal=self.causal))


class _FusedAttention(nn.Module):
    """One product gives queries, keys and values."""

    def __init__(self, attention: Attention) -> None:
        super().__init__()
        parts = attention.q_proj, attention.k_proj, attention.v_proj
        self.qkv = as_linear(torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts]))
        self.out_proj, self.heads, self.causal = attention.out_proj, attention.heads, attention.causal

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(x).chunk(3, dim=-1)
        return self.out_proj(attend(query, key, value, self.heads, causal=self.causal))


class Mlp(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.activation: nn.Module = QuickGelu()

    def forward(self, x: Tensor) -> Tensor:
        return self.fc2(self.activation(self.fc1(x)))


class Layer(nn.Module):
    def __init__(self, width: int, hidden: int, heads: int, *, causal: bool = False) -> None:
        super().__init__()
        self.layer_norm1, self.self_attn = nn.LayerNorm(width), Attention(width, heads, causal=causal)
        self.layer_norm2, self.mlp = nn.LayerNorm(width), Mlp(width, hidden)
        self._mlp_scale = 1.0

    def forward(self, x: Tensor) -> Tensor:
        return self.feed_forward(x + self.self_attn(self.layer_norm1(x)))

    def feed_forward(self, x: Tensor) -> Tensor:
        return x.add(self.mlp(self.layer_norm2(x)), alpha=self._mlp_scale)

    def fuse(self) -> None:
        """x·sigmoid(a x) is SiLU(a x) / a. Only vectors are scaled: copying the matrices would delay the start."""
        norm, mlp = self.layer_norm2, self.mlp
        for part, name in ((norm, "weight"), (norm, "bias"), (mlp.fc1, "bias"), (mlp.fc2, "bias")):
            setattr(part, name, nn.Parameter(getattr(part, name) * _GELU_SLOPE, requires_grad=False))
        self.mlp.activation, self._mlp_scale = nn.SiLU(inplace=True), 1 / _GELU_SLOPE


class Stack(nn.Module):
    def __init__(self, depth: int, make_layer: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(make_layer() for _ in range(depth)))

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)


@torch.no_grad()
def fuse_layers(network: nn.Module) -> None:
    """The same arithmetic in fewer passes over memory. The network can no longer be trained or saved."""
    for parent in list(network.modules()):
        if isinstance(parent, Layer):
            parent.fuse()
        for name, child in parent.named_children():
            if isinstance(child, Attention):
                setattr(parent, name, _FusedAttention(child))


def load_part(make: Callable[[dict], M], spec: BackboneSpec) -> M:
    """Build one part of X-CLIP from its config, and read only that part's weights."""
    config = hub.read_config(spec.source, spec.revision)
    try:
        with torch.device("meta"):
            part = make(config)
        weights = hub.read_weights(spec.source, spec.revision, tuple(part.state_dict()))
        part.load_state_dict(weights, assign=True)
    except (KeyError, RuntimeError) as error:
        raise ActsureError(f"{spec.source} does not hold a whole X-CLIP model: {error}") from error
    return part.eval()


def table(rows: int, width: int) -> nn.Embedding:
    """An embedding left uninitialised: drawing one on the meta device costs seconds of imports."""
    return nn.Embedding.from_pretrained(torch.empty(rows, width), freeze=False)
