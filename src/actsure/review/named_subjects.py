"""A study's subjects that have no regions. Each has its own bouts, and all share the whole picture."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from actsure.core.names import fold
from actsure.io.conventions import NO_SUBJECT
from actsure.io.tables.subject_table import Subject
from actsure.review.decisions import Decision
from actsure.review.identities import id_from
from actsure.review.regions import WHOLE_PICTURE


def named_subjects(
    decisions: Sequence[Decision], number_of: Callable[[Path], int | None]
) -> dict[int | None, tuple[Subject, ...]]:
    """By recording. Beside named ones, bouts of nobody have a subject too, whose name a table reads as none."""
    listed = {number_of(each.video) for each in decisions if each.only_lists and each.subject}
    names: dict[int | None, dict[str, str]] = defaultdict(dict)
    for each in decisions if listed else ():
        if (each.span or each.only_lists) and (number := number_of(each.video)) in listed:
            names[number].setdefault(fold(name := each.subject or NO_SUBJECT), name)
    return {
        number: tuple(replace(WHOLE_PICTURE, name=name, id=id_from(name)) for name in own.values())
        for number, own in names.items()
    }
