"""Which video on this computer a BORIS observation means, told by the name and length that it states."""

import logging
import math
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath

from actsure.core.errors import VideoError
from actsure.core.names import fold
from actsure.core.settings.groups import DataSettings
from actsure.io.annotations.boris_media import SLACK_SECONDS, Observation, place_events
from actsure.io.dataset import Listing
from actsure.io.locate import find_candidates, locate_videos, on_separate_drives, warn_joined
from actsure.video import open_isolated

logger = logging.getLogger(__name__)

_SLACK_SHARE = 0.01  # of a long video's length, which players estimate from its frame rate

_Media = tuple[str, float]  # a name as written, and its stated length in seconds


def list_observations(observations: list[Observation], folder: Path, settings: DataSettings) -> Listing:
    sources = {
        (name, each.lengths_seconds.get(name)): source
        for each in reversed(observations)
        for name, source in each.media.items()
    }
    stated = {(name, length): source for (name, length), source in sources.items() if length}
    matched, faults = _match_by_length(stated, folder, settings)
    unmatched = {name: source for (name, length), source in sources.items() if (name, length) not in matched}
    names = [name for name, _ in sources]
    by_name, ambiguous = locate_videos(
        names, folder, settings.videos or folder, any_suffix=True, any_drive=len(stated) < len(sources)
    )
    problems = [f"{unmatched[name]}: {cause}" for name, cause in ambiguous.items() if name in unmatched]
    entries = []
    for each in observations:
        videos = {name: matched.get((name, each.lengths_seconds.get(name, 0)), by_name[name]) for name in each.media}
        entries += [
            replace(entry, source=each.source, fault=faults[entry.video]) if entry.video in faults else entry
            for entry in place_events(each, videos, settings)
        ]
    return Listing(entries, problems)


def _match_by_length(
    sources: dict[_Media, str], folder: Path, settings: DataSettings
) -> tuple[dict[_Media, Path], dict[Path, str]]:
    """The video of each that its length settles, and for each path that stands for an absent video, why it does."""

    @cache
    def measure(video: Path) -> float | None:
        try:
            with open_isolated(video, settings.frame_rate) as opened:
                return opened.duration_seconds
        except VideoError:
            return None

    candidates = find_candidates((name for name, _ in sources), folder, settings.videos)
    claims: dict[Path, list[_Media]] = defaultdict(list)
    for name, length in sources:
        found = candidates[name]
        if len(found) > 1:
            found = [video for video in found if _alike(measure(video), length)]
            found = [video for video in found if _alike(measure(video), length, share=0)] or found
        if len(found) == 1:
            claims[found[0]].append((name, length))
    matched, faults, joined = {}, {}, defaultdict(set)
    for video, own in claims.items():
        for media in _without_neighbours(video, own):
            if fault := _length_fault(video, measure(video), media[1], [length for _, length in own]):
                matched[media] = video.with_name(f"{video.stem} ({media[1]:g} s){video.suffix}")
                faults[matched[media]] = fault
                continue
            matched[media] = video
            if PureWindowsPath(media[0]).parent.name:
                joined[video].add(media[0])
            if (actual := measure(video)) and not _alike(actual, media[1]):
                logger.warning(
                    "%s: the observation lasts %g s and %s %g s, so it may be a shortened copy, or follow a media "
                    "file with no events. Its times are read as the video's own.",
                    *(sources[media], media[1], video, actual),
                )
    warn_joined({video: names for video, names in joined.items() if not on_separate_drives(names)})
    return matched, faults


def _alike(seconds: float | None, other: float, share: float = _SLACK_SHARE) -> bool:
    return seconds is not None and math.isclose(seconds, other, rel_tol=share, abs_tol=SLACK_SECONDS)


def _without_neighbours(video: Path, claims: list[_Media]) -> list[_Media]:
    """day1/cam.mp4 does not stand for the cam.mp4 of day2 beside it: cameras often record for a fixed time."""
    folders = {name: PureWindowsPath(name).parent for name, _ in claims}
    own = {folder for folder in folders.values() if fold(folder.name) == fold(video.parent.name)}
    parents = {folder.parent for folder in own}
    return [
        (name, length)
        for name, length in claims
        if folders[name] in own or not folders[name].name or folders[name].parent not in parents
    ]


def _length_fault(video: Path, actual: float | None, stated: float, all_stated: list[float]) -> str | None:
    """A file that is too short may be a shortened copy, unless another observation states another length for it."""
    rivals = [length for length in all_stated if abs(length - stated) > SLACK_SECONDS]
    if actual is None:
        if not rivals:
            return None
        cause = f"another observation's {video.name} lasts {rivals[0]:g} s"
    else:
        if _alike(actual, stated):
            is_another = any(abs(rival - actual) < abs(stated - actual) for rival in rivals)
        else:
            is_another = actual > stated or bool(rivals)
        if not is_another:
            return None
        cause = f"{video} lasts {actual:g} s"
    return f"its video lasts {stated:g} s, but {cause}, so they are two videos. Put each in a folder of its own"
