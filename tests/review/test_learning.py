import shlex
import time
from pathlib import Path

import numpy as np
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

import actsure
from actsure.calls import make_call
from actsure.core.results import Segment
from actsure.core.settings.groups import DataSettings
from actsure.review import library as library_module
from actsure.review.choosing import choose_next
from actsure.review.edits import delete_behaviour, name_behaviour
from actsure.review.learner import Learner
from actsure.review.learning_routes import learning_routes
from actsure.review.library import Library
from actsure.review.moments import Moments, Track
from actsure.review.project import Annotation, Project
from actsure.review.proposals import undecided
from actsure.review.retraining import lesson_of, own_folder, retrain
from tests.temporal.scripts import near, rows, script, spans, train

SCRIPTS = [script(seed, bouts=16) for seed in range(4)]


@pytest.fixture(autouse=True)
def _brief_training(monkeypatch):
    monkeypatch.setattr("actsure.methods.recordings.kernel._UPDATES", 10)


def until(ask, holds):
    deadline = time.monotonic() + 120
    while not holds(answer := ask()):
        assert time.monotonic() < deadline, answer
        time.sleep(0.02)
    return answer


def project_in(folder, decisions=()):
    for number, entries in enumerate(SCRIPTS):
        np.save(folder / f"{number}.npy", rows(entries, number))
    if decisions:
        lines = [f"{n}.npy,{label or ''},{'' if label else 'true'},{a},{b},true" for n, a, b, label in decisions]
        (folder / "out.csv").write_text("\n".join(["video,label,unknown,start,end,reviewed", *lines]))
    return Project(sorted(folder.glob("?.npy")), folder / "out.csv", make_call("review", {"folds": 3}))


def first_minute(number):
    return [(number, 0, 60, None), *((number, a, min(b, 60), c) for a, b, c in spans(SCRIPTS[number]) if a < 60)]


def client_of(project, model=None):
    app = FastAPI()
    library = Library(project)
    app.include_router(learning_routes(project, library, Learner(project, library, model, ["videos"])))
    return TestClient(app)


def trained(client):
    client.post("/train")
    return until(lambda: client.get("/model").json(), lambda state: not state["training"])


def proposed(client, number):
    answer = until(lambda: client.get(f"/recordings/{number}/proposals").json(), lambda answer: answer["ready"])
    return [(each["start"], each["end"], each["label"]) for each in answer["proposals"]]


def read_library(project):
    until((library := Library(project)).is_read, bool)
    library.close()
    return library


def test_from_no_model_to_proposals_that_outlast_a_restart(tmp_path):
    project = project_in(tmp_path, [row for number in range(3) for row in first_minute(number)])
    with client_of(project) as client:
        assert proposed(client, 3) == []
        assert client.get("/recordings/4/proposals").status_code == 404
        state = trained(client)
        assert (state["error"], state["version"], state["classes"]) == (None, 1, ["a", "b"])
        assert "give them one group" in state["note"]
        [held_out] = (each["held_out"] for each in state["models"])
        assert held_out["accuracy"] > 0.9
        labelled = sum(b - a for n in range(3) for _, a, b, label in first_minute(n) if label == "a")
        assert held_out["per_class"]["a"]["true_seconds"] == pytest.approx(labelled)
        assert proposed(client, 3) == near(spans(SCRIPTS[3]))
        assert proposed(client, 0) == near([(max(a, 60), b, c) for a, b, c in spans(SCRIPTS[0]) if b > 60])
        until(lambda: client.get("/model").json(), lambda state: state["reading"]["done"] == 4)
        offered = client.get("/next").json()["moments"]
        assert len(offered) == 12
        assert all(each["recording"] == 3 or each["start"] >= 60 for each in offered)
        assert (trained(client)["version"], state["folder"]) == (2, str(tmp_path / "out.model"))
    timeline = actsure.load(tmp_path / "out.model").timeline(tmp_path / "3.npy")
    assert [(each.start, each.end, each.label) for each in timeline] == near(spans(SCRIPTS[3]))
    with client_of(project) as client:
        assert proposed(client, 3) == near(spans(SCRIPTS[3]))
    assert own_folder(tmp_path / "out.model", None).name == "out.model"
    assert own_folder(tmp_path / "out.model", tmp_path / "out.model").name == "out.model-2"


def test_proposals_follow_a_renamed_behaviour_and_leave_out_a_deleted_one(tmp_path):
    project = project_in(tmp_path, [row for number in range(3) for row in first_minute(number)])
    with client_of(project) as client:
        trained(client)
        a, b = sorted(project.behaviours(), key=lambda each: each.name)
        name_behaviour(project, "walk", None, a, confirmed=False)
        delete_behaviour(project, b, confirmed=True)
        assert proposed(client, 3) == near([(start, end, "walk") for start, end, c in spans(SCRIPTS[3]) if c == "a"])
    assert [each.name for each in project.behaviours()] == ["walk"]


