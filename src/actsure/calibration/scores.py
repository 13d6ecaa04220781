"""What a method says, before and after calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class RawScores:
    logits: np.ndarray  # (samples, classes)
    novelty: dict[str, np.ndarray]  # named scores, (samples,) each: higher is less familiar
    epistemic: np.ndarray | None = None  # (samples,), in nats
    member_outputs: dict[str, np.ndarray] = field(default_factory=dict)  # their parts: (samples, ..., classes)

    def __len__(self) -> int:
        return len(self.logits)

    def __getitem__(self, rows: np.ndarray | slice) -> "RawScores":
        return RawScores(
            self.logits[rows],
            {name: each[rows] for name, each in self.novelty.items()},
            None if self.epistemic is None else self.epistemic[rows],
            {name: each[rows] for name, each in self.member_outputs.items()},
        )

    @staticmethod
    def join(batches: Sequence["RawScores"]) -> "RawScores":
        def by_name(tables: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
            return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}

        epistemic = [batch.epistemic for batch in batches if batch.epistemic is not None]
        return RawScores(
            np.concatenate([batch.logits for batch in batches]),
            by_name([batch.novelty for batch in batches]),
            np.concatenate(epistemic) if epistemic else None,
            by_name([batch.member_outputs for batch in batches]),
        )


@dataclass(frozen=True)
class CalibratedScores:
    probabilities: np.ndarray  # (samples, classes)
    chosen: np.ndarray  # bool (samples, classes), whether or not the sample is unknown
    novelty: np.ndarray  # (samples,)
    excess: np.ndarray  # how far novelty lies past the threshold, in units of its held-out spread
    entropy: np.ndarray | None = None  # (samples,), in nats
    epistemic: np.ndarray | None = None
    sure: np.ndarray | None = None  # bool (samples,); None where nothing can be promised

    @property
    def certainty(self) -> np.ndarray:
        """The probability of the most doubtful choice to name a class or not: with one label, the confidence."""
        return np.where(self.chosen, self.probabilities, 1 - self.probabilities).min(axis=1)

    @property
    def unknown(self) -> np.ndarray:
        return self.excess > 0


@dataclass(frozen=True)
class StepScores:
    """What is kept of each of a recording's consecutive windows: a few numbers."""

    spans: np.ndarray  # (steps, 2)
    probabilities: np.ndarray  # (steps, classes)
    novelty: np.ndarray  # (steps,)
    excess: np.ndarray  # (steps,): above 0 is unknown
    cuts: np.ndarray  # (steps,): the time at which the picture changes abruptly, or NaN

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, steps: Any) -> "StepScores":
        return StepScores(*(array[steps] for array in vars(self).values()))

    @staticmethod
    def join(stretches: Sequence["StepScores"]) -> "StepScores":
        return StepScores(*map(np.concatenate, zip(*(vars(each).values() for each in stretches), strict=True)))
