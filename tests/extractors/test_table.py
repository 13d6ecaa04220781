"""A new stream is one class and one row."""

import json

import numpy as np
import pytest

import actsure
from actsure.extractors import EXTRACTORS
from actsure.streams.extractors import Stream
from tests.conftest import COLOURS
from tests.videos import write_video


class Toy(Stream):
    kind, outputs = "toy", ("toy/colour",)

    def extract(self, window):
        return {"toy/colour": window.mean(axis=(0, 1, 2))[None] / 255}


def test_a_toy_stream_is_trained_beside_flow_which_cannot_see_colour(run, tmp_path, monkeypatch):
    monkeypatch.setitem(EXTRACTORS, "toy", f"{__name__}:Toy")
    rng, rows = np.random.default_rng(0), ["video,label,start,end"]
    for k, (first, second, cut) in enumerate(
        [("red", "blue", 3), ("blue", "red", 4), ("red", "blue", 5), ("blue", "red", 2)]
    ):
        colours = np.repeat([COLOURS[first], COLOURS[second]], [10 * cut, 80 - 10 * cut], axis=0)
        write_video(
            tmp_path / f"{k}.mp4", (colours[:, None, None] + rng.normal(0, 3, (80, 48, 64, 3))).astype(np.uint8)
        )
        rows += [f"{k}.mp4,{first},0,{cut}", f"{k}.mp4,{second},{cut},8"]
    (tmp_path / "timed.csv").write_text("\n".join(rows[:-2]))
    flags = ["--streams", "flow,toy", "--set", "networks=false", "--reject-rate", "0"]
    trained = run("train", tmp_path / "timed.csv", "--out", tmp_path / "model", *flags)
    assert trained.code == 0, trained.err
    card = json.loads((tmp_path / "model/model.json").read_text())
    assert [each["kind"] for each in card["extractors"]] == ["flow", "toy"]
    timeline = actsure.load(tmp_path / "model").timeline(tmp_path / "3.mp4")
    assert [(each.label, each.end) for each in timeline] == [("blue", pytest.approx(2, abs=0.3)), ("red", 8)]
