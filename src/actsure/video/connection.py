"""Decoding what cannot be sought in: a pipe, which waits for its reader, and a live source, which does not."""

import errno
import logging
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

import av

from actsure.core.errors import ActsureError, VideoError
from actsure.video.address import Address
from actsure.video.frame_index import MIN_CLOCK_RATE
from actsure.video.frame_rate import GUESSED_RATE, warn_of_guessed_rate
from actsure.video.picture import Geometry
from actsure.video.reader import check_shape
from actsure.video.receiver import UNTIMED, Receiver

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.5, 4.0  # between attempts to connect
_FIRST_ATTEMPTS = 4  # an address that has never given a frame is probably wrong
_LATE_SECONDS = 0.8  # a frame that waited longer is decoded, but not looked at
_JUMP_SECONDS = 10.0  # a live source's clock that leaps further ahead of ours was reset

_Loss = av.FFmpegError | VideoError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Frame:
    seconds: float
    picture: av.VideoFrame
    geometry: Geometry
    is_late: bool = False


def piped_frames(address: Address, frame_rate: float | None) -> Generator[Frame, None, None]:
    clock = _Clock()
    try:
        with closing(Receiver(address, is_live=False)) as receiver:
            yield from _decoded(receiver, clock, frame_rate)
    except av.FFmpegError as error:
        if clock.has_started:
            raise _broke_off(address, clock.seconds, error) from None
    if not clock.has_started:
        cause = "no video can be read from it. Pipe a format that streams, such as MPEG-TS or Matroska; not plain MP4"
        raise VideoError(address.name, cause)


def live_frames(address: Address) -> Generator[Frame | None, None, None]:
    """Until a file ends, with None for each lost connection. Time counts from the first frame, also through a gap."""
    clock, failures, said = _Clock(), 0, None
    beginning, lost, lost_seconds = None, None, 0.0  # of the last connection that gave frames
    while True:
        error: _Loss | None = None
        has_shown = False
        try:
            with closing(receiver := Receiver(address, is_live=True, is_first=not clock.has_started)):
                for frame in _decoded(receiver, clock, None):
                    if not has_shown and beginning and receiver.beginning == beginning:
                        return _end_of_recording(address, lost_seconds, lost)
                    has_shown, beginning = True, receiver.beginning
                    yield frame
        except (av.FFmpegError, VideoError) as raised:
            error = raised
        if has_shown:
            if not receiver.is_live:
                if error:
                    raise _broke_off(address, clock.seconds, error)
                return
            failures, said, lost, lost_seconds = 0, None, error, clock.seconds
            log.warning("%s: lost at %.0f s (%s). Connecting again.", address.name, clock.seconds, _cause(error))
            yield None
        elif not clock.has_started:
            if fault := address.lasting_fault(error):  # at once, since a camera may lock out who tries again
                raise ActsureError(f"{address.name} cannot be watched: {fault}.")
            if failures + 1 >= _FIRST_ATTEMPTS:
                raise ActsureError(f"{address.name} cannot be watched: {_cause(error)}. {_remedy(address, error)}")
        elif not said and (said := address.lasting_fault(error)):
            log.warning("%s: still lost, since %s.", address.name, said)
        time.sleep(min(FIRST_WAIT_SECONDS * 2 ** min(failures, 16), LONGEST_WAIT_SECONDS))
        failures += 1


def _end_of_recording(address: Address, seconds: float, error: _Loss | None) -> None:
    if error:
        raise _broke_off(address, seconds, error)
    log.warning("%s: it begins again with the same picture, so it is a recording, and has ended.", address.name)


def _cause(error: _Loss | None) -> str:
    if error is None:
        return "the stream ended"
    if isinstance(error, VideoError):
        return error.cause
    return "it sends nothing" if isinstance(error, av.ExitError) else error.strerror or "it cannot be read"


def _remedy(address: Address, error: Exception | None) -> str:
    if address.driver:
        return "Check that it is connected and not in use, and that this program may use a camera."
    # FFmpeg says no more than this of a certificate that it refuses.
    is_vague = getattr(error, "errno", None) == errno.EIO
    return "Check the address, and that it is on" + ", and the certificate of any that it redirects to" * is_vague + "."


def _broke_off(address: Address, seconds: float, error: _Loss) -> ActsureError:
    return ActsureError(f"{address.name} broke off at {seconds:.0f} s: {_cause(error)}.")


class _Clock:
    """A stream's own times, made to start at 0 and never to go down."""

    def __init__(self) -> None:
        self.seconds, self.has_started, self._arrived, self._step = 0.0, False, 0.0, 0.0
        self._offset: float | None = None

    def anew(self) -> None:
        """For a further connection."""
        self._offset = None

    def __call__(self, own: float | None, arrived: float | None, usual_step: float) -> float:
        """`arrived` is None for a source that waits for its reader. A frame with no time has that of its arrival."""
        waited = (usual_step or self._step) if arrived is None else arrived - self._arrived
        by_wait = self.seconds + waited if self.has_started else 0.0
        if own is None:
            seconds = by_wait
        else:
            latest = float("inf") if arrived is None else by_wait + _JUMP_SECONDS
            if self._offset is None or not self.seconds - 1 <= own + self._offset <= latest:
                self._offset = by_wait - own
            seconds = max(own + self._offset, self.seconds)
        self._step, self.seconds, self.has_started, self._arrived = seconds - self.seconds, seconds, True, arrived or 0
        return seconds


def _decoded(receiver: Receiver, clock: _Clock, frame_rate: float | None) -> Iterator[Frame]:
    """A damaged packet costs its own frames."""
    geometry, step = None, 0.0
    clock.anew()
    for packet, arrived in receiver.packets():
        decoder, has_times, pictures = receiver.decoder, receiver.format not in UNTIMED, []
        with suppress(av.FFmpegError):
            pictures = decoder.decode(packet)
        for picture in pictures:
            if geometry is None:
                geometry = Geometry.of(picture, float(decoder.sample_aspect_ratio or 1))
                check_shape(receiver.name, geometry)
                if not (has_times or receiver.is_live):
                    is_stated = receiver.format in ("h264", "hevc") and 0 < (decoder.framerate or 0) < MIN_CLOCK_RATE
                    if not (rate := decoder.framerate if is_stated else frame_rate):
                        warn_of_guessed_rate(receiver.name)
                    step = 1 / float(rate or GUESSED_RATE)
            base = packet.time_base if has_times else None
            own = float(picture.pts * base) if base and picture.pts is not None else None
            is_late = arrived is not None and time.monotonic() - arrived > _LATE_SECONDS
            yield Frame(clock(own, arrived, step), picture, geometry, is_late)
