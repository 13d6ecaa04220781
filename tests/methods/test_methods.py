"""One contract for every method, and the faults of training."""

from importlib.resources import files

import numpy as np
import pytest
import torch

import actsure
from actsure.backbones.find import find_backbone
from actsure.backbones.framing import crops
from actsure.calls import make_call
from actsure.core.recording import Recording
from actsure.core.settings.groups import CompareSettings, FeatureSettings, MethodName
from actsure.core.settings.networks import NetworkOptions, NeuralOptions
from actsure.extractors.windows import Sampling
from actsure.features.choice import backbone_names
from actsure.methods.base import Task
from actsure.methods.optimising import learning_rate, memory_reported
from actsure.methods.papers.batches import shuffled_batches
from actsure.methods.papers.network import Network, Objective
from actsure.methods.table import METHODS, options_for

NEED_VIDEO = ("two-stream", "region-graphs")
QUICK = {"epochs": 4, "folds": 2, "hidden_width": 20, "learning_rate": 0.02, "batch_size": 16}


@pytest.fixture(scope="module")
def data(write_sequences, tmp_path_factory):
    return write_sequences(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def new_data(write_sequences, tmp_path_factory):
    return write_sequences(tmp_path_factory.mktemp("new"), groups=4, steps=7, seed=1)


@pytest.mark.parametrize("method", [name for name in METHODS if not name.startswith(NEED_VIDEO)])
def test_method_learns_saves_and_answers_the_same_again(method, data, new_data, tmp_path):
    if method == "temporal":  # each clip is a recording of one bout
        rows = [f"{data}/{row},0,4" for row in (data / "labels.csv").read_text().splitlines()[1:]]
        (data := tmp_path / "timed.csv").write_text("\n".join(["video,label,group,start,end", *rows]))
    quick = QUICK if issubclass(METHODS[method].options, NetworkOptions) else {"folds": 2}
    trained = actsure.train(data, out=tmp_path / "model", method=method, **quick)
    assert actsure.evaluate(trained, new_data).accuracy > 0.9
    loaded, video = actsure.load(tmp_path / "model"), new_data / "a_0_0.npy"
    assert loaded.predict(video) == trained.predict(video)
    np.save(tmp_path / "one_step.npy", np.load(video)[:1])
    assert sum(c.probability for c in loaded.predict(tmp_path / "one_step.npy").top) == pytest.approx(1)
    if method == "temporal":  # it scores one recording at a time, so there is no batch to pad
        return
    features = list(loaded._model.reader.read([Recording(tmp_path / "one_step.npy"), Recording(video)]))
    together, alone = (loaded._model.predictors[0].method.score(batch) for batch in (features, features[:1]))
    np.testing.assert_allclose(together.logits[:1], alone.logits, atol=1e-4)


def test_ced_adds_nothing_to_the_model_but_changes_it(data):
    with_ced, without = (
        actsure.train(data, method=m, **QUICK)._model.predictors[0].method.state_dict() for m in ("dear", "dear-no-ced")
    )
    assert with_ced.keys() == without.keys()
    assert not torch.equal(with_ced["network.encoder.conv.weight"], without["network.encoder.conv.weight"])


def test_alternating_ced_takes_its_terms_in_turn():
    settings = NeuralOptions(ced_weight=0.1, ced_mode="alternating", hidden_width=8)
    objective = Objective(Network(Task(classes=("a", "b"), inputs=("array/frames",), width=3), settings), settings)
    moved = []
    for step in (0, 1):
        objective.zero_grad()
        objective(
            torch.randn(6, 4, 3), torch.ones(6, 4, dtype=bool), torch.eye(2)[[0, 1] * 3], epoch=0, step=step
        ).backward()
        moved.append(
            {name for name, branch in objective.debiasing.named_children() if branch.conv.weight.grad is not None}
        )
    assert moved == [{"unbiased"}, {"shuffled", "static"}]


def test_the_papers_threshold_comes_from_the_training_videos(data):
    model = actsure.train(data, method="edl", threshold_from="training", reject_rate=0.1, **QUICK)
    assert actsure.evaluate(model, data).trained_on.known_rejected == pytest.approx(5 / 60, abs=1.1 / 60)
    assert model.training.reject_rate is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "dear", "batch_size": 3}, "Raise batch_size"),
        ({"method": "dear", "encoder": "mean"}, "nothing to train"),
        ({"method": "softmax", "optimiser": "sgd", "learning_rate": 1e30}, "NaN.*learning_rate"),
        ({"method": "softmax", "head": "soft"}, "Choose from: softmax, evidential"),
        ({"method": "linear", "finetune": True}, "choose from: dear"),
        ({"method": "dear", "finetune": True}, "needs video"),
        ({"config": "dear"}, "no recipe 'dear'.*dear-i3d"),
    ],
)
def test_what_cannot_work_names_the_setting(data, settings, message):
    with pytest.raises(actsure.ActsureError, match=message):
        actsure.train(data, **settings)


def test_running_out_of_memory_gives_the_remedy():
    with pytest.raises(actsure.ActsureError, match="Lower batch_size"), memory_reported("Lower batch_size."):
        torch.empty(2**60, dtype=torch.uint8)


@pytest.mark.parametrize("count", [2, 33, 300])
def test_no_batch_is_short(count):
    batches = shuffled_batches(count, 32)
    assert min(map(len, batches)) >= 32
    assert set(torch.cat(batches).tolist()) == set(range(count))


def test_schedules():
    step = NeuralOptions(schedule="step", epochs=50)
    assert [learning_rate(epoch, step) for epoch in (19.9, 20, 40)] == pytest.approx([1e-3, 1e-4, 1e-5])
    cosine = NeuralOptions(epochs=50, warmup_epochs=5)
    assert [learning_rate(epoch, cosine) for epoch in (0, 25)] == pytest.approx([1e-4, 5e-4])


def test_dears_test_views():
    _, seconds = Sampling(window_seconds=10, max_windows=32, frame_stride=2, test_clips=2).place(6.52, 25, 32)
    assert (seconds * 25).astype(int)[:, [0, 1, -1]].tolist() == [[25, 27, 87], [75, 77, 137]]
    _, seconds = Sampling(window_seconds=10, max_windows=32, frame_stride=8).place(0.8, 25, 4)
    assert (seconds * 25).astype(int).tolist() == [[0, 8, 16, 4]]
    columns = np.broadcast_to(np.arange(10)[:, None], (1, 4, 10, 3))
    assert [crop[0, 0, 0, 0] for crop in crops(columns, 4, 3)] == [0, 3, 6]


@pytest.mark.parametrize("recipe", sorted(file.name[:-5] for file in files("actsure").joinpath("recipes").iterdir()))
def test_every_recipe_is_usable(recipe):
    call = make_call("compare", {}, recipe)
    for method in call.get(CompareSettings).methods or [call.get(MethodName).method]:
        options = options_for(call, method)
        assert options.method == method
    for name in backbone_names(options.backbone):
        chosen = {"backbone": name} | ({"weights": "random"} if options.depth else {})
        assert find_backbone(options.only(FeatureSettings, **chosen)).family == name
