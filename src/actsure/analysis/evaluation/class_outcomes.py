"""How the videos of each known class were answered. Unlike in `class_accuracy`, "unknown" is not right."""

from dataclasses import dataclass

from actsure.analysis.evaluation.scores import Confusion


@dataclass(frozen=True)
class ClassOutcome:
    """Each of a class's videos is right, rejected or misnamed."""

    label: str
    videos: int
    right: int
    rejected: int

    @property
    def misnamed(self) -> int:
        return self.videos - self.right - self.rejected


def class_outcomes(confusion: Confusion) -> list[ClassOutcome]:
    """For the classes that have videos, weakest first."""
    outcomes = [
        ClassOutcome(label, sum(counts), counts[k], counts[-1])
        for k, (label, counts) in enumerate(zip(confusion.columns, confusion.counts, strict=False))
        if label is not None and any(counts)
    ]
    return sorted(outcomes, key=lambda each: (each.right / each.videos, -each.videos))
