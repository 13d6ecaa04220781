"""`temporal` on the kinds of annotations and features that users bring."""

from pathlib import Path

import numpy as np
import pytest

import actsure
from actsure.calls import make_call
from actsure.core.recording import Interval, Recording
from actsure.training.train import training_options
from tests.shared import shared
from tests.temporal.scripts import accuracy, found, near, rows, script, spans, timeline, train

THREE, NEW = [script(seed) for seed in range(3)], script(9)


@pytest.mark.parametrize(
    ("scripts", "least"),
    [([script(0, bouts=24)], 0.9), (THREE[:2], 0.9), ([script(0, bouts=4)], 0.8)],
    ids=["one", "two", "one bout of each"],
)
def test_few_recordings(scripts, least, tmp_path):
    assert accuracy(train(tmp_path, scripts), tmp_path, NEW) >= least


def test_recordings_shorter_than_the_context(tmp_path):
    model = train(tmp_path, [[*each] for each in ("aabb", "bbaa", "abbb", "aaab", "bbba", "baaa")], reject_rate=0)
    assert [found(model, tmp_path, rows(each, 9)) for each in ("a", "bbb")] == [[(0, 1, "a")], [(0, 3, "b")]]


@pytest.mark.parametrize("turns", [("a", ""), ("a", "b", "c"), ("a", "ab", "b", "")], ids="-".join)
def test_one_action_no_background_and_overlaps(turns, tmp_path):
    model = train(tmp_path, [script(seed, turns) for seed in range(3)])
    assert accuracy(model, tmp_path, script(9, turns)) >= 0.95


def test_a_class_of_one_group(tmp_path):
    model = train(tmp_path, [*THREE, script(4, ("a", "c", ""))])
    assert accuracy(model, tmp_path, script(9, ("a", "c", ""))) >= 0.9


def test_clips_and_an_eventless_recording_join_in(tmp_path):
    for number, entries in enumerate([["c"] * 6] * 4 + [["d"] * 30]):
        np.save(tmp_path / f"x{number}.npy", rows(entries, 20 + number))
    model = train(tmp_path, THREE, more=[*(f"x{number}.npy,,,c," for number in range(4)), "x4.npy,,,,"])
    assert found(model, tmp_path, rows("c" * 6 + "d" * 10)) == near([(0, 6, "c")])


def test_only_reviewed_stretches_are_learnt(tmp_path):
    more = [f"{k}.npy,{a},{b},{label},true" for k, each in enumerate(THREE) for a, b, label in spans(each)[:4]]
    model = train(tmp_path, THREE, more=more, listed=lambda *_: [])
    assert model.training.held_out == sum(b - a for each in THREE for a, b, _ in spans(each)[:4])
    assert accuracy(model, tmp_path, script(9, ("a", "b"))) >= 0.95


@pytest.mark.parametrize("is_annotated", [True, False])
def test_a_reviews_none_of_these_is_not_scored_as_an_unknown_action(is_annotated, tmp_path):
    def decisions(entries):
        return [(a, b, label.strip("_") or "[unknown]") for a, b, label in spans([each or "_" for each in entries])]

    more = [f"{k}.npy,{a},{b},{label},true" for k, each in enumerate(THREE) for a, b, label in decisions(each)]
    model = train(tmp_path, THREE, more=more, listed=spans if is_annotated else lambda *_: [])
    assert model.training.timelines.frame_accuracy > 0.9
    assert model.training.timelines.seconds == sum(map(len, THREE))  # so a false alarm there would count


def test_unlabelled_time_is_not_background(tmp_path):
    def named(**settings):
        model = train(tmp_path, scripts, listed=lambda *given: spans(*given)[1::3], **settings)
        return accuracy(model, tmp_path, script(9, ("a", "b")))

    scripts = [script(seed, ("a", "b")) for seed in range(4)]
    assert named(unannotated="unlabelled") >= 0.9 > 0.6 > named()


def test_unknown_stretches_are_not_learnt(tmp_path):
    def listed(entries, rate):
        return [(a, b, label.replace("f", "[unknown]")) for a, b, label in spans(entries, rate)]

    model = train(tmp_path, [script(seed, ("a", "", "b", "f")) for seed in range(3)], listed=listed)
    assert model.classes == ("a", "b")
    assert [label for *_, label in found(model, tmp_path, rows("a" * 8 + "f" * 8 + "b" * 8))] == ["a", None, "b"]


def test_point_events(tmp_path):
    def listed(entries, rate):
        return [(a + 0.5, a + 0.5, label) for a, _, label in spans(entries, rate)]

    scripts = [[entry if k % 7 == 3 else "" for k, entry in enumerate(script(s, ("a", "b")))] for s in range(4)]
    model = train(tmp_path, scripts[:3], listed=listed)
    assert found(model, tmp_path, rows(scripts[3], 9)) == near(spans(scripts[3]))


@pytest.mark.parametrize(("rate", "step"), [(5, "0.2"), (10, "0.1"), (30, "0.1")])
def test_brief_bouts_keep_their_time(rate, step, tmp_path):
    def brief(seed):
        gaps = np.random.default_rng(seed).integers(rate, 2 * rate, 6)
        return [entry for gap in gaps for entry in [""] * gap + ["a"] * round(0.4 * rate)]

    model = train(tmp_path, [brief(seed) for seed in range(3)], rows_per_second=rate)
    assert f"steps of {step} s" in model.training.choice
    lengths = [b - a for a, b, label in found(model, tmp_path, rows(brief(9), 9)) if label]
    assert (len(lengths), sum(lengths)) == (6, pytest.approx(2.4, rel=0.3))


