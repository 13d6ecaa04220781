"""The service's routes."""

import asyncio
import json
import threading
from concurrent.futures import Executor
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from starlette.requests import ClientDisconnect

from actsure.core.errors import VideoError
from actsure.core.results import Prediction, Segment
from actsure.service.answers import ServedModel, Task
from actsure.service.metrics import MEDIA_TYPE, Metrics
from actsure.service.schema import UPLOAD, UPLOAD_ERRORS, Health, ModelInfo
from actsure.service.uploads import Intake, sending_advice

WARNINGS_HEADER = "Actsure-Warnings"
Name = Annotated[str, Query(description="What the answer calls the video.")]


def as_json(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(content, allow_nan=False) + "\n", status, headers, "application/json")


def upload_routes(model: ServedModel, intake: Intake, pool: Executor, metrics: Metrics) -> APIRouter:
    routes = APIRouter(prefix="/v1", responses=UPLOAD_ERRORS)

    async def respond(task: Task, request: Request, name: str) -> Response:
        abandoned = threading.Event()
        async with intake.received(request, name) as path:
            work = pool.submit(model.answer, task, path, name, abandoned)
            done = asyncio.wrap_future(work)
            hung_up = asyncio.ensure_future(request.receive())  # after the body, the only message is a disconnection
            either: list[asyncio.Future[Any]] = [done, hung_up]
            try:
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            finally:
                is_answered = done.done()
                abandoned.set()
                hung_up.cancel()
                work.cancel()
                await asyncio.gather(done, return_exceptions=True)  # it keeps its place and its file until it stops
            if not is_answered:
                raise ClientDisconnect
            try:
                answer = done.result()
            except VideoError as error:  # its own `video` may be the temporary file
                return as_json({"video": name, "error": error.cause + sending_advice(path)}, 422)
        metrics.count_answers(f"/v1/{task}", answer.unknown)
        headers = {WARNINGS_HEADER: json.dumps(answer.warnings)} if answer.warnings else None
        return as_json(answer.content, headers=headers)

    @routes.post("/predict", response_model=list[Prediction] if model.subjects else Prediction, openapi_extra=UPLOAD)
    async def predict(request: Request, name: Name = "upload") -> Response:
        """Name the action in a video."""
        return await respond("predict", request, name)

    @routes.post("/timeline", response_model=list[Segment], openapi_extra=UPLOAD)
    async def timeline(request: Request, name: Name = "upload") -> Response:
        """Find what happens when in a video. Time with no segment is background."""
        return await respond("timeline", request, name)

    return routes


def status_routes(model: ServedModel, metrics: Metrics) -> APIRouter:
    routes, settings = APIRouter(), model.settings
    info = ModelInfo(
        actsure_version=version("actsure"),
        classes=list(model.classes),
        subjects=model.subjects,
        takes_video=model.takes_video,
        reject_rate=model.training.reject_rate if model.training else None,
        error_rate=model.training.error_rate if model.training else None,
        max_requests=settings.max_requests,
        max_upload_megabytes=settings.max_upload_megabytes,
        max_upload_seconds=settings.max_upload_seconds,
    )

    @routes.get("/v1/model", response_model=ModelInfo)
    async def describe_model() -> Response:
        """The model's classes and promises, and the service's limits."""
        return as_json(info.model_dump())

    @routes.get("/health", response_model=Health, openapi_extra={"security": []})
    async def health(request: Request) -> Response:
        """Anyone may ask, so that a probe needs no token. A stranger is told only the status."""
        return as_json(Health(drift=model.drift).model_dump(include=None if request.state.is_known else {"status"}))

    @routes.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def read_metrics() -> Response:
        """In Prometheus's text format."""
        return Response(metrics.text(), media_type=MEDIA_TYPE)

    return routes
