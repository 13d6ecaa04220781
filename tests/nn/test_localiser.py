import math

import numpy as np
import pytest
import torch

from actsure.methods.papers.adaptation import Adaptation, reverse_gradient
from actsure.methods.papers.localiser import pool_segments
from actsure.methods.papers.tokens import find_starts, merge_alike
from actsure.nn.mstcn import WIDTH, MsTcn, segmentation_loss


def test_padding_changes_neither_logits_nor_loss():
    torch.manual_seed(0)
    network, rows, labels = MsTcn(3, 4, layers=4).eval(), torch.randn(1, 12, 3), torch.randint(4, (1, 12))
    mask = torch.arange(12)[None] < 5
    padded, alone = network(rows, mask), network(rows[:, :5], mask[:, :5])
    torch.testing.assert_close(padded[:, :, :5], alone)
    torch.testing.assert_close(
        segmentation_loss(padded, labels, mask), segmentation_loss(alone, labels[:, :5], mask[:, :5])
    )


def test_loss_by_hand():
    logits = torch.tensor([[0.0, 0.0], [100.0, 0.0]]).expand(3, 1, 2, 2)
    loss = segmentation_loss(logits, torch.zeros(1, 2, dtype=torch.long), torch.ones(1, 2, dtype=torch.bool))
    assert loss.item() == pytest.approx(3 * (math.log(2) / 2 + 0.15 * (math.log(2) ** 2 + 16) / 2))
    at_a_boundary = segmentation_loss(logits, torch.tensor([[1, 0]]), torch.ones(1, 2, dtype=torch.bool))
    assert at_a_boundary.item() == pytest.approx(3 * math.log(2) / 2)


def test_reversal_keeps_values_and_turns_the_gradient():
    x = torch.tensor(3.0, requires_grad=True)
    reverse_gradient(x, 0.5).square().backward()
    assert x.grad == -3


def test_adaptation_learns_to_tell_domains_and_pushes_them_together():
    torch.manual_seed(0)
    adaptation, mask = Adaptation().eval(), torch.ones(32, 4, dtype=torch.bool)
    certain = torch.tensor([50.0, 0.0]).expand(4, 32, 4, 2)
    shift = torch.tensor(0.1, requires_grad=True)
    sides = torch.tensor([1.0, -1.0]).repeat_interleave(16)[:, None, None].expand(4, 32, 4, WIDTH)
    optimiser, losses = torch.optim.Adam(adaptation.parameters(), 0.01), []
    for _ in range(30):
        optimiser.zero_grad()
        shift.grad = None
        losses.append(adaptation(certain, shift * sides, mask, 1.0))
        losses[-1].backward()
        optimiser.step()
    assert losses[0].item() == pytest.approx(2 * math.log(2 * 6), rel=0.05)
    assert losses[-1] < 0.1
    assert shift.grad > 0


def test_segments_are_pooled_by_probability_and_pass_a_gradient():
    logits = torch.tensor([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]]).log().requires_grad_()
    tokens = pool_segments(torch.tensor([[1.0], [2.0], [4.0]]), logits)
    assert tokens[:, 0].tolist() == pytest.approx([(0.9 + 1.2 + 0.8) / 1.7, (0.8 + 3.2) / 1.2])
    tokens[1].backward()
    assert logits.grad[2, 1] > 0 > logits.grad[1, 1]


def test_boundaries_are_found_and_a_step_that_returns_is_one_group():
    rows = np.eye(3)[np.repeat([0, 1, 0, 2], [10, 25, 15, 12])]
    starts = find_starts(rows, 6)
    assert starts.tolist() == [0, 10, 35, 50]
    assert merge_alike(rows, starts, 3).tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize("rows", [np.ones((20, 3)), np.zeros((20, 3)), np.ones((1, 3))])
def test_no_change_is_no_boundary(rows):
    assert find_starts(rows, 4).tolist() == [0]


def test_of_tied_places_the_first_is_taken():
    assert find_starts(np.eye(2)[[0, 0, 0, 0, 1, 1, 0, 0, 0, 0]], 1).tolist() == [0, 4, 6]
    assert np.diff(find_starts(np.eye(40), 8)[1:]).min() == 5
