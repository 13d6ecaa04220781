"""Writing a file whole or not at all, and knowing it by its content."""

import hashlib
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path, PurePath
from typing import Any

from filelock import FileLock

from actsure.core.errors import ActsureError

_SCRATCH = re.compile(r"\.[0-9a-f]{32}\.partial")
_CLOCK_TICK_SECONDS = 2  # of the coarsest file system


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A hidden name for a file or a folder, which is removed afterwards; by the next run, if this one is killed.

    A lock beside it, which ends with the process, tells other runs that it is in use.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(folder.absolute())
    scratch = folder / f".{uuid.uuid4().hex}.partial"
    with ExitStack() as held:
        held.callback(_remove, scratch.with_suffix(".lock"))
        with suppress(OSError, NotImplementedError):  # where nothing can be locked, no other run removes it either
            held.enter_context(_lock(scratch))
        held.callback(_remove, scratch)
        yield scratch


@cache  # once in a run, since a folder may hold very many files
def _remove_abandoned(folder: Path) -> None:
    for scratch in folder.glob(".*.partial"):
        if _SCRATCH.fullmatch(scratch.name):
            with suppress(OSError, NotImplementedError):  # a lock that is held raises TimeoutError
                with _lock(scratch):
                    _remove(scratch)
                _remove(scratch.with_suffix(".lock"))


def _lock(scratch: Path) -> FileLock:
    return FileLock(scratch.with_suffix(".lock"), timeout=0, thread_local=False)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A hidden sibling that no other run uses. It takes the target's place unless the block raises."""
    with scratch_in(target.parent) as scratch:
        yield scratch
        scratch.replace(target)


def write_atomically(target: Path, content: bytes, *, durable: bool = False) -> None:
    """`durable` also outlasts a power cut, and is slower."""
    with replacing(target) as scratch, scratch.open("wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def check_writable(path: Path) -> None:
    """For a file that is written when the work is done."""
    if path.is_dir():
        raise ActsureError(f"{path} is a folder. Give the name of a file.")
    if folder := unwritable_part(path.absolute().parent):
        raise ActsureError(f"{path}: {folder} is not a folder that can be written to. Give another path.")


def unwritable_part(folder: Path) -> Path | None:
    """The nearest part of the path that exists, if nothing can be made in it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    return None if nearest.is_dir() and os.access(nearest, os.W_OK) else nearest


def below_common_folder(files: Sequence[PurePath]) -> list[PurePath]:
    """Each path from the folder that holds them all. Where none does, as on two drives, each drive is a folder."""
    folders = {file.parent for file in files}
    for root in files[0].parents if files else ():
        if all(folder.is_relative_to(root) for folder in folders):
            return [file.relative_to(root) for file in files]
    return [PurePath(*re.findall(r"[^\\/:?]+", file.anchor), *file.relative_to(file.anchor).parts) for file in files]


def content_hash(path: Path) -> str:
    """SHA-256. A process reads a file once, unless it changed too lately for its times to show another change."""
    found = path.stat()
    is_settled = time.time() - max(found.st_mtime, found.st_ctime) > _CLOCK_TICK_SECONDS
    state = found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return (_hash_of if is_settled else _hash_of.__wrapped__)(path.absolute(), state)


@lru_cache(2**16)
def _hash_of(path: Path, state: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def arrays_hash(arrays: Mapping[str, Any]) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def tensor_names(path: Path) -> list[str]:
    """From a safetensors header, which outlasts damage that the library refuses. Empty for any other file."""
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            return list(dict(json.loads(file.read(length)))) if length < path.stat().st_size else []
    except (OSError, ValueError, TypeError):
        return []
