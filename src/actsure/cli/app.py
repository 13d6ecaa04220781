"""The table of commands, as a Typer app."""

from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from actsure.cli import commands
from actsure.cli.deploy import export, serve_model, watch
from actsure.cli.discover import discover
from actsure.cli.search import search
from actsure.cli.summary import summary

COMMANDS: dict[str, Callable[..., None]] = {
    "train": commands.train,
    "predict": commands.predict,
    "timeline": commands.timeline,
    "summary": summary,
    "review": commands.review,
    "evaluate": commands.evaluate,
    "compare": commands.compare,
    "check": commands.check,
    "search": search,
    "discover": discover,
    "watch": watch,
    "serve": serve_model,
    "export": export,
    "extract": commands.extract,
    "cache": commands.show_cache,
}


def make_app(arguments: Sequence[str]) -> typer.Typer:
    """Only the command in `arguments` gets its parameters, which keeps the start quick. A shell that completes a word
    gives none, and then all do.
    """
    # Help is plain text, since rich doubles the time of --help.
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_about)
    for name, function in COMMANDS.items():
        if arguments and name not in arguments[:2]:
            app.command(name, help=function.__doc__)(lambda: None)
        elif "call" in function.__annotations__:
            from actsure.cli.flags import with_flags

            app.command(name)(with_flags(name, function, arguments))
        else:
            app.command(name)(function)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"actsure {version('actsure')}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Action recognition for video that says how sure it is, and "unknown" when it has not seen the action."""
