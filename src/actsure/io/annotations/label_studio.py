"""Label Studio's timeline labels: a JSON or JSON-MIN export, or one annotation with its task and project."""

import logging
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import BaseModel, Field, model_validator

from actsure.core.errors import ActsureError
from actsure.core.names import tidy
from actsure.core.settings.groups import DataSettings
from actsure.io.annotations.json_files import read_json, validate
from actsure.io.conventions import find_by_name, marked_entry
from actsure.io.dataset import Entry, Listing
from actsure.io.locate import find_candidates, warn_joined
from actsure.io.paths import is_input, list_videos
from actsure.io.tables.table import text_of

logger = logging.getLogger(__name__)

DEFAULT_FRAME_RATE = 24.0  # of Label Studio's Video tag
TEMPLATE_FRAME_RATE = 25.0  # which its template for timeline labels gives that tag
MAX_INTERVALS = 1_000_000  # each range counts once for each of its labels

_VIDEO_TAG = re.compile(r"<Video\s[^<>]*>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\s(\w+)\s*=\s*["']([^"']*)["']""")
_UPLOAD_PREFIX = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]+$)")
_DROPPED_ON_UPLOAD = re.compile(r"[^-\w.]")  # by Django's get_valid_filename, once spaces are underscores

_Frame = Annotated[float, Field(ge=-1e12, le=1e12)]


class _Range(BaseModel):
    start: _Frame | None = None
    end: _Frame | None = None


class _Value(BaseModel):
    ranges: list[_Range] = []
    timelinelabels: list[str] = []


class _Result(BaseModel):
    value: _Value = _Value()


class _Annotation(BaseModel):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _Project(BaseModel):
    label_config: str = ""


class _Task(BaseModel):
    id: int | str | None = None
    data: dict[str, Any]
    annotations: list[_Annotation] = []
    project: _Project | int | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_any_form(cls, item: Any) -> Any:
        if not isinstance(item, dict) or isinstance(item.get("data"), dict):
            return item
        if isinstance(item.get("task"), dict):
            return item["task"] | {"annotations": [item.get("annotation", item)], "project": item.get("project")}
        # JSON-MIN: the task's data, and beside it each control's values.
        values = [value for each in item.values() if isinstance(each, list) for value in each]
        result = [{"value": value} for value in values if isinstance(value, dict)]
        annotations = [{"result": result}] if result else []  # without any, it may have been skipped
        return {"id": item.get("id"), "data": item, "annotations": annotations}


def is_export(file: Path) -> bool:
    return file.suffix.lower() == ".json" and bool(re.search('"timelinelabels"|"from_name"', text_of(file)))


def read(files: list[Path], settings: DataSettings) -> Listing:
    listed = [pair for file in files for pair in _entries(file, settings)]
    sources = {name: entry.source for name, entry in reversed(listed) if name}
    names, alike = _names_before_upload(sources, files[0].parent, settings.videos)
    videos, problems = find_by_name({names[name]: sources[name] for name in names}, files[0].parent, settings.videos)
    problems += [
        f"{sources[name]}: the upload {names[name]} could be {paths[0]} or {paths[1]}. Move the other away."
        for name, paths in alike.items()
    ]
    uploads = defaultdict(list)
    for name in filter(_UPLOAD_PREFIX.search, names):
        uploads[videos[names[name]]].append(name)
    warn_joined({video: own for video, own in uploads.items() if len(own) > 1 and video.exists()})
    return Listing([replace(entry, video=videos[names[name]] if name else None) for name, entry in listed], problems)


