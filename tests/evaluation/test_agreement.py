"""Cohen's kappa, scoring each subject, and a second person in the model's place."""

import json
import re

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import actsure
from actsure.analysis.evaluation.scores import score_clips
from actsure.core.errors import ActsureError
from actsure.decoding.scores import score_timelines
from tests.cli.test_timeline_figures import cells
from tests.evaluation.test_scores import pair as clip
from tests.evaluation.test_timeline_scores import pair as recording

FIRST = ["Ada,run,0,40", "Bo,sit,50,100"]


def test_clips_against_scikit_learn():
    """Every unknown action is one category, with the answer "unknown"."""
    rng = np.random.default_rng(0)
    true = rng.choice(["run", "sit", "fly", "swim"], 120)
    expected = np.where(np.isin(true, ["run", "sit"]), true, "?")
    answered = np.where(rng.random(120) < 0.6, expected, rng.choice(["run", "sit", "?"], 120))
    pairs = [clip([a], {"run" if b == "?" else b: 0.9}, rejected=b == "?") for a, b in zip(true, answered, strict=True)]
    scores = score_clips(pairs, ["run", "sit", "dig"])
    assert scores.kappa == pytest.approx(cohen_kappa_score(expected, answered))
    each = {name: pytest.approx(cohen_kappa_score(true == name, answered == name)) for name in ("run", "sit")}
    assert scores.class_kappa == each | {"dig": None}


def test_timelines_against_scikit_learn_on_a_grid_of_seconds():
    """Actions overlap, and neither side names "c" in the first video."""
    rng, pairs, grids = np.random.default_rng(0), [], []
    for labels in ("ab", "abc", "bc"):
        grid = np.zeros((2, 60, 3), bool)  # (side, second, class)
        starts = {label: rng.integers(0, 45, 2) for label in labels}
        sides = [
            [(int(at + side * rng.integers(5)), int(at + 9), label) for label in labels for at in starts[label]]
            for side in (0, 1)
        ]
        for side, spans in enumerate(sides):
            for start, end, label in spans:
                grid[side, start:end, "abc".index(label)] = True
        pairs.append(recording(*sides, seconds=60))
        grids.append(grid)
    true, answered = np.concatenate(grids, axis=1)
    scores = score_timelines(pairs, "abcd")
    assert scores.kappa == pytest.approx(cohen_kappa_score(true @ [1, 2, 4], answered @ [1, 2, 4]))
    for index, label in enumerate("abc"):
        assert scores.per_class[label].kappa == pytest.approx(cohen_kappa_score(true[:, index], answered[:, index]))
    assert scores.per_class["d"].kappa is None


@pytest.fixture
def table(tmp_path):
    """Writes annotations of one recording of 100 s."""
    np.save(tmp_path / "a.npy", np.zeros((100, 2)))

    def write(name, rows):
        (tmp_path / name).write_text("\n".join(["video,subject,label,start,end", *(f"a.npy,{row}" for row in rows)]))
        return tmp_path / name

    return write


@pytest.fixture
def compare(table):
    def call(first, second, **settings):
        return actsure.evaluate(None, table("first.csv", first), predictions=table("second.csv", second), **settings)

    return call


def test_two_people_over_the_whole_recording(compare):
    scores = compare([",run,0,20", ",sit,30,40"], [",Run,10,25", ",dig,30,40"])
    first = ["run"] * 20 + [""] * 10 + ["sit"] * 10 + [""] * 60
    second = [""] * 10 + ["run"] * 15 + [""] * 5 + ["dig"] * 10 + [""] * 60
    assert (scores.seconds, scores.frame_accuracy, list(scores.per_class)) == (100, 0.75, ["dig", "run", "sit"])
    assert scores.kappa == pytest.approx(cohen_kappa_score(first, second))
    assert (scores.ece, scores.map, scores.per_class["run"].average_precision) == (None, None, None)


def test_the_order_of_two_people_does_not_matter(compare):
    second = ["Ada,run,10,50", "Bo,run,0,5", "Bo,sit,60,90"]
    assert compare(FIRST, second).kappa == pytest.approx(compare(second, FIRST).kappa)


