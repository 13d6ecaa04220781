"""How far a rate depends on which test videos were drawn: the delete-a-group jackknife."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from actsure.analysis.evaluation.meanings import RATES, TIMELINE_RATES
from actsure.analysis.evaluation.scores import Evaluation, is_known, score_clips
from actsure.core.recording import Recording
from actsure.decoding.scores import TimelineEvaluation, score_timelines

BLOCKS = 50
_OF_KNOWN = ("accuracy", "ece", "map", "known_rejected")
_OF_UNKNOWN = ("unknown_rejected",)


@dataclass(frozen=True)
class Replicates:
    """One run's rates with each block of groups left out, and the test videos behind them."""

    rates: dict[str, np.ndarray]  # (blocks,), for the rates that the run has
    known: frozenset[Recording]
    unknown: frozenset[Recording]


def rates_of(scores: Evaluation | TimelineEvaluation) -> dict[str, str]:
    return TIMELINE_RATES if isinstance(scores, TimelineEvaluation) else RATES


def group_of(example: Recording) -> Hashable:
    return example.group or example.video


def deal_groups(examples: Iterable[Recording], seed: int) -> dict[Hashable, int]:
    """A block for each group: its own, or a random one where there are too many to score again without each."""
    groups = sorted({group_of(example) for example in examples}, key=str)
    return dict(zip(groups, (np.random.default_rng(seed).permutation(len(groups)) % BLOCKS).tolist(), strict=True))


def replicate(
    scores: Evaluation | TimelineEvaluation,
    pairs: Sequence[tuple[Recording, Any]],
    blocks: Mapping[Hashable, int],
    seed: int,
) -> Replicates:
    is_timed = isinstance(scores, TimelineEvaluation)
    classes = list(scores.per_class if isinstance(scores, TimelineEvaluation) else scores.class_accuracy)
    score = score_timelines if is_timed else partial(score_clips, seed=seed)
    count = min(len(blocks), BLOCKS)
    rates = {name: np.full(count, rate) for name in rates_of(scores) if (rate := getattr(scores, name)) is not None}
    for block in {blocks[group_of(example)] for example, _ in pairs}:
        kept = [pair for pair in pairs if blocks[group_of(pair[0])] != block]
        rest = score(kept, classes) if kept or not is_timed else None
        for name, values in rates.items():
            if (rate := getattr(rest, name, None)) is not None:
                values[block] = rate
    if is_timed:  # a recording holds both known and unknown time
        return Replicates(rates, *[frozenset(example for example, _ in pairs)] * 2)
    labelled = frozenset(example for example, _ in pairs if example.labels or example.unknown)
    known = frozenset(example for example in labelled if is_known(example, classes))
    return Replicates(rates, known, labelled - known)


def sample_size(runs: Sequence[Replicates], name: str) -> tuple[int, int]:
    """The videos and the groups behind a rate; of the rarer kind, if it needs both known and unknown ones."""
    known, unknown = ({example for run in runs for example in getattr(run, kind)} for kind in ("known", "unknown"))
    kinds = [known] if name in _OF_KNOWN else [unknown] if name in _OF_UNKNOWN else [known, unknown]
    return min(map(len, kinds)), min(len(set(map(group_of, kind))) for kind in kinds)


def jackknife_error(replicates: np.ndarray, groups: int) -> float:
    """The standard error. Where the groups all agree, it is that of one group going the other way, not 0.

    (blocks,) -> float
    """
    error = float(np.std(replicates) * np.sqrt(len(replicates) - 1))
    return error if error > 1e-9 else 1 / groups
