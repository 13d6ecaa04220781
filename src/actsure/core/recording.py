"""A recording, and the facts about it. It is built at the edge, and all that lies below takes it in place of a path."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from actsure.core.settings.groups import Rates

SLACK_SECONDS = 1.0  # by which two players may disagree on a file's length


@dataclass(frozen=True)
class Layout:
    """How a .npy file holds its sequence."""

    rows_per_second: float = 1.0
    transposed: bool = False  # (width, steps)


@dataclass(frozen=True)
class Interval:
    start_seconds: float
    end_seconds: float
    label: str | None  # None: marked as none of the known actions
    source: str = field(default="", compare=False, repr=False)
    reviewed: bool = field(default=False, repr=False)
    split: str | None = field(default=None, compare=False, repr=False)
    subject: str | None = None

    @property
    def file(self) -> Path | None:
        """That of its source, such as "events.tsv, row 3"."""
        return file_of(self.source)


def file_of(source: str) -> Path | None:
    return Path(found[0]) if (found := re.match(r".*?\.\w+(?=, |$)", source, re.DOTALL)) else None


@dataclass(frozen=True)
class Part:
    """A file's place in a recording of several files."""

    of: str  # the recording's name
    start_seconds: float | None  # on the recording's clock; None if an earlier file's length is not known
    seconds: float | None = None  # the length that the next file's start rests on


@dataclass(frozen=True)
class Recording:
    """One video, whose file may be missing. If it has intervals, `labels` holds their distinct labels."""

    video: Path
    labels: tuple[str, ...] = ()
    group: str | None = None
    intervals: tuple[Interval, ...] = ()
    unknown: bool = False  # none of the known actions, whatever `labels` holds
    steps: tuple[Interval, ...] = ()  # the parts of what `labels` names as a whole
    layout: Layout | None = None  # of a .npy file
    duration_seconds: float | None = None  # where the format states the video's length
    splits: tuple[str, ...] = field(default=(), compare=False, repr=False)  # those of DATA that list it
    # With the setting subjects, an example is one subject's arena in the video.
    subject: str | None = None
    region: tuple[float, float, float, float] | None = None
    # Every subject that DATA names in the video, also those with no interval.
    subjects: tuple[str, ...] = field(default=(), compare=False, repr=False)
    frame_rate: float | None = None  # of a video that states none
    given_as: str = field(default="", compare=False, repr=False)  # how a caller wrote its name, if not as `video`
    # The spans that somebody scored, in which time with no annotation is background; None if that is all of it.
    # An annotation's own time always counts as scored.
    scored: tuple[tuple[float, float], ...] | None = None
    part: Part | None = None
    # What a summary uses: a span of this file, and the moment that it counts from, on the whole recording's clock.
    span_seconds: tuple[float, float] = (0.0, math.inf)
    zero_seconds: float | None = None
    about: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)  # by column, in lower case
    is_annotated: bool = field(default=False, compare=False, repr=False)  # somebody watched it outside `review`

    @property
    def name(self) -> str:
        return self.given_as or str(self.video)

    @property
    def is_all_scored(self) -> bool:
        return self.scored is None

    def scored_at(self, seconds: np.ndarray) -> np.ndarray:
        """Whether each moment lies in a scored span."""
        if self.scored is None:
            return np.ones(len(seconds), dtype=bool)
        starts, ends = np.sort(np.reshape(self.scored, (-1, 2)), axis=0).T
        return np.asarray(starts.searchsorted(seconds, "right") > ends.searchsorted(seconds, "right"))

    def with_rates(self, rates: Rates) -> Self:
        """They fill in what it does not know yet."""
        layout = self.layout or Layout(rates.rows_per_second, rates.transposed)
        return replace(self, layout=layout, frame_rate=self.frame_rate or rates.frame_rate)

    @property
    def reviewed(self) -> bool:
        """All that is known of this recording comes from `review`, so its other time is not background."""
        return not self.is_annotated and bool(self.intervals) and all(interval.reviewed for interval in self.intervals)

    def cite(self, fault: object) -> str:
        """A recording's fault, after the first row that annotates it."""
        return f"{self.intervals[0].source}: {fault}" if self.intervals and self.intervals[0].source else str(fault)
