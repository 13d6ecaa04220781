"""What is said once about a study: the time that was scored, the files of one recording, and the tables beside DATA."""

import json
from pathlib import Path

import numpy as np
import pytest

import actsure
from actsure.core.bouts import Bouts
from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_examples

HEADER = "video,label,start,end"


@pytest.fixture
def make(tmp_path):
    """Writes tables by name, and .npy files of so many seconds. Returns the first table."""

    def write(tables, **lengths):
        for name, seconds in lengths.items():
            np.save(tmp_path / f"{name}.npy", np.zeros((seconds, 2)))
        for name, lines in tables.items():
            (tmp_path / name).write_text(lines if isinstance(lines, str) else "\n".join(lines))
        return tmp_path / next(iter(tables))

    return write


def cells(rows, *columns, **wanted):
    return [tuple(row[column] for column in columns) for row in rows if wanted.items() <= row.items()]


def project(files, events, interval, offset=0):
    observation = {"file": {"1": [*files]}, "media_info": {"length": files}, "time offset": offset}
    observation |= {"observation time interval": interval, "events": [[time, "", "swim", ""] for time in events]}
    ethogram = {"0": {"code": "swim", "type": "State event"}}
    return json.dumps({"behaviors_conf": ethogram, "observations": {"one": observation}})


def test_a_boris_observations_interval_is_the_scored_time(make):
    stored = make({"s.boris": project({"a.mp4": 60}, [1, 7], [20, 30], offset=-20)})
    columns = "Observation interval start,Observation interval stop,Behavior,Behavior type,Start (s),Stop (s)"
    export = make({"e.csv": [f"{columns},Media file", "20,30,swim,STATE,21,27,a.mp4"]})
    for data in (stored, export):
        assert cells(actsure.summary(data), "share", "scored_seconds", "latency_seconds") == [(0.6, 10, 1)]
        assert read_examples(data, DataSettings())[0].scored == ((20, 30),)


def test_a_boris_observation_of_several_files_is_one_recording(make):
    data = make({"s.boris": project({"a.mp4": 70, "b.mp4": 70, "c.mp4": 70}, [130, 150], [100, 0])})
    found = cells(actsure.summary(data), "video", "bouts", "seconds", "scored_seconds", "latency_seconds")
    assert found == [("a.mp4", 1, 20, 110, 30)]
    examples = read_examples(data, DataSettings())
    assert [each.scored for each in examples] == [(), ((30, 70),), ((0, np.inf),)]
    assert len({each.group for each in examples} - {None}) == 1


PARTS = {
    "l.csv": [HEADER, "c.npy,walk,33,43", "a.npy,dig,60,69.96", "b.npy,dig,0,5"],
    "l.about.csv": ["video,part_of,dose", "a,night,high", "b,night,", "c,night,"],
}


def test_parts_are_one_recording_in_the_tables_order(make, run):
    data = make(PARTS, a=70, b=70, c=70)
    rows = actsure.summary(data, by="video,dose")
    assert cells(rows, "video", "dose", "label", "bin_end", "bouts", "seconds", "latency_seconds") == [
        ("night", "high", "dig", 210, 1, 15, 60),
        ("night", "high", "walk", 210, 1, 10, 173),
    ]
    assert cells(actsure.summary(data, bin_seconds=60), "seconds", label="walk") == [(0,), (0,), (7,), (3,)]
    assert cells(actsure.summary(data, about="none"), "latency_seconds", label="walk", video="c.npy") == [(33,)]
    outcome = run("check", data, "--format", "json")
    assert (json.loads(outcome.out)["groups"], "Also reading" in outcome.err) == (1, True)


def test_a_part_that_data_lacks_is_not_scored_and_keeps_its_place(make):
    data = make(PARTS | {"l.csv": PARTS["l.csv"][:3]}, a=70, b=70, c=70)
    rows = actsure.summary(data, bin_seconds=70)
    found = cells(rows, "scored_seconds", "seconds", "share", "bouts", "latency_seconds", label="walk")
    assert found == [(70, 0, 0, 0, None), (0, None, None, None, None), (70, 10, pytest.approx(1 / 7), 1, 33)]
    assert cells(actsure.summary(data), "latency_seconds") == [(60,), (None,)]
    data.with_name("b.npy").unlink()
    with pytest.raises(actsure.ActsureError, match="needs the lengths of the parts before it"):
        actsure.summary(data)


def test_the_limits_and_zero_count_from_the_recordings_start(make):
    about = ["video,part_of,start_seconds,end_seconds,zero_seconds", "a,night,1:05,180,100", "b,night", "c,night"]
    data = make(PARTS | {"l.about.csv": about}, a=70, b=70, c=70)
    found = cells(actsure.summary(data), "bin_start", "bin_end", "scored_seconds", "seconds", "latency_seconds")
    assert found == [(-35, 80, 115, 10, None), (-35, 80, 115, 7, 73)]
    found = cells(actsure.summary(data, bin_seconds=60), "bin_start", "scored_seconds", "seconds", label="walk")
    assert found == [(-60, 35, 0), (0, 60, 0), (60, 20, 7)]
    examples = read_examples(data, DataSettings(about=data.with_name("l.about.csv")))
    assert {each.video.stem: each.scored for each in examples} == {"a": ((65, 180),), "b": ((0, 110),), "c": ((0, 40),)}


