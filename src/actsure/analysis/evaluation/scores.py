"""Score the predictions for whole videos against their labels. docs/reference/metrics.md defines each figure."""

import logging
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from actsure import metrics
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.results import Failure, Prediction
from actsure.io.misspellings import refuse_misspellings
from actsure.metrics.classification import kappa_or_none
from actsure.metrics.interval import accuracy_interval

Pair = tuple[Recording, Prediction]


@dataclass(frozen=True)
class Confusion:
    """`counts[i][j]` videos of the class `rows[i]` got the answer `columns[j]`.

    Both start with the known classes. The last column, None, is the answer "unknown". The further rows
    are the unknown classes, None for unknown videos without a label.
    """

    rows: tuple[str | None, ...]
    columns: tuple[str | None, ...]
    counts: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Evaluation:
    """Rates lie in 0..1, and are None where they do not apply. `videos` leaves out those in `failed`."""

    videos: int
    known_videos: int
    unknown_videos: int
    accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    ece: float | None
    map: float | None
    auroc: float | None
    aupr: float | None
    fpr95: float | None
    known_rejected: float | None
    unknown_rejected: float | None
    balanced_accuracy: float | None
    open_macro_f1: float | None
    open_macro_f1_spread: float | None
    open_macro_f1_curve: tuple[metrics.OpennessPoint, ...]
    novelty_ece_closed: float | None
    novelty_ece_open: float | None
    novelty_ece_binary: float | None
    class_accuracy: dict[str, float | None]
    confusion: Confusion
    failed: tuple[Failure, ...]
    kappa: float | None = None
    class_kappa: dict[str, float | None] = field(default_factory=dict)
    known_sure: float | None = None
    sure_wrong: float | None = None
    unknown_sure: float | None = None
    trained_on: "Evaluation | None" = None  # the videos that the model learnt from; no other figure has them


def score_clips(
    pairs: Sequence[Pair], classes: Sequence[str], *, failed: Sequence[VideoError] = (), seed: int = 0
) -> Evaluation:
    """Every figure of `evaluate`. `seed` fixes Open maF1's draws of unknown classes."""
    ids = {name: index for index, name in enumerate(dict.fromkeys(classes))}
    labelled = [(example, prediction) for example, prediction in pairs if example.labels or example.unknown]
    refuse_misspellings(((example, label) for example, _ in labelled for label in example.labels), ids)
    predicted = np.array([_first_class(prediction, ids) for _, prediction in labelled], dtype=int)
    truth, unknown_classes = _true_classes(labelled, ids)
    rejected = np.array([prediction.unknown for _, prediction in labelled], dtype=bool)
    novelty = np.array([prediction.novelty for _, prediction in labelled], dtype=float)
    counts = metrics.open_set_confusion(truth, predicted, rejected, known_classes=len(ids))

    unknown, right = truth >= len(ids), truth == predicted
    known = ~unknown
    known_pairs = [labelled[index] for index in np.flatnonzero(known)]
    # Summing in float32 can leave a probability just above 1.
    confidence = np.minimum([prediction.confidence for _, prediction in known_pairs], 1)
    is_open = known.any() and unknown.any()
    is_unit = np.all((novelty >= 0) & (novelty <= 1))
    f1 = metrics.open_macro_f1(counts, seed=seed) if is_open else None
    kappa, class_kappa = _kappas(labelled, ids)
    has_sure = any(prediction.sure is not None for _, prediction in labelled)
    sure = np.array([bool(prediction.sure) for _, prediction in labelled], dtype=bool)
    wrong = np.array([{*each.labels} != ids.keys() & example.labels for example, each in labelled], dtype=bool)
    return Evaluation(
        videos=len(pairs),
        known_videos=int(known.sum()),
        unknown_videos=int(unknown.sum()),
        accuracy=_share(right[known]),
        accuracy_interval=accuracy_interval(
            right[known], [example.group or example.video for example, _ in known_pairs]
        ),
        ece=_ece(right[known], confidence),
        map=_mean_average_precision(known_pairs, ids),
        auroc=metrics.auroc(unknown, novelty) if is_open else None,
        aupr=metrics.aupr(unknown, novelty) if is_open else None,
        fpr95=metrics.fpr95(unknown, novelty) if is_open else None,
        known_rejected=_share(rejected[known]),
        unknown_rejected=_share(rejected[unknown]),
        balanced_accuracy=metrics.balanced_accuracy(unknown, rejected) if is_open else None,
        open_macro_f1=f1.mean if f1 else None,
        open_macro_f1_spread=f1.spread if f1 else None,
        open_macro_f1_curve=f1.curve if f1 else (),
        novelty_ece_closed=_ece(right[known], 1 - novelty[known]) if is_unit else None,
        novelty_ece_open=_ece(np.where(rejected, unknown, right), 1 - novelty) if is_unit and is_open else None,
        novelty_ece_binary=_ece(rejected == unknown, 1 - novelty) if is_unit and is_open else None,
        class_accuracy={name: _share(right[truth == index]) for name, index in ids.items()},
        confusion=Confusion((*ids, *unknown_classes), (*ids, None), tuple(map(tuple, counts.tolist()))),
        failed=tuple(Failure(error.video, error.cause) for error in failed),
        kappa=kappa,
        class_kappa=class_kappa,
        known_sure=_share(sure[known]) if has_sure else None,
        sure_wrong=_share(wrong[sure & known]),
        unknown_sure=_share(sure[unknown]) if has_sure else None,
    )


