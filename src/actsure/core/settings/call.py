"""What a user asked of one command, and the typed groups that are made of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from actsure.core.errors import ActsureError
from actsure.core.settings.base import G, condition_of


@dataclass(frozen=True)
class Call:
    """Flags, --set and keywords are its `values`, and each must have an effect. A config file is more lenient, since it
    may serve several commands and methods. Both hold only names that the command has.
    """

    values: Mapping[str, Any] = field(default_factory=dict)
    config: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # of the config file, by a method's name

    def get(self, group: type[G], defaults: Mapping[str, Any] | None = None, method: str = "") -> G:
        """The values win over the config file, and that over `defaults`, which replace the group's own."""
        usual = {name: field.default for name, field in group.model_fields.items()} | dict(defaults or {})
        merged = usual | self.chosen(method)
        merged |= {name: None for name, own in group.model_fields.items() if _is_none(own, merged[name])}
        try:
            settings = group(**{name: merged[name] for name in group.model_fields})
        except ValidationError as error:
            fault = error.errors()[0]
            name, remedy = str(fault["loc"][0]), fault["msg"].removeprefix("Value error, ")
            raise ActsureError(f"The setting {name} cannot be {merged[name]!r}. {remedy}.") from None
        for name in group.model_fields.keys() & self.values.keys():
            if not settings.has_effect(name) and getattr(settings, name) != usual[name]:
                needed = condition_of(group.model_fields[name])
                raise ActsureError(f"The setting {name} has an effect only with {needed}. Set that, or leave it out.")
        return settings

    def chosen(self, method: str = "") -> dict[str, Any]:
        """All that the user chose for a method, in any way."""
        return {**self.config, **self.tables.get(method, {}), **self.values}

    def turns_off(self, name: str) -> bool:
        """Whether a table is given as "none", so that neither a model's nor one beside the data takes its place."""
        return str({**self.config, **self.values}.get(name, "")).lower() == "none"

    def refuse(self, names: Iterable[str], where: str) -> None:
        """Those of the command's settings that this call would ignore."""
        if unused := sorted(self.values.keys() & names):
            raise ActsureError(f"The setting {unused[0]} has no effect {where}. Leave it out.")

    def with_values(self, **values: Any) -> "Call":
        return replace(self, values={**self.values, **values})

    def leniently(self) -> "Call":
        """The same choices, of which a group takes those that it has a use for."""
        tables = {method: {**own, **self.values} for method, own in self.tables.items()}
        return Call({}, {**self.config, **self.values}, tables)


def _is_none(field: FieldInfo, value: object) -> bool:
    return field.annotation == Path | None and str(value).lower() == "none"
