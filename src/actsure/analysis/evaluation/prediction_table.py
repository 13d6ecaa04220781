"""The CSV of `predict`, with each row put as the JSON line that says the same."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from actsure.core.errors import ActsureError
from actsure.io.tables.cells import decimal_mark, parse_flag, parse_number
from actsure.io.tables.table import TOO_MANY_CELLS, Row, read_table

REQUIRED = ("video", "label", "unknown", "confidence", "novelty")

_UNCERTAINTY = ("total", "aleatoric", "epistemic")
_NUMBERS = ("confidence", "novelty", *_UNCERTAINTY)


def table_records(path: Path) -> Iterator[tuple[dict[str, Any], str]]:
    """Each with its place, for messages."""
    table = read_table(path, REQUIRED, ("labels", "closest", "error", "subject", "sure", *_UNCERTAINTY))
    if "closest" not in table.columns:
        raise ActsureError(
            f"{path} has neither the columns start and end, as `actsure timeline` writes them, nor closest, the most "
            "probable class, as `actsure predict` does. Add or rename them."
        )
    mark = decimal_mark((row[column] for row in table.rows for column in _NUMBERS), table.separator)
    for row in table.rows:
        try:
            yield _record(row, mark), f"row {row.number}"
        except ValueError as error:
            raise ActsureError(f"{path}, row {row.number}: {error}.") from None


def _record(row: Row, mark: str) -> dict[str, Any]:
    if row.overflows:
        raise ValueError(TOO_MANY_CELLS)
    if row["error"]:
        return {"video": row["video"], "error": row["error"]}
    numbers = {column: _number(row, column, mark) for column in _NUMBERS if row[column] or column in REQUIRED}
    record = {"video": row["video"], "label": row["label"] or None, "unknown": parse_flag(row["unknown"]), **numbers}
    record["subject"] = row["subject"]
    if not row["closest"]:
        raise ValueError("closest is empty. Give the most probable class, or fill in the column error")
    # A lone label may itself hold the "; " that parts several.
    labels = row["labels"].split("; ") if row["labels"] not in ("", row["label"]) else [row["label"]]
    return record | {
        "labels": list(filter(None, labels)),
        "top": [{"label": row["closest"], "probability": numbers["confidence"]}],
        "uncertainty": numbers,
        "sure": parse_flag(row["sure"]) if row["sure"] else None,
    }


def _number(row: Row, column: str, mark: str) -> float:
    value = parse_number(column, row[column], mark)
    if column == "confidence" and not 0 <= round(value, 5) <= 1:
        raise ValueError(f"confidence is {row[column]!r}. Write a probability, from 0 to 1")
    return value
