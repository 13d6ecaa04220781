"""Whether footage shows one scene or many, by how alike its pictures are when seen from afar."""

import numpy as np

from actsure.backbones.framing import resize_with_pillow
from actsure.extractors.base import Arrays, Extractor

_SIDE = 8
# The mean correlation is 0.6 to 0.8 for a fixed camera, over days and in the dark, and about 0.1 for edited video.
_ALIKE = 0.35


class Thumbnails(Extractor):
    kind, outputs, short_side = "thumbnails", ("picture/thumbnail",), 32

    def extract(self, window: np.ndarray) -> Arrays:
        return {self.outputs[0]: resize_with_pillow(window, _SIDE, _SIDE, "bilinear").reshape(1, -1)}


def are_many_scenes(thumbnails: np.ndarray) -> bool:
    """(pictures, values). It takes about three scenes that share the time. A blank picture shows none."""
    shown = thumbnails[np.ptp(thumbnails, axis=1) > 0]
    return len(shown) > 1 and bool(np.corrcoef(shown)[np.triu_indices(len(shown), 1)].mean() < _ALIKE)
