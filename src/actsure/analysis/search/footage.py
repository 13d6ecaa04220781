"""What kind of footage is searched, which decides how it is read."""

from collections.abc import Sequence
from contextlib import suppress
from statistics import median

import numpy as np

from actsure.core.errors import VideoError
from actsure.core.settings.groups import SearchSettings
from actsure.features.inputs import open_frames, recording_at
from actsure.features.scenes import STILLS, still

# In windows of a clip, which last 10 s. Among clips, a longer video is still read as one, up to the second limit.
_USUAL_CLIP, _LONGEST_CLIP = 1.25, 6
_SAME_SCENE = 0.5  # the correlation of two stills


def durations_of(videos: Sequence[str], settings: SearchSettings) -> dict[str, float]:
    """In seconds. One that cannot be opened is left out; reading it will say why."""
    durations = {}
    for video in videos:
        with suppress(VideoError), open_frames(recording_at(video, settings)) as opened:
            durations[video] = opened.duration_seconds
    return durations


def clips_among(durations: dict[str, float], settings: SearchSettings) -> set[str]:
    """Those to read as `predict` does. There are none unless most are short."""
    if not durations or median(durations.values()) > _USUAL_CLIP * settings.window_seconds:
        return set()
    return {video for video, seconds in durations.items() if seconds <= _LONGEST_CLIP * settings.window_seconds}


def scene_likeness(example: str, seconds: float, durations: dict[str, float], settings: SearchSettings) -> float:
    """The correlation with the example's still that three quarters of the stills from all the footage reach."""
    videos, lengths = [*durations], np.array([*durations.values()])
    places = (np.arange(STILLS) + 0.5) / STILLS * lengths.sum()
    owners = np.searchsorted(lengths.cumsum(), places)
    times = places - (lengths.cumsum() - lengths)[owners]
    wanted, correlations = still(recording_at(example, settings), seconds), []
    for owner, time in zip(owners, times, strict=True):
        with suppress(VideoError):
            correlations.append(still(recording_at(videos[owner], settings), time) @ wanted)
    return float(np.quantile(correlations or [0], 0.25))


def is_one_scene(example: str, seconds: float, durations: dict[str, float], settings: SearchSettings) -> bool:
    return bool(durations) and scene_likeness(example, seconds, durations, settings) > _SAME_SCENE
