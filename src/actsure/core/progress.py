"""Progress on stderr, with the time left."""

import logging
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import closing
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

_LOG_SECONDS = 15

log = logging.getLogger(__name__)


class Progress:
    """A bar on a terminal; into a file, a line now and then. Quick work shows nothing."""

    def __init__(self, description: str, total: int | None, unit: str = "video") -> None:
        self._meter, self._done, self._lock = {"total": total, "unit": unit}, 0.0, threading.Lock()
        self._description, self._bar = description, None
        self._start = self._told = time.monotonic()
        if sys.stderr.isatty():
            self._bar = tqdm(desc=description, **self._meter, leave=False, delay=1, smoothing=0.05, miniters=0)

    def advance(self, amount: float = 1) -> None:
        """By whole items or a share of one, from any thread."""
        with self._lock:
            self._done += amount
            done = int(shown) if (shown := round(self._done, 2)).is_integer() else shown
            if self._bar is not None:
                self._bar.n = done
                self._bar.update(0)
            elif (now := time.monotonic()) - self._told > _LOG_SECONDS:
                self._told, elapsed = now, now - self._start
                line = tqdm.format_meter(done, **self._meter, elapsed=elapsed, prefix=self._description, ascii=True)
                log.info("%s", line)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def track(items: Iterable[T], description: str, *, total: int | None = None, unit: str = "video") -> Iterator[T]:
    total = len(items) if total is None and isinstance(items, Sized) else total
    with closing(Progress(description, total, unit)) as progress:
        for item in items:
            yield item
            progress.advance()
