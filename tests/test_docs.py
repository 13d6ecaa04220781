"""The manual's links lead somewhere, every page can be reached from the README, and its reference is up to date."""

import re
import runpy
from pathlib import Path

import pytest

from actsure.calls import COMMANDS, settings_of

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").rglob("*.md"))


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = [re.sub(r"\]\(.*?\)", "", line) for line in re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def broken(targets):
    return [(path, anchor) for path, anchor in targets if not path.exists() or (anchor and anchor not in anchors(path))]


def test_a_missing_page_or_heading_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# [One](a.md) (`x.py`)\n```\n# Two\n```\n[1](#one-xpy) [2](#two) [3](b.md)", encoding="utf-8")
    assert [(path.name, anchor) for path, anchor in broken(links(page))] == [("a.md", "two"), ("b.md", "")]


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links_resolve(page):
    assert broken(links(page)) == []


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in PAGES} - {path for path, _ in links(README)} == set()


def test_the_code_names_only_pages_that_exist():
    files = [*ROOT.glob("src/**/*.py"), *ROOT.glob("src/**/*.toml"), *ROOT.glob("benchmarks/*.py")]
    named = {name for file in files for name in re.findall(r"docs/[\w/]+\.md", file.read_text(encoding="utf-8"))}
    assert named and {name for name in named if not (ROOT / name).exists()} == set()


def test_the_page_of_settings_is_up_to_date_and_has_each_once():
    text = (ROOT / "docs/reference/settings.md").read_text(encoding="utf-8")
    assert text == runpy.run_path(str(ROOT / "docs/generate.py"))["page"](), "Run `make docs`."
    declared = {name.replace("_", "-") for command in COMMANDS for name in settings_of(command)}
    assert sorted(re.findall(r"^\| `--([\w-]+)", text, re.MULTILINE)) == sorted(declared)
