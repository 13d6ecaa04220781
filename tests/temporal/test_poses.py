"""Learning from poses."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import actsure
from actsure.calls import make_call
from actsure.core.poses import Poses
from actsure.core.recording import Recording
from actsure.core.results import Segment, Timeline
from actsure.core.settings.groups import DataSettings, RunSettings
from actsure.features.following import following
from actsure.io.formats import read_examples
from actsure.streams.pose_tracks import make_tracks
from actsure.streams.poses import PoseStream
from actsure.training.fitting import Fitting
from actsure.training.recordings import read_recordings
from actsure.training.train import training_options
from actsure.video.arrays import ArrayVideo
from tests.temporal.poses import BOUT, NAMES, RATE, animal, labels, script, write
from tests.videos import write_video

QUICK = {"frame_rate": RATE, "networks": False, "folds": 2, "reject_rate": 0}


@pytest.fixture(autouse=True)
def _brief_training(monkeypatch):
    monkeypatch.setattr("actsure.methods.recordings.kernel._UPDATES", 5)


def found(timeline, bouts=12):
    middles = BOUT * (np.arange(bouts) + 0.5)
    return [next((each.label for each in timeline if each.start <= time < each.end), "") for time in middles]


def rows_of(path):
    steps = PoseStream({"step_seconds": 0.2}, RunSettings()).read(Recording(path, frame_rate=RATE))
    return {name: rows.astype(float) for name, rows in steps.rows.items()}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("poses")
    for seed in range(2):
        write(folder / f"{seed}.csv", animal(script(seed), seed))
    actsure.train(labels(folder, {(f"{k}.csv", ""): script(k) for k in range(2)}), out=folder / "model", **QUICK)
    return folder / "model"


def test_another_camera_and_order_of_points_give_the_same_timeline(model, tmp_path):
    points = 3 * animal(script(7), 7)[:, ::-1, ::-1]
    file = write(tmp_path / "new.csv", points, names=("Tail", "back", "NOSE"))
    assert found(actsure.load(model).timeline(file)) == script(7)


def test_what_the_training_files_hardly_show_is_not_learnt_from():
    def outputs(*animals):
        points = np.stack(animals, axis=1).astype(np.float32)
        poses = Poses(points, np.ones(points.shape[:3]), NAMES, ("Ada", "Bo")[: len(animals)])
        stream = PoseStream({"step_seconds": 0.2}, RunSettings()).for_learning([(poses, RATE)])
        return {*PoseStream.outputs} - {*stream.outputs}

    whole, often_lost = animal(script(0), 0), animal(script(1), 1, (420, 200))
    whole[100:110, 0] = often_lost[100:300, 0] = np.nan
    assert (outputs(whole), outputs(whole, often_lost)) == ({"pose/others", "pose/seen"}, set())


def test_another_skeleton_is_refused_with_what_differs(model, tmp_path):
    file = write(tmp_path / "new.csv", animal(script(7), 7), names=("nose", "back", "paw"))
    with pytest.raises(actsure.VideoError, match="lacks the points tail, and has paw instead"):
        actsure.load(model).timeline(file)


def test_a_rate_is_asked_for_once(run, tmp_path):
    for seed in range(2):
        write(tmp_path / f"{seed}.csv", animal(script(seed), seed))
    outcome = run("train", labels(tmp_path, {(f"{k}.csv", ""): script(k) for k in range(2)}), "--out", tmp_path / "m")
    assert (outcome.code, outcome.err.count("--frame-rate")) == (2, 1)


@pytest.mark.parametrize("saved", ["t.csv", "t.jsonl", "printed"])
def test_unseen_time_is_no_action_and_no_part_of_a_share(model, run, tmp_path, saved):
    points = animal(["walk", "", "walk", "walk", "", "stretch"], 3)
    points[100:140] = np.nan
    file, out = write(tmp_path / "new.csv", points), tmp_path / saved
    timeline = actsure.load(model).timeline(file)
    assert timeline.unseen == ((10, 14),)
    assert not [each for each in timeline if each.start < 14 and each.end > 10]
    if saved == "printed":
        printed = run("timeline", file, "--model", model, "--format", "json").out
        assert all(json.loads(line)["label"] for line in printed.splitlines())
        (out := tmp_path / "t.jsonl").write_text(printed)
    else:
        assert run("timeline", file, "--model", model, "--out", out).code == 0
    [row] = actsure.summary(out, classes="walk")
    assert (row["scored_seconds"], row["share"]) == (20, pytest.approx(0.4, abs=0.03))


def test_segments_are_cut_around_unseen_time():
    segments = tuple(Segment("", a, b, "dig", False, 1, 0) for a, b in [(0, 1), (1, 6), (7, 8), (8.5, 12)])
    cut = Timeline("", 12, segments).without([(0, 2), (3, 4), (7, 9)])
    assert [(each.start, each.end) for each in cut] == [(2, 3), (4, 6), (9, 12)]


def test_each_individual_gets_its_own_timeline_through_a_brief_swap(tmp_path):
    def pair(seed):
        return animal(script(seed), seed), animal(script(seed + 10), seed + 10, (420, 200))

    scripts = {(f"{k}.csv", who): script(k + later) for k in range(2) for who, later in (("Ada", 0), ("Bo", 10))}
    for seed in range(2):
        write(tmp_path / f"{seed}.csv", *pair(seed))
    model = actsure.train(labels(tmp_path, scripts), **QUICK)
    ada, bo = pair(5)
    ada[45:75], bo[45:75] = bo[45:75].copy(), ada[45:75].copy()
    timeline = model.timeline(write(tmp_path / "new.csv", ada, bo, individuals=("Cy", "Di")))
    assert {each.subject: found(each) for each in timeline.subjects} == {"Cy": script(5), "Di": script(15)}
    truth = {("new.csv", "Di"): script(15), ("new.csv", "Cy"): script(5)}
    swapped = dict(zip(truth, reversed(truth.values()), strict=True))
    right, wrong = (actsure.evaluate(model, labels(tmp_path, each)).frame_accuracy for each in (truth, swapped))
    assert right > 0.85 > 0.6 > wrong


def test_a_groups_measures_do_not_depend_on_the_camera_or_on_who_is_who(tmp_path):
    pair = np.stack([animal(script(0), 0), animal(script(1), 1, (380, 200))])
    plain = rows_of(write(tmp_path / "a.csv", *pair))
    changed = 2 * pair @ np.array([[0, 1], [1, 0]])
    is_swapped = np.random.default_rng(0).random(pair.shape[1]) < 0.5
    changed = np.where(is_swapped[:, None, None], changed[::-1], changed)
    for name, rows in rows_of(write(tmp_path / "b.csv", *changed)).items():
        assert rows == pytest.approx(plain[name], abs=0.02), name


def test_height_is_measured_from_the_floor_however_the_cameras_stand():
    actions = ["walk"] * 3 + ["", "walk"]
    points = np.dstack([animal(actions, 0), np.zeros((len(actions) * BOUT * RATE, 3))])
    points[130:150, 0, 2] = 14
    tilted = points @ Rotation.from_euler("xy", [2.5, 0.4]).as_matrix() + 500
    tracks = make_tracks(Poses(tilted[:, None].astype(np.float32), np.ones((len(points), 1, 3)), NAMES, ("",)), RATE)
    assert tracks.size == pytest.approx(20, abs=0.2)
    assert tracks.size * tracks.points[[50, 140], 0, 0, 2] == pytest.approx([0, 14], abs=1.5)


def test_doubtful_points_jumps_and_brief_gaps_are_mended():
    points = animal(["walk"] * 2, 0)[:, None].astype(np.float32)
    poses = Poses(points.copy(), np.full(points.shape[:3], 0.9), NAMES, ("",))
    poses.points[10, 0, 0] += 100
    poses.points[20:23, 0, 1], poses.points[40:60, 0, 2] = np.nan, np.nan
    poses.points[30:34, 0, 0], poses.likelihoods[30:34, 0, 0] = 0, 0.05
    tracks = make_tracks(replace(poses), RATE)
    points[40:60, 0, 2] = np.nan
    assert tracks.size * tracks.points == pytest.approx(points, abs=2, nan_ok=True)


def spotted(points, size=(160, 240)):
    """A frame for each row of points, with a white square at the middle point."""
    frames = np.zeros((len(points), *size, 3), np.uint8)
    for frame, (x, y) in zip(frames, points[:, 1].round().astype(int), strict=True):
        frame[y - 6 : y + 6, x - 6 : x + 6] = 255
    return frames


def test_the_box_keeps_its_individual_in_the_middle():
    points = np.arange(120)[:, None, None] * [1, 0.5] + np.array([[40, 50], [50, 50], [60, 50]])
    tracks = make_tracks(Poses(points[:, None].astype(np.float32), np.ones((120, 1, 3)), NAMES, ("",)), RATE)
    frames, box = spotted(points), following(tracks, 0)
    squares = box.cut(frames[[10, 90], ::2, ::2], np.array([1.05, 9.05]), ArrayVideo(frames, RATE), 52)
    assert box.side == pytest.approx(26)
    for square in squares:
        assert np.argwhere(square[..., 0] > 127).mean(axis=0) == pytest.approx([25, 25], abs=2)


def test_what_only_the_picture_shows_is_learnt_beside_the_poses(tmp_path):
    """The poses say nothing of the action: the animal always walks, and its picture trembles while it stretches."""

    def filmed(name, actions, seed):
        points = animal(["walk"] * len(actions), seed, (120, 80))
        trembles = (np.repeat(actions, BOUT * RATE) == "stretch")[:, None, None]
        drawn = points + trembles * np.random.default_rng(seed).uniform(-6, 6, (len(points), 1, 2))
        write_video(tmp_path / f"{name}.mp4", spotted(drawn), fps=RATE)
        return write(tmp_path / f"{name}DLC_net.csv", points)

    scripts = [["", "stretch", "", "stretch"], ["stretch", "", "stretch", ""], ["", "", "stretch", ""]]
    files = [filmed(f"day{seed}", actions, seed) for seed, actions in enumerate(scripts)]
    table = labels(tmp_path, {(f"day{seed}.mp4", ""): scripts[seed] for seed in range(2)})
    model = actsure.train(table, streams="pose,flow,subject", **QUICK)
    assert found(model.timeline(files[2]), 4) == scripts[2]
    (tmp_path / "day2.mp4").unlink()
    with pytest.raises(actsure.VideoError, match="needs their video"):
        model.timeline(files[2])


def test_without_their_poses_individuals_are_learnt_as_one_picture(tmp_path):
    for seed in range(2):
        write(tmp_path / f"{seed}.csv", points := animal(["walk"] * 3, seed, (120, 80)), points + 9)
        write_video(tmp_path / f"{seed}.mp4", spotted(points), fps=RATE)
    acts = {"Ada": ["walk"], "Bo": ["", "", "walk"]}
    table = labels(tmp_path, {(f"{seed}.mp4", who): acts[who] for seed in range(2) for who in acts})
    examples = read_examples(table, DataSettings())
    options = training_options(make_call("train", QUICK | {"streams": "flow"}), examples)
    learnt = read_recordings(examples, Fitting(options, "windows", True)).examples
    assert [(each.subject, len(each.intervals)) for each in learnt] == [(None, 2)] * 2


def test_whole_pose_files_are_labelled_as_clips(tmp_path):
    for seed in range(12):
        write(tmp_path / f"{seed}.csv", animal([("walk", "stretch")[seed % 2], ""], seed))
    rows = (f"{seed}.csv,{('walk', 'stretch')[seed % 2]},{seed // 2}" for seed in range(10))
    (tmp_path / "labels.csv").write_text("\n".join(["video,label,group", *rows]))
    model = actsure.train(tmp_path / "labels.csv", frame_rate=RATE, reject_rate=0)
    assert [model.predict(tmp_path / f"{seed}.csv").label for seed in (10, 11)] == ["walk", "stretch"]
