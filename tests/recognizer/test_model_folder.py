"""What model.json records, and what becomes of a damaged one."""

import json
from importlib.metadata import version

import pytest

import actsure
from tests.stored.answers import HERE, usable_copy

INPUTS = HERE / "format1"
WEIGHTS = "weights.safetensors"


@pytest.mark.parametrize(("table", "precision"), [("videos", "float32"), ("clips", None)])
def test_the_card_records_the_version_and_the_precision(table, precision, tmp_path):
    chosen = {"precision": "float32", "method": "linear", "reject_rate": 0}
    chosen |= {"backbone": str(INPUTS / "xclip")} if precision else {}
    actsure.train(INPUTS / f"data/{table}.csv", out=tmp_path, folds=2, **chosen)
    card = json.loads((tmp_path / "model.json").read_text())
    assert (card["format"], card["actsure_version"], card["precision"]) == (3, version("actsure"), precision)


def test_auto_precision_is_recorded_as_what_it_became(tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cpu.get_capabilities", dict)
    chosen = {"backbone": str(INPUTS / "xclip"), "device": "cpu", "method": "linear", "reject_rate": 0}
    actsure.train(INPUTS / "data/videos.csv", out=tmp_path, folds=2, **chosen)
    assert json.loads((tmp_path / "model.json").read_text())["precision"] == "float32"


def changed(tmp_path, name, card=lambda _: None):
    folder = usable_copy(HERE / "format2/models" / name, tmp_path)
    card(stored := json.loads((folder / "model.json").read_text()))
    (folder / "model.json").write_text(json.dumps(stored))
    return folder


DAMAGE = {
    "no predictors": lambda card: card["predictors"].clear(),
    "no extractors key": lambda card: card.pop("extractors"),
    "no calibration": lambda card: card["predictors"][0].pop("calibration"),
    "no checksum": lambda card: card.pop("weights_sha256"),
    "other checksum": lambda card: card.update(weights_sha256="0" * 64),
    "format as text": lambda card: card.update(format="2"),
    "format 1": lambda card: card.update(format=1),
    "a class fewer": lambda card: card["classes"].pop(),
    "a task's class more": lambda card: card["predictors"][0]["task"]["classes"].append("more"),
    "other width": lambda card: card["predictors"][0]["task"].update(width=5),
    "other weights": lambda card: card["predictors"][0].update(weights="nothing"),
    "other refiner": lambda card: card["predictors"][0].update(refiner="nothing"),
    "negative temperature": lambda card: card["predictors"][0]["calibration"].update(temperature=-1),
    "wrong setting": lambda card: card["settings"].update(max_steps="many"),
}


@pytest.mark.parametrize("name", ["video", "video-linear", "video-dear", "recordings-refined"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_card_is_refused(name, damage, tmp_path):
    with pytest.raises(actsure.ActsureError, match=r"is damaged \(.{1,200}\)\. Copy it again"):
        actsure.load(changed(tmp_path, name, card=DAMAGE[damage]))


@pytest.mark.parametrize(
    "damage",
    [
        lambda card: card["extractors"][0]["config"].pop("framing"),
        lambda card: card["extractors"][0]["config"]["backbone"].update(frames="many"),
        lambda card: card["extractors"][0].update(weights="nothing"),
        lambda card: card["extractors"].clear(),
        lambda card: card["predictors"][0]["task"].update(inputs=["other/frames"]),
    ],
)
def test_extractors_that_do_not_fit_are_refused(damage, tmp_path):
    with pytest.raises(actsure.ActsureError, match="is damaged"):
        actsure.load(changed(tmp_path, "video", card=damage))


@pytest.mark.parametrize("file", ["model.json", WEIGHTS])
def test_a_file_that_was_cut_short_is_named(file, tmp_path, run):
    folder = changed(tmp_path, "video")
    (folder / file).write_bytes((folder / file).read_bytes()[:500])
    outcome = run("predict", INPUTS / "ball.mp4", "--model", folder)
    assert (outcome.code, outcome.out) == (2, "")
    assert f"is damaged ({file}" in " ".join(outcome.err.split())


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with pytest.raises(actsure.ActsureError, match=r"format 4; this one reads up to 3\)\. Upgrade"):
        actsure.load(changed(tmp_path, "video", card=lambda card: card.update(format=4)))
