"""What the annotation tools' files share: point events, the name for unknown, and videos known by file name."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from actsure.io.dataset import Entry
from actsure.io.locate import locate_videos

# These tools have only a label to say "unknown" with. A class that is spelt like it gets one more pair of brackets.
UNKNOWN = "[unknown]"
NO_SUBJECT = "No focal subject"  # BORIS's words
# Readers widen a point event for training. This width is lost when times are rounded to microseconds.
INSTANT_SECONDS = 1e-7
_LIKE_UNKNOWN = re.compile(r"\[+unknown\]+")


def written_label(label: str | None) -> str:
    if label is None:
        return UNKNOWN
    return f"[{label}]" if _LIKE_UNKNOWN.fullmatch(label) else label


def marked_entry(
    source: str, video: Path | None, written: str, span_seconds: tuple[float, float] | None, fault: str | None = None
) -> Entry:
    """The entry for a label as `written_label` writes it."""
    if written == UNKNOWN:
        return Entry(source, video, None, unknown=True, span_seconds=span_seconds, fault=fault)
    escaped = _LIKE_UNKNOWN.fullmatch(written) and written.startswith("[[") and written.endswith("]]")
    label = written[1:-1] if escaped else written
    fault = fault or (None if label else "it has no label. Give it one")
    return Entry(source, video, label or None, span_seconds=span_seconds, fault=fault)


def named_subject(written: str) -> str | None:
    """None where it is empty, or BORIS's words for that."""
    return None if written.casefold() in ("", NO_SUBJECT.casefold()) else written


def around(seconds: float, point_seconds: float) -> tuple[float, float]:
    """A point event's interval."""
    return max(0.0, seconds - point_seconds / 2), seconds + point_seconds / 2


def find_by_name(sources: Mapping[str, str], folder: Path, videos: Path | None) -> tuple[dict[str, Path], list[str]]:
    """Each name's video, anywhere below `videos` or else `folder`, and the problems. `sources` says who names it."""
    paths, ambiguous = locate_videos(sources, folder, videos or folder, any_suffix=True, any_drive=True)
    return paths, [f"{sources[name]}: {cause}" for name, cause in ambiguous.items()]


MAX_CLASSES = 5_000


def class_count_fault(classes: Sequence[str], *, background: bool = False, when: str = "") -> str | None:
    """Why no model can be trained on these classes. The `background` of recordings counts as one more."""
    if len(classes) > MAX_CLASSES:
        return f"The data has {len(classes):,} classes, past the limit of {MAX_CLASSES:,}. Check its label column."
    if len(classes) + background >= 2:
        return None
    found = f"only one class, {classes[0]!r}" if classes else "no class"
    return f"The data has {found}{when}. Training needs at least two; in timed data, background counts as one."
