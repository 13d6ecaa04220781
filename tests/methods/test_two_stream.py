"""Made-up clips of a patch that moves from a random place. Only its motion, or only its colour, tells the class."""

import numpy as np
import pytest

import actsure
from actsure.core.recording import Recording
from actsure.core.settings.groups import RunSettings
from actsure.extractors import EXTRACTORS
from actsure.extractors.base import Extractor, View
from actsure.streams.stacks import STACKS, FlowStacks
from tests.videos import write_video

RIGHT, DOWN, LEFT, UP, STILL = (0, 2), (2, 0), (0, -2), (-2, 0), (0, 0)
QUICK = {"backbone": "colour", "epochs": 6, "folds": 2, "hidden_width": 16, "learning_rate": 0.01, "batch_size": 8}
QUICK |= {"timeline_windows": 0, "reject_rate": 0.1}


class Colour(Extractor):
    """A backbone that costs nothing."""

    kind, outputs, frames, short_side = "colour", ("colour/frames",), 4, 48

    def extract(self, window):
        return {"colour/frames": window.mean(axis=(1, 2))}


@pytest.fixture(autouse=True)
def _colour(monkeypatch):
    monkeypatch.setitem(EXTRACTORS, "colour", Colour)


def film(moves, seed=0, tint=(0, 0, 0)):
    """A frame for each move, in pixels down and right."""
    rng = np.random.default_rng(seed)
    ground, patch = (rng.uniform(*levels, (side, side, 1)) for *levels, side in [(60, 120, 16), (130, 230, 4)])
    frames = np.tile(ground.repeat(4, 0).repeat(4, 1), (len(moves), 1, 1, 3))
    path = np.cumsum(moves, axis=0)
    for frame, (top, left) in zip(frames, path + rng.integers(-path.min(0), 49 - path.max(0)), strict=True):
        frame[top : top + 16, left : left + 16] = patch.repeat(4, 0).repeat(4, 1)
    return (frames + tint + rng.normal(0, 2, 3)).clip(0, 255).astype(np.uint8)


def write_clips(folder, classes, count=8):
    """`classes` gives each one's moves and tint."""
    for k, (label, (moves, tint)) in enumerate(classes.items()):
        (folder / label).mkdir()
        for index in range(count):
            write_video(folder / label / f"{index}.mp4", film(moves, 100 * k + index, tint))
    return folder


def accuracy(model, classes):
    answers = [
        model.predict(film(moves, seed, tint), fps=10).top[0].label == label
        for seed in range(1000, 1006)  # each class gets the same pictures
        for label, (moves, tint) in classes.items()
    ]
    return np.mean(answers)


DIRECTIONS = {"right": ([RIGHT] * 8, 0), "left": ([LEFT] * 8, 0)}


@pytest.fixture(scope="module")
def directions(tmp_path_factory):
    return write_clips(tmp_path_factory.mktemp("directions"), DIRECTIONS)


def test_a_stack_holds_its_fields_in_order():
    submit = FlowStacks({}, RunSettings()).start(View(frame_rate=10))
    first, second = film([STILL] * 4 + [RIGHT, DOWN, LEFT, UP]).reshape(2, 4, 64, 64, 3)
    assert not submit(first)()[STACKS].any()
    whole_box = submit(second)()[STACKS].reshape(4, -1, 4)[:, 0]  # (fields, directions)
    assert whole_box.argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_flow_tells_directions_apart_where_appearance_cannot(directions, tmp_path):
    trained = actsure.train(directions, out=tmp_path / "model", method="two-stream", **QUICK)
    loaded = actsure.load(tmp_path / "model")
    assert accuracy(loaded, DIRECTIONS) == 1
    assert accuracy(actsure.train(directions, method="softmax", **QUICK), DIRECTIONS) == 0.5
    assert loaded.predict(directions / "left/0.mp4") == trained.predict(directions / "left/0.mp4")
    assert loaded.predict(directions / "left/0.mp4").label == "left"
    assert loaded.predict(film([DOWN] * 8), fps=10).unknown


def test_fusion_names_what_neither_stream_can_alone(tmp_path):
    tints = {"red": (25, 0, 0), "blue": (0, 0, 25)}
    classes = {f"{tint} {way}": (DIRECTIONS[way][0], tints[tint]) for tint in tints for way in DIRECTIONS}
    model = actsure.train(write_clips(tmp_path, classes, 6), method="two-stream", **QUICK)
    assert accuracy(model, classes) > 0.85  # one stream can reach 0.5


def test_order_needs_the_lstm(tmp_path):
    def script(first, second):
        return [STILL] * 4 + [first] * 4 + [STILL] * 4 + [second] * 4 + [STILL] * 4, 0

    classes = {"there and back": script(RIGHT, LEFT), "back and there": script(LEFT, RIGHT)}
    data = write_clips(tmp_path, classes)
    longer = QUICK | {"epochs": 15}
    plain, lstm = (actsure.train(data, method=method, **longer) for method in ("two-stream", "two-stream-lstm"))
    assert accuracy(lstm, classes) == 1
    assert accuracy(plain, classes) <= 0.75


def test_several_labels(directions, tmp_path):
    rows = [f"{video},{label}" for video in directions.glob("*/*") for label in (video.parent.name, "moving")]
    (tmp_path / "labels.csv").write_text("\n".join(["video,label", *sorted(rows)]))
    model = actsure.train(tmp_path / "labels.csv", method="two-stream", **QUICK | {"reject_rate": 0})
    assert set(model.predict(film([LEFT] * 8, 1000), fps=10).labels) == {"left", "moving"}


def test_a_stored_timeline_does_not_cut_a_long_clips_flow_short(directions, tmp_path):
    model = actsure.train(directions, method="two-stream", **QUICK | {"max_steps": 128})
    video = write_video(tmp_path / "long.mp4", film([STILL] * 66 + [LEFT] * 4), fps=2)  # longer than a chunk
    model.timeline(video)
    [features] = model._model.reader.read([Recording(video)])
    assert features[STACKS].spans[-1, 1] == 35


def test_arrays_are_refused_for_training(write_sequences, tmp_path):
    with pytest.raises(actsure.ActsureError, match=r"optical flow from video.*\.npy.*--method"):
        actsure.train(write_sequences(tmp_path), method="two-stream")
