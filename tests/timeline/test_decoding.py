from dataclasses import astuple
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from actsure.backbones.extractors.plain import find_cuts
from actsure.calibration.calibration import Calibration
from actsure.calibration.scores import StepScores
from actsure.core.recording import Interval
from actsure.core.results import BACKGROUND
from actsure.core.settings.groups import Smoothing
from actsure.decoding.decoder import Decoder
from actsure.extractors.windows import Sliding
from actsure.training.window_labels import cells, coverage, overlap_share, time_blocks

QUICK = settings(derandomize=True, deadline=None, max_examples=60)


def step_scores(probabilities, excess=-2.0, cuts=np.nan, *, window=2.0, stride=1.0):
    count = len(probabilities)
    spans = stride * np.arange(count)[:, None] + np.array([0.0, window])
    columns = (np.broadcast_to(column, count) for column in (np.sin(np.arange(count)), excess, cuts))
    return StepScores(spans, np.array(probabilities), *columns)


def make_decoder(classes, *, shares=None, label_threshold=None, **chosen):
    calibration = Calibration(scales={}, threshold=0.0, class_shares=shares, label_threshold=label_threshold)
    return Decoder("v", classes, calibration, Smoothing(**chosen))


def decode(scores, classes, edges=(), **options):
    """Pushed in stretches that end at the `edges`."""
    decoder = make_decoder(classes, **options)
    found = [segment for a, b in pairwise([0, *edges, len(scores)]) for segment in decoder.push(scores[a:b])]
    return sorted(found + decoder.flush(), key=lambda segment: (segment.start, segment.label or "~"))


def segments(probabilities, classes="ab", *, excess=-2.0, cuts=np.nan, **options):
    found = decode(step_scores(probabilities, excess, cuts), classes, **options)
    return [(segment.label, segment.start, segment.end) for segment in found]


def some_cuts(rng, count, window=2.0, stride=1.0):
    return np.where(rng.random(count) < 0.3, stride * np.arange(count) + rng.uniform(0, window, count), np.nan)


def two(first):
    return [[p, 1 - p] for p in first]


@QUICK
@given(st.integers(0, 999), st.integers(4, 30), st.sampled_from([0, 1.5, 3]))
def test_segments_tile_the_video_and_respect_the_shortest(seed, count, shortest):
    rng = np.random.default_rng(seed)
    found = segments(
        rng.dirichlet([0.1] * 2, count),
        excess=rng.normal(-1, 1, count),
        cuts=some_cuts(rng, count),
        min_segment_seconds=shortest,
        smoothing=0.3,
    )
    assert (found[0][1], found[-1][2]) == (0, count + 1)
    assert all(a[2] == b[1] and a[0] != b[0] for a, b in pairwise(found))
    assert min(end - start for _, start, end in found) >= max(shortest - 0.002, 0.1)


@settings(QUICK, max_examples=150)
@given(
    seed=st.integers(0, 9999),
    stretch=st.sampled_from([1, 3, 20]),
    window=st.sampled_from([0.5, 2.0]),
    min_segment_seconds=st.sampled_from([0, 0.7, 3]),
    smoothing=st.sampled_from([0, 2]),
    label_threshold=st.sampled_from([None, 0.5]),
)
def test_segments_are_the_same_however_the_scores_are_pushed(seed, stretch, window, **options):
    rng = np.random.default_rng(seed)
    bouts = np.repeat(np.arange(12), rng.choice([1, 2, 5, 12, 30], 12))
    count = len(bouts)
    logits = rng.normal(0, 3, (12, 3))[bouts] + rng.normal(size=(count, 3))
    excess = rng.normal(-1, 1.5, 12)[bouts] + rng.normal(0, 0.3, count)
    scores = step_scores(expit(logits), excess, some_cuts(rng, count, window, 0.5), window=window, stride=0.5)
    edges = np.flatnonzero(rng.random(count) < 1 / stretch)
    whole, pushed = (decode(scores, ("a", "b", BACKGROUND), each, **options) for each in ((), edges))
    assert [astuple(segment) for segment in pushed] == [pytest.approx(astuple(segment)) for segment in whole]


@pytest.mark.parametrize("edges", [(), range(1, 60)])
def test_an_action_that_unknown_interrupts_much_later_is_averaged_over_its_own_time(edges):
    """A cut moves its start past the centre of its first, doubtful window."""
    cuts, excess = np.where(np.arange(60) == 5, 6.25, np.nan), np.where(np.arange(60) < 50, -2, 2.4)
    scores = step_scores([[0.01]] * 5 + [[0.9]] + [[0.99]] * 54, excess, cuts)
    action, _ = decode(scores, "a", edges, label_threshold=0.5)
    assert (action.start, action.end, action.confidence) == (6.25, 50.5, pytest.approx(0.99))


