import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from actsure.analysis.evaluation.prediction_file import match_predictions, read_predictions
from actsure.analysis.evaluation.scores import Confusion, score_clips
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.results import Candidate, Prediction
from tests.shared import shared

CLASSES = ["run", "sit"]


def pair(labels, top, novelty=0.1, *, rejected=False, video="a.mp4", **example):
    ranked = tuple(Candidate(*entry) for entry in top.items())
    label = None if rejected else ranked[0].label
    answers = () if rejected else (label,)
    prediction = Prediction(video, label, answers, rejected, ranked[0].probability, novelty, ranked)
    return Recording(Path(video), tuple(labels), **example), prediction


def test_an_open_set_worked_by_hand():
    result = score_clips(
        [
            pair(["run"], {"run": 0.9}, 0.1),
            pair(["run"], {"sit": 0.9}, 0.3),
            pair(["sit"], {"sit": 0.7}, 0.7, rejected=True),
            pair(["fly"], {"run": 0.5}, 0.9, rejected=True),
            pair(["fly"], {"run": 0.5}, 0.5),
            pair([], {"run": 0.5}, 0.9),
        ],
        CLASSES,
    )
    expected = {
        "videos": 6,
        "known_videos": 3,
        "unknown_videos": 2,
        "accuracy": 2 / 3,
        "ece": (0.8 + 0.3) / 3,
        "map": None,
        "auroc": 5 / 6,
        "aupr": 5 / 6,
        "fpr95": 1 / 3,
        "known_rejected": 1 / 3,
        "unknown_rejected": 1 / 2,
        "balanced_accuracy": 7 / 12,
        "open_macro_f1": (0.5 + 0 + 0.5) / 3,
        "novelty_ece_closed": (0.1 + 0.7 + 0.7) / 3,
        "novelty_ece_open": (0.1 + 0.7 + 0.3 + 0.9 + 0.5) / 5,
        "novelty_ece_binary": (0.1 + 0.3 + 0.3 + 0.9 + 0.5) / 5,
    }
    written = json.loads(json.dumps(asdict(result), allow_nan=False))
    assert {name: written[name] for name in expected} == pytest.approx(expected)
    assert result.class_accuracy == {"run": 0.5, "sit": 1}
    assert result.confusion == Confusion(("run", "sit", "fly"), ("run", "sit", None), ((1, 1, 0), (0, 0, 1), (1, 0, 1)))


@pytest.mark.parametrize(
    ("pairs", "rates"),
    [
        ([], set()),
        ([pair(["fly"], {"run": 1})], {"unknown_rejected", "kappa"}),
        ([pair(["run"], {"run": 1})], {"accuracy", "ece", "known_rejected", "novelty_ece_closed"}),
        ([pair(["run"], {"run": 1, "sit": 0}, novelty=7)], {"accuracy", "ece", "known_rejected", "map"}),
    ],
)
def test_only_rates_that_apply_are_given(pairs, rates):
    result = score_clips(pairs, CLASSES, failed=[VideoError("b.mp4", "It is empty.")])
    written = json.loads(json.dumps(asdict(result), allow_nan=False))
    assert {name for name, value in written.items() if isinstance(value, float)} == rates
    assert written["failed"] == [{"video": "b.mp4", "error": "It is empty."}]


def test_several_labels_a_video(caplog):
    pairs = [
        pair(["run", "sit"], {"sit": 0.9, "run": 0.2}),
        pair(["fly", "sit"], {"run": 0.8, "sit": 0.7}),
        pair(["run"], {"run": 0.9, "sit": 0.8}),
    ]
    result = score_clips(pairs, CLASSES)
    assert (result.accuracy, result.map, result.unknown_videos) == pytest.approx((2 / 3, 5 / 6, 0))
    assert not caplog.records


def test_a_class_missing_from_top_ranks_last_with_a_warning(caplog):
    pairs = [pair(["run", "sit"], {"sit": 0.9}), pair(["sit"], {"sit": 0.8, "run": 0.0})]
    assert score_clips(pairs, CLASSES).map == 0.75
    assert "ranks those last" in caplog.text


