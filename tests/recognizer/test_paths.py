"""A model holds no absolute path, and an export none of a video. Both still find what they need."""

import json
import shutil
from pathlib import Path

import pytest

import actsure
from actsure.model.export.folder import export_model
from tests.stored.answers import EXACT, INPUTS, usable_copy

VIDEO = INPUTS / "long.mp4"


@pytest.fixture
def study(clips, tmp_path):
    """With a local backbone, a video that fails and one that is there twice."""
    study = tmp_path / "study"
    videos = shutil.copytree(clips, study / "anna smith")
    (videos / "red/anna broken.mp4").write_bytes(b"no video")
    shutil.copy(videos / "red/0.mp4", videos / "red/anna again.mp4")
    backbone = shutil.copytree(INPUTS / "xclip", study / "net")
    trained = actsure.train(videos, out=study / "model", backbone=str(backbone), folds=2, **EXACT).training
    assert trained.failed and trained.duplicates
    assert actsure.load(study / "model").training == trained
    return study


def exemplars(model):
    return [Path(clip.video) for clip in actsure.load(model)._model.exemplars.clips]


def test_a_model_finds_its_files_with_no_absolute_path(study, tmp_path, monkeypatch):
    assert str(tmp_path) not in (study / "model/model.json").read_text()
    answer = actsure.load(study / "model", **EXACT).predict(VIDEO)
    alone = shutil.copytree(study / "model", tmp_path / "far/away/model")
    assert exemplars(alone)[0] == study / "anna smith/blue/0.mp4"
    assert actsure.load(alone, **EXACT).predict(VIDEO) == answer

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "a colleague"))
    moved = study.rename(tmp_path / "moved")
    assert exemplars(moved / "model")[0] == moved / "anna smith/blue/0.mp4"
    assert actsure.load(moved / "model", **EXACT).predict(VIDEO).label == answer.label
    with pytest.raises(actsure.ActsureError, match=r"folder is not at .*far/away/net"):
        actsure.load(alone, **EXACT).predict(VIDEO)


def test_a_way_through_the_home_folder_is_not_told(clips, write_sequences, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home/anna"))
    data = write_sequences(tmp_path / "home/anna/data")
    actsure.train(data, out=tmp_path / "srv/model", method="linear")
    assert "anna" not in (tmp_path / "srv/model/model.json").read_text()
    assert exemplars(tmp_path / "srv/model")[0] == data / "a_0_0.npy"


def test_an_export_names_no_video(study, tmp_path):
    export_model(study / "model", out := tmp_path / "out", overwrite=False)
    assert [file.name for file in out.iterdir() if str(tmp_path).encode() in file.read_bytes()] == []
    assert not any(word in (out / "model.json").read_text() for word in ("anna", ".mp4", "study"))
    assert actsure.load(out).predict(study / "anna smith/green/0.mp4").top[0].label == "green"


def test_an_export_of_an_earlier_releases_model_names_none_either(tmp_path):
    model = usable_copy(INPUTS / "models/video-linear", tmp_path)
    assert Path(json.loads((model / "model.json").read_text())["exemplars"][0]["video"]).is_absolute()
    export_model(model, tmp_path / "out", overwrite=False)
    assert not any(word in (tmp_path / "out/model.json").read_text() for word in (".mp4", str(INPUTS)))
