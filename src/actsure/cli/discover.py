"""The command `discover`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from actsure.cli import options as o
from actsure.cli.options import Format, guard_outputs

if TYPE_CHECKING:
    from actsure.analysis.discovery.files import Discovery
    from actsure.core.settings.call import Call


def discover(
    context: typer.Context,
    call: "Call",
    paths: o.Paths,
    model: o.Model = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page that plays each cluster's examples.")
    ] = None,
    overwrite: o.Overwrite = False,
    form: o.OutputFormat = Format.table,
) -> None:
    """Find clusters of alike moments. With a model, those that it is least likely to know come first."""
    from actsure.io.paths import find_inputs
    from actsure.report.page import check_page

    videos = find_inputs(paths)
    if out:
        check_page(out, guard_outputs(context, videos))
    from actsure.analysis.discovery import files

    found = files.discover(videos, model, call)
    _show(found, form)
    if out and found.proposals:
        from actsure.report.discovery import write_discovery

        write_discovery(out, found)


def _show(found: "Discovery", form: Format) -> None:
    from actsure.analysis.discovery.files import COLUMNS
    from actsure.cli.printing import print_csv, print_json, print_table
    from actsure.core.bouts import clock

    rows = found.rows()
    if form is Format.json:
        for record in rows + [{"video": error.video, "error": error.cause} for error in found.failed]:
            print_json(record)
    elif form is Format.csv:
        print_csv(rows, COLUMNS)
    elif rows:
        count, table = 7 + any(row["subject"] for row in rows), []
        for number, cluster in enumerate(found.proposals, 1):
            heading: list[object] = [number, clock(cluster.seconds), cluster.recordings]
            for each in cluster.examples:
                where = [each.recording.name, clock(each.start), clock(each.end), f"{each.score:.2f}"]
                table.append([*heading, *where, each.recording.subject or ""][:count])
                heading = [""] * 3
        print_table(["cluster", "time", "recordings", "video", "start", "end", "score", "subject"][:count], table)
    elif not found.failed:
        print("There is nothing to cluster, since nobody is seen in these files.")
