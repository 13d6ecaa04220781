"""Extracting on Ray Data: each worker holds the extractors, and the caller alone writes what comes back."""

import logging
import os
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout, suppress
from typing import Any

import numpy as np

from actsure.backbones.framing import Box
from actsure.core.errors import ActsureError, VideoError, missing_extra
from actsure.core.progress import track
from actsure.core.recording import Recording
from actsure.core.settings.groups import RunSettings
from actsure.core.store import Key, Store
from actsure.extractors.base import Arrays, Extractor
from actsure.extractors.windows import Sliding
from actsure.features.extraction import Request, Turns, extract, map_videos
from actsure.features.following import Arena
from actsure.features.inputs import FileCopy, Frames, content_finder
from actsure.io.sequences import is_sequence

LOCAL = "local"
# Clips in a task: what a killed worker's successor does again. A recording is a task of its own.
_CPU_TASK, _GPU_TASK = 4, 128
# Ray's default for both is no bound, so a video that kills its worker would be tried for ever.
_TASK_RETRIES, _WORKER_RESTARTS = 3, 20

# For each chunk of a video, each extractor's arrays, arena after arena.
Extracted = list[list[Arrays]]


class _Worker:
    def __init__(self, extractors: Sequence[Extractor], runs: Sequence[RunSettings], request: Request) -> None:
        self._arguments, self._request = [*zip(extractors, runs, strict=True)], request
        self._extractors: list[Extractor] = []

    def __call__(self, batch: dict[str, np.ndarray]) -> dict[str, Any]:
        """A user's fault comes back as a result, since Ray would wrap it in tracebacks."""
        results: list[object]
        try:
            self._extractors = self._extractors or [each.on(run) for each, run in self._arguments]
            capacity = max(extractor.capacity for extractor in self._extractors)
            results = list(map_videos(self._read, map(pickle.loads, batch["video"]), capacity))
        except ActsureError as error:
            results = [error] * len(batch["id"])
        return {"id": batch["id"], "result": np.array([pickle.dumps(result) for result in results], dtype=object)}

    def _read(self, video: tuple[Recording, Sequence[Box | None]], turns: Turns) -> Extracted | VideoError:
        recording, arenas = video
        wanted = [(extractor, arena) for arena in arenas for extractor in self._extractors]
        try:
            return list(extract(recording, wanted, self._request, turns))
        except VideoError as error:
            return error


