import shlex

import numpy as np
import pytest

import actsure
from tests.review.editing import draw_subjects, halves, open_editor, rename


@pytest.fixture
def start(tmp_path):
    for name, seconds in (("0.npy", 100), ("1.npy", 300)):
        np.save(tmp_path / name, np.zeros((seconds, 2)))
    return lambda: open_editor([tmp_path / name for name in ("0.npy", "1.npy", "gone.npy")], tmp_path / "out.csv")


def draw(client, count):
    return client.post("checks", json={"more": count}).json()["checks"]


def test_the_first_so_many_are_a_fair_sample_that_summary_takes(start, tmp_path):
    client = start()
    assert client.get("checks").json()["checks"] == []
    first, drawn = draw(client, 40), draw(client, 360)
    assert (drawn[:40], len({(each["recording"], each["time"]) for each in drawn})) == (first, 400)
    assert np.mean([each["recording"] for each in drawn]) == pytest.approx(0.75, abs=0.06)
    places = [each["time"] + 100 * each["recording"] for each in drawn]
    assert abs(np.corrcoef(places, np.arange(400) % 10)[0, 1]) < 0.15
    client.post("behaviours", json={"name": "=a"})
    for each in first:
        each["labels"] = ["=a"] if each["recording"] else []
        client.post("checks", json=each)
    # The timelines find nothing in the first recording, and half of the second.
    (tmp_path / "found.csv").write_text("video,label,start,end\n0.npy,,,\n1.npy,'=a,0,150")
    [row] = actsure.summary(tmp_path / "found.csv", checks=tmp_path / "out.checks.csv", by="none")
    assert (row["checks"], row["share"]) == (40, 0.375)
    assert row["share"] < row["low"] < 0.75 < row["high"]


def test_a_behaviour_that_is_added_later_rests_on_the_later_checks(start, tmp_path):
    client = start()
    client.post("behaviours", json={"name": "a"})
    for number, each in enumerate(draw(client, 16)):
        if number == 4:
            client.post("behaviours", json={"name": "b"})
        client.post("checks", json=each | {"labels": ["b"] if number in (5, 6, 7) else []})
    rename(client, "a", "walk")
    (tmp_path / "found.csv").write_text("video,label,start,end\n0.npy,walk,0,1\n1.npy,,,")
    b, walk = actsure.summary(tmp_path / "found.csv", checks=tmp_path / "out.checks.csv", by="none")
    assert (b["checks"], b["corrected_share"], walk["checks"]) == (12, 0.25, 16)


def test_answers_outlive_a_restart_and_can_be_changed(start, tmp_path):
    (tmp_path / "out.behaviours.csv").write_text("name,key\na,1\nb,2\n")
    first, second, third = draw(start(), 3)
    assert start().post("checks", json=first | {"labels": ["a", "b"]}).status_code == 200  # from a page left open
    client = start()
    client.post("checks", json=second | {"labels": ["a"]})
    client.post("checks", json=second | {"labels": []})
    assert client.post("checks", json=third | {"time": 1e6, "labels": []}).status_code == 409
    reply = client.get("checks").json()
    assert reply["checks"][:3] == [first | {"labels": ["a", "b"]}, second | {"labels": []}, third]
    assert reply["command"].startswith("actsure summary 'my videos' --model ")
    for each in (first, second):
        client.post("checks", json=each | {"labels": None})
    assert not (tmp_path / "out.checks.csv").exists()


def test_the_suggested_command_names_the_model_that_the_page_trains(start, tmp_path):
    (tmp_path / "out.model").mkdir()
    (tmp_path / "out.model" / "notes.txt").write_text("mine")
    assert f"--model {tmp_path / 'out.model-2'} " in start().get("checks").json()["command"]


def test_the_suggested_command_names_the_model_in_use_and_reads_as_the_review_does(start, tmp_path):
    settings = {"rows_per_second": 2, "transposed": True, "port": 1, "task": "timeline"}
    client = open_editor([tmp_path / "0.npy"], tmp_path / "it's.csv", tmp_path / "my $model", **settings)
    draw_subjects(client, halves())
    subjects, checks = (f"{tmp_path}/it's.{kind}.csv" for kind in ("subjects", "checks"))
    assert shlex.split(client.get("checks").json()["command"]) == [
        *("actsure", "summary", "my videos", "--model", str(tmp_path / "my $model")),
        *("--rows-per-second", "2", "--subjects", subjects, "--transposed", "--checks", checks),
    ]


def test_checks_follow_a_renamed_subject_and_behaviour(start):
    client = start()
    draw_subjects(client, halves())
    client.post("behaviours", json={"name": "a"})
    drawn = draw(client, 20)
    assert {each["subject"] for each in drawn} == {"Ada", "Bo"}
    client.post("checks", json=drawn[0] | {"labels": ["a"]})
    draw_subjects(client, halves("Ada 2", "Bo 2"))
    rename(client, "a", "walk")
    expected = drawn[0] | {"subject": f"{drawn[0]['subject']} 2", "labels": ["walk"]}
    assert client.get("checks").json()["checks"][0] == expected
    assert client.post("checks", json=expected | {"labels": ["a"]}).status_code == 409  # from a tab that is behind


def test_an_answered_check_does_not_block_drawing_arenas(start, tmp_path):
    [first] = draw(client := start(), 1)
    client.post("checks", json=first | {"labels": []})
    asked = draw_subjects(client, halves()).json()
    assert (asked["detail"][:29], asked["heirs"]) == ("1 check of the whole picture,", [])
    made = draw_subjects(client, halves(), heir="").json()
    assert not (tmp_path / "out.checks.csv").exists()
    client.post("undo", json={"edit": made["edit"]})
    assert client.get("checks").json()["checks"][0] == first | {"labels": []}


def test_a_column_added_by_hand_is_not_lost(start, tmp_path):
    [first] = draw(client := start(), 1)
    (tmp_path / "out.checks.csv").write_text(text := "video,time,label,note\n0.npy,1,a,blurred")
    assert "'note', which would be lost" in client.post("checks", json=first | {"labels": []}).json()["detail"]
    assert (tmp_path / "out.checks.csv").read_text() == text


def test_moments_that_summary_drew_keep_their_rows_and_their_order(start, tmp_path, run):
    (tmp_path / "found.csv").write_text("video,label,start,end\n0.npy,a,0,1\n1.npy,,,")
    run("summary", tmp_path / "found.csv", "--draw-checks", 4, "--out", tmp_path / "out.checks.csv")
    client = start()
    drawn = client.get("checks").json()["checks"][:4]
    answered = client.post("checks", json=drawn[0] | {"labels": []}).json()["checks"]
    assert answered[:4] == [drawn[0] | {"labels": []}, *drawn[1:]]
    assert client.post("checks", json=drawn[0]).json()["checks"][:4] == drawn


def test_moments_are_drawn_within_the_scored_span(start, tmp_path):
    (tmp_path / "out.about.csv").write_text("video,start_seconds,end_seconds\n0.npy,10,20\n1.npy,290,\ngone.npy,,")
    places = {(each["recording"], each["time"] // 10) for each in draw(start(), 50)}
    assert places == {(0, 1), (1, 29)}
