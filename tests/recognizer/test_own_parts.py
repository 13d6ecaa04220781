"""A researcher's own backbone and head, as docs/guides/own_parts.md has them."""

import gc
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import actsure
from actsure.backbones.build import build_backbone
from actsure.core.errors import ActsureError
from actsure.core.settings.networks import NeuralOptions
from actsure.extractors.base import View
from actsure.features.choice import choose_extractors
from actsure.methods.papers.finetune.checkpoint import run_key
from tests.conftest import COLOURS
from tests.stored.answers import HERE, usable_copy

PAGE = (Path(__file__).parents[2] / "docs/guides/own_parts.md").read_text(encoding="utf-8")
[COMMANDS] = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
PARTS, PLAIN_TORCH = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
BACKBONE, HEAD = (
    {"backbone": "my_parts:SmallNet", "crop_size": 16},
    {"method": "softmax", "head": "my_parts:EnergyHead"},
)
QUICK = {"folds": 2, "reject_rate": 0.2, "timeline_windows": 0, "precision": "float32"}
WINDOW = np.random.default_rng(0).integers(0, 256, (8, 16, 16, 3), dtype=np.uint8)


@pytest.fixture(autouse=True)
def write_parts(tmp_path, monkeypatch):
    """Writes the page's module, with one piece replaced, and forgets that it was imported."""

    def write(old="", new=""):
        assert old in PARTS
        (tmp_path / "my_parts.py").write_text(PARTS.replace(old, new, 1))
        sys.modules.pop("my_parts", None)

    write()
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield write
    sys.modules.pop("my_parts", None)


def extractor(**settings):
    return choose_extractors(NeuralOptions(**BACKBONE | {"short_side": 16, "precision": "float32"} | settings))[0]


def features(**settings):
    return extractor(**settings).start(View(25))(WINDOW)()["frames"]


def edit_card(model, change):
    card = json.loads((model / "model.json").read_text())
    change(card)
    (model / "model.json").write_text(json.dumps(card))


def test_the_pages_commands_name_new_clips(run, clips, colour_video, tmp_path, write_parts):
    shutil.copytree(clips, "clips")
    for name, colour in COLOURS.items():
        colour_video(tmp_path / f"new/{name}.mp4", colour, seed=99)
    _, train, predict = (shlex.split(line, comments=True)[1:] for line in COMMANDS.replace("\\\n", "").splitlines())
    assert run(*train).code == 0
    write_parts()

    refused = run(*predict[:-1])
    assert refused.code == 2 and "my_parts" not in sys.modules
    assert all(text in refused.err for text in ("my_parts:SmallNet", "my_parts:EnergyHead", "--trust-code"))
    answers = run(*predict, "--format", "json").records
    assert {Path(each["video"]).stem: each["top"][0]["label"] for each in answers} == {name: name for name in COLOURS}


def test_the_pages_own_model_learns():
    exec(PLAIN_TORCH, found := {})
    assert torch.equal(found["answers"], found["labels"])
    assert 0 < found["vacuity"].mean() < 0.1 and found["epistemic"].max() > 0


def test_the_page_lists_all_of_nn():
    assert [name for name in actsure.nn.__all__ if not re.search(rf"`(actsure\.nn\.)?{name}\b", PAGE)] == []


@pytest.mark.parametrize("seed", [0, 1])
def test_features_are_the_modules_own_output(seed):
    import my_parts

    torch.manual_seed(seed)
    expected = my_parts.SmallNet()(torch.from_numpy(WINDOW).permute(0, 3, 1, 2)[None] / 255)[0]
    assert features(seed=seed) == pytest.approx(expected.detach().numpy(), abs=1e-5)


