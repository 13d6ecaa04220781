import json
import lzma

import numpy as np
import pympi
import pytest

from actsure.core.errors import ActsureError
from actsure.core.settings.groups import DataSettings
from actsure.io.annotations import elan
from actsure.io.check import check_dataset
from actsure.io.dataset import Counts
from actsure.io.formats import read_dataset
from tests.shared import shared
from tests.videos import write_video

OLD = "Observation id,Media file,Total length,Behavior,Behavior type,Start (s),Stop (s)"


def write(file, *lines):
    file.write_text("\n".join(lines), encoding="utf-8")
    return file


def video(file, seconds):
    write_video(file, np.zeros((seconds * 2, 16, 16, 3), np.uint8), fps=2)


def read(path, **settings):
    return read_dataset([path], DataSettings(**settings))


def spans(dataset):
    return {
        example.video.name: [(each.start_seconds, each.end_seconds, each.label) for each in example.intervals]
        for example in dataset.examples
    }


def test_a_point_in_a_plain_table(tmp_path):
    table = write(tmp_path / "t.csv", "video,label,start,end", "a.mp4,peck,5,5", "a.mp4,peck,0.5,0.5")
    assert spans(read(table, point_seconds=2)) == {"a.mp4": [(0, 1.5, "peck"), (4, 6, "peck")]}


def test_boris_9_counts_times_across_files_and_ignores_a_studys_columns(tmp_path):
    observation = "o,player #1:C:/a.mp4;C:/b.mp4;C:/c.mp4|player #2:C:/z.mp4,100,10.000;20.000;5.000|35.000,noon,x,y"
    events = ["ann,run,START,108,Not found", "bob,run,START,111,C:/c.mp4", "ann,run,STOP,112,C:/b.mp4"]
    events += ["bob,run,STOP,113,C:/b.mp4", "ann,peck,POINT,115,C:/b.mp4", "ann,sit,START,116,C:/b.mp4"]
    table = write(
        tmp_path / "t.csv",
        "Observation id,Source,Time offset (s),Media duration (s),time,video,label,"
        "Subject,Behavior,Behavior type,Time,Media file name",
        *(f"{observation},{event}" for event in events),
    )
    for name in "abc":
        (tmp_path / f"{name}.mp4").touch()
    dataset = read(table)
    assert spans(dataset) == {
        "a.mp4": [(8, 10, "run")],
        "b.mp4": [(0, 2, "run"), (1, 3, "run"), (4.5, 5.5, "peck")],
        "c.mp4": [],
    }
    assert dataset.counts == Counts(3, 3, 4)
    assert len({example.group for example in dataset.examples} - {None}) == 1
    assert dataset.problems == (f"{table}, row 7 is left out: 'sit' has a START at 116 s but no STOP. Add one.",)


def test_old_boris_takes_lengths_from_the_videos(tmp_path):
    def table(total):
        return write(tmp_path / "t.csv", OLD, f"o,/x/b.mp4,{total},sit,STATE,5,6", f"o,/x/a.mp4,{total},run,STATE,1,2")

    assert "needs the length of" in read(table(7)).problems[0]
    video(tmp_path / "a.mp4", 4)
    video(tmp_path / "b.mp4", 3)
    assert spans(read(table(7))) == {"a.mp4": [(1, 2, "run")], "b.mp4": [(1, 2, "sit")]}
    assert spans(read(table(60))) == {}


def test_boris_finds_no_file_for_a_time_with_an_offset(tmp_path):
    header = "Source,Time offset (s),Media duration (s),Behavior,Behavior type,Start (s),Stop (s),Media file name"
    table = write(tmp_path / "t.csv", header, "player #1:a.mp4,3600.000,60.000,run,STATE,3601.500,3603.000,Not found")
    assert spans(read(table)) == {"a.mp4": [(1.5, 3, "run")]}


