"""What a group of settings is, and how one setting is declared."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.fields import FieldInfo

StrPath = str | PathLike[str]
Data = StrPath | Sequence[StrPath]
T = TypeVar("T")
G = TypeVar("G", bound="Settings")


def split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


# A list, which a flag gives as "a,b,c".
Listed = Annotated[tuple[T, ...], BeforeValidator(split_commas)]


@dataclass(frozen=True)
class When:
    """A setting has an effect only where the setting `name` has one of `values` or, with none listed, is not off."""

    name: str
    values: tuple[str, ...] = ()

    def holds(self, settings: "Settings") -> bool:
        value = getattr(settings, self.name)
        return value in self.values or ":" in str(value) if self.values else bool(value)  # one's own code may use any

    def __str__(self) -> str:
        return f"{self.name}={' or '.join(self.values)}" if self.values else self.name


def setting(default: Any, meaning: str, *, when: When | None = None, **limits: Any) -> Any:
    """`limits` are pydantic's, such as `ge=0`."""
    field = Field(default, description=meaning, **limits)
    field.metadata += [when] if when else []
    return field


def condition_of(field: FieldInfo) -> When | None:
    return next((each for each in field.metadata if isinstance(each, When)), None)


class Settings(BaseModel):
    """A group of settings. Groups are combined by inheritance."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def only(self, group: type[G], **changes: Any) -> G:
        """The part of these that `group` declares. It has its defaults for the rest."""
        return group(**{name: value for name, value in self if name in group.model_fields} | changes)

    def has_effect(self, name: str) -> bool:
        when = condition_of(type(self).model_fields[name])
        return when is None or when.name not in type(self).model_fields or when.holds(self)


def names_in(*groups: type[Settings]) -> dict[str, FieldInfo]:
    return {name: field for group in groups for name, field in group.model_fields.items()}


def written(value: object) -> str:
    """As a flag takes it."""
    if isinstance(value, tuple):
        return ",".join(map(written, value))
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value).lower()


def described(field: FieldInfo, default: object) -> str:
    return f"{field.description}" + (f" [default: {written(default)}]" if written(default) not in ("", "false") else "")


def value_kind(field: FieldInfo) -> str:
    """A word for what it takes, or its choices."""
    if get_origin(field.annotation) is Literal:
        return "|".join(get_args(field.annotation))
    words = {"Path": "PATH", "tuple": "A,B", "int": "N", "float": "NUMBER", "bool": "true|false"}
    return next((word for kind, word in words.items() if kind in str(field.annotation)), "NAME")
