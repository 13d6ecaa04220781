"""`kernel`, which `auto` takes for clips: kernel ridge regression on several descriptions of a video.

Each is weighed across groups. The weighing is part of `fit`,
so the folds that set the threshold and measure accuracy have no say in it.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from actsure.calibration.folds import spread_over_classes
from actsure.calibration.probabilities import softmax
from actsure.calibration.scores import RawScores
from actsure.core.errors import ActsureError
from actsure.features.series import Features
from actsure.methods.base import Method, Samples, Task, Weights, threads_for, under
from actsure.methods.clips.descriptors import Descriptor, describe, directions, fit_scaling, usable_descriptors
from actsure.methods.clips.kernel_ridge import fit_exactly, fit_on_landmarks, fit_platt_scaling, kernel
from actsure.methods.clips.mahalanobis import (
    check_mahalanobis,
    fit_mahalanobis,
    mahalanobis_distance,
    unit_length,
    with_means,
)
from actsure.methods.clips.weighing import in_words, weigh

# These bound the time of weighing, and the size of a model; past them, time grows in step with the samples.
_WEIGHED_SAMPLES, _LANDMARKS, _BATCH = 1_000, 2_500, 1_024
_SHARPNESS, _PENALTY = 1.0, 0.2
_RARE = 6.0  # the outputs of a class with this few samples are about doubled
_MANY_GROUPS = 8  # of a usual class


class Kernel(Method):
    """Its weights depend on the data: a `share`, a `scaling` and `landmarks` for each descriptor that is kept."""

    reads_others = weighs_backbones = is_quick = True
    novelty_weights: ClassVar = {"distance": 0.25, "kinetics": 0.35}

    @property
    def needs(self) -> tuple[str, ...]:
        described = (descriptor.feature for descriptor in self._landmarks)
        return tuple(dict.fromkeys([self.task.inputs[0], *described, *self._kinetics]))

    def set_weights(self, weights: Weights) -> None:
        check_mahalanobis(weights, self.task)
        super().set_weights(weights)

    def fit(self, samples: Samples) -> None:
        features, targets, groups = _with_others(samples)
        self._has_few_groups = np.median(_groups_per_class(samples.targets, samples.groups)) < _MANY_GROUPS
        ranked = spread_over_classes(targets, self.options.seed)
        landmark_indices = np.sort(ranked[:_LANDMARKS])
        scalings, landmarks = {}, {}
        for descriptor in usable_descriptors(features, self.task.inputs):
            x = describe([features[index] for index in landmark_indices], descriptor)
            scalings[descriptor] = fit_scaling(x)
            landmarks[descriptor] = directions(x, scalings[descriptor]).astype(np.float16)
        with threads_for(landmarks[self._appearance]):
            few = np.isin(landmark_indices, ranked[:_WEIGHED_SAMPLES])
            chosen = landmark_indices[few]
            shares = weigh({d: x[few] for d, x in landmarks.items()}, targets[chosen], groups[chosen])
            self.choice = in_words(shares, [*landmarks])
            for descriptor, share in shares.items():
                self._weights[f"share.{descriptor}"] = np.array(share)
                self._weights[f"scaling.{descriptor}"] = scalings[descriptor]
                self._weights[f"landmarks.{descriptor}"] = landmarks[descriptor]
            self._weights["sharpness"] = np.array(_SHARPNESS)
            self._fit_outputs(features, targets, groups, landmark_indices)
            self._weights |= fit_mahalanobis(describe(samples.features, self._appearance), samples.targets)
            if self._kinetics:
                self._weights["profiles"] = unit_length(samples.targets.T @ self._profiles(samples.features))

    def with_classes(self, task: Task, samples: Samples) -> "Kernel":
        """One that also knows the last classes of `task`, fitted on the landmarks and `samples`. All scales stay."""
        if "landmark_targets" not in self._weights:
            raise ActsureError(
                f"The model cannot learn a class alone: it is from an older release, or learnt over {_LANDMARKS:,} "
                "clips and kept only some. Train again on the old and the new clips together."
            )
        known, old = len(self.task.classes), self._weights["landmark_targets"]
        features, targets, _ = _with_others(samples)
        if len(old) + len(features) > _LANDMARKS:
            raise ActsureError(f"A model keeps at most {_LANDMARKS:,} clips. Train again on the old and the new ones.")
        old = np.insert(old, [known] * (len(task.classes) - known), False, axis=1)
        width = max(old.shape[1], targets.shape[1])  # either may have "none of these"
        targets = np.concatenate([np.pad(each, [(0, 0), (0, width - each.shape[1])]) for each in (old, targets)])
        further = samples.targets[:, known:]
        weights = with_means(self._weights, describe(samples.features, self._appearance), further)
        for descriptor, (_, rows) in self._landmarks.items():
            new = directions(describe(features, descriptor), weights[f"scaling.{descriptor}"])
            weights[f"landmarks.{descriptor}"] = np.concatenate([rows, new]).astype(np.float16)
        if self._kinetics:
            profiles = unit_length(further.T @ self._profiles(samples.features))
            weights["profiles"] = np.concatenate([weights["profiles"], profiles])
        grown = Kernel(task, self.options)
        grown.set_weights(weights)
        coefficients, _ = fit_exactly(grown._gram(), targets, np.arange(len(targets)), _PENALTY)
        weights |= {"coefficients": _gains(targets) * coefficients, "landmark_targets": targets}
        return grown

    def score(self, features: Sequence[Features]) -> RawScores:
        batches = (features[first : first + _BATCH] for first in range(0, len(features), _BATCH))
        outputs = np.concatenate([self._kernel(batch) @ self._weights["coefficients"] for batch in batches])
        novelty = {"distance": mahalanobis_distance(describe(features, self._appearance), self._weights)}
        if self._kinetics:
            first = outputs[:, : len(self.task.classes)].argmax(axis=1)
            novelty["kinetics"] = -(self._profiles(features) * self._weights["profiles"][first]).sum(axis=1)
        return self._from_outputs(outputs, novelty)

    def learn_from_held_out(self, scores: RawScores, targets: np.ndarray) -> None:
        """With few groups, one fit's own scales say little of another's, so all are read on a common one."""
        if self._has_few_groups:
            self._weights["platt_scaling"] = self._fit_platt_scaling(scores.member_outputs["outputs"], targets)[0]
            self._weights["negative_max_score_scale"] = np.array([0.0, 1.0])

    def recombined(self, scores: RawScores) -> RawScores:
        return self._from_outputs(scores.member_outputs["outputs"], scores.novelty) if self._has_few_groups else scores

    def _from_outputs(self, outputs: np.ndarray, novelty: dict[str, np.ndarray]) -> RawScores:
        (slope, offset), (centre, spread) = self._weights["platt_scaling"], self._weights["negative_max_score_scale"]
        novelty = novelty | {"negative_max_score": (self._negative_max_score(outputs) - centre) / spread}
        known, others = np.split(outputs, [len(self.task.classes)], axis=1)
        # A fold may hold out every example of "none of these", and its outputs must still join the other folds'.
        outputs = np.column_stack([known, others.sum(axis=1)])
        return RawScores(slope * known + offset, novelty, member_outputs={"outputs": outputs})

    def _fit_outputs(
        self, features: Sequence[Features], targets: np.ndarray, groups: np.ndarray, landmark_indices: np.ndarray
    ) -> None:
        gram, gains = self._gram(), _gains(targets)
        landmark_targets, landmark_groups = targets[landmark_indices], groups[landmark_indices]
        coefficients, held_out = fit_exactly(gram, landmark_targets, landmark_groups, _PENALTY)
        if len(landmark_indices) < len(features):
            starts = range(0, len(features), _BATCH)
            batches = ((self._kernel(features[i : i + _BATCH]), targets[i : i + _BATCH]) for i in starts)
            coefficients = fit_on_landmarks(gram, batches, _PENALTY)
        else:  # the landmarks are the whole training set, so a class can be added later
            self._weights["landmark_targets"] = targets
        self._weights["coefficients"] = gains * coefficients
        # Normalise by leave-one-group-out scores, so that the folds' models and the final one share a scale.
        scorable = self._scorable(landmark_targets, landmark_groups)
        outputs = gains * held_out[scorable]
        self._weights["platt_scaling"] = self._fit_platt_scaling(outputs, landmark_targets[scorable])[0]
        novelty = self._negative_max_score(outputs)
        self._weights["negative_max_score_scale"] = np.array([novelty.mean(), max(novelty.std(), 0.02)])

    def _scorable(self, targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """The samples of known classes that another group has too; failing that, all of known classes."""
        known = targets[:, : len(self.task.classes)]
        shared = known @ (_groups_per_class(known, groups) > 1)
        return shared if shared.any() else known.sum(axis=1) > 0

    def _fit_platt_scaling(self, outputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = len(self.task.classes)
        return fit_platt_scaling(outputs[:, :count], targets[:, :count], self.task.multilabel)

    def _negative_max_score(self, outputs: np.ndarray) -> np.ndarray:
        """High where no class has a large output, or "none of these" has."""
        count = len(self.task.classes)
        return outputs[:, count:].sum(axis=1) - outputs[:, :count].max(axis=1)

    def _gram(self) -> np.ndarray:
        blend = sum(share * (rows @ rows.T) for share, rows in self._landmarks.values())
        return kernel(np.asarray(blend), float(self._weights["sharpness"]))

    def _kernel(self, features: Sequence[Features]) -> np.ndarray:
        cosines = sum(
            share * (directions(describe(features, descriptor), self._weights[f"scaling.{descriptor}"]) @ rows.T)
            for descriptor, (share, rows) in self._landmarks.items()
        )
        return kernel(np.asarray(cosines), float(self._weights["sharpness"]))

    def _profiles(self, features: Sequence[Features]) -> np.ndarray:
        """Roots of the probabilities of the Kinetics actions; a product of two is their Bhattacharyya coefficient."""
        views = (describe(features, Descriptor(name, "mean")) for name in self._kinetics)
        return np.sqrt(np.mean([softmax(logits) for logits in views], axis=0))

    @property
    def _appearance(self) -> Descriptor:
        return Descriptor(self.task.inputs[0], "mean")

    @property
    def _kinetics(self) -> list[str]:
        return [name for name in self.task.inputs if name.endswith("/kinetics")]

    @cached_property
    def _landmarks(self) -> dict[Descriptor, tuple[float, np.ndarray]]:
        return {
            Descriptor(*name.rsplit(":", 1)): (float(share), self._weights[f"landmarks.{name}"].astype(np.float32))
            for name, share in sorted(under("share", self._weights).items())
        }


def _with_others(samples: Samples) -> tuple[list[Features], np.ndarray, np.ndarray]:
    """Examples of "none of these" are one more class."""
    if not samples.others:
        return [*samples.features], samples.targets, samples.groups
    targets = np.pad(samples.targets, [(0, len(samples.others)), (0, 1)])
    targets[len(samples) :, -1] = True
    features, groups = zip(*samples.others, strict=True)
    return [*samples.features, *features], targets, np.append(samples.groups, groups)


def _gains(targets: np.ndarray) -> np.ndarray:
    """For each class's outputs: the penalty shrinks a rare class most."""
    counts = targets.sum(axis=0).clip(min=1)
    return (1 + _RARE / counts) / (1 + _RARE / counts.max())


def _groups_per_class(targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.array([len(np.unique(groups[members])) for members in targets.T])
