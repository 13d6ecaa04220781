"""One frame of the annotated video: the picture with its regions and labels, and an ethogram that moves beneath it."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from actsure.core.bouts import clock
from actsure.core.outputs import output_file
from actsure.core.progress import track
from actsure.core.results import Segment, Timeline
from actsure.io.conventions import written_label
from actsure.report.colours import behaviour_colours
from actsure.report.footage.lettering import LINE_HEIGHT, Lettering
from actsure.report.footage.pictures import open_pictures
from actsure.report.footage.skeletons import Colour
from actsure.video.writer import constant_rate, open_writer

MIN_WIDTH = 640
_SHOWN_SECONDS, _TICK_SECONDS = 30, 5
_MAX_ROWS = 12  # at full height; more actions share a row, and more subjects get thinner ones
_PAPER, _TRACK, _INK, _FAINT = (20, 20, 20), (44, 44, 44), (255, 255, 255), (150, 150, 150)


def class_colours(classes: Iterable[str], others: Iterable[str] = ()) -> dict[str | None, Colour]:
    return {label: ImageColor.getrgb(colour)[:3] for label, colour in behaviour_colours(classes, others).items()}


class _Lanes:
    """Segments in as few lanes as hold them with no overlap, so that those at a time are found by bisection."""

    def __init__(self, segments: Iterable[Segment]) -> None:
        self.lanes: list[list[Segment]] = []
        for segment in sorted(segments, key=lambda each: each.start):
            if lane := next((lane for lane in self.lanes if lane[-1].end <= segment.start), None):
                lane.append(segment)
            else:
                self.lanes.append([segment])

    def between(self, start: float, end: float) -> Iterator[tuple[int, Segment]]:
        for number, lane in enumerate(self.lanes):
            first = bisect_right(lane, start, key=lambda each: each.end)
            for segment in lane[first : bisect_right(lane, end, key=lambda each: each.start)]:
                yield number, segment


class _Row(NamedTuple):
    name: str
    segments: _Lanes


class Overlay:
    """The ethogram has a row for each action, or, with subjects, for each subject, whose bands then bear the names."""

    def __init__(
        self, timeline: Timeline, picture: tuple[int, int], colours: dict[str | None, Colour], lettering: Lettering
    ) -> None:
        """`picture` is the frames' width and height."""
        self._colours, self._lettering, self._picture = colours, lettering, picture
        self._duration = timeline.duration_seconds
        self._subjects = [(own, _Lanes(own)) for own in timeline.by_subject()]
        found = {segment.label for segment in timeline}
        self._by_action = not timeline.subjects and len(found) <= _MAX_ROWS
        if self._by_action:
            self._rows = [
                _Row(written_label(label), _Lanes(each for each in timeline if each.label == label))
                for label in sorted(found, key=lambda label: (label is None, label))
            ]
        else:
            self._rows = [_Row(own.subject or "", lanes) for own, lanes in self._subjects]

        self._width = max(picture[0], MIN_WIDTH)
        self._margin = (self._width - picture[0]) // 2
        self._size = max(self._width, picture[1]) // 54 + 1  # of the font
        self._line = round(LINE_HEIGHT * self._size)
        self._row_height = max(2, self._line * _MAX_ROWS // max(_MAX_ROWS, len(self._rows)))
        self._axis_top = picture[1] + self._size // 2 + self._row_height * len(self._rows)
        self._blank = Image.new("RGB", (self._width, self._axis_top + self._line), _PAPER)
        self._left = self._name_rows()

    def draw(self, pixels: np.ndarray, seconds: float) -> np.ndarray:
        """uint8 (H, W, 3), for the frame and for the result."""
        canvas = self._blank.copy()
        canvas.paste(Image.fromarray(pixels), (self._margin, 0))
        for place, (own, lanes) in enumerate(self._subjects):
            self._draw_subject(canvas, own, place, [segment for _, segment in lanes.between(seconds, seconds)])
        self._draw_ethogram(canvas, seconds)
        return np.asarray(canvas)

    def _name_rows(self) -> int:
        """Gives the width that the names, and the clock beneath them, take."""
        widest = self._lettering.mask(clock(self._duration), self._size).width
        size = max(1, int(self._row_height / LINE_HEIGHT))
        for number, row in enumerate(self._rows):
            mask = self._lettering.mask(row.name, size, 0.4 * self._width)
            self._blank.paste(_INK, (self._size // 2, self._row_top(number)), mask)
            widest = max(widest, mask.width)
        return widest + self._size

    def _row_top(self, number: int) -> int:
        return self._axis_top - self._row_height * (len(self._rows) - number)

    def _draw_subject(self, canvas: Image.Image, own: Timeline, place: int, now: Sequence[Segment]) -> None:
        left, top, width, height = np.multiply(own.region or (0, 0, 1, 1), 2 * self._picture).round().astype(int)
        left += self._margin
        if own.region:
            box = left, top, left + max(0, width - 1), top + max(0, height - 1)
            colour = self._colours[now[0].label] if now else _INK
            ImageDraw.Draw(canvas).rectangle(box, outline=colour, width=max(2, self._size // 7))
        else:
            left, width = 0, self._width
        tags = [(own.subject, _PAPER)] if own.subject else []
        tags += [(written_label(segment.label), self._colours[segment.label]) for segment in now]
        size = int(np.clip(min(width, height) // 8, 0.7 * self._size, 1.3 * self._size))
        is_individual = own.subject and not own.region  # they share the picture, so each gets one line
        top += place * round(LINE_HEIGHT * size) if is_individual else 0
        for text, colour in tags:
            mask = self._lettering.mask(text, size, max(size, width - size // 2))
            canvas.paste(colour, (left, top, left + mask.width + size // 2, top + mask.height))
            canvas.paste(_ink_on(colour), (left + size // 4, top), mask)
            left, top = (left + mask.width + size // 2, top) if is_individual else (left, top + mask.height)

    def _draw_ethogram(self, canvas: Image.Image, seconds: float) -> None:
        start, end = seconds - _SHOWN_SECONDS / 2, seconds + _SHOWN_SECONDS / 2

        def x(time: float) -> int:
            return self._left + round(
                (min(max(time, start), end) - start) / _SHOWN_SECONDS * (self._width - self._left)
            )

        for number, row in enumerate(self._rows):
            top, height = self._row_top(number), self._row_height - 1
            canvas.paste(_TRACK, (x(0), top, x(self._duration), top + height))
            lane_height = height / max(1, len(row.segments.lanes))
            for lane, segment in row.segments.between(start, end):
                left, upper = x(segment.start), top + int(lane * lane_height)
                right, colour = max(left + 1, x(segment.end) - 1), self._colours[segment.label]
                canvas.paste(colour, (left, upper, right, upper + max(1, int(lane_height))))
                if not self._by_action and (size := int(lane_height / LINE_HEIGHT)) >= self._size / 2:
                    mask = self._lettering.mask(written_label(segment.label), size)
                    if mask.width + 2 <= right - left:
                        canvas.paste(_ink_on(colour), (left + 2, upper), mask)
        first = math.ceil(max(0, start) / _TICK_SECONDS) * _TICK_SECONDS
        for tick in range(first, int(min(end, self._duration)) + 1, _TICK_SECONDS):
            canvas.paste(_FAINT, (x(tick), self._axis_top, x(tick) + 1, self._axis_top + self._line // 2))
            mask = self._lettering.mask(clock(tick).removesuffix(".0"), round(0.85 * self._size))
            canvas.paste(_FAINT, (x(tick) + 2, self._axis_top), mask)
        canvas.paste(_INK, (x(seconds) - 1, self._picture[1], x(seconds) + 1, self._axis_top))
        canvas.paste(_INK, (self._size // 2, self._axis_top), self._lettering.mask(clock(seconds), self._size))


def _ink_on(colour: Colour) -> Colour:
    return _PAPER if 0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2] > 125 else _INK


_MAX_LONG_SIDE, _MAX_SHORT_SIDE, _MAX_RATE = 1920, 1080, 60


def write_annotated(
    timeline: Timeline, file: Path, classes: Sequence[str], *, font: str | None = None, frame_rate: float | None = None
) -> None:
    """Whole or not at all. `classes` are the model's."""
    labels = [segment.label for segment in timeline if segment.label]
    lettering = Lettering([*dict.fromkeys(labels), *(own.subject or "" for own in timeline.by_subject())], font)
    colours = class_colours(classes, labels)
    with open_pictures(timeline.video, frame_rate) as video:
        short, long = sorted((video.width, video.height))
        scale = min(max(1, MIN_WIDTH / long), _MAX_LONG_SIDE / long, _MAX_SHORT_SIDE / short)
        rate = constant_rate(min(video.frame_rate, _MAX_RATE))
        count = max(1, round(video.duration_seconds * rate))
        frames = video.frames((np.arange(count) + 0.5) / float(rate), short_side=round(short * scale))
        overlay = None
        with output_file(file) as scratch, open_writer(scratch, rate) as write:
            for number, pixels in enumerate(track(frames, f"Drawing {file.name}", total=count, unit="frame")):
                overlay = overlay or Overlay(timeline, (pixels.shape[1], pixels.shape[0]), colours, lettering)
                write(overlay.draw(pixels, float(number / rate)))
