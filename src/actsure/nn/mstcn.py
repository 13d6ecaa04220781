"""MS-TCN (Abu Farha and Gall, CVPR 2019): a label for each row, refined stage by stage."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, nll_loss, pad

WIDTH = 64
_MAX_LAYERS = 10
_SMOOTHING_WEIGHT = 0.15
_LARGEST_JUMP = 4.0


def layers_for(steps: int) -> int:
    """The published ten, less those whose dilation would reach past so many steps."""
    return min(max((steps - 1).bit_length(), 1), _MAX_LAYERS)


class Stage(nn.Module):
    """`taps` has the three rows that each layer reads, counted from the present one."""

    def __init__(
        self, width: int, classes: int, taps: Sequence[Sequence[int]], channels: int, dropout: nn.Module
    ) -> None:
        super().__init__()
        self.first, self.last, self._taps = nn.Linear(width, channels), nn.Linear(channels, classes), taps
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Conv1d(channels, channels, 3), nn.ReLU(), nn.Conv1d(channels, channels, 1), dropout)
            for _ in taps
        )

    def forward(self, rows: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The convolutions run as matrix products, which a CPU trains three times as fast."""
        # Padding stays zero, like the convolutions' own, so that it changes no answer.
        real, steps = mask[..., None].to(rows.dtype), rows.shape[1]
        hidden = self.first(rows) * real  # (batch, steps, channels)
        for layer, taps in zip(self.layers, self._taps, strict=True):
            wide, _, narrow, dropout = cast(Any, layer)
            padded = pad(hidden, (0, 0, -taps[0], taps[-1]))
            read = torch.cat([padded.narrow(1, tap - taps[0], steps) for tap in taps], dim=2)
            change = linear(
                linear(read, wide.weight.mT.flatten(1), wide.bias).relu(), narrow.weight[..., 0], narrow.bias
            )
            hidden = (hidden + dropout(change.mT).mT) * real
        return self.last(hidden), hidden


class MsTcn(nn.Module):
    def __init__(self, width: int, classes: int, *, stages: int = 4, layers: int = _MAX_LAYERS) -> None:
        super().__init__()
        taps = [(-(2**layer), 0, 2**layer) for layer in range(layers)]
        self.stages = nn.ModuleList(
            Stage(classes if stage else width, classes, taps, WIDTH, nn.Dropout(0.5)) for stage in range(stages)
        )
        # These read probabilities, which the usual small weights would leave too faint to learn from quickly.
        for stage in self.stages[1:]:
            nn.init.normal_(stage.get_parameter("first.weight"))

    def forward(self, rows: Tensor, mask: Tensor) -> Tensor:
        """Logits, (stages, batch, steps, classes). The last stage's are the answer."""
        return self.with_features(rows, mask)[0]

    def with_features(self, rows: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Also what each stage's logits were made from, (stages, batch, steps, WIDTH)."""
        logits, features = [], []
        for stage in self.stages:
            answer, hidden = stage(rows, mask)
            logits.append(answer)
            features.append(hidden)
            rows = answer.softmax(dim=-1)
        return torch.stack(logits), torch.stack(features)


def segmentation_loss(logits: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
    """Cross-entropy and the truncated smoothing loss: means over the rows in `mask`, summed over the stages.

    `labels` is (batch, steps), and is read only within `mask`. Unlike the published loss, this does not smooth
    across a true boundary: that is harmless among frames, but here a step may be a single row.
    """
    log_probabilities, stages = logits.log_softmax(dim=-1), len(logits)
    wrong = nll_loss(log_probabilities[:, mask].flatten(0, 1), labels[mask].repeat(stages), reduction="sum")
    pairs = mask[:, 1:] & mask[:, :-1] & (labels[:, 1:] == labels[:, :-1])
    jumps = (log_probabilities[:, :, 1:] - log_probabilities[:, :, :-1].detach()).square().clamp(max=_LARGEST_JUMP**2)
    rough = (jumps.mean(dim=-1) * pairs).sum()
    return wrong / mask.sum().clamp(min=1) + _SMOOTHING_WEIGHT * rough / pairs.sum().clamp(min=1)
