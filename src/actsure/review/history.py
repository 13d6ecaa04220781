"""Every change is one edit: it is saved whole, is undone by its inverse, and fails if what it changes is gone."""

import json
import secrets
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from actsure.core.errors import ActsureError
from actsure.core.files import write_atomically
from actsure.review.behaviours import ConflictError
from actsure.review.live_file import LiveFile

Rows = dict[Hashable, int]  # each with its place in its table

_WRITING_SECONDS = 30  # a file that is newer than the journal by more than this was changed by hand


class Store(Protocol):
    """Holds a list of rows, or one value, which counts as a row."""

    def get(self) -> Any: ...
    def update(self, change: Callable[[Any], Any]) -> None: ...


class StaleError(ConflictError):
    def __init__(self, what: str = "That") -> None:
        super().__init__(f"{what} was changed in another tab, or by hand, and that stands. Look again, and repeat.")


@dataclass(frozen=True)
class Edit:
    rows: dict[Store, tuple[Rows, Rows]]  # removed, and added
    context: Callable[[], object]  # what else it relies on
    contexts: tuple[object, object]  # before, and after

    def inverse(self) -> "Edit":
        rows = {store: (added, removed) for store, (removed, added) in self.rows.items()}
        return Edit(rows, self.context, self.contexts[::-1])


class Journal:
    """While an edit writes several files, this holds what they held. So a kill between two of them loses only it."""

    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        """Puts back those of `files` that an earlier run left half changed."""
        self._path = path
        try:
            if path.exists():
                kept, since = json.loads(path.read_bytes()), path.stat().st_mtime
                own = [file for file in files if file.name in kept]
                if all(file.stat().st_mtime < since + _WRITING_SECONDS for file in own if file.exists()):
                    for file in own:
                        if kept[file.name] is None:
                            file.unlink(missing_ok=True)
                        else:
                            write_atomically(file, kept[file.name].encode("latin-1"), durable=True)
                path.unlink()
        except (OSError, ValueError) as error:
            raise ActsureError(f"{path} holds an unfinished edit that cannot be taken back: {error}.") from None

    @contextmanager
    def keeping(self, files: Sequence[Path]) -> Iterator[None]:
        try:
            kept = {file.name: file.read_bytes().decode("latin-1") if file.exists() else None for file in files}
            write_atomically(self._path, json.dumps(kept).encode(), durable=True)
        except OSError as error:
            raise ActsureError(f"{self._path}: {error.strerror}. Free some space, and try again.") from None
        try:
            yield
        except ActsureError:  # the files were put back
            self._path.unlink()
            raise
        self._path.unlink()


class Edits:
    """Those of this run, by id. Each tab keeps the ids of its own."""

    def __init__(self, journal: Journal | None = None) -> None:
        self._made: dict[str, Edit] = {}
        self._journal = journal
        self.lock = threading.RLock()  # who holds it sees no edit half made

    def save(self, changes: Mapping[Store, Callable[[Any], Any]], context: Callable[[], object] = tuple) -> str | None:
        """Each change gives its store's new value, or raises. Gives the edit's id, or None if nothing changed.

        The edit can be undone only while `context` gives what it gave just afterwards, and redone likewise.
        """
        with self.lock:
            earlier, before = context(), {store: store.get() for store in changes}
            after = {store: change(before[store]) for store, change in changes.items()}
            rows = {store: _difference(before[store], after[store]) for store in changes}
            if not (rows := {store: own for store, own in rows.items() if any(own)}):
                return None
            self._write(before, {store: after[store] for store in rows})
            self._made[name := secrets.token_hex(8)] = Edit(rows, context, (earlier, context()))
            return name

    def replay(self, name: str, *, backwards: bool, again: bool = False) -> None:
        """Undoes or redoes it. With `again`, the request may have arrived before, so its result may be there."""
        with self.lock:
            if name not in self._made:
                raise ConflictError("That was saved before the review was started again. Change it back yourself.")
            edit = self._made[name].inverse() if backwards else self._made[name]
            before = {store: store.get() for store in edit.rows}
            if again and all(_fits(before[store], *rows) for store, rows in edit.inverse().rows.items()):
                return
            fits = all(_fits(before[store], *rows) for store, rows in edit.rows.items())
            if not fits or edit.context() != edit.contexts[0]:
                raise StaleError
            self._write(before, {store: _applied(before[store], *rows) for store, rows in edit.rows.items()})

    def _write(self, before: Mapping[Store, Any], after: Mapping[Store, Any]) -> None:
        if len(after) == 1 or not self._journal:
            return _write(before, after)
        with self._journal.keeping([store.path for store in after if isinstance(store, LiveFile)]):
            return _write(before, after)


def _rows_of(value: Any) -> Sequence[Hashable]:
    return value if isinstance(value, list) else [value]


def _difference(before: Any, after: Any) -> tuple[Rows, Rows]:
    def lacking(value: Any, other: Any) -> Rows:
        same = {*map(id, _rows_of(other))}  # most rows are the same objects, and hashing them is slow
        return {row: place for place, row in enumerate(_rows_of(value)) if id(row) not in same}

    old, new = lacking(before, after), lacking(after, before)
    return {row: old[row] for row in old if row not in new}, {row: new[row] for row in new if row not in old}


def _fits(value: Any, removed: Rows, added: Rows) -> bool:
    present = {*_rows_of(value)}
    return present >= removed.keys() and present.isdisjoint(added)


def _applied(value: Any, removed: Rows, added: Rows) -> Any:
    rows = [row for row in _rows_of(value) if row not in removed]
    for row, place in added.items():
        rows.insert(place, row)
    return rows if isinstance(value, list) else rows[0]


def _write(before: Mapping[Store, Any], after: Mapping[Store, Any]) -> None:
    """If one store fails, those before it are put back."""

    def swap(store: Store, old: Any, new: Any) -> None:
        def change(present: Any) -> Any:
            if present is not old and present != old:
                raise StaleError
            return new

        store.update(change)

    written: list[Store] = []
    try:
        for store, value in after.items():
            swap(store, before[store], value)
            written.append(store)
    except ActsureError:
        for store in reversed(written):
            swap(store, after[store], before[store])
        raise
