"""A .boris project: JSON in which a state's events alternate between starting and stopping it."""

import logging
import math
from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from actsure.core.names import fold, tidy
from actsure.core.settings.groups import DataSettings
from actsure.io.annotations.boris_codes import to_label, to_subject
from actsure.io.annotations.boris_media import Event, Observation, interval_of, pair_events
from actsure.io.annotations.boris_videos import list_observations
from actsure.io.annotations.json_files import read_json, validate
from actsure.io.dataset import Listing
from actsure.io.locate import VideoIndex

logger = logging.getLogger(__name__)

_REMEDY = "Open it in BORIS and save it again."

_Seconds = Annotated[float, Field(ge=-1e12, le=1e12)]
_Text = Annotated[str, BeforeValidator(lambda value: tidy(str(value)))]  # an imported code may be a number
# Time, subject, code and modifiers. A comment and a frame number may follow.
_Event = Annotated[
    tuple[Any, _Text, _Text, _Text], BeforeValidator(lambda event: event[:4] if isinstance(event, list) else event)
]


class _Behaviour(BaseModel):
    code: _Text
    type: str


class _MediaInfo(BaseModel):
    length: dict[str, Any] = {}  # no number where BORIS could not read the file


class _Observation(BaseModel):
    type: str = "MEDIA"
    file: Annotated[dict[str, list[str]], BeforeValidator(lambda players: players or {})] = {}
    offset: _Seconds = Field(0.0, alias="time offset")
    interval: tuple[_Seconds | None, _Seconds | None] | None = Field(None, alias="observation time interval")
    events: list[_Event] = []
    media_info: _MediaInfo = _MediaInfo()


class _Project(BaseModel):
    behaviors_conf: dict[str, _Behaviour]
    observations: dict[str, _Observation]


def is_export(file: Path) -> bool:
    return file.suffix.lower() == ".boris"


def read(files: list[Path], settings: DataSettings) -> Listing:
    observations = []
    for file in files:
        project = validate(_Project, read_json(file, _REMEDY), str(file), _REMEDY)
        is_state = {each.code: "state" in each.type.lower() for each in project.behaviors_conf.values()}
        if empty := [name for name, each in project.observations.items() if not each.events]:
            logger.warning("%s: %d observations have no events and are left out, first %r.", file, len(empty), empty[0])
        observations += [
            _observation(f"{file}, observation {name!r}", each, is_state)
            for name, each in project.observations.items()
            if each.events
        ]
    return list_observations(observations, files[0].parent, settings)


def video_starts(file: Path, video: Path) -> dict[str, float]:
    """For each observation that shows the video: the time on the observation's clock at which the video starts."""
    starts = {}
    index = VideoIndex([video])
    for name, each in validate(_Project, read_json(file, _REMEDY), str(file), _REMEDY).observations.items():
        listed = each.file.get("1", []) if each.type.upper() == "MEDIA" else []
        places = [place for place, media in enumerate(listed) if index.find(media, any_suffix=True, moved=True)]
        for place in places:
            lengths = [each.media_info.length.get(media, math.nan) for media in listed[:place]]
            start = each.offset + sum(length if _is_seconds(length) else math.nan for length in lengths)
            starts[f"{name} ({listed[place]})" if len(places) > 1 else name] = round(start, 3)
    return starts


def _is_seconds(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e12


def _observation(source: str, stored: _Observation, is_state: dict[str, bool]) -> Observation:
    listed = stored.file.get("1", []) if stored.type.upper() == "MEDIA" else []  # other players show the same time
    media = {name: source for name in listed if name and "\0" not in name}
    stated = stored.media_info.length
    lengths = {name: stated[name] for name in media if _is_seconds(stated.get(name)) and stated[name] > 0}
    placeable = len(listed) < 2 or len(lengths) == len(listed)
    later_starts = list(accumulate(lengths.values()))[:-1]
    names = list(media)
    actors = defaultdict(list)
    for number, (time, subject, code, modifiers) in enumerate(stored.events, start=1):
        event = Event(f"{source}, event {number}", to_label(code), "POINT", subject=to_subject(subject))
        if not _is_seconds(time):
            event.fault = f"{time!r} is not a time. Give the event one"
        elif code not in is_state:
            event.fault = f"{code!r} is not in the ethogram. Add it as a state or point event"
        elif not placeable:
            event.fault = "its media files are repeated or lack their lengths. Save each in its own observation"
        else:
            event.start = event.end = round(time - stored.offset, 6)
            event.media = names[bisect_right(later_starts, event.start)] if names else None
        actors[code, fold(event.subject or ""), modifiers].append(event)
    for (code, *_), own in actors.items():
        own.sort(key=lambda event: math.inf if event.fault else event.start)
        for place, event in enumerate(own):
            if is_state.get(code) and not event.fault:
                event.kind = "STOP" if place % 2 else "START"
    events = [event for own in actors.values() for event in pair_events(own)]
    start, end = stored.interval or (0, 0)
    return Observation(source, events, media, lengths, None, interval_seconds=interval_of(start or 0, end or 0))
