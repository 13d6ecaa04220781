"""Whom the service answers, and how it starts and stops."""

import os
import signal
import socket
import subprocess
import sys
import threading

import pytest

from actsure.calls import make_call
from actsure.core.settings.groups import ServiceSettings
from actsure.service.access import find_token
from actsure.service.server import open_server
from tests.service.conftest import Client, wait_until
from tests.stored.answers import HERE, INPUTS

TOKEN = "a-long-enough-secret"
BALL = (INPUTS / "ball.mp4").read_bytes()


def test_without_a_token_only_programs_on_this_machine_are_answered(serve):
    client = serve()
    assert client.base_url.host == "127.0.0.1"
    for headers, status in [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.example:80"}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert client.post("/v1/predict", content=BALL, headers=headers).status_code == status, headers
        assert client.get("/v1/model", headers=headers).status_code == status


@pytest.mark.parametrize("by_setting", [False, True])
def test_a_token_guards_all_but_health(serve, monkeypatch, by_setting):
    monkeypatch.setenv("ACTSURE_TOKEN", "overruled-by-the-setting" if by_setting else TOKEN + "\n")
    client = serve(token=TOKEN if by_setting else None)
    for wrong in (b"", TOKEN.encode(), b"Bearer " + TOKEN[:-1].encode(), "Bearer é".encode()):
        assert client.post("/v1/predict", content=BALL, headers={"Authorization": wrong}).status_code == 401
    assert client.finish(client.begin(b"", len(BALL)))[0] == 401
    assert {client.get(route).status_code for route in ("/v1/model", "/metrics", "/openapi.json", "/x")} == {401}
    assert client.get("/health").json() == {"status": "ok"}
    client.headers.update({"Authorization": f"bearer {TOKEN}", "Host": "behind.a.proxy"})
    assert client.post("/v1/predict", content=BALL).json()["label"] == "a red dot jumps"
    assert client.get("/openapi.json").json()["security"] == [{"token": []}]
    assert not any(TOKEN in client.get(route).text for route in ("/v1/model", "/metrics", "/openapi.json", "/health"))


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "localhost.example"])
def test_another_host_needs_a_token(run, monkeypatch, host):
    monkeypatch.setattr("actsure.service.server.listen", None)  # whatever happens, nothing listens there
    outcome = run("serve", "--model", "none", "--set", f"host={host}")
    assert outcome.code == 2 and "ACTSURE_TOKEN" in outcome.err
    assert find_token(ServiceSettings(host=host, token=TOKEN)) == TOKEN


@pytest.mark.parametrize("token", ['""', "20250101", '"hunter2"', '"hunter2 hunter2 hunter2"', '"hunter2\\thunter2"'])
def test_an_unusable_token_is_refused_and_not_printed(run, tmp_path, token):
    (tmp_path / "a.toml").write_text(f"token = {token}")
    outcome = run("serve", "--model", "none", "--config", tmp_path / "a.toml")
    assert outcome.code == 2 and "token" in outcome.err.replace(str(tmp_path), "")
    assert "hunter2" not in outcome.err and "20250101" not in outcome.err


def test_no_model_stores_the_services_settings(run, write_sequences, tmp_path):
    command = ("train", write_sequences(tmp_path / "data"), "--out", tmp_path / "model")
    refused = run(*command, "--set", f"token={TOKEN}")
    assert refused.code == 2 and TOKEN not in refused.err
    (tmp_path / "all.toml").write_text(f'token = "{TOKEN}"\nmax_requests = 7')
    assert run(*command, "--config", tmp_path / "all.toml").code == 0
    card = (tmp_path / "model/model.json").read_text()
    assert TOKEN not in card and not any(f'"{name}":' in card for name in ("token", "host", "max_requests"))


def test_a_busy_port_is_refused_before_the_model_is_read(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = run("serve", "--model", "none", "--set", f"port={taken.getsockname()[1]}")
    assert outcome.code == 2 and "port to a free one" in outcome.err


def test_the_missing_extra_is_named(run, monkeypatch):
    monkeypatch.delitem(sys.modules, "actsure.service.server")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    outcome = run("serve")
    assert outcome.code == 2 and "[serve]" in outcome.err


def test_the_service_itself_needs_no_library_of_training():
    program = f"""
import sys
from actsure.service.server import open_server
from actsure.core.settings.call import Call
with open_server({str(HERE / "format2/models/auto")!r}, None, Call()):
    assert not {{"torch", "sklearn", "matplotlib"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


def is_listening(client):
    with socket.socket() as probe:
        return probe.connect_ex((client.base_url.host, client.base_url.port)) == 0


@pytest.mark.skipif(os.name != "posix", reason="Windows has no SIGTERM")
def test_sigterm_finishes_what_was_accepted(model, tmp_path):
    """It goes to the decoders' processes too, as it does under systemd."""
    video, command = (INPUTS / "longest.mp4").read_bytes(), [sys.executable, "-m", "actsure", "serve", "--model", model]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"TMPDIR": str(tmp_path), "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, **pipes, env=environment, process_group=0) as process:
        try:
            with Client(process.stdout.readline().split()[2]) as client:
                arriving = client.begin(video[:99], len(video), "/v1/timeline")
                firsts = [client.begin(video, len(video), "/v1/timeline") for _ in range(4)]  # the decoders start
                [[_, expected], *_] = map(client.finish, firsts)
                waiting = [client.begin(video[:-1], len(video), "/v1/timeline") for _ in range(12)]
                client.wait_for_uploads(13)
                for request in waiting:
                    request.send(video[-1:])
                client.finish(waiting.pop(0))
                os.killpg(process.pid, signal.SIGTERM)
                wait_until(lambda: not is_listening(client))
                arriving.send(video[99:])
                answers = [client.finish(request) for request in (*waiting, arriving)]
            assert [status for status, _ in answers] == [200] * 12
            assert {tuple(each["label"] for each in found) for _, found in answers} == {
                tuple(each["label"] for each in expected)
            }
            assert process.wait(60) == 0 and "error" not in process.stderr.read().lower()
        finally:
            process.kill()
    assert not [*tmp_path.glob("actsure-*")]


def test_silent_clients_do_not_hold_up_a_stop(model, monkeypatch):
    for patience in ("uploads.STALL_SECONDS", "app._LINGER_SECONDS"):
        monkeypatch.setattr(f"actsure.service.{patience}", 3600)
    with open_server(model, None, make_call("serve", {})) as server, Client(server.address) as client:
        (running := threading.Thread(target=server.run, daemon=True)).start()
        with socket.create_connection((client.base_url.host, client.base_url.port)):
            stalled, refused = client.begin(b"a", 100), client.begin(b"a", 10**12)
            kept_open = refused.getresponse()
            assert kept_open.status == 413
            client.wait_for_uploads(1)
            server.stop()
            assert client.finish(stalled) == (503, {"error": "The service was stopped."})
            running.join(60)
            assert not running.is_alive()
            kept_open.close()
