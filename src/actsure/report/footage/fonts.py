"""Finding, among this computer's fonts, those that have a text's characters."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.font_manager import findSystemFonts
from matplotlib.ft2font import FT2Font

from actsure.core.errors import ActsureError

# It comes with matplotlib, and has Latin, Greek, Cyrillic, Arabic and Hebrew.
DEFAULT_FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")

log = logging.getLogger(__name__)


def find_fonts(
    texts: Iterable[str], font: str | None = None, remedy: str = "or give its file with --font FILE"
) -> dict[Path, set[str]]:
    """Font files, the preferred first, each with the characters of `texts` that it has. Warns of any that none has.

    `font` is a file or a family's name.
    """
    wanted = {text: visible_characters(text) for text in texts}
    characters = set().union(*wanted.values())
    fonts = {}
    for path, face in _candidates(font):
        fonts[path] = has = {character for character in characters if face.get_char_index(ord(character))}
        wanted = {text: needs for text, needs in wanted.items() if not needs <= has}
        if not wanted:
            break
    missing = characters.difference(*fonts.values())
    if broken := [text for text, needs in wanted.items() if needs & missing]:
        character = min(wanted[broken[0]] & missing)
        log.warning(
            "No font on this computer has U+%04X (%s), so there are boxes in %r (names with boxes: %d). "
            "Install a font for that script, such as Noto Sans, %s.",
            *(ord(character), unicodedata.name(character, "unnamed"), broken[0], len(broken), remedy),
        )
    return fonts


def visible_characters(text: str) -> set[str]:
    """Joiners, direction marks and variation selectors need no glyph."""
    return {
        character
        for character in text
        if unicodedata.category(character) != "Cf" and "VARIATION SELECTOR" not in unicodedata.name(character, "")
    }


def _candidates(font: str | None) -> Iterator[tuple[Path, FT2Font]]:
    if font:
        yield _named(font)
    yield from _opened([DEFAULT_FONT])
    yield from _opened(_installed())


def _named(font: str) -> tuple[Path, FT2Font]:
    if Path(font).is_file():
        found = _opened([Path(font)])
    else:
        fonts = _opened([DEFAULT_FONT, *_installed()])
        found = ((path, face) for path, face in fonts if face.family_name.casefold() == font.casefold())
    if first := next(found, None):
        return first
    raise ActsureError(
        f"The setting font cannot be {font!r}. Give a .ttf, .otf or .ttc file, or the family name of an installed "
        "font, such as 'DejaVu Sans'."
    )


@cache
def _installed() -> list[Path]:
    """Regular sans-serif faces first. Not matplotlib's stored list, which lacks the fonts installed since."""
    ranks = {
        path: (face.style_name not in ("Regular", "Book"), "Sans" not in face.family_name, face.family_name, path)
        for path, face in _opened(map(Path, findSystemFonts()))
        if "lastresort" not in face.family_name.replace(" ", "").casefold()  # it has a box for every character
    }
    return sorted(ranks, key=ranks.__getitem__)


def _opened(paths: Iterable[Path]) -> Iterator[tuple[Path, FT2Font]]:
    """Those that can be read, and drawn at any size."""
    for path in paths:
        with suppress(OSError, RuntimeError):
            if (face := FT2Font(str(path))).scalable:
                yield path, face
