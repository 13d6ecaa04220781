"""DEAR, its ablation and its baselines on frozen X-CLIP features: near unknowns on each clip set, and far ones."""

import numpy as np
from common import CLIP_SETS, examples_in, folds_of, parser, print_header, print_row, spread, variant

from actsure.analysis.evaluation.comparison import Trial, cross_validation, run_trials
from actsure.core.settings.groups import (
    CompareSettings,
)

METHODS = ("linear", "softmax", "openmax", "mc-dropout", "bnn", "rpl", "edl", "dear-no-ced", "dear")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--methods", nargs="+", default=METHODS)
    chosen = arguments.parse_args()
    sets = {name: examples_in(chosen.data / "clips" / name) for name in CLIP_SETS}
    # Accuracy and AUROC need no threshold, so the inner folds are skipped. Each trial has its own seed.
    variants, memo = {name: variant(method=name, threshold_from="training") for name in chosen.methods}, {}
    tasks = {
        name: list(cross_validation(examples, None, CompareSettings(repeats=2))) for name, examples in sets.items()
    }
    tasks = {name: [Trial(t.training, t.test, seed) for seed, t in enumerate(trials)] for name, trials in tasks.items()}
    far = [
        Trial(kept, held + sets["movies"], seed) for seed, (kept, held) in enumerate(folds_of(sets["workouts"], 4, 0))
    ]
    runs = {
        name: run_trials(trials, variants, memo) for name, trials in (tasks | {"workouts against movies": far}).items()
    }
    for rate in ("accuracy", "auroc"):
        print_header(rate, *runs)
        for method in variants:
            print_row(f"`{method}`", *(spread([getattr(run, rate) for run in task[method]]) for task in runs.values()))
    print_header("Paired gain, all trials", "accuracy", "auroc")
    for after, before in [("dear-no-ced", "edl"), ("dear", "dear-no-ced")]:
        if {after, before} <= set(variants):
            pairs = [pair for task in runs.values() for pair in zip(task[after], task[before], strict=True)]
            gains = np.array([[a.accuracy - b.accuracy, a.auroc - b.auroc] for a, b in pairs])
            print_row(f"`{after}` over `{before}`", *map(spread, gains.T))
    print_header("`dear`, workouts against movies", "known rejected", "unknown rejected")
    rules = {rule: variant(method="dear", threshold_from=rule) for rule in ("training", "held-out")}
    for rule, scores in run_trials(far, rules, memo).items():
        print_row(
            f"threshold from {rule}",
            spread([s.known_rejected for s in scores]),
            spread([s.unknown_rejected for s in scores]),
        )


if __name__ == "__main__":
    main()
