"""Showing a recording: the file itself, converted parts where a browser cannot play it rightly, and stills."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse

from actsure.core.errors import ActsureError, VideoError
from actsure.io.poses import pose_file_of, video_of
from actsure.io.sequences import is_sequence
from actsure.io.tables.frame_rates import read_timing
from actsure.report.footage.pictures import open_pictures
from actsure.report.footage.preview import still, write_playable
from actsure.review.project import Project
from actsure.review.replies import as_json, numbered

_PART_SECONDS = 10
_KEPT_COPIES = 20


@dataclass(frozen=True)
class Facts:
    seconds: float
    frame_rate: float
    width: int = 0  # features with no video have no picture
    height: int = 0
    is_faithful: bool = True  # if not, the page plays converted parts, even where the browser could play the file

    @property
    def part_seconds(self) -> float:
        """A whole number of frames, so that each part begins with one."""
        return math.ceil(_PART_SECONDS * self.frame_rate - 1e-3) / self.frame_rate


class Copies:
    """The latest converted videos, in a folder of their own."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._converting = folder, threading.Lock()

    def serve(self, name: str, write: Callable[[Path], None]) -> Response:
        if not (copy := self._folder / f"{name}.mp4").exists():
            with self._converting:
                self._convert(copy, write)
        return FileResponse(copy, media_type="video/mp4")

    def _convert(self, copy: Path, write: Callable[[Path], None]) -> None:
        if copy.exists():
            return
        try:
            self._folder.mkdir(exist_ok=True)
            for old in sorted(self._folder.glob("*.mp4"), key=lambda path: path.stat().st_mtime)[:-_KEPT_COPIES]:
                old.unlink()
            write(self._folder / "partial")
            (self._folder / "partial").replace(copy)
        except OSError as error:
            raise ActsureError(f"The video cannot be converted in {self._folder}: {error.strerror}.") from None


def as_it_is(video: Path) -> Response:
    return FileResponse(video, media_type="video/webm" if video.suffix.lower() == ".webm" else "video/mp4")


def facts_of(project: Project, recording: int) -> Facts:
    """Raises VideoError if it is gone or cannot be read."""
    if not is_sequence(video := project.video(recording)):
        return _facts(video, _version(video), project.settings.frame_rate)
    timing = read_timing(video, project.settings)
    with suppress(VideoError):  # features can be labelled without their video
        return replace(_facts(video, _version(video), project.settings.frame_rate), seconds=timing.duration_seconds)
    return Facts(timing.duration_seconds, timing.frame_rate)


def playback_routes(project: Project, scratch: Path) -> APIRouter:
    routes, copies, decoding = APIRouter(), Copies(scratch / "parts"), threading.Semaphore(2)
    frame_rate = project.settings.frame_rate

    def pictures(recording: int) -> Path:
        numbered(project.recordings, recording)
        return project.video(recording)

    @routes.get("/recordings/{recording}/video")
    async def whole(recording: int) -> Response:
        if (video := video_of(path := pictures(recording))) is None:
            raise VideoError(path, "it has no video. Put that beside it")
        return as_it_is(video)

    @routes.get("/recordings/{recording}/parts/{number}")
    def part(recording: int, number: int) -> Response:
        video, facts = pictures(recording), facts_of(project, recording)
        if not 0 <= number < math.ceil(facts.seconds / facts.part_seconds):
            raise HTTPException(404, "The recording has no such part.")
        span = number * facts.part_seconds, min((number + 1) * facts.part_seconds, facts.seconds)
        name = f"{recording}-{_version(video)}-{number}"
        return copies.serve(name, lambda target: write_playable(video, span, target, frame_rate, detailed=True))

    @routes.get("/recordings/{recording}/frames")
    def frame_seconds(recording: int) -> Response:
        video, facts = pictures(recording), facts_of(project, recording)
        if facts.width:
            seconds = _scan(video, _version(video), frame_rate)[1]
        else:
            seconds = np.arange(round(facts.seconds * facts.frame_rate)) / facts.frame_rate
        return as_json({"seconds": seconds.round(6).tolist()})

    @routes.get("/recordings/{recording}/still")
    def one_frame(
        recording: int, time: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0, subject: str = ""
    ) -> Response:
        video, arena = pictures(recording), project.subject_named(recording, subject) if subject else None
        region = arena.region if arena and project.regions.get().own[recording] else None
        with decoding:
            return Response(
                still(video, time, region, frame_rate, arena.name if arena else None), media_type="image/jpeg"
            )

    return routes


def _version(recording: Path) -> str:
    """Of the files that its pictures are made from."""
    files = [recording]
    for find in (video_of, pose_file_of):
        with suppress(VideoError):  # it is told when they are opened
            files += filter(None, [find(recording)])
    return "-".join(f"{(status := file.stat()).st_size}-{status.st_mtime_ns}" for file in dict.fromkeys(files))


@lru_cache(100_000)
def _facts(video: Path, version: str, frame_rate: float | None) -> Facts:
    return _scan(video, version, frame_rate)[0]


@lru_cache(4)
def _scan(video: Path, _: str, frame_rate: float | None) -> tuple[Facts, np.ndarray]:
    """With each frame's time, which is too much to keep for every recording."""
    with open_pictures(video, frame_rate) as opened:
        playback = opened.playback()
    facts = Facts(opened.duration_seconds, opened.frame_rate, opened.width, opened.height, playback.is_faithful)
    return facts, playback.frame_seconds
