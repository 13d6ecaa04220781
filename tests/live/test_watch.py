import json
import subprocess
import sys
from dataclasses import fields
from itertools import islice

import numpy as np
import pytest

import actsure
from actsure.core.recording import Recording
from actsure.core.settings.groups import KernelOptions
from actsure.extractors import EXTRACTORS
from actsure.extractors.base import Extractor
from actsure.features.choice import choose_extractors
from actsure.features.inputs import recording_at
from actsure.features.reader import FeatureReader
from actsure.model.live.windows import LiveWindows
from actsure.video.streams import open_stream, without_secrets
from tests.stored.answers import HERE, INPUTS, open_stored
from tests.videos import write_video

SCRIPT = ("red", 5), ("blue", 6), ("green", 5)


def timed(frames, start=0):
    return ((start + index / 10, frame) for index, frame in enumerate(frames))


def ended(events):
    return [(each.label, each.start, each.end) for each in events if each.event == "end"]


def near(*segments):
    return [(label, pytest.approx(start, abs=0.6), pytest.approx(end, abs=0.6)) for label, start, end in segments]


def test_each_action_starts_and_ends_within_the_delay(colours, scenes):
    now, events = [], []
    for event in actsure.load(colours).watch(now.append(pair[0]) or pair for pair in timed(scenes(*SCRIPT))):
        events.append(event)
        assert now[-1] - (event.start if event.end is None else event.end) <= 2 + 1e-6
    assert [each.event for each in events] == ["start", "end"] * 3
    assert ended(events) == near(("red", 0, 5), ("blue", 5, 11), ("green", 11, 16))


class Corner(Extractor):
    """Its windows are a backbone's, which overlap."""

    kind, outputs, short_side = "corner", ("corner/frames",), 48

    def extract(self, window):
        return {"corner/frames": window[:, 0, 0] / 255}


@pytest.mark.parametrize("backbones", ["flow,subject", "{},flow", "flow,{}", "{},corner"])
def test_a_streams_features_are_the_files(backbones, tiny_xclip, tmp_path, monkeypatch):
    monkeypatch.setitem(EXTRACTORS, "corner", Corner)
    ramp = np.sin(np.arange(64) / 5 + np.cumsum(np.random.default_rng(0).normal(0, 0.3, (60, 1)), axis=0))
    video = write_video(tmp_path / "a.mp4", np.tile(120 + 100 * ramp[:, None, :, None], (1, 48, 1, 3)).astype(np.uint8))
    settings = KernelOptions(backbone=backbones.format(tiny_xclip), precision="float32")
    reader = FeatureReader(choose_extractors(settings), settings)
    [whole] = reader.map_recordings(
        lambda _, chunks: [w for chunk in chunks for w in chunk.windows], [Recording(video)]
    )
    frames, live = [*open_stream(video).frames()], []
    windows = LiveWindows(reader, "a", [None], frames[0], 10)
    for frame in frames:
        windows.show(frame, frame.seconds + 0.1, skip=False)
        live += windows.take()[0]
    live += windows.take(is_last=True)[0]
    for ours, theirs in zip(live, whole, strict=True):
        for name in reader.outputs:
            np.testing.assert_allclose(ours[name].rows, theirs[name].rows, atol=2e-3)


@pytest.mark.parametrize("name", ["temporal", "recordings-refined"])
def test_with_all_its_future_a_steps_live_score_is_the_files(name, tmp_path):
    model = open_stored(HERE / "format2/models" / name, tmp_path, {})._model
    [windows] = model.reader.map_recordings(
        lambda _, c: [w for each in c for w in each.windows], [recording_at(INPUTS / "ordered.npy", model.settings)]
    )
    predictor = model.predictors[0]
    at_once, score = predictor.live_scorer("")(windows, 0), predictor.live_scorer("")
    for first in range(0, len(windows), 3):
        latest = score(windows[first : first + 3], min(first, 4))
    np.testing.assert_allclose(latest.probabilities, at_once.probabilities[-len(latest) :], atol=1e-4)


def test_a_jump_in_time_is_a_gap(colours, scenes):
    frames = [*timed(scenes(("red", 4)), 100), *timed(scenes(("blue", 4)), 160)]
    events = [(each.event, each.label, each.start, each.end) for each in actsure.load(colours).watch(frames)]
    assert events == [
        ("start", "red", 100, None),
        ("end", "red", 100, 104),
        ("gap", None, 104, 160),
        ("start", "blue", 160, None),
        ("end", "blue", 160, 164),
    ]


