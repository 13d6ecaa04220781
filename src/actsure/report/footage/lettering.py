"""A line of text in any script, as a mask to paint through."""

import logging
import math
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple

from PIL import Image, ImageDraw, ImageFont, features

from actsure.io.timelines.cues import one_line
from actsure.report.footage.fonts import DEFAULT_FONT, find_fonts, visible_characters

LINE_HEIGHT, _BASELINE = 1.5, 1.1  # in font sizes; Thai and Devanagari stack marks above and below
_MAX_CHARACTERS = 120
_RIGHT_TO_LEFT, _DIGITS = ("R", "AL"), ("EN", "AN")  # Unicode's bidirectional classes

log = logging.getLogger(__name__)


class Run(NamedTuple):
    text: str
    font: Path
    direction: Literal["ltr", "rtl"] | None = None  # None: Pillow works it out


class Lettering:
    def __init__(self, names: Collection[str], font: str | None = None) -> None:
        """For these names, and for ASCII. Warns of those that cannot be drawn rightly on this computer."""
        lines = [_short_line(name) for name in names]
        self._fonts = find_fonts([*lines, "".join(map(chr, range(32, 127))) + "…"], font)
        self._shapes = features.check("raqm")
        if not self._shapes and (unshaped := next(filter(_needs_shaping, lines), None)):
            log.warning(
                "The letters of %r cannot be joined and ordered rightly in the video, since Pillow finds no FriBiDi. "
                "Install it: apt install libfribidi0, brew install fribidi, or conda install fribidi.",
                unshaped,
            )
        self._font = cache(ImageFont.truetype)
        self.mask = lru_cache(maxsize=1024)(self._mask)

    def _mask(self, text: str, size: int, max_width: float = math.inf) -> Image.Image:
        """`size` is in pixels. A text that is too wide loses its end."""
        line = _short_line(text)
        runs, clusters = self.runs(line), _clusters(line)
        while clusters and sum(self._widths(runs, size)) > max_width:
            clusters.pop()
            runs = self.runs("".join(clusters) + "…")
        widths = self._widths(runs, size)
        mask = Image.new("L", (math.ceil(sum(widths)) + 2, round(LINE_HEIGHT * size)))
        left, draw = 1.0, ImageDraw.Draw(mask)
        for run, width in zip(runs, widths, strict=True):
            place = left, round(_BASELINE * size)
            draw.text(place, run.text, 255, self._font(run.font, size), "ls", direction=run.direction)
            left += width
        return mask

    def runs(self, line: str) -> list[Run]:
        """From left to right. Pillow shapes and orders the text of one font, so only a mix of fonts is split."""
        if font := self._font_with(line):
            return [Run(line, font)]
        clusters = _clusters(line)
        fonts = [
            self._font_with(word) or self._font_with(cluster) or DEFAULT_FONT
            for word in ("".join(group) for _, group in groupby(clusters, _script))
            for cluster in _clusters(word)
        ]
        pieces = groupby(zip(_levels(clusters), fonts, clusters, strict=True), lambda each: each[:2])
        ordered = [(level, font, "".join(each[2] for each in group)) for (level, font), group in pieces]
        for lowest in (2, 1):  # rule L2 of Unicode's bidirectional algorithm
            stretches = [(high, [*group]) for high, group in groupby(ordered, lambda each: each[0] >= lowest)]  # noqa: B023
            ordered = [each for high, stretch in stretches for each in (stretch[::-1] if high else stretch)]
        return [
            Run(text, font, ("rtl" if level == 1 else "ltr") if self._shapes else None) for level, font, text in ordered
        ]

    def _font_with(self, text: str) -> Path | None:
        needs = visible_characters(text)
        return next((font for font, has in self._fonts.items() if needs <= has), None)

    def _widths(self, runs: Sequence[Run], size: int) -> list[float]:
        return [self._font(run.font, size).getlength(run.text, direction=run.direction) for run in runs]


def _short_line(text: str) -> str:
    line = one_line(text)
    return line if len(line) <= _MAX_CHARACTERS else line[:_MAX_CHARACTERS] + "…"


def _clusters(text: str) -> list[str]:
    """Each character with the marks and joiners that follow it."""
    clusters: list[str] = []
    for character in text:
        if clusters and unicodedata.category(character) in ("Mn", "Mc", "Me", "Cf"):
            clusters[-1] += character
        else:
            clusters.append(character)
    return clusters


def _script(cluster: str) -> str:
    """A letter's name starts with its script's. A word is kept in one font, or its letters would not join."""
    return unicodedata.name(cluster[0], "").partition(" ")[0]


def _levels(clusters: Sequence[str]) -> list[int]:
    """Unicode's embedding levels (UAX #9) for a plain line: 0 and 2 run left to right, and 1 right to left."""
    kinds = [unicodedata.bidirectional(cluster[0]) for cluster in clusters]
    for index in range(1, len(kinds) - 1):
        if kinds[index] in ("CS", "ES") and kinds[index - 1] in _DIGITS and kinds[index + 1] in _DIGITS:
            kinds[index] = "EN"  # the point of 1.5
    base = last = next((kind != "L" for kind in kinds if kind in ("L", *_RIGHT_TO_LEFT)), False)
    leftward: list[bool | None] = []  # None: neutral, as a space is
    for kind in kinds:
        if kind in ("L", *_RIGHT_TO_LEFT):
            last = kind != "L"
        leftward.append(last if kind in ("L", *_RIGHT_TO_LEFT, *_DIGITS) else None)
    levels = []
    for index, kind in enumerate(kinds):
        before = next((each for each in leftward[index::-1] if each is not None), base)
        after = next((each for each in leftward[index:] if each is not None), base)
        if before if before == after else base:
            levels.append(2 if kind in _DIGITS else 1)
        else:
            levels.append(2 if base else 0)
    return levels


def _needs_shaping(line: str) -> bool:
    return any(unicodedata.bidirectional(character) in (*_RIGHT_TO_LEFT, "NSM") for character in line) or any(
        unicodedata.category(character) == "Mc" for character in line
    )
