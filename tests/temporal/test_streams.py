"""The streams' values, and `temporal` on videos."""

import av
import numpy as np
import pytest

import actsure
from actsure.core.recording import Recording
from actsure.core.settings.groups import TemporalOptions
from actsure.features.choice import build_extractor
from actsure.features.reader import FeatureReader
from actsure.streams.motion import Motion
from actsure.streams.subject import Heading
from tests.real_weights import real_weights
from tests.temporal.scenes import scene
from tests.videos import write_video

SPEED = 0.3 / np.sqrt(4 / 3)  # of `rightwards`, in picture sizes a second


def rightwards(time):
    return 0.2 + 0.3 * min(time, 1), 0.25


def turns(time):
    """Sideways for 2 s, and then up and down for 2 s."""
    swing = 0.2 * np.sin(2 * np.pi * time)
    return (0.3 + swing, 0.5) if time % 4 < 2 else (0.3, 0.5 + swing)


def steps(frames, fps=10):
    motion = Motion(0.2, fps)
    windows = frames[((np.arange(round(10 * len(frames) / fps)) + 0.5) / 10 * fps + 0.01).astype(int)]
    return [motion.step(k, windows[2 * k : 2 * k + 2]) for k in range(len(windows) // 2)]


def read(video, cache, names=("flow", "subject")):
    settings = TemporalOptions(cache=cache, precision="float32")
    reader = FeatureReader([build_extractor(name, settings) for name in names], settings)
    [windows] = reader.map_recordings(
        lambda _, chunks: [w for chunk in chunks for w in chunk.windows], [Recording(video)]
    )
    return np.array([np.concatenate([window[name].rows[0] for name in reader.outputs]) for window in windows])


@pytest.mark.parametrize(("fps", "height"), [(10, 120), (5, 120), (25, 240), (60, 60)])
def test_flow_has_the_squares_place_direction_and_speed(fps, height):
    directions = steps(scene(rightwards, 1, fps, (height, height * 4 // 3)), fps)[3].directions
    assert np.median(directions[10:20, 19:28], axis=(0, 1)) == pytest.approx([SPEED, 0, 0, 0], abs=0.2 * SPEED)
    assert directions[:30, :40].sum() > 0.95 * directions.sum()


@pytest.mark.parametrize("way", [1, 1j, -1, -1j, (1 - 1j) / np.sqrt(2)])
def test_flow_is_turned_to_the_subjects_heading(way):
    """Wherever it goes at a speed of 1, its left arm swings out at 0.5."""
    heading, start = Heading(0.2), 0.1 - 0.05j
    y, x = (np.mgrid[:60, :80] - np.array([29.5, 39.5])[:, None, None]) / np.sqrt(60 * 80)
    for centre in start + way * np.arange(-39, 1) * 0.05:
        own = (x + 1j * y - centre) / way
        flow = way * (1.0 * (abs(own) < 0.08) - 0.5j * (abs(own + 0.2j) < 0.08))
        directions = np.dstack([flow.real, flow.imag, -flow.real, -flow.imag]).clip(min=0).astype(np.float32)
        turned = heading.turned(directions, centre)
    assert turned[9:11, 9:11].mean(axis=(0, 1)) == pytest.approx([1, 0, 0, 0], abs=0.03)
    assert turned[2:4, 9:11].mean(axis=(0, 1)) == pytest.approx([0, 0, 0, 0.5], abs=0.03)


def test_a_cameras_pan_is_removed():
    directions = steps(scene(lambda time: (0.7 - 0.2 * time, 0.5), 1, pan=0.2))[3].directions
    assert directions.sum(axis=2).mean() < 0.02 * SPEED


def test_the_track_is_held_while_all_is_still():
    places = np.array([step.place[:2] for step in steps(scene(rightwards, 4))])
    assert places[4, 0] > places[1, 0] + 0.05
    assert places[-1] == pytest.approx(places[7], abs=0.02)
    assert places[-1] == pytest.approx(2 * np.array([0.5 - 2 / 3, -0.25]) / np.sqrt(4 / 3), abs=0.2)


def test_dim_footage_gives_nearly_the_same_rows(tmp_path):
    frames = scene(turns, 4)
    bright, dim = (read(write_video(tmp_path / f"{k}.mp4", frames // k), tmp_path, ["flow"]) for k in (1, 4))
    assert np.linalg.norm(bright - dim) < 0.25 * np.linalg.norm(bright)


def test_resumed_extraction_equals_uninterrupted(tmp_path):
    video = write_video(tmp_path / "a.mp4", scene(turns, 36, 5, (48, 64)), 5)
    whole = read(video, tmp_path)
    assert len([file.unlink() for file in tmp_path.glob("features/*/*/*-1.npz")]) == 2
    assert np.array_equal(read(video, tmp_path), whole)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("videos"), ["video,start,end,label"]
    for k in range(3):
        write_video(folder / f"{k}.mp4", scene(turns, 8, size=(48, 64), pan=0.002 * k))
        lines += [f"{k}.mp4,{start},{start + 2},{'updown' if start % 4 else 'sideways'}" for start in range(0, 8, 2)]
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


@pytest.fixture(scope="module")
def model(table):
    return actsure.train(table, streams="flow,subject", folds=2, step_probabilities=True)


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("actsure.engines.base._engines", {})  # an earlier test's may still hold its weights
    monkeypatch.setenv("ACTSURE_CACHE", str(tmp_path / "cache"))  # or have cached its features


def named(model, frames, fps=10):
    return [(each.label, round(each.end)) for each in model.timeline(frames, fps=fps) if each.end - each.start > 1]


@pytest.mark.parametrize("region", [None, "0,0,0.5,1"])
def test_flow_alone_needs_no_download(region, table, offline):
    model, frames = actsure.train(table, streams="flow", folds=2, region=region), scene(turns, 4, size=(48, 64))
    if region:
        frames[:, :, 34:] = np.random.default_rng(0).integers(0, 255, frames[:, :, 34:].shape)
    assert named(model, frames) == [("sideways", 2), ("updown", 4)]


@pytest.mark.parametrize(
    ("size", "fps", "count"),
    [
        ((64, 36), 10, 20),
        ((16, 128), 10, 20),
        ((16, 16), 10, 20),
        ((48, 64), 1, 3),
        ((48, 64), 120, 120),
        ((48, 64), 10, 1),
    ],
)
def test_any_shape_and_rate_is_scored_to_its_end(size, fps, count, model, tmp_path):
    timeline = model.timeline(write_video(tmp_path / "a.mp4", scene(turns, count / fps, fps, size), fps))
    assert timeline.duration_seconds == pytest.approx(count / fps)
    assert np.isfinite(timeline.novelty_curve).all()


@pytest.mark.parametrize(("fps", "height"), [(25, 48), (30, 96), (10, 192)])
def test_another_rate_or_size_gives_the_same_actions(fps, height, model):
    frames = scene(turns, 4, fps, (height, height * 4 // 3))
    likeliest = np.array([*model.timeline(frames, fps=fps).probabilities.values()]).argmax(axis=0)
    assert np.mean(likeliest == np.repeat([0, 1], 10)) >= 0.8


def test_black_and_still_videos_are_unknown(model):
    still = scene(turns, 0.1, size=(48, 64)).repeat(30, axis=0)
    assert named(model, still) == named(model, 0 * still) == [(None, 3)]


def test_later_frames_change_no_earlier_score(table, with_networks):
    model = actsure.train(table, folds=2, streams="flow,subject", look_ahead_seconds=0.4, step_probabilities=True)
    frames = scene(turns, 4, size=(48, 64))
    one, other = (
        np.array(model.timeline(each, fps=10).novelty_curve)[:, 1]
        for each in (frames, frames * (np.arange(40) < 20)[:, None, None, None])
    )
    assert np.flatnonzero(np.abs(one - other) > 1e-9)[0] in (8, 9)  # the picture goes at step 10


def test_the_order_of_streams_does_not_matter(table, model):
    other, frames = actsure.train(table, streams="subject,flow", folds=2), scene(turns, 2, size=(48, 64))
    assert other.timeline(frames, fps=10).segments == model.timeline(frames, fps=10).segments


def test_a_backbone_cannot_be_causal(table):
    with pytest.raises(actsure.ActsureError, match="Leave out xclip or look_ahead_seconds"):
        actsure.train(table, streams="xclip,flow", look_ahead_seconds=1)


def test_a_feature_file_is_told_what_would_read_it(model, tmp_path):
    np.save(tmp_path / "a.npy", np.ones((4, 512)))
    with pytest.raises(actsure.VideoError, match="Give it video, or train with --method kernel"):
        model.timeline(tmp_path / "a.npy")


def test_damage_midway_is_told_and_the_rest_is_named(model, tmp_path):
    video = write_video(tmp_path / "a.mp4", scene(turns, 8, size=(48, 64)))
    data = bytearray(video.read_bytes())
    with av.open(video) as container:
        packet = [*container.demux()][45]
        data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    video.write_bytes(data)
    timeline = model.timeline(video)
    assert ("damaged" in timeline.damage, timeline[0].label, timeline.duration_seconds) == (True, "sideways", 8)


def test_a_wrong_stream_gets_the_right_names(table):
    with pytest.raises(actsure.ActsureError, match=r"flwo.*flow"):
        actsure.train(table, streams="flwo")


def test_a_backbone_is_a_stream_unless_a_method_for_clips_is_named(table, tiny_xclip):
    def made_of(**settings):
        model = actsure.train(table, backbone=tiny_xclip, folds=2, **settings)._model
        return model.options.method, [each.kind for each in model.reader.extractors]

    assert made_of(method="kernel") == ("kernel", ["xclip"])
    assert made_of(streams="flow", timeline_window_seconds=1) == ("temporal", ["flow", "xclip"])


@pytest.fixture
def colours(tmp_path, monkeypatch):
    """Still pictures, in which flow sees nothing. With `telling`, their colour is their class."""
    for module in ("streams", "backbone_trial"):
        monkeypatch.setattr(f"actsure.training.{module}.STREAMS", ("flow",))

    def write(telling, scenes=6):
        lines = ["video,start,end,label"]
        for k, label in enumerate(["red", "blue"] * 3):
            colour = np.roll([200 + k, 40, 40], 2 * (k % 2)) if telling else [90, 90, 90]
            faint = np.random.default_rng(k % scenes).integers(6, size=(4, 4, 1)).repeat(8, 0).repeat(8, 1)
            write_video(tmp_path / f"{k}.mp4", np.full((20, 32, 32, 3), faint + colour, np.uint8))
            lines += [f"{k}.mp4,0,2,{label}"]
        (tmp_path / "labels.csv").write_text("\n".join(lines))
        return tmp_path / "labels.csv"

    return write


@pytest.mark.parametrize(
    ("telling", "method", "read"),
    [(True, "auto", ["flow", "xclip"]), (True, "temporal", ["flow", "xclip"]), (False, "auto", ["flow"])],
)
def test_xclip_is_used_where_appearance_decides(telling, method, read, colours, tiny_xclip, monkeypatch):
    def build(name, settings):
        return build_extractor(tiny_xclip if name == "xclip" else name, settings)

    for module in ("training.backbone_trial", "features.choice"):
        monkeypatch.setattr(f"actsure.{module}.build_extractor", build)
    model = actsure.train(colours(telling), folds=3, method=method)
    assert [each.kind for each in model._model.reader.extractors] == read
    assert (model.training.accuracy > 0.9) == telling
    assert model.training.choice.endswith("so it is used." if telling else "so it is left out.")


def test_xclip_is_not_tried_within_one_scene(colours, offline, caplog):
    model = actsure.train(colours(True, scenes=1), folds=3)
    assert model.training.accuracy < 0.9
    assert "X-CLIP" not in caplog.text + model.training.choice


def test_training_goes_on_where_xclip_cannot_be_fetched(colours, offline, caplog):
    model = actsure.train(colours(True), folds=3)
    assert [each.kind for each in model._model.reader.extractors] == ["flow"]
    assert "X-CLIP could not be tried" in caplog.text


def test_the_default_streams(table):
    model = actsure.train(table, folds=2, streams=("flow", "subject", real_weights("image")))
    assert named(model, scene(turns, 4, size=(48, 64))) == [("sideways", 2), ("updown", 4)]
    odd = [scene(turns, 0.1, size=(16, 128)), scene(turns, 1, size=(64, 36)), np.zeros((9, 16, 16, 3), np.uint8)]
    assert [model.predict(frames, fps=10).unknown for frames in odd] == [True] * 3