def test_about_limits_timelines_and_their_checks(study, make):
    make({"timelines.about.csv": ["video,start_seconds,end_seconds", "a,15,55", "b,0,10", "calm,0,1"]})
    drawn = actsure.summary(study / "timelines.csv", draw_checks=200)
    assert all(15 <= row["time"] < 55 for row in drawn if row["video"] == "a.npy")
    make({"timelines.checks.csv": ["video,time,label", "a,16,dig", "a,30,", "a,60,dig"]})
    rows = actsure.summary(study / "timelines.csv")
    assert cells(rows, "share", "checks", video="a.npy", label="dig") == [(0.25, 2)]
    assert "checks" not in actsure.summary(study / "timelines.csv", checks="none")[0]


def test_a_share_is_of_the_time_that_was_labelled(make, run):
    rows = ["a.npy,,0,100,true,true", "a.npy,dig,10,30,,true", "b.npy,,40,50,true,true", "b.npy,dig,44,46,,true"]
    review = make({"r.csv": [f"{HEADER},unknown,reviewed", *rows]}, a=100, b=100)
    found = cells(actsure.summary(review), "share", "scored_seconds", "latency_seconds")
    assert found == [(0.2, 100, 10), (0.2, 10, None)]
    assert run("summary", review, "--bin-seconds", 20, "--out", review.with_name("p.html")).code == 0
    assert "Scored time: 1:50.0" in review.with_name("p.html").read_text()
    table = make({"l.csv": [HEADER, "a.npy,dig,0,10", "a.npy,rear,50,80"]})
    assert cells(actsure.summary(table, unannotated="unlabelled"), "share") == [(0.25,), (0.75,)]


def test_rates_and_groups_come_from_about(make):
    about = ["Video;Rows per second;subject", "a;2,5;Ada", "b;5;Bo", "c;5;Ada"]
    rows = [f"{name}.npy,dig,0,20" for name in "abc"]
    data = make({"l.csv": ["video,label,start_frame,end_frame", *rows], "l.about.csv": about}, a=100, b=100, c=50)
    found = cells(actsure.summary(data, by="group,video"), "group", "bin_end", "seconds")
    assert found == [("Ada", 40, 8), ("Bo", 20, 4), ("Ada", 10, 4)]


def bouts(name, start, end, labels=("dig", "rear")):
    return [f"{name}.npy,{labels[k % len(labels)]},{t},{t + 2}" for k, t in enumerate(range(start, end, 5))]


@pytest.mark.parametrize("spans", [[(0, 90)], [(510, 600)], [(0, 150), (450, 600)], [(200, 300)]])
def test_a_stretch_that_looks_unscored_is_asked_about(make, run, spans):
    data = make({"l.csv": [HEADER, *(row for span in spans for row in bouts("a", *span))]}, a=600)
    for command in (
        ["summary"],
        ["train", "--out", data.with_name("m")],
        ["compare"],
        ["evaluate", "--predictions", data],
    ):
        outcome = run(command[0], data, *command[1:])
        assert (outcome.code, "--unannotated unlabelled" in outcome.err, "end_seconds" in outcome.err) == (
            2,
            True,
            True,
        )
    checked = run("check", data)
    assert (checked.code, "Was that time scored?" in checked.out + checked.err) == (1, True)
    assert run("check", data, "--unannotated", "background").code == 0


def test_either_answer_settles_it_and_timelines_need_none(make):
    data = make({"l.csv": [HEADER, *bouts("a", 0, 90)]}, a=600)
    assert cells(actsure.summary(data, unannotated="background"), "share") == [(0.03,), (0.03,)]
    make({"l.about.csv": ["video,end_seconds", "a,90"]})
    assert cells(actsure.summary(data), "share") == [(0.2,), (0.2,)]
    saved = make({"t.csv": [f"{HEADER},unknown,confidence,novelty", *(f"{r},false,1,0" for r in bouts("a", 0, 90))]})
    assert read_examples(saved, DataSettings())[0].is_all_scored


def test_a_rare_behaviour_is_not_asked_about(make):
    rng = np.random.default_rng(0)
    scattered = [f"{name}.npy,dig,{t},{t + 1}" for name in "abc" for t in rng.choice(590, 6, replace=False)]
    episodes = bouts("a", 0, 40) + bouts("a", 250, 330)
    for rows in (scattered, episodes, bouts("a", 0, 50, ["dig"]), bouts("a", 200, 300, ["dig"])):
        assert read_examples(make({"l.csv": [HEADER, *rows]}, a=600, b=600, c=600), DataSettings())[0].is_all_scored


