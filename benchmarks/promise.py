"""Whether `train` keeps what it prints: the reject rate, its interval, and the errors among sure answers.

The draws are the near-unknown trials of auto.py, with all their training clips and with few. The baseline is plain
split conformal on the same folds' scores, counted by clip. Seeds below 100 are set aside for reporting.
"""

import math
from collections import defaultdict
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from common import CLIP_SETS, examples_in, few_of_each_group, parser, print_header, print_row, spread, train_on, variant

from actsure.analysis.evaluation.comparison import cross_validation
from actsure.analysis.evaluation.scores import score_clips
from actsure.core.settings.groups import (
    CompareSettings,
)
from actsure.training import fitting


def with_groups(examples, count, rng):
    """So many random groups of each class."""
    kept = []
    for labels in sorted({e.labels for e in examples}):
        groups = rng.permutation(sorted({e.group for e in examples if e.labels == labels}))[:count]
        kept += [e for e in examples if e.labels == labels and e.group in groups]
    return kept


def in_large_groups(examples, count, rng):
    """All the clips, with their groups merged at random into so many."""
    merged = {group: str(k % count) for k, group in enumerate(rng.permutation(sorted({e.group for e in examples})))}
    return [replace(example, group=merged[example.group]) for example in examples]


SIZES = {
    "all": lambda examples, _: examples,
    "5 clips a class": lambda examples, rng: few_of_each_group(with_groups(examples, 5, rng), 1),
    "3 groups a class": lambda examples, rng: with_groups(examples, 3, rng),
    "2 groups in all": lambda examples, rng: in_large_groups(examples, 2, rng),
    "3 groups in all": lambda examples, rng: in_large_groups(examples, 3, rng),
}


def plain_rule(arguments, features):
    """Which of `features` the held-out score of rank ceil((n + 1)(1 - rate)) rejects."""
    *_, rate, _ = arguments
    fitted = fitting.calibrate(*arguments[:-1])
    rank = math.ceil(round((len(fitted.held_out) + 1) * (1 - rate), 9))
    return fitted.predictors[0].score("", features).novelty > np.sort(fitted.scores.novelty)[rank - 1]


def measure(trial, method, memo):
    with patch.object(fitting, "calibrate", wraps=fitting.calibrate) as calibrate:
        model = train_on(trial.training, variant(method=method, seed=trial.seed), memo=memo)
    scores = score_clips(list(zip(trial.test, model.predict_many(trial.test), strict=True)), model.classes)
    plain = plain_rule(calibrate.call_args.args, list(model._model.reader.read(trial.test)))
    known = np.array([example.labels[0] in model.classes for example in trial.test])
    low, high = model.training.reject_interval
    sure = (scores.known_sure or 0) * scores.known_videos
    return {
        "promised": model.training.reject_rate,
        "plain rejected": plain[known].mean(),
        "plain caught": plain[~known].mean(),
        "rejected": scores.known_rejected,
        "caught": scores.unknown_rejected,
        "held": low <= scores.known_rejected <= high,
        "width": high - low,
        "wrong": 1 - scores.accuracy,
        "printed sure": model.training.sure_share or 0,
        "sure": scores.known_sure or 0,
        "unknown sure": scores.unknown_sure or 0,
        "sure count": sure,
        "sure errors": sure * (scores.sure_wrong or 0),
    }


def report(rows):
    def ranged(rates):
        return f"{spread(rates)} ({100 * np.quantile(rates, 0.1):.0f}–{100 * np.quantile(rates, 0.9):.0f})"

    print_header(
        *("Training", "Set", "Promised", "Rejected, plain", "Rejected", "Caught, plain", "Caught"),
        *("Interval holds", "Its width"),
    )
    for key, r in rows.items():
        rejected, caught = (ranged(r["plain rejected"]), ranged(r["rejected"])), (r["plain caught"], r["caught"])
        held, width = f"{sum(r['held'])} of {len(r['held'])}", f"{100 * np.mean(r['width']):.0f}"
        print_row(*key, f"{100 * np.mean(r['promised']):.1f}", *rejected, *map(spread, caught), held, width)
    print_header("Training", "Set", "Wrong, of all", "Sure, as printed", "Sure", "Wrong, of sure", "Unknown clips sure")
    for key, r in rows.items():
        wrong = f"{100 * sum(r['sure errors']) / sum(r['sure count']):.1f}" if sum(r["sure count"]) else ""
        print_row(
            *key, *(spread(r[name]) for name in ("wrong", "printed sure", "sure")), wrong, spread(r["unknown sure"])
        )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--method", default="auto")
    arguments.add_argument("--sets", nargs="+", default=CLIP_SETS, help="or crime and cad120")
    arguments.add_argument("--sizes", nargs="+", default=[*SIZES], choices=[*SIZES])
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--repeats", type=int, default=4)
    chosen, memo = arguments.parse_args(), {}
    rows = defaultdict(lambda: defaultdict(list))
    for size in chosen.sizes:
        for name in chosen.sets:
            examples = examples_in(chosen.data / ("clips" if name in CLIP_SETS else "features") / name)
            rng = np.random.default_rng(chosen.seed)
            for trial in cross_validation(examples, None, CompareSettings(seed=chosen.seed, repeats=chosen.repeats)):
                smaller = replace(trial, training=SIZES[size](trial.training, rng))
                for rate, value in measure(smaller, chosen.method, memo).items():
                    rows[size, name][rate].append(value)
        parts = [rows[size, name] for name in chosen.sets]
        rows[size, "**all**"] = {rate: [value for part in parts for value in part[rate]] for rate in parts[0]}
    report(rows)


if __name__ == "__main__":
    main()
