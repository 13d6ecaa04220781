"""`linear`: logistic regression on the mean feature, with three novelty scores that fail on different clips."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from actsure.calibration.scores import RawScores
from actsure.extractors.base import LABELS
from actsure.features.series import Features
from actsure.methods.base import Method, Samples, Weights, bin_means
from actsure.methods.clips.by_name import NAMES, name_margin
from actsure.methods.clips.logistic import fit_logistic
from actsure.methods.clips.mahalanobis import check_mahalanobis, fit_mahalanobis, mahalanobis_distance


class Linear(Method):
    reads_names = is_quick = True

    def fit(self, samples: Samples) -> None:
        x = bin_means(self.task.main(samples.features))
        weight, bias = fit_logistic(x, samples.targets, samples.groups, self.task.multilabel, self.options.seed)
        longest = np.array(np.linalg.norm(x.astype(np.float64), axis=1).max())
        own = {"logistic.weight": weight, "logistic.bias": bias, "longest": longest}
        self.set_weights(own | fit_mahalanobis(x, samples.targets))

    def set_weights(self, weights: Weights) -> None:
        check_mahalanobis(weights, self.task)
        super().set_weights(weights)

    def score(self, features: Sequence[Features]) -> RawScores:
        x, weights = bin_means(self.task.main(features)).astype(np.float64), self.get_weights()
        # Logits grow with a feature's length, so one far longer than any seen would look ever more familiar.
        x /= (np.linalg.norm(x, axis=1, keepdims=True) / weights["longest"]).clip(min=1)
        logits = x @ weights["logistic.weight"] + weights["logistic.bias"]
        novelty = {"energy": -logsumexp(logits, axis=1), "mahalanobis": mahalanobis_distance(x, weights)}
        if all(LABELS in item for item in features):
            novelty[NAMES] = np.array([name_margin(item) for item in features])
        return RawScores(logits, novelty)
