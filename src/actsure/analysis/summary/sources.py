"""From DATA, or from a model's timelines, to recordings."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os.path import lexists
from pathlib import Path

import numpy as np

from actsure.analysis.summary.observation import Observation, named
from actsure.core.bouts import Bouts
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import SLACK_SECONDS, Recording
from actsure.core.results import Timeline
from actsure.core.settings.groups import DataSettings
from actsure.io.conventions import INSTANT_SECONDS, written_label
from actsure.io.formats import read_listed, report_problems
from actsure.io.locate import locate_videos
from actsure.io.paths import is_input
from actsure.io.poses import is_poses
from actsure.io.sequences import is_sequence
from actsure.io.tables.about_table import RATES
from actsure.io.tables.table import find_columns
from actsure.io.timelines.reading import is_timelines, read_timelines
from actsure.model.drift import say_again

log = logging.getLogger(__name__)

_SAME_RATE = 0.002  # 29.97 is often written 30

_Span = tuple[str | None, float, float]  # label, start and end
Source = tuple[Recording, Timeline | None]  # one subject in one file; with no timeline, it is annotated


def from_data(paths: Sequence[Path], settings: DataSettings) -> tuple[list[Source], Sequence[Recording]]:
    """Also gives the recordings whose time with no annotation may not have been scored."""
    sources: list[Source] = []
    annotations = []
    for path in paths:
        if is_input(path):
            kind = "pose file" if is_poses(path) else "video"
            raise ActsureError(f"{path} is a {kind}. Add --model DIR, or give timelines or annotations.")
        # A table that was given such columns has become annotations.
        if is_timelines(path) and not {"group", "split", "reviewed"} & set(find_columns(path, ["video"])):
            sources += _from_saved(path, settings.videos)
        else:
            annotations.append(path)
    doubtful: Sequence[Recording] = ()
    if annotations:
        # Picking classes as it is read would drop the videos that have none of them, whose zeros are rows.
        changes = {"classes": (), "point_seconds": settings.point_seconds or INSTANT_SECONDS}
        report_problems(dataset := read_listed(annotations, settings.model_copy(update=changes), by_subject=True))
        sources += ((each, None) for each in _timed(dataset.examples, annotations[0]))
        doubtful = dataset.doubtful
    folders = [path if path.is_dir() else path.parent for path in paths]
    folders = [folder.absolute() for folder in filter(None, (settings.videos, *folders, Path()))]
    names = _names({each.video for each, _ in sources}, folders)
    return [(replace(each, given_as=names[each.video]), timeline) for each, timeline in sources], doubtful


def _from_saved(path: Path, videos: Path | None) -> Iterator[Source]:
    say_again(answers := read_timelines(path))
    paths, ambiguous = locate_videos((each.video for each in answers if isinstance(each, Timeline)), path, videos)
    if ambiguous:
        raise ActsureError(f"{path}: {next(iter(ambiguous.values()))}")
    # Printed timelines name their videos from the folder that the command ran in.
    paths |= {name: Path(name).absolute() for name, video in paths.items() if not lexists(video) and lexists(name)}
    return from_timelines(
        replace(each, video=str(paths[each.video])) if isinstance(each, Timeline) else each for each in answers
    )


def from_timelines(answers: Iterable[Timeline | VideoError]) -> Iterator[Source]:
    for answer in answers:
        if isinstance(answer, VideoError):
            log.error("%s", answer)
        elif answer.damage:
            log.error("%s is left out, since its shares would be wrong: %s.", answer.video, answer.damage)
        else:
            video, seconds = Path(answer.video).absolute(), answer.duration_seconds or None
            for own in answer.by_subject():
                recording = Recording(video, duration_seconds=seconds, subject=own.subject, given_as=answer.video)
                yield recording, replace(own, classes=answer.classes, origin=answer.origin, remarks=answer.remarks)


def observation_of(recording: Recording, source: Source) -> Observation:
    """`recording` is that of `source`, with the facts of `about`."""
    listed, timeline = source
    intervals = recording.intervals or recording.steps
    if timeline is None:  # a review's "none of these" is background
        bouts = _bouts((i.label, i.start_seconds, i.end_seconds) for i in intervals if i.label or not i.reviewed)
    else:
        _refuse_other_rate(timeline, recording)
        bouts = {written_label(label): Bouts([]) for label in timeline.classes}
        bouts |= _bouts((segment.label, segment.start, segment.end) for segment in timeline.segments)
    annotated = [(each.start_seconds, each.end_seconds) for each in intervals]
    limits = None if recording.scored is None else Bouts(np.round([*recording.scored, *annotated], 6))
    if timeline is not None and (unread := _unread(timeline, listed, recording)):
        unscored = np.empty((0, 2)) if limits is None else limits.gaps(0, np.inf)
        limits = Bouts(Bouts([*unscored, *unread]).gaps(0, np.inf))
    stated = Timeline(recording.name, 0, ()) if timeline is None else timeline
    return Observation(
        recording.video,
        recording.subject,
        bouts,
        recording.duration_seconds,
        recording.name,
        ({"group": recording.group} if recording.group else {}) | dict(recording.about),
        recording.about.get("group") or listed.group,
        from_model=timeline is not None,
        limits=limits,
        is_sampled=recording.scored == (),
        span_seconds=recording.span_seconds,
        zero_seconds=recording.zero_seconds,
        part=recording.part,
        origin=stated.origin,
        classes=stated.classes,
        remarks=stated.remarks,
    )


def _refuse_other_rate(timeline: Timeline, recording: Recording) -> None:
    for name in RATES if is_poses(recording.video) or is_sequence(recording.video) else ():
        used = timeline.origin.number(name)
        rate = recording.frame_rate if name == "frame_rate" else recording.layout and recording.layout.rows_per_second
        if used and rate and name in recording.about and not math.isclose(used, rate, rel_tol=_SAME_RATE):
            raise ActsureError(
                f"The timeline of {recording.name} was made with {name}={used:g}, and about gives it {rate:g}, so "
                "its times are wrong. Make it again, and give timeline that table as --about."
            )


def _unread(timeline: Timeline, listed: Recording, recording: Recording) -> list[tuple[float, float]]:
    """The time of which a timeline says nothing."""
    read, stated = listed.duration_seconds, recording.duration_seconds
    return [*timeline.unseen, *([(read, stated)] if read and stated and stated > read + SLACK_SECONDS else ())]


def refuse_repeats(recordings: Iterable[Recording]) -> None:
    seen = set()
    for recording in recordings:
        if (key := (recording.video.resolve(), recording.subject)) in seen:
            name = f"{recording.name} ({recording.subject})" if recording.subject else recording.name
            raise ActsureError(f"{name} is given twice, so its time would count twice. Give each recording once.")
        seen.add(key)


def _timed(examples: Sequence[Recording], source: Path) -> list[Recording]:
    untimed = {each.video for each in examples if (each.labels or each.unknown) and not (each.intervals or each.steps)}
    if untimed and len(untimed) == len(examples):
        raise ActsureError(
            f"{source} labels whole videos, and a summary needs times. Give timelines or timed annotations, "
            "or videos with --model DIR."
        )
    if untimed:
        log.error("These are left out, being labelled as a whole: %s. Give their labels times.", named(sorted(untimed)))
    return [example for example in examples if example.video not in untimed]


def _bouts(spans: Iterable[_Span]) -> dict[str, Bouts]:
    by_label = defaultdict(list)
    for label, start, end in spans:
        by_label[label].append((start, end))
    return {written_label(label): Bouts(np.round(times, 6)) for label, times in by_label.items()}


def _names(videos: set[Path], folders: Sequence[Path]) -> dict[Path, str]:
    """Each video's path from the first folder that holds it, or from the next where two videos would share a name."""
    inside = {video: [folder for folder in folders if video.is_relative_to(folder)] for video in videos}
    options = {video: [video.relative_to(folder).as_posix() for folder in own] for video, own in inside.items()}
    uses = Counter(name for names in options.values() for name in set(names))
    return {video: next((name for name in options[video] if uses[name] == 1), str(video)) for video in videos}
