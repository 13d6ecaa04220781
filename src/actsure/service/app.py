"""The application, and what every request passes through: the check of access, the count, and faults as JSON."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from importlib.metadata import version
from typing import NoReturn

from fastapi import FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from actsure.service.access import refusal_of
from actsure.service.answers import ServedModel
from actsure.service.limits import Refusal
from actsure.service.metrics import Metrics
from actsure.service.routes import as_json, status_routes, upload_routes
from actsure.service.uploads import Intake

_STOPPED = "The service was stopped."
_HUNG_UP = 499  # as nginx counts it
_LINGER_SECONDS = 30
_LOOK_SECONDS = 0.5  # between looks at whether the service is stopping
_GRACE_SECONDS = 3  # that an upload may be silent once it is

log = logging.getLogger(__name__)


def make_app(model: ServedModel, pool: Executor, token: str | None, is_stopping: Callable[[], bool]) -> FastAPI:
    """`pool` runs the model. The pages of /docs are left out, since they load scripts from another site."""
    app = FastAPI(title="actsure", version=version("actsure"), docs_url=None, redoc_url=None, redirect_slashes=False)
    intake = Intake(model.settings)
    metrics = Metrics(lambda: intake.taken, lambda: model.drift is not None)
    app.include_router(upload_routes(model, intake, pool, metrics))
    app.include_router(status_routes(model, metrics))
    schema = app.openapi()
    if token:
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    routes = {path: method.upper() for path, [method] in schema["paths"].items()} | {"/openapi.json": "GET"}
    listed = ", ".join(f"{method} {path}" for path, method in routes.items())

    @app.exception_handler(HTTPException)
    async def no_such_route(_: Request, error: HTTPException) -> NoReturn:
        raise Refusal(error.status_code, f"{error.detail}. The routes are: {listed}.", dict(error.headers or {}))

    app.add_middleware(_Gate, token=token, metrics=metrics, routes=frozenset(routes), is_stopping=is_stopping)
    return app


class _Gate:
    """Plain ASGI, since FastAPI's `middleware` would stand between a route and its client's disconnection."""

    def __init__(
        self, app: ASGIApp, token: str | None, metrics: Metrics, routes: frozenset[str], is_stopping: Callable[[], bool]
    ) -> None:
        self._app, self._token, self._metrics, self._routes = app, token, metrics, routes
        self._is_stopping = is_stopping

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, start, exchange = Request(scope), time.monotonic(), _Exchange(receive, send, self._is_stopping)
        route = scope["path"] if scope["path"] in self._routes else "other"
        try:
            refusal = refusal_of(request.headers, self._token)
            request.state.is_known = refusal is None
            if refusal and route != "/health":
                raise refusal
            await self._app(scope, exchange.receive, exchange.send)
        except ClientDisconnect:
            pass
        except Refusal as error:
            await exchange.refuse(error)
        except asyncio.CancelledError:  # by a second Ctrl+C
            await exchange.refuse(Refusal(503, _STOPPED), lingers=False)
        except Exception:  # its message may name the server's files
            log.exception("A request to %s failed.", route)
            await exchange.refuse(Refusal(500, "The service failed; its log says why."))
        self._metrics.count_request(route, exchange.status, time.monotonic() - start)


class _Exchange:
    """One request's messages, and what they have shown so far."""

    def __init__(self, receive: Receive, send: Send, is_stopping: Callable[[], bool]) -> None:
        self._receive, self._send, self._is_stopping = receive, send, is_stopping
        self.status, self._has_whole_body = _HUNG_UP, False

    async def receive(self) -> Message:
        """A client that has fallen silent in its body does not hold up a stop."""
        silent_seconds = 0.0
        while self._has_whole_body or silent_seconds < _GRACE_SECONDS:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_SECONDS):
                    message = await self._receive()
                self._has_whole_body = not message.get("more_body")
                return message
            silent_seconds += _LOOK_SECONDS * self._is_stopping()
        raise Refusal(503, _STOPPED)

    async def send(self, message: Message) -> None:
        self.status = message.get("status", self.status)
        await self._send(message)

    async def refuse(self, refusal: Refusal, *, lingers: bool = True) -> None:
        """At once. Many clients read only after sending their whole body, so that is then discarded for a while."""
        response = as_json({"error": str(refusal)}, refusal.status, refusal.headers | {"Connection": "close"})
        await self.send({"type": "http.response.start", "status": refusal.status, "headers": response.raw_headers})
        await self.send({"type": "http.response.body", "body": response.body, "more_body": True})
        with suppress(TimeoutError, asyncio.CancelledError, Refusal):
            async with asyncio.timeout(_LINGER_SECONDS):
                while lingers and not (self._has_whole_body or self._is_stopping()):
                    await self.receive()
        await self.send({"type": "http.response.body"})
