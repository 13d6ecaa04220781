"""The faults that are the user's to mend. Each message names the file, the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike

_INSTALL = "pip install -c constraints.txt {}"
# What an export's environment can use without torch: each module, and the package that holds it.
_ADD_ONS = {"cv2": "opencv-python-headless", "PIL": "pillow", "pympi": "pympi-ling", "sklearn": "scikit-learn"}
_ADD_ONS |= {name: name for name in ("huggingface_hub", "matplotlib", "openpyxl")}


class ActsureError(Exception):
    """The call or its data cannot be used."""


class VideoError(ActsureError):
    """One video cannot be used; the others can go on."""

    def __init__(self, video: str | PathLike[str], cause: str) -> None:
        super().__init__(str(video), cause)
        self.video = str(video)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.video}: {self.cause}"


def not_one_of(kind: str, name: object, valid: Iterable[str]) -> ActsureError:
    """The error for a wrong name, with the right ones."""
    names = list(valid)
    close = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    choice = f"Choose from: {', '.join(names)}" if names else "Leave it out, since there are none"
    return ActsureError(f"There is no {kind} {name!r}.{hint} {choice}.")


def missing_extra(what: str, extra: str) -> ActsureError:
    return ActsureError(
        f"{what} needs more packages. In actsure's source folder, run: " + _INSTALL.format(f'".[{extra}]"')
    )


def missing_package(name: str) -> ActsureError:
    """In an export's environment, which holds only what answering with that export needs."""
    everything = "install all of actsure: in its source folder, run: " + _INSTALL.format(".")
    if name in _ADD_ONS:
        remedy = f"Install it with pip. For train, review and search, {everything}"
    else:
        remedy = f"To answer without it, give --model a folder that actsure export wrote. Otherwise {everything}"
    return ActsureError(f"This needs the package {_ADD_ONS.get(name, name)}, which is not installed. {remedy}")
