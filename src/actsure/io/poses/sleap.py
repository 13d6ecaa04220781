"""SLEAP's .slp files and analysis files, as https://io.sleap.ai describes them."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from actsure.core.errors import VideoError
from actsure.core.poses import Poses
from actsure.io.poses.fragments import Instances, as_individuals
from actsure.io.poses.hdf5 import BLOCK_FRAMES, Group, text, texts, whole
from actsure.io.poses.limits import HAND_LABELLED, NO_ANIMAL, check_points

_AXES = ("frame", "track", "node", "xy")
_ORDERS = (("track", "xy", "node", "frame"), ("frame", "node", "xy", "track"), _AXES)  # of files that state none
_PREDICTED, _BODY_EDGE = 1, 1


class Source(NamedTuple):
    """What a file says of its video."""

    path: str = ""
    frame_rate: float | None = None
    frames: int = 0


def is_labels(file: Group) -> bool:
    return "videos_json" in file and "instances" in file


def is_analysis(file: Group) -> bool:
    return "tracks" in file and "node_names" in file


def source_of(path: Path, file: Group) -> Source:
    """Raises VideoError for a project that holds no one video's tracking."""
    if is_analysis(file):
        backend = json.loads(file.attrs.get("video_backend_metadata", "{}"))
        return _source(backend | ({"filename": text(whole(file["video_path"]))} if "video_path" in file else {}))
    frames = whole(file["frames"])
    frames = frames[frames["instance_id_end"] > frames["instance_id_start"]]
    if len(videos := np.unique(frames["video"])) > 1:
        raise VideoError(
            path, f"it holds poses of {len(videos)} videos. In SLEAP, export an analysis file (HDF5) for each"
        )
    if not len(frames):
        raise VideoError(path, NO_ANIMAL)
    if not len(file.get("pred_points", ())) and 2 * len(frames) < np.ptp(frames["frame_idx"]):
        raise VideoError(path, HAND_LABELLED)
    video = json.loads(file["videos_json"][int(videos[0])])
    return _source(video | video.get("backend", {}))


def _source(video: dict[str, Any]) -> Source:
    name, rate, shape = video.get("filename"), video.get("fps"), video.get("shape")
    return Source(
        name if isinstance(name, str) and "\0" not in name else "",
        float(rate) if isinstance(rate, int | float) and 0 < rate < math.inf else None,
        int(shape[0]) if shape else 0,
    )


def read_labels(path: Path, file: Group) -> Poses:
    source = source_of(path, file)
    rows = whole(
        file["instances"], ["instance_type", "frame_id", "skeleton", "track", "from_predicted", "point_id_start"]
    )
    if len(skeletons := np.unique(rows["skeleton"])) > 1:
        raise VideoError(path, "its animals have different skeletons. Track all with one")
    names, edges = _skeleton(json.loads(file["metadata"].attrs["json"]), int(skeletons[0]))
    check_points(path, len(rows), 1, len(names))
    listed = whole(file["frames"], ["frame_id", "frame_idx"])
    listed = listed[listed["frame_id"].argsort()]
    frames = listed["frame_idx"][listed["frame_id"].searchsorted(rows["frame_id"])].astype(np.int64)
    kept = ~_is_corrected(rows, frames)
    rows, frames = rows[kept], frames[kept]
    values = np.empty((len(rows), len(names), 3), np.float32)
    for kind, points in enumerate(("points", "pred_points")):
        own = np.flatnonzero(rows["instance_type"] == kind)
        for first in range(0, len(own), BLOCK_FRAMES):
            block = own[first : first + BLOCK_FRAMES]
            values[block] = _points(file[points], rows["point_id_start"][block].astype(np.int64), len(names))
    if file["metadata"].attrs.get("format_id", 1.1) < 1.1:  # it counted from a pixel's corner, not its centre
        values[..., :2] -= 0.5
    tracks = [text(json.loads(each)[1]) for each in whole(file["tracks_json"])]
    return as_individuals(path, Instances(frames, rows["track"], values), source.frames, tracks, names, edges)


