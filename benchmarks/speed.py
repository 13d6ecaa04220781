"""Whole processes with an empty cache: `predict` beside the plain recipe, `auto` beside `linear`, and start-up.

With --against, the same commands are instead timed in this checkout and in another, such as a release, in turns.
"""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from common import ACTSURE, examples_in, parser, print_header, print_row, timed, write_table

from actsure.backbones.extractors.names import as_words


def uncached(*arguments, **environment):
    with tempfile.TemporaryDirectory() as cache:
        return timed([*ACTSURE, *arguments, "--cache", cache, "--format", "json"], **environment)


def labels_of(examples):
    return ",".join(sorted({as_words(example.labels[0]) for example in examples}))


def against_plain(name, examples, *flags):
    videos, labels = [e.video for e in examples], labels_of(examples)
    plain = timed([sys.executable, Path(__file__).with_name("plain_recipe.py"), labels, *videos])
    ours = uncached("predict", *videos, "--labels", labels, *flags)
    answers = [json.loads(line)["top"][0]["label"] for line in ours[2].splitlines()]
    same = np.mean(np.array(answers) == plain[2].splitlines())
    cells = (f"{run[0]:.1f} s, {run[1]:.2f} GB" for run in (plain, ours))
    print_row(name, *cells, f"{plain[0] / ours[0]:.1f}", f"{same:.0%}")
    return labels, ours


def shuffled(folder):
    examples = examples_in(folder)
    return [examples[index] for index in np.random.default_rng(0).permutation(len(examples))]


def jobs(checkout, data, count, scratch):
    """Runs the command line of a checkout, and gives each job's name and timing."""
    source = {"PYTHONPATH": str(checkout.resolve() / "src")}
    found = timed([sys.executable, "-c", "import actsure; print(actsure.__file__)"], **source)[2].strip()
    if not Path(found).is_relative_to(source["PYTHONPATH"]):
        raise SystemExit(f"{checkout} has no src/actsure, so {found} would be timed in its place.")
    large, small = shuffled(data / "clips/kinetics")[: count // 5], shuffled(data / "clips/workouts")[:count]
    for name, examples in (("Kinetics clips", large), ("clips of `workouts`", small)):
        arguments = [*(example.video for example in examples), "--labels", labels_of(examples)]
        yield f"`predict --labels`, {len(examples)} {name}", uncached("predict", *arguments, **source)
    videos, model = [example.video for example in small], scratch / "model"
    train = [*ACTSURE, "train", write_table(scratch / "clips.csv", small), "--out", model, "--overwrite"]
    for name in (f"`train`, {count} clips", "The same, cached"):
        yield name, timed([*train, "--cache", scratch / "cache"], **source)
    yield f"`predict --model`, {count} clips", uncached("predict", *videos, "--model", model, **source)
    yield "`timeline --model`, a Kinetics clip", uncached("timeline", large[0].video, "--model", model, **source)
    table = write_table(scratch / "arrays.csv", arrays := shuffled(data / "features/crime")[: 5 * count])
    train = [*ACTSURE, "train", table, "--out", model, "--overwrite"]
    yield f"`train`, {len(arrays)} .npy files", timed(train, **source)
    yield "`predict --model`, one .npy file", uncached("predict", arrays[0].video, "--model", model, **source)
    yield "`--help`", min(timed([*ACTSURE, "--help"], **source) for _ in range(9))


def against_checkout(other, data, count, repeats):
    """Each job's quickest run. The checkouts take turns at every job, and at going first."""
    checkouts, runs = (other, Path(__file__).resolve().parents[1]), defaultdict(lambda: ([], []))
    for repeat in range(repeats):
        with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
            sides = (1, 0) if repeat % 2 else (0, 1)
            turns = (jobs(checkouts[s], data, count, Path(f)) for s, f in zip(sides, (first, second), strict=True))
            for pair in zip(*turns, strict=True):
                for side, (name, run) in zip(sides, pair, strict=True):
                    runs[name][side].append(run)
    print_header("Job", other, "This checkout", "Times as long")
    for name, both in runs.items():
        theirs, ours = map(min, both)
        print_row(name, *(f"{run[0]:.2f} s, {run[1]:.2f} GB" for run in (theirs, ours)), f"{ours[0] / theirs[0]:.2f}")


def on_kinetics(clips, precision):
    print_header("`predict --labels`", "Plain recipe", "actsure", "Times as fast", "Same answer")
    against_plain("40 Kinetics clips", examples_in(clips / "kinetics"), "--precision", precision)


def alone(clips):
    workouts, some = examples_in(clips / "workouts"), shuffled(clips / "workouts")[:200]
    on_kinetics(clips, "auto")
    labels, many = against_plain("200 clips of `workouts`", some)
    few = uncached("predict", *(e.video for e in some[:20]), "--labels", labels)
    print(f"\nTen times the videos: {many[0] / few[0]:.1f} times the time, {few[1]:.2f} to {many[1]:.2f} GB")

    with tempfile.TemporaryDirectory() as scratch:
        seconds, table = {}, write_table(Path(scratch, "clips.csv"), workouts)
        for method in ("linear", "auto"):
            train = [*ACTSURE, "train", table, "--method", method, "--out", Path(scratch, method), "--overwrite"]
            train += ["--set", "timeline_windows=0"]
            timed(train)  # fills the cache
            print("Training {} again on workouts: {:.1f} s, {:.2f} GB".format(method, *timed(train)))
            seconds[method] = uncached("predict", *(e.video for e in some[:100]), "--model", Path(scratch, method))[0]
    print(f"predict on 100 clips: {seconds}, {seconds['auto'] / seconds['linear']:.2f} times")

    bare, ours = (
        min(timed(c)[0] for _ in range(9)) for c in ([sys.executable, "-c", "import typer"], [*ACTSURE, "--help"])
    )
    print(f"--help: {ours:.3f} s, {ours / bare:.1f} times Python with typer")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--against", type=Path, metavar="CHECKOUT", help="a folder that holds src/actsure")
    arguments.add_argument("--clips", type=int, default=50, help="with --against: how many, at least 5")
    arguments.add_argument("--repeats", type=int, default=2, help="with --against")
    arguments.add_argument("--kinetics", metavar="PRECISION", help="only the Kinetics clips, at this precision")
    chosen = arguments.parse_args()
    if chosen.against:
        against_checkout(chosen.against, chosen.data, chosen.clips, chosen.repeats)
    elif chosen.kinetics:
        on_kinetics(chosen.data / "clips", chosen.kinetics)
    else:
        alone(chosen.data / "clips")


if __name__ == "__main__":
    main()
