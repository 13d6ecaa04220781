"""Renaming, deleting and overlapping in the editor: no label may reach another animal or behaviour."""

from playwright.sync_api import expect

from tests.pages.test_editor import go, mark, name_behaviours, press, saved, tabs  # noqa: F401
from tests.pages.test_editor_panels import click, read, show, write_table


def bouts(editor):
    """Each with the left side of its subject's region."""
    lefts = {row["subject"]: float(row["left"]) for row in read(editor.table.with_suffix(".subjects.csv"))}
    return sorted(
        (float(row["start"]), row["label"], row["subject"], lefts[row["subject"]]) for row in read(editor.table)
    )


def test_bouts_stay_in_their_arena_through_a_swap_of_names_in_another_tab(tabs, editor):  # noqa: F811
    write_table(editor, [("a.mp4", "red", 0, 1)])
    page, other = tabs(), tabs()
    panel = show(page, "subjects")
    click(panel, "Add by numbers")
    page.keyboard.type("L")
    click(panel, "Add by numbers")
    page.keyboard.type("R")
    panel.get_by_label("Left").last.fill("50")
    click(panel, "Save for all")
    expect(panel.locator(".status")).to_contain_text("1 decision of the whole picture, in a.mp4")
    click(panel, "Give the decisions to R")
    for each in (page, other):
        each.select_option("#subject", "R")
    mark(other, "b", 2, 3)
    saved(other)

    for route in ("project", "recordings/0"):
        other.route(f"**/editor/{route}", lambda route: route.abort())  # so it does not hear of what follows
    for row, name in enumerate("RL"):
        panel.get_by_label("Name").nth(row).fill(name)
    click(panel, "rename everywhere")
    expect(page.locator("#subject")).to_have_value("L")
    page.get_by_label("Change the name or key of blue").click()
    page.keyboard.type("cold\n")
    expect(page.locator(".behaviour")).to_have_text(["Rred", "Bcold"])
    mark(page, "r", 4, 5)
    mark(other, "b", 6, 7)
    go(other, 8)
    press(other, "b")
    other.unroute_all()
    expect(other.locator("#subject")).to_have_value("L")
    go(other, 9)
    press(other, "b")
    for each in (page, other):
        saved(each)
    labels = {0: "red", 2: "cold", 4: "red", 6: "cold", 8: "cold"}
    assert bouts(editor) == [(start, label, "L", 0.5) for start, label in labels.items()]

    press(other, "u", "u", "u", "Shift+U")
    saved(other)
    assert [start for start, *_ in bouts(editor)] == [0, 2, 4]
    press(page, "u", "u", "u")
    expect(page.locator("#subject")).to_have_value("R")
    saved(page)
    assert bouts(editor) == [(0, "red", "R", 0.5), (2, "blue", "R", 0.5)]


def test_behaviours_are_added_cleared_and_deleted_and_bouts_give_way(tabs, editor):  # noqa: F811
    name_behaviours(editor)
    page = tabs()
    page.get_by_label("Change the name or key of red").click()  # and it is left open
    page.fill("#behaviour-name", "grey")
    press(page, "Enter")
    expect(page.locator(".behaviour")).to_have_text(["Bblue", "1grey"])
    mark(page, "r", 1, 9)
    mark(page, "1", 3, 4)
    saved(page)
    three = [("a.mp4", "grey", 3, 4), ("a.mp4", "red", 1, 3), ("a.mp4", "red", 4, 9)]
    assert editor.rows() == three

    page.get_by_label("Its key", exact=True).fill("")
    press(page, "Enter")
    expect(page.locator(".behaviour")).to_have_text(["red", "Bblue", "1grey"])
    page.get_by_label("Change the name or key of red").click()
    click(page, "Delete behaviour")
    expect(page.locator("#question")).to_contain_text("has 2 bouts")
    click(page, "Delete them all")
    expect(page.locator("#message")).to_contain_text("Saved: deleted the behaviour red")
    expect(page.locator(".behaviour")).to_have_text(["Bblue", "1grey"])
    assert editor.rows() == three[:1]
    press(page, "u")
    expect(page.locator(".behaviour")).to_have_text(["red", "Bblue", "1grey"])
    assert editor.rows() == three


def test_what_is_typed_under_decisions_outlasts_paging_and_anothers_save(page, editor):
    many = [("a.mp4", "red", number / 4, (2 * number + 1) / 8) for number in range(30)]
    write_table(editor, many)
    editor.open(page)
    panel = show(page, "decisions")
    rows = panel.locator("form")
    rows.first.get_by_label("End").fill("11")
    rows.nth(1).get_by_label("End").fill("8")
    press(page, "Enter")
    expect(rows.nth(1)).to_contain_text("It would overlap red, 0:07.25")
    rows.nth(1).get_by_label("End").fill("7.2")
    press(page, "Enter")
    expect(page.locator("#saving")).to_have_text("1 row under Decisions not saved")
    click(panel, "Next")
    expect(rows).to_have_count(5)
    panel.get_by_label("Only the rows that are not saved").check()
    expect(rows.get_by_label("End")).to_have_value("11")
    click(rows, "Save")
    saved(page)
    assert editor.rows() == [*many[:28], ("a.mp4", "red", 7, 7.2), ("a.mp4", "red", 7.25, 11)]
