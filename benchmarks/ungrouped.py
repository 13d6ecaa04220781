"""What `train` prints for real clips whose groups are hidden, beside what it prints with them.

The baseline holds out each clip alone. To save time it reads the first five groups of each class, and six classes of
`workouts`. One clip of each group, and the two fixed cameras of `interactions`, show what is joined that should not be.
"""

from dataclasses import replace

import numpy as np
from common import examples_in, few_of_each_group, parser, print_header, print_row, spread, train_on, variant


def first_groups(examples, classes=None):
    kept = []
    for labels in sorted({e.labels for e in examples})[:classes]:
        groups = sorted({e.group for e in examples if e.labels == labels})[:5]
        kept += [e for e in examples if e.labels == labels and e.group in groups]
    return kept


SETS = {
    "movies": lambda data: first_groups(examples_in(data / "clips/movies")),
    "workouts": lambda data: first_groups(examples_in(data / "clips/workouts"), 6),
    "movies, one clip a group": lambda data: few_of_each_group(SETS["movies"](data), 1),
    "interactions": lambda data: [e for e in examples_in(data / "clips/interactions") if e.group <= "seq16"],
    "cad120": lambda data: examples_in(data / "features/cad120"),
}
WAYS = {
    "each clip alone": lambda example: replace(example, group=example.name),
    "near-duplicates together": lambda example: replace(example, group=None),
    "true groups": lambda example: example,
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=[*SETS], choices=[*SETS])
    arguments.add_argument("--repeats", type=int, default=4, help="seeds, which deal the folds")
    chosen, memo = arguments.parse_args(), {}
    print_header("Set", "Clips", "Held out", "Groups", "Accuracy", "Sure")
    for name in chosen.sets:
        examples = SETS[name](chosen.data)
        for way, regroup in WAYS.items():
            clips = [*map(regroup, examples)]
            runs = [train_on(clips, variant(seed=seed), memo).training for seed in range(chosen.repeats)]
            rates = np.transpose([(run.accuracy, run.sure_share or 0) for run in runs])
            print_row(name, len(clips), way, runs[0].groups, *map(spread, rates))


if __name__ == "__main__":
    main()
