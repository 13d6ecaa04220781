from pathlib import Path

import pytest

from actsure.core.errors import ActsureError
from actsure.core.settings.groups import DataSettings
from actsure.io.check import check_dataset
from actsure.io.dataset import Counts
from actsure.io.formats import read_dataset
from tests.shared import shared

PUNCH = "Rocky_[HD]_#1_&_punch_u_cm_np2_le_goo_0.avi"
FILES = {
    "ucf/trainlist01.txt": "Punch/v_Punch_g08_c01.avi 71\r\n",
    "ucf/testlist01.txt": "\ufeffPunch/v_Punch_g01_c01.avi\r\n\r\nRowing\\v_Rowing_g02_c03.avi \r\n",
    "ucf/testlist02.txt": "Punch/v_Punch_g08_c01.avi\r\n",
    "hmdb/punch_test_split1.txt": f"{PUNCH} 2 \na.avi 1 \nb.avi 0 \n",
    "hmdb/golf_test_split1.txt": "c.avi 2 \n",
    "mit/validationSet.csv": "rowing/d.mp4,rowing,3,0\n",
    "k/val.csv": 'label,youtube_id,time_start,time_end\n"playing piano",-abc,7,17\nwriting,-abc,20,30\n',
}
BIAS_CLASSES = (
    *("canoeing or kayaking", "climbing a rope", "driving car", "golf driving", "opening bottle"),
    *("playing piano", "playing volleyball", "shooting goal (soccer)", "surfing water", "writing"),
)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


@pytest.fixture(autouse=True)
def _lists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(FILES)


def read(*paths, **settings):
    return read_dataset(paths, DataSettings(**settings))


def rows(dataset):
    return [
        (each.video.relative_to(Path.cwd()).as_posix(), *each.labels, each.group, each.unknown)
        for each in dataset.examples
    ]


def test_open_set_protocol_with_videos_under_a_common_parent():
    found = ["v/UCF-101/Punch/v_Punch_g01_c01.avi", f"v/hmdb51/punch/{PUNCH}", "v/MiT/validation/rowing/d.webm"]
    write(dict.fromkeys(found, ""))
    dataset = read(
        "ucf/testlist01.txt", "hmdb", "mit", split="test1", videos="v", unknown_sets="hmdb51,MiT", hmdb51_overlap=False
    )
    assert rows(dataset) == [
        (found[0], "Punch", "Punch_g01", False),
        ("v/Rowing/v_Rowing_g02_c03.avi", "Rowing", "Rowing_g02", False),
        (found[1], "punch", "Rocky_[HD]_#1_&", True),
        (found[2], "rowing", None, True),
    ]
    assert (dataset.problems, dataset.counts) == ((), Counts(4, 4, 0))


def test_look_alikes_point_to_unknown_sets():
    (problem,) = read("ucf", "hmdb", split="test").problems
    assert "'punch' is read as 'Punch'" in problem
    assert "unknown_sets" in problem


def test_vanished_kinetics_videos_stay():
    write({"v/playing piano/-abc_000007_000017.mp4": ""})
    assert rows(read("k", split="val", videos="v")) == [
        ("v/playing piano/-abc_000007_000017.mp4", "playing piano", "-abc", False),
        ("v/-abc_000020_000030.mp4", "writing", "-abc", False),
    ]


def test_whole_folder_is_read_with_a_warning(caplog):
    assert read("hmdb").counts.videos == 4
    assert "test1, train1, unused1" in caplog.text


@pytest.mark.parametrize(
    ("paths", "settings", "message"),
    [
        (["ucf"], {}, "overlap. Give --split one of: test1, test2, train1"),
        (["ucf"], {"split": "val"}, "Choose from: test1, test2, train1"),
        (["ucf", "hmdb"], {"split": "test2"}, "no hmdb51 split 'test2'"),
        (["k"], {"classes": "writing,rowing"}, "no class 'rowing'.*playing piano, writing"),
        (["k"], {"unknown_sets": "hmdb"}, "Did you mean 'hmdb51'.*kinetics, mimetics, mit, ucf101"),
        (["hmdb/golf_test_split1.txt"], {"hmdb51_overlap": False}, "only classes that overlap"),
    ],
)
def test_refusals(paths, settings, message):
    with pytest.raises(ActsureError, match=message):
        read(*paths, **settings)


@pytest.mark.parametrize(
    ("name", "line", "split", "cause"),
    [
        ("ucf/testlist01.txt", "v_Punch_g01_c02.avi", "test", "line 4 is left out: it is not a video's path"),
        ("hmdb/golf_test_split1.txt", "e.avi 3", "test", "line 2 is left out: it names no video and part"),
        ("mit/validationSet.csv", "rowing/e.mp4", "val", "row 2 is left out: it does not start"),
        ("k/val.csv", "writing,#NAME?,1,2", "val", "'#NAME?' is not a YouTube id"),
        ("k/val.csv", "writing,abc,1.5,2", "val", "whole seconds"),
    ],
)
def test_a_bad_line_is_named_and_the_rest_read(name, line, split, cause):
    clean = read(name, split=split)
    write({name: FILES[name] + line})
    dataset = read(name, split=split)
    assert dataset.examples == clean.examples
    assert [cause in problem for problem in dataset.problems] == [True]


def test_own_tables_are_not_taken_for_official_lists():
    table = "video,label,youtube_id,time_start,time_end\na.mp4,run,abc,1,2\n"
    write({"trainingSet.csv": table, "ucf/labels.csv": table})
    assert rows(read("trainingSet.csv", "ucf")) == [("a.mp4", "run", None, False), ("ucf/a.mp4", "run", None, False)]


def test_classes_apply_to_any_data():
    write({"t.csv": "video,label,unknown\na.mp4,Run,\nb.mp4,sit,\nc.mp4,,true\n"})
    assert rows(read("t.csv", classes="run")) == [("a.mp4", "Run", None, False), ("c.mp4", None, True)]
    assert read("ucf", "hmdb", split="test", classes="Punch", unknown_sets="hmdb51").classes == ("Punch",)


@pytest.mark.parametrize(
    ("name", "settings", "videos", "classes"),
    [
        ("ucf101/testlist01.txt", {}, 3783, 101),
        ("ucf101", {"split": "train"}, 9537, 101),
        ("hmdb51", {"split": "test1"}, 1530, 51),
        ("hmdb51", {"split": "test", "hmdb51_overlap": False}, 1290, 43),
        ("mimetics", {}, 713, 50),
        ("mimetics", {"classes": BIAS_CLASSES}, 136, 10),
        ("kinetics400", {"split": "val", "classes": BIAS_CLASSES}, 495, 10),
    ],
)
def test_real_lists(name, settings, videos, classes):
    dataset = read(shared(f"data/benchmarks/{name}"), **settings)
    assert (dataset.counts, dataset.problems) == (Counts(videos, classes, 0), ())
    assert sum(bool(example.group) for example in dataset.examples) == videos


def test_check_names_every_missing_video():
    check = check_dataset([shared("data/benchmarks/ucf101/testlist01.txt")], DataSettings())
    assert (check.videos, len(check.problems), check.groups) == (3783, 3783, 101 * 7)
