"""The arguments that commands share. Their settings become flags in flags.py."""

import csv
from collections.abc import Sequence
from enum import StrEnum
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from actsure.core.outputs import OutputGuard
    from actsure.core.recording import Recording


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Videos, .npy files, or folders of them.")]
Data = Annotated[list[str], typer.Argument(metavar="DATA...", help="Folders with a sub-folder per class, or tables.")]
Model = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A model that `train` or `export` wrote, or its name on the hub.")
]
Labels = Annotated[str | None, typer.Option(metavar='"a,b,c"', help="Action names, separated by commas.")]
OutputFormat = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How results are printed.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a report to read in a browser.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Also replace files that actsure did not write, or that were changed.")
]


def split_names(text: str | None) -> list[str] | None:
    """A name that holds a comma goes in double quotes."""
    if text is None:
        return None
    return [
        name.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row if name.strip()
    ]


def guard_outputs(
    context: typer.Context, others: Sequence[str | PathLike[str] | None] = (), examples: "Sequence[Recording]" = ()
) -> "OutputGuard":
    """The inputs are the command's arguments, `others`, and the videos and annotation files behind `examples`."""
    from actsure.core.outputs import OutputGuard  # not for --help

    given = context.params
    named = [*(given.get("data") or ()), *(given.get("test") or ()), given.get("predictions"), given.get("config")]
    paths = [Path(path) for path in (*named, *others) if path]
    paths += [path / "labels.csv" for path in paths]  # a folder stands for its table
    if model := given.get("model"):
        paths += Path(model, "model.json"), Path(model, "weights.safetensors")
    paths += [example.video for example in examples]
    paths += {file for example in examples for interval in example.intervals if (file := interval.file)}
    return OutputGuard(paths, given.get("overwrite", False))
