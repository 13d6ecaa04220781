import io
import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import av
import httpx
import numpy as np
import pytest
from PIL import Image
from platformdirs import user_state_path

from actsure.review.address import listen
from tests.review.editing import bout, decisions, edit, halves, open_editor
from tests.videos import write_video


def test_parts_hold_each_frame_once(tmp_path):
    levels = np.arange(630) % 20 * 12
    frames = np.broadcast_to(levels[:, None, None, None], (630, 32, 32, 3)).astype(np.uint8)
    client = open_editor([write_video(tmp_path / "a.avi", frames, 60)], tmp_path / "out.csv")
    facts = client.get("recordings/0").json()
    assert (facts["seconds"], facts["frame_rate"], facts["part_seconds"]) == pytest.approx((10.5, 60, 10))
    shown = []
    for part in range(2):
        with av.open(io.BytesIO(client.get(f"recordings/0/parts/{part}").content)) as container:
            assert container.streams.video[0].codec_context.name == "h264"
            shown += [frame.to_ndarray(format="rgb24").mean() for frame in container.decode(video=0)]
    np.testing.assert_allclose(shown, levels, atol=5)
    assert client.get("recordings/0/parts/2").status_code == 404


def test_a_still_shows_the_subject_and_a_moved_video_is_named(tmp_path):
    frames = np.zeros((20, 32, 64, 3), np.uint8)
    frames[10:, :, 32:] = 200
    client = open_editor([video := write_video(tmp_path / "a.mp4", frames)], tmp_path / "out.csv")
    client.post("subjects", json={"recording": 0, "subjects": halves()})
    for query, level in (("time=1.5&subject=Bo", 200), ("time=0.5&subject=Bo", 0), ("time=1.5", 100)):
        image = Image.open(io.BytesIO(client.get(f"recordings/0/still?{query}").content))
        assert np.mean(image) == pytest.approx(level, abs=6)
    assert client.get("recordings/0/video", headers={"range": "bytes=4-7"}).content == b"ftyp"
    video.rename(tmp_path / "b.mp4")
    for route in ("", "/video", "/parts/0", "/still"):
        assert f"{video}: it was moved" in client.get(f"recordings/0{route}").json()["detail"]


def test_only_the_pages_own_scripts_are_served(tmp_path):
    client = open_editor([], tmp_path / "out.csv")
    for script in ("review/static/editor.js", "report/static/timeline.js"):
        assert client.get(f"../{script}").headers["content-type"].startswith("text/javascript")
    assert client.get("../report/static/..%2Fpage.py").status_code == 404


def test_the_key_is_kept_only_for_the_same_recordings_on_a_free_port_and_the_token_never(tmp_path):
    def address(shown):
        listener, address = listen(tmp_path / "out.csv", shown, 0)
        listener.close()
        return address

    first, again = address(["a.mp4"]), address(["a.mp4"])
    assert (again.port, again.key) == (first.port, first.key) and again.token != first.token
    with socket.create_server(("127.0.0.1", first.port)):
        second = address(["a.mp4"])
    with socket.create_server(("127.0.0.1", second.port)) as stranger:
        browser = socket.create_connection(("127.0.0.1", second.port))
        with browser, stranger.accept()[0]:
            stranger.close()  # it gives up the port, but keeps the connection
            third = address(["a.mp4"])
    assert third.port != second.port
    assert len({first.key, second.key, third.key, address(["new.mp4", "a.mp4"]).key}) == 4
    if sys.platform != "win32":
        assert {note.stat().st_mode & 0o777 for note in (user_state_path("actsure") / "reviews").iterdir()} == {0o600}


def test_a_killed_review_goes_on_and_refuses_its_last_token(tmp_path):
    @contextmanager
    def review():
        command = [sys.executable, "-m", "actsure", "review", tmp_path / "a.npy", "--out", tmp_path / "out.csv"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
            finally:
                server.kill()

    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(size=(20, 4)))
    with review() as address, httpx.Client(base_url=f"{address}editor/", trust_env=False, timeout=60) as client:
        revision = edit(client, [bout("a", 1, 2)]).json()["revision"]
    with review() as new, httpx.Client(base_url=f"{new}editor/", trust_env=False, timeout=60) as client:
        assert client.get(f"{address}editor/project").status_code == 403
        assert decisions(client) == [bout("a", 1, 2)]
        assert client.get("project").json()["revision"] > revision


def test_a_queue_of_clips_refuses_subjects(run, write_sequences, tmp_path):
    data = write_sequences(tmp_path / "data", groups=3)
    run("train", data, "--out", tmp_path / "model", "--set=method=linear", "--set=folds=2")
    (own := tmp_path / "own.csv").write_text("subject,left,top,width,height\nAda,0,0,0.5,1")
    outcome = run("review", data, "--model", tmp_path / "model", "--out", tmp_path / "r.csv", f"--set=subjects={own}")
    assert (outcome.code, "cannot tell subjects apart" in outcome.err) == (2, True)
