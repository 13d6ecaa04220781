"""The video, or the part of it, that a search is to find more of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from actsure.analysis.search.ranking import overlap_seconds
from actsure.core.errors import ActsureError, VideoError, not_one_of
from actsure.core.recording import Recording
from actsure.core.settings.groups import SearchSettings
from actsure.features.arenas import arenas_in, individuals_in
from actsure.features.inputs import recording_at
from actsure.io.poses import recording_key
from actsure.io.tables.frame_rates import read_timing
from actsure.io.tables.subject_table import SubjectTable


@dataclass(frozen=True)
class Query:
    video: Recording
    start: float
    end: float

    def is_in(self, video: Recording) -> bool:
        return video.subject == self.video.subject and _is_same(video.name, self.video.name)

    def overlap_seconds(self, video: Recording, spans: np.ndarray) -> np.ndarray:
        """With each span of that video."""
        return overlap_seconds(spans, self.start, self.end) if self.is_in(video) else np.zeros(len(spans))


def query_of(
    video: str,
    searched: Sequence[str],
    table: SubjectTable | None,
    settings: SearchSettings,
    *,
    by_individual: bool = False,
) -> Query:
    seconds = read_timing(Path(video), settings).duration_seconds
    start, end = settings.like_span or (0, math.inf)
    if start > seconds - 1e-3:
        raise ActsureError(
            f"{video} lasts {seconds:.1f} s, and like_span starts at {start:g} s. Give seconds within it."
        )
    return Query(
        _arena(recording_at(video, settings), searched, table, settings.like_subject, by_individual),
        start,
        min(end, seconds),
    )


def _arena(
    video: Recording, searched: Sequence[str], table: SubjectTable | None, subject: str | None, by_individual: bool
) -> Recording:
    """A video from elsewhere is taken whole, unless a subject is named."""
    if subject and not table and not by_individual:
        raise ActsureError("like_subject names a row of the table of subjects. Set subjects too, or leave it out.")
    if not subject and not any(_is_same(video.name, other) for other in searched):
        return video
    [arenas] = individuals_in([video]) if by_individual else arenas_in([video], table)
    if isinstance(arenas, VideoError):
        raise arenas
    by_name = {arena.subject or "": arena for arena in arenas}
    if subject and subject not in by_name:
        raise not_one_of("subject", subject, by_name)
    if not subject and len(arenas) > 1:
        raise ActsureError(
            f"{video.name} has {len(arenas)} subjects. Set like_subject to one of: {', '.join(by_name)}."
        )
    return by_name[subject] if subject else arenas[0]


def _is_same(video: str, other: str) -> bool:
    return recording_key(video) == recording_key(other)
