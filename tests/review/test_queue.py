import shutil
from pathlib import Path

import numpy as np
import pytest

from actsure.core.errors import ActsureError
from actsure.core.results import Candidate
from actsure.model.card import ClipCard
from actsure.model.model import Exemplars
from actsure.review.behaviours import ConflictError
from actsure.review.decisions import Decision, open_decisions, read_decisions, write_decisions
from actsure.review.items import Item
from actsure.review.session import Session


@pytest.fixture
def table(tmp_path):
    return tmp_path / "out.csv"


@pytest.fixture
def start(table):
    exemplars = Exemplars((ClipCard(video="a.mp4", label="groom", span=None),), np.eye(6)[5:])
    top, names = (Candidate("groom", 0.6), Candidate("walk", 0.4)), ("0.mp4", "1.mp4", "2.mp4", "known.npy")
    items = [Item(table.with_name(name), ("groom",), top, 0.0, np.eye(6)[k]) for k, name in enumerate(names)]
    return lambda: Session(items, exemplars, ["groom", "walk"], open_decisions(table))


def rows(table):
    return [(each.video.stem, *each.labels) for each in read_decisions(table)]


def undo(session, done):
    session.edits.replay(done[0], backwards=True)


def redo(session, done):
    session.edits.replay(done[0], backwards=False)


def newest(session, words=""):
    return session.listing(words, 1)["decisions"][0]["key"]


@pytest.mark.parametrize("restart", [False, True])
def test_a_time_typed_by_hand_is_not_asked_again_and_outlives_a_change(start, table, restart):
    session = start()
    session.decide([2], ["groom"])
    write_decisions(table, [Decision(table.with_name("2.mp4"), (12.5, 21), ("groom",))])
    session = start() if restart else session
    assert session.state()["decided"] == 1
    with pytest.raises(ActsureError, match="by hand"):
        session.decide([2], ["groom"])
    session.change(newest(session), ["walk"])
    assert read_decisions(table) == [Decision(table.with_name("2.mp4"), (12.5, 21), ("walk",))]


def test_an_added_class_keeps_its_key_whatever_else_is_added_or_removed(start, table):
    session = start()

    def keys():
        return {label: key for key, label, _ in session.state()["item"]["top"]}

    session.decide([0], ["dig"])
    session.decide([1], ["jump"])
    session.decide([2], [*"pqrstu"])
    before = keys()
    assert before == dict(zip(["groom", "walk", "dig", "jump", *"pqrst"], range(1, 10), strict=True))
    session.change(newest(session, "0.mp4"), ["t"])  # now the first to be used, and dig is gone
    del before["dig"]
    assert keys() == before | {"u": 3}


def test_an_undo_takes_back_its_own_edit_and_a_redo_yields_to_a_later_decision(start, table):
    session = start()
    first = session.decide([0], ["groom"])
    assert first[1] == f"{table.parent.name}/0.mp4 as groom"
    session.decide([1], ["walk"])
    undo(session, first)
    assert (rows(table), session.state()["item"]["id"]) == ([("1", "walk")], 0)
    redo(session, first)
    undo(session, first)
    session.decide([0], [])
    with pytest.raises(ActsureError, match="another tab"):
        redo(session, first)
    assert rows(table) == [("1", "walk"), ("0",)]


def test_an_undo_that_was_overtaken_leaves_the_change_and_does_not_bar_earlier_ones(start, table):
    session = start()
    first, second = session.decide([0], ["groom"]), session.decide([1], ["groom"])
    session.change(key := newest(session), ["walk"])
    for stale in (lambda: session.change(key, None), lambda: undo(session, second)):
        with pytest.raises(ActsureError, match="another tab"):
            stale()
    undo(session, first)
    assert rows(table) == [("1", "walk")]


def test_skipped_clips_come_last_in_their_turn(start):
    session, shown = start(), []
    for _ in range(6):
        shown.append(session.state()["item"]["id"])
        last = session.skip(shown[-1])
    undo(session, last)
    assert (sorted(shown[:4]), shown[4:], session.state()["item"]["id"]) == ([0, 1, 2, 3], shown[:2], shown[-1])


def test_one_of_several_decisions_is_found_changed_and_removed_alone(start, table):
    write_decisions(table, [Decision(table.parent / "Elsewhere.mp4", None, ("rear",))])
    session = start()
    session.decide([0, 1, 2], ["groom"])
    listing = session.listing(".MP4 groom", 2)
    assert (listing["found"], [row["answer"] for row in listing["decisions"]]) == (3, [("groom",)] * 2)
    changed = session.change(listing["decisions"][1]["key"], ["walk"])
    assert session.state(newest(session, "elsewhere"))["item"]["id"] is None
    removed = session.change(newest(session, "elsewhere"), None)
    assert rows(table) == [("0", "groom"), ("1", "walk"), ("2", "groom")]
    assert "the removal of" in removed[1] and "from groom to walk" in changed[1]
    undo(session, removed)
    undo(session, changed)
    assert [labels for _, labels in rows(table)] == ["rear", "groom", "groom", "groom"]


@pytest.mark.parametrize(("name", "similar"), [("grooom", "groom"), ("wa-lk", "walk"), ("Unknown", None)])
def test_a_doubtful_name_is_asked_about_once(start, table, name, similar):
    session = start()
    with pytest.raises(ConflictError) as refusal:
        session.decide([0], [name])
    assert (refusal.value.similar, table.exists()) == (similar, False)
    session.decide([0], [name], confirmed=True)
    session.decide([1], [name.upper()])
    assert rows(table) == [("0", name), ("1", name)]


def test_one_of_a_clips_two_rows_is_removed_and_comes_back(start, table):
    halves = [Decision(table.with_name("0.mp4"), span, ("walk",)) for span in ((30, 50), (55, 90))]
    write_decisions(table, halves)
    session = start()
    removed = session.change(newest(session), None)
    assert (read_decisions(table), session.state()["decided"]) == (halves[:1], 1)
    undo(session, removed)
    assert read_decisions(table) == halves


def test_a_stored_table_opens_whole_and_stays_so(start, table):
    stored = Path(shutil.copy(Path(__file__).parents[1] / "stored/format1/review.csv", table)).read_text()
    session = start()
    listed = [(row["span"], row["labels"]) for row in session.listing("", 9)["decisions"]]
    assert (listed, session.state()["decided"]) == ([((1.5, 3), ()), (None, ("=new",))], 1)
    session.decide([0], ["walk"])
    assert table.read_text() == f"{stored}0.mp4,walk,,,,true\n"
