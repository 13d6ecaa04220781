"""Two arenas in one picture: one decoding, one model, and an answer for each."""

import csv
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from fastapi import APIRouter

import actsure
from actsure.core.settings.groups import DataSettings, KernelOptions
from actsure.features import cluster, extraction
from actsure.features.choice import build_extractor
from actsure.features.inputs import Frames
from actsure.features.reader import FeatureReader
from actsure.features.series import join
from actsure.io.formats import read_examples
from actsure.io.tables.subject_table import SubjectTable
from actsure.training.recordings import _groups, _targets
from actsure.video.arrays import ArrayVideo
from tests.conftest import COLOURS
from tests.videos import write_video

LEFT, RIGHT = (0, 0, 0.5, 1), (0.5, 0, 0.5, 1)
BOUT_SECONDS = 6
STORY = {"Ada": ["red", "green", "red"], "Bo": ["green", "blue", "blue"]}


def frames_of(colours, seed):
    levels = np.repeat([COLOURS[colour] for colour in colours], 5 * BOUT_SECONDS, axis=0)[:, None, None]
    noise = np.random.default_rng(seed).normal(0, 6, (len(levels), 1, 1, 3))
    return np.broadcast_to((levels + noise).astype(np.uint8), (len(levels), 32, 48, 3))


