import json
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from actsure.analysis.evaluation.prediction_file import match_predictions, read_predictions
from actsure.core.errors import ActsureError, VideoError
from actsure.core.recording import Recording
from actsure.core.results import Candidate, Prediction, Uncertainty
from actsure.io import json_lines

RUN = Prediction("a.mp4", "run", ("run",), False, 0.75, 0.3, (Candidate("run", 0.75), Candidate("sit", 0.25)))


def line(**changes):
    return json.dumps(asdict(RUN) | changes)


def read(folder, text, encoding="utf-8"):
    path = folder / "p.jsonl"
    path.write_bytes(text.encode(encoding))
    return read_predictions(path)


def test_what_predict_prints_comes_back(tmp_path):
    unknown = replace(RUN, label=None, labels=(), unknown=True, uncertainty=Uncertainty(0.5, None, 0.1))
    lines = [line(), json.dumps(asdict(unknown)), '{"video": "b.mp4", "error": "It is empty."}']
    *predictions, failure = read(tmp_path, "\n".join(lines))
    assert predictions == [RUN, unknown]
    assert (failure.video, failure.cause) == ("b.mp4", "It is empty.")


def test_another_models_looser_lines_read_the_same(tmp_path):
    fields = json.loads(line(model="mine", error=None))
    del fields["labels"], fields["uncertainty"]
    fields["top"].reverse()
    assert read(tmp_path, f"\r\n{json.dumps(fields)}\r\n \r\n", "utf-8-sig") == [RUN]


def test_labels_are_spelt_as_the_datas_are(tmp_path):
    written = " cafe\u0301\xa0noir "
    [found] = read(tmp_path, line(label=written, labels=[written], top=[{"label": written, "probability": 1}]))
    assert (found.label, found.labels, found.top[0].label) == ("café noir", ("café noir",), "café noir")


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "MAX_LINE_CHARACTERS", len(line()) - 1)
    with pytest.raises(ActsureError, match="line 2 is past the limit"):
        read(tmp_path, f"\n{line()}")
    monkeypatch.setattr(json_lines, "MAX_BYTES", 10**6)
    with pytest.raises(ActsureError, match="limit of 1 MB"):
        read(tmp_path, "\n" * (10**6 + 1))


def test_the_label_breaks_a_tie(tmp_path):
    top = [{"label": name, "probability": 0.5} for name in ("sit", "run")]
    assert read(tmp_path, line(top=top))[0].top[0].label == "run"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line()[:-9], "not JSON"),
        (f"[{line()}]", "not a JSON object"),
        ('{"video": "a.mp4"}', "top: Field required"),
        ('{"error": "It is empty."}', "video: Field required"),
        (line(video=""), "video"),
        (line(label="run\0"), "label"),
        (line(novelty=float("nan")), "novelty: .*finite"),
        (line(confidence=75), "confidence: .*less than"),
        (line(top=[]), "top: .*at least 1"),
        (line(top=[{"label": "run", "probability": float("nan")}]), "top.0.probability"),
        (line(top=[{"label": "run", "probability": 0.5}] * 2), "listed twice"),
    ],
)
def test_a_bad_line_is_named(tmp_path, bad, cause):
    with pytest.raises(ActsureError, match=f"p.jsonl, line 3.*{cause}"):
        read(tmp_path, f"{line()}\n\n{bad}\n")


def test_an_unusable_file_is_named(tmp_path):
    with pytest.raises(ActsureError, match=r"p\.jsonl: No such file"):
        read_predictions(tmp_path / "p.jsonl")
    with pytest.raises(ActsureError, match=r"p\.jsonl holds no prediction"):
        read(tmp_path, "\n")
    (tmp_path / "p.jsonl").write_bytes(bytes(range(256)) * 4)
    with pytest.raises(ActsureError, match=r"p\.jsonl.* is not (text|JSON)"):
        read_predictions(tmp_path / "p.jsonl")


def match(videos, entries):
    entries = [replace(RUN, video=entry) if isinstance(entry, str) else entry for entry in entries]
    return match_predictions([Recording(Path(video), ("run",)) for video in videos], entries, Path("out/p.jsonl"))


def test_paths_match_once_resolved(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    Path("clips").mkdir()
    Path("link").symlink_to("clips")
    written = [str(tmp_path / "clips/a.mp4"), ".\\clips\\b.mp4", "../clips/c.mp4", "link/d.mp4"]
    pairs, failed = match([f"clips/{name}.mp4" for name in "abcd"], written[::-1])
    assert [prediction.video for _, prediction in pairs] == written
    assert not failed and not caplog.records


def test_the_working_directory_comes_first():
    pairs, _ = match(["out/a.mp4", "a.mp4"], ["a.mp4"])
    assert [example.video for example, _ in pairs] == [Path("a.mp4")]


def test_every_example_is_scored_or_failed_and_strays_get_one_warning(caplog):
    entries = ["a.mp4", VideoError("b.mp4", "It is empty."), "other/c.mp4", "d.mp4"]
    pairs, failed = match(["a.mp4", "b.mp4", "c.mp4"], entries)
    assert [prediction for _, prediction in pairs] == [RUN]
    assert list(map(str, failed)) == ["b.mp4: It is empty.", "c.mp4: out/p.jsonl has no line for it."]
    [warning] = caplog.messages
    assert "2 line(s)" in warning


def test_a_repeated_line_counts_once():
    assert len(match(["a.mp4"], ["a.mp4", "./a.mp4"])[0]) == 1


@pytest.mark.parametrize("other", [replace(RUN, novelty=0.9), VideoError("a.mp4", "It is empty.")])
def test_differing_lines_are_refused(other):
    with pytest.raises(ActsureError, match=r"two differing lines for a\.mp4"):
        match(["a.mp4"], [RUN, other])


def test_no_match_at_all_shows_a_path_from_each_side():
    with pytest.raises(ActsureError, match=r"names b\.mp4, and the data .*a\.mp4"):
        match(["a.mp4"], ["b.mp4"])
