"""The queue under clumsy hands, slow replies and two tabs. The server runs here, on made-up answers."""

import shutil
import socket
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import uvicorn
from playwright.sync_api import expect

from actsure.core.results import Candidate
from actsure.model.card import ClipCard
from actsure.model.model import Exemplars
from actsure.review.address import Address
from actsure.review.decisions import open_decisions, read_decisions
from actsure.review.items import Item
from actsure.review.server import make_app, queue_page
from actsure.review.session import Session
from tests.pages.holding import Held


@pytest.fixture
def queue(browser, clips, tmp_path):
    """Refusals are console errors, so only scripts' own errors fail a test here."""
    videos = [shutil.copy(clips / "red/0.mp4", tmp_path / f"{k}.mp4") for k in range(4)]
    top = (Candidate("groom", 0.6), Candidate("walk", 0.4))
    items = [Item(video, (), top, 1.0, np.array([0, 1, k / 9])) for k, video in enumerate(videos)]
    exemplars = Exemplars((ClipCard(video=str(videos[0]), label="groom", span=None),) * 2, np.outer([1, -1], [1, 0, 0]))
    table, context, faults = tmp_path / "out.csv", browser.new_context(), []
    session = Session(items, exemplars, ["groom", "walk", "rear"], open_decisions(table))
    listener = socket.create_server(("127.0.0.1", 0))
    address = Address(listener.getsockname()[1])
    app = make_app(queue_page(session, tmp_path), address)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
    (thread := threading.Thread(target=server.run, args=([listener],))).start()

    def open_tab():
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(address.url)
        expect(page.locator("#progress")).to_contain_text("of 4")
        return page

    yield SimpleNamespace(open=open_tab, videos=videos, labels=lambda: [each.labels for each in read_decisions(table)])
    context.close()
    server.should_exit = True
    thread.join()
    assert faults == []


def decided(page, count):
    expect(page.locator("#progress")).to_have_text(f"{count} of 4 decided")


def test_by_mouse_a_typed_class_is_kept_and_no_clip_is_decided_unseen(queue):
    page = queue.open()
    for count, (name, button) in enumerate((("jump", "Accept “jump”"), ("dig", "Save")), 1):
        page.fill("form input", name)
        page.get_by_role("button", name=button).click()
        decided(page, count)
    page.locator("#others").get_by_text("rear").hover()
    page.mouse.down()
    page.mouse.up()
    decided(page, 3)
    page.locator("#accept").hover()  # waits until clicks count again
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_role("button", name="Skip").click()
    expect(page.locator("#message")).to_contain_text("Skipped")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#message")).to_contain_text("Undone: the skip")
    page.get_by_role("button", name="Undo").click()
    decided(page, 2)
    page.get_by_role("button", name="None of these").click()
    decided(page, 3)
    for key in ("Space", "Enter", "s"):
        page.keyboard.press(key)
    expect(page.locator("#message")).to_contain_text("Skipped")
    assert queue.labels() == [("jump",), ("dig",), ()]


def test_letters_typed_during_a_slow_save_are_no_shortcuts(queue):
    page = queue.open()
    held = Held(page, "**/decide")

    def reply(count):
        held.take().continue_()
        decided(page, count)

    page.clock.set_fixed_time(100)  # the typing has no pause, however slow this machine is
    page.keyboard.type("1lsw")
    reply(1)
    page.keyboard.type("ing\n")
    page.keyboard.type("b")
    reply(2)
    page.keyboard.type("unas")
    expect(page.locator("#message")).to_contain_text("ignored")
    assert (queue.labels(), held.waiting) == ([("groom",), ("swing",)], [])
    page.clock.set_fixed_time(102)
    page.keyboard.press("n")
    reply(3)


def test_doubtful_names_are_asked_about(queue):
    page = queue.open()
    answers = (("grooom", "Use “groom”"), ("unknown", "Save as none of these"), ("walks", "Add “walks” as a class"))
    for count, (name, answer) in enumerate(answers, 1):
        page.keyboard.type(f"l{name}\n")
        expect(page.locator("#question")).to_contain_text(name)
        assert len(queue.labels()) == count - 1
        page.get_by_role("button", name=answer).click()
        decided(page, count)
    assert queue.labels() == [("groom",), (), ("walks",)]


def test_two_tabs_and_the_list_of_decisions(queue):
    first, second = queue.open(), queue.open()
    first.keyboard.type("g1")
    decided(first, 4)
    second.keyboard.press("u")
    expect(second.locator("#message")).to_contain_text("nothing to undo in this tab")
    decided(second, 4)
    second.keyboard.type("f2.mp4")
    expect(second.locator("#found")).to_have_text("1 found")
    second.get_by_role("button", name="Change").click()
    expect(second.locator("#changing")).to_contain_text("You decided: groom")
    second.keyboard.press("2")
    expect(second.locator("#decisions tbody")).to_contain_text("walk")
    assert sorted(queue.labels()) == [("groom",)] * 3 + [("walk",)]
    second.reload()
    decided(second, 4)
    for key, done in (("u", "Undone"), ("r", "Redone")):
        second.keyboard.press(key)
        name = f"{queue.videos[2].parent.name}/2.mp4"
        expect(second.locator("#message")).to_have_text(f"{done}: the change of {name} from groom to walk.")
    second.locator("tr", has_text="walk").get_by_role("button", name="Remove").click()
    expect(second.locator("#name")).to_contain_text("2.mp4")
    assert queue.labels() == [("groom",)] * 3


def test_moved_videos_are_named_and_ticks_cover_nothing(queue):
    page = queue.open()
    for label in page.locator("#similar label").all():
        tick, name = (label.locator(part).bounding_box() for part in ("input", "span"))
        assert tick["x"] + tick["width"] <= name["x"]
    for video in queue.videos:
        video.unlink()
    page.keyboard.press("s")
    expect(page.locator("#unplayable")).to_contain_text(".mp4 was moved or deleted")
    expect(page.locator("video")).to_be_hidden()
    expect(page.locator("#similar label")).to_have_count(3)


def test_far_down_the_page_a_message_is_seen_and_no_key_decides_the_clip(queue):
    page = queue.open()
    page.set_viewport_size({"width": 700, "height": 400})
    page.locator("#similar button").first.click()
    page.wait_for_function("() => document.querySelector('#similar video').currentTime > 0")
    expect(page.locator("#similar input:checked")).to_have_count(0)
    page.keyboard.press("1")
    expect(page.locator("#message")).to_contain_text("Nothing was decided yet")
    page.keyboard.press("2")
    decided(page, 1)
    assert queue.labels() == [("walk",)]
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#message")).to_contain_text("Saved the removal")
    expect(page.locator("#name")).not_to_be_in_viewport()
    for part in ("#message", "[data-key=u]"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
