"""Which files must stay together when some are held out."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from actsure.core.names import fold, keyword
from actsure.core.recording import Recording
from actsure.io.poses.naming import is_default_name, is_poses
from actsure.io.poses.pairing import poses_beside

log = logging.getLogger(__name__)

_Tie = tuple[str, str]  # a kind, and a name of that kind


def with_groups(examples: Sequence[Recording], further: Sequence[Recording] = ()) -> tuple[Recording, ...]:
    """Files are one group if they share a `group`, a recording or, where one has no `group`, a subject.

    A name that would join every file, such as an arena "left" or one experimenter, cannot be held out and ties none.
    `further` says more about the same files.
    """
    ties: dict[Path, dict[_Tie, str]] = defaultdict(dict)  # each with its spelling
    individuals = Counter(each.video for each in examples if each.subject and not each.region)
    for each in (*examples, *further):
        part = each.part.of if each.part else None
        subjects = [name for name in (each.subject, *each.subjects) if name]
        own = (name for name in subjects if not is_trackers(name, each.video, individuals[each.video]))
        names: dict[str, list[str | None]] = {"group": [each.group], "subject": [*own], "part": [part]}
        ties[each.video] |= {(kind, fold(keyword(name))): name for kind in names for name in names[kind] if name}
    wholes = {each.video: each.part.of if each.part else each.video for each in examples}
    grouped = {each.video for each in (*examples, *further) if each.group}
    free = {tie for video in ties.keys() - grouped for tie in ties[video] if tie[0] == "subject"}
    counts = Counter(tie for _, tie in {(wholes[video], tie) for video in ties for tie in ties[video] if tie in free})
    with_subjects = [video for video, own in ties.items() if any(tie in counts for tie in own)]
    for most in sorted({*counts.values(), 0} - {1}, reverse=True):
        groups = _joined(ties, {tie for tie, count in counts.items() if count <= most})
        if len({groups.get(video, video) for video in with_subjects}) > 1:
            break
    if everywhere := sorted({name for own in ties.values() for tie, name in own.items() if counts[tie] > max(most, 1)}):
        log.info(
            "The subjects %s would join all the videos in one group, so they make no groups. If the same names "
            "stand for different individuals, say which in a column named group.",
            ", ".join(everywhere[:10]),
        )
    return tuple(replace(each, group=groups.get(each.video)) for each in examples)


def is_trackers(subject: str, video: Path, individuals: int) -> bool:
    """A tracker has an individual1 in every file, and it is not the same animal."""
    return is_default_name(subject, individuals) and (is_poses(video) or bool(poses_beside(video)))


def _joined(ties: dict[Path, dict[_Tie, str]], subjects: Collection[_Tie]) -> dict[Path, str]:
    """Each tied file's group, named after its first `group`, else subject, else recording."""
    parents: dict[_Tie, _Tie] = {}

    def root(tie: _Tie) -> _Tie:
        while parents.setdefault(tie, tie) != tie:
            parents[tie] = parents[parents[tie]]
            tie = parents[tie]
        return tie

    used = {video: [tie for tie in own if tie[0] != "subject" or tie in subjects] for video, own in ties.items()}
    for own in used.values():
        for tie in own[1:]:
            parents[root(tie)] = root(own[0])
    names: dict[_Tie, str] = {}
    for kind in ("group", "subject", "part"):
        for video, own in used.items():
            for tie in (tie for tie in own if tie[0] == kind):
                names.setdefault(root(tie), ties[video][tie])
    return {video: names[root(own[0])] for video, own in used.items() if own}
