"""Space-time region graphs (Wang and Gupta, ECCV 2018): a detector's boxes, joined by likeness and by overlap.

Each window is one graph. Its nodes are (windows, frames, boxes, channels), and its boxes (windows, frames, boxes, 4).
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from actsure.backbones.extractors.regions import BOXES, BOXES_A_FRAME, FRAMES, NODES
from actsure.calibration.probabilities import as_probabilities
from actsure.calibration.scores import RawScores
from actsure.core.errors import ActsureError
from actsure.core.settings.networks import RegionOptions
from actsure.engines.hardware import training_device
from actsure.features.series import Features
from actsure.methods.base import Samples, Weights, bin_means
from actsure.methods.optimising import check_finite, descend, follow_schedule, make_optimiser, memory_reported, seeded
from actsure.methods.papers.base import TorchMethod
from actsure.methods.papers.batches import centre_and_spread, shuffled_batches

_LAYERS, _DROPOUT, _START = 3, 0.3, 0.01
_TINY = 1e-12


def overlap_graphs(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """G_front and G_back: a box's IoU with each of the next frame, and of the last, as shares of their sum.

    -> (windows, nodes, nodes) each. A box that overlaps none has a row of zeros.
    """
    frame = torch.arange(boxes.shape[1], device=boxes.device).repeat_interleave(boxes.shape[2])
    first, second = boxes.flatten(1, 2)[:, :, None], boxes.flatten(1, 2)[:, None]
    sides = torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(first[..., :2], second[..., :2])
    shared = sides.clamp(min=0).prod(dim=3)
    areas = shared.diagonal(dim1=1, dim2=2)
    front = shared / (areas[:, :, None] + areas[:, None] - shared).clamp(min=_TINY) * (frame == frame[:, None] + 1)
    return F.normalize(front, p=1, dim=2), F.normalize(front.mT, p=1, dim=2)


def _weight(width: int, spread: float) -> nn.Linear:
    linear = nn.Linear(width, width, bias=False)
    nn.init.normal_(linear.weight, std=spread)
    return linear


class _Branch(nn.Module):
    """Layers of Z = sum_i G_i X W_i + X, each with a layer norm and a ReLU. The last one's W start at 0."""

    def __init__(self, width: int, graphs: int) -> None:
        super().__init__()
        self._weights = [
            [_weight(width, _START * (layer < _LAYERS)) for _ in range(graphs)] for layer in range(1, _LAYERS + 1)
        ]
        self.weights = nn.ModuleList(map(nn.ModuleList, self._weights))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(_LAYERS))

    def forward(self, x: Tensor, *graphs: Tensor) -> Tensor:
        for weights, norm in zip(self._weights, self.norms, strict=True):
            x = norm(x + sum(graph @ weight(x) for graph, weight in zip(graphs, weights, strict=True))).relu()
        return x


class Graphs(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(channels, width)
        self.w, self.w_prime = _weight(width, _START), _weight(width, _START)
        self.similarity, self.overlap = _Branch(width, 1), _Branch(width, 2)

    def similarity_graph(self, x: Tensor) -> Tensor:
        """G_sim = softmax((X W)(X W')ᵀ), over all of a window's nodes."""
        return (self.w(x) @ self.w_prime(x).mT).softmax(dim=2)

    def forward(self, nodes: Tensor, boxes: Tensor) -> Tensor:
        """-> (windows, width)"""
        x = self.projection(nodes.flatten(1, 2))
        return (self.similarity(x, self.similarity_graph(x)) + self.overlap(x, *overlap_graphs(boxes))).mean(dim=1)


class _Standardiser(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def fit(self, sequences: Sequence[Tensor]) -> None:
        self.centre, self.spread = centre_and_spread(sequences)

    def forward(self, x: Tensor) -> Tensor:
        return (x.to(self.centre.device) - self.centre) / self.spread


class RegionGraphs(TorchMethod):
    """A window's logits come from its graphs, and from the backbone's mean over the whole video."""

    options: RegionOptions  # type: ignore[assignment]
    reads_tokens, further_extractors = False, ("regions",)

    @classmethod
    def check(cls, options: Any, several_labels_in: Path | None = None) -> None:
        """It has no encoder or head to choose."""

    @property
    def needs(self) -> tuple[str, ...]:
        return self.task.inputs[0], NODES, BOXES

    def set_weights(self, weights: Weights) -> None:
        self._build(len(weights["nodes.centre"]))
        super().set_weights(weights)

    def fit(self, samples: Samples) -> None:
        if NODES not in self.task.inputs:
            raise ActsureError(
                "The method region-graphs finds objects in video, and this data has .npy files or poses. "
                "Train on the videos alone, or choose another --method, such as ghrm."
            )
        options, features, device = self.options, samples.features, training_device(self.options.device)
        nodes = [_windows(item, NODES).flatten(0, 2) for item in features]
        self._build(nodes[0].shape[1])
        self.nodes.fit(nodes)
        self.whole.fit(self._means(features).split(1))
        self.to(device).train()
        optimiser = make_optimiser([{"params": self.parameters()}], options)
        targets = torch.from_numpy(samples.targets).float()
        loss_of = F.binary_cross_entropy_with_logits if self.task.multilabel else F.cross_entropy

        def losses(epoch: int) -> Iterator[Tensor]:
            for index, batch in enumerate(batches := shuffled_batches(len(features), options.batch_size)):
                follow_schedule(optimiser, epoch + index / len(batches), options)
                logits = self._logits([features[each] for each in batch.tolist()])
                check_finite(loss := loss_of(logits, targets[batch].to(device)), epoch, options)
                yield loss

        with seeded(options.seed), memory_reported("Lower batch_size, max_windows or hidden_width."):
            for epoch in range(options.epochs):
                descend(optimiser, losses(epoch), options.max_gradient_norm)
        self.cpu().eval()

    @torch.no_grad()
    def score(self, features: Sequence[Features]) -> RawScores:
        size = self.options.batch_size
        logits = np.concatenate([self._logits(features[k : k + size]).numpy() for k in range(0, len(features), size)])
        return RawScores(logits, {"head": 1 - as_probabilities(logits, self.task.multilabel).max(axis=1)})

    def _build(self, channels: int) -> None:
        """Only the data, or the weights, tell how wide the detector's map is."""
        with seeded(self.options.seed):
            self.nodes, self.whole = _Standardiser(channels), _Standardiser(self.task.width)
            self.graphs = Graphs(channels, self.options.hidden_width)
            self.classifier = nn.Linear(self.options.hidden_width + self.task.width, len(self.task.classes))
        self.eval()

    def _means(self, features: Sequence[Features]) -> Tensor:
        return torch.from_numpy(bin_means(self.task.main(features))).float()

    def _logits(self, features: Sequence[Features]) -> Tensor:
        """The mean over a video's windows; with several labels the highest, since one window may show each."""
        counts = [len(item[BOXES].rows) // FRAMES for item in features]
        nodes, boxes = (torch.cat([_windows(item, name) for item in features]) for name in (NODES, BOXES))
        whole = self.whole(self._means(features).repeat_interleave(torch.tensor(counts), dim=0))
        both = torch.cat([self.graphs(self.nodes(nodes), boxes.to(whole.device)), whole], dim=1)
        logits = self.classifier(F.dropout(both, _DROPOUT, self.training))
        return torch.stack([own.amax(0) if self.task.multilabel else own.mean(0) for own in logits.split(counts)])


def _windows(features: Features, name: str) -> Tensor:
    return torch.from_numpy(features[name].rows).unflatten(1, (BOXES_A_FRAME, -1)).unflatten(0, (-1, FRAMES))
