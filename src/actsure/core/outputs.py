"""The rule for every output: a command replaces only what actsure wrote, and never one of its inputs."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_state_path

from actsure.core.errors import ActsureError
from actsure.core.files import check_writable, content_hash, replacing

# The extended attribute that holds a file's checksum as it was written, which shows any later change.
_CHECKSUM = "user.actsure.sha256"


def is_own(file: Path) -> bool:
    """Whether its checksum was noted when actsure wrote it. Nothing is guessed from its form."""
    checksum = content_hash(file)
    return _note(checksum).exists() or (hasattr(os, "getxattr") and os.getxattr(file, _CHECKSUM) == checksum.encode())


@dataclass(frozen=True)
class OutputGuard:
    """Asked before the work, so that a refusal wastes none."""

    inputs: Sequence[str | os.PathLike[str] | None] = ()
    overwrite: bool = False  # replace a user's file too, though never an input

    def check(self, files: Iterable[Path], is_own: Callable[[Path], bool] = is_own) -> None:
        """Raises unless each file can be written with no loss."""
        files = list(files)
        self.check_not_inputs(files)
        for file in files:
            check_writable(file)
            if not self.overwrite and file.exists() and not is_replaceable(file, is_own):
                raise ActsureError(
                    f"{file} exists, and actsure did not write it, or it was changed since. "
                    "Give another path, or add --overwrite to replace it."
                )

    def check_not_inputs(self, files: Iterable[Path]) -> None:
        """By the file on the disk, so that links and other spellings of a path count."""
        existing = {identity: file for file in files if (identity := _identity(file))}
        for given in self.inputs if existing else ():
            if given and (identity := _identity(given)) in existing:
                raise ActsureError(
                    f"{existing[identity]} is an input of this command ({given}), so it is never replaced. "
                    "Give another path."
                )


def is_replaceable(file: Path, is_own: Callable[[Path], bool] = is_own) -> bool:
    """Whether it is empty, or as actsure wrote it."""
    try:
        return file.is_file() and (not file.stat().st_size or is_own(file))
    except (OSError, ValueError):
        return False


def write_output(file: Path, content: bytes) -> None:
    with output_file(file) as scratch:
        scratch.write_bytes(content)


@contextmanager
def output_file(file: Path) -> Iterator[Path]:
    """Where to write it. It appears whole or not at all, with its checksum noted wherever that can be kept."""
    with replacing(file) as scratch:
        yield scratch
        checksum = content_hash(scratch)
        if hasattr(os, "setxattr"):
            with suppress(OSError):
                os.setxattr(scratch, _CHECKSUM, checksum.encode())
    with suppress(OSError):
        _note(checksum).parent.mkdir(parents=True, exist_ok=True)
        _note(checksum).touch()


def _note(checksum: str) -> Path:
    """An empty file for each output of this user's. Extended attributes also serve others, but only on Linux."""
    return user_state_path("actsure") / "outputs" / checksum


def _identity(path: str | os.PathLike[str]) -> tuple[int, int] | Path | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else Path(path).resolve()  # some shares number no files
