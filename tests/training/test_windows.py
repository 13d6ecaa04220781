"""The predictor for a timeline's windows, in a model trained on clips."""

from collections import Counter

import numpy as np
import pytest

import actsure
from actsure.features.reader import FeatureReader
from actsure.methods.clips.kernel import Kernel
from tests.conftest import COLOURS


def test_windows_are_fitted_on_excerpts_alone_in_two_folds(write_sequences, tmp_path, monkeypatch):
    fit, rows = Kernel.fit, []

    def counting(self, samples):
        rows.append(sum(len(series.rows) for series in self.task.main(samples.features)))
        fit(self, samples)

    monkeypatch.setattr(Kernel, "fit", counting)
    actsure.train(write_sequences(tmp_path, groups=10, per_group=2, steps=16))
    assert rows == [48 * 16] * 5 + [60 * 16] + [36 * 16] * 2 + [30, 30, 60]  # two more for the learning curve


@pytest.mark.parametrize("method", ["auto", "linear"])
def test_stitched_clips_are_named_and_a_foreign_one_is_unknown(method, write_sequences, tmp_path):
    shape = {"per_group": 1, "steps": 16, "group_spread": 0.1}
    model = actsure.train(write_sequences(tmp_path / "train", groups=20, **shape), method=method)
    new = write_sequences(tmp_path / "new", "abcz", groups=1, seed=1, **shape)
    np.save(tmp_path / "stitched.npy", np.concatenate([np.load(new / f"{label}_0_0.npy") for label in "bazc"]))
    found = [(each.label, round(each.start), round(each.end)) for each in model.timeline(tmp_path / "stitched.npy")]
    assert found == [("b", 0, 16), ("a", 16, 32), (None, 32, 48), ("c", 48, 64)]


@pytest.mark.parametrize(
    ("settings", "read_again"), [({}, 6), ({"timeline_windows": 1}, 15), ({"reject_rate": 0.15}, 12)]
)
def test_only_a_sample_of_the_videos_is_read_again(
    settings, read_again, colour_video, tiny_xclip, tmp_path, monkeypatch
):
    read, again = FeatureReader.read_excerpts, []
    monkeypatch.setattr("actsure.training.clips._LEAST_EXCERPTS", 6)
    monkeypatch.setattr(FeatureReader, "read_excerpts", lambda self, videos: again.extend(videos) or read(self, videos))
    for k, name in enumerate([*COLOURS] * 5):
        colour_video(tmp_path / "clips" / name / f"{k}.mp4", COLOURS[name], seconds=3, seed=k)
    model = actsure.train(tmp_path / "clips", backbone=tiny_xclip, **{"reject_rate": 0} | settings)
    assert Counter(each.labels[0] for each in again) == dict.fromkeys(COLOURS, read_again // 3)
    new = colour_video(tmp_path / "new.mp4", COLOURS["green"], seconds=5, seed=99)
    assert [(each.label, each.start, each.end) for each in model.timeline(new)] == [("green", 0, 5)]
