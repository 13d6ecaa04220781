"""The figure of a summary, for a paper or for its page. Colour is the behaviour, and shape is the treatment."""

import heapq
import io
import textwrap
import warnings
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from actsure.analysis.summary.contrast import Cell
from actsure.analysis.summary.differences import MIN_ANIMALS, Side
from actsure.analysis.summary.overview import Overview
from actsure.analysis.summary.study import Study
from actsure.core.outputs import write_output
from actsure.report.colours import behaviour_colours
from actsure.report.footage.fonts import DEFAULT_FONT, find_fonts

MEASURE_NAMES = {
    "share": "Time (%)",
    "bouts": "Bouts per recording",
    "mean_bout_seconds": "Mean bout (s)",
    "latency_seconds": "Latency (s)",
}
_MARKERS, _CENSORED, _DASHES = "osDvP<X>phd*", "^", ("-", "--", ":", "-.")
# In inches: a journal's two columns, a panel's height, and the room on its left and above it.
_WIDTH, _HEIGHT, _LEFT, _ABOVE = 7.2, 1.0, 0.55, 0.35
_LINE, _CHARACTER, _DOT = 0.11, 0.058, 0.065
_BARRED_BINS = 24  # more get a band
_STYLE = {
    "font.size": 7,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 0.9,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "actsure",
    "pdf.fonttype": 42,
}
_UNDATED = {"svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]), "pdf": {"CreationDate": None}}


def study_colours(study: Study) -> dict[str | None, str]:
    """Of all that was looked for, or else annotated, whichever labels are picked."""
    found = {label for each in study.files for label in each.bouts}
    return behaviour_colours({label for each in study.files for label in each.classes}, found, study.labels)


def write_figure(path: Path, overview: Overview) -> None:
    write_output(path, figure_file(overview, path.suffix.lower()[1:]))


def figure_file(overview: Overview, kind: str) -> bytes:
    """`kind` is svg or pdf. Text stays text in both."""
    # An SVG's reader finds its own fonts, whereas a PDF holds them.
    with _style([*map(_shown, (*overview.labels, *overview.animals))] if kind == "pdf" else []):
        draw(overview).savefig(content := io.BytesIO(), format=kind, metadata=_UNDATED[kind])
    return content.getvalue()


@contextmanager
def _style(texts: Sequence[str]) -> Iterator[None]:
    families, covered = ["sans-serif", "DejaVu Sans"] if texts else ["sans-serif"], set[str]()
    for font, has in find_fonts(texts, remedy="or write an SVG").items():
        if font != DEFAULT_FONT and has - covered:
            fontManager.addfont(font)
            families.append(get_font(font).family_name)
        covered |= has
    fonts = {"font.family": families, "axes.titleweight": "normal" if families[2:] else "bold"}  # others may lack bold
    with matplotlib.style.context(["default", _STYLE, fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        yield


def legend(overview: Overview) -> str:
    """What the marks mean, in words for a paper."""
    drawn = [side for label in overview.labels for sides in overview.totals(label).values() for side in sides.values()]
    said = [
        "Each dot is an animal, and n is their number. Black bars are means with 95% t intervals, cut off at 0 and "
        f"100%; fewer than {MIN_ANIMALS} animals get none."
    ]
    if any(overview.whole.is_paired(a, b) for a, b in pairwise(overview.animals)):
        said.append("Lines join the values of one animal.")
    if any(side.censored for side in drawn):
        said.append("An open triangle is a censored latency: no bout came by the time at which it is drawn.")
    if any(side.smooth for side in drawn):
        said.append("Corrected time rests on the spot checks, and its interval also covers the model's mistakes.")
    if overview.course:
        said.append(
            f"The courses are means with 95% intervals, in bins of {overview.study.bin_seconds:g} s. An animal counts "
            "in a bin if at least half of it was scored."
        )
        said += ["An asterisk marks a bin with an adjusted p under 0.05."] * bool(overview.p_values)
    elif overview.p_values and not overview.study.bin_seconds:
        said.append("Each p is adjusted for the number of tests (Holm).")
    return " ".join(said)


def draw(overview: Overview) -> Figure:
    """A row of panels for each behaviour, and beneath them the courses, two abreast."""
    values, labels, colours = [*overview.animals], overview.labels, study_colours(overview.study)
    across = 4 if len(values) <= 3 else 2 if len(values) <= 6 else 1
    width = (_WIDTH - 0.1) / across
    characters = int((width - _LEFT) / len(values) / _CHARACTER)
    names = [textwrap.fill(_shown(value), characters) for value in values]
    row_height = _ABOVE + _HEIGHT + 0.12 + _LINE * (2 + max(name.count("\n") for name in names))
    rows = len(labels) * len(MEASURE_NAMES) // across
    course_height, key_height = _ABOVE + _HEIGHT + 0.4, 0.15 + 0.15 * -(-len(values) // 3)
    courses = key_height + course_height * -(-len(labels) // 2) if overview.course else 0
    figure = Figure((_WIDTH, height := rows * row_height + courses + 0.1))

    def panel(left: float, top: float, room: float, title: str = "") -> Axes:
        if title:
            place = (left + 0.08) / _WIDTH, 1 - (top + 0.17) / height
            figure.text(*place, _shown(title, 48), weight=matplotlib.rcParams["axes.titleweight"], size=8)
        box = (left + _LEFT) / _WIDTH, 1 - (top + _ABOVE + _HEIGHT) / height, (room - _LEFT) / _WIDTH, _HEIGHT / height
        return figure.add_axes(box)

    joined = [overview.whole.is_paired(a, b) for a, b in pairwise(values)]
    for number, label in enumerate(labels):
        for place, (cell, sides) in enumerate(overview.totals(label).items()):
            row, column = divmod(number * len(MEASURE_NAMES) + place, across)
            axes = panel(column * width, row * row_height, width, label * (not column))
            _dots(axes, cell.measure, [*sides.values()], joined, colours[label], (width - _LEFT) / len(values))
            counts = (len(side.values) for side in sides.values())
            axes.set_xticks(range(len(names)), [f"{name}\nn = {n}" for name, n in zip(names, counts, strict=True)])
            if not overview.study.bin_seconds and (p := overview.p_values.get(cell)) is not None:
                axes.text(
                    0.5,
                    1.06,
                    "adjusted p < 0.001" if p < 0.001 else f"adjusted p = {p:.2g}",
                    ha="center",
                    transform=axes.transAxes,
                )
    if overview.course:
        for number, label in enumerate(labels):
            top = rows * row_height + key_height + number // 2 * course_height
            axes = panel(number % 2 * (_WIDTH - 0.1) / 2, top, (_WIDTH - 0.1) / 2, label)
            _course(axes, overview, overview.over_time(label), colours[label])
        _key(figure, overview, 1 - (rows * row_height + 0.05) / height)
    return figure


def _dots(axes: Axes, measure: str, sides: Sequence[Side], joined: Sequence[bool], colour: str, inches: float) -> None:
    """`inches` is the room of one side."""
    scale = 100 if measure == "share" else 1
    low, high = _scale_axis(axes, measure, sides, [value for side in sides for value in side.values.values()])
    places: list[dict[Hashable, tuple[float, float]]] = []
    for x, side in enumerate(sides):
        slots = _swarm(side.values, (high - low) / scale * _DOT / _HEIGHT)
        step = min(_DOT / inches, 0.24 / max(map(abs, (1, *slots.values()))))
        places.append({each: (x - 0.13 + step * slots[each], scale * value) for each, value in side.values.items()})
        for censored, marker, fill in ((False, _MARKERS[x], colour), (True, _CENSORED, "white")):
            if dots := [place for each, place in places[x].items() if (each in side.censored) == censored]:
                edge: dict = {"mec": colour, "mew": 0.9} if censored else {"mec": "white", "mew": 0.3}
                axes.plot(*np.transpose(dots), marker, ms=4.2, mfc=fill, clip_on=False, zorder=3, gid="animals", **edge)
        if side.mean is not None:
            axes.plot([x + 0.14, x + 0.3], [scale * side.mean] * 2, "k", lw=1.3, clip_on=False, gid="mean")
        if side.interval:
            axes.plot([x + 0.22] * 2, np.clip(np.multiply(side.interval, scale), low, high), "k", gid="interval")
    pairs = [(a, b) for (a, b), is_joined in zip(pairwise(places), joined, strict=True) if is_joined]
    if lines := [(a[each], b[each]) for a, b in pairs for each in a if each in b]:
        axes.add_collection(LineCollection(lines, colors="#aaaaaa", linewidths=0.5, zorder=1))
    axes.set_xlim(-0.5, len(sides) - 0.5)


def _swarm(values: Mapping[Hashable, float], gap: float) -> dict[Hashable, int]:
    """Each dot's steps to the side: the fewest that keep it apart from those less than `gap` below it."""
    free, taken, slots = [*range(len(values))], deque[tuple[float, int]](), {}
    for animal, value in sorted(values.items(), key=lambda item: item[1]):
        while taken and taken[0][0] <= value - gap:
            heapq.heappush(free, taken.popleft()[1])
        taken.append((value, slot := heapq.heappop(free)))
        slots[animal] = (slot + 1) // 2 * (-1) ** slot
    return slots


def _scale_axis(axes: Axes, measure: str, sides: Sequence[Side], values: Iterable[float]) -> tuple[float, float]:
    """From zero. Only a corrected share can lie outside of what is possible; intervals are cut off there."""
    scale, most = (100, 1) if measure == "share" else (1, np.inf)
    ends = [0, *values, *(min(side.interval[1], most) for side in sides if side.interval)]
    low, high = scale * min(ends), scale * max(min(1.05 * max(ends), most), *ends) or 1
    axes.set_ylim(low, high)
    axes.set_ylabel("Corrected time (%)" if any(side.smooth for side in sides) else MEASURE_NAMES[measure])
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return low, high


def _course(axes: Axes, overview: Overview, bins: Mapping[Cell, Mapping[str, Side]], colour: str) -> None:
    """A line has a gap where no animal was watched."""
    length, every = overview.study.bin_seconds or 1, [side for sides in bins.values() for side in sides.values()]
    low, high = _scale_axis(axes, "share", every, [side.mean for side in every if side.mean is not None])
    if 0 < sum(bool(side.smooth) for side in every) < sum(bool(side.values) for side in every):
        axes.set_ylabel("Time (%), corrected\nin some bins")
    shown = [cell.bin_start for cell, sides in bins.items() if any(side.values for side in sides.values())] or [0]
    seconds, unit = (60, "min") if shown[-1] - shown[0] >= 240 else (1, "s")
    x = np.array([cell.bin_start + length / 2 for cell in bins]) / seconds
    for place, value in enumerate(overview.animals):
        sides = [each[value] for each in bins.values()]
        means = 100 * np.array([side.mean for side in sides], dtype=float)
        ends = (100 * np.array([side.interval or (np.nan, np.nan) for side in sides])).clip(low, high).T
        if is_barred := len(bins) <= _BARRED_BINS:
            own = x + (place - (len(overview.animals) - 1) / 2) * length / seconds * 0.4 / len(overview.animals)
            axes.vlines(own, ends[0], ends[1], colour, lw=0.6)
        else:
            axes.fill_between(own := x, *ends, color=colour, alpha=0.15, lw=0)
        every_few = 1 if is_barred else len(bins) // 12
        axes.plot(own, means, color=colour, markevery=every_few, clip_on=False, gid="course", **_line_of(place, colour))
    for middle, (cell, both) in zip(x, bins.items(), strict=True):
        if (p := overview.p_values.get(cell)) is not None and p < 0.05 and all(s.interval for s in both.values()):
            axes.text(middle, 1, "*", ha="center", size=9, transform=axes.get_xaxis_transform())
    axes.set(xlim=(shown[0] / seconds, (shown[-1] + length) / seconds), xlabel=f"Time ({unit})")


def _line_of(place: int, colour: str) -> dict:
    return {"marker": _MARKERS[place], "ls": _DASHES[place % 4], "ms": 3.5, "mfc": "white" if place % 2 else colour}


def _key(figure: Figure, overview: Overview, top: float) -> None:
    bins = overview.over_time(overview.labels[0]).values()
    lines, names = [], []
    for place, value in enumerate(overview.animals):
        counts = sorted({len(sides[value].values) for sides in bins} - {0}) or [0]
        lines.append(Line2D([], [], color="k", **_line_of(place, "k")))
        names.append(f"{_shown(value, 24)} (n = {counts[0]}{f' to {counts[-1]}' * (len(counts) > 1)})")
    figure.legend(lines, names, loc="upper center", bbox_to_anchor=(0.5, top), ncols=3, frameon=False, handlelength=3)


def _shown(name: str, most: int = 40) -> str:
    """On one line, without the characters that XML cannot hold."""
    text = "".join(each if each >= " " and each not in "\ufffe\uffff" else " " for each in name)
    text = text.encode(errors="replace").decode()
    return text if len(text) <= most else f"{text[: most - 1]}…"
