"""DeepLabCut's predictions: a row for each frame, and a column for each individual, point and coordinate."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from actsure.core.errors import VideoError
from actsure.core.poses import Poses
from actsure.core.unpickling import SafeUnpickler
from actsure.io.poses.hdf5 import BLOCK_FRAMES, Group, text, texts, whole
from actsure.io.poses.limits import HAND_LABELLED, NO_ANIMAL, check_points

Column = tuple[str, str, str]  # individual, point and coordinate
Block = tuple[np.ndarray, np.ndarray]  # some rows' frame numbers, and their values

LONE = "animal"  # where the file names no individual
COORDINATES = ("x", "y", "z", "likelihood")
_LANDMARKS = "single"


def from_rows(path: Path, columns: Sequence[Column], blocks: Iterable[Block], frames: int) -> Poses:
    """`frames` is how many are expected, so that too many are refused before they are read."""
    used = {place: each for place, each in enumerate(columns) if each[0] != _LANDMARKS and each[2] in COORDINATES}
    if not used:
        raise VideoError(path, NO_ANIMAL)
    individuals, names, given = (tuple(dict.fromkeys(level)) for level in zip(*used.values(), strict=True))
    coordinates = COORDINATES if "z" in given else ("x", "y", "likelihood")
    _check_columns(path, list(used.values()), coordinates[:-1])
    shape = len(individuals), len(names), len(coordinates)
    check_points(path, frames, *shape[:2])
    places = [(individuals.index(a), names.index(b), coordinates.index(c)) for a, b, c in used.values()]
    targets = np.ravel_multi_index(tuple(np.transpose(places)), shape)
    table, numbers = np.empty((0, np.prod(shape)), np.float32), [np.empty(0, int)]
    for own, values in blocks:
        if (is_odd := ~np.isfinite(own) | (own < 0) | (own != np.floor(own))).any():
            raise VideoError(path, f"its first column has {own[is_odd][0]:g} for a frame's number. Export it again")
        if (count := int(own.max()) + 1) > (before := len(table)):
            check_points(path, count, *shape[:2])
            table.resize((count, table.shape[1]), refcheck=False)  # in place, so that there is no second copy
            table[before:] = np.nan
        numbers.append(own.astype(int))
        table[numbers[-1][:, None], targets] = values[:, list(used)]
    if len(repeated := np.flatnonzero(np.bincount(np.concatenate(numbers)) > 1)):
        raise VideoError(path, f"it has frame {repeated[0]} more than once. Give each video a file of its own")
    values = table.reshape(len(table), *shape)
    return Poses(values[..., :-1], values[..., -1], names, individuals)


def _check_columns(path: Path, columns: Sequence[Column], axes: Sequence[str]) -> None:
    present = set(columns)
    for individual, point, _ in columns:
        if lacking := [axis for axis in axes if (individual, point, axis) not in present]:
            raise VideoError(path, f"its point {point!r} has no column {lacking[0]}. Export it again")
    if len(present) < len(columns):
        raise VideoError(path, "its header names a point twice. With several animals, it needs the row individuals")


class _Unpickler(SafeUnpickler):
    def find_class(self, module: str, name: str) -> Any:
        """A column's name may be one of numpy's strings."""
        if (module, name) == ("_codecs", "encode"):
            return lambda characters, _: characters.encode("latin-1")
        if module.endswith("core.multiarray") and name == "scalar":
            return lambda _, content: content.decode("utf-32-le")
        return super().find_class(module, name)


def _unpickled(attribute: bytes) -> Any:
    return _Unpickler(io.BytesIO(attribute), encoding="utf-8").load()


def table_in(file: Group) -> Group | None:
    """The group in which pandas stored the predictions, under whatever key."""
    for group in file.values():
        is_frame = "non_index_axes" in group.attrs or "block0_items_nlevels" in group.attrs
        if is_frame and any(coordinate == "x" for _, _, coordinate in _columns(group)):
            return group
    return None


def read_hdf5(path: Path, file: Group) -> Poses:
    group: Group = table_in(file)
    index = group["table"].fields("index") if "table" in group else group.get("axis1")
    if index is None or index.dtype.kind not in "iuf":
        raise VideoError(path, HAND_LABELLED)

    def blocks() -> Iterator[Block]:
        for first in range(0, len(index), BLOCK_FRAMES):
            rows = slice(first, first + BLOCK_FRAMES)
            if "table" in group:
                records = group["table"][rows]
                yield records["index"], np.column_stack([records[name] for name in _blocks(group)])
            else:
                yield index[rows], np.column_stack([group[f"{name}_values"][rows] for name in _blocks(group)])

    return from_rows(path, _columns(group), blocks(), len(index))


def _blocks(group: Group) -> list[str]:
    """pandas keeps the columns of each type together."""
    if "table" in group:
        return [name for name in group["table"].dtype.names if name.startswith("values_block")]
    return [name.removesuffix("_values") for name in group if name.endswith("_values")]


def _columns(group: Group) -> list[Column]:
    """In the order of the blocks. There are none unless they have DeepLabCut's levels."""
    headings: list[Any] = []
    if "table" not in group:
        for block in _blocks(group):
            levels = range(group.attrs[f"{block}_items_nlevels"])
            cells = (
                np.take(texts(group[f"{block}_items_level{n}"]), whole(group[f"{block}_items_label{n}"]))
                for n in levels
            )
            headings += zip(*cells, strict=True)
    elif len(blocks := _blocks(group)) > 1:
        headings = [each for block in blocks for each in _unpickled(group["table"].attrs[f"{block}_kind"])]
    else:
        headings = _unpickled(group.attrs["non_index_axes"])[0][1]
    if not all(isinstance(each, tuple) and len(each) > 1 for each in headings):
        return []
    if not all(isinstance(cell, str | int) for each in headings for cell in each[-3:]):
        return []
    return [(text(each[-3]) if len(each) > 3 else LONE, text(each[-2]), text(each[-1])) for each in headings]
