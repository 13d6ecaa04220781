"""Whether time with no annotation looks like time that nobody scored."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from actsure.core.bouts import Bouts, clock
from actsure.core.recording import Recording

# A stretch is suspect if it is long in itself and for its recording, and far longer than the gaps between bouts.
_LEAST_SECONDS = 20.0
_LEAST_SHARE, _ENOUGH_SECONDS = 0.25, 300.0
_TIMES_THE_GAPS = 10
_MOST_STRETCHES = 3  # more of them are the behaviour's own rhythm
_LEAST_BOUTS = 5
_EPISODE_SECONDS = 60.0  # a rare behaviour's bouts may all fall within so long
_SLIP_SECONDS = 1.0  # bouts that touch do not show that a gap this short is impossible
_CHANCE = 1e-3


class _Stretch(NamedTuple):
    log_chance: float  # of so long a one, if the time with no annotation were shared at random among the gaps
    name: str
    start: float
    end: float
    bouts: int


def still_doubtful(doubtful: Sequence[Recording], examples: Sequence[Recording]) -> tuple[Recording, ...]:
    """Those whose scored time `about` did not give either, with its other facts. `examples` have these."""
    said, facts = {each.video for each in examples if not each.is_all_scored}, {each.video: each for each in examples}
    return tuple(
        replace(each, part=own.part, duration_seconds=own.duration_seconds, given_as=own.given_as)
        for each in doubtful
        if each.video not in said and (own := facts.get(each.video))
    )


def unscored_question(examples: Sequence[Recording], length_of: Callable[[Recording], float | None]) -> str | None:
    """What to ask, if the suspect stretches of these recordings are together too unlikely for background."""
    wholes: dict[object, list[Recording]] = defaultdict(list)
    for each in examples:
        wholes[each.part.of if each.part else each.video, each.region and each.subject].append(each)
    annotated = [own for own in wholes.values() if sum(len(each.intervals) for each in own) >= _LEAST_BOUTS]
    suspects = sorted(filter(None, (_suspect(own, length_of) for own in annotated)))
    if not suspects or _chance([each.log_chance for each in suspects], len(annotated)) > _CHANCE:
        return None
    first, others = suspects[0], len(suspects) - 1
    return (
        f"{first.name} has {first.bouts:,} bouts, but none from {clock(first.start)} to {clock(first.end)}"
        f"{f', and {others:,} more of the recordings have such a stretch' if others else ''}. Was that time scored? "
        "If so, give --unannotated background. If not, give each recording's scored span as start_seconds and "
        "end_seconds in the table about, or give --unannotated unlabelled to use only the annotated time."
    )


def _chance(log_chances: Sequence[float], recordings: int) -> float:
    """Fisher's combination of the k least, times the ways to pick k of the recordings, at the k where it is least."""
    from scipy.special import gammaincc, gammaln  # slow to import

    counts = np.arange(1, len(log_chances) + 1)
    log_ways = gammaln(recordings + 1) - gammaln(counts + 1) - gammaln(recordings - counts + 1)
    with np.errstate(divide="ignore"):
        return float(np.exp((np.log(gammaincc(counts, -np.cumsum(log_chances))) + log_ways).min()))


def _suspect(files: Sequence[Recording], length_of: Callable[[Recording], float | None]) -> _Stretch | None:
    """Its parts are laid end to end. One of unknown length ends with its last annotation."""
    by_video = defaultdict(list)
    for each in sorted(files, key=lambda each: (each.part and each.part.start_seconds) or 0):
        by_video[each.video].append(each)
    seconds, by_label = 0.0, defaultdict(list)
    for own in by_video.values():
        intervals = [interval for each in own for interval in each.intervals]
        for one in intervals:
            by_label[one.label].append((seconds + one.start_seconds, seconds + one.end_seconds))
        seconds += length_of(own[0]) or max((one.end_seconds for one in intervals), default=0)
    spans = [Bouts(own).within(0, seconds).spans for own in by_label.values()]
    count, gaps = sum(map(len, spans)), Bouts(np.concatenate(spans)).gaps(0, seconds)
    gaps = gaps[np.argsort(gaps[:, 0] - gaps[:, 1], kind="stable")]
    lengths = gaps[:, 1] - gaps[:, 0]
    least = max(_LEAST_SECONDS, min(_LEAST_SHARE * seconds, _ENOUGH_SECONDS))
    if count < _LEAST_BOUTS or not len(gaps) or lengths[0] < least:
        return None
    is_inner, is_long = (gaps[:, 0] > 0) & (gaps[:, 1] < seconds), lengths >= least
    if is_long.sum() > 1 and is_inner[is_long].any():  # the bouts come in episodes
        return None
    # Where several behaviours were scored, long stretches at both ends say nothing of the gaps between bouts.
    is_alone = len(by_label) == 1
    usual = lengths * (is_alone | is_inner)
    if not any(
        lengths[taken - 1] >= _TIMES_THE_GAPS * usual[taken:].max(initial=0)
        and seconds - lengths[:taken].sum() >= (_EPISODE_SECONDS if is_alone else _LEAST_SECONDS)
        for taken in range(1, min(len(gaps), 1 if is_alone else _MOST_STRETCHES) + 1)
    ):
        return None
    others = max(lengths[1:].sum(), count * _SLIP_SECONDS)
    log_chance = min(0.0, math.log(count + 1) + count * math.log(others / (others + lengths[0])))
    first = files[0]
    name = (first.part.of if first.part else first.name) + (f" ({first.subject})" if first.region else "")
    start, end = gaps[0].tolist()
    return _Stretch(log_chance, name, start, end, count)
