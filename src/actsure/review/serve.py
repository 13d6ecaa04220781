"""Starting a review."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from actsure.core.errors import ActsureError, missing_extra
from actsure.core.files import content_hash
from actsure.core.results import Arenas
from actsure.core.settings.call import Call
from actsure.core.settings.groups import AnswerSettings, ReviewSettings
from actsure.features.arenas import arenas_like, layout_of
from actsure.features.inputs import recording_at
from actsure.io.poses import is_poses, pose_rate
from actsure.io.tables.subject_table import Subject
from actsure.model.folder import CARD, read_model
from actsure.model.storing import load_model
from actsure.review.decisions import claimed
from actsure.review.individuals import take_individuals
from actsure.review.items import find_items
from actsure.review.project import Project
from actsure.review.session import Session
from actsure.review.study import open_study
from actsure.review.subject_edits import draw_subjects


def serve(paths: Sequence[str], folder: Path | None, table: Path, call: Call, announce: Callable[[str], None]) -> None:
    """Until interrupted. Whatever can be refused is refused before the videos are read.

    `paths` are videos, annotations, or folders of either.
    """
    try:
        import uvicorn

        from actsure.review.address import listen
        from actsure.review.server import editor_page, make_app, queue_page
    except ImportError:
        raise missing_extra("review", "review") from None
    settings = call.get(ReviewSettings)
    with claimed(table), tempfile.TemporaryDirectory() as scratch:
        card = None
        with suppress(ActsureError):  # it is told below, after the faults of the table and the port
            card = read_model(folder)[0] if folder else None
        of_clips = card and settings.task != "timeline" and any(each.scope == "clips" for each in card.predictors)
        if card and card.settings.get("frame_rate"):  # the page must keep the time that the proposals do
            call = replace(call, config={"frame_rate": card.settings["frame_rate"], **call.config})
        study = open_study(paths, table, call, of_clips=bool(of_clips))
        videos, paths, call = study.videos, study.paths, study.call
        shown = [*(Path(video).absolute() for video in videos), _version(folder), settings.task]
        listener, address = listen(table, shown, settings.port)
        with listener:
            project = Project(videos, table, call)
            card = card or (read_model(folder)[0] if folder else None)
            if folder and of_clips:
                page = queue_page(_session(project, folder), Path(scratch))
            elif not any(video.is_file() for video in project.recordings):
                raise ActsureError(f"There is nothing to review: {videos[0]} cannot be found or used. Check its path.")
            else:
                if poses := next((each for each in project.recordings if is_poses(each) and each.is_file()), None):
                    pose_rate(poses, project.settings.frame_rate)
                take_individuals(project, card)
                if folder and card:
                    project.use_model(folder, card.classes)
                    _take_arenas(project, card.training.arenas)
                page = editor_page(project, paths or videos, folder, Path(scratch))
            app = make_app(page, address)
            announce(address.url)
            uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1)).run([listener])


def _take_arenas(project: Project, trained: Arenas | None) -> None:
    """A model of arenas proposes for those, unless the review has its own or is told to use the whole picture."""
    settings = project.call.get(AnswerSettings)
    if not trained or any(project.subjects()) or settings.region or project.call.turns_off("subjects"):
        return
    arenas_like([recording_at(video, settings) for video in project.recordings], trained)  # refuses another shape
    if project.decisions():
        raise ActsureError(
            f"The model learnt from arenas, and {project.table} has decisions about the whole picture. Give another "
            "--out, or --subjects none if the whole picture is one arena."
        )
    draw_subjects(project, 0, [Subject(*each) for each in layout_of(trained).items()], "regions")


def _session(project: Project, folder: Path) -> Session:
    if project.current_settings().subjects:
        raise ActsureError(
            "review cannot tell subjects apart in a queue of clips. Leave out subjects, or add --task timeline "
            "to label them in the editor."
        )
    model = load_model(folder, project.call)
    if not (items := find_items(model, project.recordings)):
        raise ActsureError("There is nothing to review: no video could be read.")
    assert model.exemplars
    return Session(items, model.exemplars, model.classes, project.store, project.settings.frame_rate)


def _version(model: Path | None) -> str:
    """Another model numbers the queue's items otherwise."""
    return content_hash(model / CARD) if model and (model / CARD).is_file() else ""
