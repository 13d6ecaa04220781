"""After GHRM (Zhou et al., CVPR 2021): several graphs over the same steps, each built from all of them.

Only its outline is published where we could find it. Tensors are (batch, graphs, steps, channels) unless they say.
"""

import math

import torch
from torch import Tensor, nn

from actsure.core.settings.networks import EncoderSettings
from actsure.methods.papers.encoders import Projecting, masked_mean

_GRAPHS, _RADIUS = 8, 3


class HighOrderGraphs(nn.Module):
    """With a `radius` it is the temporal module, which joins only near steps; without, the semantic one."""

    def __init__(self, graphs: int, channels: int, radius: int | None) -> None:
        super().__init__()
        self.graphs, self.radius, width = graphs, radius, graphs * channels
        self.g, self.rho = nn.Linear(width, width), nn.Linear(width, width)  # every graph's, side by side
        if radius is not None:  # without these, reversed time would look the same
            self.offsets = nn.Parameter(0.5 * torch.randn(graphs, 2 * radius + 1))

    def adjacency(self, x: Tensor, mask: Tensor) -> Tensor:
        """A = softmax(g(X) g(X)ᵀ / √C), (batch, steps, width) -> (batch, graphs, steps, steps)"""
        embedded, places = self._split(self.g(x)), torch.arange(x.shape[1], device=x.device)
        scores, offsets = embedded @ embedded.mT / math.sqrt(embedded.shape[-1]), places - places[:, None]
        joined = mask[:, None, None] | (offsets == 0)  # padding reads itself, so that no row is empty
        if self.radius is not None:
            scores = scores + self.offsets[:, (offsets + self.radius).clamp(0, 2 * self.radius)]
            joined = joined & (offsets.abs() <= self.radius)
        return scores.masked_fill(~joined, -math.inf).softmax(dim=-1)

    def moved(self, x: Tensor, adjacency: Tensor) -> Tensor:
        """Z = A X: each graph moves its own features. -> (batch, steps, width)"""
        return (adjacency @ self._split(x)).transpose(1, 2).flatten(2)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """Y = rho(Z), again from all the graphs."""
        return self.rho(self.moved(x, self.adjacency(x, mask))).relu()

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.graphs, -1)).transpose(1, 2)


class _Layer(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.temporal, self.semantic = (HighOrderGraphs(_GRAPHS, channels, radius) for radius in (_RADIUS, None))
        self.norm = nn.LayerNorm(_GRAPHS * channels)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.norm(x + self.temporal(x, mask) + self.semantic(x, mask))


class Ghrm(Projecting):
    def __init__(self, width: int, settings: EncoderSettings) -> None:
        channels = math.ceil(settings.hidden_width / _GRAPHS)
        super().__init__(width, settings.model_copy(update={"hidden_width": _GRAPHS * channels}))
        self.layers = nn.ModuleList(_Layer(channels) for _ in range(settings.layers))

    def pool(self, steps: Tensor, mask: Tensor) -> Tensor:
        for layer in self.layers:
            steps = layer(steps, mask)
        return masked_mean(steps, mask)
