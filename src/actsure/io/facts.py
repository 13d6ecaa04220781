"""Putting on each recording what the table `about` says of it, and its group."""

import logging
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mode

from actsure.core.errors import ActsureError
from actsure.core.names import fold
from actsure.core.recording import SLACK_SECONDS, Layout, Part, Recording
from actsure.core.settings.groups import DataSettings
from actsure.io.finder import Finder
from actsure.io.groups import with_groups
from actsure.io.locate import locate_videos
from actsure.io.tables.about_table import DURATION, LIMITS, RATES, About, AboutRow, read_about, stated_rates
from actsure.io.tables.frame_rates import read_timing
from actsure.io.tables.table import MISSING

log = logging.getLogger(__name__)

LENGTH_REMEDY = "Give --videos the folder of videos, or give the table `about` a column duration_seconds."

_OF_A_FILE = ("video", "part_of", DURATION, *RATES)  # any other column holds for all the parts of a recording

_Located = list[tuple[AboutRow, Path]]  # each row with its video


def with_facts(
    examples: Sequence[Recording], settings: DataSettings, used: Collection[str] = ()
) -> tuple[Recording, ...]:
    """`used` are the further columns in which two rows must not disagree."""
    further, taken = list[Recording](), set[str]()
    nobody = MISSING - {name for each in examples for name in (each.subject, *each.subjects)}
    for table in map(read_about, settings.about):
        located = locate_rows(table, examples, settings)
        located = [(replace(row, individual="") if row.individual in nobody else row, video) for row, video in located]
        examples = _with_files_facts(examples, located, settings)
        examples = _with_parts(examples, located, settings, taken)
        examples = _with_columns(examples, located, table, used)
        videos = {each.video for each in examples}
        regrouped = {video for row, video in located if "group" in row.cells}  # the later table corrects the earlier
        further = [replace(each, group=None) if each.video in regrouped else each for each in further]
        further += [
            Recording(video, group=row.cells.get("group"), subject=row.individual or None)
            for row, video in located
            if video in videos
        ]
    if settings.about and (missing := [*{each.name: None for each in examples if "video" not in each.about}]):
        log.log(
            logging.ERROR if used else logging.WARNING,
            "%s has no row for %s. Add one for each; until then its columns are empty.",
            " or ".join(map(str, settings.about)),
            ", ".join(missing[:20]) + (f" and {len(missing) - 20:,} more" if len(missing) > 20 else ""),
        )
    regrouped = {each.video for each in further if each.group}
    return with_groups([replace(each, group=None) if each.video in regrouped else each for each in examples], further)


def with_stated_rates(videos: Sequence[str], settings: DataSettings) -> list[Recording]:
    recordings = (Recording(Path(video), given_as=video) for video in videos)
    return [_with_rates(each, stated_rates(each.video, settings.about), settings) for each in recordings]


def _with_rates(recording: Recording, rates: dict[str, float], settings: DataSettings) -> Recording:
    if rate := rates.get("rows_per_second"):
        layout = recording.layout or Layout(transposed=settings.transposed)
        recording = replace(recording, layout=replace(layout, rows_per_second=rate))
    return replace(recording, frame_rate=rates.get("frame_rate", recording.frame_rate))


def usual_rates(examples: Sequence[Recording]) -> dict[str, float]:
    """The commonest of each rate that `about` gave, for a model to remember."""
    stated = {
        "frame_rate": [each.frame_rate for each in examples if each.frame_rate and "frame_rate" in each.about],
        "rows_per_second": [
            each.layout.rows_per_second for each in examples if each.layout and "rows_per_second" in each.about
        ],
    }
    return {name: mode(rates) for name, rates in stated.items() if rates}


def length_of(recording: Recording, settings: DataSettings) -> float | None:
    if recording.duration_seconds or not recording.video.is_file():
        return recording.duration_seconds
    try:
        return read_timing(recording.video, settings).duration_seconds
    except (ActsureError, OSError):  # whoever reads it says why
        return None


def locate_rows(table: About, examples: Sequence[Recording], settings: DataSettings) -> _Located:
    """A row about a video that DATA lacks matters only if that is a part of a recording."""
    finder, videos = Finder(examples, table.file), {}
    for row in table.rows:
        try:
            videos[row.video] = finder.video(row.video)
        except ValueError as error:
            raise ActsureError(f"{row.source}: {error}.") from None
    absent = (row.video for row in table.rows if "part_of" in row.cells and not videos[row.video])
    videos |= locate_videos(absent, table.file, settings.videos or table.file.parent, any_suffix=True)[0]
    return [(row, video) for row in table.rows if (video := videos[row.video])]


def _agreed(rows: Sequence[AboutRow], column: str, name: str) -> AboutRow | None:
    """The first of the rows that fill the column."""
    given = [(row, row.numbers.get(column, row.cells[column])) for row in rows if _fills(row, column)]
    for row, value in given[1:]:
        if value != given[0][1]:
            first = given[0][0]
            hint = " It counts from the start of the whole recording." * (column in LIMITS and row.video != first.video)
            raise ActsureError(
                f"{row.source}: row {first.number} gives {name} the {column} {first.cells[column]!r}. "
                f"Keep one of the two.{hint}"
            )
    return given[0][0] if given else None


def _fills(row: AboutRow, column: str) -> bool:
    return column in (row.numbers if column in (DURATION, *LIMITS, *RATES) else row.cells)


def _by_video(located: _Located) -> dict[Path, list[AboutRow]]:
    rows = defaultdict(list)
    for row, video in located:
        rows[video].append(row)
    return rows


