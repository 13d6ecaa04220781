"""A new action in a known scene: each common action is hidden in turn, with default settings.

One model learns half of the groups without the action, and answers for the other half, which design did not see.
"""

import logging
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from common import examples_in, parser, print_header, print_row, spread
from poses import halves, unpacked
from recordings import hiding
from scipy.special import entr
from sklearn.metrics import roc_auc_score

import actsure

HIDDEN = {"suturing": 6, "ceiling": 4, "mice": 4}


def figures(pairs, hidden):
    """The AUROC of each step's novelty, its entropy alone and its segment's novelty; and what is called unknown."""
    columns = []
    for example, timeline in pairs:
        seconds, novelty = np.transpose(timeline.novelty_curve)
        is_hidden, unknown, of_segment = np.zeros((3, len(seconds)))
        for each in (each for each in example.intervals if each.label == hidden):
            is_hidden[slice(*seconds.searchsorted([each.start_seconds, each.end_seconds]))] = 1
        of_segment -= 1e3  # background has none
        for each in timeline:
            steps = slice(*seconds.searchsorted([each.start, each.end]))
            unknown[steps], of_segment[steps] = each.unknown, each.novelty
        columns.append([is_hidden, novelty, entr([*timeline.probabilities.values()]).sum(axis=0), of_segment, unknown])
    is_hidden, *novelties, unknown = np.hstack(columns)
    aurocs = (roc_auc_score(is_hidden, each) for each in novelties)
    return *aurocs, unknown[is_hidden == 1].mean(), unknown[is_hidden == 0].mean()


def measure(name, examples, first, second, settings):
    seconds = Counter()
    for interval in (interval for example in examples for interval in example.intervals):
        seconds[interval.label] += interval.end_seconds - interval.start_seconds
    training, tests = ([each for each in examples if each.group in own] for own in (first, second))
    rows = []
    for hidden, _ in seconds.most_common(HIDDEN[name]):
        model = actsure.train([hiding(each, hidden) for each in training], step_probabilities=True, **settings)
        expected = [each.caught for each in model.training.hidden.values()]
        rows.append(
            [*figures(zip(tests, model.timeline_many(tests), strict=True), hidden), np.mean(expected or np.nan)]
        )
        print_row(f"`{name}`: {hidden}", *(f"{100 * value:.1f}" for value in rows[-1]))
    print_row(f"`{name}`: **mean**", *map(spread, np.transpose(rows)))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=[*HIDDEN])
    arguments.add_argument("--design", action="store_true", help="answer for the last design group, and no other")
    arguments.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    chosen = arguments.parse_args()
    logging.basicConfig(level=logging.ERROR, format="%(message)s")
    print_header(
        "Hidden action",
        "AUROC",
        "Entropy alone",
        "Of segments",
        "Its time unknown",
        "Known time rejected",
        "`train` expects",
    )
    for name in chosen.sets:
        settings = dict(pair.split("=") for pair in chosen.set)
        with tempfile.TemporaryDirectory() as scratch:
            if name == "mice":
                first, second = halves(examples := unpacked(chosen.data, name, Path(scratch)))
                settings.pop("streams", None)
            else:
                examples = examples_in(chosen.data / "recordings" / name)
                groups = sorted({each.group for each in examples})
                first, second = groups[: len(groups) // 2], groups[len(groups) // 2 :]
            measure(name, examples, *((first[:-1], first[-1:]) if chosen.design else (first, second)), settings)


if __name__ == "__main__":
    main()
