import http.client
import json
import tempfile
import threading
import time
from contextlib import ExitStack, closing

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from actsure.calls import make_call
from actsure.service.answers import ServedModel
from actsure.service.server import open_server
from tests.stored.answers import EXACT, HERE, usable_copy


def wait_until(is_done):
    for _ in range(6000):
        if is_done():
            return
        time.sleep(0.01)
    pytest.fail("It never happened.")


class Client(httpx.Client):
    def __init__(self, address):
        super().__init__(base_url=address, timeout=60, trust_env=False)

    def metrics(self):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    def wait_for_uploads(self, count):
        wait_until(lambda: self.metrics()["actsure_uploads_in_progress",] == count)

    def begin(self, sent, length=None, route="/v1/predict"):
        """A request of which only `sent` is on its way. Without a length, its body is chunked."""
        connection = http.client.HTTPConnection(self.base_url.host, self.base_url.port, timeout=60)
        connection.putrequest("POST", route)
        connection.putheader(*("Transfer-Encoding", "chunked") if length is None else ("Content-Length", length))
        connection.endheaders(b"%x\r\n%s\r\n" % (len(sent), sent) if length is None else sent)
        return connection

    @staticmethod
    def finish(connection):
        with closing(connection):
            response = connection.getresponse()
            return response.status, json.load(response)


@pytest.fixture(autouse=True)
def _no_token(monkeypatch):
    monkeypatch.delenv("ACTSURE_TOKEN", raising=False)


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return usable_copy(HERE / "format2/models/video", tmp_path_factory.mktemp("model"))


@pytest.fixture
def uploads(tmp_path, monkeypatch):
    """The service's temporary folder."""
    (folder := tmp_path / "uploads").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return lambda: [*folder.glob("actsure-*")]


@pytest.fixture
def serve(model, uploads):
    """Starts a real server in a thread, and gives its client. No test may leave an upload behind."""
    with ExitStack() as running:

        def start(folder=model, labels=None, **settings):
            server = running.enter_context(open_server(folder, labels, make_call("serve", EXACT | settings)))
            (thread := threading.Thread(target=server.run)).start()
            running.callback(thread.join)
            running.callback(server.stop)
            return running.enter_context(Client(server.address))

        yield start
    assert uploads() == []


@pytest.fixture
def gate(monkeypatch):
    """Holds every upload just before the model, until it is set. `reached` counts those that have come."""
    opened, answer = threading.Event(), ServedModel.answer
    opened.reached = []

    def held(self, *arguments):
        opened.reached.append(arguments)
        assert opened.wait(60)
        return answer(self, *arguments)

    monkeypatch.setattr(ServedModel, "answer", held)
    return opened
