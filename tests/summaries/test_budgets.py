import json
import subprocess
import sys

import numpy as np
import openpyxl
import pytest

import actsure
from actsure.analysis.summary.budget import count_transitions
from actsure.analysis.summary.observation import Observation
from actsure.core.bouts import Bouts

KEYS = ["label", "bin_start", "bin_end", "seconds", "share", "bouts", "mean_bout_seconds", "latency_seconds"]


def values(rows, **wanted):
    return [list(row.values()) for row in rows if wanted.items() <= row.items()]


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize("name", ["timelines.csv", "timelines.jsonl"])
def test_zeros_and_unknown_time_are_rows(study, run, name):
    outcome = run("summary", study / name, "--format", "json")
    rows = list(map(json.loads, outcome.out.splitlines()))
    assert (outcome.code, len(rows), list(rows[0])) == (0, 9, ["video", "subject", *KEYS])
    assert values(rows, video="a.npy") == [
        ["a.npy", None, "dig", 0, 100, 30, 0.3, 2, 15, 10],
        ["a.npy", None, "rear", 0, 100, 5, 0.05, 1, 5, 70],
        ["a.npy", None, "[unknown]", 0, 100, 10, 0.1, 1, 10, 90],
    ]
    assert values(rows, video="calm.npy", label="dig") == [["calm.npy", None, "dig", 0, 20, 0, 0, 0, None, None]]
    assert "--draw-checks 300" in outcome.err
    assert rows == actsure.summary(study / name)


def test_an_edited_timeline_reads_alike(study):
    text = (study / "timelines.csv").read_text()
    for edited in (text.replace("70.0", "1:10"), text.replace(",", ";"), text.replace("9.0,dig", "9.0,Dig")):
        assert actsure.summary(write(study / "edited.csv", edited)) == actsure.summary(study / "timelines.csv")


def test_a_bout_counts_where_it_starts_and_shares_are_of_recorded_time(study):
    rows = actsure.summary(study / "timelines.csv", by="none", bin_seconds=60)
    assert values(rows, label="dig") == [
        ["dig", 0, 60, 25, pytest.approx(25 / 130), 3, pytest.approx(35 / 3), 7],
        ["dig", 60, 100, 10, 0.25, 0, None, None],
    ]
    assert values(rows, label="rear")[1] == ["rear", 60, 100, 5, 0.125, 1, 5, 10]


def test_bouts_agree_with_a_count_of_every_second():
    rng = np.random.default_rng(0)
    for _ in range(50):
        starts = rng.integers(0, 40, rng.integers(0, 8))
        spans = np.column_stack([starts, starts + rng.integers(0, 12, len(starts))])
        busy = np.array([any(start <= second < end for start, end in spans) for second in range(60)])
        assert (Bouts(spans).under_way(np.arange(60)) == busy).all()
        assert (Bouts(spans).seconds_before(np.arange(1, 61)) == busy.cumsum()).all()


def test_boris_subjects_stay_apart_and_point_events_take_no_time(tmp_path):
    events = [(2, "m1", "dig", "START"), (5, "m2", "dig", "START"), (6, "m1", "dig", "STOP"), (7, "m2", "dig", "STOP")]
    events += [(9, "m2", "bite", "POINT")]
    lines = [f"{time},gone.mp4,40.000,{who},{what},{status}\n" for time, who, what, status in events]
    export = write(tmp_path / "e.csv", "Time,Media file path,Total length,Subject,Behavior,Status\n" + "".join(lines))
    assert values(actsure.summary(export, by="subject")) == [
        ["m1", "bite", 0, 40, 0, 0, 0, None, None],
        ["m1", "dig", 0, 40, 4, 0.1, 1, 4, 2],
        ["m2", "bite", 0, 40, 0, 0, 1, 0, 9],
        ["m2", "dig", 0, 40, 2, 0.05, 1, 2, 5],
    ]


