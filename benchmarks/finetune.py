"""DEAR fine-tuned on each of its four backbones, from inflated ImageNet weights, at a size that one core can train.

Half the groups of four classes train, and the other half are scored. To try other settings, use other --classes.
`resnet` has the weights of `tsm` and no shift. --probe trains no backbone: it fits logistic regression to the starting
features, which is quick enough to repeat on many halves.
"""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from common import examples_in, folds_of, parser, print_header, print_row, reader_for, spread, variant, write_table
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import actsure
from actsure.core.recording import Recording
from actsure.training.samples import classes_of

# The first four by name.
CLASSES = ["BodyWeightSquats", "HandstandPushups", "HandstandWalking", "JumpRope"]
# These were chosen with i3d and tsm on JumpingJack, Lunges, PullUps and PushUps.
SETTINGS = {
    "method": "dear",
    "finetune": True,
    "frames": 8,
    "frame_stride": 8,
    "short_side": 128,
    "crop_size": 112,
    "test_clips": 1,
    "augmentation": "multiscale-crop",
    "crop_scales": (1.0, 0.875),
    "epochs": 8,
    "optimiser": "adamw",
    "learning_rate": 2e-4,
    "head_boost": 10,
    "freeze_stages": 3,
    "folds": 10,
}
PROBE_SEEDS = 10


def probe(examples: list[Recording], backbones: Sequence[str], settings: dict[str, object]) -> None:
    halves = [half for seed in range(PROBE_SEEDS) for half in folds_of(examples, 2, seed)]
    frozen = settings | {"method": "linear", "finetune": False}
    print_header("Frozen", "Half 1", "Half 2", f"{len(halves)} halves", "Their range", f"Less {backbones[0]}, paired")
    rates: dict[str, list[float]] = {}
    for backbone in backbones:
        features = reader_for(variant(backbone=backbone, **frozen)).read(examples)
        means = {e: each[f"{backbone}/frames"].mean() for e, each in zip(examples, features, strict=True)}
        own = rates[backbone] = []
        for half in halves:
            training, test = (([means[e] for e in part], [e.labels[0] for e in part]) for part in half)
            own.append(make_pipeline(StandardScaler(), LogisticRegression(max_iter=200)).fit(*training).score(*test))
        gain = spread(np.subtract(own, rates[backbones[0]]))
        print_row(backbone, f"{own[0]:.1%}", f"{own[1]:.1%}", spread(own), f"{min(own):.0%} to {max(own):.0%}", gain)


def finetune(
    training: list[Recording], test: list[Recording], backbones: Sequence[str], settings: dict[str, object]
) -> None:
    print_header("Backbone", "Trained on", "Test clips (groups)", "Accuracy", "95% interval", "Chance", "CPU seconds")
    for backbone in backbones:
        with tempfile.TemporaryDirectory() as name:
            folder, start = Path(name), time.process_time()
            table = write_table(folder / "training.csv", training)
            model = actsure.train(table, backbone=backbone, cache=folder, **settings)
            seconds = time.process_time() - start
            scores = actsure.evaluate(model, write_table(folder / "test.csv", test))
        low, high = scores.accuracy_interval
        print_row(
            backbone,
            model.training.videos - model.training.held_out,
            f"{len(test)} ({len({example.group for example in test})})",
            f"{scores.accuracy:.1%}",
            f"{low:.1%} to {high:.1%}",
            f"{1 / len(classes_of(training)):.0%}",
            round(seconds),
        )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--backbones", nargs="+", default=["resnet", "tsm", "i3d", "slowfast", "tpn"])
    arguments.add_argument("--classes", nargs="+", default=CLASSES)
    arguments.add_argument("--half", type=int, choices=[1, 2], default=1, help="the half that is scored")
    arguments.add_argument("--probe", action="store_true")
    arguments.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = arguments.parse_args()
    settings = SETTINGS | dict(pair.split("=", 1) for pair in options.set)

    workouts = examples_in(options.data / "clips" / "workouts")
    examples = [e for e in workouts if e.labels[0] in options.classes]
    if options.probe:
        probe(examples, options.backbones, settings)
    else:
        finetune(*[*folds_of(examples, 2, seed=0)][options.half - 1], options.backbones, settings)


if __name__ == "__main__":
    main()
