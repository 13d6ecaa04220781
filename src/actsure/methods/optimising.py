"""The optimiser, its schedule and the faults of training, the same for every network."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from actsure.core.errors import ActsureError
from actsure.core.settings.networks import OptimiserSettings
from actsure.engines.hardware import is_out_of_memory


def make_optimiser(groups: Iterable[dict[str, Any]], options: OptimiserSettings) -> torch.optim.Optimizer:
    """A group's "boost" multiplies its learning rate."""
    if options.optimiser == "adamw":
        return torch.optim.AdamW(groups, options.learning_rate, weight_decay=options.weight_decay, fused=True)
    return torch.optim.SGD(
        groups,
        options.learning_rate,
        options.momentum,
        weight_decay=options.weight_decay,
        nesterov=options.nesterov and options.momentum > 0,
    )


def learning_rate(epoch: float, options: OptimiserSettings) -> float:
    """`epoch` counts from 0, and has a fraction within an epoch."""
    rate = options.learning_rate
    if options.schedule == "cosine":
        rate *= (1 + math.cos(math.pi * epoch / options.epochs)) / 2
    elif options.schedule == "step":
        rate *= 0.1 ** sum(epoch >= drop for drop in options.step_epochs)
    if epoch < options.warmup_epochs:
        rate *= 0.1 + 0.9 * epoch / options.warmup_epochs
    return rate


def follow_schedule(optimiser: torch.optim.Optimizer, epoch: float, options: OptimiserSettings) -> None:
    for group in optimiser.param_groups:
        group["lr"] = group.get("boost", 1) * learning_rate(epoch, options)


def descend(optimiser: torch.optim.Optimizer, losses: Iterable[Tensor], max_gradient_norm: float = math.inf) -> None:
    """One update for each loss. A generator of them sets the rate before each, and sees the update before the next."""
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    for loss in losses:
        optimiser.zero_grad()
        loss.backward()
        if max_gradient_norm < math.inf:
            nn.utils.clip_grad_norm_(parameters, max_gradient_norm)
        optimiser.step()


def as_arrays(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().contiguous().numpy() for name, tensor in module.state_dict().items()}


def check_finite(loss: Tensor, epoch: int, options: OptimiserSettings) -> None:
    if not loss.isfinite().all():
        raise ActsureError(
            f"The loss became NaN in epoch {epoch + 1}. Lower learning_rate from {options.learning_rate:g}."
        )


@contextmanager
def memory_reported(remedy: str) -> Iterator[None]:
    """`remedy` names the settings to lower."""
    try:
        yield
    except Exception as error:
        if is_out_of_memory(error):
            raise ActsureError(f"Training ran out of memory. {remedy}") from None
        raise


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for a block, and leave the caller's random numbers on the CPU as they were."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield
