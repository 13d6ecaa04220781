from actsure.core.bouts import ActionSummary, summarise
from actsure.core.results import Segment, Timeline


def test_overlapping_bouts_count_once_and_unknown_comes_last():
    spans = [(0, 9, None), (1, 2, "unknown"), (2, 6, "run"), (3, 4, "run"), (5, 7, "run")]
    segments = tuple(Segment("a.mp4", start, end, label, label is None, 1, 0) for start, end, label in spans)
    assert summarise(Timeline("a.mp4", 10, segments)) == [
        ActionSummary("run", 3, 5, 0.5),
        ActionSummary("unknown", 1, 1, 0.1),
        ActionSummary(None, 1, 9, 0.9),
    ]
