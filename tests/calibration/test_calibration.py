import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from actsure.calibration.folds import assign_folds, split_by_group
from actsure.calibration.probabilities import fit_temperature
from actsure.calibration.scores import RawScores
from actsure.core.settings.groups import ClipOptions
from actsure.extractors.base import LABELS
from actsure.methods.base import Samples, Task
from actsure.methods.clips.by_name import NAMES
from actsure.methods.clips.linear import Linear
from actsure.training.fitting import Fitting, calibrate


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7)), min_size=1, max_size=40), st.integers(2, 6))
def test_folds_keep_groups_whole_and_every_class_in_training(rows, folds):
    labels, groups = np.array(rows).T
    targets = labels[:, None] == np.unique(labels)
    for kept, held in split_by_group(targets, groups, folds, 0):
        assert not set(groups[kept]) & set(groups[held])
        assert targets[kept].any(axis=0).all()


def test_folds_are_stratified_and_follow_the_seed():
    labels = np.repeat([0, 1], [8, 40])
    first, second = (assign_folds(labels[:, None] == [0, 1], np.arange(48), 4, seed) for seed in (0, 1))
    assert np.bincount(first[:8]).tolist() == [2] * 4
    assert np.bincount(first[8:]).tolist() == [10] * 4
    assert (first != second).any()


def test_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(4000, 4))
    targets = rng.multinomial(1, softmax(logits, axis=1)).astype(bool)
    assert fit_temperature(3 * logits, targets) == pytest.approx(3, rel=0.06)


def test_a_few_right_answers_do_not_promise_certainty():
    targets = np.eye(2, dtype=bool)[[0, 1] * 4]
    logits = targets * 5.0
    assert softmax(logits / fit_temperature(logits, targets), axis=1).max() == pytest.approx(0.9, abs=1e-3)


@pytest.mark.parametrize("names_at_test", [True, False])
def test_rate_holds_with_and_without_names(names_at_test):
    """A .npy file cannot score names, so it has a calibration of its own."""
    rng = np.random.default_rng(0)

    def scores(names):
        shared = rng.normal(size=4000)
        novelty = {"energy": 100 * shared} | ({NAMES: shared + 5} if names else {})
        return RawScores(rng.normal(size=(4000, 2)), novelty)

    task, indices = Task(classes=("a", "b"), inputs=("xclip/frames",), width=1), np.arange(4000)
    fitting = Fitting(ClipOptions(method="linear"))
    samples = Samples([{}] * 4000, np.eye(2, dtype=bool)[indices % 2], indices)
    splits = [(indices[2000:], indices[:2000]), (indices[:2000], indices[2000:])]
    predictors = calibrate(Linear(task, fitting.options), fitting, samples, splits, [scores(True)], 0.05).predictors
    [calibration] = [each.calibration for each in predictors if (LABELS in each.needs) == names_at_test]
    assert calibration.apply(scores(names_at_test)).unknown.mean() == pytest.approx(0.05, abs=0.012)
