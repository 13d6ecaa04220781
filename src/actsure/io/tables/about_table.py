"""The table `about`: facts and further columns for each video or subject, such as a treatment."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PureWindowsPath

from actsure.core.errors import ActsureError
from actsure.core.names import fold, squeezed, tidy
from actsure.io.locate import VideoIndex
from actsure.io.poses.naming import is_poses, read_name
from actsure.io.poses.pairing import recording_key, video_stems
from actsure.io.tables.cells import TimeParser, decimal_mark, parse_number
from actsure.io.tables.columns import subject_column
from actsure.io.tables.table import TOO_MANY_CELLS, Row, clear_missing, find_columns, read_table

log = logging.getLogger(__name__)

DURATION = "duration_seconds"
LIMITS = ("start_seconds", "end_seconds", "zero_seconds")
RATES = ("frame_rate", "rows_per_second")
FACTS = ("group", "part_of", DURATION, *LIMITS, *RATES)

_UNIT = r"(s|ms|(sec|second|min|minute|frame)s?)?"
# Names that a user may have meant as a fact. They stay further columns.
_ALIKE = {
    DURATION: r"(video)?duration.*",
    "start_seconds": rf"start(time)?{_UNIT}",
    "end_seconds": rf"(end|stop)(time)?{_UNIT}",
    "zero_seconds": rf"(time)?zero(time)?{_UNIT}",
    "frame_rate": r"fps",
}
_MOST_SECONDS = 1e9


@dataclass(frozen=True)
class AboutRow:
    source: str
    number: int
    video: str  # as written
    individual: str  # from `subject`, or else a column such as mouse. NA is kept, since only DATA shows if it is a name
    cells: dict[str, str]  # those that are filled
    numbers: dict[str, float]  # the times and rates among them


@dataclass(frozen=True)
class About:
    file: Path
    columns: list[str]
    rows: list[AboutRow]

    @cached_property
    def rows_by_stem(self) -> dict[str, list[AboutRow]]:
        """Those with a rate."""
        rows = defaultdict(list)
        for row in (row for row in self.rows if row.numbers.keys() & RATES):
            written = PureWindowsPath(row.video)
            stems = read_name(written).videos if is_poses(written) else ()
            for name in set(map(fold, (written.stem, written.name, *stems))):
                rows[name].append(row)
        return dict(rows)


def read_about(file: Path) -> About:
    """Any fault in a row refuses the whole table, since a fact that is left out would go unseen."""
    if not file.is_file():
        raise ActsureError(f"{file} is not a file. Give the setting about a table.")
    status = file.stat()
    return _read(file, (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size))


def stated_rates(video: Path, files: Sequence[Path]) -> dict[str, float]:
    """For a table that counts in frames, and so is read before its videos are all known."""
    index = VideoIndex([video])
    rates: dict[str, float] = {}
    stems = video_stems(video) if is_poses(video) else [video.stem]
    for table in map(read_about, files):
        for row in (row for stem in stems for row in table.rows_by_stem.get(fold(stem), ())):
            if index.find(row.video) or recording_key(table.file.parent / row.video) == recording_key(video):
                rates |= {name: row.numbers[name] for name in RATES if name in row.numbers}
    return rates


@lru_cache(8)
def _read(file: Path, _version: object) -> About:
    header = find_columns(file, ["video"])
    facts = {squeezed(name): name for name in FACTS}
    names = {each: facts.get(squeezed(each), each) for each in header if each}
    wanted = [each for each in names if header.count(each) == 1 or names[each] in FACTS]
    table, columns = read_table(file, ["video"], wanted), [names[each] for each in wanted]
    individual = subject_column(columns)
    heading = next((name for name in wanted if names[name] == individual), individual)
    individuals = [tidy(row[heading]) for row in table.rows]
    clear_missing(table, {"video"}, subject=None)
    if twice := [name for name in FACTS if columns.count(name) > 1]:
        raise ActsureError(f"{file} has more than one column {twice[0]!r}. Remove or rename the others.")
    for fact, alike in _ALIKE.items():
        if fact not in columns and (found := [name for name in columns if re.fullmatch(alike, squeezed(name))]):
            log.warning("%s: the column %r is only a further column. To use it, name it %r.", file, found[0], fact)
    rows = [
        Row(row.number, {names[name]: tidy(text) for name, text in row.cells.items() if text}, row.overflows)
        for row in table.rows
    ]
    times = TimeParser([row[name] for row in rows for name in (DURATION, *LIMITS)], table.separator)
    mark = decimal_mark((row[name] for row in rows for name in RATES), table.separator, three_decimals=True)
    read = []
    for row, name in zip(rows, individuals, strict=True):
        source = f"{file}, row {row.number}"
        try:
            if row.overflows:
                raise ValueError(TOO_MANY_CELLS)
            if row["video"]:
                numbers = _numbers(row, times, mark)
                read.append(AboutRow(source, row.number, row["video"], name, row.cells, numbers))
        except ValueError as error:
            raise ActsureError(f"{source}: {error}.") from None
    return About(file, columns, read)


def _numbers(row: Row, times: TimeParser, mark: str) -> dict[str, float]:
    given = [name for name in (DURATION, *LIMITS, *RATES) if row[name]]
    numbers = {
        name: parse_number(name, row[name], mark) if name in RATES else times.read(row[name], None) for name in given
    }
    for name, value in numbers.items():
        if name in RATES and not 0 < value <= 100_000:
            raise ValueError(f"{row[name]!r} is no {name}. Write a number above 0, such as 30")
        if name == DURATION and not 0 < value < _MOST_SECONDS:
            raise ValueError(f"{row[name]!r} is not a video's length. Write it as seconds (600) or as 10:00")
        if abs(value) >= _MOST_SECONDS or (value < 0 and name != "zero_seconds"):
            raise ValueError(f"its {name} is {row[name]!r}. Count it from the recording's start")
    return numbers
