"""The commands that put a model to work: `export`, `serve` and `watch`."""

import signal
import sys
from contextlib import closing, suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from actsure.cli import options as o
from actsure.cli.options import Format, split_names
from actsure.core.errors import ActsureError, missing_extra

if TYPE_CHECKING:
    from actsure.core.results import Event
    from actsure.core.settings.call import Call


def watch(
    call: "Call",
    # A list, since the usual complaint of a second argument would show its password.
    source: Annotated[
        list[str], typer.Argument(metavar="SOURCE", help="An RTSP or HTTP address, a camera's number, a file, or -.")
    ],
    model: o.Model = None,
    labels: o.Labels = None,
    ca_file: Annotated[
        Path | None, typer.Option(help="The camera's own certificate or its issuer's (PEM), for https and rtsps.")
    ] = None,
    form: o.OutputFormat = Format.table,
) -> None:
    """Print actions as they start and end in a live stream. Ctrl+C stops."""
    from actsure.core.results import Event
    from actsure.io.tables.table import format_table
    from actsure.model.recognizer import open_model

    if len(source) > 1:
        raise ActsureError("watch takes one source. Start it once for each, and put an address in quotes.")
    events = open_model(model, split_names(labels), call).watch(source[0], ca_file=ca_file)
    columns = [each.name for each in fields(Event)]
    header = format_table([], columns)
    print(header * (form is Format.csv), end="", flush=True)
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), closing(events):
            for event in events:
                if form is Format.csv:
                    sys.stdout.write(format_table([asdict(event)], columns).removeprefix(header))
                    sys.stdout.flush()
                else:
                    _show(event, form)
    finally:
        signal.signal(signal.SIGTERM, usual)


def _show(event: "Event", form: Format) -> None:
    from actsure.cli.printing import percent, plain, print_json
    from actsure.core.bouts import clock

    if form is Format.json:
        print_json(asdict(event))
        return
    lasted = "" if event.end is None else f"{event.end - event.start:.1f} s"
    action = [] if event.event == "gap" else [event.subject, event.label or "(unknown)", percent(event.confidence)]
    when = event.end if event.event == "end" and event.end is not None else event.start
    print(plain("  ".join(filter(None, [clock(when), f"{event.event:5}", *action, lasted]))), flush=True)


def export(
    model: Annotated[Path, typer.Option(metavar="DIR", help="A model that `train` wrote, or its name on the hub.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the model in --out.")] = False,
) -> None:
    """Write a folder that answers without torch, offline. It holds the model, its networks in ONNX, and actsure."""
    from actsure.cli.printing import plain
    from actsure.core.errors import missing_extra
    from actsure.core.text import shell_command

    try:
        from actsure.model.export.folder import export_model
        from actsure.model.export.requirements import REQUIREMENTS
    except ModuleNotFoundError:
        raise missing_extra("export", "export") from None
    export_model(model, out, overwrite=overwrite)
    print(f"Wrote {plain(out)}. In a new virtual environment, run:")
    print(f"  pip install -r {shell_command(plain(out / REQUIREMENTS))}")
    print(f"  actsure predict VIDEO --model {shell_command(plain(out))}")


def serve_model(
    call: "Call",
    model: o.Model = None,
    labels: o.Labels = None,
) -> None:
    """Answer for videos that are sent over HTTP."""
    try:
        from actsure.service.server import open_server
    except ModuleNotFoundError:
        raise missing_extra("serve", "serve") from None
    from actsure.cli.printing import plain

    with open_server(model, split_names(labels), call, plain) as server:
        print(f"Ready at {server.address} (Ctrl+C stops)", flush=True)
        server.run()
