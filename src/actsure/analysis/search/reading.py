"""A video, or one subject in it, as moments that do not overlap."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from actsure.analysis.search.likeness import Rows
from actsure.backbones.extractors.names import as_words
from actsure.core.errors import ActsureError
from actsure.core.settings.groups import ReadingSettings, SearchSettings
from actsure.extractors.base import LABELS, Extractor
from actsure.features.choice import build_extractor, check_one_backbone
from actsure.features.reader import FeatureReader
from actsure.features.series import Chunk, Features, Series, span_of
from actsure.methods.recordings.steps import step_rows

_MOMENT_SECONDS, _POSE_MOMENT_SECONDS = 1.0, 0.2  # or a window, if that is longer
_MAX_CHARACTERS = 200  # X-CLIP reads 77 tokens

# Takes a stretch's features, and gives what is to be kept of them.
Keep = Callable[[Rows], Rows]


@dataclass(frozen=True)
class TrackMoments:
    spans: np.ndarray  # (moments, 2), in seconds
    rows: Rows
    damage: str | None = None
    unseen: Sequence[tuple[float, float]] = ()

    @property
    def width(self) -> int:
        return sum(rows.shape[1] for rows in self.rows.values())


def checked_words(text: str) -> str:
    if len(text) > _MAX_CHARACTERS:
        raise ActsureError(f"The words are past the limit of {_MAX_CHARACTERS} characters. Name the action briefly.")
    if not any(map(str.isalnum, words := as_words(text))):
        raise ActsureError('There are no words to search for. Name the action, as in "drinking from a cup".')
    return words


def backbone_of(settings: SearchSettings, *, for_clips: bool) -> Extractor:
    """For clips, as default training reads them, so that each finds the other's features stored."""
    check_one_backbone(name := settings.backbone or "xclip", "search")
    return build_extractor(name, settings.model_copy(update={"focus": for_clips or settings.focus}))


def reader_of(extractors: Sequence[Extractor], settings: SearchSettings, words: str | None = None) -> FeatureReader:
    """A recording's windows lie end to end, at half the cost of a timeline's."""
    if words and LABELS not in extractors[0].text_outputs:
        raise ActsureError(f"The backbone {settings.backbone} cannot search by words. Use xclip.")
    tiled = {"timeline_stride_seconds": settings.timeline_window_seconds} if extractors else {}
    return FeatureReader(extractors, settings.only(ReadingSettings, **tiled), (words,) if words else ())


def comparable(reader: FeatureReader) -> Keep:
    """The features that are compared. X-CLIP's moving patches help a classifier, but not a plain cosine."""
    names = [name for name in reader.outputs if not (name.startswith("xclip/") and name.endswith("/moving"))]

    def keep(rows: Rows) -> Rows:
        own = [name for name in names if name in rows]  # a .npy file stands for the first alone
        return {name: rows[name].astype(np.float16 if reader.extractors else np.float32) for name in own}

    return keep


def moment_seconds(reader: FeatureReader) -> float:
    """Poses show bouts of less than a second."""
    return _POSE_MOMENT_SECONDS if reader.poses else _MOMENT_SECONDS


class Gathering:
    """A track's moments, from chunks that may be on their way elsewhere."""

    def __init__(self, keep: Keep, seconds: float) -> None:
        self._keep, self._seconds, self._parts, self._last = keep, seconds, list[TrackMoments](), Chunk([], 0)

    def add(self, chunk: Chunk) -> Chunk:
        if windows := chunk.windows:
            spans = np.array([span_of(window) for window in windows])
            steps = {name: Series(step_rows(windows, [name]), spans) for name in windows[0]}
            self._parts.append(moments_of(steps, self._keep, self._seconds))
        self._last = chunk
        return chunk

    def moments(self) -> TrackMoments:
        rows = {name: np.concatenate([part.rows[name] for part in self._parts]) for name in self._parts[0].rows}
        spans = _without_overlap(np.concatenate([part.spans for part in self._parts]))
        return TrackMoments(spans, rows, self._last.damage, self._last.unseen)


def moments_of_chunks(chunks: Iterable[Chunk], keep: Keep, seconds: float = _MOMENT_SECONDS) -> TrackMoments:
    gathering = Gathering(keep, seconds)
    for chunk in chunks:
        gathering.add(chunk)
    return gathering.moments()


def moments_of(windows: Features, keep: Keep, seconds: float = _MOMENT_SECONDS) -> TrackMoments:
    """`windows` has a row for each. Those that start in the same moment are averaged."""
    steps, means = next(iter(windows.values())).spans, {}
    for name, series in windows.items():
        spans, means[name] = mean_by_moment(steps, series.rows, seconds)
    return TrackMoments(_without_overlap(spans), keep(means))


def mean_by_moment(
    spans: np.ndarray, rows: np.ndarray, seconds: float = _MOMENT_SECONDS
) -> tuple[np.ndarray, np.ndarray]:
    """The joint span, and the mean row, of the steps that start in each stretch of so many seconds."""
    firsts = np.unique((spans[:, 0] / seconds + 1e-6).astype(int), return_index=True)[1]
    stops = np.append(firsts[1:], len(spans))
    counts = (stops - firsts).astype(np.float32)[:, None]
    return np.column_stack([spans[firsts, 0], spans[stops - 1, 1]]), np.add.reduceat(rows, firsts) / counts


def mean_within(spans: np.ndarray, seconds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each span, of a curve that has `values` at those `seconds`. (steps, ...) -> (spans, ...)"""
    times = np.linspace(spans[:, 0], spans[:, 1], 5)
    return np.apply_along_axis(lambda curve: np.interp(times, seconds, curve).mean(axis=0), 0, values)


def lie_within(spans: np.ndarray, others: Sequence[tuple[float, float]]) -> np.ndarray:
    """Whether each span's middle lies in one of `others`, which are in order."""
    return np.asarray(np.searchsorted(np.ravel(others), spans.mean(axis=1)) % 2 == 1)


def end_to_end(tracks: Sequence[TrackMoments]) -> tuple[np.ndarray, np.ndarray]:
    """Each moment's track, and its span."""
    numbers = np.repeat(np.arange(len(tracks)), [len(track.spans) for track in tracks])
    return numbers, np.concatenate([np.empty((0, 2)), *(track.spans for track in tracks)])


def _without_overlap(spans: np.ndarray) -> np.ndarray:
    """Windows that overlap share that time equally."""
    shared = (spans[:-1, 1] - spans[1:, 0]).clip(min=0) / 2
    return np.column_stack([spans[:, 0] + np.append(0, shared), spans[:, 1] - np.append(shared, 0)]).round(3)
