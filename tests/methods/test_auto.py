import re
import shutil

import numpy as np
import pytest

import actsure
from actsure.methods.clips import kernel as auto
from actsure.methods.clips.descriptors import Descriptor, directions, fit_scaling
from actsure.methods.clips.kernel_ridge import fit_exactly, fit_on_landmarks, kernel
from actsure.methods.clips.weighing import alignment, weigh
from tests.videos import write_video


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(12, 5))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    return kernel(x @ x.T, 2), np.eye(3)[rng.integers(3, size=12)], np.arange(12) // 3


def test_held_out_outputs_are_those_of_a_fit_without_the_group(problem):
    gram, targets, groups = problem
    refit = gram[:3, 3:] @ np.linalg.solve(gram[3:, 3:] + 0.2 * np.eye(9), targets[3:])
    np.testing.assert_allclose(fit_exactly(gram, targets, groups, 0.2)[1][:3], refit)


def test_nystrom_with_every_sample_a_landmark_is_the_exact_fit(problem):
    gram, targets, groups = problem
    found = fit_on_landmarks(gram, [(gram[:5], targets[:5]), (gram[5:], targets[5:])], 0.2)
    np.testing.assert_allclose(found, fit_exactly(gram, targets, groups, 0.2)[0], atol=0.01)


def test_alignment_counts_only_pairs_from_different_groups():
    targets, groups = np.eye(2, dtype=bool)[[0, 0, 0, 0, 1, 1, 1, 1]], np.arange(8) // 2
    by_class, by_group = (np.equal.outer(each, each).astype(float) for each in (targets[:, 0], groups))
    assert alignment(by_class, targets, groups) == pytest.approx(1)
    assert alignment(by_group, targets, groups) == 0


def test_an_extractor_that_tells_only_the_scene_is_left_out_with_three_groups_a_class():
    rng, groups = np.random.default_rng(0), np.arange(48) // 4
    targets = np.eye(4, dtype=bool)[groups % 4]
    action = targets @ rng.normal(size=(4, 64)) + rng.normal(size=(48, 64))
    scene = rng.normal(size=(12, 64))[groups]
    seen = {Descriptor("a/frames", "mean"): action, Descriptor("b/frames", "mean"): scene}
    shares = weigh({name: directions(x, fit_scaling(x)) for name, x in seen.items()}, targets, groups)
    assert shares == {Descriptor("a/frames", "mean"): 1}


def test_with_one_group_every_extractor_counts_alike():
    names = [Descriptor("a/frames", "mean"), Descriptor("a/frames", "order"), Descriptor("b/frames", "mean")]
    shares = weigh(dict.fromkeys(names, np.eye(4)), np.eye(2, dtype=bool)[[0, 0, 1, 1]], np.zeros(4))
    assert [*shares.values()] == pytest.approx([0.25, 0.25, 0.5])


def test_it_learns_order_which_linear_cannot_and_stores_what_it_chose(tmp_path):
    rng = np.random.default_rng(0)
    ramp = np.linspace(-1, 1, 8)[:, None] * rng.normal(size=16)
    for label, rows in (("up", ramp), ("down", ramp[::-1])):
        (tmp_path / "data" / label).mkdir(parents=True)
        for index in range(20):
            np.save(tmp_path / "data" / label / f"{index}.npy", rows + rng.normal(size=(8, 16)) + rng.normal(size=16))
    assert actsure.train(tmp_path / "data", method="linear").training.accuracy < 0.7
    actsure.train(tmp_path / "data", out=tmp_path / "model")
    summary = actsure.load(tmp_path / "model").training
    assert summary.accuracy > 0.95
    assert "the order of events 100%" in summary.choice


def test_more_samples_than_landmarks_keep_the_rare_class(write_sequences, tmp_path, monkeypatch):
    monkeypatch.setattr(auto, "_LANDMARKS", 15)
    monkeypatch.setattr(auto, "_BATCH", 16)
    common, rare = write_sequences(tmp_path / "common", "ab", groups=30), write_sequences(tmp_path / "rare", "c", 3)
    model = actsure.train([common, rare])
    assert actsure.evaluate(model, write_sequences(tmp_path / "test", seed=1)).accuracy == 1


def test_examples_of_none_of_these_catch_a_near_unknown(tmp_path):
    rng, centres = np.random.default_rng(0), {"a": [4, 0, 0], "b": [0, 4, 0], "": [4, 0, 2.5]}

    def table(name, labels):
        lines = ["video,label,unknown"]
        for index, label in enumerate(labels * 40):
            np.save(tmp_path / f"{name}{index}.npy", np.pad(centres[label], (0, 57)) + 0.6 * rng.normal(size=(1, 60)))
            lines.append(f"{name}{index}.npy,{label},{not label}")
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
        return tmp_path / f"{name}.csv"

    known, others, test = table("known", ["a", "b"]), table("others", [""]), table("test", ["a", "b", ""])
    before, after = (actsure.evaluate(actsure.train(data), test) for data in (known, [known, others]))
    assert after.unknown_rejected > before.unknown_rejected + 0.25
    assert after.known_rejected < 0.15


def test_copies_and_wrong_labels_are_pointed_out(write_sequences, tmp_path, run):
    data = write_sequences(tmp_path / "data", groups=20)
    shutil.copy(data / "a_0_0.npy", data / "copy.npy")
    text = (data / "labels.csv").read_text().replace("b_3_0.npy,b", "b_3_0.npy,c")
    (data / "labels.csv").write_text(f"{text}\ncopy.npy,a,elsewhere")
    outcome = run("train", data, "--out", tmp_path / "model")
    summary = actsure.load(tmp_path / "model").training
    assert summary.duplicates == ((str(data / "a_0_0.npy"), str(data / "copy.npy")),)
    assert summary.disputed == ((str(data / "b_3_0.npy"), "c", "b"),)
    assert summary.groups == 60
    assert "b_3_0.npy: labelled c, looks like b" in outcome.out


