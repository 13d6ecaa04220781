"""The editor's routes for the recordings' groups."""

from fastapi import APIRouter, Response
from pydantic import BaseModel

from actsure.review.behaviours import ConflictError, usable_name
from actsure.review.project import Project
from actsure.review.replies import as_json, numbered


class _Group(BaseModel):
    recordings: list[int]
    group: str


def group_routes(project: Project) -> APIRouter:
    routes = APIRouter()

    @routes.get("/groups")
    async def groups() -> Response:
        return as_json({"groups": groups_of(project)})

    @routes.post("/groups")
    async def regroup(body: _Group) -> Response:
        videos = {numbered(project.recordings, number) for number in body.recordings}
        group = usable_name(body.group) if body.group.strip() else ""
        if several := [video.name for video, own in project.about.groups().items() if video in videos and own[1:]]:
            raise ConflictError(f"Each subject of {several[0]} has its own group. Change them in {project.about.path}.")
        made = project.edits.save({project.about: lambda rows: project.about.regrouped(rows, videos, group)})
        return as_json({"groups": groups_of(project), "edit": made})

    return routes


def groups_of(project: Project) -> list[str | None]:
    """As the commands read them: from `about`, or else from the table's own column."""
    rows = ((each.video, dict(row.cells)) for each in reversed(project.store.get()) for row in each.rows)
    written = {project.number_of(video): cells["group"] for video, cells in rows if "group" in cells}
    stated = project.about.groups()
    return [", ".join(stated.get(video, ())) or written.get(number) for number, video in enumerate(project.recordings)]
