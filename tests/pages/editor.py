"""A running editor, for the browser tests."""

import csv
import subprocess
import sys

import numpy as np

from tests.videos import write_video

RED, GREY, BLUE = (200, 40, 40), (120, 120, 120), (40, 40, 200)


def write_recording(path, seed=0):
    """12 s at 10 frames a second: red from 2 to 5 s, blue from 7 to 10 s, and otherwise grey."""
    colours = np.repeat([GREY, RED, GREY, BLUE, GREY], [20, 30, 20, 30, 20], axis=0)
    frames = colours[:, None, None] + np.random.default_rng(seed).normal(0, 6, (120, 48, 64, 3))
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, frames.clip(0, 255).astype(np.uint8), bf="0")  # so that it plays as it is


class Editor:
    """`actsure review` in a process of its own, on `videos`, which holds a.mp4 and b.mp4."""

    def __init__(self, folder, backbone):
        self.videos, self.table, self.settings = folder / "videos", folder / "labels.csv", folder / "settings.toml"
        self.settings.write_text(f"backbone = '{backbone}'\n")
        self.address, self._process = None, None
        for seed, name in enumerate("ab"):
            write_recording(self.videos / f"{name}.mp4", seed)

    def start(self, *arguments):
        """Gives its address."""
        call = ["review", self.videos, "--out", self.table, "--config", self.settings, *arguments]
        self._process = subprocess.Popen(
            [sys.executable, "-m", "actsure", *map(str, call)], stdout=subprocess.PIPE, text=True
        )
        self.address = next(word for word in self._process.stdout.readline().split() if word.startswith("http"))
        return self.address

    def open(self, page):
        """Starts it if need be, and waits for the first recording's picture."""
        page.goto(self.address or self.start())
        page.wait_for_function("() => document.querySelector('video')?.readyState > 1")

    def kill(self):
        if self._process:
            with self._process:
                self._process.kill()
        self.address, self._process = None, None

    def rows(self):
        """The table as sorted (video's name, label, start, end); a fully labelled stretch has the label ""."""
        if not self.table.exists():
            return []
        with self.table.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        return sorted(
            (row["video"].split("/")[-1], row["label"], float(row["start"]), float(row["end"])) for row in rows
        )
