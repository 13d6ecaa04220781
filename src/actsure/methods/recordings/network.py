"""Fitting one stage of MS-TCN, the network of UGPT's localiser, to the steps of recordings."""

import math
from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from actsure.methods.base import Weights
from actsure.methods.optimising import as_arrays, descend, seeded
from actsure.methods.recordings.labelled import MIN_COMPONENTS, LabelledSteps
from actsure.nn.mstcn import Stage

_CHANNELS, _REACH_SECONDS, _MAX_LAYERS = 48, 25.0, 8
_STRIDE_SECONDS, _STRIDES_A_BOUT = 0.4, 4  # it learns from rows that lie at most this far apart
_EPOCHS, _MIN_UPDATES, _BATCH_ROWS = 36, 150, 1_024
_LABEL_SMOOTHING, _TEMPO = 0.05, 0.3
_INPUT_DROPOUT, _COLUMN_DROPOUT, _CHANNEL_DROPOUT = 0.25, 0.1, 0.3


def fit_network(data: LabelledSteps, fold: int, shortest_bout_seconds: float, rng: np.random.Generator) -> Weights:
    """Without the steps of `fold`."""
    steps, inputs, weights = data.steps, data.input_of_column, data.step_weights() * (data.folds != fold)
    stride = max(1, int(min(shortest_bout_seconds / _STRIDES_A_BOUT, _STRIDE_SECONDS) / data.step_seconds + 1e-6))
    starts, stops = np.unique(steps.starts), np.unique(steps.stops)
    longest = math.ceil((stops - starts).max() / stride)
    taps = _taps(min(_REACH_SECONDS / (stride * data.step_seconds), longest), data.look_ahead_steps // stride)
    length, labelled = min(2 ** (len(taps) + 1), longest), np.flatnonzero(weights)
    count = len(labelled) // stride  # of rows; a few hundred need neither full batches nor so many updates
    batch = max(min(_BATCH_ROWS, count) // length, 2)
    updates = max(_EPOCHS * count // _BATCH_ROWS, min(_MIN_UPDATES, 30 + count // 10))
    gain = math.sqrt(MIN_COMPONENTS)  # gives each column a variance of about 1
    rows = gain * steps.recent_means(stride)
    # How recordings differ as wholes. A short one's mean is its action, so it has no say.
    offsets = gain * (steps.sums[stops] - steps.sums[starts]) / (stops - starts)[:, None]
    offsets *= (stops - starts >= length * stride)[:, None]

    def kept(dropout: float, width: int) -> np.ndarray:
        return (rng.random((batch, 1, width)) >= dropout) / (1 - dropout)

    def batch_losses() -> Iterator[torch.Tensor]:
        for _ in range(updates):
            # Stretches played at a random speed, each shifted as if it came from another recording.
            centres = rng.choice(labelled, (batch, 1))
            speeds = stride * np.exp(rng.uniform(-1, 1, (batch, 1)) * _TEMPO * (stride > 1))
            wanted = centres + np.rint(speeds * (np.arange(length) - length // 2)).astype(int)
            index = wanted.clip(steps.starts[centres], steps.stops[centres] - 1)
            shift = 0.3 * rng.standard_normal((batch, 1, 8)) @ offsets[rng.integers(len(offsets), size=(batch, 8))]
            shown = (
                kept(_COLUMN_DROPOUT, len(inputs)) * kept(_INPUT_DROPOUT * inputs.any(), inputs.max() + 1)[..., inputs]
            )
            x = (rows[index] + shift.astype(np.float32)) * shown.astype(np.float32)
            logits = network(torch.from_numpy(x), torch.from_numpy(index == wanted))[0]
            losses = _losses(logits, torch.from_numpy(data.targets[index]).float(), data.multilabel)
            yield (losses * torch.from_numpy(weights[index] * (index == wanted))).mean()
            schedule.step()

    with seeded(int(rng.integers(2**31))):
        network = Stage(len(inputs), data.targets.shape[1], taps.tolist(), _CHANNELS, nn.Dropout1d(_CHANNEL_DROPOUT))
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, updates, pct_start=0.15, cycle_momentum=False)
        descend(optimiser, batch_losses())
    arrays = as_arrays(network)
    return arrays | {"first.weight": gain * arrays["first.weight"], "stride": np.array(stride), "taps": taps}


def _taps(reach: float, look_ahead: int) -> np.ndarray:
    """The three rows that each layer reads. It looks ahead while that is allowed, and otherwise twice as far back."""
    dilations = 2 ** np.arange(np.clip(round(math.log2(reach)), 2, _MAX_LAYERS))
    return dilations[:, None] * (np.arange(-2, 1) + (dilations.cumsum() <= look_ahead)[:, None])


def _losses(logits: torch.Tensor, targets: torch.Tensor, multilabel: bool) -> torch.Tensor:
    """(batch, steps, classes) -> (batch, steps)"""
    smoothed = (1 - _LABEL_SMOOTHING) * targets + _LABEL_SMOOTHING / targets.shape[2]
    if multilabel:
        return F.binary_cross_entropy_with_logits(logits, smoothed, reduction="none").sum(dim=2)
    return -(smoothed * logits.log_softmax(dim=2)).sum(dim=2)
