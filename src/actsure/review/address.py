"""Where a review listens, and how a page left open knows it again.

Anyone may take a stopped review's port, so each run has a new token, which opens no other run. What lasts is a key
that a page is given and never sends. With it the page checks who answers, and works out that run's token.
"""

import hashlib
import hmac
import json
import os
import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from platformdirs import user_state_path

from actsure.core.errors import ActsureError
from actsure.core.files import replacing

_HOST = "127.0.0.1"


@dataclass(frozen=True)
class Address:
    """static/api.js signs the same texts."""

    port: int
    key: str = field(default_factory=secrets.token_hex, repr=False)
    run: str = field(default_factory=secrets.token_hex)

    @property
    def token(self) -> str:
        return self._sign(f"token {self.run}")

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}/{self.token}/"

    def greeting(self, challenge: str) -> dict[str, str]:
        """Anyone may have it: it shows that the key is known here, and gives away neither the key nor the token."""
        return {"run": self.run, "proof": self._sign(f"proof {self.run} {challenge}")}

    def _sign(self, text: str) -> str:
        return hmac.new(self.key.encode(), text.encode(), "sha256").hexdigest()[:32]


def listen(table: Path, shown: Sequence[object], port: int) -> tuple[socket.socket, Address]:
    """The same command gets its last port and key again.

    A page knows videos by number, so the key is kept only while `shown` is the same. Nor does it move to another port,
    or whoever holds the old one could pass a page's challenge on, and be taken for the review.
    """
    note = user_state_path("actsure") / "reviews" / _digest([table.resolve()])
    with suppress(OSError, ValueError, KeyError, TypeError, OverflowError):
        last = json.loads(note.read_bytes())
        key = bytes.fromhex(last["key"])
        if last["shown"] == _digest(shown) and port in (0, last["port"]) and key:
            listener = _take(last["port"])
            return listener, Address(listener.getsockname()[1], key.hex())
    try:
        listener = _take(port)
    except OSError:
        raise ActsureError(f"Port {port} is busy or barred. Set another, or leave port out to take any.") from None
    address = Address(listener.getsockname()[1])
    with suppress(OSError), replacing(note) as scratch:  # without it, the next start has another address
        scratch.touch(0o600)
        scratch.write_text(json.dumps({"shown": _digest(shown), "port": address.port, "key": address.key}))
    return listener, address


def _take(port: int) -> socket.socket:
    """A port is busy, too, while its last owner keeps a connection: a browser would send the new token down that."""
    if port and (_HOST, port) in _connected():
        raise OSError(f"port {port} still has a connection")
    return socket.create_server((_HOST, port))


def _connected() -> set[tuple[object, ...]]:
    """The far ends of this machine's open connections."""
    try:
        connections = psutil.net_connections("tcp4")
    except psutil.AccessDenied:  # macOS shows only one's own programs, which the browser is among
        connections = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                connections += process.net_connections("tcp4")
    return {tuple(each.raddr) for each in connections if each.status == psutil.CONN_ESTABLISHED}


def _digest(things: Sequence[object]) -> str:
    return hashlib.sha256(b"\0".join(os.fsencode(str(each)) for each in things)).hexdigest()
