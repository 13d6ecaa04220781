"""Which video on this computer an annotation tool's path means."""

import json

import pympi
import pytest

from actsure.io.dataset import Counts
from tests.io.test_annotations import OLD, read, spans, video, write


def export(file, path, seconds, label="swim", start=1):
    return write(file, OLD, f"{file.stem},{path},{seconds},{label},STATE,{start},{start + 2}")


def places(dataset, root):
    return {each.video.relative_to(root).as_posix(): each.labels for each in dataset.examples if each.video.exists()}


@pytest.mark.parametrize("other", [8, 40])
def test_an_absent_namesake_is_not_merged(tmp_path, other):
    video(tmp_path / "cam.mov", 20)
    export(tmp_path / "north.csv", "cam.mov", 20)
    south = export(tmp_path / "south.csv", "cam.mov", other, "rest")
    dataset = read(tmp_path)
    assert spans(dataset) == {"cam.mov": [(1, 3, "swim")]}
    (problem,) = dataset.problems
    assert problem.startswith(f"{south}, row 2 is left out: its video lasts {other} s, but")


@pytest.mark.parametrize("lengths", [(20, 8), (300, 302)])
def test_namesakes_are_told_apart_by_length(tmp_path, lengths):
    for folder, seconds, label in zip("ab", lengths, ("swim", "rest"), strict=True):
        (tmp_path / folder).mkdir()
        video(tmp_path / folder / "cam.mov", seconds)
        export(tmp_path / f"{label}.csv", "D:/study/cam.mov", seconds, label)
    dataset = read(tmp_path)
    assert (places(dataset, tmp_path), dataset.problems) == ({"a/cam.mov": ("swim",), "b/cam.mov": ("rest",)}, ())
    (tmp_path / "b/cam.mov").unlink()
    assert places(read(tmp_path), tmp_path) == {"a/cam.mov": ("swim",)}


def test_boris_9_states_the_length_too(tmp_path):
    video(tmp_path / "cam.mov", 20)
    header = "Observation id,Source,Media duration (s),Behavior,Behavior type,Start (s),Stop (s),Media file name"
    rows = ["n,player #1:cam.mov,20.000,swim,STATE,1,3,cam.mov", "s,player #1:cam.mov,8.000,rest,STATE,4,5,cam.mov"]
    assert spans(read(write(tmp_path / "t.csv", header, *rows))) == {"cam.mov": [(1, 3, "swim")]}


def test_a_shortened_copy_is_read_with_a_warning(tmp_path, caplog):
    video(tmp_path / "cam.mov", 8)
    assert spans(read(export(tmp_path / "t.csv", "cam.mov", 600))) == {"cam.mov": [(1, 3, "swim")]}
    assert "lasts 600 s" in caplog.text


def test_a_total_that_holds_the_offset_is_no_length(tmp_path):
    video(tmp_path / "cam.mov", 8)
    export(tmp_path / "a.csv", "cam.mov", 8)
    rows = ["104,cam.mov,106,rest,START", "106,cam.mov,106,rest,STOP"]
    write(tmp_path / "b.csv", "Time offset (s),100", "Time,Media file path,Total length,Behavior,Status", *rows)
    assert spans(read(tmp_path)) == {"cam.mov": [(1, 3, "swim"), (4, 6, "rest")]}


@pytest.mark.parametrize(
    ("first", "second", "seconds", "warns"),
    [
        ("/Volumes/disk/trials", r"D:\coder\Downloads", 10, False),
        ("C:/Users/a", "C:/Users/b", 10, False),
        ("/Volumes/disk/trials", "D:/trials", "NA", True),
        ("D:/raw", "D:/done", 10, True),
    ],
)
def test_one_video_under_two_coders_paths(tmp_path, caplog, first, second, seconds, warns):
    video(tmp_path / "tank.mov", 10)
    export(tmp_path / "a.csv", f"{first}/tank.mov", seconds)
    export(tmp_path / "b.csv", f"{second}/tank.mov", seconds, "rest", 4)
    dataset = read(tmp_path)
    assert spans(dataset) == {"tank.mov": [(1, 3, "swim"), (4, 6, "rest")]}
    assert (dataset.counts, dataset.problems) == (Counts(1, 2, 2), ())
    assert ("are read as one video" in caplog.text) == warns


def test_a_neighbouring_folders_video_of_the_same_length_does_not_stand_in(tmp_path):
    (tmp_path / "day1").mkdir()
    video(tmp_path / "day1/cam.mov", 10)
    export(tmp_path / "a.csv", "D:/study/day1/cam.mov", 10)
    export(tmp_path / "b.csv", "D:/study/day2/cam.mov", 10, "rest")
    dataset = read(tmp_path)
    assert places(dataset, tmp_path) == {"day1/cam.mov": ("swim",)}
    assert "D:/study/day2/cam.mov is not in" in dataset.problems[0]


@pytest.mark.parametrize(("second", "found"), [("D:/coder", {"tank.mov": ("swim", "rest")}), ("Volumes/disk/b", {})])
def test_elan_files_of_two_coders(tmp_path, second, found):
    (tmp_path / "tank.mov").touch()
    for number, (folder, label) in enumerate([("Volumes/disk/a", "swim"), (second, "rest")]):
        document = pympi.Eaf()
        document.add_linked_file(f"file:///{folder}/tank.mov", mimetype="video/quicktime")
        document.add_annotation("default", 1000 * number, 3000, label)
        document.to_file(tmp_path / f"{number}.eaf")
    assert places(read(tmp_path), tmp_path) == found


def uploads(folder, *names):
    result = [{"value": {"ranges": [{"start": 25, "end": 84}], "timelinelabels": ["swim"]}}]
    tasks = [
        {"data": {"video": f"/data/upload/1/0a1b2c3{number}-{name}"}, "annotations": [{"result": result}]}
        for number, name in enumerate(names)
    ]
    return write(folder / "export.json", json.dumps(tasks))


@pytest.mark.parametrize(
    ("original", "uploaded"),
    [("Video 1.mp4", "Video_1.mp4"), ("cage 1 (é).avi", "cage_1_%C3%A9.avi"), ("a_b, c's.mov", "a_b_cs.mov")],
)
def test_label_studio_renames_uploads(tmp_path, caplog, original, uploaded):
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos" / original).touch()
    file = uploads(tmp_path, uploaded)
    assert spans(read(file)) == {original: [(1, 3.5, "swim")]}
    assert "25 if the project was made from Label Studio's video template" in caplog.text
    assert spans(read(file, annotation_frame_rate=25)) == {original: [(0.96, 3.36, "swim")]}


def test_an_upload_with_two_possible_originals_is_reported(tmp_path):
    for name in ("a 1.mp4", "a (1).mp4"):
        (tmp_path / name).touch()
    dataset = read(uploads(tmp_path, "a_1.mp4"))
    assert places(dataset, tmp_path) == {}
    assert "could be a (1).mp4 or a 1.mp4" in dataset.problems[0]


def test_two_uploads_of_one_name_are_not_joined_in_silence(tmp_path, caplog):
    (tmp_path / "a.mp4").touch()
    assert read(uploads(tmp_path, "a.mp4", "a.mp4")).counts.videos == 1
    assert "are read as one video" in caplog.text
