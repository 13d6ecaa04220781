"""How long the editor's server takes over a large project, beside writing the same table afresh.

python benchmarks/editor_store.py
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from actsure.calls import make_call
from actsure.io.tables.table import format_table
from actsure.review.decisions import COLUMNS
from actsure.review.edits import apply_edit
from actsure.review.project import Annotation, Project

RECORDINGS, DECISIONS, REPEATS = 200, 5_000, 9


def report(name: str, work: Callable[[int], object]) -> None:
    """The process's own time, which other work on the machine changes little. It leaves out waiting for the disk."""
    times = []
    for repeat in range(REPEATS):
        began = time.process_time()
        work(repeat)
        times.append(1000 * (time.process_time() - began))
    print(f"{name}: {statistics.median(times):.0f} ms ({min(times):.0f} to {max(times):.0f})")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        videos, table = [Path(folder, f"{k}.mp4") for k in range(RECORDINGS)], Path(folder, "labels.csv")
        for video in videos:
            video.touch()
        project = Project(videos, table, make_call("review", {}))
        bouts = [Annotation(k % RECORDINGS, None, f"action {k % 7}", k, k + 0.5) for k in range(DECISIONS)]
        apply_edit(project, [], bouts)
        rows = [{"video": "0.mp4", "label": each.label, "start": each.start, "end": each.end} for each in bouts]
        report("formatting every row", lambda _: format_table(rows, COLUMNS))
        report("one edit", lambda k: apply_edit(project, [bouts[k]], [Annotation(0, None, "action 0", k, k + 0.7)]))
        report("opening", lambda _: Project(videos, table, make_call("review", {})).decisions())


if __name__ == "__main__":
    main()
