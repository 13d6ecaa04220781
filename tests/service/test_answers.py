"""The service answers as the commands do."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from actsure.core.errors import ActsureError
from actsure.core.store import Store
from actsure.features import stored
from actsure.io.tables.columns import TIMELINE_FACTS
from tests.stored.answers import HERE, INPUTS, differences, usable_copy

EXACT = ("--precision", "float32", "--device", "cpu", "--format", "json")
SUBJECTS = "subject,left,top,width,height\nAda,0,0,0.5,1\nBo,0.5,0,0.5,1"


def send(client, task, name):
    response = client.post(f"/v1/{task}", params={"name": name}, content=(INPUTS / name).read_bytes())
    assert response.status_code == 200, response.text
    return response.json()


def assert_same(expected, answer):
    """But for rounding, which depends on what shares a batch."""
    assert expected and [*differences(expected, answer, "video"), *differences(answer, expected, "video")] == []


@pytest.fixture
def command(run, monkeypatch):
    monkeypatch.chdir(INPUTS)
    about_recording = (*TIMELINE_FACTS, "without_segments")
    return lambda *arguments: [
        {key: value for key, value in record.items() if key not in about_recording}
        for record in run(*arguments, *EXACT).records
    ]


@pytest.mark.parametrize(
    ("stored_model", "name"),
    [("video", "long.mp4"), ("video", "wide.npy"), ("video-temporal", "long.mp4"), ("auto", "known.npy")],
)
def test_answers_are_the_commands(serve, command, tmp_path, stored_model, name):
    folder = usable_copy(HERE / "format2/models" / stored_model, tmp_path)
    [prediction], segments = (command(task, name, "--model", folder) for task in ("predict", "timeline"))
    client = serve(folder)
    assert_same(prediction, send(client, "predict", name))
    assert_same(segments, send(client, "timeline", name))


def test_action_names_need_no_model(serve, command, tiny_xclip):
    [expected] = command("predict", "ball.mp4", "--labels", "run,sit", "--set", f"backbone={tiny_xclip}")
    client = serve(None, ["run", "sit"], backbone=tiny_xclip)
    assert_same(expected, send(client, "predict", "ball.mp4"))
    assert client.get("/v1/model").json().items() >= {"classes": ["run", "sit"], "reject_rate": None}.items()


def test_each_subject_gets_its_answer(serve, command, model, tmp_path):
    (table := tmp_path / "subjects.csv").write_text(SUBJECTS)
    tasks = ("predict", "timeline")
    expected = [command(task, "long.mp4", "--model", model, "--set", f"subjects={table}") for task in tasks]
    client = serve(subjects=table)
    assert_same(expected, answers := [send(client, task, "long.mp4") for task in tasks])
    assert [each["subject"] for each in answers[0]] == client.get("/v1/model").json()["subjects"] == ["Ada", "Bo"]


def test_subjects_of_particular_videos_are_refused(serve, tmp_path):
    (table := tmp_path / "subjects.csv").write_text("video,subject,left,top,width,height\na.mp4,Ada,0,0,0.5,1")
    with pytest.raises(ActsureError, match="remove the column video"):
        serve(subjects=table)


def test_sixteen_clients_get_their_own_answers_among_bad_requests(serve, command, model):
    names = ["ball.mp4", "dim.mp4", "long.mp4", "blank.mp4", "wide.npy"]
    expected = dict(zip(names, command("predict", *names, "--model", model), strict=True))
    client, bad = serve(max_upload_megabytes=1), {"cut": (INPUTS / "long.mp4").read_bytes()[:900], "big": bytes(2**20)}

    def ask(name):
        return (
            client.post("/v1/predict", content=bad[name]).status_code if name in bad else send(client, "predict", name)
        )

    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(ask, order := [*names, *bad] * 7))
    assert_same([(expected | {"cut": 422, "big": 413})[name] for name in order], answers)


def test_uploads_are_not_cached(serve, command, model, tmp_path):
    client = serve(cache=tmp_path / "cache")
    before = Store(tmp_path / "cache").size()
    send(client, "predict", "ball.mp4"), send(client, "timeline", "ball.mp4")
    assert Store(tmp_path / "cache").size() == before
    command("predict", "ball.mp4", "--model", model, "--cache", tmp_path / "cache")
    assert Store(tmp_path / "cache").size() > before


def test_no_request_loads_or_downloads_anything(serve, monkeypatch):
    client = serve()
    for name in ("actsure.backbones.build.build_backbone", "actsure.backbones.hub.find"):
        monkeypatch.setattr(name, None)
    monkeypatch.setattr(stored.Extractor, "is_costly", True)
    monkeypatch.setattr("actsure.features.cost.announce_cost", None)
    assert send(client, "predict", "ball.mp4")["label"] == "a red dot jumps"


@pytest.mark.parametrize("task", ["predict", "timeline"])
def test_damage_is_told_to_the_client_and_not_logged(serve, task, colour_video, tmp_path, capsys):
    whole = colour_video(tmp_path / "a.mkv", (200, 40, 40), seconds=6).read_bytes()
    client = serve()
    response = client.post(f"/v1/{task}", params={"name": "été.mkv"}, content=whole[: len(whole) // 2])
    [warning] = json.loads(response.headers["Actsure-Warnings"])
    assert response.status_code == 200 and warning.startswith("été.mkv: ends early")
    assert "mkv" not in capsys.readouterr().err
    assert "Actsure-Warnings" not in client.post(f"/v1/{task}", content=whole).headers


def test_drift_shows_in_health_metrics_and_the_log(serve, tmp_path, capsys):
    client = serve(usable_copy(HERE / "format2/models/auto", tmp_path))
    assert not send(client, "predict", "known.npy")["unknown"]
    assert client.get("/health").json() == {"status": "ok", "drift": None}
    assert client.metrics()["actsure_drift",] == 0
    for _ in range(20):
        send(client, "predict", "strange.npy")
    warning, metrics = client.get("/health").json()["drift"], client.metrics()
    assert "probably changed" in warning and capsys.readouterr().err.count(f"warning: {warning}") == 1
    assert metrics["actsure_drift",] == 1
    assert [metrics["actsure_answers_total", "/v1/predict", unknown] for unknown in ("false", "true")] == [1, 20]


def test_metrics_take_no_label_from_a_client(serve):
    client = serve()
    for number in range(3):
        assert "POST /v1/predict" in client.get(f"/v1/{number}").json()["error"]
    assert client.get("/v1/predict").status_code == 405
    send(client, "predict", "ball.mp4")
    metrics = client.metrics()
    assert {key[1:]: count for key, count in metrics.items() if key[0] == "actsure_requests_total"} == {
        ("other", "404"): 3,
        ("/v1/predict", "405"): 1,
        ("/v1/predict", "200"): 1,
    }
    assert metrics["actsure_request_seconds_count", "/v1/predict"] == 1


def test_openapi_describes_what_is_answered(serve):
    client = serve()
    schema = client.get("/openapi.json").json()
    shapes = {name: set(each["properties"]) for name, each in schema["components"]["schemas"].items()}
    assert set(schema["paths"]) == {"/v1/predict", "/v1/timeline", "/v1/model", "/health", "/metrics"}
    assert shapes["Prediction"] == {*send(client, "predict", "ball.mp4"), "steps", "subject"}
    assert shapes["Segment"] == set(send(client, "timeline", "ball.mp4")[0])
    assert shapes["ModelInfo"] == set(client.get("/v1/model").json())
    assert list(schema["paths"]["/v1/predict"]["post"]["requestBody"]["content"]) == ["application/octet-stream"]
