"""Other tools' formats, each the same two bouts in one recording of 2 rows a second."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from actsure import ActsureError
from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_dataset

BOUTS = [("cage", "dig", 1, 2.5), ("cage", "eat", 3, 4)]
LABELS = ["", "", "dig", "dig", "dig", "", "eat", "eat"]
EVENTS = [("1", "dig", "start"), ("2.5", "dig", "stop"), ("3", "eat", "start"), ("4", "eat", "stop")]
ETHOVISION = [
    ["Number of header lines:", "6"],
    ["Start time", "01/02/2025 00:00:00.500"],
    ["Video file", r"C:\lab\cage.avi"],
    ["Video start time", "31/01/2025 23:59:59.500"],
]
BENTO = [["Bento annotation file"], [r"Movie file(s): C:\lab\cage.seq C:\lab\top.seq"], ["Annotation framerate: 4.0"]]
TIMES = ["Start", "Stop", "Duration"]
CALTECH = [["Caltech Behavior Annotator - Annotation File"], ["other", "o"], ["S1:", "start", "end", "type"], ["-----"]]
FILES = {
    "observer": [
        ["Time_Relative_hmsf", "Observation", "Behavior", "Event_Type"],
        *([f"00:00:0{time}", "cage", label, f"State {kind}"] for time, label, kind in EVENTS),
    ],
    "observer without stops": [
        ["Time_Relative_sf", "Duration_sf", "Observation", "Behavior", "Event_Type"],
        ["1", "1.5", "cage", "dig", "State start"],
        ["3", "1", "cage", "eat", "State start"],
    ],
    "observer with milliseconds apart": [
        ["Time_Relative_hms", "Time_Relative_f", "Observation", "Behavior", "Event_Type"],
        *([f"00:00:0{time[0]}", "500" if "." in time else "0", "cage", x, f"State {kind}"] for time, x, kind in EVENTS),
    ],
    "ethovision log": [
        *ETHOVISION,
        ["Trial time", "Recording time", "Behavior", "Event"],
        ["s", "s", "", ""],
        *([str(float(time) - 1), "0", label, f"state {kind}"] for time, label, kind in EVENTS),
    ],
    "ethovision raw": [
        *ETHOVISION,
        ["Trial time", "Recording time", "Velocity", "In zone(Nest)", "dig(Start-stop)", "eat", "Result 1"],
        ["s", "s", "cm/s", "", "", "", ""],
        *(
            [str(i / 2), "0", "1", "1", *("01"[each == x] for x in ("dig", "eat")), "1"]
            for i, each in enumerate(LABELS[2:])
        ),
    ],
    "solomon": [["Time", "Place", "Behaviour"], *([str(i / 2), "nest", each] for i, each in enumerate(LABELS))],
    "solomon, own category": [["Time", "Doing"], *([str(i / 2), each] for i, each in enumerate(LABELS))],
    "a label a frame": [["file", "frame", "label"], *(["cage.npy", str(i), each] for i, each in enumerate(LABELS))],
    "solomon in ms": [["Time (ms)", "Behaviour"], *([str(500 * i), each] for i, each in enumerate(LABELS))],
    "solomon through R": [["Time", "Behaviour"], *([str(i / 2), each or "NA"] for i, each in enumerate(LABELS))],
    "a column of units": [["time", "label", "unit"], *([str(i), each, "frames"] for i, each in enumerate(LABELS))],
    "a column of rates": [
        ["frame", "label", "fps"],
        *([str(i), LABELS[i // 2], "4"] for i in range(2 * len(LABELS))),
    ],
    "caltech": [*CALTECH, ["", "1", "2", "other"], ["", "3", "5", "dig"], ["", "7", "8", "eat"]],
    "bento in seconds": [
        *BENTO,
        ["Ch1----------"],
        [">dig"],
        TIMES,
        ["1", "2.25", "1.5"],
        [">eat"],
        TIMES,
        ["3", "3.75", "1"],
    ],
    "bento in frames": [
        *BENTO,
        ["Ch1----------"],
        [">dig"],
        TIMES,
        ["5", "10", "6"],
        [">eat"],
        TIMES,
        ["13", "16", "4"],
    ],
    "from and to": [["file", "from", "to", "type"], ["cage.npy", "1", "2.5", "dig"], ["cage.npy", "3", "4", "eat"]],
}


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("cage.npy", np.zeros((8, 2)))


def save(rows, name="cage.txt", separator="\t", encoding="utf-8"):
    Path(name).write_text("\n".join(map(separator.join, rows)), encoding=encoding)
    return name


def read(path, **settings):
    return read_dataset([path], DataSettings(rows_per_second=2, **settings))


def bouts(dataset):
    return [(e.video.stem, i.label, i.start_seconds, i.end_seconds) for e in dataset.examples for i in e.intervals]


@pytest.mark.parametrize(
    ("separator", "encoding", "titles"),
    [("\t", "utf-8", []), (";", "utf-16", [["Scored by Zoë"], []]), (",", "cp1252", [["Étude 2", "May"]])],
)
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_bouts_however_it_is_saved(name, separator, encoding, titles):
    dataset = read(save(titles + FILES[name], separator=separator, encoding=encoding))
    assert (bouts(dataset), dataset.problems) == (BOUTS, ())


@pytest.mark.parametrize("name", ["observer", "caltech", "ethovision raw", "solomon"])
def test_a_folder_of_exports(name):
    save(FILES[name], "cage_annot.txt")
    save([["Scored in May"]], "notes.txt")
    assert bouts(read(".")) == BOUTS


def test_each_arena_of_a_workbook_is_a_subject():
    book = openpyxl.Workbook()
    for arena in ("Left", "Right"):
        sheet = book.create_sheet(arena)
        for row in [["Arena name", arena], *FILES["ethovision raw"]]:
            sheet.append(row)
    book.save("raw.xlsx")
    [example] = read("raw.xlsx").examples
    assert {(i.subject, i.label, i.start_seconds) for i in example.intervals} == {
        (arena, label, start) for arena in ("Left", "Right") for _, label, start, _ in BOUTS
    }


def test_tiers_pick_channels_and_columns(caplog):
    two = save([*FILES["caltech"], ["S2:", "start", "end", "type"], ["", "1", "2", "sniff"]])
    assert bouts(read(two)) == [("cage", "sniff", 0, 1), *BOUTS] and "S1 and S2 are read together" in caplog.text
    assert bouts(read(two, tiers="S1")) == BOUTS
    assert bouts(read(save(FILES["solomon"]), tiers="place")) == [("cage", "nest", 0, 4)]
    assert bouts(read(save(FILES["ethovision raw"]), tiers="In zone(Nest)")) == [("cage", "In zone(Nest)", 1, 4)]


@pytest.mark.parametrize(
    ("name", "row", "cause"),
    [
        ("caltech", ["", "9", "x", "dig"], "is no row of a Caltech"),
        ("observer", ["00:00:03", "cage", "dig", "State start"], "has a START at 3 s but no STOP"),
        ("observer", ["00:00:03", "cage", "dig", "Suspend"], "no kind of event"),
        ("observer", ["00:00:03", "", "dig", "Point"], "names no video"),
        ("a label a frame", ["Total", "28", ""], "its video's only row"),
        ("ethovision raw", ["Total", "0", "6", "6", "3", "2", "6"], "'Total' is not a time"),
        ("solomon", ["soon", "", "dig"], "'soon' is not a time"),
    ],
)
def test_a_faulty_row_is_reported_and_the_rest_are_read(name, row, cause):
    dataset = read(save([*FILES[name], row]))
    [problem] = dataset.problems
    assert bouts(dataset) == BOUTS and cause in problem


def test_bentos_movies_on_lines_of_their_own_and_times_with_exponents():
    head = [BENTO[0], ["Movie file(s):"], [r"D:\lab\cage.seq"], [r"D:\lab\top.seq"], ["Annotation start time: 2.5e-01"]]
    rows = [["Ch1----------"], [">dig"], TIMES, ["1.0e+00", "2.25e+00", "1.5e+00"]]
    dataset = read(save([*head, BENTO[2], *rows], "scores.annot"))
    assert (bouts(dataset), dataset.problems) == (BOUTS[:1], ())


def test_frames_of_a_missing_video_are_one_problem():
    [problem] = read(save(FILES["caltech"], "gone.txt")).problems
    assert "set annotation_frame_rate" in problem


@pytest.mark.parametrize("wrap", [lambda videos: videos, lambda videos: {"version": "1.3", "database": videos}])
def test_activitynet(wrap, caplog):
    np.save("v_quiet.npy", np.zeros((8, 2)))
    rows = [{"segment": [start, end], "label": label} for _, label, start, end in BOUTS]
    subsets = {"cage": ("training", rows), "quiet": ("validation", []), "withheld": ("testing", [])}
    videos = {name: {"subset": subset, "annotations": own} for name, (subset, own) in subsets.items()}
    Path("gt.json").write_text(json.dumps(wrap(videos)), encoding="utf-16")
    assert bouts(read("gt.json", split="training")) == BOUTS
    assert [example.video.name for example in read("gt.json").examples] == ["cage.npy", "v_quiet.npy"]
    assert "left out, first withheld" in caplog.text


def test_mmaction2s_list_with_and_without_class_names():
    def labels():
        listed = save([["My clips"], ["a/my clip.mp4 1"], ["b.avi 0 1"]], "train.txt")
        return {example.video.name: example.labels for example in read(listed).examples}

    assert labels() == {"my clip.mp4": ("1",), "b.avi": ("0", "1")}
    save([["dig"], ["eat"]], "label_map.txt")
    assert labels() == {"my clip.mp4": ("eat",), "b.avi": ("dig", "eat")}


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("a.csv", [["-5KQ66", "0902", "0.07", "0.15", "0.28", "0.81", "80", "1"]], "an AVA file"),
        ("a.dat", [["FirstLineOfData=2"], ["1000", " d"]], "a JWatcher data file.*start_ms"),
        ("a.txt", [["dig/a 120 0"], ["eat/b 90 1"]], "list of folders of frames"),
        ("a.txt", [["cage", "2", "0.1", "0.2", "0.5", "0.9", "3", "0"]], "has no column 'video' or 'label'"),
        ("a.csv", [["file", "size"], ["a.mp4", "10"], ["b.mp4", "12"]], "has no column 'label'. Found"),
        ("a.csv", [["behaviour", "start", "end"], ["dig", "1", "2"]], "has no column 'video'. Found"),
        ("a.annot", [["Annotation start frame: 90"], *FILES["bento in frames"]], "starts at frame 90"),
        ("a.annot", [["Annotation start time: 1.0e+01"], *FILES["bento in seconds"]], "starts at frame 40"),
        ("a.txt", [["a.npy 163 1"], ["b.npy 122 0"]], "2 numbers after each path"),
        ("a.csv", [["Time_Relative_sf", "Observation", "Behavior"], ["1", "cage", "dig"]], "Observer XT.*Event_Type"),
        ("a.csv", [["Time_Absolute_hms", "Behavior", "Event_Type"], ["9:00:01", "dig", "Point"]], "Time_Relative_sf"),
        ("a.json", [['{"results": {"cage": [{"segment": [1, 2], "label": "dig"}]}}']], "results for ActivityNet"),
        ("a.json", [['{"v_cage": {"timestamps": [[1, 2]], "sentences": ["It digs."]}}']], "ActivityNet Captions"),
        (
            "a.csv",
            [*ETHOVISION[:3], ["Video start time", "29/01/2025 00:00:02"], *FILES["ethovision raw"][4:]],
            "on another day",
        ),
    ],
)
def test_what_is_not_read_is_refused_with_its_cause(name, rows, message):
    with pytest.raises(ActsureError, match=message):
        read(save(rows, name, ","))


def test_time_after_a_sheets_last_row_is_not_scored_unless_only_bouts_have_rows():
    np.save("cage.npy", np.zeros((40, 2)))
    assert read(save(FILES["solomon"])).examples[0].scored == ((0, 4),)
    bout = [["Time", "Behaviour"], *([str(i / 2), "dig"] for i in range(8))]
    assert read(save(bout)).examples[0].scored is None


@pytest.mark.parametrize("start", ["00:01.0", "3/4/2025 10:01"])
def test_a_start_time_that_a_spreadsheet_cut_short_is_refused(start):
    rows = [["Start time", start] if row[0] == "Start time" else row for row in FILES["ethovision log"]]
    with pytest.raises(ActsureError, match=f"the start time '{start}' lacks"):
        read(save(rows))


@pytest.mark.parametrize(("header", "fact", "step"), [("frame,fps", "4", 1), ("time,unit", "ms", 250)])
def test_a_table_of_0_and_1_may_state_its_rate_or_unit(header, fact, step):
    rows = [[str(step * i), fact, *("01"[LABELS[i // 2] == x] for x in ("dig", "eat"))] for i in range(16)]
    dataset = read(save([[*header.split(","), "dig", "eat"], *rows], "cage.csv", ","))
    assert (bouts(dataset), dataset.problems) == (BOUTS, ())
