"""Extractors' arrays from the store, which is filled, here or on a cluster, with whatever it lacks."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

from actsure.core.errors import VideoError
from actsure.core.files import arrays_hash
from actsure.core.recording import Recording
from actsure.core.settings.groups import RunSettings
from actsure.core.store import Key, Store
from actsure.extractors.base import Arrays, Extractor
from actsure.extractors.windows import Plan, Sliding
from actsure.features.extraction import Request, Turns, extract
from actsure.features.following import Arena, Following
from actsure.features.inputs import Upload, content_finder
from actsure.io.sequences import is_sequence

if TYPE_CHECKING:
    from actsure.features.cluster import Cluster


@dataclass(frozen=True)
class Job:
    """A video, and where each extractor's arrays of it are stored."""

    video: Recording
    keys: Sequence[Key] = ()
    error: VideoError | None = None
    arena: Arena | None = None


class StoredArrays:
    def __init__(self, extractors: Sequence[Extractor], settings: RunSettings) -> None:
        self.extractors, self.settings, self._store = extractors, settings, Store(settings.cache)

    @property
    def precision(self) -> str:
        return self._cluster.precisions[0] if self.settings.cluster else self.extractors[0].precision

    def jobs(
        self, videos: Sequence[Recording], arenas: Sequence[Arena | None], request: Request, *, scores_labels: bool
    ) -> Iterator[Job]:
        """In the caller's thread, which also downloads whatever the first video that is not stored needs."""
        fetched, is_ready, is_announced, content_of = {}, False, False, content_finder()
        if self.settings.cluster and self.extractors:
            fetched = self._cluster.fetch(videos, arenas, request, self._keys)
        for index, (video, arena) in enumerate(zip(videos, arenas, strict=True)):
            if is_sequence(video.video) or not self.extractors:
                yield Job(video)
                continue
            try:
                if isinstance(keys := fetched.get(index), VideoError):
                    raise keys
                precisions = (each.precision for each in self.extractors)
                keys = keys or self._keys(video, content_of(video), arena, request, [*precisions])
            except VideoError as error:
                yield Job(video, error=error)
                continue
            if isinstance(video, Upload):  # its service has said the cost, and downloaded, once for all
                yield Job(video, keys, arena=arena)
                continue
            lacking = [each for each, key in zip(self.extractors, keys, strict=True) if not self._store.holds(key, 0)]
            if not is_announced and any(extractor.is_costly for extractor in lacking):
                from actsure.features.cost import announce_cost  # with torch

                announce_cost(lacking, len(videos) - index, request.plan)
                is_announced = True
            if not is_ready and (scores_labels or lacking):
                for extractor in self.extractors:
                    extractor.download()
                is_ready = True
            yield Job(video, keys, arena=arena)

    def _keys(
        self, video: Recording, content: str | None, arena: Arena | None, request: Request, precisions: Sequence[str]
    ) -> list[Key]:
        shared: dict[str, Any] = {"region": request.region, "frame_rate": video.frame_rate}
        shared |= {"arena": arena.key if isinstance(arena, Following) else arena} if arena else {}
        return [
            Key(content, identity | shared | _plans(extractor.plan(request.plan), request.plan) | {"precision": each})
            for extractor, identity, each in zip(self.extractors, self.identities, precisions, strict=True)
        ]

    @cached_property
    def identities(self) -> list[dict[str, Any]]:
        return [{"extractor": e.kind, "config": e.config, "weights": arrays_hash(e.weights)} for e in self.extractors]

    @cached_property
    def _cluster(self) -> "Cluster":
        from actsure.features.cluster import Cluster

        return Cluster(self.extractors, self.settings, self._store)

    def chunks(self, jobs: Sequence[Job], request: Request, turns: Turns) -> Generator[list[Arrays], None, None]:
        """An extractor runs from the first chunk that the store lacks of it. Other arenas join in, if it keeps them."""
        job, *others = jobs if jobs[0].keys[0].content and not self._store.has_failed else jobs[:1]
        running: list[int] = []
        damaged_frames: list[int] = []
        with ExitStack() as decoding:
            for index in count():
                entries = {k: self._store.get(key, index) for k, key in enumerate(job.keys) if k not in running}
                if missing := [k for k, entry in entries.items() if entry is None]:
                    decoding.close()
                    running += missing
                    tasks = [(job, k) for k in running] + [
                        (other, k)
                        for other in others
                        for k, key in enumerate(other.keys)
                        if other.arena != job.arena and not self._store.holds(key, index)
                    ]
                    wanted = [(self.extractors[k], owner.arena) for owner, k in tasks]
                    extraction = extract(job.video, wanted, request, turns, index, damaged_frames)
                    decoding.enter_context(closing(extraction))
                for (owner, k), arrays in zip(tasks, next(extraction), strict=True) if running else ():
                    self._store.put(owner.keys[k], index, arrays)
                    if owner is job:
                        entries[k] = arrays
                chunk = [entry for _, entry in sorted(entries.items()) if entry]
                yield chunk
                if chunk[0]["last"]:
                    return
                damaged_frames = [number for entry in chunk for number in entry["damaged_frames"].tolist()]


def _plans(own: Plan, wanted: Plan) -> dict[str, Any]:
    """An extractor's own windows are stored in the chunks of the wanted plan. All timelines have the same chunks."""
    is_chunked_alike = own == wanted or type(own) is type(wanted) is Sliding
    return {"plan": own.model_dump()} | ({} if is_chunked_alike else {"chunks": wanted.model_dump()})
