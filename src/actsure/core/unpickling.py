"""Reading a pickle without running anything that it names."""

import pickle
from typing import Any


class _Inert:
    """Stands for any class, function or object. It takes anything and keeps nothing."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __call__(self, *args: object) -> "_Inert":
        return self

    __setstate__ = __setitem__ = append = extend = add = __call__


class SafeUnpickler(pickle.Unpickler):
    """It gives dicts, lists, tuples, numbers and strings. Every other object becomes an empty stand-in.

    A subclass that allows a function makes it anew, because a pickle can set attributes on whatever it is handed.
    """

    def find_class(self, module: str, name: str) -> Any:
        return _Inert
