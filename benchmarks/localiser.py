"""The localiser: its step labels on CAD-120, and its boundaries on the real recordings of `suturing`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import examples_in, parser, print_header, print_row, spread, train_on, variant
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from actsure.calls import make_call
from actsure.core.recording import Recording
from actsure.core.results import Segment
from actsure.core.settings.groups import (
    DataSettings,
    Options,
)
from actsure.features.choice import build_extractor
from actsure.features.reader import ARRAY, FeatureReader
from actsure.features.series import Chunk, Series, join
from actsure.io.formats import read_examples
from actsure.io.sequences import load_sequence
from actsure.methods.base import Samples, Task
from actsure.methods.optimising import seeded
from actsure.methods.papers.localiser import Localiser
from actsure.methods.papers.tokens import Segmenter
from actsure.methods.table import options_for
from actsure.metrics.segments import segment_scores
from actsure.streams.extractors import STEP_SECONDS, STREAMS
from actsure.training.step_labels import label_rows, step_names

BACKGROUND = "SIL"
FRAMES_PER_SECOND = 15
FOLDS = 4


def frame_labels(steps: Sequence[Segment], frames: int, per_second: float) -> np.ndarray:
    labels = np.full(frames, BACKGROUND, dtype=object)
    for step in steps:
        labels[round(step.start * per_second) : round(step.end * per_second)] = step.label
    return labels


def true_rows(example: Recording) -> list[str | None]:
    return [step.label for step in example.steps for _ in range(round(step.end_seconds - step.start_seconds))]


def cad120(data: Path, chosen: dict[str, str]) -> None:
    folder = data / "features/cad120"
    base = {"method": "ugpt", "steps": folder / "steps.csv"} | chosen
    examples = read_examples(folder, DataSettings(steps=base["steps"]))
    folds = [
        ([e for e in examples if e.group != person], [e for e in examples if e.group == person])
        for person in sorted({str(example.group) for example in examples})
    ]
    true = np.concatenate([true_rows(example) for _, test in folds for example in test])
    print(f"{len(examples)} videos, {len(true)} steps, {len(folds)} people.")
    print_header("CAD-120, one person left out", "Step accuracy", "Activity accuracy")
    found = []
    for train, test in folds:
        rows, test_rows = (np.concatenate([load_sequence(e.video) for e in side]) for side in (train, test))
        logistic = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        found += list(logistic.fit(rows, np.concatenate([true_rows(e) for e in train])).predict(test_rows))
    print_row("Logistic regression on each row", f"{np.mean(found == true):.1%}", "-")
    for name, settings in {
        "No localiser": {"tokens": "windows"},
        "Localiser, before joint fine-tuning": {"joint_finetuning": False},
        "Localiser, after joint fine-tuning": {},
    }.items():
        found, right = [], []
        for train, test in folds:
            for example, answer in zip(
                test, train_on(train, variant(**base | settings)).predict_many(test), strict=True
            ):
                right.append(answer.top[0].label in example.labels)
                found += list(frame_labels(answer.steps, len(true_rows(example)), 1))
        print_row(name, "-" if "tokens" in settings else f"{np.mean(found == true):.1%}", f"{np.mean(right):.1%}")


def told_labels(truth: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A split has no names, so each of its parts is given its commonest true label."""
    parts = [part.tolist() for part in np.split(truth, edges) if len(part)]
    return np.array([max(sorted({*part}), key=part.count) for part in parts], dtype=object).repeat([*map(len, parts)])


def stream_rows(examples: Sequence[Recording], max_steps: int) -> dict[Recording, Series]:
    """The three streams side by side, averaged down as the localiser's input always is."""
    settings = variant(method="temporal", timeline_step_seconds=STEP_SECONDS)
    reader = FeatureReader([build_extractor(name, settings) for name in STREAMS], settings)

    def joined(_: object, chunks: Iterator[Chunk]) -> Series:
        features = join([window for chunk in chunks for window in chunk.windows])
        rows = np.hstack([features[name].rows for name in reader.outputs])
        return Series(rows, features[reader.outputs[0]].spans).at_most(max_steps)

    read = zip(examples, reader.map_recordings(joined, examples), strict=True)
    return {replace(example, steps=example.intervals): series for example, series in read}


