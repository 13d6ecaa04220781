"""Pairing each subject's timeline with that subject's truth."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from actsure.core.errors import VideoError
from actsure.core.names import fold
from actsure.core.recording import Recording
from actsure.core.results import Timeline
from actsure.io.subjects import anyone, subjects_of

log = logging.getLogger(__name__)

Pair = tuple[Recording, Timeline]

# Each is given the number of videos, and the first.
_ANYONE = "In %d videos, such as %s, only one side tells the subjects apart, so what is scored is 'anyone does it'."
_RENAMED = "In %d videos, such as %s, each side has one subject, under different names. They are scored as one."
_ONE_SIDED = "In %d videos, such as %s, one side has no annotation of a subject, so that side has it all background."
_NOBODY = "In %d videos, such as %s, some annotations name no subject. They are left out, as every answer names one."


def of_subject(example: Recording, subject: str | None) -> Recording:
    """With None, the annotations that name no subject."""
    intervals = tuple(each for each in example.intervals if fold(each.subject or "") == fold(subject or ""))
    labels = tuple(dict.fromkeys(each.label for each in intervals if each.label))
    return replace(example, labels=labels, intervals=intervals, subject=subject)


def pair_subjects(pairs: Sequence[Pair], *, by_person: bool = False) -> tuple[list[Pair], list[VideoError]]:
    """A pair for each subject of a video in which both sides name subjects, and else one for the video.

    `by_person`: the answers are annotations too, which do not mention a subject that does nothing.
    """
    by_video: dict[Path, list[Pair]] = defaultdict(list)
    for pair in pairs:
        by_video[pair[0].video].append(pair)
    notes: dict[str, list[Path]] = defaultdict(list)
    paired, failed = [], []
    for video, own in by_video.items():
        noted: set[str] = set()
        for found in _pair_video(own, by_person, noted):
            if isinstance(found, VideoError):
                log.error("%s", found)
                failed.append(found)
            else:
                paired.append(found)
        for note in sorted(noted):
            notes[note].append(video)
    for note, videos in notes.items():
        log.warning(note, len(videos), videos[0])
    return paired, failed


def _pair_video(pairs: Sequence[Pair], by_person: bool, noted: set[str]) -> Iterator[Pair | VideoError]:
    examples, timeline = [example for example, _ in pairs], pairs[0][1]
    if timeline.subject and examples[0].subject:  # the model answered for each example's region
        yield from pairs
        return
    whole, named = anyone(examples), subjects_of(examples)
    answered = [each.subject for each in timeline.subjects if each.subject]
    shared = set(map(fold, named)) & set(map(fold, answered))
    if named and answered and not shared and len(named + answered) > 2:
        cause = f"its subjects are {', '.join(named)}, but those answered are {', '.join(answered)}. Name them alike."
        yield VideoError(whole.video, cause)
    elif not shared or (whole.steps and not whole.intervals):  # steps have no subject
        noted |= {_RENAMED} if named and answered else {_ANYONE} if len(named + answered) > 1 else set()
        yield whole, replace(timeline, subjects=())
    else:
        yield from _pair_each(whole, named, timeline, by_person, noted, has_regions=bool(examples[0].subject))


def _pair_each(
    whole: Recording, named: list[str], timeline: Timeline, by_person: bool, noted: set[str], *, has_regions: bool
) -> Iterator[Pair | VideoError]:
    """With `has_regions`, the table of subjects says which are scored."""
    answers = {fold(each.subject or ""): each for each in timeline.subjects}
    truths: dict[str, str | None] = {fold(name): name for name in named}
    if any(not each.subject for each in whole.intervals):
        if by_person or "" in answers:
            truths[""] = None
        else:
            noted.add(_NOBODY)
    extra = {} if has_regions else {key: each.subject for key, each in answers.items() if key not in truths}
    length = max([timeline.duration_seconds, *(each.end_seconds for each in whole.intervals)])
    for key, subject in (truths | extra).items():
        truth = of_subject(whole, subject)
        if whole.reviewed and not truth.intervals:  # a review says nothing of the time that it did not show
            continue
        if key not in answers and not by_person:
            remedy = "If that is all background, add a segment with its name and a null label."
            yield VideoError(whole.video, f"there is no answer for its subject {subject!r}. {remedy}")
            continue
        if key in extra or key not in answers:
            noted.add(_ONE_SIDED)
        segments = answers[key].segments if key in answers else ()
        yield (
            truth,
            replace(
                answers.get(key, timeline), duration_seconds=length, segments=segments, subject=subject, subjects=()
            ),
        )
