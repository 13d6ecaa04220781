"""Which level of nested folders holds the classes: groom/mouse1/a.mp4, or mouse1/groom/a.mp4."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.names import squeezed

logger = logging.getLogger(__name__)

# Patterns match a name's letters and digits alone.
_WHO_OR_WHEN = (
    "mouse|mice|rat|fish|fly|bird|dog|cow|pig|monkey|animal|subject|subj|sub|participant|patient|person|user|actor|id"
    "|cage|tank|arena|pen|pair|cohort|batch|site|day|week|session|ses|trial|take|cam|camera"
)
_SOURCE = re.compile(rf"(?:{_WHO_OR_WHEN})(?:\d+[a-z]*\d*|[a-z])|[psmf]\d+|(?:19|20)\d{{6}}")
_ACTION = re.compile(
    r"(?:groom|rear|sniff|freez|rest|sleep|eat|feed|drink|walk|run|jump|swim|sit|stand|fall|climb|dig|fight|attack"
    r"|chas|mount|wav|clap|throw)[a-z]?(?:e|ing)?|(?:class|action|label|gesture|behaviou?r|activity)\w*"
)
_FILING = re.compile(r"videos?|clips?|raw|features?|data")


def find_class_level(path: Path, folders: Sequence[tuple[str, ...]], given: int | None) -> int:
    """From 1. `folders` are those above each video, up to any split. Names that recur may be the classes."""
    if given:
        return given
    tops = {each[0] for each in folders if each}
    is_sources = bool(tops) and all(_SOURCE.fullmatch(squeezed(top)) for top in tops)
    rivals = {}
    for level in range(2, max(map(len, folders), default=0) + 1):
        parents = defaultdict(set)
        for each in (deep := [each for each in folders if len(each) >= level]):
            parents[each[level - 1]].add(each[0])
        recur = is_sources or 2 * sum(len(own) > 1 for own in parents.values()) >= len(parents)
        if recur and 2 * len(deep) > len(folders) and len(parents) > 1 and not all(map(_is_no_class, parents)):
            rivals[level] = set(parents)
    if not rivals or (_has_action(tops) and not any(map(_has_action, rivals.values()))):
        return 1
    level = next((level for level, names in rivals.items() if _has_action(names)), min(rivals))
    if is_sources and (len(rivals) == 1 or _has_action(rivals[level])):
        logger.warning(
            "%s: the classes are read as %s, and %s as groups. If those are the classes, set class_level=1.",
            *(path, _some(rivals[level]), _some(tops)),
        )
        return level
    raise ActsureError(
        f"{path}: the classes could be the top folders ({_some(tops)}) or those within them ({_some(rivals[level])}). "
        f"Add --set class_level=1 for the former, or --set class_level={level} for the latter."
    )


def _is_no_class(name: str) -> bool:
    word = squeezed(name)
    if _ACTION.fullmatch(word):
        return False
    return any(map(str.isdigit, word)) or bool(_SOURCE.fullmatch(word) or _FILING.fullmatch(word))


def _has_action(names: Collection[str]) -> bool:
    return any(_ACTION.fullmatch(squeezed(name)) for name in names)


def _some(names: Collection[str]) -> str:
    return ", ".join(sorted(names)[:4]) + ", ..." * (len(names) > 4)
