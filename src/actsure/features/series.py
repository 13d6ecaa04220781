"""What a predictor reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np


@dataclass(frozen=True, slots=True)
class Series:
    rows: np.ndarray  # float32 (steps, width)
    spans: np.ndarray  # (steps, 2): where each row starts and ends, in seconds

    def mean(self) -> np.ndarray:
        return self.rows.mean(axis=0)

    def at_most(self, steps: int) -> "Series":
        """Averaged down, if it is longer."""
        if len(self.rows) <= steps:
            return self
        places = np.linspace(0, len(self.rows), steps + 1)
        edges = np.interp(places, np.arange(len(self.rows) + 1), [*self.spans[:, 0], self.spans[-1, 1]])
        return Series(resample(self.rows, steps), np.stack([edges[:-1], edges[1:]], axis=1))


# Of a video or of one window, by names such as `xclip/close/frames`.
Features = Mapping[str, Series]


@dataclass(frozen=True)
class Chunk:
    """Some windows of one video, in order."""

    windows: list[Features]
    duration_seconds: float  # of the whole video
    damage: str | None = None  # all that has been found so far
    rate_is_guessed: bool = False
    checksum: str | None = None  # of the file, where reading it took one
    unseen: tuple[tuple[float, float], ...] = ()  # all the spans of the video in which its poses show nobody


def span_of(features: Features) -> tuple[float, float]:
    spans = next(iter(features.values())).spans
    return float(spans[0, 0]), float(spans[-1, 1])


def split(arrays: Mapping[str, np.ndarray], spans: np.ndarray) -> list[Features]:
    """Arrays (windows, rows, width) as each window's features. Its rows share its span evenly."""
    windows: list[dict[str, Series]] = [{} for _ in spans]
    for name, array in arrays.items():
        edges = np.linspace(spans[:, 0], spans[:, 1], array.shape[1] + 1, axis=1)
        row_spans = np.stack([edges[:, :-1], edges[:, 1:]], axis=2)
        for window, rows, times in zip(windows, array.astype(np.float32), row_spans, strict=True):
            window[name] = Series(rows, times)
    return [*windows]


def join(stretches: Sequence[Features]) -> Features:
    """Consecutive stretches of a video as one."""
    joined = {}
    for name in dict.fromkeys(name for features in stretches for name in features):
        series = [features[name] for features in stretches if name in features]
        joined[name] = Series(np.concatenate([s.rows for s in series]), np.concatenate([s.spans for s in series]))
    return joined


def beside(windows: Sequence[Features], others: Sequence[Features]) -> list[Features]:
    """The windows, with another extractor's features after their own. Where a name is in both, their own stays."""
    spans, theirs = [span_of(window) for window in windows], [span_of(window) for window in others]
    first = theirs.index(spans[0]) if spans and spans[0] in theirs else 0
    is_same = theirs[first : first + len(spans)] == spans  # then they pair off, even where they overlap
    matched = others[first : first + len(spans)] if is_same else regroup(others, np.array(spans))
    return [{**window, **other, **window} for window, other in zip(windows, matched, strict=True)]


def regroup(windows: Sequence[Features], spans: np.ndarray) -> list[Features]:
    """For each of other spans, the windows that start within it; failing that, the last one before."""
    bounds = np.searchsorted([span_of(window)[0] for window in windows], spans - 1e-6).tolist()
    return [join(windows[a:b]) if b - a > 1 else windows[max(b - 1, 0)] for a, b in bounds]


def resample(rows: np.ndarray, count: int) -> np.ndarray:
    """The means of `count` equal temporal bins; a row that a border cuts is shared. (steps, width) -> (count, width)"""
    return np.stack([shares @ rows[first : first + len(shares)] for first, shares in _bins(len(rows), count)])


@lru_cache(64)
def _bins(steps: int, count: int) -> list[tuple[int, np.ndarray]]:
    """Each bin's first row, and the share that it and the next ones have in the bin."""
    bins = []
    for start, end in pairwise(np.linspace(0, steps, count + 1)):
        touched = np.arange(int(start), int(np.ceil(end)))
        shares = (np.minimum(touched + 1, end) - np.maximum(touched, start)) / (end - start)
        bins.append((int(start), shares.astype(np.float32)))
    return bins
