"""What every head is.

A head answers questions, each with several options, so its logits are (..., questions, options). One label a video
is one question with an option for each class. Several labels are a yes-or-no question for each class.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from actsure.core.settings.networks import HeadSettings
from actsure.nn.attention import mutual_information


class HeadAnswer(NamedTuple):
    log_probabilities: Tensor  # (batch, questions, options)
    novelty: Tensor  # (batch,)
    epistemic: Tensor | None = None  # (batch,)


class Head(nn.Module):
    """A subclass gives `loss` and `answer`. `shape` is (questions, options), and `outputs` is their product."""

    takes_several_labels = True
    needs_finishing = False
    # Where the method's own paper decides "unknown" with no threshold from data, the novelty at which it does.
    own_threshold: float | None = None

    def __init__(self, width: int, shape: tuple[int, int], settings: HeadSettings) -> None:
        super().__init__()
        self.shape, self.outputs, self.settings = shape, shape[0] * shape[1], settings

    def loss(self, features: Tensor, labels: Tensor, progress: float) -> Tensor:
        """(batch, width), the true options (batch, questions), epoch / epochs -> (batch,)"""
        raise NotImplementedError

    def answer(self, features: Tensor) -> HeadAnswer:
        """Features are (draws, batch, width); a deterministic encoder gives one draw."""
        raise NotImplementedError

    def finish(self, features: Tensor, labels: Tensor) -> None:
        """Learn whatever is fitted after training, from the training set's features."""

    def fixed_noise(self) -> torch.Generator:
        """The same draws for every video, so that an answer depends on neither the run nor the batch."""
        return torch.Generator().manual_seed(self.settings.seed)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return -logits.float().log_softmax(dim=-1).gather(-1, labels[..., None]).sum(dim=(1, 2))


def by_confidence(logits: Tensor) -> HeadAnswer:
    """Average the draws (UGPT, Eq. 6); novelty is 1 less the largest class probability.

    Logits are (draws, batch, questions, options).
    """
    each = logits.double().log_softmax(dim=-1)
    mean = each.logsumexp(dim=0) - math.log(len(each))
    epistemic = mutual_information(each.exp()).sum(dim=-1) if len(each) > 1 else None
    return HeadAnswer(mean, -torch.expm1(of_classes(mean).amax(dim=-1)), epistemic)


def by_disagreement(logits: Tensor) -> HeadAnswer:
    """The same, with the draws' mutual information (BALD) as novelty."""
    answer = by_confidence(logits)
    assert answer.epistemic is not None
    return answer._replace(novelty=answer.epistemic)


def of_classes(values: Tensor) -> Tensor:
    """(..., questions, options) -> (..., classes): each class's own option, or its yes."""
    return values[..., 0, :] if values.shape[-2] == 1 else values[..., 0]
