"""Large jobs on made-up data: UGPT's draws, training on many clips or recordings, and a large report."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from common import ACTSURE, TURNS, in_turn, print_header, timed, variant

import actsure
from actsure.features.reader import ARRAY
from actsure.features.series import split
from actsure.methods.base import Task
from actsure.methods.papers.neural import Neural


def ugpt_seconds(steps, draws, passes):
    settings = variant(method="ugpt", max_steps=steps).model_copy(update={"draws": draws})
    network = Neural(Task(classes=tuple("abcdefghij"), inputs=(ARRAY,), width=1024), settings).eval()
    features = split({ARRAY: np.random.default_rng(0).normal(size=(1, steps, 1024))}, np.array([[0, steps]]))
    features *= 1 + 500 // steps
    start = time.perf_counter()
    for _ in range(passes):
        network.draw_logits(features)
    return time.perf_counter() - start


def ugpt(_):
    torch.set_num_threads(1)
    for steps in (32, 256):
        together, apart = (min(ugpt_seconds(steps, *how) for _ in range(3)) for how in ((20, 1), (1, 20)))
        print(f"{steps} steps: 20 draws together are {apart / together:.1f} times as fast as 20 passes")
    script = (
        f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import scale; scale.ugpt_seconds(2000, 20, 1)"
    )
    print("2,000 steps: {:.0f} s, {:.2f} GB".format(*timed([sys.executable, "-c", script])))


def write_clips(folder, count, classes):
    """Classes overlap, and features are correlated, so that the solver has work to do."""
    rng, lines = np.random.default_rng(0), ["video,label,group"]
    mixing, centres = rng.normal(size=(64, 512)).astype(np.float32) / 8, 0.6 * rng.normal(size=(classes, 64))
    noise = rng.normal(0, 0.5, (10_000, 512))
    for index in range(count):
        mean = (centres[index % classes] + rng.normal(size=64)) @ mixing
        np.save(folder / f"{index}.npy", (mean + noise[rng.integers(len(noise), size=8)]).astype(np.float16))
        lines.append(f"{index}.npy,c{index % classes},g{index // 4}")
    (folder / "labels.csv").write_text("\n".join(lines))


def auto(folder):
    """In CPU time, so that other work on the machine matters little. The first, small run pays for the imports."""
    seconds = {}
    for count in (200, 2_000, 20_000):
        (clips := folder / str(count)).mkdir()
        write_clips(clips, count, 20)
        start = time.process_time()
        accuracy = actsure.train(clips, method="auto").training.accuracy
        seconds[count] = time.process_time() - start
        print(f"auto on {count:,} clips: {seconds[count]:.1f} CPU seconds, accuracy {accuracy:.1%}", flush=True)
    print(f"Ten times the clips: {seconds[20_000] / seconds[2_000]:.1f} times the time")


def linear(folder):
    write_clips(folder, 100_000, 400)
    seconds, memory, out = timed([*ACTSURE, "train", folder, "--method", "linear", "--out", folder / "model"])
    print(f"linear: {seconds:.0f} s, {memory:.2f} GB. {out.splitlines()[1]}")


def write_recordings(folder, count, classes, bouts=8, width=64):
    """Of about 30 s, at five rows a second."""
    rng, lines = np.random.default_rng(0), ["video,label,start,end,group"]
    centres = 0.4 * rng.normal(size=(classes, width))
    folder.mkdir()
    for index in range(count):
        labels, lengths = rng.integers(classes, size=bouts), rng.integers(8, 30, bouts)
        rows = centres[labels.repeat(lengths)] + rng.normal(size=(lengths.sum(), width))
        np.save(folder / f"{index}.npy", rows.astype(np.float16))
        spans = zip(labels, (lengths.cumsum() - lengths) / 5, lengths.cumsum() / 5, strict=True)
        lines += [f"{index}.npy,c{label},{start},{end},g{index // 2}" for label, start, end in spans]
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def recordings(folder, repeats=3):
    def training(count, classes):
        data = write_recordings(folder / f"{count}-{classes}", count, classes)
        return lambda turn: timed([*ACTSURE, "train", data, "--rows-per-second", 5, "--out", f"{data}-model{turn}"])

    print_header(*TURNS)
    sizes = (400, 100), (40, 100), (400, 10)
    in_turn("`train`", {"{} recordings of {} classes".format(*size): training(*size) for size in sizes}, repeats)


def report(folder):
    rng, rows = np.random.default_rng(0), ["video,label"]
    with (folder / "answers.jsonl").open("w") as answers:
        for index, truth in enumerate(rng.integers(150, size=30_000)):
            odds = np.exp(rng.normal(size=101) + 5 * (np.arange(101) == truth))
            shares = odds / odds.sum()
            top = [{"label": f"class {k}", "probability": shares[k]} for k in np.argsort(-shares)]
            unknown, video = bool(shares.max() < 0.12), str(folder / f"{index}.mp4")
            answer = {"video": video, "label": None if unknown else top[0]["label"], "unknown": unknown, "top": top}
            print(json.dumps(answer | {"confidence": shares.max(), "novelty": 1 - shares.max()}), file=answers)
            rows.append(f"{index}.mp4,class {truth}")
    (folder / "labels.csv").write_text("\n".join(rows))
    page = folder / "report.html"
    seconds, *_ = timed([*ACTSURE, "evaluate", folder, "--predictions", folder / "answers.jsonl", "--report", page])
    print(f"A report for 30,000 predictions of 101 classes: {seconds:.0f} s, {page.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    parts = {"ugpt": ugpt, "auto": auto, "linear": linear, "recordings": recordings, "report": report}
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.parse_args().part](Path(scratch))
