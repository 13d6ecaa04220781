"""A detector's best boxes in each frame, and what lies within them. torch loads with the first video."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from actsure.backbones.framing import resize_with_torch
from actsure.core.settings.groups import FeatureSettings
from actsure.engines.base import Engine
from actsure.extractors.base import Arrays, Extractor, Submit, View

if TYPE_CHECKING:
    from torch import Tensor

    from actsure.engines.hardware import Hardware
    from actsure.engines.torch_engine import Network

NODES, BOXES = "regions/nodes", "regions/boxes"
FRAMES, BOXES_A_FRAME = 8, 10
_LONG_SIDE = 512  # at most


class Regions(Extractor):
    """A row is a frame, with its boxes side by side: their features in `NODES`, and their corners in `BOXES`."""

    kind, outputs = "regions", (NODES, BOXES)
    frames, short_side, can_be_averaged = FRAMES, 256, False
    source, revision = "facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"

    @classmethod
    def configure(cls, settings: FeatureSettings) -> dict[str, Any]:
        return {"source": cls.source, "revision": cls.revision}

    @property
    def precision(self) -> str:
        return self._hardware.precision

    @property
    def capacity(self) -> int:
        return self._engine.capacity

    def download(self) -> None:
        from actsure.backbones import hub

        hub.read_config(**self.config)
        hub.weight_files(**self.config)

    def start(self, view: View) -> Submit:
        def submit(window: np.ndarray) -> Callable[[], Arrays]:
            scale = min(self.short_side / min(window.shape[1:3]), _LONG_SIDE / max(window.shape[1:3]))
            height, width = (max(1, round(extent * scale)) for extent in window.shape[1:3])
            return self._engine.submit(resize_with_torch(window, height, width, "bilinear")).result

        return submit

    def _load(self) -> "Network":
        from actsure.backbones.detr import load_detr
        from actsure.engines.fast_linear import speed_up

        detr = load_detr(**self.config).to(self._hardware.device, self._hardware.dtype)
        speed_up(detr, self._hardware)

        def network(pixels: "Tensor") -> Arrays:
            boxes, nodes = zip(*(detr.regions(window, BOXES_A_FRAME) for window in pixels), strict=True)
            return {
                name: np.stack([each.flatten(1).half().cpu().numpy() for each in windows])
                for name, windows in ((NODES, nodes), (BOXES, boxes))
            }

        return network

    @cached_property
    def _hardware(self) -> "Hardware":
        from actsure.engines.hardware import hardware_beside_backbone

        return hardware_beside_backbone(self.run)

    @cached_property
    def _engine(self) -> Engine:
        from actsure.engines.torch_engine import TorchEngine

        key = self.kind, *self.config.values(), self._hardware
        return TorchEngine(self._load, self._hardware, cpu_batch_size=1).shared(key)
