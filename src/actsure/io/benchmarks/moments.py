"""Moments in Time's trainingSet.csv and validationSet.csv: path, label and two vote counts, with no header."""

from collections.abc import Iterator
from pathlib import Path

from actsure.io.dataset import Entry
from actsure.io.paths import is_input
from actsure.io.tables.label_table import find_header
from actsure.io.tables.table import read_headerless

# file: (split, the folder of its videos)
_FILES = {"trainingset.csv": ("train", "training"), "validationset.csv": ("val", "validation")}


def is_list(file: Path) -> bool:
    return file.name.lower() in _FILES and not find_header(file)


def read_list(file: Path) -> Iterator[Entry]:
    split, folder = _FILES[file.name.lower()]
    for row in read_headerless(file, ["video", "label"]):
        source = f"{file}, row {row.number}"
        if row["label"] and is_input(video := Path(folder, row["video"])):
            yield Entry(source, video, row["label"], split=split, benchmark="mit")
        else:
            fault = "it does not start with a video's path and a label. Write them as running/a.mp4,running"
            yield Entry(source, None, None, split=split, fault=fault, benchmark="mit")
