"""The review loop, with true labels in the reviewer's place: 50 decisions in the review's order, and in a random one.

The first model has 5 clips a class and lacks two classes. A quarter of the groups are kept for the accuracy.
"""

from collections import defaultdict

import numpy as np
from common import CLIP_SETS, examples_in, folds_of, parser, print_header, print_row, spread

from actsure.calls import make_call
from actsure.core.settings.groups import AnswerSettings
from actsure.methods.table import options_for
from actsure.model.recognizer import Recognizer
from actsure.review.items import Ranking, find_items
from actsure.training.train import train_on

DECISIONS = 50


def play(training, test, seed, memo):
    """For each order: the accuracy after training again, the missing classes found, and how soon both were."""
    rng = np.random.default_rng(seed)
    options = options_for(make_call("train", {"seed": seed, "timeline_windows": 0}), "auto")
    shuffled = [training[index] for index in rng.permutation(len(training))]
    labels = [(label,) for label in rng.permutation(sorted({e.labels[0] for e in training})).tolist()]
    first = [example for label in labels[2:] for example in [e for e in shuffled if e.labels == label][:5]]
    pool = [example for example in shuffled if example not in first]
    model = train_on(first, options, AnswerSettings(), memo)[0]
    ranked = Ranking(find_items(model, [e.video for e in pool]), model.exemplars.vectors).order
    for name, order in {"none": [], "random order": range(len(pool)), "the review's order": ranked}.items():
        decided = [pool[index] for index in order[:DECISIONS]]
        answers = Recognizer(train_on(first + decided, options, AnswerSettings(), memo)[0]).predict_many(test)
        accuracy = np.mean([answer.top[0].label in e.labels for e, answer in zip(test, answers, strict=True)])
        seen = [example.labels for example in decided]
        until = max(seen.index(label) + 1 if label in seen else DECISIONS for label in labels[:2])
        yield name, (accuracy, sum(label in seen for label in labels[:2]), until)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    chosen, memo = arguments.parse_args(), {}
    print_header("Set", "Decisions", "Accuracy", "Classes found, of 2", "Decisions until both")
    for name in CLIP_SETS:
        results, examples = defaultdict(list), examples_in(chosen.data / "clips" / name)
        folds = [fold for seed in range(chosen.seed, chosen.seed + 2) for fold in folds_of(examples, 4, seed)]
        for seed, (training, test) in enumerate(folds, chosen.seed):
            for order, result in play(training, test, seed, memo):
                results[order].append(result)
        for order, rows in results.items():
            accuracy, found, until = np.transpose(rows)
            print_row(
                name, order, spread(accuracy), f"{found.mean():.1f}", f"{until.mean():.1f}" if found.any() else ""
            )


if __name__ == "__main__":
    main()
