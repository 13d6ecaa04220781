"""Where the service listens, and whom it answers."""

import os
import re
import secrets
import socket
from collections.abc import Mapping
from ipaddress import ip_address

from actsure.core.errors import ActsureError
from actsure.core.settings.groups import ServiceSettings
from actsure.service.limits import Refusal

TOKEN_VARIABLE = "ACTSURE_TOKEN"
MIN_TOKEN_LENGTH = 16
_MAKE_TOKEN = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'
_HOST_HEADER = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::\d*)?")


def find_token(settings: ServiceSettings) -> str | None:
    """The setting, or else the environment's. An empty one is refused: it is usually a secret that went missing."""
    token = settings.token.get_secret_value() if settings.token is not None else os.environ.get(TOKEN_VARIABLE)
    if token is None:
        if not is_loopback(settings.host):
            raise ActsureError(
                f"Other machines can reach the host {settings.host!r}, so it needs a token. "
                f"Put one in the environment variable {TOKEN_VARIABLE}. {_MAKE_TOKEN}"
            )
        return None
    if len(token := token.strip()) < MIN_TOKEN_LENGTH or not re.fullmatch(r"[!-~]+", token):
        raise ActsureError(
            f"The token must be {MIN_TOKEN_LENGTH} or more ASCII characters, with no spaces. {_MAKE_TOKEN}"
        )
    return token


def is_loopback(host: str) -> bool:
    """No name is looked up, since whoever owns one can point it at this machine."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError, ValueError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise ActsureError(
            f"Cannot listen on {host!r}, port {port}: {cause}. "
            "Set host to an address of this machine, and port to a free one."
        ) from None
    # Connections inherit it. Without it, each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def refusal_of(headers: Mapping[str, str], token: str | None) -> Refusal | None:
    """Without a token, a web page in this machine's browser must be kept out: its posts, and its names for us."""
    if token:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode()):
            return None
        message = "Send the service's token in the header Authorization: Bearer TOKEN."
        return Refusal(401, message, {"WWW-Authenticate": "Bearer"})
    host = _HOST_HEADER.fullmatch(headers.get("host", ""))
    if not (host and is_loopback(host[1] or host[2])):
        return Refusal(403, f"Ask for this service as 127.0.0.1 or localhost, or start it with {TOKEN_VARIABLE} set.")
    if "origin" in headers:
        return Refusal(403, "Web pages are not answered. Call it from a program, such as your site's own server.")
    return None
