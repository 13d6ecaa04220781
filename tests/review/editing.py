"""The editor's routes for decisions, with no model and no reading of features."""

from fastapi import APIRouter
from fastapi.testclient import TestClient

from actsure.calls import make_call
from actsure.review.address import Address
from actsure.review.check_routes import check_routes
from actsure.review.playback import playback_routes
from actsure.review.project import Project
from actsure.review.project_routes import project_routes
from actsure.review.server import make_app


def open_editor(videos, table, model=None, **settings):
    project, routes = Project(videos, table, make_call("review", settings)), APIRouter(prefix="/editor")
    routes.include_router(project_routes(project))
    routes.include_router(playback_routes(project, table.parent))
    routes.include_router(check_routes(project, ["my videos"], lambda: model))
    address = Address(8000)
    return TestClient(make_app(routes, address), f"{address.url}editor/")


def bout(label, start, end, recording=0, subject=None):
    return {"recording": recording, "subject": subject, "label": label, "start": start, "end": end}


def edit(client, add=(), remove=(), **more):
    return client.post("edit", json={"add": add, "remove": remove, **more})


def decisions(client):
    """Oldest first."""
    return client.get("decisions").json()["decisions"][::-1]


def halves(left="Ada", right="Bo"):
    return [{"name": left, "region": [0, 0, 0.5, 1]}, {"name": right, "region": [0.5, 0, 0.5, 1]}]


def draw_subjects(client, subjects, recording=None, **more):
    """Each takes the place of the subject in its row, as in the page. With no recording, for all."""
    present = client.get("project").json()["recordings"][recording or 0]["subjects"]
    ids = [each["id"] for each in present if each["name"] != "whole picture"] + [""] * len(subjects)
    body = {"recording": recording or 0, "elsewhere": "regions" if recording is None else None}
    listed = [{"id": id_} | each for id_, each in zip(ids, subjects, strict=False)]
    return client.post("subjects", json=body | {"subjects": listed} | more)


def rename(client, old, name, **more):
    """With no name, deletes it."""
    [id_] = [each["id"] for each in client.get("project").json()["behaviours"] if each["name"] == old]
    return client.post("behaviours", json={"id": id_, "name": name, **more})
