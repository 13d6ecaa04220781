"""Each of the two streams alone, and both fused, with and without an LSTM, on clips where motion decides."""

import numpy as np
from common import examples_in, folds_of, parser, print_header, print_row, spread, train_on, variant

_FOLDS = 5


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--backbone", default="xclip")
    chosen = arguments.parse_args()
    folds, memo = list(folds_of(examples_in(chosen.data / "clips/interactions"), _FOLDS, 0)), {}
    print_header("Accuracy", "appearance", "flow", "fused", "fused less the better stream")
    for method in ("two-stream", "two-stream-lstm"):
        rates = []
        for seed, (kept, held) in enumerate(folds):
            model = train_on(kept, variant(method=method, backbone=chosen.backbone, seed=seed), memo=memo)._model
            classifier = model.predictors[0].method
            scores = classifier.score(list(model.reader.read(held)))
            logits = np.concatenate([scores.member_outputs["streams"], scores.logits[:, None]], axis=1)
            truth = np.array([classifier.task.classes.index(example.labels[0]) for example in held])
            rates.append((logits.argmax(axis=2) == truth[:, None]).mean(axis=0))
        *streams, fused = np.transpose(rates)
        print_row(f"`{method}`", *map(spread, [*streams, fused, fused - max(streams, key=np.mean)]))


if __name__ == "__main__":
    main()
