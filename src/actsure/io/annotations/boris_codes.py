"""Labels as the codes of BORIS's import, which reads its sheet with pandas' defaults."""

from collections.abc import Iterable

from actsure.io.conventions import named_subject

PREFIX = "actsure:"

# pandas reads these as an empty cell (its STR_NA_VALUES).
_MISSING = frozenset(
    {"NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "#N/A N/A", "None", "NULL", "null", "NaN", "-NaN", "nan", "-nan"}
    | {"1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)


def to_codes(labels: Iterable[str]) -> dict[str, str]:
    """Each label's code: the label itself, or the label after a prefix where it would not stay text."""
    codes = {label: PREFIX + label if label in _MISSING or label.startswith(PREFIX) else label for label in labels}
    # A column is converted only if all its cells can be.
    if all(map(_is_number, codes.values())) or all(code.lower() in ("true", "false") for code in codes.values()):
        return {label: PREFIX + label for label in codes}
    return codes


def to_label(code: str) -> str:
    return code.removeprefix(PREFIX)


def to_subject(written: str) -> str | None:
    return to_label(written) if named_subject(written) else None


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
