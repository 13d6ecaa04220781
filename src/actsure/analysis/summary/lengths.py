"""How long each recording is. It is measured or stated, and never guessed."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from actsure.analysis.summary.observation import Observation, named
from actsure.core.errors import ActsureError
from actsure.core.recording import SLACK_SECONDS
from actsure.core.settings.groups import DataSettings
from actsure.features.extraction import map_videos
from actsure.io.facts import LENGTH_REMEDY
from actsure.io.sequences import is_sequence
from actsure.io.tables.about_table import DURATION
from actsure.io.tables.frame_rates import read_timing

log = logging.getLogger(__name__)


def measure(recordings: Sequence[Observation], settings: DataSettings, *, knows_rate: bool) -> None:
    """A length that annotations state stays only where the video cannot be read. A timeline's always stays."""
    recordings = [each for each in recordings if not (each.from_model and each.seconds) and DURATION not in each.about]
    if not knows_rate:
        rateless = (each for each in recordings if "rows_per_second" not in each.about)
        _ask_for_lengths(each for each in rateless if is_sequence(each.video) and each.video.is_file())

    def length(video: Path) -> float | None:
        try:
            return read_timing(video, settings).duration_seconds if video.is_file() else None
        except (ActsureError, OSError) as error:
            log.warning("%s", error)
            return None

    videos = list(dict.fromkeys(recording.video for recording in recordings))
    lengths = dict(zip(videos, map_videos(lambda video, _: length(video), videos, 0), strict=True))
    for recording in recordings:
        recording.seconds = (recording.part and recording.part.seconds) or lengths[recording.video] or recording.seconds
    _ask_for_lengths(each for each in recordings if not each.seconds)


def _ask_for_lengths(recordings: Iterable[Observation]) -> None:
    if names := [each.name for each in recordings if each.from_model]:
        raise ActsureError(
            f"The timelines do not state the length of {named(names)}, and a share depends on it. {LENGTH_REMEDY} "
            "For .npy files, give --rows-per-second."
        )


def cut_to_length(recordings: Sequence[Observation]) -> None:
    """And to the span that is summarised."""
    if unknown := [each.name for each in recordings if each.scored is None]:
        log.warning(
            "These videos are missing or unreadable, so their lengths are not known and their shares are left "
            "empty: %s. %s",
            *(named(unknown), LENGTH_REMEDY),
        )
    overrun = []
    for each in recordings:
        if each.seconds is not None and (last := each.last_seconds) > each.seconds + SLACK_SECONDS:
            overrun.append(f"{each} lasts {each.seconds:g} s and has bouts until {last:g} s")
        if each.seconds and not each.part and each.span_seconds[0] >= each.seconds:
            raise ActsureError(
                f"{each} lasts {each.seconds:g} s, and its scored time starts at {each.span_seconds[0]:g} s. "
                "Mend its start_seconds."
            )
        kept = min(each.span_seconds[0], each.end_seconds), each.end_seconds
        each.bouts = {label: bouts.within(*kept) for label, bouts in each.bouts.items()}
    if overrun:
        log.warning("Time past a video's end is left out: %s. Check the times and the videos.", named(overrun))
