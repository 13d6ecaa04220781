"""Where `timeline --out` goes: a page, or one of the formats for other tools."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from actsure.core.errors import ActsureError, VideoError
from actsure.core.names import fold
from actsure.core.outputs import OutputGuard
from actsure.core.recording import Recording
from actsure.core.results import Timeline
from actsure.io.timelines.formats import check_output, output_files, write_timelines
from actsure.report.page import check_page, is_page

log = logging.getLogger(__name__)


class TimelineFile:
    def __init__(self, path: Path, videos: Sequence[str], guard: OutputGuard) -> None:
        self.path, self._guard = path, guard
        guard.check_not_inputs([path])
        self._check(videos)

    def _check(self, videos: Sequence[str]) -> None:
        if is_page(self.path):
            check_page(self.path, self._guard)
        else:
            check_output(self.path, len(videos))
            self._guard.check(output_files(videos, self.path))

    def write(self, timelines: Sequence[Timeline], classes: Sequence[str], truth: Sequence[Recording]) -> None:
        # Again, since a video that failed changes the files' names, and a file may have been edited meanwhile.
        self._check([timeline.video for timeline in timelines])
        if is_page(self.path):
            from actsure.report.timelines import with_truth, write_timeline_page

            write_timeline_page(self.path, with_truth(timelines, truth), classes=classes)
        else:
            write_timelines(timelines, self.path)


def refuse_same_file(out: Path | None, probabilities: Path | None) -> None:
    """Disks may ignore case and accents' form."""
    if out and probabilities and fold(str(out.resolve())) == fold(str(probabilities.resolve())):
        raise ActsureError(f"--out and --probabilities both name {out}. Give each a file of its own.")


def without_unused_curve(answer: Timeline | VideoError, out: Path | None) -> Timeline | VideoError:
    """Every video's answer is held to the end. A page draws the curve, and an empty timeline is exported by it."""
    if isinstance(answer, VideoError) or (out and (is_page(out) or not answer.segments)):
        return answer
    subjects = tuple(replace(each, novelty_curve=()) if each.segments else each for each in answer.subjects)
    return replace(answer, novelty_curve=(), subjects=subjects)


def report_unused_truth(source: Path, truth: Sequence[Recording], videos: Sequence[str], out: Path | None) -> None:
    from actsure.report.timelines import report_unmatched_truth

    report_unmatched_truth(videos, truth, source)
    if out is None or not is_page(out):
        log.warning("The truth in %s is not used: only --out FILE.html draws it. `evaluate` scores it.", source)
