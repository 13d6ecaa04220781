import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from actsure.analysis.search.ranking import best_stretches


def seconds(count):
    return np.arange(count)[:, None] + np.array([0.0, 1.0])


def ranked(scores, track=None, spans=None, excluded=(), reach=None):
    count = len(scores)
    track, spans = np.array(track or [0] * count), seconds(count) if spans is None else np.array(spans)
    return list(best_stretches(np.array(scores, float), track, spans, np.isin(np.arange(count), excluded), reach))


def test_alike_neighbours_join_and_a_flank_is_no_result():
    assert ranked([0, 0, 5, 8, 9, 7, 0, 0, 4, 0]) == [(3, 5, 9), (8, 8, 4)]


def test_a_stretch_stops_at_another_track_and_at_a_gap():
    assert ranked([0, 9, 8, 0], track=[0, 0, 1, 1]) == [(1, 1, 9), (2, 2, 8)]
    assert ranked([0, 9, 8, 0], spans=[[0, 1], [1, 2], [5, 6], [6, 7]]) == [(1, 1, 9), (2, 2, 8)]


def test_what_is_excluded_splits_a_bout():
    assert ranked([0, 8, 9, 9, 7, 0], excluded=[2]) == [(3, 4, 9), (1, 1, 8)]


def test_reach_keeps_a_stretch_short():
    assert ranked([0, 0, 8, 8, 9, 8, 8], reach=1) == [(3, 5, 9)]


def test_nothing_to_rank():
    assert ranked([]) == ranked([1, 2], excluded=[0, 1]) == []


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), min_size=1, max_size=30))
def test_results_are_in_order_and_apart(moments):
    scores, excluded = [score for score, _ in moments], [k for k, (_, out) in enumerate(moments) if out]
    found = ranked(scores, excluded=excluded)
    held = [k for first, last, _ in found for k in range(first, last + 1)]
    assert len({*held, *excluded}) == len(held) + len(excluded)
    assert [each.score for each in found] == sorted((max(scores[a : b + 1]) for a, b, _ in found), reverse=True)
    assert [each.score for each in found[:1]] == sorted(score for score, out in moments if not out)[-1:]
