"""What a format lists (entries), and what the rest of the package gets (a dataset)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from actsure.core.recording import Layout, Part, Recording


@dataclass(frozen=True, slots=True)
class Entry:
    """One row or file of DATA, as listed. With no label and not unknown, it lists a video of background."""

    source: str  # the file and row, for messages
    video: Path | None  # None only with a fault
    label: str | None
    group: str | None = None
    split: str | None = None
    unknown: bool = False
    span_seconds: tuple[float, float] | None = None
    fault: str | None = None  # why it is left out; it is still counted
    benchmark: str | None = None  # whose official list it is from
    step: str | None = None  # if given, the span is this step's, and `label` is the whole video's
    layout: Layout | None = None
    duration_seconds: float | None = None
    continues: bool = False  # the rest of an interval that began in the video before, so it is not counted again
    reviewed: bool = False  # a decision of `review`
    subject: str | None = None
    scored: tuple[float, float] | None = None  # the span of the video that its observation was limited to
    unseen: tuple[float, float] | None = None  # a span in which, by a saved timeline, the subject is not seen
    part: Part | None = None
    copy_of: tuple[str, ...] = ()  # the names of the files whose annotations of this video its table replaces

    @property
    def only_lists(self) -> bool:
        """Whether it names a recording or a subject, and no action."""
        return not (self.label or self.unknown or self.span_seconds or self.fault)

    @property
    def file(self) -> str:
        return self.source.rpartition(", row ")[0]


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    problems: list[str]
    # Of a table of labels: the columns that were read, in lower case, by what they hold.
    columns: Mapping[str, str] = field(default_factory=dict)
    is_complete: bool = False

    @property
    def complete_videos(self) -> set[Path | None]:
        """Those whose format says what every moment is."""
        return {entry.video for entry in self.entries if self.is_complete or entry.benchmark}


@dataclass(frozen=True)
class Counts:
    """What DATA lists, before anything is clipped or left out."""

    videos: int
    classes: int
    intervals: int


@dataclass(frozen=True)
class Dataset:
    examples: tuple[Recording, ...]
    problems: tuple[str, ...]
    counts: Counts
    doubtful: tuple[Recording, ...] = ()  # nothing says whether their time with no annotation was scored

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({label for example in self.examples for label in example.labels}))
