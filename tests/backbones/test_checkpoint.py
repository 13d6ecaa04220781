"""benchmarks/mmaction2_check.py compares every key with the libraries' own models. These need neither library."""

import argparse
import collections
from pathlib import Path

import numpy as np
import pytest
import torch

from actsure import ActsureError
from actsure.backbones import checkpoint
from actsure.backbones.build import build_backbone
from actsure.backbones.find import find_backbone
from actsure.core.settings.groups import FeatureSettings
from tests.backbones.small import pixels, randomised, small_spec


class Touch:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


class Table(dict):
    pass


class Rows(list):
    pass


def as_mmaction2(backbone, family):
    state = backbone.state_dict()
    state = {checkpoint._mmaction2_name(name, family): tensor for name, tensor in state.items()}
    return {
        key: tensor.squeeze(2) if family == "tsm" and tensor.dim() == 5 else tensor for key, tensor in state.items()
    }


@pytest.fixture
def tsm():
    return randomised(build_backbone(small_spec("tsm")))


@pytest.mark.parametrize("zipped", [True, False])
def test_training_checkpoint_loads_and_its_pickle_is_not_run(tmp_path, tsm, zipped):
    heads = {"cls_head.fc_cls.weight": torch.ones(4, 256), "debias_head.f1_fc.bias": torch.ones(4)}
    content = {
        "meta": Table(hook=Touch(tmp_path / "ran"), args=argparse.Namespace(a=1), seen={1, 2}, log=Rows([b"x", 1])),
        "state_dict": collections.OrderedDict(
            (f"module.{key}", tensor) for key, tensor in (as_mmaction2(tsm, "tsm") | heads).items()
        ),
        "message_hub": {"loss": np.arange(3.0), "best": np.float64(1), "counts": collections.Counter("aab")},
        "optimizer": {"state": collections.defaultdict(dict, {0: {"p": torch.nn.Parameter(torch.ones(1))}})},
    }
    torch.save(content, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    loaded = build_backbone(small_spec("tsm", tmp_path / "a.pth"))
    assert torch.equal(loaded(pixels(1, 4, 32))["frames"], tsm(pixels(1, 4, 32))["frames"])
    assert not (tmp_path / "ran").exists()


def test_keys_that_do_not_fit_are_named(tmp_path, tsm):
    state = as_mmaction2(tsm, "tsm")
    del state["backbone.layer2.1.conv1.conv.net.weight"]
    state |= {"backbone.layer2.0.non_local_block.g.weight": torch.ones(1), "backbone.conv1.bn.bias": torch.ones(7)}
    torch.save(state, tmp_path / "a.pth")
    with pytest.raises(ActsureError) as error:
        build_backbone(small_spec("tsm", tmp_path / "a.pth"))
    assert "Missing: backbone.layer2.1.conv1.conv.net.weight. " in str(error.value)
    assert "Not expected: backbone.layer2.0.non_local_block.g.weight. " in str(error.value)
    assert "Of another shape: backbone.conv1.bn.bias (7,) for (16,). " in str(error.value)


def test_changed_checkpoint_is_refused_but_not_needed_with_own_state(tmp_path, tsm):
    torch.save(as_mmaction2(tsm, "tsm"), tmp_path / "a.pth")
    spec = small_spec("tsm", tmp_path / "a.pth")
    (tmp_path / "a.pth").write_bytes(b"other")
    with pytest.raises(ActsureError, match="not the checkpoint that the model was trained on"):
        build_backbone(spec)
    assert torch.equal(
        build_backbone(spec, tsm.state_dict())(pixels(1, 4, 32))["frames"], tsm(pixels(1, 4, 32))["frames"]
    )


def test_layout_and_depth_come_from_the_keys(tmp_path, caplog):
    torch.save({"model_state": {"blocks.4.res_blocks.22.branch2.conv_a.weight": torch.ones(1)}}, tmp_path / "a.pyth")
    spec = find_backbone(FeatureSettings(backbone="i3d", weights=str(tmp_path / "a.pyth")))
    assert (spec.weights, spec.frames, spec.config["depths"]) == ("pytorchvideo", 8, [3, 4, 23, 3])
    assert not caplog.messages
    with pytest.raises(ActsureError, match="PyTorchVideo has no tsm"):
        find_backbone(FeatureSettings(backbone="tsm", weights=str(tmp_path / "a.pyth")))


def cut_short(path):
    torch.save({"a": torch.ones(1000)}, path)
    path.write_bytes(path.read_bytes()[:2000])


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize(
    ("write", "message"),
    [
        (Path.touch, "cannot be read as a checkpoint"),
        (cut_short, "cannot be read as a checkpoint"),
        (lambda path: path.write_text("<html>Sign in</html>"), "cannot be read as a checkpoint"),
        (lambda path: torch.save(torch.nn.Linear(1, 1), path), r"state_dict\(\)"),
        (lambda path: torch.save({"conv1.weight": torch.ones(1)}, path), "holds conv1.weight"),
        (lambda path: torch.jit.script(torch.nn.ReLU()).save(path), "TorchScript"),
    ],
)
def test_other_files_are_refused(tmp_path, write, message):
    write(tmp_path / "a.pth")
    with pytest.raises(ActsureError, match=f"a.pth.*{message}"):
        find_backbone(FeatureSettings(backbone="i3d", weights=str(tmp_path / "a.pth")))
