"""Timelines of real recordings, leaving one group out at a time, with default settings.

The method was designed on the first half of each set's groups, so the second half is also shown apart.
"""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

from common import examples_in, parser, print_header, print_row, spread

import actsure
from actsure.core.results import Segment, Timeline
from actsure.decoding.scores import score_timelines
from actsure.io.timelines.formats import write_timelines

RATES = ("frame_accuracy", "mean_class_f1", "f1_50", "known_rejected")
HEADER = ("Accuracy", "Mean class F1", "F1 at 50", "Known time rejected")


def leave_one_out(examples, groups, **settings):
    """Each group's recordings with their timelines, from a model trained on all the other groups."""
    found = {}
    for group in groups:
        model = actsure.train([example for example in examples if example.group != group], **settings)
        tests = [example for example in examples if example.group == group]
        found[group] = [*zip(tests, model.timeline_many(tests), strict=True)]
        logging.info("%s: %s", group, model.training.choice)
    return found


def commonest(examples, found):
    """The class, or background, with the most time in the other groups."""
    lengths = {example: timeline.duration_seconds for pairs in found.values() for example, timeline in pairs}
    answers = {}
    for group, pairs in found.items():
        seconds = Counter()
        for example in (example for example in examples if example.group != group):
            for interval in example.intervals:
                seconds[interval.label] += interval.end_seconds - interval.start_seconds
                seconds[None] -= interval.end_seconds - interval.start_seconds
            seconds[None] += lengths.get(example, example.intervals[-1].end_seconds)
        [(label, _)] = seconds.most_common(1)
        answers[group] = [
            (
                example,
                Timeline("", lengths[example], (Segment("", 0, lengths[example], label, False, 1, 0),) * bool(label)),
            )
            for example, _ in pairs
        ]
    return answers


def report(name, found, classes, rates=RATES):
    """Pooled over the groups, with the standard error between them."""
    pooled = score_timelines([pair for pairs in found.values() for pair in pairs], classes)
    each = [score_timelines(pairs, classes) for pairs in found.values()]
    errors = (
        spread([value for run in each if (value := getattr(run, rate)) is not None]).split("±")[1] for rate in rates
    )
    print_row(name, *(f"{100 * getattr(pooled, rate):.1f} ±{error}" for rate, error in zip(rates, errors, strict=True)))


def report_expectation(examples, **settings):
    """What `train` prints on all the groups, with its range between them."""
    figures = actsure.train(examples, **settings).training.timelines
    cells = ((getattr(figures, rate), *figures.ranges[rate]) for rate in RATES)
    print_row("what `train` expects", *("{:.1f} ({:.0f} to {:.0f})".format(*(100 * x for x in c)) for c in cells))


def hiding(example, hidden):
    """The action's time is neither that class nor background, so training does not see it."""
    intervals = tuple(replace(each, label=None) if each.label == hidden else each for each in example.intervals)
    return replace(example, labels=tuple(label for label in example.labels if label != hidden), intervals=intervals)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=["suturing", "ceiling"])
    arguments.add_argument("--design", action="store_true", help="score only the groups that design may look at")
    arguments.add_argument("--subset", type=int, metavar="N", help="each group's N shortest, beside X-CLIP's windows")
    arguments.add_argument("--timelines", type=Path, metavar="DIR", help="also write the held-out timelines there")
    arguments.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    chosen = arguments.parse_args()
    settings = dict(pair.split("=") for pair in chosen.set)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    print_header("", *HEADER)
    for name in chosen.sets:
        examples = examples_in(chosen.data / "recordings" / name)
        groups, classes = sorted({e.group for e in examples}), sorted({label for e in examples for label in e.labels})
        first, second = groups[: len(groups) // 2], groups[len(groups) // 2 :]
        if chosen.subset:
            examples.sort(key=lambda example: example.intervals[-1].end_seconds)
            examples = [e for group in groups for e in [e for e in examples if e.group == group][: chosen.subset]]
        found = leave_one_out(examples, first if chosen.design else groups, **settings)
        report(f"`{name}`", found, classes)
        if chosen.timelines:
            write_timelines(
                [timeline for pairs in found.values() for _, timeline in pairs], chosen.timelines / f"{name}.csv"
            )
        if chosen.subset:
            report("X-CLIP's windows", leave_one_out(examples, [*found], method="kernel"), classes)
        elif not chosen.design:
            report_expectation(examples, **settings)
            report("groups used in design", {group: found[group] for group in first}, classes)
            report("the other groups", {group: found[group] for group in second}, classes)
        report("the commonest class", commonest(examples, found), classes)


if __name__ == "__main__":
    main()
