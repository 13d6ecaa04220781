"""A temporal encoder under a head, and the loss that trains them."""

from functools import partial

import torch
from torch import Tensor, nn

from actsure.core.errors import ActsureError
from actsure.core.own_code import GUIDE
from actsure.core.settings.networks import EncoderSettings, HeadSettings, NetworkOptions
from actsure.methods.base import Task
from actsure.methods.papers.encoders import stretch
from actsure.methods.papers.heads import evidential_head, find_head
from actsure.methods.papers.rivals import ENCODERS
from actsure.nn.debiasing import ContrastiveDebiasing
from actsure.nn.head import HeadAnswer


class Network(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, task: Task, options: NetworkOptions) -> None:
        super().__init__()
        # These standardise frozen features. Under fine-tuning the features move, so they stay at 0 and 1.
        self.register_buffer("centre", torch.zeros(task.width))
        self.register_buffer("spread", torch.ones(task.width))
        self.encoder = ENCODERS[options.encoder](task.width, options.only(EncoderSettings))
        self.head = find_head(options.head)(
            self.encoder.width,
            (len(task.classes), 2) if task.multilabel else (1, len(task.classes)),
            options.only(HeadSettings),
        )
        self.multilabel = task.multilabel

    def embed(self, rows: Tensor, mask: Tensor) -> Tensor:
        return self.encoder.embed((rows - self.centre) / self.spread, mask)

    def features(self, rows: Tensor, mask: Tensor) -> Tensor:
        """What the head answers from, (draws, batch, width)."""
        return self.encoder.draw(self.embed(rows, mask), mask)

    def answer(self, rows: Tensor, mask: Tensor) -> HeadAnswer:
        return self.answer_from(self.features(rows, mask))

    def answer_from(self, features: Tensor) -> HeadAnswer:
        """The head may be a researcher's own, and a wrong shape would broadcast into wrong answers."""
        answer, batch = self.head.answer(features), features.shape[1]
        shapes = [(batch, *self.head.shape), (batch,), (batch,)]
        if not isinstance(answer, HeadAnswer) or any(
            each is not None and each.shape != shape for each, shape in zip(answer, shapes, strict=True)
        ):
            raise ActsureError(
                f"{type(self.head).__name__}.answer must give an actsure.nn.HeadAnswer, with log_probabilities of "
                f"shape {shapes[0]} and novelty of shape {shapes[1]} for this batch. Write it as {GUIDE} shows."
            )
        return answer

    def labels(self, targets: Tensor) -> Tensor:
        """bool (batch, classes) -> the true option of each of the head's questions, (batch, questions)"""
        return 1 - targets.long() if self.multilabel else targets.int().argmax(dim=-1, keepdim=True)

    def logits(self, log_probabilities: Tensor) -> Tensor:
        """(..., questions, options) -> (..., classes)"""
        return (
            log_probabilities[..., 0] - log_probabilities[..., 1] if self.multilabel else log_probabilities[..., 0, :]
        )


class Objective(nn.Module):
    """The head's loss plus CED's (DEAR's supplement, Eq. 8). CED lives here, so no trained model carries it."""

    def __init__(self, network: Network, options: NetworkOptions, map_channels: int | None = None) -> None:
        """With `map_channels`, CED reads a backbone's maps; without, the encoder's steps."""
        super().__init__()
        self.network, self.options = network, options
        self.debiasing = None
        if options.ced_weight:
            self.debiasing = ContrastiveDebiasing(
                map_channels or network.encoder.step_width,
                network.head.outputs,
                width=options.ced_width,
                spatial=map_channels is not None,
                hsic_weight=options.hsic_weight,
                head=partial(evidential_head, settings=options),
            )

    def forward(
        self,
        rows: Tensor,
        mask: Tensor,
        targets: Tensor,
        *,
        epoch: int,
        step: int,
        maps: Tensor | None = None,
        weights: Tensor | float = 1.0,
    ) -> Tensor:
        """The mean loss of a batch. `step` counts batches from the start of training."""
        steps, labels = self.network.embed(rows, mask), self.network.labels(targets)
        features, penalty = self.network.encoder.pool_with_penalty(steps, mask)
        loss = (weights * self.network.head.loss(features, labels, epoch / self.options.epochs)).mean() + penalty
        if self.debiasing is None:
            return loss
        if maps is None:
            maps = stretch(steps, mask, steps.shape[1]).mT[..., None, None]
        terms = self.debiasing(maps, labels[:, 0])
        return loss + self.options.ced_weight * (sum(terms) if self.options.ced_mode == "joint" else terms[step % 2])
