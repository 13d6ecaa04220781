"""How often `summary --contrast` finds a difference, when the model errs more in one treatment.

It reads the held-out timelines that `recordings.py --timelines DIR` and `poses.py --timelines DIR` write. In each draw
16 recordings are dealt at random into two treatments, as animals. True labels stand in for the person's checks.
"""

from collections import Counter
from pathlib import Path

import numpy as np
from common import parser, print_header, print_row

from actsure.analysis.summary.contrast import contrast_of
from actsure.analysis.summary.differences import Side, difference
from actsure.analysis.summary.draws import ALL, Answer, Checks
from actsure.analysis.summary.observation import Observation
from actsure.analysis.summary.study import Study
from actsure.core.bouts import Bouts
from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_dataset
from actsure.io.timelines.reading import read_timelines

SETS = {"suturing": "recordings/suturing", "rats": "poses/rats"}
MOST_ANIMALS, CHECKS = 16, 300


def recordings_of(data: Path, timelines: Path):
    """The commonest behaviour, and of each recording its length, its true bouts and those found."""
    found = {Path(each.video).name: each for each in read_timelines(timelines)}
    examples = [each for each in read_dataset([data], DataSettings()).examples if each.video.name in found]
    seconds = Counter()
    for interval in (interval for each in examples for interval in each.intervals):
        seconds[interval.label] += interval.end_seconds - interval.start_seconds
    [(label, _)], animals = seconds.most_common(1), []
    for each in examples:
        true = [(bout.start_seconds, bout.end_seconds) for bout in each.intervals if bout.label == label]
        timeline = found[each.video.name]
        answers = [(bout.start, bout.end) for bout in timeline if bout.label == label]
        animals.append((timeline.duration_seconds, np.reshape(true, (-1, 2)), np.reshape(answers, (-1, 2))))
    return label, animals


def without_some(spans, share, rng):
    """Each bout loses that share of its time, give or take half."""
    lost = share * rng.uniform(0.5, 1.5, len(spans)) * np.diff(spans)[:, 0]
    return spans - np.outer(lost, [0, 1])


def cut_as(spans, before, after):
    """Less the time that the true bouts lost."""
    lost = Bouts(np.column_stack([after[:, 1], before[:, 1]]))
    return Bouts([*lost.spans, *Bouts(spans).gaps(0, np.inf)]).gaps(0, np.inf)


def draw(label, animals, bias, effect, rng):
    """The p-values of the timelines alone, corrected, and of the checks alone."""
    recordings, truths = [], {}
    for number, place in enumerate(rng.permutation(len(animals))[:MOST_ANIMALS]):
        (seconds, true, found), is_treated = animals[place], number % 2
        if is_treated:
            found = without_some(cut_as(found, true, true := without_some(true, effect, rng)), bias, rng)
        about = {"treatment": "ab"[is_treated]}
        recordings.append(Observation(Path(str(number)), None, {label: Bouts(found)}, seconds, str(number), about))
        truths[recordings[-1]] = Bouts(true)
    lengths = np.array([each.seconds for each in recordings])
    answers, alone = [], {"a": {}, "b": {}}
    for each, count in zip(recordings, rng.multinomial(CHECKS, lengths / lengths.sum()), strict=True):
        times = np.sort(rng.uniform(0, each.seconds, count))
        seen = truths[each].under_way(times)
        answers += [
            Answer(each, t, {label} if y else set(), frozenset([label]), ALL) for t, y in zip(times, seen, strict=True)
        ]
        alone[each.about["treatment"]] |= {each: seen.mean()} if count else {}
    studies = (
        Study(recordings, [label], ("treatment",), None, own, recordings) for own in (None, Checks(answers, recordings))
    )
    p_values = [contrast_of(study, "treatment").rows()[0]["p_value"] for study in studies]
    return *p_values, difference(Side(alone["a"]), Side(alone["b"]), paired=False).p_value


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("timelines", type=Path)
    arguments.add_argument("--sets", nargs="+", default=[*SETS])
    arguments.add_argument("--draws", type=int, default=1000)
    chosen = arguments.parse_args()
    print_header("Set", "True loss", "The model misses", "Timelines alone", "Corrected", "Checks alone")
    for name in chosen.sets:
        label, animals = recordings_of(chosen.data / SETS[name], chosen.timelines / f"{name}.csv")
        for effect, bias in ((0, 0), (0, 0.4), (0.4, 0)):
            rng = np.random.default_rng(0)
            rates = (
                np.array([draw(label, animals, bias, effect, rng) for _ in range(chosen.draws)], float) < 0.05
            ).mean(0)
            errors = np.sqrt(rates * (1 - rates) / chosen.draws)
            cells = (f"{100 * rate:.1f} ± {100 * error:.1f}" for rate, error in zip(rates, errors, strict=True))
            print_row(f"`{name}`: {label}", f"{effect:.0%}", f"{bias:.0%}", *cells)


if __name__ == "__main__":
    main()
