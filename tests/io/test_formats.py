import pytest

from actsure.core.errors import ActsureError
from actsure.core.recording import Interval, Recording
from actsure.core.settings.groups import DataSettings
from actsure.io.dataset import Counts
from actsure.io.formats import read_dataset
from actsure.io.paths import find_inputs
from tests.shared import shared


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def touch(tmp_path):
    def touch(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()

    return touch


@pytest.fixture
def table(tmp_path):
    def table(*lines, **settings):
        (tmp_path / "t.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_dataset(["t.csv"], DataSettings(**settings))

    return table


def listed(dataset, root):
    return {example.video.relative_to(root).as_posix(): example.labels for example in dataset.examples}


def test_class_folders(tmp_path, touch):
    touch("d/run/a.MP4", "d/run/._a.MP4", "d/run/deep/b.npy", "d/.git/c.mp4", "d/loose.mp4", "d/idle/x.txt")
    touch("elsewhere/v_Sit_g08_c01.avi")
    (tmp_path / "d/sit").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "d/run/loop").symlink_to(tmp_path / "d")
    dataset = read_dataset(["d"], DataSettings())
    assert dataset.examples == (
        Recording(tmp_path / "d/run/a.MP4", ("run",)),
        Recording(tmp_path / "d/run/deep/b.npy", ("run",)),
        Recording(tmp_path / "d/sit/v_Sit_g08_c01.avi", ("sit",), "Sit_g08"),
    )
    assert [problem.split()[0] for problem in dataset.problems] == ["d/idle", "d/loose.mp4"]


def test_train_and_test_folders_are_parts_not_classes(tmp_path, touch):
    touch("train/run/a.mp4", "test/sit/b.mp4")
    assert read_dataset(["."], DataSettings()).classes == ("run", "sit")
    assert listed(read_dataset(["."], DataSettings(split="test")), tmp_path) == {"test/sit/b.mp4": ("sit",)}


def test_labels_csv_wins_over_folders(tmp_path, touch):
    touch("run/a.mp4")
    (tmp_path / "Labels.CSV").write_text("video,label\nrun/a.mp4,jog\n")
    assert read_dataset(["."], DataSettings()).classes == ("jog",)


def test_rows_merge_into_one_example_a_video(tmp_path, table):
    dataset = table(
        "video,label,start,end,unknown",
        *("a.mp4,run,,,", "./a.mp4,wave,,,", "a.mp4,run,,,no", "b.mp4,,,,yes"),
        *("c.mp4,sit,5,1:00,", "c.mp4,,0,2,x", "c.mp4,run,2,5,"),
    )
    timeline = (Interval(0, 2, None), Interval(2, 5, "run"), Interval(5, 60, "sit"))
    assert dataset.examples == (
        Recording(tmp_path / "a.mp4", ("run", "wave")),
        Recording(tmp_path / "b.mp4", (), unknown=True),
        Recording(tmp_path / "c.mp4", ("run", "sit"), intervals=timeline),
    )
    assert (dataset.counts, dataset.problems) == (Counts(3, 3, 3), ())


@pytest.mark.parametrize(
    ("row", "cause", "counts"),
    [
        ("b.mp4,sit,5,2,", "from 5 s to 2 s", Counts(2, 2, 2)),
        ("b.mp4,sit,soon,2,", "'soon' is not a time", Counts(2, 2, 2)),
        ("b.mp4,sit,1,5,2,5", "more cells than the header", Counts(2, 2, 2)),
        ("b.mp4,sit,1,,", "a time is missing", Counts(2, 2, 2)),
        ("b.mp4,,1,2,", "no label", Counts(2, 1, 2)),
        ("b.mp4,sit,,,true", "marked unknown", Counts(2, 2, 1)),
        (",sit,,,", "no video", Counts(1, 2, 1)),
        ("a.mp4,sit,,,", "no times", Counts(1, 2, 1)),
    ],
)
def test_a_bad_row_is_named_and_counted(tmp_path, table, row, cause, counts):
    dataset = table("video,label,start,end,unknown", "a.mp4,run,0,1,", "", row)
    (problem,) = dataset.problems
    assert problem.startswith("t.csv, row 4 is left out") and cause in problem
    assert (listed(dataset, tmp_path), dataset.counts) == ({"a.mp4": ("run",)}, counts)


def test_spellings_of_a_label_are_one_class(table):
    dataset = table("video,label", "a,Pushup", "b,push up", "c,push  up", "d,cafe\u0301", "e,café")
    assert dataset.classes == ("café", "push up")
    (problem,) = dataset.problems
    assert "row 2: the label 'Pushup' is read as 'push up'" in problem


def test_groups_that_share_a_video_become_one(tmp_path):
    (tmp_path / "1.csv").write_text("video,label,group\na,x,p1\nb,x,p2\nc,x,p3\nd,x,p4\n")
    (tmp_path / "2.csv").write_text("video,label,group\nb,x,p3\na,x,P2\nd,x,\n")
    dataset = read_dataset(["1.csv", "2.csv"], DataSettings())
    assert [example.group for example in dataset.examples] == ["p1", "p1", "p1", "p4"]
    assert len(dataset.problems) == 2


def test_numbers_that_a_spreadsheet_retyped_are_one_name(table):
    dataset = table("video,label,group", "a.mp4,007,001", "b.mp4,007,1", "c.mp4,7.0,1.0", "d.mp4,7.5,10")
    assert [(each.labels, each.group) for each in dataset.examples] == [(("007",), "001")] * 3 + [(("7.5",), "10")]
    assert "the label '7.0' is read as '007'" in dataset.problems[0]


def test_a_review_corrects_a_clip_and_marks_a_recording(table):
    rows = ["a.mp4,run,,,", "a.mp4,sit,,,TRUE", "b.mp4,run,0,1,true", "c.mp4,run,0,1,true", "c.mp4,sit,1,2,"]
    examples = table("video,label,start,end,reviewed", *rows).examples
    assert [(each.labels, each.reviewed) for each in examples] == [
        (("sit",), False),
        (("run",), True),
        (("run", "sit"), False),
    ]


def test_paths_that_no_disk_holds(tmp_path, table):
    with pytest.raises(ActsureError, match="limit of 1,024 characters"):
        table("video,label", "a/" * 513 + ",run")
    (tmp_path / "steps.csv").write_text(f"video,start,end,label\n{'a' * 300},0,1,pour")
    assert "is not among the videos" in table("video,label", "a.mp4,run", steps="steps.csv").problems[0]


def test_exports_and_videos_are_found_in_an_untidy_folder(tmp_path, touch):
    touch("d/.DS_Store", "d/._EVENTS.CSV", "d/day 1/._a.MP4", "d/__MACOSX/a.MP4", "d/day 1/a.MP4", "far/b.MOV")
    (tmp_path / "d/link").symlink_to(tmp_path / "far")
    rows = ["o,C:\\v\\A.mp4,run,STATE,1,2", "p,/v/b.mov,sit,STATE,1,2"]
    header = "Observation id,Media file,Behavior,Behavior type,Start (s),Stop (s)"
    (tmp_path / "d/EVENTS.CSV").write_text("\n".join([header, *rows]))
    dataset = read_dataset(["d"], DataSettings())
    assert listed(dataset, tmp_path) == {"d/day 1/a.MP4": ("run",), "d/link/b.MOV": ("sit",)}
    assert dataset.problems == ()


def test_split(tmp_path, table):
    lines = ("video,label,group,split", "a,x,p1,train", "b,y,p1,Test", "c,,p2,train")
    dataset = table(*lines, split="test")
    assert listed(dataset, tmp_path) == {"b": ("y",)}
    assert dataset.problems == ("t.csv, row 3: p1 is also in the split 'train'. Keep it in one part.",)
    with pytest.raises(ActsureError, match="Choose from: Test, train"):
        table(*lines, split="val")
    with pytest.raises(ActsureError, match="not split"):
        table("video,label", "a,x", split="test")


def test_paths_from_another_system(tmp_path, table, touch):
    touch("run/a.MP4", "cafe\u0301.mp4", "run/b.mp4")
    dataset = table("video,label", r"Run\a.mp4,x", "café.mp4,y", r"C:\Users\me\run\b.mp4,z", "sit/b.mp4,w")
    assert list(listed(dataset, tmp_path)) == ["run/a.MP4", "cafe\u0301.mp4", "run/b.mp4", "sit/b.mp4"]
    assert dataset.problems == ()


def test_videos_are_found_by_name_unless_ambiguous(tmp_path, table, touch):
    touch("v/run/1.mp4", "v/sit/1.mp4", "v/run/2.mp4", "v/deep/007.avi")
    rows = ("/old/sit/1.mp4,a", "007,b", "1.mp4,c", "run/2.mp4,d", "sit/2.mp4,e")
    dataset = table("video,label", *rows, videos="v")
    found = ["v/sit/1.mp4", "v/deep/007.avi", "v/1.mp4", "v/run/2.mp4", "v/sit/2.mp4"]
    assert list(listed(dataset, tmp_path)) == found
    assert [problem.split(":")[0] for problem in dataset.problems] == ["t.csv, row 4", "t.csv, row 6"]


def test_a_misnamed_column_is_pointed_out(table, caplog):
    table("video,label,Groups", "a,x,p1")
    assert "'groups' is ignored" in caplog.text
    with pytest.raises(ActsureError, match="no 'end'"):
        table("video,label,start,ned", "a,x,1,2")


@pytest.mark.parametrize(
    ("path", "message"),
    [("gone", "No such file"), ("flat", "no sub-folders"), ("flat/a.mp4", "has no labels")],
)
def test_unusable_data(touch, path, message):
    touch("flat/a.mp4")
    with pytest.raises(ActsureError, match=message):
        read_dataset([path], DataSettings())


def test_find_inputs(touch):
    touch("d/b.MOV", "d/a/c.npy", "d/._b.MOV", "d/notes.txt", "none/notes.txt")
    assert find_inputs(["./gone.mp4", "./d/"]) == ["./gone.mp4", "./d/a/c.npy", "./d/b.MOV"]
    with pytest.raises(ActsureError, match="none holds no videos"):
        find_inputs(["none"])


def test_real_class_folders_agree_with_their_table(tmp_path):
    workouts = shared("data/clips/workouts")
    for folder in filter(lambda path: path.is_dir(), workouts.iterdir()):
        (tmp_path / folder.name).symlink_to(folder)
    from_folders, from_table = (
        {(e.video.name, e.labels, e.group.lower()) for e in read_dataset([path], DataSettings()).examples}
        for path in (tmp_path, workouts)
    )
    assert from_folders == from_table
