"""Score timelines against timed labels. docs/reference/metrics.md defines each figure."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.results import ClassScores, Failure, Timeline
from actsure.decoding.pieces import NEGLIGIBLE, SLACK_SECONDS, Pieces, Track, cut
from actsure.io.misspellings import refuse_misspellings
from actsure.metrics.classification import kappa_or_none
from actsure.metrics.segments import levenshtein, segment_hits

_OVERLAPS = (0.1, 0.25, 0.5)
_ECE_BINS = 15
# These count false alarms, which bouts that were picked out of unscored time cannot show.
_OF_A_CLASS = ("predicted_seconds", "predicted_segments", "precision", "average_precision", "kappa")
_OF_ALL = ("mean_class_f1", "edit", "ece", "map", "kappa")
_F1 = ("f1_10", "f1_25", "f1_50")


@dataclass(frozen=True)
class TimelineEvaluation:
    """Rates lie in 0..1, and are None where they do not apply. `videos` leaves out those in `failed`."""

    videos: int
    seconds: float
    known_seconds: float
    unknown_seconds: float
    true_segments: int
    predicted_segments: int
    frame_accuracy: float | None
    mean_class_f1: float | None
    edit: float | None
    f1_10: float | None
    f1_25: float | None
    f1_50: float | None
    accuracy: float | None
    ece: float | None
    map: float | None
    auroc: float | None
    aupr: float | None
    fpr95: float | None
    known_rejected: float | None
    unknown_rejected: float | None
    balanced_accuracy: float | None
    open_macro_f1: None  # its protocol draws whole videos, of one class each
    per_class: dict[str, ClassScores]
    failed: tuple[Failure, ...]
    kappa: float | None = None
    subjects: int = 0  # the timelines that were scored against one subject's truth
    trained_on: "TimelineEvaluation | None" = (
        None  # the recordings that the model learnt from; no other figure has them
    )


def score_timelines(
    pairs: Sequence[tuple[Recording, Timeline]],
    classes: Sequence[str],
    *,
    failed: Sequence[VideoError] = (),
    has_confidence: bool = True,
) -> TimelineEvaluation:
    """Every figure of `evaluate` where the truth has times. Time and segments are pooled over videos and subjects.

    Without `has_confidence`, the segments' confidence and novelty mean nothing, and the figures from them are None.
    """
    names = dict.fromkeys(classes)
    _check_labels(pairs, names)
    videos = [cut(*pair, names) for pair in pairs]
    shown: dict[str | None, list[tuple[Pieces, Track]]] = defaultdict(list)
    for video in videos:
        for label, track in video.tracks.items():
            shown[label].append((video, track))

    seconds = _join(video.seconds for video in videos)
    unknown = _join(track.true for _, track in shown[None]) > 0
    rejected = _join(track.answered for _, track in shown[None]) > 0
    acting = _join(np.any([track.true for track in video.tracks.values()], axis=0) for video in videos) > 0
    right = _join(np.all([t.true == t.answered for t in video.tracks.values()], axis=0) for video in videos) > 0
    known = acting & ~unknown
    known_rejected, unknown_rejected = (_share(seconds[kind], rejected[kind]) for kind in (known, unknown))
    balanced_accuracy = auroc = aupr = fpr95 = None
    if known_rejected is not None and unknown_rejected is not None:
        balanced_accuracy = (1 - known_rejected + unknown_rejected) / 2
    if balanced_accuracy is not None and has_confidence:
        novelty = _join(video.novelty for video in videos)
        auroc, aupr, fpr95 = _detection(unknown[acting], novelty[acting], seconds[acting])

    matches = {label: _match(shown[label]) for label in (*names, None)}
    pooled = np.sum(list(matches.values()), axis=0)
    per_class = {name: _class_scores(shown[name], matches[name], seconds.sum(), has_confidence) for name in names}
    present = [scores for scores in per_class.values() if scores.true_seconds]
    named_seconds = sum(scores.true_seconds * (scores.recall or 0) for scores in present)
    f1_10, f1_25, f1_50 = _f1(pooled)
    of_subjects = [example.video for example, _ in pairs if example.subject]
    whole = [example.video for example, _ in pairs if not example.subject]
    scores = TimelineEvaluation(
        videos=len(whole) + len(set(of_subjects) - set(whole)),
        seconds=float(seconds.sum()),
        known_seconds=float(seconds[known].sum()),
        unknown_seconds=float(seconds[unknown].sum()),
        true_segments=int(pooled[0]),
        predicted_segments=int(pooled[1]),
        frame_accuracy=_share(seconds, right),
        mean_class_f1=_mean([_time_f1(scores) for scores in present]),
        edit=_mean([_edit(video) for video in videos if video.seconds.any()]),
        f1_10=f1_10,
        f1_25=f1_25,
        f1_50=f1_50,
        accuracy=_ratio(named_seconds, sum(scores.true_seconds for scores in present)),
        ece=_ece([each for name in names for each in shown[name]]) if has_confidence else None,
        map=_mean([scores.average_precision or 0 for scores in present]) if has_confidence else None,
        auroc=auroc,
        aupr=aupr,
        fpr95=fpr95,
        known_rejected=known_rejected,
        unknown_rejected=unknown_rejected,
        balanced_accuracy=balanced_accuracy,
        open_macro_f1=None,
        per_class=per_class,
        failed=tuple(Failure(error.video, error.cause) for error in failed),
        kappa=_kappa(videos, seconds),
        subjects=len(of_subjects),
    )
    return _without_false_alarms(scores, [name for name in names if _is_often_unseen(shown[name])])


def _is_often_unseen(shown: Sequence[tuple[Pieces, Track]]) -> bool:
    unseen = sum(video.passed_over[track.answered].sum() for video, track in shown)
    return bool(unseen > NEGLIGIBLE * sum(video.seconds[track.answered].sum() for video, track in shown))


def _without_false_alarms(scores: TimelineEvaluation, classes: Sequence[str]) -> TimelineEvaluation:
    if not classes:
        return scores
    blank: dict[str, Any] = dict.fromkeys(_OF_A_CLASS + _F1)
    per_class = scores.per_class | {name: replace(scores.per_class[name], **blank) for name in classes}
    blank = dict.fromkeys(_OF_ALL + _F1)
    return replace(scores, per_class=per_class, **blank)


def _kappa(videos: Sequence[Pieces], seconds: NDArray[np.float64]) -> float | None:
    """A moment's category is the set of its labels, so that background and each mix of actions is one."""
    ids: dict[frozenset[str | None], int] = {}

    def categories(flags: dict[str | None, NDArray[np.bool_]]) -> NDArray[np.int64]:
        sets, which = np.unique(np.column_stack(list(flags.values())), axis=0, return_inverse=True)
        own = [ids.setdefault(frozenset(compress(flags, each)), len(ids)) for each in sets]
        return np.array(own, dtype=np.int64)[which.ravel()]

    true = _join(categories({label: track.true for label, track in each.tracks.items()}) for each in videos)
    answered = _join(categories({label: track.answered for label, track in each.tracks.items()}) for each in videos)
    return kappa_or_none(true, answered, seconds)


