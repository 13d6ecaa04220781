"""How many of a search's first five results are of the right class, leaving out the example's own group.

The features were chosen on the first quarter of workouts' groups, and on the first half of suturing's.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import islice

import numpy as np
from common import examples_in, folds_of, parser, print_header, print_row, spread

from actsure.analysis.search.likeness import likeness, vectors_of
from actsure.analysis.search.ranking import best_stretches, overlap_seconds
from actsure.analysis.search.reading import (
    backbone_of,
    comparable,
    end_to_end,
    moments_of,
    moments_of_chunks,
    reader_of,
)
from actsure.analysis.search.videos import search_by_words
from actsure.core.settings.groups import SearchSettings
from actsure.features.choice import build_extractor
from actsure.features.series import join
from actsure.streams.extractors import STREAMS

FIRST = 5
SAMPLED_BOUTS = 5  # of each recording, where X-CLIP is compared


def report(name, trials):
    """Each trial is a group, whether each result was right, and the share of right ones among all that was searched."""
    by_group = defaultdict(list)
    for group, right, chance in trials:
        by_group[group].append((sum(right) / FIRST, chance))
    found, chance = np.array([np.mean(own, axis=0) for own in by_group.values()]).T
    print_row(name, len(trials), spread(found), f"{100 * chance.mean():.1f}")


def first_peaks(scores, track, spans, excluded):
    """The middle moment of each of the first results."""
    return [(a + b) // 2 for a, b, _ in islice(best_stretches(scores, track, spans, excluded), FIRST)]


def clips(folder, quarters):
    folds = [held for _, held in folds_of(examples_in(folder), 4, 0)][:quarters]
    examples = [example for fold in folds for example in fold]
    reader = reader_of([backbone_of(SearchSettings(), for_clips=True)], SearchSettings())
    tracks = [moments_of(features, comparable(reader)) for features in reader.read_whole(examples)]
    track, spans = end_to_end(tracks)
    labels, groups = np.array([e.labels[0] for e in examples])[track], np.array([e.group for e in examples])[track]
    trials = []
    for example, own in [*zip(examples, tracks, strict=True)][len(folds[0]) :]:
        numbers, times = end_to_end([*tracks, own])  # as an example from elsewhere is
        vectors, seconds = (
            vectors_of([each.rows for each in (*tracks, own)]),
            np.diff(times)[:, 0] * (numbers == len(tracks)),
        )
        scores = likeness(vectors, numbers, times, seconds).scores[: len(track)]
        right, is_own = labels == example.labels[0], groups == example.group
        trials.append((example.group, right[first_peaks(scores, track, spans, is_own)], right[~is_own].mean()))
    report(f"`--like`, among {len(examples)} clips of `workouts`", trials)
    unseen, trials = {str(e.video): e.labels[0] for e in examples[len(folds[0]) :]}, []
    for label in sorted({*unseen.values()}):
        right = [
            unseen[match.video] == label
            for match in search_by_words([*unseen], label, SearchSettings(top=FIRST)).matches
        ]
        trials.append((label, right, np.mean([other == label for other in unseen.values()])))
    report(f"`--text` with each class's name, among {len(unseen)} of them", trials)


def bouts_of(examples, track, spans):
    """Each moment's label, and the bouts of the later half of the groups as (group, label, seconds of each moment)."""
    labels, bouts, groups = np.full(len(track), "", object), [], sorted({example.group for example in examples})
    for number, example in enumerate(examples):
        for bout in example.intervals:
            seconds = overlap_seconds(spans, bout.start_seconds, bout.end_seconds) * (track == number)
            labels[seconds > np.diff(spans)[:, 0] / 2] = bout.label
            if example.group in groups[len(groups) // 2 :] and seconds.any():
                bouts.append((example.group, bout.label, seconds))
    return labels, bouts


def search_tracks(name, examples, tracks):
    """The example is among the tracks, so one embedding serves every query."""
    (track, spans), vectors = end_to_end(tracks), vectors_of([each.rows for each in tracks])
    labels, bouts = bouts_of(examples, track, spans)
    groups, trials = np.array([example.group for example in examples])[track], []
    for group, label, seconds in bouts:
        peaks = first_peaks(likeness(vectors, track, spans, seconds).scores, track, spans, groups == group)
        trials.append((group, labels[peaks] == label, np.mean(labels[groups != group] == label)))
    report(name, trials)


def compare_with_xclip(examples):
    """On the same sample for both: the two seconds at the middle of a few bouts."""
    reader = reader_of([build_extractor(name, SearchSettings()) for name in STREAMS], SearchSettings())
    tracks = list(reader.map_recordings(lambda _, chunks: moments_of_chunks(chunks, comparable(reader)), examples))
    reader, rng = (
        reader_of([backbone_of(SearchSettings(), for_clips=False)], SearchSettings()),
        np.random.default_rng(0),
    )
    looks, motions = [], []
    for example, track in zip(examples, tracks, strict=True):
        middles = [(bout.start_seconds + bout.end_seconds) / 2 for bout in example.intervals]
        seconds = np.unique(np.round(rng.choice(middles, SAMPLED_BOUTS, replace=False)).astype(int).clip(min=1))
        looks.append(moments_of(join(reader.read_moments(example, seconds)), comparable(reader)))
        rows = {name: (x[seconds - 1] + x[seconds.clip(max=len(x) - 1)]) / 2 for name, x in track.rows.items()}
        motions.append(replace(looks[-1], rows=rows))
    count = sum(len(each.spans) for each in looks)
    search_tracks(f"among {count} sampled moments of `suturing`: the streams", examples, motions)
    search_tracks("the same with X-CLIP", examples, looks)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--quarters", type=int, default=4, choices=[2, 3, 4], help="how much of workouts to search")
    arguments.add_argument("--xclip", action="store_true", help="also compare X-CLIP with the streams on suturing")
    chosen = arguments.parse_args()
    print_header("Search", "Queries", "Right, of the first five", "Chance")
    clips(chosen.data / "clips/workouts", chosen.quarters)
    if chosen.xclip:
        compare_with_xclip(examples_in(chosen.data / "recordings/suturing"))


if __name__ == "__main__":
    main()
