"""A saved timeline stands alone."""

import csv
import hashlib
import io
import json
import shutil
from importlib.metadata import version

import numpy as np
import pytest

import actsure
from actsure.core.results import Origin, Segment, Timeline
from actsure.io.timelines import rows
from actsure.io.timelines.formats import write_timelines
from actsure.io.timelines.reading import read_timelines
from tests.stored.answers import HERE

OLD = HERE / "format2/timelines"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """20 rows a second, and 2 s to a letter: - is background, d dig, r rear and x like nothing else."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    scripts = {f"t{k}": "-d-r" * 4 for k in range(4)} | {"busy": "-d-d-", "calm": "--", "odd": "-d-dd" + "x" * 25}
    for name, script in (scripts | {f"short{k}": "x" * 10 for k in range(3)}).items():
        means = np.diag([4, 4, 4, 12])[np.repeat(["-drx".index(letter) for letter in script], 40)]
        np.save(folder / name, means + rng.normal(0, 0.3, means.shape))
    bouts = [(k, label, at + s) for k in range(4) for s in range(0, 32, 8) for label, at in (("dig", 2), ("rear", 6))]
    (folder / "l.csv").write_text(
        "video,label,start,end\n" + "".join(f"t{k}.npy,{x},{s},{s + 2}\n" for k, x, s in bouts)
    )
    actsure.train(folder / "l.csv", out=folder / "model", method="kernel", rows_per_second=20)
    return folder


def shares(path, **settings):
    found = [row for row in actsure.summary(path, **settings) if row["label"] != "[unknown]"]
    return [(row["video"][-8:], row["label"], row["bin_end"], round(row["share"], 1)) for row in found]


TRUE = [
    ("busy.npy", "dig", 10, 0.4),
    ("busy.npy", "rear", 10, 0),
    ("calm.npy", "dig", 4, 0),
    ("calm.npy", "rear", 4, 0),
]


@pytest.mark.parametrize(("form", "suffix"), [("csv", "csv"), ("json", "jsonl")])
def test_it_needs_neither_a_setting_nor_its_videos(study, tmp_path, monkeypatch, run, form, suffix):
    monkeypatch.chdir(tmp_path)
    videos = [shutil.copy(study / name, name) for name in ("busy.npy", "calm.npy")]
    done = run("timeline", *videos, "--model", study / "model", "--out", f"t.{suffix}", "--format", form)
    (tmp_path / "printed").write_text(done.out)
    assert shares(f"t.{suffix}") == TRUE
    for video in videos:
        (tmp_path / video).unlink()
    assert shares(f"t.{suffix}") == shares("printed") == TRUE
    first = next(csv.DictReader(io.StringIO(done.out))) if form == "csv" else done.records[0]
    card, video = (hashlib.sha256((study / name).read_bytes()).hexdigest() for name in ("model/model.json", "busy.npy"))
    made_by = [first[name] for name in ("model", "model_checksum", "actsure_version", "video_checksum")]
    assert made_by == ["model", card, version("actsure"), video]
    assert "rows_per_second=20 " in first["settings"]
    assert form == "csv" or all(line["label"] or line["unknown"] for line in done.records)


def test_a_remark_reaches_every_page_and_is_the_recordings_own(study, tmp_path, run):
    model, remark = ("--model", study / "model"), "% of this recording was called unknown"
    alone = actsure.load(study / "model").timeline(study / "odd.npy").remarks
    assert int(alone[0][:2]) == pytest.approx(100 * 25 / 30, abs=3)
    videos = [study / f"{name}.npy" for name in ("t0", "t1", "odd", "calm")]
    assert run("timeline", *videos, *model, "--out", tmp_path / "t.csv").err.count(remark) == 1
    assert [each.remarks for each in read_timelines(tmp_path / "t.csv")][2:] == [alone, ()]
    (truth := tmp_path / "truth.csv").write_text(f"video,label,start,end\n{videos[2]},dig,2,4")
    for call in (
        ("timeline", videos[2], *model, "--out"),
        ("summary", tmp_path / "t.csv", "--out"),
        ("evaluate", truth, "--predictions", tmp_path / "t.csv", "--report"),
    ):
        assert alone[0] in run(*call, tmp_path / "page.html").err
        assert alone[0] in (tmp_path / "page.html").read_text()


def test_drift_that_short_recordings_show_only_together_is_said_again(study, tmp_path, run):
    said = run("timeline", *study.glob("short*"), "--model", study / "model", "--out", tmp_path / "t.csv").err
    run("summary", tmp_path / "t.csv", "--out", tmp_path / "page.html")
    assert "100% of the recent footage" in said and "100% of the recent footage" in (tmp_path / "page.html").read_text()


def saved(folder, name="t.csv", video="a.mp4", **facts):
    segments = tuple(Segment(video, start, start + 5, "a | b", False, 0.5, 1.25) for start in (1.5, 20))
    facts = {"classes": ("=1", "a | b"), "remarks": ('So, "no"; yes.',), "origin": Origin("m", "1e5", "0.3")} | facts
    write_timelines([timeline := Timeline(str(folder / video), 60.5, segments, **facts)], folder / name)
    return timeline


def test_it_survives_a_spreadsheet_a_filter_and_joining(tmp_path):
    first, _ = saved(tmp_path), saved(tmp_path, "u.csv", "b.mp4")
    header, _, kept = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert (header[:7], header[-1]) == (
        ["video", "start", "end", "label", "unknown", "confidence", "novelty"],
        "subject",
    )
    german = [cell.replace(".", ",").replace("false", "FALSCH") if len(cell) < 6 else cell for cell in kept[1:]]
    with (tmp_path / "excel.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, [kept[0], *german]])
    [back] = read_timelines(tmp_path / "excel.csv")
    assert (back.duration_seconds, back.classes, back.remarks) == (60.5, first.classes, first.remarks)
    assert back.segments == first.segments[1:]
    own, other = ((tmp_path / name).read_text() for name in ("t.csv", "u.csv"))
    (tmp_path / "all.csv").write_text(own + other)
    assert [row["seconds"] for row in actsure.summary(tmp_path / "all.csv")] == [0, 10, 0, 10]
    for second, cause in ((own, "twice"), (own.replace("1e5", "2e5"), "another model_checksum")):
        (tmp_path / "all.csv").write_text(own + second)
        with pytest.raises(actsure.ActsureError, match=cause):
            actsure.summary(tmp_path / "all.csv")


def test_a_damaged_recording_stays_out_of_a_summary(tmp_path, run):
    saved(tmp_path), saved(tmp_path, "u.jsonl", "b.mp4", damage="it ends at 9 s")
    done = run("summary", tmp_path / "t.csv", tmp_path / "u.jsonl", "--out", tmp_path / "p.html", "--format", "json")
    assert (done.code, {row["video"] for row in done.records}) == (1, {"a.mp4"})
    assert "it ends at 9 s" in (tmp_path / "p.html").read_text()


def test_another_models_keys_are_not_taken_for_facts(tmp_path):
    line = {"video": "a.mp4", "start": 1, "end": 2, "label": "dig", "unknown": False, "damage": "ear", "classes": 3}
    (tmp_path / "t.jsonl").write_text(json.dumps(line))
    [timeline] = read_timelines(tmp_path / "t.jsonl")
    assert (timeline.damage, timeline.classes, timeline.duration_seconds, len(timeline)) == (None, (), 0, 1)


def test_a_very_long_file_states_its_facts_once_for_each_recording(tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "_MOST_REPEATED", 100)
    timeline = saved(tmp_path, "t.jsonl")
    lines = list(map(json.loads, (tmp_path / "t.jsonl").read_text().splitlines()))
    assert [(line["recording_seconds"], "classes" in line) for line in lines] == [(60.5, True), (60.5, False)]
    assert read_timelines(tmp_path / "t.jsonl")[0].classes == timeline.classes


def test_it_is_data_with_no_warning(study, tmp_path, run):
    videos = [study / name for name in ("busy.npy", "calm.npy")]
    run("timeline", *videos, "--model", study / "model", "--out", tmp_path / "t.csv")
    done = run("evaluate", tmp_path / "t.csv", "--model", study / "model", "--format", "json")
    assert ("warning" in done.err, done.records[0]["seconds"], done.records[0]["frame_accuracy"]) == (False, 14, 1)
    assert "Add --rows-per-second 20" in run("train", tmp_path / "t.csv", "--out", tmp_path / "model").err


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "printed.csv", "printed.jsonl"])
def test_one_of_the_last_release_opens_and_its_length_is_asked_for(tmp_path, run, name):
    expected = [TRUE[0]] + [TRUE[2]] * (name != "printed.jsonl")
    assert shares(OLD / name, rows_per_second=20) == expected
    moved = shutil.copy(OLD / name, tmp_path)
    for path in (OLD / name, moved):
        done = run("summary", path)
        assert (done.code, "do not state the length of busy.npy" in done.err) == (2, True)
    (tmp_path / "about.csv").write_text("video,duration_seconds\nbusy,10\ncalm,4")
    assert shares(moved, about=tmp_path / "about.csv") == expected


def test_checks_that_the_last_release_drew_open():
    [row] = actsure.summary(OLD / "out.csv", checks=OLD / "checks.csv", rows_per_second=20, by="none")
    assert (row["checks"], row["corrected_share"]) == (40, pytest.approx(4 / 14, abs=0.01))


def test_a_table_about_that_the_last_release_read_gives_the_same_shares():
    rows = actsure.summary(OLD / "out.csv", about=OLD / "animals.csv", by="treatment")
    assert [(row["treatment"], row["share"]) for row in rows] == [("drug", pytest.approx(0.3971)), ("saline", 0)]
