"""Which settings each command has, and the check of a call against them."""

import filecmp
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo

from actsure.core.errors import ActsureError, not_one_of
from actsure.core.settings import groups as g
from actsure.core.settings.base import Settings, StrPath, names_in
from actsure.core.settings.call import Call
from actsure.core.settings.config import flattened, read_config
from actsure.core.settings.networks import Finetune
from actsure.methods.table import METHODS

log = logging.getLogger(__name__)

_ANSWERING = (g.RunSettings, g.Facts, g.Region, g.Smoothing, g.Trust, g.Seed)
_BY_NAME = (g.BackboneSettings, g.Focus)  # where there is no model
_TRAINING = (g.MethodName, g.Backbone, g.Holdout, Finetune, g.DataSettings, g.RunSettings)
COMMANDS: dict[str, tuple[type[Settings], ...]] = {
    "predict": (*_ANSWERING, g.Top, *_BY_NAME, g.ClipWindows),
    "timeline": (*_ANSWERING, g.TimelineOutputs, g.AnnotationSettings, *_BY_NAME, g.TimelineWindows),
    "summary": (g.SummarySettings, *_ANSWERING),
    "search": (g.SearchSettings,),
    "discover": (g.DiscoverSettings,),
    "train": (*_TRAINING, g.Trust),
    "evaluate": (g.DataSettings, *_ANSWERING, g.Top, g.NameSettings),
    "compare": (g.CompareSettings, *_TRAINING, g.Smoothing),
    "check": (g.DataSettings,),
    "extract": (g.MethodName, g.DataSettings, g.NameSettings, g.Rows),
    "review": (
        g.Port,
        g.AnnotationSettings,
        *_ANSWERING,
        g.Top,
        g.Holdout,
        g.TimeStep,
        g.Backbone,
    ),  # to search by words
    "serve": (g.ServiceSettings, *_ANSWERING, g.Top, g.NameSettings),
    "watch": (*_ANSWERING, g.Delay, *_BY_NAME, g.TimelineWindows),
    "load": (g.AnswerSettings, g.NameSettings),  # in Python
}
WITH_METHODS = ("train", "compare")  # these also have the options of the method that they are given
# With no model, a config file's tables may have these names, as if they were methods.
NAMES, KINETICS = "names", "kinetics"


def settings_of(command: str) -> dict[str, FieldInfo]:
    options = [row.options for row in METHODS.values()] if command in WITH_METHODS else []
    return names_in(*COMMANDS[command]) | names_in(*options) | names_in(*COMMANDS[command])


def make_call(command: str, values: Mapping[str, Any], config: StrPath | None = None, *more: type[Settings]) -> Call:
    """A value of None is one that was not given. `more` are groups that the command has only in Python."""
    own = settings_of(command) | names_in(*more)
    given = {name: value for name, value in values.items() if value is not None}
    for name in given.keys() - own.keys():
        raise no_such_setting(command, name)
    file = read_config(config) if config is not None else {}
    for name, _ in flattened(file):
        if not _commands_with(name):
            raise no_such_setting(command, name)
    tables = {name: table for name, table in file.items() if isinstance(table, dict)}
    for name in tables.keys() - {*COMMANDS, *METHODS, NAMES, KINETICS}:
        raise not_one_of("command or method", name, [*COMMANDS, *METHODS, NAMES, KINETICS])

    for name in tables.get(command, {}).keys() - own.keys():
        raise no_such_setting(command, name)

    def wanted(table: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in table.items() if name in own and not isinstance(value, dict)}

    call = Call(given, wanted(file | tables.get(command, {})), {name: wanted(each) for name, each in tables.items()})
    chosen = {**call.config, **given}
    for other in ("region", "steps"):
        if chosen.get("subjects") and chosen.get(other) and not call.turns_off("subjects"):
            raise ActsureError(f"The setting {other} is for a video with one subject. Leave out {other} or subjects.")
    return call


def with_tables_beside(command: str, call: Call, data: object, model: object = None, timelines: object = None) -> Call:
    """A study's facts lie beside its DATA, and stand for the settings that the call and its config file leave out.

    Where none does, its table `about` may lie beside the `timelines` that the command writes.
    """
    if command == "summary" and model is not None:  # its DATA is videos
        return call
    items = data if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    paths = [Path(each) for each in items if isinstance(each, str | os.PathLike)]
    paths = [path / "labels.csv" if path.is_dir() else path for path in paths]
    chosen, found = {**call.config, **call.values}, dict[str, object]()
    ruled_out = {"subjects": chosen.get("region") or chosen.get("steps"), "checks": chosen.get("draw_checks")}
    for name, suffix in g.SIDECARS.items():
        if name in chosen or name not in settings_of(command) or ruled_out.get(name):
            continue
        tables = _beside(paths, suffix)
        if name == "about" and not tables and isinstance(timelines, str | os.PathLike):
            tables = _beside([Path(timelines)], suffix)
        if name != "about" and len(tables) > 1:
            if any(not filecmp.cmp(tables[0], table, shallow=False) for table in tables[1:]):
                raise ActsureError(
                    f"{' and '.join(map(str, tables))} differ, and only one can be read. Join them in one table "
                    f"with a column video, and give it as --{name}; or give --{name} none."
                )
            tables = tables[:1]
        for table in tables:
            log.info("Also reading %s. To leave it out, give --%s none.", table, name)
            found[name] = tables if name == "about" else table
    return replace(call, config={**call.config, **found})


def _beside(paths: Sequence[Path], suffix: str) -> list[Path]:
    return [*filter(os.path.isfile, dict.fromkeys(path.parent / (path.stem + suffix) for path in paths))]


def refuse_on_features(call: Call, inputs: Iterable[StrPath], *groups: type[Settings]) -> None:
    """The settings of what is read from pictures, where there are none."""
    from actsure.io.sequences import is_sequence  # with numpy, which --help does without

    if all(is_sequence(Path(each)) for each in inputs):
        call.refuse([*names_in(g.Region, *groups), "streams"], "on .npy files, which hold features already")


def no_such_setting(command: str, name: str) -> ActsureError:
    if others := _commands_with(name):
        owners = " and ".join(filter(None, [", ".join(others[:-1]), others[-1]]))
        return ActsureError(f"{command} has no setting {name}, which is for {owners}. Leave it out.")
    near = get_close_matches(name.lower(), settings_of(command), n=3, cutoff=0.5)
    hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
    listed = f"`actsure {command} --help` lists" if command != "load" else "docs/reference/settings.md has"
    return ActsureError(f"There is no setting {name!r}.{hint} {listed} those of {command}.")


def _commands_with(name: str) -> list[str]:
    return [command for command in COMMANDS if name in settings_of(command) and command != "load"] or (
        ["load"] * (name in settings_of("load"))
    )
