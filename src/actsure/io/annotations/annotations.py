"""The files of annotation tools: one such file, or a folder of them."""

import logging
from pathlib import Path
from types import ModuleType

from actsure.core.errors import ActsureError
from actsure.core.settings.groups import SIDECARS, DataSettings
from actsure.io.annotations import boris, boris_project, dialect_reader, elan, elan_text, label_studio
from actsure.io.annotations.unread_formats import refusal
from actsure.io.dataset import Listing
from actsure.io.paths import is_input, list_videos, visible_children

logger = logging.getLogger(__name__)

# Each has is_export(file), and read(files, settings) for files in one folder.
_READERS = (elan, boris_project, label_studio, boris, dialect_reader, elan_text)
_SUFFIXES = (".eaf", ".boris", ".json", ".csv", ".tsv", ".xlsx", ".annot")
# In one folder, the first of each pair is likely to repeat the second.
_REPEATS: dict[ModuleType | None, ModuleType] = {boris_project: boris, elan_text: elan}


def recognise(path: Path) -> bool:
    if any(map(_reader, _candidates(path))):
        return True
    _refuse_unread_format(path)
    return False


def read(path: Path, settings: DataSettings) -> Listing:
    readers = {file: _reader(file) for file in _candidates(path)}
    if others := [file.name for file, reader in readers.items() if not reader]:
        logger.warning("%s: not read, being no export of an annotation tool that is read: %s.", path, ", ".join(others))
    present = set(filter(None, readers.values()))
    if repeats := [file for file, reader in readers.items() if _REPEATS.get(reader) in present]:
        names = ", ".join(file.name for file in repeats)
        logger.warning("%s: not read, as it may repeat the same tool's other files: %s. Give it by name.", path, names)
        readers |= dict.fromkeys(repeats)
    entries, problems = [], []
    for reader in _READERS:
        if files := [file for file in readers if readers[file] is reader]:
            listing = reader.read(files, settings)
            entries += listing.entries
            problems += listing.problems
    return Listing(entries, problems)


def _candidates(path: Path) -> list[Path]:
    if not path.is_dir():
        return [] if is_input(path) else [path]
    files = [
        file
        for file in visible_children(path)
        if file.is_file()
        and not is_input(file)
        and (file.suffix.lower() in _SUFFIXES or _is_text_export(file) or refusal(file))
    ]
    files = [file for file in files if not file.name.endswith(tuple(SIDECARS.values()))]
    return [file for file in files if file.name.lower() == "labels.csv"] or files


def _is_text_export(file: Path) -> bool:
    """Other .txt files are notes."""
    return file.suffix.lower() == ".txt" and (dialect_reader.is_export(file) or elan_text.is_export(file))


def _refuse_unread_format(path: Path) -> None:
    """A folder with labels.csv or class folders is read, whatever lies beside them."""
    files = visible_children(path) if path.is_dir() else [path]
    exports = [*files, *sorted(path.glob("annotations/*.json"))]  # as CVAT's archives unpack
    if (message := next(filter(None, map(refusal, exports)), None)) and not (
        any(file.name.lower() == "labels.csv" and not refusal(file) for file in files)
        or sum(file.is_dir() and bool(list_videos(file)) for file in files) > 1
    ):
        raise ActsureError(message)


def _reader(file: Path) -> ModuleType | None:
    return next((reader for reader in _READERS if reader.is_export(file)), None)
