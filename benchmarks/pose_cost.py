"""What poses cost, as whole processes: training on all the rats, and timelines beside one of video.

The long files are the rats' recordings, end to end. Ten minutes of video stand for an hour, with one start-up.
"""

import resource
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import ACTSURE, examples_in, parser, print_header, print_row, timed
from poses import unpacked, write_poses

from actsure.io.poses import read_poses

VIDEO_SECONDS = 600


def measured(name, *words, **environment):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds, gigabytes, _ = timed([*ACTSURE, *words], **environment)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print_row(name, f"{seconds:.0f}", f"{cpu:.1f}", f"{gigabytes:.2f}")
    return cpu


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("model", type=Path, help="of suturing")
    chosen = arguments.parse_args()
    print_header("Job", "Seconds", "CPU seconds", "GB")
    with tempfile.TemporaryDirectory() as name:
        rats, model = unpacked(chosen.data, "rats", scratch := Path(name)), scratch / "model"
        measured("training on all the rats", "train", scratch / "rats", "--frame-rate", 30, "--out", model)
        read, costs = [read_poses(each.video) for each in rats], []
        points, likelihoods = (
            np.concatenate([getattr(each, key) for each in read]) for key in ("points", "likelihoods")
        )
        for hours in (1, 10):
            frames = np.arange(hours * 3600 * 30) % len(points)
            file = write_poses(
                scratch / "long.csv", replace(read[0], points=points[frames], likelihoods=likelihoods[frames])
            )
            costs.append(measured(f"{hours} hours of two rats", "timeline", file, "--model", model))
        examples = examples_in(chosen.data / "recordings/suturing")
        ends = np.cumsum([each.intervals[-1].end_seconds for each in examples])
        count = int(ends.searchsorted(VIDEO_SECONDS)) + 1
        words = (
            "timeline",
            *(each.video for each in examples[:count]),
            "--model",
            chosen.model,
            "--cache",
            scratch / "cache",
        )
        cold, warm = (
            measured(f"{ends[count - 1] / 60:.1f} minutes of video, {state}", *words) for state in ("new", "stored")
        )
    video = warm + (cold - warm) * 3600 / ends[count - 1]
    print(
        f"An hour of poses takes {costs[0] / video:.3f} of an hour of video; ten take {costs[1] / costs[0]:.1f} of one."
    )


if __name__ == "__main__":
    main()
