"""Temporal fields (Sigurdsson et al., CVPR 2017): a CRF that joins all of a video's frames, and a hidden intent.

    S(x, g) = sum_t u_t[x_t] + sum_t H_t[x_t, g] + sum_{s<t} k_st mu[x_s, x_t]

Whole videos fit in a batch here, so it is trained synchronously. Tensors are (batch, frames, states) unless they say.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from actsure.calibration.scores import RawScores
from actsure.core.settings.networks import FieldOptions
from actsure.engines.hardware import training_device
from actsure.features.series import Features
from actsure.methods.base import Samples, Task
from actsure.methods.optimising import check_finite, descend, follow_schedule, make_optimiser, seeded
from actsure.methods.papers.base import TorchMethod
from actsure.methods.papers.batches import centre_and_spread, pad, shuffled_batches
from actsure.metrics.segments import runs

_PROGRESS, _HIDDEN, _DROPOUT, _PASSES = 3, 100, 0.5, 10
_FIELD_WINDOWS = 32  # of a recording, which share an intent
_INTENT_SCALE, _MU_BOOST = 0.1, 10.0


@dataclass(frozen=True)
class Field:
    unary: Tensor  # u
    intent: Tensor  # H, (batch, frames, states, intents)
    nearness: Tensor  # k_st where s < t, and else 0, (batch, frames, frames)
    mu: Tensor  # (the earlier frame's state, the later one's)
    mask: Tensor  # (batch, frames)

    def score(self, states: Tensor) -> Tensor:
        """S for each intent, in the mean over independent frames with these probabilities. -> (batch, intents)"""
        pairs = (self.nearness * (states @ self.mu @ states.mT)).sum(dim=(1, 2))
        return ((self.unary * states).sum(dim=(1, 2)) + pairs)[:, None] + self._by_intent(states)

    def bound(self, states: Tensor, intents: Tensor) -> Tensor:
        """F = E[S] + entropies, which is at most log Z. -> (batch,)"""
        entropies = torch.special.entr(states).sum(dim=(1, 2)) + torch.special.entr(intents).sum(dim=1)
        return (self.score(states) * intents).sum(dim=1) + entropies

    @torch.no_grad()
    def mean_field(self, passes: int = _PASSES) -> tuple[Tensor, Tensor]:
        """Q and R. All frames move at once, by half a step so that they do not swing."""
        states = self.unary.softmax(dim=2) * self.mask[..., None]
        for _ in range(passes):
            intents = self._by_intent(states).softmax(dim=1)
            past, future = self.nearness.mT @ states, self.nearness @ states
            logits = (
                self.unary + (self.intent @ intents[:, None, :, None])[..., 0] + past @ self.mu + future @ self.mu.T
            )
            states = (states + logits.softmax(dim=2) * self.mask[..., None]) / 2
        return states, self._by_intent(states).softmax(dim=1)

    def _by_intent(self, states: Tensor) -> Tensor:
        return torch.einsum("btx,btxg->bg", states, self.intent)


def nearness(seconds: Tensor, mask: Tensor, sigma_seconds: float) -> Tensor:
    gaussian = torch.exp(-((seconds[:, :, None] - seconds[:, None]) ** 2) / (2 * sigma_seconds**2))
    return (gaussian * mask[:, :, None] * mask[:, None]).triu(1)


class _Video(NamedTuple):
    rows: Tensor  # (frames, width)
    seconds: Tensor  # (frames,)
    samples: range  # the one clip that it is, or its windows


class TemporalFields(TorchMethod):
    """A state is a class; with intervals, also the third of its bout. Several labels share a frame's probability."""

    options: FieldOptions  # type: ignore[assignment]
    reads_tokens = False
    centre: Tensor
    spread: Tensor

    def __init__(self, task: Task, options: Any) -> None:
        super().__init__(task, options)
        self._thirds = _PROGRESS if task.timed else 1
        states = len(task.classes) * self._thirds
        self.register_buffer("centre", torch.zeros(task.width))
        self.register_buffer("spread", torch.ones(task.width))
        with seeded(options.seed):
            self.unary = nn.Linear(task.width, states)
            self.intent = nn.Sequential(
                nn.Linear(task.width, _HIDDEN),
                nn.ReLU(),
                nn.Dropout(_DROPOUT),
                nn.Linear(_HIDDEN, states * options.intents),
            )
        self.mu = nn.Parameter(torch.zeros(states, states))
        self.eval()

    @classmethod
    def check(cls, options: Any, several_labels_in: Path | None = None) -> None:
        """It has no encoder or head to choose."""

    def fit(self, samples: Samples) -> None:
        options, videos = self.options, self._videos(samples.features)
        states, device = self._states(samples.targets, videos), training_device(options.device)
        self.centre, self.spread = centre_and_spread([video.rows for video in videos])
        networks = chain(self.unary.parameters(), self.intent.parameters())
        self.to(device).train()
        optimiser = make_optimiser([{"params": networks}, {"params": [self.mu], "boost": _MU_BOOST}], options)

        def losses(epoch: int) -> Iterator[Tensor]:
            for index, batch in enumerate(batches := shuffled_batches(len(videos), options.batch_size)):
                follow_schedule(optimiser, epoch + index / len(batches), options)
                field = self._field([videos[each] for each in batch.tolist()])
                truth = pad([states[each] for each in batch.tolist()], device)[0]
                joint = field.bound(*field.mean_field()) - field.score(truth).logsumexp(dim=1)
                # The bound can be cheated, so the frames must also do well alone, as in the authors' later version.
                alone = -(truth * field.unary.log_softmax(dim=2)).sum(dim=(1, 2))
                check_finite(loss := ((joint + alone) / field.mask.sum(dim=1)).mean(), epoch, options)
                yield loss

        with seeded(options.seed):
            for epoch in range(options.epochs):
                descend(optimiser, losses(epoch), options.max_gradient_norm)
        self.cpu().eval()

    @torch.no_grad()
    def score(self, features: Sequence[Features]) -> RawScores:
        videos, size, found = self._videos(features), self.options.batch_size, []
        for batch in (videos[first : first + size] for first in range(0, len(videos), size)):
            classes = self._field(batch).mean_field()[0].unflatten(2, (-1, self._thirds)).sum(dim=3)
            for video, padded in zip(batch, classes, strict=True):
                own = padded[: len(video.rows)]
                found.append(own if self.task.timed else (own.amax(0) if self.task.multilabel else own.mean(0))[None])
        probabilities = torch.cat(found).clamp(1e-6, 1 - 1e-6)
        logits = probabilities.logit() if self.task.multilabel else probabilities.log()
        return RawScores(logits.numpy(), {"head": 1 - probabilities.amax(dim=1).numpy()})

    def score_stream(self, chunks: Iterable[Sequence[Features]]) -> Iterator[tuple[Sequence[Features], RawScores]]:
        windows = chain.from_iterable(chunks)
        while own := [*islice(windows, _FIELD_WINDOWS)]:
            yield own, self.score(own)

    def _videos(self, features: Sequence[Features]) -> list[_Video]:
        """A window is one frame of a field, which ends with its recording at the latest."""
        series = self.task.main(features)
        if not self.task.timed:
            return [
                _Video(_tensor(each.rows), _tensor(each.spans.mean(axis=1)), range(k, k + 1))
                for k, each in enumerate(series)
            ]
        seconds, videos = np.array([each.spans[0, 0] for each in series]), []
        for start, stop in runs(np.cumsum(np.diff(seconds, prepend=0) <= 0)):
            for first in range(start, stop, _FIELD_WINDOWS):
                own = range(first, min(first + _FIELD_WINDOWS, stop))
                videos.append(
                    _Video(
                        _tensor(np.stack([series[k].mean() for k in own])), _tensor(seconds[own] - seconds[first]), own
                    )
                )
        return videos

    def _states(self, targets: np.ndarray, videos: Sequence[_Video]) -> list[Tensor]:
        """Each frame's true probabilities. A clip's labels hold for all of its frames."""
        thirds = np.zeros(targets.shape, dtype=int)
        for column, own in enumerate(targets.T if self.task.timed else ()):
            for start, stop in runs(own):
                thirds[start:stop, column] = _PROGRESS * (np.arange(stop - start) + 0.5) // (stop - start)
        shares = _tensor(targets / targets.sum(axis=1, keepdims=True).clip(min=1))
        states = (F.one_hot(torch.from_numpy(thirds), self._thirds) * shares[..., None]).flatten(1)
        return [states[video.samples.start : video.samples.stop].expand(len(video.rows), -1) for video in videos]

    def _field(self, videos: Sequence[_Video]) -> Field:
        rows, mask = pad([video.rows for video in videos], self.mu.device)
        rows = F.dropout((rows - self.centre) / self.spread, _DROPOUT, self.training)
        near = nearness(pad([video.seconds for video in videos], self.mu.device)[0], mask, self.options.sigma_seconds)
        # A frame's messages add up to at most 1, however many neighbours it has.
        near = near / (near + near.mT).sum(dim=2).amax(dim=1).clamp(min=1)[:, None, None]
        intent = _INTENT_SCALE * self.intent(rows).unflatten(2, (-1, self.options.intents))
        return Field(self.unary(rows), intent, near, self.mu, mask)


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(np.asarray(array, dtype=np.float32))
