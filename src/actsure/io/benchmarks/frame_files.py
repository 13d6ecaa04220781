"""One video's steps, counted in frames: a name a line, or Breakfast's coarse segments as XML or text."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from actsure.core.errors import ActsureError
from actsure.io.markup import read_xml
from actsure.io.tables.table import clean, read_lines, read_text

_SEGMENT = re.compile(r"(\d{1,9})\s*[-–]\s*(\d{1,9})\s+(\S.*)")


class StepFrames(NamedTuple):
    place: str  # in its file, for messages
    name: str
    first_frame: int  # from 0
    end_frame: int  # one past its last


def read_runs(file: Path) -> list[StepFrames]:
    if file.suffix.lower() == ".xml":
        return list(_xml_segments(file))
    text = read_text(file)
    # There are millions of lines, so each distinct one is cleaned once.
    lines = text.split("\n")
    names = {line: clean(line) for line in set(lines)}
    if any(map(_SEGMENT.fullmatch, names.values())):
        return [_segment(file, f"line {number}", line) for number, line in read_lines(file)]
    runs, first = [], 0
    for name, frames in groupby(filter(None, map(names.get, lines))):
        end = first + len(list(frames))
        runs.append(StepFrames(f"frame {first + 1}", name, first, end))
        first = end
    return runs


def _xml_segments(file: Path) -> Iterator[StepFrames]:
    root = read_xml(file, "sound XML", "Copy it again from the official files.")
    for number, label in enumerate(root.iterfind(".//{*}MotionLabel"), start=1):
        start, end, name = (label.get(key, "").strip() for key in ("startPoint", "endPoint", "name"))
        yield _segment(file, f"segment {number}", f"{start}-{end} {name}")


def _segment(file: Path, place: str, text: str) -> StepFrames:
    found = _SEGMENT.fullmatch(text)
    if not found:
        raise ActsureError(f"{file}, {place}: {text[:80]!r} is no segment. Give its first and last frame and its name.")
    return StepFrames(place, found[3], int(found[1]) - 1, int(found[2]))  # written from 1, with both ends included
