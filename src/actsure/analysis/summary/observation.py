"""What a summary counts, and how other tables name it."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from actsure.core.bouts import Bouts
from actsure.core.names import fold, keyword
from actsure.core.recording import Part
from actsure.core.results import Origin

_NAMED = 20
_ALWAYS = Bouts([(0, math.inf)])


@dataclass(eq=False)
class Observation:
    """One subject in one recording, or in one file of it."""

    video: Path
    subject: str | None
    bouts: dict[str, Bouts]  # by label, as `written_label` writes it
    seconds: float | None = None  # the video's length, where it is known
    name: str = ""  # the video, as the summary shows it
    about: dict[str, str] = field(default_factory=dict)  # further columns, by their names in lower case
    group: str | None = None  # as the user gave it; that of `about` may be worked out from the subjects
    from_model: bool = False  # it is a model's timeline, whose length is that of what the model read
    limits: Bouts | None = None  # the time that was scored, unless that is all of it
    is_sampled: bool = False  # only its annotations' own time was scored
    span_seconds: tuple[float, float] = (0.0, math.inf)  # that is summarised
    zero_seconds: float | None = None  # without it, times count from the span's start
    part: Part | None = None
    files: tuple["Observation", ...] = ()  # those that it was joined from
    # As its timeline states them:
    origin: Origin = field(default_factory=Origin)
    classes: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} ({self.subject})" if self.subject else self.name

    @property
    def last_seconds(self) -> float:
        return max((float(bouts.ends.max()) for bouts in self.bouts.values() if bouts), default=0.0)

    @property
    def scored(self) -> Bouts | None:
        """None if that rests on a length that is not known."""
        scored = (_ALWAYS if self.limits is None else self.limits).within(self.span_seconds[0], self.end_seconds)
        return scored if np.isfinite(scored.ends).all() else None

    @property
    def scored_seconds(self) -> float | None:
        return None if (scored := self.scored) is None else scored.seconds

    @property
    def is_partly_scored(self) -> bool:
        return (scored := self.scored_seconds) is not None and scored < (self.seconds or math.inf) - 1e-3

    @property
    def end_seconds(self) -> float:
        """Of what is summarised; infinite if it is not known."""
        return min(self.seconds or math.inf, self.span_seconds[1])

    @property
    def zero(self) -> float:
        return self.span_seconds[0] if self.zero_seconds is None else self.zero_seconds

    @property
    def offset_seconds(self) -> float:
        """Where its file starts in its recording."""
        return (self.part and self.part.start_seconds) or 0.0

    def value(self, column: str) -> str | None:
        return {"video": self.name, "subject": self.subject}.get(column) or self.about.get(column) or None


def scored_files(recordings: Iterable[Observation]) -> list[Observation]:
    """Checks name a file, and lie in its scored time."""
    return [file for each in recordings for file in each.files or [each] if file.scored_seconds != 0]


def look_alikes(names: Iterable[str]) -> list[str]:
    """For a message: each set of names that differ only in case, spacing, wide letters or a final full stop."""
    spellings = defaultdict(set)
    for name in names:
        spellings[fold(keyword(name).rstrip("."))].add(name)
    return sorted(" and ".join(map(repr, sorted(alike))) for alike in spellings.values() if len(alike) > 1)


def named(things: Iterable[object]) -> str:
    """For a message: the first of them, and how many more there are."""
    names = iter(dict.fromkeys(map(str, things)))
    shown, rest = ", ".join(islice(names, _NAMED)), sum(1 for _ in names)
    return f"{shown} and {rest:,} more" if rest else shown
