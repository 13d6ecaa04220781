"""The hub's own client, against a hub on loopback."""

import _thread
import hashlib
import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import huggingface_hub
import pytest
import torch
from safetensors.torch import load_file, save_file

import actsure
from actsure.backbones.find import find_backbone
from actsure.core.settings.groups import FeatureSettings
from actsure.model.export.folder import export_model
from tests.stored.answers import INPUTS, usable_copy

LABELS = ["red", "green"]


@pytest.fixture
def folder(tiny_xclip, tmp_path):
    return Path(shutil.copytree(tiny_xclip, tmp_path / "model"))


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """Serves `folder` as lab/open. lab/gated is gated, and there is no other model."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            model, path = self.path.split("/")[2], folder / self.path.rpartition("/")[2]
            fault = {"open": None if path.is_file() else "EntryNotFound", "gated": "GatedRepo"}.get(
                model, "RepoNotFound"
            )
            content = b"" if fault else path.read_bytes()
            self.send_response({None: 200, "GatedRepo": 403}.get(fault, 404))
            self.send_header(*(("X-Error-Code", fault) if fault else ("ETag", hashlib.sha256(content).hexdigest())))
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", endpoint)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        assert huggingface_hub.hf_hub_url("lab/open", "config.json").startswith(endpoint)
        yield
        server.shutdown()


def resave(folder, name, shards):
    weights = load_file(folder / "model.safetensors")
    weights = {key: tensor.clone() for key, tensor in weights.items()}
    (folder / "model.safetensors").unlink()
    files = {key: f"{index % shards}-{name}" if shards > 1 else name for index, key in enumerate(weights)}
    for file in set(files.values()):
        save = torch.save if name.endswith(".bin") else save_file
        save({key: weights[key] for key in weights if files[key] == file}, folder / file)
    if shards > 1:
        (folder / f"{name}.index.json").write_text(json.dumps({"weight_map": files}))


@pytest.mark.parametrize(
    ("name", "shards"), [("pytorch_model.bin", 1), ("pytorch_model.bin", 2), ("model.safetensors", 2)]
)
def test_bin_and_sharded_weights_give_the_same_answer(hub, folder, clips, tmp_path, name, shards):
    def confidence(backbone, cache):
        return actsure.load(labels=LABELS, backbone=backbone, cache=tmp_path / cache).predict(video).confidence

    video = clips / "red" / "0.mp4"
    expected = confidence(str(folder), "whole")
    resave(folder, name, shards)
    assert confidence(str(folder), "local") == confidence("lab/open", "downloaded") == pytest.approx(expected)


def test_a_missing_shard_is_named(folder):
    resave(folder, "model.safetensors", 2)
    (folder / "1-model.safetensors").unlink()
    with pytest.raises(actsure.ActsureError, match=r"1-model\.safetensors is missing"):
        find_backbone(FeatureSettings(backbone=str(folder)))


@pytest.mark.parametrize(
    ("model", "advice"),
    [("gated", "Accept its terms at https://huggingface.co/lab/gated.*hf auth login"), ("typo", "no such model")],
)
def test_a_refused_download_gets_its_own_advice(hub, model, advice):
    with pytest.raises(actsure.ActsureError, match=advice):
        find_backbone(FeatureSettings(backbone=f"lab/{model}"))


def test_the_offline_advice_works(hub, clips, tmp_path, monkeypatch):
    def predict(cache):
        return actsure.load(labels=LABELS, backbone="lab/open", cache=tmp_path / cache).predict(clips / "red" / "0.mp4")

    expected = predict("online")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "other"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(actsure.ActsureError, match=r"HF_HUB_OFFLINE is set.*copy models--lab--open .*other"):
        predict("offline")
    shutil.copytree(
        tmp_path / "hub" / "models--lab--open", tmp_path / "other" / "models--lab--open", dirs_exist_ok=True
    )
    assert predict("offline") == expected


@pytest.mark.parametrize("command", ["predict", "timeline", "predict_many"])
def test_ctrl_c_stops_the_first_download(hub, clips, tmp_path, monkeypatch, command):
    download, finished, threads = huggingface_hub.hf_hub_download, [], []

    def interrupted(source, name, **options):
        if name == "model.safetensors":
            threads.append(threading.current_thread())
            _thread.interrupt_main()
            for _ in range(50):
                time.sleep(0.01)
            finished.append(name)
        return download(source, name, **options)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", interrupted)
    model = actsure.load(labels=LABELS, backbone="lab/open", cache=tmp_path)
    videos = sorted((clips / "red").iterdir())
    with pytest.raises(KeyboardInterrupt):
        list(model.predict_many(videos)) if command == "predict_many" else getattr(model, command)(videos[0])
    assert (finished, threads) == ([], [threading.main_thread()])


def test_a_model_is_found_by_its_hub_name_and_then_offline(hub, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(folder)
    export_model(usable_copy(INPUTS / "models/video-linear", tmp_path), folder, overwrite=False)
    expected = actsure.load(folder).predict(INPUTS / "ball.mp4")
    assert actsure.load("lab/open", cache=tmp_path / "one").predict(INPUTS / "ball.mp4") == expected
    assert not [*tmp_path.glob("hub/**/*.whl")]
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for name in ("lab/open", f"lab/open@{'a' * 40}"):
        assert actsure.load(name).predict(INPUTS / "ball.mp4") == expected


def test_a_name_that_is_no_model_is_told(hub, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def message(name):
        return run("predict", INPUTS / "ball.mp4", "--model", name).err

    assert "on the hub is not a model: it has no model.json" in message("lab/open")
    assert "There is no folder lab/other" in message("lab/other") and "no such model" in message("lab/other")
    (tmp_path / "lab").mkdir()  # so a mistyped folder is not sent to the hub
    assert "Give the folder that `actsure train` wrote" in message("lab/open")
