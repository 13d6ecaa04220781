import shutil

import pytest
import torch
from torch import nn

from actsure.backbones.base import families, residual_names
from actsure.backbones.build import build_backbone
from actsure.backbones.find import find_backbone
from actsure.backbones.residual import POINT, Block, Unit, temporal_shift
from actsure.core.settings.groups import FeatureSettings
from tests.backbones.small import pixels, randomised, small_spec
from tests.real_weights import real_weights


def images(video):
    values = (video / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    return values.flatten(0, 1).permute(0, 3, 1, 2)


def saved_resnet(folder, **sizes):
    from transformers import ResNetConfig, ResNetForImageClassification

    config = ResNetConfig(embedding_size=16, hidden_sizes=[32, 64, 128, 256], depths=[1, 2, 1, 1], **sizes)
    model = randomised(ResNetForImageClassification(config))
    model.save_pretrained(folder)
    return model.resnet, find_backbone(FeatureSettings(backbone=str(folder)))


@pytest.mark.parametrize(
    ("family", "depth", "count"),
    [
        ("i3d", 50, 27_223_872),
        ("tsm", 50, 23_508_032),
        ("slowfast", 50, 33_643_560),
        ("resnet3d", 50, 31_634_496),
        ("tpn", 50, 31_634_496 + 39_346_176),
        ("resnet", 101, 42_500_160),
        ("resnet", 152, 58_143_808),
    ],
)
def test_parameter_counts_are_the_originals(family, depth, count):
    with torch.device("meta"):
        network = families()[family].make(
            find_backbone(FeatureSettings(backbone=family, weights="random", depth=depth))
        )
    assert sum(parameter.numel() for parameter in network.parameters()) == count


@pytest.mark.parametrize("layer_type", ["bottleneck", "basic"])
@torch.no_grad()
def test_resnet_agrees_with_transformers(tmp_path, layer_type):
    theirs, spec = saved_resnet(tmp_path, layer_type=layer_type)
    video = pixels(2, 3, 45)
    expected = theirs(images(video)).pooler_output.view(2, 3, -1)
    torch.testing.assert_close(build_backbone(spec)(video)["frames"], expected, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_inflation_gives_each_frame_its_image_answer(tmp_path):
    theirs, spec = saved_resnet(tmp_path)
    video = pixels(1, 3, 32)
    steps = build_backbone(spec.model_copy(update={"family": "resnet3d"}))(video)["frames"][0]
    torch.testing.assert_close(steps, theirs(images(video)).pooler_output.flatten(1), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("family", "frames"), [("i3d", 1), ("i3d", 8), ("tsm", 12), ("slowfast", 4)])
@torch.no_grad()
def test_inflation_keeps_the_image_answer_in_the_middle_of_a_still_video(tmp_path, family, frames):
    theirs, spec = saved_resnet(tmp_path)
    frame = pixels(1, 1, 32)
    expected = theirs(images(frame)).pooler_output.flatten()
    steps = build_backbone(spec.model_copy(update={"family": family}))(frame.expand(-1, frames, -1, -1, -1))["frames"][
        0
    ]
    torch.testing.assert_close(steps[len(steps) // 2, -256:], expected, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_dinov2_agrees_with_transformers(tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, image_size=70, patch_size=14)
    theirs = randomised(Dinov2Model(config))
    theirs.save_pretrained(tmp_path)
    video = pixels(2, 2, 45)
    encoding = build_backbone(find_backbone(FeatureSettings(backbone=str(tmp_path))))(video)
    torch.testing.assert_close(encoding["frames"].flatten(0, 1), theirs(images(video)).pooler_output, atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", ["resnet", "dinov2"])
@torch.no_grad()
def test_real_weights_agree_with_transformers(family):
    from transformers import AutoModel

    spec, video = find_backbone(FeatureSettings(backbone=real_weights(family))), pixels(1, 1, 112)
    expected = AutoModel.from_pretrained(spec.source, revision=spec.revision)(images(video)).pooler_output
    torch.testing.assert_close(build_backbone(spec)(video)["frames"].flatten(), expected.flatten(), atol=1e-3, rtol=0)


@pytest.mark.parametrize("steps", [1, 2, 4, 9])
@pytest.mark.parametrize(
    ("inputs", "kernel", "stride", "groups"),
    [
        (3, (5, 7, 7), (2, 2, 2), 1),
        (8, (7, 1, 1), (4, 1, 1), 1),
        (64, (3, 1, 1), (1, 1, 1), 1),
        (64, (3, 1, 1), (1, 1, 1), 32),
        (64, (1, 3, 3), (1, 2, 2), 1),
    ],
)
def test_bfloat16_unit_has_the_values_and_gradient_of_a_3d_convolution(steps, inputs, kernel, stride, groups):
    unit = randomised(Unit(inputs, 64, kernel, stride, groups=groups, norm=False, relu=False))
    x = torch.randn(2, steps, 16, 12, inputs, generator=torch.Generator().manual_seed(1)).permute(0, 4, 1, 2, 3)
    with torch.autocast("cpu", torch.bfloat16):
        ours = unit(x).float()
    expected = unit.conv(x)
    gradient, wanted = (torch.autograd.grad(y.square().sum(), unit.conv.weight)[0] for y in (ours, expected))
    assert (ours - expected).norm() < 0.01 * expected.norm()
    assert (gradient - wanted).norm() < 0.01 * wanted.norm()


def test_shift_takes_an_eighth_from_each_neighbour():
    x = torch.tensor([1.0, 2.0, 3.0]).view(1, 1, 3, 1, 1).repeat(1, 8, 1, 1, 1)
    assert temporal_shift(x)[0, :, :, 0, 0].tolist() == [[2, 3, 0], [0, 1, 2]] + [[1, 2, 3]] * 6


def test_a_block_shifts_its_residual_path_alone_and_within_each_clip():
    block = Block(8, 8, POINT, inflated=False, shift=True, basic=False)
    for unit, gain in zip(block.units, (1, 1, 10), strict=True):  # the path gives ten times its first two channels
        unit.bn = nn.Identity()
        nn.init.dirac_(unit.conv.weight).data.mul_(gain)
    x = torch.tensor([[1.0, 2, 3], [4, 5, 6]]).view(2, 1, 3, 1, 1).repeat(1, 8, 1, 1, 1).requires_grad_()
    y = block(x)
    assert y[0, :, :, 0, 0].tolist() == [[21, 32, 3], [1, 12, 23]] + [[1, 2, 3]] * 6
    assert y[1, :, :, 0, 0].tolist() == [[54, 65, 6], [4, 45, 56]] + [[4, 5, 6]] * 6
    y.sum().backward()
    assert x.grad[0, :, :, 0, 0].tolist() == [[1, 11, 11], [11, 11, 1]] + [[1, 1, 1]] * 6


@pytest.mark.parametrize(("family", "reached"), [("resnet", [6]), ("tsm", range(1, 12))])
@torch.no_grad()
def test_a_frame_reaches_one_step_further_with_each_of_five_shifts(family, reached):
    backbone, video = randomised(build_backbone(small_spec(family))).double(), pixels(1, 13, 32)
    changed = video.clone()
    changed[:, 6] = 255 - video[:, 6]
    change = (backbone(changed)["frames"] - backbone(video)["frames"])[0].abs().amax(dim=1)
    assert (change > 1e-12).nonzero().flatten().tolist() == list(reached)


@pytest.mark.parametrize("family", residual_names())
@torch.no_grad()
def test_inference_form_gives_the_same_features(family):
    backbone, video = randomised(build_backbone(small_spec(family))), pixels(2, 4, 40)
    fast = backbone.for_inference()
    expected = backbone(video)
    assert not any(isinstance(module, nn.BatchNorm3d) for module in fast.modules())
    assert any(isinstance(module, nn.BatchNorm3d) for module in backbone.modules())
    assert (expected["frames"].shape[2], expected["maps"].shape[1]) == (backbone.width, backbone.map_channels)
    assert expected["maps"].is_contiguous(memory_format=torch.channels_last_3d)
    torch.testing.assert_close(fast(video)["frames"], expected["frames"], atol=1e-3, rtol=1e-3)
    assert (fast.to(torch.bfloat16)(video)["frames"] - expected["frames"]).norm() < 0.03 * expected["frames"].norm()


@pytest.mark.parametrize("family", residual_names())
def test_every_parameter_gets_a_gradient_under_autocast(family):
    backbone = randomised(build_backbone(small_spec(family))).train()
    with torch.autocast("cpu", torch.bfloat16):
        backbone(pixels(3, 4, 32))["frames"].float().square().mean().backward()
    assert [name for name, parameter in backbone.named_parameters() if not parameter.grad.abs().sum() > 0] == []


def test_only_tpn_has_an_auxiliary_head_and_it_trains_the_third_stage():
    assert build_backbone(small_spec("i3d")).auxiliary_head(5) is None
    backbone = build_backbone(small_spec("tpn")).train()
    logits = backbone.auxiliary_head(5)(backbone(pixels(2, 4, 32))["maps"])
    nn.functional.cross_entropy(logits, torch.tensor([0, 4])).backward()
    assert backbone.path.stages[2][0].shortcut.conv.weight.grad.abs().sum() > 0
    assert backbone.path.stages[3][0].shortcut.conv.weight.grad is None


def test_random_weights_follow_their_seed_and_leave_the_global_one_alone():
    before = torch.get_rng_state()
    first, again, other = (
        build_backbone(small_spec("tpn", seed=seed))(pixels(1, 4, 32))["frames"] for seed in (1, 1, 2)
    )
    assert torch.equal(first, again)
    assert not torch.allclose(first, other)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("family", ["resnet", "xclip"])
def test_own_state_needs_no_starting_weights(tmp_path, tiny_xclip, family):
    folder = tmp_path / "start"
    if family == "xclip":
        shutil.copytree(tiny_xclip, folder)
    else:
        saved_resnet(folder)
    spec = find_backbone(FeatureSettings(backbone=str(folder)))
    trained, video = randomised(build_backbone(spec)), pixels(1, 4, 32)
    shutil.rmtree(folder)
    stored = type(spec).model_validate_json(spec.model_dump_json())
    assert torch.equal(build_backbone(stored, trained.state_dict())(video)["frames"], trained(video)["frames"])
