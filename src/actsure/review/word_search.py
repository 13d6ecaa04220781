"""How well each moment fits some words. X-CLIP is slow, so it reads in the background, and only when first asked."""

import logging
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field

import numpy as np

from actsure.analysis.search.likeness import fit_of_words
from actsure.analysis.search.reading import TrackMoments, backbone_of, end_to_end, moments_of_chunks, reader_of
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.settings.groups import SearchSettings
from actsure.extractors.base import Extractor
from actsure.features.series import Chunk, span_of
from actsure.io.poses import video_of
from actsure.io.sequences import is_sequence
from actsure.review.moments import Moments, Track

log = logging.getLogger(__name__)


@dataclass
class Reading:
    """Of all the tracks, for some words."""

    words: str
    tracks: tuple[Track, ...]
    share: float = 0.0
    moments: Moments | None = None  # when it is done; each one's vector is its fit
    failed: dict[str, str] = field(default_factory=dict)
    error: str | None = None
    finished: threading.Event = field(default_factory=threading.Event)


class WordSearch:
    """Readings take turns. The first stores the windows, and later ones only score them."""

    _KEPT = 8  # readings

    def __init__(self, settings: SearchSettings) -> None:
        self._settings, self._lock, self._turn = settings, threading.Lock(), threading.Lock()
        self._readings: dict[tuple[str, tuple[Track, ...]], Reading] = {}
        self._extractor: Extractor | None = None

    def reading_of(self, words: str, tracks: Sequence[Track]) -> Reading:
        """Starts it if need be, and stops those of regions that have since been changed."""
        key = words, tuple(tracks)
        with self._lock:
            reading = self._readings.pop(key, None)
            others = [(other, each) for other, each in self._readings.items() if each.tracks == key[1]]
            self._readings = dict(others[1 - self._KEPT :]) | {key: reading or Reading(*key)}
            if reading is None:
                threading.Thread(target=self._run, args=[self._readings[key]], name="words", daemon=True).start()
            return self._readings[key]

    def share(self) -> float:
        """Of the reading whose turn it is."""
        with self._lock:
            return max((each.share for each in self._readings.values() if not each.finished.is_set()), default=1)

    def forget(self, reading: Reading) -> None:
        with self._lock:
            self._readings.pop((reading.words, reading.tracks), None)

    def close(self) -> None:
        """Stops after the chunk that it is reading."""
        with self._lock:
            self._readings = {}
        if self._turn.acquire(timeout=10):
            self._turn.release()

    def _run(self, reading: Reading) -> None:
        try:
            with self._turn:
                self._read(reading)
        except CancelledError:
            reading.error = "The search was stopped. Ask again."
        except Exception as error:  # the page must hear why
            log.error("%s", error, exc_info=not isinstance(error, ActsureError))
            reading.error = str(error) or type(error).__name__
        reading.finished.set()

    def _read(self, reading: Reading) -> None:
        unfilmed = set()
        for track in reading.tracks:
            if is_sequence(track.video) or not video_of(track.video):
                held = "features" if is_sequence(track.video) else "poses"
                reading.failed[track.video.name] = f"it holds {held}, and a search by words needs the video"
                unfilmed.add(track.recording)
        if not (filmed := [track for track in reading.tracks if track.recording not in unfilmed]):
            raise _unsearchable(reading)
        self._extractor = self._extractor or backbone_of(self._settings, for_clips=False)
        reader, read = reader_of([self._extractor], self._settings, reading.words), {}
        places = {track.as_recording(self._settings): place for place, track in enumerate(reading.tracks)}

        def followed(video: Recording, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
            for chunk in chunks:
                self._stop_if_unwanted(reading)
                if chunk.windows:
                    share = min(span_of(chunk.windows[-1])[1] / chunk.duration_seconds, 1)
                    reading.share = (places[video] + share) / len(places)
                yield chunk

        def keep(video: Recording, chunks: Iterator[Chunk]) -> TrackMoments:
            return moments_of_chunks(followed(video, chunks), lambda rows: {"fit": fit_of_words(rows)})

        # A recording at a time, since Python would wait at exit for a pool that reads several.
        for recording in dict.fromkeys(track.recording for track in filmed):
            self._stop_if_unwanted(reading)
            own = [track for track in reading.tracks if track.recording == recording]
            for track, result in zip(
                own, reader.map_recordings(keep, [t.as_recording(self._settings) for t in own]), strict=True
            ):
                if isinstance(result, VideoError):
                    reading.failed[track.video.name] = result.cause
                else:
                    read[track] = result
        if not read:
            raise _unsearchable(reading)
        fits = np.concatenate([each.rows["fit"] for each in read.values()])
        reading.moments = Moments(tuple(read), *end_to_end([*read.values()]), fits[:, None])

    def _stop_if_unwanted(self, reading: Reading) -> None:
        with self._lock:
            if self._readings.get((reading.words, reading.tracks)) is not reading:
                raise CancelledError


def _unsearchable(reading: Reading) -> ActsureError:
    name, cause = next(iter(reading.failed.items()))
    return ActsureError(f"No recording can be searched by words. {name}: {cause}.")
