"""Tests between treatments, against scipy on cases that can be worked by hand."""

import json

import numpy as np
import pytest
from scipy import stats

import actsure
from actsure.analysis.summary.differences import Side, corrected, difference, holm

SALINE, DRUG = [10, 14, 12, 20], [30, 22, 41]


def study(folder, recordings, length=100):
    """Each is its treatment, its group, its bouts of digging, and perhaps its length."""
    segments, about = (
        ["video,start,end,label,unknown,confidence,novelty,recording_seconds,classes"],
        ["video,drug,group"],
    )
    for number, (treatment, group, bouts, *own) in enumerate(recordings):
        cells = [f"{start},{end},dig,false,1,0" for start, end in bouts] or [",,,,,"]
        segments += [f"{number}.mp4,{each},{own[0] if own else length},dig" for each in cells]
        about.append(f"{number}.mp4,{treatment},{group}")
    (folder / "t.csv").write_text("\n".join(segments))
    (folder / "t.about.csv").write_text("\n".join(about))
    return folder / "t.csv"


def treated(groups=None):
    sides = [("no", seconds) for seconds in SALINE] + [("yes", seconds) for seconds in DRUG]
    return [(value, groups[k] if groups else "", [(5, 5 + seconds)]) for k, (value, seconds) in enumerate(sides)]


def by_measure(data, **settings):
    return {row["measure"]: row for row in actsure.summary(data, contrast="drug", **settings)}


def agrees(row, result):
    assert (row["p_value"], row["low"], row["high"]) == pytest.approx((result.pvalue, *result.confidence_interval()))


def test_welch(tmp_path, run):
    outcome = run("summary", study(tmp_path, treated()), "--contrast", "Drug", "--format", "json")
    share, bouts, length, _ = map(json.loads, outcome.out.splitlines())
    agrees(length, stats.ttest_ind(DRUG, SALINE, equal_var=False))
    assert [share[key] for key in ("a", "b", "n_a", "n_b", "paired", "corrected")] == ["no", "yes", 4, 3, False, False]
    assert (share["mean_a"], share["difference"]) == pytest.approx((0.14, 0.17))
    assert share["p_adjusted"] == pytest.approx(2 * length["p_value"])
    assert (bouts["difference"], bouts["p_value"]) == (0, None)
    for said in ("Welch", "equally right", "do not vary", "all 2 tests"):
        assert said in outcome.err


def test_animals_with_both_values_are_paired(tmp_path, run):
    row = by_measure(data := study(tmp_path, treated("abcdabc")))["mean_bout_seconds"]
    agrees(row, stats.ttest_rel(DRUG, SALINE[:3]))
    assert (row["paired"], row["n_a"], row["mean_a"]) == (True, 3, 12)
    assert (
        "on the 3 animals that have both. It leaves out the other 1" in run("summary", data, "--contrast", "drug").out
    )


def test_recordings_of_one_animal_count_once(tmp_path):
    again = [("no", "a", [(0, 10), (20, 30), (50, 70)], 200)]
    rows = by_measure(study(tmp_path, treated("abcdefg") + again))
    agrees(rows["share"], stats.ttest_ind(np.divide(DRUG, 100), [50 / 300, 0.14, 0.12, 0.2], equal_var=False))
    assert (rows["bouts"]["n_a"], rows["bouts"]["mean_a"]) == (4, 1.25)


def test_two_subjects_of_one_video_are_two_animals(tmp_path):
    names = [("Ada", "Bo"), ("Ada", "Bo"), ("Cy", "Di"), ("Ed", "Flo")]
    rows = [
        f"{k}.mp4,{name},dig,0,{10 + k + 9 * side}" for k, pair in enumerate(names) for side, name in enumerate(pair)
    ]
    about = [f"{k}.mp4,{name},{side},100" for k, pair in enumerate(names) for side, name in enumerate(pair)]
    (tmp_path / "l.csv").write_text("\n".join(["video,subject,label,start,end", *rows]))
    (tmp_path / "l.about.csv").write_text("\n".join(["video,subject,drug,duration_seconds", *about]))
    row = by_measure(tmp_path / "l.csv")["mean_bout_seconds"]
    agrees(row, stats.ttest_ind([19.5, 21, 22], [10.5, 12, 13], equal_var=False))


def test_a_latency_that_never_ends_is_censored_at_the_shared_time(tmp_path):
    saline = [("no", "", [(start, start + 1)]) for start in (5, 9, 20)]
    drug = [("yes", "", []), ("yes", "", [(60, 61)]), ("yes", "", [(150, 151)], 200)]
    rows = by_measure(study(tmp_path, saline + drug))
    agrees(rows["latency_seconds"], stats.ttest_ind([100, 60, 100], [5, 9, 20], equal_var=False))
    assert (rows["mean_bout_seconds"]["n_b"], rows["mean_bout_seconds"]["p_value"]) == (2, None)


