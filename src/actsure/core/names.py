"""Comparing names as people mean them."""

import re
import unicodedata

INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u202a\u202c]")
_WHOLE_NUMBER = re.compile(r"([0-9]+)(?:[.,]0{1,2})?")


def tidy(name: str) -> str:
    """Single spaces and composed accents: macOS stores é as two characters, and keyboards type it as one."""
    return unicodedata.normalize("NFC", " ".join(INVISIBLE.sub("", name).split()))


def fold(name: str) -> str:
    """Equal for names that differ only in case, spacing, how accents are stored, or as 001, 1 and 1.0 do."""
    name = tidy(name)
    if number := _WHOLE_NUMBER.fullmatch(name):  # a spreadsheet may have retyped it
        return number[1].lstrip("0") or "0"
    return name.casefold().replace(" ", "")


def squeezed(heading: str) -> str:
    """Letters and digits alone: R saves "Start (s)" as Start..s. or start_s, and a byte-order mark as ï.."""
    return re.sub(r"^ï\.\.|^x\.u\.feff\.|[\W_]", "", keyword(heading))


def keyword(word: str) -> str:
    """A column's name or a fixed word, whatever its case, and in ordinary letters if it was typed in wide ones."""
    return unicodedata.normalize("NFKC", word).casefold()
