"""What a model was made from, so that it knows its own training videos and a colleague can repeat the work."""

import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from actsure.calls import settings_of
from actsure.core.files import content_hash
from actsure.core.recording import Recording
from actsure.core.settings.base import Data, names_in
from actsure.core.settings.call import Call
from actsure.core.settings.groups import DataSettings, RunSettings, Trust


def paths_in(data: Data | Sequence[Recording]) -> list[Path]:
    items = [data] if isinstance(data, str | PathLike) else data
    return [Path(each) for each in items if not isinstance(each, Recording)]


def command_of(data: Sequence[Path], call: Call, method: str, from_model: Path | None) -> str | None:
    """With every choice as a flag, also those of a config file. None for data that a program made."""
    words = ["actsure", "train", *(str(path.absolute()) for path in data)]
    words += ["--from", str(from_model.absolute())] if from_model else []
    usable = {name: field for name, field in settings_of("train").items() if name not in names_in(RunSettings, Trust)}
    return shlex.join([*words, *flags_of(call, usable, method)]) if data else None


def flags_of(call: Call, fields: Mapping[str, FieldInfo], method: str = "") -> list[str]:
    """For those of `fields` that the call chooses."""
    chosen, words = call.chosen(method), []
    for name, value in sorted((name, value) for name, value in chosen.items() if name in fields and value is not None):
        flag = name.replace("_", "-")
        if _is_switch(fields[name]):
            words.append(f"--{flag}" if TypeAdapter(bool).validate_python(value) else f"--no-{flag}")
        elif fields[name].annotation == Path | None and not call.turns_off(name):
            words += [f"--{flag}", str(Path(value).absolute())]
        elif name == "about" and not call.turns_off(name):  # a flag takes one; several are found beside their DATA
            tables = call.get(DataSettings).about
            words += ["--about", str(tables[0].absolute())] if len(tables) == 1 else []
        else:
            words += [f"--{flag}", ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)]
    return words


def read_command(command: str, folder: Path) -> tuple[list[Path], dict[str, object]]:
    """The DATA and the settings of the command in the card of the model in `folder`."""
    words, fields = iter(shlex.split(command)[2:]), settings_of("train")
    data, values = [], dict[str, object]()
    for word in words:
        name = word.removeprefix("--").replace("-", "_")
        if not word.startswith("--"):
            data.append(Path(os.path.normpath(folder.resolve() / word)))
        elif (switch := name.removeprefix("no_")) in fields and _is_switch(fields[switch]):
            values[switch] = switch == name
        elif (value := next(words, "")).startswith(("./", "../")):
            values[name] = os.path.normpath(folder.resolve() / value)
        else:
            values[name] = value
    return data, values


def _is_switch(field: FieldInfo) -> bool:
    return field.annotation in (bool, bool | None)


def table_checksums(data: Sequence[Path], call: Call, examples: Sequence[Recording]) -> dict[str, str]:
    """Of the files that gave labels or facts."""
    named = [value for _, value in call.get(DataSettings) if isinstance(value, Path)]
    data = [path / "labels.csv" if path.is_dir() else path for path in data]
    cited = {file for example in examples for each in example.intervals if (file := each.file)}
    return checksums([*data, *call.get(DataSettings).about, *named, *sorted(cited)])


def checksums(paths: Sequence[Path]) -> dict[str, str]:
    found = {}
    for path in dict.fromkeys(paths):
        with suppress(OSError):  # a folder, or nothing
            found[str(path.absolute())] = content_hash(path)
    return found
