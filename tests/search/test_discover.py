import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import actsure
from actsure.analysis.discovery.clusters import find_clusters, signs_of_new
from actsure.analysis.search.likeness import vectors_of
from actsure.calibration.scores import StepScores
from tests.conftest import COLOURS
from tests.pose_files import write_csv
from tests.videos import write_video

KEYS = ["cluster", "video", "subject", "start", "end", "score", "cluster_seconds", "cluster_recordings"]


def individual(path, bouts, seed, apart=1.0):
    """A row a second, and 6 s a bout. At 1 `apart`, individuals differ more than actions. Gives the letters."""
    rng = np.random.default_rng(seed)
    letters = rng.permutation([*bouts]).repeat(6)
    rows = np.eye(16)[["abcd".index(letter) for letter in letters]] + rng.normal(0, 0.1, (len(letters), 16))
    path.parent.mkdir(exist_ok=True)
    np.save(path, rows + apart * (1.5 * np.eye(16)[4 + seed] + 0.7 * np.eye(16)[seed % 3]))
    return letters


@pytest.fixture
def study(tmp_path):
    """The fourth action is rare."""
    return {f"{k}.npy": individual(tmp_path / f"new/{k}.npy", "abc" * 6 + "dd", k) for k in range(3)}


def letters_of(rows, study):
    return Counter(c for row in rows for c in study[Path(row["video"]).name][int(row["start"]) : int(row["end"])])


def test_an_action_that_the_model_lacks_comes_first(run, tmp_path):
    study = {f"{k}.npy": individual(tmp_path / f"new/{k}.npy", "abc" * 6 + "dd", k, 0.1) for k in range(3)}
    lines = ["video,label,start,end"]
    for k in range(3, 7):
        letters = individual(tmp_path / f"{k}.npy", "abc" * 5, k, 0.1)
        lines += [f"{k}.npy,{letter},{6 * n},{6 * n + 6}" for n, letter in enumerate(letters[::6])]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    actsure.train(tmp_path / "labels.csv", out=tmp_path / "model", networks=False)
    call = "discover", tmp_path / "new", "--model", tmp_path / "model"
    outcome = run(*call, "--format", "json")
    first = [row for row in outcome.records if row["cluster"] == 1]
    assert outcome.code == 0 and [*first[0]] == KEYS
    assert {*letters_of(first, study)} == {"d"} and first[0]["cluster_recordings"] == 3
    assert actsure.discover(tmp_path / "new", model=tmp_path / "model") == outcome.records
    assert "no effect with a model" in run(*call, "--streams", "flow").err


def test_with_no_model_the_clusters_are_actions_and_not_individuals(run, study, tmp_path):
    again = f"{tmp_path}/new/./0.npy"
    rows = run("discover", tmp_path / "new", again, "--format", "json").records
    clusters = [[row for row in rows if row["cluster"] == number] for number in range(1, 13)]
    sizes = [own[0]["cluster_seconds"] for own in clusters]
    assert sizes == sorted(sizes, reverse=True) and sum(sizes) == 360 and max(map(len, clusters)) == 10
    commonest = [letters_of(own, study).most_common(1)[0] for own in clusters]
    assert {letter for letter, _ in commonest} == {*"abcd"}
    assert sum(count for _, count in commonest) > 0.9 * letters_of(rows, study).total()
    assert np.median([own[0]["cluster_recordings"] for own in clusters]) == 3


def test_a_bout_finds_its_action_in_other_individuals(run, study, tmp_path):
    start = [*study["0.npy"]].index("d")
    call = "--like", tmp_path / "new/0.npy", "--like-span", f"{start},{start + 6}", "--top", 3, "--format", "json"
    for paths in ([tmp_path / "new"], [tmp_path / "new/1.npy", tmp_path / "new/2.npy"]):
        rows = run("search", *paths, *call).records
        assert {*letters_of(rows, study)} == {"d"} and {Path(row["video"]).name for row in rows} - {"0.npy"}


