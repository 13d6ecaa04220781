"""Opening annotations that exist: the copy means what they mean, and a correction takes the wrong label's place."""

import csv
import json
import random
import shutil

import numpy as np
import pytest
from fastapi import APIRouter
from fastapi.testclient import TestClient

import actsure
from actsure.calls import make_call, with_tables_beside
from actsure.core.errors import ActsureError
from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_examples
from actsure.review.address import Address
from actsure.review.group_routes import group_routes
from actsure.review.project import Project
from actsure.review.project_routes import project_routes
from actsure.review.server import make_app
from actsure.review.study import open_study
from tests.review.editing import bout, decisions, draw_subjects, edit, halves, rename
from tests.stored.answers import HERE as STORED
from tests.timeline.test_timelines import SCRIPT, table

PLAIN = """video,label,start,end,group,dose,note,z
a.npy,dig,2,5.25,ann,high,sure,-1.5
a.npy,rear,7,7,ann,high,,2
b.npy,dig,1,4,bob,low,"faint, far",
b.npy,rear,20,24,bob,low,,
c.npy,,,,bob,low,,
"""


def boris(*observations):
    """Each is its files, its events as (time, subject, behaviour), and its interval."""
    listed = {
        str(number): {
            "file": {"1": [*files]},
            "media_info": {"length": dict.fromkeys(files, 30)},
            "time offset": 0,
            "observation time interval": interval,
            "events": [[*event, ""] for event in events],
        }
        for number, (files, events, interval) in enumerate(observations)
    }
    ethogram = {"0": {"code": "swim", "type": "State event"}, "1": {"code": "bite", "type": "Point event"}}
    return json.dumps({"behaviors_conf": ethogram, "observations": listed})


def swims(start, end, subject=""):
    return [(start, subject, "swim"), (end, subject, "swim")]


STUDIES = {
    "plain": {"labels.csv": PLAIN},
    "other names and units": {"l.tsv": "File\tBehaviour\tonset\toffset\tunit\tMouse\na.npy\tdig\t1500\t4000\tms\tAda"},
    "unknown actions": {"l.csv": "video,label,start,end\na.npy,dig,1,4\na.npy,[unknown],6,9\nb.npy,dig,0,0"},
    "about": {
        "l.csv": "video,label,start,end\nb.npy,dig,0,0.5\na.npy,dig,10,15\nc.npy,rear,3,4",
        "l.about.csv": "video;part_of;start_seconds;zero_seconds;rows_per_second;group;dose\n"
        "a;night;2,5;-3;;g1;high\nb;night;;;;;\nc;;;;2;g2;low",
    },
    "arenas": {
        "l.csv": "video,subject,label,start,end\na.npy,Ada,dig,1,4\nb.npy,Bo,dig,2,3\nb.npy,Ada,,,",
        "l.subjects.csv": "video,subject,left,top,width,height\n"
        + "".join(f"{v}.npy,Ada,0,0,0.5,1\n{v}.npy,Bo,0.5,0,0.5,1\n" for v in "ab"),
    },
    "boris": {
        "s.boris": boris(
            (["a.npy", "b.npy"], [*swims(25, 35, "Ada"), (40, "Bo", "bite"), *swims(41, 42)], [10, 50]),
            (["c.npy"], [], [0, 0]),
        )
    },
    "frames": {"a.csv": "frame,dig,rear\n" + "".join(f"{k},{int(3 < k < 9)},{int(k > 25)}\n" for k in range(30))},
    "frames that look unscored": {
        "a.csv": "frame,dig\n" + "".join(f"{k},{int(k < 80 and k % 8 > 0)}\n" for k in range(300)),
        "a.npy": 300,
    },
    "a timeline": {
        "t.csv": "video,start,end,label,unknown,recording_seconds,unseen\n"
        "a.npy,1,4,dig,false,30,\na.npy,6,9,,true,30,\na.npy,10,14,,,30,true\na.npy,22,30,,,30,true\nb.npy,,,,,30,"
    },
    "a review": {"l.csv": "video,label,unknown,start,end,reviewed\na.npy,,true,0,10,true\na.npy,dig,,2,4,true"},
}


