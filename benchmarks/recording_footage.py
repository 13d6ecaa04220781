"""A model trained on `suturing` as it is, tested on spoilt copies of two held-out surgeons' recordings."""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from common import examples_in, parser, print_header, write_video
from recordings import HEADER, report

import actsure
from actsure.video import Video


def dim(frame, seconds, rng):
    """A sixth of the light, and a sensor's noise."""
    return (frame / 6 + rng.normal(0, 1.5, (*frame.shape[:2], 1))).clip(0, 255).astype(np.uint8)


def shaking(frame, seconds, rng):
    """As in a hand: up to 2% of the width and one degree, a few times a second."""
    right, down, turn = np.sin(2 * np.pi * seconds * np.array([[0.7, 1.9], [0.9, 2.3], [0.5, 1.7]])).mean(axis=1)
    height, width = frame.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), turn, 1)
    matrix[:, 2] += 0.02 * width * np.array([right, down])
    return cv2.warpAffine(frame, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


# The frame rate, the short side, and what is done to each frame.
COPIES = {
    "dim and noisy": (15, 240, dim),
    "shaking": (15, 240, shaking),
    "5 frames a second": (5, 240, None),
    "25 frames a second, 360 lines": (25, 360, None),
    "96 lines": (15, 96, None),
}


def copy(example, path, rate, side, spoil):
    video, rng = Video(example.video), np.random.default_rng(0)
    seconds = np.arange(0, video.duration_seconds - 1e-6, 1 / rate)
    frames = zip(video.frames(seconds, short_side=side), seconds, strict=True)
    return replace(example, video=write_video(path, (spoil(*f, rng) if spoil else f[0] for f in frames), rate))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--groups", nargs=2, default=["F", "G"], help="design used D and E")
    chosen = arguments.parse_args()
    examples = examples_in(chosen.data / "recordings/suturing")
    model = actsure.train([example for example in examples if example.group not in chosen.groups])
    tests = [[example for example in examples if example.group == group][-1] for group in chosen.groups]
    print_header("Footage", *HEADER)
    with tempfile.TemporaryDirectory() as scratch:
        for name, way in {"as filmed": None, **COPIES}.items():
            copies = [copy(test, Path(scratch, test.video.name), *way) if way else test for test in tests]
            report(name, {test.group: [(test, model.timeline(test.video))] for test in copies}, model.classes)


if __name__ == "__main__":
    main()
