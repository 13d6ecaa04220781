"""The setting `subjects`: a table of the arenas in a picture, each a subject with its region."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from actsure.core.errors import ActsureError, VideoError
from actsure.core.names import fold, tidy
from actsure.core.settings.groups import MIN_REGION_SHARE
from actsure.io.locate import VideoIndex, locate_videos
from actsure.io.merge import name_fault
from actsure.io.tables.columns import video_columns
from actsure.io.tables.table import Row, find_columns, read_table

MAX_SUBJECTS = 100  # in one video; all are read at once
_SIDES = ("left", "top", "width", "height")
_COLUMNS = ("subject", *_SIDES)
_ROUNDING = 0.011  # thirds typed as 0.67 and 0.34 reach this far past the edge
_SHARE = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,2})?) *(%|px)?", re.IGNORECASE)
_EXAMPLE = "The right half of the frame is left 0.5, top 0, width 0.5, height 1."


@dataclass(frozen=True)
class Subject:
    name: str
    region: tuple[float, float, float, float]
    id: str = ""  # by which a review knows it through a rename


class SubjectTable:
    """Any fault in a row refuses the whole table, since a subject that is left out would go unseen."""

    def __init__(self, file: Path, videos: Path | None = None) -> None:
        self.file = file
        try:
            columns = video_columns(find_columns(file, _COLUMNS))
            table = read_table(file, _COLUMNS, [*columns, "id"])
        except OSError as error:
            raise ActsureError(
                f"{file}: {error.strerror}. Set subjects to a table with {', '.join(_COLUMNS)}."
            ) from None
        if len(columns) > 1:
            raise ActsureError(f"{file}: {' and '.join(columns)} may each name the video. Call the right one video.")
        if not table.rows:
            raise ActsureError(f"{file} lists no subjects. Add a row for each.")
        names = [row[columns[0]] if columns else "" for row in table.rows]
        if any(names) and not all(names):  # merged cells look like this too
            number = table.rows[names.index("")].number
            raise ActsureError(f"{file}, row {number} names no video, and other rows do. Name it in every row.")
        located, _ = locate_videos(filter(None, names), file, videos)
        listed = {name: os.path.realpath(path) for name, path in located.items()}
        rows: dict[str, list[Row]] = defaultdict(list)
        for name, row in zip(names, table.rows, strict=True):
            rows[listed.get(name, "")].append(row)
        # By the real path that the table gives the video; by "" if the rows hold for every video.
        self._subjects = {path: self._read(own) for path, own in rows.items()}
        self._unplaced = {name: path for name, path in listed.items() if not Path(path).is_file()}

    def subjects_in(self, videos: Sequence[str | Path]) -> list[tuple[Subject, ...] | VideoError]:
        """Each video's, in the table's order. A name that leads to no file may be the end of one video's path."""
        if "" in self._subjects:
            return [self._subjects[""]] * len(videos)
        matches = self._match(videos)
        claims: dict[str, set[str]] = defaultdict(set)
        for video, paths in zip(videos, matches, strict=True):
            for path in paths:
                claims[path].add(os.path.realpath(video))
        found: list[tuple[Subject, ...] | VideoError] = []
        for video, paths in zip(videos, matches, strict=True):
            if not paths:
                cause = f"{self.file} lists no subjects for it. Add its rows, with its path from the table's folder"
                found.append(VideoError(video, cause))
            elif len(paths) > 1 or len(claims[paths[0]]) > 1:
                cause = f"its name in {self.file} is ambiguous. Write each video's path from the table's folder"
                found.append(VideoError(video, cause))
            else:
                found.append(self._subjects[paths[0]])
        return found

    def by_video(self) -> dict[str, tuple[Subject, ...]]:
        """By real path. Empty if the rows hold for every video."""
        return {path: subjects for path, subjects in self._subjects.items() if path}

    def _match(self, videos: Sequence[str | Path]) -> list[list[str]]:
        """For each video, the keys of the rows that mean it. Of several names, the one with most folders does."""
        index = VideoIndex(paths := [Path(video).absolute() for video in videos])
        named: dict[Path, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for name, key in self._unplaced.items():
            for video in index.find(name):
                named[video][len(PureWindowsPath(name).parts)].add(key)
        return [
            [real] if real in self._subjects else sorted(named[path][max(named[path], default=0)])
            for path, real in zip(paths, map(os.path.realpath, videos), strict=True)
        ]

    def _read(self, rows: Sequence[Row]) -> tuple[Subject, ...]:
        """Those of one video."""
        if len(rows) > MAX_SUBJECTS:
            raise ActsureError(
                f"{self.file}, row {rows[MAX_SUBJECTS].number} is past the limit of {MAX_SUBJECTS} subjects in a "
                "video. Add a column named video, or split the table."
            )
        subjects = []
        seen: dict[object, int] = {}
        for row in rows:
            source = f"{self.file}, row {row.number}"
            if not (name := tidy(row["subject"])):
                raise ActsureError(f"{source} has no subject. Name it.")
            if fault := name_fault("subject", name):
                raise ActsureError(f"{source}: {fault}.")
            try:
                region = _region(row)
            except ValueError as error:
                raise ActsureError(f"{source}, subject {name!r}: {error}") from None
            if (first := seen.setdefault(fold(name), row.number)) != row.number:
                raise ActsureError(
                    f"{source}: the subject {name!r} already has a region in row {first}. "
                    "Remove one, or add a column named video if they are of two videos."
                )
            if (first := seen.setdefault(region, row.number)) != row.number:
                raise ActsureError(
                    f"{source}: {name!r} has the same region as row {first}. Subjects are told apart only by "
                    "their regions, so give each its own, or add a column named video if they are of two videos."
                )
            subjects.append(Subject(name, region, row["id"]))
        return tuple(subjects)


def _region(row: Row) -> tuple[float, float, float, float]:
    if row.overflows:
        raise ValueError("it has more cells than the header. Write decimals with a point, as in 0.5.")
    left, top, width, height = shares = [_share(side, row[side]) for side in _SIDES]
    written = ", ".join(f"{side} {row[side]}" for side in _SIDES)
    if max(shares) >= 2:
        raise ValueError(
            f"{written} look like pixels or percentages, and shares of the frame are needed. Divide left and width "
            f"by the frame's width, and top and height by its height. {_EXAMPLE}"
        )
    if min(left, top) < 0 or max(left + width, top + height) > 1 + _ROUNDING:
        raise ValueError(f"its region ({written}) reaches outside the frame. {_EXAMPLE}")
    width, height = round(min(width, 1 - left), 6), round(min(height, 1 - top), 6)
    if min(width, height) < MIN_REGION_SHARE:
        raise ValueError(f"its region ({written}) is too small. Give it at least {MIN_REGION_SHARE} of each side.")
    return round(left, 6), round(top, 6), width, height


def _share(side: str, text: str) -> float:
    """No share has thousands, so a comma is always the decimal mark."""
    if not (found := _SHARE.fullmatch(unicodedata.normalize("NFKC", text))):
        raise ValueError(f"its {side} is {f'{text!r}, which is not a number' if text else 'empty'}. {_EXAMPLE}")
    return float(found[1].replace(",", ".")) / (100 if found[2] == "%" else 1)
