"""Whole jobs in the editor, by keyboard and by mouse, checked against the table's rows."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import av
import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

import actsure
from tests.pages.holding import Held

NAME = '<b>"sun", é'


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def go(page, time):
    press(page, "Shift+T")
    page.keyboard.type(f"{time}\n")


def mark(page, key, start, end):
    for time in (start, end):
        go(page, time)
        press(page, key)


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved to labels.csv")


def name_behaviours(editor):
    editor.table.with_suffix(".behaviours.csv").write_text("name,key\nred,r\nblue,b\n")


def point(page, row, seconds):
    box = page.locator(".timeline-rows canvas").nth(row).bounding_box()
    return box["x"] + box["width"] * seconds / 12, box["y"] + box["height"] / 2


def drag(page, row, start, end):
    page.mouse.move(*point(page, row, start))
    page.mouse.down()
    page.mouse.move(*point(page, row, end), steps=2)
    page.mouse.up()


def shows(page, channel):
    """Waits until red (0) or blue (2) fills the picture."""
    page.wait_for_function(
        """(channel) => {
          const pen = new OffscreenCanvas(1, 1).getContext("2d");
          pen.drawImage(document.querySelector("video"), 0, 0, 1, 1);
          return pen.getImageData(0, 0, 1, 1).data[channel] > 170;
        }""",
        arg=channel,
        timeout=10_000,
    )


def near(rows):
    """A pixel is 0.02 s."""
    return [(*row[:2], *(pytest.approx(time, abs=0.04) for time in row[2:])) for row in rows]


@pytest.fixture
def tabs(browser, editor):
    """Opens pages on which requests may fail, though no script may."""
    context, errors = browser.new_context(viewport={"width": 1280, "height": 800}), []
    context.on("weberror", lambda error: errors.append(str(error.error)))

    def open_tab():
        editor.open(page := context.new_page())
        return page

    yield open_tab
    context.close()
    assert errors == []


def test_a_recording_is_labelled_from_nothing_by_keyboard(page, editor):
    editor.open(page)
    expect(page.locator("#hint")).to_contain_text("Start by naming")
    page.keyboard.type(f"red\nl{NAME}\n")  # whose s, u and n are shortcuts outside a field
    expect(page.locator(".behaviour")).to_have_text(["1red", f"2{NAME}"])
    go(page, "0:01.9")
    press(page, "ArrowRight")
    shows(page, 0)  # the first red frame
    press(page, "1", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "2")
    expect(page.locator("#saving")).to_contain_text("Marking")
    go(page, 10)
    press(page, "2", "1", "Escape", "Home", "Shift+F", "End", "Shift+F")
    saved(page)
    assert editor.rows() == [("a.mp4", "", 0, 12), ("a.mp4", NAME, 5, 10), ("a.mp4", "red", 2, 5)]

    go(page, 7)
    press(page, "Shift+X", "ArrowUp", "1", "ArrowRight", "[")
    saved(page)
    split = [("a.mp4", "", 0, 12), ("a.mp4", NAME, 7, 10), ("a.mp4", "red", 2, 5), ("a.mp4", "red", 5.1, 7)]
    assert editor.rows() == split
    press(page, "Shift+J", "Delete", "u")
    expect(page.locator("#message")).to_have_text("Undid: deleted red, 0:02.00 to 0:07.00.")
    press(page, "Control+z")
    saved(page)
    assert editor.rows() == split
    press(page, "Shift+U")
    expect(page.locator("#message")).to_have_text("Redid: joined two into red, 0:02.00 to 0:07.00.")

    press(page, "PageDown")
    expect(page.locator("#name")).to_have_text("b.mp4")
    go(page, 9)
    press(page, ">", ">", ">", "2", "Space")  # the video's end ends the bout
    expect(page.locator("#message")).to_contain_text("0:09.00 to 0:12.00")
    saved(page)
    assert page.evaluate("document.querySelector('video').playbackRate") == 4
    assert editor.rows() == [*split[:2], ("a.mp4", "red", 2, 7), ("b.mp4", NAME, 9, 12)]
    press(page, "?")
    expect(page.locator("#keys")).to_contain_text("Split it at the playhead")


def test_a_subject_is_labelled_by_mouse(tabs, editor):
    name_behaviours(editor)
    editor.table.with_suffix(".subjects.csv").write_text("subject,left,top,width,height\nL,0,0,.5,1\nR,.5,0,.5,1\n")
    page = tabs()
    page.select_option("#subject", "R")
    picture, region = (page.locator(each).bounding_box() for each in ("video", "#region"))
    assert (region["x"], region["width"]) == pytest.approx(
        (picture["x"] + picture["width"] / 2, picture["width"] / 2), abs=1
    )
    for row, start, end in ((0, 1, 11), (1, 2, 4), (1, 4, 5), (1, 9, 7)):  # the third drags an end
        drag(page, row, start, end)
    page.mouse.click(*point(page, 1, 8))
    page.select_option("#relabel", "blue")
    page.get_by_role("button", name="Split").click()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Undo").click()
    press(page, "Space", "Space")  # plays and pauses, and undoes no more
    saved(page)
    rows = [("a.mp4", "", 1, 11), ("a.mp4", "blue", 7, 8), ("a.mp4", "blue", 8, 9), ("a.mp4", "red", 2, 5)]
    assert editor.rows() == near(rows)
    assert all("R" in line.split(",") for line in editor.table.read_text().splitlines()[1:])

    page.fill("#behaviour-name", "blues")
    page.get_by_role("button", name="Add").click()
    page.get_by_role("button", name="Use “blue”").click()
    page.get_by_label("Change the name or key of red").click()
    page.keyboard.type("warm")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator(".behaviour")).to_have_text(["Rwarm", "Bblue"])
    page.locator("#recordings button", has_text="b.mp4").click()
    expect(page.locator("#name")).to_have_text("b.mp4")
    assert editor.rows() == near([*rows[:3], ("a.mp4", "warm", 2, 5)])


def test_a_click_on_a_recording_outlasts_a_change_of_the_counts(tabs, editor):
    name_behaviours(editor)
    page = tabs()
    first, second = (page.locator("#recordings button", has_text=name) for name in ("a.mp4", "b.mp4"))
    before = first.text_content()
    second.hover()
    page.mouse.down()
    mark(page, "r", 1, 2)
    expect(first).not_to_have_text(before)
    page.mouse.up()
    expect(page.locator("#name")).to_have_text("b.mp4")
    expect(second).to_have_attribute("aria-current", "true")
    expect(first).to_have_attribute("aria-current", "false")


def test_slow_replies_a_blocked_table_and_a_killed_server_lose_nothing(tabs, editor):
    name_behaviours(editor)
    page = tabs()
    held = Held(page, "**/editor/edit")
    mark(page, "r", 1, 2)
    mark(page, "b", 3, 4)
    press(page, "u", "l", "u", "s", "a", "Escape")
    first = held.take()
    expect(page.locator("#saving")).to_have_text("Saving…")
    assert (held.waiting, editor.rows()) == ([], [])
    first.fetch()  # it is saved, but the reply is lost
    first.abort()
    expect(page.locator("#saving")).to_have_text("3 edits NOT saved")
    page.unroute("**/editor/edit")
    saved(page)
    assert editor.rows() == [("a.mp4", "red", 1, 2)]

    aside = editor.table.rename(editor.table.with_name("aside"))
    editor.table.mkdir()
    mark(page, "b", 5, 6)
    expect(page.locator("#saving")).to_have_text("1 edit NOT saved")
    expect(page.locator("#fault")).to_contain_text("labels.csv")
    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    page.reload()
    editor.table.rmdir()
    aside.rename(editor.table)
    saved(page)
    assert (warnings, editor.rows()) == (["beforeunload"], [("a.mp4", "blue", 5, 6), ("a.mp4", "red", 1, 2)])

    expect(page.locator("#length")).to_have_text("of 0:12.00")
    editor.kill()
    mark(page, "r", 8, 9)
    expect(page.locator("#saving")).to_have_text("1 edit NOT saved")
    editor.start()
    saved(page)
    editor.kill()
    mark(page, "r", 10, 11)
    (editor.videos / "b.mp4").rename(editor.videos / "0.mp4")  # a.mp4 gets another number, and the page another address
    page.fill("#address", editor.start())
    press(page, "Enter")
    saved(page)
    assert editor.rows() == [("a.mp4", "blue", 5, 6), *(("a.mp4", "red", start, start + 1) for start in (1, 8, 10))]


def test_a_rename_is_undone_in_its_turn(tabs, editor):
    name_behaviours(editor)
    page = tabs()
    mark(page, "r", 1, 2)
    saved(page)
    page.get_by_label("Change the name or key of red").click()
    page.keyboard.type("pink")
    press(page, "Enter")
    expect(page.locator("#undo")).to_have_attribute("title", re.compile("the name or key of red"))
    for key, labels in (("u", ["red"]), ("u", []), ("Shift+U", ["red"]), ("Shift+U", ["pink"])):
        press(page, key)
        saved(page)
        assert [label for _, label, *_ in editor.rows()] == labels
    expect(page.locator("#behaviours")).to_contain_text("pink")


def test_whoever_takes_the_port_gets_no_token_and_the_page_goes_on_afterwards(tabs, editor):
    name_behaviours(editor)
    page, heard = tabs(), []
    first = urlsplit(editor.address)
    greeting = httpx.get(f"http://{first.netloc}/hello?challenge=old", trust_env=False).json()

    class Stranger(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.requestline}\n{self.headers}")
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(greeting).encode())  # a true one, for another challenge

        def do_POST(self):
            self.do_GET()

    editor.kill()
    with HTTPServer(("127.0.0.1", first.port), Stranger) as stranger:
        threading.Thread(target=stranger.serve_forever, daemon=True).start()
        mark(page, "r", 8, 9)
        page.click("#tab-decisions")
        expect(page.locator("#saving")).to_have_text("1 edit NOT saved")
        while len(heard) < 4:
            page.wait_for_timeout(100)
        stranger.shutdown()
    assert all(each.startswith("GET /hello?challenge=") and first.path not in each for each in heard)
    key = page.get_attribute("script", "data-key-of-review")
    assert key not in str([heard, page.evaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")])

    second = editor.start()
    saved(page)
    assert (editor.rows(), page.url) == ([("a.mp4", "red", 8, 9)], second)
    assert httpx.get(first.geturl(), trust_env=False).status_code == 403
    expect(page.locator("video")).to_have_js_property("src", f"{second}editor/recordings/0/video")
    shows(page, 2)
    page.reload()
    saved(page)


def test_two_tabs_keep_each_others_decisions(tabs, editor):
    name_behaviours(editor)
    first, second = tabs(), tabs()
    mark(first, "r", 2, 5)
    saved(first)
    mark(second, "b", 7, 10)
    saved(second)
    press(first, "u", "u")
    expect(first.locator("#message")).to_have_text("There is nothing to undo in this tab.")
    saved(first)
    assert editor.rows() == [("a.mp4", "blue", 7, 10)]

    second.route("**/editor/recordings/0", lambda route: route.abort())  # so it does not hear of what follows
    first.reload()
    expect(first.locator("#length")).to_have_text("of 0:12.00")
    press(first, "ArrowDown", "r")
    saved(first)
    press(second, "ArrowUp", "Shift+ArrowLeft", "[")
    expect(second.locator("#refusals")).to_contain_text("NOT saved: moved blue")
    expect(second.locator("#saving")).to_have_text("1 edit NOT saved")
    assert editor.rows() == [("a.mp4", "red", 7, 10)]
    press(second, "ArrowDown")
    expect(second.locator("#chosen")).to_be_visible()
    second.unroute("**/editor/recordings/0")
    expect(second.locator("#chosen")).to_be_hidden()  # the bout that it had chosen is gone
    press(second, "ArrowDown")
    expect(second.locator("#chosen")).to_contain_text("red, 0:07.00 to 0:10.00")


def test_proposals_are_decided_with_the_released_keys(page, editor, tiny_xclip, tmp_path):
    bouts = [f"videos/{name}.mp4,{bout}" for name in "ab" for bout in ("red,2,5", "blue,7,10")]
    (tmp_path / "truth.csv").write_text("\n".join(["video,label,start,end", *bouts]))
    actsure.train(tmp_path / "truth.csv", out=tmp_path / "model", backbone=tiny_xclip, task="timeline")
    page.goto(editor.start("--model", tmp_path / "model"))
    chosen = page.locator("#chosen")
    expect(chosen).to_contain_text("Proposed", timeout=30_000)
    page.locator("#recordings button", has_text="a.mp4").click()
    expect(page.locator("#name")).to_have_text("a.mp4")
    press(page, "Escape", "Home", "ArrowDown")
    expect(chosen).to_contain_text("Proposed: red")
    page.get_by_role("button", name="Accept").dblclick()
    expect(chosen).to_contain_text("Proposed: blue")
    press(page, "Space")
    saved(page)
    (red,) = editor.rows()
    assert red == ("a.mp4", "red", pytest.approx(2, abs=1), pytest.approx(5, abs=1))
    for keys, label in ((["a"], "blue"), (["n"], ""), (["2"], "red"), (["l", "x", "Enter"], "x")):
        press(page, *keys)
        expect(page.locator("#message")).to_contain_text("Marked")
        saved(page)
        assert [row[:2] for row in editor.rows() if row != red] == [("a.mp4", label)]
        press(page, "u")
        expect(page.locator("#name")).to_have_text("a.mp4")
        expect(chosen).to_be_visible()  # while it is hidden, it holds its last text
        expect(chosen).to_contain_text("Proposed: blue")
    press(page, "g")
    expect(chosen).to_contain_text("the 2 ticked")
    expect(page.locator("#alike .card[data-played]")).to_have_count(1)  # until then, a key only asks to wait
    page.wait_for_function("() => document.querySelector('video').readyState > 2")
    expect(page.locator("#notice")).to_be_hidden()
    press(page, "a")
    saved(page)
    assert [row[1] for row in editor.rows()].count("blue") == 2


def test_an_avi_plays_through_converted_parts_and_a_moved_video_says_so(tabs, editor):
    with av.open(str(editor.videos / "0.avi"), "w") as container:
        stream = container.add_stream("mpeg4", 5, width=64, height=48)
        for colour in [(200, 40, 40)] * 300 + [(40, 40, 200)] * 50:
            pixels = np.full((48, 64, 3), colour, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    name_behaviours(editor)
    page = tabs()
    go(page, "1:00")
    shows(page, 2)
    press(page, "ArrowLeft")
    shows(page, 0)
    assert "/parts/" in page.get_attribute("video", "src")
    press(page, "b", "Space")
    page.wait_for_function("() => document.querySelector('#time').value.startsWith('1:00.5')", polling="raf")
    press(page, "b")
    saved(page)
    ((video, label, start, end),) = editor.rows()
    assert (video, label, start) == ("0.avi", "blue", 59.8) and 60.5 <= end < 70

    reading = {"done": 1, "total": 3, "share": 0.425, "failed": [{"name": "b.mp4", "detail": "It is cut short."}]}
    page.route("**/editor/model", lambda route: route.fulfill(json={"reading": reading, "version": 0}))
    expect(page.locator("#reading")).to_contain_text("42%. You can label meanwhile. 1 could not be read: b.mp4")

    (editor.videos / "a.mp4").unlink()
    press(page, "PageDown")
    expect(page.locator("#message")).to_contain_text("moved or deleted")
    expect(page.locator("#recordings button").nth(1)).to_contain_text("moved or deleted")
    press(page, "PageDown")
    expect(page.locator("#name")).to_have_text("b.mp4")
