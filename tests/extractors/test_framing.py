import numpy as np
import pytest

from actsure.backbones.framing import cut, resize_with_pillow, resize_with_torch, views
from actsure.core.settings.groups import FramingSettings


def scene(left, top=40, side=20, width=300):
    """A bright square that moves a little, before a still and smooth background."""
    frames = np.tile(np.linspace(20, 120, width)[None, None, :, None], (8, 100, 1, 3))
    for step, frame in enumerate(frames):
        frame[top : top + side, left + step : left + step + side] = 250
    return frames.astype(np.uint8)


def shown(frames, region=None, **framing):
    return views(cut(frames, region) if region else frames, FramingSettings(**framing), 64, 64, is_region=bool(region))


def test_focus_finds_a_small_subject_outside_the_centre_crop():
    (crop, focus), _ = shown(scene(left=20), focus=True)
    assert crop.max() < 130
    assert (focus > 240).mean() > 0.2


def test_no_focus_where_the_whole_picture_moves():
    wave = 120 + 100 * np.sin(np.arange(100) / 6 + np.arange(8)[:, None])
    assert len(shown(np.tile(wave[:, None, :, None], (1, 100, 1, 3)).astype(np.uint8), focus=True)[0]) == 1


def test_region_is_shown_whole():
    [view], _ = shown(scene(left=260), region=(0.8, 0.25, 0.2, 0.5))
    assert (view > 240).mean() == pytest.approx(400 / 3000, abs=0.03)


def test_dim_footage_is_stretched_and_usual_footage_is_not():
    frames = scene(left=140)
    assert np.ptp(shown(frames // 10, stretch_levels=True)[0][0]) > 150
    np.testing.assert_array_equal(shown(frames, stretch_levels=True)[0], shown(frames)[0])


@pytest.mark.parametrize(
    ("frames", "faults"),
    [
        (scene(left=140), [False, False, False]),
        (scene(left=140) // 10, [False, False, False]),
        (np.zeros((8, 64, 64, 3), np.uint8), [True, True, False]),
        (scene(left=140)[[0] * 8], [False, True, False]),
        (np.random.default_rng(0).integers(0, 255, (8, 64, 64, 3), dtype=np.uint8), [False, False, True]),
    ],
)
def test_faults(frames, faults):
    assert shown(frames)[1].tolist() == faults


def test_a_strong_colour_is_not_burnt_out():
    red = scene(left=140, side=40) * np.array([1, 0, 0], np.uint8)
    np.testing.assert_array_equal(shown(red, stretch_levels=True)[0], shown(red)[0])


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(32, 43), (224, 224), (300, 400)])
def test_an_export_resizes_as_torch_does(mode, size):
    frames = np.random.default_rng(0).integers(0, 256, (2, 240, 330, 3), dtype=np.uint8)[:, :, 10:]
    gaps = np.abs(resize_with_pillow(frames, *size, mode).astype(int) - resize_with_torch(frames, *size, mode))
    assert gaps.max() <= 2 and gaps.mean() < 0.02
