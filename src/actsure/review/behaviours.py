"""The behaviours that can be marked, each with a key that stays the same."""

import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.names import fold, keyword, tidy
from actsure.io.tables.table import TOO_MANY_CELLS, clean, format_table, read_table
from actsure.review.identities import id_from
from actsure.review.live_file import LiveFile, refuse_other_columns

MAX_NAME_CHARACTERS = 1_000

_COLUMNS = ("name", "key", "id")
_GIVEN_KEYS = "123456789bcdehikmopqrvwyz"  # not F, J, T or X, where a missed Shift would start a bout
_PAGE_KEYS = "ansulg"  # accept, none of these, skip, undo, type a class, tick alike ones
_NO_BEHAVIOURS = ("unknown", "background", "none", "noneofthese")
_ALIKE = 0.85


@dataclass(frozen=True)
class Behaviour:
    name: str
    key: str | None
    id: str


class ConflictError(ActsureError):
    """The request does not fit what is there. `similar` is a class that was perhaps meant.

    `choices` tell the page which answers would let the request pass.
    """

    def __init__(self, detail: str, similar: str | None = None, **choices: object) -> None:
        super().__init__(detail)
        self.similar, self.choices = similar, choices


def open_behaviours(path: Path) -> LiveFile[list[Behaviour]]:
    return LiveFile(path, _read, lambda named: format_table(map(vars, named), _COLUMNS))


def with_keys(named: Sequence[Behaviour], others: Iterable[str]) -> list[Behaviour]:
    """Followed by those of `others` that are new, with the free digits, and then letters."""
    found = {fold(each.name): each for each in named}
    ids = {each.id for each in named}
    free = (key for key in _GIVEN_KEYS if all(each.key != key for each in named))
    for name in others:
        if fold(name) not in found:
            with suppress(ActsureError):  # typed into the table, and `train` will name its row
                found[fold(name)] = Behaviour(usable_name(name), next(free, None), id_from(name, ids))
    return [*found.values()]


def usable_name(typed: str) -> str:
    """As it will come back from a table."""
    name = tidy(clean(typed))
    if not 0 < len(name) <= MAX_NAME_CHARACTERS or {"Cc", "Cs"} & {*map(unicodedata.category, name)}:
        raise ActsureError(f"A name needs 1 to {MAX_NAME_CHARACTERS:,} printable characters. Type it again.")
    if keyword(name) == "[unknown]":
        raise ActsureError("[unknown] is how tables mark an action with no name. Choose another name.")
    return name


def usable_key(typed: str, others: Iterable[Behaviour]) -> str | None:
    """In lower case, or None for no key."""
    if not (key := typed.strip().lower()):
        return None
    if len(key) > 1 or not key.isalnum():
        raise ActsureError(f"{typed!r} cannot be a key. Give one letter or digit.")
    if key in _PAGE_KEYS:
        raise ActsureError(f"The page uses the keys {', '.join(_PAGE_KEYS.upper())} itself. Choose another.")
    if owner := next((each.name for each in others if each.key == key), None):
        raise ActsureError(f"{key.upper()} is the key of {owner!r}. Choose another.")
    return key


def refuse_doubtful(name: str, known: Iterable[str]) -> None:
    """For a name that is about to become a class. Raises ConflictError if it was probably not meant as one."""
    if _letters(name) in _NO_BEHAVIOURS:
        raise ConflictError(
            f"{name!r} would be learnt as a behaviour like any other. Background is the time with no bout in a fully "
            "labelled stretch, and the model finds unknown actions by itself. Confirm to add it all the same.",
            confirmable=True,
        )
    # "gesture 1" and "gesture 2" are as different as their numbers.
    by_letters = {_letters(each): each for each in known if _digits(each) == _digits(name)}
    for close in get_close_matches(_letters(name), by_letters, n=1, cutoff=_ALIKE):
        twin = by_letters[close]
        detail = f"{name!r} is spelt almost like {twin!r}. Use that, or confirm that they are two."
        raise ConflictError(detail, twin, confirmable=True)


def _letters(name: str) -> str:
    return "".join(each for each in keyword(name) if each.isalnum()) or name


def _digits(name: str) -> str:
    return "".join(filter(str.isdigit, name))


def _read(path: Path) -> list[Behaviour]:
    if not path.exists():
        return []
    refuse_other_columns(path, _COLUMNS)
    named: dict[str, Behaviour] = {}
    rows = read_table(path, ("name", "key"), ["id"]).rows
    ids = {row["id"] for row in rows}
    for row in rows:
        try:
            if row.overflows:
                raise ActsureError(f"{TOO_MANY_CELLS}.")
            if fold(name := usable_name(row["name"])) in named:
                raise ActsureError(f"{name!r} is listed twice. Remove one.")
            is_own = row["id"] and all(each.id != row["id"] for each in named.values())  # a row may have been copied
            key = usable_key(row["key"], named.values())
            named[fold(name)] = Behaviour(name, key, row["id"] if is_own else id_from(name, ids))
        except ActsureError as error:
            raise ActsureError(f"{path}, row {row.number}: {error}") from None
    return [*named.values()]
