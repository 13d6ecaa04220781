"""The review's server: its pages, and whom it answers. Videos are asked for by number, so no request names one."""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse

from actsure.core.errors import ActsureError
from actsure.report.page import render
from actsure.review.address import Address
from actsure.review.behaviours import ConflictError
from actsure.review.check_routes import check_routes
from actsure.review.finding import finding_routes
from actsure.review.group_routes import group_routes
from actsure.review.learner import Learner
from actsure.review.learning_routes import learning_routes
from actsure.review.library import Library
from actsure.review.playback import playback_routes
from actsure.review.project import Project
from actsure.review.project_routes import project_routes
from actsure.review.queue_routes import queue_routes
from actsure.review.replies import as_json
from actsure.review.session import Session

MAX_REQUEST_BYTES = 65_536
MAX_EDIT_BYTES = 8_000_000  # one edit may accept every proposal of a long recording
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "strict-origin",  # without the path, which holds the token
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def make_app(page: APIRouter, address: Address) -> FastAPI:
    """`page` is the editor's routes, or the queue's."""
    app, prefix = FastAPI(openapi_url=None, redirect_slashes=False), f"/{address.token}"
    app.state.key = address.key
    app.include_router(page, prefix=prefix)
    app.include_router(_script_routes(), prefix=prefix)
    app.add_exception_handler(ActsureError, lambda _, error: _fault(error))
    app.add_exception_handler(RequestValidationError, lambda *_: as_json({"detail": "The request is malformed."}, 422))

    @app.get("/hello")
    async def hello(challenge: str) -> Response:
        return as_json(address.greeting(challenge))

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _refusal(request, address.token, address.port) or await answer(request)
        response.headers.update(_HEADERS)
        return response

    return app


def queue_page(session: Session, scratch: Path) -> APIRouter:
    """`scratch` is a folder for converted copies."""
    routes = _page_route("queue.html", session.table)
    routes.include_router(queue_routes(session, scratch))
    return routes


def editor_page(project: Project, paths: Sequence[str], model: Path | None, scratch: Path) -> APIRouter:
    """Features are read in the background from here on."""
    routes, library = _page_route("editor.html", project.table), Library(project)
    learner = Learner(project, library, model, paths)
    for own in (
        project_routes(project),
        group_routes(project),
        playback_routes(project, scratch),
        check_routes(project, paths, lambda: learner.folder or model),
        learning_routes(project, library, learner),
        finding_routes(project, library, learner.signs_of_new),
    ):
        routes.include_router(own, prefix="/editor")
    return routes


def _fault(error: Exception) -> Response:
    if isinstance(error, ConflictError):
        return as_json(
            {"detail": str(error)} | error.choices | ({"similar": error.similar} if error.similar else {}), 409
        )
    return as_json({"detail": str(error)}, 422)


def _refusal(request: Request, token: str, port: int) -> Response | None:
    host, length = request.headers.get("host"), request.headers.get("content-length", "0")
    origin = request.headers.get("origin", f"http://{host}")
    if host not in (f"127.0.0.1:{port}", f"localhost:{port}") or origin != f"http://{host}":
        return as_json({"detail": "Only this machine's own review page is served."}, 403)
    path = request.scope["raw_path"]
    if path != b"/hello" and not secrets.compare_digest(path[: len(token) + 2], f"/{token}/".encode()):
        return as_json({"detail": "Open the whole address that `actsure review` printed when it last started."}, 403)
    limit = MAX_EDIT_BYTES if request.scope["path"] == f"/{token}/editor/edit" else MAX_REQUEST_BYTES
    if "transfer-encoding" in request.headers or not length.isdecimal() or int(length) > limit:
        return as_json({"detail": f"A request must state its length, of at most {limit} bytes."}, 413)
    return None


def _page_route(template: str, table: Path) -> APIRouter:
    routes = APIRouter()

    @routes.get("/")
    async def page(request: Request) -> Response:
        return HTMLResponse(render(template, {"table": table, "key": request.app.state.key}, "actsure.review"))

    return routes


def _script_routes() -> APIRouter:
    """Each lies where it does in the package, so that imports between them hold."""
    routes, root = APIRouter(), Path(__file__).parents[1]
    files = {path.relative_to(root).as_posix(): path for path in root.glob("*/static/**/*.js")}

    @routes.get("/{package}/static/{name:path}")
    async def static(package: str, name: str) -> Response:
        if not (path := files.get(f"{package}/static/{name}")):
            raise HTTPException(404, "There is no such file.")
        return Response(path.read_bytes(), media_type="text/javascript")

    return routes
