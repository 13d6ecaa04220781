"""Action names as a text tower embeds them. Each list of names is computed once, and stored."""

import re
import threading
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from actsure.core.store import Store


@cache
def kinetics_names() -> tuple[str, ...]:
    lines = files("actsure.backbones").joinpath("kinetics400.txt").read_text(encoding="utf-8").splitlines()
    return tuple(line for line in lines if not line.startswith("#"))


def as_words(label: str) -> str:
    """`PushUps`, `push_ups` and `push-ups` all become `push ups`."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", label).lower().split())


# This share of the Kinetics names, the closest to the user's, may mean the same and so are no rivals.
_SYNONYM_SHARE = 0.05


class NameEmbeddings:
    """`tower` names the weights, and all else that decides what `embed` gives."""

    def __init__(self, embed: Callable[[Sequence[str]], np.ndarray], tower: str, store: Store) -> None:
        self._embed, self._tower, self._store = embed, tower, store
        self._embeddings: dict[tuple[str, ...], np.ndarray] = {}
        self._rivals: dict[tuple[str, ...], np.ndarray] = {}
        self._lock = threading.Lock()

    def of(self, labels: tuple[str, ...]) -> np.ndarray:
        """(labels, width)"""
        with self._lock:
            if labels not in self._embeddings:
                words = [*map(as_words, labels)]
                self._embeddings[labels] = self._store.remembered(
                    "names", [self._tower, words], lambda: self._embed(words)
                )
            return self._embeddings[labels]

    def rivals(self, labels: tuple[str, ...]) -> np.ndarray:
        """The indices of the Kinetics names that stand for "some other action". All, for those names themselves."""
        if labels == kinetics_names():
            return np.arange(len(labels))
        if labels not in self._rivals:
            ours, theirs = (
                x / np.linalg.norm(x, axis=1, keepdims=True) for x in map(self.of, (labels, kinetics_names()))
            )
            closeness = (theirs @ ours.T).max(axis=1)
            self._rivals[labels] = np.argsort(-closeness, kind="stable")[round(_SYNONYM_SHARE * len(theirs)) :]
        return self._rivals[labels]
