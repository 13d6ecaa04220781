"""Playback and seeking in Firefox, which Playwright drives only in a build of its own."""

import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.pages.editor import BLUE, GREY, RED, Editor
from tests.pages.frames import check_editor, check_timeline_page, made_videos

# Marionette's own preferences turn off telemetry and updates. With these no name is looked up either.
OFFLINE = {"network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0}
LOCAL_PIXELS = {"security.fileuri.strict_origin_policy": False}  # a script may read those of a file
COLOUR = """const video = document.querySelector("video");
if (!video || video.readyState < 2 || video.seeking) return null;
const pen = document.createElement("canvas").getContext("2d");
pen.drawImage(video, 0, 0);
const { data } = pen.getImageData(0, 0, 32, 32);
return [0, 1, 2].map((channel) => data.filter((_, i) => i % 4 == channel).reduce((a, b) => a + b, 0) / 1024);"""


@pytest.fixture
def firefox(tmp_path, monkeypatch):
    if not (path := shutil.which("firefox-esr")):
        pytest.skip("no firefox-esr on PATH")
    monkeypatch.setenv("MOZ_DISABLE_NONLOCAL_CONNECTIONS", "1")
    monkeypatch.setenv("HOME", str(tmp_path))
    options = {
        "headless": True,
        "prefs": OFFLINE | LOCAL_PIXELS,
        "gecko_log": str(tmp_path),
        "workspace": str(tmp_path),
    }
    browser = Marionette(bin=str(Path(path).resolve()), app="fxdesktop", port=0, **options)
    try:
        browser.start_session()
        yield browser
    finally:
        browser.cleanup()


@pytest.fixture
def address(tmp_path, tiny_xclip):
    """Of an editor on one recording twice: as a.mp4, and as b.avi, which has to be converted."""
    editor = Editor(tmp_path, tiny_xclip)
    with av.open(editor.videos / "b.mp4") as source, av.open(editor.videos / "b.avi", "w") as target:
        stream = target.add_stream("mpeg4", 10, width=64, height=48)
        for frame in source.decode(video=0):
            target.mux(stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(format="rgb24"))))
        target.mux(stream.encode())
    (editor.videos / "b.mp4").unlink()
    yield editor.start()
    editor.kill()


def test_the_editor_seeks_steps_and_plays(address, firefox):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def wait_for(condition, message):
        Wait(firefox, timeout=30, interval=0.05).until(lambda _: condition(), message=message)

    def shows(colour):
        def is_shown():
            seen = firefox.execute_script(COLOUR, sandbox=None)
            return seen and np.abs(np.subtract(seen, colour)).max() < 35

        wait_for(is_shown, f"the picture is not {colour}")

    def press(key):
        firefox.actions.sequence("key", "keyboard").send_keys(key).perform()

    def click_at(seconds):
        axis = find(".timeline-axis")
        mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(round((seconds / 12 - 0.5) * axis.rect["width"]), 0, origin=axis).click().perform()

    firefox.navigate(address)
    shows(GREY)
    for number, source in (1, "/video"), (2, "/parts/0"):
        find(f"#recordings button:nth-child({number})").click()
        wait_for(lambda source=source: find("video").get_property("src").endswith(source), f"{source} is not loaded")
        shows(GREY)
        click_at(8.5)
        shows(BLUE)
        click_at(1.95)  # the last frame before the red ones
        shows(GREY)
        press(Keys.ARROW_RIGHT)
        shows(RED)
        press(Keys.ARROW_LEFT)
        shows(GREY)
        click_at(6.5)
        press(" ")
        shows(BLUE)
        press(" ")
        assert find("video").get_property("paused")
        assert 6.9 < find("video").get_property("currentTime") < 12  # the picture may lead the clock


def test_both_pages_show_the_frames_that_are_read(firefox, tmp_path, tiny_xclip):
    def evaluate(function, given):
        call = f"({function})(arguments[0]).then(arguments[1], (error) => arguments[1](String(error)))"
        return firefox.execute_async_script(call, [given], sandbox=None, script_timeout=120_000)

    editor = Editor(tmp_path, tiny_xclip)
    videos = made_videos(editor.videos)
    check_timeline_page(firefox.navigate, evaluate, videos, tmp_path / "a.html")
    try:
        firefox.navigate(editor.start())
        check_editor(evaluate, videos)
    finally:
        editor.kill()
