"""Long recordings made by joining clips. Their cuts make boundaries easier than in life."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from common import write_video

from actsure.core.recording import Interval, Recording
from actsure.video import Video

FPS, HEIGHT, WIDTH = 12, 224, 298
FOREIGN = "foreign"


def frames_of(example: Recording) -> np.ndarray:
    video = Video(example.video)
    frames = np.stack(list(video.frames(np.arange(0, video.duration_seconds - 1e-6, 1 / FPS), short_side=HEIGHT)))
    rows, columns = (
        np.arange(size) + (extent - size) // 2 for size, extent in zip((HEIGHT, WIDTH), frames.shape[1:3], strict=True)
    )
    return frames.take(rows, axis=1, mode="clip").take(columns, axis=2, mode="clip")


def stitch(
    path: Path,
    known: Sequence[Recording],
    others: Sequence[Recording],
    other_label: str | None,
    rng: np.random.Generator,
) -> Recording:
    """The known clips in random order, with 4 s or more of `others` after every second one.

    Those stretches get `other_label`, or no annotation if that is None.
    """
    intervals = []

    def frames() -> Iterator[np.ndarray]:
        shown = 0
        for index, example in enumerate(rng.permutation(np.array(known, dtype=object))):
            stretches = [(example.labels[0], frames_of(example))]
            if index % 2:
                filler = [frames_of(others[rng.integers(len(others))])]
                while sum(map(len, filler)) < 4 * FPS:
                    filler.append(frames_of(others[rng.integers(len(others))]))
                stretches.append((other_label, np.concatenate(filler)))
            for label, stretch in stretches:
                if label:
                    intervals.append(Interval(shown / FPS, (shown + len(stretch)) / FPS, label))
                shown += len(stretch)
                yield from stretch

    write_video(path, frames(), FPS)
    return Recording(path, tuple(sorted({interval.label for interval in intervals})), path.stem, tuple(intervals))