@pytest.fixture
def make(tmp_path):
    """Writes a study beside three recordings, and gives its first file."""

    def write(files):
        (folder := tmp_path / "study").mkdir(exist_ok=True)
        for name, content in ({f"{name}.npy": 30 for name in "abc"} | files).items():
            if isinstance(content, int):
                np.save(folder / name, np.zeros((content, 2)))
            else:
                (folder / name).write_text(content)
        return folder / next(iter(files))

    return write


def start(data, out, **settings):
    study = open_study([str(data)], out, make_call("review", settings))
    project, routes, address = Project(study.videos, out, study.call), APIRouter(prefix="/editor"), Address(8000)
    routes.include_router(project_routes(project))
    routes.include_router(group_routes(project))
    return TestClient(make_app(routes, address), f"{address.url}editor/")


def examples(*data):
    return read_examples(data, with_tables_beside("train", make_call("train", {}), data).get(DataSettings))


def learnt(*data):
    """All that training takes from them."""
    found, moments = examples(*data), np.arange(0.05, 30, 0.1)
    return [
        (
            *(each.video, each.subject, each.region, each.intervals, each.layout, each.frame_rate),
            each.scored_at(moments).tolist(),
            [bool(each.group) and each.group == other.group for other in found],
            each.part and each.part.start_seconds,
        )
        for each in found
    ]


def summary(*data):
    rows = actsure.summary(data, bin_seconds=20) + actsure.summary(data, point_seconds=2)
    return [row | {"video": row["video"].rpartition("/")[2]} for row in rows]


def rows(file):
    return [*csv.DictReader(file.read_text().splitlines())]


def bouts(*data):
    return sorted((e.video.stem, i.label, i.start_seconds, i.end_seconds) for e in examples(*data) for i in e.intervals)


@pytest.mark.parametrize("folder", ["study", "elsewhere"])
@pytest.mark.parametrize("name", STUDIES)
def test_an_untouched_copy_gives_what_the_original_gives(make, tmp_path, name, folder):
    original, out = make(STUDIES[name]), tmp_path / folder / "fixed.csv"
    before = {file: file.read_bytes() for file in original.parent.iterdir()}
    expected = learnt(original), summary(original)
    client = start(original, out)
    assert (learnt(out), summary(out)) == expected
    # Each edit writes the whole table again.
    shown = decisions(client)[0]
    for change in ({"remove": [shown]}, {"add": [shown]}):
        assert edit(client, **change).status_code == 200
    assert sorted(learnt(out), key=str) == sorted(expected[0], key=str)
    assert sorted(summary(out), key=str) == sorted(expected[1], key=str)
    assert {file: file.read_bytes() for file in before} == before


def test_training_on_the_copy_gives_the_same_figures(tmp_path):
    start(data := table(tmp_path, [SCRIPT] * 3), out := tmp_path / "out/fixed.csv")
    first, second = (actsure.train(each, folds=3).training.held_out for each in (data, out))
    assert first == second
    assert first


def test_several_scored_spans_stay_apart(make, tmp_path):
    original = make({"s.boris": boris((["a.npy"], swims(2, 4), [1, 6]), (["a.npy"], swims(21, 22), [20, 25]))})
    start(original, out := tmp_path / "fixed.csv")
    assert [(row["share"], row["scored_seconds"]) for row in summary(out)[-1:]] == [(0.3, 10)]
    assert summary(out) == summary(original)


@pytest.mark.parametrize("name", ["fixed.csv", "labels.csv"])
def test_a_correction_takes_the_wrong_labels_place(make, tmp_path, name):
    original, out = make(STUDIES["plain"]), tmp_path / name
    edit(client := start(original.parent, out), [bout("rear", 2, 5.25)], [bout("dig", 2, 5.25)])
    edit(client, remove=[bout("dig", 1, 4, 1), bout("rear", 20, 24, 1)])
    edit(client, [bout("dig", 3, 6, 2)])
    expected = [("a", "rear", 2, 5.25), ("a", "rear", 6.5, 7.5), ("c", "dig", 3, 6)]
    for data in ([out], [original, out], [out, original.parent]):
        assert bouts(*data) == expected
        assert sorted((each.group, each.is_all_scored) for each in examples(*data)) == [
            (group, True) for group in ("ann", "bob", "bob")
        ]
    saved = out.read_bytes()
    assert len(decisions(start(original, out))) == 3
    assert (out.read_bytes(), original.read_text()) == (saved, PLAIN)


