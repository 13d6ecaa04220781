"""The functions of the Python interface. Each takes its command's settings as keywords, and imports what it uses."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from actsure.calls import make_call, with_tables_beside
from actsure.core.settings.base import Data, StrPath
from actsure.core.settings.groups import AnswerSettings, SummarySettings

if TYPE_CHECKING:
    from actsure.analysis.evaluation.scores import Evaluation
    from actsure.decoding.scores import TimelineEvaluation
    from actsure.model.recognizer import Recognizer


def load(
    model: StrPath | None = None, *, labels: Sequence[str] | None = None, config: StrPath | None = None, **settings: Any
) -> "Recognizer":
    """A trained model's folder; or, with no training, the given action names, or else the 400 of Kinetics."""
    from actsure.model.recognizer import open_model

    return open_model(model, labels, make_call("load", settings, config))


def train(
    data: Data,
    *,
    out: StrPath | None = None,
    from_model: StrPath | None = None,
    timelines: StrPath | None = None,
    overwrite: bool = False,
    config: StrPath | None = None,
    **settings: Any,
) -> "Recognizer":
    """Train on class folders, tables or annotated recordings, and write the model to the folder `out` if that is given.

    Videos that cannot be read are logged, left out, and listed in the model's `training.failed`. With the folder
    `from_model`, that model's thresholds are refitted on these clips, or their further classes are added to it.
    The file `timelines` gets each training recording's timeline, from the fold that held it out.
    """
    from actsure.model.recognizer import Recognizer
    from actsure.training.train import train_model

    call = with_tables_beside("train", make_call("train", settings, config, AnswerSettings), data, timelines=timelines)
    folder, old, file = (None if path is None else Path(path) for path in (out, from_model, timelines))
    return Recognizer(train_model(data, call, out=folder, from_model=old, timelines=file, overwrite=overwrite))


def evaluate(
    model: "Recognizer | StrPath | None",
    data: Data,
    *,
    predictions: StrPath | None = None,
    labels: Sequence[str] | None = None,
    config: StrPath | None = None,
    **settings: Any,
) -> "Evaluation | TimelineEvaluation":
    """Score a model or its folder; or, with no model, a file of `predictions`, or else the action names `labels`.

    A label outside the known classes is an unknown action. Videos with no answer are listed in `failed`.
    Data with intervals, or a file of segments, is scored as timelines. `predictions` may also be a second
    person's timed annotations, in any form that `data` may have.
    Settings given beside a Recognizer hold for this call, and are refused where `load` would refuse them.
    """
    from actsure.analysis.evaluation.scoring import answer_and_score

    call = with_tables_beside("evaluate", make_call("evaluate", settings, config), data)
    return answer_and_score(model, data, predictions, labels, call).scores


def summary(
    data: Data, *, model: "Recognizer | StrPath | None" = None, config: StrPath | None = None, **settings: Any
) -> list[dict[str, Any]]:
    """The rows of `actsure summary`: of timelines or annotations, or with `model`, of the timelines of videos.

    With the setting `draw_checks`, they are the rows of a table of checks to fill in; with `contrast`, the tests
    between the values of that column; and with `transitions`, how often each action follows each other.
    """
    from actsure.analysis.summary.checks import draw_checks
    from actsure.analysis.summary.contrast import contrast_of
    from actsure.analysis.summary.study import read_study

    call = with_tables_beside("summary", make_call("summary", settings, config), data, model)
    study, chosen = (
        read_study([data] if isinstance(data, str | PathLike) else data, model, call),
        call.get(SummarySettings),
    )
    if chosen.draw_checks:
        return draw_checks(study.files, chosen.draw_checks, chosen.seed, study.labels)
    if chosen.contrast:
        contrast = contrast_of(study, chosen.contrast)
        for note in contrast.notes():
            logging.getLogger(__name__).warning("%s", note)
        return contrast.rows()
    return study.transitions() if chosen.transitions else study.rows()


def discover(
    paths: StrPath | Sequence[StrPath],
    *,
    model: "Recognizer | StrPath | None" = None,
    config: StrPath | None = None,
    **settings: Any,
) -> list[dict[str, Any]]:
    """The rows of `actsure discover`: examples of each cluster of alike moments. A file that fails is logged."""
    from actsure.analysis.discovery import files
    from actsure.io.paths import find_inputs

    call = make_call("discover", settings, config)
    videos = find_inputs([str(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)])
    return files.discover(videos, model, call).rows()
