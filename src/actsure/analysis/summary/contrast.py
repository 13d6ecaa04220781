"""Do the treatments differ? The animal is the unit, never the bout or the frame."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np

from actsure.analysis.summary.animals import Animals
from actsure.analysis.summary.budget import MIN_CHECKS, SCORED, bin_count, budget, count_checks
from actsure.analysis.summary.differences import MIN_ANIMALS, Difference, Side, corrected, difference, holm
from actsure.analysis.summary.observation import Observation, named, scored_files
from actsure.analysis.summary.study import MAX_ROWS, Study
from actsure.core.errors import ActsureError
from actsure.core.names import keyword
from actsure.core.text import counted
from actsure.io.conventions import UNKNOWN

MEASURES = ("share", "bouts", "mean_bout_seconds", "latency_seconds")
CONTRAST_COLUMNS = (
    *("label", "measure", "bin_start", "bin_end", "a", "b", "n_a", "n_b", "mean_a", "mean_b"),
    *("difference", "low", "high", "p_value", "p_adjusted", "paired", "corrected"),
)
MAX_VALUES = 12
_NARROWER = 0.8  # an interval of this share of the width is worth more checks
_UNEQUAL = 1.1  # between the treatments' scored times

_Row = Mapping[str, Any]  # of one recording's budget


class Cell(NamedTuple):
    label: str
    measure: str
    bin_start: float
    bin_end: float | None


@dataclass(frozen=True)
class Contrast:
    study: Study
    column: str
    animals: dict[str, Animals]  # under each value of the column, in the order of DATA
    sides: dict[Cell, dict[str, Side]]  # by label, measure and bin; then by value

    def is_paired(self, a: str, b: str) -> bool:
        """Whether most of the animals have both values."""
        first, second = self.animals[a].keys(), self.animals[b].keys()
        return 2 * len(first & second) > len(first | second)

    @cached_property
    def differences(self) -> dict[tuple[Cell, str, str], Difference]:
        pairs = {(a, b): self.is_paired(a, b) for a, b in combinations(self.animals, 2)}
        return {
            (cell, a, b): difference(sides[a], sides[b], paired=paired)
            for cell, sides in self.sides.items()
            for (a, b), paired in pairs.items()
        }

    def rows(self) -> list[dict[str, Any]]:
        adjusted = holm([each.p_value for each in self.differences.values()])
        rows = []
        for ((cell, a, b), each), p_adjusted in zip(self.differences.items(), adjusted, strict=True):
            sides = len(each.a.values), len(each.b.values), each.a.mean, each.b.mean
            test = each.difference, each.low, each.high, each.p_value, p_adjusted, each.paired, bool(each.a.smooth)
            rows.append(dict(zip(CONTRAST_COLUMNS, (*cell, a, b, *sides, *test), strict=True)))
        return rows

    def notes(self) -> list[str]:
        """What was tested and what it rests on, for whoever reads the figures."""
        return [*self._of_animals(), *self._of_tests(), *self._of_errors()]

    def _of_animals(self) -> Iterator[str]:
        recordings = {
            value: [each for own in animals.values() for each in own] for value, animals in self.animals.items()
        }
        sizes = ", ".join(f"{len(animals)} {value}" for value, animals in self.animals.items())
        if all(each.group for own in recordings.values() for each in own):
            yield f"The unit is the animal ({sizes}); the recordings of one group count once."
        elif self.study.identities.rests_on_names:
            yield (
                f"The unit is the animal ({sizes}); recordings under one name count once. If a name stands for "
                "several animals, give each its own group in the table about."
            )
        else:
            yield (
                f"The unit is the animal ({sizes}). A recording's subject with no group counts as an animal of its "
                "own, so if one animal was recorded several times, give those rows of the table about one group."
            )
        if left := [each for each in self.study.recordings if not each.value(keyword(self.column))]:
            yield f"These have no {self.column}, and are left out: {named(left)}."
        seconds = [fmean(each.scored_seconds or 0 for each in own) for own in recordings.values()]
        if not self.study.bin_seconds and max(seconds) > _UNEQUAL * min(seconds):
            yield (
                f"Recordings last {min(seconds):.0f} s under one value and {max(seconds):.0f} s under another, so "
                "their counts of bouts differ by that alone. Give all one end_seconds in the table about."
            )
        if not self.study.bin_seconds and any(each.span_seconds[0] < each.zero for each in self.study.recordings):
            yield (
                "Shares and bouts include the time before zero_seconds. To test only what follows it, give the same "
                "start_seconds in the table about."
            )

    def _of_tests(self) -> Iterator[str]:
        for a, b in combinations(self.animals, 2):
            shared, count = (
                len(self.animals[a].keys() & self.animals[b].keys()),
                len({*self.animals[a], *self.animals[b]}),
            )
            if self.is_paired(a, b):
                others = f" It leaves out the other {count - shared}." * (shared < count)
                yield f"{b} against {a}: a paired t-test, on the {shared} animals that have both.{others}"
            else:
                yield (
                    f"{b} against {a}: Welch's t-test"
                    + f", although {shared} of the {count} animals have both" * bool(shared)
                    + "."
                )
        found = self.differences.values()
        if tests := sum(each.p_value is not None for each in found):
            yield f"p_adjusted allows for all {tests} tests (Holm). The 95% intervals are not adjusted."
        if few := sum(each.has_few for each in found):
            yield (
                f"There is no p-value in {counted(few, 'row')}, since a test needs {MIN_ANIMALS} animals on each side "
                "with the measure."
            )
        if same := len(found) - tests - few:
            yield f"There is no p-value in {counted(same, 'row')}, since the animals do not vary."
        if any(side.censored for sides in self.sides.values() for side in sides.values()):
            yield "A latency that outlasts the time that all recordings share is censored, and counts as that time."

    def _of_errors(self) -> Iterator[str]:
        if not (checked := [each for each in self.differences.values() if each.a.smooth]):
            if any(each.from_model for each in self.study.recordings):
                yield (
                    f"These results rest on the model being equally right for each {self.column}. To allow for its "
                    "mistakes, label some random moments: --draw-checks 300 --out NAME.checks.csv, beside NAME.csv."
                )
            return
        yield (
            "Shares marked as corrected rest on the spot checks, and their intervals cover both the animals and the "
            f"model's mistakes. The other rows rest on the model being equally right for each {self.column}."
        )
        share, made = median(each.checks_share for each in checked), sum(map(len, (self.study.checks or {}).values()))
        if (left := share - 1 + _NARROWER**2) > share / 10:  # else it would take over ten times the checks
            more = 50 * math.ceil(made * (share / left - 1) / 50)
            yield f"About {more:,} more checks would make a typical interval a fifth narrower."
        else:
            yield "More checks would hardly narrow a typical interval, which is mostly the variation between animals."


def contrast_of(study: Study, column: str) -> Contrast:
    found = study.identities.by(lambda each: each.value(keyword(column)))
    if not 2 <= len(found) <= MAX_VALUES:
        has = f"{len(found)} values ({named(found)})" if found else "no values"
        raise ActsureError(
            f"The column {column} has {has}, and a contrast takes 2 to {MAX_VALUES}. Check the table about."
        )
    for first, second, *_ in study.identities.doubtful:
        raise ActsureError(
            f"Are {first} and {second} one animal? The name could be an arena's, and the test depends on it. "
            "Give the table about a row for each subject of each video, with the animal's own name in a column group."
        )
    return measured(study, column, found)


def measured(study: Study, column: str, animals: dict[str, Animals]) -> Contrast:
    count = len(study.labels) * len(MEASURES) * bin_count(study.recordings, study.bin_seconds)
    if (count := count * max(math.comb(len(animals), 2), len(study.recordings) // len(MEASURES))) > MAX_ROWS:
        raise ActsureError(
            f"It would take {count:,} rows, past the limit of {MAX_ROWS:,}. Give bin_seconds a larger value."
        )
    rows: dict[tuple[str, float | None], dict[Observation, _Row]] = defaultdict(dict)  # by label and bin
    for recording in (each for own in animals.values() for recordings in own.values() for each in recordings):
        for row in budget([recording], study.labels, study.bin_seconds, None):
            rows[row["label"], row["bin_start"] if study.bin_seconds else None][recording] = row
    sides = {}
    for label in study.labels:
        starts = sorted(start or 0.0 for name, start in rows if name == label)
        counts = _checks_by_bin(study, animals, label, np.array(starts if study.bin_seconds else [-np.inf]))
        for place, start in enumerate(starts):
            own = rows[label, start if study.bin_seconds else None]
            if not (own := {each: row for each, row in own.items() if not _is_sliver(each, row, study.bin_seconds)}):
                continue
            ends = [row["bin_end"] for row in own.values()]
            edges = min(row["bin_start"] for row in own.values()), None if None in ends else max(ends)
            found = {value: _measures(each, own, start) for value, each in animals.items()}
            for measure in MEASURES:
                sides[Cell(label, measure, *edges)] = {value: each[measure] for value, each in found.items()}
            shares = sides[Cell(label, "share", *edges)]
            made = {value: {each: counts[value][each][place] for each in shares[value].values} for value in counts}
            if made and all(np.sum([*each.values()]) >= MIN_CHECKS for each in made.values()):
                shares |= {value: corrected(side.values, made[value]) for value, side in shares.items()}
    order = {label: place for place, label in enumerate(study.labels)}
    cells = sorted(sides, key=lambda cell: (order[cell.label], MEASURES.index(cell.measure), cell.bin_start))
    return Contrast(study, column, animals, {cell: sides[cell] for cell in cells})


def _is_sliver(recording: Observation, row: _Row, bin_seconds: float | None) -> bool:
    """Less than half of the bin was scored, as at a recording's end; or of the recording, if that is shorter."""
    if not bin_seconds or row[SCORED] is None:
        return False
    return bool(row[SCORED] < min(bin_seconds, recording.scored_seconds or 0) / 2)


