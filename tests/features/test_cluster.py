"""On a real local Ray, which listens on loopback alone."""

import ipaddress
import os
import sys

import numpy as np
import pytest

import actsure
from actsure.core.store import Store
from actsure.features import cluster


@pytest.fixture(scope="module")
def local_ray():
    ray = cluster._connect(cluster.LOCAL)
    yield ray
    ray.shutdown()


def ray_processes():
    import psutil  # comes with Ray

    return {child: " ".join(child.cmdline()) for child in psutil.Process().children(True) if child.status() != "zombie"}


def test_a_killed_worker_loses_no_video_and_none_is_done_twice(local_ray, clips, tiny_xclip, tmp_path, monkeypatch):
    videos = [*sorted(clips.glob("*/*.mp4")), tmp_path / "bad.mp4"]
    videos[-1].write_text("no video")
    chosen = {"labels": ["red", "green"], "backbone": tiny_xclip, "precision": "float32"}
    *expected, _ = actsure.load(cache=tmp_path / "here", **chosen).predict_many(videos)
    written, killed, put = [], [], Store.put

    def put_and_kill(self, key, chunk, arrays):
        if "frames" in arrays:
            if not written:
                killed.extend(process.kill() for process, line in ray_processes().items() if "ray::MapWorker" in line)
            written.append(str((key, chunk)))
        put(self, key, chunk, arrays)

    monkeypatch.setattr(Store, "put", put_and_kill)
    monkeypatch.setattr("actsure.features.stored.extract", lambda *_: pytest.fail("computed outside the cluster"))
    model = actsure.load(cache=tmp_path / "there", cluster="local", **chosen)
    *answers, failure = model.predict_many(videos)
    assert killed and len(written) == len(set(written)) == 24
    np.testing.assert_allclose([a.confidence for a in answers], [a.confidence for a in expected], atol=1e-4)
    assert (failure.video, "not a video" in failure.cause) == (str(videos[-1]), True)
    assert list(model.predict_many(videos[:-1])) == answers
    assert len(written) == 24


def test_recordings_use_the_cluster(local_ray, colour_video, tiny_xclip, tmp_path, monkeypatch):
    videos = [colour_video(tmp_path / f"{k}.mp4", (200, 40, 40), seconds=s, seed=k) for k, s in enumerate([40, 6, 6])]
    (tmp_path / "timed.csv").write_text("video,label,start,end\n0.mp4,a,0,20\n1.mp4,a,0,3\n2.mp4,a,3,6\n")
    chosen = {"backbone": tiny_xclip, "precision": "float32", "method": "linear", "folds": 2}
    expected = actsure.train(tmp_path / "timed.csv", cache=tmp_path / "here", **chosen).timeline(videos[0])
    monkeypatch.setattr("actsure.features.stored.extract", lambda *_: pytest.fail("computed outside the cluster"))
    model = actsure.train(tmp_path / "timed.csv", cache=tmp_path / "there", cluster="local", **chosen)
    timeline = model.timeline(videos[0])
    assert [(s.label, s.start, s.end) for s in timeline] == [(s.label, s.start, s.end) for s in expected]
    np.testing.assert_allclose(timeline.novelty_curve, expected.novelty_curve, atol=0.02)


def test_local_ray_keeps_to_this_machine(local_ray):
    processes = ray_processes()
    listening = [c.laddr.ip for process in processes for c in process.net_connections() if c.status == "LISTEN"]
    assert listening and all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening)
    assert not any("dashboard.py" in line for line in processes.values())


def test_local_keeps_to_loopback_when_ray_was_imported_first(monkeypatch):
    import ray
    from ray._private import ray_constants, services

    addresses = []
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)  # as importing ray on Linux leaves it
    monkeypatch.setattr(ray._private.worker, "_global_node", None)
    monkeypatch.setattr(services, "node_ip_address_from_perspective", lambda _: "the outer address")
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(
        ray, "init", lambda *_, **given: addresses.append(services.resolve_ip_for_localhost(given["_node_ip_address"]))
    )
    cluster._connect(cluster.LOCAL)
    assert addresses == ["127.0.0.1"]


def test_local_ray_is_given_no_api_server_to_start(monkeypatch):
    import ray
    from ray._private.node import Node

    started = []
    monkeypatch.setattr(Node, "start_api_server", lambda _, when: started.append(when))
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "init", lambda *_, **__: Node.start_api_server(None, "during"))
    cluster._connect(cluster.LOCAL)
    Node.start_api_server(None, "after")
    assert started == ["after"]


def test_a_video_that_kills_every_worker_is_given_up(local_ray, clips, tiny_xclip, tmp_path, monkeypatch):
    attempts = tmp_path / "attempts"

    class Dying:
        def __init__(self, *_):
            pass

        def __call__(self, batch):
            with attempts.open("a") as file:
                file.write("x")
            if attempts.stat().st_size > 2:
                raise RuntimeError("tried without a bound")
            os._exit(1)

    monkeypatch.setattr(cluster, "_Worker", Dying)
    monkeypatch.setattr(cluster, "_TASK_RETRIES", 1, raising=False)  # each new worker takes seconds to start
    model = actsure.load(labels=["red", "green"], backbone=tiny_xclip, cache=tmp_path, cluster="local")
    with pytest.raises(actsure.ActsureError, match="workers keep dying"):
        model.predict(clips / "red" / "0.mp4")
    assert attempts.read_text() == "xx"


def test_missing_extra_names_its_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray.data", None)
    with pytest.raises(actsure.ActsureError, match=r'pip install -c constraints.txt "\.\[ray\]"'):
        cluster._connect(cluster.LOCAL)
