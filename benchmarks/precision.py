"""Does `--precision auto` keep float32's answers? Embeddings, and models trained at one and used at either."""

from collections import defaultdict
from itertools import product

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
    train_on,
    variant,
)

from actsure.core.settings.groups import AnswerSettings
from actsure.methods.base import bin_means
from actsure.methods.clips.mahalanobis import unit_length
from actsure.model.model import Model
from actsure.model.recognizer import Recognizer

PRECISIONS = ("float32", "auto")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=[*CLIP_SETS, "kinetics"])
    arguments.add_argument("--of-a-group", type=int, default=100, help="at most so many clips of each class")
    chosen = arguments.parse_args()
    settings, memos = {name: variant(precision=name) for name in PRECISIONS}, {name: {} for name in PRECISIONS}
    readers = {name: reader_for(s, memo=memos[name]) for name, s in settings.items()}
    cosines, answers = [], defaultdict(list)
    for name in chosen.sets:
        examples = few_of_each_group(examples_in(chosen.data / "clips" / name), chosen.of_a_group)
        exact, quick = (
            unit_length(bin_means([item[reader.outputs[0]] for item in reader.read(examples)]))
            for reader in readers.values()
        )
        cosines += (exact * quick).sum(axis=1).tolist()
        for (training, test), trained in product(folds_of(examples, 4, 0) if name in CLIP_SETS else (), PRECISIONS):
            predictors = train_on(training, settings[trained], memo=memos[trained])._model.predictors
            for used, reader in readers.items():
                model = Model(settings[used], AnswerSettings(), reader.extractors, predictors, memo=memos[used])
                pairs = zip(test, Recognizer(model).predict_many(test), strict=True)
                answers[trained, used] += [(p.top[0].label in e.labels, p.unknown) for e, p in pairs]
    print(f"auto is {readers['auto'].precision}.")
    print(f"Cosine over {len(cosines)} clips: mean {np.mean(cosines):.4f}, least {min(cosines):.4f}")
    print_header("Trained at", "Used at", "Accuracy", "Known rejected")
    for pair, rows in answers.items():
        print_row(*pair, *(f"{100 * rate:.1f}" for rate in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
