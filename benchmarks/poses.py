"""Timelines from real poses, leaving groups out, with default settings; beside boosted trees and the commonest class.

The streams were designed on the first half of each set's groups, so the second half is also shown apart.
"""

import logging
import lzma
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import parser, print_header
from recordings import HEADER, RATES, commonest, report
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation
from sklearn.ensemble import HistGradientBoostingClassifier

import actsure
from actsure.core.results import Segment, Timeline
from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_examples
from actsure.io.poses import read_poses
from actsure.io.timelines.formats import write_timelines
from actsure.metrics.segments import runs
from actsure.streams.pose_tracks import interpolated, length

# The rats' time with no annotation was not scored.
SETS = {"mice": {"frame_rate": 20}, "rats": {"frame_rate": 30, "unannotated": "unlabelled"}}
FOLDS = {"mice": 5, "rats": 4}
TREE_ROWS_A_SECOND = {"mice": 10, "rats": 5}


def unpacked(data: Path, name: str, scratch: Path):
    (folder := scratch / name).mkdir()
    for file in (data / "poses" / name).glob("*.xz"):
        (folder / file.stem).write_bytes(lzma.decompress(file.read_bytes()))
    return read_examples(shutil.copy(data / "poses" / name / "labels.csv", folder), DataSettings(**SETS[name]))


def as_scored(example):
    """Every moment of the rats' scored time has a label."""
    spans = tuple((each.start_seconds, each.end_seconds) for each in example.intervals)
    return example if example.is_all_scored else replace(example, scored=spans)