class Cluster:
    """Workers use GPUs if the cluster has any, and else this machine's precision."""

    def __init__(self, extractors: Sequence[Extractor], run: RunSettings, store: Store) -> None:
        assert run.cluster
        self._ray, self._store = _connect(run.cluster), store
        resources = self._ray.cluster_resources()
        self._gpus = 0 if run.device == "cpu" else int(resources.get("GPU", 0))
        self._cpus = max(1, int(resources.get("CPU", 0)))
        if self._gpus:
            self.precisions: list[str] = ["float16" if run.precision == "auto" else run.precision] * len(extractors)
        elif run.device in ("auto", "cpu"):
            here = RunSettings(device="cpu", precision=run.precision, cache=run.cache)
            self.precisions = [extractor.on(here).precision for extractor in extractors]
        else:
            raise ActsureError(f"The cluster has no device {run.device!r}. Choose --device from: auto, cpu.")
        theirs = {"device": "cuda" if self._gpus else "cpu", "cache": run.cache}
        runs = [RunSettings.model_validate(theirs | {"precision": precision}) for precision in self.precisions]
        self._arguments = [extractor.on(RunSettings()) for extractor in extractors], runs

    def fetch(
        self,
        videos: Sequence[Recording],
        arenas: Sequence[Arena | None],
        request: Request,
        keys_of: Callable[[Recording, Any, Arena | None, Request, Any], list[Key]],
    ) -> dict[int, list[Key] | VideoError]:
        """Fill the store. Gives the keys of the videos that it then holds, or their errors, by their places."""
        found: dict[int, list[Key]] = {}
        wanted: dict[str | None, list[int]] = {}  # copies and arenas of a video are computed at once
        paths: dict[int, Recording] = {}
        content_of = content_finder()
        for index, video in enumerate(track(videos, "Listing")):
            if not isinstance(video, Frames | FileCopy) and not is_sequence(video.video):  # workers cannot see those
                with suppress(VideoError):  # it is told when the video is read
                    keys = found[index] = keys_of(video, content_of(video), arenas[index], request, self.precisions)
                    if not all(map(self._is_whole, keys)):
                        wanted.setdefault(keys[0].content, []).append(index)
                        paths[index] = Recording(video.video.absolute(), frame_rate=video.frame_rate)
        failed: dict[int, VideoError] = {}
        keys_by_arena = {own[0]: {arenas[index]: found[index] for index in own} for own in wanted.values()}
        tasks = [{"id": index, "video": pickle.dumps((paths[index], [*own]))} for index, own in keys_by_arena.items()]
        for index, result in track(self._compute(tasks, request), "On the cluster", total=len(tasks)):
            if isinstance(result, VideoError):
                failed |= dict.fromkeys(wanted[found[index][0].content], result)
                continue
            keys = [key for own in keys_by_arena[index].values() for key in own]
            for chunk, entries in enumerate(result):
                for key, arrays in zip(keys, entries, strict=True):
                    self._store.put(key, chunk, arrays)
        return {index: keys for index, keys in found.items() if all(map(self._store.holds, keys))} | failed

    def _is_whole(self, key: Key) -> bool:
        chunk = 0
        while (arrays := self._store.get(key, chunk)) and not arrays["last"]:
            chunk += 1
        return arrays is not None

    def _compute(self, rows: list[dict[str, Any]], request: Request) -> Iterator[tuple[int, Extracted | VideoError]]:
        """Each video once, in any order. Every worker must find it at the same absolute path."""
        if not rows:
            return
        ray, size = self._ray, 1 if type(request.plan) is Sliding else _GPU_TASK if self._gpus else _CPU_TASK
        tasks, cores = -(-len(rows) // size), max(1, min(8, self._cpus // self._gpus - 1)) if self._gpus else 1
        # Ray 2.64 is to drop the only arguments that bound retries, so pyproject.toml stops before it.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated", module=__name__)
        results = ray.data.from_items(rows, override_num_blocks=tasks).map_batches(
            _Worker,
            fn_constructor_args=(*self._arguments, request),
            batch_size=None,
            compute=ray.data.ActorPoolStrategy(min_size=1, max_size=min(self._gpus or self._cpus, tasks)),
            num_cpus=cores,
            num_gpus=min(self._gpus, 1),
            max_task_retries=_TASK_RETRIES,
            max_restarts=_WORKER_RESTARTS,
        )
        with redirect_stdout(sys.stderr):  # Ray prints its news among the results
            for row in self._rows(results):
                result = pickle.loads(row["result"])
                if isinstance(result, ActsureError) and not isinstance(result, VideoError):
                    raise ActsureError(f"On a worker of the cluster: {result}")
                yield int(row["id"]), result

    def _rows(self, results: Any) -> Iterator[dict[str, Any]]:
        errors = self._ray.exceptions
        try:
            yield from results.iter_rows()
        except (errors.RayActorError, errors.WorkerCrashedError, errors.OutOfMemoryError) as error:
            raise ActsureError(
                f"The cluster's workers keep dying ({type(error).__name__}), perhaps for lack of memory. "
                "Finished videos are in the cache. Give the workers more memory, or leave the setting cluster out."
            ) from error


def _connect(address: str) -> Any:
    if address == LOCAL:  # for the processes that Ray starts
        os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")
    try:
        import ray.data
    except ImportError:
        raise missing_extra("The setting cluster", "ray") from None
    quiet = {"log_to_driver": False, "logging_level": logging.ERROR}
    if ray.is_initialized():
        return ray
    if address == LOCAL:
        _start_local(ray, quiet)
    else:
        try:
            ray.init(address, **quiet)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise ActsureError(f"No Ray cluster answers at {address}: {error} Give HOST:PORT, or {LOCAL}.") from None
    ray.data.DataContext.get_current().enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    return ray


def _start_local(ray: Any, options: dict[str, Any]) -> None:
    """Ray's API server asks cloud metadata services where it is, even with no dashboard and no usage reports.

    Ray has no switch for that, so the server is not started. If Ray renames the method, this fails before Ray starts.
    """
    # Ray read the variable when it was first imported, and would swap 127.0.0.1 for the machine's outer address.
    ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
    node = ray._private.node.Node
    start_api_server, node.start_api_server = node.start_api_server, lambda *_, **__: None
    try:
        ray.init(LOCAL, include_dashboard=False, _node_ip_address="127.0.0.1", **options)
    finally:
        node.start_api_server = start_api_server
