"""SSTDA (Chen et al., CVPR 2020): make MS-TCN's features alike for labelled (source) and unlabelled (target) videos."""

import math
from itertools import combinations

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from actsure.methods.papers.encoders import stretch
from actsure.nn.mstcn import WIDTH

_STAGES = (1, 2)  # the second and third
_PARTS = 2
# Each way to lay the target's parts among the source's, as a binary number.
_PATTERNS = sorted(sum(2**place for place in places) for places in combinations(range(2 * _PARTS), _PARTS))
_ENTROPY_WEIGHT = 0.4251  # the authors' value for Breakfast
_GLOBAL_REVERSAL = 0.1


def reverse_gradient(x: Tensor, strength: float) -> Tensor:
    """The same values, whose gradient is multiplied by -strength."""
    return x.detach() - strength * (x - x.detach())


def _entropy(logits: Tensor) -> Tensor:
    return -(logits.softmax(dim=-1) * logits.log_softmax(dim=-1)).sum(dim=-1)


def _discriminator(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, WIDTH), nn.ReLU(), nn.Dropout(0.5), nn.Linear(WIDTH, outputs))


class _StageAdaptation(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.of_rows, self.of_parts = _discriminator(WIDTH, 2), _discriminator(2 * _PARTS * WIDTH, len(_PATTERNS))

    def forward(self, logits: Tensor, features: Tensor, mask: Tensor, strength: float) -> Tensor:
        pairs, device = len(mask) // 2, mask.device
        domains = (torch.arange(2 * pairs, device=device) // pairs)[:, None].expand_as(mask)
        guesses = self.of_rows(reverse_gradient(features, strength))
        local = cross_entropy(guesses[mask], domains[mask])

        doubt = _entropy(guesses).detach()
        parts = stretch((2 - doubt)[..., None] * features, mask, _PARTS)  # (2 pairs, parts, width)
        order = torch.rand(pairs, 2 * _PARTS, device=device).argsort(dim=1)
        shuffled = torch.cat(parts.chunk(2), dim=1).take_along_dim(order[..., None], dim=1)
        numbers = ((order >= _PARTS) * 2 ** torch.arange(2 * _PARTS, device=device)).sum(dim=1)
        sequential = cross_entropy(
            self.of_parts(reverse_gradient(shuffled.flatten(1), _GLOBAL_REVERSAL * strength)),
            torch.searchsorted(torch.tensor(_PATTERNS, device=device), numbers),
        )
        return local + sequential + _ENTROPY_WEIGHT * ((1 + doubt) * _entropy(logits))[mask].mean()


class Adaptation(nn.Module):
    """The local, global and attentive-entropy losses. Only training needs it."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(_StageAdaptation() for _ in _STAGES)

    def forward(self, logits: Tensor, features: Tensor, mask: Tensor, progress: float) -> Tensor:
        """Given `MsTcn.with_features` of a batch whose first half is source and second half target.

        `progress` runs from 0 to 1 over training.
        """
        strength = 2 / (1 + math.exp(-10 * progress)) - 1
        losses = [loss(logits[s], features[s], mask, strength) for s, loss in zip(_STAGES, self.stages, strict=True)]
        return torch.stack(losses).sum()
