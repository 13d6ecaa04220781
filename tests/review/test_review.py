import socket
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from fastapi.testclient import TestClient

import actsure
from actsure.core.bouts import summarise
from actsure.core.results import Candidate
from actsure.features import reader
from actsure.methods.clips.kernel import Kernel
from actsure.methods.recordings.members import KernelModel
from actsure.model.card import ClipCard
from actsure.model.model import Exemplars
from actsure.review import live_file
from actsure.review.address import Address
from actsure.review.decisions import Decision, claimed, open_decisions, read_decisions, write_decisions
from actsure.review.items import Item, Ranking, find_items
from actsure.review.moments import Track
from actsure.review.proposals import answer
from actsure.review.server import make_app, queue_page
from actsure.review.session import Session
from tests.timeline.test_timelines import SCRIPT, recording, table

ADDRESS = Address(8000, "key", "run")

TRAINING = np.array([[1.0, 0, 0, 0], [-1, 0, 0, 0]])


def item(video, vector, confidence=0.99, *, unknown=False):
    top = (Candidate("Run", confidence), Candidate("walk", 1 - confidence))
    return Item(Path(video), () if unknown else ("Run",), top, float(unknown), np.array(vector, float))


def test_doubts_come_first_and_a_second_of_a_kind_waits():
    items = [
        item("sure", [1, 0.1, 0, 0]),
        item("strange", [0, 1, 0, 0], unknown=True),
        item("as strange", [0.1, 1, 0, 0], unknown=True),
        item("torn", [0.5, 0, 0, 1], 0.55),
        item("otherwise strange", [0.2, 0, 1, 0], unknown=True),
    ]
    ranking = Ranking(items, TRAINING)
    assert ranking.order[:3] == [1, 4, 3]
    assert (ranking.similar_unknown(1), ranking.similar_unknown(3), ranking.nearest_training(0, 1)) == ([2], [], [0])


@pytest.fixture
def start(clips, tmp_path):
    (tmp_path / "broken.mp4").write_text("no video")
    videos = [clips / "red/0.mp4", clips / "red/1.mp4", tmp_path / "broken.mp4"]
    items = [item(video, np.eye(4)[k + 1], 0.5 + k / 10) for k, video in enumerate(videos)]
    exemplars = Exemplars((ClipCard(video=str(clips / "blue/0.mp4"), label="Run", span=None),) * 2, TRAINING)

    def client():
        session = Session(items, exemplars, ["Run", "walk"], open_decisions(tmp_path / "out.csv"))
        (tmp_path / "copies").mkdir(exist_ok=True)
        return TestClient(make_app(queue_page(session, tmp_path / "copies"), ADDRESS), ADDRESS.url)

    return client


def test_decisions_are_on_disk_at_once_and_outlive_a_restart(start, clips, tmp_path):
    client = start()
    assert client.post("skip", json={"item": 0}).json()["item"]["id"] == 1
    client.post("decide", json={"items": [1], "labels": [" run "]})
    last = {"edit": client.post("decide", json={"items": [2], "labels": []}).json()["edit"]}
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "video,label,unknown,start,end,reviewed",
        f"{clips / 'red/1.mp4'},Run,,,,true",
        "broken.mp4,,true,,,true",
    ]
    assert client.post("decide", json={"items": [1], "labels": ["walk"]}).status_code == 409
    assert (start().post("undo", json=last).status_code, start().get("state").json()["decided"]) == (409, 2)
    state = client.post("undo", json=last).json()
    assert (state["decided"], state["item"]["id"], len(read_decisions(tmp_path / "out.csv"))) == (1, 2, 1)


def test_a_decision_that_cannot_be_saved_does_not_count(start, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(live_file, "write_atomically", full)
    client = start()
    assert "No space" in client.post("decide", json={"items": [0], "labels": ["a"]}).json()["detail"]
    assert client.get("state").json()["decided"] == 0


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("state", {"origin": "http://127.0.0.1:8000"}, 200),
        ("state", {"host": "example.test:8000"}, 403),
        ("state", {"origin": "http://127.0.0.1:9000"}, 403),
        ("state", {"origin": "null"}, 403),
        ("http://127.0.0.1:8000/state", {}, 403),
        (f"{ADDRESS.url[:-1]}s/state", {}, 403),
        (f"{Address(8000, ADDRESS.key, 'other').url}state", {}, 403),
        (f"http://127.0.0.1:8000/{ADDRESS.key}/state", {}, 403),
        ("video/3", {}, 404),
        ("video/-1", {}, 404),
        ("video/..%2Fout.csv", {}, 404),
    ],
)
def test_guards(start, path, headers, status):
    assert start().get(path, headers=headers).status_code == status


def test_large_or_unmeasured_requests_are_refused(start):
    assert start().post("decide", json={"items": [0], "labels": ["a" * 70_000]}).status_code == 413
    assert start().post("decide", content=iter([b"{}"])).status_code == 413


def test_ranges_and_unplayable_video(start, clips):
    client = start()
    assert client.get("video/0", headers={"range": "bytes=4-11"}).content == (clips / "red/0.mp4").read_bytes()[4:12]
    assert client.get("video/0/converted", headers={"range": "bytes=4-7"}).content == b"ftyp"
    assert "not a video file" in client.get("video/2/converted").json()["detail"]


