"""What a trained `temporal` answers, and what must not change that."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import actsure
from actsure.review import proposals
from actsure.review.moments import Track
from tests.temporal.scripts import accuracy, found, near, rows, script, spans, timeline, train

THREE, NEW = [script(seed) for seed in range(3)], script(9)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("temporal")
    train(folder, THREE, out=folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """Its bouts last twenty steps or more."""
    folder = tmp_path_factory.mktemp("slow")
    train(folder, [np.repeat(each, 5).tolist() for each in THREE], out=folder / "model", rows_per_second=5)
    return folder / "model"


def scores(model, folder, array):
    answer = timeline(model, folder, array)
    return np.column_stack([*answer.probabilities.values(), np.array(answer.novelty_curve)[:, 1]])


def test_scores_survive_saving_pickling_retraining_and_any_chunks(with_networks, tmp_path, monkeypatch):
    model = train(tmp_path, THREE, out=tmp_path / "model", step_probabilities=True)
    array = rows(script(9, bouts=40))
    expected, loaded = scores(model, tmp_path, array), actsure.load(tmp_path / "model", step_probabilities=True)
    for other in (loaded, pickle.loads(pickle.dumps(model)), train(tmp_path, THREE, step_probabilities=True)):
        assert scores(other, tmp_path, array) == pytest.approx(expected, abs=1e-5)
    for size in (1, 7, 100):
        monkeypatch.setattr("actsure.features.reader._ARRAY_CHUNK", size)
        assert scores(model, tmp_path, array) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("seconds", "steps"), [(0, 0), (0.5, 2), (2, 10)])
def test_later_rows_change_no_earlier_score(seconds, steps, with_networks, tmp_path):
    scripts = [script(seed, bouts=8, lengths=(8, 14)) for seed in range(3)]
    model = train(tmp_path, scripts, rows_per_second=5, look_ahead_seconds=seconds, step_probabilities=True)
    one, other = (scores(model, tmp_path, rows(NEW[:40] + [later] * 30)) for later in "ab")
    assert np.flatnonzero(np.abs(one - other).max(axis=1) > 1e-6)[0] in range(40 - steps, 41 - bool(steps))


@pytest.mark.parametrize("rate", [0, 0.2])
def test_known_time_called_unknown_keeps_to_the_rate(rate, tmp_path):
    def noisy(entries, seed):
        return rows(entries, seed, noise=1.8)

    model = train(tmp_path, [script(seed) for seed in range(6)], features=noisy, reject_rate=rate)
    entries = script(9, bouts=200)
    unknown = sum(b - a for a, b, label in found(model, tmp_path, noisy(entries, 9)) if label is None)
    assert unknown / len(entries) <= 1.25 * rate


def test_a_far_action_is_unknown_amid_background(tmp_path):
    quiet = [""] * 99 + ["a"] * 2 + [""] * 99
    model = train(tmp_path, [quiet] * 4)
    segments = found(model, tmp_path, rows(quiet + ["ef"] * 10 + [""] * 60, 9))
    assert segments == near([(99, 101, "a"), (200, 210, None)], 1)


def test_a_new_action_that_looks_like_background_is_unknown_where_it_recurs(tmp_path):
    """It is nearer to background than to any action, and within the distances that known steps reach."""

    def faint(entries, seed):
        return rows(entries, seed) - 1.2 * np.outer([entry == "f" for entry in entries], np.eye(6)[5])

    model = train(tmp_path, [script(seed, ("a", "", "b", "", "c", ""), bouts=36) for seed in range(4)], networks=False)
    assert {*model.training.hidden} == {*"abc"}
    assert min(each.auroc for each in model.training.hidden.values()) > 0.9
    entries = script(9, ("a", "", "f", "", "b", "", "c", ""), bouts=64)
    segments = found(model, tmp_path, faint(entries, 9))
    unknown = np.array([any(a <= k + 0.5 < b and not label for a, b, label in segments) for k in range(len(entries))])
    assert unknown[np.equal(entries, "f")].mean() > 0.5
    assert unknown[np.not_equal(entries, "f")].mean() < 0.05


def test_smoothing_and_shortest_segment_act(stored, tmp_path):
    array = rows([""] * 8 + ["a"] * 4 + [""] * 8 + ["b"] * 8 + [""] * 8)

    def labels(**settings):
        return [label for *_, label in found(actsure.load(stored, **settings), tmp_path, array)]

    assert (labels(), labels(smoothing=200)) == (["a", "b"], [])
    lengths = [b - a for a, b, _ in found(actsure.load(stored, min_segment_seconds=7), tmp_path, array)]
    assert min(lengths) >= 7


def test_a_finer_rate_at_prediction(stored, tmp_path):
    model = actsure.load(stored, rows_per_second=4)
    assert accuracy(model, tmp_path, np.repeat(NEW, 4).tolist(), rate=4) >= 0.95


def test_a_coarser_rate_at_prediction(slow, tmp_path):
    assert found(actsure.load(slow, rows_per_second=1), tmp_path, rows(NEW, 9)) == near(spans(NEW), 1)


def test_no_smoothing_keeps_a_bout_shorter_than_any_learnt(slow, tmp_path):
    array = rows([""] * 30 + ["a"] * 4 + [""] * 30, noise=0.1)
    assert found(actsure.load(slow, smoothing=0), tmp_path, array) == near([(6, 6.8, "a")], 0.2)


def test_predict_and_review(stored, tmp_path):
    model, answers = actsure.load(stored), []
    for entry in ("a", "", "ef"):
        np.save(tmp_path / "clip.npy", rows([entry] * 6))
        answers.append(((answer := model.predict(tmp_path / "clip.npy")).label, answer.unknown))
    assert answers == [("a", False), (None, False), (None, True)]
    np.save(tmp_path / "new.npy", rows(NEW, 9))
    [found] = proposals.answer(model._model, [Track(0, tmp_path / "new.npy", None, None)])
    assert [(each.start, each.end, each.label) for each in found.segments] == near(spans(NEW))


def test_answering_imports_no_torch(stored):
    code = (
        "import sys, actsure; print(actsure.load(sys.argv[1]).timeline(sys.argv[2])[0].label, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, stored, stored.parent / "0.npy"]).split() == [
        b"a",
        b"False",
    ]
