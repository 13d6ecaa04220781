"""Two-stream (Simonyan and Zisserman, NeurIPS 2014): a network on appearance and one on stacked flow, fused late."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from actsure.calibration.probabilities import as_probabilities, fit_blend
from actsure.calibration.scores import RawScores
from actsure.core.errors import ActsureError
from actsure.core.settings.networks import NetworkOptions
from actsure.features.series import Features
from actsure.methods.base import Samples, Task
from actsure.methods.papers.base import TorchMethod
from actsure.methods.papers.neural import Neural
from actsure.streams.stacks import STACK_WIDTH, STACKS

# Each stream keeps this much of a say, however badly it does on a few held-out videos.
_LEAST_WEIGHT = 0.05


class TwoStream(TorchMethod):
    reads_tokens, further_extractors = False, ("flow-stacks",)
    blend: Tensor  # the weights of the two streams' logits

    def __init__(self, task: Task, options: NetworkOptions) -> None:
        super().__init__(task, options)
        self.appearance = Neural(task, options)
        self.flow = Neural(task.model_copy(update={"inputs": (STACKS,), "width": STACK_WIDTH}), options)
        self.register_buffer("blend", torch.full((2,), 0.5, dtype=torch.float64))

    @property
    def needs(self) -> tuple[str, ...]:
        return self.task.inputs[0], STACKS

    def fit(self, samples: Samples) -> None:
        if STACKS not in self.task.inputs:
            raise ActsureError(
                "The two-stream methods compute optical flow from video, and this data has .npy files. "
                "Train on the videos alone, or choose another --method, such as lstm."
            )
        self.appearance.fit(samples)
        self.flow.fit(samples)

    def score(self, features: Sequence[Features]) -> RawScores:
        return self._fuse(np.stack([stream.score(features).logits for stream in (self.appearance, self.flow)], axis=1))

    def learn_from_held_out(self, scores: RawScores, targets: np.ndarray) -> None:
        streams = scores.member_outputs["streams"]
        blend = fit_blend(streams.swapaxes(0, 1), targets, self.task.multilabel, np.full(2, _LEAST_WEIGHT))
        self.blend.copy_(torch.from_numpy(blend))

    def recombined(self, scores: RawScores) -> RawScores:
        return self._fuse(scores.member_outputs["streams"])

    def _fuse(self, streams: np.ndarray) -> RawScores:
        """`streams` are logits, (samples, 2, classes)."""
        logits = np.einsum("s,nsk->nk", self.blend.numpy(), streams)
        novelty = 1 - as_probabilities(logits, self.task.multilabel).max(axis=1)
        return RawScores(logits, {"head": novelty}, member_outputs={"streams": streams})