@pytest.mark.parametrize(
    "text",
    [
        "Time;Media file path;Subject;Behavior;Status\n1.800;a.mp4;zoé;run;START\n8.125;a.mp4;zoé;run;STOP",
        "Time\tMedia file path\tBehavior\tStatus\n1,800\ta.mp4\trun\tSTART\n8,125\ta.mp4\trun\tSTOP",
        "Time,Media file path,Subject,Behavior,Status\n1.8,a.mp4,zoe\u0301,run,start\n8.125,a.mp4,zoé,run,ＳＴＯＰ",
        "Media file,Behavior,Behavior type,Start （s）,Stop （s）\na.mp4,run,STATE,1.8,8.125",
        "Time,Media file path,Time offset (s),Behavior,Status\ns,,s,,\n1.8,a.mp4,0,run,START\n8.125,a.mp4,0,run,STOP",
    ],
)
def test_saved_forms_of_boris_read_alike(tmp_path, text):
    assert spans(read(write(tmp_path / "t.csv", text))) == {"a.mp4": [(1.8, 8.125, "run")]}


def test_boris_without_a_column_or_a_video(tmp_path):
    with pytest.raises(ActsureError, match="BORIS export, but has no column 'Behavior'"):
        read(write(tmp_path / "t.csv", "Time,Media file path,Subject,Status", "1,a.mp4,ann,POINT"))
    dataset = read(write(tmp_path / "t.csv", OLD, "o,LIVE,NA,run,STATE,1,2"))
    assert dataset.counts == Counts(0, 1, 1)
    assert "names no media file" in dataset.problems[0]


def test_check_names_each_bad_row(tmp_path):
    video(tmp_path / "a.mp4", 4)
    rows = ["o,a.mp4,4,run,STATE,3,2", "o,a.mp4,4,sit,STATE,9,10", "o,a.mp4,4,fly,STATE,1,8"]
    rows.append("p,b.mp4,4,run,STATE,0:01,0:02.5")
    problems = check_dataset([write(tmp_path / "t.csv", OLD, *rows)], DataSettings()).problems
    parts = [("row 2", "from 3 s to 2 s"), ("row 4", "until 8 s"), ("row 3", "starts at 9 s"), ("row 5", "b.mp4")]
    for problem, (row, cause) in zip(problems, parts, strict=True):
        assert row in problem and cause in problem


def eaf(file, name="my%20clip.mp4"):
    document = pympi.Eaf()
    document.add_linked_file("file:///elsewhere/sound.wav")
    document.add_linked_file(f"file:///elsewhere/{name}", mimetype="video/mp4", time_origin=500)
    document.add_annotation("default", 1000, 2000, "hello")
    document.add_tier("kind", parent="default")
    document.add_ref_annotation("kind", "default", 1500, "wave")
    document.to_file(file)
    return file


def test_elan_tiers_offset_and_a_folder(tmp_path):
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos/my clip.mp4").touch()
    eaf(tmp_path / "a.eaf")
    write(tmp_path / "b.csv", OLD, "o,b.mp4,4,run,STATE,1,2")
    for tiers in ((), ("knid",)):
        with pytest.raises(ActsureError, match=r"default \(1\), kind \(1\)"):
            read(tmp_path, tiers=tiers)
    dataset = read(tmp_path, tiers="kind")
    assert spans(dataset) == {"my clip.mp4": [(1.5, 2.5, "wave")], "b.mp4": [(1, 2, "run")]}
    assert dataset.examples[0].video == tmp_path / "videos/my clip.mp4"


def test_elan_limits(tmp_path, monkeypatch):
    file = tmp_path / "a.eaf"
    file.write_text('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', encoding="utf-16")
    with pytest.raises(ActsureError, match="DOCTYPE"):
        read(file)
    monkeypatch.setattr(elan, "MAX_BYTES", 10)
    with pytest.raises(ActsureError, match="limit"):
        read(file)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<HEADER", '<HEADER TIME_UNITS="PAL-frames"', "counts time in 'PAL-frames'"),
        ("</TIME_ORDER>", "</TIME>", r"mismatched tag: line \d+"),
        ("TIER_ID=", "NAME=", "it lacks 'TIER_ID'"),
    ],
)
def test_a_faulty_elan_file_is_explained(tmp_path, old, new, message):
    file = eaf(tmp_path / "a.eaf")
    write(file, file.read_text("utf-8").replace(old, new))
    with pytest.raises(ActsureError, match=message):
        read(file, tiers="kind")


