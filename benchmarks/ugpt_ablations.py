"""The paper's ablations on CAD-120, leaving one person out: layers, the NLL's weight, and less data.

Each is one Transformer, with no linear path to hide what it does.
"""

import numpy as np
from common import examples_in, folds_of, parser, print_header, print_row, spread, variant

from actsure.analysis.evaluation.comparison import Trial, run_trials


def share_of(training, share, rng):
    """That share of each class, and at least one video."""
    by_class = {}
    for index in rng.permutation(len(training)):
        by_class.setdefault(training[index].labels, []).append(training[index])
    return [example for members in by_class.values() for example in members[: max(1, round(share * len(members)))]]


def main() -> None:
    folds = list(folds_of(examples_in(parser(__doc__).parse_args().data / "features/cad120"), 4, 0))
    memo = {}

    def accuracy(share=1.0, **settings):
        rng = np.random.default_rng(0)
        trials = [Trial(share_of(training, share, rng), test, seed) for seed, (training, test) in enumerate(folds)]
        chosen = variant(
            **{"method": "transformer", "encoder": "probabilistic", "threshold_from": "training"} | settings
        )
        return spread([run.accuracy for run in run_trials(trials, {"": chosen}, memo)[""]])

    layers, weights, shares = range(1, 7), (0, 0.05, 0.1, 0.15, 0.2, 0.3), (1.0, 0.8, 0.6, 0.4, 0.2)
    print_header("Layers", *map(str, layers))
    print_row("accuracy", *(accuracy(layers=count) for count in layers))
    print_header("NLL weight", *map(str, weights))
    print_row("accuracy", *(accuracy(nll_weight=weight) for weight in weights))
    print_header("Share of the data", *(f"{share:.0%}" for share in shares))
    for encoder in ("transformer", "probabilistic"):
        print_row(encoder, *(accuracy(share, encoder=encoder) for share in shares))


if __name__ == "__main__":
    main()
