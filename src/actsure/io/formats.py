"""The kinds of DATA. A new one is a file that gives a `Listing`, and a row here."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.recording import Recording
from actsure.core.settings.base import Data, StrPath
from actsure.core.settings.groups import DataSettings
from actsure.io import class_folders
from actsure.io.annotations import annotations, dialect_reader
from actsure.io.benchmarks import charades, frame_labels, multithumos, official_lists
from actsure.io.corrections import without_corrected
from actsure.io.dataset import Dataset, Listing
from actsure.io.facts import length_of, with_facts
from actsure.io.merge import merge_entries
from actsure.io.paths import is_input
from actsure.io.poses import is_poses
from actsure.io.selection import pick_classes, pick_split
from actsure.io.subjects import split_by_individual, split_by_subject
from actsure.io.tables import frame_table, label_table
from actsure.io.tables.step_table import add_steps
from actsure.io.tables.subject_table import SubjectTable
from actsure.io.timelines.reading import is_timelines
from actsure.io.unscored import still_doubtful, unscored_question

# (recognise, read). The first match reads the path. The last two take any file and any folder.
FORMATS: tuple[tuple[Callable[[Path], bool], Callable[[Path, DataSettings], Listing]], ...] = (
    (frame_labels.recognise, frame_labels.read),
    (charades.recognise, charades.read),
    (annotations.recognise, annotations.read),
    (multithumos.recognise, multithumos.read),
    (official_lists.recognise, official_lists.read),
    (dialect_reader.is_list, dialect_reader.read_list),
    (frame_table.recognise, frame_table.read),
    (label_table.recognise, label_table.read),
    (class_folders.recognise, class_folders.read),
)


_SHOWN_PROBLEMS = 20

log = logging.getLogger(__name__)


def read_examples(data: Data | Sequence[Recording], settings: DataSettings) -> tuple[Recording, ...]:
    """Each has all the facts that it is to be read and scored with. Those that are read already get only the rates."""
    items = [data] if isinstance(data, str | PathLike) else list(data)
    if items and all(isinstance(item, Recording) for item in items):
        return tuple(item.with_rates(settings) for item in items if isinstance(item, Recording))
    dataset = read_dataset([item for item in items if not isinstance(item, Recording)], settings)
    report_problems(dataset)
    if question := unscored_question(dataset.doubtful, lambda each: length_of(each, settings)):
        raise ActsureError(question)
    return tuple(each.with_rates(settings) for each in dataset.examples)


def report_problems(dataset: Dataset) -> None:
    for problem in dataset.problems[:_SHOWN_PROBLEMS]:
        log.error("%s", problem)
    if len(dataset.problems) > _SHOWN_PROBLEMS:
        log.error("There are %d more problems; `actsure check` lists them.", len(dataset.problems) - _SHOWN_PROBLEMS)


def read_dataset(paths: Sequence[StrPath], settings: DataSettings) -> Dataset:
    """Read and merge every path, with what `about` says. Videos that are missing are included."""
    dataset = read_listed(paths, settings)
    examples = with_facts(dataset.examples, settings)
    return replace(dataset, examples=examples, doubtful=still_doubtful(dataset.doubtful, examples))


def read_listed(paths: Sequence[StrPath], settings: DataSettings, *, by_subject: bool = False) -> Dataset:
    """What DATA alone says. `by_subject` parts a video's subjects even where they have no regions."""
    official_lists.unknown_sets(settings)  # a wrong name is refused whatever DATA is
    entries, problems = [], []
    complete: set[Path | None] = set()
    for path in map(Path, paths):
        listing = read_listing(path, settings)
        if settings.split is not None and not any(entry.split for entry in listing.entries):
            raise ActsureError(f"{path} is not split into parts. Drop --split, or add a column named split.")
        entries += listing.entries
        problems += listing.problems
        complete |= listing.complete_videos
    entries, leaks = pick_split(without_corrected(entries), settings.split)
    picked = pick_classes(entries, settings.classes)
    dataset = merge_entries(picked, problems + leaks, by_subject=by_subject and not settings.subjects)
    if settings.subjects:
        dataset = split_by_subject(dataset, picked, SubjectTable(settings.subjects, settings.videos))
    else:
        dataset = dataset if by_subject else split_by_individual(dataset, picked)
        dataset = add_steps(dataset, settings.steps, settings) if settings.steps else dataset
    # The classes that were not picked also show which time somebody watched.
    watched = merge_entries(entries, []).examples if settings.classes else dataset.examples
    kept = {each.video for each in dataset.examples} - complete if settings.unannotated == "ask" else set()
    return replace(
        dataset,
        examples=tuple(
            replace(each, scored=()) if settings.unannotated == "unlabelled" or each.reviewed else each
            for each in dataset.examples
        ),
        doubtful=tuple(each for each in watched if each.video in kept and each.is_all_scored and not each.reviewed),
    )


def reader_of(path: Path) -> Callable[[Path, DataSettings], Listing]:
    return next(read for recognise, read in FORMATS if recognise(path))


def read_listing(path: Path, settings: DataSettings) -> Listing:
    if is_poses(path) and path.is_file() and is_input(path):
        raise ActsureError(
            f"{path} is a pose file, and has no labels. Give annotations that name it or its video, such as a table "
            "with the columns video, label, start and end."
        )
    try:
        listing = (read := reader_of(path))(path, settings)
    except OSError as error:
        raise ActsureError(
            f"{error.filename or path}: {error.strerror}. Give a table, or a folder of class folders."
        ) from None
    if not listing.entries:
        raise ActsureError(f"{path} lists no videos. Add a row for each video and label.")
    return replace(listing, is_complete=read is frame_table.read or (read is label_table.read and is_timelines(path)))
