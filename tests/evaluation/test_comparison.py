from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from actsure.analysis.evaluation.comparison import Comparison, cross_validation
from actsure.analysis.evaluation.jackknife import deal_groups, replicate
from actsure.analysis.evaluation.scores import score_clips
from actsure.analysis.evaluation.standings import verdicts
from actsure.core.recording import Recording
from actsure.core.results import Candidate, Prediction
from actsure.core.settings.groups import CompareSettings, DataSettings
from actsure.io.formats import read_examples


@pytest.fixture
def data(write_sequences, tmp_path):
    return write_sequences(tmp_path / "data", "abcd", groups=12)


def test_trials_share_no_group_and_hide_classes_from_training_only(data):
    examples = read_examples(data, DataSettings())
    trials = list(cross_validation(examples, None, CompareSettings()))
    assert sorted(e.video for trial in trials for e in trial.test) == sorted(e.video for e in examples)
    for trial in trials:
        assert not {e.group for e in trial.training} & {e.group for e in trial.test}
        assert (len({e.labels for e in trial.training}), len({e.labels for e in trial.test})) == (3, 4)


def test_compare_cross_validates(run, data):
    call = ["compare", data, "--methods", "linear,edl", "--unknown", "d", "--set", "epochs=3", "--set", "test_folds=2"]
    linear, edl = run(*call, "--format", "json").records
    assert (linear["method"], edl["method"], linear["runs"], linear["accuracy"], linear["accuracy_error"]) == (
        "linear",
        "edl",
        2,
        1,
        1 / 36,  # all 36 groups are right, which does not make it certain
    )
    assert linear["auroc"] > 0.95
    assert "100.0 ± 2.8" in run(*call).out
    assert run("compare", data, "--unknown", "e").code == 2


def test_compare_on_a_fixed_test_set_warns_of_shared_groups(run, data, write_sequences, tmp_path):
    test = write_sequences(tmp_path / "test", "az", groups=3, seed=1)
    (data / "b_0_0.npy").write_bytes(b"")
    (test / "a_0_0.npy").write_bytes(b"")
    outcome = run("compare", data, "--methods", "linear", "--test", test, "--format", "json")
    assert (outcome.records[0]["runs"], outcome.records[0]["unknown_rejected"]) == (3, 1)
    assert "6 test videos" in outcome.err
    assert outcome.records[0]["accuracy_error"] == pytest.approx(1 / 3)
    assert [Path(each["video"]).name for each in outcome.records[0]["failed"]] == ["b_0_0.npy", "a_0_0.npy"]
    printed = run("compare", data, "--methods", "linear", "--test", test, "--set", "repeats=1").out
    assert "Videos that failed, and are not counted: 2" in printed


def test_repeats_of_the_same_folds_do_not_shrink_the_error():
    folds = [SimpleNamespace(accuracy=rate) for rate in (0.6, 0.8)]
    once, often = (Comparison({"m": folds * n}, n).summary("m", ["accuracy"]) for n in (1, 50))
    assert once == pytest.approx({"accuracy": 0.7, "accuracy_error": 0.1})
    assert often["accuracy_error"] == pytest.approx(0.1 / 2**0.5, rel=0.01)


def on_one_test(videos, per_group=1, **right):
    """Each method has a run for each of its counts, in which it gets that many of the first videos right."""
    examples = [Recording(Path(f"{k}.npy"), ("a",), f"group {k // per_group}") for k in range(videos)]
    runs, replicates = {method: [] for method in right}, {method: [] for method in right}
    for method, counts in right.items():
        for count in counts:
            labels = "a" * count + "b" * (videos - count)
            answers = [Prediction("", label, (label,), False, 0.9, 2, (Candidate(label, 0.9),)) for label in labels]
            pairs = list(zip(examples, answers, strict=True))
            runs[method].append(scores := score_clips(pairs, "ab"))
            replicates[method].append(replicate(scores, pairs, deal_groups(examples, 0), 0))
    return Comparison(runs, 1, True, replicates)


def error(comparison, method="m"):
    return comparison.summary(method, ["accuracy"])["accuracy_error"]


def test_the_error_holds_the_test_samples_by_group_and_the_seeds():
    binomial = (13 / 15 * 2 / 15 / 14) ** 0.5
    assert error(on_one_test(15, m=[13, 13, 13])) == pytest.approx(binomial)
    assert error(on_one_test(150, per_group=10, m=[130])) == pytest.approx(binomial)
    assert error(on_one_test(15, m=[15, 15])) == pytest.approx(1 / 15)
    assert error(on_one_test(15, per_group=15, m=[13, 12])) is None
    # The seeds give 1/15. Over both, 12 videos score 1, two score 0.5 and one scores 0.
    assert error(on_one_test(15, m=[12, 14])) == pytest.approx((1 / 15**2 + (12.5 / 15 - (13 / 15) ** 2) / 14) ** 0.5)
    assert error(on_one_test(400, m=[200])) == pytest.approx(0.025, rel=0.25)  # in blocks of groups


