"""A request's body, from the connection to a temporary file, within the limits."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from fastapi import Request

from actsure.core.settings.groups import ServiceSettings
from actsure.features.inputs import with_fitting_suffix
from actsure.service.limits import Refusal

STALL_SECONDS = 30.0
MIN_BYTES_PER_SECOND = 10_000  # on average, so that a trickle cannot hold a place for ever
_MAX_NAME_LENGTH = 255
_AS_BODY = "Send the file's own bytes as the body, as curl --data-binary @clip.mp4 does"


class Intake:
    """A request has a place from its first byte to its answer, so the places also bound the disk in use."""

    def __init__(self, settings: ServiceSettings) -> None:
        self._settings, self._max_bytes = settings, round(settings.max_upload_megabytes * 1e6)
        self.taken = 0  # only the event loop's thread changes it

    @asynccontextmanager
    async def received(self, request: Request, name: str) -> AsyncIterator[Path]:
        """The file lasts as long as the block. What the headers show to be wrong is refused before the body is read."""
        _check_form(request, name)
        self._check_size(int(request.headers.get("content-length", 0)))
        if self.taken >= self._settings.max_requests:
            message = f"The service is busy with {self.taken} requests, its max_requests. Try again shortly."
            raise Refusal(503, message, {"Retry-After": "1"})
        self.taken += 1
        try:
            with ExitStack() as kept:
                try:
                    path = Path(kept.enter_context(tempfile.TemporaryDirectory(prefix="actsure-upload-")), "video")
                    await self._save(request, path)
                except OSError as error:
                    raise Refusal(507, f"The service cannot hold the upload: {error.strerror}. Try later.") from None
                yield with_fitting_suffix(path, name)
        finally:
            self.taken -= 1

    async def _save(self, request: Request, path: Path) -> None:
        clock = asyncio.get_running_loop().time
        start, size = clock(), 0
        try:
            async with asyncio.timeout(STALL_SECONDS) as deadline:
                with path.open("wb") as file:
                    async for chunk in request.stream():
                        self._check_size(size := size + len(chunk))  # a chunked body states no length
                        file.write(chunk)
                        deadline.reschedule(min(clock(), start + size / MIN_BYTES_PER_SECOND) + STALL_SECONDS)
        except TimeoutError:
            message = (
                f"The upload stalled for {STALL_SECONDS:g} s, or was slower than {MIN_BYTES_PER_SECOND:,} bytes "
                "a second. Send it again."
            )
            raise Refusal(408, message) from None

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise Refusal(
                413,
                f"The body is past the limit of {self._settings.max_upload_megabytes:g} MB. Cut or compress the video, "
                "or start the service with a higher max_upload_megabytes.",
            )


def sending_advice(path: Path) -> str:
    """What to add if the body fails. Without zero bytes it is text: a path, or what curl -d leaves of a video."""
    with path.open("rb") as file:
        return "" if b"\0" in file.read(4096) else f". {_AS_BODY}"


def _check_form(request: Request, name: str) -> None:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind.startswith("multipart/"):
        raise Refusal(415, f"The body is a form. {_AS_BODY}, or requests.post(url, data=file).")
    if kind.endswith(("/json", "+json")):
        raise Refusal(415, f"The body is JSON, and the service opens no path or address. {_AS_BODY}.")
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise Refusal(415, f"The body has a Content-Encoding. {_AS_BODY}.")
    if not 0 < len(name) <= _MAX_NAME_LENGTH or not name.isprintable() or "/" in name or "\\" in name:
        message = (
            f"name only labels the answer. Give a file's name of up to {_MAX_NAME_LENGTH} characters, with no folder."
        )
        raise Refusal(400, message)
