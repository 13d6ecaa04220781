"""A key acts only on what the page shows. One server serves all, and the model's answers are made up."""

import re

import pytest
from playwright.sync_api import expect

from tests.pages.editor import Editor
from tests.pages.holding import Held
from tests.pages.test_editor import drag, go, mark, name_behaviours, point, press, saved, shows

MODEL = {"version": 1, "reading": {"done": 2, "total": 2, "share": 1, "failed": []}, "folder": None, "models": []}


@pytest.fixture(scope="module")
def running(tmp_path_factory, tiny_xclip):
    editor = Editor(tmp_path_factory.mktemp("keys"), tiny_xclip)
    editor.start()
    yield editor
    editor.kill()


@pytest.fixture
def editor(running):
    """With no decisions."""
    for path in running.table.parent.glob("labels*.csv"):
        path.unlink()
    name_behaviours(running)
    return running


def moment(recording, start, end, **more):
    return {"recording": recording, "subject": None, "start": start, "end": end, **more}


def open_with_answers(page, editor, proposals=(), worth=(), alike=()):
    """The proposals are for a.mp4."""
    found = [moment(0, start, end, label=label, confidence=0.8) for label, start, end in proposals]
    for route, answer in {
        "model": MODEL,
        "recordings/0/proposals": {"ready": True, "proposals": found},
        "recordings/1/proposals": {"ready": True, "proposals": []},
        "next": {"moments": worth},
        "similar": {"moments": alike},
    }.items():
        page.route(f"**/editor/{route}", lambda route, _, answer=answer: route.fulfill(json=answer))
    editor.open(page)


def test_a_bout_away_from_the_playhead_is_not_relabelled(page, editor):
    editor.open(page)
    mark(page, "r", 2, 4)
    drag(page, 1, 4, 5)
    expect(page.locator("#chosen")).to_contain_text("Chosen: red")
    go(page, 3)
    expect(page.locator("#chosen")).to_contain_text("relabels it")
    go(page, 7)
    expect(page.locator("#chosen")).to_contain_text("starts a new bout")
    mark(page, "b", 7, 10)
    saved(page)
    rows = [("a.mp4", "blue", 7, 10), ("a.mp4", "red", 2, pytest.approx(5, abs=0.04))]
    assert editor.rows() == rows

    page.mouse.click(*point(page, 1, 3))
    page.keyboard.type("ljump\n")
    expect(page.locator(".behaviour")).to_have_count(3)
    press(page, "Escape")
    saved(page)
    assert editor.rows() == rows

    page.mouse.click(*point(page, 1, 3))
    press(page, "+", "+", "End", "Delete")
    expect(page.locator("#message")).to_contain_text("Nothing was changed yet")
    expect(page.locator("#time")).to_have_value("0:02.00")
    assert editor.rows() == rows
    press(page, "Delete")
    saved(page)
    assert editor.rows() == rows[:1]


def test_a_proposal_is_accepted_only_if_it_has_a_name_and_is_shown(page, editor):
    open_with_answers(page, editor, [(None, 0, 2), ("red", 2, 5)])
    expect(page.locator("#chosen")).to_contain_text("an unknown action")
    press(page, "a")
    expect(page.locator("#message")).to_contain_text("no name to accept")
    press(page, "s", "Space", "End", "a")
    expect(page.locator("#message")).to_contain_text("Nothing was changed yet")
    shows(page, 0)
    assert editor.rows() == []
    press(page, "a")
    saved(page)
    assert editor.rows() == [("a.mp4", "red", 2, 5)]


