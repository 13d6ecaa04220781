import shutil

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer

import actsure
from actsure.backbones import hub
from actsure.backbones.build import build_backbone
from actsure.backbones.find import find_backbone
from actsure.backbones.xclip_text import embed_names, load_name_matcher
from actsure.core.settings.groups import FeatureSettings, RunSettings
from actsure.engines.fast_linear import speed_up
from actsure.engines.hardware import Hardware, choose_hardware
from actsure.video import Video
from tests.real_weights import real_weights
from tests.shared import shared

NAMES = ["archery", "flying kite", "high jump", "playing the slide trombone"]
CPU = Hardware(torch.device("cpu"), "float32")


@torch.inference_mode()
def our_logits(spec, pixels, hardware=CPU):
    backbone = build_backbone(spec).for_inference()
    speed_up(backbone, hardware)
    encoding, names = backbone(pixels), embed_names(spec, NAMES, CPU.device)
    return load_name_matcher(spec, hardware)(names, encoding["frames"].mean(1), encoding["patches"])


@torch.inference_mode()
def their_logits(model, text, pixels):
    values = (pixels / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    return model(**text, pixel_values=values.permute(0, 1, 4, 2, 3)).logits_per_video


def test_scores_agree_with_transformers(tiny_xclip):
    from transformers import XCLIPModel

    tokenizer = Tokenizer.from_file(f"{tiny_xclip}/tokenizer.json")
    tokenizer.enable_padding()
    text = {"input_ids": torch.tensor([tokens.ids for tokens in tokenizer.encode_batch(NAMES)])}
    pixels = torch.randint(256, (3, 4, 32, 32, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    expected = their_logits(XCLIPModel.from_pretrained(tiny_xclip), text, pixels)
    assert expected.std() > 0.1
    torch.testing.assert_close(
        our_logits(find_backbone(FeatureSettings(backbone=tiny_xclip)), pixels), expected, atol=1e-4, rtol=0
    )


def test_real_scores_agree_with_transformers():
    from transformers import AutoTokenizer, XCLIPModel

    spec = find_backbone(FeatureSettings(backbone=real_weights()))
    video = min(shared("data/clips/kinetics/archery").iterdir())
    pixels = torch.from_numpy(np.stack(list(Video(video).frames(range(8), short_side=224)))[None, :, :224, :224])
    text = AutoTokenizer.from_pretrained(spec.source, revision=spec.revision)(NAMES, padding=True, return_tensors="pt")
    expected = their_logits(XCLIPModel.from_pretrained(spec.source, revision=spec.revision), text, pixels)
    torch.testing.assert_close(our_logits(spec, pixels), expected, atol=1e-3, rtol=0)


def test_real_clips_are_named_among_400_actions():
    folders = [shared(f"data/clips/kinetics/{name}") for name in ("bowling", "flying_kite")]
    answers = actsure.load(backbone=real_weights()).predict_many(min(folder.iterdir()) for folder in folders)
    assert [answer.label for answer in answers] == ["bowling", "flying kite"]


@pytest.mark.parametrize(
    ("capabilities", "precision"),
    [({"avx512_bf16": True}, "bfloat16"), ({"amx_bf16": True}, "bfloat16"), ({"avx2": True}, "float32")],
)
def test_auto_precision_asks_the_processor(monkeypatch, capabilities, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert choose_hardware(RunSettings(device="cpu")).precision == precision


@pytest.mark.parametrize(
    ("vnni", "gain", "auto"), [(True, None, "int8"), (False, 1.9, "int8"), (False, 1.1, "float32")]
)
def test_without_vnni_a_trial_chooses_int8_and_its_outcome_is_kept(monkeypatch, tmp_path, vnni, gain, auto):
    def chosen(precision):
        return choose_hardware(RunSettings(device="cpu", precision=precision, cache=tmp_path), int8=True).precision

    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    monkeypatch.setattr("actsure.engines.fast_linear.uses_vnni", lambda: vnni)
    monkeypatch.setattr("actsure.engines.hardware._int8_gain", lambda: gain)
    assert [chosen("auto"), chosen("int8")] == [auto, "int8"]
    gain = gain and 3 - gain  # another trial would come out the other way
    assert chosen("auto") == auto


def test_missing_precision_and_device_are_refused_with_those_present(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    with pytest.raises(actsure.ActsureError, match=r"no native bfloat16.*auto, float32"):
        choose_hardware(RunSettings(device="cpu", precision="bfloat16"))
    with pytest.raises(actsure.ActsureError, match=r"no device 'gpu'.*cpu"):
        choose_hardware(RunSettings(device="gpu"))


def test_failed_download_gives_the_remedy(monkeypatch, run, clips, tmp_path):
    def offline(*args, **kwargs):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    outcome = run("predict", clips / "red", "--cache", tmp_path)
    assert outcome.code == 2
    assert outcome.err.count("Cannot download") == 1
    assert "models--microsoft--xclip-base-patch32" in outcome.err
    assert "--backbone" not in outcome.err  # predict has no such flag


def test_changed_or_damaged_weights_are_refused(tiny_xclip, tmp_path):
    folder = shutil.copytree(tiny_xclip, tmp_path / "copy")
    spec = find_backbone(FeatureSettings(backbone=str(folder)))
    (folder / hub.WEIGHTS).write_bytes(b"other")
    with pytest.raises(actsure.ActsureError, match="not those the model was trained on"):
        build_backbone(spec)
    with pytest.raises(actsure.ActsureError, match="is damaged"):
        build_backbone(find_backbone(FeatureSettings(backbone=str(folder))))
