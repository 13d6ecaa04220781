"""HMDB51's <class>_test_split1.txt: a line has a file name and 1 (train), 2 (test) or 0 (unused)."""

import re
from collections.abc import Iterator
from pathlib import Path

from actsure.io.dataset import Entry
from actsure.io.tables.table import read_lines

# The classes that UCF101 also has, as PSL (Cen et al., CVPR 2023) removes them.
OVERLAP = frozenset(
    {"golf", "pullup", "pushup", "ride_bike", "ride_horse", "shoot_ball", "shoot_bow", "swing_baseball"}
)

_FILE = re.compile(r"(.+)_test_split([1-3])\.txt", re.IGNORECASE)
_SPLITS = {"0": "unused", "1": "train", "2": "test"}


def is_list(file: Path) -> bool:
    return bool(_FILE.fullmatch(file.name))


def read_list(file: Path) -> Iterator[Entry]:
    label, split = _FILE.findall(file.name)[0]
    # A name is the source video, the class, then tags: the visible body, and whether the camera moves.
    clip = re.compile(rf"(.+)_{re.escape(label)}_[a-z]_[cn]m_")
    for number, line in read_lines(file):
        source = f"{file}, line {number}"
        name, *flag = line.rsplit(maxsplit=1)
        if flag and flag[0] in _SPLITS and Path(name).suffix:
            group = found[1] if (found := clip.match(name)) else None
            yield Entry(source, Path(label, name), label, group, _SPLITS[flag[0]] + split, benchmark="hmdb51")
        else:
            fault = "it names no video and part. Write a file name, then 1 (train), 2 (test) or 0 (unused)"
            yield Entry(source, None, None, fault=fault, benchmark="hmdb51")
