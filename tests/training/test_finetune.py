"""Run as a script, this file is the process that the tests launch or kill."""

import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from actsure.backbones.base import Backbone, normalise
from actsure.backbones.build import build_backbone
from actsure.backbones.spec import BackboneSpec
from actsure.core.errors import ActsureError
from actsure.core.recording import Recording
from actsure.core.settings.call import Call
from actsure.core.settings.networks import NeuralOptions
from actsure.methods.base import Task
from actsure.methods.optimising import seeded
from actsure.methods.papers.finetune import check_finetune, finetune, is_main_process
from actsure.methods.papers.finetune.learner import Learner
from actsure.methods.papers.network import Network
from actsure.methods.table import options_for
from actsure.video import read_frames
from tests.backbones.small import pixels, randomised, small_spec

SPEC = BackboneSpec(family="tiny", source="", revision="", frames=4, short_side=20, crop_size=16)
STEPS = 3  # in an epoch of twelve videos


def options_of(method="softmax", **settings):
    return options_for(Call(config=settings), method)


class Tiny(Backbone):
    width = map_channels = 8

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv3d(3, 8, 3, (1, 2, 2), 1).to(memory_format=torch.channels_last_3d)
        self.norm, self.unused = nn.BatchNorm3d(8), nn.Parameter(torch.ones(1))

    def forward(self, pixels):
        maps = self.norm(self.conv(normalise(pixels, torch.float32).permute(0, 4, 1, 2, 3))).relu()
        return {"frames": maps.mean(dim=(3, 4)).mT, "maps": maps}

    def auxiliary_head(self, classes):
        return nn.Sequential(nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(8, classes))


class Run:
    """`at_step` maps a count of steps to what happens just before the next."""

    def __init__(self, clips, cache, at_step=None, **settings):
        self.videos = [Recording(path) for path in sorted(Path(clips).glob("*/[0-3].mp4"))]
        self.targets = np.eye(3, dtype=bool).repeat(4, axis=0)
        defaults = {"method": "dear", "ced_mode": "alternating", "ced_width": 4, "epochs": 3, "batch_size": 4}
        defaults |= {"finetune": True, "learning_rate": 0.05, "device": "cpu", "cache": cache}
        defaults |= {"head_boost": 1, "freeze_norms": False}
        self.settings = options_of(**defaults | settings)
        with seeded(0):
            self.backbone, self.network = (
                Tiny(),
                Network(Task(classes=("a", "b", "c"), inputs=("tiny/frames",), width=8), self.settings),
            )
        self.at_step, self.batches = at_step or {}, []
        self.backbone.register_forward_pre_hook(self.before_step)

    def before_step(self, module, inputs):
        self.at_step.get(len(self.batches), lambda: None)()
        self.batches.append(inputs[0])

    def weights(self):
        self.checkpoint = finetune(self.videos, self.targets, self.backbone, self.network, SPEC, self.settings)
        state = nn.ModuleList([self.backbone, self.network]).state_dict()
        return {name: value.contiguous() for name, value in state.items()}


def raising(error):
    def happen():
        raise error

    return happen


def assert_same(weights, others):
    torch.testing.assert_close(weights, others, rtol=0, atol=0)


def launch(*arguments, **environment):
    environment = os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())} | environment
    environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])
    return subprocess.Popen([sys.executable, __file__, *map(str, arguments)], env=environment)


