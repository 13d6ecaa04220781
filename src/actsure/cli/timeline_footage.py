"""The videos that `timeline` writes: the recordings with their labels, and clips of the bouts."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from actsure.core.errors import ActsureError, VideoError
from actsure.core.outputs import OutputGuard
from actsure.core.results import Timeline
from actsure.core.settings.groups import TimelineOutputs
from actsure.io.poses import video_of
from actsure.io.sequences import is_sequence
from actsure.io.timelines.formats import output_files

log = logging.getLogger(__name__)


def is_mp4(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".mp4"


class TimelineFootage:
    """Does nothing unless `out` is an MP4, or the setting clips is given."""

    def __init__(self, out: Path | None, videos: Sequence[str], settings: TimelineOutputs, guard: OutputGuard) -> None:
        """Refuses at once whatever can be refused without the model."""
        self._out, self._settings, self._guard = out if is_mp4(out) else None, settings, guard
        unfilmed = (video for video in videos if is_sequence(video) and not video_of(Path(video)))
        if (self._out or settings.clips) and (features := next(unfilmed, None)):
            remedy = "give --out another suffix, such as .html" if self._out else "leave out the setting clips"
            raise ActsureError(
                f"{features} holds features, and no pictures to show. Put its video beside it, or {remedy}."
            )
        if self._out:
            guard.check_not_inputs([self._out])
            guard.check(output_files(videos, self._out))
        if settings.clips:
            from actsure.report.footage.clip_folder import ClipFolder

            if out and out.resolve() == (settings.clips / "labels.csv").resolve():
                raise ActsureError(f"{out} is where the clips are listed. Give --out another path.")
            ClipFolder(settings.clips, guard).check()

    def check_fonts(self, classes: Sequence[str]) -> None:
        """So that a missing font is told before the long work."""
        if self._out:
            from actsure.report.footage.lettering import Lettering

            Lettering(classes, self._settings.font)

    def write(
        self,
        timelines: Sequence[Timeline],
        classes: Sequence[str],
        region: tuple[float, float, float, float] | None = None,
    ) -> None:
        """`region` is the part of the picture that the model reads where there are no subjects."""
        settings = self._settings
        timelines = [each if each.subjects or each.region else replace(each, region=region) for each in timelines]
        if settings.clips:
            from actsure.report.footage.clip_folder import ClipFolder

            ClipFolder(settings.clips, self._guard).write(timelines)
        if self._out:
            from actsure.report.footage.overlay import write_annotated

            files = output_files([timeline.video for timeline in timelines], self._out)
            for file, timeline in zip(files, timelines, strict=True):
                # Again, since a video that failed changes the files' names, and a file may have appeared meanwhile.
                self._guard.check([file])
                frame_rate = timeline.origin.number("frame_rate")
                try:
                    write_annotated(timeline, file, classes, font=settings.font, frame_rate=frame_rate)
                except VideoError as error:
                    log.error("%s. %s is not written.", error, file)
