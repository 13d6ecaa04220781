"""Opening an HDF5 file that a stranger may have written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from actsure.core.errors import VideoError
from actsure.core.names import tidy
from actsure.io.poses.limits import CUT, MAX_BYTES

MAGIC = b"\x89HDF\r\n\x1a\n"
BLOCK_FRAMES = 16_384

Group = Any  # of h5py, which has no types


@contextmanager
def open_hdf5(path: Path) -> Iterator[Group]:
    """Whatever goes wrong while it is read becomes a VideoError."""
    import h5py  # slow to import

    def leads_out(name: str, link: object) -> bool | None:
        item = file[name] if isinstance(link, h5py.HardLink) else None
        is_elsewhere = isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
        return True if is_elsewhere or isinstance(link, h5py.ExternalLink) else None

    try:
        # Network drives and read-only folders often have no locks.
        with h5py.File(path, "r", locking=False, rdcc_nbytes=2**25) as file:
            if file.visititems_links(leads_out):
                raise VideoError(path, "its data lies in other files, which are not opened. Give the tracker's file")
            yield file
    except VideoError:
        raise
    except Exception as error:  # a damaged file or pickle can raise anything
        raise VideoError(path, CUT) from error


def whole(dataset: Any, fields: list[str] | None = None) -> Any:
    """A small file can declare a huge array."""
    if dataset.nbytes > MAX_BYTES // 10:
        raise VideoError(dataset.file.filename, f"its {dataset.name} is too large. Cut the video into parts")
    return (dataset.fields(fields) if fields else dataset)[()]


def text(value: object) -> str:
    return tidy(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def texts(dataset: Any) -> list[str]:
    return list(map(text, whole(dataset))) if dataset is not None and dataset.shape else []