def test_it_learns_colours_by_moving_the_backbone(clips, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    run = Run(clips, tmp_path, epochs=12)
    before = run.backbone.conv.weight.clone()
    run.weights()
    assert not torch.equal(before, run.backbone.conv.weight)
    assert not run.backbone.training and not run.network.training
    unseen = np.stack([read_frames(video, [0, 0.2, 0.4, 0.6]) for video in sorted(clips.glob("*/[67].mp4"))])
    rows = run.backbone(torch.from_numpy(unseen))["frames"]
    answer = run.network.answer(rows, torch.ones(6, 4, dtype=torch.bool))
    assert answer.log_probabilities[:, 0].argmax(dim=-1).tolist() == [0, 0, 1, 1, 2, 2]
    losses = [float(line.split()[-1]) for line in caplog.messages if line.startswith("Epoch")]
    assert len(losses) == 12 and losses[-1] < losses[0]


@pytest.mark.parametrize(
    "settings",
    [{"optimiser": "adamw", "precision": "float32"}, {"tsm_rates": True, "head_boost": 2, "freeze_norms": True}],
)
def test_an_interrupted_run_ends_as_an_unbroken_one(clips, tmp_path, caplog, settings):
    caplog.set_level(logging.INFO)
    with pytest.raises(KeyboardInterrupt):
        Run(clips, tmp_path, {STEPS + 1: raising(KeyboardInterrupt)}, **settings).weights()
    resumed = Run(clips, tmp_path, **settings)
    assert_same(resumed.weights(), Run(clips, tmp_path / "unbroken", **settings).weights())
    assert len(resumed.batches) == 2 * STEPS
    assert f"Resuming after epoch 1 of 3, from {resumed.checkpoint}." in caplog.messages


def test_a_killed_process_ends_as_an_unbroken_one(clips, tmp_path):
    assert launch(clips, tmp_path, STEPS + 1).wait(120) == -signal.SIGKILL
    resumed = Run(clips, tmp_path)
    assert_same(resumed.weights(), Run(clips, tmp_path / "unbroken").weights())
    assert len(resumed.batches) == 2 * STEPS


def test_two_processes_share_the_videos_and_resume_to_the_same_weights(clips, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    place |= {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}
    folders = [tmp_path / rank for rank in "01"]  # as on two machines
    processes = [launch(clips, folder, RANK=folder.name, LOCAL_RANK=folder.name, **place) for folder in folders]
    try:
        assert [process.wait(120) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    unbroken, *others = (load_file(folder / name) for folder in folders for name in ("whole", "resumed"))
    for weights in others:
        assert_same(weights, unbroken)
    first, second = (load_file(folder / "seen") for folder in folders)
    assert len(first["pixels"]) == 2 * 2  # two epochs were left, of two steps each
    assert not torch.equal(first["pixels"], second["pixels"])
    assert [bool(first["main"]), bool(second["main"])] == [True, False]
    assert not (folders[1] / "checkpoints").exists()


def test_only_the_same_training_resumes(clips, tmp_path):
    def steps_taken(videos=clips, relabel=False, **settings):
        run = Run(videos, tmp_path, epochs=1, **settings)
        run.targets = run.targets[::-1].copy() if relabel else run.targets
        run.weights()
        return len(run.batches)

    moved = shutil.copytree(clips, tmp_path / "moved")
    assert [steps_taken(), steps_taken(moved, reject_rate=0.2, test_crops=3)] == [STEPS, 0]
    shutil.copy(moved / "red/7.mp4", moved / "red/0.mp4")
    assert [steps_taken(moved), steps_taken(relabel=True), steps_taken(flip=False)] == [STEPS] * 3


def test_a_damaged_checkpoint_is_named_and_replaced(clips, tmp_path, caplog):
    run = Run(clips, tmp_path, epochs=1)
    weights = run.weights()
    run.checkpoint.write_bytes(run.checkpoint.read_bytes()[:-9])
    assert_same(Run(clips, tmp_path, epochs=1).weights(), weights)
    assert f"{run.checkpoint} cannot be read" in caplog.text
    assert list(run.checkpoint.parent.iterdir()) == [run.checkpoint]


def test_a_cache_that_cannot_be_written_warns_once(clips, tmp_path, caplog):
    (tmp_path / "file").touch()
    Run(clips, tmp_path / "file", epochs=2).weights()
    assert caplog.text.count("Give --cache another folder") == 1


@pytest.mark.parametrize(("fault", "setting"), [("nan", "learning_rate"), ("memory", "batch_size")])
def test_a_fault_names_a_setting_and_keeps_the_last_good_checkpoint(clips, tmp_path, fault, setting):
    run = Run(clips, tmp_path)
    faults = {"nan": lambda: run.backbone.conv.bias.data.fill_(torch.nan), "memory": raising(MemoryError)}
    run.at_step[2 * STEPS + 1] = faults[fault]
    with pytest.raises(ActsureError, match=f"Lower {setting}") as error:
        run.weights()
    [checkpoint] = (tmp_path / "checkpoints").iterdir()
    assert f"of epoch 2, stays in {checkpoint}" in str(error.value)
    assert all(value.isfinite().all() for value in load_file(checkpoint).values())


def test_weights_spoilt_by_an_epochs_last_update_are_not_kept(clips, tmp_path):
    run = Run(clips, tmp_path)
    run.at_step[STEPS - 1] = lambda: run.backbone.conv.bias.register_hook(lambda gradient: gradient * torch.nan)
    with pytest.raises(ActsureError, match=r"NaN.* in epoch 1"):
        run.weights()
    assert not (tmp_path / "checkpoints").exists()


def test_a_video_lost_midway_is_named_once_and_batches_stay_full(clips, tmp_path, caplog):
    folder = shutil.copytree(clips, tmp_path / "clips")
    run = Run(folder, tmp_path, {1: (folder / "red/1.mp4").unlink}, epochs=4)
    run.weights()
    [record] = [record for record in caplog.records if record.levelno == logging.ERROR]
    assert str(folder / "red/1.mp4") in record.getMessage()
    assert [len(batch) for batch in run.batches] == [4] * 4 * STEPS


def test_losing_every_video_stops_with_the_checkpoint(clips, tmp_path):
    folder = shutil.copytree(clips, tmp_path / "clips")
    with pytest.raises(ActsureError, match=r"Put the videos back.*stays in"):
        Run(folder, tmp_path, {STEPS: lambda: shutil.rmtree(folder)}).weights()


def test_fewer_videos_than_a_batch_fill_it_with_different_views(clips, tmp_path):
    run = Run(clips, tmp_path, batch_size=16, epochs=1, train_crop_size=18)
    run.weights()
    [batch] = run.batches
    assert batch.unique(dim=0).shape == (16, 4, 18, 18, 3)


@pytest.mark.parametrize("scales", ["", "0", "1,1.2"])
def test_impossible_crop_scales_are_refused(clips, tmp_path, scales):
    with pytest.raises(ActsureError, match="crop_scales cannot be"):
        Run(clips, tmp_path, crop_scales=scales).weights()


def test_tsm_rates_boost_the_real_head_and_not_ced(clips, tmp_path):
    run = Run(clips, tmp_path, tsm_rates=True)
    learner = Learner(run.backbone, run.network, 3, SPEC, run.settings, torch.float32)
    rates = {p: (g["boost"], g["weight_decay"]) for g in learner.parameter_groups() for p in g["params"]}
    assert set(rates) == set(learner.parameters())
    for module, expected in [
        (run.backbone.conv, [(1, 1e-4), (2, 0)]),
        (run.backbone.norm, [(1, 0), (1, 0)]),
        (run.network.head, [(5, 1e-4), (10, 0)]),
        (learner.objective.debiasing.static.head, [(1, 1e-4), (2, 0)]),
    ]:
        assert [rates[parameter] for parameter in module.parameters()] == expected


def tpn_learner(weights, **settings):
    spec, settings = small_spec("tpn"), options_of(finetune=True, **settings)
    backbone = randomised(build_backbone(spec))
    network = Network(Task(classes=("a", "b", "c"), inputs=("tiny/frames",), width=backbone.width), settings)
    return Learner(backbone, network, 3, spec.model_copy(update={"weights": weights}), settings, torch.float32).train()


def parts(names):
    """The main pathway's stem and stages, and the pyramid, that hold any of these tensors."""
    prefixes = {"stem": "path.stem", **{str(n + 1): f"path.stages.{n}" for n in range(4)}, "neck": "neck"}
    return " ".join(part for part, prefix in prefixes.items() if any(name.startswith(prefix) for name in names))


@pytest.mark.parametrize(
    ("weights", "settings", "statistics", "gradients"),
    [
        ("hub", {}, "neck", "stem 1 2 3 4 neck"),
        ("hub", {"freeze_norms": False, "freeze_stages": 2}, "3 4 neck", "3 4 neck"),
        ("mmaction2", {}, "stem 1 2 3 4 neck", "stem 1 2 3 4 neck"),
        ("mmaction2", {"freeze_norms": True}, "", "stem 1 2 3 4 neck"),
        ("random", {}, "stem 1 2 3 4 neck", "stem 1 2 3 4 neck"),
    ],
)
def test_only_what_is_not_frozen_moves(weights, settings, statistics, gradients):
    learner = tpn_learner(weights, **settings)
    before = {name: value.clone() for name, value in learner.backbone.named_buffers()}
    learner(pixels(3, 2, 32), torch.eye(3, dtype=torch.bool), 0, 0).backward()
    assert parts([n for n, value in learner.backbone.named_buffers() if not value.equal(before[n])]) == statistics
    assert parts([n for n, value in learner.backbone.named_parameters() if value.grad is not None]) == gradients


def test_a_new_norm_starts_from_the_mean_of_its_first_batches():
    learner, means = tpn_learner("hub"), []
    norm = learner.backbone.neck.spatial.bn
    norm.register_forward_pre_hook(lambda _, inputs: means.append(inputs[0].mean(dim=(0, 2, 3, 4))))
    for step, batch in enumerate(pixels(9, 2, 32).split(3)):
        learner(batch, torch.eye(3, dtype=torch.bool), 0, step)
    torch.testing.assert_close(norm.running_mean, torch.stack(means).mean(dim=0))


@pytest.mark.parametrize(("weights", "path", "neck"), [("hub", 1, 7), ("mmaction2", 1, 1), ("random", 7, 7)])
def test_head_boost_speeds_up_what_starts_at_random(weights, path, neck):
    learner = tpn_learner(weights, method="dear", head_boost=7)
    boosts = {parameter: group["boost"] for group in learner.parameter_groups() for parameter in group["params"]}
    modules = [learner.backbone.path, learner.backbone.neck, learner.objective, learner.auxiliary]
    assert [{boosts[p] for p in module.parameters()} for module in modules] == [{path}, {neck}, {7}, {7}]


@pytest.mark.parametrize("setting", ["freeze_norms", "freeze_stages"])
def test_random_weights_cannot_be_frozen(setting):
    with pytest.raises(ActsureError, match=f"Leave out.*{setting}"):
        check_finetune(small_spec("i3d"), NeuralOptions(**{setting: 1}))


def test_an_impossible_setting_is_refused_before_any_video_is_opened(run, clips, tiny_xclip, tmp_path):
    folder = shutil.copytree(clips, tmp_path / "clips")
    (folder / "red/0.mp4").write_text("no video")
    command = ["train", folder, "--out", tmp_path / "model", "--finetune", "--backbone", tiny_xclip]
    refused = run(*command, "--set", "freeze_stages=1")
    assert refused.code == 2 and "Leave freeze_stages out" in refused.err and "0.mp4" not in refused.err


def test_the_auxiliary_head_adds_half_its_cross_entropy(clips, tmp_path):
    run = Run(clips, tmp_path, method="softmax")
    learner = Learner(run.backbone, run.network, 3, SPEC, run.settings, torch.float32)
    for parameter in learner.parameters():
        nn.init.zeros_(parameter)
    loss = learner(torch.zeros(3, 4, 16, 16, 3, dtype=torch.uint8), torch.eye(3, dtype=torch.bool), 0, 0)
    assert loss.item() == pytest.approx(1.5 * np.log(3))


def test_xclip_from_the_command_line(run, clips, tiny_xclip, tmp_path):
    command = ["train", clips, "--out", tmp_path / "model", "--finetune", "--backbone", tiny_xclip, "--cache", tmp_path]
    refused = run(*command, "--set", "train_crop_size=48")
    assert refused.code == 2 and "train_crop_size" in refused.err
    trained = run(*command, "--method", "dear", "--set", "epochs=6", "--set", "learning_rate=0.02")
    assert trained.code == 0 and "Epoch 6 of 6: loss" in trained.err
    assert not list((tmp_path / "checkpoints").iterdir())
    [scores] = run("evaluate", clips, "--model", tmp_path / "model", "--format", "json").records
    assert scores["trained_on"]["accuracy"] == 1


def _script(clips, cache, kill_at=None):
    if kill_at:
        Run(clips, cache, {int(kill_at): lambda: os.kill(os.getpid(), signal.SIGKILL)}).weights()
    folder = Path(cache)
    folder.mkdir()
    save_file(Run(clips, folder / "unbroken").weights(), folder / "whole")
    with pytest.raises(KeyboardInterrupt):
        Run(clips, folder, {3: raising(KeyboardInterrupt)}).weights()
    resumed = Run(clips, folder)
    save_file(resumed.weights(), folder / "resumed")
    save_file({"pixels": torch.stack(resumed.batches), "main": torch.tensor(is_main_process())}, folder / "seen")


if __name__ == "__main__":
    _script(*sys.argv[1:])
