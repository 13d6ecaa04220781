"""Which writer a suffix means, and where its files go."""

import os
from collections.abc import Callable, Sequence
from itertools import chain, count
from pathlib import Path

from actsure.core.errors import ActsureError
from actsure.core.files import check_writable
from actsure.core.names import fold
from actsure.core.outputs import write_output
from actsure.core.results import Timeline
from actsure.io.timelines import boris, elan, rows, subtitles

# A writer is given the file's folder, from which the paths of videos lead.
_ALL_VIDEOS: dict[str, Callable[[Sequence[Timeline], Path], bytes]] = {
    ".csv": rows.to_csv,
    ".json": rows.to_json_lines,
    ".jsonl": rows.to_json_lines,
}
_ONE_VIDEO: dict[str, Callable[[Timeline, Path], bytes]] = {
    ".vtt": subtitles.to_vtt,
    ".srt": subtitles.to_srt,
    ".eaf": elan.to_eaf,
    ".tsv": boris.to_tsv,
    ".xlsx": boris.to_xlsx,
}
_STEM_BYTES = 120  # of a video's name, so that the file's stays within the usual 255


def check_output(path: Path, videos: int) -> None:
    """Raises if the timelines of this many videos could not be written to `path`."""
    suffix = path.suffix.lower()
    if suffix not in _ALL_VIDEOS and suffix not in _ONE_VIDEO:
        raise ActsureError(
            f"{path}: its suffix names no format. End it in {', '.join([*_ALL_VIDEOS, *_ONE_VIDEO])}, .html or .mp4."
        )
    try:
        check_writable(path if videos == 1 or suffix in _ALL_VIDEOS else path.with_stem(f"{path.stem}.0"))
    except OSError as error:
        raise ActsureError(f"{path}: {error.strerror}. Give --out another path.") from None


def write_timelines(timelines: Sequence[Timeline], path: Path) -> list[Path]:
    """The files written, each whole or not at all. A format that holds one video gets a file for each."""
    check_output(path, len(timelines))
    suffix, folder = path.suffix.lower(), path.parent.resolve()
    if suffix in _ALL_VIDEOS:
        contents = {path: _ALL_VIDEOS[suffix](timelines, folder)}
    else:
        files = output_files([timeline.video for timeline in timelines], path)
        contents = {file: _ONE_VIDEO[suffix](each, folder) for file, each in zip(files, timelines, strict=True)}
    for file, content in contents.items():
        try:
            write_output(file, content)
        except OSError as error:
            raise ActsureError(f"{file}: {error.strerror}. Give --out another path.") from None
    return list(contents)


def output_files(videos: Sequence[str], path: Path) -> list[Path]:
    """out.srt gives out.a.srt, out.b.srt and, for a second a, out.a-2.srt. Disks may ignore case and accents' form."""
    if len(videos) == 1 or path.suffix.lower() in _ALL_VIDEOS:
        return [path]
    stems: dict[str, str] = {}
    for video in videos:
        stem = os.fsencode(Path(video).stem)[:_STEM_BYTES].decode(errors="ignore")
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        free = next(name for name in names if fold(name) not in stems)
        stems[fold(free)] = free
    return [path.with_name(f"{path.stem}.{stem}{path.suffix}") for stem in stems.values()]
