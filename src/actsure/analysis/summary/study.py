"""Everything that a summary reads, and the rows that it makes of it."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from actsure.analysis.summary.animals import Identities
from actsure.analysis.summary.budget import COLUMNS, CORRECTED_COLUMNS, SCORED, bin_count, budget, count_transitions
from actsure.analysis.summary.checks import labels_in, read_checks, report_uneven
from actsure.analysis.summary.draws import Checks
from actsure.analysis.summary.lengths import cut_to_length, measure
from actsure.analysis.summary.observation import Observation, look_alikes, named, scored_files
from actsure.analysis.summary.parts import join_parts
from actsure.analysis.summary.sources import Source, from_data, from_timelines, observation_of, refuse_repeats
from actsure.core.errors import ActsureError, not_one_of
from actsure.core.names import fold, keyword, tidy
from actsure.core.settings.base import StrPath, names_in
from actsure.core.settings.call import Call
from actsure.core.settings.groups import Region, Smoothing, SummarySettings
from actsure.io.conventions import UNKNOWN
from actsure.io.facts import with_facts, with_stated_rates
from actsure.io.paths import find_inputs
from actsure.io.tables.about_table import read_about
from actsure.io.unscored import still_doubtful, unscored_question

if TYPE_CHECKING:
    from actsure.model.recognizer import Recognizer

log = logging.getLogger(__name__)

MAX_ROWS = 2_000_000
_OF_ANNOTATIONS = ("split", "tiers", "class_level", "annotation_frame_rate")
TRANSITION_COLUMNS = ("from", "to", "transitions", "share")

Group = tuple[str | None, ...]  # its values of `by`


@dataclass(frozen=True)
class Study:
    recordings: list[Observation]
    labels: list[str]
    by: tuple[str, ...]
    bin_seconds: float | None
    checks: Checks | None
    files: list[Observation]  # the recordings, before their parts were joined
    data: tuple[Path, ...] = ()
    model: Path | None = None  # that was run on DATA

    @cached_property
    def is_partly_scored(self) -> bool:
        return any(each.is_partly_scored for each in self.recordings)

    @cached_property
    def identities(self) -> Identities:
        return Identities(self.recordings, [*map(keyword, self.shared_columns)])

    @property
    def columns(self) -> tuple[str, ...]:
        corrected = CORRECTED_COLUMNS if self.checks is not None else ()
        return (*self.by, *COLUMNS, *[SCORED] * self.is_partly_scored, *corrected)

    @property
    def shared_columns(self) -> list[str]:
        """Those of `by` that hold a treatment or the like, and do not name one animal."""
        own = ("video", "group", *["subject"] * ("video" in map(keyword, self.by)))
        return [column for column in self.by if keyword(column) not in own]

    def longest_labels(self, count: int) -> list[str]:
        """In their usual order."""
        seconds = {k: sum(each.bouts[k].seconds for each in self.recordings if k in each.bouts) for k in self.labels}
        longest = {*sorted(seconds, key=lambda label: -seconds[label])[:count]}
        return [label for label in self.labels if label in longest]

    def groups(self) -> dict[Group, list[Observation]]:
        """In the order of DATA."""
        groups = defaultdict(list)
        for recording in self.recordings:
            groups[tuple(recording.value(keyword(column)) for column in self.by)].append(recording)
        return groups

    def rows(self) -> list[dict[str, Any]]:
        groups = self.groups()
        count = len(self.labels) * sum(bin_count(own, self.bin_seconds) for own in groups.values())
        if count > MAX_ROWS:
            raise ActsureError(
                f"The summary would have {count:,} rows, past the limit of {MAX_ROWS:,}. Give bin_seconds a larger "
                "value, or pool recordings with `by`."
            )
        rows = []
        for group, own in groups.items():
            values = dict(zip(self.by, group, strict=True))
            for row in budget(own, self.labels, self.bin_seconds, self.checks):
                if not self.is_partly_scored:
                    del row[SCORED]
                rows.append(values | row)
            if self.checks:
                report_uneven(group_name(group), scored_files(own), self.checks)
        return rows

    def transitions(self) -> list[dict[str, Any]]:
        """For each group, how often a bout of one label is followed by one of another."""
        if (count := len(self.labels) ** 2 * len(groups := self.groups())) > MAX_ROWS:
            raise ActsureError(f"There would be {count:,} rows, past the limit of {MAX_ROWS:,}. Pick some classes.")
        rows = []
        for group, own in groups.items():
            for label, counts in zip(self.labels, count_transitions(own, self.labels).tolist(), strict=True):
                total = sum(counts)
                for later, count in zip(self.labels, counts, strict=True):
                    cells = *group, label, later, count, round(count / total, 9) if total else None
                    rows.append(dict(zip((*self.by, *TRANSITION_COLUMNS), cells, strict=True)))
        return rows


def group_name(group: Group) -> str:
    return ", ".join(filter(None, group)) or ("the unnamed group" if group else "the whole set")


def read_study(paths: Sequence[StrPath], model: "Recognizer | StrPath | None", call: Call) -> Study:
    settings = call.get(SummarySettings)
    by = _checked_by(settings)
    asked = [name for name in ("contrast", "transitions", "draw_checks") if getattr(settings, name)]
    if len(asked) > 1:
        raise ActsureError(f"{asked[0]} and {asked[1]} give different tables. Run the summary once for each.")
    if settings.contrast:
        call.refuse(["by"], "with contrast, whose unit is the animal")
        by = (tidy(settings.contrast),)
        if keyword(by[0]) == "group":
            raise ActsureError(
                "The column group says which recordings are of one animal, so each value would count as one animal. "
                "If it holds the treatment, rename it to treatment, and give --contrast treatment."
            )
    if settings.transitions:
        call.refuse(["bin_seconds"], "on transitions")
    if settings.checks and settings.draw_checks:
        raise ActsureError("Give either checks, to use a table that is filled in, or draw_checks, to write a new one.")
    if settings.checks and not settings.checks.is_file():
        raise ActsureError(f"{settings.checks} is not a file. Give the setting checks a table.")
    files = _read_files(paths, model, call, [*map(keyword, by)])
    recordings = join_parts(files)
    _check_zeros(recordings)
    for column in {*map(keyword, by)} & {name for table in map(read_about, settings.about) for name in table.columns}:
        _report_values(column, recordings, is_contrast=bool(settings.contrast))
    if sampled := [each for each in recordings if each.is_sampled and each.is_partly_scored]:
        log.warning(
            "Only the annotated or reviewed time of %s is known, so shares are of that time, which may not stand for "
            "the rest. For whole recordings, summarise a model's timelines, with the setting checks.",
            named(sampled),
        )
    if overlapping := [f"{label} in {each}" for each in recordings for label, own in each.bouts.items() if own.overlap]:
        log.warning("Bouts overlap, so their time counts once, though each is a bout: %s.", named(overlapping))
    labels = {label for each in recordings for label in each.bouts}
    for alike in look_alikes(labels):
        log.warning("The labels %s get separate rows. Spell them alike if they are one action.", alike)
    checks = read_checks(settings.checks, files, labels, settings) if settings.checks else None
    labels = _picked(labels | labels_in(checks or {}), settings.classes)
    ordered = sorted(labels, key=lambda name: (name == UNKNOWN, name))
    folder = Path(model) if isinstance(model, str | PathLike) else None
    return Study(recordings, ordered, by, settings.bin_seconds, checks, files, tuple(map(Path, paths)), folder)


def _read_files(
    paths: Sequence[StrPath], model: "Recognizer | StrPath | None", call: Call, by: Sequence[str]
) -> list[Observation]:
    settings = call.get(SummarySettings)
    columns = ["video", "subject", *(name for table in map(read_about, settings.about) for name in table.columns)]
    if model is None:
        call.refuse(names_in(Smoothing, Region), "without --model, since the timelines are made already")
        sources, doubtful = from_data(list(map(Path, paths)), settings)
    else:
        sources, doubtful = _run_model(paths, model, call), ()
    if all(timeline is not None for _, timeline in sources):
        call.refuse(_OF_ANNOTATIONS, "on timelines")
    if not sources:
        raise ActsureError("No recording could be read, so there is nothing to summarise.")
    refuse_repeats(each for each, _ in sources)
    used = [column for column in by if column in columns and column not in ("video", "subject")]
    recordings = with_facts([each for each, _ in sources], settings, used)
    files = [observation_of(*pair) for pair in zip(recordings, sources, strict=True)]
    columns += ["group"] * any(each.group for each in recordings)
    for column in (column for column in by if column not in columns):
        raise ActsureError(
            f"{not_one_of('column', column, dict.fromkeys(columns))} The setting about names a table of others."
        )
    measure(files, settings, knows_rate="rows_per_second" in {*call.values, *call.config})
    lengths = {each.video: each.seconds for each in files}
    if question := unscored_question(still_doubtful(doubtful, recordings), lambda each: lengths[each.video]):
        raise ActsureError(question)
    cut_to_length(files)
    return files


def _check_zeros(recordings: Sequence[Observation]) -> None:
    for each in recordings:
        if each.zero_seconds is not None and each.zero_seconds > each.end_seconds:
            raise ActsureError(
                f"{each} ends at {each.end_seconds:g} s, and its zero_seconds is {each.zero_seconds:g}. Mend that in "
                "the table about. A spreadsheet takes 2:10 for two hours, so write seconds."
            )
    if 0 < len(lacking := [each for each in recordings if each.zero_seconds is None]) < len(recordings):
        log.warning("%s: with no zero_seconds, unlike the others, its times count from its start.", named(lacking))


def _report_values(column: str, recordings: Sequence[Observation], *, is_contrast: bool) -> None:
    """Values that differ only in case stay apart, since genotypes such as Aa and AA do."""
    if column in ("video", "subject"):
        return
    if empty := [each for each in recordings if "video" in each.about and not each.value(column)]:
        outcome = "are left out" if is_contrast else "make a group of their own"
        log.warning("The table about gives no %s for %s. They %s.", column, named(empty), outcome)
    for alike in look_alikes(filter(None, (recording.value(column) for recording in recordings))):
        log.warning("In the column %s, %s are separate groups. Spell them alike if they are one.", column, alike)


def _checked_by(settings: SummarySettings) -> tuple[str, ...]:
    by = tuple({keyword(column): column for column in map(tidy, settings.by)}.values())
    if taken := [
        column
        for column in by
        if keyword(column) in (*COLUMNS, SCORED, *CORRECTED_COLUMNS, *TRANSITION_COLUMNS * settings.transitions)
    ]:
        raise ActsureError(
            f"Every summary has its own column {taken[0]!r}. Drop it from `by`, or rename it in `about`."
        )
    return () if [*map(keyword, by)] == ["none"] else by


def _run_model(paths: Sequence[StrPath], model: "Recognizer | StrPath", call: Call) -> list[Source]:
    settings = call.get(SummarySettings)
    videos = with_stated_rates(find_inputs(paths), settings)
    from actsure.model.recognizer import open_model

    return list(from_timelines(open_model(model, None, call).timeline_many(videos)))


def _picked(labels: set[str], classes: Sequence[str]) -> set[str]:
    """The setting `classes` lists the labels that get rows, those that never occur included."""
    spellings = {fold(label): label for label in labels}
    picked = {spellings.get(fold(name), tidy(name)) for name in classes}
    if absent := sorted(picked - labels):
        log.warning("These classes never occur, so their rows are zeros: %s.", named(absent))
    if not picked and not labels:
        log.warning("Nothing happens in these recordings, so there are no rows. The setting classes gives zeros.")
    return picked or labels
