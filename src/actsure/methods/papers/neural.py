"""A network trained on frozen features: every method of one encoder and one head."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from actsure.calibration.scores import RawScores
from actsure.core.results import Segment
from actsure.core.settings.networks import NetworkOptions, TokenSettings
from actsure.engines.hardware import training_device
from actsure.features.series import Features
from actsure.methods.base import Samples, Task
from actsure.methods.optimising import check_finite, descend, follow_schedule, make_optimiser, memory_reported, seeded
from actsure.methods.papers.base import TorchMethod
from actsure.methods.papers.batches import centre_and_spread, drop_steps, in_order, pad, shuffled_batches
from actsure.methods.papers.localiser import Localiser
from actsure.methods.papers.network import Network, Objective
from actsure.methods.papers.tokens import Segmenter, Tokeniser

_STARTING_SAMPLES = 128
_WEIGHINGS = 3
_JOINT_BOOST = 0.1  # the localiser is already trained, so it moves more slowly than the classifier


class Neural(TorchMethod):
    def __init__(self, task: Task, options: NetworkOptions) -> None:
        super().__init__(task, options)
        with seeded(options.seed):
            self.network = Network(task, options)
            self.tokeniser = _tokeniser(task, options)
        self.own_threshold = self.network.head.own_threshold
        self.eval()

    def fit(self, samples: Samples) -> None:
        self.tokeniser.fit(samples)
        self.fit_network(samples)

    def fit_network(self, samples: Samples, weigh: Callable[[], np.ndarray] | None = None) -> None:
        """`weigh` gives each sample's weight. It is asked a few times, so it can follow what has been learnt."""
        sequences = self.tokeniser.tokens(self.task.main(samples.features))
        is_joint = self.options.only(TokenSettings).joint_finetuning
        joint = self.tokeniser if isinstance(self.tokeniser, Localiser) and is_joint else None
        with seeded(self.options.seed), memory_reported("Lower batch_size, max_steps, hidden_width or ced_width."):
            self.network.centre, self.network.spread = centre_and_spread(sequences)
            rows, mask = pad([sequences[index] for index in torch.randperm(len(sequences))[:_STARTING_SAMPLES]])
            self.network.encoder.start_from(self.network.embed(rows, mask)[mask].detach())
            _train(Objective(self.network, self.options), samples, sequences, weigh, joint)
        self.finish(samples)

    @torch.no_grad()
    def finish(self, samples: Samples) -> None:
        if self.network.head.needs_finishing:
            features = torch.cat(
                [self.network.features(*batch).mean(dim=0) for batch in self._batches(samples.features)]
            )
            self.network.head.finish(features, self.network.labels(torch.from_numpy(samples.targets)))

    @torch.no_grad()
    def score(self, features: Sequence[Features]) -> RawScores:
        batches = []
        for batch in self._batches(features):
            log_probabilities, novelty, epistemic = self.network.answer(*batch)
            logits = self.network.logits(log_probabilities).numpy()
            batches.append(
                RawScores(logits, {"head": novelty.numpy()}, None if epistemic is None else epistemic.numpy())
            )
        return RawScores.join(batches)

    @torch.no_grad()
    def draw_logits(self, features: Sequence[Features]) -> np.ndarray:
        """The answer to each of the encoder's draws, (samples, draws, classes)."""
        batches = []
        for batch in self._batches(features):
            draws = self.network.features(*batch)
            answer = self.network.answer_from(draws.flatten(0, 1)[None])
            batches.append(self.network.logits(answer.log_probabilities).unflatten(0, draws.shape[:2]).transpose(0, 1))
        return torch.cat(batches).float().cpu().numpy()

    def find_steps(self, video: str, features: Features) -> tuple[Segment, ...]:
        return self.tokeniser.find_steps(video, *self.task.main([features]))

    def _batches(self, features: Sequence[Features]) -> Iterator[tuple[Tensor, Tensor]]:
        return in_order(
            self.tokeniser.tokens(self.task.main(features)), self.options.batch_size, self.network.centre.device
        )


def _tokeniser(task: Task, options: NetworkOptions) -> Tokeniser:
    if task.steps:
        return Localiser(task, options)
    own = options.only(TokenSettings)
    return Segmenter(own) if own.tokens == "segments" else Tokeniser()


def _train(
    objective: Objective,
    samples: Samples,
    sequences: Sequence[Tensor],
    weigh: Callable[[], np.ndarray] | None,
    localiser: Localiser | None,
) -> None:
    """On the chosen device. The network is left on the CPU, where it answers.

    A `localiser` is trained along with it, and makes each batch's tokens afresh in place of `sequences`.
    """
    options, targets = objective.options, torch.from_numpy(samples.targets)
    device = training_device(options.device)
    trained = nn.ModuleList([objective])
    groups: list[dict[str, Any]] = [{"params": objective.parameters()}]
    if localiser:
        trained.append(localiser)
        groups.append({"params": localiser.parameters(), "boost": _JOINT_BOOST})
    trained.to(device).train()
    optimiser = make_optimiser(groups, options)
    weights, period = torch.ones(len(sequences)), -(-options.epochs // (_WEIGHINGS + 1))

    def losses(epoch: int) -> Iterator[Tensor]:
        batches = shuffled_batches(len(sequences), options.batch_size)
        for index, batch in enumerate(batches):
            follow_schedule(optimiser, epoch + index / len(batches), options)
            tokens, step_loss = (
                localiser.tokens_with_loss(samples.take(batch.numpy()))
                if localiser
                else ([sequences[row] for row in batch.tolist()], 0.0)
            )
            rows, mask = pad([drop_steps(sequence, options.step_dropout) for sequence in tokens], device)
            loss = step_loss + objective(
                rows,
                mask,
                targets[batch].to(device),
                epoch=epoch,
                step=epoch * len(batches) + index,
                weights=weights[batch].to(device),
            )
            check_finite(loss, epoch, options)
            yield loss

    for epoch in range(options.epochs):
        if weigh and epoch and epoch % period == 0:
            trained.eval()
            weights = torch.from_numpy(weigh()).float()
            trained.train()
        descend(optimiser, losses(epoch), options.max_gradient_norm)
    trained.cpu().eval()