def test_a_module_may_read_its_layers_weights_and_make_float32_tensors(write_parts):
    more = """
import torch

class Odd(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 4)

    def forward(self, video):
        return self.linear(video.mean(dim=(3, 4)) - torch.tensor([0.5, 0.4, 0.3])) + self.linear.weight.sum()

class SmallNet"""
    write_parts("class SmallNet", more)
    halved = build_backbone(extractor(backbone="my_parts:Odd").spec).bfloat16().requires_grad_(False)
    rounded = halved(torch.from_numpy(WINDOW)[None])["frames"][0].float().numpy()
    assert rounded == pytest.approx(features(backbone="my_parts:Odd"), abs=0.03)


def test_an_edit_to_the_network_changes_the_caches_key_and_stops_its_model(clips, write_parts):
    first, video = extractor().config, clips / "red/0.mp4"
    trained = actsure.train(clips, out="model", **BACKBONE | QUICK).predict(video)
    write_parts("Random until", "A new comment: random until")
    assert extractor().config == first
    answer = actsure.load("model", trust_code=True, cache="empty", precision="float32").predict(video)
    assert (answer.top[0].label, answer.novelty) == ("red", pytest.approx(trained.novelty, rel=1e-3))

    write_parts("nn.GELU()", "nn.Tanh()")
    assert extractor().config != first
    gc.collect()  # or the engine that holds the old network would answer
    with pytest.raises(ActsureError, match=r"my_parts:SmallNet is not the network.*Put back its code"):
        actsure.load("model", trust_code=True, cache="other", precision="float32").predict(video)


def test_a_finetuned_model_holds_the_backbones_weights(clips, write_parts):
    settings = BACKBONE | HEAD | QUICK | {"finetune": True, "epochs": 4, "optimiser": "adamw", "frames": 2}
    videos = [clips / name / "0.mp4" for name in COLOURS]
    trained = [each.novelty for each in actsure.train(clips, out="model", **settings).predict_many(videos)]
    write_parts(
        "        super().__init__()\n", "        super().__init__()\n        nn.Linear(9, 9)\n"
    )  # another start
    gc.collect()
    answers = [*actsure.load("model", trust_code=True, cache="empty", precision="float32").predict_many(videos)]
    assert [each.top[0].label for each in answers] == [*COLOURS]
    assert [each.novelty for each in answers] == pytest.approx(trained, rel=1e-4)


def test_an_edited_head_does_not_resume_a_checkpoint(write_parts):
    def key():
        return run_key([], np.zeros((0, 2), bool), extractor().spec, NeuralOptions(**HEAD), 1)

    first = key()
    assert key() == first
    write_parts('reduction="none"', 'reduction="none", label_smoothing=0.1')
    assert key() != first


def test_novelty_is_the_heads_own(write_sequences, tmp_path, write_parts):
    data = write_sequences(tmp_path / "data")
    files, novelty = sorted(data.glob("*_0_0.npy")), []
    for sign in ("-", "+"):
        write_parts("novelty=-", f"novelty={sign}")
        model = actsure.train(data, out="model", overwrite=True, epochs=2, **HEAD | QUICK)
        novelty.append(np.array([each.novelty for each in model.predict_many(files)]))
    assert (novelty[0] < 0).all() and novelty[1] == pytest.approx(-novelty[0])

    write_parts("self.linear = ", "self.linear = self.more = ")
    with pytest.raises(ActsureError, match=r"does not fit the code 'my_parts:EnergyHead'.*more.weight"):
        actsure.load("model", trust_code=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda card: card["settings"].update(head="my_parts:EnergyHead"),
        lambda card: card["extractors"][0]["config"]["backbone"].update(family="own", source="my_parts:SmallNet"),
    ],
    ids=["head", "backbone"],
)
def test_a_model_cannot_trust_itself(tmp_path, change):
    edit_card(model := usable_copy(HERE / "format2/models/video-dear", tmp_path), change)
    edit_card(model, lambda card: card["settings"].update(trust_code=True))
    with pytest.raises(ActsureError, match=r"would import and run the code 'my_parts:.*trust_code=True"):
        actsure.load(model)
    assert "my_parts" not in sys.modules


