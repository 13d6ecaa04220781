"""CUDA, MPS and Windows, through mocks."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from actsure import ActsureError
from actsure.backbones.extractors.names import NameEmbeddings
from actsure.backbones.extractors.plain import BackboneExtractor
from actsure.backbones.extractors.xclip_names import NameScorer
from actsure.core.settings.groups import KernelOptions, RunSettings
from actsure.engines.hardware import Hardware, choose_hardware, training_device
from actsure.engines.torch_engine import TorchEngine
from actsure.extractors.base import View
from actsure.features.choice import build_extractor
from actsure.methods.optimising import memory_reported

OUT_OF_MEMORY = [
    RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 9663676416 bytes."),
    RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9663676416 bytes."),
    RuntimeError("Invalid buffer size: 14.31 GB"),
    RuntimeError("MPS backend out of memory (MPS allocated: 8.9 GB, other allocations: 1 GB, max allowed: 9.07 GB)."),
    OSError("[WinError 1455] The paging file is too small for this operation to complete"),
    MemoryError(),
]


@pytest.fixture
def card(monkeypatch):
    """A card that torch counts, and whose operations raise `fault`."""

    def plug_in(fault=None):
        def ones(*size, device):
            assert device.startswith("cuda")
            if fault:
                raise fault
            return torch.zeros(*size)

        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
        monkeypatch.setattr(torch, "ones", ones)

    return plug_in


@pytest.mark.parametrize(
    "cause", ["The NVIDIA driver on your system is too old", "CUDA error: no kernel image is available"]
)
def test_auto_leaves_a_card_that_torch_cannot_use_and_says_so_once(card, caplog, cause):
    card(RuntimeError(f"{cause}\nand a page of hints"))
    with caplog.at_level(logging.WARNING):
        assert choose_hardware(RunSettings()).device.type == training_device("auto").type == "cpu"
    [message] = caplog.messages
    assert cause in message and "CPU is used" in message and "hints" not in message
    with pytest.raises(ActsureError, match=f"{cause}.*--device cpu"):
        choose_hardware(RunSettings(device="cuda"))


def test_auto_takes_a_card_that_works(card, caplog):
    card()
    assert choose_hardware(RunSettings()) == Hardware(torch.device("cuda"), "float16")
    assert not caplog.messages


def test_mps_is_entered_by_one_thread_at_a_time(monkeypatch, tiny_xclip, tmp_path):
    inside, crowds = [], []

    def on_device(*_):
        inside.append(None)
        time.sleep(0.01)  # lets the other threads try
        crowds.append(len(inside))
        inside.pop()
        return torch.ones(4, 2)

    def video_tower(pixels):
        on_device()
        return {name: np.ones((len(pixels), 1, 2)) for name in ("frames", "moving", "patches")}

    mps = Hardware(torch.device("mps"), "float16")
    monkeypatch.setattr("actsure.engines.hardware.choose_hardware", lambda *_, **__: mps)
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, *_, **__: tensor)
    monkeypatch.setattr(BackboneExtractor, "load_network", lambda _: video_tower)
    monkeypatch.setattr(NameScorer, "_matcher", staticmethod(on_device))
    monkeypatch.setattr(NameEmbeddings, "of", lambda *_: on_device().numpy())
    extractor = build_extractor(tiny_xclip, KernelOptions(backbone=tiny_xclip, cache=tmp_path))

    def read(index):
        arrays = extractor.start(View(25, False))(np.zeros((4, 32, 32, 3), np.uint8))()
        stored = {name: array[None] for name, array in arrays.items()} | {"kinetics": np.ones((1, 1, 400))}
        extractor.finish(stored, (str(index),))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read, range(4)))
    # Each of four callers enters four times for its names. Each batch, of which there are one to four, enters thrice.
    assert len(crowds) >= 19 and set(crowds) == {1}


@pytest.mark.parametrize("error", OUT_OF_MEMORY, ids=repr)
def test_out_of_memory_in_any_words_halves_the_batch_or_names_the_remedy(error):
    def network(pixels):
        if len(pixels) > 1:
            raise error
        return {"same": pixels.numpy()}

    engine = TorchEngine(lambda: network, Hardware(torch.device("cpu"), "float32"), cpu_batch_size=4)
    assert engine._run_what_fits(list(np.arange(4, dtype=np.uint8))) == [{"same": number} for number in range(4)]
    with pytest.raises(ActsureError, match=r"ran out of memory\. Lower it"), memory_reported("Lower it."):
        raise error


def test_other_faults_are_not_blamed_on_memory():
    with pytest.raises(RuntimeError, match="illegal"), memory_reported("Lower it."):
        raise RuntimeError("CUDA error: an illegal memory access was encountered")
