"""Tables as people and other programs write them."""

from datetime import time, timedelta

import numpy as np
import openpyxl
import pytest

import actsure
from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_dataset

SPANS = [("a", "x", 3, 12), ("a", "y", 30, 45)]


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        np.save(f"{name}.npy", np.zeros((60, 2)))


@pytest.fixture
def table(tmp_path):
    def table(*lines, encoding="utf-8", **settings):
        (tmp_path / "t.csv").write_text("\n".join(lines), encoding=encoding)
        return read_dataset(["t.csv"], DataSettings(**settings))

    return table


def spans(dataset):
    return [(e.video.stem, i.label, i.start_seconds, i.end_seconds) for e in dataset.examples for i in e.intervals]


def labels(dataset):
    return {example.video.stem: example.labels for example in dataset.examples}


@pytest.mark.parametrize(
    "header",
    ["file,label", "Filename,Class", "path,behavior", "Video path,Behaviour", "clip,action", "recording,event"],
)
def test_usual_names_for_video_and_label(table, header):
    assert labels(table(header, "a.npy,x", "b.npy,y")) == {"a": ("x",), "b": ("y",)}


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        *(
            (header, "3,12", "30,45")
            for header in (
                "onset,offset",
                "begin,stop",
                "From,To",
                "start,stop",
                "time_start,time_end",
                "StartTime,EndTime",
                "Start (s),End (s)",
                "bout_start,bout_end",
                "t_on,t_off",
            )
        ),
        ("onset,duration", "3,9", "30,15"),
        ("start_ms,end_ms", "3000,12000", "30000,45000"),
        ("Start [min],End [min]", "0.05,0.2", "0.5,0.75"),
        ("Onset (s),Duration (ms)", "3,9000", "30,15000"),
        ("start,end", "3000 ms,12 s", "0.5 min,0:45"),
        ("start_frame,end_frame", "6,24", "60,90"),
        ("first_frame,last_frame", "6,23", "60,89"),
        ("start,duration", "3,9", "30,15"),
        ("Start (mm:ss),End", "3,0:12", "0:30,45"),
    ],
)
def test_usual_names_and_units_for_times(table, caplog, header, first, second):
    dataset = table(f"video,label,{header}", f"a.npy,x,{first}", f"a.npy,y,{second}", rows_per_second=2)
    assert (spans(dataset), dataset.problems, caplog.text) == (SPANS, (), "")


def test_frames_of_a_missing_video_need_a_rate(table):
    lines = "video,label,start_frame,end_frame", "gone.mp4,x,25,100"
    assert "their rate is not known" in table(*lines).problems[0]
    assert spans(table(*lines, annotation_frame_rate=25)) == [("gone", "x", 1, 4)]


def test_steps_take_the_same_names(table, tmp_path):
    (tmp_path / "steps.csv").write_text("file,action,onset,offset\na.npy,reach,3,12")
    [step] = table("video,label", "a.npy,x", steps="steps.csv").examples[0].steps
    assert (step.label, step.start_seconds, step.end_seconds) == ("reach", 3, 12)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("time", "09:30", "14:00"),
        ("time (s)", "3", "30"),
        ("from,to", "nest,feeder", "feeder,nest"),
        ("onset,offset", "0,60", "60,120"),  # where each clip was cut from
        ("start_time,end_time", "2024-01-02 09:30,2024-01-02 09:31", "2024-01-02 10:30,2024-01-02 10:31"),
        ("anfang,schluss", "3,12", "30,45"),
        ("quand", "0:03", "0:30"),
        ("inicio,fin", "0,12", "0,45"),
        ("segment", "3-12", "30 – 45"),
        ("interval", "0:03-0:12", "0:30-0:45"),
        ("time,duration", "0:09,4", "0:14,5"),
    ],
)
def test_clips_stay_clips_and_columns_like_times_are_named(table, caplog, header, first, second):
    dataset = table(f"video,label,{header}", f"a.npy,x,{first}", f"b.npy,y,{second}")
    assert (labels(dataset), spans(dataset), dataset.problems) == ({"a": ("x",), "b": ("y",)}, [], ())
    assert all(f"'{name}'" in caplog.text for name in header.split(","))


