"""V-JEPA 2, SigLIP 2 and hub models' own preprocessing, against transformers' own pipeline on small random models."""

import json
import logging
import shutil

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

import actsure
from actsure.backbones.extractors.siglip2 import PROMPT
from actsure.backbones.find import find_backbone
from actsure.calls import make_call
from actsure.core.errors import ActsureError
from actsure.core.settings.groups import FeatureSettings, KernelOptions
from actsure.extractors.base import View
from actsure.features.choice import backbone_names, choose_extractors
from actsure.methods.table import options_for

LEVELS = {"image_mean": [0.3, 0.5, 0.6], "image_std": [0.2, 0.3, 0.4]}
TOWER = {"hidden_size": 24, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 3}


@pytest.fixture(scope="module")
def vjepa2(tmp_path_factory):
    torch.manual_seed(0)
    config = transformers.VJEPA2Config(
        hidden_size=24, num_attention_heads=2, num_hidden_layers=3, crop_size=48, initializer_range=0.2
    )
    config.update({"pred_hidden_size": 12, "pred_num_attention_heads": 2, "pred_num_hidden_layers": 1})
    transformers.VJEPA2Model(config).save_pretrained(folder := tmp_path_factory.mktemp("vjepa2"))
    sizes = {"size": {"shortest_edge": 54}, "crop_size": {"height": 48, "width": 48}, "do_center_crop": True}
    (folder / "video_preprocessor_config.json").write_text(json.dumps(LEVELS | sizes | {"resample": 2}))
    return str(folder)


