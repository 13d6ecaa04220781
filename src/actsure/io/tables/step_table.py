"""The setting `steps`: a table of the timed steps within the videos of any DATA."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.recording import Interval
from actsure.core.settings.groups import DataSettings
from actsure.io.dataset import Dataset, Entry
from actsure.io.locate import VideoIndex, locate_videos
from actsure.io.merge import entry_fault, in_order, spell_labels_alike
from actsure.io.paths import is_input
from actsure.io.tables.label_table import read_labels, row_entry
from actsure.io.tables.table_times import find_times

COLUMNS = ("video", "start", "end", "label")


def add_steps(dataset: Dataset, file: Path, settings: DataSettings) -> Dataset:
    """The table may also cover videos outside the dataset, such as those of another split."""
    problems = list(dataset.problems)
    entries = _read(file, settings, [example.video for example in dataset.examples], problems)
    steps = defaultdict(list)
    for entry in spell_labels_alike(entries, problems):
        if entry.video and not entry.label:
            problems.append(f"{entry.source} is left out: it has no label. Name its step.")
        elif fault := entry_fault(entry):
            problems.append(f"{entry.source} is left out: {fault}.")
        elif entry.span_seconds:
            steps[entry.video].append(Interval(*entry.span_seconds, entry.label))
        else:
            problems.append(f"{entry.source} is left out: it has no times. Give its start and end.")
    if not steps:
        problems.append(f"{file} has no steps for these videos. Write each video's path from the table's folder.")
    examples = tuple(
        replace(example, steps=in_order(steps[example.video])) if example.video in steps else example
        for example in dataset.examples
    )
    counts = replace(dataset.counts, intervals=dataset.counts.intervals + len(entries))
    return Dataset(examples, tuple(problems), counts)


def _read(file: Path, settings: DataSettings, known: list[Path], problems: list[str]) -> list[Entry]:
    """The rows of the known videos, and those that name none."""
    try:
        table = read_labels(file)
    except OSError as error:
        raise ActsureError(f"{file}: {error.strerror}. Set steps to a table with {', '.join(COLUMNS)}.") from None
    first_rows = {row["video"]: row.number for row in reversed(table.rows) if row["video"]}
    located, _ = locate_videos(first_rows, file, settings.videos)
    by_file = {os.path.realpath(video): video for video in known}
    index = VideoIndex(known)
    matched: dict[str, Path | None] = {"": None}
    for name, path in reversed(located.items()):
        alike = index.find(name, any_suffix=is_input(Path(name)))  # a video's steps also serve its features
        if (real := os.path.realpath(path)) in by_file:
            matched[name] = by_file[real]
        elif len(alike) == 1 and not _is_other(path, alike[0]):
            matched[name] = alike[0]
        elif not os.path.lexists(path):
            cause = f"could be {alike[0]} or {alike[1]}" if alike else "is not among the videos"
            problems.append(
                f"{file}, row {first_rows[name]}: {name} {cause}, so its steps are left out. "
                "Write its path from the table's folder."
            )
    times = find_times(file, table, {}, settings)
    if times is None:
        raise ActsureError(f"{file} has no column 'start' or 'end'. Give it a header that names {', '.join(COLUMNS)}.")
    rows = (row for row in table.rows if row["video"] in matched)
    return [row_entry(f"{file}, row {row.number}", row, matched[row["video"]], times) for row in rows]


def _is_other(listed: Path, video: Path) -> bool:
    """train/1.mp4 must not lend its steps to test/1.mp4."""
    return os.path.lexists(listed) and listed.suffix == video.suffix
