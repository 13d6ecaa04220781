"""The frame that a page shows at a time is the one that `read_frames` gives."""

import shutil

import pytest

from actsure import read_frames
from tests.pages.conftest import launch
from tests.pages.frames import MADE, check_editor, check_timeline_page, made_videos, odd_videos, script
from tests.pages.test_editor import saved
from tests.video.pattern import encode, numbers


@pytest.mark.parametrize("make", [made_videos, odd_videos])
def test_the_editor_steps_and_seeks_to_the_frames_that_are_read(page, editor, make):
    shutil.rmtree(editor.videos)
    editor.videos.mkdir()
    videos = make(editor.videos)
    editor.open(page)
    as_they_are = check_editor(page.evaluate, videos)
    if make is made_videos:  # whether a browser decodes HEVC depends on the machine
        assert as_they_are - {"hevc.mp4"} == {name for name, (_, as_it_is) in MADE.items() if as_it_is}


@pytest.mark.parametrize("make", [made_videos, odd_videos])
def test_the_timeline_page_plays_from_the_frames_that_are_read(browser, tmp_path, make):
    with launch(browser.browser_type, "--allow-file-access-from-files") as reading:  # so that pixels can be read
        page = reading.new_page()
        check_timeline_page(page.goto, page.evaluate, make(tmp_path), tmp_path / "a.html")
    if make is made_videos:
        copied = {copy.name[:-17] for copy in (tmp_path / "a.html.videos").iterdir()}
        assert copied == {name.split(".")[0] for name, (_, as_it_is) in MADE.items() if not as_it_is}


def test_a_bout_that_ends_at_a_pause_is_saved_at_the_frame_on_show(page, editor):
    video = encode(editor.videos / "a.mp4", ticks=range(100, 350), rate=50)
    editor.open(page)
    for key in ("Escape", "Shift+F", "Space"):
        page.keyboard.press(key)
    page.wait_for_function("() => document.querySelector('video').currentTime > 0.3")
    for key in ("Space", "Shift+F"):
        page.keyboard.press(key)
    saved(page)
    [(_, _, start, end)] = editor.rows()
    [wanted] = numbers(read_frames(video, [end]))
    assert start == 0 and wanted >= 14
    assert page.evaluate(script("(wanted) => shown(document.querySelector('video'), wanted)"), wanted) == wanted
