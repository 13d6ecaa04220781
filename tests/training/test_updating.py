"""`train --from`: a new camera, and a further class."""

import shutil

import numpy as np
import pytest

import actsure
from actsure import ActsureError
from tests.conftest import COLOURS
from tests.stored.answers import HERE, INPUTS

SHAPE = {"per_group": 1, "width": 24}


@pytest.fixture
def model(write_sequences, tmp_path):
    """Its clips are gone."""
    actsure.train(write_sequences(tmp_path / "old", groups=30, **SHAPE), out=tmp_path / "model")
    shutil.rmtree(tmp_path / "old")
    return tmp_path / "model"


@pytest.fixture
def filmed(write_sequences, tmp_path):
    """Writes clips; with `tint`, as another camera sees them."""

    def write(name, classes, groups, seed, tint=0.0):
        folder = write_sequences(tmp_path / name, classes, groups, seed=seed, **SHAPE)
        for path in folder.glob("*.npy"):
            np.save(path, np.load(path) + tint * np.cos(np.arange(SHAPE["width"])))
        return folder

    return write


def test_a_new_camera_gets_its_rate_back(model, filmed, tmp_path, run):
    test, stored = filmed("test", "abcz", 100, 2, tint=1), (model / "model.json").read_bytes()
    before = actsure.evaluate(model, test)
    outcome = run("train", filmed("new", "abc", 40, 1, tint=1), "--from", model, "--out", tmp_path / "refitted")
    after = actsure.evaluate(tmp_path / "refitted", test)
    assert (outcome.code, "Only its thresholds were refitted" in outcome.out) == (0, True)
    assert before.known_rejected > 0.5
    assert 0.01 < after.known_rejected < 0.09
    assert (after.unknown_rejected, after.accuracy, after.auroc) == (1, before.accuracy, before.auroc)
    assert (after.known_sure > 0.9, after.sure_wrong) == (True, 0)
    assert (model / "model.json").read_bytes() == stored


def test_the_threshold_of_timelines_is_refitted_too(model, filmed):
    refitted, test = (
        actsure.train(filmed("new", "abc", 20, 1, tint=1.5), from_model=model),
        filmed("t", "a", 30, 2, 1.5),
    )

    def unknown(recognizer):
        timelines = recognizer.timeline_many(sorted(test.glob("*.npy")))
        return np.mean([novelty > each.threshold for each in timelines for _, novelty in each.novelty_curve])

    assert (unknown(actsure.load(model)) > 0.5, unknown(refitted) < 0.12) == (True, True)


@pytest.mark.parametrize("method", ["linear", "softmax"])
def test_any_method_is_refitted_and_the_rates_may_change(write_sequences, filmed, tmp_path, method):
    chosen = {"method": method, "threshold_from": "training"} | ({"epochs": 2} if method == "softmax" else {})
    actsure.train(filmed("old", "abc", 10, 0), out=tmp_path / "model", **chosen)
    new = filmed("new", "abc", 13, 1, tint=1)
    actsure.train(new, from_model=tmp_path / "model", out=tmp_path / "model", overwrite=True, reject_rate=0.21)
    assert actsure.load(tmp_path / "model").training.reject_rate == 0.21
    assert actsure.evaluate(tmp_path / "model", new).trained_on.known_rejected == 8 / 39


def test_a_model_of_the_first_format_is_refitted(tmp_path):
    old = HERE / "format1/models/linear"
    classes = actsure.load(old).classes
    width = np.load(INPUTS / "known.npy").shape[1]
    for index in range(19):
        (tmp_path / "new" / classes[0]).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "new" / classes[0] / f"{index}.npy", np.random.default_rng(index).normal(size=(4, width)))
    (table := tmp_path / "new.csv").write_text(
        "video,label\n" + "\n".join(f"new/{classes[0]}/{i}.npy,{classes[0]}" for i in range(19))
    )
    actsure.train(table, from_model=old, out=tmp_path / "model")
    assert actsure.evaluate(old, table).known_rejected > 0.8
    assert actsure.evaluate(tmp_path / "model", table).trained_on.known_rejected < 0.25


def test_few_clips_or_missing_classes_are_told(model, filmed, caplog):
    new = filmed("new", "a", 9, 1)
    summary = actsure.train(new, from_model=model).training
    assert (summary.reject_rate, "hold no b, c" in summary.update, "promised is 10%" in caplog.text) == (
        0.1,
        True,
        True,
    )
    with pytest.raises(ActsureError, match="needs 19 videos"):
        actsure.train(new, from_model=model, reject_rate=0.05)


def test_clips_that_it_was_trained_on_set_no_threshold(model, filmed, caplog):
    same = filmed("same", "abc", 30, 0)
    with pytest.raises(ActsureError, match="No clip is left"):
        actsure.train(same, from_model=model)
    assert actsure.train([same, filmed("new", "abc", 7, 1)], from_model=model).training.videos == 21
    assert "trained on 90 of these clips" in caplog.text


