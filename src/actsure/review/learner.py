"""The model of a review, and the background work on it: loading, training, and answering for each track."""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from actsure.core.errors import ActsureError, VideoError
from actsure.model.model import Model
from actsure.model.storing import load_model, save_model
from actsure.review.choosing import choose_next
from actsure.review.library import Library, all_tracks, tracks_of
from actsure.review.moments import Moments, Track
from actsure.review.project import Project
from actsure.review.proposals import Answer, answer, by_moment, renamed, undecided
from actsure.review.retraining import Lesson, is_own, lesson_of, own_folder, retrain
from actsure.review.suggestions import model_command, training_command

_OFFERED = 12
_POLL_SECONDS = 0.25
_FIGURES = ("precision", "recall", "true_seconds", "predicted_seconds")

log = logging.getLogger(__name__)


class Learner:
    """It has up to two models: the user's own, which it starts with, and the one that the page last trained."""

    def __init__(self, project: Project, library: Library, users_model: Path | None, paths: Sequence[str]) -> None:
        self._project, self._library, self._users_model, self._paths = project, library, users_model, paths
        self._lock, self._wake, self._is_closed = threading.Lock(), threading.Event(), False
        self._models: dict[bool, tuple[Model, Path]] = {}  # by whether it is the user's
        self._model: Model | None = None  # the one in use
        self.folder, self._key = users_model, ""  # its folder, and what the project knows it by
        self._lesson: Lesson | None = None  # of the last training
        self._version, self._is_training, self._is_loading = 0, False, True
        self._error: str | None = None
        self._answers: dict[Track, Answer | VideoError] = {}  # of this version
        self._latest: dict[Track, Answer] = {}  # of any, since an earlier model's doubt is better than none
        self._shown = 0  # the recording that was last asked for
        self._threads = [threading.Thread(target=self._run, name="proposals", daemon=True)]
        self._threads[0].start()

    def state(self) -> dict[str, object]:
        with self._lock:
            model, folder, models, failed = self._model, self.folder, dict(self._models), self._failures()
            state = {"training": self._is_training, "error": self._error, "version": self._version}
        project, lesson = self._project, self._lesson
        timelines = "--out", project.sibling(".timelines.csv")
        return state | {
            "reading": self._library.progress(),
            "folder": model and str(folder),
            "classes": model.classes if model else (),
            "models": [
                {"yours": yours, "folder": str(place), "in_use": each is model, "held_out": _held_out(each)}
                for yours, (each, place) in sorted(models.items(), reverse=True)
            ],
            "timeline_command": folder and model_command(project, "timeline", self._paths, folder, *timelines),
            "train_command": lesson and training_command(lesson, project.sibling(".full-model")),
            "note": " ".join([*self._notes(models[False][0] if False in models else None), *failed]) or None,
        }

    def use(self, *, yours: bool) -> None:
        with self._lock:
            if yours not in self._models:
                raise ActsureError("There is no such model yet. Load this page again.")
            self._switch(yours)
        self._wake.set()

    def train(self) -> None:
        """Returns at once. While one training runs, no other starts."""
        with self._lock:
            if not self._is_training:
                self._is_training, self._error = True, None
                self._threads[1:] = [threading.Thread(target=self._train, name="retraining", daemon=True)]
                self._threads[1].start()

    def proposals(self, recording: int) -> dict[str, object]:
        """`ready` is false while more may come for this version."""
        tracks = tracks_of(self._project, recording)
        decisions = [each for each in self._project.decisions() if each.recording == recording]
        with self._lock:
            self._shown, version, key = recording, self._version, self._key
            by_individual = self._model and self._model.reader.poses and self._model.reader.poses.by_individual
            answers = [self._answers.get(track) for track in tracks]
            ready = not self._is_loading and (self._model is None or None not in answers)
        self._wake.set()
        names = self._project.class_names(key)
        proposals = [
            {"subject": track.subject} | proposal
            for track, own in zip(tracks, answers, strict=True)
            if isinstance(own, Answer)
            for proposal in undecided(
                renamed(own.segments, names),
                # Where the model cannot say who did it, one subject's bout is no proposal for another.
                [each for each in decisions if each.subject == track.subject or not (track.region or by_individual)],
            )
        ]
        return {"ready": ready, "version": version, "proposals": proposals}

    def next(self) -> list[dict[str, object]]:
        moments, seed = self._library.moments(), self._project.settings.seed
        decided = moments.decided(self._project.decisions())
        return choose_next(moments, decided, by_moment(moments, self._latest, "doubt"), _OFFERED, seed)

    def signs_of_new(self, moments: Moments) -> np.ndarray:
        """By the model in use alone, since each has its own scale. NaN where it has not answered."""
        with self._lock:
            answers = dict(self._answers)
        return by_moment(moments, answers, "signs")

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()
        for thread in self._threads:
            thread.join(10)

    def _train(self) -> None:
        try:
            with self._project.edits.lock:
                behaviours, lesson = self._project.behaviours(), lesson_of(self._project, self._users_model)
            model = retrain(self._project, lesson)
            folder = own_folder(self._project.sibling(".model"), self._users_model)
            save_model(model, folder, overwrite=True)
            with self._lock:
                self._project.model_key(folder, model.classes, behaviours)
                was_in_use = False in self._models and self._model is self._models[False][0]
                self._models[False], self._lesson = (model, folder), lesson
                # A model of a few corrections would be far worse than the one that they correct.
                if was_in_use or not lesson.left_out:
                    self._switch(False)
        except Exception as error:
            self._error = _told(error)
        finally:
            self._is_training = False
            self._wake.set()

    def _switch(self, yours: bool) -> None:
        (model, folder), self._answers, self._version = self._models[yours], {}, self._version + 1
        self._model, self.folder, self._key = model, folder, self._project.use_model(folder, model.classes)

    def _adopt(self, model: Model, folder: Path, *, yours: bool) -> None:
        """Unless a training has overtaken the loading."""
        with self._lock:
            self._models.setdefault(yours, (model, folder))
            self._project.model_key(folder, model.classes)
            if self._model is None:
                self._switch(yours)

    def _run(self) -> None:
        try:
            self._load()
        except Exception as error:
            self._error = _told(error)
        self._is_loading = False
        while not self._is_closed:
            self._wake.clear()
            with suppress(ActsureError, OSError):  # a table was spoilt by hand, which the routes tell
                if not self._is_training and self._answer_one():
                    continue
            self._wake.wait(_POLL_SECONDS)

    def _load(self) -> None:
        call = self._project.call
        if self._users_model:
            self._adopt(load_model(self._users_model, call), self._users_model, yours=True)
        if is_own(folder := own_folder(self._project.sibling(".model"), self._users_model)):
            self._adopt(load_model(folder, call.leniently()), folder, yours=False)

    def _answer_one(self) -> bool:
        """For the recording on show, or else for one that the library has read, so that none is decoded twice."""
        with self._lock:
            model, answers, shown = self._model, self._answers, self._shown
        waiting = [track for track in all_tracks(self._project) if track not in answers] if model else []
        waiting.sort(key=lambda track: track.recording != shown)
        first = next((t for t in waiting if t.recording == shown or self._library.is_read(t)), None)
        if model is None or first is None:
            return False
        tracks = [track for track in waiting if track.recording == first.recording]
        try:
            results = [*answer(model, tracks)]
        except Exception as error:
            results = [VideoError(first.video, _told(error))] * len(tracks)
        with self._lock:
            answers.update(zip(tracks, results, strict=True))
            self._latest = self._latest | {t: own for t in tracks if isinstance(own := answers[t], Answer)}
        return True

    def _failures(self) -> list[str]:
        errors = [error for error in self._answers.values() if isinstance(error, VideoError)]
        return [f"There are no proposals for {Path(e.video).name}: {e.cause.rstrip('.')}." for e in errors[:3]]

    def _notes(self, model: Model | None) -> list[str]:
        """On the model that the page trained."""
        notes, lesson = [], self._lesson
        if lesson and lesson.left_out:
            notes.append(
                f"The page's model learnt from this table alone, and not from your model's data: {lesson.left_out}. "
                "So its figures are of far less video."
            )
        elif lesson and len(lesson.data) > 1:
            notes.append(f"The page's model also learnt from {', '.join(map(str, lesson.data[:-1]))}.")
        if model and model.training:
            notes += [f"{Path(video).name} was left out: {cause}." for video, cause in model.training.failed.items()]
            if not model.training.timelines:
                notes.append("Nothing could be held out. Label each behaviour in several places, and train again.")
            elif model.training.timelines.held_out_by == "time":
                notes.append("Parts of the labelled recordings were held out, so expect less in other recordings.")
            elif model.training.groups == model.training.videos:
                notes.append(
                    "Each recording was held out alone. If several show one person or animal, give them one group "
                    "under Recordings and train again; or the model will call much of a new one's time unknown."
                )
        tracks = {(track.recording, track.subject) for track in all_tracks(self._project)}
        if strays := sum((each.recording, each.subject) not in tracks for each in self._project.decisions()):
            notes.append(f"Decisions whose subject has no region teach nothing ({strays}). Draw it, or label again.")
        return notes


def _held_out(model: Model) -> dict[str, object] | None:
    if not (scores := model.training and model.training.timelines):
        return None
    return {
        "accuracy": scores.frame_accuracy,
        "seconds": scores.seconds,
        "per_class": {name: {key: getattr(own, key) for key in _FIGURES} for name, own in scores.per_class.items()},
    }


def _told(error: Exception) -> str:
    """A thread's fault must reach the page, or it would wait for ever."""
    if isinstance(error, ActsureError):
        return str(error)
    log.error("%s", error, exc_info=error)
    return f"It failed ({type(error).__name__}: {error}). The terminal has the details; the decisions are safe."