def is_known(example: Recording, classes: Container[str]) -> bool:
    return not example.unknown and any(label in classes for label in example.labels)


def _kappas(pairs: Sequence[Pair], ids: Mapping[str, int]) -> tuple[float | None, dict[str, float | None]]:
    """Of the answers as given. A video's category is its set of known labels, or unknown."""
    unknown = frozenset[str | None]([None])
    true = [unknown if each.unknown else frozenset(ids.keys() & each.labels) or unknown for each, _ in pairs]
    answered = [unknown if each.unknown else frozenset(each.labels) for _, each in pairs]
    categories = {labels: index for index, labels in enumerate(dict.fromkeys([*true, *answered]))}
    first, second = (np.array([categories[labels] for labels in side], dtype=int) for side in (true, answered))
    holds = {name: np.array([name in labels for labels in categories], dtype=bool) for name in ids}
    return kappa_or_none(first, second), {name: kappa_or_none(has[first], has[second]) for name, has in holds.items()}


def _first_class(prediction: Prediction, ids: Mapping[str, int]) -> int:
    label = prediction.top[0].label
    if label not in ids:
        raise ActsureError(
            f"{prediction.video}: the prediction ranks {label!r} first, which is not a known class. "
            "Name every class of the model in --labels, or leave that option out."
        )
    return ids[label]


def _true_classes(pairs: Sequence[Pair], ids: Mapping[str, int]) -> tuple[NDArray[np.int64], list[str | None]]:
    """One class id a video, and the names of the unknown classes, whose ids follow the known ones.

    Of several known labels, the one that the model ranks first counts; failing that, the first listed.
    """
    names: list[tuple[bool, str]] = []  # (is unknown, label), since a flagged video may bear a known name
    for example, prediction in pairs:
        known = [] if example.unknown else [label for label in example.labels if label in ids]
        if known:
            first = prediction.top[0].label
            names.append((False, first if first in known else known[0]))
        else:
            names.append((True, min(example.labels, default="")))
    # Sorted, so that the order of the videos does not change which classes a seed draws.
    others = sorted({label for unknown, label in names if unknown})
    other_ids = {label: index for index, label in enumerate(others, start=len(ids))}
    truth = np.array([(other_ids if unknown else ids)[label] for unknown, label in names], dtype=np.int64)
    return truth, [label or None for label in others]


def _mean_average_precision(pairs: Sequence[Pair], ids: Mapping[str, int]) -> float | None:
    complete = all(ids.keys() <= {entry.label for entry in prediction.top} for _, prediction in pairs)
    if not pairs or not (complete or any(len(set(example.labels)) > 1 for example, _ in pairs)):
        return None
    if not complete:
        logging.getLogger(__name__).warning(
            "Some predictions leave known classes out of `top`, so mAP ranks those last. "
            "List every class for the exact figure."
        )
    present = np.zeros((len(pairs), len(ids)), dtype=bool)
    scores = np.full(present.shape, -np.inf)
    for row, (example, prediction) in enumerate(pairs):
        present[row, [ids[label] for label in example.labels if label in ids]] = True
        ranked = {ids[entry.label]: entry.probability for entry in prediction.top if entry.label in ids}
        scores[row, list(ranked)] = list(ranked.values())
    return metrics.mean_average_precision(present, scores)


def _share(flags: NDArray[np.bool_]) -> float | None:
    return float(flags.mean()) if flags.size else None


def _ece(correct: NDArray[np.bool_], confidence: NDArray[np.float64]) -> float | None:
    return metrics.expected_calibration_error(correct, confidence) if correct.size else None