@pytest.mark.parametrize(
    ("first", "second", "subjects", "accuracy", "warning"),
    [
        (FIRST, ["ada,run,0,40", "BO,sit,50,100"], 2, 1, None),
        (FIRST, ["Bo,run,0,40", "Ada,sit,50,100"], 2, 0.1, None),
        (FIRST, ["Ada,run,0,40"], 2, 0.75, "all background"),
        (FIRST, [",run,0,40", ",sit,50,100"], 0, 1, "anyone does it"),
        (["Ada,run,0,40"], [",run,0,30"], 0, 0.9, None),
        (["Ada,run,0,40"], ["Mouse 1,run,0,30"], 0, 0.9, "different names"),
    ],
)
def test_subjects_are_paired_by_name(compare, caplog, first, second, subjects, accuracy, warning):
    scores = compare(first, second)
    assert (scores.videos, scores.subjects, scores.frame_accuracy) == (1, subjects, pytest.approx(accuracy))
    assert warning in caplog.text if warning else not caplog.text


def test_other_subjects_are_named_and_not_scored(compare, caplog):
    scores = compare(FIRST, ["Cy,run,0,40", "Di,sit,50,100"])
    assert (scores.videos, scores.kappa) == (0, None)
    assert "its subjects are Ada, Bo, but those answered are Cy, Di" in scores.failed[0].error


def test_a_second_persons_clips_are_refused(table, tmp_path):
    (tmp_path / "second.csv").write_text("video,label,start,end\na.npy,run,,")
    with pytest.raises(ActsureError, match="as a whole"):
        actsure.evaluate(None, table("first.csv", FIRST), predictions=tmp_path / "second.csv")


def test_a_missing_videos_length_is_not_guessed_in_silence(compare, tmp_path, caplog):
    (tmp_path / "a.npy").unlink()
    assert compare([",run,0,20"], [",run,10,30"]).seconds == 30
    assert "is taken to end with its last segment" in caplog.text


def test_a_subject_that_a_model_did_not_answer_for_fails(table, tmp_path):
    line = {"video": "a.npy", "start": 0, "end": 40, "label": "run", "unknown": False, "confidence": 1, "novelty": 0}
    (tmp_path / "p.jsonl").write_text(json.dumps(line | {"subject": "Ada"}))
    scores = actsure.evaluate(None, table("first.csv", FIRST), predictions=tmp_path / "p.jsonl")
    assert (scores.subjects, scores.frame_accuracy) == (1, 1)
    assert "no answer for its subject 'Bo'" in scores.failed[0].error


def test_the_command_and_its_report(run, table, tmp_path):
    second = table("second.csv", ["Ada,run,0,20", "Bo,sit,50,100"])
    call = ["evaluate", table("first.csv", FIRST), "--predictions", second]
    printed = run(*call, "--report", tmp_path / "page.html").out
    assert [cells(printed, "kappa")[0], cells(printed, "run")[-1], cells(printed, "sit")[-1]] == [
        "0.82",
        "0.62",
        "1.00",
    ]
    page = (tmp_path / "page.html").read_text()
    assert re.findall(r">run</th>.*<td>(.*?)</td></tr>", page) == ["0.62"]
    assert ("<strong>0.82</strong>" in page, re.findall("<h2>a.npy: (.*?)</h2>", page)) == (True, ["Ada", "Bo"])
    row = dict(zip(*(line.split(",") for line in run(*call, "--format", "csv").out.splitlines()), strict=True))
    assert (float(row["kappa"]), row["subjects"]) == (pytest.approx(1 - 0.1 / 0.56), "2")


def test_the_command_on_clips(run, tmp_path):
    (tmp_path / "truth.csv").write_text("video,label\n0.mp4,run\n1.mp4,run\n2.mp4,sit\n3.mp4,sit")
    rows = [f"{index}.mp4,{label},{label},false,0.9,0.1" for index, label in enumerate(["run", "sit", "sit", "sit"])]
    (tmp_path / "p.csv").write_text("\n".join(["video,label,closest,unknown,confidence,novelty", *rows]))
    printed = run("evaluate", tmp_path / "truth.csv", "--predictions", tmp_path / "p.csv").out
    assert (cells(printed, "kappa")[0], cells(printed, "run")) == ("0.50", ["2", "50.0%", "0.0%", "50.0%", "0.50"])
