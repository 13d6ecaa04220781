"""Where a recording's skeletons lie in its picture, and how one frame of them is drawn."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.sparse.csgraph import minimum_spanning_tree

from actsure.core.poses import Poses
from actsure.streams.pose_tracks import interpolated, length, make_tracks, mean_seen

Colour = tuple[int, int, int]
Box = tuple[float, float, float, float]  # left, top, width and height

PAPER, GUIDE = (24, 24, 24), (130, 130, 130)
# After Okabe and Ito's colours for colour-blind readers, and light enough for dark footage.
_COLOURS = (86, 180, 233), (230, 159, 0), (0, 200, 140), (230, 130, 190), (240, 228, 66), (235, 80, 30), (255, 255, 255)
_SIDE, _MARGIN = 480, 32  # pixels of a view with no video
_STRAYS = 0.001  # the share of points at each end that a view need not hold
_SAMPLED_FRAMES = 4_000
_STEADY_SECONDS = 1.0  # the view from the side follows the mean place over so long
_SUBPIXEL_BITS = 4
_LINE, _LINE_OF_BODY = 1 / 320, 1 / 30  # shares of the short side and of the body, so that a small one is not hidden


@dataclass(frozen=True, eq=False)
class Skeletons:
    """In the pixels of a picture of `size`. With two views, each point and edge comes once for each."""

    size: tuple[int, int]
    points: np.ndarray  # (frames, individuals, views * points, 2); NaN where not seen
    edges: np.ndarray  # (edges, 2)
    individuals: tuple[str, ...]
    line: float = _SIDE * _LINE  # its width
    views: int = 1
    guides: tuple[tuple[int, int, int, int], ...] = ()  # lines, each from x and y to x and y
    captions: tuple[tuple[str, int], ...] = ()  # along the bottom, each with its left end

    @property
    def colours(self) -> list[Colour]:
        return [colour for _, colour in zip(self.individuals, cycle(_COLOURS))]

    def around(self, frame: int, individual: str | None) -> Box | None:
        """The part of the last view that shows an individual, or else all of them, in shares of the picture."""
        own = [self.individuals.index(individual)] if individual in self.individuals else slice(None)
        points = np.split(self.points[frame : frame + 1, own], self.views, axis=2)[-1].reshape(-1, 2)
        if not len(points := points[~np.isnan(points[:, 0])]):
            return None
        side = np.clip(1.5 * np.ptp(points, axis=0).max(), min(self.size) / 3, min(self.size))
        corner = ((points.min(axis=0) + points.max(axis=0) - side) / 2).clip(0, np.subtract(self.size, side))
        left, top, width, height = np.divide([corner, [side, side]], self.size).ravel().tolist()
        return left, top, width, height


def size_alone(poses: Poses) -> tuple[int, int]:
    """Of the picture where there is no video."""
    return (4 * _SIDE // 3 if poses.points.shape[3] == 2 else 2 * _SIDE), _SIDE


def lay_out(poses: Poses, frame_rate: float, video_size: tuple[int, int] | None) -> Skeletons:
    """The points are those that a model reads: without jumps, doubtful points and brief swaps of identity."""
    tracks = make_tracks(poses, frame_rate)
    owners = np.column_stack([tracks.track_of(individual) for individual in range(len(poses.individuals))])
    points = tracks.points[np.arange(len(owners))[:, None], owners]
    edges = np.array(poses.edges or _spanning_tree(points), int).reshape(-1, 2)
    if video_size:
        line = min(_LINE * min(video_size), _LINE_OF_BODY * tracks.size)
        return Skeletons(video_size, points * tracks.size, edges, poses.individuals, line)
    size = size_alone(poses)
    if points.shape[3] == 2:
        return Skeletons(size, _fitted(points, size)[0], edges, poses.individuals)
    above, _ = _fitted(points[..., :2] * np.array([1, -1], np.float32), (_SIDE, _SIDE))
    centres = np.nan_to_num(interpolated(mean_seen(points[..., 0].reshape(len(points), -1), axis=1)))
    centres = uniform_filter1d(centres, max(1, round(_STEADY_SECONDS * frame_rate)))
    side, origin = _fitted(np.stack([points[..., 0] - centres[:, None, None], -points[..., 2]], 3), (_SIDE, _SIDE))
    return Skeletons(
        size,
        np.concatenate([above, side + np.array([_SIDE, 0], np.float32)], axis=2),
        np.concatenate([edges, edges + points.shape[2]]),
        poses.individuals,
        views=2,
        guides=((_SIDE, 0, _SIDE, _SIDE), (_SIDE, floor := round(origin[1]), 2 * _SIDE, floor)),
        captions=(("from above", 0), ("from the side", _SIDE)),
    )


def _sampled(points: np.ndarray) -> np.ndarray:
    """(bodies, points, dimensions), of those that are seen."""
    bodies = points.reshape(-1, *points.shape[2:])
    seen = np.flatnonzero(~np.isnan(bodies[..., 0]).all(axis=1))
    return np.asarray(bodies[np.random.default_rng(0).permutation(seen)[:_SAMPLED_FRAMES]])


def _spanning_tree(points: np.ndarray) -> list[tuple[int, int]]:
    """The shortest edges that join all the points, by their median distances."""
    bodies = _sampled(points)
    distances = (np.ma.masked_invalid(length(bodies - bodies[:, [point]])) for point in range(bodies.shape[1]))
    usual = np.array([(np.ma.median(own, axis=0) + 1).filled(0) for own in distances])  # to SciPy, 0 is no edge
    return [*zip(*minimum_spanning_tree(np.triu(usual, 1)).nonzero(), strict=True)]


def _fitted(points: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Scaled to fill a view, with strays at its border; and where their origin then lies."""
    low, high = np.nanquantile(_sampled(points).reshape(-1, 2), [_STRAYS, 1 - _STRAYS], axis=0)
    scale = (np.subtract(size, 2 * _MARGIN) / np.maximum(high - low, 1e-3)).min()
    origin = (size - scale * (low + high)) / 2
    return (points * scale + origin).clip(0, np.subtract(size, 1)).astype(np.float32), origin


