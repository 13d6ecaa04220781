"""The recordings, second by second."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from actsure.backbones.framing import Box
from actsure.core.recording import Recording
from actsure.core.settings.groups import Rates
from actsure.review.project import Annotation


@dataclass(frozen=True)
class Track:
    """One subject of one recording; or its whole picture."""

    recording: int
    video: Path
    subject: str | None
    region: Box | None

    def as_recording(self, rates: Rates) -> Recording:
        return Recording(self.video, subject=self.subject, region=self.region).with_rates(rates)


@dataclass(frozen=True)
class Moments:
    """A row for each moment, by track and then by time."""

    tracks: tuple[Track, ...]
    track: np.ndarray  # (moments,): its place in `tracks`
    spans: np.ndarray  # (moments, 2), in seconds
    vectors: np.ndarray  # float32 (moments, width), of unit length
    unseen: np.ndarray | bool = False  # (moments,): the pose file does not show the subject

    @staticmethod
    def join(tracks: Sequence[Track], spans: Sequence[np.ndarray], rows: Sequence[np.ndarray]) -> "Moments":
        if not tracks:
            return Moments((), np.empty(0, int), np.empty((0, 2)), np.empty((0, 1), np.float32))
        track = np.repeat(np.arange(len(tracks)), [len(own) for own in spans])
        return Moments(tuple(tracks), track, np.concatenate(spans), np.concatenate(rows))

    def __len__(self) -> int:
        return len(self.track)

    def rows_of(self, track: int) -> slice:
        return slice(*np.searchsorted(self.track, [track, track + 1]).tolist())

    def describe(self, first: int, last: int | None = None) -> dict[str, object]:
        """As the routes give a moment; with `last`, the stretch up to the end of that one."""
        track, end = self.tracks[self.track[first]], float(self.spans[first if last is None else last, 1])
        return {
            "recording": track.recording,
            "subject": track.subject,
            "start": float(self.spans[first, 0]),
            "end": end,
        }

    def decided(self, decisions: Iterable[Annotation]) -> np.ndarray:
        """bool (moments,): whether a moment's middle lies in a bout, or in a fully labelled stretch.

        One that is not seen counts too, since there is nothing to decide.
        """
        by_track, mask = defaultdict(list), np.zeros(len(self), dtype=bool)
        for decision in decisions:
            by_track[decision.recording, decision.subject].append((decision.start, decision.end))
        for number, track in enumerate(self.tracks):
            own = self.rows_of(number)
            spans = by_track[track.recording, track.subject]
            for first, stop in np.searchsorted(self.spans[own].mean(axis=1), spans).tolist():
                mask[own][first:stop] = True
        return mask | self.unseen