def test_a_class_is_added_without_the_old_clips(model, filmed, tmp_path, run):
    test = filmed("test", ["a", "b", "c", "aa", "z"], 60, 2)
    outcome = run("train", filmed("new", ["aa"], 20, 1), "--from", model, "--out", tmp_path / "more")
    more = actsure.load(tmp_path / "more")
    scores = actsure.evaluate(more, test)
    assert (outcome.code, "which add aa" in outcome.out, "promises no reject rate" in outcome.out) == (0, True, True)
    assert (sorted(more.classes), more.training.class_accuracy) == (["a", "aa", "b", "c"], {"aa": 1})
    assert (scores.accuracy, scores.unknown_rejected, scores.known_sure) == (1, 1, None)
    assert scores.known_rejected < 0.12
    assert [segment.label for segment in more.timeline(test / "aa_0_0.npy")] == ["aa"]

    again = actsure.train(filmed("all", more.classes, 15, 3), from_model=tmp_path / "more")
    assert (again.training.reject_rate, actsure.evaluate(again, test).known_sure > 0.85) == (0.05, True)


def test_a_model_of_few_groups_keeps_its_threshold_with_a_further_class(filmed, tmp_path):
    actsure.train(filmed("old", "abc", 7, 0), out=tmp_path / "model")
    more, test = actsure.train(filmed("new", "d", 7, 1), from_model=tmp_path / "model"), filmed("test", "abcz", 60, 2)
    before, after = (actsure.evaluate(each, test) for each in (tmp_path / "model", more))
    assert (after.known_rejected, after.unknown_rejected) == (pytest.approx(before.known_rejected, abs=0.05), 1)


def test_clips_of_every_class_add_one_and_refit_at_once(model, filmed):
    more = actsure.train(filmed("new", "abcd", 30, 1, tint=1), from_model=model)
    scores = actsure.evaluate(more, filmed("test", "abcdz", 75, 2, tint=1))
    assert (more.training.reject_rate, scores.accuracy, scores.unknown_rejected) == (0.05, 1, 1)
    assert 0.01 < scores.known_rejected < 0.09


def test_videos(clips, colour_video, tiny_xclip, tmp_path):
    actsure.train(clips, out=tmp_path / "model", backbone=tiny_xclip)
    for index in range(6):
        colour_video(tmp_path / "new/yellow" / f"{index}.mp4", (200, 200, 40), seed=index)
    more = actsure.train(tmp_path / "new", from_model=tmp_path / "model")
    for name, colour in (COLOURS | {"yellow": (200, 200, 40)}).items():
        assert more.predict(colour_video(tmp_path / f"{name}.mp4", colour, seed=99)).top[0].label == name
    np.save(tmp_path / "new/yellow/array.npy", np.ones((4, 16)))
    with pytest.raises(ActsureError, match=r"array\.npy holds one array"):
        actsure.train(tmp_path / "new", from_model=tmp_path / "model")


def test_refusals_say_why_and_write_nothing(model, filmed, write_sequences, tmp_path, run):
    new = filmed("new", "ad", 10, 1)
    actsure.train(filmed("other", "abc", 8, 5), out=tmp_path / "linear", method="linear")
    (new / "timed.csv").write_text("video,label,start,end\na_0_0.npy,a,0,2")
    (new / "misspelt.csv").write_text("video,label\na_0_0.npy,A")
    (new / "several.csv").write_text("video,label\na_0_0.npy,a\na_0_0.npy,b")
    for arguments, message in [
        ([new, "--from", tmp_path / "linear"], "lacks d, and only the method auto"),
        ([new, "--from", HERE / "format2/models/temporal"], "learnt from recordings"),
        ([new, "--from", model, "--method", "linear"], "was trained with method = auto"),
        ([new, "--from", new], "is not a model"),
        ([new / "timed.csv", "--from", model], "has start and end times"),
        ([new / "misspelt.csv", "--from", model], "spelt almost like"),
        ([new / "several.csv", "--from", model], "has several labels"),
        ([write_sequences(tmp_path / "narrow"), "--from", model], "width 12"),
    ]:
        outcome = run("train", *arguments, "--out", tmp_path / "out")
        assert (outcome.code, message in outcome.err, (tmp_path / "out").exists()) == (2, True, False), outcome.err


def test_a_model_that_kept_no_labels_says_why_it_cannot_add_a_class(tmp_path):
    (tmp_path / "labels.csv").write_text(f"video,label\n{INPUTS / 'strange.npy'},further")
    with pytest.raises(ActsureError, match="from an older release"):
        actsure.train(tmp_path / "labels.csv", from_model=HERE / "format2/models/auto")
