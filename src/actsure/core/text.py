"""Text from and for users: a file's bytes, a count in words, and a command that can be pasted."""

import math
import re
import shlex
import sys

from charset_normalizer import from_bytes


def decode_text(content: bytes) -> str | None:
    """UTF-8, UTF-16 with a byte-order mark, or else Windows-1252. None if the bytes are none of these."""
    # The library ranks encodings by how much a sample looks like prose, and in a short table that takes a symbol's
    # UTF-8 for Windows-1252. With a sample of one character, the first encoding that fits all the bytes wins.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    return None if match is None else str(match)


def counted(count: int, noun: str) -> str:
    """As in "1 class" and "1,200 classes"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def shell_command(*words: object) -> str:
    """Quoted for this system's shell. Windows' cmd knows only double quotes, which no path there can hold."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    # Backslashes before a closing quote would escape it, unless they are doubled.
    return " ".join(
        word if re.fullmatch(r"[\w+=:./\\-]+", word) else '"' + re.sub(r"(\\+)$", r"\1\1", word) + '"'
        for word in map(str, words)
    )