def test_alike_moments_are_played_as_they_are_ticked(page, editor):
    alike = [moment(1, 2, 4), moment(1, 7, 10), moment(1, 4, 5), moment(0, 10, 12)]
    open_with_answers(page, editor, [("red", 2, 5), ("blue", 7, 10)], alike=alike)
    chosen = page.locator("#chosen")
    expect(chosen).to_contain_text("Proposed: red")
    held = Held(page, "**/recordings/1/video", times=1)
    press(page, "g")
    expect(chosen).to_contain_text("0:02.00 to 0:04.00. A behaviour's key labels the 2 ticked")
    expect(page.locator("#name")).to_have_text("b.mp4")
    press(page, "a")
    expect(page.locator("#message")).to_contain_text("Wait for the picture")
    held.take().continue_()
    shows(page, 0)
    press(page, "g")
    shows(page, 2)
    press(page, "Shift+G")
    page.locator("#alike input").nth(3).click()
    expect(chosen).to_contain_text("0:04.00 to 0:05.00. A behaviour's key labels the 3 ticked")
    expect(page.locator(".timeline-outline")).to_be_visible()
    press(page, "a")
    expect(chosen).to_contain_text("Proposed: blue")
    expect(page.locator("#name")).to_have_text("a.mp4")
    expect(page.locator("#alike")).to_be_hidden()
    saved(page)
    assert editor.rows() == [("a.mp4", "red", 2, 5), ("b.mp4", "red", 2, 4), ("b.mp4", "red", 4, 5)]


def test_a_stretch_worth_labelling_is_drawn_and_no_key_labels_it_whole(page, editor):
    open_with_answers(page, editor, worth=[moment(1, 1, 10, reason="It is typical.")])
    page.click("#tab-train")
    page.locator("#panel-train .card button").click()
    expect(page.locator("#name")).to_have_text("b.mp4")
    expect(page.locator("#hint")).to_contain_text("0:01.00 to 0:10.00")
    box = page.locator(".timeline-outline").bounding_box()
    assert [box["x"], box["x"] + box["width"]] == pytest.approx([point(page, 0, time)[0] for time in (1, 10)], abs=1.5)
    press(page, "r")
    expect(page.locator("#saving")).to_contain_text("Marking")
    expect(page.locator(".timeline-outline")).to_be_hidden()
    press(page, "Escape")
    assert editor.rows() == []


def test_a_reload_keeps_the_place_and_a_message_lasts_until_the_next_step(page, editor):
    editor.table.with_suffix(".subjects.csv").write_text("subject,left,top,width,height\nL,0,0,.5,1\nR,.5,0,.5,1\n")
    editor.open(page)
    press(page, "PageDown")
    expect(page.locator("#name")).to_have_text("b.mp4")
    page.select_option("#subject", label="R")
    page.click("#tab-decisions")
    go(page, 8.3)
    press(page, "+")
    times = page.locator(".timeline-axis span").all_inner_texts()
    page.reload()
    expect(page.locator("#time")).to_have_value("0:08.30")
    expect(page.locator("#name")).to_have_text("b.mp4")
    expect(page.locator("#region")).to_have_text("R")
    expect(page.locator("#panel-decisions")).to_be_visible()
    expect(page.locator(".timeline-axis span")).to_have_text(times)
    shows(page, 2)

    page.set_viewport_size({"width": 700, "height": 500})
    press(page, "Delete")
    expect(page.locator("#message")).to_have_text(re.compile("First choose"))
    expect(page.locator("#message")).to_be_in_viewport(ratio=1)
    press(page, "ArrowRight")
    expect(page.locator("#message")).to_be_empty()


def test_the_command_of_checks_follows_the_model(page, editor):
    editor.table.with_suffix(".checks.csv").write_text("video,time,label\nvideos/a.mp4,3,red\n")
    open_with_answers(page, editor)
    page.click("#tab-checks")
    panel = page.locator("#panel-checks")
    expect(panel).to_contain_text("Once you have trained one")
    assert panel.locator(".command").evaluate("box => box.scrollHeight <= box.clientHeight")
    trained = {"trained": True, "command": "actsure summary --model new"}
    page.route("**/editor/checks", lambda route: route.fulfill(json=route.fetch().json() | trained))
    page.route("**/editor/model", lambda route: route.fulfill(json=MODEL | {"folder": "new", "version": 2}))
    expect(panel.locator(".command")).to_have_text(trained["command"])
    expect(panel).not_to_contain_text("Once you have")
