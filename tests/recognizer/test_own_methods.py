"""An extractor and a method from outside the package need a row in a table each, and nothing else."""

import json
import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import actsure
from actsure.calibration.scores import RawScores
from actsure.core.recording import Recording
from actsure.extractors import EXTRACTORS
from actsure.extractors.base import Extractor
from actsure.extractors.windows import Sliding
from actsure.features import extraction
from actsure.methods.base import Method
from actsure.methods.table import METHODS, Row
from tests.conftest import COLOURS
from tests.videos import write_video


class Colour(Extractor):
    kind, outputs, frames, short_side = "colour", ("colour/frames",), 3, 16

    def extract(self, window):
        return {"colour/frames": window.mean(axis=(1, 2)) / 255}


class Counting(Colour):
    """Each window also knows how many came before it."""

    kind, outputs, has_state = "counting", ("colour/frames", "colour/earlier"), True

    def start(self, view):
        seen = []

        def submit(window):
            seen.append(self.extract(window) | {"colour/earlier": np.array([[len(seen)]])})
            return seen[-1].copy

        return submit


class NearestMean(Method):
    needs, further_extractors = ("colour/frames",), ("colour",)

    def fit(self, samples):
        x = self._colours(samples.features)
        self.set_weights({"means": np.stack([x[members].mean(axis=0) for members in samples.targets.T])})

    def score(self, features):
        distances = cdist(self._colours(features), self.get_weights()["means"])
        return RawScores(-10 * distances, {"distance": distances.min(axis=1)})

    def _colours(self, features):
        return np.stack([item["colour/frames"].mean() for item in features])


class NearestCounting(NearestMean):
    further_extractors = ("counting",)


@pytest.fixture(autouse=True)
def _rows(monkeypatch):
    monkeypatch.setitem(EXTRACTORS, "colour", Colour)
    monkeypatch.setitem(EXTRACTORS, "counting", Counting)
    monkeypatch.setitem(METHODS, "nearest", Row(NearestMean))
    monkeypatch.setitem(METHODS, "nearest-counting", Row(NearestCounting))


@pytest.fixture
def decodings(monkeypatch):
    opened, open_frames = [], extraction.open_frames
    monkeypatch.setattr(extraction, "open_frames", lambda each: opened.append(each.video) or open_frames(each))
    return opened


@pytest.fixture(scope="module")
def red_then_blue(tmp_path_factory):
    """Seventy seconds, which the store keeps in three chunks."""
    colours = np.repeat(np.uint8([COLOURS["red"], COLOURS["blue"]]), [80, 60], axis=0)
    frames = (colours[:, None, None] + np.random.default_rng(0).normal(0, 6, (140, 48, 64, 3))).astype(np.uint8)
    return write_video(tmp_path_factory.mktemp("long") / "long.mp4", frames, fps=2)


def assert_red_then_blue(timeline):
    red, blue = (segment for segment in timeline if not segment.unknown)  # a window that holds both is unknown
    assert (red.label, red.start, blue.label, blue.end) == ("red", 0, "blue", 70)
    assert (red.end, blue.start) == pytest.approx((40, 40), abs=1)


@pytest.mark.parametrize("is_alone", [True, False], ids=["alone", "beside a backbone"])
def test_they_train_save_load_and_answer(is_alone, clips, tiny_xclip, colour_video, red_then_blue, decodings, tmp_path):
    chosen = {"method": "nearest", "backbone": "colour" if is_alone else tiny_xclip, "reject_rate": 0.05}
    trained = actsure.train(clips, out=tmp_path / "model", cache=tmp_path / "first", **chosen)
    assert (trained.training.accuracy, len(decodings)) == (1, 24)
    card = json.loads((tmp_path / "model/model.json").read_text())
    assert [each["kind"] for each in card["extractors"]] == ["xclip"] * (not is_alone) + ["colour"]
    decodings.clear()
    model = pickle.loads(pickle.dumps(actsure.load(tmp_path / "model", cache=tmp_path / "second")))
    green, white = colour_video(tmp_path / "g.mp4", COLOURS["green"]), colour_video(tmp_path / "w.mp4", (250,) * 3)
    assert (model.predict(green).label, model.predict(white).unknown) == ("green", True)
    assert_red_then_blue(model.timeline(red_then_blue))
    assert decodings == [green, white, red_then_blue]
    assert model.predict(green) == trained.predict(green)


@pytest.mark.parametrize("method", ["auto", "linear", "softmax"])
def test_the_packages_methods_learn_from_an_own_extractor(method, clips, red_then_blue, tmp_path):
    actsure.train(clips, out=tmp_path / "model", backbone="colour", method=method, reject_rate=0)
    assert_red_then_blue(actsure.load(tmp_path / "model").timeline(red_then_blue))


@pytest.mark.parametrize("lost", ["*-2.npz", "*-1.npz", "*-[12].npz"])
@pytest.mark.parametrize("of", ["counting", "xclip", ""])
def test_a_state_is_rebuilt_from_a_partly_filled_store(lost, of, clips, tiny_xclip, red_then_blue, decodings, tmp_path):
    def earlier():
        def use(_, chunks):
            return [(w["colour/earlier"].rows.item(), *w["xclip/frames"].mean()) for c in chunks for w in c.windows]

        return np.array(*model._model.reader.map_recordings(use, [Recording(red_then_blue)]))

    chosen = {"method": "nearest-counting", "backbone": tiny_xclip, "precision": "float32", "reject_rate": 0}
    actsure.train(clips, out=tmp_path / "model", **chosen)
    model = actsure.load(tmp_path / "model", cache=tmp_path / "cache", precision="float32")
    whole = earlier()
    assert whole[:, 0].tolist() == list(range(len(whole))) and len(whole) > 64
    files = [file for file in (tmp_path / "cache").rglob(lost) if f'"extractor": "{of}'.encode() in file.read_bytes()]
    assert files
    for file in files:
        file.unlink()
    decodings.clear()
    np.testing.assert_allclose(earlier(), whole, atol=1e-5)
    assert_red_then_blue(model.timeline(red_then_blue))
    assert decodings == [red_then_blue]


@pytest.mark.parametrize(("table", "row"), [(EXTRACTORS, "colour"), (METHODS, "nearest")], ids=["extractor", "method"])
def test_a_model_names_the_row_that_it_lacks(table, row, clips, tmp_path, monkeypatch):
    actsure.train(clips, out=tmp_path / "model", backbone="colour", method="nearest", reject_rate=0)
    monkeypatch.delitem(table, row)
    with pytest.raises(actsure.ActsureError, match=row):
        actsure.load(tmp_path / "model")


@pytest.mark.parametrize("seconds", [0.5, 5])
def test_an_extractor_keeps_its_own_rate_beside_a_backbone(seconds, clips, tiny_xclip, red_then_blue, monkeypatch):
    monkeypatch.setattr(Colour, "plan", lambda *_: Sliding(window_seconds=seconds, stride_seconds=seconds))
    red, blue = actsure.train(clips, method="nearest", backbone=tiny_xclip, reject_rate=0).timeline(red_then_blue)
    assert (red.label, blue.label, blue.end) == ("red", "blue", 70)
    assert blue.start == pytest.approx(40, abs=1)
