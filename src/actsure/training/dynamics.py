"""Learning how long each action lasts and what follows it, and how much a step's own scores count against that."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from actsure.calibration.calibration import Calibration, Dynamics
from actsure.calibration.scores import StepScores
from actsure.decoding.evidence import changes, state_scores
from actsure.decoding.viterbi import best_path
from actsure.metrics.segments import bout_lengths, segment_hits

# Past this many classes, most changes are never seen, and all cost the same.
_MAX_CLASSES = 200
_UNSEEN_CHANGES = 0.3  # counted for every pair of classes
_MAX_SHORTEST_STEPS = 50
_SHORTEST_UNKNOWN_SECONDS = 0.8  # briefer doubt is that of a boundary
_UNKNOWN_CHANGE = -2.5  # the score of going into unknown, and of coming out
# The usual choice comes first, and another must beat it by a margin. Evidence is low, since steps repeat each other.
_EVIDENCE, _RARITY, _MIN_GAIN = (0.25, 0.125, 0.5, 1.0, 2.0), (0.25, 0.0, 0.5), 0.03
_TUNING_STEPS, _STRETCH_STEPS = 50_000, 5_000
_TUNING_VALUES = 2_000_000  # steps times classes


def learn_dynamics(
    calibration: Calibration,
    targets: Mapping[int, Sequence[np.ndarray]],
    held_out: Mapping[int, Sequence[tuple[StepScores, np.ndarray]]],
    actions: int,
    step_seconds: float,
) -> dict[int | None, Dynamics | None]:
    """Under None, those of all the data; and under each fold, those that the other folds give.

    By fold, `targets` has each recording's, and `held_out` stretches with theirs. The first classes are the `actions`.
    """
    if next(iter(targets.values()))[0].shape[1] > _MAX_CLASSES:
        return dict.fromkeys([None, *targets])
    unknown_steps = max(round(_SHORTEST_UNKNOWN_SECONDS / step_seconds), 1)

    def choices(without: int | None) -> list[Dynamics]:
        """The last lets the scores decide alone."""
        own = [each for fold in targets.keys() - {without} or targets for each in targets[fold]]
        counted = _count(own, actions, unknown_steps) if calibration.label_threshold is None else _count_each(own)
        shortest = [1] * (len(counted.shortest) - 1) + [min(counted.shortest[-1], unknown_steps)]
        weighed = [counted.model_copy(update={"evidence": e, "rarity": r}) for e, r in product(_EVIDENCE, _RARITY)]
        return [*weighed, counted.model_copy(update={"evidence": 1.0, "shortest": shortest})]

    options = {fold: choices(fold) for fold in [None, *targets]}
    stretches = [
        (fold, scores[first : first + _STRETCH_STEPS], truth[first : first + _STRETCH_STEPS])
        for fold, own in held_out.items()
        for scores, truth in own
        for first in range(0, len(truth), _STRETCH_STEPS)
    ]
    tallies: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(1))
    most_steps = min(_TUNING_STEPS, _TUNING_VALUES // actions)
    for fold, scores, truth in stretches[:: 1 + sum(len(truth) for *_, truth in stretches) // most_steps]:
        *rules, plain = (calibration.model_copy(update={"dynamics": own, "threshold": None}) for own in options[fold])
        decoded = _decode(scores, rules) + _decode(scores, [plain])
        tallies[fold] = tallies[fold] + [_tally(truth, found, actions) for found in decoded]
    return {
        without: own[_best([tallies[fold] for fold in tallies.keys() - {without} or tallies])]
        for without, own in options.items()
    }


def _best(tallies: Sequence[np.ndarray]) -> int:
    if not tallies:
        return 0
    *qualities, plain = map(_quality, np.sum(tallies, axis=0))
    # Where the scores alone do as well, shortest runs and faint evidence could only overrule them in a new recording.
    if plain >= max(qualities) - 0.01:
        return -1
    qualities[0] += _MIN_GAIN
    return int(np.argmax(qualities))


def _count(targets: Sequence[np.ndarray], actions: int, unknown_steps: int) -> Dynamics:
    """A run is as long as its class's short bouts, or less if there are few; then each step may end it alike."""
    lengths, classes = [own or [1] for own in bout_lengths(targets)], targets[0].shape[1]
    short = [np.quantile(own, 0.1) * len(own) / (len(own) + 5) for own in lengths]
    shortest = np.clip(short, 1, _MAX_SHORTEST_STEPS).astype(int)
    usual = int(np.median(shortest[:actions]))
    shortest[actions:] = shortest[actions:].clip(max=usual)  # or background would join a rare action's close bouts
    leaving = 1 / (np.array([np.mean(own) for own in lengths]) + 0.1)
    follows = _UNSEEN_CHANGES + np.sum([each[:-1].T.astype(np.float64) @ each[1:] for each in targets], axis=0)
    np.fill_diagonal(follows, 1e-9)
    transitions = np.full((classes + 1, classes + 1), _UNKNOWN_CHANGE)
    transitions[:-1, :-1] = np.log(leaving[:, None] * follows / follows.sum(axis=1, keepdims=True))
    staying = np.log1p(-leaving)
    return Dynamics(
        transitions=[transitions.round(3).tolist()],
        staying=[[*staying.tolist(), float(staying.max())]],
        shortest=[*shortest.tolist(), max(usual, unknown_steps)],
    )


