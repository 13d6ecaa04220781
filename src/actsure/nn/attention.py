"""UGPT's probabilistic attention (Guo, Wang and Ji, CVPR 2022; the equation numbers are theirs)."""

import math
from functools import cache
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MAX_STEPS = 16_384

_PAIR_HIDDEN = 8
_BLOCK_VALUES = 1 << 21  # rows are taken in blocks whose largest tensor holds about this many numbers
_NOISE_VALUES = 1_000_037  # a prime that is 2 mod 3, so cubing shuffles the places without a collision


def positional_encoding(steps: int, width: int) -> Tensor:
    """Sines in the even columns and cosines in the odd ones, (steps, width) (Eq. 1)."""
    columns = torch.arange(width)
    angles = torch.arange(steps)[:, None] / 10_000 ** ((columns - columns % 2) / width)
    return torch.where(columns % 2 == 0, angles.sin(), angles.cos())


class Attended(NamedTuple):
    values: Tensor  # (draws, batch, steps, width)
    nll: Tensor  # Eq. 10, negated and averaged over real pairs and heads; 0 in eval mode


class ProbabilisticAttention(nn.Module):
    """Self-attention whose every score is drawn from a Gaussian that an MLP gives for that query and key.

    The mean is q·k/√d plus the MLP's first output, and σ is at least `min_sigma`: without a floor the NLL drives it
    to 0. `normalise="sum"` is Eq. 3 as printed, which divides by a sum that can be 0.

    In eval mode the noise is fixed by `seed`, so a sequence gets the same draws on every run and in any batch.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        *,
        min_sigma: float = 0.5,
        normalise: Literal["softmax", "sum"] = "softmax",
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.heads, self.min_sigma, self.normalise, self.seed = heads, min_sigma, normalise, seed
        head_width = math.ceil(width / heads)
        self.qkv, self.out = nn.Linear(width, 3 * heads * head_width), nn.Linear(heads * head_width, width)
        # The MLP's first layer on [q, k] is W q + W' k, which needs no tensor of all the pairs' inputs.
        self.from_query, self.from_key = (
            nn.Linear(head_width, _PAIR_HIDDEN),
            nn.Linear(head_width, _PAIR_HIDDEN, bias=False),
        )
        self.pair_hidden, self.pair_out = nn.Linear(_PAIR_HIDDEN, _PAIR_HIDDEN), nn.Linear(_PAIR_HIDDEN, 2)

    def forward(self, x: Tensor, mask: Tensor | None = None, *, draws: int = 1) -> Attended:
        """`x` is (batch, steps, width), or an earlier layer's draws; `mask` (batch, steps) is true for real steps.

        Draws from one input share its means and variances.
        """
        x = x if x.ndim == 4 else x[None]
        draws, (batch, steps) = max(draws, len(x)), x.shape[1:3]
        if steps > MAX_STEPS:
            raise ValueError(f"A sequence of {steps} steps is past the limit of {MAX_STEPS}. Pool it first.")
        mask = torch.ones(batch, steps, dtype=torch.bool, device=x.device) if mask is None else mask
        real_keys = mask[:, None, None]
        # Each is (draws or 1, batch, heads, steps, head width).
        q, k, v = self.qkv(x).unflatten(-1, (3, self.heads, -1)).permute(3, 0, 1, 4, 2, 5)
        block = max(1, _BLOCK_VALUES // (batch * self.heads * steps * max(draws, len(x) * _PAIR_HIDDEN)))
        values, nll, key_part = [], x.new_zeros(()), self.from_key(k).movedim(-1, 0).contiguous()
        for first in range(0, steps, block):
            rows = slice(first, min(first + block, steps))
            dot = q[..., rows, :] @ k.mT / math.sqrt(q.shape[-1])  # Eq. 2
            shift, sigma = self._gaussian(q[..., rows, :], key_part)
            scores = dot + shift + sigma * self._noise(draws, rows, dot)  # Eq. 4
            values.append(self._weights(scores, real_keys) @ v)  # Eq. 3
            if self.training:
                score_nll = sigma.log() + ((scores - dot) / sigma).square() / 2 + math.log(2 * math.pi) / 2
                nll = nll + (score_nll * (real_keys & mask[:, None, rows, None])).sum()
        pairs = draws * self.heads * mask.sum(dim=-1).square().sum()
        return Attended(self.out(torch.cat(values, dim=-2).transpose(2, 3).flatten(-2)), nll / pairs)

    def _gaussian(self, queries: Tensor, key_part: Tensor) -> tuple[Tensor, Tensor]:
        # The MLP's few channels come first: products and sums over long rows are three times as fast.
        query_part = self.from_query(queries).movedim(-1, 0).contiguous()
        pairs = (query_part[..., None] + key_part[..., None, :]).relu_()
        hidden = torch.addmm(self.pair_hidden.bias[:, None], self.pair_hidden.weight, pairs.flatten(1)).relu_()
        shift, spread = torch.addmm(self.pair_out.bias[:, None], self.pair_out.weight, hidden).view(2, *pairs.shape[1:])
        return shift, self.min_sigma + 1e-6 + F.softplus(spread)

    def _weights(self, scores: Tensor, real_keys: Tensor) -> Tensor:
        if self.normalise == "sum":
            return scores * real_keys / (scores * real_keys).sum(dim=-1, keepdim=True)
        return scores.masked_fill(~real_keys, -math.inf).softmax(dim=-1)

    def _noise(self, draws: int, rows: slice, like: Tensor) -> Tensor:
        if self.training:
            return torch.randn(draws, *like.shape[1:], dtype=like.dtype, device=like.device)
        # Each row of each head and draw reads the table from a place of its own, whatever the length or the padding.
        lane = torch.arange(draws * self.heads).view(draws, 1, self.heads, 1) * MAX_STEPS + torch.arange(
            rows.start, rows.stop
        )
        lane = (lane + 7919 * self.seed) % _NOISE_VALUES
        starts = (lane * lane % _NOISE_VALUES) * lane % _NOISE_VALUES
        return _noise_table().unfold(0, like.shape[-1], 1)[starts].to(like)


@cache
def _noise_table() -> Tensor:
    return torch.randn(_NOISE_VALUES + MAX_STEPS, generator=torch.Generator().manual_seed(0))


def entropy(probabilities: Tensor) -> Tensor:
    """(..., classes) -> (...)"""
    return torch.special.entr(probabilities.double()).sum(dim=-1)


def mutual_information(probabilities: Tensor) -> Tensor:
    """Epistemic uncertainty: the total (the entropy of the mean) less the aleatoric (the mean entropy).

    (draws, ..., classes) -> (...)
    """
    return (entropy(probabilities.double().mean(dim=0)) - entropy(probabilities).mean(dim=0)).clamp(min=0)