def _with_files_facts(examples: Sequence[Recording], located: _Located, settings: DataSettings) -> list[Recording]:
    """Its rates. Its length is set here too, since the later parts' places rest on it."""
    rows, found = _by_video(located), []
    for each in examples:
        own = rows[each.video]
        facts = {name: row.numbers[name] for name in RATES if (row := _agreed(own, name, each.name))}
        lengths = [row.numbers[DURATION] for row in own if DURATION in row.numbers]
        length = max(lengths, default=each.duration_seconds)
        found.append(replace(_with_rates(each, facts, settings), duration_seconds=length))
    return found


def _with_parts(
    examples: Sequence[Recording], located: _Located, settings: DataSettings, taken: set[str]
) -> list[Recording]:
    """`taken` has the names of the recordings of earlier tables, and gains these."""
    rows, listed = _by_video(located), {each.video: each for each in examples}
    wholes: dict[str, list[tuple[Path, AboutRow]]] = defaultdict(list)
    for video, own in rows.items():
        if row := _agreed(own, "part_of", video.name):
            wholes[fold(row.cells["part_of"])].append((video, row))
    parts = {}
    for key, files in wholes.items():
        if not any(video in listed for video, _ in files):
            continue
        name = files[0][1].cells["part_of"] + (f" ({files[0][1].source})" if key in taken else "")
        start: float | None = 0.0
        for video, row in files:
            if video not in listed:
                log.warning(
                    "%s: %s is a part of %s, but DATA does not list it, so its time counts as not scored. "
                    "If nothing happens in it, give it a row with no label.",
                    *(row.source, row.video, name),
                )
            file = listed.get(video) or Recording(video, duration_seconds=row.numbers.get(DURATION))
            seconds = None if video == files[-1][0] else length_of(file, settings)
            parts[video] = Part(name, start, seconds)
            start = None if start is None or seconds is None else round(start + seconds, 6)
    taken |= wholes.keys()
    return [replace(each, part=parts.get(each.video, each.part)) for each in examples]


def _with_columns(
    examples: Sequence[Recording], located: _Located, table: About, used: Collection[str]
) -> list[Recording]:
    def whole(each: Recording) -> tuple[object, str]:
        return each.part.of if each.part else each.video, fold(each.subject or "")

    finder, videos = Finder(examples, table.file), {each.video for each in examples}
    has_subjects = any(each.subject for each in examples)
    of_whole, of_file = defaultdict(list), defaultdict(list)
    for row, video in (each for each in located if each[1] in videos):
        # A column such as mouse may also be a further one, which says nothing of DATA's subjects.
        found = finder.recordings(video, row.individual if has_subjects else row.cells.get("subject", ""))
        if not found and (used or has_subjects):
            log.warning("%s: DATA has no subject %r in %s.", row.source, row.individual, row.video)
        for each in found:
            of_whole[whole(each)].append(row)
            of_file[video, each.subject].append(row)
    changed = []
    for each in examples:
        rows, name = of_whole[whole(each)], f"{each.name} ({each.subject})" if each.subject else each.name
        own = of_file[each.video, each.subject]
        for column in used:
            _agreed(own if column in _OF_A_FILE else rows, column, name)
        about = {key: text for row in reversed(rows) for key, text in row.cells.items() if key not in _OF_A_FILE[1:]}
        about |= {key: text for row in reversed(own) for key, text in row.cells.items() if _fills(row, key)}
        if length := _agreed(own, DURATION, name):  # a subject may have been taken out early
            each = replace(each, duration_seconds=length.numbers[DURATION])
        limits = {column: stating for column in LIMITS if (stating := _agreed(rows, column, name))}
        _refuse_own_clock(each, own)
        changed.append(_limited(replace(each, about={**each.about, **about}), limits))
    return changed


def _refuse_own_clock(file: Recording, rows: Sequence[AboutRow]) -> None:
    """A later part's end that would leave it out whole, and would fit it alone, was probably counted from its start."""
    if not (file.part and (offset := file.part.start_seconds)):
        return
    length = file.part.seconds or file.duration_seconds or offset
    for row in rows:
        if row.numbers.get("end_seconds", math.inf) <= min(offset, length) + SLACK_SECONDS:
            raise ActsureError(
                f"{row.source}: end_seconds counts from the start of all of {file.part.of}, so {row.video} would be "
                "left out. Give the whole recording's start and end, in the row of its first file alone."
            )


def _limited(recording: Recording, rows: dict[str, AboutRow]) -> Recording:
    """The rows' times count from the start of the whole recording, and a file's spans from its own."""
    times = {column: row.numbers[column] for column, row in rows.items()}
    recording = replace(recording, zero_seconds=times.pop("zero_seconds", recording.zero_seconds))
    if not times:
        return recording
    start, end, source = times.get("start_seconds", 0.0), times.get("end_seconds", math.inf), rows[min(times)].source
    if start >= end:
        raise ActsureError(f"{source}: it runs from {start:g} s to {end:g} s. Give an end_seconds after the start.")
    if (offset := recording.part.start_seconds if recording.part else 0.0) is None:
        raise ActsureError(
            f"{source}: its times need the lengths of the parts before {recording.name}. {LENGTH_REMEDY}"
        )

    def cut(span: tuple[float, float]) -> tuple[float, float]:
        first = max(span[0], round(start - offset, 6))
        return first, max(first, min(span[1], round(end - offset, 6)))

    spans = map(cut, [(0.0, math.inf)] if recording.scored is None else recording.scored)
    scored = tuple(span for span in spans if span[0] < span[1])
    return replace(recording, scored=scored, span_seconds=cut(recording.span_seconds))