def test_start_and_end_outrank_other_names(table, caplog):
    dataset = table("file,video,class,label,onset,offset,start,end", "b.npy,a.npy,z,x,1,2,3,12")
    assert spans(dataset) == SPANS[:1]
    assert "Ignored: 'onset', 'offset'" in caplog.text


def test_a_time_that_differs_within_an_action_gives_point_events(table, caplog):
    assert spans(table("video,label,time", "a.npy,x,3", "a.npy,x,30")) == [("a", "x", 2.5, 3.5), ("a", "x", 29.5, 30.5)]
    assert "'time' is read as the moment of a point event" in caplog.text


def test_a_time_with_a_duration_starts_an_action(table, caplog):
    assert spans(table("video,label,time,duration", "a.npy,x,3,9", "a.npy,y,30,15")) == SPANS
    assert "'time' is read as the start" in caplog.text


def test_other_columns_of_clips_pass_without_a_warning(table, caplog):
    dataset = table("video,label,first,last,h,w,day", "a.npy,x,A,B,480,640,2024-01", "b.npy,y,C,D,480,640,2024-02")
    assert (labels(dataset), caplog.text) == ({"a": ("x",), "b": ("y",)}, "")


@pytest.mark.parametrize(("unit", "times"), [("mm.ss", "0.10,0.45"), ("min.sec", "1.3,2.15"), ("mmss", "0010,0045")])
def test_minutes_and_seconds_without_a_colon_are_not_taken_for_seconds(table, unit, times):
    dataset = table(f"video,label,Start ({unit}),End ({unit})", f"a.npy,x,{times}")
    assert (spans(dataset), "Write it with a colon" in dataset.problems[0]) == ([], True)


@pytest.mark.parametrize(("unit", "start", "end"), [("mm:ss", 1445, 1500), ("hh:mm:ss", 86_700, 90_000)])
def test_the_header_settles_what_excel_took_for_hours(table, unit, start, end):
    dataset = table(f"video,label,Start ({unit}),End ({unit})", "gone.npy,x,24:05:00,25:00:00")
    assert spans(dataset) == [("gone", "x", start, end)]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["video,label,start_min,start_sec,end_min,end_sec", "a.npy,x,0,30,0,45"], "two parts of one time"),
        (["video,label,time,status", "a.npy,x,3,START", "a.npy,x,12,STOP"], "as the column 'status' shows"),
        (["video,frame,swim,rest", "a.npy,0,1,0", "a.npy,1,0,1"], "in a file named after the video"),
        (["file,swim,rest", "a.npy,1,0", "b.npy,0,1"], "a row for each video and label"),
    ],
)
def test_layouts_that_are_not_read_are_refused_with_their_cause(table, lines, cause):
    with pytest.raises(actsure.ActsureError, match=cause):
        table(*lines)


def test_the_same_times_in_minutes_and_in_seconds(table):
    lines = "video,label,start_s,end_s,start_min,end_min", "a.npy,x,3,12,0.05,0.2", "a.npy,y,30,45,0.5,0.75"
    assert spans(table(*lines)) == SPANS


def test_a_note_on_a_recording_with_no_label_is_shown(table, caplog):
    table("video,label,start,end,note", "a.npy,x,3,12,clear", "b.npy,,,,")
    assert not caplog.text
    table("video,label,start,end,note", "a.npy,x,3,12,clear", "", "b.npy,,,,to do")
    assert "first row 4 ('to do')" in caplog.text


def test_a_split_under_another_name_is_not_ignored_in_silence(table, caplog):
    table("video,label,subset", "a.npy,x,train", "b.npy,y,test")
    assert "'subset' is ignored. To use it, name it 'split'" in caplog.text


def test_two_columns_of_labels_are_refused(table):
    with pytest.raises(actsure.ActsureError, match="'class' or 'behaviour' could hold the labels"):
        table("video,class,behaviour", "a.npy,x,y")


