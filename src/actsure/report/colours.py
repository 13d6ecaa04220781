"""One colour for a behaviour, in every figure, page and video."""

import zlib
from collections.abc import Iterable

from actsure.core.names import fold
from actsure.io.conventions import UNKNOWN

GREY = "#969696"
# For colour-blind readers, and seen on white and on black: six of Okabe and Ito's, and then six of Paul Tol's.
_PALETTES = (
    ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"),
    ("#aa4499", "#999933", "#44aa99", "#ddcc77", "#cc6677", "#117733"),
)


def behaviour_colours(classes: Iterable[str], *others: Iterable[str | None]) -> dict[str | None, str]:
    """`classes` are all that were looked for, in any order; `others` never change their colours. Unknown is grey.

    The name picks the colour, or the next free one where another has that. So twelve behaviours all differ, and most
    keep their colours even in another model.
    """
    colours: dict[str | None, str] = {None: GREY, UNKNOWN: GREY}
    free: list[tuple[tuple[str, ...], set[str]]] = []
    for names in (classes, *others):
        for name in sorted({name for name in names if name and name not in colours}, key=lambda n: (fold(n), n)):
            free = [each for each in free if each[1]] or [(palette, {*palette}) for palette in _PALETTES]
            palette, left = free[0]
            first = zlib.crc32(fold(name).encode(errors="replace")) % len(palette)
            colours[name] = colour = next(each for each in (*palette[first:], *palette) if each in left)
            left.remove(colour)
    return colours
