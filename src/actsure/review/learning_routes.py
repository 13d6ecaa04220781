"""The editor's routes for training, proposals and what to label next."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, Response
from pydantic import BaseModel

from actsure.review.learner import Learner
from actsure.review.library import Library
from actsure.review.project import Project
from actsure.review.replies import as_json, numbered


class _Use(BaseModel):
    yours: bool


def learning_routes(project: Project, library: Library, learner: Learner) -> APIRouter:
    """The background work ends with the server."""

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        yield
        learner.close()
        library.close()

    routes = APIRouter(lifespan=lifespan)

    @routes.get("/model")
    def state() -> Response:
        return as_json(learner.state())

    @routes.post("/model")
    def use(body: _Use) -> Response:
        learner.use(yours=body.yours)
        return as_json(learner.state())

    @routes.post("/train")
    def train() -> Response:
        learner.train()
        return as_json(learner.state())

    @routes.get("/recordings/{number}/proposals")
    def proposals(number: int) -> Response:
        numbered(project.recordings, number)
        return as_json(learner.proposals(number))

    @routes.get("/next")
    def next_moments() -> Response:
        return as_json({"moments": learner.next()})

    return routes
