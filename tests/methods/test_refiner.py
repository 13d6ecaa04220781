from itertools import pairwise

import numpy as np
import pytest
import torch

from actsure.calibration.scores import StepScores
from actsure.methods.optimising import as_arrays, seeded
from actsure.methods.recordings.context import mstcn_logits
from actsure.methods.recordings.refiner import refine, refined
from actsure.nn.mstcn import MsTcn


def network(width, stages, layers):
    with seeded(0):
        return MsTcn(width, 3, stages=stages, layers=layers).eval()


@pytest.mark.parametrize("steps", [1, 7, 90])
@pytest.mark.parametrize(("stages", "layers"), [(1, 1), (2, 5), (4, 10)])
def test_numpy_gives_torchs_logits(stages, layers, steps):
    tcn, rows = network(5, stages, layers), np.random.default_rng(0).normal(size=(steps, 5)).astype(np.float32)
    expected = tcn(torch.from_numpy(rows)[None], torch.ones(1, steps, dtype=torch.bool))[-1, 0]
    np.testing.assert_allclose(mstcn_logits(rows, as_arrays(tcn)), expected.detach(), atol=1e-5)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("stages", "layers"), [(1, 1), (2, 2), (2, 5)])
def test_a_stream_is_refined_as_the_whole(stages, layers, seed):
    rng, weights = np.random.default_rng(seed), as_arrays(network(3, stages, layers))
    count = [1, 5, 70, 300][seed % 4]
    scores = StepScores(np.arange(count)[:, None] + [0, 2], rng.dirichlet([0.3] * 3, count), *rng.random((3, count)))
    edges = np.unique([0, *rng.integers(count, size=rng.integers(40)), count])
    streamed = StepScores.join([*refine((scores[a:b] for a, b in pairwise(edges)), weights)])
    np.testing.assert_allclose(streamed.probabilities, refined(scores.probabilities, weights), atol=1e-6)
    assert (streamed.spans.tolist(), streamed.novelty.tolist()) == (scores.spans.tolist(), scores.novelty.tolist())
