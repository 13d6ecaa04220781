import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import actsure
from actsure.calls import make_call
from actsure.core.settings.groups import DataSettings
from actsure.decoding.pieces import SLACK_SECONDS
from actsure.io.formats import read_examples
from actsure.review import live_file
from actsure.review.project import Project
from tests.review.editing import bout, decisions, draw_subjects, edit, halves, open_editor, rename
from tests.timeline.test_timelines import SCRIPT, recording

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def table(tmp_path):
    return tmp_path / "out.csv"


@pytest.fixture
def start(table):
    return lambda **settings: open_editor([table.with_name(f"{k}.mp4") for k in range(2)], table, **settings)


def behaviours(client):
    return [(each["name"], each["key"]) for each in client.get("project").json()["behaviours"]]


def test_an_edit_is_on_disk_and_may_be_sent_twice(start, table):
    client, made = start(), [bout(None, 1, 5), bout("rear", 1, 5), bout("groom", 4.25, 7)]
    revisions = [edit(client, made).json()["revision"] for _ in range(2)]
    assert table.read_text().splitlines() == [
        "video,label,unknown,start,end,reviewed",
        "0.mp4,,true,1.0,5.0,true",
        "0.mp4,rear,,1.0,5.0,true",
        "0.mp4,groom,,4.25,7.0,true",
    ]
    assert (decisions(start()), revisions[0]) == (made, revisions[1])
    assert client.get("project").json()["recordings"][0] == {
        "pictured": True,
        "id": 0, "name": "0.mp4", "subjects": [], "annotated": False,
        "missing": True, "decisions": 3, "labelled_seconds": 6
    }  # fmt: skip
    for again, status in ((False, 200), (True, 200), (False, 409)):
        assert edit(client, [bout(" REAR", 2, 5.0004)], [made[1]], again=again).status_code == status
    assert decisions(client) == [made[0], made[2], bout("rear", 2, 5)]


def test_a_second_tab_cannot_move_what_the_first_has_moved(start):
    client = start()
    edit(client, [bout("a", 1, 2)])
    edit(client, [bout("a", 1, 3)], [bout("a", 1, 2)])
    assert edit(client, [bout("a", 0, 2), bout("a", 8, 9)], [bout("a", 1, 2)]).status_code == 409
    assert decisions(client) == [bout("a", 1, 3)]


@pytest.mark.parametrize(
    ("wrong", "status"),
    [
        (bout("a", 2, 2.0004), 422),
        (bout("a", -1, 2), 422),
        (bout("a", 1, "inf"), 422),
        (bout("", 1, 2), 422),
        (bout("a\0", 1, 2), 422),
        (bout("[unknown]", 1, 2), 422),
        (bout("a", 1, 2, subject="Ada"), 409),
        (bout("a", 1, 2, recording=-1), 404),
        (bout("Background", 1, 2), 409),
    ],
)
def test_an_edit_with_one_fault_changes_nothing(start, table, wrong, status):
    assert edit(start(), [bout("a", 5, 6), wrong]).status_code == status
    assert list(table.parent.iterdir()) == []


