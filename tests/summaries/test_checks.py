import csv
from collections import Counter

import numpy as np
import pytest

import actsure
from actsure.analysis.summary.correction import corrected_share
from actsure.core.results import Timeline
from actsure.io.tables.table import format_table
from actsure.io.timelines.formats import write_timelines


def summarise(study, lines, **settings):
    (study / "checks.csv").write_text("\n".join(["video,time,label", *lines]))
    rows = actsure.summary(study / "timelines.csv", checks=study / "checks.csv", **settings)
    return {(row.get("video"), row["label"], row["bin_start"]): row for row in rows}


def test_checks_correct_the_share_of_their_own_row(study):
    # The timeline has dig at 10, 50 and 60. The person sees it at 10, 30 and 50, and rear at 50 too.
    labels = {10: "dig", 30: "Dig", 50: "dig"}
    lines = [f"a.npy,{time},{labels.get(time, '')}" for time in range(0, 100, 10)] + ["a,0:50,rear", "b.npy,5,dig"]
    lines += ["calm.npy,5,"]
    rows = summarise(study, lines)
    dig = rows["a.npy", "dig", 0]
    assert list(dig)[-4:] == ["checks", "corrected_share", "low", "high"]
    assert list(dig.values())[-4:] == pytest.approx([10, *corrected_share(0.3, [[6, 1], [1, 2]])])
    assert dig["corrected_share"] == pytest.approx(0.3 * 2 / 3 + 0.7 / 7)
    assert rows["a.npy", "rear", 0]["corrected_share"] == pytest.approx(0.95 / 9)
    assert list(rows["b.npy", "dig", 0].values())[-4:] == [1, None, None, None]
    binned = summarise(study, lines, by="none", bin_seconds=60)
    assert [binned[None, "dig", start]["checks"] for start in (0, 60)] == [8, 4]


def test_each_unusable_check_is_named_and_left_out(study, caplog):
    rows = summarise(study, ["b.npy,51,dig", "z.npy,1,dig", "b.npy,soon,", "b.npy,,dig", "b.npy,1,swim"])
    for message in ("row 2 is left out: 51 s is past the end of b.npy", "z.npy is not among", "'soon'", "row 5"):
        assert message in caplog.text
    assert "labels that DATA lacks: 'swim'" in caplog.text
    assert (rows["b.npy", "swim", 0]["checks"], rows["b.npy", "swim", 0]["seconds"]) == (1, 0)


def test_a_check_belongs_to_one_subject(study, caplog):
    (study / "l.csv").write_text("video,subject,label,start,end\na.npy,m1,dig,0,9\na.npy,m2,dig,5,9\na.npy,m3,,,\n")
    (study / "c.csv").write_text("video,subject,time,label\na.npy,M2,1,dig\na.npy,,2,dig\na.npy,m9,3,dig\n")
    rows = actsure.summary(study / "l.csv", checks=study / "c.csv")
    assert [(row["subject"], row["checks"]) for row in rows] == [("m1", 0), ("m2", 1), ("m3", 0)]
    assert caplog.text.count("those of a.npy are: m1, m2, m3") == 2


def test_drawn_moments_are_even_and_must_be_filled_in(study, run, caplog):
    data, table = study / "timelines.csv", study / "checks.csv"
    draw = ("summary", data, "--set", "draw_checks=1700", "--out", table)
    assert run(*draw).code == 0
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert {row["label"] for row in rows} == {"?"}
    expected = {"a.npy": 1000, "b.npy": 500, "calm.npy": 200}
    assert Counter(row["video"] for row in rows) == pytest.approx(expected, abs=60)
    unfilled = run("summary", data, "--set", f"checks={table}")
    assert (unfilled.code, "1700 of its labels are still ?" in unfilled.err) == (2, True)
    table.write_text(table.read_text().replace("?", ""))
    assert run(*draw).code == 2
    cleared = run("summary", data, "--set", f"checks={table}", "--set", "by=none")
    assert "every moment is read as background" in cleared.err
    assert "variation between animals" in cleared.err
    assert "in proportion" not in cleared.err


def test_checks_that_fall_unevenly_are_not_pooled(study, caplog):
    rows = summarise(study, ["a.npy,1,", "calm.npy,1,", *(f"b.npy,{time},dig" for time in range(40))], by="none")
    assert "not spread over its recordings in proportion" in caplog.text
    assert rows[None, "dig", 0]["corrected_share"] is None


