"""Tables with a row for each frame and a 0/1 column for each behaviour, as DeepEthogram, SimBA and BORIS write them.

The file's name gives the video.
"""

import logging
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from actsure.core.errors import ActsureError
from actsure.core.names import fold
from actsure.core.recording import SLACK_SECONDS
from actsure.core.settings.groups import DataSettings
from actsure.io.conventions import around, find_by_name, marked_entry, named_subject
from actsure.io.dataset import Entry, Listing
from actsure.io.locate import find_candidates
from actsure.io.paths import is_input, list_videos, visible_children
from actsure.io.tables import label_table
from actsure.io.tables.cells import TimeParser
from actsure.io.tables.columns import FRAMES
from actsure.io.tables.frame_columns import UNLABELLED, FrameColumns, is_header, names_videos, read_columns
from actsure.io.tables.frame_rates import annotation_rate, read_timing, stated_rate
from actsure.io.tables.table import open_table

logger = logging.getLogger(__name__)

_SUFFIXES = (".csv", ".tsv", ".xlsx")
_NAME_ENDING = re.compile(
    r"[-_ .](labels?|annot(?:ations?)?|predictions|targets_inserted|machine_results)$", re.IGNORECASE
)
_AS_BACKGROUND = "so that time counts as background. Label it, or set unannotated=unlabelled"


class Samples:
    """Rows that each stand for the time from theirs until the next, or for the usual step where rows are missing."""

    def __init__(self, times: np.ndarray, source: Callable[[int], str]) -> None:
        self.order = np.argsort(times, kind="stable")
        self.starts = times[self.order]
        steps = np.diff(self.starts)
        if not steps.all():
            row = source(int(self.order[steps.argmin() + 1]))
            raise ActsureError(f"{row} repeats an earlier frame. Give each frame of one video one row.")
        self.step = float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 1.0
        self.slack = max(SLACK_SECONDS, self.step)  # by which they may fall short of their video, or pass it
        self._joined = steps <= 1.5 * self.step
        self.ends = np.r_[
            np.where(self._joined, self.starts[1:], self.starts[:-1] + self.step), self.starts[-1] + self.step
        ]

    def runs(self, values: np.ndarray) -> Iterator[tuple[Any, int, tuple[float, float]]]:
        """Each run of one value that is not 0 or empty: the value, its first row's place, and its start and end."""
        values = values[self.order]
        shown, continued = values.astype(bool), (values[:-1] == values[1:]) & self._joined
        firsts, lasts = (
            np.flatnonzero(shown & ~np.r_[False, continued]),
            np.flatnonzero(shown & ~np.r_[continued, False]),
        )
        for first, last in zip(firsts, lasts, strict=True):
            yield (
                values[first],
                int(self.order[first]),
                (round(float(self.starts[first]), 6), round(float(self.ends[last]), 6)),
            )


def recognise(path: Path) -> bool:
    if not path.is_dir():
        return not is_input(path) and (_is_table(path) or _is_table(path, names_videos))
    if label_table.recognise(path) or not (tables := list(filter(_is_table, _candidates(path)))):
        return False
    # Class folders stay class folders, whatever table of numbers lies beside them.
    videos = list_videos(path)
    named = {fold(Path(name).stem) for file in tables for name in _readings(file)} & {
        fold(video.stem) for video in videos
    }
    return bool(named) or len({video.parts[0] for video in videos if len(video.parts) > 1}) < 2


def read(path: Path, settings: DataSettings) -> Listing:
    if path.is_file() and not _is_table(path):
        raise ActsureError(
            f"{path} has columns of 0 and 1 and a column of videos, but no column 'label'. If its rows are frames, "
            "save each video's rows without that column, in a file named after the video. If they are clips, give "
            "a row for each video and label."
        )
    files, folder = (_tables_in(path), path) if path.is_dir() else ([path], path.parent)
    simba = folder.resolve().parent  # project_folder/csv/targets_inserted, beside project_folder/videos
    if simba.name == "csv" and (simba.parent / "videos").is_dir():
        folder = simba.parent / "videos"
    readings = {file: _readings(file) for file in files}
    found = find_candidates((name for own in readings.values() for name in own), folder, settings.videos)
    names = {file: next((name for name in own if found[name]), next(iter(own))) for file, own in readings.items()}
    videos, problems = find_by_name({name: str(file) for file, name in names.items()}, folder, settings.videos)
    entries = []
    for file, name in names.items():
        if subject := readings[file][name]:
            logger.warning(
                "%s is read as the subject %r in %s, as BORIS names its tables.", file, subject, videos[name]
            )
        entries += [replace(entry, subject=subject) for entry in _entries(file, videos[name], settings, problems)]
    return Listing(entries, problems)


