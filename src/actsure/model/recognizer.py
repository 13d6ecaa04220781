"""A model ready to answer."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np

from actsure.backbones.extractors.names import kinetics_names
from actsure.backbones.framing import Box
from actsure.calls import KINETICS, NAMES
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.remarks import say_remarks
from actsure.core.results import Arenas, Event, Prediction, Timeline, TrainingSummary
from actsure.core.settings.base import StrPath
from actsure.core.settings.call import Call
from actsure.core.settings.groups import AnswerSettings, Facts, NameOptions
from actsure.features.arenas import arenas_in, arenas_like, check_shape, individuals_in, layout_of
from actsure.features.choice import choose_extractors
from actsure.features.inputs import as_recordings, recording_at
from actsure.io.tables.subject_table import SubjectTable
from actsure.methods.clips.by_name import by_name, checked_labels
from actsure.model import storing
from actsure.model.drift import DriftMonitor
from actsure.model.live import watching
from actsure.model.model import Model
from actsure.video.frame_rate import RATE_IS_GUESSED
from actsure.video.streams import Frame, Stream, open_stream

T = TypeVar("T")


class Recognizer:
    """Made by `actsure.load` or `actsure.train`. It can be pickled."""

    def __init__(self, model: Model) -> None:
        self._model, settings = model, model.settings
        self._subjects = SubjectTable(settings.subjects, settings.videos) if settings.subjects else None
        self._drift, training = DriftMonitor(model.training), model.training
        # The arenas that it was trained on stand in for a table.
        self._arenas = training.arenas if training and not (settings.subjects or settings.region) else None

    @property
    def classes(self) -> tuple[str, ...]:
        return self._model.classes

    @property
    def subjects(self) -> Path | None:
        """The table of subjects that it was given, if any."""
        return self._model.settings.subjects

    @property
    def training(self) -> TrainingSummary | None:
        return self._model.training

    def predict(self, video: StrPath | BinaryIO | np.ndarray, *, fps: float | None = None) -> Prediction:
        """The answer for a video or .npy file, by its path or open, or for uint8 RGB frames (N, H, W, 3) at `fps`.

        Raises VideoError if it cannot be read. For a video with several subjects, use `predict_many`.
        """
        with as_recordings([video], self._model.settings, fps) as inputs:
            [arenas] = self._arenas_in(inputs)
            if isinstance(arenas, list) and len(arenas) > 1:
                raise ActsureError(
                    f"{inputs[0].name} has {len(arenas)} subjects, and predict gives one answer. "
                    "Use predict_many, which gives one for each, or choose one with the setting region."
                )
            return _only(self._predict(inputs))

    def timeline(self, video: StrPath | BinaryIO | np.ndarray, *, fps: float | None = None) -> Timeline:
        """What happens when in one video, which is given as to `predict`. Raises VideoError if it cannot be read."""
        with as_recordings([video], self._model.settings, fps) as inputs:
            return _only(self._timelines(inputs))

    def predict_many(self, videos: Iterable[Any]) -> Iterator[Prediction | VideoError]:
        """Answers in order, faster than one by one. A video that cannot be read gives its error.

        With the setting subjects, a video gives an answer for each of its subjects.
        """
        with as_recordings(videos, self._model.settings) as inputs:
            yield from self._predict(inputs)

    def timeline_many(self, videos: Iterable[Any]) -> Iterator[Timeline | VideoError]:
        """Timelines in order. A video that cannot be read gives its error."""
        with as_recordings(videos, self._model.settings) as inputs:
            yield from self._timelines(inputs)

    def watch(
        self, source: StrPath | int | BinaryIO | Iterable[tuple[float, np.ndarray]], *, ca_file: StrPath | None = None
    ) -> Generator[Event, None, None]:
        """Events as actions start and end, each within the setting delay_seconds.

        `source` is an RTSP or HTTP address, a camera's number, a file, "-" for standard input, or pairs of seconds and
        a uint8 RGB frame (H, W, 3). A live source is watched until the generator is closed.
        `ca_file` holds the certificates that are trusted for an https or rtsps address, in place of the system's.
        """
        stream = open_stream(source, self._model.settings.frame_rate, Path(ca_file) if ca_file else None)
        if not self._model.reader.extractors:
            raise ActsureError("This model was trained on .npy features, so it cannot watch video. Train on videos.")
        if self._model.reader.poses:
            raise ActsureError(
                "This model reads pose files, so it cannot watch video. Train with --streams flow,subject,image."
            )
        if trained := self._arenas:
            arenas: list[watching.Arena] = [*layout_of(trained).items()]
            return watching.watch(self._model, _of_shape(stream, trained), arenas, self._drift)
        [found] = arenas_in([Recording(Path(stream.name), given_as=stream.name)], self._subjects)
        if isinstance(found, VideoError):
            raise found
        arenas = [(each.subject, each.region or self._model.reader.arena) for each in found]
        return watching.watch(self._model, stream, arenas, self._drift)

    def _arenas_in(self, videos: Sequence[Recording]) -> list[list[Recording] | VideoError]:
        if reads_individuals(self):
            return individuals_in(videos)
        return arenas_like(videos, self._arenas) if self._arenas else arenas_in(videos, self._subjects)

    def _predict(self, videos: Sequence[Recording]) -> Iterator[Prediction | VideoError]:
        for answers in self._by_subject(self._predict_arenas, videos):
            if isinstance(answers, VideoError):
                yield answers
                continue
            for arena, answer in answers:
                steps = tuple(replace(step, subject=arena.subject) for step in answer.steps)
                self._drift.add_clip(unknown=answer.unknown)
                yield replace(answer, subject=arena.subject, steps=steps)

    def _timelines(self, videos: Sequence[Recording]) -> Iterator[Timeline | VideoError]:
        for answers, video in zip(self._by_subject(self._timelines_of_arenas, videos), videos, strict=True):
            if isinstance(answers, VideoError):
                yield answers
                continue
            timelines = [of_subject(answer, arena.subject, arena.region) for arena, answer in answers]
            timeline = join_subjects(timelines) if answers[0][0] is not video else timelines[0]
            timeline = self._drift.remark_on(self._model.with_origin(timeline, video))
            say_remarks(timeline, said=[RATE_IS_GUESSED])
            yield timeline

    def _by_subject(
        self, answer: Callable[[Sequence[Recording]], Iterator[T | VideoError]], videos: Sequence[Recording]
    ) -> Iterator[list[tuple[Recording, T]] | VideoError]:
        """For each video, its arenas with their answers; or the first error."""
        found = self._arenas_in(videos)
        answers = answer([arena for arenas in found if isinstance(arenas, list) for arena in arenas])
        for arenas in found:
            if isinstance(arenas, VideoError):
                yield arenas
                continue
            own = list(islice(answers, len(arenas)))
            errors = [each for each in own if isinstance(each, VideoError)]
            good = [each for each in own if not isinstance(each, VideoError)]
            yield errors[0] if errors else list(zip(arenas, good, strict=True))
        next(answers, None)  # lets the reader end its threads and its progress bar

    def _predict_arenas(self, videos: Sequence[Recording]) -> Iterator[Prediction | VideoError]:
        model, reader = self._model, self._model.reader
        if not model.reads_clips:
            yield from reader.map_recordings(lambda v, chunks: model.predict_from_timeline(v.name, chunks), videos)
            return
        for video, features in zip(videos, reader.read(videos), strict=True):
            try:
                yield features if isinstance(features, VideoError) else model.predict(video.name, features)
            except VideoError as error:
                yield error

    def _timelines_of_arenas(self, videos: Sequence[Recording]) -> Iterator[Timeline | VideoError]:
        model = self._model
        return model.reader.map_recordings(lambda video, chunks: model.timeline(video.name, chunks)[0], videos)


def _of_shape(stream: Stream, trained: Arenas) -> Stream:
    def frames() -> Generator[Frame | None, None, None]:
        with closing(stream.frames()) as all_frames:
            for frame in all_frames:
                if frame:
                    check_shape(trained, stream.name, frame.geometry.width / frame.geometry.height)
                yield frame

    return replace(stream, frames=frames)


def _only(answers: Iterable[T | VideoError]) -> T:
    [answer] = answers
    if isinstance(answer, VideoError):
        raise answer
    return answer


def open_model(model: Recognizer | StrPath | None, labels: Sequence[str] | None, call: Call) -> Recognizer:
    """From a model's folder, or action names. A Recognizer stays as it is, and gives one with the call's settings."""
    if model is None:
        return Recognizer(_from_names(labels, call))
    if labels is not None:
        raise ActsureError("Give either a model or labels: a trained model knows only its own classes.")
    if not isinstance(model, Recognizer):
        return Recognizer(storing.load_model(Path(model), call))
    if (own := model._model).training:
        return Recognizer(storing.with_settings(own, call))
    return Recognizer(_from_names(own.classes, call, dict(own.options) | dict(own.settings)))


def facts_of(recognizer: Recognizer) -> dict[str, Any]:
    """Those that it puts on each recording, as defaults for reading data that it is to answer for."""
    return dict(recognizer._model.settings.only(Facts))


def model_and_subjects(
    recognizer: Recognizer, videos: Sequence[str]
) -> tuple[Model, list[list[Recording] | VideoError]]:
    """For each video, the recordings that it would answer for."""
    model = recognizer._model
    return model, recognizer._arenas_in([recording_at(video, model.settings) for video in videos])


def reads_individuals(recognizer: Recognizer) -> bool:
    """Whether it answers for each individual of a pose file."""
    return bool((poses := recognizer._model.reader.poses) and poses.by_individual)


def without_drift(recognizer: Recognizer) -> Recognizer:
    """For scoring on labelled videos, whose unknown actions are meant."""
    quiet = copy(recognizer)
    quiet._drift = DriftMonitor(None)
    return quiet


def region_of(recognizer: Recognizer) -> tuple[float, float, float, float] | None:
    """The setting `region`, as given or as the model stores it."""
    return recognizer._model.settings.region


def _from_names(labels: Sequence[str] | None, call: Call, defaults: dict[str, Any] | None = None) -> Model:
    classes = kinetics_names() if labels is None or labels == kinetics_names() else checked_labels(labels)
    options = call.get(NameOptions, defaults, KINETICS if classes == kinetics_names() else NAMES)
    extractors = [extractor for extractor in choose_extractors(options) if extractor.scores_text]
    if not extractors:
        raise ActsureError(
            f"The backbone {options.backbone} cannot score action names. "
            "Use xclip, or siglip2 at its whole depth, or train a model."
        )
    predictor = by_name(classes, [extractor.text_outputs for extractor in extractors])
    return Model(options, call.get(AnswerSettings, defaults), extractors, [predictor])


def of_subject(timeline: Timeline, subject: str | None, region: Box | None) -> Timeline:
    segments = tuple(replace(segment, subject=subject) for segment in timeline)
    return replace(timeline, segments=segments, subject=subject, region=region)


def join_subjects(timelines: Sequence[Timeline]) -> Timeline:
    first, segments = timelines[0], sorted((each for own in timelines for each in own), key=lambda each: each.start)
    damage = next((own.damage for own in timelines if own.damage), None)
    whole = replace(first, novelty_curve=(), probabilities=None, subject=None, region=None, unseen=())
    return replace(whole, segments=tuple(segments), damage=damage, subjects=tuple(timelines))