class Painter:
    """For frames of one size. static/skeletons.js draws the same in a written page."""

    def __init__(self, skeletons: Skeletons, width: int, height: int) -> None:
        from PIL import Image, ImageDraw, ImageFont

        self._skeletons, self._scale = skeletons, np.divide((width, height), skeletons.size)
        self._line = max(1, round(skeletons.line * self._scale[0]))
        font = ImageFont.load_default(size := max(6, min(width, height) // 26))
        pen = ImageDraw.Draw(layer := Image.new("RGBA", (width, height)))
        for line in skeletons.guides:
            pen.line((np.reshape(line, (2, 2)) * self._scale).ravel().tolist(), GUIDE)
        for text, left in skeletons.captions:
            pen.text((left * self._scale[0] + size / 2, height - size / 2), text, GUIDE, font, "ld")
        for row, name in enumerate(skeletons.individuals if len(skeletons.individuals) > 1 else ()):
            place, colour = (width - size / 2, size * (0.3 + 1.2 * row)), skeletons.colours[row]
            pen.text(place, " ".join(name.split()), colour, font, "ra", stroke_width=1, stroke_fill=PAPER)
        self._lettered = np.nonzero((letters := np.asarray(layer))[..., 3] > 127)
        self._letters = letters[self._lettered][:, :3]

    def paint(self, pixels: np.ndarray, frame: int) -> np.ndarray:
        """uint8 (H, W, 3), for the frame and for the result. A frame past the last pose gets no skeleton."""
        import cv2

        pixels, skeletons, unit = pixels.copy(), self._skeletons, 1 << _SUBPIXEL_BITS
        pixels[self._lettered] = self._letters
        for body, colour in zip(
            skeletons.points[frame : frame + 1].reshape(-1, *skeletons.points.shape[2:]), cycle(skeletons.colours)
        ):
            is_seen = ~np.isnan(body[:, 0])
            places = (unit * ((np.nan_to_num(body) + 0.5) * self._scale - 0.5)).clip(-1e6, 1e6).round().astype(np.int32)
            edges = skeletons.edges[is_seen[skeletons.edges].all(axis=1)]
            cv2.polylines(pixels, [*places[edges]], False, colour, self._line, cv2.LINE_AA, _SUBPIXEL_BITS)
            for place in places[is_seen].tolist():
                cv2.circle(pixels, place, unit * (self._line + 1), colour, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)
        return pixels
