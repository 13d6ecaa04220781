"""What a model answers."""

import math
import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

# The class of time that nobody annotated. No action has an empty name.
BACKGROUND = ""
# Whole groups, whole recordings, or blocks of time within recordings.
HeldOutBy = Literal["group", "recording", "time"]
# The remark on a timeline that is no fair test.
TRAINED_ON = (
    "The model was trained on this recording, so it scores it better than others. "
    "`actsure train --timelines FILE.csv` scores it as if it were new."
)


@dataclass(frozen=True)
class Candidate:
    """A known class and its probability."""

    label: str
    probability: float


@dataclass(frozen=True)
class Uncertainty:
    """In nats; total = aleatoric + epistemic. A part that the method cannot give is None."""

    total: float | None = None
    aleatoric: float | None = None
    epistemic: float | None = None


@dataclass(frozen=True)
class Segment:
    """A stretch of a video, in seconds. An unknown one has no label."""

    video: str
    start: float
    end: float
    label: str | None
    unknown: bool
    confidence: float
    novelty: float
    subject: str | None = None


@dataclass(frozen=True)
class Event:
    """The `start` or the `end` of a segment in a stream, or a `gap` in the stream. Times are in seconds.

    A start has no `end` yet. Nor has a gap that lasted until the watching was stopped.
    """

    event: str
    video: str
    start: float
    end: float | None
    label: str | None = None
    unknown: bool = False
    confidence: float | None = None
    novelty: float | None = None
    subject: str | None = None


@dataclass(frozen=True)
class Origin:
    """What made a timeline, so that the work can be repeated. What is not known is empty."""

    model: str = ""  # its folder's name
    model_checksum: str = ""
    actsure_version: str = ""
    video_checksum: str = ""
    settings: str = ""  # those that change the answer

    def number(self, setting: str) -> float | None:
        found = re.search(rf"\b{setting}=([0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?)", self.settings)
        return float(found[1]) if found else None


@dataclass(frozen=True)
class Timeline(Sequence[Segment]):
    """The segments of one video, by start. Background is time with no segment, and segments may overlap."""

    video: str
    duration_seconds: float
    segments: tuple[Segment, ...]
    damage: str | None = None  # why part of the video could not be read
    novelty_curve: tuple[tuple[float, float], ...] = field(default=(), repr=False)  # each window's middle and novelty
    threshold: float | None = None  # the novelty above which a window is unknown
    # With the setting step_probabilities: each class's, at the times of the novelty curve. Background's name is empty.
    probabilities: dict[str, tuple[float, ...]] | None = field(default=None, repr=False)
    subject: str | None = None
    region: tuple[float, float, float, float] | None = None  # the subject's
    # With the setting subjects: each one's timeline, which has its curves. `segments` then holds everyone's.
    subjects: tuple["Timeline", ...] = field(default=(), repr=False)
    classes: tuple[str, ...] = field(default=(), repr=False)  # all that were looked for
    remarks: tuple[str, ...] = ()  # sentences that whoever uses this result should read; they do not name the video
    origin: Origin = field(default=Origin(), repr=False, compare=False)
    # The spans in which a pose file does not show the subject. They are neither background nor an action.
    unseen: tuple[tuple[float, float], ...] = field(default=(), repr=False)

    def without(self, unseen: Sequence[tuple[float, float]]) -> "Timeline":
        """With those spans, which are in order, cut out of its segments."""
        if not unseen:
            return self
        edges = [0.0, *(time for span in unseen for time in span), math.inf]
        segments = []
        for each in self.segments:
            for first in range(bisect(edges, each.start) - 1 & ~1, bisect(edges, each.end), 2):
                if (start := max(each.start, edges[first])) < (end := min(each.end, edges[first + 1])):
                    segments.append(replace(each, start=start, end=end))
        return replace(self, segments=tuple(sorted(segments, key=lambda each: each.start)), unseen=tuple(unseen))

    def by_subject(self) -> tuple["Timeline", ...]:
        return self.subjects or (self,)

    def with_facts(self, **facts: Any) -> "Timeline":
        """Sets fields that are about the whole video, on each subject's timeline too."""
        return replace(self, subjects=tuple(replace(each, **facts) for each in self.subjects), **facts)

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, index: Any) -> Any:
        return self.segments[index]


