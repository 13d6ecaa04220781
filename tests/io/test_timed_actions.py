import json

import numpy as np
import pytest

from actsure.core.errors import ActsureError
from actsure.core.recording import Interval
from actsure.core.settings.groups import DataSettings
from actsure.io.check import check_dataset
from actsure.io.dataset import Counts
from actsure.io.formats import read_dataset
from tests.shared import shared

CHARADES = """id,subject,scene,script,actions,length
00607,AB12,Hall,"Sits, then ""waves"".",c001 1.00 4.50;c000 8.00 11.00,10.00
150E6,CD34,Hall,Idles.,,20.00
ZZ9ZZ,CD34,Hall,Sits.,c001 5.00 2.00;c001 0.00 1.00;c000 21.00 22.00,20.00
"""


def read(path, **settings):
    return read_dataset([path], DataSettings(**settings))


def test_charades(tmp_path, caplog):
    (tmp_path / "Charades_v1_test.csv").write_text(CHARADES)
    (tmp_path / "150E6.mp4").touch()
    assert read(tmp_path).classes == ("c000", "c001")
    (tmp_path / "Charades_v1_classes.txt").write_text("c000 Waving a hand\nc001 Sitting\n")
    dataset = read(tmp_path, split="test")
    first, idle, last = dataset.examples
    assert (first.video.stem, first.group, first.labels) == ("00607", "AB12", ("Sitting", "Waving a hand"))
    assert first.steps == (Interval(1, 4.5, "Sitting"), Interval(8, 10, "Waving a hand"))
    assert (idle.video, idle.labels, idle.unknown, last.labels) == (tmp_path / "150E6.mp4", (), False, ("Sitting",))
    assert dataset.counts == Counts(3, 2, 5)
    reversed_one, late = dataset.problems
    assert "from 5 s to 2 s" in reversed_one
    assert "starts at 21 s" in late
    assert "clipped: 1, by up to 1.00 s" in caplog.text


def test_ids_that_a_spreadsheet_changed_are_named(tmp_path):
    (tmp_path / "c.csv").write_text(CHARADES.replace("00607", "607").replace("150E6", "1.50E+08") + "Total,,,,,50\n")
    dataset = read(tmp_path / "c.csv")
    assert [example.video.stem for example in dataset.examples] == ["ZZ9ZZ"]
    assert "'607' is not a video's id" in dataset.problems[0]


def test_multithumos_reads_alike_in_both_forms(tmp_path):
    (tmp_path / "annotations").mkdir()
    (tmp_path / "class_list.txt").write_text("1 Run\n2 Jump\n")
    (tmp_path / "annotations/Run.txt").write_text("video_validation_0000001 2.97 3.60\nvideo_test_0000002 0 1\n")
    (tmp_path / "annotations/Jump.txt").write_text("video_validation_0000001 1 3\n")
    videos = {
        "video_validation_0000001": {"subset": "training", "duration": 9, "actions": [[2, 1, 3], [1, 2.97, 3.6]]},
        "video_test_0000002": {"subset": "testing", "duration": 9, "actions": [[1, 0, 1]]},
    }
    (tmp_path / "m.json").write_text(json.dumps(videos))
    for path in (tmp_path, tmp_path / "m.json"):
        (example,) = read(path, split="train", task="timeline").examples
        assert example.intervals == (Interval(1, 3, "Jump"), Interval(2.97, 3.6, "Run"))


def test_charades_as_json_and_a_damaged_one(tmp_path):
    file = tmp_path / "charades.json"
    file.write_text('{"00607": {"subset": "training", "duration": 9, "actions": [[92, 1, 3]]}}')
    assert read(file, split="train").classes == ("c092",)
    file.write_text(file.read_text().replace("1, 3", "1"))
    with pytest.raises(ActsureError, match="00607, actions, 0"):
        read(file)


def test_multithumos_counts():
    dataset = read(shared("data/benchmarks/multithumos/multithumos.json"))
    assert (dataset.counts, len(dataset.problems)) == (Counts(413, 65, 38_690), 67)


def sequences(folder, shapes):
    for number, shape in enumerate(shapes):
        (folder / f"d/class{number % 2}").mkdir(parents=True, exist_ok=True)
        np.save(folder / f"d/class{number % 2}/{number}.npy", np.ones(shape))
    return folder / "d"


def test_a_table_of_steps(tmp_path):
    data, steps = sequences(tmp_path, [(10, 4), (10, 4)]), tmp_path / "steps.csv"
    rows = ["d/class0/0.npy,2,3,b", "d/class0/0.npy,0,2,a", "class1/1.mp4,6,7,a", "class1/1.mp4,3,1,a", "x.npy,0,1,a"]
    steps.write_text("\n".join(["video,start,end,label", *rows]))
    first, second = read(data, steps=steps).examples
    assert (first.labels, first.intervals, first.steps) == (("class0",), (), (Interval(0, 2, "a"), Interval(2, 3, "b")))
    assert second.steps == (Interval(6, 7, "a"),)
    found = check_dataset([data], DataSettings(steps=steps, rows_per_second=2))
    assert (found.classes, found.intervals) == (2, 4)
    for problem, part in zip(found.problems, ["x.npy is not among", "from 3 s to 1 s", "ends at 5 s"], strict=True):
        assert part in problem
    with pytest.raises(ActsureError, match="Set steps"):
        read(data, steps=tmp_path / "none.csv")


def test_check_names_transposed_files(tmp_path):
    data = sequences(tmp_path, [(16, 3), (16, 5), (16, 7)])
    (problem,) = check_dataset([data], DataSettings()).problems
    assert "Set transposed=true" in problem
    assert check_dataset([data], DataSettings(transposed=True)).problems == ()
    (problem,) = check_dataset([sequences(tmp_path, [(3, 16), (5, 16), (16, 7)])], DataSettings()).problems
    assert "2.npy looks transposed" in problem
