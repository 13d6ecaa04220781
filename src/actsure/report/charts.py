"""Charts as inline SVG. They hold no user's text, take their colours from the page, and differ by more than colour."""

import io
from collections.abc import Sequence

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from sklearn.metrics import roc_curve

from actsure.metrics import OpennessPoint
from actsure.metrics.classification import bin_of

# Stand-ins, which the page's own colours replace.
_INK, _FIRST, _SECOND = "#010101", "#020202", "#030303"
_PAGE_COLOURS = {_INK: "currentColor", _FIRST: "var(--first)", _SECOND: "var(--second)"}
_POINTS = 300
_WIDE = 10


def novelty(known: np.ndarray, unknown: np.ndarray, threshold: float | None) -> Markup:
    axes = _axes("Novelty (higher is less familiar)", "Share of each kind's videos")
    both = np.concatenate([known, unknown])
    low, high = np.percentile(both, [0.5, 99.5])  # outliers join the outer bars
    edges = np.histogram_bin_edges([low, high], bins=int(np.clip(np.sqrt(len(both)), 8, 40)))
    if low > 0 and high > _WIDE * np.median(both):  # such as DEAR's u, most of which lies near 0
        edges = np.geomspace(low, high, len(edges))
        axes.set_xscale("log")
        axes.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    if threshold is not None and low < threshold < high:  # so that no bar lies on both sides of it
        edges[1 + np.abs(edges[1:-1] - threshold).argmin()] = threshold
    for scores, name, colour, fill in ((known, "known", _FIRST, True), (unknown, "unknown", _SECOND, False)):
        if len(scores):
            shares = np.histogram(scores.clip(low, high), edges)[0] / len(scores)
            axes.stairs(
                shares, edges, fill=fill, color=colour, alpha=0.6 if fill else 1, lw=0 if fill else 2, label=name
            )
    if threshold is not None:
        axes.axvline(threshold, color=_INK, linestyle="--", label="threshold")
    return _svg(axes, percent="y")


def roc(unknown: np.ndarray, scores: np.ndarray, point: tuple[float, float]) -> Markup:
    axes = _axes("Known videos rejected", "Unknown videos caught")
    x, y, _ = roc_curve(unknown, scores)
    axes.plot(x, y, color=_FIRST, label="all thresholds")
    axes.plot([0, 1], [0, 1], ":", color=_INK, label="guessing")
    axes.plot(*point, "D", color=_SECOND, label="in use")
    return _svg(axes, percent="xy")


def openness(curve: Sequence[OpennessPoint]) -> Markup:
    axes = _axes("Openness", "Macro F1")
    x, y, spread = np.array([(point.openness, point.macro_f1, point.spread) for point in curve]).T
    axes.plot(x, y, "o-" if len(x) < 30 else "-", color=_FIRST)
    axes.fill_between(x, y - spread, y + spread, color=_FIRST, alpha=0.25, lw=0)
    axes.set_ylim(0, 1.02)
    return _svg(axes, percent="xy")


def reliability(right: np.ndarray, confidence: np.ndarray) -> Markup:
    axes = _axes("Confidence", "First choice right")
    bins = bin_of(confidence)
    x, y, counts = np.array(
        [(confidence[bins == k].mean(), right[bins == k].mean(), (bins == k).sum()) for k in np.unique(bins)]
    ).T
    axes.plot([0, 1], [0, 1], ":", color=_INK, label="as sure as it is right")
    axes.scatter(x, y, 12 + 300 * counts / counts.max(), color=_FIRST, alpha=0.8, lw=0, clip_on=False)
    return _svg(axes, percent="xy")


def coverage(right: np.ndarray, confidence: np.ndarray) -> Markup:
    axes = _axes("Videos answered, surest first", "First choice right")
    answered = np.unique(np.linspace(1, len(right), _POINTS).astype(int))
    hits = np.cumsum(right[np.argsort(-confidence, kind="stable")])[answered - 1]
    axes.plot(answered / len(right), hits / answered, color=_FIRST)
    axes.set(xlim=(0, 1), ylim=(max(0, (hits / answered).min() - 0.1), 1.01))
    return _svg(axes, percent="xy")


def _axes(x: str, y: str) -> Axes:
    axes = Figure((4.6, 3.3), layout="constrained").add_subplot()
    axes.set_xlabel(x, color=_INK)
    axes.set_ylabel(y, color=_INK)
    axes.tick_params(colors=_INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(_INK)
    return axes


def _svg(axes: Axes, *, percent: str) -> Markup:
    for name in percent:
        getattr(axes, f"{name}axis").set_major_formatter(lambda share, _: f"{100 * share:zg}%")
    if axes.get_legend_handles_labels()[1]:
        axes.legend(
            loc="lower center",
            bbox_to_anchor=(0.45, 1),
            ncols=3,
            frameon=False,
            labelcolor=_INK,
            columnspacing=0.8,
            handletextpad=0.3,
        )
    figure, text = axes.get_figure(root=True), io.StringIO()
    assert figure
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "actsure"}):
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", transparent=True, metadata=no_metadata)
    svg = text.getvalue()
    for stand_in, colour in _PAGE_COLOURS.items():
        svg = svg.replace(stand_in, colour)
    return Markup(svg[svg.index("<svg") :])
