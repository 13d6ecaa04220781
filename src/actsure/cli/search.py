"""The command `search`."""

from typing import TYPE_CHECKING, Annotated

import typer

from actsure.cli import options as o
from actsure.cli.options import Format
from actsure.core.errors import ActsureError

if TYPE_CHECKING:
    from actsure.analysis.search.videos import Found
    from actsure.core.settings.call import Call


def search(
    call: "Call",
    paths: o.Paths,
    like: Annotated[
        str | None, typer.Option(metavar="VIDEO", help="An example. --like-span picks seconds of it.")
    ] = None,
    text: Annotated[str | None, typer.Option(metavar="WORDS", help="The action, in English.")] = None,
    form: o.OutputFormat = Format.table,
) -> None:
    """Find the moments most like an example, or like some words."""
    if (like is None) == (text is None):
        raise ActsureError("Give either --like VIDEO or --text WORDS.")
    from actsure.analysis.search.videos import search_by_example, search_by_words
    from actsure.calls import refuse_on_features
    from actsure.core.settings.groups import Like, SearchSettings
    from actsure.io.paths import find_inputs

    call.refuse([] if like else [*Like.model_fields, "streams"], "in a search by words")
    settings, videos = call.get(SearchSettings), find_inputs(paths)
    refuse_on_features(call, videos)
    found = search_by_words(videos, text or "", settings) if like is None else search_by_example(videos, like, settings)
    _show(found, form, has_subjects=bool(settings.subjects or settings.like_subject))


def _show(found: "Found", form: Format, *, has_subjects: bool) -> None:
    from actsure.cli.printing import print_csv, print_json, print_table
    from actsure.cli.reporting import failures_logged
    from actsure.core.bouts import clock

    failures = [{"video": error.video, "error": error.cause} for error in failures_logged(found.failed)]
    columns = ["video", "start", "end", "score"] + ["subject"] * has_subjects
    records = [{column: getattr(match, column) for column in columns} for match in found.matches]
    if form is Format.json:
        for record in records + failures:
            print_json(record)
    elif form is Format.csv:
        print_csv(records, columns)
    elif records:
        rows = [[m.video, clock(m.start), clock(m.end), f"{m.score:.2f}", m.subject] for m in found.matches]
        print_table(columns, [row[: len(columns)] for row in rows])
    elif not failures:
        print("There is nothing to search but the example. Give more videos, or set like_span to a part of it.")