VALUE = {"ranges": [{"start": 25, "end": 48}], "timelinelabels": ["run"]}
DONE = {"result": [{"value": VALUE}]}
DATA = {"video": "/data/upload/1/0a1b2c3d-a.mp4"}


@pytest.mark.parametrize(
    "export",
    [
        [
            {"data": DATA, "annotations": [DONE]},
            {"data": {"video": "b.mp4"}, "annotations": [DONE | {"was_cancelled": True}]},
        ],
        [{"video": "/data/local-files/?d=x/a.mp4", "videoLabels": [VALUE]}],
    ],
)
def test_label_studio_never_takes_a_rate_in_silence(tmp_path, caplog, export):
    (tmp_path / "a.mp4").touch()
    file = write(tmp_path / "a.json", json.dumps(export))
    assert spans(read(file, annotation_frame_rate=12)) == {"a.mp4": [(2, 4, "run")]}
    assert "default, 24" not in caplog.text
    assert spans(read(file)) == {"a.mp4": [(1, 2, "run")]}
    assert "default, 24" in caplog.text


@pytest.mark.parametrize("rate", [8, "8.0", 0.125])
def test_label_studio_prefers_the_files_rate(tmp_path, rate):
    project = {"label_config": '<View><Video value="$video" frameRate="$fps"/></View>'}
    export = {"annotation": DONE, "project": project, "task": {"data": DATA | {"fps": rate}}}
    file = write(tmp_path / "a.json", json.dumps(export))
    assert spans(read(file, annotation_frame_rate=12)) == {"a.mp4": [(3, 6, "run")]}


def label_studio(tmp_path, value):
    export = [{"data": DATA, "annotations": [{"result": [{"value": value}]}]}]
    return read(write(tmp_path / "a.json", json.dumps(export)))


def test_unseen_characters_make_no_new_class(tmp_path):
    dataset = label_studio(tmp_path, VALUE | {"timelinelabels": ["run", "run\u200b", "run\0"]})
    assert spans(dataset) == {"a.mp4": [(1, 2, "run")]}
    assert "'run\\x00' holds a control character" in dataset.problems[0]


def test_label_studio_limits(tmp_path):
    with pytest.raises(ActsureError, match="limit of 5,000,000 objects and lists"):
        read(write(tmp_path / "a.json", '[{"from_name": 1}' + ",[]" * 5_000_000 + "]"))
    with pytest.raises(ActsureError, match="limit of 1,000,000 intervals"):
        label_studio(tmp_path, {"ranges": VALUE["ranges"] * 1001, "timelinelabels": ["run"] * 1000})


@pytest.mark.parametrize(
    ("name", "counts", "first"),
    [
        ("boris_aggregated.tsv", Counts(2, 2, 18), (1.8, 8.125, "s")),
        ("boris_tabular.csv", Counts(1, 1, 4), (3.3, 7.75, "s")),
        ("boris_tabular_mice.csv", Counts(1, 2, 17), (17.075, 22.1, "interact")),
        ("boris_tabular_overlapping.csv", Counts(1, 2, 3), (9.955, 11.256, "mm")),
        ("label_studio_annotation.json", Counts(1, 2, 2), (0, 0.4, "Car")),
    ],
)
def test_real_files(name, counts, first):
    dataset = read(shared(f"data/annotations/{name}"))
    assert dataset.counts == counts
    assert next(iter(spans(dataset).values()))[0] == first


def test_real_elan_file(tmp_path):
    (tmp_path / "a.eaf").write_bytes(lzma.decompress(shared("data/annotations/elan_sample.eaf.xz").read_bytes()))
    dataset = read(tmp_path / "a.eaf", tiers="gestures")
    assert (dataset.counts, len(dataset.examples[0].intervals), dataset.problems) == (Counts(1, 4, 1197), 1197, ())