def halves(examples):
    groups = sorted({each.group for each in examples}, key=int)
    return groups[: (len(groups) + 1) // 2], groups[(len(groups) + 1) // 2 :]


def by_hand(example, rows_a_second):
    """After SimBA: distances, speeds and what is missing, with their rolling means and deviations."""
    raw = read_poses(example.video).points
    points, rate = np.nan_to_num(interpolated(raw)), example.frame_rate
    first, second = np.triu_indices(points.shape[2], 1)
    distances, velocities = length(points[:, :, first] - points[:, :, second]), np.gradient(points, axis=0)
    body = velocities.mean(axis=2, keepdims=True)
    speeds = [length(velocities), length(velocities - body), length(body), np.abs(np.gradient(distances, axis=0))]
    own = np.dstack([distances, points[..., 2:].reshape(*points.shape[:2], -1), *map(np.sqrt, speeds)])
    own = np.dstack([own, np.isnan(raw[..., 0])])
    columns = [own[:, 0]]
    if points.shape[1] > 1:
        between = np.log1p(length(points[:, 0, :, None] - points[:, 1, None]))
        between = np.hstack(
            [pick(between, between.swapaxes(1, 2)).reshape(len(own), -1) for pick in (np.fmin, np.fmax)]
        )
        columns = [own.min(axis=1), own.max(axis=1), between, np.gradient(between, axis=0)]
    rows = uniform_filter1d(np.hstack(columns), size := round(rate / rows_a_second), axis=0)[size // 2 :: size]
    rolling = []
    for seconds in (0.5, 2, 6):
        mean, square = (uniform_filter1d(x, round(seconds * rows_a_second) | 1, axis=0) for x in (rows, rows**2))
        rolling += [mean, np.sqrt((square - mean**2).clip(min=0))]
    return np.hstack([rows, *rolling])


def trees(training, tests, rows_a_second):
    def labels(example, count):
        seconds = (np.arange(count) + 0.5) / rows_a_second
        found = np.where(example.scored_at(seconds), "", "?").astype(object)
        for each in example.intervals:
            found[(each.start_seconds <= seconds) & (seconds < each.end_seconds)] = each.label
        return found

    rows = [by_hand(each, rows_a_second) for each in training]
    x, y = np.vstack(rows), np.concatenate([labels(each, len(own)) for each, own in zip(training, rows, strict=True)])
    kept = np.flatnonzero(y != "?")[::3]  # neighbouring rows are nearly the same
    model = HistGradientBoostingClassifier(max_features=0.2, max_bins=63, early_stopping=False, random_state=0)
    model.fit(x[kept], y[kept])
    for example in tests:
        found = model.predict(by_hand(example, rows_a_second))
        bouts = [
            (a / rows_a_second, b / rows_a_second, found[a]) for a, b in runs(np.unique(found, return_inverse=True)[1])
        ]
        yield Timeline(
            "", len(found) / rows_a_second, tuple(Segment("", *each, False, 1, 0) for each in bouts if each[2])
        )


def turned(points, rng):
    angle = rng.uniform(0, 2 * np.pi)
    return points @ Rotation.from_euler("z", angle).as_matrix()[: points.shape[3], : points.shape[3]]


def swapped(points, rng):
    """The identities change places about once in ten seconds."""
    is_swapped = np.cumsum(rng.random(len(points)) < 1 / 300) % 2 == 1
    return np.where(is_swapped[:, None, None, None], points[:, ::-1], points)


def dropped_for_a_while(points, rng):
    is_dropped = rng.random((len(points) // 30 + 1, *points.shape[1:3], 1)) < 0.2
    return np.where(is_dropped.repeat(30, axis=0)[: len(points)], np.nan, points)


COPIES = {
    "rotated": turned,
    "mirrored": lambda points, _: points * [-1, 1, 1][: points.shape[3]],
    "scaled by 2": lambda points, _: 2 * points,
    "identities swapped now and then": swapped,
    "a fifth of the points dropped": lambda points, rng: np.where(
        rng.random((*points.shape[:3], 1)) < 0.2, np.nan, points
    ),
    "the same, for 30 frames at a time": dropped_for_a_while,
}


def write_poses(path, poses):
    """In DeepLabCut's layout."""
    is_flat = poses.points.shape[3] == 2
    values = np.concatenate([poses.points, poses.likelihoods[..., None]], axis=3) if is_flat else poses.points
    columns = [
        ("copy", individual, point, coordinate)
        for individual in poses.individuals
        for point in poses.names
        for coordinate in ("x", "y", "likelihood" if is_flat else "z")
    ]
    rows = zip(("scorer", "individuals", "bodyparts", "coords"), *columns, strict=True)
    table = np.column_stack([np.arange(len(values)), values.reshape(len(values), -1)])
    np.savetxt(path, table, "%.7g", ",", header="\n".join(map(",".join, rows)), comments="")
    return path


def copy_of(example, change, folder):
    poses = read_poses(example.video)
    changed = replace(poses, points=change(poses.points, np.random.default_rng(0)))
    if change is swapped:  # a point takes its likelihood along
        changed = replace(changed, likelihoods=swapped(poses.likelihoods[..., None], np.random.default_rng(0))[..., 0])
    return replace(example, video=write_poses(folder / example.video.name, changed))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=[*SETS])
    arguments.add_argument("--design", action="store_true", help="use only the groups that design may look at")
    arguments.add_argument("--other", action="store_true", help="hold out only the other half, in half as many folds")
    arguments.add_argument("--copies", action="store_true", help="also answer for changed copies of the other half")
    arguments.add_argument("--no-trees", action="store_true")
    arguments.add_argument("--timelines", type=Path, metavar="DIR", help="also write the held-out timelines there")
    arguments.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    chosen = arguments.parse_args()
    logging.basicConfig(level=logging.ERROR, format="%(message)s")
    print_header("", *HEADER)
    for name in chosen.sets:
        with tempfile.TemporaryDirectory() as scratch:
            measure(name, unpacked(chosen.data, name, Path(scratch)), chosen, Path(scratch))


def measure(name, examples, chosen, scratch):
    first, second = halves(examples)
    groups, classes = first if chosen.design else first + second, sorted({x for each in examples for x in each.labels})
    found = {way: {} for way in ("actsure", "boosted trees", *(COPIES if chosen.copies else ()))}
    scored, folds = (second, FOLDS[name] // 2) if chosen.other else (groups, FOLDS[name])
    for held in filter(None, (scored[fold::folds] for fold in range(folds))):
        tests = [each for each in examples if each.group in held]
        training = [each for each in examples if each.group in groups and each.group not in held]
        model = actsure.train(training, **dict(pair.split("=") for pair in chosen.set))
        answers = {"actsure": zip(tests, model.timeline_many(tests), strict=True)}
        if not chosen.no_trees:
            answers["boosted trees"] = zip(tests, trees(training, tests, TREE_ROWS_A_SECOND[name]), strict=True)
        copied = [each for each in tests if chosen.design or each.group in second]
        for way in COPIES if chosen.copies else ():
            answers[way] = [(each, model.timeline(copy_of(each, COPIES[way], scratch))) for each in copied]
        for way, pairs in answers.items():
            for (
                example,
                timeline,
            ) in pairs:  # time in which no animal is seen counts as missed, as it does for the trees
                found[way].setdefault(example.group, []).append((as_scored(example), replace(timeline, unseen=())))
    found["the commonest class"] = commonest(examples, found["actsure"])
    for part, own in {"all": groups, **({} if chosen.design else {"design": first, "other": second})}.items():
        for way, pairs in found.items():
            if pairs.keys() >= {*own}:
                report(f"`{name}`, {part}: {way}", {group: pairs[group] for group in own}, classes, RATES)
    if chosen.timelines:
        timelines = [timeline for pairs in found["actsure"].values() for _, timeline in pairs]
        write_timelines(timelines, chosen.timelines / f"{name}.csv")


if __name__ == "__main__":
    main()