def _count_each(targets: Sequence[np.ndarray]) -> Dynamics:
    """Where actions overlap, each goes off and on alone."""
    means = [[np.mean(own or [1]) for own in bout_lengths(targets, state)] for state in (False, True)]
    leaving = np.vstack([1 / (np.transpose(means) + 0.1), np.full(2, np.exp(_UNKNOWN_CHANGE))])
    transitions = np.where(np.eye(2), -20, np.log(leaving)[:, :, None])
    return Dynamics(transitions=transitions.tolist(), staying=np.log1p(-leaving).tolist(), shortest=[1, 1])


def _decode(scores: StepScores, rules: Sequence[Calibration]) -> list[np.ndarray]:
    """For each rule, bool (steps, classes). They are decoded side by side, which takes little longer than one."""
    tables = np.concatenate([state_scores(scores, each) for each in rules], axis=1)
    transitions, shortest = changes(rules[0], tables.shape[2], 2.0)
    states = np.split(best_path(tables, np.tile(transitions, (len(rules), 1, 1)), shortest), len(rules), axis=1)
    classes = np.arange(scores.probabilities.shape[1])
    return [each == classes if rules[0].label_threshold is None else each[:, :-1] == 1 for each in states]


def _tally(true: np.ndarray, found: np.ndarray, actions: int) -> np.ndarray:
    """For each action: true, found and shared steps; segments, and hits at 50. Last, all steps and right ones."""
    is_labelled = np.asarray(true.any(axis=1))
    true, found, tally = true[:, :actions], found[:, :actions] & is_labelled[:, None], np.zeros((actions + 1, 5))
    for k in np.flatnonzero((true | found).any(axis=0)):
        wanted, given = (
            np.flatnonzero(np.diff(own[:, k], prepend=0, append=0)).reshape(-1, 2) for own in (true, found)
        )
        steps = true[:, k].sum(), found[:, k].sum(), (true[:, k] & found[:, k]).sum()
        tally[k] = *steps, len(wanted) + len(given), *segment_hits(wanted, given, [0.5])
    tally[-1, :2] = is_labelled.sum(), (true == found)[is_labelled].all(axis=1).sum()
    return tally


def _quality(tally: np.ndarray) -> float:
    """The sum of accuracy, the actions' mean F1, and F1 at 50."""
    accuracy = tally[-1, 1] / max(tally[-1, 0], 1)
    true, found, both, segments, hits = tally[:-1][tally[:-1, 0] > 0].T
    return float(accuracy + (np.mean(2 * both / (true + found)) + 2 * hits.sum() / segments.sum() if len(true) else 0))
