"""Where a stream comes from: how FFmpeg opens it, and why it could not."""

import re
import sys
import warnings
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from actsure.video.certificates import certificate_fault, tls_options
from actsure.video.container import FORMATS, OPEN_OPTIONS

# What FFmpeg may open for each kind of address.
PROTOCOLS = {
    **dict.fromkeys(("rtsp", "rtsps"), "rtsp,rtsps,rtp,srtp,tcp,udp,tls"),
    **dict.fromkeys(("http", "https"), "http,https,tcp,tls,httpproxy"),
}
_PEEK_SECONDS, _PEEK_BYTES = 5.0, 512
# What a web server's answer begins with, where it cannot be watched.
_CAUSES = {
    rb"(\xef\xbb\xbf)?(#EXTM3U|<.*<MPD)": (
        "it is a playlist (HLS or DASH). Give the camera's RTSP address, or let FFmpeg read it: "
        "ffmpeg -i ADDRESS -c copy -f mpegts - | actsure watch -"
    ),
    rb"\x89PNG|\xff\xd8\xff|RIFF....WEBP": (
        "it is a snapshot, a single picture. Give the address of the camera's Motion JPEG or RTSP stream"
    ),
    rb"....(ftyp|mdat)": (
        "it is an MP4 that is damaged, or whose index is at its end on a server that takes no Range requests. "
        "Download it, and watch the file"
    ),
    rb"(\xef\xbb\xbf)?\s*[<{]": "it is a web page, not a video. Give the address of the stream that the page shows",
}


@dataclass(frozen=True)
class Address:
    name: str
    target: Any = field(repr=False)  # may hold a password. So may FFmpeg's errors, of which only `strerror` is shown
    protocols: str
    driver: str | None = None  # of a camera
    ca_file: Path | None = None

    @property
    def is_web(self) -> bool:
        return self.protocols == PROTOCOLS["http"]

    @property
    def is_remote(self) -> bool:
        return self.protocols in PROTOCOLS.values()

    def open(self, timeout: tuple[float, float] | None = None) -> InputContainer:
        """`timeout` is in seconds: for opening, and for each packet."""
        options = {
            # On macOS, FFmpeg opens the CA file as it would an address.
            "protocol_whitelist": self.protocols + ",file" * bool(self.ca_file and sys.platform == "darwin"),
            "format_whitelist": self.driver or f"{FORMATS},rtsp,mpjpeg",
            "analyzeduration": "500000",  # microseconds
        }
        if self.is_remote:
            options |= tls_options(self.target, self.ca_file)
            # PyAV 19 warns of them where the address stays plain.
            warnings.filterwarnings("ignore", "The demuxer did not use these options: {'tls_verify'")
        if self.is_remote and not self.is_web:  # FFmpeg keeps rtsps to TCP
            options["rtsp_flags"] = "prefer_tcp"  # UDP loses packets, but some cameras offer nothing else
        if self.driver == "avfoundation":
            options["framerate"] = "30"  # its default suits no camera
        arguments: dict[str, Any] = OPEN_OPTIONS | {"container_options": options, "timeout": timeout}
        return av.open(self.target, "r", self.driver, **arguments)

    def lasting_fault(self, error: Exception | None) -> str | None:
        """Why a connection gave no frame, with the remedy, if trying again would not help."""
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return "the user or the password was refused. Write signs in them such as @ and # as %40 and %23"
        if not self.is_remote or isinstance(error, av.HTTPError | av.ExitError | ConnectionRefusedError | TimeoutError):
            return None
        if fault := certificate_fault(self.target, self.ca_file):
            return fault
        head = self._head() if self.is_web else b""
        return next((cause for start, cause in _CAUSES.items() if re.match(start, head, re.DOTALL)), None)

    def _head(self) -> bytes:
        head = b""
        with suppress(av.FFmpegError), replace(self, driver="data").open((_PEEK_SECONDS, _PEEK_SECONDS)) as raw:
            for packet in raw.demux():
                if len(head := head + bytes(packet)) >= _PEEK_BYTES:
                    break
        return head
