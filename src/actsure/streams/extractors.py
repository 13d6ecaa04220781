"""The streams: flow by place, the subject's track, and an image network's view of the subject."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from actsure.core.settings.groups import FeatureSettings, RunSettings
from actsure.engines.base import Engine
from actsure.engines.onnx_engine import Graphs
from actsure.extractors.base import Arrays, Extractor, Submit, View
from actsure.extractors.windows import Plan, Sliding

if TYPE_CHECKING:
    from concurrent.futures import Future

    from actsure.engines.hardware import Hardware
    from actsure.streams.motion import Step

STREAMS = ("flow", "subject", "image")
STEP_SECONDS = 0.2  # unless the annotations need a shorter one
_FLOW_SECONDS = 0.1  # between the frames that flow compares
_IMAGE_SECONDS, _IMAGE_BATCH = 0.8, 8  # between the pictures that the image network sees
_FLOW_GRIDS, _HEADING_GRIDS = ((1, 1), (2, 2), (3, 4), (6, 8)), ((1, 1), (2, 2), (5, 5))


class Stream(Extractor):
    """Its windows are single steps. OpenCV and torch load with the first video."""

    short_side, has_state = 120, True

    def __init__(
        self, config: Mapping[str, Any], run: RunSettings, weights: Arrays | None = None, graphs: Graphs | None = None
    ) -> None:
        super().__init__(config, run, weights, graphs)
        self.step_seconds = float(config["step_seconds"])
        self.frames = max(1, round(self.step_seconds / _FLOW_SECONDS))

    @classmethod
    def configure(cls, settings: FeatureSettings) -> dict[str, Any]:
        return {"step_seconds": settings.timeline_step_seconds or STEP_SECONDS}

    def plan(self, wanted: Plan) -> Plan:
        return Sliding(window_seconds=self.step_seconds, stride_seconds=self.step_seconds)

    def _follow(self, view: View) -> Callable[[np.ndarray], "Step"]:
        from actsure.streams.motion import Motion

        motion = view.shared.setdefault((Motion, self.step_seconds), Motion(self.step_seconds, view.frame_rate))
        numbers = count()
        return lambda window: motion.step(next(numbers), window)

    def _row(self, *values: np.ndarray) -> Arrays:
        return {name: row.astype(np.float16)[None] for name, row in zip(self.outputs, values, strict=True)}


class FlowStream(Stream):
    """Speed in four directions, over grids from coarse to fine: of the picture, and turned to the subject's heading."""

    kind, outputs = "flow", ("flow/grids", "flow/heading")

    def start(self, view: View) -> Submit:
        from actsure.streams.subject import Heading, pool

        follow, heading = self._follow(view), Heading(self.step_seconds)

        def submit(window: np.ndarray) -> Callable[[], Arrays]:
            step = follow(window)
            maps = (step.directions, _FLOW_GRIDS), (heading.turned(step.directions, step.centre), _HEADING_GRIDS)
            pooled = (np.concatenate([pool(speeds, grid).ravel() for grid in grids]) for speeds, grids in maps)
            return self._row(*map(np.sqrt, pooled)).copy

        return submit


class SubjectStream(Stream):
    kind, outputs = "subject", ("subject/place", "subject/movement")

    def start(self, view: View) -> Submit:
        follow = self._follow(view)
        return lambda window: self._row((step := follow(window)).place, step.movement).copy


class ImageStream(Stream):
    """ResNet-18's second and third stages, pooled over the subject; and the second, pooled by direction of motion."""

    kind, outputs = "image", ("image/texture", "image/parts", "image/moving")
    network = "resnet18"  # its name in an export

    @property
    def precision(self) -> str:
        return f"onnx-{self.graphs.precision(self.network, self.run)}" if self.graphs else self._hardware.precision

    def download(self) -> None:
        if self.graphs:
            return
        from actsure.backbones import hub, resnet18

        hub.weight_files(resnet18.SOURCE, resnet18.REVISION)

    def start(self, view: View) -> Submit:
        from actsure.streams.subject import pool

        follow, numbers, period = self._follow(view), count(), math.ceil(round(_IMAGE_SECONDS / self.step_seconds, 6))
        batch = _Pictures(self._engine)

        def submit(window: np.ndarray) -> Callable[[], Arrays]:
            nonlocal batch
            step = follow(window)
            if next(numbers) % period == 0:
                batch = batch.add(step.picture)
            own, place = batch, len(batch.pictures) - 1
            fine, coarse = ([math.ceil(extent / stride) for extent in step.picture.shape[:2]] for stride in (8, 16))
            weights = pool(step.subject, fine), pool(step.subject, coarse), pool(step.directions, fine)

            def arrays() -> Arrays:
                maps = [own.start().result()[name][place] for name in ("stage2", "stage3", "stage2")]
                return self._row(*(np.sqrt(_weighted_mean(*pair)) for pair in zip(maps, weights, strict=True)))

            return arrays

        return submit

    @cached_property
    def _hardware(self) -> "Hardware":
        from actsure.engines.hardware import hardware_beside_backbone

        return hardware_beside_backbone(self.run)

    @cached_property
    def _engine(self) -> Engine:
        if self.graphs:
            return self.graphs.engine(self.network, self.run, partial(self.graphs.load, self.network, self.run))
        from actsure.backbones.resnet18 import load_early_stages
        from actsure.engines.torch_engine import TorchEngine

        hardware = self._hardware
        return TorchEngine(lambda: load_early_stages(hardware), hardware, cpu_batch_size=1).shared(
            (self.kind, hardware)
        )


class _Pictures:
    """Pictures that go through the network together, at half the cost. They go at once if a row is asked for."""

    def __init__(self, engine: Engine) -> None:
        self.pictures: list[np.ndarray] = []
        self._engine = engine
        self._future: Future[Arrays] | None = None

    def add(self, picture: np.ndarray) -> "_Pictures":
        """Gives the batch that took it."""
        batch = _Pictures(self._engine) if self._future else self
        batch.pictures.append(picture)
        if len(batch.pictures) == _IMAGE_BATCH:
            batch.start()
        return batch

    def start(self) -> "Future[Arrays]":
        self._future = self._future or self._engine.submit(np.stack(self.pictures))
        return self._future


def _weighted_mean(maps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean over the picture of each channel of `weights` times each channel of `maps`."""
    cells = maps.shape[0] * maps.shape[1]
    return (weights.reshape(cells, -1).T @ maps.reshape(cells, -1)).ravel() / cells
