"""What `train` and `evaluate` say of a model is what a new recording would get."""

import csv
import json
import shlex
import shutil

import numpy as np
import pytest

import actsure
from actsure.core.results import TRAINED_ON
from tests.temporal.scripts import near, rows, script, spans, train

THREE = [script(seed) for seed in range(3)]


def write(folder, scripts, groups, features=rows, name="labels.csv"):
    lines = ["video,start,end,label,group"]
    for number, (entries, group) in enumerate(zip(scripts, groups, strict=True)):
        np.save(folder / f"{name[0]}{number}.npy", features(entries, number + 100 * (name != "labels.csv")))
        lines += [f"{name[0]}{number}.npy,{start},{end},{label},{group}" for start, end, label in spans(entries)]
    (folder / name).write_text("\n".join(lines))
    return folder / name


@pytest.mark.parametrize("method", ["temporal", "kernel", "linear", "softmax"])
def test_every_group_is_held_out_and_what_it_alone_has_is_missed(method, tmp_path):
    scripts = [script(0), script(1) + ["c"] * 10, script(2) + ["d"] * 20]
    model = actsure.train(write(tmp_path, scripts, "xyz"), method=method)
    figures = model.training.timelines
    assert (figures.held_out_by, figures.seconds) == ("group", pytest.approx(sum(map(len, scripts))))
    assert [(figures.per_class[k].true_seconds, figures.per_class[k].recall) for k in "cd"] == [(10, 0), (20, 0)]
    low, high = figures.ranges["frame_accuracy"]
    assert 0.55 < low <= 1 - 20 / len(scripts[2]) < 0.82 < high
    np.save(tmp_path / "new.npy", rows("a" * 6 + "d" * 10 + "c" * 10, 9))
    assert [each.label for each in model.timeline(tmp_path / "new.npy") if each.end - each.start > 3] == [*"adc"]


def test_a_class_of_clips_that_one_group_has_is_missed(tmp_path):
    clips = [(group, label) for group in "xyz" for label in "aaabbb" + "cc" * (group == "z")]
    for number, (_, label) in enumerate(clips):
        np.save(tmp_path / f"{number}.npy", rows(label * 2, number))
    lines = [f"{number}.npy,{label},{group}" for number, (group, label) in enumerate(clips)]
    (tmp_path / "labels.csv").write_text("\n".join(["video,label,group", *lines]))
    training = actsure.train(tmp_path / "labels.csv", reject_rate=0).training
    assert (training.held_out, training.accuracy, training.class_accuracy["c"], training.disputed) == (20, 0.9, 0, ())


@pytest.mark.parametrize(
    ("groups", "unit", "said"),
    [("xxx", "recording", "A new animal or person may do worse"), ("x", "time", "no whole recording could be held")],
)
def test_one_group_is_one_group(groups, unit, said, tmp_path, run):
    table = write(tmp_path, [script(seed, bouts=24) for seed in range(len(groups))], groups)
    outcome = run("train", table, "--out", tmp_path / "model", "--no-networks")
    assert f"on {'3 videos' if len(groups) == 3 else '1 video'} in 1 group;" in outcome.out
    assert said in outcome.out
    assert actsure.load(tmp_path / "model").training.timelines.held_out_by == unit


def test_bouts_picked_out_of_unscored_time_show_no_precision(tmp_path, run):
    """With no background to learn, the model calls all the time between the bouts a or b."""
    table = write(tmp_path, THREE, "xyz")
    flags = "--unannotated", "unlabelled", "--no-networks", "--reject-rate", "0"
    outcome = run("train", table, "--out", tmp_path / "model", *flags)
    figures = actsure.load(tmp_path / "model").training.timelines
    assert [(each.precision, each.predicted_seconds, each.kappa) for each in figures.per_class.values()] == [
        (None, None, None)
    ] * 2
    assert (figures.mean_class_f1, figures.frame_accuracy > 0.9) == (None, True)
    assert "cannot show false alarms" in outcome.out
    other = write(tmp_path, THREE[:1], "x", name="other.csv")
    assert actsure.evaluate(tmp_path / "model", other, unannotated="unlabelled").per_class["a"].precision is None
    assert actsure.evaluate(tmp_path / "model", other).per_class["a"].precision < 0.8


