"""Feature sequences in .npy files, which may stand wherever a video does."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from actsure.core.errors import VideoError
from actsure.core.recording import Layout
from actsure.core.settings.base import StrPath

MAX_SEQUENCE_VALUES = 250_000_000


def is_sequence(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".npy"


def load_sequence(path: StrPath, layout: Layout = Layout()) -> np.ndarray:  # noqa: B008 (it is frozen)
    """Finite float32 features, (T, D), whichever way the file holds them. A 1-D array is one row."""
    stored_shape(path)
    with _open(path) as file:
        stored = npy.read_array(file, allow_pickle=False)
    with np.errstate(over="ignore"):
        sequence = np.ascontiguousarray(np.atleast_2d(stored.T if layout.transposed else stored), dtype=np.float32)
    finite = np.isfinite(sequence).all(axis=1)
    if not finite.all():
        raise VideoError(
            path,
            f"it holds NaN or infinite values, first in row {finite.argmin()} (counted from 0). "
            "Extract its features again, or leave it out.",
        )
    return sequence


def stored_shape(path: StrPath) -> tuple[int, ...]:
    """The array's shape, from its header alone."""
    with _open(path) as file:
        if not file.peek(1):
            raise VideoError(path, "the file is empty. Save it again with numpy.save.")
        first_version = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(file)
    _check_header(path, shape, dtype)
    return shape


@contextmanager
def _open(path: StrPath) -> Iterator[BufferedReader]:
    try:
        with Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise VideoError(path, f"{error.strerror}. Check the path.") from None
    except (ValueError, TypeError, SyntaxError, TokenError):
        raise VideoError(path, "it is damaged or not a .npy file. Save it again with numpy.save.") from None


def _check_header(path: StrPath, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if dtype.kind not in "biuf":
        raise VideoError(path, f"it holds {dtype} values, not real numbers. Save it as float32.")
    if len(shape) not in (1, 2):
        raise VideoError(path, f"it has the shape {shape}. Save it as (T, D): a row of features per step.")
    if math.prod(shape) == 0:
        raise VideoError(path, f"the array is empty, of shape {shape}. Extract its features again.")
    if math.prod(shape) > MAX_SEQUENCE_VALUES:
        raise VideoError(path, f"it has the shape {shape}, past the limit of {MAX_SEQUENCE_VALUES:,} values. Split it.")
