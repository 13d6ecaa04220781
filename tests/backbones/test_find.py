import json

import pytest

from actsure import ActsureError
from actsure.backbones import find, hub
from actsure.backbones.base import families
from actsure.backbones.find import find_backbone
from actsure.core.settings.groups import FeatureSettings
from tests.real_weights import real_weights


def found(**settings):
    return find_backbone(FeatureSettings(**settings))


@pytest.mark.parametrize(
    ("settings", "sizes"),
    [
        ({"backbone": "xclip", "frames": 8, "crop_size": 224}, (8, 224, 224)),
        ({"backbone": "i3d"}, (32, 256, 224)),
        ({"backbone": "slowfast", "frames": 8, "crop_size": 112}, (8, 128, 112)),
        ({"backbone": "tpn", "short_side": 256, "crop_size": 256}, (8, 256, 256)),
        ({"backbone": "dinov2", "short_side": 128}, (8, 128, 128)),
        ({"backbone": "microsoft/resnet-50"}, (8, 256, 224)),
    ],
)
def test_sizes_need_no_download(monkeypatch, settings, sizes):
    monkeypatch.delattr(hub, "fetch")
    spec = found(**settings)
    assert (spec.frames, spec.short_side, spec.crop_size) == sizes


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backbone": "slowfest"}, "Did you mean 'slowfast'.*dinov2"),
        ({"backbone": "xclip", "frames": 16}, "exactly 8 frames of 224"),
        ({"backbone": "xclip", "crop_size": 112}, "exactly 8 frames of 224"),
        ({"backbone": "xclip", "short_side": 112}, "exactly 8 frames of 224"),
        ({"backbone": "dinov2", "weights": "random"}, "its own weights"),
        ({"backbone": "xclip", "depth": 101}, "its own weights and depth"),
        ({"backbone": "slowfast", "frames": 6}, "multiple of 4"),
        ({"backbone": "tsm", "crop_size": 16}, "32 or more"),
        ({"backbone": "tsm", "depth": 18}, "50, 101, 152"),
        ({"backbone": "tsm", "short_side": 100, "crop_size": 112}, "Raise short_side"),
        ({"backbone": "tsm", "weights": "absent.pth"}, "no file .*absent.pth"),
        ({"backbone": __file__}, "--set weights="),
    ],
)
def test_what_a_family_cannot_take_is_refused(settings, message):
    with pytest.raises(ActsureError, match=message):
        found(**settings)


def test_only_random_weights_depend_on_the_seed():
    assert found(backbone="tpn", seed=1) == found(backbone="tpn", seed=2)
    assert found(backbone="tpn", weights="random", seed=1) != found(backbone="tpn", weights="random", seed=2)


def test_depth_picks_the_matching_hub_weights(monkeypatch):
    monkeypatch.setattr(hub, "current_revision", lambda source: "abc")
    spec = found(backbone="i3d", depth=101)
    assert (spec.source, spec.revision, spec.config["depths"]) == ("microsoft/resnet-101", "abc", [3, 4, 23, 3])


def test_no_video_training_is_said_once(caplog):
    find._warn_untrained.cache_clear()
    for backbone in ("xclip", "tsm", "tsm"):
        found(backbone=backbone)
    assert len(caplog.messages) == 1
    assert "tsm has had no video training" in caplog.text


def test_variant_with_the_same_weight_names_is_refused(tmp_path):
    (tmp_path / hub.WEIGHTS).touch()
    config = families()["resnet"].config | {"model_type": "resnet", "downsample_in_bottleneck": True}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(ActsureError, match="downsample_in_bottleneck"):
        found(backbone=str(tmp_path))


@pytest.mark.parametrize("name", ["xclip", "dinov2", "resnet"])
def test_the_table_repeats_the_pinned_sizes(name):
    family = families()[real_weights(name)]
    assert find._pick(hub.read_config(family.source, family.revision), family.config) == family.config
