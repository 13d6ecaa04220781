"""The official lists of public benchmarks: one such file, or the folder that holds them."""

from dataclasses import replace
from pathlib import Path
from types import ModuleType

from actsure.core.errors import ActsureError, not_one_of
from actsure.core.settings.groups import DataSettings
from actsure.io.benchmarks import hmdb51, kinetics, moments, ucf101
from actsure.io.dataset import Entry, Listing
from actsure.io.locate import locate_videos
from actsure.io.paths import is_input, visible_children
from actsure.io.tables import label_table

NAMES = ("hmdb51", "kinetics", "mimetics", "mit", "ucf101")

# Each has is_list(file), and read_list(file), whose entries hold paths relative to the videos' folder.
_READERS = (ucf101, hmdb51, moments, kinetics)


def recognise(path: Path) -> bool:
    return bool(_lists(path))


def read(path: Path, settings: DataSettings) -> Listing:
    lists = _lists(path)
    listed: list[Entry] = [entry for file, reader in lists.items() for entry in reader.read_list(file)]
    if not settings.hmdb51_overlap and listed:
        listed = [entry for entry in listed if entry.benchmark != "hmdb51" or entry.label not in hmdb51.OVERLAP]
        if not listed:
            raise ActsureError(f"{path} has only classes that overlap UCF101. Drop it, or set hmdb51_overlap=true.")
    names = (str(entry.video) for entry in listed if entry.video)
    videos, ambiguous = locate_videos(names, next(iter(lists)), settings.videos, any_suffix=True)
    unknown = unknown_sets(settings)
    entries, problems = [], []
    for entry in listed:
        entries.append(replace(entry, video=videos.get(str(entry.video)), unknown=entry.benchmark in unknown))
        if cause := ambiguous.pop(str(entry.video), None):
            problems.append(f"{entry.source}: {cause}")
    return Listing(entries, problems)


def unknown_sets(settings: DataSettings) -> set[str]:
    for name in settings.unknown_sets:
        if name.lower() not in NAMES:
            raise not_one_of("benchmark", name, NAMES)
    return {name.lower() for name in settings.unknown_sets}


def _lists(path: Path) -> dict[Path, ModuleType]:
    if not path.is_dir():
        files = [] if is_input(path) else [path]
    elif label_table.recognise(path):
        files = []
    else:
        files = [file for file in visible_children(path) if file.suffix.lower() in (".txt", ".csv") and file.is_file()]
    readers = {file: next((reader for reader in _READERS if reader.is_list(file)), None) for file in files}
    return {file: reader for file, reader in readers.items() if reader}
