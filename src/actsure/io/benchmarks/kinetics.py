"""Kinetics and Mimetics: a table of clips cut from YouTube videos."""

import re
from collections.abc import Iterator
from pathlib import Path

from actsure.io.dataset import Entry
from actsure.io.tables.cells import parse_seconds
from actsure.io.tables.table import TOO_MANY_CELLS, Row, find_columns, read_table

_COLUMNS = ("label", "youtube_id", "time_start", "time_end")
_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|idate|idation)?(?![a-z])")


def is_list(file: Path) -> bool:
    columns = find_columns(file, _COLUMNS)
    return bool(columns) and "video" not in columns


def read_list(file: Path) -> Iterator[Entry]:
    benchmark = "mimetics" if "mimetics" in file.name.lower() else "kinetics"
    whole_file = _split_of(file.stem) or ("test" if benchmark == "mimetics" else None)
    for row in read_table(file, _COLUMNS, ["split"]).rows:
        source, split = f"{file}, row {row.number}", _split_of(row["split"]) or row["split"] or whole_file
        try:
            yield Entry(source, _video(row), row["label"], row["youtube_id"], split, benchmark=benchmark)
        except ValueError as error:
            yield Entry(source, None, None, split=split, fault=str(error), benchmark=benchmark)


def _split_of(text: str) -> str | None:
    found = _SPLIT.search(text.lower())
    return found[1] if found else None


def _video(row: Row) -> Path:
    if row.overflows:
        raise ValueError(TOO_MANY_CELLS)
    if not row["label"]:
        raise ValueError("it has no label. Give it one")
    # A spreadsheet turns an id that begins with - into #NAME?.
    if not re.fullmatch(r"[\w-]+", row["youtube_id"]):
        raise ValueError(f"{row['youtube_id']!r} is not a YouTube id. Copy the row from the official file")
    start, end = parse_seconds(row["time_start"], "."), parse_seconds(row["time_end"], ".")
    if start % 1 or end % 1 or not 0 <= start < end:
        raise ValueError("its times do not name a clip. Write time_start and time_end as whole seconds, in order")
    return Path(f"{row['youtube_id']}_{start:06.0f}_{end:06.0f}.mp4")
