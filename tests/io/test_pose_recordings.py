import os
import time
from pathlib import Path

import numpy as np
import pytest

from actsure.analysis.evaluation.prediction_file import match_timelines
from actsure.analysis.evaluation.subjects import pair_subjects
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.results import Timeline
from actsure.core.settings.groups import DataSettings, Rates
from actsure.features.inputs import as_recordings
from actsure.io.check import check_dataset
from actsure.io.formats import read_dataset
from actsure.io.paths import find_inputs
from actsure.io.poses import pose_file_of, pose_rate, read_poses, video_of
from actsure.io.subjects import as_groups
from tests.pose_files import instances_of, walkers, write_csv, write_h5, write_slp
from tests.videos import write_video

RUN = "DLC_resnet50_ratMay1shuffle1_500"
PAIR = ("individual1", "individual2")


def poses(path, individuals=PAIR, **backend):
    points = walkers(individuals=len(individuals))
    if path.suffix == ".slp":
        return write_slp(path, instances_of(points), individuals, **backend)
    return (write_csv if path.suffix == ".csv" else write_h5)(path, points, individuals)


def touch(path):
    path.parent.mkdir(exist_ok=True)
    path.touch()
    return path


def labels(folder, *rows, header="video,label,start,end"):
    (folder / "labels.csv").write_text("\n".join([header, *rows]))
    return folder / "labels.csv"


def read(path, **settings):
    return read_dataset([path], DataSettings(**settings))


@pytest.mark.parametrize("stem", ["m1", "day.1_DLC_test"])
@pytest.mark.parametrize(
    "name",
    [
        *("{}.csv", f"{{}}{RUN}_el_filtered.csv", "{}_DLC_3D.h5", "{}_pose_est_v5.h5"),
        *("{}.mp4.predictions.slp", "labels.v001.000_{}.analysis.h5", "named_inside.slp"),
    ],
)
def test_a_video_and_its_pose_file_find_each_other(tmp_path, stem, name):
    file = poses(tmp_path / name.format(stem), video=f"C:\\films\\{stem}.mp4")
    table = labels(tmp_path, f"{stem}.mp4,run,0,1")
    assert [each.video for each in read(table).examples] == [file]
    assert (find_inputs([tmp_path]), video_of(file)) == ([str(file)], None)
    video, other = touch(tmp_path / f"{stem}.mp4"), touch(tmp_path / f"{stem}1.mp4")
    assert (pose_file_of(video), video_of(file), pose_file_of(other)) == (file, video, None)
    assert find_inputs([tmp_path]) == [str(video), str(other)]
    assert [each.video for each in read(table).examples] == [video]
    assert video_of(tmp_path / f"{stem}.npy") == video


def test_one_tracking_is_one_file_and_two_are_named(tmp_path):
    for ending in ("_el.csv", "_el.h5", "_el_filtered.csv", "_el_filtered.h5"):
        best = poses(tmp_path / f"m1{RUN}{ending}")
    touch(tmp_path / f"m1{RUN}_el_labeled.mp4")
    (tmp_path / "m1.csv").write_text("start,end,label\n0,1,run\n")
    assert find_inputs([tmp_path]) == [str(best)]
    assert pose_file_of(tmp_path / "m1.mp4") == best
    other = poses(tmp_path / f"m1{RUN}0.csv")
    for call in (lambda: pose_file_of(tmp_path / "m1.mp4"), lambda: find_inputs([tmp_path])):
        with pytest.raises(ActsureError, match=f"{other.name} or {best.name}"):
            call()
    assert f"{other.name} or {best.name}" in read(labels(tmp_path, "m1.mp4,run,0,1")).problems[0]


def test_a_folder_is_listed_once_for_all_its_files(tmp_path, monkeypatch):
    files = [poses(tmp_path / f"m{number}{RUN}.csv") for number in range(9)]
    time.sleep(0.06)
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))
    assert [pose_file_of(tmp_path / f"m{number}.mp4") for number in range(9)] == files
    assert listed == [tmp_path]


def test_the_rate_is_the_videos_then_the_files_then_the_given_one(tmp_path):
    table, stating = poses(tmp_path / f"m1{RUN}.csv"), poses(tmp_path / "a.slp", video="films/b.mp4", fps=50)
    assert (pose_rate(table, 30), pose_rate(stating, 30)) == (30, 50)
    with pytest.raises(VideoError, match="--frame-rate"):
        pose_rate(table, None)
    for video in (tmp_path / "m1.mp4", touch(tmp_path / "films/b.mp4")):
        write_video(video, np.zeros((20, 32, 32, 3), np.uint8), fps=10)
    assert (pose_rate(table, 30), pose_rate(stating, 30)) == pytest.approx((10, 10))


@pytest.mark.parametrize("name", ["a.csv", "a.h5", "a.slp"])
def test_an_open_file_is_read_by_its_content_and_leads_to_no_video(tmp_path, name):
    file = poses(tmp_path / name, video=str(touch(tmp_path / "b.mp4"))).rename(tmp_path / "nameless")
    with file.open("rb") as opened, as_recordings([opened], Rates()) as [copy]:
        assert read_poses(pose_file_of(copy.video)).individuals == PAIR
        assert video_of(copy.video) is None


