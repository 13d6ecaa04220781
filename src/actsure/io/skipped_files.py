"""What to say of the files that a folder's search passes over for their suffix."""

import mimetypes
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

# Those of cameras, recorders and lab software, which `mimetypes` lacks or takes for something else.
_SUFFIXES = frozenset(
    {".avc", ".braw", ".cine", ".fmf", ".g64", ".insv", ".m4s", ".mod", ".r3d", ".tod", ".ufmf", ".wtv", ".yuv"}
)
# How MP4 and QuickTime, AVI, Matroska, MPEG, and bare H.264 or HEVC begin.
_SIGNATURE = re.compile(
    rb"....(ftyp|moov|mdat)|RIFF....AVI |\x1a\x45\xdf\xa3|\0\0\x01[\xb3\xba]|\0\0\0\x01[\x09\x27\x40\x67]", re.DOTALL
)
# What people and their tools keep beside videos: notes, stills, annotations, and the systems' own files.
_COMPANIONS = frozenset(
    {".bmp", ".boris", ".csv", ".db", ".doc", ".docx", ".eaf", ".html", ".idx", ".ini", ".jpeg", ".jpg", ".json"}
    | {".log", ".md", ".pdf", ".pfsx", ".png", ".srt", ".thm", ".tsv", ".txt", ".vtt", ".xlsx", ".xml", ".xmp", ".yaml"}
    | {".pickle"}
)
_PREVIEWS = (".lrv", ".lrf")  # GoPro's and DJI's small copies: GL010001.LRV beside GX010001.MP4
_TIFFS = (".tif", ".tiff")
_STILLS = (".bmp", ".jpeg", ".jpg", ".png", *_TIFFS)
_LEAST_FRAMES = 3


def not_copies(files: Iterable[Path], videos: Sequence[Path]) -> list[Path]:
    """The `files` that are neither a camera's preview of one of the `videos`, nor stills taken from one."""
    previewed = {(video.parent, video.stem[2:].casefold()) for video in videos}
    beside = {video.with_suffix("") for video in videos}
    return [
        file
        for file in files
        if not (file.suffix.lower() in _PREVIEWS and (file.parent, file.stem[2:].casefold()) in previewed)
        and not (file.suffix.lower() in _STILLS and not beside.isdisjoint((file.parent, file.with_suffix(""))))
    ]


def skipped_videos(files: Sequence[Path]) -> list[str]:
    """A message for each suffix among the `files` that look like video, and one for the folders of frames."""
    messages = [
        f"{first} looks like video, but is left out{more}, since its suffix is not one that is read. "
        "Convert it to .mp4, or give it its format's usual suffix."
        for first, more in _by_suffix(filter(_looks_like_video, files))
    ]
    if sequences := _frame_sequences(files):
        first, *others = (frames[0] for frames in sequences)
        pattern = re.sub(r"\d+$", lambda digits: f"%0{len(digits[0])}d", first.stem) + first.suffix
        stacks = " If they are TIFF stacks, save each as AVI with Fiji." if first.suffix.lower() in _TIFFS else ""
        messages.append(
            f"{first.parent} is a folder of frames, and is left out{_more(others)}. Make a video of each, at the rate "
            f'it was filmed: ffmpeg -framerate 30 -i "{first.with_name(pattern)}" "{first.parent}.mp4".{stacks}'
        )
    return messages


def skipped_data(files: Sequence[Path]) -> list[str]:
    """The same for the other `files` that may be examples, such as TIFF stacks and .npz archives."""
    frames = {frame for sequence in _frame_sequences(files) for frame in sequence}
    others = [file for file in files if file.suffix.lower() not in _COMPANIONS and file not in frames]
    return [
        f"Left out, since TIFF stacks are not read: {first}{more}. Save each as AVI with Fiji."
        if first.suffix.lower() in _TIFFS
        else f"Left out, as neither a video, a pose file nor a .npy file: {first}{more}."
        for first, more in _by_suffix(file for file in others if not _looks_like_video(file))
    ]


def _frame_sequences(files: Iterable[Path]) -> list[list[Path]]:
    """Stills of one folder whose names differ only in a final number."""
    alike = defaultdict(list)
    for file in files:
        if file.suffix.lower() in _STILLS and file.stem[-1:].isdigit():
            alike[file.parent, file.stem.rstrip("0123456789"), file.suffix].append(file)
    return [frames for frames in alike.values() if len(frames) >= _LEAST_FRAMES]


def _more(others: Sequence[Path]) -> str:
    return f" with {len(others)} more like it" if others else ""


def _by_suffix(files: Iterable[Path]) -> list[tuple[Path, str]]:
    """The first file of each suffix, and words for how many follow it."""
    by_suffix = defaultdict(list)
    for file in files:
        by_suffix[file.suffix.lower()].append(file)
    return [(first, _more(more)) for first, *more in by_suffix.values()]


def _looks_like_video(file: Path) -> bool:
    kind = (mimetypes.guess_type(file.name)[0] or "").partition("/")[0]
    if kind == "video" or file.suffix.lower() in _SUFFIXES:
        return True
    try:
        if kind in ("text", "image", "audio") or not file.is_file():
            return False
        with file.open("rb") as stream:
            return bool(_SIGNATURE.match(stream.read(12)))
    except OSError:
        return False
