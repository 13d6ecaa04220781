"""Temporal encoders, which turn a feature sequence into one vector. Steps are (batch, steps, width)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from actsure.core.settings.networks import EncoderSettings
from actsure.nn.attention import Attended, ProbabilisticAttention, positional_encoding


# What every temporal encoder is.
#
# Sequences are (batch, steps, width), padded at the end. A mask is bool (batch, steps), true for the real steps.
class TemporalEncoder(nn.Module):
    """Two stages: `embed` keeps the steps, and `pool` makes one vector of them. As it stands, it is the mean."""

    def __init__(self, width: int, settings: EncoderSettings) -> None:
        super().__init__()
        self.step_width = self.width = width  # of what `embed` and `pool` give

    def embed(self, rows: Tensor, mask: Tensor) -> Tensor:
        return rows

    def pool(self, steps: Tensor, mask: Tensor) -> Tensor:
        return masked_mean(steps, mask)

    def pool_with_penalty(self, steps: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """For training: also a loss of the encoder's own."""
        return self.pool(steps, mask), steps.new_zeros(())

    def draw(self, steps: Tensor, mask: Tensor) -> Tensor:
        """For answering: (draws, batch, width), with one draw unless the encoder samples."""
        return self.pool(steps, mask)[None]

    def start_from(self, steps: Tensor) -> None:
        """Set whatever starts from data, given some embedded steps of the training set, (steps, step width)."""


class Projecting(TemporalEncoder):
    """An encoder that first maps each row to `hidden_width`."""

    def __init__(self, width: int, settings: EncoderSettings) -> None:
        super().__init__(settings.hidden_width, settings)
        self.projection = nn.Linear(width, self.width)

    def embed(self, rows: Tensor, mask: Tensor) -> Tensor:
        return self.projection(rows) * mask[..., None]


def classifier_layer(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, outputs), nn.LayerNorm(outputs), nn.LeakyReLU(0.2))


def masked_mean(steps: Tensor, mask: Tensor) -> Tensor:
    return (steps * mask[..., None]).sum(dim=-2) / mask.sum(dim=-1, keepdim=True)


def stretch(steps: Tensor, mask: Tensor, length: int) -> Tensor:
    """Each sequence's real steps as exactly `length` steps: averaged where it is longer, repeated where shorter."""
    counts = mask.sum(dim=-1)[:, None, None]
    edges = torch.arange(length + 1, device=steps.device)[:, None] * counts / length  # (batch, length + 1, 1)
    starts = torch.arange(steps.shape[1], device=steps.device)
    overlap = (torch.minimum(edges[:, 1:], starts + 1) - torch.maximum(edges[:, :-1], starts)).clamp(min=0)
    return (overlap * length / counts).to(steps.dtype) @ steps


class Conv(Projecting):
    def __init__(self, width: int, settings: EncoderSettings) -> None:
        super().__init__(width, settings)
        self.conv = nn.Conv1d(self.width, self.width, 3, padding=1)

    def embed(self, rows: Tensor, mask: Tensor) -> Tensor:
        steps = super().embed(rows, mask)
        return steps + F.gelu(self.conv(steps.mT).mT)


# An LSTM (Hochreiter and Schmidhuber, 1997), with its outputs averaged over time.
class Lstm(Projecting):
    def __init__(self, width: int, settings: EncoderSettings) -> None:
        super().__init__(width, settings)
        self.lstm = nn.LSTM(self.width, self.width, batch_first=True)
        self.norm = nn.LayerNorm(self.width)

    def pool(self, steps: Tensor, mask: Tensor) -> Tensor:
        return self.norm(masked_mean(self.lstm(steps)[0], mask))  # padding comes last, so it reaches no real step


class _PlainAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, inner = heads, heads * math.ceil(width / heads)
        self.qkv, self.out = nn.Linear(width, 3 * inner), nn.Linear(inner, width)

    def forward(self, x: Tensor, mask: Tensor, *, draws: int) -> Attended:
        q, k, v = self.qkv(x[0]).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        values = F.scaled_dot_product_attention(q, k, v, mask[:, None, None])
        return Attended(self.out(values.transpose(1, 2).flatten(-2))[None], x.new_zeros(()))


class _Block(nn.Module):
    def __init__(self, attention: nn.Module, width: int, printed: bool) -> None:
        super().__init__()
        self.attention, self.printed = attention, printed
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.feed = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, x: Tensor, mask: Tensor, draws: int) -> Attended:
        if self.printed:  # Algorithm 1, which has no residual around attention
            values, nll = self.attention(x, mask, draws=draws)
            x = self.attention_norm(values)
            return Attended(x + self.feed(x), nll)
        values, nll = self.attention(self.attention_norm(x), mask, draws=draws)
        x = x + values
        return Attended(x + self.feed(self.feed_norm(x)), nll)


class Transformer(Projecting):
    """Ends with the first of the two layers of UGPT's classifier; the head is the second."""

    def __init__(self, width: int, settings: EncoderSettings) -> None:
        super().__init__(width, settings)
        self.settings = settings
        self.blocks = nn.ModuleList(
            _Block(self._attention(layer), self.width, settings.blocks == "printed") for layer in range(settings.layers)
        )
        self.classifier = nn.Sequential(nn.LayerNorm(self.width), nn.Linear(self.width, self.width), nn.GELU())

    def _attention(self, layer: int) -> nn.Module:
        return _PlainAttention(self.width, self.settings.heads)

    def pool(self, steps: Tensor, mask: Tensor) -> Tensor:
        return self._run(steps, mask, 1)[0][0]

    def _run(self, steps: Tensor, mask: Tensor, draws: int) -> tuple[Tensor, Tensor]:
        x, nll = (steps + positional_encoding(*steps.shape[1:]).to(steps))[None], steps.new_zeros(())
        for block in self.blocks:
            x, layer_nll = block(x, mask, draws)
            nll = nll + layer_nll / len(self.blocks)
        return self.classifier(masked_mean(x, mask)), nll


class ProbabilisticTransformer(Transformer):
    def _attention(self, layer: int) -> nn.Module:
        return ProbabilisticAttention(
            self.width,
            self.settings.heads,
            min_sigma=self.settings.min_sigma,
            seed=layer,
            normalise="sum" if self.settings.attention == "printed" else "softmax",
        )

    def pool_with_penalty(self, steps: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        features, nll = self._run(steps, mask, 1)
        if self.settings.nll_form == "printed":  # the log-likelihood itself, summed over a video's pairs
            nll = -nll * mask.sum(dim=-1).square().float().mean()
        return features[0], self.settings.nll_weight * nll

    def draw(self, steps: Tensor, mask: Tensor) -> Tensor:
        return self._run(steps, mask, self.settings.draws)[0]
