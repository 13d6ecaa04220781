"""The figure, its colours and its methods paragraph."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from defusedxml import ElementTree
from scipy import stats

from actsure.analysis.summary.contrast import contrast_of
from actsure.analysis.summary.overview import Overview
from actsure.analysis.summary.study import read_study
from actsure.calls import make_call
from actsure.report.colours import GREY, behaviour_colours
from actsure.report.figure import draw, study_colours
from tests.summaries.test_contrast import DRUG, SALINE, study, treated


def overview_of(data, **settings):
    read = read_study([data], None, make_call("summary", {"about": data.with_suffix(".about.csv"), **settings}, None))
    return Overview(read, contrast_of(read, "drug") if "contrast" in settings else None)


def marks(axes, kind):
    return [line for line in axes.lines if line.get_gid() == kind]


def texts(svg):
    return [each.text for each in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize("settings", [{"contrast": "drug"}, {"by": "drug,video"}])
def test_each_animal_has_a_dot_and_each_mean_its_interval(tmp_path, settings):
    share, bouts, *_ = draw(overview_of(study(tmp_path, treated()), **settings)).axes
    assert [[*line.get_ydata().round(6)] for line in marks(share, "animals")] == [SALINE, DRUG]
    assert [line.get_ydata()[0] for line in marks(share, "mean")] == pytest.approx([14, 31])
    assert marks(share, "interval")[0].get_ydata() == pytest.approx(stats.ttest_1samp(SALINE, 0).confidence_interval())
    assert [each.get_text() for each in share.get_xticklabels()] == ["no\nn = 4", "yes\nn = 3"]
    adjusted = 2 * stats.ttest_ind(DRUG, SALINE, equal_var=False).pvalue
    assert [each.get_text() for each in share.texts] == [f"adjusted p = {adjusted:.2g}"] * ("contrast" in settings)
    equal = marks(bouts, "animals")[0]
    assert ({*equal.get_ydata()}, len({*equal.get_xdata()})) == ({1}, 4)
    assert not share.collections


def test_pairs_are_joined_and_a_latency_with_no_end_is_marked(tmp_path):
    recordings = [*treated("abcdabc")[:-1], ("yes", "c", [])]
    share, *_, latency = draw(overview_of(study(tmp_path, recordings), contrast="drug")).axes
    joined = np.array(share.collections[0].get_segments())[..., 1]
    assert joined.round(6).tolist() == [[10, 30], [14, 22], [12, 0]]
    assert share.get_xticklabels()[0].get_text() == "no\nn = 3"  # as the test counts them
    assert [[*line.get_ydata()] for line in marks(latency, "animals") if line.get_marker() == "^"] == [[100]]


def test_a_sliver_of_a_bin_is_no_spike_and_time_after_the_end_is_no_zero(tmp_path):
    recordings = [("no", "", [(0, 10), (60, 60.6)], 60.6), ("yes", "", [(0, 5), (60, 80)], 80)]
    course = draw(overview_of(study(tmp_path, recordings), contrast="drug", bin_seconds=20)).axes[-1]
    found = [line.get_ydata() for line in marks(course, "course")]
    np.testing.assert_allclose(found, [[50, 0, 0, np.nan], [25, 0, 0, 100]])


def test_names_stay_text_in_a_file_that_is_the_same_each_time(tmp_path, run):
    name = r"$\x$<b>&"
    data = study(tmp_path, [(name if value == "no" else "_b", *rest) for value, *rest in treated()])
    call = "summary", data, "--contrast", "drug", "--bin-seconds", 50, "--out"
    svg = tmp_path / "f.svg"
    assert run(*call, svg).code == 0
    assert {name, "_b (n = 3)", "dig", "Latency (s)", "Time (s)"} <= {*texts(svg)}
    first = svg.read_bytes()
    assert (run(*call, svg).code, svg.read_bytes()) == (0, first)
    assert run(*call, tmp_path / "f.pdf").code == 0
    assert b"/CIDFontType2" in (tmp_path / "f.pdf").read_bytes()
    said = (tmp_path / "f.methods.txt").read_text()
    for fact in ("7 recordings (11.7 min", "do not record which model", "Welch's", "No spot checks", "bins of 50 s"):
        assert fact in said


def test_edited_methods_are_kept_and_transitions_have_no_figure(tmp_path, run):
    (own := tmp_path / "f.methods.txt").write_text("My words.")
    call = "summary", study(tmp_path, treated()), "--out", tmp_path / "f.svg"
    assert "f.methods.txt exists" in run(*call).err
    assert "no format for this" in run(*call, "--transitions", "--overwrite").err
    assert (own.read_text(), (tmp_path / "f.svg").exists()) == ("My words.", False)


def test_the_methods_rest_on_the_card_whose_checksum_matches(tmp_path, run):
    data = shutil.copytree(Path(__file__).parents[1] / "stored/format1/data", tmp_path / "data")
    model, timelines = tmp_path / "model", tmp_path / "t.csv"
    flags = "--folds", 2, "--frame-rate", 5, "--no-networks", "--out", model, "--timelines", timelines
    assert run("train", data / "poses.csv", *flags).code == 0

    def methods(*given):
        assert run("summary", *given, "--classes", "walk", "--out", tmp_path / "f.svg").code == 0
        return (tmp_path / "f.methods.txt").read_text()

    model = model.rename(tmp_path / "renamed")
    walk = json.loads((model / "model.json").read_text())["training"]["timelines"]["per_class"]["walk"]
    said, agreement = methods(timelines), f"walk (4 labelled bouts, 14 s) precision {walk['precision']:.2f}"
    for fact in (agreement, "42 s of labelled time", "pose/shape", "had not learnt from it", "No test was made"):
        assert fact in said
    said = methods(data / "poses0.csv", "--model", model)
    assert agreement in said and "had been trained on 1 file" in said
    (model / "model.json").write_text((model / "model.json").read_text() + " ")
    said = methods(timelines)
    assert "no folder with that checksum" in said and not re.search("precision|pose/", said)


def test_colours_differ_and_do_not_depend_on_order_or_on_other_labels():
    names = [f"action {number}" for number in range(12)]
    assert len({*behaviour_colours(names).values()} - {GREY}) == 12
    colours = behaviour_colours(names[:5])
    assert colours.items() <= behaviour_colours(["[unknown]", *names[4::-1]], ["a", "b", None]).items()
    assert colours["[unknown]"] == colours[None] == GREY


def test_a_summary_keeps_the_colours_of_the_model(tmp_path):
    classes = ["dig", "eat", "groom", "rear", "rest", "walk"]
    data = study(tmp_path, treated())
    data.write_text(data.read_text().replace(",100,dig", f",100,{' | '.join(classes)}"))
    for picked in classes:
        colours = study_colours(overview_of(data, classes=f"{picked},absent").study)
        assert colours[picked] == behaviour_colours(classes)[picked]