@pytest.mark.parametrize("name", ["=1+1", "'=1", '"a", b;c', "@x\t=y", "跑步", "007", "true"])
def test_names_come_back_unchanged(tmp_path, name):
    decisions = [Decision(tmp_path / f"{name}.mp4", (1.25, 2.0), (name, "b")), Decision(tmp_path / " a.mp4", None, ())]
    write_decisions(tmp_path / "out.csv", decisions)
    assert read_decisions(tmp_path / "out.csv") == decisions


def test_refusals_come_before_any_work(run, tmp_path, monkeypatch):
    def message(out, *more):
        outcome = run("review", "a.mp4", "--model", "absent", "--out", tmp_path / out, *more)
        assert outcome.code == 2
        return outcome.err

    (tmp_path / "labels.csv").write_text("video,label,group\na.mp4,run,1")
    assert "Choose another --out" in message("labels.csv")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "is busy" in message("out.csv", "--set", f"port={busy.getsockname()[1]}")
    with claimed(tmp_path / "out.csv"):
        assert "Another review" in message("out.csv")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install -c constraints.txt ".[review]"' in message("out.csv")


def test_a_review_corrects_the_earlier_label(write_sequences, tmp_path):
    data = write_sequences(tmp_path / "data")
    (data / "labels.csv").write_text((data / "labels.csv").read_text().replace("a_0_0.npy,a", "a_0_0.npy,wrong"))
    write_decisions(tmp_path / "out.csv", [Decision(data / "a_0_0.npy", None, ("a",))])
    write_decisions(tmp_path / "older.csv", [Decision(data / "a_0_0.npy", None, ("also wrong",))])
    assert actsure.train([data, tmp_path / "older.csv", tmp_path / "out.csv"]).classes == ("a", "b", "c")


def test_reviewed_segments_train_and_the_rest_of_their_recording_is_not_background(tmp_path):
    first = actsure.train(table(tmp_path, [SCRIPT] * 2))
    recording(tmp_path / "new.npy", [("a", 150), ("?", 12), ("", 9), ("?", 12)], 9)
    [found] = answer(first._model, [Track(0, new := tmp_path / "new.npy", None, None)])
    segments = [each for each in found.segments if each.end - each.start > 5]
    assert [each.label for each in segments] == ["a", None, None]
    write_decisions(tmp_path / "out.csv", [Decision(new, (each.start, each.end), ("c",)) for each in segments[1:]])
    second = actsure.train([tmp_path / "labels.csv", tmp_path / "out.csv"])
    seconds = {row.label: row.seconds for row in summarise(second.timeline(tmp_path / "new.npy"))}
    assert (seconds["a"] > 130, seconds["c"]) == (True, pytest.approx(24, abs=4))


@pytest.mark.parametrize(
    ("timed", "chosen"), [(False, {}), (True, {"method": "kernel", "timeline_stride_seconds": 1}), (True, {})]
)
def test_each_clip_or_window_is_read_and_scored_once(write_sequences, tmp_path, monkeypatch, timed, chosen):
    data = table(tmp_path, [SCRIPT] * 2) if timed else write_sequences(tmp_path)
    model, videos = actsure.train(data, folds=2, **chosen)._model, sorted(data.glob("*.npy"))
    scored, load = [], Mock(wraps=reader.load_sequence)
    kind, name = (KernelModel, "outputs") if timed and not chosen else (Kernel, "score")
    score = getattr(kind, name)  # its last argument is what it scores
    monkeypatch.setattr(kind, name, lambda *given: scored.extend(given[-1]) or score(*given))
    monkeypatch.setattr(reader, "load_sequence", load)
    found = answer(model, [Track(0, video, None, None) for video in videos]) if timed else find_items(model, videos)
    assert [Path(each.segments[0].video) if timed else each.video for each in found] == videos
    assert load.call_count == len(videos)
    assert len(scored) == len(videos) * (sum(seconds for _, seconds in SCRIPT) if timed else 1)


def test_none_of_these_in_an_annotated_recording_stays_background(tmp_path):
    data = table(tmp_path, [SCRIPT] * 3)
    write_decisions(tmp_path / "out.csv", [Decision(tmp_path / "0.npy", (2, 10), ())])
    assert actsure.train([data, tmp_path / "out.csv"]).training.held_out == actsure.train(data).training.held_out


def test_nothing_that_is_not_shown_is_overwritten(start, tmp_path):
    write_decisions(tmp_path / "out.csv", [Decision(tmp_path / "elsewhere.mp4", None, ("a",))])
    client = start()
    assert client.post("decide", json={"items": [0], "labels": ["می\u200cدود"]}).status_code == 200
    edited = (tmp_path / "out.csv").read_bytes().replace(b",a,", b",b,")
    (tmp_path / "out.csv").write_bytes(edited)
    assert client.post("decide", json={"items": [1], "labels": []}).json()["decided"] == 2
    assert (tmp_path / "out.csv").read_bytes().startswith(edited)


def test_a_doubtful_name_must_be_confirmed(start, tmp_path):
    client, body = start(), {"items": [0], "labels": ["walkk"]}
    asked = client.post("decide", json=body)
    assert (asked.status_code, asked.json()["similar"]) == (409, "walk")
    assert client.post("decide", json=body | {"confirmed": True}).json()["classes"] == ["Run", "walk", "walkk"]
    client.post("decide", json={"items": [1], "labels": ["[unknown]"]})
    assert [each.labels for each in read_decisions(tmp_path / "out.csv")] == [("walkk",), ()]
