"""The main jobs on a little real data. These skip where it is absent."""

import csv

import actsure
from tests.shared import shared


def split(folder, tmp_path, is_kept, is_tested):
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if is_kept(row)]
    for name, tested in (("train.csv", False), ("test.csv", True)):
        with (tmp_path / name).open("w", newline="") as file:
            table = csv.DictWriter(file, rows[0])
            table.writeheader()
            table.writerows(row | {"video": folder / row["video"]} for row in rows if is_tested(row) == tested)
    return tmp_path / "train.csv", tmp_path / "test.csv"


def test_a_new_persons_activities_are_named(tmp_path):
    folder = shared("data/features/cad120")
    training, test = split(folder, tmp_path, lambda row: True, lambda row: row["group"].endswith("5"))
    assert actsure.evaluate(actsure.train(training), test).accuracy > 0.7  # a guess gets 0.11


def test_a_new_surgeons_gestures_are_found(tmp_path):
    folder = shared("data/recordings/suturing")
    short = ("D005.mp4", "F005.mp4", "G005.mp4", "C004.mp4", "E005.mp4")
    training, test = split(folder, tmp_path, lambda row: row["video"] in short, lambda row: row["group"] == "E")
    model = actsure.train(training, streams="flow,subject")
    assert actsure.evaluate(model, test).frame_accuracy > 0.5  # the commonest gesture gets 0.3
