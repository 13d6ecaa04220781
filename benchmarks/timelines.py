"""Timelines of recordings stitched from held-out groups of `workouts`, with `movies` clips between as foreign ones.

The groups are split in four: two train, one is for tuning (--tune), and one is reported.
With --arrays it needs no video, and tells a timeline's three sources of unknown time apart on a set of features.
"""

import tempfile
from pathlib import Path

import numpy as np
from common import examples_in, folds_of, parser, print_header, print_row, spread, train_on, variant
from stitching import FOREIGN, stitch

import actsure
from actsure.analysis.evaluation.comparison import cross_validation
from actsure.core.recording import Interval, Recording
from actsure.core.settings.groups import CompareSettings
from actsure.decoding.scores import score_timelines
from actsure.model.model import Model
from actsure.model.recognizer import Recognizer

CLIPS_A_RECORDING = 16


def recordings(name, known, others, other_label, count, folder):
    """One clip from each group first, so that a few recordings show many people."""
    rng = np.random.default_rng(list(name.encode()))
    by_group = {}
    for index in rng.permutation(len(known)):
        by_group.setdefault(known[index].group, []).append(known[index])
    turns = [[] for _ in range(count)]
    for turn in range(max(map(len, by_group.values()))):
        for index, clips in enumerate(by_group.values()):  # a group stays in one recording
            turns[index % count] += clips[turn : turn + 1]
    return [
        stitch(folder / f"{name}{i}.mp4", clips[:CLIPS_A_RECORDING], others, other_label, rng)
        for i, clips in enumerate(turns)
    ]


def report(name, model, tests):
    runs = [score_timelines([(test, model.timeline(test.video))], model.classes) for test in tests]
    rates = (
        spread([getattr(run, rate) for run in runs])
        for rate in ("accuracy", "known_rejected", "unknown_rejected", "f1_50")
    )
    print_row(
        name, *rates, f"{sum(run.predicted_segments for run in runs) / sum(run.true_segments for run in runs):.2f}"
    )


def rejected_share(model, folder, parts):
    """Of the known time, where the arrays `parts` are joined into one recording."""
    arrays = [np.load(part.video) for part in parts]
    np.save(folder / "joined.npy", np.concatenate(arrays))
    edges = np.cumsum([0, *map(len, arrays)]).tolist()
    bouts = tuple(
        Interval(start, end, part.labels[0]) for part, start, end in zip(parts, edges, edges[1:], strict=False)
    )
    truth = Recording(folder / "joined.npy", intervals=bouts)
    return score_timelines([(truth, model.timeline(truth.video))], model.classes).known_rejected


def report_arrays(examples, method, folder):
    rows = []
    for trial in cross_validation(examples, None, CompareSettings()):
        model, rng = train_on(trial.training, variant(method=method, timeline_windows=1)), np.random.default_rng(0)
        mixed = [trial.test[index] for index in rng.permutation(len(trial.test))]
        known = [example for example in mixed if example.labels[0] in model.classes]
        alone = list(model.timeline_many(known))
        windows = [novelty > each.threshold for each in alone for _, novelty in each.novelty_curve]
        unknown = sum(segment.end - segment.start for each in alone for segment in each if segment.unknown)
        decoded = unknown / sum(each.duration_seconds for each in alone)
        rows.append([np.mean(windows), decoded, rejected_share(model, folder, mixed)])
    print_header("Known windows rejected", "Known time, each clip decoded alone", "Stitched, with unknown actions")
    print_row(*map(spread, np.transpose(rows)))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--tune", action="store_true")
    arguments.add_argument("--annotated", action="store_true", help="also train on stitched recordings")
    arguments.add_argument("--method", default="auto")
    arguments.add_argument("--arrays", choices=["crime", "cad120"])
    chosen = arguments.parse_args()
    if chosen.arrays:
        with tempfile.TemporaryDirectory() as scratch:
            report_arrays(examples_in(chosen.data / "features" / chosen.arrays), chosen.method, Path(scratch))
        return
    workouts, movies, interactions = (
        examples_in(chosen.data / "clips" / n) for n in ("workouts", "movies", "interactions")
    )
    quarters, foreign = [held for _, held in folds_of(workouts, 4, 0)], [held for _, held in folds_of(movies, 2, 0)]
    training = quarters[0] + quarters[1]
    with tempfile.TemporaryDirectory() as scratch:
        name, part, count = ("tune", 0, 2) if chosen.tune else ("report", 1, 4)
        tests = recordings(name, quarters[2 + part], foreign[part], FOREIGN, count, Path(scratch))
        print_header(
            "Model", "Known time right", "Known time rejected", "Foreign time unknown", "F1 at 50", "Segments / true"
        )
        on_clips = train_on(training, variant(method=chosen.method, timeline_windows=None))
        model = on_clips._model
        for_clips = [predictor for predictor in model.predictors if predictor.scope == "clips"]
        plain = Model(
            model.options, model.settings.model_copy(update={"smoothing": 0}), model.reader.extractors, for_clips
        )
        report("Baseline: the clips' own classifier and threshold, no smoothing", Recognizer(plain), tests)
        report("Trained on clips", on_clips, tests)
        on_all = train_on(training, variant(method=chosen.method, timeline_windows=1))
        report("The same, with an excerpt of every clip", on_all, tests)
        if chosen.annotated:
            model = actsure.train(recordings("train", training, interactions, None, 8, Path(scratch)))
            report("Trained on stitched recordings", model, tests)
            print(model.training.choice)


if __name__ == "__main__":
    main()
