"""Who counts as one animal in a test between treatments."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import actsure
from actsure.core.errors import ActsureError

SECONDS = np.random.default_rng(0).integers(5, 60, 100).tolist()


def study(folder, videos, **columns):
    """Each video is its subjects, each with its treatment. The k-th subject in all digs for SECONDS[k]."""
    subjects = [(number, *each) for number, own in enumerate(videos) for each in own.items()]
    rows = [f"{number}.mp4,{name},dig,0,{SECONDS[k]}" for k, (number, name, _) in enumerate(subjects)]
    about = [
        ",".join([f"{number}.mp4", name, value, "100", *(own[k] for own in columns.values())])
        for k, (number, name, value) in enumerate(subjects)
    ]
    (folder / "l.csv").write_text("\n".join(["video,subject,label,start,end", *rows]))
    (folder / "l.about.csv").write_text(
        "\n".join([",".join(["video,subject,drug,duration_seconds", *columns]), *about])
    )
    return folder / "l.csv"


def bout_lengths(data):
    return next(row for row in actsure.summary(data, contrast="drug") if row["measure"] == "mean_bout_seconds")


def sizes(row):
    return row["n_a"], row["n_b"], row["paired"]


RIGS = [{f"box{rig + k}": ("no", "yes")[k % 2] for k in range(4)} for rig in (1, 5, 1, 5)]


def test_names_that_could_be_arenas_are_asked_about(tmp_path):
    with pytest.raises(ActsureError, match=r"Are 0\.mp4 \(box1\) and 2\.mp4 \(box1\) one animal\?"):
        bout_lengths(study(tmp_path, RIGS))
    assert len(actsure.summary(tmp_path / "l.csv")) == 16  # a budget does not depend on it


@pytest.mark.parametrize("column", ["group", "mouse", "Animal ID"])
def test_a_column_says_who_was_in_each_arena(tmp_path, column):
    row = bout_lengths(study(tmp_path, RIGS, **{column: [f"m{k}" for k in range(16)]}))
    assert sizes(row) == (8, 8, False)
    assert row["p_value"] == pytest.approx(stats.ttest_ind(SECONDS[1:16:2], SECONDS[0:16:2], equal_var=False).pvalue)


@pytest.mark.parametrize("names", [("left", "right"), ("A", "B")])
def test_an_arena_in_every_video_holds_another_animal_each_time(tmp_path, names):
    assert sizes(bout_lengths(study(tmp_path, [dict(zip(names, ("no", "yes"), strict=True))] * 5))) == (5, 5, False)


def test_an_arena_that_one_video_lacks_is_not_one_animal(tmp_path):
    with pytest.raises(ActsureError, match=r"\(B\) one animal"):
        bout_lengths(study(tmp_path, [{"A": "no", "B": "yes"}] * 5 + [{"A": "no"}]))


def test_animals_in_changing_pairs_count_once(tmp_path, run):
    pairs = [*combinations(["Ada", "Bo", "Cy", "Di", "Ed"], 2)]
    videos = [dict.fromkeys(pair, value) for value in ("no", "yes") for pair in pairs]
    row, names = bout_lengths(data := study(tmp_path, videos)), np.ravel(pairs)
    means = [[np.mean(np.array(SECONDS[k : k + 20])[names == name]) for name in sorted({*names})] for k in (0, 20)]
    assert (*sizes(row), row["p_value"]) == (5, 5, True, pytest.approx(stats.ttest_rel(*means).pvalue))
    assert "under one name count once" in run("summary", data, "--contrast", "drug").out


def test_a_group_in_one_row_holds_for_that_animals_other_recordings(tmp_path):
    videos = [{name: value} for value in ("no", "yes") for name in ("Ada", "Bo", "Cy")]
    assert sizes(bout_lengths(study(tmp_path, videos, group=["a", "b", "c", "", "", ""]))) == (3, 3, True)


@pytest.mark.parametrize("missing", ["", "NA", "#N/A"])
def test_a_missing_value_is_no_group_and_no_treatment(tmp_path, missing):
    values = ["no"] * 4 + ["yes"] * 3 + [missing]
    groups = ["a", "b", missing, missing, "c", missing, missing, "d"]
    data = study(tmp_path, [{f"m{k}": value} for k, value in enumerate(values)], group=groups)
    assert {(row["a"], row["b"]) for row in actsure.summary(data, contrast="drug")} == {("no", "yes")}
    assert sizes(bout_lengths(data)) == (4, 3, False)


def test_a_treatment_in_the_column_group_is_refused(tmp_path):
    data = study(tmp_path, [{f"m{k}": "x"} for k in range(6)], group=["no"] * 3 + ["yes"] * 3)
    with pytest.raises(ActsureError, match="rename it to treatment"):
        actsure.summary(data, contrast="group")


CROSSOVER = [{f"cage{k // 3}_{k % 3}": value} for value in ("no", "yes") for k in range(6)]


@pytest.mark.parametrize("mouse", [["C57"] * 12, ["B6", "BALB", "CD1"] * 4, [*"abcdef", *[""] * 6]])
def test_a_subjects_own_name_outranks_a_column(tmp_path, mouse):
    assert sizes(bout_lengths(study(tmp_path, CROSSOVER, mouse=mouse))) == (6, 6, True)


def test_a_column_that_does_not_tell_the_arenas_of_a_video_apart_names_no_animal(tmp_path):
    data = study(tmp_path, [{"left": "no", "right": "yes"}] * 4, mouse=["B6"] * 4 + ["CD1"] * 4)
    assert sizes(bout_lengths(data)) == (4, 4, False)


def test_numbered_groups_stay_whole_in_numbered_arenas(tmp_path):
    videos = [{"1": value, "2": value} for value in ("no", "yes") for _ in range(3)]
    assert sizes(bout_lengths(study(tmp_path, videos, group=[*"123456214365"]))) == (6, 6, True)


def test_a_subject_may_be_called_na(tmp_path):
    data = study(tmp_path, [{"NA": "no", "JB": "yes"}], end_seconds=["80", "NA"])
    shares = {row["subject"]: row["share"] for row in actsure.summary(data)}
    assert shares == pytest.approx({"NA": SECONDS[0] / 80, "JB": SECONDS[1] / 100})
    (tmp_path / "l.about.csv").write_text("video,subject,duration_seconds,end_seconds\n0.mp4,NA,100,80\n")
    assert [row["bin_end"] for row in actsure.summary(data)] == [80, 100]
