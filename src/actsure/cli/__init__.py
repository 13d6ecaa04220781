"""The command line. Exit 0: done; 1: some inputs failed; 2: the call or its data cannot be used."""

import atexit
import gc
import glob
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from actsure.cli.app import make_app
from actsure.cli.reporting import Reporter
from actsure.core.errors import ActsureError, missing_package


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # into a file, Windows would use a code page that lacks most scripts
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log, reporter = logging.getLogger("actsure"), Reporter()
    log.setLevel(logging.INFO)
    log.addHandler(reporter)
    code: str | int | None = 0
    if arguments is None:  # the process is ours
        _collect_seldom()
    try:
        words = _typed_arguments() if arguments is None else arguments
        make_app(words)(words, prog_name="actsure")
    except SystemExit as stop:
        code = stop.code or int(reporter.failed)
    except ActsureError as error:
        log.error("%s", error)
        code = 2
    except ModuleNotFoundError as error:  # as in an export's environment
        if (package := (error.name or "actsure").partition(".")[0]) == "actsure":
            raise
        log.error("%s", missing_package(package))
        code = 2
    except OSError as error:  # a full disk, a folder that may not be written
        log.error("%s: %s.", error.filename or "The output cannot be written", error.strerror or error)
        code = 2
    finally:
        log.removeHandler(reporter)
    if arguments is None:
        _leave_a_silent_camera(code)
    sys.exit(code)


def _leave_a_silent_camera(code: str | int | None) -> None:
    """A proper shutdown would wait for its time limit."""
    if (receiver := sys.modules.get("actsure.video.receiver")) and not receiver.end_receivers(0.5):
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(code if isinstance(code, int) else 1)


def _collect_seldom() -> None:
    """Python's search for cycles otherwise takes a fifth of a short run, in the imports and at the exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _typed_arguments() -> list[str]:
    """Windows' shells leave ~ and * to the program. Typer would expand $NAME and %NAME% too, even in a password."""
    if sys.platform != "win32":
        return sys.argv[1:]
    words = []
    for word in map(os.path.expanduser, sys.argv[1:]):
        pattern = word.replace("[", "[[]")  # a file's name may hold brackets there, but no * or ?
        words += sorted(glob.glob(pattern, recursive=True)) or [word]  # noqa: PTH207
    return words