def test_each_subject_has_its_own_events(colours, scenes, tmp_path):
    (tmp_path / "cages.csv").write_text("subject,left,top,width,height\nA,0,0,0.5,1\nB,0.5,0,0.5,1")
    frames = np.concatenate([scenes(("red", 4), ("green", 4)), scenes(("blue", 8))], axis=2)
    events = [*actsure.load(colours, subjects=tmp_path / "cages.csv").watch(timed(frames))]
    assert ended(e for e in events if e.subject == "A") == near(("red", 0, 4), ("green", 4, 8))
    assert ended(e for e in events if e.subject == "B") == near(("blue", 0, 8))


def test_overlapping_actions_each_get_events(tmp_path):
    model = open_stored(HERE / "format2/models/video-overlapping", tmp_path, {"delay_seconds": 30})
    video = INPUTS / "data/overlapping0.mp4"
    expected = [(each.label, each.start, each.end) for each in model.timeline(video)]
    by_label = {"key": lambda each: (str(each[0]), each[1])}
    assert sorted(ended(model.watch(video)), **by_label) == near(*sorted(expected, **by_label))


def test_a_file_and_a_pipe_give_the_same_lines_and_store_nothing(colours, scenes, tmp_path, run):
    video = write_video(tmp_path / "a.ts", scenes(*SCRIPT))
    flags = ["--model", colours, "--format", "json", "--cache", tmp_path / "cache"]
    from_file = run("watch", video, *flags).records
    piped = subprocess.run(
        [sys.executable, "-m", "actsure", "watch", "-", *flags], input=video.read_bytes(), capture_output=True
    )
    from_pipe = [*map(json.loads, piped.stdout.splitlines())]
    assert [{**each, "video": ""} for each in from_pipe] == [pytest.approx({**each, "video": ""}) for each in from_file]
    assert [each["label"] for each in from_file if each["end"] is None] == ["red", "blue", "green"]
    assert set(from_file[0]) == {"event", *(each.name for each in fields(actsure.Segment))}
    assert not (tmp_path / "cache").exists()
    assert run("watch", video, "--model", colours, "--format", "csv").out.splitlines()[1].startswith("start,")


def test_ctrl_c_ends_what_is_going_on(colours, scenes):
    def frames():
        yield from timed(scenes(("red", 6)))
        raise KeyboardInterrupt

    events = actsure.load(colours).watch(frames())
    assert [(each.event, each.label) for each in islice(events, 2)] == [("start", "red"), ("end", "red")]
    with pytest.raises(KeyboardInterrupt):
        next(events)


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([(1, np.zeros((8, 8, 3), np.uint8)), (0, np.zeros((8, 8, 3), np.uint8))], "not go down"),
        ([(0, np.zeros((8, 8, 3)))], "uint8 RGB"),
        ([np.zeros((8, 8, 3), np.uint8)], "with its time"),
        (np.zeros((4, 8, 8, 3), np.uint8), "pairs of"),
        ("ftp://me:secret@127.0.0.1/a", "ftp://127.0.0.1/a cannot be watched"),
        ("missing.mp4", "no such file"),
    ],
)
def test_what_cannot_be_watched_is_refused_with_its_cause(colours, frames, cause):
    with pytest.raises(actsure.ActsureError, match=cause):
        [*actsure.load(colours).watch(frames)]


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://me:secret@cam/a",
        "rtsp://me:se@c/r#et?secret@cam/a",
        "rtsp://cam/a?password=secret",
        "rtsp://cam/a?password=p@secret",
        "rtsp://cam/a/user=me_password=secret_channel=1",
        "rtsp://cam/ch1,password=secret",
        "http://cam/v.cgi&loginpas=secret",
        "http://cam/v?a@secret",
        "http://cam:80/v?a@secret",
        "rtsp://me:12/secret@cam/a",
        "rtsp:/me:secret@cam/a",
        "me:secret@cam/a",
    ],
)
def test_a_password_is_no_part_of_the_name(address):
    assert "secret" not in without_secrets(address)


def test_the_name_keeps_the_host_and_the_path():
    assert without_secrets("rtsp://me:p=w@cam:554/a/b?x=1") == "rtsp://cam:554/a/b"


def test_a_lone_first_frame_does_not_set_the_rate(colours, scenes):
    frames = [*timed(scenes(("red", 0.1))), *timed(scenes(("blue", 3)), 20)]
    assert ended(actsure.load(colours).watch(frames)) == [("red", 0, 0.1), ("blue", 20, 23)]


@pytest.mark.parametrize("name", ["a.h264", "a.mkv"])
def test_an_open_file_keeps_its_stated_rate(colours, scenes, tmp_path, name):
    with write_video(tmp_path / name, scenes(("red", 6))).open("rb") as file:
        assert ended(actsure.load(colours).watch(file)) == [("red", 0, 6)]
