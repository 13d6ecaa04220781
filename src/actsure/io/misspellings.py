"""A label that is spelt almost like a known class would be scored as an unknown action."""

from collections.abc import Collection, Iterable

from actsure.core.errors import ActsureError
from actsure.core.names import fold
from actsure.core.recording import Recording


def refuse_misspellings(labels: Iterable[tuple[Recording, str]], classes: Collection[str]) -> None:
    by_letters = {_letters(name): name for name in classes}
    for example, label in labels:
        if not example.unknown and label not in classes and (twin := by_letters.get(_letters(label))):
            raise ActsureError(
                f"{example.video}: the label {label!r} is spelt almost like the known class {twin!r}, "
                "and would count as an unknown action. Spell the two alike, or, if they are different "
                "actions, give the label a clearly different name."
            )


def _letters(name: str) -> str:
    return fold(name).replace("_", "")
