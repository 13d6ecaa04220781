"""What a behaviour or a subject is, apart from its name: an id, which a rename leaves as it is."""

import hashlib
import secrets
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from actsure.core.names import fold
from actsure.io.tables.table import format_table, read_table
from actsure.review.live_file import LiveFile, refuse_other_columns

_COLUMNS = ("model", "label", "id")


@dataclass(frozen=True)
class ModelClass:
    """The behaviour that one class of one model stands for."""

    model: str  # from the hash of its card
    label: str
    id: str  # empty once the behaviour is deleted


def new_id() -> str:
    """A letter comes first, so that no spreadsheet takes it for a number."""
    return f"x{secrets.token_hex(5)}"


def id_from(name: str, taken: Container[str] = ()) -> str:
    """For one that was typed into a table: the same each time that it is read."""
    found = fold(name)
    while (found := f"x{hashlib.sha256(ascii(found).encode()).hexdigest()[:10]}") in taken:
        pass
    return found


def open_model_classes(path: Path) -> LiveFile[list[ModelClass]]:
    return LiveFile(path, _read, lambda rows: format_table(map(vars, rows), _COLUMNS) if rows else None)


def _read(path: Path) -> list[ModelClass]:
    if not path.exists():
        return []
    refuse_other_columns(path, _COLUMNS)
    return [ModelClass(*(row[column] for column in _COLUMNS)) for row in read_table(path, _COLUMNS).rows]