def test_the_users_model_proposes_first_and_no_folder_of_theirs_is_replaced(tmp_path):
    (earlier := tmp_path / "earlier").mkdir()
    scripts = [script(seed, ("a", "")) for seed in range(3)]
    train(earlier, scripts, method="linear", folds=3, out=tmp_path / "out.model")
    (tmp_path / "out.model-2").mkdir()
    (tmp_path / "out.model-2/notes.txt").write_text("mine")
    before = (tmp_path / "out.model/model.json").read_bytes()
    assert own_folder(tmp_path / "out.model", None).name == "out.model-3"
    with client_of(project_in(tmp_path, first_minute(0)), tmp_path / "out.model") as client:
        assert {label for *_, label in proposed(client, 3)} - {None} == {"a"}
        state = trained(client)
        assert {label for *_, label in proposed(client, 3)} - {None} == {"a", "b"}
        yours, pages = state["models"]
        assert (yours["in_use"], pages["in_use"], state["folder"]) == (False, True, str(tmp_path / "out.model-3"))
        assert pages["held_out"]["seconds"] == pytest.approx(sum(map(len, scripts)) + 60)
        assert yours["held_out"]["seconds"] == pytest.approx(sum(map(len, scripts)))
        assert f"{tmp_path / 'out.csv'} --folds 3" in state["train_command"]
        back = client.post("/model", json={"yours": True}).json()
        assert f"videos --model {tmp_path / 'out.model'} " in back["timeline_command"]
        assert {label for *_, label in proposed(client, 3)} - {None} == {"a"}
    assert (tmp_path / "out.model/model.json").read_bytes() == before


def test_a_model_of_a_few_corrections_does_not_replace_the_users(tmp_path):
    (earlier := tmp_path / "earlier").mkdir()
    train(earlier, [script(seed, ("a", "")) for seed in range(3)], method="linear", folds=3, out=tmp_path / "mine")
    next(earlier.glob("*.npy")).unlink()
    with client_of(project_in(tmp_path, first_minute(0)), tmp_path / "mine") as client:
        proposed(client, 3)
        state = trained(client)
        assert [each["in_use"] for each in state["models"]] == [True, False]
        assert ".npy is not there" in state["note"]
        assert "expect less in other recordings" in state["note"]
        assert {label for *_, label in proposed(client, 3)} - {None} == {"a"}
        client.post("/model", json={"yours": False})
        assert {label for *_, label in proposed(client, 3)} - {None} == {"a", "b"}
        assert trained(client)["folder"] == str(tmp_path / "out.model")


def test_the_page_trains_the_model_that_its_command_does(tmp_path, run):
    project = project_in(tmp_path, [row for number in range(4) for row in first_minute(number)])
    (tmp_path / "out.about.csv").write_text("video,group\n0,x\n1,x\n2,y\n3,y\n")
    with client_of(project) as client:
        state = trained(client)
    assert state["note"] is None
    assert run(*shlex.split(state["train_command"])[1:], "--no-networks").code == 0
    pages, full = (actsure.load(tmp_path / name).training for name in ("out.model", "out.full-model"))
    assert (pages.groups, pages.timelines.held_out_by) == (2, "group")
    assert pages.timelines == full.timelines


@pytest.mark.parametrize(
    ("decisions", "error"),
    [
        ([], "nothing to learn from"),
        ([(0, 0, 30, None)], "nothing to learn from"),
        ([(0, 0, 9, "a"), (0, 2, 8, None), (1, 0, 9, "a")], "Only a is labelled"),
        ([(0, 0, 1, "a"), (0, 12, 13, "b")], "Only 2.0 s are labelled"),
        ([(0, 0, 4, "a"), (0, 14, 17, "b")], None),
    ],
)
def test_too_few_labels_are_told(tmp_path, decisions, error):
    with client_of(project_in(tmp_path, decisions)) as client:
        state = trained(client)
    assert (tmp_path / "out.model").exists() == (error is None)
    assert error in state["error"] if error else "Nothing could be held out" in state["note"]


def test_an_answer_in_fully_labelled_time_is_a_false_alarm(tmp_path):
    """One bout of a in each recording is left as background."""
    stretches = [(number, 0, len(entries), None) for number, entries in enumerate(SCRIPTS)]
    bouts = [(number, *bout) for number, own in enumerate(SCRIPTS) for k, bout in enumerate(spans(own)) if k != 2]
    project = project_in(tmp_path, stretches + bouts)
    scores = retrain(project, lesson_of(project, None)).training.timelines
    assert scores.seconds == pytest.approx(sum(map(len, SCRIPTS)))
    assert scores.per_class["a"].precision < 0.95 < scores.per_class["b"].precision


def test_proposals_leave_out_decided_time():
    segments = [Segment("", a, b, "dig", False, 0.9, 0) for a, b in [(0, 10), (10, 10.1), (12, 14), (19.9, 30)]]
    decisions = [Annotation(0, None, *each) for each in [("run", 2, 6), (None, 3, 4), (None, 11, 15), ("dig", 20, 25)]]
    assert [(p["start"], p["end"]) for p in undecided(segments, decisions)] == [(0, 2), (6, 10), (10, 10.1), (25, 30)]


