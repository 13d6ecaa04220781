"""NorPix StreamPix's .seq, which FFmpeg does not know, repacked as it is read into IVF, which it does.

A file is a header, then each image with its time. The layout is as read by pims (norpix_reader.py) and by
Piotr Dollár's toolbox (seqReaderPlugin.m).
"""

import io
import struct
from array import array
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from actsure.core.errors import VideoError

MAGIC = b"\xed\xfe\0\0"

# Version; width, height, bits stored, bits used, image bytes, image format, frames; raw images' stride; frame rate.
_HEADER = struct.Struct("<28xi516x7I4xId")
_HEADER_BYTES, _VERSION_5_HEADER_BYTES = 1024, 8192
_STAMP = struct.Struct("<IHH")  # seconds, milliseconds and, from version 5, microseconds
_CODEC_TAGS = {b"\xff\xd8\xff": b"MJPG", b"\x89PN": b"MPNG"}  # by a compressed image's first bytes
_RAW_TAG = bytes(4)
# By image format, bits stored and bits used.
_RAW_LAYOUTS = {(100, 8, 8): "gray", (101, 8, 8): "bayer_bggr8", (200, 24, 8): "bgr24"} | {
    (100, 16, used): f"gray{used}le" for used in (10, 12, 14, 16)
}
_TICKS_PER_SECOND = 1_000_000
_STAMP_ROUNDING_SECONDS = 0.0015


class SeqFile(io.RawIOBase):
    """Reads as an IVF stream. `on_frame` is called for each frame while they are being listed."""

    def __init__(self, path: Path, file: BinaryIO, on_frame: Callable[[], None]) -> None:
        self._file, self._file_bytes = file, path.stat().st_size
        if self._file_bytes <= _HEADER_BYTES:
            raise VideoError(path, "incomplete file: it holds no whole frame; copy or download it again")
        fields = _HEADER.unpack(self._read(0, _HEADER.size))
        version, self.width, self.height, bits, used_bits, size, image_format, declared, stride, rate = fields
        # StreamPix pads the header from version 5; other writers do not.
        padded = version >= 5 and self._file_bytes != _HEADER_BYTES + declared * stride
        first = _VERSION_5_HEADER_BYTES if padded else _HEADER_BYTES

        self.raw_layout = None
        if compressed := [start for start in (_HEADER_BYTES, _VERSION_5_HEADER_BYTES) if self._codec_tag(start)]:
            tag, images = self._codec_tag(compressed[0]), self._compressed_images(compressed[0])
        elif (image_format, bits, used_bits) in _RAW_LAYOUTS and stride >= size == self.width * self.height * bits // 8:
            self.raw_layout = _RAW_LAYOUTS[image_format, bits, used_bits]
            tag, images = _RAW_TAG, ((start, size) for start in range(first, self._file_bytes, max(stride, 1)))
        else:
            cause = f"a NorPix .seq whose images (format {image_format}, {bits} bits) cannot be read"
            raise VideoError(path, f"{cause}; export it from StreamPix as AVI or MP4")

        rows = array("d")
        for start, length in images:
            on_frame()
            # A file whose recording was cut off declares 0 frames; one made in advance has unused room at its end.
            if not length or start + length > self._file_bytes or 0 < declared <= len(rows) // 3:
                break
            seconds, milli, micro = _STAMP.unpack(self._read(start + length, _STAMP.size).ljust(_STAMP.size, b"\0"))
            rows.extend((start, length, seconds + milli / 1e3 + (micro / 1e6 if version >= 5 else 0)))
        if not rows:
            raise VideoError(path, "incomplete file: it holds no whole frame; copy or download it again")
        starts, lengths, stamps = np.frombuffer(rows).reshape(-1, 3).T
        if self.raw_layout and stride == size:  # no room for times
            stamps = np.zeros_like(stamps)
        ticks = (_frame_seconds(stamps, rate) * _TICKS_PER_SECOND).round()
        self._chunks = self._as_ivf(tag, max(declared, len(stamps)), np.int64(np.c_[starts, lengths, ticks]))
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._unread))
        buffer[:count], self._unread = self._unread[:count], self._unread[count:]
        return count

    def _as_ivf(self, tag: bytes, declared_frames: int, images: Any) -> Iterator[bytes]:
        size = min(self.width, 0xFFFF), min(self.height, 0xFFFF)
        yield struct.pack("<4sHH4sHHIII4x", b"DKIF", 0, 32, tag, *size, _TICKS_PER_SECOND, 1, declared_frames)
        for start, length, tick in images:
            yield struct.pack("<Iq", length, tick) + self._read(start, length)

    def _compressed_images(self, start: int) -> Iterator[tuple[int, int]]:
        """Each follows its length, which counts its own 4 bytes. The time after it takes 6, 8 or 16 bytes."""
        while (length := int.from_bytes(self._read(start, 4), "little")) > 4:
            yield start + 4, length - 4
            start += length
            start += next((gap for gap in (8, 16, 6) if self._codec_tag(start + gap)), _STAMP.size)

    def _codec_tag(self, start: int) -> bytes:
        return _CODEC_TAGS.get(self._read(start + 4, 3), b"")

    def _read(self, start: int, length: int) -> bytes:
        self._file.seek(start)
        return self._file.read(length)


def _frame_seconds(stamps: np.ndarray, rate: float) -> np.ndarray:
    """The camera's times, as the header's rate may be wrong or frames dropped. All 0 if neither is of use."""
    seconds = stamps - stamps[0]
    even = np.arange(len(stamps)) / rate if 1e-5 < rate < np.inf else np.zeros(len(stamps))
    steps = np.diff(seconds)
    usable = (steps >= 0).all() and 2 * np.count_nonzero(steps) > len(steps)
    return seconds if usable and np.abs(seconds - even).max() > _STAMP_ROUNDING_SECONDS else even
