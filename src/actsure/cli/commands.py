"""The commands. Each imports its work when it runs, so that --help stays quick."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from actsure.cli import options as o
from actsure.cli.options import Format, guard_outputs, split_names

if TYPE_CHECKING:
    from actsure.core.settings.call import Call

log = logging.getLogger(__name__)

_UNSCORED = {"unannotated": "background"}  # a command that neither learns nor scores that time need not ask about it


def predict(
    call: "Call",
    paths: o.Paths,
    model: o.Model = None,
    labels: o.Labels = None,
    form: o.OutputFormat = Format.table,
) -> None:
    """Name the action in each video. It uses a model, or your labels, or else the 400 actions of Kinetics."""
    from actsure.calls import refuse_on_features
    from actsure.cli.reporting import failures_logged
    from actsure.cli.show import show_predictions
    from actsure.io.paths import find_inputs
    from actsure.io.sequences import is_sequence
    from actsure.video.isolated import start_decoder

    videos = find_inputs(paths)
    refuse_on_features(call, videos)
    if not all(is_sequence(Path(video)) for video in videos):
        start_decoder()
    from actsure.model.recognizer import open_model

    recognizer = open_model(model, split_names(labels), call)
    show_predictions(failures_logged(recognizer.predict_many(videos)), form)


def timeline(
    context: typer.Context,
    call: "Call",
    paths: o.Paths,
    model: o.Model = None,
    labels: o.Labels = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Also write .html, .mp4, .csv, .jsonl, .vtt, .srt, .eaf (ELAN) or .xlsx (BORIS)."
        ),
    ] = None,
    probabilities: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Also write each class's probability at each step.")
    ] = None,
    overwrite: o.Overwrite = False,
    form: o.OutputFormat = Format.table,
) -> None:
    """Find what happens when in long videos. Unknown stretches are marked."""
    from actsure.calls import refuse_on_features
    from actsure.cli.reporting import failures_logged
    from actsure.cli.show_timeline import show_timelines
    from actsure.cli.timeline_file import TimelineFile, refuse_same_file, report_unused_truth, without_unused_curve
    from actsure.cli.timeline_footage import TimelineFootage, is_mp4
    from actsure.core.results import Timeline
    from actsure.core.settings.base import names_in
    from actsure.core.settings.groups import AnnotationSettings, DataSettings, TimelineOutputs
    from actsure.io.facts import with_stated_rates
    from actsure.io.formats import read_examples
    from actsure.io.paths import find_inputs
    from actsure.io.timelines.probabilities import ProbabilitiesFile

    settings, reading, videos = call.get(TimelineOutputs), call.get(DataSettings, _UNSCORED), find_inputs(paths)
    call.refuse([] if settings.truth else names_in(AnnotationSettings).keys() - {"about"}, "without --truth")
    refuse_on_features(call, videos)
    call.refuse([] if is_mp4(out) else ["font"], "without --out FILE.mp4")
    truth = read_examples(settings.truth, reading) if settings.truth else ()
    guard = guard_outputs(context, [*videos, settings.truth, reading.subjects, *reading.about], truth)
    file = TimelineFile(out, videos, guard) if out and not is_mp4(out) else None
    footage = TimelineFootage(out, videos, settings, guard)
    refuse_same_file(out, probabilities)
    table = ProbabilitiesFile(probabilities, guard) if probabilities else None
    if settings.truth:
        report_unused_truth(settings.truth, truth, videos, out)
    from actsure.model.recognizer import facts_of, open_model, region_of

    recognizer = open_model(model, split_names(labels), call.with_values(step_probabilities=bool(table)))
    footage.check_fonts(recognizer.classes)
    recordings, learnt_rate = with_stated_rates(videos, reading), facts_of(recognizer)["frame_rate"]
    if learnt_rate and not reading.frame_rate and not all(each.frame_rate for each in recordings):
        log.info("Files that state no rate are read at %g frames a second, as in training.", learnt_rate)
    stream = failures_logged(recognizer.timeline_many(recordings))
    if table:
        stream = table.write(stream)
    answers = [without_unused_curve(answer, out) for answer in stream]
    if timelines := [answer for answer in answers if isinstance(answer, Timeline)]:
        if file:
            file.write(timelines, recognizer.classes, truth)
        footage.write(timelines, recognizer.classes, region_of(recognizer))
    show_timelines(answers, form)


def train(
    call: "Call",
    data: o.Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write the model to.")],
    from_model: Annotated[
        Path | None,
        typer.Option("--from", metavar="DIR", help="Refit this model's thresholds on DATA, or add its new classes."),
    ] = None,
    timelines: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.csv", help="Also write each recording's timeline, from a model that did not see it."
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the model in --out.")] = False,
    form: o.OutputFormat = Format.table,
) -> None:
    """Learn your own actions, and when to say "unknown"."""
    from actsure.cli.show import show_training
    from actsure.training.train import train_model

    summary = train_model(data, call, out=out, from_model=from_model, timelines=timelines, overwrite=overwrite).training
    assert summary
    show_training(summary, out, form)


def evaluate(
    context: typer.Context,
    call: "Call",
    data: o.Data,
    model: o.Model = None,
    predictions: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Any model's answers, as JSON lines or CSV, or a second person's timed DATA."
        ),
    ] = None,
    labels: o.Labels = None,
    report: o.Report = None,
    overwrite: o.Overwrite = False,
    form: o.OutputFormat = Format.table,
) -> None:
    """Score answers against labelled videos. A label outside the known classes is an unknown action."""
    from actsure.analysis.evaluation.scoring import answer_and_score
    from actsure.cli.show import show_evaluation
    from actsure.core.settings.groups import DataSettings
    from actsure.report.page import check_page

    if report:
        check_page(report, guard_outputs(context))
    scored = answer_and_score(model, data, predictions, split_names(labels), call)
    if report:
        from actsure.report.evaluation import write_evaluation

        answers = {"Model": model, "Answers": predictions, "Action names": labels}
        reading = call.get(DataSettings)
        sources = answers | {"Data": ", ".join(data), "Split": reading.split}
        write_evaluation(
            report, scored, {kind: str(name) for kind, name in sources.items() if name}, reading.frame_rate
        )
    show_evaluation(scored.scores, form)


def compare(
    context: typer.Context,
    call: "Call",
    data: o.Data,
    unknown: Annotated[str | None, typer.Option(metavar='"c,d"', help="Classes to keep out of training.")] = None,
    test: Annotated[list[str] | None, typer.Option(metavar="DATA", help="A fixed test set; may be repeated.")] = None,
    report: o.Report = None,
    overwrite: o.Overwrite = False,
    form: o.OutputFormat = Format.table,
) -> None:
    """Score several methods side by side. All are trained on the same splits."""
    from actsure.analysis.evaluation.comparison import compare_methods
    from actsure.cli.show import show_comparison
    from actsure.report.evaluation import write_comparison
    from actsure.report.page import check_page

    if report:
        check_page(report, guard_outputs(context))
    comparison = compare_methods(data, test or [], split_names(unknown), call)
    if report:
        write_comparison(report, comparison, data, test or [])
    show_comparison(comparison, form)


def check(
    call: "Call",
    data: o.Data,
    form: o.OutputFormat = Format.table,
) -> None:
    """Show what was read from DATA, and what is wrong with it."""
    from actsure.cli.show import show_check
    from actsure.core.settings.groups import DataSettings
    from actsure.io.check import check_dataset

    result = check_dataset(data, call.get(DataSettings))
    show_check(result, form)
    if result.problems:
        raise typer.Exit(1)


def extract(
    context: typer.Context,
    call: "Call",
    data: o.Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write the features to.")],
    overwrite: o.Overwrite = False,
) -> None:
    """Write each video's features. They are (steps, width) .npy files, with a table that `train` reads."""
    from actsure.cli.printing import plain
    from actsure.core.settings.groups import DataSettings, MethodName
    from actsure.features.export import TABLE, export_features
    from actsure.io.formats import read_examples
    from actsure.methods.table import options_for

    settings, options = call.get(DataSettings, _UNSCORED), options_for(call, call.get(MethodName).method)
    examples = read_examples(data, settings)
    written = export_features(
        examples, out, options, guard_outputs(context, [settings.steps, settings.subjects, *settings.about], examples)
    )
    print(f"Wrote the features of {written} videos; their table is {plain(out / TABLE)}.")


def review(
    context: typer.Context,
    call: "Call",
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Videos, .npy files, annotations, or folders of them.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table of decisions; an earlier one goes on.")],
    model: o.Model = None,
) -> None:
    """Label recordings, correct a study or check a model's answers, on a local page. It writes a table to train on."""
    guard_outputs(context).check_not_inputs([out])
    from actsure.review.serve import serve

    serve(paths, model, out, call, lambda address: print(f"Open {address} (Ctrl+C stops)", flush=True))


def show_cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete the features, and fine-tuning's checkpoints.")] = False,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where features are kept; also ACTSURE_CACHE.")
    ] = None,
) -> None:
    """Show where features are kept and how much room they take."""
    from actsure.cli.printing import plain
    from actsure.core.store import Store

    kept = Store(cache)
    megabytes = f"{kept.size() / 1e6:,.1f} MB"
    if clear:
        kept.clear()
    print(f"{'Deleted ' * clear}{megabytes} in {plain(kept.folder)}")