def _check_labels(pairs: Sequence[tuple[Recording, Timeline]], classes: Collection[str]) -> None:
    truth = ((example, each) for example, _ in pairs for each in example.intervals or example.steps)
    refuse_misspellings(((example, each.label) for example, each in truth if each.label), classes)
    for _, timeline in pairs:
        for segment in timeline.segments:
            if not segment.unknown and segment.label not in classes:
                raise ActsureError(
                    f"{timeline.video}: a segment is labelled {segment.label!r}, which is not a known class. "
                    "Name every class of the model in --labels, or leave that option out."
                )


def _match(shown: Sequence[tuple[Pieces, Track]]) -> NDArray[np.int64]:
    """One label's true segments, predicted segments, and hits at each overlap."""
    counts = np.zeros(2 + len(_OVERLAPS), dtype=np.int64)
    for video, track in shown:
        wanted, found = video.spans(track.true), video.spans(track.answered)
        counts += [len(wanted), len(found), *segment_hits(wanted, found, _OVERLAPS, SLACK_SECONDS)]
    return counts


def _f1(counts: NDArray[np.int64]) -> list[float | None]:
    true, predicted, *hits = counts
    return [_ratio(2 * each, true + predicted) for each in hits]


def _time_f1(scores: ClassScores) -> float:
    return 2 * (scores.recall or 0) * scores.true_seconds / (scores.true_seconds + (scores.predicted_seconds or 0))


