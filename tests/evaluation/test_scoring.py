import json
import tarfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from actsure import evaluate
from actsure.analysis.evaluation.scoring import score_file, score_model
from actsure.cli.options import Format
from actsure.cli.show import show_evaluation
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Interval, Recording
from actsure.core.results import Segment, Timeline
from actsure.metrics.segments import runs
from tests.shared import shared


def line(video, start=0, end=2, label="run"):
    return {"video": video, "start": start, "end": end, "label": label, "unknown": False, "confidence": 1, "novelty": 0}


def write(folder, lines):
    path = folder / "p.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


def recording(video):
    return Recording(Path(video), ("run",), intervals=(Interval(0, 4, "run"),))


def score(folder, videos, lines):
    return score_file(write(folder, lines), [recording(folder / video) for video in videos], None, 0).scores


def test_background_is_scored_only_where_it_is_stated(tmp_path):
    lines = [line("a.mp4"), line("b.mp4", 0, 6, None), line("d.mp4"), {"video": "d.mp4", "error": "It is cut short."}]
    scores = score(tmp_path, ["a.mp4", "b.mp4", "c.mp4", "d.mp4"], lines)
    assert (scores.videos, scores.seconds, scores.frame_accuracy, scores.accuracy) == (2, 10, 0.4, 0.25)
    assert "no line for it" in scores.failed[0].error
    assert scores.failed[1].error == "It is cut short."


def test_a_stem_matches_only_where_it_is_unique(tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/f.mp4").touch()
    videos = ["x/a.1.npy", "x/b.npy", "x/c.npy", "y/c.npy", "x/d.npy", "x/e.npy", "x/f.mp4"]
    names = ["a.1", "groundTruth\\b.txt", "c", "p/d.mp4", "q/d.mp4", "x/e.npy", "other/f.mp4"]
    scores = score(tmp_path, videos, [*map(line, names), line("y/e.npy", 2, 4)])
    assert [Path(each.video).stem for each in scores.failed] == ["c", "c", "d", "f"]
    assert scores.accuracy == 0.5


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line("a.mp4", 3, 2), "line 2 .* from 3 s to 2 s"),
        (line("a.mp4", -1), "line 2 .* from -1 s"),
        (line("a.mp4") | {"top": [{"label": "run", "probability": 1}]}, "mixes"),
    ],
)
def test_a_bad_file_of_segments_is_refused(tmp_path, bad, cause):
    with pytest.raises(ActsureError, match=cause):
        score(tmp_path, ["a.mp4"], [line("a.mp4"), bad])


def test_a_model_is_scored_on_the_recordings_that_it_read_whole():
    found = (Segment("a.mp4", 0, 3, "run", False, 1, 0),)
    answers = [
        Timeline("a.mp4", 10, found),
        Timeline("b.mp4", 3, found, "It breaks off."),
        VideoError("c.mp4", "Gone."),
    ]
    model = SimpleNamespace(classes=("run",), timeline_many=lambda _: iter(answers))
    examples = [recording(answer.video) for answer in answers]
    scores = score_model(model, examples, 0).scores
    assert (scores.frame_accuracy, [each.error for each in scores.failed]) == (0.9, ["It breaks off.", "Gone."])
    assert score_model(model, [replace(each, scored=()) for each in examples], 0).scores.frame_accuracy == 0.75
    with pytest.raises(ActsureError, match=r"clip\.mp4 is labelled as a whole"):
        score_model(model, [*examples, Recording(Path("clip.mp4"), ("run",))], 0)


@pytest.mark.parametrize(
    ("form", "shown"), [("json", '"frame_accuracy": 0.8'), ("csv", ",0.8,0.5,"), ("table", "80.0%")]
)
def test_frame_labels_count_to_their_end_in_every_format(tmp_path, capsys, form, shown):
    (tmp_path / "groundTruth").mkdir()
    (tmp_path / "groundTruth/a.txt").write_text("run\n" * 4 + "background\n" * 6)
    predictions = write(tmp_path, [line("a"), line("a", 2, 5, "background")])
    show_evaluation(evaluate(None, tmp_path, predictions=predictions), Format(form))
    assert shown in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "videos", "expected"),
    [("gtea", 28, [77.65, 81.85, 87.66, 85.45, 72.93]), ("breakfast", 252, [43.3, 49.93, 46.9, 41.43, 26.27])],
)
def test_real_predictions_give_the_known_figures(tmp_path, name, videos, expected):
    with tarfile.open(shared(f"data/benchmarks/{name}.tar.xz")) as archive:
        wanted = (member for member in archive if member.name.startswith(("groundTruth", "pred_")))
        archive.extractall(tmp_path, wanted, filter="data")
    lines = []
    for file in filter(Path.is_file, tmp_path.glob("pred_*/**/*")):
        labels = np.array(file.read_text().strip().splitlines()[-1].split())
        lines += [line(file.stem, round(i / 15, 3), round(j / 15, 3), labels[i]) for i, j in runs(labels)]
    scores = evaluate(None, tmp_path, predictions=write(tmp_path, lines))
    figures = [100 * rate for rate in (scores.frame_accuracy, scores.edit, scores.f1_10, scores.f1_25, scores.f1_50)]
    assert (scores.videos, figures) == (videos, pytest.approx(expected, abs=0.006))
