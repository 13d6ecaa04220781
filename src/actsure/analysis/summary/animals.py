"""Which recordings are of one animal. Those that are held out together may be of several."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence

from actsure.analysis.summary.observation import Observation
from actsure.core.names import fold, keyword
from actsure.io.groups import is_trackers
from actsure.io.tables.columns import subject_columns

Animals = Mapping[Hashable, Sequence[Observation]]  # each with its recordings
_Names = dict[Observation, str]

_PLACE = re.compile(
    r"(?:(?:(?:arena|box|cage|chamber|dish|region|rig|roi|tank|well)(?:[ _-]?(?:\d+|[a-h]\d*))?"
    r"|top|bottom|upper|lower|left|right|middle|cent(?:re|er))[ _-]?)+"
)


class Identities:
    """An animal is its `group`; else its name, where that recurs; else one subject of one recording.

    `doubtful` has the recordings of each name that recurs, and could be an arena's as well as an animal's.
    """

    def __init__(self, recordings: Sequence[Observation], treatments: Collection[str] = ()) -> None:
        """`treatments` are columns of `about` that name no animal, whatever they are called."""
        self._recordings, self._subjects = recordings, Counter(each.name for each in recordings)
        names, doubts = self._sorted_out(self._subject_names())
        unnamed = [each for each in recordings if each not in names]
        stated = _stated_names(unnamed, treatments)
        everywhere = self._in_every_recording(stated)
        names |= {each: name for each, name in stated.items() if name not in everywhere}
        doubts = {each: name for each, name in doubts.items() if each not in stated}
        doubts |= {each: name for each, name in stated.items() if name in everywhere}
        self.doubtful = _ungrouped_repeats(doubts)
        self.rests_on_names = bool(_ungrouped_repeats(names))
        self._animals = _groups(recordings)
        # An animal's group may be given in only one of its rows.
        groups = {names[each]: group for each, group in self._animals.items() if each in names}
        self._animals = {each: groups.get(name, name) for each, name in names.items()} | self._animals

    def by(self, value_of: Callable[[Observation], str | None]) -> dict[str, Animals]:
        """The animals under each value. A recording with none is left out."""
        found: dict[str, dict[Hashable, list[Observation]]] = defaultdict(lambda: defaultdict(list))
        for each in self._recordings:
            if value := value_of(each):
                found[value][self._animals.get(each, each)].append(each)
        return {value: dict(own) for value, own in found.items()}

    def _subject_names(self) -> _Names:
        names = {each: name for each in self._recordings if (name := each.subject or each.about.get("subject"))}
        return {
            each: name for each, name in names.items() if not is_trackers(name, each.video, self._subjects[each.name])
        }

    def _sorted_out(self, written: _Names) -> tuple[_Names, _Names]:
        """Those that are animals', and those in doubt. One in every recording is an arena's, or an observer's."""
        names = {each: fold(name) for each, name in written.items()}
        counts, half = Counter(names.values()), len({each.name for each in names}) / 2
        doubted = {
            name
            for each, name in names.items()
            if _PLACE.fullmatch(keyword(written[each])) or (counts[name] > half and self._subjects[each.name] > 1)
        }
        everywhere = self._in_every_recording(names)
        left = {each: name for each, name in names.items() if name not in everywhere}
        return (
            {each: name for each, name in left.items() if name not in doubted},
            {each: name for each, name in left.items() if name in doubted},
        )

    @staticmethod
    def _in_every_recording(names: _Names) -> set[str]:
        counts, recordings = Counter(names.values()), len({each.name for each in names})
        return {name for name, count in counts.items() if count >= recordings}


def _stated_names(recordings: Sequence[Observation], treatments: Collection[str]) -> _Names:
    """From a column of `about` such as mouse, which says who was in an arena. It may also hold a strain."""
    headings = {column: None for each in recordings for column in each.about if column not in ("subject", *treatments)}
    found = []
    for column in subject_columns([*headings]):
        names = {each: fold(name) for each in recordings if (name := each.about.get(column))}
        names = {each: name for each, name in names.items() if name != fold(each.subject or "")}
        tells_apart = len({(each.name, name) for each, name in names.items()}) == len(names)
        found += [names] if tells_apart and len({*names.values()}) > 1 else []
    return max(found, key=lambda names: len({*names.values()}), default={})


def _ungrouped_repeats(names: _Names) -> list[list[Observation]]:
    sharing = defaultdict(list)
    for each, name in names.items():
        sharing[name].append(each)
    return [own for own in sharing.values() if len(own) > 1 and not all(each.group for each in own)]


def _groups(recordings: Sequence[Observation]) -> dict[Observation, Hashable]:
    """A group of a whole picture that is named after a video, or after one subject, still holds several animals."""
    groups = {each: fold(each.group) for each in recordings if each.group}
    written = {fold(name) for each in recordings for name in (each.subject, each.name) if name}
    sizes = Counter((each.name, group) for each, group in groups.items())
    several = {group for (_, group), size in sizes.items() if size > 1} & written
    subjects = {each: fold(each.subject or "") for each in groups}
    return {
        each: (group, subjects[each]) if group in several and subjects[each] != group else group
        for each, group in groups.items()
    }
