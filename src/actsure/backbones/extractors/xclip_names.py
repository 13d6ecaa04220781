"""Scoring action names against windows, with X-CLIP's text tower."""

import threading
from functools import cached_property

import numpy as np
import torch

from actsure.backbones.extractors.names import NameEmbeddings
from actsure.backbones.spec import BackboneSpec
from actsure.backbones.xclip_text import NameMatcher, embed_names, load_name_matcher
from actsure.core.store import Store
from actsure.engines.hardware import Hardware


class NameScorer:
    def __init__(self, spec: BackboneSpec, hardware: Hardware, store: Store) -> None:
        self._spec, self._hardware, self._lock = spec, hardware, threading.Lock()
        self._names = NameEmbeddings(
            lambda words: embed_names(spec, words, hardware.device).numpy(), spec.revision, store
        )

    @torch.inference_mode()
    def logits(self, labels: tuple[str, ...], embeddings: np.ndarray, patches: np.ndarray) -> np.ndarray:
        """(windows, width), (windows, patches, width) -> (windows, labels)"""
        with self._hardware.in_use():
            with self._lock:
                matcher = self._matcher
            arrays = self._names.of(labels), embeddings, patches
            return matcher(*(torch.as_tensor(array).to(self._hardware.device) for array in arrays)).cpu().numpy()

    def rivals(self, labels: tuple[str, ...]) -> np.ndarray:
        with self._hardware.in_use():
            return self._names.rivals(labels)

    @cached_property
    def _matcher(self) -> NameMatcher:
        return load_name_matcher(self._spec, self._hardware)
