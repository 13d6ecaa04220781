"""The recordings that a row of a table about them means."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from actsure.core.names import fold
from actsure.io.locate import VideoIndex
from actsure.io.poses import recording_key


class _Named(Protocol):
    @property
    def video(self) -> Path: ...
    @property
    def subject(self) -> str | None: ...
    @property
    def name(self) -> str: ...


R = TypeVar("R", bound=_Named)


class Finder(Generic[R]):
    def __init__(self, recordings: Sequence[R], table: Path) -> None:
        self._folder = table.parent
        self._by_video: dict[Path, list[R]] = defaultdict(list)
        for recording in recordings:
            self._by_video[recording.video].append(recording)
        self._by_name = {recording.name: recording.video for recording in recordings}
        self._by_target = {recording_key(video): video for video in self._by_video}
        self._index = VideoIndex(self._by_video)
        self._sole_subjects: dict[Path, str] = {}

    def video(self, name: str) -> Path | None:
        """By its name in the summary, its path from the table, or its path's end. ValueError if that is ambiguous."""
        if video := self._by_name.get(name) or self._by_target.get(recording_key(self._folder / name)):
            return video
        found = sorted(self._index.find(name))
        if len(found) > 1:
            raise ValueError(f"{name} could be {found[0]} or {found[1]}. Write more of its path")
        return found[0] if found else None

    def recordings(self, video: Path, subject: str) -> list[R]:
        """All of the video's, if no subject is given. A video with no subjects can stand for one, but not for two."""
        own = self._by_video[video]
        if not subject:
            return own
        if [each.subject for each in own] == [None]:
            return own if self._sole_subjects.setdefault(video, fold(subject)) == fold(subject) else []
        exact = [each for each in own if each.subject == subject]
        return exact or [each for each in own if each.subject and fold(each.subject) == fold(subject)]
