"""Whom FFmpeg trusts at an encrypted address. FFmpeg verifies; a handshake of our own only explains what it finds."""

import re
import socket
import ssl
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import certifi

from actsure.core.errors import ActsureError
from actsure.core.text import shell_command

_PORTS = {"https": 443, "rtsps": 322}
_HANDSHAKE_SECONDS = 5.0
_OUT_OF_DATE = (9, 10)  # OpenSSL's codes for not yet valid, and expired
_PEM = re.compile(f"{ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", re.DOTALL)


def check_ca_file(ca_file: Path) -> None:
    if sys.platform == "win32":  # FFmpeg would ignore it
        raise ActsureError(f"Windows takes no CA file, so leave it out. {_how_to_trust(ca_file)}.")
    try:
        ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError:
        raise ActsureError(
            f"{ca_file} holds no certificate in PEM form, which begins with {ssl.PEM_HEADER}. Convert a binary one "
            f"with: {shell_command('openssl', 'x509', '-inform', 'der', '-in', ca_file, '-out', 'camera.pem')}"
        ) from None
    except OSError as error:
        raise ActsureError(f"The CA file {ca_file} cannot be read: {error.strerror}. Check the path.") from None


def tls_options(url: str, ca_file: Path | None) -> dict[str, str]:
    """For a plain address too, which may redirect to an encrypted one."""
    options = {"tls_verify": "1"}
    if ca_file or sys.platform == "linux":
        options["ca_file"] = _authorities(ca_file)
    if ca_file and (name := _pinned_name(url, ca_file)):
        options["verifyhost"] = name
    return options


def certificate_fault(url: str, ca_file: Path | None) -> str | None:
    """The cause and the remedy, if the server at `url` is not to be trusted."""
    if ca_file and _pinned_name(url, ca_file):
        return None
    try:
        _handshake(url, ca_file, check_name=True)
    except ssl.SSLCertVerificationError as error:
        remedy = "Check the host's name, or save the camera's own certificate. " + _how_to_trust("FILE")
        if error.verify_code in _OUT_OF_DATE:
            remedy = "Check the camera's clock and this computer's, and make it a new certificate"
        return f"its certificate is not trusted ({error.verify_message.rstrip('.')}), so nothing was sent. {remedy}"
    except ssl.SSLError as error:
        return f"no encrypted connection can be made ({error.reason}). Check the port, and that it has TLS 1.2 or later"
    except (OSError, ValueError):
        pass
    return None


def _how_to_trust(file: Path | str) -> str:
    if sys.platform == "win32":
        return f"To trust it, use `{shell_command('certutil', '-user', '-addstore', 'Root', file)}`"
    return f"To trust it, give --ca-file {file}"


def _authorities(ca_file: Path | None) -> str:
    """On Linux, PyAV's own FFmpeg looks only where Red Hat keeps them. Elsewhere it asks the system."""
    return str(ca_file or ssl.get_default_verify_paths().cafile or certifi.where())


def _pinned_name(url: str, ca_file: Path) -> str | None:
    """The name in the server's certificate, if `ca_file` holds that very one. A camera's seldom names its address."""
    with suppress(OSError, ValueError):
        content, about = _handshake(url, ca_file, check_name=False)
        if content and content in map(ssl.PEM_cert_to_DER_cert, _PEM.findall(ca_file.read_text("latin-1"))):
            names = [name for kind, name in about.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
            names += [name for part in about["subject"] for kind, name in part if kind == "commonName"]
            return next((name.replace("*", "camera") for name in names), None)
    return None


def _handshake(url: str, ca_file: Path | None, *, check_name: bool) -> tuple[bytes | None, Any]:
    """The server's certificate, whole and in fields. Raises ValueError for an address that is not encrypted."""
    if (parts := urlsplit(url)).scheme not in _PORTS:
        raise ValueError(parts.scheme)
    context = ssl.create_default_context(cafile=None if sys.platform == "win32" else _authorities(ca_file))
    context.check_hostname, context.verify_flags = check_name, ssl.VERIFY_X509_PARTIAL_CHAIN
    with (
        socket.create_connection((parts.hostname, parts.port or _PORTS[parts.scheme]), _HANDSHAKE_SECONDS) as plain,
        context.wrap_socket(plain, server_hostname=parts.hostname) as secure,
    ):
        return secure.getpeercert(binary_form=True), secure.getpeercert()