def test_the_flag_makes_a_video_unknown_whatever_its_label():
    pairs = [pair(labels, {"run": 1}, unknown=True) for labels in ([], ["run"], ["Run"])]
    result = score_clips(pairs, CLASSES)
    assert (result.known_videos, result.unknown_videos) == (0, 3)
    assert result.confusion.rows == ("run", "sit", None, "Run", "run")


def test_groups_widen_the_interval():
    def width(group_of):
        answers = enumerate(["run"] * 30 + ["sit"] * 10)
        pairs = [pair(["run"], {top: 1}, video=f"{i}.mp4", group=group_of(i)) for i, top in answers]
        low, high = score_clips(pairs, CLASSES).accuracy_interval
        return high - low

    assert width(lambda i: str(i // 10)) > 2 * width(lambda i: None)


@pytest.mark.parametrize("label", ["pushups", "Push Ups", "push_ups", "PushUps "])
def test_a_misspelt_label_is_refused(label):
    with pytest.raises(ActsureError, match=f"a.mp4.*'{label}'.*'PushUps'"):
        score_clips([pair([label], {"PushUps": 1})], ["PushUps"])


def test_an_answer_outside_the_known_classes_is_refused():
    with pytest.raises(ActsureError, match="'fly' first"):
        score_clips([pair(["run"], {"fly": 1})], CLASSES)


def score_through_a_file(folder, known, unknown, threshold, classes):
    """`known` and `unknown` are (labels, predicted, novelty); their label ids overlap."""
    examples, lines = [], []
    for kind, columns in {"known": known, "unknown": unknown}.items():
        for index, (label, predicted, novelty) in enumerate(zip(*columns, strict=True)):
            video = folder / f"{kind}{index}.mp4"
            examples.append(Recording(video, (f"{kind} {label}",)))
            top = [{"label": f"known {predicted}", "probability": 1}]
            line = {"video": str(video), "unknown": novelty > threshold, "novelty": novelty}
            lines.append(json.dumps(line | {"confidence": 1, "top": top}))
    source = folder / "predictions.jsonl"
    source.write_text("\n".join(lines))
    pairs, failed = match_predictions(examples, read_predictions(source), source)
    return score_clips(pairs, [f"known {index}" for index in range(classes)], failed=failed)


@pytest.mark.parametrize(
    ("name", "threshold", "published"),
    [
        ("tsm_dear_hmdb", 0.004549, (94.48, 84.69, 78.65, 78.54)),
        ("tsm_dear_mit", 0.004549, (94.48, 70.15, 83.92, 86.04)),
        ("tsm_mc_dropout_hmdb", 0.000022, (95.06, 71.52, 73.85, 81.89)),
    ],
)
def test_the_authors_outputs_give_the_published_figures(tmp_path, name, threshold, published):
    with np.load(shared(f"data/scores/{name}.npz")) as arrays:
        known, unknown = (
            [arrays[f"{kind}_{column}"].tolist() for column in ("label", "pred", "unctt")] for kind in ("ind", "ood")
        )
    result = score_through_a_file(tmp_path, known, unknown, threshold, classes=101)
    figures = (result.accuracy, result.open_macro_f1, result.balanced_accuracy, result.auroc)
    assert [100 * figure for figure in figures] == pytest.approx(published, abs=0.1)


def test_the_three_eces_agree_with_the_authors_code(tmp_path):
    reference = json.loads(shared("methods/dear-values.json").read_text())["ece"]
    given = reference["inputs"]
    known, unknown = (
        [given[f"{kind}_{column}"] for column in ("label", "pred", "uncertainty")] for kind in ("known", "unknown")
    )
    result = score_through_a_file(tmp_path, known, unknown, given["threshold"], given["K"])
    figures = [result.novelty_ece_closed, result.novelty_ece_open, result.novelty_ece_binary]
    assert figures == pytest.approx([entry["authors' code"] for entry in reference["entries"]], abs=1e-6)
