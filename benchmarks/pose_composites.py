"""Who acts, and a box that follows each individual, on composites. They show the mechanisms, and no more.

`mice` sets two mice that were filmed alone in one file. `suturing` lets two recordings drift over a canvas, with
tracks that say only where each is. The last pair is held out.
"""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import examples_in, parser, print_header, print_row, write_video
from poses import unpacked, write_poses

import actsure
from actsure.core.poses import Poses
from actsure.decoding.scores import score_timelines
from actsure.io.poses import read_poses
from actsure.io.tables.table import format_table

NAMES = ("first", "second")
SECONDS, RATE, CANVAS, TILE = 70, 15, (240, 480), (120, 160)


def two_mice(pair, path):
    first, second = (read_poses(each.video) for each in pair)
    count = min(len(first.points), len(second.points))
    points = np.hstack([first.points[:count], second.points[:count]])
    both = replace(first, points=points, likelihoods=np.ones(points.shape[:3]), individuals=NAMES)
    return write_poses(path.with_suffix(".csv"), both), count / 20


def drifting(pair, path):
    seconds, rng = (np.arange(SECONDS * RATE) + 0.5) / RATE, np.random.default_rng(int(path.name))
    waves = np.sin(seconds[:, None, None] * rng.uniform(0.1, 0.3, (2, 2)) + rng.uniform(0, 6, (2, 2)))
    corners = (np.array([[40, 60], [280, 60]]) + [38, 55] * waves).round().astype(int)  # (frames, individuals, x and y)
    tiles = [actsure.read_frames(each.video, seconds)[:, ::2, ::2] for each in pair]

    def frames():
        for number, own in enumerate(corners):
            canvas = np.full((*CANVAS, 3), 40, np.uint8)
            for (left, top), tile in zip(own, tiles, strict=True):
                canvas[top : top + TILE[0], left : left + TILE[1]] = tile[number]
            yield canvas

    points = corners[:, :, None] + np.array([[28.0, 60], [80, 60], [132, 60]])
    write_poses(path.with_suffix(".csv"), Poses(points, np.ones(points.shape[:3]), ("left", "middle", "right"), NAMES))
    return write_video(path.with_suffix(".mp4"), frames(), RATE), SECONDS


def measure(name, pairs, compose, folder, ways):
    files = [compose(pair, folder / str(number)) for number, pair in enumerate(pairs)]
    rows = [
        {"video": file.name, "subject": subject, "label": bout.label, "group": file.stem}
        | {"start": bout.start_seconds, "end": min(bout.end_seconds, seconds)}
        for pair, (file, seconds) in zip(pairs[:-1], files, strict=False)
        for subject, each in zip(NAMES, pair, strict=True)
        for bout in each.intervals
        if bout.start_seconds < seconds
    ]
    (folder / "labels.csv").write_text(format_table(rows, [*rows[0]]))
    truths = [replace(each, duration_seconds=files[-1][1]) for each in pairs[-1]]
    for way, settings in ways.items():
        model = actsure.train(folder / "labels.csv", networks=False, **settings)
        found, classes = model.timeline(files[-1][0]).subjects, sorted({row["label"] for row in rows})
        pairings = ([pair] for own in (truths, truths[::-1]) for pair in zip(own, found, strict=True))
        print_row(
            f"`{name}`, {way}", *(f"{100 * score_timelines(one, classes).frame_accuracy:.1f}" for one in pairings)
        )


def main() -> None:
    data = parser(__doc__).parse_args().data
    logging.basicConfig(level=logging.ERROR, format="%(message)s")
    print_header("Composite", "First", "Second", "First, by the other's labels", "Second, likewise")
    with tempfile.TemporaryDirectory() as scratch:
        mice = sorted(unpacked(data, "mice", Path(scratch)), key=lambda each: int(each.group))
        measure(
            "mice", [*zip(mice[::2], mice[1::2], strict=True)], two_mice, Path(scratch), {"poses": {"frame_rate": 20}}
        )
    with tempfile.TemporaryDirectory() as scratch:
        long = [each for each in examples_in(data / "recordings/suturing") if each.intervals[-1].end_seconds > SECONDS]
        surgeons = [*{each.group: each for each in long}.values()]
        ways = {"poses and picture": {}, "poses alone": {"streams": "pose"}}
        measure("suturing", [*zip(surgeons[::2], surgeons[1::2], strict=False)], drifting, Path(scratch), ways)


if __name__ == "__main__":
    main()
