"""From the decisions so far to a saved model, in seconds. It is `train` on the review's table, without the networks."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from actsure.calls import settings_of, with_tables_beside
from actsure.core.bouts import Bouts
from actsure.core.errors import ActsureError
from actsure.core.names import fold
from actsure.core.settings.base import names_in
from actsure.core.settings.call import Call
from actsure.core.settings.groups import DataSettings, Holdout, Region, TimeStep
from actsure.io.formats import read_dataset
from actsure.model.folder import check_destination, read_model
from actsure.model.model import Model
from actsure.review.library import stream_options
from actsure.review.project import Annotation, Project
from actsure.training.provenance import read_command
from actsure.training.train import train_model

_MIN_SECONDS = 5.0
# Ends the card's `choice`, so the one step that commits a model also says whose it is.
_SIGNATURE = "The page of `actsure review` trained it, and may replace it."


@dataclass(frozen=True)
class Lesson:
    """What `train` is given: the review's table, after any data that the user's model learnt from."""

    data: Sequence[Path]
    call: Call
    left_out: str | None = None  # why that data is not among it


def lesson_of(project: Project, users_model: Path | None) -> Lesson:
    alone = _lesson(project, [], {})
    if not users_model:
        return alone
    card = read_model(users_model)[0]
    if not card.training.command or card.training.update:
        return replace(alone, left_out="it does not record which data that was")
    names = project.class_names(project.model_key(users_model, card.classes))
    if changed := [label for label in card.classes if fold(names.get(fold(label), "")) != fold(label)]:
        return replace(alone, left_out=f"that has {changed[0]!r}, which you have renamed or deleted here")
    earlier, settings = read_command(card.training.command, users_model)
    settings |= {name: card.settings[name] for name in names_in(TimeStep) if card.settings.get(name)}
    try:
        if gone := [path for path in earlier if not path.exists()]:
            raise ActsureError(f"{gone[0]} is not there")
        both = _lesson(project, earlier, settings)
        examples = read_dataset(both.data, both.call.get(DataSettings)).examples
        videos = (each.video for each in examples if project.number_of(each.video) is None)
        if lost := next((video for video in videos if not video.is_file()), None):
            raise ActsureError(f"{lost} is not there")
    except ActsureError as error:
        return replace(alone, left_out=str(error).rstrip("."))
    return both


def _lesson(project: Project, earlier: Sequence[Path], settings: dict[str, object]) -> Lesson:
    """Of the earlier `settings`, only those are kept that say how to read the data and what to promise."""
    data = [*{os.path.realpath(path): path for path in [*earlier, project.table]}.values()]
    kept = {name: settings[name] for name in names_in(DataSettings, Region, Holdout, TimeStep) if name in settings}
    own = {**project.call.config, **project.call.values}
    chosen = kept | {name: own[name] for name in settings_of("train").keys() & own.keys() - {"backbone"}}
    if earlier and "subjects" in kept and project.regions.path.exists() and "subjects" not in own:
        del chosen["subjects"]  # the tables beside the data are then compared
    if "about" in kept and project.about.path.exists() and "about" not in own:  # the later table's groups count
        chosen["about"] = [*dict.fromkeys([*Call(config=kept).get(DataSettings).about, project.about.path.absolute()])]
    return Lesson(data, with_tables_beside("train", Call(config=chosen), data))


def retrain(project: Project, lesson: Lesson) -> Model:
    """Videos are read as the library has stored them, unless the earlier data was read at another step."""
    if not (decisions := project.decisions()) or len(lesson.data) == 1:
        check_enough(decisions)
    earlier = read_dataset(lesson.data, lesson.call.get(DataSettings)).examples if len(lesson.data) > 1 else ()
    options, quick = stream_options(project, earlier), dict[str, object](networks=False)
    if options.streams:
        step = lesson.call.get(TimeStep).timeline_step_seconds or options.timeline_step_seconds
        quick |= {"streams": options.streams, "timeline_step_seconds": step}
    model = train_model(lesson.data, lesson.call.with_values(method="temporal", **quick))
    assert model.training
    model.training = replace(model.training, choice=f"{model.training.choice} {_SIGNATURE}")
    return model


def check_enough(decisions: Sequence[Annotation]) -> None:
    labels = sorted({each.label for each in decisions if each.label})
    if not labels:
        raise ActsureError("There is nothing to learn from yet. Mark some bouts of a behaviour, and train again.")
    bouts, everything = _seconds([each for each in decisions if each.label]), _seconds(decisions)
    if len(labels) == 1 and everything - bouts < 1:
        raise ActsureError(
            f"Only {labels[0]} is labelled, so there is nothing to tell it from. Mark another behaviour, "
            "or mark a stretch as fully labelled, so that the rest of it teaches background."
        )
    if everything < _MIN_SECONDS:
        raise ActsureError(f"Only {everything:.1f} s are labelled. Label at least {_MIN_SECONDS:g} s, and train again.")


def own_folder(usual: Path, users_model: Path | None) -> Path:
    """FILE.model, or FILE.model-2 and so on: the first that is free, or holds only what the page wrote."""
    folders = (usual.with_name(f"{usual.name}-{number}") if number > 1 else usual for number in count(1))
    return next(folder for folder in folders if _is_free(folder, users_model))


def is_own(folder: Path) -> bool:
    try:
        check_destination(folder, overwrite=True)
        return (read_model(folder)[0].training.choice or "").endswith(_SIGNATURE)
    except (ActsureError, OSError):
        return False


def _is_free(folder: Path, users_model: Path | None) -> bool:
    if not folder.exists():
        return not folder.is_symlink()
    return not (users_model and users_model.exists() and folder.samefile(users_model)) and is_own(folder)


def _seconds(decisions: Sequence[Annotation]) -> float:
    """Time that several cover counts once."""
    spans = defaultdict(list)
    for each in decisions:
        spans[each.recording, each.subject].append((each.start, each.end))
    return sum(Bouts(own).seconds for own in spans.values())
