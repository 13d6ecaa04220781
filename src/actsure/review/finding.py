"""The editor's routes that find undecided moments: groups of alike ones, more like one, and those that fit words."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from itertools import islice

import numpy as np
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, ConfigDict

from actsure.analysis.discovery.clusters import find_clusters
from actsure.analysis.search.likeness import likeness
from actsure.analysis.search.ranking import JOIN_SHARE, Stretch, best_stretches, overlap_seconds
from actsure.analysis.search.reading import checked_words
from actsure.core.errors import ActsureError
from actsure.core.settings.groups import SearchSettings
from actsure.review.library import Library, all_tracks, tracks_of
from actsure.review.moments import Moments, Track
from actsure.review.project import Project
from actsure.review.word_search import WordSearch

_RESULTS, _SHOWN_OF_A_GROUP = 24, 8
_WAIT_SECONDS = 0.5  # for words, before the answer is "pending"

Answer = dict[str, object]


class _Moment(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    recording: int
    subject: str | None = None
    start: float
    end: float


class _Words(BaseModel):
    text: str


def finding_routes(project: Project, library: Library, signs_of: Callable[[Moments], np.ndarray]) -> APIRouter:
    """`alike` and `similar` answer from what is read so far, and `share` says how much that is."""
    word_search = WordSearch(project.call.get(SearchSettings))

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        yield
        word_search.close()

    router = APIRouter(lifespan=lifespan)

    @router.get("/alike")
    def alike() -> Answer:
        is_read, share, moments = library.is_read(), library.progress()["share"], library.moments()
        if not len(moments) and not is_read:
            return {"groups": [], "pending": "Reading the recordings", "share": share}
        signs = signs_of(moments)
        return {"groups": _groups(project, moments, signs), "by_novelty": not np.isnan(signs).all(), "share": share}

    @router.post("/similar")
    def similar(example: _Moment) -> Answer:
        track = _track_of(project, example)
        is_read = library.is_read() or library.is_read(track)  # asked first, so that `moments` holds all that it says
        share, moments = library.progress()["share"], library.moments()
        overlaps = _overlaps(moments, track, example)
        if not is_read and overlaps.sum() < example.end - example.start - 0.01:
            return {"pending": "Reading the recordings", "share": share}
        if not (own := overlaps > 0).any():
            name = project.names[example.recording]
            raise HTTPException(400, f"Nothing of {name} could be read at {example.start:g} s. Choose another moment.")
        scores, join_share = likeness(moments.vectors, moments.track, moments.spans, overlaps, moments.unseen)
        return {"moments": _best(project, moments, scores, join_share, own), "share": share}

    @router.post("/search")
    def search(wanted: _Words) -> Answer:
        try:
            words = checked_words(wanted.text)
        except ActsureError as error:
            raise HTTPException(400, str(error)) from None
        reading = word_search.reading_of(words, all_tracks(project))
        if not reading.finished.wait(_WAIT_SECONDS):
            return {"pending": "Reading the recordings for words. The first time is slow", "share": word_search.share()}
        if reading.error or reading.failed:
            word_search.forget(reading)  # so that asking again tries again
        if reading.moments is None:
            raise HTTPException(400, reading.error)
        failed = [{"name": name, "detail": cause} for name, cause in reading.failed.items()]
        return {"moments": _best(project, reading.moments, reading.moments.vectors[:, 0]), "failed": failed}

    return router


def _track_of(project: Project, example: _Moment) -> Track:
    if not 0 <= example.recording < len(project.recordings):
        raise HTTPException(404, f"There is no recording {example.recording}. Load the page again.")
    if not 0 <= example.start < example.end:
        raise HTTPException(400, "The moment must end after it starts. Choose a bout, or a stretch of time.")
    try:
        subject = project.subject_named(example.recording, example.subject)
    except ActsureError as error:
        raise HTTPException(400, str(error)) from None
    return next(t for t in tracks_of(project, example.recording) if subject is None or t.subject == subject.name)


def _overlaps(moments: Moments, track: Track, example: _Moment) -> np.ndarray:
    """Each moment's seconds within the example."""
    seconds = np.zeros(len(moments))
    if track in moments.tracks:
        own = moments.rows_of(moments.tracks.index(track))
        seconds[own] = overlap_seconds(moments.spans[own], example.start, example.end)
    return seconds


def _best(
    project: Project,
    moments: Moments,
    scores: np.ndarray,
    join_share: float = JOIN_SHARE,
    example: np.ndarray | bool = False,
) -> list[Answer]:
    excluded = moments.decided(project.decisions()) | example
    found = best_stretches(scores, moments.track, moments.spans, excluded, join_share=join_share)
    return _described(moments, found, project.settings.top or _RESULTS)


def _groups(project: Project, moments: Moments, signs: np.ndarray) -> list[Answer]:
    """Each with its most typical stretches. `size` counts its moments, of about a second each."""
    clusters = find_clusters(
        moments.vectors,
        moments.track,
        moments.spans,
        signs,
        unseen=moments.unseen,
        decided=moments.decided(project.decisions()),
        seed=project.settings.seed,
    )
    return [{"size": len(own), "moments": _described(moments, found, _SHOWN_OF_A_GROUP)} for own, found in clusters]


def _described(moments: Moments, found: Iterable[Stretch], count: int) -> list[Answer]:
    return [moments.describe(first, last) | {"score": round(score, 4)} for first, last, score in islice(found, count)]
