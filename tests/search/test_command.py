from pathlib import Path

import numpy as np
import pytest

import actsure
from actsure.analysis.search.footage import clips_among, is_one_scene
from actsure.core.recording import Recording
from actsure.core.settings.groups import SearchSettings
from tests.conftest import COLOURS
from tests.temporal.scenes import scene
from tests.videos import write_video


def save(path, script, seed=0, width=8):
    """A row for each letter, a second long."""
    rows = np.eye(width)[["abcd".index(letter) for letter in script]]
    np.save(path, rows + np.random.default_rng(seed).normal(0, 0.02, rows.shape))
    return path


def places(outcome):
    return [(each["video"].rpartition("/")[2], each["start"], each["end"]) for each in outcome.records]


@pytest.fixture
def features(tmp_path):
    save(tmp_path / "two.npy", "ccbbaaaadd", 1)
    return save(tmp_path / "one.npy", "baaabbccaadd")


@pytest.fixture
def search(run, tiny_xclip):
    return lambda *arguments: run("search", *arguments, "--set", f"backbone={tiny_xclip}", "--format", "json")


def test_a_span_finds_the_other_bouts_once_and_never_itself(run, features):
    same = f"{features.parent}/./one.npy"
    outcome = run("search", features.parent, same, "--like", same, "--set", "like_span=1,4", "--format", "json")
    assert outcome.code == 0 and [*outcome.records[0]] == ["video", "start", "end", "score"]
    assert sorted(places(outcome)[:2]) == [("one.npy", 8, 10), ("two.npy", 4, 8)]
    assert outcome.records[1]["score"] > 0.5 > 0 > outcome.records[2]["score"]
    assert not any(name == "one.npy" and start < 4 and end > 1 for name, start, end in places(outcome))


def test_csv_and_table(run, features):
    call = "search", features.with_name("two.npy"), "--like", features, "--set", "like_span=6,8", "--set", "top=1"
    header, row = run(*call, "--format", "csv").out.splitlines()
    assert (header, row.split(",")[1:3]) == ("video,start,end,score", ["0.0", "2.0"])
    assert run(*call).out.splitlines()[1].split()[1:3] == ["0:00.0", "0:02.0"]


def test_features_of_another_width_are_named(run, features):
    save(features.with_name("wide.npy"), "aa", width=9)
    outcome = run("search", features.parent, "--like", features, "--format", "json")
    assert outcome.code == 1 and "wide.npy: its rows have 9 values, not 8" in outcome.err
    assert outcome.records[0]["video"].endswith("two.npy")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either --like"),
        (["--like", "one.npy", "--text", "a"], "either --like"),
        (["--text", " _ "], "no words"),
        (["--text", "a" * 201], "limit of 200"),
        (["--text", "a", "--set", "like_span=1,2"], "like_span has no effect in a search by words"),
        (["--like", "gone.mp4"], "gone.mp4"),
        (["--like", "one.npy", "--set", "like_span=3,1"], "a later end"),
        (["--like", "one.npy", "--set", "like_span=3"], "a later end"),
        (["--like", "one.npy", "--set", "like_span=0:01,0:03"], "in seconds"),
        (["--like", "one.npy", "--set", "like_span=12,14"], "lasts 12.0 s"),
        (["--like", "one.npy", "--set", "like_subject=a"], "Set subjects too"),
    ],
)
def test_an_unusable_call_is_explained(run, features, monkeypatch, arguments, message):
    monkeypatch.chdir(features.parent)
    outcome = run("search", ".", *arguments)
    assert (outcome.code, outcome.out) == (2, "") and message in outcome.err


def test_a_clip_finds_its_class_and_a_broken_video_is_named(search, clips, tmp_path):
    (tmp_path / "broken.mp4").write_text("no video")
    outcome = search(clips, tmp_path / "broken.mp4", "--like", clips / "green/0.mp4", "--set", "top=7")
    *found, failure = outcome.records
    assert {each["video"] for each in found} == {str(clips / f"green/{index}.mp4") for index in range(1, 8)}
    assert (outcome.code, [*failure]) == (1, ["video", "error"]) and "broken.mp4" in outcome.err


def test_words_rank_clips_by_their_fit_above_other_names(search, clips, tiny_xclip):
    videos = [str(clips / colour / "0.mp4") for colour in COLOURS]
    settings = {"backbone": tiny_xclip, "stretch_levels": True, "focus": True}
    read = actsure.load(labels=["jump rope"], **settings)._model.reader.read([Recording(Path(v)) for v in videos])
    fits = [float(each["text/labels"].mean()[0] - each["text/rivals"].rows.mean()) for each in read]
    found = search(*videos, "--text", "JumpRope").records
    assert [each["video"] for each in found] == [videos[k] for k in np.argsort(fits)[::-1]]
    assert [each["score"] for each in found] == pytest.approx(sorted(fits, reverse=True), abs=1e-3)


def test_each_subject_of_a_recording_is_searched(search, tmp_path):
    frames = np.zeros((80, 32, 64, 3), np.uint8) + np.uint8(COLOURS["green"])
    frames[10:20, :, :32] = frames[40:60, :, 32:] = COLOURS["red"]
    video = write_video(tmp_path / "a.mp4", frames, fps=5)
    (tmp_path / "s.csv").write_text("subject,left,top,width,height\nleft,0,0,0.5,1\nright,0.5,0,0.5,1\n")
    call = video, "--like", video, "--set", "like_span=2,4", "--set", f"subjects={tmp_path / 's.csv'}"
    assert "like_subject to one of: left, right" in search(*call).err
    for seconds in (2, 1):
        best = search(*call, "--set", "like_subject=left", "--set", f"timeline_window_seconds={seconds}").records[0]
        assert (best["subject"], best["start"], best["end"]) == ("right", 8, 12)


def test_streams_find_the_same_motion_in_one_scene(run, tmp_path, monkeypatch):
    def place(time):
        return 0.3 + 0.3 * np.clip(time - 2, 0, 2) - 0.3 * np.clip(time - 6, 0, 2) + 0.3 * np.clip(time - 10, 0, 2), 0.5

    monkeypatch.setattr("actsure.analysis.search.videos.STREAMS", ("flow",))  # needs no weights
    monkeypatch.setattr("actsure.analysis.search.videos.is_one_scene", lambda *_: True)
    video = write_video(tmp_path / "a.mp4", scene(place, 14))
    outcome = run("search", video, "--like", video, "--set", "like_span=2,4", "--format", "json")
    assert places(outcome)[0] == ("a.mp4", 10, 12) and "one scene" in outcome.err


def test_one_scene_is_told_from_several(tmp_path):
    rng = np.random.default_rng(0)
    pictures = rng.integers(0, 255, (4, 6, 8, 3), np.uint8).repeat(8, axis=1).repeat(8, axis=2)
    fixed = pictures[:1].repeat(20, axis=0)
    fixed[10:] //= 2  # the lights are dimmed
    one = str(write_video(tmp_path / "one.mp4", fixed))
    several = str(write_video(tmp_path / "several.mp4", pictures.repeat(5, axis=0)))
    assert is_one_scene(one, 0.1, {one: 2.0}, SearchSettings())
    assert not is_one_scene(one, 0.1, {several: 2.0}, SearchSettings())


def test_only_a_set_of_mostly_short_videos_has_clips():
    assert clips_among({"a": 5, "b": 8, "c": 9, "long": 40, "recording": 600}, SearchSettings()) == {
        "a",
        "b",
        "c",
        "long",
    }
    assert clips_among({"a": 5, "long": 40, "recording": 600}, SearchSettings()) == set()
