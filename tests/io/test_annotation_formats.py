"""BORIS projects, ELAN's tab-delimited text, and the formats that are refused by name."""

import json

import pytest

from actsure.core.errors import ActsureError
from actsure.io.dataset import Counts
from tests.io.test_annotations import OLD, read, spans, write
from tests.shared import shared

TANKS = [("swim", 1, 3.5), ("rest", 4, 8.25)]
TANK = {"tank.mov": [(start, end, label) for label, start, end in TANKS]}


def project(folder, **observations):
    kinds = {"swim": "State event", "rest": "State event with coding map", "peck": "Point event"}
    ethogram = {str(number): {"code": code, "type": kind} for number, (code, kind) in enumerate(kinds.items())}
    return write(folder / "study.boris", json.dumps({"behaviors_conf": ethogram, "observations": observations}))


def observation(lengths, *events, offset=0):
    return {
        "type": "MEDIA",
        "file": {"1": list(lengths), "2": ["side.mp4"]},
        "time offset": offset,
        "events": [[time, subject, code, "", "", 0] for time, subject, code in events],
        "media_info": {"length": lengths},
    }


def test_a_projects_states_toggle_for_each_subject(tmp_path):
    events = [(1, "a", "swim"), (2, "b", "swim"), (3, "a", "swim"), (5, "b", "swim"), (6, "a", "peck")]
    file = project(tmp_path, one=observation({"a.mp4": 10}, *events, (7, "a", "rest"), (8, "a", "fly")))
    dataset = read(file)
    assert spans(dataset) == {"a.mp4": [(1, 3, "swim"), (2, 5, "swim"), (5.5, 6.5, "peck")]}
    assert [problem.partition("observation 'one', ")[2] for problem in dataset.problems] == [
        "event 6 is left out: 'rest' has a START at 7 s but no STOP. Add one.",
        "event 7 is left out: 'fly' is not in the ethogram. Add it as a state or point event.",
    ]


def test_a_projects_times_lose_the_offset_and_run_across_files(tmp_path):
    file = project(
        tmp_path, one=observation({"a.mp4": 10, "b.mp4": 20}, (108, "", "rest"), (113, "", "rest"), offset=100)
    )
    assert spans(read(file)) == {"a.mp4": [(8, 10, "rest")], "b.mp4": [(0, 3, "rest")]}


def test_a_projects_other_observations_do_not_stop_it(tmp_path, caplog):
    live = {"type": "LIVE", "file": [], "events": [[1, "", "peck", "", ""]]}
    unmeasured = observation({"a.mp4": "NA"}, (1, "", "swim"), (2, "", "swim"))
    dataset = read(project(tmp_path, live=live, uncoded=observation({"b.mp4": 5}), unmeasured=unmeasured))
    assert spans(dataset) == {"a.mp4": [(1, 2, "swim")]}
    assert "names no media file" in dataset.problems[0]
    assert "'uncoded'" in caplog.text


def test_a_project_beside_its_export_is_not_counted_twice(tmp_path, caplog):
    project(tmp_path, one=observation({"a.mp4": 10}, (1, "", "swim"), (2, "", "swim")))
    assert read(tmp_path).counts == Counts(1, 1, 1)
    write(tmp_path / "events.csv", OLD, "one,a.mp4,10,swim,STATE,1,2")
    assert read(tmp_path).counts == Counts(1, 1, 1)
    assert "study.boris" in caplog.text


@pytest.mark.parametrize("text", ['{"observations": {', '{"observations": []}'])
def test_a_damaged_project_is_refused(tmp_path, text):
    with pytest.raises(ActsureError, match="Open it in BORIS"):
        read(write(tmp_path / "a.boris", text))


def clock(seconds):
    return f"00:00:{seconds:06.3f}"


def msec(seconds):
    return round(seconds * 1000)


@pytest.mark.parametrize(
    ("name", "above", "row"),
    [
        ("tank", [], lambda x, a, b: ["Action", "", a, b, b - a, x]),
        ("tank", [], lambda x, a, b: ["Action", "fish", clock(a), a, clock(b), b, clock(b - a), b - a, x]),
        ("tank", [], lambda x, a, b: ["Action", clock(a), clock(b), x]),
        ("tank", [], lambda x, a, b: ["Action", "", msec(a), msec(b), msec(b - a), x]),
        ("all", [], lambda x, a, b: ["Action", "", a, b, x, "tank.eaf", "C:/study/tank.eaf"]),
        ("all", ['"#file:///C:/study/tank.mov -- offset: 0"', ""], lambda x, a, b: ["Action", "", a, b, x]),
        ("tank", ["Begin Time - ss.msec\tDuration - ss.msec\tAction"], lambda x, a, b: [a, b - a, x]),
        ("tank", ["Anfangszeit - msec\tEndzeit - msec\tAction"], lambda x, a, b: [msec(a), msec(b), x]),
        (
            "all",
            ["Clip\tBegin Time - msec\tEnd Time - msec\tDuration - msec\tGaze\tAction"],
            lambda x, a, b: ["tank", msec(a), msec(b), msec(b - a), "", x],
        ),
    ],
)
def test_elan_text_in_each_layout(tmp_path, name, above, row):
    (tmp_path / "tank.mov").touch()
    file = write(tmp_path / f"{name}.txt", *above, *("\t".join(map(str, row(*each))) for each in TANKS))
    for path in (file, tmp_path):
        dataset = read(path)
        assert (spans(dataset), dataset.problems) == (TANK, ())


