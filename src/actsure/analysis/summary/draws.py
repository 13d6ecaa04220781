"""Which checks can speak for a behaviour in a group of recordings: those that were drawn over both."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np
from scipy.special import chdtrc

from actsure.analysis.summary.observation import Observation
from actsure.core.names import fold, keyword
from actsure.io.conventions import UNKNOWN

ALL = "all"  # as drawn_over: the person who made the table says that it was drawn over all of DATA

_UNEVEN_CHANCE, _LATE_CHANCE = 0.001, 0.05

Moments = dict[Observation, dict[float, set[str]]]  # for each recording, each moment's labels; background has none


@dataclass
class Answer:
    """A person's labels for one moment."""

    recording: Observation
    seconds: float
    labels: set[str] = field(default_factory=set)
    behaviours: frozenset[str] = frozenset()  # those that were looked for
    drawn_over: str = ""


def draw_name(recordings: Iterable[Observation]) -> str:
    """The same for the same files with as many subjects each, wherever they lie."""
    names = sorted(fold(each.video.stem) for each in recordings)
    return f"{len(names)} recordings {hashlib.sha256(ascii(names).encode()).hexdigest()[:8]}"


class Checks(Moments):
    """All the moments, of which `speaking_for` picks those that a corrected share may rest on."""

    def __init__(self, answers: Sequence[Answer], recordings: Sequence[Observation]) -> None:
        """`answers` are in the table's order."""
        super().__init__(_moments(answers))
        by_draw, by_list = defaultdict(list), defaultdict(list)
        for each in answers:
            by_draw[each.drawn_over].append(each)
            by_list[each.behaviours].append(each)
        # Where a draw was over other recordings than these, only a check of its own shows that one was among them.
        self._name = draw_name(recordings)
        self._covers = {
            name: {*recordings} if keyword(name) in (self._name, ALL) else {each.recording for each in own}
            for name, own in by_draw.items()
        }
        self._own: dict[Observation, list[tuple[Answer, frozenset[str]]]] = defaultdict(list)
        for own in by_list.values():
            for each, behaviours in zip(own, _looked_for(own), strict=True):
                self._own[each.recording].append((each, behaviours))

    @property
    def behaviours(self) -> set[str]:
        """Those that any check looked for."""
        return set[str]().union(*{behaviours for own in self._own.values() for _, behaviours in own})

    def covers(self, recording: Observation) -> bool:
        return any(recording in covered for covered in self._covers.values())

    def draws_over(self, recordings: Sequence[Observation]) -> set[str]:
        """Those in which every moment of these recordings was as likely. Pooling any other would weigh them wrongly."""
        names = {name for name, covered in self._covers.items() if covered.issuperset(recordings)}
        counts = [Counter(each.drawn_over for each, _ in self._own.get(one, ())) for one in recordings]
        return {name for name in names if name == self._name or _is_even([own[name] for own in counts], recordings)}

    def speaking_for(self, recordings: Sequence[Observation], label: str) -> Moments:
        draws = self.draws_over(recordings)
        own = (pair for recording in recordings for pair in self._own.get(recording, ()))
        return _moments(each for each, behaviours in own if each.drawn_over in draws and label in behaviours)


def _moments(answers: Iterable[Answer]) -> Moments:
    moments: Moments = {}
    for each in answers:
        moments.setdefault(each.recording, {})[each.seconds] = each.labels
    return moments


def _looked_for(answers: Sequence[Answer]) -> list[frozenset[str]]:
    """For checks with one list of behaviours, which may be empty. A label that was given was looked for too.

    Checks in random order stand as they were answered. There, a label that first comes later than chance allows was
    added on the way, and counts for the checks after that one.
    """
    listed = answers[0].behaviours | {UNKNOWN}
    places = defaultdict(list)
    for place, each in enumerate(answers):
        for label in each.labels - listed:
            places[label].append(place)
    is_sorted = _is_sorted(answers)
    since = {label: 0 if is_sorted or not _is_late(own, len(answers)) else own[0] + 1 for label, own in places.items()}
    lists = {start: listed.union(label for label in since if since[label] <= start) for start in {0, *since.values()}}
    current = lists[0]
    return [(current := lists.get(place, current)) for place in range(len(answers))]


def _is_sorted(answers: Sequence[Answer]) -> bool:
    """By video, and then by time or subject."""
    videos = [video for video, _ in groupby(each.recording.video for each in answers)]
    in_order = all(a.seconds <= b.seconds for a, b in pairwise(answers) if a.recording is b.recording)
    return in_order and len(videos) == len(set(videos))


def _is_late(places: Sequence[int], count: int) -> bool:
    return math.prod((count - places[0] - k) / (count - k) for k in range(len(places))) < _LATE_CHANCE


def _is_even(counts: Sequence[int], recordings: Collection[Observation]) -> bool:
    """Pearson's test that checks fall on recordings in proportion to their lengths."""
    lengths = np.array([each.scored_seconds or 0 for each in recordings])
    if len(counts) < 2 or not lengths.all() or not any(counts):
        return True
    expected = sum(counts) * lengths / lengths.sum()
    cells = np.unique(((expected.cumsum() - expected / 2) // 10), return_inverse=True)[1]  # of about 10 checks or more
    seen, expected = np.bincount(cells, counts), np.bincount(cells, expected)
    return len(seen) < 2 or bool(chdtrc(len(seen) - 1, ((seen - expected) ** 2 / expected).sum()) >= _UNEVEN_CHANCE)
