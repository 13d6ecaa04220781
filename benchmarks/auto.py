"""`auto` beside other methods: near and far unknowns, accuracy and calibration, over four folds by group.

Near unknowns are a third of a set's classes, drawn anew for each fold. Far ones are the clips of another set.
Seeds below 100 are set aside for reporting; anything is tuned with --seed 100 or more.
"""

from collections import defaultdict

import numpy as np
from common import CLIP_SETS, examples_in, folds_of, parser, print_header, print_row, spread, train_on, variant

from actsure.analysis.evaluation.comparison import cross_validation
from actsure.analysis.evaluation.scores import score_clips
from actsure.core.settings.groups import (
    CompareSettings,
)
from actsure.metrics import expected_calibration_error

FAR = {"workouts": "movies", "movies": "workouts", "interactions": "workouts"}
# Fewer inner folds keep the networks affordable; they change only the threshold and the temperature.
INNER_FOLDS = {"auto": 5, "kernel": 5, "linear": 5}


def scored(training, test, settings, memo):
    model = train_on(training, settings, memo=memo)
    pairs = list(zip(test, model.predict_many(test), strict=True))
    return score_clips(pairs, model.classes), [(e, p) for e, p in pairs if e.labels[0] in model.classes]


def measure(examples, strangers, method, seeds, memo):
    """Each rate's values over the trials, and whether each known clip was named rightly, with its confidence."""
    rates, answers = defaultdict(list), []
    for seed in seeds:
        settings = variant(method=method, seed=seed, folds=INNER_FOLDS.get(method, 2))
        for trial in cross_validation(examples, None, CompareSettings(seed=seed)):
            near, _ = scored(trial.training, trial.test, settings, memo)
            for name, rate in (("near AUROC", near.auroc), ("near caught", near.unknown_rejected)):
                rates[name].append(rate)
            rates["known rejected"].append(near.known_rejected)
    for training, test in folds_of(examples, 4, seeds[0]):
        far, pairs = scored(training, [*test, *strangers], settings, memo)
        rates["accuracy"].append(far.accuracy)
        if strangers:
            rates["far AUROC"].append(far.auroc)
            rates["far caught"].append(far.unknown_rejected)
        answers += [(p.top[0].label in e.labels, p.confidence) for e, p in pairs]
    return rates, answers


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--methods", nargs="+", default=["auto", "linear", "dear", "ugpt"])
    arguments.add_argument("--sets", nargs="+", default=CLIP_SETS, help="or crime and cad120")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--repeats", type=int, default=2)
    chosen = arguments.parse_args()
    seeds, memo = range(chosen.seed, chosen.seed + chosen.repeats), {}
    columns = ["accuracy", "near AUROC", "near caught", "known rejected", "far AUROC", "far caught"]
    print_header("Method", "Set", *columns, "ECE")
    for method in chosen.methods:
        means, pooled = defaultdict(list), []
        for name in chosen.sets:
            examples = examples_in(chosen.data / ("clips" if name in FAR else "features") / name)
            strangers = examples_in(chosen.data / "clips" / FAR[name])[::4] if name in FAR else []
            rates, answers = measure(examples, strangers, method, seeds, memo)
            print_row(f"`{method}`", name, *(spread(rates[c]) if c in rates else "" for c in columns), ece(answers))
            pooled += answers
            for column, values in rates.items():
                means[column].append(np.mean(values))
        cells = [f"{100 * np.mean(means[c]):.1f}" if c in means else "" for c in columns]
        print_row(f"`{method}`", "mean", *cells, ece(pooled))


def ece(answers):
    right, confidence = np.transpose(answers)
    return f"{expected_calibration_error(right > 0, confidence):.3f}"


if __name__ == "__main__":
    main()