def test_bouts_that_fill_the_time_show_their_precision(tmp_path):
    scripts = [script(seed, "ab") for seed in range(3)]
    figures = train(tmp_path, scripts, unannotated="unlabelled", networks=False).training.timelines
    assert figures.per_class["a"].precision > 0.95


def test_training_recordings_are_known_by_content_and_scored_apart(tmp_path, run):
    table, other = write(tmp_path, THREE, "xyz"), write(tmp_path, [script(7)], "w", name="other.csv")
    actsure.train(table, out=tmp_path / "model", networks=False)
    (copies := tmp_path / "copies").mkdir()
    shutil.copy(tmp_path / "l0.npy", copies / "renamed.npy")
    (copies / "labels.csv").write_text(table.read_text().partition("\nl1")[0].replace("l0", "renamed"))
    scores = actsure.evaluate(tmp_path / "model", [other, copies / "labels.csv"])
    assert (scores.seconds, scores.trained_on.seconds) == (len(script(7)), len(THREE[0]))
    outcome = run("evaluate", table, "--model", tmp_path / "model", "--report", tmp_path / "report.html")
    assert "nothing here says how it does on new ones" in outcome.out
    headline, apart = (tmp_path / "report.html").read_text().split('<section id="trained-on">')
    assert ("nothing here says how it does on new ones" in headline, "time answered rightly" in headline) == (
        True,
        False,
    )
    right = actsure.evaluate(tmp_path / "model", table).trained_on.frame_accuracy
    assert f"<strong>{right:.1%}</strong>: time answered rightly" in apart and TRAINED_ON.split(".")[0] in apart
    run("timeline", copies / "renamed.npy", "--model", tmp_path / "model", "--out", tmp_path / "saved.csv")
    scores = actsure.evaluate(None, copies / "labels.csv", predictions=tmp_path / "saved.csv")
    assert (scores.videos, scores.frame_accuracy, scores.trained_on.videos) == (0, None, 1)


def test_held_out_timelines_are_written_and_give_the_printed_figures(tmp_path, run):
    scripts = [*THREE[:2], script(2) + ["c"] * 10]
    table, file = write(tmp_path, scripts, "xyz"), tmp_path / "held.csv"
    model = actsure.train(table, timelines=file, networks=False)
    scores = actsure.evaluate(None, table, predictions=file)
    assert (scores.videos, scores.per_class["c"].recall) == (3, 0)
    assert scores.frame_accuracy == pytest.approx(model.training.timelines.frame_accuracy)
    first = [row for row in csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()) if "l0" in row["video"]]
    assert [(float(row["start"]), float(row["end"]), row["label"]) for row in first if row["label"]] == near(
        spans(THREE[0]), 1
    )
    assert TRAINED_ON not in file.read_text()
    file.write_text(edited := file.read_text() + "\n")
    outcome = run("train", table, "--out", tmp_path / "model", "--timelines", file, "--overwrite")
    assert (outcome.code, file.read_text()) == (2, edited)


def test_a_colleague_repeats_the_training_from_the_folder(tmp_path, run, monkeypatch):
    (study := tmp_path / "my study").mkdir()
    (study / "choices.toml").write_text("seed = 3\nnetworks = false")
    table = write(study, THREE, "xyz")
    run("train", table, "--out", study / "model", "--config", study / "choices.toml", "--set", "classes=a,b")
    moved = shutil.move(study, tmp_path / "elsewhere")
    first = json.loads((moved / "model/model.json").read_text())
    assert first["training"]["command"] == "actsure train ../labels.csv --classes a,b --no-networks --seed 3"
    assert [*first["training"]["checksums"]] == ["../labels.csv", "../l0.npy", "../l1.npy", "../l2.npy"]
    monkeypatch.chdir(moved / "model")
    run(*shlex.split(first["training"]["command"])[1:], "--out", "../again")
    assert json.loads((moved / "again/model.json").read_text()) == first
