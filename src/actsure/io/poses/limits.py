"""What the readers of pose files refuse alike."""

from pathlib import Path

from actsure.core.errors import VideoError

MAX_POINTS = 100_000_000  # ten hours of two animals with 24 points, at 50 frames a second, are 86 million
MAX_BYTES = 6_000_000_000
CUT = "it is cut short or damaged. Copy or export it again"
NO_ANIMAL = "no animal is seen in any of its frames. Track the video again"
HAND_LABELLED = "it holds frames that were labelled by hand to train a tracker. Give the tracker's predictions"


def check_points(path: Path, frames: int, individuals: int, points: int) -> None:
    if frames * individuals * points > MAX_POINTS:
        raise VideoError(
            path,
            f"it is past the limit of {MAX_POINTS:,} points (frames: {frames:,}; individuals: {individuals:,}; "
            f"points of each: {points:,}). Cut the video into parts, and track each",
        )