def test_a_sliver_of_a_bin_is_not_tested_and_a_brief_recording_censors_no_other(tmp_path):
    recordings = [(value, "", [(10 + 5 * k, 60)], 100.4) for k, value in enumerate(["no"] * 3 + ["yes"] * 3)]
    data = study(tmp_path, [*recordings, ("yes", "", [], 4)])
    assert {row["bin_start"] for row in actsure.summary(data, contrast="drug", bin_seconds=50)} == {0, 50}
    agrees(by_measure(data)["latency_seconds"], stats.ttest_ind([25, 30, 35], [10, 15, 20], equal_var=False))


def test_too_few_animals_get_no_p_value(tmp_path, run):
    data = study(tmp_path, treated("aabbcde"))
    assert [(row["n_a"], row["p_value"], row["low"]) for row in by_measure(data).values()] == [(2, None, None)] * 4
    assert "needs 3 animals on each side" in run("summary", data, "--contrast", "drug").out


def test_each_bin_is_tested(tmp_path):
    rows = actsure.summary(study(tmp_path, treated()), contrast="drug", bin_seconds=20)
    second = next(row for row in rows if (row["measure"], row["bin_start"]) == ("share", 20))
    agrees(second, stats.ttest_ind([0.75, 0.35, 1], [0, 0, 0, 0.25], equal_var=False))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--contrast", "dose"], "drug"),
        (["--contrast", "drug", "--by", "video"], "has no effect"),
        (["--contrast", "drug", "--transitions"], "different tables"),
    ],
)
def test_what_cannot_be_tested_is_refused(tmp_path, run, flags, said):
    outcome = run("summary", study(tmp_path, treated()), *flags)
    assert (outcome.code, said in outcome.err) == (2, True)


def test_holm():
    assert holm([0.03, None, 0.01, 0.04, 0.5]) == pytest.approx([0.09, None, 0.04, 0.09, 0.5])


def test_checks_undo_a_models_bias_in_one_treatment(tmp_path, run):
    """All dig for about 20 s. Under the drug, the model sees it go on for 30 s more."""
    truth = [18, 22, 19, 21] * 2
    data = study(tmp_path, [(("no", "yes")[k > 3], "", [(0, s + 30 * (k > 3))]) for k, s in enumerate(truth)])
    assert by_measure(data)["share"]["p_value"] < 1e-6
    checks = [f"{k}.mp4,{t + 0.5},{'dig' * (t < s)},all" for k, s in enumerate(truth) for t in range(0, 100, 2)]
    (tmp_path / "t.checks.csv").write_text("\n".join(["video,time,label,drawn_over", *checks]))
    share = by_measure(data)["share"]
    assert (share["corrected"], share["difference"]) == (True, pytest.approx(0, abs=0.01))
    assert share["low"] < -0.04 < 0.04 < share["high"]
    assert "more checks would make" in run("summary", data, "--contrast", "drug").out


def test_checks_that_all_agree_still_leave_doubt():
    agreeing = np.array([[8, 0], [0, 2]])
    a, b = (corrected(dict.fromkeys("xyz", share), dict.fromkeys("xyz", agreeing)) for share in (0.2, 0.21))
    assert (a.mean, a.variance) == pytest.approx((0.2, 1 / 30**2))
    assert difference(a, b, paired=True).p_value > 0.5
    assert difference(Side(a.values), Side(b.values), paired=False).p_value is None


def test_transitions_of_each_animal(tmp_path):
    bouts = [f"a.mp4,{label},{k},{k + 0.5}" for k, label in enumerate("xyxxy")] + ["b.mp4,y,0,1", "b.mp4,x,2,3"]
    (tmp_path / "l.csv").write_text("\n".join(["video,label,start,end", *bouts]))
    rows = actsure.summary(tmp_path / "l.csv", transitions=True)
    assert [(row["video"], row["from"], row["to"], row["transitions"], row["share"]) for row in rows] == [
        *(("a.mp4", "x", "x", 1, pytest.approx(1 / 3)), ("a.mp4", "x", "y", 2, pytest.approx(2 / 3))),
        *(("a.mp4", "y", "x", 1, 1), ("a.mp4", "y", "y", 0, 0)),
        *(
            ("b.mp4", "x", "x", 0, None),
            ("b.mp4", "x", "y", 0, None),
            ("b.mp4", "y", "x", 1, 1),
            ("b.mp4", "y", "y", 0, 0),
        ),
    ]