def _edit(video: Pieces) -> float:
    tracks = [video.tracks[label] for label in sorted(video.tracks, key=lambda label: label or "")]

    def order(flags: Iterable[NDArray[np.bool_]]) -> NDArray[np.int64]:
        starts = sorted((start, label) for label, each in enumerate(flags) for start, _ in video.spans(each))
        return np.array([label for _, label in starts], dtype=np.int64)

    wanted, found = order(track.true for track in tracks), order(track.answered for track in tracks)
    return 1 - levenshtein(wanted, found) / max(len(wanted), len(found), 1)


def _class_scores(
    shown: Sequence[tuple[Pieces, Track]], matches: NDArray[np.int64], total_seconds: float, has_confidence: bool
) -> ClassScores:
    seconds = _join(video.seconds for video, _ in shown)
    true, answered = _join(track.true for _, track in shown) > 0, _join(track.answered for _, track in shown) > 0
    average_precision = None
    # One more piece stands for all the videos in which neither side names the class.
    rest = total_seconds - seconds.sum()
    weights = np.append(seconds, rest if rest > SLACK_SECONDS else 0)
    if seconds[true].any() and has_confidence:
        confidence = np.append(_join(track.confidence for _, track in shown), 0)
        average_precision = float(average_precision_score(np.append(true, False), confidence, sample_weight=weights))
    f1_10, f1_25, f1_50 = _f1(matches)
    return ClassScores(
        float(seconds[true].sum()),
        float(seconds[answered].sum()),
        int(matches[0]),
        int(matches[1]),
        _share(seconds[answered], true[answered]),
        _share(seconds[true], answered[true]),
        average_precision,
        f1_10,
        f1_25,
        f1_50,
        kappa_or_none(np.append(true, False), np.append(answered, False), weights),
    )


def _ece(shown: Sequence[tuple[Pieces, Track]]) -> float | None:
    """Over the time that is answered with a known class and is not unknown."""
    seconds = _join(video.seconds * (track.answered & ~video.tracks[None].true) for video, track in shown)
    right, confidence = _join(track.true for _, track in shown), _join(track.confidence for _, track in shown)
    bin_of = np.searchsorted(np.arange(1, _ECE_BINS) / _ECE_BINS, confidence, side="left")
    return _ratio(np.abs(np.bincount(bin_of, weights=seconds * (right - confidence))).sum(), seconds.sum())


def _detection(
    unknown: NDArray[np.bool_], novelty: NDArray[np.float64], seconds: NDArray[np.float64]
) -> tuple[float, float, float]:
    """AUROC, AUPR and FPR95, with each piece weighted by its length."""
    ranks = np.unique(novelty, return_inverse=True)[1]  # scikit-learn refuses -inf
    false_positive, true_positive, _ = roc_curve(unknown, ranks, sample_weight=seconds, drop_intermediate=False)
    return (
        float(roc_auc_score(unknown, ranks, sample_weight=seconds)),
        float(average_precision_score(unknown, ranks, sample_weight=seconds)),
        float(false_positive[true_positive >= 0.95][0]),
    )


def _join(arrays: Iterable[np.ndarray]) -> NDArray[np.float64]:
    return np.concatenate([np.zeros(0), *arrays])


def _share(seconds: NDArray[np.float64], flags: NDArray[np.bool_]) -> float | None:
    return _ratio(seconds[flags].sum(), seconds.sum())


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _mean(values: Sequence[float]) -> float | None:
    return _ratio(sum(values), len(values))
