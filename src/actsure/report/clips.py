"""The report of an evaluation on whole videos."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from markupsafe import Markup

from actsure.analysis.evaluation.class_outcomes import class_outcomes
from actsure.analysis.evaluation.jackknife import group_of
from actsure.analysis.evaluation.meanings import NONE_NEW, RATES, TRAINED_ON
from actsure.analysis.evaluation.scores import Confusion, Evaluation, Pair, is_known
from actsure.metrics.interval import accuracy_interval
from actsure.report import charts
from actsure.report.mistakes import EXCERPT_SECONDS, Case, mistakes, mixups
from actsure.report.page import write_page

_MATRIX_CLASSES = 25


def write_report(
    path: Path, scores: Evaluation, pairs: Sequence[Pair], sources: Mapping[str, str] | None = None
) -> None:
    """`sources` names what was scored, such as the model and the data."""
    cases = [
        Case(example, prediction, is_known(example, scores.class_accuracy))
        for example, prediction in pairs
        if example.labels or example.unknown
    ]
    known, unknown = [case for case in cases if case.known], [case for case in cases if not case.known]
    write_page(
        path,
        "clips.html",
        scores=scores,
        sources=sources or {},
        failed=scores.failed,
        right_interval=_interval(known, [not case.mistake for case in known]),
        known_interval=_interval(known, [case.prediction.unknown for case in known]),
        unknown_interval=_interval(unknown, [case.prediction.unknown for case in unknown]),
        confidence=np.mean([case.prediction.confidence for case in known]) if known else None,
        mixups=mixups(cases),
        charts=_charts(scores, cases) if cases else {},
        matrix=_matrix(scores.confusion),
        classes=class_outcomes(scores.confusion),
        epistemic=_epistemic(known),
        mistakes=mistakes(cases, path),
        excerpt_seconds=EXCERPT_SECONDS,
        meanings=RATES,
        trained_on_caveat=TRAINED_ON,
        none_new=NONE_NEW,
    )


def _interval(cases: Sequence[Case], hits: Sequence[bool]) -> tuple[float, float] | None:
    return accuracy_interval(hits, [group_of(case.example) for case in cases])


def _charts(scores: Evaluation, cases: Sequence[Case]) -> dict[str, Markup]:
    known, right, rejected = np.array([(case.known, case.first_is_right, case.prediction.unknown) for case in cases]).T
    novelty, confidence = np.array([(case.prediction.novelty, case.prediction.confidence) for case in cases]).T
    drawn = {}
    if np.ptp(novelty):
        drawn["novelty"] = charts.novelty(novelty[known], novelty[~known], _threshold(novelty, rejected))
    if scores.known_rejected is not None and scores.unknown_rejected is not None:
        drawn["roc"] = charts.roc(~known, novelty, (scores.known_rejected, scores.unknown_rejected))
        drawn["openness"] = charts.openness(scores.open_macro_f1_curve)
    if known.any():
        drawn["reliability"] = charts.reliability(right[known], confidence[known])
        drawn["coverage"] = charts.coverage(right[known], confidence[known])
    return drawn


def _threshold(novelty: np.ndarray, rejected: np.ndarray) -> float | None:
    """As the answers show it, so that it serves for any model's."""
    if rejected.all() or not rejected.any() or novelty[~rejected].max() > novelty[rejected].min():
        return None
    return float(novelty[~rejected].max() + novelty[rejected].min()) / 2


def _matrix(confusion: Confusion) -> dict[str, object]:
    """With many classes, those that are mixed up most; the others then share one column, and have no row."""
    counts, count = np.array(confusion.counts), len(confusion.columns) - 1
    errors = counts[:count, :count] * (1 - np.eye(count, dtype=int))
    kept = np.sort(
        np.argsort(-errors.sum(axis=0) - errors.sum(axis=1) - counts[count:, :count].sum(axis=0), kind="stable")[
            :_MATRIX_CLASSES
        ]
    )
    strangers = count + np.sort(np.argsort(-counts[count:, :count].sum(axis=1), kind="stable")[: _MATRIX_CLASSES // 2])
    rest = np.setdiff1d(np.arange(count), kept)
    cells = np.column_stack([counts[:, kept], *[counts[:, rest].sum(axis=1)] * bool(len(rest)), counts[:, -1]])
    columns = [confusion.columns[k] for k in kept] + ["(another class)"] * bool(len(rest)) + ["(unknown)"]
    # Each row: its name, whether it is known, its counts, and which of them are right.
    rows = [(confusion.rows[k], True, cells[k].tolist(), place) for place, k in enumerate(kept)]
    rows += [(confusion.rows[k] or "(no label)", False, cells[k].tolist(), len(columns) - 1) for k in strangers]
    whole = len(rows) == len(confusion.rows)
    return {"columns": columns, "rows": [row for row in rows if any(row[2])], "whole": whole}


def _epistemic(known: Sequence[Case]) -> dict[str, float]:
    """Each class's mean, where the model gives it."""
    members = defaultdict(list)
    for case in known:
        if (nats := case.prediction.uncertainty.epistemic) is not None:
            for label in case.example.labels:
                members[label].append(nats)
    return {label: float(np.mean(values)) for label, values in members.items()}