def _names_before_upload(
    stored: Iterable[str], folder: Path, videos: Path | None
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """An upload gets a random prefix, and loses spaces and punctuation. Also gives those with several originals."""
    found = find_candidates(stored, folder, videos)
    names = {name: name if found[name] else _UPLOAD_PREFIX.sub("", name) for name in found}
    found = find_candidates(names.values(), folder, videos)
    renamed = [name for name in names if not found[names[name]] and "/upload/" in name]
    originals = defaultdict(list)
    for video in list_videos(videos or folder) if renamed else ():
        originals[_as_uploaded(video.stem)].append(video)
    alike = {}
    for name in renamed:
        upload = PurePosixPath(names[name])
        paths = originals[_as_uploaded(upload.stem)]
        paths = [path for path in paths if path.suffix.lower() == upload.suffix.lower()] or paths
        if len(paths) == 1:
            names[name] = paths[0].as_posix()
        elif paths:
            alike[name] = list(map(str, paths))
    return names, alike


def _as_uploaded(stem: str) -> str:
    """Accents go too: stored apart from their letters, as on macOS, they are dropped."""
    return _DROPPED_ON_UPLOAD.sub("", unicodedata.normalize("NFD", stem.strip().replace(" ", "_"))).casefold()


def _tasks(file: Path) -> list[_Task]:
    remedy = "Export it again from Label Studio as JSON."
    items = read_json(file, remedy)
    tasks = [
        validate(_Task, item, f"{file}, item {number}", remedy)
        for number, item in enumerate(items if isinstance(items, list) else [items], start=1)
    ]
    values = [result.value for task in tasks for each in task.annotations for result in each.result]
    if sum(len(value.ranges) * (len(value.timelinelabels) or 1) for value in values) > MAX_INTERVALS:
        raise ActsureError(f"{file} is past the limit of {MAX_INTERVALS:,} intervals. Export fewer tasks at a time.")
    if not any(value.ranges for value in values):
        raise ActsureError(f"{file} has no annotated ranges of frames. Annotate with the TimelineLabels tag.")
    return tasks


def _entries(file: Path, settings: DataSettings) -> Iterator[tuple[str | None, Entry]]:
    """Each with the name of its video."""
    notes: dict[str, str] = {}  # each is told once, with the first task that it holds for
    for number, task in enumerate(_tasks(file), start=1):
        source = f"{file}, task {number if task.id is None else task.id}"
        done = [each for each in task.annotations if not each.was_cancelled]
        done = [each for each in done if each.ground_truth] or done
        if not done:
            notes.setdefault("tasks that were skipped or never annotated are left out", source)
            continue
        if len(done) > 1:
            notes.setdefault("several annotations of one task are joined. To use one, mark it as ground truth", source)
        tag = _video_tag(task)
        name = _video_name(task, tag)
        rate, note = _frame_rate(source, tag.get("framerate"), settings.annotation_frame_rate)
        if note:
            notes.setdefault(note, source)
        fault = None if name else "it names no video. Give the task's data the video's path"
        yield name, Entry(source, None, None, fault=fault)
        for region, result in enumerate((result for each in done for result in each.result), start=1):
            for frames in result.value.ranges:
                span, cause = _span(frames, rate)
                for label in result.value.timelinelabels or [""]:
                    yield name, marked_entry(f"{source}, region {region}", None, tidy(label), span, fault or cause)
    for note, source in notes.items():
        logger.warning("%s: %s.", source, note)


def _span(frames: _Range, rate: float) -> tuple[tuple[float, float], str | None]:
    """Frames count from 1, and both ends are included."""
    if frames.start is None or frames.end is None:
        return (math.nan, math.nan), "it lacks a start or an end. Draw it again"
    span = (max(frames.start, 1) - 1) / rate, frames.end / rate
    if 0 <= frames.start <= frames.end:
        return span, None
    return span, f"it runs from frame {frames.start:g} to {frames.end:g}. Give a start of 1 or more, and no earlier end"


def _video_tag(task: _Task) -> dict[str, Any]:
    """The attributes of the project's Video tag, with $name looked up in the task's data."""
    tag = _VIDEO_TAG.search(task.project.label_config) if isinstance(task.project, _Project) else None
    attributes = _ATTRIBUTE.findall(tag[0]) if tag else []
    return {name.lower(): task.data.get(value[1:]) if value.startswith("$") else value for name, value in attributes}


def _video_name(task: _Task, tag: dict[str, Any]) -> str | None:
    named = [tag.get("value"), task.data.get("video"), task.data.get("video_url")]
    paths = [_path(each) for each in named if isinstance(each, str)]
    others = (_path(each) for each in task.data.values() if isinstance(each, str))
    paths += [path for path in others if is_input(Path(path))]
    return next((path for path in paths if path and "\0" not in path), None)


def _path(address: str) -> str:
    """The path in an address such as /data/local-files/?d=a.mp4 or s3://bucket/a.mp4. Nothing is fetched."""
    if local := re.search(r"/local-files/?\?d=([^&]+)", address):
        return unquote(local[1])
    if remote := re.match(r"\w{2,}://([^?#]+)|(/data/upload/[^?#]+)", address):
        return unquote(remote[1] or remote[2])
    return address


def _frame_rate(source: str, written: object, setting: float | None) -> tuple[float, str | None]:
    """The rate, and what the user should know about it."""
    if written is None:
        if setting:
            return setting, None
        return DEFAULT_FRAME_RATE, (
            f"the file has no frame rate, so frames are read at Label Studio's default, {DEFAULT_FRAME_RATE:g} a "
            "second. Set annotation_frame_rate to the frameRate of the project's Video tag, which is "
            f"{TEMPLATE_FRAME_RATE:g} if the project was made from Label Studio's video template"
        )
    try:
        rate = float(str(written))
    except ValueError:
        rate = math.nan
    if 0 < rate < 1:  # the Video tag takes this for the seconds that a frame lasts
        rate = 1 / rate
    if not 1 <= rate < math.inf:
        if setting:
            return setting, None
        raise ActsureError(f"{source}: {written!r} is not a number of frames a second. Set annotation_frame_rate.")
    if setting and setting != rate:
        return rate, f"the file's own frame rate, {rate:g}, is used rather than annotation_frame_rate"
    return rate, None
