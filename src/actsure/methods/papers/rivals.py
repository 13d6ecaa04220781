"""The encoders of UGPT's rivals, and the table of all encoders."""

import math
from itertools import combinations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from actsure.core.settings.networks import EncoderSettings
from actsure.methods.papers.encoders import (
    Conv,
    Lstm,
    ProbabilisticTransformer,
    Projecting,
    TemporalEncoder,
    Transformer,
    classifier_layer,
    masked_mean,
    stretch,
)
from actsure.methods.papers.ghrm import Ghrm

# ActionVLAD (Girdhar et al., CVPR 2017). It ignores order, so it tells whether order matters in your data.
_ANCHORS = 16  # the paper's 64 suit 100 times the features that a pooled sequence has
_SHARPNESS = 10.0


class ActionVlad(Projecting):
    def __init__(self, width: int, settings: EncoderSettings) -> None:
        super().__init__(width, settings)
        self.anchors = nn.Parameter(F.normalize(torch.randn(_ANCHORS, self.step_width)))
        self.assignment = nn.Linear(self.step_width, _ANCHORS)
        self.width, self.seed = _ANCHORS * self.step_width, settings.seed

    @torch.no_grad()
    def start_from(self, steps: Tensor) -> None:
        """Anchors from k-means, and an assignment that starts as a softmax of the distances to them."""
        from sklearn.cluster import KMeans

        points = F.normalize(steps).unique(dim=0)
        found = KMeans(min(_ANCHORS, len(points)), n_init=1, random_state=self.seed).fit(points.numpy())
        self.anchors[: found.n_clusters] = torch.from_numpy(found.cluster_centers_)
        self.assignment.weight.copy_(2 * _SHARPNESS * self.anchors)
        self.assignment.bias.copy_(-_SHARPNESS * self.anchors.square().sum(dim=1))

    def pool(self, steps: Tensor, mask: Tensor) -> Tensor:
        x = F.normalize(steps, dim=-1)
        shares = self.assignment(x).softmax(dim=-1) * mask[..., None]  # (batch, steps, anchors)
        residuals = shares.mT @ x - shares.sum(dim=1)[..., None] * self.anchors
        # Of unit variance, not unit length, as the heads expect.
        return F.normalize(F.normalize(residuals, dim=-1).flatten(1)) * math.sqrt(self.width)


# The multi-scale temporal relation network (Zhou et al., ECCV 2018).
_SEGMENTS = 8
_TUPLES = 3


class RelationNetwork(Projecting):
    """An MLP for each size of ordered tuple. Their last layers lie side by side in the head, which sums them."""

    def __init__(self, width: int, settings: EncoderSettings) -> None:
        super().__init__(width, settings)
        sizes = range(2, _SEGMENTS + 1)
        self.tuples = [torch.tensor(list(combinations(range(_SEGMENTS), size))) for size in sizes]
        self.relations = nn.ModuleList(nn.Linear(size * self.step_width, self.step_width) for size in sizes)
        self.width = len(sizes) * self.step_width

    def pool(self, steps: Tensor, mask: Tensor) -> Tensor:
        x, scales = stretch(steps, mask, _SEGMENTS).relu(), []
        for tuples, relation in zip(self.tuples, self.relations, strict=True):
            # Training draws a few tuples; an answer averages them all, so that it does not vary.
            chosen = tuples[torch.randperm(len(tuples))[:_TUPLES]] if self.training else tuples
            scales.append(relation(x[:, chosen].flatten(2)).relu().mean(dim=1))
        return torch.cat(scales, dim=1)


