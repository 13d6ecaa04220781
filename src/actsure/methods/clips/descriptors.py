"""Fixed-size descriptions of a sequence, and how alike two sequences are by each."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from actsure.features.series import Features, resample
from actsure.methods.clips.logistic import steady_spread
from actsure.methods.clips.mahalanobis import unit_length

_ORDER_BINS = 8
_IN_ORDER = (
    "/frames",
    "flow/grids",
    "pose/shape",
    "pose/movement",
    "pose/others",
)  # features whose rows follow the action within a window

# (steps, width) -> one vector
_SUMMARIES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda rows: rows.mean(axis=0),
    "spread": lambda rows: rows.std(axis=0),
    "order": lambda rows: (resample(rows, _ORDER_BINS) - rows.mean(axis=0)).ravel(),
}


class Descriptor(NamedTuple):
    feature: str
    summary: str

    def __str__(self) -> str:
        return f"{self.feature}:{self.summary}"

    @property
    def extractor(self) -> str:
        return self.feature.partition("/")[0]


def usable_descriptors(features: Sequence[Features], inputs: Sequence[str]) -> list[Descriptor]:
    """Those that can tell something of `features`. A close view that is always the whole one cannot."""
    descriptors = []
    for name in inputs:
        whole = name.replace("/close/", "/")
        if whole == name or not all(np.array_equal(item[name].rows, item[whole].rows) for item in features):
            is_sequence = name.endswith(_IN_ORDER) and any(len(item[name].rows) > 1 for item in features)
            descriptors += [Descriptor(name, summary) for summary in (_SUMMARIES if is_sequence else ["mean"])]
    return descriptors


def describe(features: Sequence[Features], descriptor: Descriptor) -> np.ndarray:
    """(samples, width)"""
    summarise = _SUMMARIES[descriptor.summary]
    return np.array([summarise(item[descriptor.feature].rows) for item in features], dtype=np.float32)


def fit_scaling(x: np.ndarray) -> np.ndarray:
    """The centre and the spread of each column, (2, width)."""
    return np.stack([x.mean(axis=0), steady_spread(x)])


def directions(x: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """Standardised and of unit length, so that a product of two is their cosine."""
    return unit_length((x.astype(np.float64) - scaling[0]) / scaling[1]).astype(np.float32)
