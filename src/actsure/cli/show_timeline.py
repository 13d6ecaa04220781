"""How timelines are printed."""

import logging
from collections.abc import Mapping, Sequence

from actsure.cli.options import Format
from actsure.cli.printing import percent, plain, print_csv, print_json, print_table
from actsure.core.bouts import CLASS_COLUMNS, class_rows, clock, summarise, unseen_false_alarms
from actsure.core.errors import VideoError
from actsure.core.results import ClassScores, Timeline
from actsure.core.text import counted
from actsure.io.timelines.rows import columns_of, printed_lines, table_rows

_MOST_NAMES = 10

log = logging.getLogger(__name__)


def show_timelines(answers: Sequence[Timeline | VideoError], form: Format) -> None:
    timelines = [answer for answer in answers if isinstance(answer, Timeline)]
    if form is Format.csv:
        print_csv(table_rows(timelines), columns_of(timelines))
    elif form is Format.json:
        lines = printed_lines(timelines)
        lines += [{"video": each.video, "error": each.cause} for each in answers if isinstance(each, VideoError)]
        places = {str(answer.video): place for place, answer in enumerate(answers)}
        for line in sorted(lines, key=lambda line: places[str(line["video"])]):
            print_json(line)
        for idle in (own for each in timelines for own in each.by_subject() if not own):
            log.info("%s has no segments, and so no line. --out FILE.jsonl gives it one.", _name(idle))
    else:
        for own in (own for each in timelines for own in each.by_subject()):
            _show_table(own)


def _name(timeline: Timeline) -> str:
    return f"{timeline.video}, subject {timeline.subject}" if timeline.subject else timeline.video


def show_class_scores(per_class: Mapping[str, ClassScores]) -> None:
    if scored := class_rows(per_class):
        print()
        print_table(["action", *CLASS_COLUMNS], [[label, *cells] for label, cells in scored.items()])
    if caveat := unseen_false_alarms(per_class):
        print(caveat)
    if absent := [label for label in per_class if label not in scored]:
        more = f" and {len(absent) - _MOST_NAMES} more" * (len(absent) > _MOST_NAMES)
        print(f"Neither annotated nor found in the time scored: {plain(', '.join(absent[:_MOST_NAMES]))}{more}.")


def _show_table(timeline: Timeline) -> None:
    count = counted(len(timeline), "segment")
    print(f"{plain(_name(timeline))} ({clock(timeline.duration_seconds)}): {count}")
    if timeline:
        print_table(
            ["start", "end", "action", "confidence", "novelty"],
            [
                [clock(s.start), clock(s.end), s.label or "(unknown)", percent(s.confidence), f"{s.novelty:.3g}"]
                for s in timeline
            ],
        )
        print()
        print_table(
            ["action", "bouts", "time", "share"],
            [
                [row.label or "(unknown)", row.bouts, clock(row.seconds), percent(row.share)]
                for row in summarise(timeline)
            ],
        )
    print()
