import numpy as np
import pytest

from actsure.core.results import Segment, Timeline
from actsure.io.timelines.formats import write_timelines


@pytest.fixture
def study(tmp_path):
    """timelines.csv and timelines.jsonl of a.npy (100 s), b.npy (50 s) and calm.npy (20 s, no segments)."""
    spans = {
        ("a", 100): [(10, 20, "dig"), (50, 70, "dig"), (70, 75, "rear"), (90, 100, None)],
        ("b", 50): [(4, 9, "dig")],
        ("calm", 20): [],
    }
    timelines = []
    for (name, seconds), own in spans.items():
        np.save(video := str(tmp_path / f"{name}.npy"), np.zeros((seconds, 2)))
        segments = tuple(Segment(video, start, end, label, label is None, 0.9, 0.1) for start, end, label in own)
        timelines.append(Timeline(video, seconds, segments))
    for suffix in ("csv", "jsonl"):
        write_timelines(timelines, tmp_path / f"timelines.{suffix}")
    return tmp_path
