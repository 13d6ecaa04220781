"""Running a network with torch."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from actsure.engines.base import Arrays, Engine
from actsure.engines.hardware import Hardware, is_out_of_memory, use_one_thread

# From uint8 windows on the device, (batch, frames, height, width, channels), to arrays with a row for each.
Network = Callable[[Tensor], Arrays]


class TorchEngine(Engine):
    def __init__(self, load: Callable[[], Network], hardware: Hardware, cpu_batch_size: int = 2) -> None:
        self._hardware, threads = hardware, torch.get_num_threads()
        workers, batch_size = (threads, cpu_batch_size) if hardware.device.type == "cpu" else (1, 32)

        def load_on_all_cores() -> Network:
            """The other workers are waiting for it."""
            torch.set_num_threads(threads)
            try:
                return load()
            finally:
                use_one_thread(threads)

        super().__init__(load_on_all_cores, workers, batch_size, partial(use_one_thread, threads))

    @torch.inference_mode()
    def _loaded(self) -> Network:
        with self._hardware.in_use():
            return super()._loaded()

    @torch.inference_mode()
    def _forward(self, windows: Sequence[np.ndarray]) -> Arrays:
        device = self._hardware.device
        with self._hardware.in_use():
            network = self._loaded()
            pixels = torch.empty((len(windows), *windows[0].shape), dtype=torch.uint8, pin_memory=device.type == "cuda")
            np.stack(windows, out=pixels.numpy())
            return network(pixels.to(device, non_blocking=pixels.is_pinned()))

    def _is_out_of_memory(self, error: Exception) -> bool:
        return is_out_of_memory(error)