def test_elan_text_with_several_tiers_needs_a_choice(tmp_path):
    file = write(tmp_path / "a.txt", "Gaze\t\t0.2\t0.9\tleft", 'Action\t\t1.0\t3.5\t"big" swim')
    with pytest.raises(ActsureError, match=r"Gaze \(1\), Action \(1\)"):
        read(file)
    assert spans(read(file, tiers=("action",))) == {"a.mp4": [(1, 3.5, '"big" swim')]}


def test_a_row_of_totals_in_elan_text_is_no_video(tmp_path):
    header = "Clip\tBegin Time - msec\tEnd Time - msec\tAction"
    file = write(tmp_path / "a.txt", header, "tank\t1000\t3500\tswim", "Total\t1000\t3500\t")
    assert spans(read(file)) == {"tank.mp4": [(1, 3.5, "swim")]}


def test_a_faulty_first_row_of_elan_text_costs_only_itself(tmp_path):
    rows = ["Action\t\tn/a\t2.0\tswim", "Action\t\t3.0\t4.0\trest", "Action\t\t5.0\t6.5\tswim"]
    dataset = read(write(tmp_path / "a.txt", *rows))
    assert spans(dataset) == {"a.mp4": [(3, 4, "rest"), (5, 6.5, "swim")]}
    assert "row 1 is left out" in dataset.problems[0]


def test_elan_timecodes_need_their_rate(tmp_path):
    file = write(tmp_path / "a.txt", "Action\t\t00:00:01:05\t00:10:00:00\tswim")
    with pytest.raises(ActsureError, match="annotation_frame_rate"):
        read(file)
    assert spans(read(file, annotation_frame_rate=25)) == {"a.mp4": [(1.2, 600, "swim")]}
    # Ten minutes of drop-frame timecode are 17,982 frames.
    assert spans(read(file, annotation_frame_rate=29.97)) == {"a.mp4": [(1.168, 600, "swim")]}


COCO = '{"categories": [], "images": [{"id": 1, "file_name": "frame_000000.PNG"}], "annotations": []}'


@pytest.mark.parametrize(
    ("name", "text", "encoding", "named"),
    [
        ("a.json", COCO, "utf-8", "COCO"),
        ("a.json", COCO, "utf-16", "COCO"),
        ("annotations/instances_default.json", COCO, "utf-8", "COCO"),
        ("a.xml", "<annotations>\n<version>1.1</version></annotations>", "utf-8", "CVAT"),
        ("a.xml", "<annotation><object><bndbox></bndbox></object></annotation>", "utf-8", "Pascal VOC"),
        ("a.csv", 'video,videoLabels\na.mp4,"[{""timelinelabels"": []}]"', "utf-8", "Label Studio CSV"),
    ],
)
def test_an_unread_format_is_refused_by_name(tmp_path, name, text, encoding, named):
    file = tmp_path / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(text, encoding=encoding)
    for path in (file, tmp_path):
        with pytest.raises(ActsureError, match=f"is a {named}.*The exports that are read are BORIS's"):
            read(path)


def test_class_folders_are_read_beside_an_unread_format(tmp_path):
    write(tmp_path / "boxes.json", COCO)
    for label in ("rest", "swim"):
        (tmp_path / label).mkdir()
        (tmp_path / label / "a.mp4").touch()
    assert read(tmp_path).classes == ("rest", "swim")


@pytest.mark.parametrize(
    "data",
    [
        "boris_project/study.boris",
        "boris_two_videos_one_name/exports",
        "elan_tab_export/export.txt",
        "label_studio_spaces/export.json",
    ],
)
def test_users_files(data):
    path = shared(f"data/user_files/{data}")
    expected = json.loads((path.parent / "expected.json").read_text())
    tiers = (expected["tier"],) if "tier" in expected else ()
    found = spans(read(path, videos=path.parent / "videos", tiers=tiers))
    assert [[name, label, start, end] for name in found for start, end, label in found[name]] == expected["spans"]
