"""The predictor for a timeline's windows, in a model trained on .npy clips."""

import numpy as np
import pytest

import actsure
from actsure.methods.clips.kernel import Kernel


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
