"""An export answers as its model does, with none of the heavy packages."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from importlib.metadata import PathDistribution
from zipfile import Path as ZipPath

import numpy as np
import pytest
import torch
import transformers

import actsure
from actsure.core.files import content_hash
from actsure.core.settings.call import Call
from actsure.core.store import Store
from actsure.engines.onnx_engine import INT8_CHECK
from actsure.model.export.folder import export_model
from actsure.training.updating import load_to_update
from tests.real_weights import real_weights
from tests.stored.answers import HERE, INPUTS, ask, differences, usable_copy

SMALL = {"folds": 2, "reject_rate": 0.2}
VIDEO = INPUTS / "long.mp4"
# Runs the wheel's command line where the packages that an export does not list cannot be imported.
WITHOUT = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in "torch transformers tokenizers huggingface_hub sklearn matplotlib cv2 onnx".split():
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
import actsure.cli
assert actsure.cli.__file__.startswith(sys.argv[1])
actsure.cli.main(sys.argv[2:])
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return usable_copy(HERE / "format1/models/video", tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def exported(model, tmp_path_factory):
    export_model(model, out := tmp_path_factory.mktemp("export"), overwrite=False)
    return out


@pytest.fixture
def copy(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "copy")


def confidences(recognizer, video=VIDEO):
    return {each.label: each.probability for each in recognizer.predict(video).top}


def test_float32_gives_the_models_answers(model, exported):
    for name in ("known.mp4", "ball.mp4", "long.mp4", "dim.mp4", "blank.mp4"):
        theirs, ours = (actsure.load(each, precision="float32").predict(INPUTS / name) for each in (model, exported))
        assert (ours.label, ours.unknown) == (theirs.label, theirs.unknown)
        assert ours.confidence == pytest.approx(theirs.confidence, abs=0.01)
        assert ours.novelty == pytest.approx(theirs.novelty, rel=0.05, abs=0.05)


def test_a_model_of_recordings_gives_its_timeline(tmp_path):
    real_weights("image")
    model = usable_copy(HERE / "format2/models/real-temporal", tmp_path)
    export_model(model, tmp_path / "out", overwrite=False)
    theirs, ours = (ask(actsure.load(each, precision="float32"), VIDEO) for each in (model, tmp_path / "out"))
    origins = [each["timeline"]["origin"] for each in (theirs, ours)]
    assert [each.pop("model") for each in origins] == ["real-temporal", "out"]
    assert len({each.pop("model_checksum") for each in origins} - {""}) == 2
    assert [*differences(theirs, ours)] == []
    assert "opencv-python-headless==" in (tmp_path / "out/requirements.txt").read_text()


def test_vjepa2_with_the_linear_method(clips, tmp_path):
    torch.manual_seed(0)
    config = transformers.VJEPA2Config(hidden_size=24, num_attention_heads=2, num_hidden_layers=2, crop_size=48)
    config.update({"pred_hidden_size": 12, "pred_num_attention_heads": 2, "pred_num_hidden_layers": 1})
    transformers.VJEPA2Model(config).save_pretrained(backbone := tmp_path / "vjepa2")
    settings = SMALL | {"method": "linear", "crop_size": 48, "short_side": 48, "precision": "float32"}
    trained = actsure.train(clips, out=tmp_path / "model", backbone=str(backbone), **settings)
    expected = confidences(trained, clips / "red/0.mp4")
    export_model(tmp_path / "model", tmp_path / "out", overwrite=False)
    shutil.rmtree(backbone)
    for precision, tolerance in (("float32", 1e-4), ("auto", 0.05)):
        found = confidences(actsure.load(tmp_path / "out", precision=precision), clips / "red/0.mp4")
        assert found == pytest.approx(expected, abs=tolerance)


def test_the_wheel_answers_without_torch_and_says_what_it_cannot(exported, tmp_path):
    [wheel] = exported.glob("*.whl")
    shutil.unpack_archive(wheel, site := tmp_path / "site", "zip")

    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT, site, *arguments, "--cache", tmp_path / "cache", "--format", "json"]
        return subprocess.run(command, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True)

    here = actsure.load(exported)
    answer = run("predict", VIDEO, "--model", exported)
    assert json.loads(answer.stdout)["novelty"] == pytest.approx(here.predict(VIDEO).novelty, abs=1e-3), answer.stderr
    segments = map(json.loads, run("timeline", VIDEO, "--model", exported).stdout.splitlines())
    assert [(each["label"], each["end"]) for each in segments] == [(s.label, s.end) for s in here.timeline(VIDEO)]
    refusal = run("predict", VIDEO, "--labels", "a,b")
    assert refusal.returncode == 2 and "needs the package torch" in refusal.stderr and "give --model" in refusal.stderr
    mistyped = run("predict", VIDEO, "--model", "modls/exported").stderr
    assert "no folder modls/exported" in mistyped and "needs the package huggingface_hub" in mistyped


def test_updating_an_export_says_to_export_again(exported, model, caplog):
    load_to_update(model, Call())
    assert "actsure export" not in caplog.text
    load_to_update(exported, Call())
    assert "needs torch until you run actsure export" in caplog.text


def test_the_requirements_name_the_wheel_and_all_that_it_needs(exported):
    [wheel] = exported.glob("*.whl")
    about = PathDistribution(ZipPath(wheel, wheel.name.replace("-py3-none-any.whl", ".dist-info/")))
    _, links, own, *others = (exported / "requirements.txt").read_text().splitlines()
    assert (links, own) == ("--find-links .", f"actsure=={about.version}")
    assert {line.partition("==")[0] for line in others} == set(about.requires) > {"onnxruntime", "fastapi"}
    assert not {"torch", "opencv-python-headless"} & set(about.requires)


def test_the_cache_keeps_the_two_engines_apart(model, exported, tmp_path):
    for folder in (model, exported):
        actsure.load(folder, precision="float32", cache=tmp_path).predict(VIDEO)
    assert {key.about["precision"] for key in Store(tmp_path).keys(content_hash(VIDEO))} == {"float32", "onnx-float32"}


def test_a_pickled_export_needs_no_original(exported):
    recognizer = actsure.load(exported, precision="float32")
    assert pickle.loads(pickle.dumps(recognizer))._model.reader.precision == "onnx-float32"


def test_telemetry_is_off_before_the_runtime_loads(exported):
    script = (
        "import os, sys, actsure\n"
        "sys.addaudithook(lambda event, about: event == 'import' and about[0] == 'onnxruntime'"
        " and print(os.environ['ORT_DISABLE_TELEMETRY'], flush=True) is None and os._exit(0))\n"
        "actsure.load(sys.argv[1]).predict(sys.argv[2])"
    )
    command, environment = [sys.executable, "-c", script, exported, VIDEO], os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.run(command, env=environment, capture_output=True, text=True).stdout == "1\n"


def test_a_processor_that_clips_int8_sums_gets_float32(exported, monkeypatch):
    def clipping(path):
        assert path.name == INT8_CHECK
        return lambda levels: {"sums": np.full(levels.shape, 32_767 * len(levels) // 2)}

    monkeypatch.setattr("actsure.engines.onnx_engine.load_graph", clipping)
    assert actsure.load(exported)._model.reader.precision == "onnx-float32"
    with pytest.raises(actsure.ActsureError, match="no native int8"):
        actsure.load(exported, precision="int8")


@pytest.mark.parametrize("setting", [{"device": "cuda"}, {"precision": "bfloat16"}, {"cluster": "local"}])
def test_other_hardware_is_refused(exported, setting):
    with pytest.raises(actsure.ActsureError, match="is an export, which runs on this machine's CPU"):
        actsure.load(exported, **setting)


@pytest.mark.parametrize("name", ["xclip-float32.onnx", "xclip-matcher-float32.onnx", "xclip-names.npz"])
def test_a_damaged_file_is_named(run, copy, tmp_path, name):
    content = bytearray((copy / name).read_bytes())
    content[len(content) // 2] ^= 1
    (copy / name).write_bytes(content)
    outcome = run("predict", VIDEO, "--model", copy, "--precision", "float32", "--cache", tmp_path / "cache")
    assert outcome.code == 2 and f"{name} is missing or damaged" in outcome.err


def test_a_card_cannot_name_files_elsewhere(copy):
    card = json.loads((copy / "model.json").read_text())
    (copy / "model.json").write_text(json.dumps(card | {"graphs": {"../other.onnx": "0"}}))
    with pytest.raises(actsure.ActsureError, match=r"is damaged \(model.json, graphs"):
        actsure.load(copy)


@pytest.mark.parametrize(("stored", "cause"), [("video-dear", "method dear"), ("ugpt", "method ugpt")])
def test_a_method_that_needs_torch_is_refused_by_name(run, tmp_path, stored, cause):
    model = usable_copy(HERE / "format1/models" / stored, tmp_path)
    outcome = run("export", "--model", model, "--out", tmp_path / "out")
    assert outcome.code == 2 and cause in outcome.err and not (tmp_path / "out").exists()


def test_another_backbone_is_refused_by_name(run, model, tmp_path):
    card = json.loads((shutil.copytree(model, tmp_path / "model") / "model.json").read_text())
    card["backbone"]["family"] = "dinov2"
    (tmp_path / "model/model.json").write_text(json.dumps(card))
    assert "backbone dinov2" in run("export", "--model", tmp_path / "model", "--out", tmp_path / "out").err


def test_only_an_earlier_export_is_replaced(run, model, copy, tmp_path):
    arrays = usable_copy(HERE / "format1/models/linear", tmp_path)
    assert "--overwrite" in run("export", "--model", arrays, "--out", copy).err
    assert "the model itself" in run("export", "--model", arrays, "--out", arrays, "--overwrite").err
    (copy / "notes.txt").write_text("mine")
    assert run("export", "--model", arrays, "--out", copy, "--overwrite").code == 0
    assert {path.suffix for path in copy.iterdir()} == {".json", ".safetensors", ".txt", ".whl"}
    assert (copy / "notes.txt").read_text() == "mine"
    known = INPUTS / "known.npy"
    assert actsure.load(copy).predict(known) == actsure.load(arrays).predict(known)
    for name in ("xclip-int8.onnx", "requirements.txt"):
        (copy / name).write_text("mine")
        assert f"{name} is no part of an export" in run("export", "--model", model, "--out", copy, "--overwrite").err
        assert (copy / name).read_text() == "mine"


def test_a_graph_that_departs_from_torch_is_not_kept(run, model, copy, monkeypatch):
    before = {path.name: content_hash(path) for path in copy.iterdir()}
    monkeypatch.setattr(
        "actsure.backbones.xclip.pool_by_motion", lambda x, _: x[:, 0, 0] * (1 + torch.jit.is_tracing())
    )
    assert "does not give torch's answers" in run("export", "--model", model, "--out", copy, "--overwrite").err
    assert {path.name: content_hash(path) for path in copy.iterdir()} == before