def test_about_pools_by_a_treatment_and_names_a_video_that_it_lacks(study, run):
    about = write(study / "about.csv", "My study\nVideo;Dose\nA;=high\nb.npy;=high\nother.npy;low\n")
    out = study / "budgets.xlsx"
    outcome = run("summary", study / "timelines.csv", "--set", f"about={about}", "--set", "by=Dose", "--out", out)
    assert outcome.code == 1
    assert "has no row for calm.npy" in outcome.err
    header, first, *_, last = openpyxl.load_workbook(out).active.iter_rows()
    assert [cell.value for cell in header] == ["Dose", *KEYS]
    assert [cell.value for cell in first[:6]] == ["=high", "dig", 0, 100, 35, pytest.approx(35 / 150)]
    assert (first[0].data_type, last[0].value) == ("s", None)


@pytest.mark.parametrize(
    ("about", "settings", "message"),
    [
        ("video,dose\na.npy,1\na.npy,2\n", {"by": "dose"}, "row 3: row 2 gives a.npy the dose '1'"),
        ("video,dose\na.npy,1\n", {"by": "dos"}, "no column 'dos'. Did you mean 'dose'"),
        ("video,share\na.npy,1\n", {"by": "share"}, "its own column 'share'"),
        ("video,duration_seconds\na.npy,long\n", {}, "row 2: 'long' is not a time"),
        ("video,duration_seconds\na.npy,9000\n", {"bin_seconds": 0.001}, "past the limit of 2,000,000"),
    ],
)
def test_an_unusable_call_is_explained(study, about, settings, message):
    with pytest.raises(actsure.ActsureError, match=message):
        actsure.summary(study / "timelines.csv", about=write(study / "about.csv", about), **settings)


def test_a_timeline_needs_no_video_and_about_may_cut_it(study):
    (study / "b.npy").unlink()
    rows = actsure.summary(study / "timelines.csv")
    assert values(rows, video="b.npy", label="dig") == [["b.npy", None, "dig", 0, 50, 5, 0.1, 1, 5, 4]]
    about = write(study / "about.csv", "video,duration_seconds\na,\nb,0:25\ncalm,\n")
    assert values(actsure.summary(study / "timelines.csv", about=about), video="b.npy")[0][4:7] == [25, 5, 0.2]


def test_time_past_the_end_is_cut_and_named(study, caplog):
    rows = actsure.summary(write(study / "l.csv", "video,label,start,end\ncalm.npy,dig,15,30\ncalm.npy,dig,40,45\n"))
    assert values(rows) == [["calm.npy", None, "dig", 0, 20, 5, 0.25, 1, 5, 15]]
    assert "calm.npy lasts 20 s and has bouts until 45 s" in caplog.text


def test_videos_of_one_name_stay_apart_and_no_recording_counts_twice(study):
    for day in ("day1", "day2"):
        (study / day).mkdir()
        np.save(study / day / "a.npy", np.zeros((10, 2)))
        write(study / day / "l.csv", "video,label,start,end\na.npy,dig,1,2\n")
    data = [study / "day1" / "l.csv", study / "day2" / "l.csv"]
    assert [row["video"] for row in actsure.summary(data)] == [str(path.with_name("a.npy")) for path in data]
    with pytest.raises(actsure.ActsureError, match=r"a.npy could be .*day1.* or .*day2"):
        actsure.summary(data, about=write(study / "about.csv", "video\na.npy\n"))
    with pytest.raises(actsure.ActsureError, match=r"a\.npy is given twice"):
        actsure.summary([study / "timelines.csv", study / "timelines.jsonl"])


def test_classes_picks_labels_and_keeps_every_recording(study):
    table = write(study / "l.csv", "video,label,start,end\na.npy,dig,0,30\nb.npy,rear,0,5\n")
    rows = actsure.summary(table, by="none", classes="dig,swim")
    assert [(row["label"], row["share"]) for row in rows] == [("dig", 0.2), ("swim", 0)]


def test_a_faulty_line_is_named(study):
    lines = (study / "timelines.jsonl").read_text().replace('"end": 70', '"end": 7')
    with pytest.raises(actsure.ActsureError, match="line 2 is not a segment: it runs from 50 s to 7 s"):
        actsure.summary(write(study / "faulty.jsonl", lines))


