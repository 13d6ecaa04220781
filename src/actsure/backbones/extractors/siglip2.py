"""SigLIP 2 on each frame. At its whole depth it still fits its text tower, so it also scores action names."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from actsure.backbones.extractors.names import NameEmbeddings, kinetics_names
from actsure.backbones.extractors.plain import BackboneExtractor
from actsure.core.settings.groups import RunSettings
from actsure.core.store import Store
from actsure.engines.onnx_engine import Graphs
from actsure.extractors.base import Arrays

SIGLIP2_LABELS = "siglip2/labels"
PROMPT = "a photo of a person doing {}."


class Siglip2Extractor(BackboneExtractor):
    """Never in int8, which its last layers' large activations do not survive: the cosine falls to 0.95."""

    kind = "siglip2"
    is_costly = True

    def __init__(
        self, config: Mapping[str, Any], run: RunSettings, weights: Arrays | None = None, graphs: Graphs | None = None
    ) -> None:
        super().__init__(config, run, weights, graphs)
        if self.spec.config["vision_config"]["num_hidden_layers"] == self.spec.config["whole_depth"]:
            self.text_outputs = (SIGLIP2_LABELS, "siglip2/rivals")

    def finish(self, stored: Arrays, labels: tuple[str, ...]) -> Arrays:
        features = super().finish(stored, labels)
        if not (labels and self.text_outputs):
            return features
        frames = np.concatenate([stored[view + "frames"] for view in self._views], axis=1)
        images = (frames / np.linalg.norm(frames, axis=2, keepdims=True)).mean(axis=1, keepdims=True)
        names = self._names.of(labels), self._names.of(kinetics_names())[self._names.rivals(labels)]
        return features | {output: images @ each.T for output, each in zip(self.text_outputs, names, strict=True)}

    @cached_property
    def _names(self) -> NameEmbeddings:
        def embed(words: Sequence[str]) -> np.ndarray:
            from actsure.backbones.siglip2 import embed_texts

            with self.hardware.in_use():
                return embed_texts(self.spec, [*map(PROMPT.format, words)], self.hardware)

        return NameEmbeddings(embed, f"{self.spec.revision} {PROMPT}", Store(self.run.cache))
