"""The heads: what turns an encoder's vector into class probabilities and a novelty."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import brentq
from scipy.special import softmax
from torch import Tensor, nn

from actsure.core.errors import ActsureError, not_one_of
from actsure.core.own_code import GUIDE, import_class, names_code
from actsure.core.settings.networks import HeadSettings
from actsure.nn.evidential import EvidentialHead, Opinion, edl_loss, euc_annealing, euc_loss, small_linear
from actsure.nn.head import Head, HeadAnswer, by_confidence, by_disagreement, cross_entropy, of_classes


# The cross-entropy head, and the same with dropout left on (MC Dropout; Gal and Ghahramani, 2016).
class Softmax(Head):
    def __init__(self, width: int, shape: tuple[int, int], settings: HeadSettings) -> None:
        super().__init__(width, shape, settings)
        self.dropout, self.linear = nn.Dropout(settings.dropout), small_linear(width, self.outputs)

    def logits(self, features: Tensor) -> Tensor:
        return self.linear(self.dropout(features)).unflatten(-1, self.shape)

    def loss(self, features: Tensor, labels: Tensor, progress: float) -> Tensor:
        return cross_entropy(self.logits(features), labels)

    def answer(self, features: Tensor) -> HeadAnswer:
        return by_confidence(self.logits(features))


class McDropout(Softmax):
    def answer(self, features: Tensor) -> HeadAnswer:
        keep = 1 - self.settings.dropout
        masks = torch.rand(self.settings.draws, 1, features.shape[-1], generator=self.fixed_noise()) < keep
        return by_disagreement(self.logits(features * masks.to(features) / keep))


# DEAR's head: Eq. 7, with EUC where its weight is above 0. With several labels, each class has a Beta opinion.
def evidential_head(width: int, outputs: int, settings: HeadSettings) -> EvidentialHead:
    return EvidentialHead(
        width, outputs, dropout=settings.dropout, evidence=settings.evidence, clamp=settings.evidence_clamp
    )


class Evidential(Head):
    def __init__(self, width: int, shape: tuple[int, int], settings: HeadSettings) -> None:
        super().__init__(width, shape, settings)
        self.evidence = evidential_head(width, self.outputs, settings)

    def opinion(self, features: Tensor) -> Opinion:
        return Opinion(self.evidence(features).log_alpha.unflatten(-1, self.shape))

    def loss(self, features: Tensor, labels: Tensor, progress: float) -> Tensor:
        opinion = self.opinion(features)
        calibration = euc_loss(opinion, labels, euc_annealing(progress, self.settings.euc_start))
        return (edl_loss(opinion, labels) + self.settings.euc_weight * calibration).sum(dim=-1)

    def answer(self, features: Tensor) -> HeadAnswer:
        opinion = Opinion(self.opinion(features).log_alpha.double())
        mean, _, between_draws = by_confidence(opinion.log_alpha)
        within_draws = opinion.mutual_information.sum(dim=-1).mean(dim=0)
        novelty = Opinion(of_classes(opinion.log_alpha)).uncertainty.mean(dim=0)
        return HeadAnswer(mean, novelty, within_draws if between_draws is None else within_draws + between_draws)


# OpenMax (Bendale and Boult, CVPR 2016), on pooled features as DEAR uses it.
_EUCLIDEAN_SCALE = 200
_SHIFT = 10_000  # libMR moves the tail's smallest distance here before it fits


class OpenMax(Softmax):
    """The top logits give up a share to an "unknown" logit, the larger the farther the video is from their class.

    Novelty is above 0.5 exactly when that logit wins.
    """

    takes_several_labels = False
    needs_finishing = True
    own_threshold = 0.5
    means: Tensor
    weibull: Tensor

    def __init__(self, width: int, shape: tuple[int, int], settings: HeadSettings) -> None:
        super().__init__(width, shape, settings)
        self.register_buffer("means", torch.zeros(self.outputs, width))
        # For each class: the tail's smallest distance, and the Weibull's shape and log scale.
        self.register_buffer("weibull", torch.ones(self.outputs, 3, dtype=torch.float64))

    def finish(self, features: Tensor, labels: Tensor) -> None:
        labels, answers = labels[:, 0], self.logits(features)[:, 0].argmax(dim=-1)
        for k in range(self.outputs):
            right = (labels == k) & (answers == k)
            members = features[right if right.any() else labels == k]
            self.means[k] = members.mean(dim=0)
            tail = self._distances(members)[:, k].sort().values[-self.settings.openmax_tail :].cpu().numpy()
            self.weibull[k] = torch.tensor([tail[0], *fit_weibull(tail - tail[0] + _SHIFT)])

    def answer(self, features: Tensor) -> HeadAnswer:
        draws = self.logits(features)
        logits = draws.mean(dim=0)[:, 0].double()
        start, shape, log_scale = self.weibull.T
        shifted = (self._distances(features.mean(dim=0)) - start + _SHIFT).clamp(min=1e-9)
        outlying = -torch.expm1(-torch.exp(shape * (shifted.log() - log_scale)))  # the Weibull's CDF
        rank = logits.argsort(dim=-1, descending=True).argsort(dim=-1)
        given_up = logits * outlying * (1 - rank / self.settings.openmax_rank).clamp(min=0)
        lead = given_up.sum(dim=-1) - (logits - given_up).amax(dim=-1)
        return by_confidence(draws)._replace(novelty=lead.sigmoid())

    def _distances(self, features: Tensor) -> Tensor:
        features, means = features.double(), self.means.double()
        return torch.cdist(features, means) / _EUCLIDEAN_SCALE + 1 - F.normalize(features) @ F.normalize(means).T


def fit_weibull(values: np.ndarray) -> tuple[float, float]:
    """The shape and log scale of most likelihood. Solved in logarithms: shapes near 1e5 overflow scipy's fit."""
    largest = np.log(values.max())
    logs = np.log(values) - largest

    def slope(log_shape: float) -> float:
        return float(np.exp(-log_shape) + logs.mean() - softmax(np.exp(log_shape) * logs) @ logs)

    shape = np.exp(brentq(slope, -10, 20) if slope(20) < 0 else 20)  # equal values give a step
    return float(shape), float(largest + np.log(np.exp(shape * logs).mean()) / shape)


