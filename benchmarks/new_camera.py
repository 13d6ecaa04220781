"""`train --from`: a model refitted on a few dark clips, and one given a further class without its old clips.

The draws are the near-unknown trials of auto.py, with one clip of each class from each group. Seeds below 100 are
set aside for reporting.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
from common import CLIP_SETS, examples_in, few_of_each_group, parser, print_header, print_row, spread, train_on, variant
from hard_footage import dark, spoilt

from actsure.analysis.evaluation.comparison import cross_validation
from actsure.analysis.evaluation.scores import score_clips
from actsure.core.settings.groups import (
    CompareSettings,
)
from actsure.model.recognizer import Recognizer
from actsure.training.updating import update

NEW_CLIPS = 24


def scored(model, test):
    return score_clips(list(zip(test, model.predict_many(test), strict=True)), model.classes)


def set_aside(examples, rng):
    """The old clips, and whole groups of new ones that are spread over the classes."""
    new, by_class = set(), defaultdict(list)
    for index in rng.permutation(len(examples)):
        by_class[examples[index].labels].append(examples[index].group)
    for group in (group for turn in zip(*by_class.values(), strict=False) for group in turn):
        if sum(e.group in new for e in examples) < NEW_CLIPS:
            new.add(group)
    return [e for e in examples if e.group not in new], [e for e in examples if e.group in new]


def new_camera(trial, darkened, rng, memo):
    old, new = set_aside(trial.training, rng)
    new, test, settings = [darkened[e] for e in new], [darkened[e] for e in trial.test], variant(seed=trial.seed)
    model = train_on(old, settings, memo=memo)
    return {
        "as trained, on clips as filmed": scored(model, trial.test),
        "as trained": scored(model, test),
        "refitted with `--from`": scored(Recognizer(update(model._model, new, memo=memo)), test),
        "trained again on both": scored(train_on([*old, *new], settings, memo=memo), test),
    }


def further_class(trial, rng, memo):
    classes, settings = sorted({e.labels for e in trial.training}), variant(seed=trial.seed)
    further = classes[rng.integers(len(classes))]
    old, new = ([e for e in trial.training if (e.labels == further) == is_new] for is_new in (False, True))
    added = Recognizer(update(train_on(old, settings, memo=memo)._model, new, memo=memo))
    return {
        "a class added with `--from`": scored(added, trial.test),
        "trained on all classes at once": scored(train_on(trial.training, settings, memo=memo), trial.test),
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("scratch", type=Path, help="where the dark copies are kept")
    arguments.add_argument("--sets", nargs="+", default=["workouts"], choices=CLIP_SETS)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--repeats", type=int, default=3)
    chosen, memo = arguments.parse_args(), {}
    rates = ("accuracy", "known_rejected", "unknown_rejected", "known_sure")
    print_header("Set", "Model", "Accuracy", "Known rejected", "Near caught", "Sure", "Wrong, of sure")
    for name in chosen.sets:
        examples = few_of_each_group(examples_in(chosen.data / "clips" / name), 1)
        darkened = dict(zip(examples, spoilt(examples, dark, chosen.scratch / f"dark-{name}"), strict=True))
        rng, runs = np.random.default_rng(chosen.seed), defaultdict(list)
        for trial in cross_validation(examples, None, CompareSettings(seed=chosen.seed, repeats=chosen.repeats)):
            for model, scores in (new_camera(trial, darkened, rng, memo) | further_class(trial, rng, memo)).items():
                runs[model].append(scores)
        for model, own in runs.items():
            sure = [(run.known_sure or 0) * run.known_videos for run in own]
            wrong = f"{100 * np.average([run.sure_wrong or 0 for run in own], weights=sure):.1f}" if any(sure) else ""
            print_row(name, model, *(spread([getattr(run, rate) or 0 for run in own]) for rate in rates), wrong)


if __name__ == "__main__":
    main()
