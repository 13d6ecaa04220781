"""The time budget of a group of recordings, for each label and time bin."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from actsure.analysis.summary.correction import corrected_share
from actsure.analysis.summary.draws import Checks, Moments
from actsure.analysis.summary.observation import Observation, scored_files
from actsure.core.bouts import Bouts

COLUMNS = ("label", "bin_start", "bin_end", "seconds", "share", "bouts", "mean_bout_seconds", "latency_seconds")
SCORED = "scored_seconds"
CORRECTED_COLUMNS = ("checks", "corrected_share", "low", "high")
MIN_CHECKS = 10  # with fewer, even a perfect timeline gets an interval about a third wide

_SLIP_SECONDS = 0.25  # a shorter gap in the scored time is a slip of the hand


def _extent(recordings: Sequence[Observation]) -> tuple[float, float]:
    """From zero. A recording whose length is not known ends with its last bout."""
    first = min(each.span_seconds[0] - each.zero for each in recordings)
    ends = ((each.end_seconds if each.end_seconds < math.inf else each.last_seconds) - each.zero for each in recordings)
    return first, max(ends)


def _bin_numbers(recordings: Sequence[Observation], bin_seconds: float) -> range:
    first, last = (round(time / bin_seconds, 9) for time in _extent(recordings))
    return range(math.floor(first), max(math.floor(first) + 1, math.ceil(last)))


def bin_count(recordings: Sequence[Observation], bin_seconds: float | None) -> int:
    return 1 if bin_seconds is None else len(_bin_numbers(recordings, bin_seconds))


def budget(
    recordings: Sequence[Observation], labels: Sequence[str], bin_seconds: float | None, checks: Checks | None
) -> Iterator[dict[str, Any]]:
    """A row for each label and bin. NaN stands for what is not known, until the rows are made."""
    first, last = _extent(recordings)
    last = last if all(each.end_seconds < math.inf for each in recordings) else np.nan
    starts = np.round(np.array(_bin_numbers(recordings, bin_seconds)) * bin_seconds if bin_seconds else [first], 6)
    ends = np.fmin(np.round(starts + bin_seconds, 6), last) if bin_seconds else np.array([last])
    spans = [each.scored for each in recordings]
    scored = np.zeros(len(starts))
    for each, own in zip(recordings, spans, strict=True):
        scored += np.nan if own is None else _seconds_in(own, starts + each.zero)
    scored = scored.round(6)
    files = scored_files(recordings) if checks is not None else []
    origins = starts if bin_seconds else np.zeros(1)
    for label in labels:
        seconds, bouts, bout_seconds, latencies, occurring = _totals(recordings, spans, label, starts, origins)
        share = _ratio(seconds, scored).clip(0, 1)
        unseen = (scored == 0) & (bouts == 0)
        values = [starts, ends, np.where(unseen, np.nan, seconds), share, np.where(unseen, np.nan, bouts)]
        values += [_ratio(bout_seconds, bouts), _ratio(latencies, occurring), scored]
        if checks is not None:
            counts = count_checks(recordings, label, starts, checks.speaking_for(files, label))
            made = counts.sum(axis=(1, 2))
            values += [made, *np.where(made >= MIN_CHECKS, corrected_share(share, counts), np.nan)]
        for cells in zip(*(np.round(each, 9).tolist() for each in values), strict=True):
            known = (None if math.isnan(cell) else cell for cell in cells)
            row: dict[str, Any] = dict(zip((*COLUMNS, SCORED, *CORRECTED_COLUMNS), (label, *known), strict=False))
            row["bouts"] = None if row["bouts"] is None else int(row["bouts"])
            yield row


def _seconds_in(bouts: Bouts, bin_starts: NDArray) -> NDArray:
    return np.diff(bouts.seconds_before(np.append(bin_starts, np.inf)))


def _totals(
    recordings: Sequence[Observation],
    scored: Sequence[Bouts | None],
    label: str,
    bin_starts: NDArray,
    origins: NDArray,
) -> NDArray:
    """Seconds, bouts, their whole lengths, latencies, and the recordings with one. (bins,) -> (5, bins)

    A latency counts from its bin's origin. It is not known if an earlier bout may lie in time that nobody scored.
    """
    totals = np.zeros((5, len(bin_starts)))
    for each, watched in zip(recordings, scored, strict=True):
        if not (bouts := each.bouts.get(label)):
            continue
        onsets = (bouts.starts - each.zero).round(6)
        bins = _bins_of(onsets, bin_starts)
        totals[0] += _seconds_in(bouts, bin_starts + each.zero)
        np.add.at(totals[1], bins, 1)
        np.add.at(totals[2], bins, bouts.ends - bouts.starts)
        later = onsets >= origins[bins]
        used, first = np.unique(bins[later], return_index=True)
        latencies = onsets[later][first] - origins[used]
        if watched is not None:
            since, until = np.maximum(origins[used] + each.zero, each.span_seconds[0]), bouts.starts[later][first]
            unscored = until - since - watched.seconds_before(until) + watched.seconds_before(since)
            latencies[unscored > _SLIP_SECONDS] = np.nan
        totals[3, used] += latencies
        totals[4, used] += 1
    return totals.round(6).clip(min=0) + 0.0  # no rounding error, and no -0.0


def count_checks(recordings: Sequence[Observation], label: str, bin_starts: NDArray, checks: Moments) -> NDArray:
    """By bin, by whether the timeline has the label there, and by whether the person gave it. -> (bins, 2, 2)"""
    counts = np.zeros((len(bin_starts), 2, 2), dtype=int)
    for whole in recordings:
        for each in filter(checks.__contains__, whole.files or [whole]):
            times = np.array(list(checks[each]))
            found = each.bouts[label].under_way(times) if label in each.bouts else np.zeros(len(times))
            given = np.array([label in labels for labels in checks[each].values()], dtype=int)
            bins = _bins_of(times + each.offset_seconds - whole.zero, bin_starts)
            np.add.at(counts, (bins, found.astype(int), given), 1)
    return counts


def _bins_of(times: NDArray, bin_starts: NDArray) -> NDArray:
    return np.searchsorted(bin_starts, times, side="right") - 1


def _ratio(above: NDArray, below: NDArray) -> NDArray:
    return above / np.where(below > 0, below, np.nan)


def count_transitions(recordings: Sequence[Observation], labels: Sequence[str]) -> NDArray[np.int_]:
    """How often a bout of one label is followed by one of another, as the next to start in its recording.

    Background between the two does not matter. A bout of any label outside `labels` does. -> (from, to)
    """
    places = {label: place for place, label in enumerate(labels)}
    counts = np.zeros((len(labels) + 1, len(labels) + 1), dtype=int)
    for bouts in (sorted(each.bouts.items()) for each in recordings if each.bouts):
        codes = np.concatenate([np.full(len(own), places.get(label, len(labels))) for label, own in bouts])
        codes = codes[np.concatenate([own.starts for _, own in bouts]).argsort(kind="stable")]
        np.add.at(counts, (codes[:-1], codes[1:]), 1)
    return counts[:-1, :-1]