# A Bayesian last layer, trained by Bayes by backprop (Blundell et al., 2015): DEAR's "BNN SVI".
_TRAINING_DRAWS = 2
_COMPLEXITY_WEIGHT = 1e-6
_PRIOR_LOG_SIGMAS = (0.0, -6.0)  # an even mixture of two Gaussians


class Bayesian(Head):
    def __init__(self, width: int, shape: tuple[int, int], settings: HeadSettings) -> None:
        super().__init__(width, shape, settings)
        # The last row is the bias.
        self.mean = nn.Parameter(torch.empty(width + 1, self.outputs).uniform_(-0.2, 0.2))
        self.rho = nn.Parameter(torch.empty(width + 1, self.outputs).uniform_(-5, -4))

    def loss(self, features: Tensor, labels: Tensor, progress: float) -> Tensor:
        noise = torch.randn(_TRAINING_DRAWS, *self.mean.shape, device=self.mean.device)
        weights = self._weights(noise)
        log_posterior = -F.softplus(self.rho).log() - noise.square() / 2
        wide, narrow = (-log_sigma - (weights / math.exp(log_sigma)).square() / 2 for log_sigma in _PRIOR_LOG_SIGMAS)
        complexity = (log_posterior - torch.logaddexp(narrow, wide) + math.log(2)).sum() / _TRAINING_DRAWS
        expected = torch.stack([cross_entropy(logits, labels) for logits in self._logits(features, weights)]).mean(
            dim=0
        )
        return expected + _COMPLEXITY_WEIGHT * complexity

    def answer(self, features: Tensor) -> HeadAnswer:
        noise = torch.randn(self.settings.draws, *self.mean.shape, generator=self.fixed_noise())
        return by_disagreement(self._logits(features, self._weights(noise.to(self.mean))))

    def _weights(self, noise: Tensor) -> Tensor:
        return self.mean + F.softplus(self.rho) * noise

    def _logits(self, features: Tensor, weights: Tensor) -> Tensor:
        return (features @ weights[:, :-1] + weights[:, -1:]).unflatten(-1, self.shape)


# Reciprocal point learning (RPL; Chen et al., ECCV 2020).
_RADIUS_WEIGHT = 0.1


class ReciprocalPoints(Head):
    """Each class has a point that stands for everything else. The farther from it, the likelier the class."""

    takes_several_labels = False

    def __init__(self, width: int, shape: tuple[int, int], settings: HeadSettings) -> None:
        super().__init__(width, shape, settings)
        self.dropout = nn.Dropout(settings.dropout)
        self.points = nn.Parameter(0.1 * torch.randn(self.outputs, width))
        self.radius = nn.Parameter(torch.zeros(()))

    def distances(self, features: Tensor) -> Tensor:
        """Mean squared differences, (..., 1, classes)."""
        return (features[..., None, None, :] - self.points).square().mean(dim=-1)

    def loss(self, features: Tensor, labels: Tensor, progress: float) -> Tensor:
        distances = self.distances(self.dropout(features))
        own = distances[:, 0].gather(-1, labels)[:, 0]
        return cross_entropy(distances, labels) + _RADIUS_WEIGHT * (own - self.radius).square()

    def answer(self, features: Tensor) -> HeadAnswer:
        return by_confidence(self.distances(features))


HEADS: dict[str, type[Head]] = {
    "softmax": Softmax,
    "evidential": Evidential,
    "openmax": OpenMax,
    "mc-dropout": McDropout,
    "bnn": Bayesian,
    "rpl": ReciprocalPoints,
}


def find_head(name: str) -> type[Head]:
    """A row of the table, or a researcher's own class, which this imports."""
    if name in HEADS:
        return HEADS[name]
    if not names_code(name):
        raise not_one_of("head", name, [*HEADS, "package.module:Name"])
    head = import_class(name, Head, "actsure.nn.Head")
    if lacking := [method for method in ("loss", "answer") if getattr(head, method) is getattr(Head, method)]:
        raise ActsureError(f"The head {name} has no {' or '.join(lacking)}. Write it as {GUIDE} shows.")
    return head