def drawn_and_filled(study, data, count, name="checks.csv"):
    """The person agrees with the timelines, and also sees dig in the first half of new.npy."""
    spans = {"a.npy": [(10, 20), (50, 70)], "b.npy": [(4, 9)], "new.npy": [(0, 50)]}
    rows = actsure.summary(data, draw_checks=count)
    for row in rows:
        row["label"] = "dig" * any(start <= row["time"] < end for start, end in spans.get(row["video"], ()))
    (study / name).write_text(format_table(rows, list(rows[0])))
    return study / name


def test_checks_speak_only_for_the_behaviours_and_recordings_that_they_were_drawn_over(study, caplog):
    checks = drawn_and_filled(study, study / "timelines.csv", 100)
    later = Timeline(str(study / "new.npy"), 100, (), classes=("dig", "rear", "swim"))
    write_timelines([later], study / "later.csv")
    data = [study / "timelines.csv", study / "later.csv"]

    def figures(**settings):
        rows = actsure.summary(data, checks=checks, **settings)
        return {(row.get("video"), row["label"]): (row["checks"], row["corrected_share"]) for row in rows}

    apart = figures()
    assert (apart["a.npy", "dig"][1], apart["a.npy", "rear"][1]) == (pytest.approx(0.3), 0)  # rear was never seen
    assert apart["a.npy", "swim"] == apart["new.npy", "dig"] == figures(by="none")[None, "dig"] == (0, None)
    assert "looked for swim" in caplog.text and "drawn over new.npy" in caplog.text
    # A second draw over all speaks for the pool. With the first, the old recordings would weigh more.
    second = drawn_and_filled(study, data, 200, "second.csv")
    alone = actsure.summary(data, checks=second, by="none")[0]
    checks.write_text(checks.read_text() + second.read_text())
    assert alone["low"] < 85 / 270 < alone["high"]
    assert figures(by="none")[None, "dig"] == (pytest.approx(200, abs=2), pytest.approx(alone["corrected_share"], 0.02))


def test_a_recording_that_chance_gave_no_check_is_still_spoken_for(study):
    write_timelines([Timeline(str(study / "blink.npy"), 0.02, ())], study / "blink.csv")
    checks = drawn_and_filled(study, data := [study / "timelines.csv", study / "blink.csv"], 50)
    assert "blink" not in checks.read_text()
    assert actsure.summary(data, checks=checks, by="none")[0]["corrected_share"] == pytest.approx(35 / 170.02)


def test_a_table_that_does_not_say_what_it_was_drawn_over_is_judged_by_its_content(study):
    """As a review wrote it: in the order of answering, with swim added after 60 checks."""
    times = np.random.default_rng(0).permutation(100)
    labels = ["swim" if k >= 60 and k % 4 == 0 else "dig" * (k % 3 == 1) for k in range(100)]
    lines = [f"a.npy,{time},{label}" for time, label in zip(times, labels, strict=True)]
    rows = summarise(study, lines)
    assert [rows["a.npy", label, 0]["checks"] for label in ("dig", "swim", "rear")] == [100, 39, 0]
    assert rows["a.npy", "swim", 0]["corrected_share"] == pytest.approx(9 / 39)
    assert summarise(study, lines, by="none")[None, "dig", 0]["checks"] == 0


def test_a_table_of_ones_own_may_say_what_it_was_drawn_over(study):
    lines = [f"a.npy,{time},,Dig | rear,All" for time in range(10)]
    (study / "c.csv").write_text("\n".join(["video,time,label,behaviours,drawn_over", *lines]))
    assert [row["checks"] for row in actsure.summary(study / "timelines.csv", checks=study / "c.csv", by="none")] == [
        10
    ] * 3


def test_drawn_checks_whose_empty_rows_were_deleted_are_refused(study):
    def write(rows):
        (study / "c.csv").write_text(format_table(rows, list(drawn[0])))
        return actsure.summary(study / "timelines.csv", checks=study / "c.csv", by="none", classes="dig")

    drawn = actsure.summary(study / "timelines.csv", draw_checks=40)
    filled = [row | {"label": "dig" * (place % 2)} for place, row in enumerate(drawn)]
    assert [row["checks"] for row in write(filled)] == [40]
    with pytest.raises(actsure.ActsureError, match="has 20 of the 40 moments"):
        write(filled[1::2] + [row | {"label": "rear"} for row in filled[1::2]])
