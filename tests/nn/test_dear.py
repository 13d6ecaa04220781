import json
import math

import numpy as np
import pytest
import torch
from scipy.stats import weibull_min

from actsure import nn
from actsure.core.settings.networks import HeadSettings
from actsure.methods.papers.heads import HEADS, fit_weibull
from tests.shared import shared


def reference(section):
    values = json.loads(shared("methods/dear-values.json").read_text())[section]
    inputs = {k: torch.from_numpy(np.array(v)) for k, v in values["inputs"].items() if isinstance(v, list)}
    return inputs, values["entries"]


def test_opinion_by_hand():
    opinion = nn.Opinion.from_logits(torch.tensor([[5.0, 1.0, -2.0]]), "relu")  # α = 6, 2, 1
    assert opinion.probability[0].tolist() == pytest.approx([6 / 9, 2 / 9, 1 / 9])
    assert opinion.belief[0].tolist() == pytest.approx([5 / 9, 1 / 9, 0])
    assert opinion.uncertainty.item() == pytest.approx(1 / 3)
    assert nn.edl_loss(opinion, torch.tensor([1])).item() == pytest.approx(math.log(4.5))
    assert nn.euc_loss(opinion, torch.tensor([0]), 0.1).item() == pytest.approx(-0.1 * 2 / 3 * math.log(2 / 3))
    assert nn.euc_loss(opinion, torch.tensor([1]), 0.1).item() == pytest.approx(0.9 / 3 * math.log(3))


def test_mutual_information():
    assert nn.Opinion(torch.zeros(2)).mutual_information.item() == pytest.approx(math.log(2) - 0.5)  # a flat Beta
    assert nn.mutual_information(torch.eye(2)[:, None]).item() == pytest.approx(math.log(2))
    assert nn.mutual_information(torch.full((3, 1, 2), 0.5)).item() == pytest.approx(0, abs=1e-12)


def test_huge_logits_keep_their_gradient():
    logits = torch.tensor([[500.0, 400.0, -500.0], [-500.0] * 3], requires_grad=True)
    opinion, labels = nn.Opinion.from_logits(logits), torch.tensor([1, 0])
    (nn.edl_loss(opinion, labels) + nn.euc_loss(opinion, labels, 0.5)).sum().backward()
    assert logits.grad.flatten().tolist() == pytest.approx([1, -1, 0, 0, 0, 0], abs=1e-4)


@pytest.mark.parametrize("section", ["edl", "edl_clamp", "euc"])
def test_losses_match_the_reference(section):
    inputs, entries = reference(section)
    checked = 0
    for entry in (entry for entry in entries if "paper formula" in entry):
        name, logits, labels = entry["name"], inputs["logits"].clone().requires_grad_(), inputs["labels"]
        opinion = nn.Opinion.from_logits(logits, entry.get("evidence", "exp"), 10 if "clamped" in name else None)
        annealing = nn.euc_annealing(entry.get("epoch", 0) / 50)
        value = nn.euc_loss(opinion, labels, annealing) if section == "euc" else nn.edl_loss(opinion, labels)
        if name.startswith("gradient"):
            [value] = torch.autograd.grad(value.mean(), logits)
        elif name.startswith("uncertainty"):
            value = opinion.uncertainty
        value = {"lambda_t": torch.tensor(annealing), "euc_batch_mean": value.mean()}.get(name, value)
        np.testing.assert_allclose(value.detach(), entry["paper formula"], atol=1e-7, err_msg=name)
        checked += 1
    assert checked >= 3


def test_hsic_matches_the_reference():
    inputs, entries = reference("hsic")
    x, y, z = inputs["X"], inputs["Y"], inputs["Z"]
    ours = {
        "X,Y": nn.hsic(x, y),
        "X,Z": nn.hsic(x, z),
        "X,X": nn.hsic(x, x),
        "first 4 rows of X,Y": nn.hsic(x[:4], y[:4]),
    }
    expected = {entry["pair"]: entry["paper formula"] for entry in entries if entry["name"] == "unbiased"}
    assert {pair: value.item() for pair, value in ours.items()} == pytest.approx(expected, abs=1e-12)


def test_hsic_is_unbiased_at_independence():
    draws = torch.randn(500, 2, 8, 3, generator=torch.Generator().manual_seed(0))
    assert torch.stack([nn.hsic(x, y) for x, y in draws]).mean().abs() < 1e-3
    assert torch.stack([nn.hsic(x, x) for x, _ in draws]).mean() > 1e-2


