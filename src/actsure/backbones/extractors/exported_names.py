"""Scoring action names against windows in an export, which holds the names' embeddings and no text tower."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from actsure.backbones.extractors.names import NameEmbeddings
from actsure.backbones.spec import BackboneSpec
from actsure.core.settings.groups import RunSettings
from actsure.core.store import Store
from actsure.engines.onnx_engine import Graph, Graphs

MATCHER, NAMES = "xclip-matcher", "xclip-names.npz"


class ExportedNameScorer:
    def __init__(self, spec: BackboneSpec, graphs: Graphs, run: RunSettings) -> None:
        self._spec, self._graphs, self._run = spec, graphs, run
        self._names = NameEmbeddings(self._embed, f"{spec.revision} exported", Store(run.cache))

    def logits(self, labels: tuple[str, ...], embeddings: np.ndarray, patches: np.ndarray) -> np.ndarray:
        """(windows, width), (windows, patches, width) -> (windows, labels)"""
        names, windows = self._names.of(labels), zip(embeddings, patches.astype(np.float32), strict=True)
        return np.concatenate([self._matcher(names, one[None], its[None])["logits"] for one, its in windows])

    def rivals(self, labels: tuple[str, ...]) -> np.ndarray:
        return self._names.rivals(labels)

    @cached_property
    def _matcher(self) -> Graph:
        return self._graphs.load(MATCHER, self._run)

    def _embed(self, words: Sequence[str]) -> np.ndarray:
        with np.load(self._graphs.path(NAMES)) as stored:
            known = dict(zip(stored["words"].tolist(), stored["embeddings"], strict=True))
        if set(words) <= set(known):
            return np.stack([known[each] for each in words])
        import torch  # for a class that is being added to the model

        from actsure.backbones.xclip_text import embed_names

        return embed_names(self._spec, words, torch.device("cpu")).numpy()
