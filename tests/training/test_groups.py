"""What is held out together, where DATA has no column `group`."""

from pathlib import Path

import numpy as np
import pytest

from actsure.core.recording import Recording
from actsure.training import near_duplicates
from actsure.training.near_duplicates import find_sources


def write_sources(folder, column):
    """Three clips from each of 40 sources, whose labels are arbitrary: only a leak can do better than chance."""
    rng, lines = np.random.default_rng(0), [f"video,label,{column}"]
    for source in range(40):
        scene = rng.normal(size=64)
        for clip in range(3):
            np.save(folder / f"{source}_{clip}.npy", scene + rng.normal(0, 0.5, (2, 64)))
            lines.append(f"{source}_{clip}.npy,{'ab'[source % 2]},s{source}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


@pytest.mark.parametrize(("column", "ungrouped"), [("subject", 0), ("notes", 120)])
def test_a_source_stays_in_one_fold(column, ungrouped, run, tmp_path):
    data = write_sources(tmp_path, column)
    [summary] = run("train", data, "--out", tmp_path / "model", "--format", "json").records
    assert (summary["groups"], summary["ungrouped"], summary["sure_share"]) == (40, ungrouped, 0)
    assert summary["accuracy"] == pytest.approx(0.5, abs=0.2)
    [compared] = run("compare", data, "--methods", "auto", "--test-folds", 2, "--format", "json").records
    assert (compared["accuracy"], compared["ungrouped"]) == (pytest.approx(0.5, abs=0.2), ungrouped)
    printed = run("train", data, "--out", tmp_path / "again").out
    for words in ("No groups were given.", "keep near-duplicates together (40 distinct sets)"):
        assert (words in printed) == bool(ungrouped)
    assert ("in folds by group" in printed, "in 40 groups" in printed) == (not ungrouped,) * 2


def count_sources(x, labels, **facts):
    clips = [Recording(Path(f"{index:04}.npy"), (str(label),), **facts) for index, label in enumerate(labels)]
    return len(set(find_sources(dict(zip(clips, x, strict=True))).values()))


@pytest.mark.parametrize("scenes", [1, 2])
def test_fixed_cameras_join_no_more_than_a_chance_pair(scenes):
    rng, index = np.random.default_rng(0), np.arange(120)
    x = 20 * rng.normal(size=(scenes, 64))[index % scenes] + 0.3 * rng.normal(size=(3, 64))[index % 3]
    assert count_sources(x + rng.normal(size=x.shape), index % 3) >= 119


def test_given_groups_and_arenas_are_left_alone():
    x, labels = np.eye(10).repeat(2, axis=0), np.zeros(20)
    assert [count_sources(x, labels, **facts) for facts in ({}, {"group": "a"}, {"region": (0, 0, 1, 1)})] == [10, 0, 0]


def test_many_clips_are_compared_a_block_at_a_time(monkeypatch):
    """Each clip has a copy beside it in order of name, and two more in the other block."""
    monkeypatch.setattr(near_duplicates, "_BLOCK", 20)
    assert count_sources(np.tile(np.eye(10).repeat(2, axis=0), (2, 1)), np.zeros(40)) == 20