@pytest.mark.parametrize(("right", "is_clear"), [(15, False), (13, False), (10, False), (9, True), (0, True)])
def test_a_winner_on_15_clips_is_named_where_mcnemars_exact_test_names_one(right, is_clear):
    [sentence] = verdicts(on_one_test(15, weak=[right] * 2, strong=[15] * 2))
    assert sentence.startswith("strong names known actions best" if is_clear else "No method is clearly best")


def test_a_lead_is_paired_and_by_group_and_over_every_rival():
    paired = on_one_test(200, a=[110], b=[98])
    assert paired.lead("accuracy").is_clear
    assert error(paired, "a") + error(paired, "b") > 12 / 200 / 2  # the two 95% intervals overlap
    assert not on_one_test(200, per_group=12, a=[108], b=[96]).lead("accuracy").is_clear
    lead = on_one_test(15, a=[15], b=[2], c=[14]).lead("accuracy")
    assert (lead.method, lead.rival, lead.is_clear) == ("a", "c", False)


def test_compare_names_the_classes_that_stood_in_for_unknown(run, data, tmp_path):
    trials = cross_validation(read_examples(data, DataSettings()), None, CompareSettings(test_folds=2))
    first, second = ([*{*"abcd"} - {each.labels[0] for each in trial.training}] for trial in trials)
    assert first != second
    call = ["compare", data, "--methods", "linear", "--test-folds", 2]
    [record] = run(*call, "--format", "json", "--report", tmp_path / "page.html").records
    assert (record["unknown_classes"], record["ungrouped"]) == ([first, second], 0)
    for text in (run(*call).out, (tmp_path / "page.html").read_text()):
        assert f"stood in for unknown actions: {first[0]} (fold 1); {second[0]} (fold 2)." in text
        assert "No groups" not in text


def test_compare_scores_timelines(run, tmp_path):
    """Each recording has two bouts of a, b, c and background. Half of the time that is labelled c looks like a."""
    rng, lines = np.random.default_rng(0), ["video,start,end,label"]
    for video in range(6):
        order = np.concatenate([rng.permutation(4), rng.permutation(4)])
        lines += [f"{video}.npy,{10 * i},{10 * i + 10},{'abc'[k]}" for i, k in enumerate(order) if k < 3]
        order[np.flatnonzero(order == 2)[0]] = 0
        np.save(tmp_path / f"{video}.npy", (3 * np.eye(4, 8))[order].repeat(10, axis=0) + rng.normal(0, 0.3, (80, 8)))
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    call = ["compare", tmp_path / "labels.csv", "--methods", "temporal,linear", "--test-folds", 2, "--unknown", "c"]
    call += ["--unannotated", "background"]
    records = run(*call, "--format", "json", "--report", tmp_path / "page.html").records
    assert [(each["method"], each["unknown_classes"]) for each in records] == [
        (method, [["c"], ["c"]]) for method in ("temporal", "linear")
    ]
    for record in records:
        rates = [record[name] for name in ("accuracy", "known_rejected", "unknown_rejected", "frame_accuracy")]
        assert rates == pytest.approx([1, 0, 1 / 2, 7 / 8], abs=0.05)
    page = (tmp_path / "page.html").read_text()
    assert f"It catches {records[0]['unknown_rejected']:.1%} of unknown time" in " ".join(page.split())
    assert ("stood in for unknown actions: c." in page, "No groups were given." in page) == (True, True)
    assert ("known videos" in page, "held-out groups" in page) == (False, False)


def test_compare_reads_no_clip_that_train_has_read(run, clips, tiny_xclip, tmp_path, monkeypatch):
    common = "--backbone", tiny_xclip, "--cache", tmp_path / "cache", "--folds", 2
    assert run("train", clips, "--out", tmp_path / "model", *common).code == 0
    monkeypatch.setattr("actsure.features.stored.extract", lambda *_: pytest.fail("a clip was decoded again"))
    outcome = run("compare", clips, "--methods", "linear,auto,softmax", "--test-folds", 2, "--format", "json", *common)
    assert [each["method"] for each in outcome.records if each["accuracy"] > 0.9] == ["linear", "auto", "softmax"]