def test_next_offers_each_kind_once_and_the_doubtful_first():
    kinds = np.repeat([0, 0, 0, 0, 1, 1, 1, 2, 2, 3], 8)
    seconds = np.arange(len(kinds))[:, None] + [0.0, 1.0]
    moments = Moments.join([Track(0, Path("a"), None, None)], [seconds], [np.eye(4)[kinds]])

    def offered(decisions, doubt):
        stretches = choose_next(moments, moments.decided(decisions), doubt, 3)
        assert {each["end"] - each["start"] for each in stretches} == {8}
        return [kinds[int(each["start"])] for each in stretches]

    assert offered([], np.full(len(kinds), np.nan)) == [0, 1, 2]
    assert offered([Annotation(0, None, "a", 0, 8)], np.zeros(len(kinds))) == [1, 2, 3]
    assert offered([], 1.0 * (kinds == 3)) == [3, 0, 1]
    assert choose_next(moments, np.ones(len(kinds), bool), np.zeros(len(kinds)), 3) == []


@pytest.mark.parametrize("fitted_moments", [50, 30_000])
def test_the_library_has_a_vector_a_second_and_names_what_failed(tmp_path, monkeypatch, fitted_moments):
    monkeypatch.setattr(library_module, "_FITTED_MOMENTS", fitted_moments)
    (tmp_path / "4.npy").write_text("no array")
    np.save(tmp_path / "5.npy", np.ones((9, 2)))
    library = read_library(project_in(tmp_path))
    progress, moments, truth = library.progress(), library.moments(), np.concatenate(SCRIPTS)
    assert (progress["done"], progress["total"], progress["share"]) == (6, 6, 1)
    assert [each["name"] for each in progress["failed"]] == ["4.npy", "5.npy"]
    assert moments.describe(len(SCRIPTS[0]) + 2) == {"recording": 1, "subject": None, "start": 2, "end": 3}
    first, rest = np.split(moments.vectors, [len(SCRIPTS[0])])
    assert np.mean(truth[(rest @ first.T).argmax(axis=1)] == truth[len(first) :]) > 0.95


def test_the_library_reads_again_when_regions_are_drawn(clips, tmp_path, monkeypatch):
    monkeypatch.setattr("actsure.review.library.STREAMS", ("flow",))
    library = Library(Project([clips / "red/0.mp4"], tmp_path / "out.csv", make_call("review", {})))
    until(library.is_read, bool)
    whole = len(library.moments())
    (tmp_path / "out.subjects.csv").write_text("subject,left,top,width,height\nleft,0,0,0.5,1\nright,0.5,0,0.5,1\n")
    moments = until(library.moments, lambda moments: len(moments) == 2 * whole)
    library.close()
    assert whole > 0
    assert [track.subject for track in moments.tracks] == ["left", "right"]


def test_a_bout_of_one_subject_is_not_proposed_for_another_in_the_same_picture(tmp_path):
    bouts = [(number, *bout) for number, entries in enumerate(SCRIPTS) for bout in spans(entries)]
    (_, *missed), *others = bouts
    lines = [f"{n}.npy,{label},{a},{b},{['Ada', 'Bo'][k % 2]}" for k, (n, a, b, label) in enumerate(others)]
    (tmp_path / "out.csv").write_text("\n".join(["video,label,start,end,subject", *lines]))
    (tmp_path / "out.about.csv").write_text(f"video,start_seconds\n0,{missed[1]}")  # so it is not learnt as background
    client = client_of(project_in(tmp_path))
    client.post("/train")
    until(lambda: client.get("/model").json(), lambda model: model["version"])
    found = until(lambda: client.get("/recordings/0/proposals").json(), lambda answer: answer["ready"])["proposals"]
    known = [(a, b) for number, a, b, _ in others if number == 0]
    assert [each for each in found if any(a < each["end"] and each["start"] < b for a, b in known)] == []
    assert {each["subject"] for each in found if each["start"] < missed[1] and each["end"] > missed[0]} == {"Ada", "Bo"}


def test_groups_that_are_set_in_the_page_count_beside_the_models_own_table(tmp_path):
    (earlier := tmp_path / "earlier").mkdir()
    (about := earlier / "facts.csv").write_text("video,group\n0.npy,p\n1.npy,q\n2.npy,r\n")
    scripts = [script(seed) for seed in range(10, 13)]
    train(earlier, scripts, method="linear", folds=3, about=about, out=tmp_path / "mine")
    project = project_in(tmp_path, [row for number in range(4) for row in first_minute(number)])
    project.about.path.write_text("video,group\n0.npy,x\n1.npy,x\n2.npy,x\n3.npy,x\n")
    project.use_model(tmp_path / "mine", actsure.load(tmp_path / "mine").classes)
    lesson = lesson_of(project, tmp_path / "mine")
    assert (lesson.left_out, lesson.call.get(DataSettings).about) == (None, (about, project.about.path))
    assert retrain(project, lesson).training.groups == 4
