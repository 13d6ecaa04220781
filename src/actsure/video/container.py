"""Open a file as a video and as nothing else, or say why it is not one."""

import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from actsure.core.errors import VideoError
from actsure.video import norpix

MAX_SIDE = 8192

VIDEO_SUFFIXES = frozenset(
    {".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264", ".h265", ".hevc"}
    | {".ivf", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".mxf", ".nut", ".ogv", ".qt", ".rm", ".rmvb", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
    | {".264", ".265", ".dav", ".mjpg", ".seq"}
)

# Only formats that hold their own data: a playlist would have FFmpeg open other files or addresses.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,gif,nut,ivf,rm,yuv4mpegpipe,dhav,"
    "h264,hevc,m4v,mpegvideo,mjpeg,obu,"
    "mp3,wav,flac,aac"  # opened only to be refused as sound
)
OPEN_OPTIONS: dict[str, Any] = {"container_options": {"format_whitelist": FORMATS, "protocol_whitelist": "file"}}
if int(av.__version__.split(".")[0]) < 19:  # PyAV 19 has no such option, and needs none
    OPEN_OPTIONS["metadata_errors"] = "replace"

# What a file that would not open begins with.
_CAUSES = {
    rb"(\xef\xbb\xbf)?(#EXTM3U|ffconcat|\[playlist\]|<.*<MPD)": (
        "a playlist, not a video: reading it would open another file; give the video itself"
    ),
    rb"\x89HDF|(\xef\xbb\xbf)?\W?scorer\W": "poses or other data, with no pictures; give the video itself",
    rb"\x89PNG|\xff\xd8\xff|RIFF....WEBP|BM....\0\0": "a still image, not a video",
    rb"II[*+]\0|MM\0[*+]": "a TIFF stack or a still image, not a video: save a stack as AVI with Fiji",
    rb"....(ftyp|mdat)": ("incomplete file: its index (the moov box) is missing or damaged; copy or download it again"),
    rb"\x1a\x45\xdf\xa3|RIFF....AVI ": "incomplete file: its header is damaged; copy or download it again",
}
_STILL_BRANDS = {"avif", "heic", "heix", "mif1"}  # photos stored in the boxes of an MP4


def on_packet() -> None:
    """A worker process replaces this, to show that it is alive."""


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The container and its film, set to decode on the calling thread alone."""
    head = _read_head(path)
    with ExitStack() as opened:
        try:
            container = _open(path, head, opened)
        except av.FFmpegError as error:
            causes = (cause for start, cause in _CAUSES.items() if re.match(start, head, re.DOTALL))
            unknown = "not a video file, or one in an unknown format; if it plays, convert it to MP4"
            raise VideoError(path, next(causes, unknown)) from error
        yield container, prepare_film(path, container)


def prepare_film(path: Path | str, container: InputContainer) -> VideoStream:
    stream = _film(path, container)
    decoder = stream.codec_context
    check_size(path, decoder.width, decoder.height)
    decoder.thread_count = 1  # FFmpeg's own threads hang after a fork and fight with torch's
    decoder.options = {"max_pixels": str(MAX_SIDE**2)}  # frames may grow in mid-stream
    return stream


def read_packets(container: InputContainer, *streams: VideoStream) -> Iterator[av.Packet]:
    """The packets that hold data, of all streams if none is given, up to the end or an unreadable place."""
    with suppress(av.FFmpegError):  # the scan finds that the video ends early
        for packet in container.demux(*streams):
            on_packet()
            if packet.size:
                yield packet
            elif packet.dts is None and packet.pts is None:  # PyAV's mark of the end
                return


def check_size(path: Path | str, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise VideoError(path, f"too large: frames of {width} x {height}, over {MAX_SIDE} x {MAX_SIDE}; scale it down")


def _open(path: Path, head: bytes, opened: ExitStack) -> InputContainer:
    if head.startswith(norpix.MAGIC):
        seq = norpix.SeqFile(path, opened.enter_context(path.open("rb")), on_packet)
        check_size(path, seq.width, seq.height)
        container = opened.enter_context(av.open(seq, "r", "ivf", **OPEN_OPTIONS))
        if seq.raw_layout:
            container.streams.video[0].codec_context.pix_fmt = seq.raw_layout
        return container
    # By content alone, a row of large JPEGs passes for one photo.
    kind = "mjpeg" if path.suffix.lower() in (".mjpeg", ".mjpg") and head.startswith(b"\xff\xd8\xff") else None
    # With "file:", the name "cam:12.mp4" names no protocol.
    return opened.enter_context(av.open(f"file:{path}", "r", kind, **OPEN_OPTIONS))


def _read_head(path: Path) -> bytes:
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise VideoError(path, "a folder, not a video file")
        if not stat.S_ISREG(mode):  # opening a pipe would wait for ever
            raise VideoError(path, "a pipe or device, not a video file; save the video to a file first")
        with path.open("rb") as file:
            head = file.read(512)
    except (FileNotFoundError, ValueError) as error:  # ValueError: a name that no file can have
        raise VideoError(path, "no such file; check the path") from error
    except OSError as error:
        raise VideoError(path, f"cannot be read: {error.strerror}") from error
    if not head:
        raise VideoError(path, "empty file; copy or download it again")
    return head


def _film(path: Path | str, container: InputContainer) -> VideoStream:
    if container.metadata.get("major_brand") in _STILL_BRANDS:
        raise VideoError(path, "a still image, not a video")
    pictures = container.streams.video
    if not pictures:
        raise VideoError(path, "no video stream" + (": it holds only sound" if container.streams.audio else ""))
    films = [stream for stream in pictures if not stream.disposition & Disposition.attached_pic]
    if not films:
        raise VideoError(path, "no video: the only picture is cover art")
    best = container.streams.best("video")
    film = next((stream for stream in films if stream is best), films[0])
    if film.codec_context is None:
        raise VideoError(path, "no decoder for its video codec; convert it to H.264")
    return film
