"""What each part of `auto` adds; and `auto` beside `linear` with few, uneven or "none of these" examples.

Each figure is over the near-unknown trials of auto.py on all three clip sets.
"""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
from common import CLIP_SETS, examples_in, parser, print_header, print_row, spread, variant

from actsure.analysis.evaluation.comparison import cross_validation, run_trials
from actsure.core.settings.groups import (
    CompareSettings,
)
from actsure.methods.clips import kernel as auto
from actsure.methods.clips import weighing
from actsure.methods.clips.descriptors import usable_descriptors


def only(*kinds, close_view=False):
    def kept(features, inputs):
        usable = usable_descriptors(features, inputs)
        return [each for each in usable if str(each).endswith(kinds) and (close_view or "/close/" not in str(each))]

    return {"usable_descriptors": kept}


def equally(directions, *_):
    return dict.fromkeys(directions, 1 / len(directions))


ALL = ("frames:mean", "frames:spread", "frames:order", "moving:mean", "kinetics:mean")
# What is replaced in the module, and the weights of the further novelty scores.
STEPS = {
    "appearance alone": (only(*ALL[:1]), {}),
    "+ how much it changes": (only(*ALL[:2]), {}),
    "+ order of events": (only(*ALL[:3]), {}),
    "+ moving patches of layer 9": (only(*ALL[:4]), {}),
    "+ Kinetics logits": (only(*ALL), {}),
    "+ the close view": (only(*ALL, close_view=True), {}),
    "+ weighing by alignment": ({"weigh": weighing.weigh}, {}),
    "+ novelty from the Kinetics profile": ({"weigh": weighing.weigh}, {"kinetics": 0.35}),
    "+ novelty from distance": ({"weigh": weighing.weigh}, auto.Kernel.novelty_weights),
}


def thinned(trial, counts):
    rng, kept = np.random.default_rng(trial.seed), []
    for label, count in zip(sorted({e.labels for e in trial.training}), counts, strict=False):
        members = [e for e in trial.training if e.labels == label]
        kept += [members[i] for i in rng.permutation(len(members))[:count]]
    return replace(trial, training=kept)


def with_others(trial, examples, shown):
    """One of the hidden classes is shown as "none of these" or not at all; only the others are scored."""
    known, tested = {e.labels for e in trial.training}, {e.group for e in trial.test}
    first = min({e.labels for e in examples} - known)
    others = [replace(e, labels=(), unknown=True) for e in examples if e.labels == first and e.group not in tested]
    return replace(trial, training=[*trial.training, *others[:20] * shown]), first


def row(name, runs, *rates):
    print_row(name, *(spread([getattr(run, rate) for run in runs]) for rate in rates))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--methods", nargs="+", default=["linear", "auto"], help="for the few and uneven examples")
    arguments.add_argument("--no-parts", action="store_true", help="leave out the first table")
    chosen, memo = arguments.parse_args(), {}
    sets = [examples_in(chosen.data / "clips" / name) for name in CLIP_SETS]
    pairs = [(t, e) for e in sets for t in cross_validation(e, None, CompareSettings(seed=chosen.seed, repeats=2))]
    trials, quick = [trial for trial, _ in pairs], {"auto": variant(method="auto", threshold_from="training")}
    print_header("Part", "Accuracy", "Near AUROC")
    for name, (parts, weights) in () if chosen.no_parts else STEPS.items():
        settings = {"auto": variant(method="auto")} if weights else quick  # several scores need held-out scales
        weights = {"distance": 0, "kinetics": 0} | weights
        with patch.multiple(auto, **{"weigh": equally} | parts), patch.object(auto.Kernel, "novelty_weights", weights):
            row(name, run_trials(trials, settings, memo)["auto"], "accuracy", "auroc")

    print_header("Training clips", "Accuracy", "Near AUROC", "Near caught", "Known rejected")
    both = {name: variant(method=name) for name in chosen.methods}
    for name, counts in (("5 a class", [5] * 99), ("2 of every other class, up to 40 of the rest", [2, 40] * 99)):
        for method, runs in run_trials([thinned(trial, counts) for trial in trials], both, memo).items():
            row(f"{name}, `{method}`", runs, "accuracy", "auroc", "unknown_rejected", "known_rejected")

    print_header('"None of these"', "Caught of that action", "Caught of other unknown ones", "Known rejected")
    for shown in (False, True):
        rates = []
        for trial, first in (with_others(*pair, shown) for pair in pairs[::2]):
            [run] = run_trials([trial], {"auto": variant(method="auto")}, memo)["auto"]
            counts = dict(zip(run.confusion.rows, np.array(run.confusion.counts), strict=True))
            same = counts.pop(first[0])
            rest = sum(row for label, row in counts.items() if label not in run.confusion.columns)
            rates.append([same[-1] / same.sum(), rest[-1] / rest.sum(), run.known_rejected])
        print_row("up to 20 clips of one unknown action" if shown else "none", *map(spread, np.transpose(rates)))


if __name__ == "__main__":
    main()
