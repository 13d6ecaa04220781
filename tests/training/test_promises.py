"""What `train` promises of new videos: the reject rate, and the errors among sure answers."""

import csv
import io

import numpy as np
import pytest

import actsure
from actsure.core.settings.groups import KernelOptions
from actsure.features.reader import ARRAY
from actsure.features.series import Series
from actsure.methods.base import Samples, Task
from actsure.training.fitting import Fitting, clip_splits, fit

WIDTH, SPANS = 24, np.arange(4)[:, None] + [0.0, 1.0]


def people(rng, centres, count, clips, spread=0.4):
    """Each person does every action `clips` times, in a way of their own."""
    labels = np.tile(np.repeat(np.arange(len(centres)), clips), count)
    groups = np.repeat(np.arange(count), len(centres) * clips)
    ways = spread * rng.normal(size=(count, len(centres), WIDTH))
    rows = (centres[labels] + ways[groups, labels])[:, None] + rng.normal(size=(len(labels), 4, WIDTH))
    features = [{ARRAY: Series(each.astype(np.float32), SPANS)} for each in rows]
    return Samples(features, np.eye(len(centres), dtype=bool)[labels], groups)


def trained(samples, method="auto", **rates):
    task = Task(classes=tuple("abc"), inputs=(ARRAY,), width=WIDTH)
    fitting = Fitting(KernelOptions(method=method, **rates))
    return fit(task, samples, fitting, clip_splits(samples, fitting)).predictors[0]


@pytest.mark.parametrize(("count", "clips", "least"), [(2, 12, 0), (3, 12, 0.05), (7, 4, 0.07), (12, 2, 0.07)])
def test_the_mean_rate_of_many_models_keeps_to_the_promised_one(count, clips, least):
    """With two or three groups, the folds' models are too much worse than the final one for all of it to be used."""
    rng, rates = np.random.default_rng(0), []
    for _ in range(16):
        centres = rng.normal(size=(3, WIDTH))
        model = trained(people(rng, centres, count, clips), reject_rate=0.1)
        rates.append(model.score("", people(rng, centres, 80, 1).features).unknown.mean())
    assert least < np.mean(rates) < 0.11


@pytest.mark.parametrize(("error_rate", "least_sure"), [(0.05, 0.15), (0.1, 0.4)])
def test_sure_answers_keep_to_the_error_rate_where_many_are_wrong(error_rate, least_sure):
    rng, sure, wrong = np.random.default_rng(0), [], []
    for _ in range(5):
        centres = 0.25 * rng.normal(size=(3, WIDTH))
        model, test = trained(people(rng, centres, 50, 2), error_rate=error_rate), people(rng, centres, 200, 1)
        scores = model.score("", test.features)
        sure += scores.sure.tolist()
        wrong += (scores.chosen != test.targets).any(axis=1).tolist()
    assert np.mean(wrong) > 0.15
    assert np.mean(wrong, where=sure) <= error_rate
    assert np.mean(sure) > least_sure


def test_train_prints_its_promises_and_every_format_carries_sure(write_sequences, tmp_path, run):
    model, test = tmp_path / "model", write_sequences(tmp_path / "test", "abz", seed=1)
    printed = run("train", write_sequences(tmp_path / "data", groups=20), "--out", model).out
    summary = actsure.load(model).training
    assert (
        "about 5.0% of new videos like these; of the next 100, expect {:.0%} to {:.0%}".format(*summary.reject_interval)
        in printed
    )
    assert f"marks {summary.sure_share:.0%} of them sure. On average at most 5.0%" in printed
    assert summary.sure_share == pytest.approx(0.95, abs=0.03)

    lines, table = (run("predict", test, "--model", model, "--format", form) for form in ("json", "csv"))
    sure = [record["sure"] for record in lines.records]
    assert (sum(sure[:40]) > 30, any(sure[40:])) == (True, False)
    assert [row["sure"].lower() == "true" for row in csv.DictReader(io.StringIO(table.out))] == sure
    rows = run("predict", test, "--model", model).out.splitlines()
    assert [row.split()[-1] for row in rows] == ["sure", *("yes" if each else "no" for each in sure)]
    for name, outcome in (("answers.jsonl", lines), ("answers.csv", table)):
        (tmp_path / name).write_text(outcome.out)
        scores = actsure.evaluate(None, test, predictions=tmp_path / name, labels=["a", "b", "c"])
        assert (scores.known_sure, scores.sure_wrong, scores.unknown_sure) == (sum(sure) / 40, 0, 0)


def test_evaluate_counts_the_sure_answers_that_are_wrong(write_sequences, tmp_path):
    model = actsure.train(write_sequences(tmp_path / "data", groups=20), reject_rate=0)
    table = write_sequences(tmp_path / "test", "ab", seed=1) / "labels.csv"
    table.write_text(table.read_text().replace(".npy,a,a0", ".npy,b,a0").replace(".npy,a,a1", ".npy,z,a1"))
    scores = actsure.evaluate(model, table)
    assert (scores.known_sure, scores.sure_wrong, scores.unknown_sure) == (1, 2 / 38, 1)


def test_with_too_few_videos_sure_is_null(write_sequences, tmp_path, run):
    data = write_sequences(tmp_path / "data", groups=4, per_group=1)
    assert "marks no answer sure" in run("train", data, "--out", tmp_path / "model").out
    [record] = run("predict", data / "a_0_0.npy", "--model", tmp_path / "model", "--format", "json").records
    assert record["sure"] is None
    assert actsure.train(data, error_rate=0.2).predict(data / "a_0_0.npy").sure is True