# Non-local blocks in their embedded Gaussian form (Wang et al., CVPR 2018).
class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.theta_phi_g, self.out = nn.Linear(width, 3 * (width // 2)), nn.Linear(width // 2, width)
        self.norm = nn.LayerNorm(width)  # where the paper has batch norm, which padding would disturb
        nn.init.zeros_(self.norm.weight)  # the block starts as the identity

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        theta, phi, g = self.theta_phi_g(x).chunk(3, dim=-1)
        return x + self.norm(self.out(F.scaled_dot_product_attention(theta, phi, g, mask[:, None], scale=1)))


class NonLocal(Projecting):
    def __init__(self, width: int, settings: EncoderSettings) -> None:
        super().__init__(width, settings)
        self.blocks = nn.ModuleList(_Block(self.width) for _ in range(settings.layers))

    def pool(self, steps: Tensor, mask: Tensor) -> Tensor:
        for block in self.blocks:
            steps = block(steps, mask)
        return masked_mean(steps, mask)


# Timeception (Hussein, Gavves and Smeulders, CVPR 2019): grouped temporal convolutions at several scales.
_GROUPS = 8
_KERNELS = (3, 5, 7)
_BRANCHES = len(_KERNELS) + 2  # with a plain one and a max-pooled one


class _Layer(nn.Module):
    """Widens the channels by about a quarter, and halves the time."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        branch = _GROUPS * max(1, int(1.25 * channels / (_BRANCHES * _GROUPS)))
        self.channels = _BRANCHES * branch
        self.reduce = nn.ModuleList(nn.Conv1d(channels, branch, 1, groups=_GROUPS) for _ in range(_BRANCHES))
        self.temporal = nn.ModuleList(
            [
                nn.Identity(),
                *(nn.Conv1d(branch, branch, size, padding="same", groups=branch) for size in _KERNELS),
                nn.Sequential(nn.ReplicationPad1d((0, 1)), nn.MaxPool1d(2, stride=1)),
            ]
        )
        self.norm = nn.BatchNorm1d(self.channels)

    def forward(self, x: Tensor) -> Tensor:
        branches = [temporal(reduce(x)) for reduce, temporal in zip(self.reduce, self.temporal, strict=True)]
        grouped = torch.cat([branch.unflatten(1, (_GROUPS, -1)) for branch in branches], dim=2)
        shuffled = grouped.transpose(1, 2).flatten(1, 2)  # so that the next layer's groups mix these
        return F.max_pool1d(self.norm(shuffled).relu(), 2, ceil_mode=True)


class Timeception(Projecting):
    def __init__(self, width: int, settings: EncoderSettings) -> None:
        super().__init__(
            width, settings.model_copy(update={"hidden_width": _GROUPS * math.ceil(settings.hidden_width / _GROUPS)})
        )
        self.length, self.layers, channels = settings.max_steps, nn.Sequential(), self.width
        for _ in range(settings.layers):
            self.layers.append(layer := _Layer(channels))
            channels = layer.channels
        self.classifier = classifier_layer(channels, self.width)

    def pool(self, steps: Tensor, mask: Tensor) -> Tensor:
        return self.classifier(self.layers(stretch(steps, mask, self.length).mT).amax(dim=-1))


# VideoGraph (Hussein, Gavves and Smeulders, 2019): steps attend to learnt nodes, then convolutions relate both.
_NODES = 32  # the paper's 128 are too slow for a CPU
_NODE_POOL = 4


def _graph_layer(width: int) -> nn.Module:
    """Over (batch, width, nodes, steps)."""
    return nn.Sequential(
        nn.Conv2d(width, width, 1),
        nn.Conv2d(width, width, (1, 7), padding="same", groups=width),
        nn.Conv2d(width, width, (7, 1), padding="same", groups=width),
        nn.BatchNorm2d(width),
        nn.LeakyReLU(0.2),
        nn.MaxPool2d(3, ceil_mode=True),
    )


class VideoGraph(Projecting):
    nodes: Tensor

    def __init__(self, width: int, settings: EncoderSettings) -> None:
        super().__init__(width, settings)
        self.length = settings.max_steps
        self.register_buffer("nodes", torch.randn(_NODES, self.width))  # fixed; the map to keys learns
        self.to_keys = nn.Linear(self.width, self.width)
        self.step_norm, self.score_norm = nn.BatchNorm1d(self.width), nn.BatchNorm1d(_NODES)
        self.graph = nn.Sequential(_graph_layer(self.width), _graph_layer(self.width))
        self.classifier = classifier_layer(self.width, self.width)

    def pool(self, steps: Tensor, mask: Tensor) -> Tensor:
        x = F.leaky_relu(self.step_norm(stretch(steps, mask, self.length).mT), 0.2)  # (batch, width, steps)
        scores = F.leaky_relu(self.score_norm(self.to_keys(self.nodes) @ x), 0.2)  # (batch, nodes, steps)
        graph = F.leaky_relu(scores[:, None] * self.nodes.T[..., None], 0.2)  # (batch, width, nodes, steps)
        graph = self.graph(graph.unflatten(2, (-1, _NODE_POOL)).mean(dim=3))
        return self.classifier(graph.mean(dim=2).amax(dim=-1))


ENCODERS: dict[str, type[TemporalEncoder]] = {
    "mean": TemporalEncoder,
    "conv": Conv,
    "probabilistic": ProbabilisticTransformer,
    "transformer": Transformer,
    "timeception": Timeception,
    "videograph": VideoGraph,
    "ghrm": Ghrm,
    "actionvlad": ActionVlad,
    "trn": RelationNetwork,
    "non-local": NonLocal,
    "lstm": Lstm,
}
