"""Feature sequences of any length as padded batches."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from actsure.features.series import Series

# Small data is gone through several times an epoch, so that `epochs` still gives enough updates.
_MIN_BATCHES = 8


def as_sequences(series: Sequence[Series]) -> list[Tensor]:
    return [torch.from_numpy(np.asarray(item.rows, dtype=np.float32)) for item in series]


def centre_and_spread(sequences: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Of each feature. Each video counts alike, however long."""
    centre = torch.stack([rows.mean(dim=0) for rows in sequences]).mean(dim=0)
    spread = torch.stack([(rows - centre).square().mean(dim=0) for rows in sequences]).mean(dim=0).sqrt()
    return centre, spread.clamp(min=0.01 * spread.mean() + 1e-12)


def pad(sequences: Sequence[Tensor], device: torch.device | str = "cpu") -> tuple[Tensor, Tensor]:
    """-> rows (batch, steps, width) and mask (batch, steps)"""
    rows = pad_sequence(list(sequences), batch_first=True)
    mask = torch.arange(rows.shape[1]) < torch.tensor([len(sequence) for sequence in sequences])[:, None]
    return rows.to(device), mask.to(device)


def drop_steps(rows: Tensor, rate: float) -> Tensor:
    """A fresh choice of the steps, in order; at least one stays."""
    if not rate:
        return rows
    return rows[torch.randperm(len(rows))[: max(1, round(len(rows) * (1 - rate)))].sort().values]


def in_order(sequences: Sequence[Tensor], batch_size: int, device: torch.device) -> Iterator[tuple[Tensor, Tensor]]:
    for first in range(0, len(sequences), batch_size):
        yield pad(sequences[first : first + batch_size], device)


def shuffled_batches(count: int, batch_size: int) -> list[Tensor]:
    """One epoch's indices. The remainder is shared out, so no batch is smaller than `batch_size`."""
    passes = -(-_MIN_BATCHES * batch_size // count)
    order = torch.cat([torch.randperm(count) for _ in range(passes)])
    return list(order.tensor_split(len(order) // batch_size))
