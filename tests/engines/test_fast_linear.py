import os
import subprocess
import sys

import pytest
import torch
from torch import nn

from actsure.backbones.build import build_backbone
from actsure.backbones.find import find_backbone
from actsure.core.settings.groups import FeatureSettings
from actsure.engines.fast_linear import Int8Linear, PackedLinear, speed_up, uses_vnni
from actsure.engines.hardware import Hardware

hardware = Hardware(torch.device("cpu"), "int8")
pytestmark = pytest.mark.skipif(not hardware.has_onednn, reason="needs an x86 processor")


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return nn.Linear(96, 40).requires_grad_(False)


def test_packed_weights_give_the_same_product(layer):
    x = torch.randn(2, 5, 96)
    torch.testing.assert_close(PackedLinear(layer)(x), layer(x), atol=1e-5, rtol=1e-5)


def test_int8_is_close_for_tokens_of_any_scale_and_ignores_the_rest_of_the_batch(layer):
    x = (torch.randn(3, 96) + 1) * torch.tensor([[0.01], [1], [100]])
    int8, exact = Int8Linear(layer, has_vnni=uses_vnni()), layer(x)
    assert ((int8(x) - exact).norm(dim=1) / (exact - layer.bias).norm(dim=1)).max() < 0.015
    torch.testing.assert_close(int8(x[1:2]), int8(x)[1:2])


@pytest.mark.parametrize("width", [96, 97])
def test_int8_does_not_overflow_without_vnni(width):
    layer = nn.Linear(width, 2, bias=False).requires_grad_(False)
    layer.weight[:] = torch.tensor([[1.0], [-1.0]])
    x = torch.ones(1, width).index_fill(1, torch.tensor([0]), 0)  # all others round to 255
    int8 = Int8Linear(layer, has_vnni=False)
    assert int8._weight.to_dense().abs().max() <= 64
    assert int8(x)[0].tolist() == pytest.approx([width - 1, 1 - width], rel=0.01)


def test_int8_is_right_where_onednn_is_told_to_leave_vnni_unused():
    code = """
import torch
from actsure.engines.fast_linear import as_linear, int8_gain, speed_up, uses_vnni
from actsure.engines.hardware import Hardware
network = torch.nn.Sequential(as_linear(torch.ones(2, 97), None))
speed_up(network, Hardware(torch.device("cpu"), "int8"))
print(uses_vnni(), network(torch.ones(2, 97).triu())[1, 0].item(), 0 < int8_gain(64, 1) < float("inf"))
"""
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    vnni, total, is_ratio = subprocess.check_output([sys.executable, "-c", code], env=limited, text=True).split()
    assert (vnni, float(total), is_ratio) == ("False", pytest.approx(96, rel=0.01), "True")


def test_int8_answers_alike_before_and_after_its_weights_are_laid_out(layer):
    x, int8 = torch.randn(5, 96), Int8Linear(layer, has_vnni=uses_vnni())
    first, plain = int8(x), int8._weight
    assert all(torch.equal(int8(x), first) for _ in range(20))
    assert int8._weight is not plain


def test_int8_takes_a_token_whose_values_are_all_equal(layer):
    x = torch.tensor([[0.0], [3.0]]).expand(2, 96)
    torch.testing.assert_close(Int8Linear(layer, has_vnni=uses_vnni())(x), layer(x), atol=0.03, rtol=0)


def test_xclip_keeps_its_sensitive_layer_in_float(tiny_xclip):
    network = build_backbone(find_backbone(FeatureSettings(backbone=tiny_xclip))).for_inference()
    speed_up(network, hardware)
    assert [type(layer.mlp.fc2) for layer in network.vision_model.encoder.layers] == [PackedLinear, Int8Linear]
