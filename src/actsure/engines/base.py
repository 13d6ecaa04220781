"""Running one network for every caller in the process."""

import os
import queue
import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from weakref import WeakValueDictionary

import numpy as np

from actsure.core.errors import ActsureError

Arrays = dict[str, np.ndarray]

_engines: "WeakValueDictionary[Hashable, Engine]" = WeakValueDictionary()


def count_cores() -> int:
    """Those that this process may use."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(limit), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Engine:
    """Worker threads that each take the windows that are waiting, up to a batch. The first one loads the network.

    On a CPU there is a worker to a core, each with one thread. Unlike one network spread over all cores,
    none of them waits at a barrier while a decoder has its core.
    """

    def __init__(
        self,
        load: Callable[[], Callable[..., Arrays]],
        workers: int,
        batch_size: int,
        prepare_worker: Callable[[], None] | None = None,
    ) -> None:
        self._load, self._workers, self._batch_size, self._prepare_worker = load, workers, batch_size, prepare_worker
        self.capacity = 2 * workers * batch_size  # windows that may wait
        self._network: Callable[..., Arrays] | None = None
        self._early_load: Future[object] | None = None
        self._start()

    def shared(self, key: Hashable) -> "Engine":
        """The one engine for the network that `key` names: this, unless a caller still holds an earlier one."""
        return _engines.setdefault(key, self)

    def start_loading(self) -> None:
        """While the first window is decoded. If that fails, the window's worker tries again, and tells why."""
        self._early_load = self._early_load or self._pool.submit(self._loaded)

    def submit(self, window: np.ndarray) -> Future[Arrays]:
        """Blocks while the workers are behind, so that decoded frames do not pile up."""
        self._room.acquire()
        future: Future[Arrays] = Future()
        self._waiting.put((window, future))
        self._pool.submit(self._work)
        return future

    def _start(self) -> None:
        self._loading, self._room = threading.Lock(), threading.Semaphore(self.capacity)
        self._waiting: queue.SimpleQueue[tuple[np.ndarray, Future[Arrays]]] = queue.SimpleQueue()
        self._pool = ThreadPoolExecutor(self._workers, "engine", self._prepare_worker)

    def _work(self) -> None:
        batch: list[tuple[np.ndarray, Future[Arrays]]] = []
        with suppress(queue.Empty):
            while len(batch) < self._batch_size:
                batch.append(self._waiting.get_nowait())
        try:
            outputs = self._run_what_fits([window for window, _ in batch])
            for (_, future), arrays in zip(batch, outputs, strict=True):
                future.set_result(arrays)
        except BaseException as error:
            for _, future in batch:
                future.set_exception(error)
        if batch:
            self._room.release(len(batch))

    def _run_what_fits(self, windows: Sequence[np.ndarray]) -> list[Arrays]:
        """A batch that does not fit on the device is halved, and so are all later ones."""
        outputs: list[Arrays] = []
        while batch := windows[len(outputs) : len(outputs) + self._batch_size]:
            batch = [*next(groupby(batch, np.shape))[1]]  # videos differ in shape
            try:
                outputs += self._run(batch)
            except Exception as error:
                if not self._is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise ActsureError(
                        "One window does not fit in memory. Close other programs or, on a GPU, use --device cpu."
                    ) from None
                self._batch_size = len(batch) // 2
        return outputs

    def _loaded(self) -> Callable[..., Arrays]:
        with self._loading:
            self._network = self._network or self._load()
            return self._network

    def _run(self, windows: Sequence[np.ndarray]) -> list[Arrays]:
        outputs = self._forward(windows)
        return [{name: array[row] for name, array in outputs.items()} for row in range(len(windows))]

    def _forward(self, windows: Sequence[np.ndarray]) -> Arrays:
        """Arrays with a row for each window."""
        return self._loaded()(np.stack(windows))

    def _is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, MemoryError)


def _restart_engines() -> None:
    """A forked child has none of their threads."""
    for engine in _engines.values():
        engine._start()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_engines)
