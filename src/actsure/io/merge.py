"""From any format's entries to one example a video. The rules that all formats share are here."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

from actsure.core.bouts import Bouts
from actsure.core.names import fold, keyword, tidy
from actsure.core.recording import Interval, Recording
from actsure.io.dataset import Counts, Dataset, Entry
from actsure.io.poses import recording_key

logger = logging.getLogger(__name__)

_WORD_JOINER = re.compile(r"(?<=[^\W\d_])\s*[-_–.]+(?=\s*\w)|(?<=\d)[-_](?=[^\W\d_])")
_CONTROL = re.compile("[\\x00-\\x1f\\x7f-\\x9f]")


def merge_entries(entries: list[Entry], problems: list[str], *, by_subject: bool = False) -> Dataset:
    """`by_subject` gives an example for each subject that is named, though they have no regions."""
    problems = [*problems]
    entries = _spell_subjects_alike(spell_labels_alike(entries, problems))
    files = {video: recording_key(video) for video in {entry.video for entry in entries} if video}
    by_file: dict[str, list[Entry]] = defaultdict(list)
    paths: dict[str, Path] = {}  # as first listed: a link's target may have no suffix
    for entry in entries:
        if fault := entry_fault(entry):
            problems.append(f"{entry.source} is left out: {fault}.")
        elif entry.video:
            by_file[files[entry.video]].append(entry)
            paths.setdefault(files[entry.video], entry.video)
    groups = _join_groups(by_file, problems)
    examples = tuple(example_of(paths[file], groups.get(file), own, problems) for file, own in by_file.items())
    if by_subject:
        examples = tuple(chain.from_iterable(map(_of_each_subject, examples, by_file.values())))
    counts = Counts(
        videos=len(set(files.values())),
        classes=len({(entry.label, entry.unknown) for entry in entries if entry.label}),
        intervals=sum(entry.span_seconds is not None and not entry.continues for entry in entries),
    )
    labelled = {entry.label: entry.source for entry in reversed(entries) if entry.label and not entry.unknown}
    problems += _similar("labels", "classes", labelled)
    subjects = {entry.subject: entry.source for entry in reversed(entries) if entry.subject}
    grouped = {group: by_file[file][0].source for file, group in reversed(groups.items())}
    for message in _similar("subjects", "subjects", subjects) + _similar("groups", "groups", grouped):
        logger.warning("%s", message)
    return Dataset(examples, tuple(dict.fromkeys(problems)), counts)


def _of_each_subject(whole: Recording, entries: list[Entry]) -> list[Recording]:
    if not whole.subjects:
        return [whole]
    own: dict[str | None, list[Entry]] = {subject: [] for subject in (*whole.subjects, None)}
    for entry in entries:
        own[entry.subject].append(entry)
    examples = [
        replace(example_of(whole.video, whole.group, own[subject], []), subject=subject, part=whole.part)
        for subject in own
        if subject or any(entry.span_seconds for entry in own[subject])
    ]
    # Whoever watched a video's subjects also saw what none of them did.
    return [each if each.subject else replace(each, is_annotated=not whole.reviewed) for each in examples]


def name_fault(kind: str, name: str | None) -> str | None:
    return f"the {kind} {name!r} holds a control character. Type it again" if name and _CONTROL.search(name) else None


def entry_fault(entry: Entry) -> str | None:
    if fault := name_fault("label", entry.label) or name_fault("subject", entry.subject):
        return fault
    return entry.fault or span_fault(entry.span_seconds)


def span_fault(span_seconds: tuple[float, float] | None) -> str | None:
    if span_seconds is None:
        return None
    start, end = span_seconds
    if 0 <= start < end:
        return None
    return f"it runs from {start:g} s to {end:g} s. Give a start of 0 or more, and an end after it"


def spell_labels_alike(entries: list[Entry], problems: list[str]) -> list[Entry]:
    """Labels that differ only in case or spacing take their commonest spelling. Unknown actions keep theirs."""
    known = [(entry, entry.label) for entry in entries if entry.label and not entry.unknown]
    usual = _usual_spellings(label for _, label in known)
    spellings: dict[str | None, str] = {}
    for entry, written in known:
        if written not in spellings:
            spellings[written] = label = usual[written]
            if label != tidy(written):
                remedy = (
                    "If one benchmark holds the unknown actions, name it in the setting unknown_sets."
                    if entry.benchmark
                    else "Spell them alike, or rename one if they are two classes."
                )
                problems.append(f"{entry.source}: the label {written!r} is read as {label!r}. {remedy}")
    return [
        entry
        if entry.unknown or entry.label == spellings.get(entry.label)
        else replace(entry, label=spellings.get(entry.label))
        for entry in entries
    ]


def _spell_subjects_alike(entries: list[Entry]) -> list[Entry]:
    usual = _usual_spellings(entry.subject for entry in entries if entry.subject)
    return [
        replace(entry, subject=usual[entry.subject] or None)
        if entry.subject and entry.subject != usual[entry.subject]
        else entry
        for entry in entries
    ]


def _usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest spelling of those that differ from it only in case or spacing."""
    written = Counter(names)
    tidied: Counter[str] = Counter()
    for name, count in written.items():
        tidied[tidy(name)] += count
    usual = {fold(name): name for name, _ in reversed(tidied.most_common())}
    return {name: usual[fold(name)] for name in written}


