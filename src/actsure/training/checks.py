"""What training can tell about its data."""

import logging
import re
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from actsure.backbones.extractors.names import as_words
from actsure.core.recording import Recording
from actsure.extractors.base import LABELS
from actsure.features.series import Features, Series
from actsure.methods.base import bin_means

# Two clips are duplicates when their distance is below this share of the usual one within a class.
_DUPLICATE_DISTANCE = 0.08
_SKETCH_WIDTH = 12
# A label is disputed when held-out answers give it less than this, and another class more than that.
_DISPUTED_BELOW, _RIVAL_ABOVE = 0.05, 0.85


def find_duplicates(sequences: Sequence[Series], targets: np.ndarray) -> np.ndarray:
    """Pairs of indices, (pairs, 2). Neighbours are sought in a small random projection, so many clips stay quick."""
    x, labels = bin_means(sequences, 2), targets.argmax(axis=1)
    means = np.stack([x[members].mean(axis=0) for members in targets.T])
    limit = _DUPLICATE_DISTANCE * np.sqrt(2 * np.square(x - means[labels]).sum(axis=1).mean())
    sketch = (
        x
        @ np.random.default_rng(0).normal(size=(x.shape[1], _SKETCH_WIDTH)).astype(np.float32)
        / np.sqrt(_SKETCH_WIDTH)
    )
    _, nearest = KDTree(sketch).query(sketch, k=3, distance_upper_bound=2 * limit + 1e-9)
    pairs = np.stack([np.repeat(np.arange(len(x)), 3), nearest.ravel()], axis=1)
    pairs = np.unique(np.sort(pairs[(pairs[:, 1] < len(x)) & (pairs[:, 0] != pairs[:, 1])], axis=1), axis=0)
    return pairs[np.linalg.norm(x[pairs[:, 0]] - x[pairs[:, 1]], axis=1) <= limit]


def find_disputed(probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The rows whose labels the held-out probabilities strongly dispute."""
    return np.flatnonzero(
        ((probabilities * targets).max(axis=1) < _DISPUTED_BELOW) & (probabilities.max(axis=1) > _RIVAL_ABOVE)
    )


# Names must close this share of the gap between guessing and naming every video rightly.
_MIN_SKILL = 0.2


def names_fit(classes: Sequence[str], features: Sequence[Features], targets: np.ndarray) -> bool:
    """False for `class_3`, for a language that X-CLIP does not know, and where names were not scored."""
    if any(LABELS not in item for item in features):
        return False
    words = {tuple(re.findall(r"[a-z]{3,}", as_words(label))) for label in classes}
    if len(words - {()}) <= len(classes) / 2:  # most differ only by a number or a letter
        return False
    guesses = np.array([item[LABELS].mean() for item in features]).argmax(axis=1)
    recall = np.mean([targets[members, guesses[members]].mean() for members in targets.T])
    chance = targets.mean()
    return bool(recall - chance >= _MIN_SKILL * (1 - chance))


log = logging.getLogger(__name__)


def warn_of_subjects(examples: Sequence[Recording]) -> None:
    if merged := [example for example in examples if len(example.subjects) > 1]:
        log.warning(
            '%s has annotations of %s, who have no regions, so the model learns "anyone does it" and cannot say who '
            "(videos with several subjects: %d). If each has an arena of its own, list them in the setting subjects.",
            merged[0].video,
            " and ".join(merged[0].subjects),
            len(merged),
        )
    elif drawn := [example for example in examples if example.reviewed and example.subjects and not example.region]:
        log.warning(
            "%s was reviewed for the subject %s, but the model learns the whole picture. To use the regions, give the "
            "setting subjects the review's table of them, which ends in .subjects.csv.",
            drawn[0].video,
            drawn[0].subjects[0],
        )
    annotated = {example.video for example in examples if example.intervals}
    idle = [
        each
        for each in examples
        if each.video in annotated and each.is_all_scored and not (each.intervals or each.labels or each.unknown)
    ]
    if idle:
        log.warning(
            "%s has no annotations of %s, so all its time is learnt as background (subjects with none: %d). "
            "If nobody scored it, take it out of the table of subjects.",
            idle[0].video,
            idle[0].subject,
            len(idle),
        )
