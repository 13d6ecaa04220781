"""Starting and stopping the service."""

import signal
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from actsure.core.settings.call import Call
from actsure.core.settings.groups import ServiceSettings
from actsure.features.extraction import count_decoders
from actsure.model.recognizer import open_model
from actsure.service.access import find_token, listen
from actsure.service.answers import ServedModel
from actsure.service.app import make_app
from actsure.service.log import service_log

# Uploads that are read at once, each with a decoder: enough to keep the engine's batches full while others decode.
_UPLOADS_PER_CORE = 4


class Server:
    def __init__(self, app: FastAPI, listener: socket.socket) -> None:
        host, port = listener.getsockname()[:2]
        self.address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        config = uvicorn.Config(app, log_level="error", lifespan="off", ws="none", proxy_headers=False)
        self._uvicorn, self._listener = uvicorn.Server(config), listener

    def run(self) -> None:
        """Until SIGTERM, Ctrl+C or `stop`. Then it takes no new connection, and finishes what it has accepted."""
        self._uvicorn.run([self._listener])

    def is_stopping(self) -> bool:
        return self._uvicorn.should_exit

    def stop(self) -> None:
        self._uvicorn.should_exit = True


@contextmanager
def open_server(
    folder: Path | None, labels: Sequence[str] | None, call: Call, plain: Callable[[str], str] = str
) -> Iterator[Server]:
    """A warm model on a listening socket. `plain` makes a line of the log safe to print."""
    token = find_token(settings := call.get(ServiceSettings))
    with listen(settings.host, settings.port) as listener:  # first, since a model may take minutes to download
        model = ServedModel(open_model(folder, labels, call), settings)
        model.warm_up()
        with service_log(plain), ThreadPoolExecutor(_UPLOADS_PER_CORE * count_decoders(), "upload") as pool:
            server: Server = Server(make_app(model, pool, token, lambda: server.is_stopping()), listener)
            with _on_sigterm(server.stop):
                yield server


@contextmanager
def _on_sigterm(stop: Callable[[], None]) -> Iterator[None]:
    """uvicorn raises the signal again once it has finished, which would otherwise end the process as a failure."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda *_: stop())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