def test_nor_can_one_of_format_1(tmp_path):
    model = usable_copy(HERE / "format1/models/softmax", tmp_path)
    edit_card(model, lambda card: card["settings"].update(head="my_parts:EnergyHead", trust_code=True))
    with pytest.raises(ActsureError, match="would import and run"):
        actsure.load(model)
    assert "my_parts" not in sys.modules


@pytest.mark.parametrize(
    "change",
    [
        lambda card: card["settings"].update(encoder="my_parts:SmallNet"),
        lambda card: card["predictors"][0].update(method="my_parts:SmallNet"),
        lambda card: card["extractors"][0].update(kind="my_parts:SmallNet"),
        lambda card: card["extractors"][0]["config"]["backbone"].update(family="my_parts:SmallNet"),
    ],
    ids=["encoder", "method", "kind", "family"],
)
def test_no_other_name_in_a_model_is_imported(tmp_path, change):
    edit_card(model := usable_copy(HERE / "format2/models/video-dear", tmp_path), change)
    with pytest.raises(ActsureError):
        actsure.load(model).predict(HERE / "format1/ball.mp4")
    assert "my_parts" not in sys.modules


def test_a_model_does_not_choose_where_it_runs(tmp_path):
    model = usable_copy(HERE / "format2/models/video-dear", tmp_path)
    edit_card(model, lambda card: card["settings"].update(cache=str(tmp_path / "theirs"), device="none"))
    assert actsure.load(model).predict(HERE / "format1/ball.mp4").top
    assert not (tmp_path / "theirs").exists()


def test_trust_is_not_stored(write_sequences, tmp_path):
    actsure.train(write_sequences(tmp_path / "data"), out="model", method="linear", trust_code=True, **QUICK)
    assert "trust_code" not in Path("model/model.json").read_text()


def test_a_folder_keeps_a_name_that_looks_like_code(tiny_xclip):
    if sys.platform == "win32":
        pytest.skip("no colon in a folder's name")
    shutil.copytree(tiny_xclip, "xclip:v2")
    assert choose_extractors(NeuralOptions(backbone="xclip:v2"))[0].spec.family == "xclip"


@pytest.mark.parametrize(
    ("settings", "old", "new", "message"),
    [
        ({"backbone": "no_such_parts:Net"}, "", "", "No module named 'no_such_parts'.*PYTHONPATH"),
        ({"backbone": "my_parts:Net"}, "", "", "has no attribute 'Net'"),
        ({"backbone": "my_parts:HeadAnswer"}, "", "", "not a subclass of torch.nn.Module"),
        ({"backbone": "my_parts.SmallNet"}, "", "", "Choose from.*package.module:Name"),
        (BACKBONE, "from torch", "fro torch", "cannot be imported .SyntaxError"),
        (BACKBONE, "def __init__(self)", "def __init__(self, depth)", "built with no arguments"),
        (BACKBONE, "Conv3d(3,", "Conv3d(1,", r"failed on a video of shape \(1, 8, 3, 16, 16\)"),
        (BACKBONE, "(3, 4)).mT", "(2, 3, 4))", r"gave the shape \(1, 32\).*\(batch, steps, width\)"),
        (BACKBONE, ".mT", ".mT / 0", "not finite"),
        (BACKBONE | {"weights": "random"}, "", "", "has its own weights and depth"),
        ({"method": "softmax", "head": "my_parts:SmallNet"}, "", "", "not a subclass of actsure.nn.Head"),
        (HEAD, "def loss", "def cost", "has no loss"),
        (HEAD | BACKBONE | {"batch_size": 4}, "[:, None]", "", r"log_probabilities of shape \(4, 1, 3\)"),
    ],
)
def test_a_faulty_part_is_explained(clips, write_parts, settings, old, new, message):
    write_parts(old, new)
    with pytest.raises(ActsureError, match=message):
        actsure.train(clips, **QUICK | settings | ({"epochs": 1} if "head" in settings else {}))
