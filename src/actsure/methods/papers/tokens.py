"""What a network reads: a sequence's rows as they are, or the means of segments found without labels."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.ndimage import minimum_filter1d, uniform_filter1d
from torch import Tensor, nn

from actsure.core.results import Segment
from actsure.core.settings.networks import TokenSettings
from actsure.features.series import Series
from actsure.methods.base import Samples
from actsure.methods.papers.batches import as_sequences
from actsure.metrics.segments import runs

_WINDOW_SHARE = 0.4  # of the mean segment's length: ABD's value for Breakfast


class Tokeniser(nn.Module):
    """As it stands, each row is a token."""

    def fit(self, samples: Samples) -> None:
        """Learn what can be learnt before the classifier."""

    def tokens(self, sequences: Sequence[Series]) -> list[Tensor]:
        """(tokens, width) for each sequence, on the CPU."""
        return as_sequences(sequences)

    def find_steps(self, video: str, sequence: Series) -> tuple[Segment, ...]:
        return ()


class Segmenter(Tokeniser):
    def __init__(self, options: TokenSettings) -> None:
        super().__init__()
        self.options = options

    def tokens(self, sequences: Sequence[Series]) -> list[Tensor]:
        return [torch.from_numpy(_means(item.rows, self._groups(item))) for item in sequences]

    def find_steps(self, video: str, sequence: Series) -> tuple[Segment, ...]:
        groups = self._groups(sequence)
        own_means = _means(sequence.rows, groups).repeat([end - start for start, end in runs(groups)], axis=0)
        likeness = (unit(sequence.rows) * unit(own_means)).sum(axis=1).clip(0, 1)
        return as_segments(
            video, sequence, groups, [f"step {group + 1}" for group in range(groups.max() + 1)], likeness
        )

    def _groups(self, sequence: Series) -> np.ndarray:
        """A number for each row."""
        rows, seconds, count = sequence.rows, self.options.segment_seconds, self.options.segment_count
        if seconds is None:
            starts = find_starts(rows, _WINDOW_SHARE * len(rows) / count)
            groups = merge_alike(rows, starts, count)
        else:
            starts = find_starts(rows, len(rows) * seconds / np.ptp(sequence.spans))
            groups = np.arange(len(starts))
        return groups.repeat(np.diff(starts, append=len(rows)))


def _means(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.stack([rows[start:end].mean(axis=0, dtype=np.float32) for start, end in runs(groups)])


def as_segments(
    video: str, sequence: Series, labels: np.ndarray, names: Sequence[str | None], confidence: np.ndarray
) -> tuple[Segment, ...]:
    """`labels` and `confidence` have one value a row. A label with no name is background, which has no segment."""
    segments = []
    for start, end in runs(labels):
        if name := names[labels[start]]:
            sure, seconds = float(confidence[start:end].mean()), sequence.spans[[start, end - 1], [0, 1]].tolist()
            segments.append(Segment(video, seconds[0], seconds[1], name, False, sure, 1 - sure))
    return tuple(segments)


# Action boundary detection (Du et al., CVPR 2022): segments of one sequence, with no labels and no training.
_TINY = 1e-30
_DECIMALS = 10  # similarities that agree this far are tied


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + _TINY)


def find_starts(rows: np.ndarray, window: float) -> np.ndarray:
    """The first row of each segment: where the smoothed rows turn most within `window` rows.

    Of tied places within half a window the first is taken, and where nothing changes there is no boundary.
    """
    reach = max(1, int(min(window, 2 * len(rows)) / 2))
    # Zeros beyond the ends change only a mean's length, which a cosine ignores.
    smooth = unit(uniform_filter1d(rows.astype(np.float64), 2 * reach + 1, axis=0, mode="constant"))
    similarity = (1 - np.square(np.diff(smooth, axis=0)).sum(axis=1) / 2).round(_DECIMALS)
    starts = [0]
    for row in np.flatnonzero((similarity == minimum_filter1d(similarity, 2 * reach + 1)) & (similarity < 1)) + 1:
        if len(starts) == 1 or row - starts[-1] > reach:
            starts.append(int(row))
    return np.array(starts)


def merge_alike(rows: np.ndarray, starts: np.ndarray, count: int) -> np.ndarray:
    """Each segment's group, after joining the two most alike, adjacent or not, until at most `count` are left.

    Groups are numbered from 0 as they first appear.
    """
    sums = np.add.reduceat(rows, starts, dtype=np.float64)
    products, groups = sums @ sums.T, np.arange(len(starts))
    while len(products) > count:
        lengths = np.sqrt(products.diagonal().clip(_TINY))
        cosines = np.where(np.tri(len(products), dtype=bool), -np.inf, products / lengths / lengths[:, None])
        first, second = divmod(int(cosines.argmax()), len(products))
        products[first] += products[second]
        products[:, first] += products[:, second]
        products = np.delete(np.delete(products, second, axis=0), second, axis=1)
        groups = np.where(groups == second, first, groups - (groups > second))
    return groups
