"""Batches of augmented clips. Each is a pure function of the seed, the epoch and its place, so a run can resume."""

import logging
import math
import os
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from actsure.backbones.spec import BackboneSpec
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.settings.networks import NeuralOptions
from actsure.extractors.windows import strided_seconds
from actsure.features.inputs import open_frames
from actsure.methods.papers.finetune.augmentation import augment
from actsure.video.source import read_windows

_BATCHES_AHEAD = 2
_MAX_STAND_INS = 20
_MAX_CORES = 16

log = logging.getLogger(__name__)


def random_seconds(
    duration_seconds: float, frame_rate: float, frames: int, settings: NeuralOptions, rng: np.random.Generator
) -> np.ndarray:
    """The times of one training window, (1, frames)."""
    if settings.frame_stride:
        spare = max(0, round(duration_seconds * frame_rate) - frames * settings.frame_stride)
        start = rng.integers(spare + 1, size=1)
        return strided_seconds(start, frames, settings.frame_stride, frame_rate, duration_seconds)
    length = min(settings.window_seconds, duration_seconds)
    return rng.uniform(0, duration_seconds - length) + (np.arange(frames) + rng.random((1, frames))) * length / frames


def epoch_order(count: int, batch_size: int, processes: int, seed: int, epoch: int) -> np.ndarray:
    """Every video once, as (steps, processes, batch_size). The first ones come again to fill the last batch."""
    steps = math.ceil(count / (processes * batch_size))
    return np.resize(np.random.default_rng([seed, epoch]).permutation(count), (steps, processes, batch_size))


class Clips:
    def __init__(
        self, videos: Sequence[Recording], spec: BackboneSpec, settings: NeuralOptions, rank: int, processes: int
    ) -> None:
        self._videos, self._spec, self._settings = videos, spec, settings
        self._rank, self._processes = rank, processes
        self.steps = len(self._order(0))  # in an epoch
        self._named: set[str] = set()

    def batches(self, first_epoch: int) -> Generator[tuple[Tensor, list[int]], None, None]:
        """This process's pixels, and which videos they show, to the end of training. Threads decode ahead."""
        torch_threads = torch.get_num_threads()
        cores = max(1, min(_MAX_CORES, (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))))
        pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
        waiting: deque[list[Future[tuple[Tensor, int, list[VideoError]]]]] = deque()
        rank = self._rank
        try:
            for epoch in range(first_epoch, self._settings.epochs):
                for step, batch in enumerate(self._order(epoch)[:, rank].tolist()):
                    places = ([self._settings.seed, epoch, step, rank, 1 + slot] for slot in range(len(batch)))
                    waiting.append([pool.submit(self._clip, *job) for job in zip(batch, places, strict=True)])
                    if len(waiting) > _BATCHES_AHEAD:
                        yield self._collect(waiting.popleft())
            while waiting:
                yield self._collect(waiting.popleft())
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(torch_threads)

    def _order(self, epoch: int) -> np.ndarray:
        settings = self._settings
        return epoch_order(len(self._videos), settings.batch_size, self._processes, settings.seed, epoch)

    def _collect(self, batch: Sequence[Future[tuple[Tensor, int, list[VideoError]]]]) -> tuple[Tensor, list[int]]:
        clips, indices, failures = zip(*(future.result() for future in batch), strict=True)
        for error in (error for errors in failures for error in errors):
            if error.video not in self._named:
                self._named.add(error.video)
                log.error("%s. Other videos take its place in training.", str(error).rstrip("."))
        return torch.stack(clips), list(indices)

    def _clip(self, wanted: int, place: list[int]) -> tuple[Tensor, int, list[VideoError]]:
        """A video that fails gives way to a random one, so that the batch stays full."""
        rng, count = np.random.default_rng(place), len(self._videos)
        failures = []
        for index in [wanted, *rng.choice(count, min(count, _MAX_STAND_INS), replace=False).tolist()]:
            try:
                with open_frames(self._videos[index]) as video:
                    seconds = random_seconds(
                        video.duration_seconds, video.frame_rate, self._spec.frames, self._settings, rng
                    )
                    [(_, _, frames)] = read_windows(video, [(seconds, self._spec.short_side)])
            except VideoError as error:
                failures.append(error)
                continue
            size = self._settings.train_crop_size or self._spec.crop_size
            return augment(frames, size, self._settings, rng), index, failures
        raise ActsureError(
            f"Training stopped, as one video after another cannot be read. {str(failures[0]).rstrip('.')}. "
            "Put the videos back, and run the same command again."
        )
