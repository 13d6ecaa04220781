"""Taking a stream's packets in a thread, so that a silent source holds up neither Ctrl-C nor a new connection."""

import atexit
import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from weakref import WeakKeyDictionary

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from actsure.core.errors import VideoError
from actsure.video.address import Address
from actsure.video.container import prepare_film

OPEN_SECONDS = 15.0  # for a live source's handshake, and again for its first picture
STALL_SECONDS = 5.0  # without a further picture, after which it counts as lost
UNTIMED = {"mpjpeg", "mjpeg", "h264", "hevc"}  # formats that hold no times
_LOST_SECONDS = 4.0  # a live packet that waited longer is dropped, with all up to the next keyframe
_AHEAD = 32  # packets, of a source that waits for its reader
_POLL_SECONDS = 0.005
_BURST_SECONDS = 60.0  # of video: more than a live server has in store for a new viewer
_HICCUP_SECONDS = 0.5
_FASTEST_RATE = 120  # that a camera without times is taken to have

log = logging.getLogger(__name__)

_timed: "WeakKeyDictionary[Receiver, threading.Thread]" = WeakKeyDictionary()


class Receiver:
    """Opens the address, or raises what that did. The thread owns the container, and closes it after `close`."""

    def __init__(self, address: Address, *, is_live: bool, is_first: bool = True) -> None:
        """A source that may be live is judged on its first connection."""
        self.name, self.is_live, self._is_first = address.name, is_live, is_first
        self.beginning: bytes | None = None  # the first packet, of what may be a recording although it seems live
        self._queue: deque[tuple[av.Packet, float]] = deque()
        self._changed = threading.Condition()
        self._error: Exception | None = None
        self._has_ended = self._has_lost = self._is_closed = False
        thread = threading.Thread(target=self._receive, args=[address], daemon=True)
        thread.start()
        if is_live:
            _timed[self] = thread

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def packets(self) -> Iterator[tuple[av.Packet, float | None]]:
        """With the time at which each came, if the source is live. From the first on, there is a `decoder`."""
        patience = 2 * OPEN_SECONDS + _BURST_SECONDS / 2
        while True:
            with self._changed:
                if not self._changed.wait_for(
                    lambda: self._queue or self._has_ended, patience if self.is_live else None
                ):
                    raise VideoError(self.name, "it sends nothing")
                if not self._queue:
                    break
                (packet, arrived), patience = self._queue.popleft(), STALL_SECONDS
                self._changed.notify_all()
                if self._has_lost and not packet.is_keyframe:
                    continue
                has_lost, self._has_lost = self._has_lost, False
            if has_lost:
                log.warning("%s: it cannot keep up, so it skips ahead to the newest frames.", self.name)
            yield packet, arrived if self.is_live else None
        if self._error:
            raise self._error

    def _receive(self, address: Address) -> None:
        began = time.monotonic()
        with ExitStack() as opened:
            try:
                container = opened.enter_context(address.open((OPEN_SECONDS, STALL_SECONDS) if self.is_live else None))
                stream = prepare_film(self.name, container)
                self.decoder, self.format = stream.codec_context, container.format.name
                # Motion JPEG in parts is always live, although some cameras claim a length for it.
                may_be_file = address.is_web and self.format != "mpjpeg"
                may_repeat = may_be_file or (self.format == "rtsp" and bool(container.duration))
                packets = self._demux(container, stream)
                if may_be_file and self._is_first:
                    held, is_file = ([], True) if (container.size or 0) > 0 else self._race(packets, began)
                    packets, self.is_live = chain(held, packets), not is_file
                for packet in packets:
                    if may_repeat and self.beginning is None:
                        self.beginning = bytes(packet)
                    self._put(packet)
            except Exception as error:  # raised again in the reader's thread
                self._error = error
            with self._changed:
                self._has_ended = True
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._is_closed)

    def _demux(self, container: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
        while not self._is_closed:
            try:
                for packet in container.demux():  # of sound too, or `close` would wait for a picture
                    if self._is_closed:
                        break
                    if packet.stream is stream:
                        yield packet
                return
            except BlockingIOError:  # a camera on macOS says so between any two frames
                time.sleep(_POLL_SECONDS)

    def _race(self, packets: Iterator[av.Packet], began: float) -> tuple[list[av.Packet], bool]:
        """Reads ahead while the video comes at twice its speed. Gives those packets, and whether it is a file."""
        held: list[av.Packet] = []
        seconds, due = 0.0, time.monotonic() + _HICCUP_SECONDS
        try:
            for packet in packets:
                step = 1 / _FASTEST_RATE
                if self.format not in UNTIMED and held and packet.dts is not None and held[-1].dts is not None:
                    step = min(max(float((packet.dts - held[-1].dts) * packet.time_base), 0), 1)  # a clock may jump
                held.append(packet)
                if (now := time.monotonic()) > due:
                    return held, False
                seconds, due = seconds + step, min(due + step / 2, now + _HICCUP_SECONDS)
                if seconds > _BURST_SECONDS:
                    break
        except av.FFmpegError as error:  # for the reader, after what came before it
            self._error = error
        return held, seconds > 2 * (time.monotonic() - began)

    def _put(self, packet: av.Packet) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.is_live or len(self._queue) < _AHEAD or self._is_closed)
            self._queue.append((packet, now := time.monotonic()))
            if self.is_live and now - self._queue[0][1] > _LOST_SECONDS:
                self._queue.clear()
                self._has_lost = True
            self._changed.notify_all()


@atexit.register
def end_receivers(patience_seconds: float = 2 * OPEN_SECONDS) -> bool:
    """Whether all have ended. FFmpeg asks Python about its time limit, which crashes once Python has shut down."""
    running = dict(_timed)
    for receiver, thread in running.items():
        receiver.close()
        thread.join(patience_seconds)
    return not any(thread.is_alive() for thread in running.values())
