"""What the routes share."""

import json
from collections.abc import Callable, Sequence
from typing import TypeVar

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel

from actsure.review.history import Edits

T = TypeVar("T")


class _Replay(BaseModel):
    edit: str
    again: bool = False


def undo_routes(edits: Edits, state: Callable[[], object]) -> APIRouter:
    routes = APIRouter()

    @routes.post("/undo")
    async def undo(body: _Replay) -> Response:
        edits.replay(body.edit, backwards=True, again=body.again)
        return as_json(state())

    @routes.post("/redo")
    async def redo(body: _Replay) -> Response:
        edits.replay(body.edit, backwards=False, again=body.again)
        return as_json(state())

    return routes


def as_json(content: object, status: int = 200) -> Response:
    """In ASCII, since a path may hold bytes that are not UTF-8."""
    return Response(json.dumps(content), status, media_type="application/json")


def numbered(things: Sequence[T], index: int) -> T:
    if not 0 <= index < len(things):
        raise HTTPException(404, "There is no such video.")
    return things[index]
