"""The files that a model names. Their paths can name people, and a model is made to be passed on.

So a card holds them relative to its folder, and only the user's state folder notes where they really lie.
"""

import json
import os
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from platformdirs import user_state_path

from actsure.core.files import write_atomically
from actsure.model.card import Card

_PATH_SETTINGS = ("backbone", "weights", "unlabelled")
_BEFORE_A_PATH = re.compile(r", *(?=[./\\]|\w:)")  # in a list of backbones


def with_relative_paths(card: Card, folder: Path, checksum: str) -> Card:
    """As it is written to `folder`, beside the weights with that checksum."""
    places: dict[str, str] = {}
    folder = folder.resolve()

    def relative(path: str) -> str:
        if not _is_absolute(path):
            return path
        way = None if card.graphs else _way_from(folder, Path(path))  # an export goes elsewhere
        name = way or f"../{PureWindowsPath(path).name}"
        if places.setdefault(name, path) != path:  # another file of that name
            places[name := f"../{len(places)}/{PurePosixPath(name).name}"] = path
        return name

    card = _with_paths(card, relative, relative)
    with suppress(OSError):
        write_atomically(_note(checksum), json.dumps(_noted(checksum) | places).encode())
    return card


def with_found_paths(card: Card, folder: Path, checksum: str) -> Card:
    """A file is looked for where it lay when this user trained the model, and then from the model's folder."""
    places, folder = _noted(checksum), folder.resolve()

    def found(name: str) -> str:
        if os.path.exists(places.get(name, "")):  # noqa: PTH110, which never raises
            return places[name]
        return os.path.normpath(folder / name) if name.startswith(("./", "../")) else name

    return _with_paths(card, found, lambda name: places.get(name, name))


def without_videos(card: Card) -> Card:
    """For an export, which names none, not even by its file's name."""
    checksums = {str(number): each for number, each in enumerate(card.training.checksums.values())}
    nameless: dict[str, Any] = {"command": None, "checksums": checksums}
    return card.model_copy(
        update={
            "training": replace(card.training, failed={}, duplicates=(), disputed=(), **nameless),
            "settings": {name: value for name, value in card.settings.items() if name != "unlabelled"},
            "exemplars": tuple(clip.model_copy(update={"video": ""}) for clip in card.exemplars),
        }
    )


def _with_paths(card: Card, opened: Callable[[str], str], mentioned: Callable[[str], str]) -> Card:
    """With one change to the paths that the model may open, and another to those that it only reports."""

    def in_list(value: str) -> str:
        return ",".join(map(mentioned, _BEFORE_A_PATH.split(value)))

    stored, training = card.model_dump(mode="json"), card.training
    for spec in (each["config"]["backbone"] for each in stored["extractors"] if "backbone" in each["config"]):
        spec["source"] = opened(spec["source"])
    for clip in stored["exemplars"]:
        clip["video"] = opened(clip["video"])
    for name in _PATH_SETTINGS:
        if isinstance(value := stored["settings"].get(name), str):
            stored["settings"][name] = in_list(value)
    stored["training"] |= {
        "failed": {mentioned(name): cause for name, cause in training.failed.items()},
        "duplicates": [tuple(map(mentioned, pair)) for pair in training.duplicates],
        "disputed": [(mentioned(name), *labels) for name, *labels in training.disputed],
        "checksums": {mentioned(name): checksum for name, checksum in training.checksums.items()},
        "command": training.command and shlex.join(map(in_list, shlex.split(training.command))),
    }
    return Card(**stored)


def _is_absolute(path: str) -> bool:
    """On any system, since the model may come from another."""
    return PurePosixPath(path).is_absolute() or PureWindowsPath(path).is_absolute()


def _way_from(folder: Path, path: Path) -> str | None:
    """None where it leads through the root or names the home folder, and so tells as much as the absolute path."""
    with suppress(ValueError, OSError):  # they are on different drives, or the path is another system's
        path = path.parent.resolve(strict=True) / path.name
        shared = Path(os.path.commonpath([folder, path]))
        if shared != shared.parent and shared not in Path.home().parents:
            way = Path(os.path.relpath(path, folder)).as_posix()
            return way if way.startswith("../") else f"./{way}"
    return None


def _note(checksum: str) -> Path:
    return user_state_path("actsure") / "models" / f"{checksum}.json"


def _noted(checksum: str) -> dict[str, str]:
    try:
        return dict(json.loads(_note(checksum).read_bytes()))
    except (OSError, ValueError):
        return {}
