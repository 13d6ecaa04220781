"""When each frame is shown, found from the packets without decoding them."""

from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from actsure.core.errors import VideoError
from actsure.video.container import read_packets
from actsure.video.frame_rate import GUESSED_RATE
from actsure.video.truncation import early_end, stops_inside_a_packet
from actsure.video.xvid import EncoderDelay

MAX_HOURS = 24
MAX_FRAMES = MAX_HOURS * 3600 * 120

# In other containers a packet's presentation time is only FFmpeg's guess.
_STORE_PRESENTATION_TIMES = {"mov", "matroska", "mpegts", "flv", "nut", "ogg", "ivf"}
# Recordings in these are joined end to end, each with its own clock.
_RESTART_THEIR_CLOCK = {"mpegts", "mpeg", "dhav"}
_CLOCK_JUMP_SECONDS = 10.0
# These store no frame's length, and FFmpeg puts one tick of the clock in its place.
_STORE_NO_LENGTHS = {"dhav", "ivf"}
# These store no times. At most the codec's header states a rate, and one this high is its clock's.
_BARE_STREAMS = {"h264", "hevc", "mjpeg", "obu"}
MIN_CLOCK_RATE = 500


@dataclass(frozen=True)
class FrameIndex:
    """Packets are numbered in the order stored, frames in the order shown."""

    seconds: np.ndarray  # (frames,) when each frame appears, on the file's clock
    end_seconds: float
    frame_of_packet: np.ndarray  # (packets,) -1 where nothing is shown
    keyframes: np.ndarray  # the packets from which decoding can start
    stamped: bool  # if not, the file hides how frames are reordered, and only the decoder knows
    damage: str | None
    rate_is_guessed: bool


def scan(path: Path, container: InputContainer, stream: VideoStream, frame_rate: float | None) -> FrameIndex:
    """`frame_rate` spaces the frames of a file that states neither times nor a rate."""
    kind = container.format.name.split(",")[0]
    delay = EncoderDelay() if kind == "avi" and stream.codec_context.name == "mpeg4" else None
    packets, data_end_seconds, cut = _list_packets(path, container, stream, delay)
    if stops_inside_a_packet(path, kind):
        packets, cut = packets[:-1], True
    pts, dts, lengths, is_keyframe, is_hidden = packets.T
    keyframes = np.flatnonzero(is_keyframe) if is_keyframe.any() else np.array([0])
    shown = np.flatnonzero((is_hidden == 0) & (np.arange(len(packets)) >= keyframes[0]))
    if not len(shown):
        raise VideoError(path, "incomplete file: it holds no whole frame; copy or download it again")

    has_pts = kind in _STORE_PRESENTATION_TIMES and not np.isnan(pts[shown]).any()
    usual_length = 1 / float(stream.guessed_rate) if stream.guessed_rate else 1 / GUESSED_RATE
    if kind in _STORE_NO_LENGTHS:
        lengths = np.zeros_like(lengths)
    steps = np.where(lengths > 0, lengths, usual_length)
    times = pts if has_pts else _fill_gaps(dts, steps)
    if kind == "dhav":
        times = _close_first_second(times, usual_length)
    if delay:
        times = delay.remove(times, shown, usual_length)
    if kind in _RESTART_THEIR_CLOCK:
        times = _join_clocks(times, _fill_gaps(dts, steps), steps)
    if untimed := _is_untimed(kind, stream, times[shown]):
        lengths = np.full(len(packets), 1 / (frame_rate or GUESSED_RATE))
        times = np.arange(len(packets)) * lengths
    order = shown[np.argsort(times[shown], kind="stable")]
    seconds = times[order]

    # B-frames under times that never go back are stamped in stored order. MPEG-4 may pack two in a packet.
    decoder = stream.codec_context
    stamped = not decoder.has_b_frames or (has_pts and decoder.name != "mpeg4" and (order != shown).any())
    frame_of_packet = np.full(len(packets), -1, np.int32)
    frame_of_packet[order if stamped else shown] = np.arange(len(shown))

    last_length = lengths[order[-1]]
    if last_length <= 0:
        last_length = (np.median(np.diff(seconds)) if len(seconds) > 1 else 0) or usual_length
    end_seconds = float(seconds[-1] + last_length)
    length_seconds = end_seconds - float(seconds[0])
    if length_seconds > MAX_HOURS * 3600:
        raise VideoError(path, f"too long: over {MAX_HOURS} hours; cut it into parts")
    damage = early_end(path, kind, stream, len(packets), length_seconds, data_end_seconds + last_length, cut)
    return FrameIndex(
        seconds, end_seconds, frame_of_packet, keyframes, bool(stamped), damage, untimed and not frame_rate
    )


