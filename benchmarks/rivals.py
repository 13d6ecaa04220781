"""UGPT beside its rivals on the same four folds by group; and one layer against two.

`interactions` is scored by accuracy. In stretches of `suturing` the labels are the gestures that occur, scored by mAP.
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import examples_in, folds_of, parser, print_header, print_row, spread, train_on, variant
from localiser import stream_rows
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from actsure.calibration.probabilities import as_probabilities
from actsure.core.recording import Recording
from actsure.features.series import resample
from actsure.methods.base import Samples
from actsure.metrics import auroc, mean_average_precision
from actsure.training.samples import targets_of

ON_FEATURES = (
    *("linear", "ugpt", "transformer", "timeception", "videograph", "actionvlad", "trn", "non-local", "lstm"),
    *("ghrm", "temporal-fields"),
)
ON_VIDEO = ("two-stream", "two-stream-lstm", "region-graphs")
# The same windows for all; and no inner folds, which leave the blends of `ugpt` and `two-stream` at equal weights.
SHARED = {"max_windows": 32, "threshold_from": "training"}
VARIANTS = {name: {"method": name} for name in (*ON_FEATURES, *ON_VIDEO)}
VARIANTS |= {"probabilistic": {"method": "transformer", "encoder": "probabilistic"}}
VARIANTS |= {
    f"{name}-{layers}": VARIANTS[name] | {"layers": layers} for name in ("ugpt", "probabilistic") for layers in (1, 2)
}
FOLDS, STRETCH_SECONDS, LEAST_SECONDS, ROWS, COMPONENTS = 4, 20, 1, 32, 64

Folds = Iterator[tuple[list[Recording], list[Recording]]]


def suturing_folds(data: Path, seed: int, scratch: Path) -> Folds:
    """The seed deals the surgeons, and places the stretches, which do not overlap. PCA sees no test surgeon."""
    rng, stretches, sequences = np.random.default_rng(seed), [], []
    for example, series in stream_rows(examples_in(data / "recordings/suturing"), 10**6).items():
        count, spare = divmod(series.spans[-1, 1], STRETCH_SECONDS)
        for start in rng.uniform(0, spare) + STRETCH_SECONDS * np.arange(count):
            seconds: dict[str, float] = defaultdict(float)
            for bout in example.intervals:
                seconds[bout.label] += np.ptp(
                    np.clip([bout.start_seconds, bout.end_seconds], start, start + STRETCH_SECONDS)
                )
            if labels := tuple(sorted(label for label in seconds if label and seconds[label] >= LEAST_SECONDS)):
                stretches.append(Recording(Path(f"{len(stretches)}.npy"), labels=labels, group=example.group))
                first, last = series.spans[:, 0].searchsorted([start, start + STRETCH_SECONDS])
                sequences.append(resample(series.rows[first:last], ROWS))
    rows, surgeons = np.stack(sequences), rng.permutation(sorted({each.group for each in stretches}))
    print(f"{len(rows)} stretches, with {np.mean([len(each.labels) for each in stretches]):.1f} labels each.")
    for fold in range(FOLDS):
        is_held = np.isin([each.group for each in stretches], surgeons[fold::FOLDS])
        x = StandardScaler().fit(np.concatenate(rows[~is_held])).transform(np.concatenate(rows))
        reduced = PCA(COMPONENTS, random_state=0).fit(x[~is_held.repeat(ROWS)][::2]).transform(x)
        files = [replace(each, video=scratch / f"{seed}-{fold}-{each.video}") for each in stretches]
        for each, own in zip(files, np.split(reduced, len(files)), strict=True):
            np.save(each.video, own)
        yield tuple([each for each, held in zip(files, is_held, strict=True) if held == side] for side in (False, True))


def rate(truth: np.ndarray, scores: np.ndarray) -> float:
    if truth.sum(axis=1).max() > 1:
        return mean_average_precision(truth, scores)
    return truth[np.arange(len(truth)), scores.argmax(axis=1)].mean()


def with_rows(features, names, change):
    return [
        item | {name: replace(item[name], rows=change(item[name].rows).copy()) for name in names} for item in features
    ]


def study(name, training, test, seed, memo):
    """The rates of a method and of its parts, and the CPU seconds of one fit."""
    options = variant(**SHARED | VARIANTS[name], seed=seed)
    start = time.process_time()
    model = train_on(training, options, memo)._model
    seconds = time.process_time() - start
    method, features = model.predictors[0].method, list(model.reader.read(test))
    truth, scores, task = targets_of(test, model.classes), method.score(features), method.task
    backwards = with_rows(features, task.inputs, np.flipud)
    rates = {"": rate(truth, scores.logits), ", time reversed": rate(truth, method.score(backwards).logits)}
    if options.method == "ugpt":
        each = as_probabilities(scores.member_outputs["draws"].astype(float), task.multilabel).mean(axis=2)
        parts = {"majority": each[:, 0], "minority": each[:, 1], "Transformers alone": each.mean(axis=1)}
        parts["linear path alone"] = scores.member_outputs["linear"].mean(axis=1)
        rates |= {f", {part}": rate(truth, own) for part, own in parts.items()}
        if task.multilabel:
            wrong = ((scores.logits > 0) != truth).sum(axis=1)
            rates[", epistemic AUROC for more errors than the median"] = auroc(
                wrong > np.median(wrong), scores.epistemic
            )
    if name == "region-graphs":
        blind = with_rows([*model.reader.read(training), *features], task.inputs[:1], np.zeros_like)
        alone = method.fitted_on(
            Samples(blind[: len(training)], targets_of(training, model.classes), np.arange(len(training)))
        )
        rates[", without the backbone"] = rate(truth, alone.score(blind[len(training) :]).logits)
    return rates, seconds


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("set", choices=["interactions", "suturing", "cad120"])
    arguments.add_argument(
        "--methods", nargs="+", choices=VARIANTS, help="the first is what the others are paired with"
    )
    arguments.add_argument("--seeds", nargs="+", type=int, default=[0])
    chosen = arguments.parse_args()
    names = chosen.methods or (*ON_FEATURES, *(ON_VIDEO if chosen.set == "interactions" else ()))
    rates, seconds, memo = defaultdict(list), defaultdict(list), {}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in chosen.seeds:
            if chosen.set == "suturing":
                folds = suturing_folds(chosen.data, seed, Path(scratch))
            else:
                folds = folds_of(examples_in(next(chosen.data.glob(f"*/{chosen.set}"))), FOLDS, seed)
            for training, test in folds:
                for name in names:
                    found, taken = study(name, training, test, seed, memo)
                    seconds[f"`{name}`"].append(taken)
                    print(name, f"{found['']:.3f}, {taken:.1f} s", file=sys.stderr)
                    for part, value in found.items():
                        rates[f"`{name}`{part}"].append(value)
                classes = sorted({label for each in training for label in each.labels})
                frequencies = np.tile(targets_of(training, classes).mean(axis=0), (len(test), 1))
                rates["the classes' frequencies"].append(rate(targets_of(test, classes), frequencies))
    print_header(chosen.set, "mean", f"less `{names[0]}`, paired", "each fold", "CPU seconds, the median")
    for name, values in rates.items():
        gain, taken = spread(np.subtract(values, rates[f"`{names[0]}`"])), seconds[name]
        each = " ".join(f"{100 * value:.1f}" for value in values)
        print_row(name, spread(values), gain, each, f"{np.median(taken):.1f}" if taken else "")


if __name__ == "__main__":
    main()
