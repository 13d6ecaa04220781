"""Order, several labels a video, and UGPT's weights and fusion."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import actsure
from actsure.calibration.scores import RawScores
from actsure.core.settings.networks import UgptOptions
from actsure.features.series import resample
from actsure.methods.base import Task
from actsure.methods.clips.logistic import _solve
from actsure.methods.papers.ugpt import Ugpt, majority_share, sample_weights
from actsure.methods.table import METHODS

QUICK = {"epochs": 8, "folds": 2, "hidden_width": 20, "learning_rate": 0.01, "batch_size": 16, "max_steps": 8}


def quick(method, **further):
    """Those that the method has."""
    own = METHODS[method].options.model_fields
    return {name: value for name, value in (QUICK | further).items() if name in own} | {"method": method}


def write(folder, videos):
    folder.mkdir()
    lines = ["video,label"]
    for index, (rows, labels) in enumerate(videos):
        np.save(folder / f"{index}.npy", rows)
        lines += [f"{index}.npy,{label}" for label in labels]
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def ordered(folder, seed):
    """The same two steps in either order."""
    rng = np.random.default_rng(seed)
    steps = np.repeat(3 * np.eye(2, 6), 4, axis=0)
    return write(folder, [(steps[:: 1 - 2 * (i % 2)] + rng.normal(0, 0.3, (8, 6)), ["ab"[i % 2]]) for i in range(40)])


def mixed(folder, seed):
    """Each video shows one to three of four actions, and has their labels."""
    rng, videos = np.random.default_rng(seed), []
    for _ in range(80):
        present = rng.permutation(4)[: rng.integers(1, 4)]
        videos.append(
            (
                np.repeat(3 * np.eye(4, 6)[present], 2, axis=0) + rng.normal(0, 0.2, (2 * len(present), 6)),
                np.array([*"abcd"])[present],
            )
        )
    return write(folder, videos)


@pytest.mark.parametrize("method", ["ugpt", "transformer", "timeception", "videograph", "trn", "lstm"])
def test_temporal_encoders_tell_order_under_the_evidential_head(method, tmp_path):
    model = actsure.train(ordered(tmp_path / "train", 0), head="evidential", **quick(method, linear_path=False))
    assert actsure.evaluate(model, ordered(tmp_path / "test", 1)).accuracy > 0.9


@pytest.mark.parametrize("method", ["linear", "actionvlad", "non-local"])
def test_the_others_are_blind_to_it(method, tmp_path):
    model = actsure.train(ordered(tmp_path / "train", 0), **quick(method))
    np.save(tmp_path / "back.npy", np.load(tmp_path / "train/0.npy")[::-1])
    assert model.predict(tmp_path / "back.npy").confidence == pytest.approx(
        model.predict(tmp_path / "train/0.npy").confidence, abs=1e-4
    )


@pytest.mark.parametrize("method", ["linear", "ugpt", "edl", "bnn"])
def test_several_labels_a_video(method, tmp_path):
    actsure.train(mixed(tmp_path / "train", 0), out=tmp_path / "model", **quick(method))
    model = actsure.load(tmp_path / "model")
    assert actsure.evaluate(model, mixed(tmp_path / "test", 1)).map > 0.95
    np.save(tmp_path / "two.npy", np.repeat(3 * np.eye(4, 6)[[1, 3]], 2, axis=0))
    answer = model.predict(tmp_path / "two.npy")
    assert (set(answer.labels), answer.label) == ({"b", "d"}, answer.top[0].label)


@pytest.mark.parametrize("method", ["dear", "openmax", "rpl"])
def test_methods_for_one_label_refuse_several(method, tmp_path):
    with pytest.raises(actsure.ActsureError, match="has several labels"):
        actsure.train(mixed(tmp_path / "train", 0), method=method)


def test_logistic_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels = np.arange(90) % 3
    x = (rng.normal(size=(90, 5)) + np.eye(3, 5)[labels]).astype(np.float32)
    [ours] = _solve(x, labels[:, None] == np.arange(3), False, (0.3,))
    np.testing.assert_allclose(ours[:-1].T, LogisticRegression(C=0.3).fit(x, labels).coef_, atol=0.01)


def test_weights_really_differ_unless_printed():
    epistemic = np.array([0.03, 0.0, 0.02, 0.01])
    assert sample_weights(epistemic, 1, "rank").tolist() == [1.375, 0.625, 1.125, 0.875]
    assert sample_weights(epistemic, -1, "rank").tolist() == [0.625, 1.375, 0.875, 1.125]
    assert np.ptp(sample_weights(np.tile(epistemic, 200), 1, "printed")) < 1e-4


def test_fusion_follows_equation_13_within_the_stored_range():
    shares = majority_share(np.array([0.0, 0.1, 0.2, 0.9]), np.array([4, -1, 0.1, 0.3]))
    np.testing.assert_allclose(shares, expit([3, 3, 1, -1]))


def test_fusion_learns_to_trust_the_minority_model_where_draws_disagree():
    ugpt = Ugpt(
        Task(classes=("a", "b"), inputs=("array/frames",), width=2), UgptOptions(linear_path=False, hidden_width=8)
    )
    draws = np.zeros((200, 2, 2, 2))
    draws[:100, :, :, 0] = [[3, 3], [-3, -3]]  # certain: the majority model is right
    draws[100:, :, :, 0] = [[-5, -1], [5, 1]]  # uncertain: the minority model is
    held_out = RawScores(np.zeros((200, 2)), {}, None, {"draws": draws, "linear": np.zeros((200, 0, 2))})
    ugpt.learn_from_held_out(held_out, np.eye(2, dtype=bool)[[0] * 200])
    fused = ugpt.recombined(held_out)
    assert (fused.logits.argmax(axis=1) == 0).all()
    assert ugpt.fusion[0] > 2


def test_uncertainty_has_three_parts_that_add_up(tmp_path):
    parts = (
        actsure.train(ordered(tmp_path / "train", 0), method="ugpt", **QUICK)
        .predict(tmp_path / "train/0.npy")
        .uncertainty
    )
    assert 0 < parts.epistemic < parts.total
    assert parts.aleatoric + parts.epistemic == pytest.approx(parts.total)


def test_a_long_sequence_is_pooled_and_the_limit_named(tmp_path, caplog):
    actsure.train(ordered(tmp_path / "train", 0), out=tmp_path / "model", method="lstm", **QUICK)
    np.save(tmp_path / "long.npy", np.repeat(np.load(tmp_path / "train/1.npy"), 500, axis=0))
    model = actsure.load(tmp_path / "model")
    assert model.predict(tmp_path / "long.npy").confidence == pytest.approx(
        model.predict(tmp_path / "train/1.npy").confidence, abs=1e-4
    )
    assert "max_steps = 8" in caplog.text


def test_resampling_keeps_the_mean():
    np.testing.assert_allclose(resample(np.array([[0.0], [3], [9]]), 2), [[1], [7]])
