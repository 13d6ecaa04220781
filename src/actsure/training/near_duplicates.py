"""Clips with no group that look cut from one source. Held out apart, each would be scored by a model that saw it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from actsure.core.recording import Recording
from actsure.features.series import Series

# A set's two halves are nearer than this share of its class's width, which is the upper quartile of its distances.
_NEAR = 0.7
# And nearer than this share of the way to the next clips, of any class. So a fixed camera's scene makes no set.
_APART = 0.8
_LARGEST_SET = 50
# No more clips are compared at once, so time grows in step with their number.
_BLOCK = 2_000


def may_be_near_duplicate(example: Recording) -> bool:
    """The arenas of one video are held out together already, and would chain the videos that they resemble."""
    return not (example.group or example.region)


def find_sources(clips: Mapping[Recording, np.ndarray]) -> dict[Recording, Recording]:
    """From each labelled clip's mean feature, the first clip of its set of near-duplicates; for most, itself."""
    ordered = sorted(filter(may_be_near_duplicate, clips), key=lambda clip: (clip.labels, clip.video))
    sources: dict[Recording, Recording] = {}
    for block in np.array_split(np.arange(len(ordered)), math.ceil(len(ordered) / _BLOCK)) if ordered else ():
        own = [ordered[index] for index in block]
        labels = np.unique([clip.labels[0] for clip in own], return_inverse=True)[1]
        firsts = _firsts(np.array([clips[clip] for clip in own], dtype=np.float64), labels)
        sources |= {clip: own[first] for clip, first in zip(own, firsts, strict=True)}
    return sources


def joined_groups(examples: Sequence[Recording], sequences: Sequence[Series], groups: np.ndarray) -> np.ndarray:
    """`groups`, with one for each set of near-duplicates."""
    pairs = zip(examples, sequences, strict=True)
    sources = find_sources({clip: series.mean() for clip, series in pairs if may_be_near_duplicate(clip)})
    group = dict(zip(examples, groups, strict=True))
    return np.array([group[sources.get(example, example)] for example in examples])


def _firsts(x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The sets are the largest clusters of average linkage that are of one class, near and apart.

    (clips, width), (clips,) -> (clips,)
    """
    firsts = np.arange(len(x))
    if len(x) < 3:
        return firsts
    x = x - x.mean(axis=0)
    squares = np.square(x).sum(axis=1)
    distances = np.sqrt((squares[:, None] + squares - 2 * x @ x.T).clip(min=0))
    within = (squareform(distances[np.ix_(*[labels == k] * 2)], checks=False) for k in range(labels.max() + 1))
    widths = [np.quantile(each, 0.75) if len(each) else 0 for each in within]
    clusters = [([index], 0.0) for index in range(len(x))]  # each one's clips, and the distance of its two halves
    for left, right, onward, _ in linkage(squareform(distances, checks=False), "average"):
        halves = clusters[int(left)], clusters[int(right)]
        for clips, distance in halves:
            is_close = distance < min(_NEAR * widths[labels[clips[0]]], _APART * onward)
            if is_close and len(clips) <= _LARGEST_SET and len(set(labels[clips])) == 1:
                firsts[clips] = min(clips)
        clusters.append((halves[0][0] + halves[1][0], onward))
    return firsts
