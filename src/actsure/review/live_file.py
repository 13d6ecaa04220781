"""A file that is edited here and by hand, at the same time."""

import threading
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Generic, TypeVar

from actsure.core.errors import ActsureError
from actsure.core.files import write_atomically
from actsure.core.names import keyword
from actsure.io.tables.table import clean, open_table

T = TypeVar("T")


class LiveFile(Generic[T]):
    """The disk holds the truth: a change made elsewhere is read before the next use, and one made here counts once
    it is written. While the file cannot be understood, every use raises ActsureError, so it is never overwritten.
    """

    def __init__(self, path: Path, read: Callable[[Path], T], as_text: Callable[[T], str | None]) -> None:
        """`read` also takes a path with no file. `as_text` gives None where there should be none."""
        self.path, self._read, self._as_text = path, read, as_text
        self.lock, self._changes = threading.RLock(), 0
        self._content = self._on_disk()
        self._value = self._parsed()

    def get(self) -> T:
        """The same object for as long as the file stays the same. It must not be changed in place."""
        with self.lock:
            if (content := self._on_disk()) != self._content:
                self._value, self._content = self._parsed(), content
                self._changes += 1
            return self._value

    @property
    def changes(self) -> int:
        self.get()
        return self._changes

    def update(self, change: Callable[[T], T]) -> None:
        """`change` gives a new value for the current one, or raises. No other thread comes between."""
        with self.lock:
            if (value := change(self.get())) == self._value:
                return
            text = self._as_text(value)
            content = None if text is None else text.encode()
            if self._on_disk() != self._content:
                raise ActsureError(f"{self.path} is being changed elsewhere, so this was not saved. Try again.")
            try:
                if content is None:
                    self.path.unlink(missing_ok=True)
                else:
                    write_atomically(self.path, content, durable=True)
            except OSError as error:
                raise self._unusable(error) from None
            self._value, self._content = value, content
            self._changes += 1

    def _parsed(self) -> T:
        try:
            return self._read(self.path)
        except OSError as error:
            raise self._unusable(error) from None

    def _on_disk(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._unusable(error) from None

    def _unusable(self, error: OSError) -> ActsureError:
        return ActsureError(f"{self.path}: {error.strerror}. Close it elsewhere, or free some space.")


def refuse_other_columns(table: Path, columns: Collection[str]) -> None:
    """What they hold would be lost when the table is written again. A spreadsheet may add empty ones."""
    with open_table(table, lambda names, _: len({*map(keyword, names)} & {*columns}) > 1) as found:
        header, lines = found or ([], iter(()))
        others = [place for place, name in enumerate(header) if keyword(name) not in columns]
        for number, cells in lines if others else ():
            if filled := [place for place in others if place < len(cells) and clean(cells[place])]:
                raise ActsureError(
                    f"{table}, row {number} has text in the column {header[filled[0]]!r}, which would be lost. "
                    f"Keep only the columns {', '.join(columns)}."
                )
