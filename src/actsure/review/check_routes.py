"""Spot checks: random moments, which are labelled without the model's answer."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from actsure.analysis.summary.checks import MOMENTS_OF, UNFILLED
from actsure.analysis.summary.observation import Observation
from actsure.core.errors import ActsureError
from actsure.io.conventions import UNKNOWN
from actsure.review.behaviours import ConflictError
from actsure.review.edits import spellings
from actsure.review.history import StaleError
from actsure.review.playback import facts_of
from actsure.review.project import Project
from actsure.review.replies import as_json, numbered
from actsure.review.retraining import own_folder
from actsure.review.spot_checks import Check, random_moments
from actsure.review.suggestions import model_command

MAX_CHECKS = 10_000
_AHEAD = 50  # offered unasked, where an earlier run left answers

_Moment = tuple[int | None, str | None, float]  # recording, subject and time


class _Answer(BaseModel):
    recording: int
    subject: str | None = None
    time: float
    labels: list[str] | None  # None takes the answer back


class _More(BaseModel):
    more: int = Field(ge=1, le=MAX_CHECKS)


def check_routes(project: Project, paths: Sequence[str], model_in_use: Callable[[], Path | None]) -> APIRouter:
    """`paths` are the command's. Until there is a model, the command names the one that the page will train."""
    routes, lock = APIRouter(), threading.Lock()
    offered = len(project.checks.get()) + _AHEAD if project.checks.get() else 0

    def moment(check: Check) -> _Moment:
        return project.number_of(check.video), check.subject, check.time

    def first(count: int) -> dict[_Moment, Check]:
        """So many of the random order, after any others that the table holds."""
        stored = {moment(each): each for each in project.checks.get() if moment(each)[0] is not None}
        drawn = {moment(each): each for each in _drawn(project, count)}
        return {key: each for key, each in stored.items() if key not in drawn} | drawn | stored

    @routes.get("/checks")
    def checks() -> Response:
        keys = ("recording", "subject", "time", "labels")
        listed = [dict(zip(keys, (*key, each.labels), strict=True)) for key, each in first(offered).items()]
        table, model = project.checks.path, model_in_use()
        folder = model or own_folder(project.sibling(".model"), None)
        command = model_command(project, "summary", paths, folder, "--checks", table)
        return as_json({"checks": listed, "file": str(table), "command": command, "trained": bool(model)})

    @routes.post("/checks")
    def answer(body: _Answer | _More) -> Response:
        nonlocal offered
        with lock:
            if isinstance(body, _More):
                offered = len(_drawn(project, min(offered + body.more, MAX_CHECKS)))
                return checks()
            numbered(project.recordings, body.recording)
            key, count = (body.recording, body.subject, body.time), offered or _AHEAD  # the page may be from before
            regions = project.regions.get()
            if not (asked := first(count).get(key)):
                raise ConflictError("That moment is not among those drawn. Load this page again.")
            with project.edits.lock:
                if project.regions.get() is not regions:
                    raise StaleError("A subject")
                own = _unanswered(asked) if body.labels is None else [_answered(project, asked, body.labels)]

                def change(made: list[Check]) -> list[Check]:
                    place = next((k for k, each in enumerate(made) if moment(each) == key), len(made))
                    return [*made[:place], *own, *(each for each in made[place:] if moment(each) != key)]

                project.checks.update(change)
            offered = count
            return checks()

    return routes


def _unanswered(check: Check) -> list[Check]:
    """A moment that `summary` drew keeps its row, since all of that draw must be answered."""
    return [replace(check, labels=None)] if MOMENTS_OF in check.drawn_over else []


def _answered(project: Project, check: Check, typed: Sequence[str]) -> Check:
    names = spellings(project, [each for each in typed if each != UNKNOWN])
    if UNFILLED in names.values():
        raise ActsureError(f"{UNFILLED} marks a check with no answer. Rename that behaviour.")
    labels = tuple(dict.fromkeys(names.get(each, each) for each in typed))
    given = [label for each in project.checks.get() for label in each.labels or () if label != UNKNOWN]
    behaviours = dict.fromkeys([*(each.name for each in project.behaviours()), *given])
    if gone := [name for name in names.values() if name not in behaviours]:
        raise ConflictError(f"There is no behaviour {gone[0]!r} any more. Answer again.")
    return replace(check, labels=labels, behaviours=tuple(behaviours))


def _drawn(project: Project, count: int) -> list[Check]:
    """Recordings that cannot be read have no moments, as they have no timeline."""
    recordings, regions, spans = [], project.regions.get().own, project.spans() if count else {}
    for number, video in enumerate(project.recordings if count else ()):
        try:
            seconds = facts_of(project, number).seconds
        except ActsureError:
            continue
        subjects: list[str | None] = [each.name for each in regions[number] or project.individuals.get(number, ())]
        for subject in subjects or [None]:
            span = spans.get((number, subject), (0.0, math.inf))
            recordings.append(Observation(video, subject, {}, seconds, str(video), span_seconds=span))
    if count and not recordings:
        raise ActsureError("No recording can be read, so no moments can be drawn. Open one to see why.")
    return [*islice(random_moments(recordings, project.settings.seed), count)]
