"""One subject cannot do one behaviour twice at once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from actsure.review.decisions import Decision
from actsure.review.project import Annotation


def overlapping(annotations: Iterable[Annotation]) -> Iterator[tuple[Annotation, Annotation]]:
    """Each pair of one subject's bouts that share some time, whatever their behaviours."""
    running: dict[tuple[int, str | None], list[Annotation]] = defaultdict(list)
    for bout in sorted((each for each in annotations if each.label), key=lambda each: each.start):
        earlier = running[bout.recording, bout.subject]
        earlier[:] = [each for each in earlier if each.end > bout.start]
        yield from ((each, bout) for each in earlier)
        earlier.append(bout)


def joined(made: Sequence[Decision], track_of: Callable[[Decision, str], Hashable | None]) -> list[Decision]:
    """Bouts of one behaviour and track that overlap become one, in the first one's row. No track: it is left alone."""
    bouts: dict[tuple[Hashable, str], list[tuple[float, float, int]]] = defaultdict(list)
    for number, row in enumerate(made):
        for label in row.labels:
            if row.span and (track := track_of(row, label)) is not None:
                bouts[track, label].append((*row.span, number))
    taken: dict[int, set[str]] = defaultdict(set)
    grown: dict[int, list[Decision]] = defaultdict(list)
    for (_, label), own in bouts.items():
        runs: list[tuple[float, float, list[int]]] = []
        for start, end, number in sorted(own):
            numbers = [number]
            if runs and start < runs[-1][1]:
                start, last, numbers = runs.pop()
                end = max(end, last)
                numbers.append(number)
            runs.append((start, end, numbers))
        for start, end, numbers in runs:
            if len(numbers) > 1:
                grown[numbers[0]].append(replace(made[numbers[0]], span=(start, end), labels=(label,)))
                for number in numbers:
                    taken[number].add(label)
    rows = []
    for number, row in enumerate(made):
        if number not in taken:
            rows.append(row)
        elif left := tuple(label for label in row.labels if label not in taken[number]):
            rows.append(replace(row, labels=left))
        rows += grown.get(number, ())
    return [*dict.fromkeys(rows)]
