"""WebVTT and SRT, so that a player shows the labels."""

from html import escape
from pathlib import Path

from actsure.core.results import Timeline
from actsure.io.timelines.cues import Cue, cues

AFTER_SUBJECT = ": "

# SRT has no escapes, and players read <i>, {\an8}, \N and &lt; in it. Their wide forms look alike and mean nothing.
_SRT_MARKUP = str.maketrans("<>{}\\&", "＜＞｛｝＼＆")


def to_vtt(timeline: Timeline, _folder: Path) -> bytes:
    blocks = [f"{_times(cue, '.')}\n{vtt_text(_text(cue))}\n\n" for cue in cues(timeline)]
    return "".join(["WEBVTT\n\n", *blocks]).encode()


def to_srt(timeline: Timeline, _folder: Path) -> bytes:
    return "".join(
        f"{number}\n{_times(cue, ',')}\n{srt_text(_text(cue))}\n\n"
        for number, cue in enumerate(cues(timeline), start=1)
    ).encode()


def vtt_text(text: str) -> str:
    return escape(text, quote=False)


def srt_text(text: str) -> str:
    return text.translate(_SRT_MARKUP)


def _text(cue: Cue) -> str:
    return f"{cue.subject}{AFTER_SUBJECT}{cue.text}" if cue.subject else cue.text


def _times(cue: Cue, mark: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{mark}{ms % 1000:03}"
        for ms in (cue.start_ms, cue.end_ms)
    )
