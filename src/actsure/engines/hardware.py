"""Choosing the device and the precision, and keeping within what a device allows."""

import logging
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch

from actsure.core.errors import ActsureError
from actsure.core.settings.groups import RunSettings
from actsure.core.store import Store
from actsure.engines import fast_linear

# Only CUDA's allocator has an error class for running out of memory. The others' words, in lower case:
_OUT_OF_MEMORY = (
    "out of memory",  # CUDA, MPS
    "allocate memory",  # the CPU's allocator on Linux and macOS
    "not enough memory",  # the same on Windows
    "paging file is too small",  # Windows
    "invalid buffer size",  # MPS, for a tensor larger than its largest buffer
    "bad_alloc",  # C++
    "bad allocation",  # C++ on Windows
    "_status_alloc_failed",  # cuBLAS, cuDNN
)
_MPS_LOCK = threading.RLock()
_INT8_GAIN = 1.25  # below this, rounding is not worth its small error

# A forked child has none of torch's OpenMP threads, and would wait for them for ever. Its DataLoader does the same.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str

    @property
    def dtype(self) -> torch.dtype:
        """Of all but the products of int8."""
        return torch.float32 if self.precision == "int8" else getattr(torch, self.precision)

    @property
    def has_onednn(self) -> bool:
        return self.device.type == "cpu" and _processor_has("avx2")

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """MPS allows one thread at a time. Hold this around all work on the device, and take it before other locks."""
        with _MPS_LOCK if self.device.type == "mps" else nullcontext():
            yield


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError | OSError) and any(words in str(error).lower() for words in _OUT_OF_MEMORY)


def choose_hardware(settings: RunSettings, *, int8: bool = False) -> Hardware:
    """`int8`: whether the work at hand keeps its answers in it."""
    device = _device(settings.device)
    precisions = _precisions(device)
    if not int8 and "int8" in precisions:
        precisions.remove("int8")
        if settings.precision == "int8":
            raise ActsureError(
                f"int8 is only for a frozen xclip or vjepa2. Choose --precision from: auto, {', '.join(precisions)}."
            )
    if settings.precision == "auto":
        return Hardware(device, "int8" if "int8" in precisions and _int8_pays(settings.cache) else precisions[0])
    if settings.precision not in precisions:
        raise ActsureError(
            f"The device {device} has no native {settings.precision}. "
            f"Choose --precision from: auto, {', '.join(precisions)}."
        )
    return Hardware(device, settings.precision)


def hardware_beside_backbone(run: RunSettings) -> Hardware:
    """For a further network. int8 is for the backbone alone, and a cluster's workers choose for themselves."""
    run = run.model_copy(update={"precision": "auto"}) if run.precision == "int8" else run
    return choose_hardware(RunSettings() if run.cluster else run)


def _device(name: str) -> torch.device:
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present += ["cuda"] * bool(present) + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if name == "auto":
        if "cuda" not in present:
            return torch.device(present[0])
        if fault := _cuda_fault("cuda"):
            _warn_once(f"{fault} The CPU is used instead.")
        return torch.device("cpu" if fault else "cuda")
    if name not in present:
        raise ActsureError(f"This machine has no device {name!r}. Choose --device from: auto, {', '.join(present)}.")
    if name.startswith("cuda") and (fault := _cuda_fault(name)):
        raise ActsureError(f"{fault} Or use --device cpu.")
    return torch.device(name)


def _cuda_fault(name: str) -> str | None:
    """torch also counts a card that it cannot run on, as when the driver or the card is too old for its build."""
    if name == "cuda" and (rank := os.environ.get("LOCAL_RANK")):  # under torchrun, each process has its own card
        name = f"cuda:{int(rank) % torch.cuda.device_count()}"
    try:
        torch.ones(2, device=name).sum().item()
    except Exception as error:  # starting CUDA raises AssertionError and DeferredCudaCallError too
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        remedy = "Free its memory" if is_out_of_memory(error) else "Update the driver, or install a torch built for it"
        return f"torch cannot use the card {name}: {cause}. {remedy}."
    return None


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning("%s", message)


def _precisions(device: torch.device) -> list[str]:
    """What the device computes natively. `auto` takes the first, unless int8 pays."""
    if device.type == "cuda":
        return ["float16", *["bfloat16"] * torch.cuda.is_bf16_supported(including_emulation=False), "float32"]
    if device.type == "mps":
        return ["float16", "float32"]
    # Ask the processor: torch also offers an emulated bfloat16, which is three times slower than float32.
    has_bfloat16 = _processor_has("avx512_bf16") or _processor_has("amx_bf16")
    return [*["bfloat16"] * has_bfloat16, "float32", *["int8"] * _processor_has("avx2")]


def _int8_pays(folder: Path | None) -> bool:
    """With AVX2 alone, it is twice as fast on some processors and no faster on others, so it is tried.

    The outcome is stored: were it to differ between runs, they could not share features.
    """
    if fast_linear.uses_vnni():
        return True
    processor = repr([sorted(torch.cpu.get_capabilities().items()), torch.__version__])
    return bool(Store(folder).remembered("int8_gain", processor, lambda: np.array(_int8_gain())) >= _INT8_GAIN)


@cache
def _int8_gain() -> float:
    with ThreadPoolExecutor(1, initializer=use_one_thread, initargs=(torch.get_num_threads(),)) as thread:
        return thread.submit(fast_linear.int8_gain).result()


def use_one_thread(usual: int) -> None:
    """For this thread alone: torch also makes it the default of later threads, so another one sets that back."""
    torch.get_num_threads()  # or this thread would take up the default at its first operation
    torch.set_num_threads(1)
    restoring = threading.Thread(target=torch.set_num_threads, args=[usual])
    restoring.start()
    restoring.join()


def _processor_has(feature: str) -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get(feature))


def training_device(name: str) -> torch.device:
    """Where networks on frozen features train. Some keep float64, which MPS lacks."""
    device = _device(name)
    return device if device.type == "cuda" else torch.device("cpu")
