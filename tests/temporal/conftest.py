import numpy as np
import pytest


@pytest.fixture
def with_networks(monkeypatch):
    monkeypatch.setattr("actsure.methods.recordings.fitting._MIN_GAIN", -np.inf)


@pytest.fixture(scope="module", autouse=True)
def _brief_training():
    """These problems are easy, and the usual number of updates would double the tests' time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("actsure.methods.recordings.network._MIN_UPDATES", 25)
        patch.setattr("actsure.methods.recordings.network._EPOCHS", 8)
        patch.setattr("actsure.methods.recordings.kernel._UPDATES", 20)
        yield
