"""The editor's routes for recordings, decisions, behaviours and subjects."""

from collections import Counter, defaultdict
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from actsure.core.bouts import Bouts
from actsure.core.errors import ActsureError
from actsure.io.tables.subject_table import Subject
from actsure.report.colours import behaviour_colours
from actsure.review.behaviours import Behaviour, ConflictError
from actsure.review.edits import apply_edit, behaviour_with, delete_behaviour, name_behaviour
from actsure.review.overlaps import overlapping
from actsure.review.playback import facts_of
from actsure.review.project import Annotation, Project
from actsure.review.regions import WHOLE_PICTURE, names_by_id
from actsure.review.replies import as_json, numbered, undo_routes
from actsure.review.subject_edits import draw_subjects

_MAX_SECONDS = 1e7


class _Decision(BaseModel):
    """An id counts before the name, which may have changed since the page saw it."""

    recording: int
    subject: str | None = None
    label: str | None
    start: float = Field(ge=0, le=_MAX_SECONDS)
    end: float = Field(ge=0, le=_MAX_SECONDS)
    subject_id: str | None = None
    label_id: str | None = None


class _Edit(BaseModel):
    remove: list[_Decision] = []
    add: list[_Decision] = []
    again: bool = False
    exclusive: bool = False


class _Behaviour(BaseModel):
    name: str | None  # None deletes it
    key: str | None = None
    confirmed: bool = False
    id: str | None = None


class _Subjects(BaseModel):
    recording: int
    subjects: list[Subject]
    elsewhere: Literal["regions", "names"] | None = None
    seen: list[Subject] | None = None
    heir: str | None = None


def project_routes(project: Project) -> APIRouter:
    """Those that open no video are coroutines that never wait. So they run one at a time, and need no free thread."""
    routes = undo_routes(project.edits, lambda: _overview(project))

    def annotations(listed: list[_Decision]) -> list[Annotation]:
        labels = {id_: behaviour_with(project, id_).name for id_ in {each.label_id for each in listed} if id_}
        regions, found = project.subjects(), []
        for each in listed:
            subjects = names_by_id(numbered(regions, each.recording))
            if each.subject_id and each.subject_id not in subjects:
                raise ConflictError(f"{each.subject or 'The whole picture'} is no longer a subject. Mark it again.")
            subject = subjects[each.subject_id] if each.subject_id else each.subject
            label = labels[each.label_id] if each.label_id else each.label
            found.append(Annotation(each.recording, subject, label, round(each.start, 3), round(each.end, 3)))
        return found

    @routes.get("/project")
    async def overview() -> Response:
        return as_json(_overview(project))

    @routes.get("/recordings/{number}")
    def recording(number: int) -> Response:
        name, facts = numbered(project.names, number), facts_of(project, number)
        with project.edits.lock:
            overview = _overview(project)  # read first, so that a change meanwhile is fetched again
            subjects, made = project.subjects_of(number), project.decisions()
        return as_json(
            {
                "id": number,
                "name": name,
                "revision": overview["revision"],
                "project": overview,  # whose names these decisions bear
                **vars(facts),
                "part_seconds": facts.part_seconds,
                "subjects": [vars(each) for each in subjects],
                "spans": [
                    {"subject": subject, "start": start, "end": min(end, facts.seconds)}
                    for (own, subject), (start, end) in project.spans().items()
                    if own == number and (start > 0 or end < facts.seconds)
                ],
                "decisions": [vars(each) for each in made if each.recording == number],
            }
        )

    @routes.get("/decisions")
    async def decisions() -> Response:
        return as_json({"decisions": [vars(each) for each in reversed(project.decisions())]})

    @routes.post("/edit")
    async def edit(body: _Edit) -> Response:
        remove, add = annotations(body.remove), annotations(body.add)
        if any(each.start >= each.end for each in add):
            raise ActsureError("A bout or a stretch must end after it starts. Mark it again.")
        made = apply_edit(project, remove, add, again=body.again, exclusive=body.exclusive)
        return as_json({"edit": made, "revision": project.revision})

    @routes.post("/behaviours")
    async def behaviour(body: _Behaviour) -> Response:
        old = behaviour_with(project, body.id) if body.id else None
        if old and body.name is None:
            made = delete_behaviour(project, old, confirmed=body.confirmed)
        else:
            made = name_behaviour(project, body.name or "", body.key, old, confirmed=body.confirmed)
        return as_json(_overview(project) | {"edit": made})

    @routes.post("/subjects")
    async def subjects(body: _Subjects) -> Response:
        numbered(project.recordings, body.recording)
        made = draw_subjects(project, body.recording, body.subjects, body.elsewhere, seen=body.seen, heir=body.heir)
        return as_json(_overview(project) | {"edit": made})

    return routes


def _overview(project: Project) -> dict[str, object]:
    revision, decisions = project.revision, project.decisions()
    counts, spans = Counter(each.recording for each in decisions), defaultdict(list)
    for each in decisions:
        spans[each.recording, each.subject].append((each.start, each.end))
    labelled: dict[int, float] = defaultdict(float)
    regions, annotated = project.subjects(), project.annotated()
    for (number, _), own in spans.items():
        labelled[number] += Bouts(own).seconds / max(1, len(regions[number]))
    return {
        "table": str(project.table),
        "revision": revision,
        "behaviours": _with_colours(project.behaviours()),
        # A point event is drawn wider than it is, so it must not give way to a bout beside it.
        "exclusive": all(one.label == other.label for one, other in overlapping(decisions))
        and not any(each.is_point for each in project.store.get()),
        "whole_picture": WHOLE_PICTURE.id,
        "recordings": [
            {
                "id": number,
                "name": name,
                "subjects": [vars(each) for each in regions[number]],
                "annotated": number in annotated,
                "pictured": project.pictured[number],
                "missing": not video.is_file(),
                "decisions": counts[number],
                "labelled_seconds": round(labelled[number], 3),  # the mean over its subjects
            }
            for number, (name, video) in enumerate(zip(project.names, project.recordings, strict=True))
        ],
    }


def _with_colours(behaviours: list[Behaviour]) -> list[dict[str, object]]:
    colours = behaviour_colours(each.name for each in behaviours)
    return [vars(each) | {"colour": colours[each.name]} for each in behaviours]
