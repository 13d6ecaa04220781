"""The runs of a comparison: each method's mean and error, and whether one is clearly ahead."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import stats

from actsure.analysis.evaluation.jackknife import BLOCKS, Replicates, jackknife_error, rates_of, sample_size
from actsure.analysis.evaluation.meanings import RATES
from actsure.analysis.evaluation.scores import Evaluation
from actsure.core.results import Failure, describe_ungrouped
from actsure.core.text import counted
from actsure.decoding.scores import TimelineEvaluation

Runs = dict[str, list[Evaluation | TimelineEvaluation]]  # by method


@dataclass(frozen=True)
class Lead:
    """The best method, against the best rival that it does not clearly beat, or else the next best."""

    method: str
    rate: float
    rival: str
    rival_rate: float
    margin: float | None  # the gap that chance stays within, 95 times in 100; None if that is not known

    @property
    def is_clear(self) -> bool:
        return self.margin is not None and self.rate - self.rival_rate > self.margin


@dataclass(frozen=True)
class Comparison:
    runs: Runs
    repeats: int = 1  # how often the folds went through the same videos
    same_test: bool = False  # the runs differ in their seed alone
    replicates: dict[str, list[Replicates]] = field(default_factory=dict)  # one for each run
    failed: dict[str, list[Failure]] = field(default_factory=dict)  # in training or in the test
    unknown_classes: Sequence[tuple[str, ...]] = ()  # for each run, the test's classes that its training lacked
    ungrouped: int = 0  # the videos of DATA that have no group
    videos: int = 0  # all of DATA

    @property
    def is_timed(self) -> bool:
        return self.rates is not RATES

    @property
    def rates(self) -> dict[str, str]:
        """Those of clips or of timelines, each with its meaning."""
        return rates_of(next(iter(self.runs.values()))[0])

    def summary(self, method: str, rates: Iterable[str]) -> dict[str, float | None]:
        """The mean of each rate and, as NAME_error, its standard error. Repeats add no videos, so it keeps its size."""
        summary: dict[str, float | None] = {}
        for name in rates:
            values = [value for run in self.runs[method] if (value := getattr(run, name)) is not None]
            error = self._spread(name, {method: 1})[0] if values else None
            summary |= {name: float(np.mean(values)) if values else None, f"{name}_error": error}
        return summary

    def lead(self, name: str) -> Lead | None:
        rates = {method: rate for method in self.runs if (rate := self.summary(method, [name])[name]) is not None}
        if len(rates) < 2:
            return None
        best, *rivals = sorted(rates, key=lambda method: -rates[method])
        leads = [Lead(best, rates[best], r, rates[r], self._spread(name, {best: 1, r: -1})[1]) for r in rivals]
        return min(leads, key=lambda lead: lead.is_clear)

    def failures(self) -> list[Failure]:
        return list({failure.video: failure for each in self.failed.values() for failure in each}.values())

    def _spread(self, name: str, signs: dict[str, int]) -> tuple[float | None, float | None]:
        """The standard error and 95% margin of one method's rate, or of a difference on the same runs and videos."""
        rates = np.array([[getattr(run, name) for run in self.runs[method]] for method in signs], dtype=float)
        scored = np.flatnonzero(~np.isnan(rates).any(axis=0))
        values = np.array([*signs.values()]) @ rates[:, scored]  # (runs,)
        sources, step = [], 0.0  # each source of chance: a standard error and its degrees of freedom
        if len(values) > 1:
            error = np.std(values, ddof=1) * np.sqrt(self.repeats / len(values))
            sources.append((error, max(len(values) / self.repeats - 1, 1)))
        if self.replicates:
            runs = [(sign, self.replicates[method][k]) for method, sign in signs.items() for k in scored]
            videos, groups = sample_size([run for _, run in runs], name)
            if groups < 2:
                return None, None
            left_out = np.sum([sign * run.rates[name] for sign, run in runs], axis=0) / len(scored)  # (blocks,)
            sources.append((jackknife_error(left_out, groups), min(groups, BLOCKS) - 1))
            step = (not self.is_timed) / videos  # for counts of clips, a continuity correction as in McNemar's test
        if not sources:
            return None, None
        errors, freedoms = np.array(sources).T
        # Seeds and the sample are separate sources. Folds differ in their sample too, so those two would count twice.
        combine = np.linalg.norm if self.same_test else np.max
        return float(combine(errors)), float(combine(errors * stats.t.ppf(0.975, freedoms))) + step


def describe_runs(comparison: Comparison) -> list[str]:
    """What the figures rest on, for the terminal and the page alike."""
    runs = len(next(iter(comparison.runs.values())))
    over = counted(runs, "seed" if comparison.same_test else "fold")
    tested = {example for runs in comparison.replicates.values() for run in runs for example in run.known | run.unknown}
    sentences = [
        f"Each figure is the mean of {over}, on {len(tested):,} test videos. "
        "± is its standard error, which includes the luck of the test sample.",
        _describe_unknown(comparison),
    ]
    if comparison.ungrouped:
        sentences.append(describe_ungrouped(comparison.ungrouped, comparison.videos))
    return sentences


def _describe_unknown(comparison: Comparison) -> str:
    lists = [", ".join(classes) or "none" for classes in comparison.unknown_classes]
    if not any(comparison.unknown_classes):
        return "No class stood in for unknown actions. To keep some out of training, name them in --unknown."
    if len(set(lists)) > 1:
        lists = [f"{classes} (fold {fold})" for fold, classes in enumerate(lists, 1)]
    return f"These classes were not trained on, and stood in for unknown actions: {'; '.join(dict.fromkeys(lists))}."


def verdicts(comparison: Comparison) -> list[str]:
    """Nothing for a rate that fewer than two methods have."""
    sentences = []
    right = "its share of their time named rightly is" if comparison.is_timed else "its first choice is right for"
    ranking = "unknown time above known time" if comparison.is_timed else "unknown videos above known ones"
    if lead := comparison.lead("accuracy"):
        pair = f"{lead.rate:.1%} against {lead.rival_rate:.1%} for {lead.rival}"
        sentences.append(
            f"{lead.method} names known actions best: {right} {pair}."
            if lead.is_clear
            else f"No method is clearly best at naming known actions: {lead.method} has {pair}."
        )
        sentences[-1] += _noise(lead.margin, f"{100 * (lead.margin or 0):.1f} points")
    if lead := comparison.lead("auroc"):
        pair = f"an AUROC of {lead.rate:.3f} against {lead.rival_rate:.3f} for {lead.rival}"
        sentences.append(
            f"{lead.method} is best at ranking {ranking}, with {pair}."
            if lead.is_clear
            else f"No method is clearly best at ranking {ranking}: {lead.method} has {pair}."
        )
        sentences[-1] += _noise(lead.margin, f"{lead.margin or 0:.3f}") + " AUROC is not the share that is caught."
    return sentences


def _noise(margin: float | None, shown: str) -> str:
    if margin is None:
        return " One group of test videos cannot tell methods apart."
    return f" Chance alone could give a gap of up to {shown}."
