"""The `about` table of a review, in which the page sets each recording's group."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.names import keyword
from actsure.core.recording import Recording
from actsure.io.finder import Finder
from actsure.io.tables.about_table import read_about
from actsure.io.tables.columns import subject_column
from actsure.io.tables.table import MISSING, format_table, read_table
from actsure.review.cells import Cells, read_cells, with_numbers
from actsure.review.decisions import listed_path
from actsure.review.live_file import LiveFile


class AboutTable(LiveFile[list[Cells]]):
    """Its rows are kept as they were written, with the columns' names in lower case."""

    def __init__(self, path: Path, recordings: Sequence[Path]) -> None:
        self._recordings, self._finder = recordings, Finder([*map(Recording, recordings)], path)
        self._header: dict[str, str] = {}
        self._separator = ","  # it tells how the numbers are read
        super().__init__(path, self._rows, self._text)

    def video_of(self, row: Cells) -> Path | None:
        try:
            return self._finder.video(name) if (name := dict(row).get("video")) else None
        except ValueError as error:
            raise ActsureError(f"{self.path}: {error}.") from None

    def groups(self) -> dict[Path | None, list[str]]:
        """A video has several if its subjects have their own."""
        found = defaultdict(list)
        for row in self.get():
            if (group := dict(row).get("group")) and group not in MISSING:
                found[self.video_of(row)].append(group)
        return {video: [*dict.fromkeys(own)] for video, own in found.items()}

    def subject_of(self, row: Cells) -> str | None:
        return dict(row).get(subject_column([*self._header]))

    def with_subject(self, row: Cells, subject: str | None) -> Cells:
        return as_cells(dict(row) | {subject_column([*self._header]): subject or ""})

    def regrouped(self, rows: list[Cells], videos: Collection[Path], group: str) -> list[Cells]:
        """Each recording gets a row, since the commands warn of one that has none. "" takes the group away."""
        listed, folder = {*map(self.video_of, rows)}, self.path.absolute().parent
        if group:
            rows = rows + [(("video", listed_path(each, folder)),) for each in self._recordings if each not in listed]
        return [as_cells(dict(row) | {"group": group}) if self.video_of(row) in videos else row for row in rows]

    def _rows(self, path: Path) -> list[Cells]:
        if not path.exists():
            return []
        read_about(path)  # for its faults
        header, rows = read_cells(path, ["video"])
        self._header = {keyword(name): name for name in header}
        self._separator = read_table(path, ["video"]).separator or ","
        return [as_cells({keyword(name): text for name, text in row.items()}) for row in rows.values()]

    def _text(self, rows: list[Cells]) -> str | None:
        names = ("video", *(name for row in rows for name, _ in row))
        header = self._header | {name: name for name in names if name not in self._header}
        cells = (with_numbers({header[name]: text for name, text in row}) for row in rows)
        return format_table(cells, [*header.values()], self._separator) if rows else None


def as_cells(row: dict[str, str]) -> Cells:
    return tuple(sorted((name, text) for name, text in row.items() if text))