def test_a_full_disk_loses_nothing(start, table, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    edit(client := start(), [bout("a", 1, 2)])
    with monkeypatch.context() as patch:
        patch.setattr(live_file, "write_atomically", full)
        assert "No space" in edit(client, [bout("a", 1, 3)], [bout("a", 1, 2)]).json()["detail"]
    assert decisions(client) == decisions(start()) == [bout("a", 1, 2)]


def test_hand_edits_are_taken_up_and_a_faulty_one_is_left_alone(start, table):
    revision = edit(client := start(), [bout("a", 1, 2)]).json()["revision"]
    rows = ["video;label;unknown;start;end;reviewed", "0.mp4;b;;1,23456;2;TRUE", "0.mp4;c;;1,23456;2;TRUE"]
    table.write_text("\r\n".join([*rows, "elsewhere.mp4;d;;;;TRUE"]), "utf-8-sig")
    assert client.get("project").json()["revision"] > revision
    assert edit(client, [bout("a", 3, 4)], [bout("b", 1.235, 2)]).status_code == 200
    assert table.read_text().splitlines()[1:] == [
        "0.mp4,c,,1.23456,2.0,true",
        "elsewhere.mp4,d,,,,true",
        "0.mp4,a,,3.0,4.0,true",
    ]
    table.write_text(faulty := table.read_text().replace("3.0,4.0", "4.0,3.0"))
    assert "row 4: it runs from 4 s to 3 s" in edit(client, [bout("a", 8, 9)]).json()["detail"]
    assert table.read_text() == faulty


def test_a_label_typed_in_another_case_is_the_same_behaviour(start, table):
    edit(client := start(), [bout("rear", 1, 2)])
    table.write_text(table.read_text() + "0.mp4,Rear,,3,4,true\n")
    assert decisions(client) == [bout("rear", 1, 2), bout("rear", 3, 4)]
    edit(client, remove=[bout("rear", 3, 4)])
    assert "Rear" not in table.read_text()


def test_one_edit_may_hold_thousands_of_decisions(start):
    many = [bout("a", second, second + 0.5) for second in range(2_000)]
    assert edit(client := start(), many).status_code == 200
    assert decisions(client) == many


def test_behaviours_keep_their_keys_and_stay_text(start, table):
    client = start()
    edit(client, [bout("grooming", 1, 2), bout("=1+1", 3, 4)])
    client.post("behaviours", json={"name": "rear", "key": "R"})
    edit(client, remove=[bout("grooming", 1, 2)])
    assert behaviours(start()) == [("grooming", "1"), ("=1+1", "2"), ("rear", "r")]
    assert "\n'=1+1,2," in table.with_name("out.behaviours.csv").read_text()
    assert ",'=1+1," in table.read_text()
    for key, cause in (("r", "key of 'rear'"), ("u", "uses the keys"), ("F1", "one letter")):
        assert cause in client.post("behaviours", json={"name": "sniff", "key": key}).json()["detail"]


def test_behaviours_past_the_ninth_get_free_letters(start):
    (client := start()).post("behaviours", json={"name": "rear", "key": "c"})
    edit(client, [bout(f"gesture {number}", number, number + 1) for number in range(26)])
    assert [key for _, key in behaviours(start())] == [*"c123456789bdehikmopqrvwyz", None, None]


def test_doubtful_names_wait_to_be_confirmed(start):
    client = start()
    for name in ("grooming", "gesture 1", "gesture 2", "Grooming "):
        assert client.post("behaviours", json={"name": name}).status_code == 200
    assert client.post("behaviours", json={"name": "groming"}).json()["similar"] == "grooming"
    assert client.post("behaviours", json={"name": "Unknown"}).status_code == 409
    client.post("behaviours", json={"name": "groming", "confirmed": True})
    assert behaviours(client) == [("grooming", "1"), ("gesture 1", "2"), ("gesture 2", "3"), ("groming", "4")]


def test_renaming_carries_the_decisions_and_the_key(start):
    edit(client := start(), [bout("a", 1, 2), bout("b", 3, 4), bout("c", 5, 6)])
    rename(client, "a", "walk")
    assert rename(client, "b", "c").status_code == 409
    rename(client, "b", "c", confirmed=True)
    assert behaviours(client) == [("walk", "1"), ("c", "3")]
    assert [each["label"] for each in decisions(client)] == ["walk", "c", "c"]


@pytest.mark.parametrize("subject", ["Ada", None])
@pytest.mark.parametrize("recording", [0, None])
def test_a_review_of_fewer_recordings_leaves_the_others_regions(start, table, subject, recording):
    draw_subjects(client := start(), halves() if subject else [])
    edit(client, [bout("a", 1, 2, 1, subject)])
    drawn = [{"name": "Cy", "region": [0, 0, 0.25, 1]}]
    fewer = open_editor([table.with_name("0.mp4")], table)
    assert draw_subjects(fewer, drawn, recording).status_code == 200
    project = Project([table.with_name(f"{k}.mp4") for k in range(2)], table, make_call("review", {}))
    assert [each.name for each in project.subjects_of(0)] == ["Cy"]
    assert project.subject_named(1, subject).region == ((0, 0, 0.5, 1) if subject else (0, 0, 1, 1))
    assert decisions(start()) == [bout("a", 1, 2, 1, subject or "whole picture")]


def test_decisions_follow_their_subject_and_keep_it_from_being_removed(start, table):
    edit(client := start(), [bout("a", 1, 2, recording=1)])
    assert draw_subjects(client, halves()).status_code == 409
    assert draw_subjects(client, halves(), 0).status_code == 200
    assert "several subjects" in edit(client, [bout("a", 1, 2)]).json()["detail"]
    edit(client, [bout("a", 3, 4, subject="bo")])
    assert draw_subjects(client, halves()[:1], 0).status_code == 409
    assert "same region" in draw_subjects(client, [
        halves()[0], halves("Cy")[0]
    ], 0).json()["detail"]  # fmt: skip
    draw_subjects(client, halves(right="=Cy"), 0)
    assert decisions(start()) == [bout("a", 1, 2, 1, "whole picture"), bout("a", 3, 4, 0, "=Cy")]
    # Ada has no decisions, so nothing is known of her time.
    examples = read_examples(table, DataSettings(subjects=table.with_name("out.subjects.csv")))
    assert [(each.subject, each.region) for each in examples] == [
        ("whole picture", (0, 0, 1, 1)),
        ("=Cy", (0.5, 0, 0.5, 1)),
    ]
    edit(client, remove=[bout("a", 3, 4, 0, "=Cy")])
    draw_subjects(client, [], 0)
    assert table.read_text() == "video,label,unknown,start,end,reviewed\n1.mp4,a,,1.0,2.0,true\n"
    assert not table.with_name("out.subjects.csv").exists()


def test_regions_of_other_videos_stay_and_the_users_own_table_is_not_written(start, table):
    own = table.with_name("out.subjects.csv")
    own.write_text("video,subject,left,top,width,height\nother.mp4,Di,0,0,0.25,1\n")
    draw_subjects(start(), halves())
    assert [line.rpartition(",")[0] for line in own.read_text().splitlines()[-2:]] == [
        "1.mp4,Bo,0.5,0.0,0.5,1.0",
        "other.mp4,Di,0.0,0.0,0.25,1.0",
    ]
    assert "Edit that" in draw_subjects(start(subjects=own), [], 0).json()["detail"]


def test_train_evaluate_and_summary_read_bouts_inside_a_stretch(tmp_path, table):
    """Each recording is labelled for its first two thirds. The rest is all "a", which must teach nothing."""
    videos = [tmp_path / f"{k}.npy" for k in range(3)]
    client = open_editor(videos, table)
    for number, video in enumerate(videos):
        rows = [line.split(",") for line in recording(video, SCRIPT, number)]
        recording(video, [*SCRIPT, ("a", 82)], number)
        edit(client, [bout(None, 0, 164, number), *(bout(k, int(s), int(e), number) for _, k, s, e in rows)])
    model = actsure.train(table, folds=2)
    recording(tmp_path / "new.npy", [("", 9), ("a", 9), ("", 9), ("b", 9)], 7)
    timeline = model.timeline(tmp_path / "new.npy")
    assert [segment.label for segment in timeline] == ["a", "b"]
    np.testing.assert_allclose([(each.start, each.end) for each in timeline], [(9, 18), (27, 36)], atol=1)
    scores = actsure.evaluate(model, table).trained_on
    assert (scores.seconds, scores.unknown_seconds) == (3 * 164, 0)
    assert scores.known_seconds == pytest.approx(3 * 76, abs=SLACK_SECONDS)  # edges so near count as one
    assert scores.frame_accuracy > 0.95
    totals = {row["label"]: (row["seconds"], row["bouts"]) for row in actsure.summary(table, by="none")}
    assert totals == {"a": (3 * 52, 24), "b": (3 * 24, 12)}


@pytest.mark.parametrize(("second", "scored"), [((4, 10), 10), ((5, 10), 9), ((4, 9), 9)])
def test_a_summarys_share_is_of_the_stretches_that_were_labelled(tmp_path, table, second, scored):
    np.save(tmp_path / "a.npy", np.zeros((10, 2)))
    edit(open_editor([tmp_path / "a.npy"], table), [bout(None, 0, 4), bout(None, *second), bout("a", 1, 3)])
    [row] = actsure.summary(table)
    assert (row["share"], row.get("scored_seconds")) == (round(2 / scored, 9), scored if scored < 10 else None)


def test_each_kind_of_edit_is_undone_and_redone_to_the_byte(start, table):
    def files():
        return {path.name: path.read_bytes() for path in table.parent.glob("*.csv")}

    table.with_name("out.checks.csv").write_text("video,subject,time,clock,label\n0.mp4,Bo,1.5,,b\n")
    table.with_name("out.subjects.csv").write_text("subject,left,top,width,height\nAda,0,0,0.5,1\nBo,0.5,0,0.5,1\n")
    made = [bout(label, 1, 2, subject="Bo") for label in "abc"]
    edit(client := start(), made)
    draw_subjects(client, halves("Al", "Cy"))
    states, edits = [files()], []
    for change in (
        lambda: rename(client, "a", "walk"),
        lambda: rename(client, "b", "c", confirmed=True),
        lambda: draw_subjects(client, halves("Al", "Di"), 0),
        lambda: edit(client, [bout("dig", 3, 4, subject="Al")], [bout("walk", 1, 2, subject="Di")]),
        lambda: rename(client, "c", None, confirmed=True),
    ):
        edits.append({"edit": change().json()["edit"]})
        states.append(files())
    for route, order, wanted in (("undo", edits[::-1], states[-2::-1]), ("redo", edits, states[1:])):
        for body, state in zip(order, wanted, strict=True):
            statuses = [client.post(route, json=body | {"again": again}).status_code for again in (False, True, False)]
            assert (statuses, files()) == ([200, 200, 409], state)
    assert "started again" in start().post("undo", json=edits[-1]).json()["detail"]


def test_no_undo_leaves_a_decision_without_its_subject(start):
    drawn = draw_subjects(client := start(), halves()).json()
    edit(client, [bout("a", 1, 2, subject="Bo")])
    assert client.post("undo", json={"edit": drawn["edit"]}).status_code == 409
    draw_subjects(client, halves(right="Cy"))
    assert edit(client, remove=[bout("a", 1, 2, subject="Bo")]).status_code == 409
    assert decisions(client) == [bout("a", 1, 2, subject="Cy")]


def test_a_rename_that_fails_at_its_second_file_changes_none(start, table, monkeypatch):
    def locked(path, *more, write=live_file.write_atomically, **options):
        if path != table:
            raise OSError(13, "Permission denied")
        write(path, *more, **options)

    edit(client := start(), [bout("a", 1, 2)])
    monkeypatch.setattr(live_file, "write_atomically", locked)
    assert "denied" in rename(client, "a", "walk").json()["detail"]
    assert (decisions(start()), behaviours(start())) == ([bout("a", 1, 2)], [("a", "1")])


@pytest.mark.parametrize("later", [0, 3600])
def test_a_kill_between_two_files_leaves_no_half_swap(start, table, monkeypatch, later):
    def killed(path, *more, write=live_file.write_atomically, **options):
        if path == table:
            raise RuntimeError
        write(path, *more, **options)

    draw_subjects(client := start(), halves())
    edit(client, [bout("a", 1, 2, subject="Ada")])
    own = table.with_name("out.subjects.csv")
    before = own.read_text()
    with monkeypatch.context() as patch:
        patch.setattr(live_file, "write_atomically", killed)
        with pytest.raises(RuntimeError):
            draw_subjects(client, halves("Bo", "Ada"))
    half = own.read_text()
    assert half != before
    os.utime(own, (own.stat().st_mtime + later,) * 2)  # later: it was mended by hand, and that stands
    assert decisions(start()) == [bout("a", 1, 2, subject="Ada")]
    assert own.read_text() == (half if later else before)
    assert not [*table.parent.glob("*.journal")]


def arenas(client):
    """For each recording, each subject's name and left side."""
    recordings = client.get("project").json()["recordings"]
    return [[(each["name"], each["region"][0]) for each in video["subjects"]] for video in recordings]


def test_names_are_swapped_everywhere_and_each_recording_keeps_its_regions(start):
    draw_subjects(client := start(), halves(), 0)
    draw_subjects(client, halves("Bo", "Ada"), 1)
    edit(client, [bout("a", 1, 2, number, "Ada") for number in (0, 1)])
    moved = [{"name": "Bo", "region": [0.1, 0, 0.3, 1]}, halves(right="Ada")[1]]
    assert draw_subjects(client, moved, 0, elsewhere="names").status_code == 200
    assert arenas(start()) == [[("Bo", 0.1), ("Ada", 0.5)], [("Ada", 0), ("Bo", 0.5)]]
    assert decisions(start()) == [bout("a", 1, 2, number, "Bo") for number in (0, 1)]
    draw_subjects(client, halves("Cy", "Bo"), 1)
    assert "two subjects of one name" in draw_subjects(client, halves("Cy", "Ada"), 0, elsewhere="names").text


def test_a_new_arena_gets_no_bouts_by_its_name_in_any_recording(start):
    for number in (0, 1):
        draw_subjects(client := start(), halves(), number)
    edit(client, [bout("a", 1, 2, 1, "Bo")])
    again = [halves()[0], {"id": "", "name": "Bo", "region": [0.6, 0, 0.4, 1]}]
    assert draw_subjects(client, again).json()["heirs"] == ["Ada", "Bo"]
    draw_subjects(client, again, heir="Ada")
    assert decisions(client) == [bout("a", 1, 2, 1, "Ada")]


def test_a_deleted_behaviour_takes_its_bouts_and_leaves_no_stretch_in_their_place(start):
    edit(client := start(), [bout(None, 0, 3), bout("a", 1, 2), bout("a", 5, 6), bout("b", 5, 6)])
    assert "has 2 bouts" in rename(client, "a", None).json()["detail"]
    rename(client, "a", None, confirmed=True)
    rename(client, "b", "b", key="")
    assert (decisions(start()), behaviours(start())) == ([bout(None, 0, 3), bout("b", 5, 6)], [("b", None)])


def test_no_edit_makes_an_overlap_but_those_of_a_table_can_be_mended_and_put_back(start, table):
    table.write_text("video,label,unknown,start,end,reviewed\n0.mp4,a,,1,5,true\n0.mp4,a,,4,8,true\n")
    client = start()
    assert edit(client, [bout("a", 7, 9)]).status_code == 409
    assert edit(client, [bout("b", 7, 9)], exclusive=True).status_code == 409
    assert edit(client, [bout("b", 8, 9)], exclusive=True).status_code == 200
    halved, whole = [bout("a", 4, 6), bout("a", 6, 8)], [bout("a", 4, 8)]
    for add, remove in ((halved, whole), (whole, halved), ([], whole), (whole, [])):
        assert edit(client, add, remove).status_code == 200
    assert client.get("project").json()["exclusive"]
    edit(client, [bout("b", 0, 2)])
    assert not client.get("project").json()["exclusive"]


def test_a_models_classes_follow_their_behaviours_through_a_restart(start, table):
    def names(folder, *classes):
        """As a review that is started with that model sees them."""
        folder.mkdir(exist_ok=True)
        (folder / "model.json").write_text(folder.name)
        project = Project([table.with_name("0.mp4")], table, make_call("review", {}))
        return project.class_names(project.use_model(folder, classes)), [each.name for each in project.behaviours()]

    edit(client := start(), [bout(label, 1, 2) for label in "abcd"])
    first = table.with_name("first")
    assert names(first, *"abcde") == ({k: k for k in "abcde"}, [*"abcde"])
    for old, new in (("a", "x"), ("b", "a"), ("x", "b"), ("c", "a"), ("d", None)):
        assert rename(client, old, new, confirmed=True).status_code == 200
    assert names(first, *"abcde") == ({"a": "b", "b": "a", "c": "a", "e": "e"}, [*"bae"])
    assert names(table.with_name("second"), *"ab") == ({"a": "a", "b": "b"}, [*"ba"])


def test_stored_files_with_ids_open(tmp_path):
    shutil.copytree(STORED / "format2/editor-renamed", tmp_path, dirs_exist_ok=True)
    client = open_editor([tmp_path / "cage.mp4"], tmp_path / "labels.csv")
    stale = bout("groom", 5, 6, subject="Ada") | {"label_id": "x5d1c07a9e2", "subject_id": "x90be4f3a17"}
    assert edit(client, [stale]).status_code == 200
    assert decisions(client) == [bout("wash", 2.5, 4, subject="Bo"), bout("wash", 5, 6, subject="Bo")]
    project = Project([tmp_path / "cage.mp4"], tmp_path / "labels.csv", make_call("review", {}))
    assert project.class_names("x3f6a0c2d91b7e48") == {"groom": "wash"}


def test_stored_files_open(tmp_path):
    shutil.copytree(STORED / "format2/editor", tmp_path, dirs_exist_ok=True)
    project = Project([tmp_path / "cage.mp4"], tmp_path / "labels.csv", make_call("review", {}))
    assert [vars(each) for each in project.decisions()] == [
        bout(None, 0, 10, subject="Ada"),
        bout("groom", 2.5, 4, subject="Ada"),
        bout("=rear", 3, 12, subject="Bo"),
    ]
    assert [(each.name, each.key) for each in project.behaviours()] == [("groom", "1"), ("=rear", "r"), ("dig", None)]
    assert [each.region for each in project.subjects_of(0)] == [(0, 0, 0.5, 1), (0.5, 0, 0.5, 1)]
    assert [(each.subject, each.time, each.labels) for each in project.checks.get()] == [
        ("Bo", 7.25, ("=rear", "groom")),
        ("Ada", 1.5, ()),
    ]
