"""GHRM and temporal fields, against cases worked by hand."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

import actsure
from actsure.methods.papers.ghrm import HighOrderGraphs
from actsure.methods.papers.temporal_fields import Field, nearness
from tests.temporal.scripts import accuracy, rows, script, train

ALL = torch.ones(1, 4, dtype=torch.bool)


@pytest.mark.parametrize(("radius", "expected"), [(1, [1.5, 3, 7, 9]), (None, [5.25] * 4)])
def test_a_graph_with_no_weights_averages_what_it_joins(radius, expected):
    graphs, x = HighOrderGraphs(2, 1, radius), torch.tensor([[[0.0, 1], [3, 1], [6, 1], [12, 1]]])
    for parameter in graphs.parameters():
        parameter.data.zero_()
    assert graphs.moved(x, graphs.adjacency(x, ALL))[0, :, 0].tolist() == pytest.approx(expected)


def test_each_graph_is_built_from_all_and_moves_only_its_own():
    torch.manual_seed(0)
    graphs, x = HighOrderGraphs(2, 8, None), torch.randn(1, 4, 16)
    other, fixed = x + torch.randn(1, 4, 16) * (torch.arange(16) >= 8), graphs.adjacency(x, ALL)
    assert not torch.allclose(graphs.adjacency(other, ALL)[:, 0], fixed[:, 0], atol=1e-3)
    before, after = graphs.moved(x, fixed), graphs.moved(other, fixed)
    assert torch.equal(before[..., :8], after[..., :8])
    assert not torch.allclose(graphs.rho(before)[..., :8], graphs.rho(after)[..., :8], atol=1e-3)
    order = [2, 0, 3, 1]
    assert torch.allclose(graphs(x[:, order], ALL), graphs(x, ALL)[:, order], atol=1e-6)


def test_the_temporal_graph_sees_only_its_window_and_its_direction():
    torch.manual_seed(0)
    graphs, x = HighOrderGraphs(2, 8, 1), torch.randn(1, 4, 16, requires_grad=True)
    graphs(x, ALL)[0, 0].sum().backward()
    assert (x.grad[0].abs().sum(dim=1) > 0).tolist() == [True, True, False, False]
    assert not torch.allclose(graphs(x.flip(1), ALL).flip(1), graphs(x, ALL), atol=1e-3)


def worked_field():
    unary, mask = torch.tensor([[[1.0, 0], [0, 0], [0, 0.5]]]), ALL[:, :3]
    intent, mu = torch.tensor([[0.5, 0], [0, 1]]).expand(1, 3, 2, 2), torch.tensor([[0.5, 1], [-1, 0]])
    return Field(unary, intent, nearness(torch.arange(3.0)[None], mask, 1), mu, mask)


def exactly(field):
    """log Z, and each frame's probability of the first state."""
    cases = torch.eye(2)[torch.tensor([*product(range(2), repeat=3)])]
    scores = torch.stack([field.score(case[None]).logsumexp(dim=1)[0] for case in cases])
    return scores.logsumexp(dim=0).item(), (scores.softmax(dim=0) @ cases[..., 0]).tolist()


def test_the_field_and_its_mean_field():
    log_z, marginals = exactly(field := worked_field())
    assert [log_z, *marginals] == pytest.approx([5.5486, 0.7762, 0.4552, 0.2058], abs=1e-4)
    states, intents = field.mean_field(200)
    found = [*states[0, :, 0].tolist(), intents[0, 0].item(), field.bound(states, intents).item()]
    assert found == pytest.approx([0.7869, 0.4285, 0.1632, 0.2825, 5.3994], abs=1e-4)
    transposed = replace(field, mu=field.mu.T).mean_field(200)[0]
    assert transposed[0, :, 0].tolist() == pytest.approx([0.4537, 0.4188, 0.4497], abs=1e-4)
    bounds = [field.bound(*field.mean_field(passes)).item() for passes in range(8)]
    assert bounds == sorted(bounds)


def test_mean_field_is_exact_for_independent_frames():
    field = replace(worked_field(), mu=torch.zeros(2, 2), intent=worked_field().intent[..., :1])
    states, intents = field.mean_field(200)
    log_z, marginals = exactly(field)
    assert [field.bound(states, intents).item(), *states[0, :, 0].tolist()] == pytest.approx(
        [log_z, *marginals], abs=1e-5
    )


FAST = {"epochs": 12, "learning_rate": 0.02, "batch_size": 4, "folds": 2, "reject_rate": 0}


def test_temporal_fields_learn_from_intervals_what_only_order_tells(tmp_path):
    """c and d look the same. c follows a, and d follows b."""

    def same(entries, seed):
        return rows([entry.replace("d", "c") for entry in entries], seed)

    def turns(seed):
        pairs = np.random.default_rng(seed).choice(["ac", "bd"], 12)
        return script(seed, [each for pair in pairs for each in (*pair, "", "")], bouts=48, lengths=(3, 4))

    settings = FAST | {"method": "temporal-fields", "sigma_seconds": 2, "smoothing": 0}
    model = train(tmp_path, [turns(seed) for seed in range(4)], features=same, **settings)
    assert accuracy(model, tmp_path, turns(9), features=same) > 0.95


@pytest.mark.parametrize("method", ["ghrm", "temporal-fields"])
def test_several_labels_a_video(method, tmp_path):
    pairs = ["ab", "bc", "ca"] * 7
    for number, pair in enumerate(pairs):
        np.save(tmp_path / f"{number}.npy", rows([pair[0]] * 3 + [pair[1]] * 3, number))
    lines = [f"{number}.npy,{label}" for number, pair in enumerate(pairs[:18]) for label in pair]
    (tmp_path / "labels.csv").write_text("\n".join(["video,label", *lines]))
    model = actsure.train(tmp_path / "labels.csv", method=method, **FAST | {"epochs": 3, "learning_rate": 0.01})
    assert [{*model.predict(tmp_path / f"{number}.npy").labels} for number in (18, 19, 20)] == [*map(set, pairs[18:])]
