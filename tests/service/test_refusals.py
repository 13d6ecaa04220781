"""What is refused, how soon, and that the next request is none the worse."""

import errno
import io
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest

from actsure.core.errors import ActsureError
from actsure.service import answers, app, limits
from actsure.service import uploads as intake
from tests.service.conftest import wait_until
from tests.stored.answers import HERE, INPUTS, usable_copy

BALL = (INPUTS / "ball.mp4").read_bytes()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def is_well(client):
    return client.post("/v1/predict", content=BALL).json()["label"] == "a red dot jumps"


def test_a_bad_video_gets_its_cause_and_no_path(serve, tmp_path):
    client = serve()
    for body, cause in [
        (b"", "empty file"),
        (BALL[:300], "incomplete file"),
        (str(INPUTS / "ball.mp4").encode(), "not a video file"),
        (f"ffconcat version 1.0\nfile {INPUTS / 'ball.mp4'}\n".encode(), "a playlist"),
        (npy(np.zeros((4, 3))), "3"),
        (npy(np.array([None])), "not real numbers"),
        (npy(np.zeros((4, 16)))[:-9], "damaged"),
    ]:
        for task in ("predict", "timeline"):
            response = client.post(f"/v1/{task}", content=body)
            assert (response.status_code, response.json()["video"]) == (422, "upload")
            assert cause in response.json()["error"] and str(tmp_path) not in response.text
    assert is_well(client)


def test_a_body_that_curl_spoilt_is_told_how_to_send_it(serve):
    client = serve()
    bodies = b"", b"clip.mp4", BALL.translate(None, b"\0\r\n"), BALL[:300]
    errors = [client.post("/v1/predict", content=body).json()["error"] for body in bodies]
    assert ["--data-binary @" in error for error in errors] == [True, True, True, False]


def test_a_model_of_features_says_that_it_takes_no_video(serve, tmp_path):
    client = serve(usable_copy(HERE / "format2/models/auto", tmp_path))
    response = client.post("/v1/predict", content=BALL)
    assert response.status_code == 422 and "only .npy" in response.json()["error"]
    assert client.get("/v1/model").json()["takes_video"] is False


def test_a_wrong_kind_of_request_is_told_what_to_send(serve):
    client = serve()
    for call in (
        {"files": {"video": BALL}},
        {"json": {"path": str(INPUTS / "ball.mp4")}},
        {"content": BALL, "headers": {"Content-Encoding": "gzip"}},
    ):
        response = client.post("/v1/predict", **call)
        assert response.status_code == 415 and "--data-binary" in response.json()["error"]
    for name in ("", "a/b.mp4", "a\\b.mp4", "a.\0", "a" * 256):
        assert client.post("/v1/predict", params={"name": name}, content=BALL).status_code == 400
    as_curl = {"Content-Type": "application/x-www-form-urlencoded"}
    for name in ("..", "a." + "動" * 200, "100% a.b c"):
        assert client.post("/v1/predict", params={"name": name}, content=BALL, headers=as_curl).json()["video"] == name


def test_a_large_body_is_refused_before_it_has_come(serve):
    client = serve(max_upload_megabytes=len(BALL) / 1e6)
    for request in (client.begin(b"", len(BALL) + 1), client.begin(BALL + b"x")):
        status, content = client.finish(request)
        assert status == 413 and "max_upload_megabytes" in content["error"]
    with pytest.raises(HTTPError, match="413"):  # it reads only after sending, and asks for the connection to close
        build_opener(ProxyHandler({})).open(f"{client.base_url}/v1/predict", bytes(50_000_000), timeout=60)
    assert client.post("/v1/predict", content=iter([BALL[:99], BALL[99:]])).status_code == 200
    assert is_well(client)


def test_a_refused_client_cannot_keep_its_connection(serve, monkeypatch):
    monkeypatch.setattr(app, "_LINGER_SECONDS", 0.1)
    with closing(serve().begin(b"", 10**12)) as request:
        assert request.sock.makefile("rb").read().startswith(b"HTTP/1.1 413")  # it reads until the service closes