def _readings(file: Path) -> dict[str, str | None]:
    """The videos that a table's name may mean, each with its subject. BORIS names it OBSERVATION_SUBJECT."""
    readings: dict[str, str | None] = {video_name(file): None}
    with open_table(file, is_header) as found:
        if not found or "time" not in map(fold, found[0]):
            return readings
    for split in reversed(list(re.finditer("(?<=.)_(?=.)", file.stem))):
        video, subject = video_name(file.with_stem(file.stem[: split.start()])), file.stem[split.end() :]
        if not named_subject(subject.replace("_", " ")):
            return {video: None}
        readings.setdefault(video, subject)
    return readings


def _candidates(folder: Path) -> list[Path]:
    """DeepEthogram keeps NAME/NAME_labels.csv beside each video."""
    files = (child / f"{child.name}_labels.csv" if child.is_dir() else child for child in visible_children(folder))
    return [file for file in files if file.suffix.lower() in _SUFFIXES and file.is_file() and not is_input(file)]


def _tables_in(folder: Path) -> list[Path]:
    files = _candidates(folder)
    tables = list(filter(_is_table, files))
    tables = [file for file in tables if not file.stem.endswith("_predictions")] or tables
    if others := [file.name for file in files if file not in tables]:
        logger.warning("%s: not read, being no table of each frame's labels: %s.", folder, ", ".join(others))
    return tables


def _is_table(file: Path, is_header: Callable[[list[str], list[str]], bool] = is_header) -> bool:
    with suppress(ActsureError, OSError), open_table(file, is_header) as found:
        return bool(found) and not label_table.find_header(file)
    return False


def video_name(file: Path) -> str:
    """Any suffix may stand for .mp4. Without one, a folder of that name would be taken for the video."""
    name = _NAME_ENDING.sub("", file.stem)
    return name if is_input(Path(name)) else f"{name}.mp4"


def _entries(file: Path, video: Path, settings: DataSettings, problems: list[str]) -> list[Entry]:
    columns = read_columns(file)
    times, fault = _row_times(file, columns), None
    if not columns.clock or columns.clock.unit == FRAMES:
        try:
            times /= stated_rate(columns.rate, settings) or annotation_rate(video, settings)
        except ValueError as error:
            fault = f"{error}. Name the table after its video, and give that video's folder as --videos"
    samples = Samples(times, lambda place: f"{file}, row {columns.rows[place]}")
    length = math.inf
    with suppress(ActsureError):  # whatever opens the video next reports it
        length = read_timing(video, settings).duration_seconds
        problems += [] if fault else _length_problems(file, video, samples, length, settings)
    entries = [Entry(str(file), video, None, fault=fault)]  # it is a recording even if nothing happens

    def add(name: str, place: int, span: tuple[float, float]) -> None:
        source = str(file) if fault else f"{file}, row {columns.rows[place]}"
        entries.append(marked_entry(source, video, name, span, fault))

    unlabelled = np.zeros(len(times), dtype=bool)
    for name, states in columns.behaviours.items():
        values = np.frombuffer(states, dtype=np.uint8)
        unlabelled |= values == UNLABELLED
        for _, place, (start, end) in samples.runs((values == 1) & (fold(name) != "background")):
            # A last row at the video's very end stands for no more time.
            add(name, place, (start, length if start < length < end <= length + samples.step else end))
    for name, counts in columns.counts.items():
        for place, count in counts.items():
            for moment in times[place] + samples.step * (np.arange(count) + 0.5) / count:  # somewhere within its row
                add(name, place, around(round(float(moment), 6), settings.point_seconds))
    if unlabelled.any() and settings.unannotated != "unlabelled":
        row = columns.rows[unlabelled.argmax()]
        problems.append(f"{file}: {unlabelled.sum()} frames are not labelled, first in row {row}, {_AS_BACKGROUND}.")
    return entries


def _row_times(file: Path, columns: FrameColumns) -> np.ndarray:
    """In frames or in seconds."""
    times = np.arange(len(columns.rows), dtype=float)
    if clock := columns.clock:
        parser = TimeParser(columns.times, None)
        for index, (number, cell) in enumerate(zip(columns.rows, columns.times, strict=True)):
            try:
                times[index] = parser.read(cell, clock.unit)
            except ValueError as error:
                unreadable = f"{cell!r} is no frame's number or time. Mend or remove it"
                cause = error if parser.is_ambiguous(cell, clock.unit) else unreadable
                raise ActsureError(f"{file}, row {number}: {cause}.") from None
        if clock.unit == FRAMES and times.min() == 1:  # counted from 1
            times -= 1
    return times


def _length_problems(file: Path, video: Path, samples: Samples, length: float, settings: DataSettings) -> list[str]:
    """A table that does not span its video may count at another rate."""
    covered, slack = float((samples.ends - samples.starts).sum()), samples.slack
    lengths = f"{file}: its rows cover {covered:g} s, and {video} lasts {length:g} s"
    rate = "If its rows are not that video's frames, set annotation_frame_rate."
    if covered > length + slack:
        return [f"{lengths}. {rate}"]
    if covered < length - slack and settings.unannotated != "unlabelled":
        return [f"{lengths}. The rest has no rows, {_AS_BACKGROUND}. {rate}"]
    return []
