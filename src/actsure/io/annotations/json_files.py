"""Reading an annotation tool's JSON, with errors that say where it is faulty."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from actsure.core.errors import ActsureError
from actsure.io.tables.table import read_text

MAX_CONTAINERS = 5_000_000  # JSON objects and lists, which take far more memory than their text

_Model = TypeVar("_Model", bound=BaseModel)


def read_json(file: Path, remedy: str) -> Any:
    text = read_text(file)
    if text.count("{") + text.count("[") > MAX_CONTAINERS:
        raise ActsureError(f"{file} is past the limit of {MAX_CONTAINERS:,} objects and lists. Split it.")
    try:
        return from_json(text)
    except ValueError as error:
        raise ActsureError(f"{file} is not sound JSON ({error}). {remedy}") from None


def validate(model: type[_Model], item: object, source: str, remedy: str) -> _Model:
    try:
        return model.model_validate(item)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ActsureError(f"{source} {'.'.join(map(str, fault['loc']))}: {fault['msg']}. {remedy}") from None
