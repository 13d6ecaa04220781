"""Whether `discover` leads to an action that training never saw, and whether `search --like` finds it in other groups.

Both were designed on the first half of each set's groups. Models learn from that half, and the other half is scored.
"""

import logging
import tempfile
from collections import Counter, defaultdict
from itertools import islice
from multiprocessing import Process
from pathlib import Path

import numpy as np
from common import ACTSURE, examples_in, parser, print_header, print_row, spread, timed
from poses import SETS, halves, unpacked
from recordings import hiding

import actsure
from actsure.analysis.search.likeness import likeness, vectors_of
from actsure.analysis.search.ranking import JOIN_SHARE, best_stretches, overlap_seconds
from actsure.analysis.search.reading import comparable, end_to_end, moment_seconds, moments_of_chunks
from actsure.core.settings.groups import Rates, TemporalOptions
from actsure.features.reader import FeatureReader
from actsure.io.tables.frame_rates import read_timing
from actsure.training.streams import streams_for

ACTIONS = {"suturing": 6, "ceiling": 4, "mice": 4}
FIRST_CLUSTERS, FIRST_RESULTS = 3, 10
QUERIES, SHORTEST_QUERY_SECONDS = 24, 0.5  # of each action


def seconds_of(label, example, start, end):
    bouts = [(each.start_seconds, each.end_seconds) for each in example.intervals if each.label == label]
    return overlap_seconds(np.reshape(bouts, (-1, 2)), start, end).sum()


def is_mostly(label, example, start, end):
    return seconds_of(label, example, start, end) > (end - start) / 2


def commonest(examples, count):
    seconds = Counter()
    for each in (interval for example in examples for interval in example.intervals):
        seconds[each.label] += each.end_seconds - each.start_seconds
    return [label for label, _ in seconds.most_common(count)]


def purities(rows, label, tests):
    """For each cluster in order, the share of its examples that are mostly the action."""
    by_video, hits = {str(each.video): each for each in tests}, defaultdict(list)
    for row in rows:
        hits[row["cluster"]].append(is_mostly(label, by_video[row["video"]], row["start"], row["end"]))
    return np.array([np.mean(own) for own in hits.values()])


def measure_discover(name, training, tests, labels, settings, seeds):
    videos, facts = [each.video for each in tests], SETS.get(name, {})
    catalogues, counts = [actsure.discover(videos, seed=seed, **facts) for seed in range(seeds)], np.zeros((3, seeds))
    for label in labels:
        model = actsure.train([hiding(each, label) for each in training], **settings, **facts)
        found = [purities(actsure.discover(videos, model=model, seed=seed), label, tests) for seed in range(seeds)]
        plain = [purities(rows, label, tests) for rows in catalogues]
        best = np.array(
            [
                [own[:first].max() for own in runs]
                for runs, first in ((found, FIRST_CLUSTERS), (plain, FIRST_CLUSTERS), (plain, None))
            ]
        )
        counts += best > 0.5
        print_row(f"`{name}`: {label}", *(", ".join(f"{100 * share:.0f}" for share in own) for own in best))
    print_row(f"`{name}`: over half, of {len(labels)}", *(", ".join(f"{n:.0f}" for n in own) for own in counts))


