"""`predict` with no training: fits its constants on `movies`, and scores the shipped ones on every clip set."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import CLIP_SETS, examples_in, few_of_each_group, parser, print_header, print_row, spread, write_table
from scipy.optimize import minimize_scalar
from scipy.special import softmax

import actsure
from actsure.backbones.extractors.names import kinetics_names
from actsure.calibration.probabilities import fit_temperature
from actsure.methods.clips.by_name import name_logits, name_margin, name_peak
from actsure.metrics import expected_calibration_error
from actsure.training.samples import classes_of, targets_of

# The Kinetics names that count as right for a class. This mapping is model-labelled.
IN_KINETICS = {
    "brush_hair": ["brushing hair"],
    "clap": ["clapping", "applauding"],
    "golf": ["golf driving", "golf putting", "golf chipping"],
    "kick_ball": ["kicking soccer ball", "shooting goal (soccer)", "kicking field goal"],
    "push": ["pushing car", "pushing cart", "pushing wheelchair", "moving furniture"],
    "shoot_ball": ["shooting basketball", "playing basketball"],
    "throw": ["throwing ball", "throwing axe", "catching or throwing baseball", "catching or throwing softball"],
    "BodyWeightSquats": ["squat"],
    "JumpRope": ["skipping rope"],
    "Lunges": ["lunge"],
    "PullUps": ["pull ups"],
    "PushUps": ["push up"],
    "TrampolineJumping": ["bouncing on trampoline"],
    "handshake": ["shaking hands"],
    "hug": ["hugging"],
    "kick": ["side kick", "high kick", "drop kicking"],
    "punch": ["punching person (boxing)"],
}


def right_names(example) -> list[str]:
    label = example.labels[0]
    return IN_KINETICS.get(label, [label] if label in kinetics_names() else [])


def fit_constants(examples, settings) -> None:
    classes, videos = classes_of(examples), examples
    readers = [actsure.load(labels=names, **settings)._model.reader for names in (classes, None)]
    own, kinetics = (list(reader.read(videos)) for reader in readers)
    scorers = [extractor.text_outputs for extractor in readers[0].extractors]
    logits = np.array([name_logits(item, scorers) for item in kinetics])
    # Among 400 names a class can have several or none, so fit the first answer's chance of being right.
    right = np.array(
        [kinetics_names()[k] in right_names(e) for k, e in zip(logits.argmax(axis=1), examples, strict=True)]
    )
    named = np.array([bool(right_names(example)) for example in examples])

    def loss(temperature: float) -> float:
        confidence = softmax(logits[named] / temperature, axis=1).max(axis=1)
        return -np.log(np.where(right[named], confidence, 1 - confidence)).mean()

    own_logits = np.array([name_logits(item, scorers) for item in own])
    print(f"temperature = {fit_temperature(own_logits, targets_of(examples, classes)):.2f}")
    print(f"kinetics_temperature = {minimize_scalar(loss, bounds=(0.3, 5)).x:.2f}")
    print(f"max_margin = {np.percentile([name_margin(item, scorers) for item in own], 90):.1f}")
    print(f"min_peak = {np.percentile([name_peak(item, scorers) for item in own], 10):.1f}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="such as config=best")
    arguments.add_argument("--sets", nargs="*", default=(*CLIP_SETS, "kinetics"))
    arguments.add_argument("--per-group", type=int, default=999, help="the most clips of a class in a group")
    chosen, scratch = arguments.parse_args(), TemporaryDirectory()
    settings = dict(each.split("=", 1) for each in chosen.set)

    def examples_of(name):
        return few_of_each_group(examples_in(chosen.data / "clips" / name), chosen.per_group)

    fit_constants(examples_of("movies"), settings)
    print_header(
        "Set",
        "Chance",
        "Own labels: accuracy",
        "ECE",
        "rejected",
        "Half the labels: AUROC",
        "unknown caught",
        "Among 400: accuracy",
        "ECE",
        "rejected",
    )
    for name in chosen.sets:
        table = write_table(Path(scratch.name, "labels.csv"), examples := examples_of(name))
        classes = classes_of(examples)
        own = actsure.evaluate(None, table, labels=classes, **settings)
        draws = [
            np.random.default_rng(seed).permutation(classes)[: len(classes) // 2 + 1].tolist() for seed in range(4)
        ]
        halves = [actsure.evaluate(None, table, labels=labels, **settings) for labels in draws]
        named = [example for example in examples if right_names(example)]
        answers = list(actsure.load(**settings).predict_many(example.video for example in named))
        right = [answer.top[0].label in right_names(e) for answer, e in zip(answers, named, strict=True)]
        print_row(
            name,
            f"{100 / len(classes):.0f}",
            "{:.1f} ({:.0f}–{:.0f})".format(*(100 * rate for rate in (own.accuracy, *own.accuracy_interval))),
            f"{own.ece:.2f}",
            f"{100 * own.known_rejected:.1f}",
            spread([half.auroc for half in halves]),
            spread([half.unknown_rejected for half in halves]),
            f"{100 * np.mean(right):.1f} of {len(named)}",
            f"{expected_calibration_error(right, [answer.confidence for answer in answers]):.2f}",
            f"{100 * np.mean([answer.unknown for answer in answers]):.1f}",
        )


if __name__ == "__main__":
    main()
