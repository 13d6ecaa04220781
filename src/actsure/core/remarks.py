"""What is said about a result. It is logged as a warning, and a page shows all that its command has logged."""

import logging
from collections.abc import Iterable

from actsure.core.results import Timeline

log = logging.getLogger(__name__)


class Transcript(logging.Handler):
    """While it is a handler of actsure's logger, it keeps each warning and error once."""

    def __init__(self) -> None:
        super().__init__()
        self.remarks: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.remarks[record.getMessage()] = None


def remarks_so_far() -> list[str]:
    handlers = logging.getLogger("actsure").handlers
    return [remark for each in handlers if isinstance(each, Transcript) for remark in each.remarks]


def say_remarks(timeline: Timeline, said: Iterable[str] = ()) -> None:
    """Whoever makes or opens a timeline says its remarks."""
    for remark in timeline.remarks:
        if remark not in said:
            log.warning("%s: %s", timeline.video, remark)