def answers_of_fold(
    train: dict[Recording, Series], test: dict[Recording, Series], settings: Options
) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each method's label for every frame of the test recordings."""
    names, true = step_names([*train]), [true_frames(*pair) for pair in test.items()]
    labels, by_number = label_rows(train, names), np.array([BACKGROUND, *names], dtype=object)
    rows, row_labels = np.concatenate([series.rows for series in train.values()]), np.concatenate(labels)
    yield "The commonest gesture", [np.full_like(truth, by_number[np.bincount(row_labels).argmax()]) for truth in true]

    logistic = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=1000)).fit(rows, row_labels)
    yield (
        "Logistic regression on each row",
        [by_number[logistic.predict(series.rows)].repeat(np.diff(frame_edges(series))) for series in test.values()],
    )

    # Every recording shows the same activity, so there is no classifier, and no joint fine-tuning.
    task = Task(classes=("suturing",), inputs=(ARRAY,), width=rows.shape[1], steps=names)
    groups = np.array([example.group for example in train])
    samples = Samples([{ARRAY: series} for series in train.values()], np.ones((len(train), 1), bool), groups, labels)
    adapting = replace(samples, unlabelled=[{ARRAY: series} for series in test.values()])
    for name, given in {"Localiser": samples, "Localiser, adapted to the test surgeons": adapting}.items():
        with seeded(settings.seed):
            localiser = Localiser(task, settings)
        localiser.fit(given)
        found = [localiser.find_steps("", series) for series in test.values()]
        yield name, [frame_labels(s, len(t), FRAMES_PER_SECOND) for s, t in zip(found, true, strict=True)]

    equal, label_free = [], []
    for truth, series in zip(true, test.values(), strict=True):
        starts = [round(step.start * FRAMES_PER_SECOND) for step in Segmenter(settings).find_steps("", series)]
        equal.append(told_labels(truth, np.arange(1, len(starts)) * len(truth) // len(starts)))
        label_free.append(told_labels(truth, np.array(starts)))
    yield "Label-free segments, told their labels", label_free
    yield "As many equal parts, told their labels", equal


def frame_edges(series: Series) -> np.ndarray:
    return np.round(np.append(series.spans[:, 0], series.spans[-1, 1]) * FRAMES_PER_SECOND).astype(int)


def true_frames(example: Recording, series: Series) -> np.ndarray:
    steps = [Segment("", step.start_seconds, step.end_seconds, step.label, False, 1, 0) for step in example.steps]
    return frame_labels(steps, frame_edges(series)[-1], FRAMES_PER_SECOND)


def suturing(data: Path, chosen: dict[str, str]) -> None:
    settings = options_for(make_call("train", chosen, "ugpt-breakfast"), "ugpt")
    read = stream_rows(examples_in(data / "recordings/suturing"), settings.max_steps)
    surgeons = sorted({str(example.group) for example in read})
    print(f"{len(read)} recordings, {len(surgeons)} surgeons, {next(iter(read.values())).rows.shape[1]} features.")
    rates = defaultdict(list)  # for each method, a row for each surgeon
    for held in (surgeons[fold::FOLDS] for fold in range(FOLDS)):
        train, test = ({e: rows for e, rows in read.items() if (e.group in held) == side} for side in (False, True))
        for name, answers in answers_of_fold(train, test, settings):
            pairs = [(e.group, true_frames(e, test[e]), answer) for e, answer in zip(test, answers, strict=True)]
            for surgeon in held:
                true, found = zip(*(pair[1:] for pair in pairs if pair[0] == surgeon), strict=True)
                scores = segment_scores(true, found, background=[BACKGROUND])
                rates[name].append([scores.frame_accuracy, scores.edit, *scores.f1.values()])
    print_header("Suturing, by surgeon", "Frame accuracy", "Edit", "F1@10", "F1@25", "F1@50")
    for name, rows in rates.items():
        print_row(name, *map(spread, np.transpose(rows)))
    gains = np.subtract(rates["Localiser, adapted to the test surgeons"], rates["Localiser"])
    print_row("Adaptation's gain, paired", *map(spread, gains.T))


if __name__ == "__main__":
    parts = {"cad120": cad120, "suturing": suturing}
    options = parser(__doc__)
    options.add_argument("part", choices=parts)
    options.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = options.parse_args()
    parts[arguments.part](arguments.data, dict(pair.split("=", 1) for pair in arguments.set))