def test_bouts_of_a_hundredth_of_the_time(tmp_path):
    def rare(seed):
        gaps = np.random.default_rng(seed).integers(350, 450, 2)
        return [entry for gap in gaps for entry in [""] * (gap - 50) + ["a"] * 4 + [""] * 50]

    model = train(tmp_path, [rare(seed) for seed in range(3)], rows_per_second=10)
    assert found(model, tmp_path, rows(rare(9), 9)) == near(spans(rare(9), 10), 0.06)


def test_rare_short_bouts():
    folder = shared("data/user_files/rare_short_bouts")
    model = actsure.train(folder / "train.csv", rows_per_second=10, folds=2)
    bouts = [each for name in ("rec6.npy", "rec7.npy") for each in model.timeline(folder / name) if each.label]
    assert [each.start for each in bouts] == pytest.approx([47.6, 144.8, 240.7, 48.8, 164.7, 249.7], abs=0.3)
    assert sum(each.end - each.start for each in bouts) == pytest.approx(6.2, rel=0.3)


FEATURES = {
    "huge": lambda *given: 1e30 * rows(*given),
    "tiny": lambda *given: 1e-20 * rows(*given),
    "constant columns": lambda *given: np.pad(rows(*given), [(0, 0), (0, 20)], constant_values=7),
    "one column": lambda *given: rows(*given, noise=0.2) @ [[1], [-1], [0], [0], [0], [0]],
}


@pytest.mark.parametrize("kind", FEATURES)
def test_odd_features(kind, tmp_path):
    assert accuracy(train(tmp_path, THREE, features=FEATURES[kind]), tmp_path, NEW, FEATURES[kind]) >= 0.9


def test_constant_features_promise_little(tmp_path):
    assert train(tmp_path, THREE, features=lambda entries, _: np.ones((len(entries), 3))).training.accuracy < 0.7


def test_held_out_figures_do_not_see_their_own_labels(with_networks, tmp_path):
    """Features that drift, whatever the action, let a model recall each step that it has learnt from."""

    def drifting(entries, seed):
        return np.random.default_rng(seed).normal(size=(len(entries), 24)).cumsum(axis=0)

    scripts = [script(seed, np.random.default_rng(seed).choice(["a", "b"], 20), bouts=20) for seed in range(4)]
    model = train(tmp_path, scripts, features=drifting, reject_rate=0)
    assert model.training.timelines.frame_accuracy < 0.7


def test_with_nothing_held_out_novelty_still_tells_the_new(tmp_path):
    model = train(tmp_path, [script(0, bouts=4)])
    novelty = np.array(timeline(model, tmp_path, rows(["a"] * 5 + ["ef"] * 5, 9)).novelty_curve)[:, 1]
    assert (model.training.held_out, "no context" in model.training.choice) == (0, True)
    assert novelty[:5].max() < 1 < novelty[5:].min()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"streams": "flow"}, "streams has no effect on .npy"),
        (
            {"method": "linear", "look_ahead_seconds": 0},
            "linear has no setting look_ahead_seconds, which is for temporal",
        ),
        ({"method": "kernel", "streams": "flow"}, "kernel has no setting streams"),
        ({"method": "temporal", "threshold_from": "training"}, "temporal has no setting threshold_from"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(settings, message, tmp_path):
    with pytest.raises(actsure.ActsureError, match=message):
        train(tmp_path, THREE, **settings)


@pytest.mark.parametrize("rate", [0.2, 15])
def test_rates_and_transposed_arrays(rate, tmp_path):
    def transposed(*given):
        return rows(*given).T

    scripts = [np.repeat(each, max(1, rate // 5)).tolist() for each in [*THREE, NEW]]
    model = train(tmp_path, scripts[:3], features=transposed, rows_per_second=rate, transposed=True)
    assert accuracy(model, tmp_path, scripts[3], transposed, rate) >= 0.95


def test_250_classes(tmp_path):
    rng, lines = np.random.default_rng(0), ["video,start,end,label"]
    centres = rng.normal(size=(250, 24))
    for number in range(4):
        order = rng.permutation(250)
        np.save(tmp_path / f"{number}.npy", centres[order.repeat(2)] + rng.normal(0, 0.1, (500, 24)))
        lines += [f"{number}.npy,{2 * k},{2 * k + 2},c{label}" for k, label in enumerate(order)]
    (tmp_path / "labels.csv").write_text("\n".join(lines[:-250]))
    segments = actsure.train(tmp_path / "labels.csv", folds=2).timeline(tmp_path / "3.npy")
    assert sum(each.label == f"c{order[int(each.start + each.end) // 4]}" for each in segments) >= 225


@pytest.mark.parametrize(
    "setting", [{"stretch_levels": False}, {"timeline_window_seconds": 3}, {"method": "auto"}, {"folds": 3}]
)
def test_no_setting_changes_the_method(setting):
    timed = [Recording(Path("a.mp4"), ("a",), intervals=(Interval(0, 1, "a"),))]
    assert training_options(make_call("train", setting | {"backbone": "xclip"}), timed).method == "temporal"