def ced_gradients(term, hsic_weight):
    torch.manual_seed(0)
    module = nn.ContrastiveDebiasing(4, 3, width=6, hsic_weight=hsic_weight).double()
    maps = torch.randn(8, 4, 5, 3, 3, dtype=torch.float64, requires_grad=True)
    getattr(module(maps, torch.arange(8) % 3), term).backward()
    parts = {"backbone": maps} | {name: branch.conv.weight for name, branch in module.named_children()}
    return {name: tensor.grad for name, tensor in parts.items() if tensor.grad is not None}


@pytest.mark.parametrize(
    ("term", "moved"), [("unbiased", {"backbone", "unbiased"}), ("biased", {"shuffled", "static"})]
)
def test_each_ced_term_and_its_hsic_move_only_their_own_branches(term, moved):
    with_hsic, without = ced_gradients(term, 1), ced_gradients(term, 0)
    assert set(with_hsic) == moved
    assert all((with_hsic[name] - without[name]).abs().max() > 1e-8 for name in moved)


def test_ced_pushes_f_away_from_the_biased_branches_and_them_towards_f():
    def losses(weight):
        torch.manual_seed(0)
        maps = torch.randn(32, 4, 1, 1, 1).expand(-1, -1, 4, 1, 1)  # still, so all branches are dependent
        return nn.ContrastiveDebiasing(4, 2, width=16, spatial=False, hsic_weight=weight)(maps, torch.arange(32) % 2)

    dependence = (losses(1).unbiased - losses(0).unbiased).item()
    assert dependence > 1e-4
    assert (losses(1).biased - losses(0).biased).item() == pytest.approx(-dependence, abs=1e-6)


def test_only_the_static_branch_is_blind_to_order():
    torch.manual_seed(0)
    module, maps = nn.ContrastiveDebiasing(4, 3, width=6), torch.randn(8, 4, 5, 3, 3)
    change = {
        name: (branch(maps) - branch(maps[:, :, [2, 0, 4, 1, 3]])).abs().max()
        for name, branch in module.named_children()
    }
    assert change["static"] < 1e-5 < 0.01 < min(change["unbiased"], change["shuffled"])


def test_only_the_shuffled_branch_gets_the_steps_out_of_order_and_all_clips_alike():
    torch.manual_seed(0)
    module, seen = nn.ContrastiveDebiasing(2, 2, width=4, spatial=False), {}
    for name, branch in module.named_children():
        branch.register_forward_pre_hook(lambda _, inputs, name=name: seen.update({name: inputs[0]}))
    maps = torch.arange(4 * 2 * 8.0).view(4, 2, 8, 1, 1)
    module(maps, torch.arange(4) % 2)
    order = seen["shuffled"][0, 0].flatten().long().tolist()
    assert order != sorted(order) == list(range(8))
    assert torch.equal(seen["shuffled"], maps[:, :, order])
    assert torch.equal(seen["unbiased"], maps)
    assert torch.equal(seen["static"], maps)


def test_the_papers_width_costs_530_million_parameters():
    with torch.device("meta"):
        module = nn.ContrastiveDebiasing(2048, 101, width=4096)
    assert round(sum(parameter.numel() for parameter in module.parameters()) / 1e6) == 530


def test_weibull_fit_agrees_with_scipy():
    values = weibull_min.rvs(3, scale=2, size=50, random_state=0)
    shape, log_scale = fit_weibull(values)
    assert (shape, 0, math.exp(log_scale)) == pytest.approx(weibull_min.fit(values, floc=0), rel=1e-3)


def test_openmax_rejects_what_is_far_from_its_class_however_large_the_logit():
    head = HEADS["openmax"](3, (1, 2), HeadSettings()).eval()
    head.linear.weight.data = torch.eye(2, 3)
    labels = torch.arange(100)[:, None] % 2
    features = 5 * torch.eye(3)[labels[:, 0]] + 0.3 * torch.randn(100, 3, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        head.finish(features, labels)
        near, far = head.answer(torch.tensor([[[5.0, 0, 0], [9.0, 0, 9]]])).novelty
    assert near < 0.5 < far


def test_rpl_prefers_the_class_whose_reciprocal_point_is_far():
    head = HEADS["rpl"](2, (1, 2), HeadSettings()).eval()
    head.points.data = torch.tensor([[0.0, 0], [2, 2]])
    assert head.answer(torch.zeros(1, 1, 2)).log_probabilities.exp()[0, 0, 1].item() == pytest.approx(
        1 / (1 + math.exp(-4))
    )