def test_other_annotations_of_the_same_video_still_count(make, tmp_path):
    original = make(STUDIES["plain"] | {"more.csv": "video,label,start,end\nc.npy,sniff,1,2"})
    start(original, out := tmp_path / "fixed.csv")
    assert ("c", "sniff", 1, 2) in bouts(original, original.with_name("more.csv"), out)


def test_a_recording_that_the_original_gains_is_copied_at_the_next_start(make, tmp_path):
    original, out = make(STUDIES["plain"] | {"d.npy": 30}), tmp_path / "fixed.csv"
    edit(start(original, out), remove=[bout("dig", 2, 5.25)])
    original.write_text(PLAIN + "d.npy,dig,1,2,dee,,,\n")
    start(original, out)
    assert bouts(out) == bouts(original)[1:]


def test_a_copied_review_stays_empty_once_its_rows_are_deleted(make, tmp_path):
    original, out = make(STUDIES["a review"]), tmp_path / "fixed.csv"
    edit(client := start(original, out), remove=decisions(client))
    assert (decisions(start(original, out)), examples(original, out)) == ([], ())


@pytest.mark.parametrize("in_place", [False, True])
def test_the_users_columns_follow_their_rows(make, in_place):
    original = make(STUDIES["plain"])
    client = start(original, out := original if in_place else original.with_name("fixed.csv"))
    edit(client, [bout("dig", 6.5, 7.5)], [bout("rear", 6.5, 7.5)])  # a point event
    edit(client, [bout("dig", 1, 3, 1)], [bout("dig", 1, 4, 1)])
    edit(client, [bout("dig", 10, 12, 1)])
    names = ("video", "label", "start", "end", "group", "dose", "note", "z", "reviewed")
    assert [tuple(row[name] for name in names) for row in rows(out)] == [
        ("a.npy", "dig", "2.0", "5.25", "ann", "high", "sure", "-1.5", ""),
        ("a.npy", "dig", "7.0", "7.0", "ann", "high", "", "2", "true"),
        ("b.npy", "rear", "20.0", "24.0", "bob", "low", "", "", ""),
        ("b.npy", "dig", "1.0", "3.0", "bob", "low", "faint, far", "", "true"),
        ("b.npy", "dig", "10.0", "12.0", "bob", "low", "", "", "true"),
        ("c.npy", "", "", "", "bob", "low", "", "", ""),
    ]
    assert not in_place or [*rows(out)[0]] == [*names]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("video,label,onset_ms,offset_ms\na.npy,dig,1000,2000", "Choose another --out"),
        ("video,label,start,end,unit\na.npy,dig,1000,2000,ms", "plain seconds"),
        ("Cohort 2\nvideo,label,start,end\na.npy,dig,1,2", "above its header"),
        ("video,label,start,end,note\na.npy,dig,1,2,\n,,,,scored by hand", "row 3"),
    ],
)
def test_a_table_that_would_lose_something_is_not_its_own_out(make, tmp_path, text, told):
    original = make({"l.csv": text})
    with pytest.raises(ActsureError, match=told):
        start(original, original)
    assert (original.read_text(), len(decisions(start(original, tmp_path / "fixed.csv")))) == (text, 1)


def test_videos_that_are_not_found_are_asked_for_before_anything_is_written(make, tmp_path):
    moved, out = shutil.copy(original := make(STUDIES["plain"]), tmp_path), tmp_path / "out/fixed.csv"
    with pytest.raises(ActsureError, match="Give --videos"):
        start(moved, out)
    assert not out.exists()
    start(moved, out, videos=original.parent)
    assert bouts(out) == bouts(original)


@pytest.mark.parametrize(("name", "before"), [("plain", ["ann", "bob", "bob"]), ("about", ["g1", None, "g2"])])
def test_a_group_is_set_where_the_commands_read_it_and_is_undone(make, tmp_path, name, before):
    original, out = make(STUDIES[name]), tmp_path / "fixed.csv"
    client = start(original, out)
    assert client.get("groups").json()["groups"] == before
    made = client.post("groups", json={"recordings": [2], "group": " =day 2"}).json()
    assert made["groups"] == start(original, out).get("groups").json()["groups"] == [*before[:2], "=day 2"]
    for data in ([out], [original, out]):
        assert [each.group for each in examples(*data)] == [before[0], before[1] or before[0], "=day 2"]
    client.post("undo", json={"edit": made["edit"]})
    assert (learnt(out), summary(out)) == (learnt(original), summary(original))


