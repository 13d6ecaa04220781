"""Splitting by group."""

from collections.abc import Sequence

import numpy as np

ALWAYS_TRAINED_ON = -1


def assign_folds(targets: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold for each sample: groups stay whole, and each class is spread as evenly as they allow.

    (samples, classes), (samples,) -> (samples,). With few groups, some folds stay empty.
    """
    _, member = np.unique(groups, return_inverse=True)
    counts = np.zeros((member.max() + 1, targets.shape[1]), dtype=np.float32)  # (groups, classes)
    np.add.at(counts, member, targets)
    shares = counts / counts.sum(axis=0).clip(min=1)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    load = np.zeros((folds, targets.shape[1]))
    sizes, group_sizes = np.zeros(folds), np.bincount(member)
    fold = np.empty(len(counts), dtype=int)
    # Roughly the weightiest groups first; an exact order would leave the seed little to decide.
    weight = np.ceil(np.log2(shares.max(axis=1)[shuffled] + 1e-9) / 2)
    for group in shuffled[np.argsort(-weight, kind="stable")]:
        fold[group] = best = np.lexsort((sizes, load @ shares[group]))[0]
        load[best] += shares[group]
        sizes[best] += group_sizes[group]
    return fold[member]


def split_by_group(
    targets: np.ndarray, groups: np.ndarray, folds: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The indices to train on and to hold out, for each fold. Each trains on every class.

    Where a fold would hold all of a class, a group of that class is never held out.
    """
    fold = assign_folds(targets, groups, folds, seed)
    for members in targets.T:
        if len(set(fold[members])) == 1:
            fold[groups == groups[members].min()] = ALWAYS_TRAINED_ON
    return _splits(fold) if len(set(fold)) > 1 else []


def split_every_group(
    targets: np.ndarray, groups: np.ndarray, folds: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """As `split_by_group`, but a fold may lack a class, and miss it. So the held-out figures cover all the data.

    Only a fold that leaves fewer than two classes to tell apart is not held out, and none is if all would miss all.
    """
    splits = _splits(assign_folds(targets, groups, folds, seed))
    splits = [(kept, held) for kept, held in splits if targets[kept].any(axis=0).sum() > 1]
    return splits if splits and is_learnt(targets, splits).any() else []


def _splits(fold: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold[fold >= 0])]


def lacking_classes(targets: np.ndarray, splits: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """For each held-out sample in turn, the classes that its fold did not learn: bool (held out, classes)."""
    lacking = np.reshape([~targets[kept].any(axis=0) for kept, _ in splits], (-1, targets.shape[1])).astype(bool)
    return lacking.repeat([len(held) for _, held in splits], axis=0)


def is_learnt(targets: np.ndarray, splits: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """For each held-out sample in turn, whether it has a label, and its fold learnt all that it has."""
    own = targets[held_out_rows(splits)]
    return np.asarray(own.any(axis=1) & ~(own & lacking_classes(targets, splits)).any(axis=1))


def held_out_rows(splits: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype=int), *(held for _, held in splits)])


def spread_over_classes(targets: np.ndarray, seed: int) -> np.ndarray:
    """A random order whose every beginning holds the rare classes too."""
    shuffled = np.random.default_rng(seed).permutation(len(targets))
    turns = np.where(targets[shuffled], np.cumsum(targets[shuffled], axis=0, dtype=np.int32), len(targets)).min(axis=1)
    return shuffled[np.argsort(turns, kind="stable")]
