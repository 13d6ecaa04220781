"""Writes reference/settings.md from the declarations of the commands, their settings and the methods: `make docs`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo
from typer.main import get_command

from actsure.calls import COMMANDS, WITH_METHODS, settings_of
from actsure.cli.app import make_app
from actsure.core.settings.base import Settings, condition_of, names_in, value_kind, written
from actsure.methods.table import FINETUNE_DEFAULTS, METHODS

PAGE = Path(__file__).parent / "reference" / "settings.md"
Owners = Mapping[str, Mapping[str, FieldInfo]]  # the settings of each command, or of each method

_PAGE = """# Flags and settings

<!-- Written by docs/generate.py. Change a declaration, and run `make docs`. -->

`actsure COMMAND --help` lists a command's flags, and `actsure train --method NAME --help` adds a method's.
[Commands and Python](commands.md#settings) explains how to give a setting in Python or in a file.
A switch is turned off with `--no-`, as in `--no-flip`.

## Commands

```
{usages}
```

## Settings of the commands

`load` is `actsure.load` in Python. `train` and `compare` take a setting only if their method has a use for it.

{commands}

## Settings of the methods

`train` and `compare` take these with the methods shown. The networks are the methods of [DEAR](../guides/dear.md) and
[UGPT](../guides/ugpt.md).

{methods}

## Where a method has other defaults

{defaults}
"""


def page() -> str:
    methods = {name: row.options.model_fields for name, row in METHODS.items() if name != "auto"}
    commands = {name: settings_of(name) for name in COMMANDS}
    shared = names_in(*(group for groups in COMMANDS.values() for group in groups))
    own = {name: field for fields in methods.values() for name, field in fields.items() if name not in shared}
    networks = [name for name, fields in methods.items() if "encoder" in fields]
    changed = {name: row.defaults for name, row in METHODS.items() if name != "auto" and row.defaults}
    changed["any, with --finetune"] = FINETUNE_DEFAULTS
    return _PAGE.format(
        usages="\n".join(_usages()),
        commands="\n\n".join(_sections(shared, commands, "every command", [*commands])),
        methods="\n\n".join(_sections(own, methods, "every network", networks)),
        defaults=_table(["Method", "Defaults"], ([name, _assignments(each)] for name, each in changed.items())),
    )


def _usages() -> Iterator[str]:
    app: Any = get_command(make_app([]))
    for name, command in app.commands.items():
        left_out = {"config", "pairs", "form", *(settings_of(name) if name in COMMANDS else ())}
        yield " ".join([f"actsure {name:8}", *(_usage(each) for each in command.params if each.name not in left_out)])


def _usage(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.metavar)
    text = parameter.opts[0] if parameter.is_flag else f"{parameter.opts[0]} {parameter.metavar or 'FILE'}"
    return text if parameter.required else f"[{text}]"


def _sections(names: Iterable[str], owners: Owners, kind: str, members: Sequence[str]) -> Iterator[str]:
    """A table for each set of owners."""
    rows: dict[str, list[list[str]]] = {}
    for name, field in _as_declared(names).items():
        having = {owner: own[name] for owner, own in owners.items() if name in own}
        others = [
            f"; {written(each.default) or 'none'} in {owner}"
            for owner, each in having.items()
            if each.default != field.default and owner not in WITH_METHODS
        ]
        needs = f" Needs {when}." if (when := condition_of(field)) else ""
        row = [_flag(name, field), written(field.default) + "".join(others), f"{field.description}{needs}"]
        rows.setdefault(_named([*having], kind, members), []).append(row)
    for heading, own_rows in rows.items():
        yield f"### For {heading}\n\n" + _table(["Flag", "Default", "Meaning"], own_rows)


def _as_declared(names: Iterable[str]) -> dict[str, FieldInfo]:
    """Each one's first declaration, in the order of the source, since a meaning may refer to the one before."""
    groups, first = [Settings], dict[str, FieldInfo]()
    for group in groups:
        groups += [each for each in group.__subclasses__() if each.__module__.startswith("actsure.")]
    for group in sorted(set(groups[1:]), key=lambda each: (each.__module__, _place(each))):
        first |= {name: field for name, field in group.model_fields.items() if name not in first}
    return {name: field for name, field in first.items() if name in names}


def _place(group: type[Settings]) -> int:
    return [*vars(import_module(group.__module__))].index(group.__name__)


def _flag(name: str, field: FieldInfo) -> str:
    kind = value_kind(field)
    return f"`--{name.replace('_', '-')}" + ("`" if kind == "true|false" else f" {kind}`")


def _named(owners: Sequence[str], kind: str, members: Sequence[str]) -> str:
    """As a kind less a few of its members, where it can."""
    missing = [name for name in members if name not in owners]
    if len(missing) > len(members) / 3:
        return ", ".join(owners)
    further = [name for name in owners if name not in members]
    return ", ".join([*further, kind + (f" but {', '.join(missing)}" if missing else "")])


def _assignments(values: Mapping[str, object]) -> str:
    return ", ".join(f"`{name}={written(value)}`" for name, value in values.items())


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