@pytest.fixture(scope="module")
def siglip2(tmp_path_factory):
    torch.manual_seed(0)
    words = ["<pad>", "<unk>", "a", "photo", "of", "person", "doing", "red", "green", "blue", "."]
    text = TOWER | {"vocab_size": len(words), "max_position_embeddings": 12, "bos_token_id": 0, "eos_token_id": 0}
    model = transformers.SiglipModel(
        transformers.SiglipConfig(text_config=text, vision_config=TOWER | {"image_size": 48})
    )
    model.logit_scale.data.fill_(2.0)
    model.save_pretrained(folder := tmp_path_factory.mktemp("siglip2"))
    tokenizer = Tokenizer(models.WordLevel({word: k for k, word in enumerate(words)}, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>").save_pretrained(folder)
    transformers.SiglipImageProcessorPil(size={"height": 48, "width": 48}, resample=3, **LEVELS).save_pretrained(folder)
    return str(folder)


def frames(count):
    coarse = np.random.default_rng(0).integers(0, 256, (count, 12, 16, 3), dtype=np.uint8)
    return coarse.repeat(9, axis=1).repeat(9, axis=2)


def features(backbone, window, labels=(), **settings):
    [extractor] = choose_extractors(
        KernelOptions(backbone=backbone, precision="float32", frames=len(window), **settings)
    )
    arrays = extractor.start(View(25))(window)()
    return {name: x[0] for name, x in extractor.finish({k: x[None] for k, x in arrays.items()}, labels).items()}


@pytest.mark.parametrize(("depth", "side"), [(None, None), (3, 32)])
def test_vjepa2_gives_transformers_tokens(vjepa2, depth, side):
    window, crop = frames(4), side or 48
    # transformers' video processor needs torchvision. This one does the same to each frame.
    processor = transformers.BitImageProcessorPil(
        size={"shortest_edge": crop * 54 // 48}, crop_size={"height": crop, "width": crop}, resample=2, **LEVELS
    )
    model = transformers.VJEPA2Model.from_pretrained(vjepa2, num_hidden_layers=depth or 2, crop_size=crop)
    with torch.no_grad():
        tokens = model.get_vision_features(processor([*window], return_tensors="pt").pixel_values[None])
    expected = tokens[0].unflatten(0, (2, -1)).mean(dim=1)
    assert features(vjepa2, window, depth=depth, crop_size=side)["vjepa2/frames"] == pytest.approx(expected, abs=0.02)


def test_a_config_does_not_choose_the_code_that_attends(siglip2, tmp_path):
    """transformers takes a hub name there for code to fetch and run, and refuses any other unknown name."""
    folder = shutil.copytree(siglip2, tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    for tower in ("text_config", "vision_config"):
        config[tower]["attn_implementation"] = "unknown"
    (folder / "config.json").write_text(json.dumps(config))
    ours, usual = (features(each, frames(2), ("red",), cache=tmp_path / each[-3:]) for each in (str(folder), siglip2))
    assert ours["siglip2/labels"] == pytest.approx(usual["siglip2/labels"])


def test_siglip2_gives_transformers_embeddings_and_logits(siglip2):
    window, labels = frames(2), ("red", "Green_Blue")
    pixels = transformers.SiglipImageProcessorPil.from_pretrained(siglip2)([*window], return_tensors="pt").pixel_values
    texts = [PROMPT.format("red"), PROMPT.format("green blue")]
    tokenizer = transformers.AutoTokenizer.from_pretrained(siglip2)
    tokens = tokenizer(texts, padding="max_length", max_length=12, return_tensors="pt").input_ids
    with torch.no_grad():
        expected = transformers.SiglipModel.from_pretrained(siglip2)(tokens, pixels)
    ours = features(siglip2, window, labels)
    assert ours["siglip2/frames"] == pytest.approx(expected.vision_model_output.pooler_output, abs=0.01)
    assert ours["siglip2/labels"][0] == pytest.approx(expected.logits_per_image.mean(dim=0), abs=0.02)


def test_a_dinov2_folder_is_shown_what_its_own_processor_would_show(tmp_path):
    torch.manual_seed(0)
    config = transformers.Dinov2Config(**TOWER, image_size=42, initializer_range=0.2)
    (model := transformers.Dinov2Model(config).eval()).save_pretrained(tmp_path)
    sizes = {"size": {"shortest_edge": 54}, "crop_size": {"height": 42, "width": 42}}
    (processor := transformers.BitImageProcessorPil(**sizes, **LEVELS)).save_pretrained(tmp_path)
    with torch.no_grad():
        expected = model(processor([*frames(2)], return_tensors="pt").pixel_values).pooler_output
    assert features(str(tmp_path), frames(2))["dinov2/frames"] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("config", "short_side", "crop_size", "own"),
    [
        ({"size": 64, "crop_pct": 0.875}, 73, 64, {"squash": False}),
        ({"size": {"shortest_edge": 384}, "crop_pct": 0.875}, 384, 384, {"squash": True}),
        ({"size": {"height": 64, "width": 64}, "do_center_crop": True, "crop_size": 32}, 64, 32, {"squash": True}),
        ({"do_normalize": False}, 48, 48, {"mean": (0, 0, 0), "std": (1, 1, 1)}),
        ({"rescale_factor": 2 / 255, "image_mean": 1, "image_std": 1}, 48, 48, {"mean": (0.5,) * 3, "std": (0.5,) * 3}),
    ],
)
def test_each_way_to_state_preprocessing(siglip2, tmp_path, config, short_side, crop_size, own):
    shutil.copytree(siglip2, tmp_path, dirs_exist_ok=True)
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(config))
    spec = find_backbone(FeatureSettings(backbone=str(tmp_path)))
    assert (spec.short_side, spec.crop_size) == (short_side, crop_size)
    assert {name: getattr(spec.preprocessing, name) for name in own} == own


@pytest.mark.parametrize("config", [{"size": {"height": 32, "width": 64}}, {"resample": 0}])
def test_preprocessing_that_cannot_be_done_is_refused(siglip2, tmp_path, config):
    shutil.copytree(siglip2, tmp_path, dirs_exist_ok=True)
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(config))
    with pytest.raises(ActsureError, match="preprocessing that cannot be done"):
        find_backbone(FeatureSettings(backbone=str(tmp_path)))


@pytest.mark.parametrize(("settings", "cause"), [({"depth": 25}, "from 1 to 24"), ({"frames": 7}, "multiple of 2")])
def test_sizes_that_vjepa2_cannot_take(settings, cause):
    with pytest.raises(ActsureError, match=cause):
        find_backbone(FeatureSettings(backbone="vjepa2", **settings))


def test_sizes_go_to_the_first_backbone_that_can_vary_them():
    chosen = choose_extractors(
        options_for(make_call("train", {"frames": 32, "crop_size": 256, "depth": 20}, "best"), "auto")
    )
    sizes = [(each.kind, each.frames, each.short_side, each.spec.crop_size) for each in chosen]
    assert sizes == [("xclip", 8, 224, 224), ("vjepa2", 32, 292, 256)]
    assert chosen[1].spec.config["num_hidden_layers"] == 20


def test_a_list_of_backbones(tmp_path):
    (tmp_path / "a,b").mkdir()
    assert backbone_names(str(tmp_path / "a,b")) == [str(tmp_path / "a,b")]
    assert backbone_names(" flow, xclip, vjepa2,xclip,") == ["flow", "xclip", "vjepa2"]
    with pytest.raises(ActsureError, match="of one family"):
        choose_extractors(KernelOptions(backbone="xclip,microsoft/xclip-base-patch32"))


def test_several_backbones_train_one_model_that_keeps_its_answers(clips, tiny_xclip, vjepa2, siglip2, tmp_path, caplog):
    caplog.set_level(logging.INFO, "actsure")
    model = actsure.train(clips, out=tmp_path / "model", backbone=f"{tiny_xclip},{vjepa2},{siglip2},flow")
    assert "vjepa2, siglip2 takes roughly" in caplog.text
    assert model.training.accuracy > 0.9
    video = next(clips.glob("*/*.mp4"))
    answer = actsure.load(tmp_path / "model").predict(video)
    assert answer.top[0].label == video.parent.name
    assert answer.confidence == pytest.approx(model.predict(video).confidence)


def test_typed_labels_average_the_backbones_that_score_names(clips, tiny_xclip, vjepa2, siglip2):
    from actsure.methods.clips.by_name import limits_of

    def log_odds(backbone):
        model = actsure.load(labels=["red", "green"], backbone=backbone)
        top = {each.label: each.probability for each in model.predict(next(clips.glob("*/*.mp4"))).top}
        scorers = [extractor.text_outputs for extractor in model._model.reader.extractors]
        return np.log(top["red"] / top["green"]) * limits_of(scorers).temperature

    alone = log_odds(tiny_xclip), log_odds(siglip2)
    assert abs(alone[0] - alone[1]) > 0.01
    assert log_odds(f"{tiny_xclip},{vjepa2},{siglip2}") == pytest.approx(np.mean(alone), abs=1e-3)
    with pytest.raises(ActsureError, match="cannot score action names"):
        actsure.load(labels=["red"], backbone=siglip2, depth=2)


def test_what_takes_one_backbone_says_so(clips, run, tmp_path):
    for call in (("extract", "--out", tmp_path / "a"), ("train", "--finetune", "--out", tmp_path / "b")):
        result = run(*call, clips, "--config", "best")
        assert result.code == 2 and "takes one backbone" in result.err


def test_best_adds_siglip2_to_typed_labels_but_not_to_kinetics_names():
    typed, kinetics = (actsure.load(labels=labels, config="best")._model.reader for labels in (["a", "b"], None))
    assert [[each.kind for each in reader.extractors] for reader in (typed, kinetics)] == [
        ["xclip", "siglip2"],
        ["xclip"],
    ]
