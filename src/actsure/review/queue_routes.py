"""The routes of the queue, in which a model's answers are checked one by one."""

import threading
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from actsure.core.errors import ActsureError
from actsure.io.poses import video_of
from actsure.report.footage.preview import strip, write_playable
from actsure.review.playback import Copies, as_it_is
from actsure.review.replies import as_json, numbered, undo_routes
from actsure.review.session import Done, Session

_COPY_FRAMES = 3_000  # the page waits for the whole copy
_Labels = list[Annotated[str, Field(max_length=1_000)]]


class _Decide(BaseModel):
    items: list[int] = Field(min_length=1)
    labels: _Labels
    confirmed: bool = False


class _Change(BaseModel):
    decision: str
    labels: _Labels | None
    confirmed: bool = False


class _Skip(BaseModel):
    item: int


def queue_routes(session: Session, scratch: Path) -> APIRouter:
    """Those that open no video are coroutines that never wait, so they run one at a time."""
    routes = undo_routes(session.edits, session.state)
    routes.include_router(_video_routes(session, scratch))

    @routes.get("/state")
    async def state(decision: str | None = None) -> Response:
        return as_json(session.state(decision))

    @routes.get("/decided")
    async def decided(find: str = "", count: int = 20) -> Response:
        return as_json(session.listing(find, count))

    def after(done: Done) -> Response:
        return as_json(session.state() | {"edit": done[0], "done": done[1]})

    @routes.post("/decide")
    async def decide(body: _Decide) -> Response:
        for index in body.items:
            numbered(session.items, index)
        return after(session.decide(body.items, body.labels, confirmed=body.confirmed))

    @routes.post("/change")
    async def change(body: _Change) -> Response:
        return after(session.change(body.decision, body.labels, confirmed=body.confirmed))

    @routes.post("/skip")
    async def skip(body: _Skip) -> Response:
        numbered(session.items, body.item)
        return after(session.skip(body.item))

    return routes


def _video_routes(session: Session, scratch: Path) -> APIRouter:
    routes, copies, decoding = APIRouter(), Copies(scratch), threading.Semaphore(2)

    @routes.get("/video/{index}")
    def video(index: int) -> Response:
        path = numbered(session.items, index).video
        if not path.is_file():
            raise ActsureError(f"{path} is gone. Put it back, or start the review again where it lies.")
        return as_it_is(video_of(path) or path)

    @routes.get("/video/{index}/converted")
    def converted(index: int) -> Response:
        item = numbered(session.items, index)
        return copies.serve(
            str(index),
            lambda copy: write_playable(item.video, None, copy, session.frame_rate, most_frames=_COPY_FRAMES),
        )

    @routes.get("/still/{index}")
    def still(index: int) -> Response:
        item = numbered(session.items, index)
        with decoding:
            return Response(strip(item.video, None, session.frame_rate), media_type="image/jpeg")

    @routes.get("/training/{index}")
    def training_still(index: int) -> Response:
        clip = numbered(session.exemplars.clips, index)
        with decoding:
            return Response(strip(clip.video, clip.span, session.frame_rate), media_type="image/jpeg")

    return routes
