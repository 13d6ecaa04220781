import pickle
from itertools import groupby, pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actsure.decoding.viterbi import Viterbi, best_path

QUICK = settings(derandomize=True, deadline=None, max_examples=150)


def problem(rng, steps, paths, states, flat):
    """Transitions are log-probabilities, and one from a state to itself is never paid."""
    transitions = -rng.choice([0, 0.5, 2], (1, 1)) if flat else -rng.exponential(1, (states, states))
    return rng.normal(0, 2, (steps, paths, states)), transitions, rng.integers(1, 5, states)


def pushed(rng, scores, transitions, shortest):
    """In stretches of any length, some of them empty."""
    viterbi, edges = Viterbi(scores.shape[1], transitions, shortest), rng.integers(len(scores) + 1, size=len(scores))
    stretches = np.split(scores, np.sort(edges[: rng.integers(len(scores) + 1)]))
    return np.concatenate([*map(viterbi.push, stretches), viterbi.flush()])


def value(path, scores, transitions, shortest):
    runs = [(state, len(list(run))) for state, run in groupby(path)]
    is_too_short = any(length < shortest[state] for state, length in runs)
    if is_too_short and (len(runs) > 1 or len(path) >= shortest.min()):
        return -np.inf
    transitions = np.broadcast_to(transitions, (len(shortest),) * 2)
    return scores[range(len(path)), path].sum() + sum(transitions[a, b] for (a, _), (b, _) in pairwise(runs))


@QUICK
@given(st.integers(0, 9999), st.integers(1, 3), st.integers(1, 3), st.booleans())
def test_the_path_is_the_best_of_all_however_it_is_pushed(seed, paths, states, flat):
    rng = np.random.default_rng(seed)
    scores, *rules = problem(rng, rng.integers(1, 7 if states == 3 else 10), paths, states, flat)
    for path, own in zip(pushed(rng, scores, *rules).T, scores.swapaxes(0, 1), strict=True):
        best = max(value(other, own, *rules) for other in product(range(states), repeat=len(own)))
        assert value(path, own, *rules) == pytest.approx(best)


@QUICK
@given(st.integers(0, 9999), st.integers(1, 3), st.integers(2, 4), st.booleans())
def test_steps_given_early_are_those_of_the_whole(seed, paths, states, flat):
    rng = np.random.default_rng(seed)
    scores, *rules = problem(rng, 60, paths, states, flat)
    whole = Viterbi(paths, *rules)
    whole._next_try = np.inf  # it gives nothing before the end
    assert len(whole.push(scores)) == 0
    assert pushed(rng, scores, *rules).tolist() == whole.flush().tolist()


def test_fewer_steps_than_any_run_needs_are_one_run():
    scores = np.array([[[0, -1.0]], [[-3, 0]], [[0, -1]]])
    assert best_path(scores, np.zeros((1, 1)), np.array([5, 4])).tolist() == [[1]] * 3


@pytest.mark.parametrize("flat", [True, False])
@pytest.mark.parametrize("shortest", [1, 4])
@pytest.mark.parametrize("run_steps", [5, 1000])
def test_steps_come_out_before_the_end_and_are_forgotten(run_steps, shortest, flat):
    truth = np.arange(1000) // run_steps % 3
    viterbi = Viterbi(1, np.full((1, 1) if flat else (3, 3), -2.0), np.full(3, shortest))
    states, sizes = [], []
    for step, scores in enumerate(3.0 * (np.eye(3)[truth] - 1)):
        states += viterbi.push(scores[None, None])[:, 0].tolist()
        assert step - len(states) < 20
        sizes += [len(pickle.dumps(viterbi))] if step % 37 == 0 else []
    assert max(sizes) < 5_000  # bytes
    assert states + viterbi.flush()[:, 0].tolist() == truth.tolist()
