"""The pose files of JABS, the JAX Animal Behavior System, from version 2 on. A point is stored as y, then x."""

from pathlib import Path

import numpy as np

from actsure.core.poses import Poses
from actsure.io.poses.fragments import Instances, as_individuals
from actsure.io.poses.hdf5 import Group, texts, whole
from actsure.io.poses.limits import check_points

_NAMES = (
    *("nose", "left_ear", "right_ear", "base_neck", "left_front_paw", "right_front_paw", "center_spine"),
    *("left_rear_paw", "right_rear_paw", "base_tail", "mid_tail", "tip_tail"),
)
_EDGES = ((0, 1), (0, 2), (0, 3), (3, 6), (6, 4), (6, 5), (6, 9), (9, 7), (9, 8), (9, 10), (10, 11))


def is_jabs(file: Group) -> bool:
    return "poseest/points" in file


def read(path: Path, file: Group) -> Poses:
    group = file["poseest"]
    count = len(group["points"])
    places = group["confidence"].shape[1] if group["confidence"].ndim == 3 else 1
    check_points(path, count, places, len(_NAMES))
    confidence = whole(group["confidence"]).reshape(count, places, len(_NAMES))
    is_used, tracks = (confidence > 0).any(axis=2), np.zeros((count, places), int)
    if are_identities := "instance_embed_id" in group:  # from version 4
        tracks = whole(group["instance_embed_id"]).astype(int)
        is_used &= tracks > 0
        if "id_mask" in group:
            is_used &= whole(group["id_mask"]) == 0
    elif "instance_track_id" in group:  # version 3
        tracks = whole(group["instance_track_id"]).astype(int)
    values = np.empty((is_used.sum(), len(_NAMES), 3), np.float32)
    values[..., :2] = whole(group["points"]).reshape(*confidence.shape, 2)[is_used][..., ::-1]
    values[..., 2] = confidence[is_used]
    values[values[..., 2] <= 0] = np.nan
    numbers, tracks = np.unique(tracks[is_used], return_inverse=True)
    given = dict(enumerate(texts(group.get("external_identity_mapping")), start=1))
    names = [given.get(number, str(number)) if are_identities else f"track_{number}" for number in numbers]
    instances = Instances(is_used.nonzero()[0], tracks, values)
    return as_individuals(path, instances, count, names, _NAMES, _EDGES, are_identities=are_identities)
