"""What is being labelled: the recordings, and the files beside the table that hold all that was decided."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from actsure.core.errors import ActsureError, VideoError
from actsure.core.files import below_common_folder, content_hash
from actsure.core.names import fold
from actsure.core.recording import Recording
from actsure.core.settings.base import StrPath
from actsure.core.settings.call import Call
from actsure.core.settings.groups import DataSettings, ReviewSettings
from actsure.io.conventions import NO_SUBJECT
from actsure.io.facts import with_facts
from actsure.io.poses import recording_key
from actsure.io.tables.about_table import LIMITS, read_about
from actsure.io.tables.subject_table import Subject
from actsure.model.folder import CARD
from actsure.report.footage.pictures import has_pictures
from actsure.review.about import AboutTable
from actsure.review.behaviours import Behaviour, open_behaviours, with_keys
from actsure.review.decisions import Decision, can_list, open_decisions
from actsure.review.history import Edits, Journal
from actsure.review.identities import ModelClass, open_model_classes
from actsure.review.named_subjects import named_subjects
from actsure.review.regions import names_by_id, open_regions
from actsure.review.spot_checks import open_checks

log = logging.getLogger(__name__)

_Spans = Mapping[tuple[int, str | None], tuple[float, float]]


@dataclass(frozen=True)
class Annotation:
    """A decision as the editor knows it. With no label it is a stretch that is fully labelled."""

    recording: int
    subject: str | None
    label: str | None
    start: float  # seconds, rounded to ms
    end: float


class Project:
    """Opens no video. Any thread may use it, and it always answers with what is on the disk."""

    def __init__(self, videos: Sequence[StrPath], table: Path, call: Call) -> None:
        self.table, self.call = table, call
        about = [*filter(Path.is_file, [self.sibling(".about.csv")])]  # for the rates that it states
        self.settings = settings = call.get(ReviewSettings, {"about": about})
        beside = [self.sibling(f".{kind}.csv") for kind in ("behaviours", "subjects", "checks", "classes", "about")]
        self.edits = Edits(Journal(table.with_name(f".{table.name}.journal"), [table, *beside]))
        self.store = open_decisions(table, settings)
        self.recordings = _listable(videos)
        self.names = [path.as_posix() for path in below_common_folder(self.recordings)]
        numbers = {recording_key(video): number for number, video in enumerate(self.recordings)}
        self.number_of: Callable[[Path], int | None] = cache(lambda video: numbers.get(recording_key(video)))
        self.named = open_behaviours(self.sibling(".behaviours.csv"))
        self.regions = open_regions(settings.subjects or self.sibling(".subjects.csv"), self.recordings, settings)
        self.about = AboutTable(self.sibling(".about.csv"), self.recordings)
        self.checks = open_checks(self.sibling(".checks.csv"))
        self.model_classes = open_model_classes(self.sibling(".classes.csv"))
        self.overlapped: set[Annotation] = set()  # bouts that overlapped others when removed, and so may come back
        self.individuals: Mapping[int, tuple[Subject, ...]] = {}  # by recording, where each is labelled alone
        self._proposing: str | None = None  # the model whose classes are among the behaviours
        self._opened = time.time_ns() // 10**6  # so that no revision comes twice, though the review is started again
        self._subjects: tuple[object, object, tuple[tuple[Subject, ...], ...]] | None = None  # after what gave them
        self._spans: tuple[object, object, _Spans] | None = None  # likewise
        self._revision, self._context = 0, object()  # for which the annotations were worked out
        self._annotations: dict[Decision, tuple[Annotation, ...]] = {}

    @property
    def revision(self) -> int:
        """Grows with each change of the decisions, behaviours or subjects, also with one made by hand."""
        return self._opened + self.store.changes + self.named.changes + self.regions.changes + self.about.changes

    def sibling(self, suffix: str) -> Path:
        """For ".model", labels.model beside labels.csv."""
        return self.table.with_name(self.table.stem + suffix)

    def video(self, recording: int) -> Path:
        """Raises VideoError if it is gone."""
        if not (path := self.recordings[recording]).is_file():
            raise VideoError(path, "it was moved or deleted. Put it back, or start the review again where it lies")
        return path

    @cached_property
    def pictured(self) -> list[bool]:
        return [*map(has_pictures, self.recordings)]

    def use_individuals(self, individuals: Mapping[int, tuple[Subject, ...]]) -> None:
        """They are among the subjects from here on."""
        self.individuals, self._subjects, self._opened = individuals, None, self._opened + 1

    def subjects_of(self, recording: int) -> tuple[Subject, ...]:
        return self.subjects()[recording]

    def subjects(self) -> tuple[tuple[Subject, ...], ...]:
        """For each recording, those with regions, or else its individuals and those that a study names in it."""
        regions, made = self.regions.get(), self.store.get()
        if not (known := self._subjects) or known[0] is not regions or known[1] is not made:
            named = named_subjects(made, self.number_of)
            for number, own in self.individuals.items():
                names = {fold(each.name) for each in own}
                named[number] = (*own, *(each for each in named.get(number, ()) if fold(each.name) not in names))
            found = tuple(own or named.get(number, ()) for number, own in enumerate(regions.own))
            self._subjects = known = regions, made, found
        return known[2]

    def annotated(self) -> set[int | None]:
        """The recordings that a study has annotated, and that so need no fully labelled stretch."""
        listed = (each for each in self.store.get() if each.only_lists)
        return {self.number_of(each.video) for each in listed if not each.rows[0].is_reviewed}

    def spans(self) -> _Spans:
        """By recording and subject, the part that is summarised, where `about` limits it."""
        rows, subjects = self.about.get(), self.subjects()
        if not (known := self._spans) or known[0] is not rows or known[1] != subjects:
            is_limited = rows and {*LIMITS} & {*read_about(self.about.path).columns}
            self._spans = known = rows, subjects, self._read_spans(subjects) if is_limited else {}
        return known[2]

    def _read_spans(self, subjects: Sequence[Sequence[Subject]]) -> _Spans:
        pairs = [(number, name) for number, own in enumerate(subjects) for name in names_by_id(own).values()]
        listed = [Recording(self.recordings[number], subject=name) for number, name in pairs]
        try:
            limited = with_facts(listed, self.settings.only(DataSettings, about=[self.about.path]))
        except ActsureError:  # the commands name the fault
            return {}
        return {pair: each.span_seconds for pair, each in zip(pairs, limited, strict=True) if not each.is_all_scored}

    def current_settings(self) -> ReviewSettings:
        if not any(self.regions.get().own):
            return self.settings
        return self.settings.model_copy(update={"subjects": self.regions.path})

    def behaviours(self) -> list[Behaviour]:
        """Those that were named, then any others of the model or the table."""
        used = dict.fromkeys(label for each in self.store.get() for label in each.labels)
        named = self.named.get()
        known = {"", *(each.id for each in named)}
        classes = [each.label for each in self._classes(self._proposing) if each.id not in known]
        return with_keys(named, [*classes, *used])

    def use_model(self, folder: Path, classes: Sequence[str]) -> str:
        """Its classes are among the behaviours from here on. Gives its key."""
        self._proposing = self.model_key(folder, classes)
        return self._proposing

    def model_key(self, folder: Path, classes: Sequence[str], then: Sequence[Behaviour] = ()) -> str:
        """Notes which behaviour each class is, the first time that the model is seen. Gives its key for `class_names`.

        `then` are the behaviours as they were when its examples were taken.
        """
        model = f"x{content_hash(folder / CARD)[:15]}"
        with self.edits.lock:
            if not self._classes(model):
                ids = {fold(each.name): each.id for each in with_keys(then or self.behaviours(), classes)}
                rows = [ModelClass(model, label, ids.get(fold(label), "")) for label in classes]
                self.model_classes.update(lambda made: [*made, *rows])
        return model

    def class_names(self, model: str) -> Mapping[str, str]:
        """By folded class, the present name of its behaviour. One that was deleted is left out."""
        with self.edits.lock:
            behaviours, classes = self.behaviours(), self._classes(model)
        by_id, by_name = (
            {each.id: each.name for each in behaviours},
            {fold(each.name): each.name for each in behaviours},
        )
        found = {fold(each.label): by_id.get(each.id) or by_name.get(fold(each.label)) for each in classes}
        return {label: name for label, name in found.items() if name}

    def _classes(self, model: str | None) -> list[ModelClass]:
        return [each for each in self.model_classes.get() if each.model == model] if model else []

    def decisions(self) -> list[Annotation]:
        """Oldest first. Rows of other videos, and labels of whole clips, stay in the table and are not among them."""
        return [*dict.fromkeys(each for own in self.annotations().values() for each in own)]

    def annotations(self) -> dict[Decision, tuple[Annotation, ...]]:
        """What each decision of the table is to the editor: one for each label, spelt as its behaviour is."""
        with self.edits.lock:
            if (revision := self.revision) != self._revision:
                context = self.subjects(), {fold(each.name): each.name for each in self.behaviours()}
                known = self._annotations if context == self._context else {}  # an edit changes few
                found = {each: known.get(each) or self._annotate(each, *context) for each in self.store.get()}
                self._revision, self._context, self._annotations = revision, context, found
            return self._annotations

    def _annotate(
        self, decision: Decision, subjects: Sequence[Sequence[Subject]], names: dict[str, str]
    ) -> tuple[Annotation, ...]:
        if not decision.span or decision.only_lists or (recording := self.number_of(decision.video)) is None:
            return ()
        subject, (start, end) = spelt_subject(decision.subject, subjects[recording]), decision.span
        labels: list[str | None] = [names.get(fold(label), label) for label in decision.labels]
        return tuple(Annotation(recording, subject, each, round(start, 3), round(end, 3)) for each in labels or [None])

    def subject_named(self, recording: int, name: str | None) -> Subject | None:
        """None for the whole picture. Raises ActsureError if the recording has no such subject."""
        subjects = {each.name: each for each in self.subjects_of(recording)}
        if (name := spelt_subject(name, [*subjects.values()])) in (subjects or [None]):
            return subjects[name] if name else None
        fault = f"has no subject {name!r}" if name else "has several subjects"
        raise ActsureError(f"{self.names[recording]} {fault}. Choose from: {', '.join(subjects) or 'none'}.")


def spelt_subject(name: str | None, subjects: Sequence[Subject]) -> str | None:
    """As `train` reads it: case and spacing do not count, and a video's only subject need not be named."""
    if not name:
        return next((each.name for each in subjects if len(subjects) == 1 or each.name == NO_SUBJECT), None)
    if any(each.name == name for each in subjects):
        return name
    return next((each.name for each in subjects if fold(each.name) == fold(name)), name)


def _listable(videos: Sequence[StrPath]) -> list[Path]:
    """Each recording once. One that a table cannot name is left out."""
    usable = []
    for video in {recording_key(video): Path(video).absolute() for video in videos}.values():
        if can_list(video):
            usable.append(video)
        else:
            log.error("%s: its name holds characters that a table cannot. Rename it.", video)
    return usable
