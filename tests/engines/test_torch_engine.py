import gc
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import actsure
from actsure.backbones.extractors.plain import BackboneExtractor
from actsure.engines.hardware import Hardware
from actsure.engines.torch_engine import TorchEngine

CPU = Hardware(torch.device("cpu"), "float32")


def device_with_room_for(room, sizes):
    def network(pixels):
        sizes.append(len(pixels))
        if len(pixels) > room:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return {"twice": 2 * pixels.numpy()}

    return TorchEngine(lambda: network, CPU, cpu_batch_size=8)


@pytest.fixture
def own_xclip(tiny_xclip, tmp_path):
    """A copy, so that no other test holds its engine."""
    return str(shutil.copytree(tiny_xclip, tmp_path / "xclip"))


@pytest.fixture
def three_torch_threads():
    usual = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(usual)


def test_a_batch_that_does_not_fit_is_halved_for_good():
    sizes = []
    outputs = device_with_room_for(3, sizes)._run_what_fits(list(np.arange(8, dtype=np.uint8)))
    assert [arrays["twice"] for arrays in outputs] == list(range(0, 16, 2))
    assert sizes == [8, 4, 2, 2, 2, 2]


def test_no_room_for_one_window_is_told():
    with pytest.raises(actsure.ActsureError, match="--device cpu"):
        device_with_room_for(0, []).submit(np.zeros(1, np.uint8)).result()


def test_a_failed_load_is_told_to_each_caller_and_tried_again():
    faults = [OSError("no disk")]

    def load():
        if faults:
            raise faults.pop()
        return lambda pixels: {"same": pixels.numpy()}

    engine = TorchEngine(load, CPU)
    with pytest.raises(OSError, match="no disk"):
        engine.submit(np.uint8([1])).result()
    assert engine.submit(np.uint8([7])).result() == {"same": [7]}


def test_workers_use_one_thread_and_leave_the_callers_count_alone(three_torch_threads):
    started = threading.Barrier(3, timeout=30)  # a worker that is still starting has not yet put the default back

    def network(_):
        started.wait()
        return {"threads": np.array([torch.get_num_threads()])}

    engine = TorchEngine(lambda: network, CPU, cpu_batch_size=1)
    futures = [engine.submit(np.zeros(1, np.uint8)) for _ in range(3)]
    assert {future.result()["threads"] for future in futures} == {1}
    with ThreadPoolExecutor(1) as later:
        assert (torch.get_num_threads(), later.submit(torch.get_num_threads).result()) == (3, 3)


def test_one_engine_serves_two_recognizers_with_no_new_threads(own_xclip, clips, tmp_path, monkeypatch):
    loads, started, load, start = [], [], BackboneExtractor.load_network, threading.Thread.start
    monkeypatch.setattr(BackboneExtractor, "load_network", lambda self: loads.append(1) or load(self))
    first, second = (
        actsure.load(labels=labels, backbone=own_xclip, cache=tmp_path) for labels in (["a", "b"], ["c", "d"])
    )
    first.predict(clips / "red/0.mp4")
    monkeypatch.setattr(threading.Thread, "start", lambda self: started.append(self.name) or start(self))
    assert first.predict(clips / "red/1.mp4").top[0].label in "ab"
    assert second.timeline(clips / "red/2.mp4").duration_seconds == 1
    assert loads == [1]
    assert all("_watch" in name for name in started)  # a decoder's watchdog, which ends with its file


def test_an_engines_threads_end_with_its_last_caller(own_xclip, clips, tmp_path, three_torch_threads):
    before = set(threading.enumerate())
    model = actsure.load(labels=["a", "b"], backbone=own_xclip, cache=tmp_path)
    list(model.predict_many(sorted((clips / "red").iterdir())))
    threads = {thread for thread in set(threading.enumerate()) - before if "tqdm" not in type(thread).__module__}
    assert threads and torch.get_num_threads() == 3
    del model
    gc.collect()
    for thread in threads:
        thread.join(30)
    assert not any(thread.is_alive() for thread in threads)
