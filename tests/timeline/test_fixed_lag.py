import numpy as np
import pytest

from actsure.decoding.fixed_lag import FixedLag
from actsure.decoding.viterbi import best_path


@pytest.mark.parametrize("seed", range(20))
def test_with_the_whole_future_it_finds_viterbis_path(seed):
    rng = np.random.default_rng(seed)
    scores, shortest = rng.normal(size=(40, 2, 3)), rng.integers(1, 5, 3)
    scores[:5, :, 0] += 50  # a stream may begin and end within a run, and a file may not
    scores[-5:, :, 1] += 50
    transitions = -rng.uniform(0.1, 2, (2, 3, 3) if seed % 2 else (1, 1))
    decoder = FixedLag(2, transitions, shortest)
    totals = np.concatenate([decoder.push(scores[k : k + 4], scores[k + 4 :]) for k in range(0, 40, 4)])
    np.testing.assert_array_equal(totals.argmax(axis=2), best_path(scores, transitions, shortest))


def test_later_steps_tell_a_change_from_a_blip():
    first, blip, change = (np.array(each, float)[:, None] for each in ([[5, 0]], [[0, 1], [3, 0]], [[0, 1], [0, 3]]))
    for later, state in ((blip, 0), (change, 1)):
        decoder = FixedLag(1, np.full((1, 1), -2.0), np.ones(2, int))
        decoder.push(first, later[:0])
        assert decoder.push(later[:1], later[1:]).argmax() == state