def test_a_segment_comes_out_soon_after_its_end():
    scores, decoder = step_scores(two([0.99] * 30 + [0.01] * 30)), make_decoder("ab")
    [(step, segment)] = [(step, segment) for step in range(60) for segment in decoder.push(scores[step : step + 1])]
    assert (segment.label, segment.start, segment.end) == ("a", 0, 30.5)
    assert step < 50
    assert [(last.label, last.start, last.end) for last in decoder.flush()] == [("b", 30.5, 61)]


def test_flicker_goes_and_a_sure_short_action_stays():
    assert segments(two([0.9] * 5 + [0.3] + [0.9] * 5)) == [("a", 0, 12)]
    assert [label for label, *_ in segments(two([0.9] * 5 + [0.005] + [0.9] * 5))] == ["a", "b", "a"]


def test_a_rare_action_survives_among_background():
    probabilities, classes = two([0.01] * 5 + [0.9] + [0.01] * 5), ("a", BACKGROUND)
    assert segments(probabilities, classes) == []
    [(label, start, end)] = segments(probabilities, classes, shares=(0.005, 0.995))
    assert label == "a" and start < 6 < end


def test_a_rare_action_survives_beside_a_common_one():
    probabilities = [[0.99, 0.005]] * 5 + [[0.99, 0.4]] * 3 + [[0.99, 0.005]] * 5
    assert [found[0] for found in segments(probabilities, label_threshold=0.5)] == ["a"]
    assert [found[0] for found in segments(probabilities, label_threshold=0.5, shares=(0.9, 0.005))] == ["a", "b"]


def test_a_boundary_lies_where_the_scores_cross_or_at_a_cut():
    first = 1 / (1 + np.exp([-3, -3, -3, -3, 1, 3, 3, 3]))
    assert segments(two(first)) == [("a", 0, 4.75), ("b", 4.75, 9)]
    assert segments(two(first), cuts=[1.0, np.nan, np.nan, 4.25, *[np.nan] * 4])[0] == ("a", 0, 4.25)


def test_actions_overlap_and_give_way_to_unknown():
    probabilities = [[0.99, 0.01]] * 3 + [[0.99, 0.99]] * 9
    excess = np.add([-2] * 6 + [2] * 3 + [-2] * 3, 0.2)  # as far on each side of the margin
    found = segments(probabilities, excess=excess, label_threshold=0.5)
    assert found == [("a", 0, 6.5), ("b", 3.5, 6.5), (None, 6.5, 9.5), ("a", 9.5, 13), ("b", 9.5, 13)]


def test_sliding_windows_cover_the_video():
    plan = Sliding(window_seconds=2, stride_seconds=1)
    assert plan.place(3.5, 25, 8)[0].tolist() == [[0, 2], [1, 3], [2, 3.5]]
    assert plan.place(0.4, 25, 8)[0].tolist() == [[0, 0.4]]
    assert plan.row_bounds(35, 15).tolist() == [[0, 15], [15, 30], [30, 35]]


def test_a_cut_is_found_between_its_frames():
    steady = np.arange(8.0)[:, None]
    np.testing.assert_equal(find_cuts(np.stack([steady, steady + 5 * (steady > 2)])), [np.nan, 3 / 8])


def test_each_interval_fills_at_least_one_cell():
    edges = cells(np.arange(4)[:, None] + np.array([0.0, 2.0]))
    assert edges.tolist() == [0, 1.5, 2.5, 3.5, 5]
    intervals = [Interval(2.6, 2.7, "a"), Interval(0, 1.75, "b"), Interval(4, 9, None), Interval(7, 8, "a")]
    assert coverage(edges, intervals, "ab").T.tolist() == [[0, 0, 1, 0], [1, 0.25, 0, 0], [0, 0, 0, 1]]


def test_overlap_share():
    assert (
        overlap_share([[Interval(0, 10, "a"), Interval(9, 13, "b"), Interval(13, 14, "a"), Interval(0, 5, "a")]])
        == 0.25
    )


def test_blocks_share_no_frames():
    spans = np.arange(200)[:, None] + np.array([0.0, 2.0])
    blocks = time_blocks(spans)
    assert all(spans[blocks == k, 1].max() + 2 <= spans[blocks == k + 1, 0].min() for k in range(blocks.max()))
    assert blocks.max() == 7
