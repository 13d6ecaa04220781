import numpy as np
import pytest
from scipy.stats import norm

from actsure.calibration.calibration import Calibration, Scale
from actsure.calibration.scores import RawScores
from actsure.calibration.threshold import (
    conformal_threshold,
    design_effect,
    rate_interval,
    scores_needed,
    sure_threshold,
)
from actsure.training.learning_curve import CurvePoint, as_if_trained_on_all, smaller_splits


def grouped(rng, count, size, correlation):
    """Standard normal scores, and their groups."""
    groups = np.repeat(np.arange(count), size)
    shared, own = rng.normal(size=count)[groups], rng.normal(size=count * size)
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own, groups


@pytest.mark.parametrize(("count", "expected"), [(18, None), (19, 19), (39, 38), (29, 28.5), (99, 95)])
def test_threshold_has_the_conformal_rank_or_lies_between_two(count, expected):
    assert conformal_threshold(np.arange(count, 0, -1), 0.05) == pytest.approx(expected)


def test_scores_needed():
    assert [scores_needed(rate) for rate in (0.05, 0.01, 0.3, 1 / 7)] == [19, 99, 3, 6]


def test_copies_count_once_and_strangers_each():
    groups = np.repeat(np.arange(50), 4)
    assert design_effect(groups.astype(float), groups) == pytest.approx(4)
    assert design_effect(np.arange(200.0) % 5, np.repeat(np.arange(40), 5)) == 1
    assert design_effect(np.arange(200.0), np.arange(200)) == 1


@pytest.mark.parametrize(("count", "size", "correlation"), [(30, 1, 0), (8, 15, 0.5), (4, 15, 0.3)])
def test_the_whole_rate_is_used_and_no_more(count, size, correlation):
    """Counted by clip, these groups give over 6%; and the nearest rank of 30 scores gives 3.2%."""
    rng, rates = np.random.default_rng(0), []
    for _ in range(1500):
        scores, groups = grouped(rng, count, size, correlation)
        rates.append(norm.sf(conformal_threshold(scores, 0.05, design_effect(scores, groups))))
    assert np.mean(rates) == pytest.approx(0.05, abs=0.006)


@pytest.mark.parametrize(("count", "size", "correlation"), [(300, 1, 0), (20, 1, 0), (12, 10, 0.6)])
def test_the_interval_holds_the_rate_of_100_new_videos(count, size, correlation):
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        scores, groups = grouped(rng, count, size, correlation)
        effect = design_effect(scores, groups)
        low, high = rate_interval(0.05, len(scores), effect)
        new, _ = grouped(rng, 100 // size, size, correlation)
        held.append(low <= np.mean(new > conformal_threshold(scores, 0.05, effect)) <= high)
    assert 0.93 <= np.mean(held) < 1


def test_with_many_scores_the_interval_is_the_binomial_one():
    assert rate_interval(0.05, 10**6, 1) == (0.01, 0.1)
    assert rate_interval(0.05, 19, 1)[1] > 0.17


def test_novelty_follows_its_curve_to_all_the_samples():
    own, rows = np.random.default_rng(0).normal(size=50), np.arange(50)[::-1]

    def scores(share, of):
        return RawScores(np.zeros((len(of), 2)), {"distance": own[of] + 0.6 / share})

    smaller = CurvePoint(np.arange(10), scores(0.6, np.arange(10)), 0.6, 0.8)
    moved = as_if_trained_on_all(scores(0.8, rows), rows, smaller)
    assert moved.novelty["distance"] == pytest.approx(scores(1, rows).novelty["distance"])


@pytest.mark.parametrize(("share", "most"), [(1 / 4, 0.15), (1 / 3, 0.15), (0.6, 0.5)])
def test_a_wild_curve_is_followed_only_so_far(share, most):
    own, rows = np.tile([-1.0, 1.0], 10), np.arange(20)
    folds, smaller = (RawScores(np.zeros((20, 2)), {"distance": own + more}) for more in (0, 9))
    moved = as_if_trained_on_all(folds, rows, CurvePoint(rows, smaller, share, (1 + share) / 2))
    assert moved.novelty["distance"] == pytest.approx(own - most)


def test_of_two_groups_the_smaller_models_learn_half_of_each_class_in_one():
    targets, groups = np.eye(2, dtype=bool)[np.tile([0, 0, 0, 0, 1, 1, 1, 1], 2)], np.repeat([0, 1], 8)
    splits = [(np.arange(8), np.arange(8, 16)), (np.arange(8, 16), np.arange(8))]
    for (kept, held), (whole, same) in zip(smaller_splits(splits, targets, groups, 0), splits, strict=True):
        assert (targets[kept].sum(axis=0).tolist(), {*kept} < {*whole}, [*held]) == ([2, 2], True, [*same])


def answers(confidence, novelty=0.0, **calibration):
    """Each names the first of two classes."""
    logits = np.log(np.column_stack([confidence, 1 - confidence]))
    raw = RawScores(logits, {"distance": np.zeros(len(confidence)) + novelty})
    return Calibration(scales={"distance": Scale()}, threshold=1, **calibration).apply(raw)


def threshold_for(wrong, count=60, size=1, highest=0.999):
    confidence = highest - 0.001 * np.arange(count)
    targets = np.eye(2, dtype=bool)[np.isin(np.arange(count), wrong).astype(int)]
    return sure_threshold(answers(confidence), targets, np.arange(count) // size, 0.05)


def test_sure_allows_for_further_errors():
    def level(index):
        return pytest.approx(0.999 - 0.001 * index)

    assert threshold_for([]) == level(59)
    assert threshold_for([10]) == level(59)  # (1 + 1 + 1) / 61
    assert threshold_for([40, 50]) == level(39)
    assert threshold_for([10, 50]) == 1


def test_a_lucky_run_of_doubtful_answers_is_not_sure():
    assert threshold_for([], highest=0.9) == 1
    assert threshold_for([], highest=0.97) == pytest.approx(0.93)  # their mean is 0.95


@pytest.mark.parametrize(("right", "is_sure"), [(22, False), (39, False), (40, True)])
def test_a_poor_model_needs_a_longer_run_of_right_answers(right, is_sure):
    """Of 350 held-out answers, every second one after the run is wrong."""
    assert (threshold_for(range(right, 350, 2), count=350) < 1) == is_sure


def test_sure_needs_enough_independent_answers():
    assert [threshold_for([], count) for count in (18, 19)] == [None, pytest.approx(0.981)]
    assert threshold_for([], size=12) is None


def test_an_unknown_answer_is_never_sure():
    found = answers(np.array([0.9, 0.9, 0.7]), np.array([0, 2, 0]), sure_threshold=0.8)
    assert found.sure.tolist() == [True, False, False]
    assert answers(np.array([0.9])).sure is None