@pytest.fixture(scope="module")
def waves(tmp_path_factory, tiny_xclip):
    """A model of moving stripes, and a clip of them."""
    folder, rng = tmp_path_factory.mktemp("waves"), np.random.default_rng(0)
    for label, colour in (("red", [1, 0.3, 0.3]), ("blue", [0.3, 0.3, 1])):
        (folder / label).mkdir()
        for index in range(12):
            wave = 120 + 100 * np.sin(np.arange(64) / 9 + np.arange(10)[:, None] / 3 + rng.uniform(0, 6))
            frames = (np.tile(wave[:, None, :, None], (1, 48, 1, 1)) * colour).astype(np.uint8)
            write_video(folder / label / f"{index}.mp4", frames)
    actsure.train(folder, backbone=tiny_xclip, out=(model := tmp_path_factory.mktemp("waves_model")))
    return actsure.load(model), folder, frames


@pytest.mark.parametrize("fault", ["black", "frozen", "noise"])
def test_faulty_video_is_unknown(waves, tmp_path, fault):
    model, _, frames = waves
    noise = np.random.default_rng(0).integers(0, 255, frames.shape, dtype=np.uint8)
    spoilt = {"black": 0 * frames, "frozen": frames[[0] * 10], "noise": noise}[fault]
    assert model.predict(write_video(tmp_path / "good.mp4", frames)).label == "blue"
    assert model.predict(write_video(tmp_path / "bad.mp4", spoilt)).unknown


def test_a_fault_that_training_often_had_is_familiar(clips, tiny_xclip):
    model = actsure.train(clips, backbone=tiny_xclip)  # flat colours, with noise
    assert actsure.evaluate(model, clips).trained_on.known_rejected < 0.1


def test_extracted_features_stand_for_their_video(waves, tiny_xclip, tmp_path, run):
    model, folder, _ = waves
    run("extract", folder, "--out", tmp_path, "--backbone", tiny_xclip)
    assert actsure.evaluate(model, tmp_path).accuracy == 1


@pytest.mark.parametrize("groups", [2, 3, 7, 9])
def test_the_rate_holds_with_few_groups(write_sequences, tmp_path, groups):
    """The groups are people, each of whom does every action."""
    data = write_sequences(tmp_path / "train", groups=groups, per_group=12, group_spread=0.1)
    text = (data / "labels.csv").read_text()
    (data / "labels.csv").write_text(re.sub(r",[abc](\d)", r",\1", text))
    test = write_sequences(tmp_path / "test", "abcz", groups=40, seed=1, group_spread=0.1)
    scores = actsure.evaluate(actsure.train(data, reject_rate=0.1), test)
    assert (scores.known_rejected < 0.17, scores.unknown_rejected, scores.ece < 0.05) == (True, 1, True)


def test_timelines_of_extracted_recordings_keep_the_rate(tiny_xclip, tmp_path, run):
    rng, lines = np.random.default_rng(1), ["video,label"]
    timed = ["video,label,start,end"]
    for index, label in enumerate(["red", "blue"] * 12):
        wave = 120 + 100 * np.sin(
            np.arange(64) / 9 + np.cumsum(rng.normal(0, 0.2, (80, 1)), axis=0) + rng.uniform(0, 6)
        )
        colour = [1, 0.3, 0.3] if label == "red" else [0.3, 0.3, 1]
        write_video(
            tmp_path / f"{index}.mp4", (np.tile(wave[:, None, :, None], (1, 48, 1, 1)) * colour).astype(np.uint8)
        )
        lines.append(f"{index}.mp4,{label}")
        timed.append(f"{index}.mp4,{label},0,8")
    (tmp_path / "clips.csv").write_text("\n".join(lines))
    (tmp_path / "timed.csv").write_text("\n".join(timed[:7]))
    run("extract", tmp_path / "timed.csv", "--out", tmp_path / "features", "--backbone", tiny_xclip)
    scores = actsure.evaluate(actsure.train(tmp_path / "clips.csv", backbone=tiny_xclip), tmp_path / "features")
    assert (scores.accuracy > 0.9, scores.known_rejected <= 0.05) == (True, True)


def test_videos_and_arrays_train_together(waves, tiny_xclip, tmp_path):
    _, folder, _ = waves
    np.save(tmp_path / "one.npy", np.random.default_rng(0).normal(size=(4, 16)))
    (tmp_path / "labels.csv").write_text("video,label\none.npy,red")
    model = actsure.train([folder, tmp_path], backbone=tiny_xclip)
    assert [model.predict(path).top[0].label for path in (tmp_path / "one.npy", folder / "blue/0.mp4")] == [
        "red",
        "blue",
    ]


def test_a_class_twenty_times_rarer_is_still_named(write_sequences, tmp_path):
    shape = {"per_group": 1, "width": 60, "group_spread": 5.0}
    common, rare = write_sequences(tmp_path / "ab", "ab", 60, **shape), write_sequences(tmp_path / "c", "c", 3, **shape)
    scores = actsure.evaluate(
        actsure.train([common, rare]), write_sequences(tmp_path / "test", groups=60, seed=1, **shape)
    )
    assert scores.class_accuracy["c"] > 0.5
    assert scores.accuracy > 0.75
