"""How a written page reaches its videos: by a link, or through a copy beside it that browsers show rightly."""

import hashlib
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from actsure.core.errors import ActsureError, VideoError
from actsure.core.outputs import is_replaceable, output_file
from actsure.io.poses import video_of
from actsure.report.footage.preview import write_playable
from actsure.video import open_isolated
from actsure.video.playable import COPIES_SUFFIX

log = logging.getLogger(__name__)


def video_address(video: Path, folder: Path) -> str:
    """Relative where the video lies beside the page, so that the two can be moved together."""
    return quote(bytes(video.relative_to(folder)).replace(b"\\", b"/")) if folder in video.parents else video.as_uri()


def files_to_play(page: Path, frame_rates: Mapping[Path, float | None]) -> dict[Path, Path]:
    """Each one's video, if any, or the place of a copy. A copy's name changes with the video, so it is never stale."""
    files = {}
    for recording, frame_rate in frame_rates.items():
        with suppress(VideoError):  # answers whose videos lie elsewhere
            if (video := video_of(recording)) is None:
                continue
            files[recording] = video
            with open_isolated(video, frame_rate) as opened:
                playback, status = opened.playback(), video.stat()
            if not (playback.is_supported and playback.is_faithful):
                version = ascii((str(video), status.st_size, status.st_mtime_ns, opened.duration_seconds))
                name = f"{video.stem[:50]}-{hashlib.sha256(version.encode()).hexdigest()[:12]}.mp4"
                files[recording] = _folder(page) / name
    return files


def write_copies(page: Path, files: Mapping[Path, Path], frame_rates: Mapping[Path, float | None]) -> None:
    """Writes those that are missing, and deletes those that the page no longer plays. A user's files stay."""
    folder, played = _folder(page), set(files.values())
    with suppress(OSError):
        for old in set(folder.glob(f"*-{'[0-9a-f]' * 12}.mp4")) - played:
            if is_replaceable(old):
                old.unlink()
        folder.rmdir()  # if that left it empty
    missing = {video: copy for video, copy in files.items() if copy.parent == folder and not copy.exists()}
    if missing:
        log.info("%s is written. Browsers need a copy of %d of its videos, in %s.", page, len(missing), folder)
    for video, copy in missing.items():
        try:
            with output_file(copy) as scratch:
                write_playable(video, None, scratch, frame_rates[video], progress=True, drawn=False)
        except (ActsureError, OSError) as error:
            log.warning("%s will not play %s, since its copy could not be written: %s", page, video, error)


def _folder(page: Path) -> Path:
    return page.resolve().with_name(page.resolve().stem + COPIES_SUFFIX)
