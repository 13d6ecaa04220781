"""The commands that the page offers to copy."""

from collections.abc import Sequence
from pathlib import Path

from actsure.calls import settings_of
from actsure.core.settings.base import names_in
from actsure.core.settings.groups import DataSettings, Holdout, Rates, Region, Smoothing, Trust
from actsure.core.text import shell_command
from actsure.review.project import Project
from actsure.review.retraining import Lesson
from actsure.training.provenance import flags_of


def model_command(project: Project, command: str, paths: Sequence[str], model: Path, *more: object) -> str:
    """It reads the recordings as the review does."""
    subjects = project.current_settings().subjects
    call = project.call.with_values(subjects=subjects) if subjects else project.call
    fields = names_in(Rates, Region, Smoothing, Trust) | {"subjects": settings_of(command)["subjects"]}
    return shell_command("actsure", command, *paths, "--model", model, *flags_of(call, fields), *more)


def training_command(lesson: Lesson, out: Path) -> str:
    flags = flags_of(lesson.call, names_in(DataSettings, Region, Holdout))
    return shell_command("actsure", "train", *lesson.data, *flags, "--out", out)
