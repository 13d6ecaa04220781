"""Sound data that must be taken, and single bad files that must not end a run."""

import os
import socket
import subprocess
import sys

import numpy as np
import pytest

import actsure


def write_recordings(folder, count=4, *, flicker=False):
    """60 rows of one second each, with "drink" from 10 to 20 and from 40 to 50."""
    rng, lines = np.random.default_rng(0), ["video,label,start,end"]
    folder.mkdir(exist_ok=True)
    for index in range(count):
        rows = rng.normal(0, 0.3, (60, 6)) + np.eye(6)[0] * 3
        for start, end in [(10, 20), (40, 50), *[(29, 31)] * flicker]:
            rows[start:end] += 3 * (np.eye(6)[1] - np.eye(6)[0])
        np.save(folder / f"r{index}.npy", rows)
        lines += [f"r{index}.npy,drink,10,20", f"r{index}.npy,drink,40,50"]
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


@pytest.mark.parametrize("groups", [2, 10])
def test_none_of_these_may_all_share_one_group_with_known_clips(tmp_path, write_sequences, groups):
    data = write_sequences(tmp_path / "data", "abz", groups, per_group=12 if groups == 2 else 2)
    rows = [line.split(",") for line in (data / "labels.csv").read_text().splitlines()[1:]]
    lines = [f"{video},,0,true" if label == "z" else f"{video},{label},{group[1:]}," for video, label, group in rows]
    (data / "labels.csv").write_text("\n".join(["video,label,group,unknown", *lines]))
    actsure.train(data, out=tmp_path / "model")
    model = actsure.load(tmp_path / "model")
    assert model.classes == ("a", "b") and model.training.accuracy == 1
    assert [model.predict(data / f"{name}_1_0.npy").label for name in "abz"] == ["a", "b", None]


@pytest.mark.parametrize("command", ["predict", "timeline"])
def test_one_unusable_array_fails_alone(tmp_path, write_sequences, run, command):
    data = write_sequences(tmp_path / "data", "ab")
    actsure.train(data, out=tmp_path / "model", method="linear", reject_rate=0)
    bad = {
        "NaN": np.full((4, 12), np.nan),
        "infinite": np.full((4, 12), np.inf),
        "shape": np.ones((2, 4, 12)),
        "real numbers": np.array(["a"]),
        "width": np.ones((4, 5)),
    }
    paths = [tmp_path / f"{index}.npy" for index in range(len(bad))]
    for path, array in zip(paths, bad.values(), strict=True):
        np.save(path, array)
    done = run(command, data / "a_0_0.npy", *paths, data / "b_0_0.npy", "--model", tmp_path / "model", "--format=json")
    assert done.code == 1
    assert [record["label"] for record in done.records if "error" not in record] == ["a", "b"]
    errors = {record["video"]: record["error"] for record in done.records if "error" in record}
    assert [cause in errors[str(path)] for path, cause in zip(paths, bad, strict=True)] == [True] * len(bad)


def test_check_and_train_agree_on_one_behaviour_against_background(tmp_path, run):
    data = write_recordings(tmp_path / "data")

    def codes(*flags):
        training = run("train", data, "--out", tmp_path / "model", "--overwrite", "--method", "linear", *flags)
        return run("check", data, *flags).code, training.code

    assert codes() == (0, 0)
    assert codes("--set", "unannotated=unlabelled") == (1, 2)
    (data / "labels.csv").write_text("video,label,start,end\nr0.npy,drink,0,60\nr1.npy,drink,0,60")
    assert codes() == (1, 2)


def test_settings_beside_a_recognizer_count_as_they_do_beside_a_folder(tmp_path):
    model = actsure.train(write_recordings(tmp_path / "data"), out=tmp_path / "model", method="linear", reject_rate=0)
    test = write_recordings(tmp_path / "test", 1, flicker=True)
    assert actsure.evaluate(model, test).predicted_segments == 3
    smoothed = actsure.evaluate(model, test, smoothing=9)
    assert smoothed.predicted_segments == 2
    assert smoothed == actsure.evaluate(tmp_path / "model", test, smoothing=9)
    assert actsure.evaluate(model, test).predicted_segments == 3  # the recognizer keeps its own settings
    with pytest.raises(actsure.ActsureError, match="trained with timeline_stride_seconds = 1"):
        actsure.evaluate(model, test, timeline_stride_seconds=2)


def test_every_process_lasts_through_a_comparison_of_fine_tuned_methods(clips, tiny_xclip, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    place |= {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}
    command = [sys.executable, "-m", "actsure", "compare", clips, "--test", clips, "--methods", "softmax,dear"]
    command += ["--backbone", tiny_xclip, "--device", "cpu", "--cache", tmp_path, "--format", "csv"]
    command += [f"--set={setting}" for setting in ("finetune=true", "epochs=1", "repeats=1", "reject_rate=0")]
    processes = [
        subprocess.Popen(
            command, env=os.environ | place | {"RANK": rank, "LOCAL_RANK": rank}, stdout=subprocess.PIPE, text=True
        )
        for rank in "01"
    ]
    try:
        main, other = (process.communicate(timeout=240)[0] for process in processes)
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    assert [line.split(",")[0] for line in main.splitlines()[-2:]] == ["softmax", "dear"]
    assert "softmax" not in other
