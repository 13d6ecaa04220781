"""X-CLIP as it was published, whose video tower still fits its text tower, so that it also scores action names."""

from functools import cached_property
from typing import TYPE_CHECKING

from actsure.backbones.extractors.exported_names import ExportedNameScorer
from actsure.backbones.extractors.names import kinetics_names
from actsure.backbones.extractors.plain import BackboneExtractor
from actsure.core.store import Store
from actsure.engines.onnx_engine import Graph
from actsure.extractors.base import LABELS, RIVALS, Arrays

if TYPE_CHECKING:
    from actsure.backbones.extractors.xclip_names import NameScorer


class XClipExtractor(BackboneExtractor):
    """`moving` pools the patches where the picture moves, and `kinetics` holds the logits of Kinetics' 400 names."""

    kind = "xclip"
    network_outputs = ("frames", "moving", "kinetics")
    text_outputs, keeps_answers_in_int8 = (LABELS, RIVALS), True

    def download(self) -> None:
        if self.graphs:
            return
        from actsure.backbones import hub

        super().download()
        for name in ("config.json", "tokenizer.json"):
            hub.fetch(self.spec.source, self.spec.revision, name)

    def load_network(self) -> Graph:
        video_tower, names = super().load_network(), self._names

        def network(pixels: object) -> Arrays:
            arrays = video_tower(pixels)
            kinetics = names.logits(kinetics_names(), arrays["frames"].mean(axis=1), arrays["patches"])
            return arrays | {"moving": arrays["moving"][:, None], "kinetics": kinetics[:, None]}

        return network

    def finish(self, stored: Arrays, labels: tuple[str, ...]) -> Arrays:
        # Only the differences between logits describe a video.
        centred = {name: x - x.mean(axis=2, keepdims=True) for name, x in stored.items() if name.endswith("kinetics")}
        features = super().finish(stored | centred, labels)
        if not labels:
            return features
        if labels == kinetics_names():
            return features | {LABELS: stored["kinetics"], RIVALS: stored["kinetics"]}
        logits = self._names.logits(labels, stored["frames"].mean(axis=1), stored["patches"])
        return features | {LABELS: logits[:, None], RIVALS: stored["kinetics"][:, :, self._names.rivals(labels)]}

    @cached_property
    def _names(self) -> "NameScorer | ExportedNameScorer":
        if self.graphs:
            return ExportedNameScorer(self.spec, self.graphs, self.run)
        from actsure.backbones.extractors.xclip_names import NameScorer

        return NameScorer(self.spec, self.hardware, Store(self.run.cache))