def _is_corrected(rows: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """A prediction stays in the file beside the user's correction, which was made from it or has its track."""
    is_predicted, tracks = rows["instance_type"] == _PREDICTED, rows["track"].astype(np.int64)
    places = frames * (tracks.max() + 2) + tracks + 1
    is_replaced = np.isin(places, places[~is_predicted & (tracks >= 0)])
    return np.asarray(is_predicted & (is_replaced | np.isin(np.arange(len(rows)), rows["from_predicted"])))


def _points(dataset: Any, firsts: np.ndarray, count: int) -> np.ndarray:
    check_points(Path(dataset.file.filename), int(np.ptp(firsts)) // count, 1, count)
    points = dataset[firsts.min() : firsts.max() + count][firsts[:, None] - firsts.min() + np.arange(count)]
    scores = points["score"] if "score" in points.dtype.names else np.ones(points.shape)
    return np.where(points["visible"][..., None], np.stack([points["x"], points["y"], scores], axis=2), np.nan)


def _skeleton(metadata: dict[str, Any], number: int) -> tuple[list[str], list[tuple[int, int]]]:
    """Its links are edges or symmetries. Each kind is spelt out once, and then named by its order of appearance."""
    graph = metadata["skeletons"][number]
    graph = graph.get("nx_graph", graph)
    nodes = [node["id"] for node in graph["nodes"]]
    kinds, edges = [], []
    for link in graph["links"]:
        if spelt := link["type"].get("py/reduce"):
            kinds.append(kind := spelt[1]["py/tuple"][0])
        else:
            kind = kinds[order - 1] if (order := link["type"]["py/id"]) <= len(kinds) else order
        if kind == _BODY_EDGE:
            edges.append((nodes.index(link["source"]), nodes.index(link["target"])))
    return [text(metadata["nodes"][node]["name"]) for node in nodes], edges


def read_analysis(path: Path, file: Group) -> Poses:
    """Its arrays have a place for every track in every frame, so only those that are occupied are read."""
    names, tracks, points = texts(file["node_names"]), texts(file.get("track_names")), file["tracks"]
    axes = _axes(points, len(names), max(len(tracks), 1))
    frame_count, track_count = (points.shape[axes.index(axis)] for axis in _AXES[:2])
    check_points(path, frame_count, 1, len(names))
    if not points.size:
        raise VideoError(path, NO_ANIMAL)
    found, count = [], 0
    for first in range(0, frame_count, BLOCK_FRAMES):
        frames = slice(first, min(first + BLOCK_FRAMES, frame_count))
        for track in _occupied(file.get("track_occupancy"), frames, frame_count, track_count):
            values = np.ones((frames.stop - first, len(names), 3), np.float32)
            values[..., :2] = _part(points, axes, frames, track)
            if "point_scores" in file:
                values[..., 2] = _part(file["point_scores"], [axis for axis in axes if axis != "xy"], frames, track)
            seen = np.flatnonzero(np.isfinite(values[..., 0]).any(axis=1))
            found.append((first + seen, np.full(len(seen), track), values[seen]))
            check_points(path, count := count + len(seen), 1, len(names))
    if not count:
        raise VideoError(path, NO_ANIMAL)
    instances = Instances(*map(np.concatenate, zip(*found, strict=True)))
    found.clear()
    pairs = np.reshape(whole(file["edge_inds"]) if "edge_inds" in file else [], (-1, 2)).astype(int).tolist()
    edges = [(a, b) for a, b in pairs if 0 <= min(a, b) <= max(a, b) < len(names)]
    return as_individuals(path, instances, frame_count, tracks, names, edges)


def _axes(points: Any, nodes: int, tracks: int) -> list[str]:
    if "dims" in points.attrs:
        return list(json.loads(points.attrs["dims"]))
    sizes = {"node": nodes, "track": tracks, "xy": 2}
    fitting = (own for own in _ORDERS if all(sizes.get(a, n) == n for a, n in zip(own, points.shape, strict=True)))
    return list(next(fitting))


def _occupied(occupancy: Any, frames: slice, frame_count: int, track_count: int) -> list[int]:
    if occupancy is None or frame_count == track_count:
        return list(range(track_count))
    block = occupancy[frames] if len(occupancy) == frame_count else occupancy[:, frames].T
    return list(np.flatnonzero(block.any(axis=0)))


def _part(dataset: Any, axes: list[str], frames: slice, track: int) -> np.ndarray:
    """(frames, nodes), and then x and y if it has them."""
    part = dataset[tuple({"frame": frames, "track": track}.get(axis, slice(None)) for axis in axes)]
    left = [axis for axis in axes if axis != "track"]
    return np.asarray(part.transpose([left.index(axis) for axis in _AXES if axis in left]))
