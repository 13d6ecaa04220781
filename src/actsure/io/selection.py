"""Keeping one split of DATA, and some of its classes."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from actsure.core.errors import ActsureError, not_one_of
from actsure.core.names import fold, tidy
from actsure.io.dataset import Entry

logger = logging.getLogger(__name__)


def pick_split(entries: list[Entry], split: str | None) -> tuple[list[Entry], list[str]]:
    """The entries of one split, and its problems. Each benchmark must have the split, so none drops out unseen."""
    by_benchmark: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_benchmark[entry.benchmark].append(entry)
    picked, problems = [], []
    for benchmark, own in by_benchmark.items():
        splits = sorted({entry.split for entry in own if entry.split})
        if split is None:
            if benchmark and len(splits) > 1:
                _check_whole(benchmark, own, splits)
            elif not benchmark and _mixes_splits(own):
                logger.warning(
                    "Every split is read, so the videos for training and for testing are mixed. "
                    "Give --split to read one: %s.",
                    ", ".join(splits),
                )
            picked += own
        elif benchmark:
            official = official_split(benchmark, split, splits)
            picked += [entry for entry in own if entry.split == official or (entry.fault and not entry.split)]
        else:
            inside = [entry for entry in own if entry.split and fold(entry.split) == fold(split)]
            if not inside:
                raise not_one_of("split", split, splits)
            picked += inside
            problems += _leaks(inside, [entry for entry in own if entry.split and fold(entry.split) != fold(split)])
    return picked, problems


def pick_classes(entries: list[Entry], classes: Sequence[str]) -> list[Entry]:
    """Entries with no label stay. A class of an unknown set must be spelt exactly, as it may have a look-alike."""
    if not classes:
        return entries
    labels = {(entry.label, entry.unknown) for entry in entries if entry.label}
    kept = set()
    for name in classes:
        named = {
            (label, unknown)
            for label, unknown in labels
            if (tidy(label) == tidy(name) if unknown else fold(label) == fold(name))
        }
        if not named:
            raise not_one_of("class", name, sorted({label for label, _ in labels}))
        kept |= named
    return [entry for entry in entries if not entry.label or (entry.label, entry.unknown) in kept]


def official_split(benchmark: str, split: str, splits: list[str]) -> str:
    """`test` and `test1` name the same split, so that one --split serves sets with one split and with three."""
    if fold(split) in splits:  # Breakfast has both, and they differ
        return fold(split)
    plain = fold(split).removesuffix("1")
    if benchmark == "mit" and plain == "test":
        plain = "val"  # its test labels are not public, and DEAR's code tests on the validation list
    for official in splits:
        if fold(official).removesuffix("1") == plain:
            return official
    raise not_one_of(f"{benchmark} split", split, splits)


def _mixes_splits(entries: list[Entry]) -> bool:
    """A table may mark only its test rows."""
    splits = {fold(entry.split or "") for entry in entries if not entry.fault}
    return len(splits - {""}) > 1 or ("" in splits and any("train" not in split for split in splits - {""}))


def _check_whole(benchmark: str, entries: list[Entry], splits: list[str]) -> None:
    listed = {(entry.video, entry.split) for entry in entries if entry.video}
    if len(listed) > len({video for video, _ in listed}):
        raise ActsureError(f"The {benchmark} lists hold parts that overlap. Give --split one of: {', '.join(splits)}.")
    logger.warning("Every part of %s is read (%s). Give --split to read one.", benchmark, ", ".join(splits))


def _leaks(inside: list[Entry], outside: list[Entry]) -> list[str]:
    """A problem for each video or group that another split shares."""
    elsewhere = {key: entry.split for entry in outside for key in (entry.video, entry.group) if key}
    return [
        f"{entry.source}: {key} is also in the split {elsewhere.pop(key)!r}. Keep it in one part."
        for entry in inside
        for key in (entry.video, entry.group)
        if key in elsewhere
    ]
