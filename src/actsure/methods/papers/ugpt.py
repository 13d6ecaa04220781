"""UGPT: a majority and a minority model, and their dynamic fusion (the paper's Eqs. 11 to 13)."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, softmax
from scipy.stats import rankdata
from torch import Tensor, nn

from actsure.calibration.probabilities import as_probabilities, entropy, fit_blend, log_loss
from actsure.calibration.scores import RawScores
from actsure.core.results import Segment
from actsure.core.settings.networks import UgptOptions
from actsure.features.series import Features
from actsure.methods.base import Samples, Task, bin_means
from actsure.methods.clips.logistic import fit_logistic
from actsure.methods.papers.base import TorchMethod
from actsure.methods.papers.neural import Neural

# The linear path reads the mean of the whole sequence, and those of its eighths.
_TEMPORAL_BINS = (1, 8)
# The Transformers keep this much of a say, since the epistemic uncertainty comes from them.
_LEAST_NETWORK_WEIGHT = 0.1
_TINY = 1e-15


def sample_weights(epistemic: np.ndarray, sign: int, rule: str) -> np.ndarray:
    """Eq. 11: `sign` is -1 for the majority model, which favours certain samples, and +1 for the minority model.

    As printed, the softmax over N samples is about 1/N for each, so every weight is about 1.
    """
    if rule == "printed":
        return 1 + sign * softmax(epistemic)
    return 1 + sign * ((rankdata(epistemic) - 0.5) / len(epistemic) - 0.5)


def majority_share(epistemic: np.ndarray, fusion: np.ndarray) -> np.ndarray:
    """Eq. 13. `fusion` holds k, b, and the least and most uncertainty of the held-out videos."""
    k, b, least, most = fusion
    return expit(k * ((most - epistemic) / max(most - least, _TINY)).clip(0, 1) + b)


class _Logistic(nn.Module):
    weight: Tensor
    bias: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(width, classes))
        self.register_buffer("bias", torch.zeros(classes))


class Ugpt(TorchMethod):
    options: UgptOptions
    fusion: Tensor
    blend: Tensor

    def __init__(self, task: Task, options: UgptOptions) -> None:
        super().__init__(task, options)
        self.majority, self.minority = (
            Neural(task, options.model_copy(update={"seed": 2 * options.seed + index})) for index in range(2)
        )
        self.temporal_bins = _TEMPORAL_BINS if options.linear_path else ()
        self._logistics = [_Logistic(bins * task.width, len(task.classes)) for bins in self.temporal_bins]
        self.linear = nn.ModuleList(self._logistics)
        self.register_buffer("fusion", torch.tensor([0.0, 0.0, 0.0, 1.0], dtype=torch.float64))
        # The weights of each linear model's logits, and last of the Transformers'.
        self.register_buffer(
            "blend", torch.ones(len(self.temporal_bins) + 1, dtype=torch.float64) / (len(self.temporal_bins) + 1)
        )
        self.eval()

    def fit(self, samples: Samples) -> None:
        rule = self.options.sample_weights
        self.majority.tokeniser.fit(samples)
        self.minority.tokeniser.load_state_dict(self.majority.tokeniser.state_dict())
        for member, sign in ((self.majority, -1), (self.minority, 1)):
            member.fit_network(samples, None if rule == "equal" else partial(self._weigh, member, samples, sign))
        for bins, logistic in zip(self.temporal_bins, self._logistics, strict=True):
            x = bin_means(self.task.main(samples.features), bins)
            fitted = fit_logistic(x, samples.targets, samples.groups, self.task.multilabel, self.options.seed)
            logistic.weight, logistic.bias = map(torch.from_numpy, fitted)

    def score(self, features: Sequence[Features]) -> RawScores:
        draws = np.stack([member.draw_logits(features) for member in (self.majority, self.minority)], axis=1)
        linear = np.zeros((len(features), len(self.temporal_bins), len(self.task.classes)))
        for index, (bins, logistic) in enumerate(zip(self.temporal_bins, self._logistics, strict=True)):
            x = bin_means(self.task.main(features), bins).astype(np.float64)
            linear[:, index] = x @ logistic.weight.numpy() + logistic.bias.numpy()
        return self._fuse({"draws": draws, "linear": linear})

    def find_steps(self, video: str, features: Features) -> tuple[Segment, ...]:
        return self.majority.find_steps(video, features)

    def learn_from_held_out(self, scores: RawScores, targets: np.ndarray) -> None:
        draws, linear = scores.member_outputs["draws"], scores.member_outputs["linear"]
        multilabel = self.task.multilabel
        if self.temporal_bins:
            members = np.concatenate([linear, draws.mean(axis=(1, 2))[:, None]], axis=1).swapaxes(0, 1)
            least = np.append(np.zeros(len(self.temporal_bins)), _LEAST_NETWORK_WEIGHT)
            self.blend.copy_(torch.from_numpy(fit_blend(members, targets, multilabel, least)))
        if self.options.sample_weights != "equal":
            means, epistemic = self._means_and_epistemic(scores.member_outputs)
            ends = [epistemic.min(), epistemic.max()]

            def loss(k_and_b: np.ndarray) -> float:
                share = majority_share(epistemic, np.append(k_and_b, ends))[:, None]
                fused = self._as_logits(share * means[:, 0] + (1 - share) * means[:, 1])
                return float(log_loss(fused, targets, multilabel).sum() + np.square(k_and_b).sum() / 8)

            self.fusion.copy_(torch.from_numpy(np.append(minimize(loss, np.zeros(2)).x, ends)))

    def recombined(self, scores: RawScores) -> RawScores:
        return self._fuse(scores.member_outputs)

    def _weigh(self, member: Neural, samples: Samples, sign: int) -> np.ndarray:
        probabilities = as_probabilities(member.draw_logits(samples.features).astype(np.float64), self.task.multilabel)
        return sample_weights(self._epistemic(probabilities), sign, self.options.sample_weights)

    def _probabilities(self, member_outputs: dict[str, np.ndarray], blend: np.ndarray) -> np.ndarray:
        """-> (samples, the two models, draws, classes)"""
        linear = np.einsum("m,nmk->nk", blend[:-1], member_outputs["linear"])
        return as_probabilities(
            blend[-1] * member_outputs["draws"].astype(np.float64) + linear[:, None, None], self.task.multilabel
        )

    def _means_and_epistemic(self, member_outputs: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Each model's answer (Eq. 6), (samples, 2, classes), and their mean epistemic uncertainty, (samples,).

        That is taken at a mean weight of 1: a blend that shrinks the draws would hide their disagreement.
        """
        blend = self.blend.numpy()
        sharp = self._probabilities(member_outputs, blend / blend.mean())
        return self._probabilities(member_outputs, blend).mean(axis=2), self._epistemic(sharp).mean(axis=1)

    def _epistemic(self, probabilities: np.ndarray) -> np.ndarray:
        """Eq. 9, over the draws: (..., draws, classes) -> (...)"""
        multilabel = self.task.multilabel
        return (
            entropy(probabilities.mean(axis=-2), multilabel) - entropy(probabilities, multilabel).mean(axis=-1)
        ).clip(0)

    def _fuse(self, member_outputs: dict[str, np.ndarray]) -> RawScores:
        means, epistemic = self._means_and_epistemic(member_outputs)
        share = majority_share(epistemic, self.fusion.numpy())[:, None]
        fused = share * means[:, 0] + (1 - share) * means[:, 1]  # Eq. 12
        return RawScores(self._as_logits(fused), {"head": 1 - fused.max(axis=1)}, epistemic, member_outputs)

    def _as_logits(self, probabilities: np.ndarray) -> np.ndarray:
        logits = np.log(probabilities + _TINY)
        return logits - np.log(1 - probabilities.clip(max=1) + _TINY) if self.task.multilabel else logits