def test_bouts_that_touch_are_one_and_point_events_stay_apart():
    found = Bouts([(0, 10), (2, 3), (10, 10), (10, 12), (12.001, 15), (15.1, 16), (16, 16), (16, 16)])
    assert found.spans.tolist() == [[0, 15], [2, 3], [10, 10], [15.1, 16], [16, 16], [16, 16]]


def test_extracted_features_keep_their_facts(make, run, tmp_path_factory):
    about = ["video,rows_per_second,start_seconds,end_seconds", "a,2,10,40"]
    data, out = make({"l.csv": [HEADER, "a.npy,dig,12,18"], "l.about.csv": about}, a=120), tmp_path_factory.mktemp("x")
    assert run("extract", data, "--out", out).code == 0
    assert cells(actsure.summary(out), "share", "scored_seconds") == [(0.2, 30)]


def test_a_model_learns_only_the_scored_time_and_remembers_the_rate(make, tmp_path):
    rng, names = np.random.default_rng(0), "abc"
    for name in names:  # two rows a second; it digs all along, but only the first 60 s are annotated
        np.save(tmp_path / f"{name}.npy", 4 * np.eye(2, 6)[([0] * 10 + [1] * 10) * 30] + rng.normal(0, 0.3, (600, 6)))
    rows = [f"{name}.npy,dig,{start},{start + 5}" for name in names for start in range(5, 60, 10)]
    about = ["video,rows_per_second,end_seconds", *(f"{name},2,60" for name in names)]
    model = actsure.train(make({"l.csv": [HEADER, *rows], "l.about.csv": about}), method="linear", reject_rate=0)
    found = cells(actsure.summary(tmp_path / "a.npy", model=model), "bin_end", "share", label="dig")
    assert found == [(300, pytest.approx(0.5, abs=0.05))]


def test_a_stored_review_is_read_with_its_subjects_and_checks():
    rows = actsure.summary(Path(__file__).parents[1] / "stored/format2/editor/labels.csv", classes="groom")
    assert cells(rows, "subject", "share", "scored_seconds", "checks") == [("Ada", 0.15, 10, 1), ("Bo", 0, 9, 1)]


def saved_timeline(settings=""):
    return ["video,start,end,label,unknown,recording_seconds,settings", f"a.npy,0,30,dig,false,60,{settings}"]


def test_time_that_a_timeline_did_not_read_is_not_background(make):
    data = make({"t.csv": saved_timeline(), "t.about.csv": ["video,duration_seconds", "a.npy,90"]})
    assert cells(actsure.summary(data), "share", "scored_seconds") == [(0.5, 60)]


def test_a_timeline_that_was_made_at_another_rate_than_about_gives_is_refused(make):
    tables = {"t.csv": saved_timeline("rows_per_second=20"), "t.about.csv": ["video,rows_per_second", "a.npy,20"]}
    assert cells(actsure.summary(make(tables)), "share") == [(0.5,)]
    with pytest.raises(actsure.ActsureError, match="made with rows_per_second=20, and about gives it 10"):
        actsure.summary(make(tables | {"t.about.csv": ["video,rows_per_second", "a.npy,10"]}))


def test_an_end_in_each_parts_own_time_is_refused(make):
    def shares(end):
        about = ["video,part_of,end_seconds,duration_seconds", *(f"{name}.mp4,one,{end},100" for name in "abc")]
        data = make({"l.csv": [HEADER, *(f"{name}.mp4,dig,0,30" for name in "abc")], "l.about.csv": about})
        return cells(actsure.summary(data), "share")

    assert shares(150) == [(0.4,)]
    with pytest.raises(actsure.ActsureError, match=r"row 3: end_seconds counts from the start of all of one"):
        shares(100)


def test_a_zero_past_the_end_is_refused(make):
    data = make({"t.csv": saved_timeline(), "t.about.csv": ["video,zero_seconds", "a.npy,00:25:00"]})
    with pytest.raises(actsure.ActsureError, match="ends at 60 s, and its zero_seconds is 1500"):
        actsure.summary(data)


def test_a_timeline_that_r_saved_again_gives_the_same_summary(make):
    header = "video,start,end,label,unknown,recording_seconds,classes,damage,remarks,subject"
    rows = ["a.npy,0,30,dig,FALSE,60,dig,,,", "a.npy,30,36,,TRUE,60,dig,,,", "b.npy,,,,,60,dig,,,"]
    through_r = [",".join(cell or "NA" for cell in row.split(",")) for row in rows]
    clean = actsure.summary(make({"t.csv": [header, *rows]}))
    assert cells(clean, "share") == [(0.5,), (0.1,), (0,), (0,)]
    assert actsure.summary(make({"t.csv": [header, *through_r]})) == clean
