"""Linear layers in the forms that an x86 processor runs fastest, through oneDNN. For inference only."""

import time
from functools import cache
from itertools import count
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor, nn

if TYPE_CHECKING:
    from actsure.engines.hardware import Hardware

_ROWS = 400  # about a window's tokens; a hint for the weights' layout
# Laying int8 weights out changes no answer. It saves a tenth of each product, and costs as much as three.
_PACK_AT_CALL = 16


class PackedLinear(nn.Module):
    """Weights laid out once. In float32 this also bypasses MKL, which runs at half speed on AMD's processors."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _ROWS)
        self._bias = None if linear.bias is None else linear.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x.contiguous(), self._weight, self._bias, "none", [], "")


class Int8Linear(nn.Module):
    """int8 weights with a scale for each output, times uint8 inputs with a scale and an offset for each token.

    A token is rounded by its own range alone, so no answer depends on the rest of its batch, and no sample of
    videos is needed. Without VNNI, the products of each two neighbouring inputs are added in 16 bits. That sum
    cannot overflow if the sum of their two weights also stays within the scale.
    """

    def __init__(self, linear: nn.Linear, *, has_vnni: bool) -> None:
        super().__init__()
        weight = linear.weight.detach().float()
        bounded = [weight] if has_vnni else [weight, weight[:, :-1:2] + weight[:, 1::2]]
        extremes = [extreme for x in bounded for extreme in (x.amax(dim=1), -x.amin(dim=1))]
        self._scales = torch.stack(extremes).amax(dim=0).clamp(min=1e-12) / 127
        levels = (weight / self._scales[:, None]).round_()
        self._weight, self._calls = levels.to(torch.int8).to_mkldnn().transpose(0, 1), count(1)
        self._no_offsets = torch.zeros(len(weight), dtype=torch.long)
        bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach().float()
        self._sums_and_bias = torch.stack([self._scales * levels.sum(dim=1), bias])

    def forward(self, x: Tensor) -> Tensor:
        if next(self._calls) == _PACK_AT_CALL:
            weight = self._weight.to_dense().T.contiguous()  # packing ignores strides
            self._weight = torch.ops.onednn.qlinear_prepack(weight, [_ROWS, x.shape[-1]])
        # Made for tables of embeddings, it rounds each row in one pass, and ends it with its step and its lowest value.
        rounded = torch.ops.quantized.embedding_bag_byte_prepack(x.reshape(-1, x.shape[-1]).contiguous())
        levels, ends = rounded.split([x.shape[-1], 8], dim=1)
        step, lowest = ends.flatten().clone().view(torch.float32).view(-1, 2).split(1, dim=1)
        product = torch.ops.onednn.qlinear_pointwise(
            *(levels.contiguous(), 1.0, 0),
            *(self._weight, self._scales, self._no_offsets),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        )
        product.mul_(step).addmm_(F.pad(lowest, (0, 1), value=1), self._sums_and_bias)
        return product.view(*x.shape[:-1], -1)


@cache
def uses_vnni() -> bool:
    """By whether the largest sums come out right, since oneDNN can be told to leave a processor's VNNI unused."""
    x = torch.ones(1, 65).index_fill(1, torch.tensor([0]), 0)
    return round(Int8Linear(as_linear(torch.ones(64, 65), None), has_vnni=True)(x)[0, 0].item()) == 64


def int8_gain(width: int = 768, runs: int = 3) -> float:
    """How many times as fast as float32 it is here, by the best of a few runs of one layer."""
    layer, x = as_linear(torch.ones(4 * width, width), None), torch.ones(_ROWS, width).tril()

    def seconds(form: nn.Module) -> float:
        start = time.perf_counter()
        form(x)
        return time.perf_counter() - start

    forms = PackedLinear(layer), Int8Linear(layer, has_vnni=uses_vnni())
    exact, rounded = map(min, zip(*([*map(seconds, forms)] for _ in range(runs)), strict=True))
    return exact / rounded


def speed_up(network: nn.Module, hardware: "Hardware") -> None:
    """Replace every linear layer of a network that is already on its device, where a faster form exists.

    One marked `needs_float` is never rounded to int8.
    """
    if not hardware.has_onednn:
        return
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear:  # nn.MultiheadAttention reads the weights of its own subclass
                rounded = hardware.precision == "int8" and not getattr(child, "needs_float", False)
                setattr(parent, name, Int8Linear(child, has_vnni=uses_vnni()) if rounded else PackedLinear(child))


def as_linear(weight: Tensor, bias: Tensor | None) -> nn.Linear:
    linear = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
    linear.weight = nn.Parameter(weight, requires_grad=False)
    if bias is not None:
        linear.bias = nn.Parameter(bias, requires_grad=False)
    return linear
