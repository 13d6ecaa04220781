import json
from pathlib import Path

import numpy as np
import pytest

import actsure
from actsure import ActsureError
from actsure.extractors.base import LABELS
from actsure.features.series import Series
from actsure.training.checks import names_fit


@pytest.fixture
def data(write_sequences, tmp_path):
    return write_sequences(tmp_path / "data")


@pytest.fixture
def model(data, tmp_path):
    actsure.train(data, out=tmp_path / "model", method="linear")
    return tmp_path / "model"


def test_rate_holds_on_new_groups_and_unknown_classes_are_caught(write_sequences, tmp_path):
    shape = {"per_group": 3, "width": 40, "group_spread": 1.0}
    model = actsure.train(write_sequences(tmp_path / "train", groups=40, **shape), reject_rate=0.1)
    scores = actsure.evaluate(model, write_sequences(tmp_path / "test", "abcz", groups=80, seed=1, **shape))
    assert scores.accuracy > 0.99
    assert 0.02 < scores.known_rejected <= 0.1
    assert scores.unknown_rejected > 0.9


def test_held_out_accuracy_is_not_that_of_remembered_groups(tmp_path):
    rng, lines = np.random.default_rng(0), ["video,label,group"]
    for group in range(60):
        rows = rng.normal(size=(2, 64))
        for copy in range(3):
            np.save(tmp_path / f"{group}_{copy}.npy", rows + 0.01 * rng.normal(size=rows.shape))
            lines.append(f"{group}_{copy}.npy,{'ab'[group % 2]},{group}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    assert actsure.train(tmp_path).training.accuracy < 0.7


def test_loaded_model_answers_as_the_trained_one(data, tmp_path):
    trained = actsure.train(data, out=tmp_path / "model")
    answer = actsure.load(tmp_path / "model").predict(data / "b_0_0.npy")
    assert answer == trained.predict(data / "b_0_0.npy")
    assert (answer.label, answer.labels, answer.confidence) == ("b", ("b",), answer.top[0].probability)
    assert sum(candidate.probability for candidate in answer.top) == pytest.approx(1)


def test_small_data_states_the_rate_it_can_promise(write_sequences, tmp_path, caplog):
    data = write_sequences(tmp_path, "ab", groups=3, per_group=1)
    summary = actsure.train(data).training
    assert summary.reject_rate == pytest.approx(1 / 7)
    assert "can be promised is 14%" in caplog.text
    with pytest.raises(ActsureError, match=r"needs 19 videos.*--reject-rate 0\.15"):
        actsure.train(data, reject_rate=0.05)


def test_one_clip_a_class_trains_but_promises_nothing(write_sequences, tmp_path):
    model = actsure.train(write_sequences(tmp_path, groups=1, per_group=1))
    assert (model.training.reject_rate, model.training.accuracy) == (None, None)
    assert model.predict(tmp_path / "c_0_0.npy").label == "c"


def test_unusable_data(write_sequences, data, model, tmp_path):
    with pytest.raises(ActsureError, match="only one class, 'a'"):
        actsure.train(write_sequences(tmp_path / "one", "a"))
    np.save(data / "a_0_0.npy", np.zeros((4, 7)))
    with pytest.raises(ActsureError, match=r"a_0_0\.npy has features of width 7"):
        actsure.train(data)
    with pytest.raises(ActsureError, match=r"width 7.*width 12"):
        actsure.load(model).predict(data / "a_0_0.npy")
    np.save(data / "a_0_0.npy", np.full((4, 12), np.nan))
    [(video, cause)] = actsure.train(data).training.failed.items()
    assert (Path(video).name, "NaN" in cause) == ("a_0_0.npy", True)


def test_class_whose_videos_all_fail_is_left_out(data):
    for path in data.glob("c_*.npy"):
        path.unlink()
    model = actsure.train(data)
    assert (model.classes, len(model.training.failed)) == (("a", "b"), 20)


def test_model_is_replaced_only_when_asked_and_notes_stay(data, model):
    (model / "notes.txt").write_text("mine")
    with pytest.raises(ActsureError, match="--overwrite"):
        actsure.train(data, out=model)
    with pytest.raises(ActsureError, match="is not a model"):
        actsure.train(data, out=data, overwrite=True)
    actsure.train(data, out=model, overwrite=True, reject_rate=0.2)
    assert (actsure.load(model).training.reject_rate, (model / "notes.txt").read_text()) == (0.2, "mine")


@pytest.mark.parametrize(("stop_at", "rate"), [(1, 0.05), (2, 0.05), (3, 0.2)])
def test_a_stop_while_replacing_leaves_the_old_model_or_the_new(data, model, monkeypatch, stop_at, rate):
    replace, calls = Path.replace, []

    def interrupted(self, target):
        calls.extend([target] * (target.parent == model))
        if len(calls) >= stop_at:
            raise KeyboardInterrupt
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        actsure.train(data, out=model, overwrite=True, reject_rate=0.2, method="edl", epochs=1)
    assert actsure.load(model).training.reject_rate == rate


def test_the_working_directory_can_take_the_model(data, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    actsure.train(data, out=".")
    assert sorted(path.name for path in Path().iterdir()) == ["model.json", "weights.safetensors"]


@pytest.mark.parametrize("scale", [3, 300, 1e30])
def test_features_far_out_of_range_are_unknown(model, tmp_path, scale):
    np.save(tmp_path / "far.npy", scale * np.random.default_rng(5).normal(size=(1, 12)))
    assert actsure.load(model).predict(tmp_path / "far.npy").unknown


def test_two_clips_a_class_are_scored_fairly(write_sequences, tmp_path):
    assert actsure.train(write_sequences(tmp_path, "ab", groups=2, per_group=1)).training.accuracy == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda card: card.update(format=99, later=1), "newer actsure"),
        (lambda card: card["predictors"][0].pop("calibration"), "damaged.*calibration"),
        (lambda card: card["predictors"][0]["task"]["classes"].pop(), "damaged.*do not fit"),
        (lambda card: card.update(weights_sha256="0"), "damaged.*weights.safetensors"),
    ],
)
def test_damaged_or_newer_model_is_refused(model, change, message):
    card = json.loads((model / "model.json").read_text())
    change(card)
    (model / "model.json").write_text(json.dumps(card))
    with pytest.raises(ActsureError, match=message):
        actsure.load(model)


