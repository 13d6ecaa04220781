"""Warnings and failures on stderr. An input that failed is logged as an error, and any error makes the exit code 1."""

import logging
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from actsure.core.errors import VideoError
from actsure.core.remarks import Transcript

T = TypeVar("T")

log = logging.getLogger(__name__)


class Reporter(Transcript):
    """Says each thing once, however many folds or methods meet it."""

    def __init__(self) -> None:
        super().__init__()
        self.failed = False
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        from actsure.cli.printing import plain

        super().emit(record)
        self.failed |= record.levelno >= logging.ERROR
        line = ("" if record.levelno < logging.WARNING else f"{record.levelname.lower()}: ") + record.getMessage()
        if line not in self._said:
            self._said.add(line)
            tqdm.write(plain(line), file=sys.stderr)  # above any progress bar


def failures_logged(answers: Iterable[T]) -> Iterator[T]:
    for answer in answers:
        if isinstance(answer, VideoError):
            log.error("%s", answer)
        elif damage := getattr(answer, "damage", None):
            log.error("%s: %s. The timeline covers what can be read.", getattr(answer, "video", ""), damage)
        yield answer
