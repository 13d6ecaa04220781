"""How alike moments are. A track's features are (moments, width) under each name."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from actsure.analysis.search.context import LONG_SECONDS, Contexts
from actsure.analysis.search.ranking import JOIN_SHARE, JOIN_SHARE_IN_CONTEXT, best_stretches
from actsure.extractors.base import LABELS, RIVALS
from actsure.methods.clips.mahalanobis import unit_length
from actsure.methods.recordings.labelled import fit_projection
from actsure.methods.recordings.temporal import project

Rows = Mapping[str, np.ndarray]
Embedding = Callable[[np.ndarray], np.ndarray]  # (moments, width) -> unit vectors, float32 (moments, components)

_EMBEDDING_MOMENTS = 10_000
# Other inputs weigh 1. Shape and place tell as much of the individual as of its action, and `seen` only of the tracker.
# Only labels can tell whether a heading matters.
_INPUT_WEIGHTS = {"pose/shape": 0.5, "pose/others": 0.7, "pose/place": 0.3, "pose/seen": 0.0, "flow/heading": 0.0}
_ROUNDING = 1e-6  # an input that varies by less than this share of its size is constant
_MOST_CONTEXT_SECONDS = 5.0
# So many times, the example is joined by its best matches. They must score this share of the very best.
_EXPANSIONS, _MATCHES, _LEAST_MATCH = 2, 10, 0.6
_MATCHES_WEIGHT = 2.0


class Likeness(NamedTuple):
    scores: np.ndarray  # (moments,): cosines
    join_share: float  # for `best_stretches`


def fit_embedding(tracks: Sequence[np.ndarray], widths: Mapping[str, int]) -> Embedding:
    """The one space in which moments are compared: the projection that `temporal` learns from, fitted without labels.

    Each track's inputs lie side by side. What an input counts for does not depend on its width.
    """
    alike = np.ones((sum(map(len, tracks)), 1), dtype=bool)
    weights, input_of_column = fit_projection(tracks, alike, [*widths.values()], np.random.default_rng(0))
    low, high = np.min([x.min(axis=0) for x in tracks], axis=0), np.max([x.max(axis=0) for x in tracks], axis=0)
    varies = np.logical_or.reduceat(high - low > _ROUNDING * np.abs(high), np.cumsum([0, *widths.values()])[:-1])
    scales = (varies * [_INPUT_WEIGHTS.get(name, 1.0) for name in widths]).astype(np.float32)[input_of_column]
    return lambda rows: unit_length(project(rows, weights) * scales).astype(np.float32)


def vectors_of(tracks: Sequence[Rows]) -> np.ndarray:
    """All the tracks' moments, end to end, in an embedding that is fitted on them."""
    widths = {name: rows.shape[1] for name, rows in tracks[0].items()}

    def joined(rows: Rows, moments: slice) -> np.ndarray:
        return np.hstack([rows[name][moments] for name in widths], dtype=np.float32)

    lengths = [len(next(iter(rows.values()))) for rows in tracks]
    sample = slice(None, None, 1 + sum(lengths) // _EMBEDDING_MOMENTS)
    embed = fit_embedding([joined(rows, sample) for rows in tracks], widths)
    return np.concatenate(
        [
            embed(joined(rows, slice(first, first + _EMBEDDING_MOMENTS)))
            for rows, length in zip(tracks, lengths, strict=True)
            for first in range(0, length, _EMBEDDING_MOMENTS)
        ]
    )


def likeness(
    vectors: np.ndarray, track: np.ndarray, spans: np.ndarray, example: np.ndarray, unseen: np.ndarray | bool = False
) -> Likeness:
    """`example` is each moment's seconds within the example, which lies in one track.

    A bout within a long recording is compared in context, at its own scale. Its best matches in other tracks then join
    it, which takes it further from its own individual (query expansion). Any other example is compared by its mean.
    """
    own, seconds = np.flatnonzero(example), np.diff(spans)[:, 0]
    in_track, seen = track == track[own[0]], ~np.broadcast_to(unseen, len(track))
    if seconds[in_track].sum() < max(LONG_SECONDS, 2 * example.sum()):
        return Likeness(vectors @ unit_length(example[own] @ vectors[own]).astype(vectors.dtype), JOIN_SHARE)
    scale = min(example.sum() / 2, _MOST_CONTEXT_SECONDS)
    contexts = Contexts(vectors, track, spans, seen, scale, scale)
    middle = own[len(own) // 3 : len(own) - len(own) // 3]
    wanted = unit_length(example[middle] @ contexts.at(middle)).astype(np.float32)
    scores, excluded = contexts.cosines(wanted), ~seen | (example > 0 if in_track.all() else in_track)
    for _ in range(_EXPANSIONS):
        found = [*islice(best_stretches(scores, track, spans, excluded), _MATCHES)]
        peaks = [a + scores[a : b + 1].argmax() for a, b, score in found if score > _LEAST_MATCH * found[0].score]
        if peaks:
            matches = unit_length(contexts.at(np.array(peaks)).mean(axis=0))
            scores = contexts.cosines(unit_length(wanted + _MATCHES_WEIGHT * matches))
    return Likeness(scores, JOIN_SHARE_IN_CONTEXT)


def fit_of_words(rows: Rows) -> np.ndarray:
    """In logits above the average action name, since some pictures fit every name well. (moments,)"""
    return np.asarray(rows[LABELS][:, 0] - rows[RIVALS].mean(axis=1))
