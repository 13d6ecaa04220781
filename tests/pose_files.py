"""Small pose files, laid out as the trackers write them. Points are (frames, individuals, points, 2 or 3)."""

import json
import pickle

import h5py
import numpy as np

NAMES = ("nose", "back", "tail")


def walkers(frames=20, individuals=2, dimensions=2):
    """Every value differs, and the individuals are far apart."""
    frame, who, point, axis = np.indices((frames, individuals, len(NAMES), dimensions))
    return (frame * 0.25 + who * 200 + point * 8 + axis * 50 + 1).astype(np.float32)


def _table(points, individuals):
    axes = ("x", "y", "z" if points.shape[3] == 3 else "likelihood")
    levels = [(who,) for who in individuals] if individuals else [()]
    columns = [("DLC_net", *who, name, axis) for who in levels for name in NAMES for axis in axes]
    values = points if points.shape[3] == 3 else np.concatenate([points, points[..., :1] * 0 + 0.75], axis=3)
    return columns, values.reshape(len(points), -1)


def write_csv(path, points, individuals=None, frames=None):
    columns, values = _table(points, individuals)
    levels = ["scorer", *["individuals"] * bool(individuals), "bodyparts", "coords"]
    rows = [[level, *cells] for level, cells in zip(levels, zip(*columns, strict=True), strict=True)]
    for frame, row in zip(frames or range(len(values)), values, strict=True):
        rows.append([str(frame), *("" if np.isnan(value) else str(value) for value in row)])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(row) + "\n" for row in rows), encoding="utf-8")
    return path


def write_h5(path, points, individuals=None, heading=tuple):
    columns, values = _table(points, individuals)
    table = np.zeros(len(values), [("index", "i8"), ("values_block_0", "f8", values.shape[1:])])
    table["index"], table["values_block_0"] = np.arange(len(values)), values
    with h5py.File(path, "w") as file:
        file["df_with_missing/table"] = table
        pickled = pickle.dumps([(1, list(map(heading, columns)))], protocol=0)
        file["df_with_missing"].attrs["non_index_axes"] = np.void(pickled)
    return path


def write_slp(path, instances, tracks, video="m1.mp4", **backend):
    """`instances` are (frame, track, points) for a prediction, and have a fourth item for a user's."""
    instances = sorted(instances, key=lambda each: each[0])
    numbers = [each[0] for each in instances]
    frames = sorted(set(numbers))
    point = [("x", "f8"), ("y", "f8"), ("visible", "?"), ("score", "f8")]
    points, rows = ([], []), []
    for frame, track, own, *by_user in instances:
        kind = int(not by_user)
        rows.append((kind, frames.index(frame), 0, track, -1, len(points[kind])))
        points[kind].extend((x, y, not np.isnan(x), 0.5)[: 3 + kind] for x, y in own)
    edge, symmetry = ({"py/reduce": [{}, {"py/tuple": [kind]}]} for kind in (1, 2))
    links = [(1, 0, symmetry), (2, 0, edge), (0, 1, {"py/id": 2}), (0, 1, {"py/id": 1})]
    skeleton = {"nodes": [{"id": each} for each in (2, 0, 1)]}
    skeleton["links"] = [dict(zip(("source", "target", "type"), link, strict=True)) for link in links]
    metadata = {"skeletons": [skeleton], "nodes": [{"name": NAMES[place]} for place in (1, 2, 0)]}

    def records(values, fields):
        return np.array(values, [(name, "i8") for name in fields.split()])

    with h5py.File(path, "w") as file:
        file.create_group("metadata").attrs.update(format_id=1.2, json=json.dumps(metadata))
        file["frames"] = records(
            [(at, 0, f, numbers.index(f), numbers.index(f) + numbers.count(f)) for at, f in enumerate(frames)],
            "frame_id video frame_idx instance_id_start instance_id_end",
        )
        file["instances"] = records(rows, "instance_type frame_id skeleton track from_predicted point_id_start")
        file["points"], file["pred_points"] = np.array(points[0], point[:3]), np.array(points[1], point)
        file["tracks_json"] = np.array([json.dumps([0, name]) for name in tracks], "S99")
        file["videos_json"] = np.array([json.dumps({"backend": {"filename": video, **backend}})], "S999")
    return path


def instances_of(points):
    return [(frame, who, own) for frame, row in enumerate(points) for who, own in enumerate(row)]
