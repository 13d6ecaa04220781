import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest

import actsure
from actsure.analysis.evaluation.meanings import NONE_NEW, TRAINED_ON
from tests.conftest import COLOURS


@pytest.fixture(scope="module")
def model(clips, tiny_xclip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    actsure.train(clips, out=folder, backbone=tiny_xclip, method="linear")
    return folder


def test_train_then_predict_known_and_unknown(run, clips, tiny_xclip, colour_video, tmp_path):
    trained = run("train", clips, "--out", tmp_path / "my model", "--backbone", tiny_xclip)
    assert trained.code == 0
    assert "Held-out accuracy: 100.0% of 24" in trained.out
    assert f"--model '{tmp_path / 'my model'}'" in trained.out
    new = [
        colour_video(tmp_path / f"{i}.mp4", colour, seed=3) for i, colour in enumerate([(40, 200, 40), (240, 240, 240)])
    ]
    green, white = run("predict", *new, "--model", tmp_path / "my model", "--format", "json").records
    assert (green["video"], green["label"], green["labels"], green["unknown"]) == (
        str(new[0]),
        "green",
        ["green"],
        False,
    )
    assert (white["label"], white["labels"], white["unknown"], len(white["top"])) == (None, [], True, 3)
    assert white["novelty"] > green["novelty"]
    assert set(green["uncertainty"]) == {"total", "aleatoric", "epistemic"}


def test_broken_video_is_named_and_the_rest_are_done(run, clips, model, tiny_xclip, tmp_path):
    data = shutil.copytree(clips, tmp_path / "data")
    (data / "red/empty.mp4").touch()
    predicted = run("predict", data / "red", tmp_path / "absent.mp4", "--model", model, "--format", "json")
    assert [sorted(record) == ["error", "video"] for record in predicted.records] == [False] * 8 + [True] * 2
    evaluated = run("evaluate", data, "--model", model, "--format", "json")
    assert (evaluated.records[0]["trained_on"]["accuracy"], len(evaluated.records[0]["failed"])) == (1, 1)
    trained = run("train", data, "--out", tmp_path / "model", "--backbone", tiny_xclip)
    extracted = run("extract", data, "--out", tmp_path / "features", "--backbone", tiny_xclip)
    for outcome in (predicted, evaluated, trained, extracted):
        assert outcome.code == 1
        assert "empty.mp4" in outcome.err
    checked = run("check", data, "--format", "json")
    assert (checked.code, checked.records[0]["videos"], len(checked.records[0]["problems"])) == (1, 25, 1)


def test_extracted_features_stand_in_for_their_videos(run, clips, model, tiny_xclip, tmp_path):
    assert (
        run("extract", clips, "--out", tmp_path / "features", "--backbone", tiny_xclip, "--set", "method=linear").code
        == 0
    )
    assert np.load(tmp_path / "features/red/0.npy").shape == (1, 16)
    recognizer = actsure.load(model)
    assert recognizer.predict(tmp_path / "features/red/0.npy").top == recognizer.predict(clips / "red/0.mp4").top
    assert actsure.train(tmp_path / "features", out=tmp_path / "model").training.accuracy == 1
    refused = run("predict", clips / "red/0.mp4", "--model", tmp_path / "model")
    assert (refused.code, "trained on .npy" in refused.err) == (2, True)


def test_extract_never_replaces_the_users_table(run, clips, tiny_xclip, tmp_path):
    (tmp_path / "labels.csv").write_text("video,label\na.mp4,run\n")
    assert run("extract", clips, "--out", tmp_path, "--backbone", tiny_xclip).code == 2
    assert (tmp_path / "labels.csv").read_text() == "video,label\na.mp4,run\n"


def test_written_predictions_score_as_the_model_does(run, colour_video, model, tmp_path):
    clips = tmp_path / "new"
    for k, (name, colour) in enumerate([*COLOURS.items()] * 2):
        colour_video(clips / name / f"{k}.mp4", colour, seed=100 + k)
    (tmp_path / "answers.jsonl").write_text(run("predict", clips, "--model", model, "--format", "json").out)
    from_file = run("evaluate", clips, "--predictions", tmp_path / "answers.jsonl", "--format", "json")
    assert from_file.records == run("evaluate", clips, "--model", model, "--format", "json").records
    assert (from_file.records[0]["videos"], from_file.records[0]["accuracy"]) == (6, 1)
    assert "100.0%" in run("evaluate", clips, "--model", model).out


@pytest.mark.parametrize("new", [0, 1])
def test_training_clips_are_scored_apart_and_named_as_such(run, clips, colour_video, model, tmp_path, new):
    data = shutil.copytree(clips, tmp_path / "data")
    if new:
        colour_video(data / "red/new.mp4", COLOURS["blue"], seed=100)
    outcome = run("evaluate", data, "--model", model, "--report", tmp_path / "page.html")
    assert (outcome.code, outcome.out) == (0, run("evaluate", data, "--model", model).out)
    assert outcome.out.startswith(f"{TRAINED_ON}\n24 videos: ")
    headline, apart = (tmp_path / "page.html").read_text().split('<section id="trained-on">')
    assert f"Evaluation on {new} videos that the model had not seen" in headline
    assert ("answers 0.0% rightly" in headline, NONE_NEW in headline, NONE_NEW in outcome.out) == (
        new,
        not new,
        not new,
    )
    assert TRAINED_ON in apart and "<strong>100.0%</strong>: known videos whose first choice" in apart


def test_labels_stay_text(run, clips, tiny_xclip):
    call = [
        "predict",
        clips / "red/0.mp4",
        "--labels",
        '=sum(a), "[bold]b, c"',
        "--set",
        f"backbone={tiny_xclip}",
    ]
    [record] = run(*call, "--format", "json").records
    assert {candidate["label"] for candidate in record["top"]} == {"=sum(a)", "[bold]b, c"}
    assert "[bold]b, c" in run(*call).out
    [row] = csv.DictReader(run(*call[:3], "=sum(a)", *call[4:], "--format", "csv").out.splitlines())
    assert row["closest"] == "'=sum(a)"


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--set", "fold=3"], "Did you mean 'folds'"),
        (["--set", "folds"], "no value"),
        (["--reject-rate", "5"], "reject_rate cannot be '5'"),
        (["--method", "best"], "linear"),
        (["--backbone", "vit"], "xclip"),
        (["--config", "absent.toml"], "absent.toml"),
    ],
)
def test_unusable_call_gets_one_message(run, clips, tmp_path, extra, message):
    outcome = run("train", clips, "--out", tmp_path / "model", *extra)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


def test_flags_win_over_set_and_set_over_config(run, write_sequences, tmp_path):
    (tmp_path / "s.toml").write_text("folds = 2\nreject_rate = 0.3\nseed = 4")
    call = [
        "train",
        write_sequences(tmp_path / "data"),
        "--out",
        tmp_path / "model",
        "--config",
        tmp_path / "s.toml",
    ]
    [record] = run(
        *call, "--set", "folds=3", "--set", "reject_rate=0.2", "--reject-rate", 0.1, "--format", "json"
    ).records
    assert (record["folds"], record["reject_rate"]) == (3, 0.1)


@pytest.mark.parametrize("command", ["--help", "check"])
def test_quick_commands_do_not_import_torch(clips, command):
    call = [sys.executable, "-X", "importtime", "-m", "actsure", command, str(clips)]
    imports = subprocess.run(call, capture_output=True, text=True, check=True).stderr
    assert " typer" in imports
    assert " torch" not in imports
    assert command != "--help" or not any(
        f" {name}\n" in imports for name in ("actsure.core.outputs", "numpy", "pydantic")
    )
