"""Charades_v1_train.csv and Charades_v1_test.csv: a row a video, with actions such as `c092 11.90 21.20;...`."""

import math
import re
from pathlib import Path

from actsure.core.settings.groups import DataSettings
from actsure.io.benchmarks import timed_videos
from actsure.io.benchmarks.timed_videos import Action, TimedVideo, read_class_names, timed_action
from actsure.io.dataset import Listing
from actsure.io.paths import is_input, visible_children
from actsure.io.tables import label_table
from actsure.io.tables.cells import parse_seconds
from actsure.io.tables.table import TOO_MANY_CELLS, Row, find_columns, read_table

_COLUMNS = ("id", "actions", "length")
_SPLIT = re.compile(r"(?<![a-z])(train|test)(?:ing)?(?![a-z])")
_ACTION = re.compile(r"(c\d{3})\s+(\S+)\s+(\S+)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:E[+-]\d+)?", re.IGNORECASE)


def recognise(path: Path) -> bool:
    return bool(_tables(path))


def read(path: Path, settings: DataSettings) -> Listing:
    tables = _tables(path)
    root = tables[0].parent
    names = class_names(root)
    recordings = [
        _recording(file, row, names) for file in tables for row in read_table(file, _COLUMNS, ["subject"]).rows
    ]
    problems = timed_videos.find_videos(recordings, root, settings.videos)
    return Listing(timed_videos.to_entries(recordings, "charades", settings.task), problems)


def class_names(folder: Path) -> dict[str, str]:
    file = folder / "Charades_v1_classes.txt"
    return read_class_names(file) if file.exists() else {}


def _tables(path: Path) -> list[Path]:
    if not path.is_dir():
        files = [] if is_input(path) else [path]
    elif label_table.recognise(path):
        files = []
    else:
        files = [file for file in visible_children(path) if file.match("[Cc]harades*.csv")]
    return [file for file in files if (columns := find_columns(file, _COLUMNS)) and "video" not in columns]


def _recording(file: Path, row: Row, names: dict[str, str]) -> TimedVideo:
    split = _SPLIT.search(file.stem.lower())
    source = f"{file}, row {row.number}"
    recording = TimedVideo(source, row["id"], group=row["subject"] or None, split=split[1] if split else None)
    texts = filter(None, map(str.strip, row["actions"].split(";")))
    recording.actions = [_action(f"{source}, {text!r}", text, names) for text in texts]
    if row.overflows:
        recording.fault = TOO_MANY_CELLS
    elif not row["id"].isalnum() or (_NUMBER.fullmatch(row["id"]) and len(row["id"]) != 5):
        # A spreadsheet turns 00607 into 607, and 150E6 into 1.50E+08.
        recording.fault = f"{row['id']!r} is not a video's id. Copy the row from the official file"
    elif row.cells.get("subject") == "" and not row["actions"]:
        recording.fault = "it has neither a subject nor actions. Remove it if it is no video"
    else:
        try:
            recording.duration_seconds = parse_seconds(row["length"], ".")
        except ValueError:
            recording.fault = f"its length, {row['length']!r}, is not a time. Write it in seconds, as 30.62"
    return recording


def _action(source: str, text: str, names: dict[str, str]) -> Action:
    found = _ACTION.fullmatch(text)
    if not found:
        return Action(source, None, (math.nan, math.nan), "it is not an action. Write it as c092 11.90 21.20")
    return timed_action(source, found[1], found[2], found[3], names)
