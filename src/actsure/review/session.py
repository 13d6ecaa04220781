"""A review in progress: the queue, and the decisions, each of which reaches the disk before it counts."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import count as counter
from itertools import islice
from pathlib import Path

from actsure.core.names import fold, keyword, tidy
from actsure.io.conventions import UNKNOWN
from actsure.model.model import Exemplars
from actsure.report.footage.pictures import has_pictures
from actsure.review.behaviours import refuse_doubtful, usable_name
from actsure.review.decisions import Decision
from actsure.review.history import Edits, StaleError
from actsure.review.items import Item, Ranking
from actsure.review.live_file import LiveFile

_NEAREST, _SIMILAR, _LAST_KEY = 3, 8, 9


Done = tuple[str | None, str]  # the edit's id, and a phrase that follows "Saved" or "Undone:"


class _Skips:
    """Each is an item and its turn. They are undone as decisions are, and are not stored."""

    def __init__(self) -> None:
        self._rows: list[tuple[int, int]] = []

    def get(self) -> list[tuple[int, int]]:
        return self._rows

    def update(self, change: Callable[[list[tuple[int, int]]], list[tuple[int, int]]]) -> None:
        self._rows = change(self._rows)


class Session:
    def __init__(
        self,
        items: Sequence[Item],
        exemplars: Exemplars,
        classes: Sequence[str],
        store: LiveFile[list[Decision]],
        frame_rate: float | None = None,  # of videos that state none
    ) -> None:
        self.items, self.exemplars, self.table, self.frame_rate = items, exemplars, store.path, frame_rate
        self._ranking, self._classes = Ranking(items, exemplars.vectors), classes
        self.edits, self._store, self._skips, self._turns = Edits(), store, _Skips(), counter()
        self._keys: dict[str, int] = {}  # of the classes that were added
        numbers = {item.video.resolve(): index for index, item in enumerate(items)}
        self._item_of: Callable[[Path], int | None] = cache(lambda video: numbers.get(video.resolve()))

    def state(self, key: str | None = None) -> dict[str, object]:
        """With the first undecided item, or with the decision that has this key."""
        decided = self._decided()
        if key:
            item: dict[str, object] | None = self._describe_decision(self._find(key))
        else:
            turns = dict(self._skips.get())
            waiting = (index for index in self._ranking.order if index not in decided)
            current = min(waiting, key=lambda index: turns.get(index, -1), default=None)
            item = None if current is None else self._describe(current, decided)
        classes = [*self._classes, *self._new_classes()]
        return {"decided": len(decided), "total": len(self.items), "classes": classes, "item": item}

    def listing(self, words: str, count: int) -> dict[str, object]:
        """The newest decisions whose path and labels hold each of the words."""
        wanted = tidy(words).casefold().split()
        texts = ((each, tidy(f"{each.video} {_labels(each)}").casefold()) for each in reversed(self._made()))
        found = [each for each, text in texts if all(word in text for word in wanted)]
        rows = [
            {"key": _key(each), "name": _name(each.video), "span": each.span, "labels": each.labels}
            | {"answer": None if (index := self._item_of(each.video)) is None else self.items[index].labels}
            for each in found[:count]
        ]
        return {"found": len(found), "decisions": rows}

    def decide(self, indices: Sequence[int], labels: Sequence[str], *, confirmed: bool = False) -> Done:
        """Unless `confirmed`, a new name that was probably not meant as a class raises ConflictError."""
        if taken := self._decided().intersection(indices):
            raise StaleError(_name(self.items[min(taken)].video))
        chosen = self._spelt(labels, confirmed)
        new = [Decision(self.items[index].video, None, chosen) for index in dict.fromkeys(indices)]
        others = f" and {len(new) - 1} more" if len(new) > 1 else ""
        return self._save(new, lambda made: made + new), f"{_title(new[0])}{others} as {_labels(new[0])}"

    def change(self, key: str, labels: Sequence[str] | None, *, confirmed: bool = False) -> Done:
        """Gives one decision other labels, or with None removes it. Its times stay as they are."""
        old = self._find(key)
        if labels is None:
            edit = self._save([old], lambda made: [each for each in made if each != old])
            return edit, f"the removal of {_title(old)} as {_labels(old)}"
        new = replace(old, labels=self._spelt(labels, confirmed))
        edit = self._save([old], lambda made: [*dict.fromkeys(new if each == old else each for each in made)])
        return edit, f"the change of {_title(old)} from {_labels(old)} to {_labels(new)}"

    def skip(self, index: int) -> Done:
        edit = self.edits.save({self._skips: lambda skips: [*skips, (index, next(self._turns))]})
        return edit, f"the skip of {_name(self.items[index].video)}"

    def _save(self, about: Sequence[Decision], change: Callable[[list[Decision]], list[Decision]]) -> str | None:
        """It cannot be undone or redone once one of its clips has been decided otherwise."""
        items = {self._item_of(each.video) for each in about} - {None}
        return self.edits.save(
            {self._store: change}, lambda: {each for each in self._store.get() if self._item_of(each.video) in items}
        )

    def _made(self) -> list[Decision]:
        return [each for each in self._store.get() if not each.only_lists]

    def _decided(self) -> set[int]:
        return {index for each in self._made() if (index := self._item_of(each.video)) is not None}

    def _find(self, key: str) -> Decision:
        if found := next((each for each in self._store.get() if _key(each) == key), None):
            return found
        raise StaleError("That decision")

    def _spelt(self, labels: Sequence[str], confirmed: bool) -> tuple[str, ...]:
        """A name that differs from a class's only in case or spacing means that class."""
        known = {fold(name): name for name in (*self._new_classes(), *self._classes)}
        names = [usable_name(label) for label in labels if keyword(tidy(label)) != UNKNOWN]  # as a table reads it
        for name in names:
            if fold(name) not in known and not confirmed:
                refuse_doubtful(name, known.values())
            known.setdefault(fold(name), name)
        return tuple(dict.fromkeys(known[fold(name)] for name in names))

    def _new_classes(self) -> list[str]:
        """In the order of their first use."""
        used = dict.fromkeys(label for each in self._store.get() for label in each.labels)
        return [label for label in used if label not in self._classes]

    def _new_keys(self, first: int) -> dict[str, int]:
        """An added class keeps its digit for as long as a decision has it. Those that find none free have no key."""
        new = self._new_classes()
        kept = {label: key for label, key in self._keys.items() if label in new}
        free = (key for key in range(first, _LAST_KEY + 1) if key not in kept.values())
        self._keys = kept | dict(zip((label for label in new if label not in kept), free, strict=False))
        return self._keys

    def _describe(self, index: int, decided: set[int]) -> dict[str, object]:
        item = self.items[index]
        similar = islice((i for i in self._ranking.similar_unknown(index) if i not in decided), _SIMILAR)
        nearest = {i: self.exemplars.clips[i] for i in self._ranking.nearest_training(index, _NEAREST)}
        top = [(key, candidate.label, candidate.probability) for key, candidate in enumerate(item.top, 1)]
        new = sorted((key, label, None) for label, key in self._new_keys(len(top) + 1).items())
        return self._brief(index) | {
            "span": None,
            "labels": item.labels,
            "missing": None if item.video.exists() else str(item.video),
            "top": [*top, *new],
            "similar": [self._brief(i) for i in similar],
            "nearest": [
                {"name": Path(clip.video).name, "label": clip.label, "still": _still(Path(clip.video), f"training/{i}")}
                for i, clip in nearest.items()
            ],
        }

    def _describe_decision(self, decision: Decision) -> dict[str, object]:
        shown: dict[str, object] = {"id": None, "name": _name(decision.video), "still": None, "missing": None}
        shown |= {"labels": [], "top": [], "nearest": []}
        if (index := self._item_of(decision.video)) is not None:
            shown = self._describe(index, set())
        made = {"key": _key(decision), "labels": decision.labels}
        return shown | {"span": decision.span, "similar": [], "decision": made}

    def _brief(self, index: int) -> dict[str, object]:
        video = self.items[index].video
        return {"id": index, "name": _name(video), "still": _still(video, f"still/{index}")}


def _still(video: Path, address: str) -> str | None:
    return address if video.is_file() and has_pictures(video) else None


def _key(decision: Decision) -> str:
    """Changes with any of its values, so a page cannot change what it has not seen, and no request names a file."""
    return hashlib.sha256(ascii(decision).encode()).hexdigest()[:24]


def _name(video: Path) -> str:
    return f"{video.parent.name}/{video.name}"


def _title(shown: Decision) -> str:
    return _name(shown.video) + (f" ({shown.span[0]:.1f} to {shown.span[1]:.1f} s)" if shown.span else "")


def _labels(decision: Decision) -> str:
    return ", ".join(decision.labels) or "none of these"
