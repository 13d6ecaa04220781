"""Subjects pass through every export, and read back."""

import random

import openpyxl
import pympi
import pytest

import actsure
from actsure.core.recording import Interval
from actsure.core.results import Segment, Timeline
from actsure.io.timelines.formats import write_timelines
from tests.io.test_annotations import read

NAMES = ["Ada", "=1+1", "007", "NA", "a@b", '<i>"x"</i> &amp;', "走る", "actsure:x", "actions 2"]
STORY = {"Ada": [(0, 4, "run"), (2, 6, "run")], "Bo": [(1, 5, "run")], "Cy": []}


def timeline(video, story):
    own = [
        Timeline(
            str(video),
            20,
            tuple(Segment(str(video), *each, not each[2], 0.5, 0.25, name) for each in spans),
            subject=name,
        )
        for name, spans in story.items()
    ]
    segments = sorted((segment for each in own for segment in each), key=lambda segment: segment.start)
    return Timeline(str(video), 20, tuple(segments), subjects=tuple(own))


@pytest.fixture
def write(tmp_path):
    (tmp_path / "a.mp4").touch()
    return lambda name, story=STORY: write_timelines([timeline(tmp_path / "a.mp4", story)], tmp_path / name)[0]


@pytest.mark.parametrize("suffix", [".csv", ".eaf", ".tsv", ".xlsx"])
def test_random_timelines_read_back_with_their_idle_subjects(write, suffix):
    draw = random.Random(0)
    for most in [0, *[3] * 12]:
        story = {
            name: {
                (*sorted(draw.sample(range(8), 2)), draw.choice(["run", "sit", None]))
                for _ in range(draw.randint(0, most))
            }
            for name in draw.sample(NAMES, draw.randint(1, 5))
        }
        dataset = read(write(f"out{suffix}", story))
        (example,) = dataset.examples
        assert (dataset.problems, set(example.subjects)) == ((), set(story))
        assert set(example.intervals) == {Interval(*span, subject=name) for name in story for span in story[name]}


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".eaf", ".tsv", ".xlsx"])
def test_each_export_is_scored_subject_by_subject(write, suffix):
    answers = write(f"out{suffix}", STORY | {"Bo": [(3, 5, "run")]})
    scores = actsure.evaluate(None, write("truth.csv"), predictions=answers)
    run = scores.per_class["run"]
    assert (scores.subjects, scores.failed, run.true_seconds, run.predicted_seconds) == (3, (), 10, 8)
    assert (run.precision, run.recall) == (1, 0.8)


def test_subtitles_name_the_subject_as_text(write):
    story = {"<b>": [(0, 1, "run")]}
    assert write("a.vtt", story).read_text("utf-8").splitlines()[3] == "&lt;b&gt;: run"
    assert write("a.srt", story).read_text("utf-8").splitlines()[2] == "＜b＞: run"


def test_a_subject_is_no_formula(write):
    story = {"=1+1": [(0, 1, "run")]}
    assert write("a.csv", story).read_text().splitlines()[1].endswith(",'=1+1")
    cell = openpyxl.load_workbook(write("a.xlsx", story)).active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_elan_tiers_name_their_participant(write):
    tiers = {name: tier[2]["PARTICIPANT"] for name, tier in pympi.Eaf(write("a.eaf")).tiers.items()}
    assert tiers == {"actions@Ada": "Ada", "actions 2@Ada": "Ada", "actions@Bo": "Bo", "actions@Cy": "Cy"}
