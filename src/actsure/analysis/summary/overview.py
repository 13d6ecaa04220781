"""What a figure shows: each animal's values over its whole time, and their course over the bins."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from actsure.analysis.summary.animals import Animals
from actsure.analysis.summary.budget import bin_count
from actsure.analysis.summary.contrast import MAX_VALUES, Cell, Contrast, measured
from actsure.analysis.summary.differences import Side
from actsure.analysis.summary.study import Study, group_name
from actsure.core.names import keyword

MAX_LABELS, MAX_BINS = 12, 500
_MAX_ROWS = 500_000
_ALL = "all"


@dataclass(frozen=True)
class Overview:
    study: Study
    tested: Contrast | None = None

    @cached_property
    def labels(self) -> list[str]:
        return self.study.longest_labels(MAX_LABELS)

    @cached_property
    def animals(self) -> dict[str, Animals]:
        """With no contrast, under each group of `by`; or all together, where that makes too many."""
        if self.tested:
            return self.tested.animals
        identities, columns = self.study.identities, [*map(keyword, self.study.shared_columns)]
        found = identities.by(lambda each: group_name(tuple(map(each.value, columns))) if columns else _ALL)
        return found if len(found) <= MAX_VALUES else identities.by(lambda _: _ALL)

    @cached_property
    def whole(self) -> Contrast:
        if self.tested and not self.study.bin_seconds:
            return self.tested
        return measured(replace(self.study, labels=self.labels, bin_seconds=None), "", self.animals)

    @cached_property
    def course(self) -> Contrast | None:
        """None with one bin, or too many to draw."""
        count = bin_count(self.study.recordings, self.study.bin_seconds)
        if not 1 < count <= MAX_BINS or not 0 < count * len(self.labels) * len(self.study.recordings) <= _MAX_ROWS:
            return None
        return self.tested or measured(replace(self.study, labels=self.labels), "", self.animals)

    @cached_property
    def p_values(self) -> dict[Cell, float | None]:
        """Adjusted. There are none unless two values are tested."""
        if not self.tested or len(self.animals) != 2:
            return {}
        cells = (cell for cell, _, _ in self.tested.differences)
        return {cell: row["p_adjusted"] for cell, row in zip(cells, self.tested.rows(), strict=True)}

    def omissions(self) -> Iterator[str]:
        if (count := len(self.study.labels)) > len(self.labels):
            yield f"The figure has the {len(self.labels)} longest of {count:,} actions. Pick others with --classes."
        if self.study.shared_columns and not self.tested and len(self.study.groups()) > 1 and [*self.animals] == [_ALL]:
            yield f"The figure pools all the animals, since it holds at most {MAX_VALUES} groups."
        if not self.course and bin_count(self.study.recordings, self.study.bin_seconds) > 1:
            yield "There are too many bins to draw the course over time. Give --bin-seconds a larger value."

    def totals(self, label: str) -> dict[Cell, dict[str, Side]]:
        return {cell: self._as_tested(sides) for cell, sides in self.whole.sides.items() if cell.label == label}

    def over_time(self, label: str) -> dict[Cell, dict[str, Side]]:
        """Shares."""
        assert self.course
        cells = self.course.sides.items()
        return {cell: self._as_tested(sides) for cell, sides in cells if (cell.label, cell.measure) == (label, "share")}

    def _as_tested(self, sides: dict[str, Side]) -> dict[str, Side]:
        """A paired test leaves out the animals that lack either value."""
        if not self.tested or len(sides) != 2 or not self.tested.is_paired(*sides):
            return sides
        a, b = sides.values()
        return {value: side.only([each for each in a.values if each in b.values]) for value, side in sides.items()}
