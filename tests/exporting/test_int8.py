import numpy as np
import pytest
import torch
from torch import nn

from actsure.core.errors import ActsureError
from actsure.core.files import content_hash
from actsure.core.settings.groups import RunSettings
from actsure.engines.fast_linear import speed_up
from actsure.engines.hardware import choose_hardware
from actsure.engines.onnx_engine import Graphs, load_graph
from actsure.model.export import networks
from actsure.model.export.networks import write_graphs

hardware = choose_hardware(RunSettings(device="cpu"), int8=True)


@pytest.mark.skipif(hardware.precision != "int8", reason="needs VNNI")
@pytest.mark.parametrize("shape", [(6, 64), (2, 3, 64)])
@pytest.mark.parametrize("bias", [True, False])
@torch.no_grad()
def test_a_layer_is_rounded_as_torchs_is(tmp_path, shape, bias):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(64, 48, bias=bias), nn.Linear(48, 32, bias=bias))
    network[1].needs_float = True
    x = (torch.randn(6, 64) * torch.tensor([0, 0.01, 1, 1, 10, 100])[:, None] + 3).view(shape)  # tokens far apart
    write_graphs(tmp_path, "layer", network, {"x": x}, int8=True)
    exact = network(x).numpy()
    speed_up(network, hardware)
    rounded, found = network(x).numpy(), load_graph(tmp_path / "layer-int8.onnx")(x.numpy())["logits"]
    assert (np.linalg.norm(found - rounded, axis=-1) < 0.05 * np.linalg.norm(exact - rounded, axis=-1)).all()


@pytest.mark.parametrize("precision", ["float32", "auto"])
@torch.no_grad()
def test_a_large_networks_weights_lie_in_a_file_that_is_checked_too(tmp_path, monkeypatch, precision):
    monkeypatch.setattr(networks, "_MOST_BYTES", 1000)
    torch.manual_seed(0)
    network, x, run = nn.Linear(256, 256), torch.randn(2, 256), RunSettings(precision=precision)
    write_graphs(tmp_path, "layer", network, {"x": x}, int8=True)
    graphs = Graphs(tmp_path, {file.name: content_hash(file) for file in tmp_path.iterdir()})
    assert max(file.stat().st_size for file in tmp_path.glob("layer-*.onnx")) < 10_000
    np.testing.assert_allclose(graphs.load("layer", run)(x.numpy())["logits"], network(x), atol=0.03)
    weights = tmp_path / f"layer-{graphs.precision('layer', run)}.data"
    weights.write_bytes(weights.read_bytes()[::-1])
    with pytest.raises(ActsureError, match=r"\.data is missing or damaged"):
        graphs.load("layer", run)
