"""What each extractor adds to `auto`, and what it costs; on two clips of each group, and on dark copies of one.

Of `movies`, every second clip has a dark copy.
Everything was tuned on `workouts` with --seed 100 or more.
"""

import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import (
    CLIP_SETS,
    examples_in,
    few_of_each_group,
    folds_of,
    parser,
    print_header,
    print_row,
    reader_for,
    spread,
    variant,
)
from hard_footage import dark, spoilt

from actsure.analysis.evaluation.comparison import Trial, cross_validation, run_trials
from actsure.core.settings.groups import (
    CompareSettings,
)

SINGLE = ("xclip", "vjepa2", "siglip2")


def unknowns(sets, backbones, seed):
    print_header("Backbones", "Set", "Accuracy", "Near AUROC", "Near caught", "Known rejected")
    for backbone in backbones:
        means, memo = [], {}
        for name, examples in sets.items():
            examples = few_of_each_group(examples, 2)
            whole = [Trial(*fold, each) for each in (seed, seed + 1) for fold in folds_of(examples, 4, each)]
            near = cross_validation(examples, None, CompareSettings(seed=seed, repeats=2))
            quick = variant(method="auto", backbone=backbone, threshold_from="training")
            rates = [[run.accuracy for run in run_trials(whole, {"": quick}, memo)[""]]]
            runs = run_trials(near, {"": variant(method="auto", backbone=backbone)}, memo)[""]
            rates += [[getattr(run, rate) for run in runs] for rate in ("auroc", "unknown_rejected", "known_rejected")]
            print_row(backbone, name, *map(spread, rates))
            means.append(np.mean(rates, axis=1))
        print_row(backbone, "mean", *(f"{100 * rate:.1f}" for rate in np.mean(means, axis=0)))


def with_few_groups(trial, count):
    rng, groups = np.random.default_rng(trial.seed), defaultdict(list)
    for example in trial.training:
        groups[example.labels].append(example)
    kept = [members[i] for members in groups.values() for i in rng.permutation(len(members))[:count]]
    return replace(trial, training=kept)


def in_the_dark(sets, backbones, seed, scratch):
    print_header("Dark copies", "Groups a class", *backbones)
    methods = {each: variant(method="auto", backbone=each, threshold_from="training") for each in backbones}
    for name, examples in sets.items():
        copies, memo = list(spoilt(few_of_each_group(examples, 1)[:: 1 + (name == "movies")], dark, scratch / name)), {}
        trials = [Trial(*fold, each) for each in range(seed, seed + 3) for fold in folds_of(copies, 4, each)]
        for count, own in (("all", trials), (3, [with_few_groups(trial, 3) for trial in trials])):
            runs = run_trials(own, methods, memo)
            print_row(name, count, *(spread([run.accuracy for run in runs[each]]) for each in backbones))


def costs(examples, backbones):
    """Without decoding, which another process does."""
    print_header("Backbone", "CPU seconds a clip")
    for backbone in backbones:
        with TemporaryDirectory() as cache:
            reader = reader_for(variant(method="auto", backbone=backbone, cache=cache))
            list(reader.read(examples[:1]))
            start = time.process_time()
            list(reader.read(examples[1:]))
        print_row(backbone, f"{(time.process_time() - start) / (len(examples) - 1):.2f}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("table", choices=["unknowns", "dark", "cost"])
    arguments.add_argument("--backbones", nargs="+", default=[*SINGLE, "xclip,vjepa2"])
    arguments.add_argument("--sets", nargs="+", default=CLIP_SETS)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--scratch", type=Path, default=Path("dark-copies"))
    chosen = arguments.parse_args()
    sets = {name: examples_in(chosen.data / "clips" / name) for name in chosen.sets}
    if chosen.table == "unknowns":
        unknowns(sets, chosen.backbones, chosen.seed)
    elif chosen.table == "dark":
        in_the_dark(sets, chosen.backbones, chosen.seed, chosen.scratch)
    else:
        costs([each for examples in sets.values() for each in examples[:: len(examples) // 5]], chosen.backbones)


if __name__ == "__main__":
    main()