def _is_untimed(kind: str, stream: VideoStream, times: np.ndarray) -> bool:
    if kind in _BARE_STREAMS:
        return kind not in ("h264", "hevc") or not 0 < (stream.codec_context.framerate or 0) < MIN_CLOCK_RATE
    return len(times) > 1 and bool(times.min() == times.max())


def _list_packets(
    path: Path, container: InputContainer, stream: VideoStream, delay: EncoderDelay | None
) -> tuple[np.ndarray, float, bool]:
    """The film's packets, the time at which the last stream ends, and whether the file stops inside a packet.

    A row is (pts, dts, duration, is keyframe, is hidden), in seconds, with NaN for a missing time.
    """
    rows = array("d")
    ticks = [float(each.time_base or 0) for each in container.streams]
    film, data_end_seconds, cut, film_cut = stream.index, 0.0, False, False
    for packet in read_packets(container):
        index, length, cut = packet.stream_index, packet.duration or 0, packet.is_corrupt
        pts = np.nan if packet.pts is None else packet.pts
        dts = np.nan if packet.dts is None else packet.dts
        tick = ticks[index]
        data_end_seconds = max(data_end_seconds, (pts + length) * tick, (dts + length) * tick)
        if index == film:
            hidden = packet.is_discard
            if delay:
                delay.note(packet)
                hidden |= packet.size == 1  # on Windows, Xvid writes one byte for an empty frame
            rows.extend((pts * tick, dts * tick, length * tick, packet.is_keyframe, hidden))
            film_cut = cut
            if len(rows) > 5 * MAX_FRAMES:
                raise VideoError(path, f"too long: over {MAX_FRAMES:,} frames; cut it into parts")
    packets = np.frombuffer(rows).reshape(-1, 5)
    return packets[:-1] if film_cut else packets, data_end_seconds, cut or film_cut


def _fill_gaps(times: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """A packet with no time follows straight on the one before."""
    elapsed = np.cumsum(steps) - steps
    known = ~np.isnan(times)
    anchors = np.maximum.accumulate(np.where(known, np.arange(len(times)), known.argmax()))
    return np.where(known, times, np.nan_to_num(times[anchors]) + elapsed - elapsed[anchors])


def _close_first_second(times: np.ndarray, step: float) -> np.ndarray:
    """A Dahua file dates frames in whole seconds, so FFmpeg starts its first, partial second too early."""
    count = int(np.argmax(times >= times[0] + 1))
    gap = times[count] - times[count - 1] - step
    return times + gap * (np.arange(len(times)) < count) if step / 2 < gap < 1 else times


def _join_clocks(times: np.ndarray, dts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Where the clock goes back or leaps ahead, carry on from the frame before, as players do."""
    advance = np.diff(dts)
    jumps = np.flatnonzero((advance < 0) | (advance > steps[:-1] + _CLOCK_JUMP_SECONDS)) + 1
    parts = np.split(times.copy(), jumps)
    for before, part, jump in zip(parts, parts[1:], jumps, strict=False):
        part += before.max() + steps[jump - 1] - part.min()
    return np.concatenate(parts)
