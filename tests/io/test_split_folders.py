"""Which folders are splits and which are classes, and what is said of the files that are left out."""

import numpy as np
import pytest

from tests.videos import write_video


def fill(root, *folders):
    for index, folder in enumerate(folders):
        (root / folder).mkdir(parents=True, exist_ok=True)
        np.save(root / folder / f"{index}.npy", np.ones((3, 4)))
    return root


def with_classes(*splits):
    return [f"{split}/{label}" for split in splits for label in ("run", "sit")]


def check(run, root, *flags):
    done = run("check", root, "--format", "json", *flags)
    return done.records[0]["per_class"], done


@pytest.mark.parametrize(
    "splits",
    [
        ("train", "eval"),
        ("Train set", "Evaluation"),
        ("01_training", "02_holdout"),
        ("train_data", "val_data", "test_data"),
        ("videos_train", "videos_test"),
        ("train_dataset", "test_dataset"),
        ("train", "test1", "test2"),
        ("fold1", "fold2"),
        ("split_1", "split_2"),
    ],
)
def test_split_folders_are_not_classes(tmp_path, run, splits):
    fill(tmp_path, *with_classes(*splits))
    assert check(run, tmp_path)[0] == {"run": len(splits), "sit": len(splits)}
    per_class, done = check(run, tmp_path, "--split", splits[1])
    assert (per_class, done.code, done.err) == ({"run": 1, "sit": 1}, 0, "")


@pytest.mark.parametrize("folders", [["raw"], ["raw/day1"], with_classes("misc")])
def test_another_folder_beside_the_splits_is_named_and_left_out(tmp_path, run, folders):
    per_class, done = check(run, fill(tmp_path, *with_classes("train", "val"), *folders))
    assert per_class == {"run": 2, "sit": 2}
    assert f"the videos in {folders[0].split('/')[0]} are left out" in done.err


def test_a_split_of_any_name_can_be_asked_for(tmp_path, run):
    fill(tmp_path, *with_classes("train", "second lab"))
    done = run("check", tmp_path)
    assert done.code == 2 and "give --split train" in done.err
    assert check(run, tmp_path, "--split", "second lab")[0] == {"run": 1, "sit": 1}


@pytest.mark.parametrize("classes", [("bus", "train"), ("fold", "split")])
def test_a_class_may_be_named_like_a_split(tmp_path, run, classes):
    per_class, done = check(run, fill(tmp_path, *classes))
    assert (per_class, done.code, done.err) == (dict.fromkeys(classes, 1), 0, "")


def test_splits_may_lie_within_the_classes(tmp_path, run):
    fill(tmp_path, "run/train", "run/train", "run/test", "sit/train", "sit/test")
    assert check(run, tmp_path, "--split", "train")[0] == {"run": 2, "sit": 1}


@pytest.mark.parametrize("folders", [["train", "test"], with_classes("fold1/train", "fold1/test", "fold2/train")])
def test_splits_with_no_class_folders_in_them_are_refused(tmp_path, run, folders):
    done = run("check", fill(tmp_path, *folders))
    assert done.code == 2 and "test, train" in done.err


@pytest.mark.parametrize("layout", ["folders", "train and test", "test alone"])
def test_training_on_a_test_split_warns(tmp_path, run, write_sequences, layout):
    data, lines = write_sequences(tmp_path / "data", "ab", groups=4), ["video,label,split"]
    (data / "labels.csv").unlink()
    for file in sorted(data.iterdir()):
        split, label = "test" if "_0_" in file.name else "train", file.name[0]
        lines.append(f"{file.name},{label},{'' if (layout, split) == ('test alone', 'train') else split}")
        if layout == "folders":
            (data / split / label).mkdir(parents=True, exist_ok=True)
            file.rename(data / split / label / file.name)
    if layout != "folders":
        (data / "labels.csv").write_text("\n".join(lines))
    command = ("train", data, "--out", tmp_path / "model", "--overwrite", "--method", "linear")
    mixed = run(*command)
    assert mixed.code == 0 and "Give --split to read one: test" in mixed.err
    one = run(*command, "--split", "test")
    assert one.code == 0 and "--split" not in one.err


def test_files_that_are_left_out_of_class_folders_are_reported(tmp_path, run):
    fill(tmp_path, "run", "sit")
    for name in ("notes.txt", "Thumbs.db", "desktop.ini", "0.json", "still.JPG"):
        (tmp_path / "run" / name).write_text("not data")
    assert check(run, tmp_path)[1].err == ""

    for name in ("a.tif", "b.TIF", "c.npz"):
        (tmp_path / "run" / name).write_text("data of another kind")
    done = check(run, tmp_path)[1]
    assert done.code == 0 and "a.tif with 1 more" in done.err and "c.npz" in done.err

    (tmp_path / "run/fast.cine").write_text("known by its suffix")
    write_video(tmp_path / "sit/clip.mp4", np.zeros((4, 32, 32, 3), np.uint8)).rename(tmp_path / "sit/clip.001")
    per_class, done = check(run, tmp_path)
    assert (per_class, done.code) == ({"run": 1, "sit": 1}, 1)
    first, second = done.records[0]["problems"]
    assert "fast.cine looks like video" in first and "clip.001 looks like video" in second


def nested(tops, within):
    return [f"{top}/{name}" for top in tops.split() for name in within.split()]


@pytest.mark.parametrize(
    ("folders", "classes", "groups"),
    [
        (nested("mouse1 mouse2 mouse3", "groom rear"), ["groom", "rear"], 3),
        (nested("P01 P02", "day1/tea day1/toast"), ["tea", "toast"], 2),
        (nested("train/rat_a train/rat_b", "dig eat"), ["dig", "eat"], 2),
        (nested("groom rear", "anna ben"), ["groom", "rear"], 0),
        (nested("tea toast", "mouse1 mouse2"), ["tea", "toast"], 0),
    ],
)
def test_a_folder_for_each_animal_is_no_class(tmp_path, run, folders, classes, groups):
    per_class, done = check(run, fill(tmp_path, *folders))
    assert (list(per_class), done.records[0]["groups"], done.code) == (classes, groups, 0)


def test_classes_that_could_be_at_either_level_are_asked_for(tmp_path, run):
    done = run("check", fill(tmp_path, *nested("Ada Bo", "groom rear")))
    assert done.code == 2 and "class_level=2" in done.err
    assert check(run, tmp_path, "--set", "class_level=1")[0] == {"Ada": 2, "Bo": 2}
    assert check(run, tmp_path, "--set", "class_level=2")[0] == {"groom": 2, "rear": 2}


def test_copies_of_a_video_are_passed_over_and_other_frames_are_named(tmp_path, run):
    fill(tmp_path, "run", "sit")
    write_video(tmp_path / "run/GX010007.MP4", np.zeros((4, 32, 32, 3), np.uint8))
    for name in ("GL010007.LRV", "GL010008.LRV"):
        (tmp_path / "run" / name).write_bytes((tmp_path / "run/GX010007.MP4").read_bytes())
    for folder in ("run/GX010007", "sit/clip"):
        (tmp_path / folder).mkdir()
        for number in range(3):
            (tmp_path / folder / f"f{number:03}.png").touch()
    preview, frames = check(run, tmp_path)[1].records[0]["problems"]
    assert "GL010008.LRV looks like video, but is left out, since" in preview
    assert "clip is a folder of frames, and is left out. " in frames and "f%03d.png" in frames
