"""From a score for each moment to the best stretches. Moments are in order of track, and then of time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

# A neighbour joins a peak if it has fallen less than this share of the way to an unlike moment's score.
JOIN_SHARE = 1 / 3
JOIN_SHARE_IN_CONTEXT = 0.15  # where scores fall off slowly, well past the end of a bout
_UNLIKE_QUANTILE = 0.1
_SAME_SECONDS = 0.01


class Stretch(NamedTuple):
    first: int
    last: int
    score: float  # of its best moment


def best_stretches(
    scores: np.ndarray,
    track: np.ndarray,
    spans: np.ndarray,
    excluded: np.ndarray | None = None,
    reach: int | None = None,
    join_share: float = JOIN_SHARE,
) -> Iterator[Stretch]:
    """Best first. Each grows from its peak by at most `reach` moments a side, and holds none that is `excluded`.

    A stretch that would touch a better one is only its flank, and is left out.
    """
    if not len(scores):
        return
    allowed = np.ones(len(scores), dtype=bool) if excluded is None else ~excluded
    # Whether each moment runs on into the next.
    linked = (track[1:] == track[:-1]) & (spans[1:, 0] < spans[:-1, 1] + _SAME_SECONDS) & allowed[1:] & allowed[:-1]
    linked = np.append(linked, False)  # also stands before the first moment, as index -1
    taken, unlike = np.zeros(len(scores), dtype=bool), np.quantile(scores, _UNLIKE_QUANTILE)
    reach = len(scores) if reach is None else reach
    order = np.argsort(-scores, kind="stable")
    for peak in map(int, order[allowed[order]]):
        if taken[peak]:
            continue
        least, first, last = scores[peak] - join_share * max(scores[peak] - unlike, 0), peak, peak
        while peak - first < reach and linked[first - 1] and not taken[first - 1] and scores[first - 1] >= least:
            first -= 1
        while last - peak < reach and linked[last] and not taken[last + 1] and scores[last + 1] >= least:
            last += 1
        is_flank = (linked[first - 1] and taken[first - 1]) or (linked[last] and taken[last + 1])
        taken[first : last + 1] = True
        if not is_flank:
            yield Stretch(first, last, float(scores[peak]))


def overlap_seconds(spans: np.ndarray, start: float, end: float) -> np.ndarray:
    """Of each span with that one."""
    return (np.minimum(spans[:, 1], end) - np.maximum(spans[:, 0], start)).clip(min=0).round(6)
