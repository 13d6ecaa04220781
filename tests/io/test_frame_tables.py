"""Tables with a row for each frame, as DeepEthogram and SimBA write them."""

import numpy as np
import pytest

from actsure import ActsureError
from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_dataset

SWIM, REST = "01100001", "00111000"
SPANS = [("swim", 0.5, 1.5), ("rest", 1, 2.5), ("swim", 3.5, 4)]


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save(tmp_path):
    def save(lines, table="tank.csv", video="tank.npy", frames=8):
        for name in (table, video):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / table).write_text("\n".join(lines))
        np.save(video, np.zeros((frames, 2)))

    return save


def lines(header=",background,swim,rest", row="{i},0,{swim},{rest}"):
    cells = enumerate(zip(SWIM, REST, strict=True))
    return [header, *(row.format(i=i, n=i + 1, s=i / 2, swim=swim, rest=rest) for i, (swim, rest) in cells)]


def read(path="tank.csv", **settings):
    dataset = read_dataset([path], DataSettings(rows_per_second=2, **settings))
    spans = {e.video.name: [(i.label, i.start_seconds, i.end_seconds) for i in e.intervals] for e in dataset.examples}
    return spans, dataset.problems


@pytest.mark.parametrize(
    "table",
    [
        lines(),
        lines(row="{i},1.0,{swim}.0,{rest}.0"),
        lines("swim,rest", "{swim},{rest}"),
        lines("Frame;swim;rest", "{n};{swim};{rest}"),
        lines("time\tswim\trest", "{s}\t{swim}\t{rest}"),
        lines("swim,rest,frame", "{swim},{rest},{i}"),
        ["Tank 1", "", *lines()],
        [lines()[0], *reversed(lines()[1:])],
    ],
)
def test_runs_of_ones_are_intervals(save, table):
    save(table)
    assert read() == ({"tank.npy": SPANS}, ())


def test_a_deepethogram_project(save):
    save(lines(), "DATA/m1/m1_labels.csv", "DATA/m1/m1.npy")
    save(lines(row="{i},1,0,0"), "DATA/m2/m2_labels.csv", "DATA/m2/m2.npy")
    assert read("DATA") == ({"m1.npy": SPANS, "m2.npy": []}, ())


def test_a_simba_project(save, caplog):
    header = ",Nose_x,Nose_y,Nose_p,In_zone,Speed,Low_prob_detections_0.1,Probability_swim,swim,Probability_rest,rest"
    table = lines(header, "{i},5{i}.5,7{i},1,1,{s},1,0.3,{swim},0.7,{rest}")
    save(table, "project/csv/targets_inserted/tank.csv", "project/videos/tank.npy")
    assert read("project/csv/targets_inserted") == ({"tank.npy": SPANS}, ())
    assert "after 'Speed': swim, rest" in caplog.text


def test_class_folders_stay_so_beside_a_table_of_numbers(save, tmp_path):
    save(lines(), "clips/weights.csv", "clips/run/a.npy")
    save(lines(), video="clips/sit/b.npy")
    assert read_dataset(["clips"], DataSettings()).classes == ("run", "sit")
    assert read("tank.csv", videos="clips")[1][0].endswith("give that video's folder as --videos.")


def test_a_column_with_another_value_is_named(save, caplog):
    save([*lines()[:-1], "7,0,1,2"])
    assert read() == ({"tank.npy": [SPANS[0], SPANS[2]]}, ())
    assert "'rest' (row 9 holds '2')" in caplog.text


@pytest.mark.parametrize(
    ("table", "frames", "cause"),
    [
        ([*lines(), "8,-1,-1,-1"], 9, "1 frames are not labelled, first in row 10"),
        (lines(), 20, "its rows cover 4 s"),
    ],
)
def test_time_with_no_labels_is_reported(save, table, frames, cause):
    save(table, frames=frames)
    spans, [problem] = read()
    assert spans == {"tank.npy": SPANS} and cause in problem
    assert read(unannotated="unlabelled")[1] == ()


def test_a_rate_other_than_the_videos(save):
    save(lines(), frames=4)
    assert "set annotation_frame_rate" in read()[1][0]
    assert read(annotation_frame_rate=4) == ({"tank.npy": [(name, a / 2, b / 2) for name, a, b in SPANS]}, ())


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ([*lines(), "3,0,0,0"], "row 10 repeats an earlier frame"),
        ([lines()[0], "NaN,1,0,0", *lines()[2:]], "row 2: 'NaN' is no frame's number"),
        ([*lines(), *lines()], "row 10 repeats the header"),
        (["swim,rest", "1,", ",", ",1"], "empty rows, which may or may not be frames"),
        (lines(",swim,Swim", "{i},{swim},{rest}"), "more than one column for a behaviour"),
    ],
)
def test_an_ambiguous_table_is_refused(save, table, cause):
    save(table)
    with pytest.raises(ActsureError, match=cause):
        read()


@pytest.mark.parametrize(("name", "subject"), [("my_tank_No focal subject", None), ("my_tank_fish_1", "fish_1")])
def test_boriss_binary_table(save, name, subject):
    save(["time,peck,swim", "0,0,0", "2,2,1", "4,0,1"], f"{name}.csv", "my_tank.npy")
    dataset = read_dataset([f"{name}.csv"], DataSettings(rows_per_second=2))
    [example] = dataset.examples
    found = [(i.subject, i.label, i.start_seconds, i.end_seconds) for i in example.intervals]
    assert found == [(subject, "peck", 2, 3), (subject, "swim", 2, 4), (subject, "peck", 3, 4)]
    assert (example.video.name, dataset.problems) == ("my_tank.npy", ())