SHARED = (
    "video,subject,label,start,end\na.npy,Ada,dig,1,4\na.npy,Bo,dig,2,3\na.npy,Cy,,,\nb.npy,Di,dig,5,6\nc.npy,,,,\n"
)


def subjects(client):
    return [[each["name"] for each in listed["subjects"]] for listed in client.get("project").json()["recordings"]]


def test_subjects_with_no_regions_are_shown_and_outlast_their_bouts(make, tmp_path):
    original, out = make({"l.csv": SHARED + "b.npy,,rear,7,8"}), tmp_path / "fixed.csv"
    client, expected = start(original, out), [["Ada", "Bo", "Cy"], ["Di", "No focal subject"], []]
    edit(client, [bout("dig", 2, 3, subject="Cy")], [bout("dig", 2, 3, subject="Bo")])
    edit(client, [bout("rear", 7, 9, 1, "No focal subject")], [bout("rear", 7, 8, 1, "No focal subject")])
    assert subjects(client) == subjects(start(original, out)) == expected
    found = [(row["subject"], row["label"], row["share"]) for row in actsure.summary(out) if row["bouts"]]
    assert found == [
        ("Ada", "dig", 0.1),
        ("Cy", "dig", 0.033333333),
        ("Di", "dig", 0.033333333),
        (None, "rear", 0.066666667),
    ]
    assert not out.with_suffix(".subjects.csv").exists()


def test_regions_that_are_drawn_for_a_studys_subjects_keep_their_bouts_and_background(make, tmp_path):
    original, out = make({"l.csv": SHARED.replace("a.npy,Cy,,,\n", "")}), tmp_path / "fixed.csv"
    made = draw_subjects(client := start(original, out), halves(right="Bea"), 0).json()
    assert [(each.subject, each.region, len(each.intervals), each.is_all_scored) for each in examples(out)] == [
        ("Ada", (0, 0, 0.5, 1), 1, True),
        ("Bea", (0.5, 0, 0.5, 1), 1, True),
        ("Di", (0, 0, 1, 1), 1, True),
        ("whole picture", (0, 0, 1, 1), 0, True),
    ]
    assert client.post("undo", json={"edit": made["edit"]}).status_code == 200
    assert (learnt(out), summary(out)) == (learnt(original), summary(original))


def test_a_first_bout_of_an_idle_subject_leaves_its_other_time_background(make, tmp_path):
    edit(start(make(STUDIES["arenas"]), out := tmp_path / "fixed.csv"), [bout("dig", 1, 2, subject="Bo")])
    assert [(len(each.intervals), each.is_all_scored) for each in examples(out)[:2]] == [(1, True)] * 2


