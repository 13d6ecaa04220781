"""What the commands say and write about timelines: figures by class, probabilities, and progress."""

import csv
import gc
import io
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import actsure
from actsure.core.bouts import clock
from actsure.core.results import Timeline
from actsure.model.recognizer import Recognizer

CLASSES = ["=1+1", "time"]  # a formula, and the name of a column


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three recordings of 90 s and their model. Ten seconds each of background and the two classes take turns."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    lines = ["video,label,start,end"]
    for index in range(3):
        np.save(folder / f"{index}.npy", 4 * np.eye(3, 10)[np.arange(90) // 10 % 3] + rng.normal(0, 0.3, (90, 10)))
        lines += [f"{index}.npy,{CLASSES[k % 3 - 1]},{10 * k},{10 * k + 10}" for k in range(9) if k % 3]
    (folder / "labels.csv").write_text("\n".join(lines))
    actsure.train(folder, out=folder / "model", method="linear")
    return folder


@pytest.fixture
def timeline(run, study):
    def call(*more, videos=("0.npy",)):
        return run("timeline", *(study / name for name in videos), "--model", study / "model", *more)

    return call


def cells(text, first):
    return next(words[1:] for line in text.splitlines() if (words := line.split())[:1] == [first])


@pytest.mark.parametrize("method", ["auto", "linear"])
def test_train_shows_the_held_out_timelines(run, study, tmp_path, method):
    printed = run("train", study, "--out", tmp_path, "--method", method, "--set", "folds=2").out
    held_out = actsure.load(tmp_path).training.timelines
    assert "from 4:30.0 with each recording held out in turn" in printed
    for name in ("frame_accuracy", "mean_class_f1", "f1_50", "known_rejected"):
        assert cells(printed, name)[0] == f"{getattr(held_out, name):.1%}"
    for label, each in held_out.per_class.items():
        expected = [f"{each.precision:.1%}", f"{each.recall:.1%}", "1:30.0", clock(each.predicted_seconds)]
        assert cells(printed, label)[:4] == expected


def test_train_gives_them_as_json_and_csv(run, study, tmp_path):
    call = ["train", study, "--out", tmp_path, "--overwrite", "--method", "linear", "--format"]
    [record], [row] = run(*call, "json").records, csv.DictReader(io.StringIO(run(*call, "csv").out))
    assert record["timelines"]["per_class"]["time"]["true_seconds"] == 90
    assert list(row)[:6] == ["model", "videos", "groups", "folds", "reject_rate", "accuracy"]
    assert float(row["mean_class_f1"]) == record["timelines"]["mean_class_f1"] > 0.9


def test_evaluate_shows_each_class(run, study, tmp_path):
    (tmp_path / "truth.csv").write_text(f"video,label,start,end\n{study / '0.npy'},<dig>,10,30")
    answers = [(20, 45, "<dig>"), (50, 55, "<dig>"), (60, 70, "run")]
    lines = [f"{study / '0.npy'},{start},{end},{label},false,0.9,0.1" for start, end, label in answers]
    (tmp_path / "answers.csv").write_text("\n".join(["video,start,end,label,unknown,confidence,novelty", *lines]))
    call = ["evaluate", tmp_path / "truth.csv", "--predictions", tmp_path / "answers.csv", "--labels", "<dig>,run,nap"]
    printed = run(*call, "--report", tmp_path / "page.html").out
    expected = ["33.3%", "50.0%", "0:20.0", "0:30.0", "1.50", "1", "2", "0.09"]
    assert cells(printed, "<dig>") == expected
    assert cells(printed, "run") == ["0.0%", "-", "0:00.0", "0:10.0", "-", "0", "1", "0.00"]
    assert "time scored: nap." in printed
    row = re.search("&lt;dig&gt;</th>(.*?)</tr>", (tmp_path / "page.html").read_text(), re.DOTALL)[1]
    assert re.findall("<td>(.*?)</td>", row) == expected
    header = run(*call, "--format", "csv").out.splitlines()[0].split(",")
    assert header[6:10] == ["frame_accuracy", "accuracy", "mean_class_f1", "edit"]
    assert header[-4:] == ["fpr95", "kappa", "subjects", "trained_on_videos"]


def test_probabilities_of_each_step(timeline, study):
    out = study / "steps.csv"
    outcome = timeline("--probabilities", out, videos=["0.npy", "1.npy"])
    assert (outcome.code, outcome.out) == (0, timeline(videos=["0.npy", "1.npy"]).out)
    header, *rows = csv.reader(out.read_text().splitlines())
    assert header == ["video", "time", "novelty", "p_=1+1", "p_time", "background"]
    assert [row[0] for row in rows] == ["0.npy"] * 90 + ["1.npy"] * 90
    numbers = np.array([row[1:] for row in rows[90:]], float)
    expected = actsure.load(study / "model", step_probabilities=True).timeline(study / "1.npy")
    columns = [expected.novelty_curve, *(expected.probabilities[label] for label in [*CLASSES, ""])]
    np.testing.assert_allclose(numbers, np.column_stack(columns), atol=1e-6)
    assert numbers[:, 2:].argmax(axis=1).tolist() == ([2] * 10 + [0] * 10 + [1] * 10) * 3


def test_a_video_named_like_a_formula_stays_text(timeline, study, tmp_path):
    (tmp_path / "=a.npy").write_bytes((study / "0.npy").read_bytes())
    timeline("--probabilities", tmp_path / "p.csv", videos=[tmp_path / "=a.npy"])
    assert (tmp_path / "p.csv").read_text().splitlines()[1].startswith("'=a.npy,0.5,")


@pytest.mark.parametrize(("change", "code"), [((b"", b""), 0), ((b"\n", b"\r\n"), 2), ((b"\n", b",note\n"), 2)])
def test_probabilities_replace_only_their_own_file(timeline, tmp_path, change, code):
    out = tmp_path / "p.csv"
    assert [timeline("--probabilities", out).code for _ in range(2)] == [0, 0]
    copy = out.read_bytes().replace(*change)
    out.unlink()
    out.write_bytes(copy)
    outcome = timeline("--probabilities", out, videos=["1.npy"])
    assert (outcome.code, out.read_bytes() == copy) == (code, code == 2)
    assert (timeline("--probabilities", out, "--overwrite").code, out.read_bytes().count(b"0.npy")) == (0, 90)


def test_probabilities_are_refused_before_the_work(timeline, study, tmp_path):
    truth, out = study / "labels.csv", tmp_path / "p.csv"
    for more, cause in [
        ([tmp_path / "p.xlsx"], "End its name in .csv"),
        ([out, "--out", tmp_path / "sub/../p.csv"], "a file of its own"),
        ([truth, "--overwrite", "--set", f"truth={truth}"], "is an input"),
    ]:
        outcome = timeline("--probabilities", *more)
        assert (outcome.code, cause in outcome.err, [*tmp_path.iterdir()]) == (2, True, [])


def test_a_failed_or_stopped_run_keeps_earlier_probabilities(timeline, tmp_path, monkeypatch):
    out, bad, many = tmp_path / "p.csv", tmp_path / "bad.npy", Recognizer.timeline_many
    bad.write_text("no array")
    assert timeline("--probabilities", out, videos=[bad, "1.npy"]).code == 1
    before = out.read_bytes()
    assert (before.count(b"1.npy"), timeline("--probabilities", out, videos=[bad]).code) == (90, 1)

    def stopped(self, videos):
        yield from many(self, videos)
        raise KeyboardInterrupt

    monkeypatch.setattr(Recognizer, "timeline_many", stopped)
    assert timeline("--probabilities", out).code == 130
    assert (out.read_bytes(), sorted(tmp_path.iterdir())) == (before, [bad, out])


def test_no_steps_of_earlier_videos_are_held(timeline, study, tmp_path, monkeypatch):
    held, many = [], Recognizer.timeline_many

    def counted(self, videos):
        yield from many(self, videos)
        alive = [each for each in gc.get_objects() if type(each) is Timeline and Path(each.video).parent == tmp_path]
        held.extend(bool(each.probabilities or each.novelty_curve) for each in alive)

    for index in range(8):
        (tmp_path / f"{index}.npy").write_bytes((study / "0.npy").read_bytes())
    monkeypatch.setattr(Recognizer, "timeline_many", counted)
    assert timeline("--probabilities", tmp_path / "p.csv", "--out", tmp_path / "o.csv", videos=[tmp_path]).code == 0
    assert len(held) >= 8 and sum(held) <= 2


@pytest.mark.parametrize("count", [1, 2])
def test_progress_moves_within_each_recording(run, tiny_xclip, colour_video, tmp_path, monkeypatch, count):
    """Recordings of 40 s are read in two chunks. A failed video counts as done."""
    monkeypatch.setattr("actsure.core.progress._LOG_SECONDS", -1)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for index in range(count):
        colour_video(tmp_path / f"{index}.mp4", (200, 40, 40), seconds=40, seed=index)
    (tmp_path / "bad.mp4").write_text("no video")
    lines = run("timeline", tmp_path, "--labels", "a,b", "--set", f"backbone={tiny_xclip}").err
    done = sorted({float(number) for number in re.findall(rf"Reading: .* ([\d.]+)/{count + 1} ", lines)})
    assert done == pytest.approx([*(k + share for k in range(count) for share in (33 / 40, 1)), count + 1], abs=0.01)


def test_a_terminal_gets_one_bar(monkeypatch):
    from actsure.core.progress import Progress

    monkeypatch.setattr(sys, "stderr", terminal := io.StringIO())
    terminal.isatty = lambda: True
    progress = Progress("Reading", 2)
    progress._bar.delay = progress._bar.mininterval = 0
    for share in (0.1, 0.2, 0.7):
        progress.advance(share)
    progress.close()
    assert re.findall(r"([\d.]+)/2", terminal.getvalue()) == ["0.1", "0.3", "1"]
    assert "\n" not in terminal.getvalue()