def test_minutes_that_excel_took_for_hours(table):
    assert spans(table("video,label,start,end", "a.npy,x,23:55,24:05:00")) == [("a", "x", 1435, 1445)]
    assert spans(table("video,label,start,end", "a.npy,x,23:55:00,24:05:00")) == [("a", "x", 86_100, 86_700)]
    assert "Excel stores a typed 24:05" in table("video,label,start,end", "a.npy,x,24:05:00,25:00:00").problems[0]


def test_minutes_that_excel_took_for_hours_in_a_workbook():
    book = openpyxl.Workbook()
    book.active.append(["video", "label", "start", "end"])
    book.active.append(["a.npy", "x", time(23, 55), timedelta(hours=24, minutes=5)])
    book.active["C2"].number_format, book.active["D2"].number_format = "h:mm", "[h]:mm:ss"
    book.save("t.xlsx")
    assert spans(read_dataset(["t.xlsx"], DataSettings())) == [("a", "x", 1435, 1445)]


@pytest.mark.parametrize("other", ["sit_down", "sit-down", "sit down.", "ｓｉｔ down"])
def test_labels_that_look_alike_are_reported(table, other):
    [problem] = table("video,label", "a,sit down", f"b,{other}", "c,1.5", "d,15", "e,-1", "f,1").problems
    assert f"row 3: the labels 'sit down' and '{other}' look alike" in problem


def test_a_group_in_wide_letters_is_the_same_group(table):
    assert {example.group for example in table("video,label,group", "a,x,anna", "b,y,ａｎｎａ").examples} == {"anna"}


def test_unknown_in_brackets_is_no_class(table):
    dataset = table("video,label", "a.npy,x", "b.npy,[unknown]")
    assert (dataset.classes, [example.unknown for example in dataset.examples]) == (("x",), [False, True])
    assert spans(table("video,label,start,end", "a.npy,[Unknown],1,2")) == [("a", None, 1, 2)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_excels_encodings(table, encoding):
    assert table("video;label", "a.npy;café", "b.npy;Sprünge", encoding=encoding).classes == ("Sprünge", "café")


def test_only_a_timed_table_lists_a_recording_with_no_label(table):
    dataset = table("video,label,start,end", "a.npy,x,3,12", "b.npy,,,")
    assert (labels(dataset), dataset.problems) == ({"a": ("x",), "b": ()}, ())
    assert "no label" in table("video,label,start,end", "a.npy,x,,", "b.npy,,,").problems[0]
    assert "no label" in table("video,label,start,end", "a.npy,x,3,12", "Scored in May").problems[0]


def test_a_recording_in_which_nothing_happens_is_learnt_and_scored(tmp_path):
    random = np.random.default_rng(0)
    rows = []
    for number in range(8):
        np.save(f"{number}.npy", random.normal(size=(30, 2)) / 10 + np.eye(2)[number % 2])
        rows.append(f"{number}.npy,swim,0,30" if number % 2 else f"{number}.npy,,,")
    for name, listed in (("train", rows[:6]), ("quiet", rows[6:7]), ("wrong", ["7.npy,,,"])):
        (tmp_path / f"{name}.csv").write_text("\n".join(["video,label,start,end", *listed]))
    model = actsure.train("train.csv", reject_rate=0)  # all its background is in the recordings with no label
    assert actsure.evaluate(model, "quiet.csv").frame_accuracy == 1
    assert actsure.evaluate(model, "wrong.csv").frame_accuracy == 0


@pytest.mark.parametrize(
    "lines",
    [
        ["video;label;t0;t1", "a.npy;x;3;12", "a.npy;y;30;45"],
        ["video,label,t1,t2", "a.npy,x,3,12", "a.npy,y,30,45"],
        ["video,label,In,Out", "a.npy,x,3,12", "a.npy,y,30,45"],
        ["video,label,start,end,unit", "a.npy,x,0.05,0.2,Minutes", "a.npy,y,60,90,frames"],
        ["video,label,onset,duration,time_units", "a.npy,x,3000,9000,ms", "a.npy,y,30000,15000,"],
        ["video,label,start,end,unit,fps", "a.npy,x,30,120,frame,10", "a.npy,y,0.5,0.75,min,10"],
        ["video,label,start,end,unit", "a.npy,x,3,12,ward 2", "a.npy,y,30,45,ICU"],
        ["video,label,start,end", ",,(min),(min)", "a.npy,x,0.05,0.2", "a.npy,y,0.5,0.75"],
    ],
)
def test_units_and_short_names_of_times(table, caplog, lines):
    dataset = table(*lines, rows_per_second=2)
    assert (spans(dataset), dataset.problems, caplog.text) == (SPANS, (), "")


def test_a_unit_that_is_not_known_is_not_taken_for_seconds(table):
    dataset = table("video,label,start,end,unit", "a.npy,x,3,12,s", "a.npy,y,30,45,ticks")
    assert spans(dataset) == SPANS[:1] and "its unit is 'ticks'" in dataset.problems[0]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["video,label,anfang,schluss", "a.npy,x,3,12", "a.npy,y,30,45"], "'anfang' and 'schluss' seem to say when"),
        (["video,label,quand", "a.npy,x,3-12", "a.npy,y,30-45"], "'quand' seem to say when"),
        (["video,label,time,duration,what", "a.npy,x,3,9,start", "a.npy,x,12,0,stop"], "column 'what' shows"),
    ],
)
def test_times_that_would_be_lost_stop_the_reading(table, lines, cause):
    with pytest.raises(actsure.ActsureError, match=cause):
        table(*lines)


