import numpy as np
import pytest
import torch

from actsure.core.settings.networks import NeuralOptions
from actsure.methods.papers.finetune.augmentation import augment, multiscale_box, recolour, resized_box
from actsure.methods.papers.finetune.clips import epoch_order, random_seconds


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_strided_windows_start_anywhere_they_fit_and_wrap_in_short_videos(rng):
    settings = NeuralOptions(frame_stride=2)
    windows = {tuple((10 * random_seconds(1.0, 10, 4, settings, rng)[0]).astype(int)) for _ in range(50)}
    assert windows == {(0, 2, 4, 6), (1, 3, 5, 7), (2, 4, 6, 8)}
    assert random_seconds(0.5, 10, 4, settings, rng)[0] == pytest.approx([0.05, 0.25, 0.45, 0.15])


def test_without_a_stride_each_part_of_a_window_gives_one_frame(rng):
    short = np.concatenate([random_seconds(4.0, 10, 4, NeuralOptions(), rng) for _ in range(200)])
    assert (short.astype(int) == [0, 1, 2, 3]).all()
    assert np.ptp(short, axis=0).min() > 0.9
    long = np.concatenate([random_seconds(100.0, 10, 4, NeuralOptions(window_seconds=2), rng) for _ in range(200)])
    assert 1 < np.ptp(long, axis=1).min() < np.ptp(long, axis=1).max() < 2
    assert 0 <= long.min() < 5
    assert 95 < long.max() <= 100


@pytest.mark.parametrize(("count", "processes", "steps"), [(3, 1, 1), (8, 1, 2), (9, 1, 3), (9, 2, 2)])
def test_an_epoch_shows_every_video_in_full_batches(count, processes, steps):
    order = epoch_order(count, 4, processes, seed=0, epoch=0)
    assert order.shape == (steps, processes, 4)
    assert sorted(order.ravel()[:count]) == list(range(count))


def test_each_epoch_and_seed_has_its_own_order():
    assert len({epoch_order(20, 4, 1, seed, epoch).tobytes() for seed in (0, 1) for epoch in (0, 1)}) == 4


def test_multiscale_crops_have_fixed_shapes_and_places(rng):
    boxes = {multiscale_box(100, 180, (1, 0.8, 0.6), rng) for _ in range(2000)}
    shapes = {(100, 100), (100, 80), (80, 100), (80, 80), (80, 60), (60, 80), (60, 60)}
    assert {(box.height, box.width) for box in boxes} == shapes
    places = {(top, left) for top in (0, 20, 40) for left in (0, 60, 120)} | {(10, 30), (10, 90), (30, 30), (30, 90)}
    assert {(box.top, box.left) for box in boxes if box.height == box.width == 60} == places


def test_resized_crops_cover_their_range_and_stay_inside(rng):
    top, left, height, width = np.array([resized_box(240, 320, rng) for _ in range(2000)]).T
    assert (top.min(), left.min(), (top + height).max(), (left + width).max()) == (0, 0, 240, 320)
    assert (height * width).min() / (240 * 320) == pytest.approx(0.08, abs=0.005)
    assert [(width / height).min(), (width / height).max()] == pytest.approx([3 / 4, 4 / 3], abs=0.02)
    assert resized_box(16, 512, rng)[2:] == (16, 16)


@pytest.mark.parametrize(("flip", "share"), [(False, 0), (True, 0.5)])
def test_flip_mirrors_left_and_right_and_nothing_else(rng, flip, share):
    frames = rng.integers(256, size=(3, 16, 16, 3), dtype=np.uint8)
    settings = NeuralOptions(augmentation="multiscale-crop", crop_scales=(1,), flip=flip)
    clips = [augment(frames, 16, settings, rng).numpy() for _ in range(200)]
    mirrored = [clip for clip in clips if not np.array_equal(clip, frames)]
    assert all(np.array_equal(clip, frames[:, :, ::-1]) for clip in mirrored)
    assert len(mirrored) / 200 == pytest.approx(share, abs=0.1)


def test_all_frames_of_a_clip_change_alike(rng):
    still = rng.integers(256, size=(1, 48, 64, 3), dtype=np.uint8).repeat(3, axis=0)
    jittered, plain = (
        augment(still, 20, NeuralOptions(colour_jitter=on), np.random.default_rng(1)) for on in (True, False)
    )
    assert (jittered == jittered[0]).all()
    assert not torch.equal(jittered, plain)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ((1, 1, 1, 0), [[200, 0, 0], [20, 20, 20]]),
        ((1.5, 1, 1, 0), [[255, 0, 0], [30, 30, 30]]),
        ((1, 0, 1, 0), [[40, 40, 40], [40, 40, 40]]),
        ((1, 1, 0, 0), [[60, 60, 60], [20, 20, 20]]),
        ((1, 1, 1, 120), [[0, 200, 0], [20, 20, 20]]),
    ],
)
def test_brightness_contrast_saturation_and_hue(changes, expected):
    clip = torch.tensor([[[[200, 0, 0], [20, 20, 20]]]], dtype=torch.uint8)
    assert recolour(clip, *changes)[0, 0].tolist() == expected
