"""The clips of the queue, each with the model's answer; which of them tell most, and which look alike."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from actsure.core.errors import VideoError
from actsure.core.results import Candidate
from actsure.features.inputs import recording_at
from actsure.methods.clips.mahalanobis import unit_length
from actsure.model.model import Model

_TOP = 5
_SPREAD_OUT = 1_000  # more than anyone decides before training again
_BATCH = 4_096

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Item:
    video: Path
    labels: tuple[str, ...]  # the model's answer; none for unknown
    top: tuple[Candidate, ...]
    novelty: float
    vector: np.ndarray  # its mean feature


def find_items(model: Model, videos: Sequence[Path]) -> list[Item]:
    """Videos that cannot be read are named and left out."""
    clips, items = [recording_at(video.absolute(), model.settings) for video in videos], []
    for video, features in zip(clips, model.reader.read(clips), strict=True):
        try:
            if isinstance(features, VideoError):
                raise features
            scores = model.score(video.name, features)
        except VideoError as error:
            log.error("%s", error)
            continue
        named = scores.chosen[0] & ~scores.unknown[0]
        labels = tuple(label for label, chosen in zip(model.classes, named, strict=True) if chosen)
        top = model.candidates(scores.probabilities[0], _TOP)
        items.append(Item(video.video, labels, top, float(scores.novelty[0]), features[model.reader.outputs[0]].mean()))
    return items


class Ranking:
    def __init__(self, items: Sequence[Item], training: np.ndarray) -> None:
        """`training` holds the mean features of training clips."""
        vectors, centre = np.array([item.vector for item in items]), training.astype(np.float32).mean(axis=0)
        self._items, self._training = (unit_length(x - centre).astype(np.float32) for x in (vectors, training))
        self._unknown = np.array([not item.labels for item in items])
        batches = (self._items[first : first + _BATCH] @ self._training.T for first in range(0, len(items), _BATCH))
        self._familiarity = np.concatenate([cosines.max(axis=1) for cosines in batches])
        margins = np.array([item.top[0].probability - sum(c.probability for c in item.top[1:2]) for item in items])
        strangeness = (rankdata([item.novelty for item in items]) / len(items)) ** 2
        self.order = self._spread_out(np.where(self._unknown, 1, np.maximum(1 - margins, strangeness)))

    def nearest_training(self, item: int, count: int) -> list[int]:
        return np.argsort(-self._training @ self._items[item])[:count].tolist()

    def similar_unknown(self, item: int) -> list[int]:
        """For an unknown item, the unknown ones that are nearer to it than to any training clip; nearest first."""
        cosines = self._items @ self._items[item]
        members = np.flatnonzero(self._unknown & self._unknown[item] & (cosines > self._familiarity))
        return [member for member in members[np.argsort(-cosines[members])].tolist() if member != item]

    def _spread_out(self, doubt: np.ndarray) -> list[int]:
        """Doubtful ones first, but not one like another that is already in training or in the queue."""
        covered, order = self._familiarity.copy(), []
        for _ in range(min(len(doubt), _SPREAD_OUT)):
            order.append(best := int(np.argmax(doubt * (1.001 - covered))))
            doubt[best] = -1
            covered = np.maximum(covered, self._items @ self._items[best])
        return order + np.argsort(-doubt, kind="stable")[: len(doubt) - len(order)].tolist()
