"""The reports of an evaluation and of a comparison."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from actsure.analysis.evaluation.meanings import LOWER_IS_BETTER
from actsure.analysis.evaluation.scores import Evaluation
from actsure.analysis.evaluation.scoring import Scored
from actsure.analysis.evaluation.standings import Comparison, describe_runs, verdicts
from actsure.report.clips import write_report
from actsure.report.page import write_page
from actsure.report.timelines import write_timeline_page


def write_evaluation(
    path: Path, scored: Scored, sources: Mapping[str, str] | None = None, frame_rate: float | None = None
) -> None:
    """The videos that the model was trained on have figures of their own. Their timelines are drawn last."""
    if isinstance(scored.scores, Evaluation):
        write_report(path, scored.scores, scored.pairs, sources)
    else:
        pairs = [*scored.pairs, *(scored.trained_on.pairs if scored.trained_on else ())]
        write_timeline_page(path, pairs, scored.scores, by_person=scored.by_person, frame_rate=frame_rate)


def write_comparison(path: Path, comparison: Comparison, data: Sequence[str] = (), test: Sequence[str] = ()) -> None:
    summaries = {method: comparison.summary(method, comparison.rates) for method in comparison.runs}
    measures = []
    for name, meaning in comparison.rates.items():
        rows = [
            {"method": method, "mean": mean, "error": summary[f"{name}_error"]}
            for method, summary in summaries.items()
            if (mean := summary[name]) is not None
        ]
        if rows:
            measures.append({"name": name, "meaning": meaning, "lower": name in LOWER_IS_BETTER, "rows": rows})
    write_page(
        path,
        "comparison.html",
        measures=measures,
        summaries=summaries,
        verdicts=verdicts(comparison),
        basis=describe_runs(comparison),
        is_timed=comparison.is_timed,
        is_grouped=not comparison.ungrouped,
        failed=comparison.failures(),
        data=data,
        test=test,
    )
