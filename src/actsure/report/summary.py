"""A summary's page: its figure, its budgets or tests, transitions, an ethogram and the methods."""

from pathlib import Path

import numpy as np
from markupsafe import Markup

from actsure.analysis.summary.budget import MIN_CHECKS, budget, count_transitions
from actsure.analysis.summary.contrast import Contrast
from actsure.analysis.summary.overview import Overview
from actsure.analysis.summary.study import Study, group_name
from actsure.core.bouts import Bouts
from actsure.core.names import keyword
from actsure.report.figure import MEASURE_NAMES, figure_file, legend, study_colours
from actsure.report.methods import methods
from actsure.report.page import write_page

# What is shown, so that a page stays small enough to open. The tables hold everything.
_LABELS, _GROUPS, _RECORDINGS, _TESTS, _COLUMNS = 40, 60, 100, 1_000, 1_000


def write_summary_page(path: Path, study: Study, contrast: Contrast | None = None) -> None:
    labels, overview, every_group = study.longest_labels(_LABELS), Overview(study, contrast), study.groups()
    groups = [(group_name(name), own) for name, own in every_group.items()][:_GROUPS]
    pooled = [("All recordings", study.recordings), *groups * (1 < len(every_group) < len(study.recordings))]
    places = {each: place for own in every_group.values() for place, each in enumerate(own)}
    firsts = {*sorted(places, key=places.__getitem__)[:_RECORDINGS]}  # of every group
    drawn = [each for each in places if each in firsts]
    span = max(each.seconds or each.last_seconds for each in drawn) or 1.0
    svg = figure_file(overview, "svg").decode() if labels else "<svg/>"
    write_page(
        path,
        "summary.html",
        study=study,
        overview=overview,
        figure=Markup(svg[svg.find("<svg") :]),  # matplotlib has escaped the names
        legend=legend(overview),
        methods=methods(study, contrast),
        contrast=contrast,
        tests=contrast.rows()[:_TESTS] if contrast else [],
        measures=MEASURE_NAMES,
        labels=labels,
        colours=study_colours(study),
        groups=[
            (name, len(own), {row["label"]: row for row in budget(own, labels, None, study.checks)})
            for name, own in groups * (not contrast)
        ],
        group_count=len(every_group),
        recorded_seconds=sum(each.seconds or 0 for each in study.recordings),
        scored_seconds=sum(each.scored_seconds or 0 for each in study.recordings),
        unmeasured=[str(each) for each in study.recordings if each.scored is None],
        check_count=sum(map(len, (study.checks or {}).values())),
        min_checks=MIN_CHECKS,
        transitions=[(name, count_transitions(own, labels).tolist()) for name, own in pooled],
        ethogram=[(each, {k: _bands(each.bouts[k], span) for k in labels if each.bouts.get(k)}) for each in drawn],
        treatments={each: {name: each.value(keyword(name)) for name in study.shared_columns} for each in drawn},
        scored_bands={each: _bands(each.scored or Bouts([]), span) for each in drawn},
        span_seconds=span,
    )


def _bands(bouts: Bouts, span_seconds: float) -> str:
    """An SVG path, in a box _COLUMNS wide and 1 high. The shortest bout still gets a column."""
    firsts = (bouts.starts / span_seconds * _COLUMNS).round().astype(int).clip(max=_COLUMNS - 1)
    lasts = np.maximum(firsts + 1, (bouts.ends / span_seconds * _COLUMNS).round())
    filled = Bouts(np.column_stack([firsts, lasts])).under_way(np.arange(_COLUMNS))
    edges = np.flatnonzero(np.diff(filled, prepend=False, append=False)).reshape(-1, 2)
    return "".join(f"M{first} 0H{last}V1H{first}Z" for first, last in edges)