def measure_search(name, examples, tests, labels):
    """The example is among the recordings, so one reading and one embedding serve every query."""
    reader = FeatureReader(streams_for(examples, TemporalOptions()), TemporalOptions())
    keep, seconds = comparable(reader), moment_seconds(reader)
    tracks = [*reader.map_recordings(lambda _, chunks: moments_of_chunks(chunks, keep, seconds), examples)]
    (track, spans), vectors = end_to_end(tracks), vectors_of([each.rows for each in tracks])
    groups, rng, means = np.array([each.group for each in examples]), np.random.default_rng(0), []
    for label in labels:
        bouts = [
            (number, bout.start_seconds, bout.end_seconds)
            for number, example in enumerate(examples)
            for bout in example.intervals
            if example in tests
            and bout.label == label
            and bout.end_seconds - bout.start_seconds >= SHORTEST_QUERY_SECONDS
        ]
        own_seconds = np.array([seconds_of(label, each, 0, np.inf) for each in examples])
        trials = []
        for number, start, end in (bouts[k] for k in rng.permutation(len(bouts))[:QUERIES]):
            example, others = overlap_seconds(spans, start, end) * (track == number), groups != groups[number]
            trials.append([])
            for scores, share in (
                likeness(vectors, track, spans, example),
                (vectors @ (example @ vectors), JOIN_SHARE),
            ):
                found = islice(best_stretches(scores, track, spans, ~others[track], join_share=share), FIRST_RESULTS)
                right = [is_mostly(label, examples[track[a]], spans[a, 0], spans[b, 1]) for a, b, _ in found]
                trials[-1].append(np.mean(right))
            trials[-1].append(own_seconds[others].sum() / np.diff(spans[others[track]]).sum())
        means.append(np.mean(trials, axis=0))
        print_row(f"`{name}`: {label}", *map(spread, np.transpose(trials)))
    print_row(f"`{name}`: mean of {len(labels)}", *map(spread, np.transpose(means)))


def measure_cost(name, examples, settings, lengths_in_hours, scratch):
    """The whole command, on copies of the files. The features of video are stored by then, under its content."""
    settings = settings | SETS.get(name, {}) | {"out": scratch / "model"}
    training = Process(target=actsure.train, args=[examples], kwargs=settings)  # or its memory would count below
    training.start()
    training.join()
    lengths = [read_timing(each.video, Rates(frame_rate=each.frame_rate)).duration_seconds for each in examples]
    for hours in lengths_in_hours:
        (folder := scratch / f"{name}-{hours}").mkdir()
        for copy in range(copies := round(3600 * hours / sum(lengths))):
            for each in examples:
                (folder / f"{copy}-{each.video.name}").write_bytes(each.video.read_bytes())
        seconds, gigabytes, _ = timed([*ACTSURE, "discover", folder, "--model", scratch / "model"])
        print_row(f"`{name}`, {copies * sum(lengths) / 3600:.1f} hours", f"{seconds:.0f}", f"{gigabytes:.2f}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=["discover", "search", "cost"])
    arguments.add_argument("--sets", nargs="+", default=[*ACTIONS])
    arguments.add_argument("--seeds", type=int, default=2, help="of discover's clustering")
    arguments.add_argument("--hours", nargs="+", type=float, default=[2.5, 10], help="of footage, for the cost")
    arguments.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings of training")
    chosen = arguments.parse_args()
    settings = dict(pair.split("=") for pair in chosen.set)
    logging.basicConfig(level=logging.ERROR, format="%(message)s")
    headers = {
        "discover": ("Hidden action", "The first three", "With no model: the three largest", "With no model: any"),
        "search": ("Action", "Right, of the first ten", "By the example's mean alone", "Chance"),
        "cost": ("", "Seconds", "GB"),
    }
    print_header(*headers[chosen.part])
    for name in chosen.sets:
        with tempfile.TemporaryDirectory() as scratch:
            if name in SETS:
                examples = unpacked(chosen.data, name, Path(scratch))
                _, second = halves(examples)
            else:
                examples = examples_in(chosen.data / "recordings" / name)
                second = (groups := sorted({each.group for each in examples}))[len(groups) // 2 :]
            training, tests = ([e for e in examples if (e.group in second) == held] for held in (False, True))
            labels = commonest(examples, ACTIONS[name])
            if chosen.part == "discover":
                measure_discover(name, training, tests, labels, settings, chosen.seeds)
            elif chosen.part == "search":
                measure_search(name, examples, tests, labels)
            else:
                measure_cost(name, training, settings, chosen.hours, Path(scratch))


if __name__ == "__main__":
    main()
