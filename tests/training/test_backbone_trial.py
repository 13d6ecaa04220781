"""Where a model of clips does poorly, `auto` tries V-JEPA 2. Here `flow` stands in for a backbone that helps."""

import numpy as np
import pytest

import actsure
from actsure.features import choice
from actsure.training.backbone_trial import clearly_gains
from tests.videos import write_video

QUICK = {"timeline_windows": 0, "folds": 2}
TRIED = "V-JEPA 2 is tried"


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Of 48 textures that slide up or down, which a random X-CLIP cannot tell apart. Every other pair is red."""
    folder, rng = tmp_path_factory.mktemp("sliding"), np.random.default_rng(0)
    for k in range(48):
        texture = rng.integers(0, 150, (8, 8, 1)).repeat(4, axis=0).repeat(4, axis=1) + np.array(
            [100 * (k // 2 % 2), 0, 0]
        )
        frames = [np.roll(texture, (-1) ** k * step, axis=0) for step in range(6)]
        write_video(folder / f"{k}.mp4", np.array(frames, dtype=np.uint8))
        np.save(folder / f"{k}.npy", rng.normal(size=(4, 6)))

    def table(name, labels, suffix="mp4"):
        rows = [f"{k}.{suffix},class_{label},{k // 4}" for k, label in enumerate(labels)]
        (folder / f"{name}.csv").write_text("\n".join(["video,label,group", *rows]))
        return name, folder / f"{name}.csv"

    direction = np.arange(48) % 2
    return dict(
        [
            table("direction", direction),
            table("chance", rng.permutation(direction)),
            table("colour", np.arange(48) // 2 % 2),
            table("few", direction[:47]),
            table("arrays", direction, "npy"),
        ]
    )


@pytest.fixture
def stand_ins(tiny_xclip, monkeypatch):
    names, build = {"xclip": tiny_xclip, "vjepa2": "flow"}, choice.build_extractor
    monkeypatch.setattr(choice, "build_extractor", lambda name, settings: build(names.get(name, name), settings))
    return names


def kinds(model):
    return [each.kind for each in model._model.reader.extractors]


def test_a_backbone_that_helps_is_announced_and_kept(tables, stand_ins, tmp_path, caplog):
    actsure.train(tables["direction"], out=tmp_path / "model", **QUICK)
    model = actsure.load(tmp_path / "model")
    assert f"{TRIED} on 48 of them" in caplog.text
    assert "1.3 GB" in caplog.text
    assert (kinds(model), model._model.options.backbone) == (["xclip", "flow"], "xclip,vjepa2")
    assert model.training.choice.endswith("so it is used.")
    assert model.training.accuracy > 0.9
    assert model.predict(tables["direction"].with_name("1.mp4")).top[0].label == "class_1"


def test_one_that_does_not_help_is_left_out(tables, stand_ins):
    model = actsure.train(tables["chance"], **QUICK)
    assert (kinds(model), model._model.options.backbone) == (["xclip"], "xclip")
    assert model.training.choice.endswith("so it is left out.")


def test_training_goes_on_where_it_cannot_be_fetched(tables, stand_ins, monkeypatch, tmp_path, caplog):
    del stand_ins["vjepa2"]
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert kinds(actsure.train(tables["direction"], **QUICK)) == ["xclip"]
    assert caplog.text.index(TRIED) < caplog.text.index("V-JEPA 2 could not be tried")


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("colour", {}),
        ("few", {}),
        ("arrays", {}),
        ("direction", {"method": "kernel"}),
        ("direction", {"backbone": "xclip"}),
        ("direction", {"config": '[auto]\nbackbone = "xclip"'}),
    ],
)
def test_it_is_not_tried_where_it_is_needless_or_unwanted(name, settings, tables, stand_ins, tmp_path, caplog):
    if "config" in settings:
        (tmp_path / "own.toml").write_text(settings["config"])
        settings = {"config": tmp_path / "own.toml"}
    model = actsure.train(tables[name], **QUICK, **settings)
    assert (model.training.accuracy < 0.75) == (name != "colour")
    assert TRIED not in caplog.text


@pytest.mark.parametrize(("mended", "spoilt", "gains"), [(0, 0, False), (4, 0, False), (5, 0, True), (20, 10, False)])
def test_a_gain_must_be_more_than_luck(mended, spoilt, gains):
    after = np.repeat([True, False, True], [mended, spoilt, 30])
    assert clearly_gains(np.repeat([False, True, True], [mended, spoilt, 30]), after) == gains
