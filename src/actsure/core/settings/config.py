"""A TOML file of settings, or a recipe that is shipped as one."""

import tomllib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from actsure.core.errors import ActsureError, not_one_of
from actsure.core.settings.base import StrPath
from actsure.core.text import decode_text


def flattened(config: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Its settings, and those in its tables."""
    for name, value in config.items():
        yield from value.items() if isinstance(value, dict) else [(name, value)]


def read_config(config: StrPath) -> dict[str, Any]:
    path: Traversable = Path(config)
    if not path.is_file() and not Path(config).suffix:
        recipes = {file.name.removesuffix(".toml"): file for file in files("actsure").joinpath("recipes").iterdir()}
        if str(config) not in recipes:
            raise not_one_of("recipe", str(config), sorted(recipes))
        path = recipes[str(config)]
    text = _read_config_text(path)
    quoting = "Write a Windows path in single quotes, as in videos = 'C:\\clips'."
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        remedy = quoting if "\\" in text else 'Write lines such as method = "linear".'
        raise ActsureError(f"{path} is not TOML: {error}. {remedy}") from None
    for name, value in flattened(values):
        if isinstance(value, str) and any(character < " " for character in value):  # "C:\temp" holds a tab
            shown = "" if name == "token" else f", in {value!r}"
            raise ActsureError(f"{path}: {name} holds a control character{shown}. {quoting}")
    return values


def _read_config_text(path: Traversable) -> str:
    max_characters, max_dots = 100_000, 1_000  # tomllib's memory grows with the square of a key's dots
    max_bytes = 4 * max_characters
    too_large = ActsureError(
        f"{path} is past the limit of {max_characters:,} characters, or of {max_dots:,} dots in a line. "
        "Give --config a TOML file of settings."
    )
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise ActsureError(f"{path}: {error.strerror}. Give --config a TOML file.") from None
    if len(content) > max_bytes:
        raise too_large
    if (text := decode_text(content)) is None:
        raise ActsureError(f"{path} is not text. Give --config a TOML file of settings, saved as UTF-8.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > max_characters or any(line.count(".") > max_dots for line in text.split("\n")):
        raise too_large
    return text
