"""From the files of a recording to the recording."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from actsure.analysis.summary.observation import Observation
from actsure.core.bouts import Bouts
from actsure.core.errors import ActsureError
from actsure.core.names import fold
from actsure.io.facts import LENGTH_REMEDY

_SEAM_SECONDS = 0.1  # a bout that lasts to a file's last frame ends about this near to its end


def join_parts(files: Sequence[Observation]) -> list[Observation]:
    """Each subject in each recording, in the order of DATA."""
    wholes: dict[object, list[Observation]] = defaultdict(list)
    for each in files:
        if each.part and each.part.start_seconds is None:
            raise ActsureError(
                f"The place of {each.name} in {each.part.of} needs the lengths of the parts before it. {LENGTH_REMEDY}"
            )
        wholes[each.part.of if each.part else each].append(each)
    joined = []
    for parts in wholes.values():
        by_subject = defaultdict(list)
        for each in sorted(parts, key=lambda each: each.offset_seconds):
            by_subject[fold(each.subject or "")].append(each)
        if len(by_subject) > 1 and not any(each.bouts for each in by_subject.get("", ())):
            by_subject.pop("", None)  # a part in which nothing happens names no subject
        joined += [_joined(own, parts) if own[0].part else own[0] for own in by_subject.values()]
    return joined


def _joined(own: Sequence[Observation], parts: Sequence[Observation]) -> Observation:
    """A subject does nothing in a part that has none of its bouts, as far as the other subjects were scored there."""
    first, videos = own[0], {each.video for each in own}
    others = {each.video: each for each in parts if each.video not in videos and not each.is_sampled}
    files = sorted([*own, *others.values()], key=lambda each: each.offset_seconds)
    seams = np.array([each.offset_seconds for each in files[1:]])
    bouts = {
        label: _across(seams, [each.bouts[label].spans + each.offset_seconds for each in own if label in each.bouts])
        for label in {label: None for each in own for label in each.bouts}
    }
    scored = [each.scored.spans + each.offset_seconds for each in files if each.scored is not None]
    spans = [np.add(each.span_seconds, each.offset_seconds) for each in files]
    spans = [span for span, each in zip(spans, files, strict=True) if each.span_seconds[0] < each.end_seconds] or spans
    assert first.part
    return replace(
        first,
        name=next((each.name for each in files if str(each.video) == first.part.of), first.part.of),
        bouts=bouts,
        seconds=files[-1].seconds and round(files[-1].offset_seconds + files[-1].seconds, 6),
        about={column: value for each in reversed(own) for column, value in each.about.items()},
        group=next((each.group for each in own if each.group), None),
        limits=_across(seams, scored) if len(scored) == len(files) else None,
        span_seconds=(round(float(spans[0][0]), 6), round(float(spans[-1][1]), 6)),
        part=None,
        files=tuple(own),
    )


def _across(seams: NDArray[np.float64], pieces: Sequence[NDArray[np.float64]]) -> Bouts:
    """A bout that ends with one file and one that starts with the next touch."""
    spans = np.concatenate(pieces).round(6)
    lasting = spans[:, 0] < spans[:, 1]
    for seam in seams:
        ending = lasting & (spans[:, 0] < seam) & (abs(spans[:, 1] - seam) <= _SEAM_SECONDS)
        starting = lasting & (spans[:, 0] >= seam) & (spans[:, 0] - seam <= _SEAM_SECONDS)
        if ending.any() and starting.any():
            spans[ending, 1] = spans[starting, 0] = seam
    return Bouts(spans)