def side_by_side(story, seed):
    return np.concatenate([frames_of(colours, 10 * seed + k) for k, colours in enumerate(story.values())], axis=2)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Ada is never blue and Bo never red, so only a model that learnt from both knows all three."""
    folder, rows = tmp_path_factory.mktemp("study"), ["video,subject,label,start,end"]
    for number in range(3):
        write_video(folder / f"{number}.mp4", side_by_side(STORY, number), fps=5)
        for subject, colours in STORY.items():
            bouts = enumerate(colours)
            rows += [f"{number}.mp4,{subject},{c},{BOUT_SECONDS * k},{BOUT_SECONDS * (k + 1)}" for k, c in bouts]
    (folder / "labels.csv").write_text("\n".join(rows))
    (folder / "subjects.csv").write_text("subject,left,top,width,height\nAda,0,0,0.5,1\nBo,0.5,0,0.5,1")
    write_video(folder / "new.mp4", side_by_side({"Ada": ["blue", "red"], "Bo": ["red", "green"]}, 9), fps=5)
    return folder


@pytest.fixture(scope="module")
def chosen(tiny_xclip):
    return {"method": "linear", "backbone": tiny_xclip, "reject_rate": 0, "precision": "float32"}


@pytest.fixture(scope="module")
def model(study, chosen, tmp_path_factory):
    folder = tmp_path_factory.mktemp("subjects") / "model"
    actsure.train(study / "labels.csv", subjects=study / "subjects.csv", out=folder, **chosen)
    return folder


@pytest.fixture
def decodings(monkeypatch):
    opened, open_frames = [], extraction.open_frames
    monkeypatch.setattr(extraction, "open_frames", lambda video: opened.append(video) or open_frames(video))
    return opened


def bouts(timeline):
    return [next(s.label for s in timeline if s.start <= time < s.end) for time in (3, 9)]


def test_training_decodes_each_video_once_and_keeps_its_subjects_together(study, chosen, decodings, tmp_path):
    trained = actsure.train(study / "labels.csv", subjects=study / "subjects.csv", cache=tmp_path, **chosen)
    assert (len(decodings), trained.training.videos, trained.training.groups) == (3, 3, 3)
    assert trained.classes == ("blue", "green", "red")
    scores = actsure.evaluate(trained, study / "labels.csv").trained_on
    assert (scores.frame_accuracy > 0.9, len(decodings)) == (True, 3)


def test_each_subject_gets_its_own_timeline_from_one_decoding(study, model, decodings, tmp_path):
    recognizer = pickle.loads(pickle.dumps(actsure.load(model, subjects=study / "subjects.csv", cache=tmp_path)))
    timeline = recognizer.timeline(study / "new.mp4")
    assert [(each.subject, each.region, bouts(each)) for each in timeline.subjects] == [
        ("Ada", LEFT, ["blue", "red"]),
        ("Bo", RIGHT, ["red", "green"]),
    ]
    assert [s.start for s in timeline] == sorted(s.start for each in timeline.subjects for s in each)
    assert all([s for s in timeline if s.subject == each.subject] == list(each) for each in timeline.subjects)
    assert len(decodings) == 1


def test_a_model_reads_new_videos_in_the_arenas_that_it_learnt_from(study, model, run, tmp_path):
    given = actsure.load(model, subjects=study / "subjects.csv").timeline(study / "new.mp4")
    assert [*actsure.load(model).timeline(study / "new.mp4")] == [*given]
    assert {event.subject for event in actsure.load(model).watch(study / "new.mp4")} == {"Ada", "Bo"}
    write_video(alone := tmp_path / "alone.mp4", frames_of(["red", "blue"], 3), fps=5)
    for command in ("timeline", "predict", "watch"):
        outcome = run(command, alone, "--model", model)
        assert (outcome.code, "--subjects none" in outcome.err) == (2, True)
    whole = actsure.load(model, subjects="None").timeline(alone)
    assert [(each.label, each.subject) for each in whole] == [("red", None), ("blue", None)]


def test_a_review_starts_with_the_arenas_of_its_model(study, model, run, tmp_path, monkeypatch):
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setattr("actsure.review.server.editor_page", lambda *_: APIRouter())
    assert run("review", study / "new.mp4", "--model", model, "--out", tmp_path / "out.csv").code == 0
    [subjects] = SubjectTable(tmp_path / "out.subjects.csv").subjects_in([study / "new.mp4"])
    assert [(each.name, each.region) for each in subjects] == [("Ada", LEFT), ("Bo", RIGHT)]
    write_video(alone := tmp_path / "alone.mp4", frames_of(["red"], 3), fps=5)
    assert "--subjects none" in run("review", alone, "--model", model, "--out", tmp_path / "b.csv").err


def test_a_model_asks_for_arenas_if_its_videos_each_had_their_own(study, chosen, tmp_path):
    sides = [f"{k}.mp4,Ada,0,0,{0.5 - k / 100},1\n{k}.mp4,Bo,0.5,0,0.5,1" for k in range(3)]
    (table := study / "own.csv").write_text("\n".join(["video,subject,left,top,width,height", *sides]))
    actsure.train(study / "labels.csv", subjects=table, out=tmp_path / "model", **chosen)
    with pytest.raises(actsure.ActsureError, match="each of its videos had its own"):
        actsure.load(tmp_path / "model").timeline(study / "new.mp4")


def test_frames_and_a_store_that_cannot_be_written_give_the_same(study, model, tmp_path):
    (tmp_path / "file").touch()
    recognizer = actsure.load(model, subjects=study / "subjects.csv", cache=tmp_path / "file")
    frames = side_by_side({"Ada": ["blue", "red"], "Bo": ["red", "green"]}, 9)
    for timeline in (recognizer.timeline(study / "new.mp4"), recognizer.timeline(frames, fps=5)):
        assert [bouts(each) for each in timeline.subjects] == [["blue", "red"], ["red", "green"]]


def test_a_model_serves_any_region_and_keeps_its_own_by_default(study, chosen, model, tmp_path):
    assert actsure.load(model).subjects is None
    assert bouts(actsure.load(model, region=RIGHT).timeline(study / "new.mp4")) == ["red", "green"]
    rows = [row for row in (study / "labels.csv").read_text().splitlines() if ",Bo," not in row]
    (study / "ada.csv").write_text("\n".join(rows))
    actsure.train(study / "ada.csv", region=LEFT, out=tmp_path / "model", **chosen)
    video = write_video(tmp_path / "a.mp4", side_by_side({"Ada": ["green", "red"], "Bo": ["red", "green"]}, 7), fps=5)
    assert bouts(actsure.load(tmp_path / "model").timeline(video)) == ["green", "red"]
    assert bouts(actsure.load(tmp_path / "model", region=RIGHT).timeline(video)) == ["red", "green"]
    both = actsure.load(tmp_path / "model", subjects=study / "subjects.csv").timeline(video)
    assert [bouts(each) for each in both.subjects] == [["green", "red"], ["red", "green"]]


def test_temporal_learns_from_all_subjects_and_serves_any_arena(study, tiny_xclip, decodings, tmp_path):
    given = {"method": "temporal", "streams": "flow", "backbone": tiny_xclip, "folds": 2, "reject_rate": 0}
    trained = actsure.train(study / "labels.csv", subjects=study / "subjects.csv", cache=tmp_path, **given)
    assert (len(decodings), trained.training.videos, trained.training.groups) == (3, 3, 3)
    assert [bouts(each) for each in trained.timeline(study / "new.mp4").subjects] == [["blue", "red"], ["red", "green"]]


def test_probabilities_are_each_subjects_own(study, model, run, tmp_path):
    file = tmp_path / "probabilities.csv"
    call = ["timeline", study / "new.mp4", "--model", model, "--set", f"subjects={study / 'subjects.csv'}"]
    assert run(*call, "--probabilities", file).code == 0
    rows = list(csv.DictReader(file.read_text().splitlines()))
    assert list(rows[0])[:4] == ["video", "subject", "time", "novelty"]
    likeliest = {
        (row["subject"], max(["red", "green", "blue"], key=lambda colour: float(row[f"p_{colour}"])))
        for row in rows
        if float(row["time"]) < 4
    }
    assert likeliest == {("Ada", "blue"), ("Bo", "red")}
    (copy := tmp_path / "copy.csv").write_bytes(file.read_bytes().replace(b",Ada,", b",Cy,"))
    assert run(*call, "--probabilities", copy).code == 2  # it was changed, so it is the user's


def test_progress_counts_videos_and_not_their_arenas(study, model, monkeypatch):
    counts = []
    monkeypatch.setattr("actsure.features.reader.Progress", lambda _, total: counts.append(-total) or bar)
    bar = SimpleNamespace(advance=counts.append, close=lambda: None)
    list(actsure.load(model, subjects=study / "subjects.csv").timeline_many([study / "0.mp4", study / "new.mp4"]))
    assert counts[0] == -2 and min(counts[1:]) >= 0 and sum(counts) == pytest.approx(0)


def test_predict_answers_for_each_subject(study, model, run, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", side_by_side({"Ada": ["green"], "Bo": ["red"]}, 5), fps=5)
    np.save(tmp_path / "rows.npy", np.zeros((4, 16)))
    subjects = f"subjects={study / 'subjects.csv'}"
    outcome = run("predict", tmp_path / "rows.npy", clip, "--model", model, "--set", subjects, "--format", "json")
    failure, *answers = outcome.records
    assert (outcome.code, "cannot be cut into regions" in failure["error"]) == (1, True)
    assert [(each["subject"], each["label"]) for each in answers] == [("Ada", "green"), ("Bo", "red")]
    with pytest.raises(actsure.ActsureError, match=r"2 subjects.*predict_many"):
        actsure.load(model, subjects=study / "subjects.csv").predict(clip)


def test_the_terminal_shows_subjects_apart_and_names_a_video_without_any(study, model, run):
    (study / "one.csv").write_text("video,subject,left,top,width,height\nnew.mp4,Ada,0,0,.5,1\nnew.mp4,Bo,.5,0,.5,1")
    outcome = run(
        "timeline", study / "0.mp4", study / "new.mp4", "--model", model, "--set", f"subjects={study}/one.csv"
    )
    _, ada, bo = outcome.out.split("new.mp4, subject ")
    assert (ada[:3], "blue" in ada, "green" in ada, bo[:2], "blue" in bo) == ("Ada", True, False, "Bo", False)
    assert (outcome.code, "0.mp4: " in outcome.err, "lists no subjects" in outcome.err) == (1, True, True)


def test_training_says_what_it_makes_of_subjects_without_regions_or_annotations(study, chosen, caplog):
    rows = (study / "labels.csv").read_text().splitlines()
    (study / "some.csv").write_text("\n".join(row for row in rows if not row.startswith("0.mp4,Bo")))
    actsure.train(study / "some.csv", subjects=study / "subjects.csv", **chosen)
    assert "0.mp4 has no annotations of Bo" in caplog.text and "anyone does it" not in caplog.text
    actsure.train(study / "labels.csv", **chosen)
    assert 'Ada and Bo, who have no regions, so the model learns "anyone does it"' in caplog.text


def test_blocks_of_time_hold_out_a_videos_subjects_together(study):
    settings = DataSettings(subjects=study / "subjects.csv")
    spans = np.arange(0, 18, 0.2)[:, None] + [0, 0.2]
    examples = read_examples(study / "labels.csv", settings)[:2]
    targets = np.concatenate([_targets(each, spans, (), ["blue", "green", "red"], False) for each in examples])
    ada, bo = _groups(examples, [spans] * 2, targets, np.repeat([0, 1], len(spans)))[1].reshape(2, -1)
    assert ada.tolist() == bo.tolist() and len(set(ada) - {-1}) > 1


def test_extract_writes_a_file_for_each_subject_in_its_videos_group(study, tiny_xclip, run, tmp_path):
    subjects = f"subjects={study / 'subjects.csv'}"
    run("extract", study / "labels.csv", "--backbone", tiny_xclip, "--set", subjects, "--out", tmp_path / "out")
    ada, bo, *_ = read_examples(tmp_path / "out/labels.csv", DataSettings())
    assert [(each.video.name, each.group, each.labels) for each in (ada, bo)] == [
        ("0.Ada.npy", "0.npy", ("red", "green")),
        ("0.Bo.npy", "0.npy", ("green", "blue")),
    ]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (["train", "labels.csv", "--out", "m", "--finetune"], "Leave out subjects"),
        (["timeline", "new.mp4", "--set", "region=0,0,1,1"], "Leave out region or subjects"),
    ],
)
def test_what_cannot_use_subjects_says_so(study, run, monkeypatch, call, cause):
    monkeypatch.chdir(study)
    outcome = run(*call, "--set", "subjects=subjects.csv")
    assert (outcome.code, cause in outcome.err) == (2, True)


def wandering(seed, height, width):
    """A textured square that crosses a textured floor."""
    import cv2

    rng = np.random.default_rng(seed)
    floor, animal = (cv2.resize(rng.integers(0, 255, (9, 12, 3), np.uint8), (width, height)) for _ in range(2))
    frames, side = np.repeat(floor[None], 20, axis=0), height // 3
    for frame, share in zip(frames, np.linspace(*rng.permutation([0.1, 0.9]), 20), strict=True):
        top, left = round(share * (height - side)), round(share * (width - side))
        frame[top : top + side, left : left + side] = animal[:side, :side]
    return frames


@pytest.mark.parametrize("name", ["flow", "subject", "backbone"])
@pytest.mark.parametrize("size", [(60, 80), (180, 320)])
def test_an_arena_has_nearly_the_features_of_its_picture_filmed_alone(tiny_xclip, name, size):
    (height, width), own, other = size, wandering(0, *size), wandering(3, *size)
    canvas = np.zeros((20, height + 70, 2 * width + 30, 3), np.uint8)
    canvas[:, 50:-20, 10 : 10 + width], canvas[:, 50:-20, 10 + width : -20] = other, own
    region = tuple(np.divide([10 + width, 50, width, height], 2 * canvas.shape[2:0:-1]))
    settings = KernelOptions(backbone=tiny_xclip, precision="float32")
    reader = FeatureReader([build_extractor(tiny_xclip if name == "backbone" else name, settings)], settings)
    inputs = [Frames(array=ArrayVideo(canvas, 10), subject="Ada", region=region)]
    inputs += [Frames(array=ArrayVideo(each, 10)) for each in (own, other)]
    read = reader.map_recordings(lambda _, chunks: join([w for chunk in chunks for w in chunk.windows]), inputs)
    arena, alone, neighbour = (features[reader.outputs[0]].rows for features in read)
    assert np.linalg.norm(arena - alone) < 0.15 * np.linalg.norm(neighbour - alone)


def test_a_cluster_computes_all_arenas_in_one_task(study, model, tmp_path, monkeypatch):
    tasks, compute = [], cluster.Cluster._compute
    monkeypatch.setattr(
        cluster.Cluster, "_compute", lambda self, *given: tasks.extend(given[0]) or compute(self, *given)
    )
    monkeypatch.setattr("actsure.features.stored.extract", lambda *_: pytest.fail("computed outside the cluster"))
    ray = cluster._connect(cluster.LOCAL)
    try:
        recognizer = actsure.load(model, subjects=study / "subjects.csv", cache=tmp_path, cluster="local")
        timeline = recognizer.timeline(study / "new.mp4")
    finally:
        ray.shutdown()
    assert ([bouts(each) for each in timeline.subjects], len(tasks)) == ([["blue", "red"], ["red", "green"]], 1)
