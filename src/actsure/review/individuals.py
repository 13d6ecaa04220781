"""Whether a review labels each individual of its pose files, or each file's group as a whole."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from actsure.core.errors import VideoError
from actsure.core.names import fold
from actsure.io.poses import pose_file_of, read_poses
from actsure.model.card import Card
from actsure.review.identities import id_from
from actsure.review.project import Project
from actsure.review.regions import WHOLE_PICTURE
from actsure.streams.poses import PoseStream


def take_individuals(project: Project, card: Card | None) -> None:
    """They become the subjects if the model tells them apart, or, with no model, if the table names any of them."""
    if any(project.regions.get().own):
        return
    named = {(project.number_of(each.video), fold(each.subject)) for each in project.store.get() if each.subject}
    if not (
        any(e.kind == PoseStream.kind and e.config.get("by_individual") for e in card.extractors) if card else named
    ):
        return
    found = {number: names for number, path in enumerate(project.recordings) if len(names := _individuals(path)) > 1}
    if card or any((number, fold(name)) in named for number, names in found.items() for name in names):
        project.use_individuals(
            {
                number: tuple(replace(WHOLE_PICTURE, name=name, id=id_from(name)) for name in names)
                for number, names in found.items()
            }
        )


def _individuals(path: Path) -> tuple[str, ...]:
    with suppress(VideoError):  # it is told when the recording is opened
        if file := pose_file_of(path):
            return read_poses(file).individuals
    return ()