@dataclass(frozen=True)
class Prediction:
    """The answer for one video.

    `label` is None and `labels` empty when `unknown` is true. `top` ranks the known classes either way,
    and `confidence` is the first one's probability. A higher `novelty` always means less familiar.
    `steps` holds the steps found, where the model looks for them. Of the answers for known actions that are
    `sure`, on average at most the setting error_rate are wrong; it is None where the model can promise nothing.
    """

    video: str
    label: str | None
    labels: tuple[str, ...]
    unknown: bool
    confidence: float
    novelty: float
    top: tuple[Candidate, ...]
    uncertainty: Uncertainty = Uncertainty()
    steps: tuple[Segment, ...] = ()
    subject: str | None = None
    sure: bool | None = None


def prediction_record(answer: Prediction) -> dict[str, Any]:
    """Its JSON form, in which `steps` and `subject` appear only where there are any."""
    return {name: value for name, value in asdict(answer).items() if name not in ("steps", "subject") or value}


@dataclass(frozen=True)
class Failure:
    """A video that was not scored, and why."""

    video: str
    error: str


@dataclass(frozen=True)
class ClassScores:
    """One known class. `precision` and `recall` are shares of time.

    Where it is often found in time that nobody scored, between annotated bouts, all that counts false alarms is None.
    """

    true_seconds: float
    predicted_seconds: float | None
    true_segments: int
    predicted_segments: int | None
    precision: float | None
    recall: float | None
    average_precision: float | None
    f1_10: float | None
    f1_25: float | None
    f1_50: float | None
    kappa: float | None = None


HELD_OUT_RATES = ("frame_accuracy", "mean_class_f1", "f1_50", "known_rejected")


@dataclass(frozen=True)
class HeldOutTimelines:
    """The decoded timelines of the recordings that training held out, scored as `evaluate` does."""

    seconds: float
    frame_accuracy: float | None
    mean_class_f1: float | None
    f1_50: float | None
    known_rejected: float | None
    per_class: dict[str, ClassScores]
    held_out_by: HeldOutBy | None = None
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)  # of each rate, among groups or recordings


@dataclass(frozen=True)
class HiddenAction:
    """How an action's held-out moments fared with a small model that lacked it, before decoding."""

    auroc: float
    caught: float  # the share whose novelty is past that of all but the reject rate of known moments


@dataclass(frozen=True)
class Arenas:
    """The pictures of a model's training videos were divided among subjects."""

    regions: dict[str, tuple[float, float, float, float]]  # by subject; empty if they differed between videos
    aspect_ratios: tuple[float, ...]  # of those pictures


@dataclass(frozen=True)
class TrainingSummary:
    """What a model was trained on, and how it did on groups that it had not seen."""

    videos: int
    groups: int
    folds: int
    recordings: bool  # whether it learnt from timed annotations, so that the answers below are for windows
    held_out: int  # the number of held-out answers behind the figures below
    reject_rate: float | None  # the rate that is promised; None where none is
    accuracy: float | None
    class_accuracy: dict[str, float]
    failed: dict[str, str]  # the videos left out, each with its cause
    choice: str | None = None  # what the method chose, and why
    duplicates: tuple[tuple[str, str], ...] = ()  # pairs of videos that look the same
    disputed: tuple[tuple[str, str, str], ...] = ()  # a video, its label, and what held-out answers call it
    timelines: HeldOutTimelines | None = None
    reject_interval: tuple[float, float] | None = None  # 95%, for the share of 100 new known videos that it rejects
    error_rate: float | None = None  # that of sure answers; None where none is promised
    sure_share: float | None = None  # of the held-out answers
    update: str | None = None  # for a model that was made from another: what was kept, and what was fitted anew
    arenas: Arenas | None = None
    command: str | None = None  # that repeats the training
    checksums: dict[str, str] = field(default_factory=dict, repr=False)  # SHA-256 of each video and table, by its path
    ungrouped: int | None = None  # the videos that were given no group; None where that was not recorded
    hidden: dict[str, HiddenAction] = field(default_factory=dict)  # what to expect of a new action, by its own
    labelled_seconds: float | None = None  # of recordings, that it learnt from; background counts


def describe_ungrouped(ungrouped: int, videos: int) -> str:
    part = f" for {ungrouped:,} of the {videos:,} videos" * (ungrouped < videos)
    return (
        f"No groups were given{part}. "
        "If several videos show one person or animal, expect less than these figures for a new one: "
        "list the videos in a table with a group column."
    )