def test_only_its_own_outputs_are_replaced(study, run):
    data, out = study / "timelines.csv", study / "budgets.csv"
    assert [run("summary", data, "--out", out).code for _ in range(2)] == [0, 0]
    assert out.read_text().splitlines()[1] == "a.npy,,dig,0.0,100.0,30.0,0.3,2,15.0,10.0"
    assert run("summary", data, "--out", write(study / "copy.csv", out.read_text())).code == 0
    about = write(study / "about.csv", "video\na\nb\ncalm\n")
    for kept, *more in [(write(out, "my notes\n"),), (data, "--overwrite"), (about, "--overwrite")]:
        before = kept.read_bytes()
        assert run("summary", data, "--set", f"about={about}", "--out", kept, *more).code == 2
        assert kept.read_bytes() == before


def test_a_model_gives_the_summary_of_its_timelines(tmp_path, run):
    rng, lines = np.random.default_rng(0), ["video,label,start,end"]
    for index in range(3):
        np.save(tmp_path / f"{index}.npy", 4 * np.eye(2, 10)[([0] * 10 + [1] * 10) * 4] + rng.normal(0, 0.3, (80, 10)))
        lines += [f"{index}.npy,dig,{start},{start + 10}" for start in range(10, 80, 20)]
    model = actsure.train(
        write(tmp_path / "l.csv", "\n".join(lines)), out=tmp_path / "m", method="linear", reject_rate=0
    )
    run("timeline", tmp_path / "0.npy", "--model", tmp_path / "m", "--out", tmp_path / "t.csv")
    outcome = run("summary", tmp_path / "0.npy", "gone.npy", "--model", tmp_path / "m", "--format", "json")
    row = json.loads(outcome.out.splitlines()[0])
    assert (outcome.code, row["bouts"], row["share"]) == (1, 4, pytest.approx(0.5, abs=0.05))
    assert row == actsure.summary(tmp_path / "0.npy", model=model)[0]
    assert row | {"video": "0.npy"} == pytest.approx(actsure.summary(tmp_path / "t.csv")[0], abs=0.01)
    assert "Add --model" in run("summary", tmp_path / "0.npy").err


def test_without_a_model_torch_is_not_imported(study):
    code = "import sys, atexit; atexit.register(lambda: print('torch' in sys.modules)); import actsure.__main__"
    arguments = ["summary", study / "timelines.csv", "--out", study / "page.html"]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "False"


def test_transitions_stay_within_a_recording():
    first = Observation("a", None, {"dig": Bouts([(0, 1), (2, 3), (8, 9)]), "rear": Bouts([(5, 6)])})
    second = Observation("b", None, {"rear": Bouts([(0, 1)]), "other": Bouts([(2, 3)]), "dig": Bouts([(4, 5)])})
    assert count_transitions([first, second], ["dig", "rear"]).tolist() == [[1, 1], [1, 0]]


def test_a_reviews_none_of_these_is_background_and_its_other_time_is_not_known(study, caplog):
    rows = "a.npy,dig,false,10,20,true\na.npy,,true,30,50,true\nb.npy,,true,0,5,true\n"
    (study / "reviewed.csv").write_text(f"video,label,unknown,start,end,reviewed\n{rows}")
    found = [(row["video"], row["label"], row["seconds"]) for row in actsure.summary(study / "reviewed.csv")]
    assert found == [("a.npy", "dig", 10), ("b.npy", "dig", 0)]
    assert "shares are of that time" in caplog.text


def test_look_alike_groups_labels_and_columns_are_named(study, caplog):
    (study / "about.csv").write_text("video,dose,Duration (s)\na,low,9\nb,low.,9\ncalm,high,9\n")
    lines = study / "timelines.jsonl"
    lines.write_text(lines.read_text().replace('"dig"', '"DIG"', 1))
    actsure.summary(lines, about=study / "about.csv", by="dose")
    for message in ("'low' and 'low.' are separate", "'DIG' and 'dig' get separate", "name it 'duration_seconds'"):
        assert message in caplog.text


def test_a_segment_that_lost_its_label_is_refused(study):
    lines = study / "timelines.jsonl"
    lines.write_text(lines.read_text().replace('"rear"', "null"))
    with pytest.raises(actsure.ActsureError, match="line 3 is not a segment: it has no label"):
        actsure.summary(lines)
