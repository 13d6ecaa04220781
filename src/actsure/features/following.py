"""A box that follows an individual, or a group, so that the picture's streams see it as if it were filmed alone."""

from dataclasses import dataclass, field

import numpy as np
import scipy

from actsure.backbones.framing import Box
from actsure.core.files import arrays_hash
from actsure.streams.pose_tracks import Tracks, interpolated, length, mean_seen
from actsure.video.picture import Geometry
from actsure.video.source import FrameSource

_STEADY_SECONDS = 1.0  # the box does not jitter with the points
_MARGIN = 1.3
_LEAST_PIXELS = 16.0


@dataclass(frozen=True)
class Following:
    """A square of one size. Lengths are in the pixels of the video, as the poses are."""

    key: str  # stands for the rest
    centres: np.ndarray = field(compare=False)  # (frames, 2)
    side: float = field(compare=False)
    frame_rate: float = field(compare=False)

    def box(self, source: FrameSource | Geometry) -> Box:
        """Its size, as shares of the frame."""
        return 0, 0, self.side / source.width, self.side / source.height

    def cut(self, frames: np.ndarray, seconds: np.ndarray, source: FrameSource, side: int) -> np.ndarray:
        """From frames at any scale, to squares of `side` pixels. The frame's edge is repeated beyond it."""
        import cv2

        scale, squares = frames.shape[2] / source.width, []
        numbers = (seconds * self.frame_rate).astype(int).clip(0, len(self.centres) - 1)
        for frame, (left, top) in zip(frames, (self.centres[numbers] - self.side / 2) * scale, strict=True):
            step = self.side * scale / side
            places = np.array([[step, 0, left], [0, step, top]])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            squares.append(cv2.warpAffine(frame, places, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE))
        return np.stack(squares)


def following(tracks: Tracks, individual: int | None) -> Following | None:
    """None for poses in 3D, which do not say where in the picture they are."""
    if tracks.points.shape[3] != 2:
        return None
    frames = np.arange(len(tracks.points))
    points = tracks.points if individual is None else tracks.points[frames, tracks.track_of(individual)]
    points = points.reshape(len(frames), -1, 2) * tracks.size
    centres = np.nan_to_num(interpolated(mean_seen(points, axis=1)))
    centres = scipy.ndimage.uniform_filter1d(
        centres, round(_STEADY_SECONDS * tracks.frame_rate) | 1, axis=0, mode="nearest"
    )
    reaches = np.fmax.reduce(length(points - centres[:, None]), axis=1)
    reach = np.quantile(reaches[~np.isnan(reaches)], 0.9) if not np.isnan(reaches).all() else 0
    side = max(2 * _MARGIN * float(reach), tracks.size, _LEAST_PIXELS)
    return Following(arrays_hash({"centres": centres, "side": np.array(side)}), centres, side, tracks.frame_rate)


Arena = Box | Following
