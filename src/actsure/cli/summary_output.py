"""How a summary is printed and written."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import typer

from actsure.analysis.summary.budget import MIN_CHECKS
from actsure.analysis.summary.checks import CHECK_COLUMNS, UNFILLED
from actsure.analysis.summary.contrast import CONTRAST_COLUMNS, Contrast
from actsure.analysis.summary.observation import named
from actsure.analysis.summary.overview import Overview
from actsure.analysis.summary.study import TRANSITION_COLUMNS, Study
from actsure.analysis.summary.table_file import SUFFIXES, write_table
from actsure.cli.options import Format, guard_outputs
from actsure.cli.printing import percent, plain, print_csv, print_json, print_table
from actsure.core.bouts import clock
from actsure.core.errors import ActsureError
from actsure.core.outputs import is_replaceable, write_output
from actsure.core.settings.groups import SummarySettings
from actsure.report.page import check_page, is_page

log = logging.getLogger(__name__)

_SHOWN_ROWS = 1_000
_FIGURES = (".svg", ".pdf")
_CELLS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(["share", "corrected_share", "low", "high"], percent),
    **dict.fromkeys(["seconds", "scored_seconds", "mean_bout_seconds", "latency_seconds"], "{:.1f}".format),
    **dict.fromkeys(["bin_start", "bin_end"], clock),
}


def check_out(out: Path | None, context: typer.Context, settings: SummarySettings, videos: Sequence[Path] = ()) -> None:
    if out is None:
        return
    guard = guard_outputs(context, [*settings.about, settings.checks, settings.subjects, settings.steps, *videos])
    guard.check_not_inputs([out])
    # Any table in a folder of annotations may be one of them.
    folders = [] if context.params["model"] else [Path(path).resolve() for path in context.params["data"]]
    is_table = not is_page(out) and not _is_figure(out)
    if out.resolve().parent in folders and is_table and out.exists() and not is_replaceable(out):
        raise ActsureError(f"{out} is in a folder that this command reads, so it is never replaced. Give another path.")
    has_figure = not settings.draw_checks and not settings.transitions
    if is_page(out) and not settings.draw_checks:
        check_page(out, guard)
    elif _is_figure(out) and has_figure:
        guard.check([out, _methods_file(out)])
    elif out.suffix.lower() in SUFFIXES:
        guard.check([out])
    else:
        suffixes = (*SUFFIXES, *[".html"] * (not settings.draw_checks), *_FIGURES * has_figure)
        raise ActsureError(f"{out}: its suffix names no format for this. End it in {' or '.join(suffixes)}.")


def _is_figure(out: Path) -> bool:
    return out.suffix.lower() in _FIGURES


def _methods_file(figure: Path) -> Path:
    return figure.with_suffix(".methods.txt")


def show_summary(study: Study, out: Path | None, form: Format) -> None:
    rows = study.rows()
    _write(out, rows, study.columns, study)
    _print(rows, study.columns, form)
    if study.checks is None:
        log.info(
            "These shares have no error bars. For them, add --draw-checks 300 --out NAME.checks.csv, beside NAME.csv. "
            "Label the moments in that table, and run this again."
        )
        return
    log.info(
        "low and high bound a 95% interval for the share that the person who made the checks would find in these "
        "recordings. It does not cover the variation between animals, or bouts and latencies."
    )
    if few := sum(row["checks"] < MIN_CHECKS for row in rows):
        log.info(
            "%d of the %d rows have under %d checks, and so no interval. Add checks, or pool recordings with `by`.",
            *(few, len(rows), MIN_CHECKS),
        )


def show_transitions(study: Study, out: Path | None, form: Format) -> None:
    _write(out, rows := study.transitions(), columns := (*study.by, *TRANSITION_COLUMNS), study)
    _print(rows, columns, form)


def show_contrast(contrast: Contrast, out: Path | None, form: Format) -> None:
    _write(out, rows := contrast.rows(), CONTRAST_COLUMNS, contrast.study, contrast)
    if form is not Format.table:
        _print(rows, CONTRAST_COLUMNS, form)
        for note in contrast.notes():
            log.info("%s", note)
        return
    for a, b in dict.fromkeys((row["a"], row["b"]) for row in rows):
        own = [row for row in rows if (row["a"], row["b"]) == (a, b)]
        header = ["label", "measure", *["from"] * (has_bins := bool(contrast.study.bin_seconds)), a, b, "n"]
        print_table(
            [*header, "difference", "95% interval", "p", "adjusted"],
            [_tested(row, has_bins) for row in own[:_SHOWN_ROWS]],
        )
        _say_rest(own)
        print()
    for note in contrast.notes():
        print(plain(note))


def _tested(row: dict[str, Any], has_bins: bool) -> list[str]:
    def shown(column: str) -> str:
        return _cell("share" if row["measure"] == "share" else "seconds", row[column])

    return [
        *(row["label"], row["measure"] + ", corrected" * row["corrected"], *[clock(row["bin_start"])] * has_bins),
        *(shown("mean_a"), shown("mean_b"), f"{row['n_a']}, {row['n_b']}", shown("difference")),
        "-" if row["low"] is None else f"{shown('low')} to {shown('high')}",
        *("-" if row[name] is None else f"{row[name]:.2g}" for name in ("p_value", "p_adjusted")),
    ]


def _write(
    out: Path | None,
    rows: Sequence[dict[str, Any]],
    columns: Sequence[str],
    study: Study,
    contrast: Contrast | None = None,
) -> None:
    if out and is_page(out):
        from actsure.report.summary import write_summary_page

        write_summary_page(out, study, contrast)
    elif out and _is_figure(out):
        _write_figure(out, Overview(study, contrast))
    elif out:
        write_table(out, rows, columns)


def _write_figure(out: Path, overview: Overview) -> None:
    from actsure.report.figure import legend, write_figure
    from actsure.report.methods import methods

    study = overview.study
    if not overview.labels:
        raise ActsureError(f"Nothing happens in these recordings, so {out} would be empty. --classes draws zeros.")
    text = f"Methods\n\n{methods(study, overview.tested)}\n\nFigure legend\n\n{legend(overview)}\n"
    write_figure(out, overview)
    write_output(_methods_file(out), text.encode(errors="backslashreplace"))
    for omission in overview.omissions():
        log.warning("%s", omission)
    log.info("Wrote %s, and its methods and legend in %s.", out, _methods_file(out))


def _say_rest(rows: Sequence[object]) -> None:
    if len(rows) > _SHOWN_ROWS:
        print(f"... and {len(rows) - _SHOWN_ROWS:,} more rows, which --format csv and --out FILE.csv give.")


def show_drawn_checks(rows: Sequence[dict[str, Any]], labels: Sequence[str], out: Path | None, form: Format) -> None:
    if out:
        write_table(out, rows, CHECK_COLUMNS)
    if not out or form is not Format.table:
        _print(rows, CHECK_COLUMNS, form)
    log.info(
        "Watch each of the %d moments, without the timelines, and replace its %s with the action (%s). Clear it "
        "where there is none. Then give the table as the setting checks.",
        *(len(rows), UNFILLED, named(labels)),
    )


def _print(rows: Sequence[dict[str, Any]], columns: Sequence[str], form: Format) -> None:
    if form is Format.csv:
        print_csv(rows, columns)
    elif form is Format.json:
        for row in rows:
            print_json(row)
    else:
        shown = [column for column in columns if column != "subject" or any(row[column] for row in rows)]
        print_table(shown, ([_cell(column, row[column]) for column in shown] for row in rows[:_SHOWN_ROWS]))
        _say_rest(rows)


def _cell(column: str, value: object) -> str:
    return "-" if value is None else _CELLS.get(column, str)(value)
