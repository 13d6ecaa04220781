"""Whole processes, in turn with a baseline: the plain recipe, and another checkout such as the last release.

Times are medians. A ratio is that of each turn, with its range. With --avx2, torch keeps to AVX2 on any processor.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import ACTSURE, TURNS, examples_in, in_turn, parser, print_header, timed, write_table

from actsure.backbones.extractors.names import as_words
from actsure.core.store import Store

HERE = Path(__file__).resolve().parents[1]
AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
STREAMS = ("--streams", "flow,subject,image")


class Checkout:
    def __init__(self, folder, scratch):
        self.source, self.cache = {"PYTHONPATH": str(folder.resolve() / "src")}, Path(tempfile.mkdtemp(dir=scratch))
        found = timed([sys.executable, "-c", "import actsure; print(actsure.__file__)"], **self.source)[2].strip()
        if not Path(found).is_relative_to(self.source["PYTHONPATH"]):
            raise SystemExit(f"{folder} has no src/actsure, so {found} would be timed in its place.")

    def run(self, *arguments, empty=False):
        if empty:
            shutil.rmtree(self.cache, ignore_errors=True)
        return timed([*ACTSURE, *arguments, "--cache", self.cache, "--format", "json"], **self.source)

    def train(self, *arguments, empty=False):
        with tempfile.TemporaryDirectory() as folder:
            return self.run("train", *arguments, "--out", Path(folder, "model"), empty=empty)


def shuffled(folder):
    examples = examples_in(folder)
    return [examples[index] for index in np.random.default_rng(0).permutation(len(examples))]


def labels_of(examples):
    return ",".join(sorted({as_words(example.labels[0]) for example in examples}))


def against_plain(job, examples, clips_of, checkouts, repeats, *, empty):
    labels = labels_of(examples)
    plain = [sys.executable, Path(__file__).with_name("plain_recipe.py"), labels]

    def predict(checkout):
        return lambda turn: checkout.run("predict", *clips_of(turn), "--labels", labels, empty=empty)

    contenders = {"plain recipe": lambda turn: timed([*plain, *clips_of(turn)])}
    contenders |= {name: predict(each) for name, each in checkouts.items()}
    for contender in () if empty else contenders.values():
        contender(-1)
    printed = in_turn(job, contenders, repeats)
    answers = [json.loads(line)["top"][0]["label"] for line in printed["actsure"].splitlines()]
    print(f"Same answers: {np.mean(np.array(answers) == printed['plain recipe'].splitlines()):.0%}")


def first(chosen, checkouts, _):
    """A new clip in each turn, after one run on another."""
    clips = shuffled(chosen.data / "clips/kinetics")
    against_plain("one clip", clips, lambda turn: [clips[turn].video], checkouts, chosen.repeats, empty=False)


def many(chosen, checkouts, _):
    clips = shuffled(chosen.data / "clips" / (name := chosen.set or "kinetics"))[: chosen.clips]
    job, videos = f"{len(clips)} clips of `{name}`", [each.video for each in clips]
    against_plain(job, clips, lambda _: videos, checkouts, chosen.repeats, empty=True)


def clips(chosen, checkouts, scratch):
    table = write_table(scratch / "clips.csv", shuffled(chosen.data / "clips/workouts")[: chosen.clips])
    contenders = {name: lambda _, each=each: each.train(table, empty=True) for name, each in checkouts.items()}
    in_turn(f"`train`, {chosen.clips} clips", contenders, chosen.repeats)
    compare = "compare", table, "--set", "methods=auto,linear"
    in_turn("then `compare`", {name: lambda _, each=each: each.run(*compare) for name, each in checkouts.items()}, 1)


def recordings(chosen, checkouts, _):
    """With the streams in the usual cache, which leaves the default's further work its largest share."""
    ours, cached = checkouts["actsure"], Store(None).folder / "features"
    for name in [chosen.set] if chosen.set else ["suturing", "ceiling"]:

        def train(*arguments, name=name):
            shutil.rmtree(ours.cache)
            shutil.copytree(cached, ours.cache / "features", copy_function=os.link)
            return ours.train(chosen.data / "recordings" / name, *arguments)

        in_turn(f"`{name}`", {"streams named": lambda _: train(*STREAMS), "default": lambda _: train()}, chosen.repeats)


def main() -> None:
    jobs, arguments = {each.__name__: each for each in (first, many, clips, recordings)}, parser(__doc__)
    arguments.add_argument("job", choices=jobs)
    arguments.add_argument("--against", type=Path, metavar="CHECKOUT", help="a folder that holds src/actsure")
    arguments.add_argument("--set", help="for many and recordings")
    arguments.add_argument("--clips", type=int, default=100, help="at most")
    arguments.add_argument("--repeats", type=int, default=3)
    arguments.add_argument("--avx2", action="store_true")
    chosen = arguments.parse_args()
    os.environ.update(AVX2 if chosen.avx2 else {})
    print_header(*TURNS)
    with tempfile.TemporaryDirectory() as scratch:
        folders = {"release": chosen.against, "actsure": HERE}
        jobs[chosen.job](
            chosen, {name: Checkout(each, scratch) for name, each in folders.items() if each}, Path(scratch)
        )


if __name__ == "__main__":
    main()
