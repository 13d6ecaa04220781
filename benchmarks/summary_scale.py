"""`actsure summary` on simulated recordings of 1,000 segments each, and on ten times as many. Reading is included."""

import argparse
import csv
import json
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from common import ACTSURE, TURNS, in_turn, print_header, timed, write_video

SEGMENTS, SECONDS, LABELS = 1_000, 3_600, [f"action {number}" for number in range(10)]
NAMES = ("timelines.csv", "annotations.csv")
KEYS = ("video", "start", "end", "label", "unknown", "confidence", "novelty", "subject")


def simulate(folder: Path, recordings: int) -> float:
    """Writes the same segments as timelines and as a person's table, and returns their seconds."""
    rng, total = np.random.default_rng(0), 0.0
    video = write_video(folder / "blank.mp4", [np.zeros((16, 16, 3), np.uint8)] * SECONDS, 1)
    with ExitStack() as stack:
        files = [stack.enter_context((folder / name).open("w", newline="")) for name in NAMES]
        timelines, annotations = (csv.writer(file, lineterminator="\n") for file in files)
        timelines.writerow(KEYS)
        annotations.writerow(KEYS[:4])
        for number in range(recordings):
            name = Path(shutil.copy(video, folder / f"recording_{number:04}.mp4")).name
            spans = np.sort(rng.choice(100 * SECONDS, 2 * SEGMENTS, replace=False)).reshape(-1, 2) / 100
            total += np.diff(spans).sum()
            labels, scores = rng.choice(LABELS, SEGMENTS).tolist(), rng.random((SEGMENTS, 2)).tolist()
            for span, label, own in zip(spans.tolist(), labels, scores, strict=True):
                timelines.writerow([name, *span, label, "false", *own, ""])
                annotations.writerow([name, *span, label])
    return total


def summarise(folder: Path, data: str, out: str, recordings: int, total: float) -> tuple[float, float, str]:
    run = timed([*ACTSURE, "summary", folder / data, "--out", folder / out, "--overwrite", "--format=json"])
    rows = list(map(json.loads, run[2].splitlines()))
    assert sum(row["bouts"] for row in rows) == recordings * SEGMENTS
    assert np.isclose(sum(row["share"] for row in rows), total / SECONDS)
    return run


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--recordings", type=int, default=200)
    most = arguments.parse_args().recordings
    with tempfile.TemporaryDirectory() as large, tempfile.TemporaryDirectory() as small:
        sizes = [(Path(name), n, simulate(Path(name), n)) for name, n in ((large, most), (small, most // 10))]
        print_header(*TURNS)
        for data, out in zip(NAMES, ("out.html", "out.csv"), strict=True):
            runs = {
                f"{n * SEGMENTS:,} bouts": lambda _, own=(folder, data, out, n, total): summarise(*own)
                for folder, n, total in sizes
            }
            in_turn(f"{data} to {out}", runs)


if __name__ == "__main__":
    main()
