"""A backbone's features of each window, and of a close view of what moves in it. torch loads with the first video."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from actsure.backbones.framing import MAX_ZOOM, resize_with_pillow, resize_with_torch, views
from actsure.backbones.spec import OWN, BackboneSpec
from actsure.core.errors import ActsureError
from actsure.core.files import arrays_hash
from actsure.core.settings.groups import FeatureSettings, FramingSettings, RunSettings
from actsure.engines.base import Engine
from actsure.engines.onnx_engine import Graph, Graphs
from actsure.extractors.base import CUTS, FAULTS, Arrays, Extractor, Submit, View

if TYPE_CHECKING:
    from actsure.engines.hardware import Hardware
    from actsure.engines.torch_engine import Network


_CUT_RATIO = 2.0


class BackboneExtractor(Extractor):
    """Its `weights`, if it has any, are those of a fine-tuned backbone."""

    kind = "backbone"
    network_outputs: tuple[str, ...] = ("frames",)
    keeps_answers_in_int8 = False

    def __init__(
        self, config: Mapping[str, Any], run: RunSettings, weights: Arrays | None = None, graphs: Graphs | None = None
    ) -> None:
        super().__init__(config, run, weights, graphs)
        self.spec, self._framing = BackboneSpec(**config["backbone"]), FramingSettings(**config["framing"])
        self.frames, self.short_side = self.spec.frames, self.spec.short_side
        self.zoom = MAX_ZOOM if self._framing.focus else 1.0
        self._views = ("", "close/") if self._framing.focus else ("",)
        self.outputs = tuple(
            f"{self.spec.family}/{view}{name}" for view in self._views for name in self.network_outputs
        )
        if graphs:
            self.is_costly = False  # it downloads nothing, and the estimate of time is torch's
        elif (run.device, run.precision) != ("auto", "auto"):
            _ = self.hardware  # a choice that this machine lacks is refused before any work

    @classmethod
    def configure(cls, settings: FeatureSettings) -> dict[str, Any]:
        from actsure.backbones.find import find_backbone

        return {
            "backbone": find_backbone(settings).model_dump(mode="json"),
            "framing": settings.only(FramingSettings).model_dump(mode="json"),
        }

    @cached_property
    def hardware(self) -> "Hardware":
        from actsure.engines.hardware import choose_hardware

        if self.run.cluster:  # the device and the precision are its workers', which this machine may lack
            with suppress(ActsureError):
                return choose_hardware(self.run, int8=self.keeps_answers_in_int8)
        return choose_hardware(RunSettings() if self.run.cluster else self.run, int8=self.keeps_answers_in_int8)

    @property
    def precision(self) -> str:
        return f"onnx-{self.graphs.precision(self.spec.family, self.run)}" if self.graphs else self.hardware.precision

    @property
    def capacity(self) -> int:
        return self._engine.capacity

    def download(self) -> None:
        if self.spec.weights == "hub" and not (self.weights or self.graphs):
            from actsure.backbones import hub

            hub.weight_files(self.spec.source, self.spec.revision)

    def start(self, view: View) -> Submit:
        is_region = view.is_region
        self._engine.start_loading()

        def submit(window: np.ndarray) -> Callable[[], Arrays]:
            shown, faults = views(
                window,
                self._framing,
                self.short_side,
                self.spec.crop_size,
                is_region=is_region,
                preprocessing=self.spec.preprocessing,
                resize=resize_with_pillow if self.graphs else resize_with_torch,
            )
            futures = [self._engine.submit(each) for each in shown]
            return lambda: self._join_views([future.result() for future in futures]) | {"faults": faults}

        return submit

    def finish(self, stored: Arrays, labels: tuple[str, ...]) -> Arrays:
        arrays = [stored[view + name] for view in self._views for name in self.network_outputs]
        features = dict(zip(self.outputs, arrays, strict=True))
        return features | {FAULTS: stored["faults"][:, None], CUTS: find_cuts(stored["frames"])[:, None, None]}

    def load_network(self) -> Graph:
        backbone = self.graphs.load(self.spec.family, self.run) if self.graphs else self._load_with_torch()
        return lambda pixels: {
            name: x if name == "frames" else x.astype(np.float16) for name, x in backbone(pixels).items()
        }

    def _load_with_torch(self) -> "Network":
        import torch

        from actsure.backbones.build import build_backbone
        from actsure.engines.fast_linear import speed_up

        state = {name: torch.tensor(array) for name, array in self.weights.items()}
        backbone = build_backbone(self.spec, state or None).for_inference()
        backbone.to(self.hardware.device, self.hardware.dtype)
        if self.spec.family != OWN:  # unknown code may read the weights that this packs away
            speed_up(backbone, self.hardware)

        return lambda pixels: {name: x.float().cpu().numpy() for name, x in backbone(pixels).items() if name != "maps"}

    @cached_property
    def _engine(self) -> Engine:
        if self.graphs:
            return self.graphs.engine(self.spec.family, self.run, self.load_network)
        from actsure.engines.torch_engine import TorchEngine

        key = self.kind, self.spec.model_dump_json(), arrays_hash(self.weights), self.hardware
        return TorchEngine(self.load_network, self.hardware).shared(key)

    def _join_views(self, seen: list[Arrays]) -> Arrays:
        """The crops are averaged. A window with no close view of its own is its own close view."""
        crops = self._framing.test_crops
        whole = {name: np.mean([view[name] for view in seen[:crops]], axis=0) for name in seen[0]}
        close = seen[-1] if len(seen) > crops else whole
        return whole | {f"close/{name}": close[name] for name in self.network_outputs if self._framing.focus}


def find_cuts(frames: np.ndarray) -> np.ndarray:
    """Where features, (windows, steps, width), jump far more than usual, as a share of each window; else NaN."""
    if frames.shape[1] < 4:
        return np.full(len(frames), np.nan)
    jumps = np.linalg.norm(np.diff(frames, axis=1), axis=2)
    is_cut = jumps.max(axis=1) > _CUT_RATIO * np.median(jumps, axis=1)
    return np.where(is_cut, (jumps.argmax(axis=1) + 1) / frames.shape[1], np.nan)


class VJepa2Extractor(BackboneExtractor):
    """`moving` pools the patches where the picture moves."""

    kind = "vjepa2"
    network_outputs = ("frames", "moving")
    keeps_answers_in_int8 = is_costly = True
