"""Files with a JSON object on each line, as `predict` and `timeline` print them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from actsure.core.errors import ActsureError
from actsure.core.text import decode_text

MAX_BYTES = 1_000_000_000
MAX_LINE_CHARACTERS = 10_000_000

REMEDY = "Give what `actsure predict` or `actsure timeline` prints with --format json or --format csv."


def is_json_lines(path: Path) -> bool:
    """By how it begins, in UTF-8 or UTF-16, whatever its name."""
    with path.open("rb") as stream:
        return stream.read(65_536).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")


def read_json_lines(path: Path) -> Iterator[tuple[dict[str, Any], str]]:
    """Each object with its place, such as "line 3"."""
    if path.stat().st_size > MAX_BYTES:
        raise ActsureError(f"{path} is past the limit of {MAX_BYTES // 10**6:,} MB. Split it, or list fewer in top.")
    if (text := decode_text(path.read_bytes())) is None:
        raise ActsureError(f"{path} is not text. {REMEDY}")
    for number, found in enumerate(re.finditer(r"([^\r\n]*)(?:\r\n?|\n|$)", text), start=1):
        place = f"line {number}"
        if len(line := found[1]) > MAX_LINE_CHARACTERS:
            raise ActsureError(f"{path}, {place} is past the limit of {MAX_LINE_CHARACTERS:,} characters. {REMEDY}")
        if not (line := line.lstrip("\ufeff").strip()):  # files joined end to end keep their byte-order marks
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise ActsureError(f"{path}, {place} is not JSON: {getattr(error, 'msg', error)}. {REMEDY}") from None
        if not isinstance(record, dict):
            raise ActsureError(f"{path}, {place} is not a JSON object. {REMEDY}")
        yield record, place
