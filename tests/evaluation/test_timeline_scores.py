from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from actsure import metrics
from actsure.core.errors import ActsureError
from actsure.core.recording import Interval, Recording
from actsure.core.results import Segment, Timeline
from actsure.decoding.scores import score_timelines
from actsure.metrics.segments import runs


def segment(start, end, label, confidence=1.0, novelty=0.0):
    return Segment("a.mp4", start, end, label, label is None, confidence, novelty)


def pair(truth, answers, seconds=10, **fields):
    example = Recording(Path("a.mp4"), (), intervals=tuple(Interval(*each) for each in truth), **fields)
    return example, Timeline("a.mp4", seconds, tuple(segment(*each) for each in answers))


def test_known_unknown_and_background_time():
    truth = [(0, 4, "a"), (5, 7, "z"), (7, 9, None)]
    scores = score_timelines([pair(truth, [(0, 3, "a", 0.8, 0.1), (3, 8, None, 0.2, 0.9)])], "ab")
    assert (scores.seconds, scores.known_seconds, scores.unknown_seconds) == (10, 4, 4)
    assert (scores.frame_accuracy, scores.accuracy) == (0.7, 0.75)
    assert (scores.known_rejected, scores.unknown_rejected, scores.balanced_accuracy) == (0.25, 0.75, 0.75)
    assert (scores.true_segments, scores.predicted_segments, scores.edit, scores.f1_50) == (2, 2, 1, 1)
    assert (scores.ece, scores.map) == pytest.approx((0.2, 0.75 + 0.25 * 0.4))
    assert (scores.auroc, scores.fpr95) == pytest.approx((0.75 * (0.75 + 0.25 / 2), 1))
    assert (scores.per_class["a"].precision, scores.per_class["b"].recall) == (1, None)


def test_overlapping_behaviours_are_tracks_of_their_own():
    scores = score_timelines([pair([(0, 8, "a"), (2, 4, "b")], [(0, 5, "a"), (4, 8, "a")])], "ab")
    assert (scores.frame_accuracy, scores.accuracy, scores.edit) == (0.8, 0.8, 0.5)
    assert (scores.predicted_segments, scores.f1_50) == (1, 2 / 3)


def test_unlabelled_time_is_not_scored():
    pairs = [pair([(0, 2, "a"), (6, 8, "a")], [(0, 8, "a"), (8, 10, "b")]), pair([], [(0, 5, "b")])]
    scores = score_timelines([(replace(truth, scored=()), found) for truth, found in pairs], "ab")
    assert (scores.seconds, scores.frame_accuracy, scores.edit, scores.f1_50, scores.map) == (4, 1, None, None, None)
    spans = [((0, 2), (6, 8)), ()]  # once these are said to be scored, false alarms would show in them
    scores = score_timelines(
        [(replace(t, scored=own), found) for (t, found), own in zip(pairs, spans, strict=True)], "ab"
    )
    assert (scores.seconds, scores.frame_accuracy, scores.edit, scores.f1_50, scores.map) == (4, 1, 1, 1, 1)
    assert score_timelines(pairs, "ab").frame_accuracy == 9 / 20


def test_a_stated_length_cuts_the_answers():
    scores = score_timelines([pair([(0, 2, "a")], [(0, 9, "a"), (9, 10, "b")], duration_seconds=4)], "ab")
    assert (scores.frame_accuracy, scores.predicted_segments) == (0.5, 1)


def test_a_millisecond_between_intervals_splits_nothing():
    scores = score_timelines([pair([(0, 1.999, "a"), (2, 10 / 3, "a")], [(0, 3.333, "a")])], "a")
    assert (scores.true_segments, scores.frame_accuracy) == (1, 1)


@pytest.mark.parametrize("pairs", [[], [pair([], [], seconds=0)]])
def test_no_time_gives_no_figures(pairs):
    scores = score_timelines(pairs, "a")
    assert {scores.frame_accuracy, scores.edit, scores.f1_10, scores.map, scores.ece, scores.auroc} == {None}


@pytest.mark.parametrize(("true", "answer", "cause"), [("A", "a", "spelt almost"), ("a", "b", "not a known class")])
def test_labels_that_would_be_misread_are_refused(true, answer, cause):
    with pytest.raises(ActsureError, match=cause):
        score_timelines([pair([(0, 1, true)], [(0, 1, answer)])], "a")


def test_rounded_edges_give_the_figures_of_frames():
    rng = np.random.default_rng(0)
    true, said = ([rng.choice([*"-abc"], 8).repeat(rng.multinomial(40, [1 / 8] * 8)) for _ in range(30)] for _ in "ts")

    def spans(labels, digits):
        return [(round(i / 15, digits), round(j / 15, digits), labels[i]) for i, j in runs(labels) if labels[i] != "-"]

    pairs = [pair(spans(t, 12), spans(s, 3), seconds=40 / 15) for t, s in zip(true, said, strict=True)]
    scores, frames = score_timelines(pairs, "abc"), metrics.segment_scores(true, said, background=["-"])
    assert (scores.edit, scores.f1_10, scores.f1_25, scores.f1_50) == pytest.approx((frames.edit, *frames.f1.values()))
    precisions = [average_precision_score(np.ravel(true) == name, np.ravel(said) == name) for name in "abc"]
    assert (scores.frame_accuracy, scores.map) == pytest.approx((frames.frame_accuracy, np.mean(precisions)), abs=5e-4)
