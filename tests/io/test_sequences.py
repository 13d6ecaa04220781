import numpy as np
import pytest

from actsure.core.errors import VideoError
from actsure.io import sequences
from actsure.io.sequences import load_sequence


@pytest.mark.parametrize(
    ("stored", "expected"),
    [(np.array([[1, 2], [3, 4]], ">f8").T, [[1, 3], [2, 4]]), (np.array([1, 2]), [[1, 2]])],
)
def test_values(tmp_path, stored, expected):
    np.save(tmp_path / "a.npy", stored)
    sequence = load_sequence(tmp_path / "a.npy")
    assert (sequence.tolist(), sequence.dtype) == (expected, np.float32)


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ([[0], [np.nan]], "row 1"),
        ([[1e300]], "infinite"),
        ([[[0]]], "shape"),
        (["a"], "not real numbers"),
        ([{}], "not real numbers"),
        ([0] * 9, "limit of 8"),
    ],
)
def test_unusable_features_fail_alone(tmp_path, monkeypatch, stored, message):
    monkeypatch.setattr(sequences, "MAX_SEQUENCE_VALUES", 8)
    np.save(tmp_path / "a.npy", np.array(stored))
    with pytest.raises(VideoError, match=message):
        load_sequence(tmp_path / "a.npy")


def test_a_file_missing_or_cut_anywhere_fails_alone(tmp_path):
    path = tmp_path / "a.npy"
    with pytest.raises(VideoError, match="No such file"):
        load_sequence(path)
    np.save(path, np.ones((2, 2)))
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(VideoError, match="damaged" if length else "empty"):
            load_sequence(path)
