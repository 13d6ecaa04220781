"""Timelines as bands under their video, with the truth where it is known."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

from actsure.analysis.evaluation.meanings import KAPPA, NONE_NEW, TIMELINE_RATES, TRAINED_ON
from actsure.analysis.evaluation.subjects import of_subject
from actsure.core.bouts import CLASS_COLUMNS, Bouts, class_rows, unseen_false_alarms
from actsure.core.recording import Recording
from actsure.core.results import Origin, Timeline
from actsure.decoding.scores import TimelineEvaluation
from actsure.io.poses import recording_key
from actsure.io.subjects import anyone, subjects_of
from actsure.report.colours import behaviour_colours
from actsure.report.copies import files_to_play, video_address, write_copies
from actsure.report.page import inlined_module, write_page
from actsure.report.page_skeletons import page_skeletons

_CURVE_POINTS = 4_000

Band = tuple[float, float, float | None]  # start, end and confidence

log = logging.getLogger(__name__)


def report_unmatched_truth(videos: Sequence[str], truth: Sequence[Recording], source: Path) -> None:
    """Truth that cannot be drawn is a warning, and so is a recording that is left without any."""
    recordings = {recording_key(video): video for video in videos}
    annotated = {recording_key(example.video): example.video for example in truth}
    if strays := [video for path, video in annotated.items() if path not in recordings]:
        log.warning(
            "%s: the truth of %d of its %d videos matches no recording and is not drawn, such as that of %s. "
            "If those are these recordings, correct their paths, or give their folder with --set videos=DIR.",
            *(source, len(strays), len(annotated), strays[0]),
        )
    if bare := [video for path, video in recordings.items() if path not in annotated]:
        log.warning(
            "%s holds no truth for %d of the %d recordings, such as %s.", source, len(bare), len(recordings), bare[0]
        )


def with_truth(timelines: Sequence[Timeline], truth: Iterable[Recording]) -> list[tuple[Recording | None, Timeline]]:
    """A pair for each video, or for each of its subjects."""
    by_video = defaultdict(list)
    for example in truth:
        by_video[recording_key(example.video)].append(example)
    pairs = []
    for timeline in (own for each in timelines for own in each.by_subject()):
        examples = by_video[recording_key(timeline.video)]
        whole = anyone(examples) if examples else None
        is_named = timeline.subject and subjects_of(examples)
        pairs.append((of_subject(whole, timeline.subject) if whole and is_named else whole, timeline))
    return pairs


def write_timeline_page(
    path: Path,
    pairs: Sequence[tuple[Recording | None, Timeline]],
    scores: TimelineEvaluation | None = None,
    *,
    by_person: bool = False,
    classes: Collection[str] | None = None,
    frame_rate: float | None = None,  # of videos that state none, where their timelines do not either
) -> None:
    """An annotated action that is not among `classes`, by default those of `scores`, is marked."""
    classes = scores.per_class if classes is None and scores else classes
    # The folder alone is resolved, since what lies beside a link may not lie beside its target.
    sources = [(given := Path(timeline.video)).parent.resolve() / given.name for _, timeline in pairs]
    rates = {
        source: timeline.origin.number("frame_rate") or frame_rate
        for source, (_, timeline) in zip(sources, pairs, strict=True)
    }
    files, skeletons = files_to_play(path, rates), page_skeletons(rates)
    numbers = {source: number for number, source in enumerate(skeletons)}
    colours = behaviour_colours(
        {label for _, timeline in pairs for label in timeline.classes} or classes or (),
        {segment.label for _, timeline in pairs for segment in timeline},
        {each.label for truth, _ in pairs if truth for each in truth.intervals},
    )
    recordings = [
        {
            "timeline": timeline,
            "name": Path(timeline.video).name,
            "address": video_address(files[source].resolve(), path.resolve().parent) if source in files else None,
            "skeletons": numbers.get(source),
            "unseen_seconds": sum(end - start for start, end in timeline.unseen),
            "rows": _rows(timeline, truth, classes, colours, by_person),
            "curve": _curve(timeline),
        }
        for (truth, timeline), source in zip(pairs, sources, strict=True)
    ]
    write_page(
        path,
        "timelines.html",
        recordings=recordings,
        skeletons=[*skeletons.values()],
        script=inlined_module("timeline-page.js"),
        scores=scores,
        meanings=TIMELINE_RATES,
        class_columns=CLASS_COLUMNS,
        class_rows=class_rows(scores.per_class) if scores else {},
        unseen=scores and unseen_false_alarms(scores.per_class),
        kappa_meaning=KAPPA,
        trained_on_caveat=TRAINED_ON,
        none_new=NONE_NEW,
        by_person=by_person,
        origins=list(filter(None, dict.fromkeys(_made_by(timeline.origin) for _, timeline in pairs))),
    )
    write_copies(path, files, rates)  # last, since it can be slow


def _made_by(origin: Origin) -> str:
    if not origin.actsure_version:
        return ""
    checksum = origin.model_checksum and f" (checksum {origin.model_checksum[:12]})"
    return f"actsure {origin.actsure_version} with the model {origin.model}{checksum} and {origin.settings}"


def _rows(
    timeline: Timeline,
    truth: Recording | None,
    classes: Collection[str] | None,
    colours: dict[str | None, str],
    by_person: bool,
) -> list[dict[str, object]]:
    found: dict[str | None, list[Band]] = defaultdict(list)
    true: dict[str | None, list[Band]] = defaultdict(list)
    for segment in timeline:
        found[segment.label].append((segment.start, segment.end, None if by_person else segment.confidence))
    for interval in truth.intervals if truth else ():
        true[interval.label].append((interval.start_seconds, interval.end_seconds, None))
    return [
        {
            "label": label,
            "untrained": label is not None and classes is not None and label not in classes and not found[label],
            "colour": colours[label],
            "found": found[label],
            "truth": true[label],
            "found_seconds": _seconds(found[label], timeline),
            "true_seconds": _seconds(true[label], timeline),
        }
        for label in sorted({*found, *true}, key=lambda label: (label is None, label))
    ]


def _seconds(bands: Sequence[Band], timeline: Timeline) -> float:
    return float(Bouts([band[:2] for band in bands]).seconds_before(timeline.duration_seconds or np.inf))


def _curve(timeline: Timeline) -> dict[str, object] | None:
    """Heights from 0 to 1, with the highest value of each stretch where there are too many to draw."""
    curve = np.array(timeline.novelty_curve).reshape(-1, 2)
    curve = curve[np.isfinite(curve[:, 1])]
    if not len(curve):
        return None
    parts = np.array_split(curve, min(_CURVE_POINTS, len(curve)))
    seconds, novelty = np.array([part[part[:, 1].argmax()] for part in parts]).T
    threshold = [] if timeline.threshold is None or not np.isfinite(timeline.threshold) else [timeline.threshold]
    heights = np.append(novelty, threshold)
    heights = ((heights - heights.min()) / (np.ptp(heights) or 1)).round(3)
    points = np.column_stack([seconds.round(2), heights[: len(seconds)]]).tolist()
    return {"points": points, "threshold": float(heights[-1]) if threshold else None}
