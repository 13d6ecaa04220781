"""Intervals written as each tool writes them come back the same. test_export.py covers actsure's own files."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actsure.core.recording import Interval
from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_dataset
from actsure.io.tables.cells import parse_seconds
from actsure.io.tables.table import format_table

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30)
RATE = 8
spans = st.tuples(
    st.integers(0, 20_000), st.integers(1, 500), st.sampled_from(["run", "a, b; c", '"é"', "走る", "007"])
)


def table(intervals, separator):
    rows = [{"video": "a.mp4", "label": label, "start": start, "end": end} for start, end, label in intervals]
    mark = "," if separator == ";" else "."
    rows = [row | {key: str(row[key]).replace(".", mark) for key in ("start", "end")} for row in rows]
    return "t.csv", format_table(rows, list(rows[0]), separator)


def boris(intervals, separator):
    columns = ["Media file name", "Behavior", "Behavior type", "Start (s)", "Stop (s)"]
    rows = [("a.mp4", label, "STATE", f"{start:.3f}", f"{end:.3f}") for start, end, label in intervals]
    return "t.csv", format_table([dict(zip(columns, row, strict=True)) for row in rows], columns, separator)


def label_studio(intervals, _separator):
    values = [
        {"ranges": [{"start": start * RATE + 1, "end": end * RATE}], "timelinelabels": [label]}
        for start, end, label in intervals
    ]
    return "t.json", json.dumps([{"video": "a.mp4", "labels": values}])


@pytest.mark.parametrize("form", [table, boris, label_studio])
@seeded
@given(st.lists(spans, min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_intervals_read_back(tmp_path_factory, form, frames, separator):
    intervals = [(first / RATE, (first + length) / RATE, label) for first, length, label in frames]
    name, text = form(intervals, separator)
    file = tmp_path_factory.mktemp("data") / name
    file.write_text(text, encoding="utf-8")
    dataset = read_dataset([file], DataSettings(annotation_frame_rate=RATE))
    assert (dataset.problems, dataset.counts.intervals) == ((), len(intervals))
    assert set(dataset.examples[0].intervals) == {Interval(*each) for each in intervals}


@seeded
@given(st.integers(0, 10**8), st.sampled_from(".,"))
def test_every_way_to_write_a_time_agrees(ms, mark):
    whole, part = ms // 1000, f"{mark}{ms % 1000:03}"
    clocks = [f"{whole}", f"{whole // 60}:{whole % 60:02}", f"{whole // 3600}:{whole // 60 % 60:02}:{whole % 60:02}"]
    assert {parse_seconds(clock + part, mark) for clock in clocks} == {ms / 1000}
