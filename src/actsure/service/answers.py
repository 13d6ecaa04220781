"""The model's side of the service: from an uploaded file to the commands' JSON. Many threads call it at once."""

import threading
from concurrent.futures import CancelledError
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from actsure.core.errors import ActsureError, VideoError
from actsure.core.results import prediction_record
from actsure.core.settings.groups import ServiceSettings
from actsure.features.arenas import layout_of
from actsure.features.inputs import Frames, Upload
from actsure.io.poses import is_poses
from actsure.io.sequences import is_sequence
from actsure.model.recognizer import Recognizer
from actsure.service.limits import check_array, check_poses, check_video
from actsure.service.log import collected_warnings
from actsure.video.arrays import ArrayVideo
from actsure.video.source import FrameSource

T = TypeVar("T")
Task = Literal["predict", "timeline"]


@dataclass(frozen=True)
class Answer:
    content: dict[str, Any] | list[dict[str, Any]]
    unknown: list[bool]  # of each prediction or segment
    warnings: list[str]


class ServedModel:
    def __init__(self, recognizer: Recognizer, settings: ServiceSettings) -> None:
        self._recognizer, self._model, table = recognizer, recognizer._model, recognizer._subjects
        if table and table.by_video():
            raise ActsureError(
                f"{table.file} gives each video its own subjects, and an upload is none of those videos. "
                "Keep one camera's rows and remove the column video, and start a service for each camera."
            )
        self.settings, self.classes, self.training = settings, recognizer.classes, recognizer.training
        self.subjects = [subject.name for subject in _good(table.subjects_in([""])[0])] if table else []
        if recognizer._arenas:
            self.subjects = [*layout_of(recognizer._arenas)]
        self.takes_video = bool(self._model.reader.extractors)

    @property
    def drift(self) -> str | None:
        return self._recognizer._drift.warning

    def warm_up(self) -> None:
        """Downloads, loads and runs every network. It goes around the recognizer, which would count it for drift."""
        if self.takes_video and not self._model.reader.poses:
            model = self._model
            frames = Frames(array=ArrayVideo(np.random.default_rng(0).integers(0, 256, (8, 240, 320, 3), np.uint8), 8))
            [timeline] = model.reader.map_recordings(lambda _, chunks: model.timeline("warm-up", chunks), [frames])
            _good(timeline)

    def answer(self, task: Task, path: Path, name: str, abandoned: threading.Event) -> Answer:
        """Raises VideoError or Refusal for the upload's own faults, and CancelledError soon after it is abandoned."""

        def check(source: FrameSource) -> None:
            if abandoned.is_set():
                raise CancelledError
            check_video(source, self.settings)

        if is_sequence(path):
            check_array(path, self._model.settings, self.settings)
        elif not self.takes_video:
            raise VideoError(name, "not a .npy file, and this model reads only .npy features; send those")
        elif is_poses(path) and self._model.reader.poses:
            try:
                check_poses(path, self._model.settings, self.settings)
            except VideoError as error:
                raise VideoError(name, error.cause) from None
        upload = Upload(path, given_as=name, check=check)
        try:
            self._recognizer._arenas_in([upload])
        except ActsureError as error:  # of its shape, which is this upload's fault
            raise VideoError(name, str(error)) from None
        with collected_warnings() as warnings:
            if task == "predict":
                records = [prediction_record(_good(each)) for each in [*self._recognizer.predict_many([upload])]]
            else:
                [timeline] = map(_good, self._recognizer.timeline_many([upload]))
                records = [*map(asdict, timeline)]
                if timeline.damage:
                    warnings.append(f"{name}: {timeline.damage}. The timeline covers what can be read.")
        has_subjects = self.subjects or ((poses := self._model.reader.poses) and poses.by_individual)
        content = records[0] if task == "predict" and not has_subjects else records
        return Answer(content, [record["unknown"] for record in records], warnings)


def _good(answer: T | VideoError) -> T:
    if isinstance(answer, VideoError):
        raise answer
    return answer
