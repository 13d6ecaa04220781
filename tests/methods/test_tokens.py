"""Steps as tokens, from a table of steps to what predict prints."""

from pathlib import Path

import numpy as np
import pytest
import torch

import actsure
from actsure.core.errors import ActsureError
from actsure.core.recording import Interval, Recording
from actsure.features.series import Series
from actsure.methods.papers.localiser import Localiser
from actsure.training.step_labels import label_rows

QUICK = {"epochs": 2, "threshold_from": "training", "max_steps": 16, "batch_size": 8}
QUICK |= {"method": "softmax", "hidden_width": 10, "learning_rate": 0.01}
NAMES = (None, "cut", "pour", "stir")


def rows_of(labels, seed=0):
    return np.eye(4)[labels] + np.random.default_rng(seed).normal(0, 0.05, (len(labels), 4))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("steps"), np.random.default_rng(0)
    videos, steps = ["video,label"], ["video,start,end,label"]
    for index in range(16):
        order, lengths = [0, 1, 2 + index % 2], random.integers(2, 6, 3)
        np.save(folder / f"{index}.npy", rows_of(np.repeat(order, lengths), index))
        videos.append(f"{index}.npy,{['tea', 'soup'][index % 2]}")
        for step, end, length in list(zip(order, lengths.cumsum(), lengths, strict=True))[1:]:
            steps.append(f"{index}.npy,{end - length},{end},{NAMES[step]}")
    (folder / "labels.csv").write_text("\n".join(videos))
    (folder / "steps.csv").write_text("\n".join(steps))
    return folder


@pytest.fixture
def video(tmp_path):
    np.save(tmp_path / "new.npy", rows_of(np.repeat([0, 1, 3], [3, 5, 4])))
    return tmp_path / "new.npy"


def test_steps_imply_the_localiser_and_predict_shows_them(run, data, video, tmp_path, monkeypatch):
    fits, fit = [], Localiser.fit
    monkeypatch.setattr(Localiser, "fit", lambda *arguments: fits.append(fit(*arguments)))
    actsure.train(
        data,
        out=tmp_path / "model",
        steps=data / "steps.csv",
        **QUICK | {"method": "ugpt", "localiser_epochs": 8, "epochs": 1},
    )
    assert len(fits) == 1
    [record] = run("predict", video, "--model", tmp_path / "model", "--format", "json").records
    assert record["top"][0]["label"] == "soup"
    assert [(step["start"], step["end"], step["label"]) for step in record["steps"]] == [(3, 8, "cut"), (8, 12, "stir")]
    lines = run("predict", video, "--model", tmp_path / "model").out.splitlines()
    assert lines[-1].split()[:5] == ["8.0", "to", "12.0", "s", "stir"]


def test_windows_show_no_steps(run, data, video, tmp_path):
    actsure.train(data, out=tmp_path / "model", steps=data / "steps.csv", tokens="windows", **QUICK)
    assert "steps" not in run("predict", video, "--model", tmp_path / "model", "--format", "json").records[0]


@pytest.mark.parametrize("scale", [{"segment_count": 3}, {"segment_seconds": 2}])
def test_segments_need_no_labels(data, video, scale):
    steps = actsure.train(data, tokens="segments", **scale, **QUICK).predict(video).steps
    assert [(step.start, step.end) for step in steps] == [(0, 3), (3, 8), (8, 12)]


def test_what_changes_the_localiser(data, video, monkeypatch):
    def weights(**settings):
        model = actsure.train(data, steps=data / "steps.csv", **QUICK | {"localiser_epochs": 1, "epochs": 1} | settings)
        return model._model.predictors[0].method.tokeniser.network.stages[0].first.weight

    frozen = weights(joint_finetuning=False)
    assert torch.equal(frozen, weights(joint_finetuning=False, epochs=2))
    assert not torch.equal(frozen, weights(joint_finetuning=False, unlabelled=video.parent))
    with_loss = Localiser.tokens_with_loss
    monkeypatch.setattr(Localiser, "tokens_with_loss", lambda *arguments: (with_loss(*arguments)[0], 0.0))
    assert not torch.equal(frozen, weights(weight_decay=0)), "the classifier's loss alone must reach it"


@pytest.mark.parametrize("tokens", ["segments", "localiser"])
def test_one_row_is_enough(data, tmp_path, tokens):
    np.save(tmp_path / "one.npy", rows_of([1]))
    model = actsure.train(
        data,
        steps=data / "steps.csv",
        tokens=tokens,
        **QUICK | {"epochs": 1} | ({"localiser_epochs": 1} if tokens == "localiser" else {}),
    )
    assert sum(candidate.probability for candidate in model.predict(tmp_path / "one.npy").top) == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tokens": "localiser"}, "no training video has any"),
        ({"tokens": "segments", "finetune": True}, "Leave out --finetune"),
        ({"unlabelled": "more"}, "unlabelled has an effect only with tokens=localiser"),
    ],
)
def test_refusals(data, settings, message):
    with pytest.raises(ActsureError, match=message):
        actsure.train(data, **QUICK | settings)


def labels_of(*steps):
    features = Series(np.zeros((6, 1)), spans=np.arange(6.0)[:, None] + [0, 1])
    read = {Recording(Path("a.npy"), ("tea",), steps=steps): features, Recording(Path("b.npy"), ("tea",)): features}
    return [labels.tolist() for labels in label_rows(read, ["cut", "pour"])]


def test_rows_take_the_step_at_their_middle(caplog):
    assert labels_of(Interval(2, 3.4, "pour"), Interval(0.6, 5, "cut")) == [[0, 1, 2, 1, 1, 0], [-1] * 6]
    assert not caplog.text


@pytest.mark.parametrize("end", [90, 2])
def test_steps_that_do_not_fit_are_named(caplog, end):
    labels_of(Interval(0, end, "cut"))
    assert f"a.npy has steps until {end} s and features until 6 s" in caplog.text
