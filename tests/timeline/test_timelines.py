"""From training to timelines, through the commands."""

import numpy as np
import pytest
import torch

import actsure
from actsure.features.reader import ARRAY
from actsure.features.series import split
from tests.videos import write_video

CENTRES = dict(zip(["a", "b", "", "?"], 4 * np.eye(4, 10), strict=True))
SCRIPT = [("", 12), ("a", 8), ("", 10), ("b", 6), ("a", 5)] * 4


def recording(path, script, seed):
    """A row a second. Gives the table's lines; "ab" is both actions at once."""
    rows = np.concatenate([np.tile(sum(CENTRES[k] for k in label or [""]), (seconds, 1)) for label, seconds in script])
    np.save(path, rows + np.random.default_rng(seed).normal(0, 0.3, rows.shape))
    ends = np.cumsum([seconds for _, seconds in script])
    return [
        f"{path.name},{k},{end - seconds},{end}"
        for (label, seconds), end in zip(script, ends, strict=True)
        for k in label
    ]


def table(folder, scripts):
    lines = [line for seed, script in enumerate(scripts) for line in recording(folder / f"{seed}.npy", script, seed)]
    (folder / "labels.csv").write_text("\n".join(["video,label,start,end", *lines]))
    return folder


def rounded(timeline):
    return [(segment.label, round(segment.start), round(segment.end)) for segment in timeline]


@pytest.mark.parametrize("more", [[], ["--set", "timeline_stride_seconds=1"]], ids=["default", "windows"])
@pytest.mark.parametrize("recordings", [1, 4])
def test_known_background_and_unknown(run, tmp_path, recordings, more):
    trained = run("train", table(tmp_path, [SCRIPT] * recordings), "--out", tmp_path / "model", *more)
    assert (trained.code, "blocks of time" in trained.out) == (0, recordings == 1)
    assert "actsure timeline" in trained.out
    recording(tmp_path / "new.npy", [("", 5), ("b", 4), ("?", 6), ("a", 7), ("", 3)], 9)
    model = actsure.load(tmp_path / "model")
    assert model.classes == ("a", "b")
    timeline = model.timeline(tmp_path / "new.npy")
    assert rounded(timeline) == [("b", 5, 9), (None, 9, 15), ("a", 15, 22)]
    assert model.predict(tmp_path / "new.npy").labels == ("a", "b")
    call = ["timeline", tmp_path / "new.npy", "--model", tmp_path / "model"]
    records = run(*call, "--format", "json", "--out", tmp_path / "out.srt").records
    assert [list(record)[:8] for record in records] == [
        ["video", "start", "end", "label", "unknown", "confidence", "novelty", "subject"]
    ] * 3
    assert [record["subject"] for record in records] == [None] * 3
    assert (tmp_path / "out.srt").read_text().count("-->") == 3
    assert "(unknown)" in run(*call).out
    [scores] = run("evaluate", tmp_path, "--model", tmp_path / "model", "--format", "json").records
    assert (scores["videos"], scores["trained_on"]["videos"]) == (0, recordings)
    assert scores["trained_on"]["f1_50"] > 0.9


def test_unlabelled_time_is_not_learnt(tmp_path):
    model = actsure.train(table(tmp_path, [SCRIPT] * 3), unannotated="unlabelled")
    assert rounded(model.timeline(tmp_path / "0.npy"))[:2] == [(None, 0, 12), ("a", 12, 20)]


def test_behaviours_may_overlap(tmp_path):
    model = actsure.train(table(tmp_path, [[("", 9), ("a", 6), ("ab", 6), ("b", 6)] * 3] * 3))
    assert rounded(model.timeline(tmp_path / "0.npy"))[:2] == [("a", 9, 21), ("b", 15, 27)]


def test_late_interval_is_named(run, tmp_path):
    with (table(tmp_path, [SCRIPT] * 3) / "labels.csv").open("a") as file:
        file.write("\n0.npy,a,900,910")
    outcome = run("train", tmp_path, "--out", tmp_path / "model")
    assert (outcome.code, "900" in outcome.err) == (1, True)


def test_rate_holds_for_windows_of_a_model_trained_on_clips(write_sequences, tmp_path):
    """A single row is far noisier than a clip's mean, so the clips' threshold would reject most."""
    shape = {"groups": 60, "per_group": 1, "steps": 16, "group_spread": 0.1}
    model = actsure.train(write_sequences(tmp_path / "train", **shape), reject_rate=0.1)._model
    rows = np.concatenate([*map(np.load, sorted(write_sequences(tmp_path / "new", seed=1, **shape).glob("*.npy")))])
    windows = split({ARRAY: rows[:, None]}, np.arange(len(rows))[:, None] + [0, 1])
    rejected = {each.scope: each.score("", windows).unknown.mean() for each in model.predictors}
    assert 0.04 < rejected["windows"] < 0.14
    assert rejected["clips"] > 0.5


@pytest.fixture(scope="module")
def model(clips, tiny_xclip):
    return actsure.train(clips, backbone=tiny_xclip)


def film(path, colours, seconds):
    frames = np.repeat(colours, np.multiply(seconds, 10).astype(int), axis=0)[:, None, None]
    return write_video(
        path, (frames + np.random.default_rng(0).normal(0, 6, (len(frames), 48, 64, 3))).clip(0, 255).astype(np.uint8)
    )


class MeanColour(torch.nn.Module):
    def forward(self, video):
        return torch.nn.functional.pad(video.mean(dim=(3, 4)).round(decimals=1), (0, 1), value=3)


def test_timeline_of_a_video(clips, tmp_path):
    """A boundary is as exact as the cut that the features show, and a random X-CLIP's show none."""
    model = actsure.train(clips, backbone="tests.timeline.test_timelines:MeanColour", crop_size=32)
    timeline = model.timeline(film(tmp_path / "a.mp4", [(200, 40, 40), (240, 240, 240), (40, 40, 200)], [20.5, 9, 10]))
    assert [segment.label for segment in timeline] == ["red", None, "blue"]
    assert [segment.end for segment in timeline] == pytest.approx([20.5, 29.5, 39.5], abs=0.8)


def test_damaged_recording_gives_what_there_is(run, tiny_xclip, tmp_path):
    content = film(tmp_path / "a.mkv", [(200, 40, 40)], [20]).read_bytes()
    (tmp_path / "a.mkv").write_bytes(content[: len(content) // 2])
    outcome = run("timeline", tmp_path, "--labels", "a,b", "--set", f"backbone={tiny_xclip}", "--format", "json")
    assert (outcome.code, "ends early" in outcome.err) == (1, True)
    assert 5 < outcome.records[-1]["end"] < 15


def test_extracted_recordings_keep_their_times(run, tiny_xclip, tmp_path):
    film(tmp_path / "a.mp4", [(200, 40, 40), (40, 40, 200)], [20, 10])
    (tmp_path / "labels.csv").write_text("video,label,start,end\na.mp4,blue,20,30")
    run("extract", tmp_path, "--out", tmp_path / "features", "--backbone", tiny_xclip)
    rows = np.load(tmp_path / "features/a.npy")
    is_blue = np.linalg.norm(rows - rows[-1], axis=1) < np.linalg.norm(rows - rows[0], axis=1)
    assert is_blue.tolist() == [False] * 20 + [True] * 10
