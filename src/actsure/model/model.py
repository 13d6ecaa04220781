"""A flat list of predictors, and the one path from features to answers."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from itertools import chain, tee

import numpy as np

from actsure.calibration.calibration import Calibration
from actsure.calibration.scores import CalibratedScores, StepScores
from actsure.core.errors import VideoError
from actsure.core.recording import Layout, Recording
from actsure.core.results import (
    BACKGROUND,
    TRAINED_ON,
    Candidate,
    Origin,
    Prediction,
    Segment,
    Timeline,
    TrainingSummary,
    Uncertainty,
)
from actsure.core.settings.base import names_in
from actsure.core.settings.groups import AnswerSettings, Options, RunSettings, Smoothing
from actsure.decoding.decoder import Decoder
from actsure.extractors.base import Extractor
from actsure.features.inputs import content_of
from actsure.features.reader import FeatureReader, Memo
from actsure.features.series import Chunk, Features
from actsure.io.poses import is_poses, pose_rate
from actsure.io.sequences import is_sequence
from actsure.io.timelines.rows import join_list
from actsure.methods.predictor import Predictor, Scope
from actsure.methods.recordings.refiner import refine
from actsure.model.card import ClipCard
from actsure.video.frame_rate import RATE_IS_GUESSED


@dataclass(frozen=True)
class Exemplars:
    clips: tuple[ClipCard, ...]
    vectors: np.ndarray  # their mean features, (clips, width)


class Model:
    """Of the predictors for a scope, the first answers whose features are there. A .npy file has only one."""

    def __init__(
        self,
        options: Options,  # that it was trained with, or that score names
        settings: AnswerSettings,
        extractors: Sequence[Extractor],
        predictors: Sequence[Predictor],
        training: TrainingSummary | None = None,
        exemplars: Exemplars | None = None,
        memo: Memo | None = None,
    ) -> None:
        self.options, self.settings = options, settings
        self.predictors, self.training, self.exemplars = predictors, training, exemplars
        self.source = ("", "")  # its folder's name and the checksum of its card, once it has been saved
        self.classes = tuple(label for label in predictors[0].method.task.classes if label != BACKGROUND)
        self.reads_clips = any(predictor.scope == "clips" for predictor in predictors)  # else it learnt from recordings
        of_text = {name for extractor in extractors for name in extractor.text_outputs}
        labels = self.classes if any(of_text.intersection(predictor.needs) for predictor in predictors) else ()
        arena = None if settings.region == options.region else settings.region
        self.reader = FeatureReader(extractors, options, labels, memo, arena)

    def score(self, video: str, features: Features) -> CalibratedScores:
        return self._predictor("clips", video, features).score(video, [features])

    def predict(self, video: str, features: Features) -> Prediction:
        steps = self._predictor("clips", video, features).method.find_steps(video, features)
        return replace(self._prediction(video, self.score(video, features)), steps=steps)

    def timeline(self, video: str, chunks: Iterable[Chunk]) -> tuple[Timeline, StepScores]:
        """Also gives each window's own scores."""
        last = next(chunks := iter(chunks))

        def windows() -> Iterator[list[Features]]:
            nonlocal last
            for last in chain([last], chunks):  # noqa: B020, since the last chunk knows all the damage
                yield last.windows

        predictor, calibration = self.for_timelines(video, last.windows[0])
        classes = predictor.method.task.classes
        decoder = Decoder(video, classes, calibration, self.settings.only(Smoothing))
        segments: list[Segment] = []
        stream, stretches = tee(predictor.score_steps(video, windows()))
        for scores in refine(stream, predictor.refiner) if predictor.refiner else stream:
            segments += decoder.push(scores)
        places = {label: place for place, label in enumerate([*classes, None])}
        segments = sorted([*segments, *decoder.flush()], key=lambda segment: (segment.start, places[segment.label]))
        scores = StepScores.join([*stretches])
        curve = tuple(zip(scores.spans.mean(axis=1).tolist(), scores.novelty.tolist(), strict=True))
        duration = round(float(scores.spans[-1, 1]), 3)
        timeline = Timeline(video, duration, tuple(segments), last.damage, curve, calibration.threshold)
        origin = Origin(*self.source, version("actsure"), last.checksum or "")
        remarks = (RATE_IS_GUESSED,) * last.rate_is_guessed
        timeline = replace(timeline, classes=self.classes, remarks=remarks, origin=origin).without(last.unseen)
        if self.settings.step_probabilities:
            columns = dict(zip(classes, map(tuple, scores.probabilities.T.tolist()), strict=True))
            timeline = replace(timeline, probabilities=columns)
        return timeline, scores

    def with_origin(self, timeline: Timeline, recording: Recording) -> Timeline:
        """Adds what only its recording tells: a .npy file's checksum, and the settings that it was read with."""
        used: dict[str, object] = dict(self.settings.only(Smoothing))
        if is_sequence(recording.video):
            used |= asdict(recording.layout or Layout())
        else:
            rate = recording.frame_rate
            if rate and is_poses(recording.video) and pose_rate(recording.video, rate) != rate:  # it has its own
                rate = None
            used |= {"frame_rate": rate, "precision": self.reader.precision}
            used |= {"region": self.settings.region, "subjects": self.settings.subjects and self.settings.subjects.name}
        if self.training:
            used["reject_rate"] = self.training.reject_rate
        else:
            used |= self.options.model_dump(mode="json", exclude_defaults=True, exclude={*names_in(RunSettings)})
        origin = replace(
            timeline.origin,
            model=timeline.origin.model or ("" if self.training else str(dict(self.options)["backbone"])),
            video_checksum=timeline.origin.video_checksum or content_of(recording) or "",
            settings=join_list([f"{name}={_as_typed(value)}" for name, value in used.items() if value is not None]),
        )
        is_learnt = self.training and origin.video_checksum in self.training.checksums.values()
        return timeline.with_facts(origin=origin, remarks=timeline.remarks + (TRAINED_ON,) * bool(is_learnt))

    def for_timelines(self, video: str, available: Collection[str]) -> tuple[Predictor, Calibration]:
        """The predictor of windows, and the calibration that its scores are decoded with."""
        predictor = self._predictor("windows", video, available)
        if self.reads_clips:  # how many clips a class had says nothing of its share of a recording
            return predictor, predictor.calibration.model_copy(update={"class_shares": None})
        return predictor, predictor.calibration

    def predict_from_timeline(self, video: str, chunks: Iterable[Chunk]) -> Prediction:
        """A model trained on recordings names the actions on a clip's timeline; none, if it is all background."""
        timeline, steps = self.timeline(video, chunks)
        found = {segment.label for segment in timeline}
        scores = CalibratedScores(
            probabilities=steps.probabilities.mean(axis=0, keepdims=True)[:, : len(self.classes)],
            chosen=np.array([[label in found for label in self.classes]]),
            novelty=np.median(steps.novelty, keepdims=True),
            excess=np.median(steps.excess, keepdims=True),
        )
        return self._prediction(video, scores)

    def candidates(self, probabilities: np.ndarray, count: int | None) -> tuple[Candidate, ...]:
        """The likeliest actions, background left out."""
        order = np.argsort(-probabilities[: len(self.classes)], kind="stable")[:count]
        return tuple(Candidate(self.classes[k], float(probabilities[k])) for k in order)

    def _predictor(self, scope: Scope, video: str, available: Collection[str]) -> Predictor:
        """Where there is none for windows, one for clips serves."""
        for predictor in [each for each in self.predictors if each.scope == scope] or self.predictors:
            if all(name in available for name in predictor.needs):
                return predictor
        if self.training is None:
            raise VideoError(video, "it holds features, and action names are scored on video; give a trained --model")
        remedy = ", or train with --method kernel to answer for what extract writes" * predictor.method.reads_recordings
        raise VideoError(
            video, f"it holds one array, and this model needs {', '.join(predictor.needs)}. Give it video{remedy}"
        )

    def _prediction(self, video: str, scores: CalibratedScores) -> Prediction:
        probabilities, unknown = scores.probabilities[0], bool(scores.unknown[0])
        order = np.argsort(-probabilities, kind="stable")
        labels = () if unknown else tuple(self.classes[k] for k in order if scores.chosen[0, k])
        total, epistemic = (None if each is None else float(each[0]) for each in (scores.entropy, scores.epistemic))
        aleatoric = None if total is None or epistemic is None else total - epistemic
        return Prediction(
            video=video,
            label=labels[0] if labels else None,
            labels=labels,
            unknown=unknown,
            confidence=float(probabilities[order[0]]),
            novelty=float(scores.novelty[0]),
            top=self.candidates(probabilities, self.settings.top),
            uncertainty=Uncertainty(total, aleatoric, epistemic),
            sure=None if scores.sure is None else bool(scores.sure[0]),
        )


def _as_typed(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_as_typed, value))
    return str(value).lower().removesuffix(".0") if isinstance(value, bool | float) else str(value)