def test_trained_settings_cannot_be_changed_in_silence(model):
    with pytest.raises(ActsureError, match="trained with window_seconds = 10"):
        actsure.load(model, window_seconds=5)
    with pytest.raises(ActsureError, match="load has no setting reject_rate, which is for train, compare and review"):
        actsure.load(model, reject_rate=0.5)


@pytest.mark.parametrize(
    ("classes", "logits_fit", "expected"),
    [(["run", "swim"], True, True), (["run", "swim"], False, False), (["class_1", "class_2"], True, False)],
)
def test_names_count_only_where_they_describe_the_videos(classes, logits_fit, expected):
    targets = np.eye(2, dtype=bool)[[0, 1] * 10]
    features = [
        {LABELS: Series(20 + 5.0 * (row if logits_fit else targets[0])[None], np.array([[0, 1]]))} for row in targets
    ]
    assert names_fit(classes, features, targets) == expected


def test_one_odd_file_costs_that_file_alone(run, data, model, tmp_path):
    np.save(tmp_path / "odd.npy", np.zeros((4, 7)))
    outcome = run("predict", tmp_path / "odd.npy", "a.mp4", data / "b_0_0.npy", "--model", model, "--format", "json")
    assert (outcome.code, [record.get("label") for record in outcome.records]) == (1, [None, None, "b"])


def test_the_rate_of_rows_is_remembered_and_may_be_changed(data, tmp_path):
    actsure.train(data, out=tmp_path / "model", rows_per_second=4)
    for given, seconds in (({}, 1), ({"rows_per_second": 2}, 2)):
        assert actsure.load(tmp_path / "model", **given).timeline(data / "a_0_0.npy").duration_seconds == seconds
