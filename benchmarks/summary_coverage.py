"""How often `summary`'s intervals cover the true share, on held-out timelines with true labels as the checks.

Each draw goes through the table of checks, as a person's would. The true shares are counted here, every 10 ms.
"""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import examples_in, parser, print_header, print_row
from scipy import stats

from actsure.analysis.summary.checks import draw_checks, read_checks
from actsure.analysis.summary.correction import clopper_pearson
from actsure.analysis.summary.study import read_study
from actsure.calls import make_call
from actsure.core.settings.groups import (
    DataSettings,
)
from actsure.io.tables.table import format_table

HEADER = ("True share", "Uncorrected", "Covered", "Width", "Checks alone, exact", "Wilson", "Wilson covered")


def wilson(hits, trials):
    z = stats.norm.ppf(0.975)
    centre, half = hits + z**2 / 2, z * np.sqrt(hits * (trials - hits) / trials + z**2 / 4)
    return (centre - half) / (trials + z**2), (centre + half) / (trials + z**2)


def true_shares(study, truth, classes):
    ticks = dict.fromkeys(classes, 0)
    for recording in study.recordings:
        times, own = np.arange(int(100 * recording.seconds)) / 100, truth[recording.name]
        for label in {each.label for each in own}:
            inside = [(each.start_seconds <= times) & (times < each.end_seconds) for each in own if each.label == label]
            ticks[label] += np.any(inside, axis=0).sum()
    return np.array([*ticks.values()]) / sum(int(100 * each.seconds) for each in study.recordings)


def one_draw(study, truth, classes, count, seed, table):
    """(classes, 4): the uncorrected share, low, high, and the number of checks with that label."""
    filled = []
    for row in draw_checks(study.recordings, count, seed, classes):
        labels = {each.label for each in truth[row["video"]] if each.start_seconds <= row["time"] < each.end_seconds}
        filled += [row | {"label": label} for label in labels or [""]]
    table.write_text(format_table(filled, ["video", "time", "label", "behaviours", "drawn_over"]), encoding="utf-8")
    rows = replace(study, labels=classes, checks=read_checks(table, study.recordings, classes, DataSettings())).rows()
    return [[row["share"], row["low"], row["high"], sum(c["label"] == row["label"] for c in filled)] for row in rows]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("timelines", type=Path, help="the folder that `recordings.py --timelines` wrote")
    arguments.add_argument("--sets", nargs="+", default=["suturing", "ceiling"])
    arguments.add_argument("--draws", type=int, default=500)
    chosen = arguments.parse_args()
    logging.basicConfig(level=logging.WARNING)
    for name in chosen.sets:
        examples = examples_in(folder := chosen.data / "recordings" / name)
        truth = {example.video.name: example.intervals for example in examples}
        classes = sorted({label for example in examples for label in example.labels})
        study = read_study([chosen.timelines / f"{name}.csv"], None, make_call("summary", {"by": (), "videos": folder}))
        assert {recording.name for recording in study.recordings} == truth.keys()
        true = true_shares(study, truth, classes)
        for count in (100, 300):
            with tempfile.TemporaryDirectory() as scratch:
                seeds = range(count * chosen.draws, (count + 1) * chosen.draws)
                draws = [one_draw(study, truth, classes, count, seed, Path(scratch, "checks.csv")) for seed in seeds]
            share, low, high, hits = np.moveaxis(draws, -1, 0)  # each (draws, classes)
            exact, score = clopper_pearson(hits, count), wilson(hits, count)
            columns = [true[None], share, (low <= true) & (true <= high), high - low, exact[1] - exact[0]]
            columns += [score[1] - score[0], (score[0] <= true) & (true <= score[1]), (share < low) | (share > high)]
            means = 100 * np.array([column.mean(axis=0) for column in columns]).T
            print_header(f"`{name}`, {count} checks (%)", *HEADER, "Uncorrected outside")
            for label, row in [*zip(classes, means, strict=True), ("mean", means.mean(axis=0))]:
                print_row(label, *(f"{value:.1f}" for value in row))


if __name__ == "__main__":
    main()
