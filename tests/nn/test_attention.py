import math

import pytest
import torch

from actsure import nn
from actsure.methods.papers.encoders import stretch
from actsure.nn import attention


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return nn.ProbabilisticAttention(12, 5)


def with_gaussian(layer, shift, spread):
    layer.pair_out.weight.data.zero_()
    layer.pair_out.bias.data = torch.tensor([shift, spread])
    return layer


def test_positional_encoding():
    expected = [0, 1, 0, 1, math.sin(1), math.cos(1), math.sin(0.01), math.cos(0.01)]
    assert nn.positional_encoding(2, 4).flatten().tolist() == pytest.approx(expected)


def test_with_no_variance_it_is_ordinary_attention():
    layer = with_gaussian(nn.ProbabilisticAttention(12, 3, min_sigma=0), 0.0, -50.0)
    plain, x = torch.nn.MultiheadAttention(12, 3, batch_first=True), torch.randn(2, 6, 12)
    plain.in_proj_weight, plain.in_proj_bias, plain.out_proj = layer.qkv.weight, layer.qkv.bias, layer.out
    torch.testing.assert_close(layer(x).values[0], plain(x, x, x)[0], atol=1e-5, rtol=0)


@pytest.mark.parametrize("steps", [40, 80])
def test_nll_is_the_gaussians_whatever_the_length_and_padding(layer, steps):
    mask = torch.arange(steps) < torch.tensor([[steps], [steps // 2]])
    nll = with_gaussian(layer, 1.0, -50.0)(torch.randn(2, steps, 12), mask, draws=4).nll  # σ = 0.5, a mean 1 too high
    assert nll.item() == pytest.approx(math.log(0.5 * math.sqrt(2 * math.pi)) + (1 + 0.25) / 0.5, abs=0.05)


def test_the_sample_carries_gradient_to_mean_and_variance(layer):
    layer(torch.randn(2, 6, 12)).values.square().sum().backward()
    assert layer.pair_out.weight.grad.abs().sum(dim=1).min() > 1e-5


def test_draws_differ_but_not_between_runs_batches_or_blocks(layer, monkeypatch):
    x = torch.randn(3, 9, 12)
    alone = layer.eval()(x[1:2, :5], draws=4).values
    assert (alone[0] - alone[1]).abs().max() > 0.01
    monkeypatch.setattr(attention, "_BLOCK_VALUES", 2500)
    mask = torch.arange(9) < torch.tensor([[9], [5], [1]])
    torch.testing.assert_close(layer(x, mask, draws=4).values[:, 1:2, :5], alone)


def test_fixed_noise_is_standard_and_uncorrelated(layer):
    noise = layer.eval()._noise(20, slice(0, 30), torch.empty(1, 1, 5, 30, 30))
    assert (noise.mean().item(), noise.std().item()) == pytest.approx((0, 1), abs=0.02)
    assert (torch.corrcoef(noise.flatten(1)) - torch.eye(20)).abs().max() < 0.07


def test_stretch_averages_and_repeats_only_real_steps():
    steps, mask = torch.tensor([[1.0, 2, 3, 4], [5, 9, 9, 9]])[..., None], torch.arange(4) < torch.tensor([[4], [1]])
    assert stretch(steps, mask, 2)[..., 0].tolist() == [[1.5, 3.5], [5, 5]]