def test_annotators_files_and_about_find_the_pose_file(tmp_path, caplog):
    files = [poses(tmp_path / "rats" / f"{number}{RUN}_el_filtered.csv") for number in (2, 21)]
    for number in (2, 21):
        (tmp_path / "rats" / f"{number}_annot.txt").write_text(
            "Caltech Behavior Annotator - Annotation File\n\nS1:\tstart\tend\ttype\n-----\n\t1\t10\tchase\n"
        )
    (tmp_path / "about.csv").write_text("video,frame_rate,dose\n2.mp4,10,high\n21.mp4,20,low\n")
    examples = read(tmp_path / "rats", about=[tmp_path / "about.csv"]).examples
    found = {each.video: (each.intervals[0].end_seconds, each.about["dose"]) for each in examples}
    assert found == {files[0]: (1, "high"), files[1]: (0.5, "low")}
    assert not caplog.records


def test_both_names_are_one_recording(tmp_path):
    file, video = poses(tmp_path / f"m1{RUN}.csv"), touch(tmp_path / "m1.mp4")
    [example] = read(labels(tmp_path, "m1.mp4,run,0,1", f"{file.name},sit,1,2")).examples
    assert (example.video, example.labels) == (video, ("run", "sit"))
    assert match_timelines([example], [Timeline(str(file), 2, ())], Path("a.csv"))[0].video == str(file)


def test_check_reads_pose_files_in_class_folders(tmp_path):
    poses(tmp_path / "run" / f"a{RUN}.csv")
    poses(tmp_path / "run" / f"a{RUN}.h5")
    cut = poses(tmp_path / "sit" / f"b{RUN}.csv")
    cut.write_text(cut.read_text()[:-30])
    check = check_dataset([tmp_path], DataSettings(frame_rate=10))
    assert check.per_class == {"run": 1, "sit": 1}
    assert [problem.split(": ")[:2] for problem in check.problems] == [[str(cut), "its last row is not whole"]]
    with pytest.raises(ActsureError, match="is a pose file, and has no labels"):
        read(cut)


def with_subjects(folder, *rows):
    return read(labels(folder, *rows, header="video,subject,label,start,end"))


def test_each_individual_is_an_example(tmp_path):
    for name in "abc":
        poses(tmp_path / f"{name}.csv")
    rows = "a.mp4,Individual2,chase,0,1", "b.mp4,individual1,chase,0,1", "b.mp4,,huddle,1,2", "c.mp4,,huddle,0,1"
    examples = with_subjects(tmp_path, *rows).examples
    assert [(each.video.stem, each.subject, each.labels) for each in examples] == [
        ("a", "individual1", ()),
        ("a", "individual2", ("chase",)),
        ("b", "individual1", ("chase", "huddle")),
        ("b", "individual2", ("huddle",)),
        ("c", "individual1", ("huddle",)),
        ("c", "individual2", ("huddle",)),
    ]
    assert {(each.region, each.group) for each in examples} == {(None, None)}
    assert [(each.subject, each.labels) for each in as_groups(examples[:2])] == [(None, ("chase",))]
    saved = Timeline("b", 2, (), subjects=tuple(Timeline("b", 2, (), subject=name) for name in reversed(PAIR)))
    pairs, failed = pair_subjects([(each, saved) for each in examples[2:4]])
    assert {own.subject: truth.labels for truth, own in pairs} == {each.subject: each.labels for each in examples[2:4]}
    assert not failed


def test_only_names_of_the_users_own_tie_files(tmp_path):
    names = {"a": ("Ada", "track_1"), "b": ("Ada", "Bo"), "c": ("1", "2"), "d": ("track_1", "2"), "e": ("x", "y")}
    for stem, own in names.items():
        poses(tmp_path / f"{stem}.csv", own)
    examples = with_subjects(tmp_path, *(f"{stem}.csv,{own[0]},run,0,1" for stem, own in names.items())).examples
    groups = {each.video.stem: each.group or each.video for each in examples}
    assert groups["a"] == groups["b"]
    assert len(set(groups.values())) == 4


def test_a_subject_must_be_an_individual_unless_that_is_alone(tmp_path):
    poses(tmp_path / "a.csv")
    with pytest.raises(ActsureError, match=r"no individual 'resident'.*individual1, individual2"):
        with_subjects(tmp_path, "a.csv,resident,run,0,1")
    [example] = with_subjects(tmp_path, f"{poses(tmp_path / 'b.csv', PAIR[:1]).name},resident,run,0,1").examples
    assert example == Recording(tmp_path / "b.csv", ("run",), example.group, example.intervals)
    assert example.subjects == ("resident",)


def test_a_missing_pose_file_is_said_to_be_missing(tmp_path, run):
    outcome = run("train", labels(tmp_path, "m1.csv,run,0,1", "m2.csv,sit,0,1"), "--out", tmp_path / "model")
    assert (outcome.code, "m1.csv: no such file" in outcome.err) == (2, True)
