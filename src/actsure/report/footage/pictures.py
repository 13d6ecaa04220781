"""What there is to see of a recording: its video, its skeletons, or the one over the other."""

import logging
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from actsure.core.errors import VideoError
from actsure.core.settings.base import StrPath
from actsure.io.poses import is_poses, pose_file_of, pose_rate, read_poses, video_of
from actsure.io.poses.files import version_of
from actsure.report.footage.skeletons import PAPER, Painter, Skeletons, lay_out, size_alone
from actsure.video import IsolatedVideo, open_isolated
from actsure.video.playable import Playback
from actsure.video.reader import ROUNDING_SECONDS

log = logging.getLogger(__name__)


class _PoseFile(NamedTuple):
    path: Path
    version: tuple[int, ...]  # so that nothing is remembered of a file that has changed


class DrawnVideo:
    """As `IsolatedVideo`, with the skeletons of a pose file's row n on frame n. No browser can play it as it is."""

    def __init__(self, path: Path, poses: _PoseFile, video: IsolatedVideo | None, frame_rate: float) -> None:
        self.path, self.video, self.frame_rate, self._poses = path, video, frame_rate, poses
        count, _, size = _outline(poses)
        self.width, self.height = (video.width, video.height) if video else size
        self.duration_seconds = video.duration_seconds if video else count / frame_rate
        self.frame_seconds = video.playback().frame_seconds if video else np.arange(count) / frame_rate

    @cached_property
    def skeletons(self) -> Skeletons:
        return _skeletons(self._poses, self.frame_rate, (self.width, self.height) if self.video else None)

    def playback(self) -> Playback:
        return Playback(self.frame_seconds, is_supported=False, is_faithful=False)

    def frame_at(self, seconds: float) -> int:
        return max(0, int(self.frame_seconds.searchsorted(seconds + ROUNDING_SECONDS, "right")) - 1)

    def frames(self, seconds: Iterable[float], *, short_side: int | None = None) -> Generator[np.ndarray, None, None]:
        times, painter, skeletons = [*seconds], None, self.skeletons
        with closing(self._backdrops(times, short_side)) as backdrops:
            for time, pixels in zip(times, backdrops, strict=True):
                painter = painter or Painter(skeletons, pixels.shape[1], pixels.shape[0])
                yield painter.paint(pixels, self.frame_at(time))

    def _backdrops(self, times: list[float], short_side: int | None) -> Generator[np.ndarray, None, None]:
        if self.video:
            return self.video.frames(times, short_side=short_side)
        height = short_side or self.height
        paper = np.full((height, round(height * self.width / self.height), 3), PAPER, np.uint8)
        return (paper for _ in times)


Pictures = IsolatedVideo | DrawnVideo


def has_pictures(path: Path) -> bool:
    return is_poses(path) or video_of(path) is not None


@contextmanager
def open_pictures(path: StrPath, frame_rate: float | None = None, *, drawn: bool = True) -> Iterator[Pictures]:
    """Of a video, a pose file or a .npy file. Unless `drawn`, a video is left as it is. Raises VideoError."""
    if not has_pictures(path := Path(path)):
        raise VideoError(path, "it holds features, and no pictures. Put the video that it was made from beside it")
    if (file := video_of(path)) is None:
        yield DrawnVideo(path, _versioned(path), None, pose_rate(path, frame_rate))
        return
    with open_isolated(file, frame_rate) as video:
        poses = _poses_over(path) if drawn else None
        yield DrawnVideo(path, poses, video, video.frame_rate) if poses else video


def _poses_over(path: Path) -> _PoseFile | None:
    """Points in 3D have no place in a video. One whose pose file is faulty can still be shown."""
    try:
        poses = _versioned(file) if (file := pose_file_of(path)) else None
        return poses if poses and _outline(poses)[1] == 2 else None
    except VideoError as error:
        _warn_once(f"{str(error).rstrip('.')}. The video is shown without skeletons.")
        return None


@lru_cache(1_000)
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def _versioned(path: Path) -> _PoseFile:
    return _PoseFile(path.absolute(), version_of(path))


@lru_cache(100_000)
def _outline(file: _PoseFile) -> tuple[int, int, tuple[int, int]]:
    """Its frames, its dimensions, and the size of its picture with no video."""
    poses = read_poses(file.path)
    return len(poses.points), poses.points.shape[3], size_alone(poses)


@lru_cache(8)
def _skeletons(file: _PoseFile, frame_rate: float, video_size: tuple[int, int] | None) -> Skeletons:
    return lay_out(read_poses(file.path), frame_rate, video_size)
