"""Tokens from a trained localiser: MS-TCN finds the steps, and each is pooled into one token."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from actsure.core.errors import ActsureError
from actsure.core.results import Segment
from actsure.core.settings.networks import NetworkOptions, OptimiserSettings, TokenSettings
from actsure.engines.hardware import training_device
from actsure.features.series import Series
from actsure.methods.base import UNLABELLED, Samples, Task
from actsure.methods.optimising import descend, follow_schedule, make_optimiser, memory_reported, seeded
from actsure.methods.papers.adaptation import Adaptation
from actsure.methods.papers.batches import as_sequences, centre_and_spread, in_order, pad, shuffled_batches
from actsure.methods.papers.tokens import Tokeniser, as_segments
from actsure.nn.mstcn import MsTcn, layers_for, segmentation_loss

_BATCH_SIZE = 8
_LEARNING_RATE = 2e-3


class Localiser(Tokeniser):
    centre: Tensor
    spread: Tensor

    def __init__(self, task: Task, options: NetworkOptions) -> None:
        super().__init__()
        self.task, self.names, self.options = task, (None, *task.steps), options
        self.register_buffer("centre", torch.zeros(task.width))
        self.register_buffer("spread", torch.ones(task.width))
        self.network = MsTcn(task.width, len(self.names), layers=layers_for(options.max_steps))

    def fit(self, samples: Samples) -> None:
        """Train on the videos with step labels, and adapt to those without."""
        has_steps = np.array([labels[0] != UNLABELLED for labels in samples.step_labels])
        if not has_steps.any():
            raise ActsureError(
                "All videos with step labels fell into one held-out fold, which leaves the localiser none to learn "
                "from. Label steps in more groups, or set threshold_from=training."
            )
        source = samples.take(np.flatnonzero(has_steps))
        target = [*samples.take(np.flatnonzero(~has_steps)).features, *samples.unlabelled]
        self.centre, self.spread = centre_and_spread(as_sequences(self.task.main(samples.features)))
        with seeded(self.options.seed), memory_reported("Lower max_steps."):
            self._train(
                as_sequences(self.task.main(source.features)), source.step_labels, as_sequences(self.task.main(target))
            )

    @torch.no_grad()
    def tokens(self, sequences: Sequence[Series]) -> list[Tensor]:
        batches = in_order(as_sequences(sequences), _BATCH_SIZE, self.centre.device)
        return [tokens.cpu() for rows, mask in batches for tokens in _pool(rows, self._logits(rows, mask), mask)]

    def tokens_with_loss(self, samples: Samples) -> tuple[list[Tensor], Tensor]:
        """For joint fine-tuning: tokens that pass a gradient back, and the loss on whatever step labels there are."""
        rows, mask = pad(as_sequences(self.task.main(samples.features)), self.centre.device)
        logits, labels = self._logits(rows, mask), self._padded(samples.step_labels)
        return _pool(rows, logits, mask), segmentation_loss(logits, labels, labels != UNLABELLED)

    @torch.no_grad()
    def find_steps(self, video: str, sequence: Series) -> tuple[Segment, ...]:
        confidence, labels = self._logits(*pad(as_sequences([sequence])))[-1, 0].softmax(dim=-1).max(dim=-1)
        return as_segments(video, sequence, labels.numpy(), self.names, confidence.numpy())

    def _logits(self, rows: Tensor, mask: Tensor) -> Tensor:
        return self.network((rows - self.centre) / self.spread, mask)

    def _padded(self, labels: Sequence[np.ndarray]) -> Tensor:
        padded = pad_sequence(list(map(torch.from_numpy, labels)), batch_first=True, padding_value=UNLABELLED)
        return padded.to(self.centre.device)

    def _train(self, source: Sequence[Tensor], labels: Sequence[np.ndarray], target: Sequence[Tensor]) -> None:
        schedule = OptimiserSettings(
            epochs=self.options.only(TokenSettings).localiser_epochs, learning_rate=_LEARNING_RATE
        )
        adaptation, device = Adaptation(), training_device(self.options.device)
        trained = nn.ModuleList([self, adaptation]).to(device).train()
        optimiser = make_optimiser([{"params": trained.parameters()}], schedule)

        def losses(epoch: int) -> Iterator[Tensor]:
            batches = shuffled_batches(len(source), _BATCH_SIZE)
            for index, batch in enumerate(batches):
                now, true = epoch + index / len(batches), self._padded([labels[video] for video in batch])
                follow_schedule(optimiser, now, schedule)
                others = [target[video] for video in torch.randint(len(target), batch.shape)] if target else []
                rows, mask = pad([source[video] for video in batch] + others, device)
                logits, features = self.network.with_features((rows - self.centre) / self.spread, mask)
                loss = segmentation_loss(logits[:, : len(true), : true.shape[1]], true, true != UNLABELLED)
                yield loss + adaptation(logits, features, mask, now / schedule.epochs) if target else loss

        for epoch in range(schedule.epochs):
            descend(optimiser, losses(epoch), schedule.max_gradient_norm)
        trained.cpu().eval()


def _pool(rows: Tensor, logits: Tensor, mask: Tensor) -> list[Tensor]:
    lengths = mask.sum(dim=1).tolist()
    return [pool_segments(rows[video, :length], logits[-1, video, :length]) for video, length in enumerate(lengths)]


def pool_segments(rows: Tensor, logits: Tensor) -> Tensor:
    """The mean of each run of one likeliest label, each row weighted by its probability of that label.

    The row on either side of a run takes part too, so that a gradient can move its ends.
    (steps, width), (steps, classes) -> (segments, width)
    """
    labels, lengths = logits.argmax(dim=-1).unique_consecutive(return_counts=True)
    ends, times = lengths.cumsum(dim=0)[:, None], torch.arange(len(rows), device=rows.device)
    near = (times >= ends - lengths[:, None] - 1) & (times <= ends)  # (segments, steps)
    weights = logits.softmax(dim=-1).T[labels] * near
    return (weights / weights.sum(dim=-1, keepdim=True)) @ rows
