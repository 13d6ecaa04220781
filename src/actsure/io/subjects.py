"""From one example a video to one example a subject, where each has a region or is an individual of a pose file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

from actsure.core.errors import ActsureError, VideoError
from actsure.core.names import fold
from actsure.core.recording import Recording
from actsure.io.dataset import Dataset, Entry
from actsure.io.merge import entry_fault, example_of, in_order, spell_labels_alike
from actsure.io.poses import pose_file_of, read_poses, recording_key
from actsure.io.tables.subject_table import Subject, SubjectTable


def split_by_subject(dataset: Dataset, entries: list[Entry], table: SubjectTable) -> Dataset:
    """`entries` are those that `dataset` was merged from. A video's subjects stay together, and in its group."""
    by_video = _by_video(entries)
    examples: list[Recording] = []
    problems: list[str] = []
    listed = table.subjects_in([example.video for example in dataset.examples])
    for whole, subjects in zip(dataset.examples, listed, strict=True):
        if isinstance(subjects, VideoError):
            problems.append(f"{subjects.video} is left out: {subjects.cause}.")
        else:
            examples += _examples(whole, by_video[whole.video], subjects, table, problems)
    if problems and not examples:
        raise ActsureError(f"No annotated subject has a region. {problems[0]}")
    return replace(dataset, examples=tuple(examples), problems=tuple(dict.fromkeys([*dataset.problems, *problems])))


def split_by_individual(dataset: Dataset, entries: list[Entry]) -> Dataset:
    """As `split_by_subject`, if the labels name a subject in any pose file that has several individuals."""
    individuals_in = cache(_individuals_in)
    if not any(len(individuals_in(each.video)) > 1 for each in dataset.examples if each.subjects):
        return dataset
    by_video, examples, problems = _by_video(entries), list[Recording](), list[str]()
    for whole in dataset.examples:
        names, own = individuals_in(whole.video), by_video[whole.video]
        if len(names) < 2:
            examples.append(whole)
        elif stray := next((each for each in own if each.subject and fold(each.subject) not in map(fold, names)), None):
            problems.append(
                f"{stray.source}: {whole.video.name} has no individual {stray.subject!r}, so it is left out. "
                f"Its individuals are: {', '.join(names)}. Use those names, or leave the subjects out."
            )
        else:
            for name in names:
                rows = [each for each in own if not each.subject or fold(each.subject) == fold(name)]
                examples += _of_subject(whole, rows, name)
    if not examples:
        raise ActsureError(problems[0])
    return replace(dataset, examples=tuple(examples), problems=(*dataset.problems, *problems))


def _individuals_in(video: Path) -> tuple[str, ...]:
    try:
        return read_poses(path).individuals if (path := pose_file_of(video)) else ()
    except VideoError:  # whoever reads it says why
        return ()


def _by_video(entries: list[Entry]) -> dict[Path, list[Entry]]:
    """The sound ones, under each name of their recording."""
    keys = {video: recording_key(video) for video in {entry.video for entry in entries} if video}
    by_key = defaultdict(list)
    for entry in spell_labels_alike(entries, []):
        if entry.video and not entry_fault(entry):
            by_key[keys[entry.video]].append(entry)
    return {video: by_key[key] for video, key in keys.items()}


def _of_subject(whole: Recording, entries: Sequence[Entry], name: str) -> Iterator[Recording]:
    if annotated := [replace(entry, subject=name) for entry in entries]:
        example = example_of(whole.video, whole.group, annotated, [])
        yield replace(example, is_annotated=not whole.reviewed, subject=name)
    elif not whole.reviewed:  # a review says nothing of a subject that it did not show
        yield replace(whole, labels=(), intervals=(), steps=(), unknown=False, subjects=(), subject=name)


def _examples(
    whole: Recording, entries: Sequence[Entry], subjects: Sequence[Subject], table: SubjectTable, problems: list[str]
) -> Iterator[Recording]:
    own: dict[str, list[Entry]] = {fold(subject.name): [] for subject in subjects}
    strays: dict[str | None, Entry] = {}  # the first entry of each subject that has no region
    for entry in entries:
        name = entry.subject or (subjects[0].name if len(subjects) == 1 else "")
        if fold(name) in own:
            own[fold(name)].append(entry)
        elif entry.subject or entry.label or entry.unknown:
            strays.setdefault(entry.subject, entry)
    # A subject with no annotations may be a stray one under another name, so its time is not known to be background.
    doubtful = [subject.name for subject in subjects if strays and not own[fold(subject.name)]]
    also = f" So is {', '.join(map(repr, doubtful))}, with no annotations." if doubtful else ""
    for stray, entry in strays.items():
        fault = f"the subject {stray!r} has no region in {table.file}" if stray else "it names no subject"
        problems.append(
            f"{entry.source}: {fault}, so all such rows of {whole.video.name} are left out.{also} "
            f"That video's subjects are: {', '.join(subject.name for subject in subjects)}."
        )
    for subject in subjects:
        if subject.name not in doubtful:
            for example in _of_subject(whole, own[fold(subject.name)], subject.name):
                yield replace(example, region=subject.region)


def subjects_of(examples: Sequence[Recording]) -> list[str]:
    """Those that one video's examples name."""
    named = (name for each in examples for name in ([each.subject] if each.subject else each.subjects))
    return list(dict.fromkeys(named))


def anyone(examples: Sequence[Recording]) -> Recording:
    """One video's examples as one."""
    if not examples[0].subject:
        return examples[0]
    labels = tuple(dict.fromkeys(label for each in examples for label in each.labels))
    intervals = in_order(interval for each in examples for interval in each.intervals)
    unknown = all(each.unknown for each in examples)
    return replace(examples[0], labels=labels, intervals=intervals, unknown=unknown, subject=None, region=None)


def as_groups(examples: Sequence[Recording]) -> list[Recording]:
    """The individuals of each pose file as one example, for a model that does not tell them apart."""
    runs = (
        list(own)
        for _, own in groupby(examples, lambda each: each.video if each.subject and not each.region else object())
    )
    return [replace(anyone(own), subjects=tuple(subjects_of(own))) if len(own) > 1 else own[0] for own in runs]
