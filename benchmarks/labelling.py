"""Held-out accuracy against minutes labelled in the editor, with true labels in the person's place.

The first half of the groups is there to be labelled, and the second half is only scored. The model is trained again
at each share of the time, as the page does. With --timing, it only times retraining on ten labelled minutes.
"""

import logging
import tempfile
import time
from pathlib import Path

import numpy as np
from common import examples_in, parser, print_header, print_row
from recordings import HEADER, RATES, report

import actsure
from actsure.calls import make_call
from actsure.io.tables.table import format_table
from actsure.model.recognizer import Recognizer
from actsure.model.storing import save_model
from actsure.review.choosing import STRETCH_MOMENTS, choose_next
from actsure.review.library import Library, stream_options
from actsure.review.project import Annotation, Project
from actsure.review.proposals import answer, by_moment
from actsure.review.retraining import lesson_of, retrain

SHARES = (0.05, 0.1, 0.2)
TIMED_SECONDS = 600


def worth_labelling(moments, decided, model):
    answers = dict(zip(moments.tracks, answer(model, moments.tracks), strict=True)) if model else {}
    return choose_next(moments, decided, by_moment(moments, answers, "doubt"), len(moments))


def in_order(moments, decided, model):
    return [moments.describe(k) for k in np.flatnonzero(~decided)]


def at_random(moments, decided, model):
    firsts = np.random.default_rng(0).permutation(np.arange(0, len(moments), STRETCH_MOMENTS))
    rows = (k for first in firsts for k in range(first, min(first + STRETCH_MOMENTS, len(moments))))
    return [moments.describe(k) for k in rows if not decided[k]]


WAYS = {"what `next` offers": worth_labelling, "random stretches": at_random, "recordings in order": in_order}


def length(stretches):
    return sum(end - start for _, start, end in stretches)


def take(stretches, offered, seconds):
    """`stretches` and the first of `offered`, up to so many seconds in all."""
    stretches = [*stretches]
    for each in offered:
        if (left := seconds - length(stretches)) < 1e-3:
            break
        stretches.append((each["recording"], each["start"], min(each["end"], each["start"] + left)))
    return stretches


def labelled(stretches, examples):
    """Each stretch is marked as fully labelled, and holds the parts of the true bouts that lie in it."""
    joined = []
    for recording, start, end in sorted(stretches):
        if joined and joined[-1][0] == recording and start <= joined[-1][2] + 1e-3:
            start = joined.pop()[1]
        joined.append((recording, start, end))
    return [Annotation(recording, None, None, start, end) for recording, start, end in joined] + [
        Annotation(recording, None, bout.label, max(bout.start_seconds, start), min(bout.end_seconds, end))
        for recording, start, end in joined
        for bout in examples[recording].intervals
        if bout.start_seconds < end and bout.end_seconds > start
    ]


def score(name, recognizer, tests, classes):
    pairs = [*zip(tests, recognizer.timeline_many(tests), strict=True)]
    found = {group: [pair for pair in pairs if pair[0].group == group] for group in {each.group for each in tests}}
    report(name, found, classes, RATES)


def trained(project, stretches, examples):
    """As the page does, from the table that it would have saved."""
    rows = [
        {"video": examples[each.recording].video, "label": each.label, "unknown": not each.label, "reviewed": True}
        | {"start": each.start, "end": each.end, "group": examples[each.recording].group}
        for each in labelled(stretches, examples)
    ]
    project.table.write_text(format_table(rows, [*rows[0]]))
    return retrain(project, lesson_of(project, None))


def time_retraining(project, moments, examples):
    print_header("Ten minutes labelled", "Recordings read", "Seconds", "CPU seconds")
    for name in ("what `next` offers", "recordings in order"):
        stretches = take([], WAYS[name](moments, moments.decided([]), None), TIMED_SECONDS)
        wall, cpu = time.perf_counter(), time.process_time()
        save_model(model := trained(project, stretches, examples), project.sibling(".model"), overwrite=True)
        print_row(name, model.training.videos, f"{time.perf_counter() - wall:.1f}", f"{time.process_time() - cpu:.1f}")


def measure(project, moments, pool, tests, classes):
    whole = take([], in_order(moments, moments.decided([]), None), np.inf)
    print_header("Labelled", "Minutes", *HEADER)
    for name, offer in WAYS.items():
        stretches, model = [], None
        for share in SHARES:
            offered = offer(moments, moments.decided(labelled(stretches, pool)), model)
            stretches = take(stretches, offered, share * length(whole))
            model = trained(project, stretches, pool)
            score(f"{name} | {length(stretches) / 60:.1f}", Recognizer(model), tests, classes)
    minutes = f"{length(whole) / 60:.1f}"
    score(f"everything, trained in the page | {minutes}", Recognizer(trained(project, whole, pool)), tests, classes)
    full = actsure.train(pool, streams=stream_options(project).streams)
    score(f"everything, with `actsure train` | {minutes}", full, tests, classes)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--set", default="suturing")
    arguments.add_argument("--timing", action="store_true")
    chosen = arguments.parse_args()
    logging.basicConfig(level=logging.ERROR, format="%(message)s")
    examples = examples_in(chosen.data / "recordings" / chosen.set)
    groups, classes = sorted({e.group for e in examples}), sorted({label for e in examples for label in e.labels})
    tests = [] if chosen.timing else [e for e in examples if e.group in groups[len(groups) // 2 :]]
    pool = [example for example in examples if example not in tests]
    with tempfile.TemporaryDirectory() as scratch:
        project = Project([example.video for example in pool], Path(scratch, "labels.csv"), make_call("review", {}))
        library = Library(project)
        while not library.is_read():
            time.sleep(0.1)
        library.close()
        if chosen.timing:
            time_retraining(project, library.moments(), pool)
        else:
            measure(project, library.moments(), pool, tests, classes)


if __name__ == "__main__":
    main()
