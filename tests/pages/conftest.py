import shutil

import pytest

from tests.pages.editor import Editor

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def launch(chromium, *flags):
    return chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic", *flags])


@pytest.fixture(scope="session")
def browser():
    if CHROMIUM is None:
        pytest.skip("no Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # a busy machine is no failure
    with sync_playwright() as playwright:
        yield launch(playwright.chromium)


@pytest.fixture
def page(browser):
    """A test fails on any console error, dialog, or request that leaves this machine."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 900}), []
    inside = ("file:", "data:", "http://127.0.0.1:")
    page.on("console", lambda message: message.type == "error" and faults.append(f"{message.text} {message.location}"))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda request: request.url.startswith(inside) or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def editor(tmp_path, tiny_xclip, page):
    """Not yet started, so that a test can first write tables or videos. The page leaves before the server does."""
    editor = Editor(tmp_path, tiny_xclip)
    yield editor
    page.goto("about:blank")
    editor.kill()