@pytest.mark.parametrize("column", ["subject", "group"])
def test_subjects_and_groups_that_look_alike_are_named(table, caplog, column):
    table(f"video,label,{column}", "a.npy,x,rat_a", "b.npy,y,Rat A")
    assert f"the {column}s 'Rat A' and 'rat_a' look alike" in caplog.text


def test_r_writes_na_for_nothing(table):
    rows = "a.npy,x,3,12,NA,NA", "a.npy,y,30,45,NA,NA", "b.npy,NA,NA,NA,NA,NA"
    dataset = table("video,label,start,end,subject,group", *rows)
    assert (spans(dataset), dataset.problems) == (SPANS, ())
    assert [(each.labels, each.group, each.subjects) for each in dataset.examples] == [
        (("x", "y"), None, ()),
        ((), None, ()),
    ]


def test_na_is_a_name_where_nothing_else_shows_that_r_wrote_the_table(table):
    dataset = table("video,label,subject", "a.npy,NA,NA", "b.npy,y,JB")
    assert [(each.labels, each.subjects) for each in dataset.examples] == [(("NA",), ("NA",)), (("y",), ("JB",))]


def test_a_unit_may_stand_above_the_header(table):
    assert spans(table(",,Time (ms),", "video,label,start,end", "a.npy,x,3000,12000", "a.npy,y,30000,45000")) == SPANS


def test_a_title_with_a_value_gives_no_unit(table):
    assert spans(table("Time (min),1", "video,label,start,end", "a.npy,x,3,12", "a.npy,y,30,45")) == SPANS


def test_minutes_seconds_and_frames_are_not_read_as_hours(table):
    header = "video,label,Start (mm:ss:ff),End (mm:ss:ff)"
    assert spans(table(header, "a.npy,x,00:03.00,00:12.00", "a.npy,y,00:30.00,00:45.00")) == SPANS
    dataset = table(header, "a.npy,x,00:00:10,00:00:20")
    assert (spans(dataset), "may be frames or hundredths" in dataset.problems[0]) == ([], True)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["video,label,start,end", "a.npy,x,1.15741E-05,0.000138889"], "fractions of a day"),
        (["video,label,start,duration_ms", "a.npy,x,3,9000"], "'duration_ms' has a unit, and 'start' has none"),
        (["video,label,Start (min),End", "a.npy,x,0.5,1"], "has a unit, and 'end' has none"),
    ],
)
def test_times_whose_unit_is_in_doubt_are_refused_with_the_cause(table, lines, cause):
    with pytest.raises(actsure.ActsureError, match=cause):
        table(*lines)