def test_a_small_file_of_too_much_footage_is_refused(serve, monkeypatch):
    client = serve(max_upload_seconds=3.5)
    for name, length in (("long.mp4", "18 s"), ("wide.npy", "4 s")):
        response = client.post("/v1/timeline", content=(INPUTS / name).read_bytes())
        assert response.status_code == 413 and f"lasts {length}, past the limit of 3.5 s" in response.json()["error"]
    assert is_well(client)
    monkeypatch.setattr(limits, "_PIXELS_PER_SECOND", 64 * 32 * 8 / 2)  # half of this video's
    response = client.post("/v1/predict", content=BALL)
    assert response.status_code == 413 and "64 x 32, 8 a second, is 1.75 s" in response.json()["error"]


def test_a_full_service_refuses_at_once_and_recovers(serve, gate):
    client = serve(max_requests=3)
    accepted = [client.begin(BALL, len(BALL)) for _ in range(3)]
    client.wait_for_uploads(3)
    assert client.finish(client.begin(b"", len(BALL)))[0] == 503
    assert client.post("/v1/timeline", content=BALL).headers["Retry-After"] == "1"
    assert client.get("/health").status_code == 200
    gate.set()
    assert [client.finish(request)[0] for request in accepted] == [200] * 3
    assert is_well(client)


def test_a_stalled_upload_loses_its_place(serve, monkeypatch):
    client = serve(max_requests=1)
    with monkeypatch.context() as patch:
        patch.setattr(intake, "STALL_SECONDS", 0.1)
        for request in (b"", BALL[:99]):
            assert client.finish(client.begin(request, len(BALL)))[0] == 408
    assert is_well(client)


def test_a_client_that_hangs_up_mid_upload_leaves_nothing(serve, uploads, capsys):
    client = serve(max_requests=1)
    request = client.begin(BALL[:99], len(BALL))
    wait_until(uploads)
    request.close()
    client.wait_for_uploads(0)
    assert uploads() == [] and client.metrics()["actsure_requests_total", "/v1/predict", "499"] == 1
    assert is_well(client) and capsys.readouterr().err == ""


def test_no_work_is_done_for_clients_that_have_gone(serve, gate, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr("actsure.service.server._UPLOADS_PER_CORE", 2)
    monkeypatch.setattr(answers, "check_video", lambda *_: windows.append(1))
    client, windows = serve(), []
    requests = [client.begin(BALL, len(BALL)) for _ in range(5)]
    client.wait_for_uploads(5)
    wait_until(lambda: len(gate.reached) == 2)
    for request in requests:
        request.close()
    client.wait_for_uploads(2)
    wait_until(lambda: all(abandoned.is_set() for *_, abandoned in gate.reached))
    gate.set()
    client.wait_for_uploads(0)
    assert (len(gate.reached), windows) == (2, [])
    assert is_well(client) and windows


def test_the_services_own_fault_is_logged_and_not_shown(serve, monkeypatch, capsys):
    def fail(*_):
        raise ActsureError("/srv/weights is missing.")

    client = serve()
    with monkeypatch.context() as patch:
        patch.setattr(answers, "check_video", fail)
        response = client.post("/v1/predict", content=BALL)
    assert response.status_code == 500 and "/srv" not in response.text
    assert "/srv/weights is missing" in capsys.readouterr().err and is_well(client)


@pytest.mark.parametrize("step", ["open", "folder"])
def test_a_full_disk_is_named(serve, monkeypatch, step):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device", "/tmp/secret")

    client = serve(max_requests=1)
    with monkeypatch.context() as patch:
        patch.setattr(*(Path, "open") if step == "open" else (intake.tempfile, "mkdtemp"), full)
        response = client.post("/v1/predict", content=BALL)
    assert response.status_code == 507 and "No space left" in response.text and "secret" not in response.text
    assert is_well(client)
