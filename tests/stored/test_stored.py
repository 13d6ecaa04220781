"""What a release stored must open and answer as it did. Never change the recorded files.

These tests use the public names, so that they outlive any change inside the package.
"""

import json

import pytest

from actsure.methods.table import METHODS
from tests.real_weights import real_weights
from tests.stored.answers import HERE, INPUTS, ask, differences, open_stored


@pytest.mark.parametrize(
    "stored", sorted(HERE.glob("format*/models/*")), ids=lambda path: f"{path.parts[-3]}-{path.name}"
)
def test_model_answers_as_it_did(stored, tmp_path):
    if stored.name.startswith("real-"):
        real_weights("image" if stored.name == "real-temporal" else "xclip")
    # A feature may lie so near a float16 tie that processors round it apart. Then the release was asked on each.
    records = [json.loads(file.read_text()) for file in sorted(stored.glob("answers*.json"))]
    recognizer = open_stored(stored, tmp_path, records[0]["load"])
    today = {name: ask(recognizer, INPUTS / name) for name in records[0]["answers"]}
    found = min(([*differences(each["answers"], today, stored.name)] for each in records), key=len)
    assert not found, "\n".join(found)


def test_default_precision_stays_near_float32(tmp_path):
    real_weights()
    stored = HERE / "format1/models/real-labels"
    recorded = json.loads((stored / "answers.json").read_text())
    answer = open_stored(stored, tmp_path, recorded["load"] | {"precision": "auto"}).predict(HERE / "format1/large.mp4")
    exact = recorded["answers"]["large.mp4"]["predict"]
    assert (answer.label, answer.confidence) == (exact["label"], pytest.approx(exact["confidence"], abs=0.1))


def test_every_method_has_a_stored_model():
    assert {*METHODS} <= {path.name for path in HERE.glob("format*/models/*")}


def test_differences_allow_additions_alone():
    recorded = {"number": 1.0, "end": 50.0, "names": ["a", "b"], "list": [1], "label": None}
    grown = {"number": 1.00005, "end": 50.001, "names": {"a", "b", "c"}, "list": [1], "label": None, "new": 0}
    assert [*differences(recorded, grown)] == []
    assert [*differences(recorded, {"number": 1.0002, "end": 50.002, "names": {"a"}, "list": [1, 2]})] == [
        "/number was 1.0 and is 1.0002",
        "/end was 50.0 and is 50.002",
        "/names/b is gone",
        "/list was [1] and is [1, 2]",
        "/label is gone",
    ]
