"""What the benchmark scripts share. Each takes the folder of data that docs/results.md describes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
import numpy as np

from actsure.calibration.folds import split_by_group
from actsure.core.recording import Recording
from actsure.core.settings.call import Call
from actsure.core.settings.groups import (
    AnswerSettings,
    DataSettings,
    Options,
)
from actsure.features.choice import choose_extractors
from actsure.features.reader import FeatureReader, Memo
from actsure.io.formats import read_examples
from actsure.io.tables.table import format_table
from actsure.methods.table import chosen_method, options_for
from actsure.model.recognizer import Recognizer
from actsure.training import train
from actsure.training.samples import classes_of, groups_of, targets_of
from actsure.video.writer import REPEATABLE

ACTSURE = [sys.executable, "-m", "actsure"]
TURNS = ("Job", "Run", "Seconds", "Times as fast", "GB")  # the columns of `in_turn`
CLIP_SETS = ("workouts", "movies", "interactions")


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that holds clips/ and features/")
    return arguments


def examples_in(folder: Path) -> list[Recording]:
    return list(read_examples(folder, DataSettings()))


def few_of_each_group(examples: Sequence[Recording], count: int) -> list[Recording]:
    """The first clips of each class in each group."""
    seen: Counter[object] = Counter()
    return [e for e in examples if seen.update([key := (e.group, e.labels)]) or seen[key] <= count]


def folds_of(examples: Sequence[Recording], folds: int, seed: int) -> Iterator[tuple[list[Recording], list[Recording]]]:
    """Training and test examples, split by group."""
    targets = targets_of(examples, classes_of(examples))
    for kept, held in split_by_group(targets, groups_of(examples), folds, seed):
        yield [examples[i] for i in kept], [examples[i] for i in held]


def write_table(path: Path, examples: Iterable[Recording]) -> Path:
    rows = [{"video": str(e.video), "label": label, "group": e.group} for e in examples for label in e.labels]
    path.write_text(format_table(rows, ["video", "label", "group"]), encoding="utf-8")
    return path


def write_video(path: Path, frames: Iterable[np.ndarray], fps: int) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, options={"preset": "veryfast", "crf": "18"} | REPEATABLE)
        for index, frame in enumerate(frames):
            if index == 0:
                stream.height, stream.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format="rgb24")))
        container.mux(stream.encode())
    return path


def variant(**settings: object) -> Options:
    """A method's options. It takes those of `settings` that it has. Baselines see the footage as it was filmed."""
    is_baseline = settings.get("method", "auto") not in ("auto", "kernel")
    call = Call(config={"timeline_windows": 0, "stretch_levels": not is_baseline} | settings)
    return options_for(call, chosen_method(call, is_timed=False))


def train_on(examples: Sequence[Recording], options: Options, memo: Memo | None = None) -> Recognizer:
    return Recognizer(train.train_on(examples, options, AnswerSettings(region=options.region), memo)[0])


def reader_for(settings: Options, labels: tuple[str, ...] = (), memo: Memo | None = None) -> FeatureReader:
    return FeatureReader(choose_extractors(settings), settings, labels, memo)


def spread(rates: Sequence[float]) -> str:
    """Mean and standard error, in percent."""
    error = np.std(rates, ddof=1) / np.sqrt(len(rates)) if len(rates) > 1 else np.nan
    return f"{100 * np.mean(rates):.1f} ± {100 * error:.1f}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))


def timed(command: Sequence[object], **environment: str) -> tuple[float, float, str]:
    """Seconds, peak memory in GB (as Linux counts it) and stdout of a whole process."""
    with tempfile.TemporaryFile("w+") as out:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=out, stderr=subprocess.DEVNULL, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise SystemExit(f"This failed: {command}")
        out.seek(0)
        return seconds, usage.ru_maxrss * 1024 / 1e9, out.read()


def in_turn(job, contenders, repeats=3):
    """Each contender takes the turn's number. The first is the baseline. Gives what each printed in the last turn."""
    runs = {name: [] for name in contenders}
    for turn in range(repeats):
        for name in [*contenders][:: (-1) ** turn]:
            runs[name].append(contenders[name](turn))
    baseline = np.array([seconds for seconds, *_ in next(iter(runs.values()))])
    for name, own in runs.items():
        seconds, memory, _ = zip(*own, strict=True)
        ratio = "{:.2f} ({:.2f}–{:.2f})".format(*np.percentile(baseline / seconds, [50, 0, 100]))
        print_row(job, name, f"{np.median(seconds):.1f}", ratio, f"{max(memory):.2f}")
    return {name: own[-1][2] for name, own in runs.items()}
