"""Which recordings are of one animal. Those that are held out together may be of several."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property

from actsure.analysis.summary.observation import Observation
from actsure.core.names import fold, squeezed
from actsure.io.groups import is_trackers
from actsure.io.tables.columns import subject_columns

Animals = Mapping[Hashable, Sequence[Observation]]  # each with its recordings

_PLACE = re.compile(
    r"(?:(?:arena|box|cage|chamber|dish|region|rig|roi|tank|well)(?:\d+|[a-z]\d*)?"
    r"|top|bottom|upper|lower|left|right|middle|cent(?:re|er))+"
)


class Identities:
    """An animal is its `group`; else its name, where that recurs; else one subject of one recording."""

    def __init__(self, recordings: Sequence[Observation]) -> None:
        self._recordings = recordings
        self._subjects = Counter(each.name for each in recordings)  # how many each recording has
        self._written = {fold(name) for each in recordings for name in (each.subject, each.name) if name}
        self._named: dict[str, list[Observation]] = defaultdict(list)
        for each in recordings:
            if name := self._name(each):
                self._named[fold(name)].append(each)
        count = len({each.name for own in self._named.values() for each in own})
        # A name in every recording is an arena's, or an observer's.
        self._named = {name: own for name, own in self._named.items() if len({each.name for each in own}) < count}
        self._half = count / 2

    @cached_property
    def doubtful(self) -> dict[str, list[Observation]]:
        """Names that recur, and could be an arena's as well as an animal's; each with its recordings."""
        ungrouped = {name: own for name, own in self._named.items() if not all(each.group for each in own)}
        return {
            name: own
            for name, own in ungrouped.items()
            if len(own) > 1
            and (_PLACE.fullmatch(squeezed(name)) or (len(own) > self._half and self._subjects[own[0].name] > 1))
        }

    @property
    def rests_on_names(self) -> bool:
        return any(len(own) > 1 and not all(each.group for each in own) for own in self._by_name.values())

    def by(self, value_of: Callable[[Observation], str | None]) -> dict[str, Animals]:
        """The animals under each value. A recording with none is left out."""
        found: dict[str, dict[Hashable, list[Observation]]] = defaultdict(lambda: defaultdict(list))
        for each in self._recordings:
            if value := value_of(each):
                found[value][self._animal(each)].append(each)
        return {value: dict(own) for value, own in found.items()}

    @cached_property
    def _by_name(self) -> dict[str, list[Observation]]:
        return {name: own for name, own in self._named.items() if name not in self.doubtful}

    def _animal(self, recording: Observation) -> Hashable:
        group, subject = fold(recording.group or ""), fold(recording.subject or "")
        if group:  # one that is named after the video, or after one of its subjects, still holds several animals
            return (group, subject) if group in self._written and subject not in ("", group) else group
        name = fold(self._name(recording) or "")
        if name in self._by_name:  # its group may be given in only one of its rows
            grouped = next((each for each in self._by_name[name] if each.group), None)
            return self._animal(grouped) if grouped else name
        return recording

    def _name(self, recording: Observation) -> str | None:
        """A column of `about` such as mouse says who was in an arena."""
        if columns := subject_columns([column for column in recording.about if column != "subject"]):
            return recording.about[columns[0]]
        name = recording.subject or recording.about.get("subject")
        return None if name and is_trackers(name, recording.video, self._subjects[recording.name]) else name
