"""Decode the wanted frames: plainly, or leaving out the work that they do not depend on."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext

from actsure.core.errors import VideoError
from actsure.video.container import open_video, read_packets
from actsure.video.frame_index import FrameIndex

# Codecs in which a keyframe is a clean start, and those that also mark the frames that no other refers to.
_MARK_NON_REFERENCE = {"h264", "hevc", "mpeg1video", "mpeg2video"}
_CAN_SKIP = _MARK_NON_REFERENCE | {"vp8", "vp9", "libdav1d", "mpeg4", "mjpeg", "prores", "dnxhd", "dvvideo"}
# Codecs whose keyframes may bring settings that later groups rely on.
_SETTINGS_IN_KEYFRAMES = {"h264", "hevc"}


class Wanted:
    """A queue of frame numbers that never go down, drawn from a lazy source only as far as needed."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._source = numbers
        self._drawn = deque(islice(numbers, 1))

    def __bool__(self) -> bool:
        if not self._drawn:
            self._drawn.extend(islice(self._source, 1))
        return bool(self._drawn)

    def __contains__(self, number: int) -> bool:
        while self and self._drawn[-1] < number and (later := next(self._source, None)) is not None:
            self._drawn.append(later)
        return number in self._drawn

    @property
    def first(self) -> int:
        return self._drawn[0]

    def pop(self) -> None:
        self._drawn.popleft()


def decode_all(
    path: Path, frame_index: FrameIndex, on_damage: Callable[[int], None]
) -> Generator[tuple[int, av.VideoFrame], None, None]:
    """Every frame that can be decoded, with its number. `on_damage` gets the number of each bad one."""
    with open_video(path) as (container, stream):
        decoder = stream.codec_context
        last, fed = -1, -1
        for index, packet in _numbered(read_packets(container, stream), frame_index):
            if packet is not None:
                fed = max(fed, int(frame_index.frame_of_packet[index]))
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                on_damage(max(fed, 0))
                continue
            for frame in frames:
                if frame_index.stamped:
                    number = _number(frame, frame_index)
                else:  # count, but catch up after lost frames: the decoder holds back no more than its depth
                    number = min(max(last + 1, fed - decoder.reorder_depth), len(frame_index.seconds) - 1)
                if frame.is_corrupt or 0 <= number < last:
                    on_damage(max(number, 0))
                if number > last:
                    last = number
                    yield number, frame


def decode_plainly(
    path: Path, frame_index: FrameIndex, wanted: Wanted, on_damage: Callable[[int], None]
) -> Generator[av.VideoFrame, None, None]:
    """The wanted frames, by decoding from the start. The frame before stands in for one that is lost."""
    if not wanted:
        return
    on_screen = None
    with closing(decode_all(path, frame_index, on_damage)) as frames:
        for number, frame in frames:
            while wanted and wanted.first <= number:
                yield on_screen if on_screen is not None and wanted.first < number else frame
                wanted.pop()
            if not wanted:
                return
            on_screen = frame
    if on_screen is None:
        raise VideoError(path, "the file changed while it was being read; try again")
    while wanted:
        yield on_screen
        wanted.pop()


def decode_with_skips(path: Path, frame_index: FrameIndex, wanted: Wanted) -> Generator[av.VideoFrame, None, None]:
    """The same frames as `decode_plainly`, sooner. Stops at anything unexpected, leaving the rest wanted."""
    if not (wanted and frame_index.stamped):
        return
    with open_video(path) as (container, stream):
        decoder = stream.codec_context
        if decoder.name not in _CAN_SKIP:
            return
        starts = frame_index.keyframes[frame_index.frame_of_packet[frame_index.keyframes] >= 0]
        start_frames = frame_index.frame_of_packet[starts]

        def start_for(number: int) -> int:
            # By shown order: in an open group, frames shown before a keyframe need the group before it.
            before = int(np.searchsorted(start_frames, np.int32(number), side="right"))
            return int(starts[before - 1]) if before else 0

        start, dropped = start_for(wanted.first), False
        for index, packet in _numbered(read_packets(container, stream), frame_index):
            try:
                if packet is not None and index < start:
                    _pass_over(decoder, packet)
                    dropped = True
                    continue
                if dropped:
                    decoder.flush_buffers()
                    dropped = False
                needed = packet is None or int(frame_index.frame_of_packet[index]) in wanted
                decoder.skip_frame = "DEFAULT" if needed or decoder.name not in _MARK_NON_REFERENCE else "NONREF"
                frames = decoder.decode(packet)
            except av.FFmpegError:
                return
            for frame in frames:
                number = _number(frame, frame_index)
                if frame.is_corrupt or number > wanted.first:
                    return
                while number == wanted.first:
                    yield frame
                    wanted.pop()
                    if not wanted:
                        return
                    start = start_for(wanted.first)


def _pass_over(decoder: VideoCodecContext, packet: av.Packet) -> None:
    """Let the decoder read a packet's settings, but not its picture."""
    if packet.is_keyframe and decoder.name in _SETTINGS_IN_KEYFRAMES:
        decoder.skip_frame = "ALL"
        decoder.decode(packet)


def _numbered(packets: Iterator[av.Packet], frame_index: FrameIndex) -> Iterator[tuple[int, av.Packet | None]]:
    """The usable packets with their numbers, then the None that drains the decoder."""
    count = len(frame_index.frame_of_packet)
    for index, packet in islice(enumerate(packets), int(frame_index.keyframes[0]), count):
        packet.pts = index  # comes out on the frame, and so tells which packet that came from
        yield index, packet
    yield count, None


def _number(frame: av.VideoFrame, frame_index: FrameIndex) -> int:
    return -1 if frame.pts is None else int(frame_index.frame_of_packet[frame.pts])