def _measures(animals: Animals, rows: Mapping[Observation, _Row], origin: float) -> dict[str, Side]:
    """Time and bouts are pooled within an animal; counts and latencies are the mean of its recordings."""
    values: dict[str, dict[Hashable, float]] = {measure: {} for measure in MEASURES}
    rows = {each: row for each, row in rows.items() if row["bouts"] is not None}
    lengths = {each: row["bin_end"] - origin for each, row in rows.items() if row["bin_end"] is not None}
    # One recording that broke off early would censor all the others, so it gives no latency.
    least = median(lengths.values()) / 2 if lengths else 0
    brief = {each for each, length in lengths.items() if length < least}
    watched = min((length for each, length in lengths.items() if each not in brief), default=math.inf)
    censored = set()
    for animal, recordings in animals.items():
        if not (own := [rows[each] for each in recordings if each in rows]):
            continue
        if all(row[SCORED] is not None for row in own) and (scored := sum(row[SCORED] for row in own)):
            values["share"][animal] = min(sum(row["seconds"] for row in own) / scored, 1)
        values["bouts"][animal] = (bouts := sum(row["bouts"] for row in own)) / len(own)
        if bouts:
            values["mean_bout_seconds"][animal] = (
                sum(row["bouts"] * (row["mean_bout_seconds"] or 0) for row in own) / bouts
            )
        latencies = [_latency(each, rows[each]) for each in recordings if each in rows and each not in brief]
        if (known := [min(each, watched) for each in latencies if each is not None]) and max(known) < math.inf:
            values["latency_seconds"][animal] = fmean(known)
            censored |= {animal} if min(known) >= watched else set()
    return {name: Side(own, frozenset(censored if name == "latency_seconds" else ())) for name, own in values.items()}


def _latency(recording: Observation, row: _Row) -> float | None:
    """Infinite if no bout came; None if the first may lie in time that nobody scored."""
    if row["latency_seconds"] is not None:
        return float(row["latency_seconds"])
    return None if row["bouts"] and recording.is_partly_scored else math.inf


def _checks_by_bin(
    study: Study, animals: Mapping[str, Animals], label: str, starts: np.ndarray
) -> dict[str, dict[Hashable, np.ndarray]]:
    """For each value and animal, (bins, 2, 2). Empty unless the checks were drawn over all of the recordings."""
    files = {(value, animal): scored_files(own) for value, each in animals.items() for animal, own in each.items()}
    checks = study.checks
    if not checks or label == UNKNOWN or not all(checks.draws_over(own) for own in files.values() if own):
        return {}
    return {
        value: {
            animal: count_checks(own, label, starts, checks.speaking_for(files[value, animal], label))
            for animal, own in each.items()
        }
        for value, each in animals.items()
    }
