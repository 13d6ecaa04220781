"""A researcher's own class, named as `package.module:Name`. Nothing else imports a name that is not actsure's own."""

import inspect
import sys
from pkgutil import resolve_name
from typing import TypeVar

from actsure.core.errors import ActsureError

T = TypeVar("T")

GUIDE = "docs/guides/own_parts.md"


def names_code(name: str) -> bool:
    module, _, attribute = name.partition(":")
    return all(part.isidentifier() for part in (*module.split("."), *attribute.split(".")))


def import_class(name: str, base: type[T], public_name: str) -> type[T]:
    """This runs the module. What it names is refused, uncalled, unless it is a subclass of `base`."""
    if not names_code(name):
        raise ActsureError(f"{name!r} does not name a class. Write it as package.module:Name.")
    try:
        found = resolve_name(name)
    except Exception as error:  # a module can raise anything
        raise ActsureError(
            f"{name} cannot be imported ({described(error)}). "
            "Check the name and the code, and install its package or add its folder to PYTHONPATH."
        ) from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ActsureError(f"{name} is not a subclass of {public_name}. Write it as {GUIDE} shows.")
    return found


def source_of(name: str) -> str | None:
    """The text of the module that defines a class; None where it has no file, as in a notebook."""
    try:
        return inspect.getsource(sys.modules[import_class(name, object, "object").__module__])
    except (OSError, TypeError):
        return None


def described(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
