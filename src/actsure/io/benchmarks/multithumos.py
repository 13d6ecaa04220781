"""MultiTHUMOS: its official annotations/<Class>.txt, or the common JSON, which is also used for Charades."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from actsure.core.errors import ActsureError
from actsure.core.settings.groups import DataSettings
from actsure.io.benchmarks import charades, timed_videos
from actsure.io.benchmarks.timed_videos import Action, TimedVideo, read_class_names, timed_action
from actsure.io.dataset import Listing
from actsure.io.paths import visible_children
from actsure.io.tables import label_table
from actsure.io.tables.table import read_lines, read_text, text_of

_CLASS_LIST = "class_list.txt"
_NAME = re.compile(r"video_(validation|test)_\d+")


class _Video(BaseModel):
    subset: str | None = None
    duration: float = Field(math.inf, ge=0)
    actions: list[tuple[int, float, float]]


def recognise(path: Path) -> bool:
    return bool(_official_root(path) or _json_files(path))


def read(path: Path, settings: DataSettings) -> Listing:
    problems: list[str] = []
    if root := _official_root(path):
        benchmark, recordings = "multithumos", _read_official(root, problems)
    else:
        file, *others = _json_files(path)
        if others:
            raise ActsureError(f"{path} holds both {file.name} and {others[0].name}. Give one of them.")
        root = file.parent
        benchmark, recordings = _read_json(file)
    problems += timed_videos.find_videos(recordings, root, settings.videos)
    return Listing(timed_videos.to_entries(recordings, benchmark, settings.task), problems)


def _official_root(path: Path) -> Path | None:
    if path.is_dir() and label_table.recognise(path):
        return None
    root = path.parent if path.name in (_CLASS_LIST, "annotations") else path
    return root if (root / _CLASS_LIST).is_file() and any(root.glob("annotations/*.txt")) else None


def _json_files(path: Path) -> list[Path]:
    if path.is_dir() and label_table.recognise(path):
        return []
    files = visible_children(path) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() == ".json" and file.is_file() and _has_actions(file)]


def _has_actions(file: Path) -> bool:
    head = text_of(file)[: 2**16]
    return '"actions"' in head and '"duration"' in head


def _read_official(root: Path, problems: list[str]) -> list[TimedVideo]:
    recordings: dict[str, TimedVideo] = {}
    files = {file.stem: file for file in visible_children(root / "annotations") if file.suffix.lower() == ".txt"}
    for label in read_class_names(root / _CLASS_LIST).values():
        if not (file := files.pop(label, None)):
            problems.append(f"{root / _CLASS_LIST} lists {label}, but annotations/{label}.txt is missing. Add it.")
            continue
        for number, line in read_lines(file):
            source, (name, *times) = f"{file}, line {number}", line.split()
            if len(times) != 2 or not (named := _NAME.fullmatch(name)):
                problems.append(f"{source} is left out: it is no interval. Write it as video_test_0000004 2.97 3.60.")
                continue
            recording = recordings.setdefault(name, TimedVideo(source, name, split=_split_of(name, named[1])))
            recording.actions.append(timed_action(source, label, times[0], times[1], {}))
    problems += [f"{file} is left out: {_CLASS_LIST} has no such class. Add it there." for file in files.values()]
    return [recordings[name] for name in sorted(recordings)]


def _read_json(file: Path) -> tuple[str, list[TimedVideo]]:
    try:
        videos = TypeAdapter(dict[str, _Video]).validate_json(read_text(file))
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f", {key}" for key in first["loc"])
        raise ActsureError(
            f"{file}{place}: {first['msg']}. Give each video a subset, a duration and actions as [class, start, end]."
        ) from None
    is_charades = "charades" in file.name.lower() and not any(map(_NAME.fullmatch, videos))
    if is_charades:
        names = charades.class_names(file.parent)
    else:
        names = read_class_names(file.parent / _CLASS_LIST) if (file.parent / _CLASS_LIST).exists() else {}
    recordings = []
    for name, video in videos.items():
        source, subset = f"{file}, {name}", (video.subset or "").strip().lower()
        actions = list(_json_actions(source, video, "c{:03}" if is_charades else "{}", names))
        recordings.append(TimedVideo(source, name, actions, video.duration, split=_split_of(name, subset)))
    return "charades" if is_charades else "multithumos", recordings


def _json_actions(source: str, video: _Video, key_format: str, names: dict[str, str]) -> Iterator[Action]:
    for number, (key, start, end) in enumerate(video.actions, start=1):
        yield timed_action(f"{source}, action {number}", key_format.format(key), repr(start), repr(end), names)


def _split_of(name: str, subset: str) -> str | None:
    """THUMOS is trained on the videos that it calls validation."""
    return "train" if subset == "validation" and _NAME.fullmatch(name) else subset.removesuffix("ing") or None
