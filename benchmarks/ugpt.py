"""UGPT beside `linear`, its parts, its printed form and its comparisons, over four folds by group.

On `cad120`, which has four people, that is leaving one person out.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from common import examples_in, folds_of, parser, print_header, print_row, spread, train_on, variant
from scipy.special import softmax

from actsure.core.errors import ActsureError
from actsure.core.settings.config import read_config
from actsure.methods.papers.ugpt import majority_share
from actsure.metrics import auroc
from actsure.training.samples import targets_of

COMPARISONS = ("transformer", "timeception", "videograph", "actionvlad", "trn", "non-local", "lstm")


def answer(model, features):
    return model._model.predictors[0].score("", features)


def reversed_in_time(features):
    return {name: replace(series, rows=series.rows[::-1].copy()) for name, series in features.items()}


def members(model, features):
    """The probabilities of the two Transformers alone, (videos, 2, classes), and their fusion."""
    ugpt = model._model.predictors[0].method
    outputs = ugpt.score(features).member_outputs
    share = majority_share(ugpt._means_and_epistemic(outputs)[1], ugpt.fusion.numpy())[:, None]
    each = softmax(outputs["draws"].astype(float), axis=-1).mean(axis=2)
    return each, share * each[:, 0] + (1 - share) * each[:, 1]


def study_fold(training, test, seed, inner_folds, everything, memo):
    """Each variant's probabilities on the test videos; and UGPT's scores, forwards and backwards in time."""

    def fitted(**settings):
        model = train_on(training, variant(seed=seed, **settings), memo=memo)
        return model, list(model._model.reader.read(test))

    quick = {"threshold_from": "training"}  # where no held-out answers are needed
    ugpt, features = fitted(method="ugpt", folds=inner_folds)
    forwards, backwards = answer(ugpt, features), answer(ugpt, [*map(reversed_in_time, features)])
    found = {"`linear`": answer(*fitted(method="linear", **quick)).probabilities, "`ugpt`": forwards.probabilities}
    eighths = ugpt._model.predictors[0].method.score(features).member_outputs["linear"][:, -1]
    found["its linear model of eighths alone"] = softmax(eighths, axis=-1)
    if everything:
        weighted, fused = members(ugpt, features)
        plain, _ = members(*fitted(method="ugpt", sample_weights="equal", linear_path=False, **quick))
        found |= {"majority": weighted[:, 0], "minority": weighted[:, 1], "fusion": fused}
        found |= {"one unweighted": plain[:, 0], "two unweighted, averaged": plain.mean(axis=1)}
        try:
            printed = read_config("ugpt-printed") | {"epochs": 5} | quick
            found["the printed recipe"] = answer(*fitted(**printed)).probabilities
        except ActsureError as error:
            print(f"The printed recipe failed: {error}")
        found |= {f"`{name}`": answer(*fitted(method=name, epochs=8, **quick)).probabilities for name in COMPARISONS}
    return targets_of(test, ugpt.classes).argmax(axis=1), found, forwards, backwards, ugpt.classes


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("set", choices=["crime", "cad120"])
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--parts", action="store_true", help="also the parts and comparisons, on the first seed")
    arguments.add_argument("--inner-folds", type=int, default=5)
    chosen = arguments.parse_args()
    examples, memo = examples_in(chosen.data / "features" / chosen.set), {}
    accuracy, by_class, other = defaultdict(list), defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for seed in range(chosen.seeds):
        for training, test in folds_of(examples, 4, seed):
            truth, found, forwards, backwards, classes = study_fold(
                training, test, seed, chosen.inner_folds, chosen.parts and seed == 0, memo
            )
            right = {name: probabilities.argmax(axis=1) == truth for name, probabilities in found.items()}
            for name, values in right.items():
                accuracy[name].append(values.mean())
            other["`ugpt` less `linear`"].append(accuracy["`ugpt`"][-1] - accuracy["`linear`"][-1])
            other["AUROC of epistemic uncertainty for errors"].append(auroc(~right["`ugpt`"], forwards.epistemic))
            for name, scores in (("true class's probability", forwards), ("the same, time reversed", backwards)):
                other[name].append(scores.probabilities[np.arange(len(truth)), truth].mean())
            if chosen.parts and seed == 0:
                columns = {"epistemic": forwards.epistemic} | {
                    n: right[n] for n in ("one unweighted", "majority", "minority", "fusion")
                }
                for name, values in columns.items():
                    for k, value in zip(truth, values, strict=True):
                        by_class[classes[k]][name].append(value)
    print_header(chosen.set, "mean", "runs")
    for name, values in (accuracy | other).items():
        print_row(name, spread(values), len(values))
    if not chosen.parts:
        return
    print_header("Class", *columns)
    for label, values in sorted(by_class.items(), key=lambda item: np.mean(item[1]["epistemic"])):
        epistemic, *rates = map(np.mean, values.values())
        print_row(label, f"{epistemic:.4f}", *(f"{100 * rate:.0f}" for rate in rates))


if __name__ == "__main__":
    main()
