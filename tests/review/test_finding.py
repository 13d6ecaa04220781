import threading
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from actsure.analysis.search.videos import search_by_words
from actsure.calls import make_call
from actsure.core.errors import ActsureError
from actsure.core.settings.groups import SearchSettings
from actsure.review import word_search
from actsure.review.finding import finding_routes
from actsure.review.library import Library
from actsure.review.project import Project
from tests.conftest import COLOURS
from tests.search.test_command import save
from tests.videos import write_video

SCRIPTS = ["baaabbccaaddbb", "ccbbaaaaddaacc"]


@contextmanager
def served(videos, table, novelty_of=lambda moments: np.full(len(moments), np.nan), **settings):
    project, app = Project(videos, table, make_call("review", settings)), FastAPI()
    with closing(Library(project)) as library:
        app.include_router(finding_routes(project, library, novelty_of))
        with TestClient(app) as client:
            yield client, library


def answer(client, route, body):
    for _ in range(600):
        if "pending" not in (reply := client.post(route, json=body)).json():
            return reply
        time.sleep(0.05)
    raise TimeoutError


def places(moments):
    return [(each["recording"], each["start"], each["end"]) for each in moments]


@pytest.fixture
def client(tmp_path):
    """The last bout of "a" is decided."""
    videos = [save(tmp_path / f"{k}.npy", script, k) for k, script in enumerate(SCRIPTS)]
    (tmp_path / "labels.csv").write_text("video,label,unknown,start,end,reviewed\n1.npy,a,,10,12,true\n")
    with served(videos, tmp_path / "labels.csv") as (client, library):
        while not library.is_read():
            time.sleep(0.01)
        yield client


def test_similar_gives_the_undecided_bouts_of_that_kind(client):
    moments = client.post("/similar", json={"recording": 0, "start": 1.2, "end": 3.8}).json()["moments"]
    assert sorted(places(moments[:2])) == [(0, 8, 10), (1, 4, 8)]
    assert moments[1]["score"] > 2 * moments[2]["score"]


def test_groups_hold_alike_undecided_moments(client, monkeypatch):
    monkeypatch.setattr("actsure.analysis.discovery.clusters._MOMENTS_A_CLUSTER", 6)
    groups = client.get("/alike").json()["groups"]
    letters = [{c for k, a, b in places(group["moments"]) for c in SCRIPTS[k][int(a) : int(b)]} for group in groups]
    assert [*zip(letters, (group["size"] for group in groups), strict=True)] == [
        ({"a"}, 9),
        ({"b"}, 7),
        ({"c"}, 6),
        ({"d"}, 4),
    ]


def test_the_group_that_the_model_knows_least_comes_first(tmp_path):
    videos = [save(tmp_path / f"{k}.npy", script, k) for k, script in enumerate([*SCRIPTS, SCRIPTS[0]])]
    letters = np.array([*"".join([*SCRIPTS, SCRIPTS[0]])])
    with served(videos, tmp_path / "labels.csv", lambda _: 1.0 * (letters == "d")) as (client, library):
        while not library.is_read():
            time.sleep(0.01)
        reply = client.get("/alike").json()
    assert reply["by_novelty"]
    assert sorted(places(reply["groups"][0]["moments"])) == [(0, 10, 12), (1, 8, 10), (2, 10, 12)]


@pytest.mark.parametrize(
    ("route", "body", "message"),
    [
        ("/similar", {"recording": -1, "start": 0, "end": 1}, "no recording -1"),
        ("/similar", {"recording": 0, "start": 2, "end": 1}, "end after"),
        ("/similar", {"recording": 0, "start": 50, "end": 51}, "could be read at 50 s"),
        ("/similar", {"recording": 0, "subject": "x", "start": 0, "end": 1}, "no subject 'x'"),
        ("/search", {"text": " "}, "no words"),
    ],
)
def test_a_bad_request_is_explained(client, route, body, message):
    reply = client.post(route, json=body)
    assert reply.is_client_error and message in reply.json()["detail"]


def test_words_are_read_when_first_asked_for_and_a_failure_is_tried_again(tmp_path, tiny_xclip, monkeypatch):
    frames = np.uint8([*COLOURS.values()])[[0, 1, 2, 1, 0], None, None].repeat(20, 0).repeat(32, 1).repeat(32, 2)
    video, broken = write_video(tmp_path / "a.mp4", frames, fps=5), tmp_path / "broken.mp4"
    broken.write_text("no video")
    go, calls, backbone_of = threading.Event(), [], word_search.backbone_of

    def slow_backbone(*arguments, **options):
        calls.append(go.wait(10))
        if len(calls) == 1:
            raise ActsureError("The weights cannot be fetched.")
        return backbone_of(*arguments, **options)

    monkeypatch.setattr(word_search, "backbone_of", slow_backbone)
    monkeypatch.setattr("actsure.review.finding._WAIT_SECONDS", 0.01)
    monkeypatch.setattr(Library, "_run", lambda _: None)
    with served([broken, video], tmp_path / "labels.csv", backbone=tiny_xclip) as (client, _):
        assert client.get("/alike").json()["pending"]
        assert client.post("/similar", json={"recording": 1, "start": 0, "end": 1}).json()["pending"]
        assert not [thread for thread in threading.enumerate() if thread.name == "words"]
        assert client.post("/search", json={"text": "run"}).json()["share"] == 0
        go.set()
        assert answer(client, "/search", {"text": "run"}).json() == {"detail": "The weights cannot be fetched."}
        found = answer(client, "/search", {"text": "run"}).json()
    expected = search_by_words([str(video)], "run", SearchSettings(backbone=tiny_xclip)).matches
    assert expected and places(found["moments"]) == [(1, match.start, match.end) for match in expected]
    assert [each["name"] for each in found["failed"]] == ["broken.mp4"]