def test_a_stored_copy_opens(tmp_path):
    shutil.copytree(STORED / "format3/study", tmp_path, dirs_exist_ok=True)
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", np.zeros((60, 2)))
    client = start(tmp_path / "labels.csv", out := tmp_path / "fixed.csv")
    assert decisions(client) == [bout("rear", 6.5, 7.5), bout("rear", 2, 5)]
    assert client.get("groups").json()["groups"] == ["ann", "day 2"]
    found = actsure.summary([tmp_path / "labels.csv", out], by="dose")
    assert [(row["dose"], row["label"], row["bouts"], row["share"]) for row in found] == [
        ("high", "rear", 2, 0.3),
        ("low", "rear", 0, 0),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_random_corrections_keep_each_recordings_facts(make, tmp_path, seed):
    original, out, rng = make(STUDIES["plain"]), tmp_path / "fixed.csv", random.Random(seed)
    client = start(original, out)
    for step in range(25):
        shown, names = decisions(client), [each["name"] for each in client.get("project").json()["behaviours"]]
        old, second = rng.sample(shown, min(1, len(shown))), rng.randrange(25)
        new = [bout(rng.choice([*names, None]), second, second + 2, rng.randrange(3))]
        match rng.randrange(5):
            case 0:
                edit(client, remove=old)
            case 1:
                edit(client, [each | {"label": rng.choice([*names, "sniff"])} for each in old], old)
            case 2:
                rename(client, rng.choice(names), rng.choice([*names, f"kind {step}"]), confirmed=True)
            case 3:
                edit(client, new, old if rng.random() < 0.5 else [])
            case 4:
                client = start(original, out)
        expected = sorted(("abc"[e["recording"]], e["label"] or "", e["start"], e["end"]) for e in decisions(client))
        found = examples(original, out)
        read = [(e.video.stem, i.label or "", i.start_seconds, i.end_seconds) for e in found for i in e.intervals]
        assert (sorted(read), [each.is_all_scored for each in found]) == (expected, [True] * 3)
        assert {(row["video"][-5], row["group"], row["dose"]) for row in rows(out)} == {
            ("a", "ann", "high"),
            ("b", "bob", "low"),
            ("c", "bob", "low"),
        }


@pytest.mark.parametrize("in_place", [False, True])
def test_a_timelines_unknown_bout_can_be_trimmed_and_its_unseen_time_stays_unscored(make, in_place):
    original = make(STUDIES["a timeline"])
    client = start(original, out := original if in_place else original.with_name("fixed.csv"))
    pieces = [bout("[unknown]", 6, 7), bout("dig", 7, 8), bout("[unknown]", 8, 9)]
    assert edit(client, pieces, [bout("[unknown]", 6, 9)], exclusive=True).status_code == 200
    found = [(row["label"], row["seconds"], row["scored_seconds"]) for row in actsure.summary(out)]
    assert found[:2] == [("dig", 4, 18), ("[unknown]", 2, 18)]
    assert sorted(decisions(start(original, out)), key=lambda each: each["start"]) == [bout("dig", 1, 4), *pieces]


def test_a_timeline_of_a_damaged_video_is_not_copied(make, tmp_path, caplog):
    header = "video,start,end,label,unknown,recording_seconds,damage"
    original = make({"t.csv": f"{header}\na.npy,1,4,dig,false,30,cut short\nb.npy,2,3,dig,false,30,"})
    start(original, out := tmp_path / "fixed.csv")
    assert (bouts(out), "cut short" in caplog.text) == ([("b", "dig", 2, 3)], True)


def test_a_new_bout_does_not_take_the_note_of_one_that_gives_way(make, tmp_path):
    client = start(make(STUDIES["plain"]), out := tmp_path / "fixed.csv")
    assert not client.get("project").json()["exclusive"]  # since it has a point event
    edit(client, [bout("dig", 2, 3), bout("rear", 3, 4), bout("dig", 4, 5.25)], [bout("dig", 2, 5.25)])
    notes = {float(row["start"]): (row["note"], row["dose"]) for row in rows(out) if row["video"].endswith("a.npy")}
    assert notes == {2: ("sure", "high"), 3: ("", "high"), 4: ("sure", "high"), 7: ("", "high")}


def test_a_subjects_facts_follow_it(make, tmp_path):
    about = "video,subject,dose,group,end_seconds\na,Ada,high,m1,10\na,Bo,low,m2,\nb,Ada,high,m1,\nb,Bo,low,m2,"
    client = start(make(STUDIES["arenas"] | {"l.about.csv": about}), out := tmp_path / "fixed.csv")

    def shares():
        found = actsure.summary(out, by="video,subject,dose")
        return {row["subject"]: (row["dose"], row["share"]) for row in found if row["video"].endswith("a.npy")}

    assert client.get("recordings/0").json()["spans"] == [{"subject": "Ada", "start": 0, "end": 10}]
    assert client.get("groups").json()["groups"] == ["m1, m2"] * 2
    assert client.post("groups", json={"recordings": [0], "group": "one"}).status_code == 409
    swap = draw_subjects(client, halves("Bo", "Ada"), 0).json()["edit"]
    assert shares() == {"Bo": ("high", 0.3), "Ada": ("low", 0)}
    assert client.post("undo", json={"edit": swap, "backwards": True}).status_code == 200
    assert shares() == {"Ada": ("high", 0.3), "Bo": ("low", 0)}
    draw_subjects(client, halves()[:1], 0, heir="")
    assert [row["subject"] for row in rows(tmp_path / "fixed.about.csv")] == ["Ada", "Ada", "Bo"]
