"""The feature store: arrays by the content that they were made from. Entries appear whole, so runs can share it."""

import hashlib
import io
import json
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from platformdirs import user_cache_path

from actsure.core.files import tensor_names, write_atomically

# Part of every key. Raise it when a change to decoding or to an extractor changes features.
_VERSION = 6
_ENTRY = re.compile(r"features/([0-9a-f]{2})/\1[0-9a-f]{62}/(?P<name>[0-9a-f]{32})-\d+\.npz")
_CHECKPOINT = re.compile(r"checkpoints/[0-9a-f]{32}\.safetensors")
# What a run that was killed while writing leaves behind.
_UNFINISHED = re.compile(
    r"features/[0-9a-f]{2}/([0-9a-f]{64}/)?\.[0-9a-f]{32}\.(?:partial|lock)"
    r"|checkpoints/([0-9a-f]{32})\.partial/\2\.safetensors"
)

log = logging.getLogger(__name__)


_pauses: list[None] = []


@contextmanager
def writing_paused() -> Iterator[None]:
    """For every store and thread in the process, since an engine's threads do the writing. Keep it short."""
    _pauses.append(None)
    try:
        yield
    finally:
        _pauses.pop()


class Key(NamedTuple):
    content: str | None  # its SHA-256; None for what is not to be stored
    about: dict[str, Any]  # all else that decides the arrays, as JSON values


class Store:
    def __init__(self, folder: Path | None) -> None:
        self.folder = Path(folder or os.environ.get("ACTSURE_CACHE") or user_cache_path("actsure")).expanduser()
        self.has_failed = False  # to write

    def holds(self, key: Key, chunk: int = 0) -> bool:
        return key.content is not None and os.path.exists(self._path(key, chunk))  # noqa: PTH110, which never raises

    def get(self, key: Key, chunk: int = 0) -> dict[str, np.ndarray] | None:
        """None for a missing or damaged entry."""
        arrays = _read(self._path(key, chunk)) if key.content else {}
        return arrays if arrays.pop("about", None) is not None else None

    def put(self, key: Key, chunk: int, arrays: dict[str, np.ndarray]) -> None:
        """A store that cannot be written slows the next run, but does not stop this one."""
        if key.content is None or _pauses:
            return
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, about=np.bytes_(json.dumps([_VERSION, key.about])), **arrays)
        try:
            write_atomically(self._path(key, chunk), content.getvalue())
        except OSError as error:
            if not self.has_failed:
                self.has_failed = True
                log.warning(
                    "Features are not being kept in %s: %s. Give --cache another folder.", self.folder, error.strerror
                )

    def remembered(self, name: str, source: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """An array that is of no video. `source` is all that decides it, as JSON values."""
        key = Key(hashlib.sha256(json.dumps(source).encode()).hexdigest(), {"array": name})
        if (entry := self.get(key)) is None:
            self.put(key, 0, entry := {name: compute()})
        return entry[name]

    def keys(self, content: str) -> list[Key]:
        """All that it holds of one video, whole or in part."""
        firsts = (_read(file) for file in sorted(self._folder_of(content).glob("*-0.npz")))
        found = (json.loads(arrays["about"].item()) for arrays in firsts if "about" in arrays)
        return [Key(content, about) for version, about in found if version == _VERSION]

    def size(self) -> int:
        """In bytes."""
        return sum(file.stat().st_size for file in self._files())

    def clear(self) -> None:
        for file in self._files():
            file.unlink(missing_ok=True)
            if file.parent.parent.parent == self.folder / "features":
                with suppress(OSError):  # the video's folder goes with its last entry
                    file.parent.rmdir()

    def _files(self) -> list[Path]:
        """The folder may hold a user's own files too. An entry is known by its name, the checksum of its key."""
        patterns = ("features/??/*", "features/??/*/*", "checkpoints/*", "checkpoints/*.partial/*")
        found = (file for pattern in patterns for file in self.folder.glob(pattern))
        return [file for file in found if file.is_file() and self._is_own(file)]

    def _is_own(self, file: Path) -> bool:
        name = file.relative_to(self.folder).as_posix()
        if entry := _ENTRY.fullmatch(name):
            return entry["name"] == _name_in(file)
        if _CHECKPOINT.fullmatch(name):
            tensors = tensor_names(file)
            return "epochs" in tensors and any(tensor.startswith("model/") for tensor in tensors)
        return bool(_UNFINISHED.fullmatch(name))

    def _folder_of(self, content: str) -> Path:
        return self.folder / "features" / content[:2] / content

    def _path(self, key: Key, chunk: int) -> Path:
        return self._folder_of(key.content or "") / f"{_name([_VERSION, key.about])}-{chunk}.npz"


def _read(file: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(io.BytesIO(file.read_bytes())) as archive:
            return dict(archive)
    except Exception:  # the archive's checksums find damage, in any of zipfile's, zlib's or numpy's ways
        return {}


def _name(about: object) -> str:
    return hashlib.sha256(json.dumps(about, sort_keys=True).encode()).hexdigest()[:32]


def _name_in(file: Path) -> str | None:
    try:
        with np.load(file) as archive:
            return _name(json.loads(archive["about"].item()))
    except Exception:  # as in `_read`
        return None
