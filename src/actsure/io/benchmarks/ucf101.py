"""UCF101's trainlist01.txt and testlist01.txt: a path a line, and for training a class number after it."""

import re
from collections.abc import Iterator
from pathlib import Path

from actsure.io.dataset import Entry
from actsure.io.tables.table import read_lines

_FILE = re.compile(r"(train|test)list0([1-3])\.txt", re.IGNORECASE)
_LINE = re.compile(r"((?:[^/]+/)*([^/]+)/[^/\s]+\.\w+)(?:\s+\d+)?")
_CLIP = re.compile(r"v_(.+_g\d+)_c\d+")


def group_of(video: Path) -> str | None:
    """Clips that share a class and gNN were cut from one source video."""
    clip = _CLIP.fullmatch(video.stem)
    return clip[1] if clip else None


def is_list(file: Path) -> bool:
    return bool(_FILE.fullmatch(file.name))


def read_list(file: Path) -> Iterator[Entry]:
    split = _FILE.sub(r"\1\2", file.name).lower()
    for number, line in read_lines(file):
        source = f"{file}, line {number}"
        if row := _LINE.fullmatch(line.replace("\\", "/")):
            video = Path(row[1])
            yield Entry(source, video, row[2], group_of(video), split, benchmark="ucf101")
        else:
            fault = "it is not a video's path. Write it as Archery/v_Archery_g01_c01.avi"
            yield Entry(source, None, None, split=split, fault=fault, benchmark="ucf101")