def test_formats_and_files_that_cannot_be_used(run, study, tmp_path):
    np.save(tmp_path / "new/00-wide.npy", np.ones((5, 17)))
    (tmp_path / "new/broken.npy").write_text("no array")
    call = "discover", tmp_path / "new", "--clusters", 2
    outcome = run(*call, "--format", "json")
    assert outcome.code == 1 and "00-wide.npy: its rows have 17 values, not 16" in outcome.err
    assert {Path(row["video"]).name for row in outcome.records if "error" in row} == {"00-wide.npy", "broken.npy"}
    rows = [*csv.DictReader(run(*call, "--format", "csv").out.splitlines())]
    assert [*rows[0]] == KEYS and [float(row["end"]) for row in rows] == [row["end"] for row in outcome.records[:-2]]
    assert run(*call).out.splitlines()[1].split()[3] == rows[0]["video"] and rows[-1]["cluster"] == "2"
    assert run(*call, "--out", tmp_path / "a.csv").code == 2
    assert run(*call, "--out", tmp_path / "a.html").code == 1 and "nothing to play" in (tmp_path / "a.html").read_text()


def test_a_constant_input_has_no_weight():
    rng = np.random.default_rng(0)
    action, rounding = rng.normal(size=(50, 4)), 3 + 2e-7 * rng.normal(size=(50, 4))
    alone, beside = vectors_of([{"a": action}]), vectors_of([{"a": action, "b": rounding, "pose/seen": action**2}])
    assert beside @ beside.T == pytest.approx(alone @ alone.T, abs=1e-4)


def test_a_recording_that_is_all_new_is_not_centred_away():
    kinds = np.concatenate([np.tile([0, 1], 10).repeat(6)] * 3 + [[2] * 40])
    vectors = (np.eye(8)[kinds] + np.random.default_rng(0).normal(0, 0.1, (400, 8))).astype(np.float32)
    moments = np.arange(400)
    spans, unseen = (moments % 120)[:, None] + np.array([0.0, 1.0]), moments < 10
    clusters = find_clusters(vectors, moments // 120, spans, 1.0 * (kinds == 2), unseen=unseen, count=2)
    assert clusters[0].moments.tolist() == [*range(360, 400)] and clusters[1].moments.min() >= 10


def test_background_comes_before_a_known_action_of_the_same_novelty():
    kinds, spans = np.array([0] * 10 + [1] * 6), np.arange(16)[:, None] + np.array([0.0, 1.0])
    signs = signs_of_new(StepScores(spans, np.eye(2)[kinds], *np.zeros((3, 16))), actions=1)
    first, _ = find_clusters(np.eye(2, dtype=np.float32)[kinds], np.zeros(16, int), spans, signs)
    assert first.moments.tolist() == [*range(10, 16)]


def test_a_model_of_clips_and_a_folder_of_clips(run, clips, tiny_xclip, tmp_path):
    rows = actsure.discover(clips, backbone=tiny_xclip, clusters=3)
    assert (
        len({(row["cluster"], Path(row["video"]).parent) for row in rows}) == len({row["cluster"] for row in rows}) > 1
    )
    model = actsure.train(clips, backbone=tiny_xclip, classes=["red", "green"])
    assert Path(actsure.discover(clips, model=model)[0]["video"]).parent.name == "blue"


def mouse(path):
    """It walks and rests by turns, for 3 s each."""
    x = (np.arange(360) // 30 % 2).cumsum()[:, None] * 3.0 + [0, 10, 20]
    points = np.stack([x, np.tile([50, 54, 50], (360, 1))], axis=2)[:, None]
    return write_csv(path, points + np.random.default_rng(0).normal(0, 0.05, points.shape))


def two_arenas(folder):
    frames = np.zeros((80, 32, 64, 3), np.uint8) + np.uint8(COLOURS["green"])
    frames[:, :, 32:] = COLOURS["red"]
    (folder / "s.csv").write_text("subject,left,top,width,height\n<b>left,0,0,0.5,1\nright,0.5,0,0.5,1\n")
    return write_video(folder / "a.mp4", frames, fps=5), "--subjects", folder / "s.csv", "--streams", "flow"


def test_poses_are_clustered_by_what_the_animal_does(run, tmp_path):
    call = "discover", mouse(tmp_path / "m.csv"), "--format", "json"
    assert run(*call).code == 2  # it has no rate
    rows = run(*call, "--frame-rate", 10, "--clusters", 2).records
    kinds = {(row["cluster"], (row["start"] + row["end"]) / 2 // 3 % 2) for row in rows}
    assert len(kinds) == len({kind for _, kind in kinds}) == 2
