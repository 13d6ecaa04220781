"""The command `summary`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from actsure.cli import options as o
from actsure.cli.options import Format

if TYPE_CHECKING:
    from actsure.core.settings.call import Call


def summary(
    context: typer.Context,
    call: "Call",
    data: Annotated[
        list[str], typer.Argument(metavar="DATA...", help="Timelines or timed annotations; with --model, videos.")
    ],
    model: o.Model = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write a table (.csv, .xlsx), a figure (.svg, .pdf) or a page (.html)."),
    ] = None,
    overwrite: o.Overwrite = False,
    form: o.OutputFormat = Format.table,
) -> None:
    """Give time budgets with error bars, and compare treatments."""
    from actsure.analysis.summary.checks import draw_checks
    from actsure.analysis.summary.contrast import contrast_of
    from actsure.analysis.summary.study import read_study
    from actsure.cli.summary_output import check_out, show_contrast, show_drawn_checks, show_summary, show_transitions
    from actsure.core.settings.groups import SummarySettings

    settings = call.get(SummarySettings)
    check_out(out, context, settings)
    study = read_study(data, model, call)
    check_out(out, context, settings, [each.video for each in study.files])  # it may have been edited meanwhile
    if settings.draw_checks:
        rows = draw_checks(study.files, settings.draw_checks, settings.seed, study.labels)
        show_drawn_checks(rows, study.labels, out, form)
    elif settings.contrast:
        show_contrast(contrast_of(study, settings.contrast), out, form)
    elif settings.transitions:
        show_transitions(study, out, form)
    else:
        show_summary(study, out, form)
