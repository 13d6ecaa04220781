"""A command's settings as its flags. They are made from the declarations, and only for the command that is run."""

import inspect
import re
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from actsure.calls import COMMANDS, WITH_METHODS, make_call, settings_of, with_tables_beside
from actsure.core.errors import ActsureError
from actsure.core.settings.base import described, names_in, value_kind
from actsure.core.settings.call import Call
from actsure.methods.table import FINETUNE_DEFAULTS, METHODS

_CONFIG = typer.Option("--config", metavar="FILE", help="A TOML file of settings, or a shipped recipe's name.")
_SET = typer.Option("--set", metavar="KEY=VALUE", help="Another way to write a flag: --set seed=1 is --seed 1.")


def with_flags(command: str, function: Callable[..., None], arguments: Sequence[str]) -> Callable[..., None]:
    """In place of its parameter `call`. Flags win over --set, and that over --config."""
    fields, defaults = settings_of(command), _shown(command, arguments)

    @wraps(function)
    def run(config: str | None, pairs: list[str] | None, **given: Any) -> None:
        flags = {name: value for name in fields if (value := given.pop(name)) is not None}
        call = make_call(command, dict(map(_pair, pairs or ())) | flags, config)
        data = [*given.get("data", ()), *(given.get("test") or ())]
        timelines = given.get("out" if command == "timeline" else "timelines")
        function(call=with_tables_beside(command, call, data, given.get("model"), timelines), **given)

    own = [each for each in inspect.signature(function).parameters.values() if each.name != "call"]
    further = {name: _flag(name, fields[name], defaults) for name in defaults | fields}
    further |= {"config": Annotated[str | None, _CONFIG], "pairs": Annotated[list[str] | None, _SET]}
    own += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=a)
        for name, a in further.items()
    ]
    run.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in own}
    return run


def _shown(command: str, arguments: Sequence[str]) -> dict[str, Any]:
    """The settings that --help lists, with their defaults: the command's, and those of the method that is named."""
    shown = {name: field.default for name, field in names_in(*COMMANDS[command]).items()}
    named = re.search(r"(?:--methods?[ =]|\bmethods?=)(\S+)", " ".join(arguments))
    finetune = "--finetune" in arguments
    methods = named[1].split(",") if named else ["softmax"] * finetune
    for row in (METHODS[name] for name in methods if name in METHODS and command in WITH_METHODS):
        options = Call(config={"finetune": finetune}).get(
            row.options, (FINETUNE_DEFAULTS if finetune else {}) | row.defaults
        )
        shown |= {name: value for name, value in options if name not in shown and options.has_effect(name)}
    return shown


def _flag(name: str, field: FieldInfo, defaults: dict[str, Any]) -> Any:
    flag, text = "--" + name.replace("_", "-"), described(field, defaults.get(name))
    if field.annotation in (bool, bool | None):
        names = f"{flag}/--no-{flag[2:]}"
        return Annotated[bool | None, typer.Option(names, help=text, hidden=name not in defaults, show_default=False)]
    return Annotated[str | None, typer.Option(flag, metavar=value_kind(field), help=text, hidden=name not in defaults)]


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ActsureError(f"--set {text} has no value. Write --set {text}=VALUE.")
    return name.strip().replace("-", "_"), value.strip()
