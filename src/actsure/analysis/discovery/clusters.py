"""Clusters of alike moments, for `discover` and the editor. Moments are in order of track, and then of time."""

import warnings
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from actsure.analysis.search.context import LONG_SECONDS, Contexts
from actsure.analysis.search.ranking import JOIN_SHARE, JOIN_SHARE_IN_CONTEXT, Stretch, best_stretches
from actsure.calibration.scores import StepScores
from actsure.core.settings.groups import CLUSTERS
from actsure.methods.clips.mahalanobis import unit_length

_EXAMPLES = 10
_MOMENTS_A_CLUSTER, _FITTED_MOMENTS = 8, 5_000
_INNER_SECONDS, _OUTER_SECONDS = 1.0, 3.0
_REACH_SECONDS = 2.0  # of an example to each side, so that a cluster can be checked at a glance
# With novelty there are so many clusters for each that is given, so that a rare action can have one to itself.
_MADE_FOR_EACH = 3
# Novelty is in standard deviations here. A moment past this one does not count in what is usual for its track.
_UNUSUAL = 1.0
_NOVELTY_IN_SCORE = 0.2
_PRIOR_SECONDS = 4.0  # of average novelty in each cluster, so that a few odd moments do not come first


SIGNS = 2  # that `signs_of_new` gives


class Cluster(NamedTuple):
    moments: np.ndarray
    examples: list[Stretch]  # best first


def signs_of_new(scores: StepScores, actions: int) -> np.ndarray:
    """(steps, 2): the novelty, and how unlikely every known action is.

    A timeline must not call plain background unknown, but background is where an action that nobody labelled lies.
    """
    return np.column_stack([scores.novelty, -scores.probabilities[:, :actions].max(axis=1)])


def find_clusters(
    vectors: np.ndarray,
    track: np.ndarray,
    spans: np.ndarray,
    signs: np.ndarray,
    *,
    unseen: np.ndarray | bool = False,
    decided: np.ndarray | bool = False,
    count: int = CLUSTERS,
    seed: int = 0,
) -> list[Cluster]:
    """By k-means on the moments' contexts. The highest mean novelty comes first, or else the largest.

    Novelty here joins a model's `signs`, (moments, any number), by their ranks. They are NaN where no model has
    answered. An example's score is its cosine with the cluster's centre, plus a little for its novelty.
    """
    seen = ~np.broadcast_to(unseen, len(track))
    if not len(members := np.flatnonzero(seen & ~np.broadcast_to(decided, len(track)))):
        return []
    novelty = np.sum([_normal_scores(np.where(seen, sign, np.nan)) for sign in np.atleast_2d(signs.T)], axis=0)
    seconds, novelty = np.diff(spans)[:, 0], novelty / (novelty.std() or 1)
    is_long = np.median(np.bincount(track, seconds)[track]) >= LONG_SECONDS
    contexts = Contexts(vectors, track, spans, seen & (novelty < _UNUSUAL), _INNER_SECONDS, _OUTER_SECONDS * is_long)
    sample = contexts.at(np.random.default_rng(seed).permutation(members)[:_FITTED_MOMENTS])
    cosines = contexts.cosines(_centres(sample, count * (_MADE_FOR_EACH if novelty.any() else 1), seed).T)
    nearest = np.full(len(track), -1)
    nearest[members] = cosines.argmax(axis=1)[members]
    sizes, sums = (np.bincount(nearest[members], each[members]) for each in (seconds, seconds * novelty))
    order = np.lexsort((-sizes, -sums / (sizes + _PRIOR_SECONDS)))
    reach, clusters = round(_REACH_SECONDS / np.median(seconds)), []
    for cluster in order[sizes[order] > 0][:count]:
        scores, own = cosines[:, cluster] + _NOVELTY_IN_SCORE * novelty, nearest == cluster
        found = best_stretches(scores, track, spans, ~own, reach, JOIN_SHARE_IN_CONTEXT if is_long else JOIN_SHARE)
        clusters.append(Cluster(np.flatnonzero(own), [*islice(found, _EXAMPLES)]))
    return clusters


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """The ranks, as a standard normal distribution. NaN becomes 0."""
    scores, known = np.zeros(len(values)), ~np.isnan(values)
    scores[known] = ndtri(rankdata(values[known]) / (known.sum() + 1))
    return scores


def _centres(sample: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Unit vectors, (moments, width) -> (clusters, width)."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    count = int(np.clip(len(sample) // _MOMENTS_A_CLUSTER, 1, most))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a still picture's are all the same
        return unit_length(KMeans(count, n_init=1, random_state=seed).fit(sample).cluster_centers_)