def _similar(kind: str, read_as: str, sources: dict[str, str]) -> list[str]:
    """A message for each set of names that differ only as sit down, sit_down and sit-down do."""
    alike = defaultdict(list)
    for name in sorted(sources):
        alike[fold(_WORD_JOINER.sub("", keyword(name).rstrip(".,;")))].append(name)
    return [
        f"{sources[names[1]]}: the {kind} {' and '.join(map(repr, names))} look alike, but are read as separate "
        f"{read_as}. Spell them alike if they are one."
        for names in alike.values()
        if len(names) > 1
    ]


def _join_groups(by_file: dict[str, list[Entry]], problems: list[str]) -> dict[str, str]:
    """Each file's group. Groups that share a video become one, or a split could part them."""
    parents: dict[str, str] = {}
    names: dict[str, str] = {}

    def root(group: str) -> str:
        key = fold(keyword(group))
        names.setdefault(key, tidy(group))
        while parents.setdefault(key, key) != key:
            parents[key] = parents[parents[key]]
            key = parents[key]
        return key

    first: dict[str, str] = {}
    for file, entries in by_file.items():
        for entry in entries:
            if entry.group and root(first.setdefault(file, entry.group)) != root(entry.group):
                parents[root(entry.group)] = root(first[file])
                problems.append(
                    f"{entry.source}: this video is in the groups {first[file]!r} and {entry.group!r}, "
                    "so they are read as one. Give each video one group."
                )
    return {file: names[root(group)] for file, group in first.items()}


def example_of(video: Path, group: str | None, entries: list[Entry], problems: list[str]) -> Recording:
    # A review corrects a clip's earlier labels, those of an earlier review too.
    if reviews := [entry.file for entry in entries if entry.reviewed and not entry.span_seconds]:
        entries = [entry for entry in entries if (entry.reviewed and entry.file == reviews[-1]) or entry.span_seconds]
    timed = [(entry, entry.span_seconds) for entry in entries if entry.span_seconds]
    intervals = in_order(
        Interval(*span, entry.label, entry.source, entry.reviewed, entry.split, entry.subject)
        for entry, span in timed
        if not entry.step
    )
    steps = in_order(Interval(*span, entry.step) for entry, span in timed if entry.step)
    labelled = intervals or entries
    labels = tuple(dict.fromkeys(each.label for each in labelled if each.label))
    flags = [entry.unknown for entry in entries]
    unknown = all(flags) if labels else any(flags)
    for entry in entries:
        if entry.span_seconds is None and intervals and (entry.label or entry.unknown):
            problems.append(f"{entry.source} is left out: it has no times, but this video's other rows do. Add them.")
        elif entry.span_seconds is None and entry.unknown and not unknown:
            problems.append(
                f"{entry.source} is left out: it is marked unknown, but this video is also labelled "
                f"{labels[0]!r}. Remove one of the two."
            )
    splits = tuple(dict.fromkeys(entry.split for entry in entries if entry.split))
    subjects = tuple(dict.fromkeys(entry.subject for entry in entries if entry.subject))
    layout, duration = entries[0].layout, entries[0].duration_seconds
    part = next((entry.part for entry in entries if entry.part), None)
    example = Recording(
        video, labels, group, intervals, unknown, steps, layout, duration, splits, subjects=subjects, part=part
    )
    if any(entry.only_lists for entry in entries):
        example = replace(example, is_annotated=True)
    if (unseen := [entry.unseen for entry in entries if entry.unseen]) and len(subjects) < 2:
        return replace(example, scored=tuple(map(tuple, Bouts(unseen).gaps(0, math.inf).tolist())))
    limits = {entry.scored for entry in entries if not entry.reviewed}
    if not limits or None in limits:
        return example
    spans = sorted(filter(None, limits))
    example = replace(example, scored=tuple(span for span in spans if span[0] < span[1]))
    if any(entry.reviewed for entry in entries):  # a review may have scored more
        return example
    return replace(example, span_seconds=(spans[0][0], max(end for _, end in spans)))


def in_order(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    """By time, and without repeats."""
    return tuple(sorted(dict.fromkeys(intervals), key=lambda each: (each.start_seconds, each.end_seconds)))
