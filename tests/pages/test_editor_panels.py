"""Whole jobs in the panels beside the editor's video, checked against the files that they write."""

import csv
import shlex

import pytest
from playwright.sync_api import expect

NAME = '=<b>"sun", é'
TRUTH = {"red": (2, 5), "blue": (7, 10)}
FIRST_LABELLED = [("a.mp4", "", 0, 12), *(("a.mp4", name, *span) for name, span in TRUTH.items())]
SLOW = 90_000  # milliseconds, for whatever loads torch


def write_table(editor, rows):
    editor.table.with_suffix(".behaviours.csv").write_text("name,key\nred,r\nblue,b\n")
    lines = [f"videos/{video},{label},{not label},{start},{end},true\n" for video, label, start, end in rows]
    editor.table.write_text("".join(["video,label,unknown,start,end,reviewed\n", *lines]))


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def show(page, name):
    page.click(f"#tab-{name}")
    return page.locator(f"#panel-{name}")


def click(panel, name):
    panel.get_by_role("button", name=name).click()


def saved(page, message):
    expect(page.locator("#message")).to_contain_text(message)
    expect(page.locator("#saving")).to_have_text("Saved to labels.csv")


def drag(page, start, end):
    """Between two points, in shares of the frame."""
    frame = page.locator(".regions").bounding_box()
    first, second = ((frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]) for x, y in (start, end))
    page.mouse.move(*first)
    page.mouse.down()
    page.mouse.move(*second, steps=2)
    page.mouse.up()


def colour_on_show(page, number):
    """Red or blue, as a person would see it once that check is up; otherwise ""."""
    expect(page.locator("#panel-checks")).to_contain_text(f"Check {number} of 50")
    page.wait_for_function("() => document.querySelector('video').readyState > 1")
    red, _, blue = page.evaluate("""() => {
        const context = document.createElement("canvas").getContext("2d");
        context.drawImage(document.querySelector("video"), 0, 0, 1, 1);
        return [...context.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    }""")
    return "red" if red > blue + 80 else "blue" if blue > red + 80 else ""


def test_from_found_moments_to_a_model_and_its_spot_checks(page, editor, run):
    write_table(editor, FIRST_LABELLED)
    editor.open(page)

    train = show(page, "train")
    click(train, "Train")
    expect(train.locator(".command").first).to_contain_text(str(editor.table.with_suffix(".model")), timeout=SLOW)
    assert (editor.table.with_suffix(".model")).is_dir()
    expect(train.locator(".card").first).to_contain_text("b.mp4", timeout=SLOW)

    click(show(page, "decisions").locator("form").first, "a.mp4")
    expect(page.locator("#chosen")).to_contain_text("blue")
    find = show(page, "find")
    click(find, "More like this")
    expect(find.locator(".status")).to_contain_text("Like a.mp4, 0:07.00 to 0:10.00", timeout=SLOW)
    best = find.locator(".card").first
    tick, name = (best.locator(part).bounding_box() for part in ("input", "label span"))
    assert tick["x"] + tick["width"] <= name["x"]
    best.locator("button").click()
    expect(page.locator("#name")).to_have_text("b.mp4")
    best.locator("input").click()
    page.keyboard.press("b")
    saved(page, "Named 1 moment as blue")
    expect(best).to_contain_text("✓ blue")
    [(video, label, start, end)] = set(editor.rows()) - set(FIRST_LABELLED)
    assert (video, label) == ("b.mp4", "blue")
    assert 7 < (start + end) / 2 < 10

    find.get_by_label("Words to search for").fill(NAME)
    page.keyboard.press("Enter")
    expect(find.locator(".status")).to_contain_text(f"“{NAME}”, best first", timeout=SLOW)
    expect(find.locator(".card").first).to_contain_text("b.mp4")  # all of a.mp4 is decided

    before = editor.rows()
    click(find, "Groups of alike moments")
    expect(find.locator(".status")).to_contain_text("Group 1 of")
    page.keyboard.press("g")
    page.keyboard.press("n")
    saved(page, "as nothing")
    assert [row[:2] for row in editor.rows() if row not in before] == [("b.mp4", "")] * find.locator(".card").count()
    page.keyboard.press("u")
    saved(page, "Undid")
    assert editor.rows() == before

    checks = show(page, "checks")
    click(checks, "Draw 50 moments")
    expect(page.locator("#timeline .timeline-rows canvas:visible")).to_have_count(0)
    for number in range(1, 7):
        page.keyboard.press((colour_on_show(page, number) or "n")[0])
    colour_on_show(page, 7)
    answers = read(editor.table.with_suffix(".checks.csv"))
    truth = [next((k for k, (a, b) in TRUTH.items() if a <= float(row["time"]) < b), "") for row in answers]
    assert [row["label"] for row in answers] == truth
    assert len(truth) == 6
    assert len(set(truth)) > 1

    checks.locator(".answered button").last.click()
    other = "blue" if colour_on_show(page, 1) == "red" else "red"
    page.route("**/checks", lambda route: route.fulfill(body="not the server's answer"), times=1)
    page.keyboard.press(other[0])
    expect(checks.locator(".status")).to_contain_text("NOT saved")
    checks.locator(".toolbar button", has_text=other).dblclick()
    colour_on_show(page, 7)
    changed = {row["time"]: row["label"] for row in read(editor.table.with_suffix(".checks.csv"))}
    assert changed == {row["time"]: row["label"] for row in answers} | {answers[0]["time"]: other}
    assert editor.rows() == before

    call = shlex.split(checks.locator(".command").inner_text())[1:]
    assert {row["checks"] for row in run(*call, "--set", "by=none", "--format", "json").records} == {6}


def test_subjects_are_drawn_typed_moved_and_deleted(page, editor):
    editor.open(page)
    panel, table = show(page, "subjects"), editor.table.with_suffix(".subjects.csv")
    page.wait_for_selector(".regions")
    drag(page, (0.4, 0.8), (0.1, 0.2))
    page.keyboard.type(NAME)
    click(panel, "Add by numbers")
    for text in ("Bo", "60", "12,5", "50", "50 %"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    click(panel, "Save for all")
    expect(panel.locator(".status")).to_contain_text("Bo reaches outside the frame")
    assert not table.exists()

    panel.get_by_label("Width").last.fill("40")
    click(panel, "Save for all")
    expect(panel.locator(".status")).to_have_text("Saved 2 subjects for all recordings.")
    expect(page.locator(".regions span")).to_have_text([NAME, "Bo"])

    def regions():
        return [[float(row[side]) for side in ("left", "top", "width", "height")] for row in read(table)]

    both = [pytest.approx([0.1, 0.2, 0.3, 0.6], abs=0.01), [0.6, 0.125, 0.4, 0.5]]
    assert regions() == both

    panel.get_by_role("button", name="Delete").last.click()
    drag(page, (0.12, 0.22), (0.22, 0.12))  # by its name
    drag(page, (0.485, 0.68), (0.685, 0.88))  # by its corner
    click(panel, "Save for this one")
    expect(panel.locator(".status")).to_have_text("Saved 1 subject for a.mp4.")
    assert [row["video"] for row in read(table)] == ["videos/a.mp4", "videos/b.mp4", "videos/b.mp4"]
    assert regions() == [pytest.approx([0.2, 0.1, 0.5, 0.8], abs=0.015), *both]


def test_one_of_five_thousand_decisions_is_found_and_changed_alone(page, editor):
    many = [("a.mp4", "red", number / 500, (number + 1) / 500) for number in range(4998)]
    write_table(editor, [("b.mp4", "blue", 7.001, 10), ("b.mp4", "red", 2, 5), *many])
    editor.open(page)
    panel = show(page, "decisions")
    expect(panel.locator(".status")).to_have_text("1 to 25 of 5,000 decisions")
    panel.get_by_role("button", name="Next").dblclick()
    expect(panel.locator(".status")).to_have_text("51 to 75 of 5,000 decisions")

    panel.get_by_label("Filter by recording").select_option(label="b.mp4")
    panel.get_by_label("Filter by behaviour").select_option(label="blue")
    row = panel.locator("form")
    row.get_by_label("End").fill("0:06")
    page.keyboard.press("Enter")
    expect(row).to_contain_text("It must end after it starts")
    row.get_by_label("End").fill("9:05")
    page.keyboard.press("Enter")
    expect(row).to_contain_text("The recording ends at 0:12.00")
    row.get_by_label("Behaviour").select_option(label="red")
    row.get_by_label("Start").fill("2")
    row.get_by_label("End").fill("5")
    page.keyboard.press("Enter")
    expect(row).to_contain_text("That decision exists")
    row.get_by_label("Start").fill("0:07.00")
    row.get_by_label("End").fill("9,5")
    click(row, "Save")
    expect(panel.locator(".status")).to_have_text("No decision fits these filters.")
    assert editor.rows() == [*many, ("b.mp4", "red", 2, 5), ("b.mp4", "red", 7.001, 9.5)]

    panel.get_by_label("Filter by behaviour").select_option(label="red")
    panel.get_by_label("Order").select_option("time")
    row.first.get_by_role("button", name="Delete").dblclick()
    expect(panel.locator(".status")).to_have_text("1 decision")
    assert editor.rows() == [*many, ("b.mp4", "red", 7.001, 9.5)]
    click(row, "b.mp4")
    expect(page.locator("#name")).to_have_text("b.mp4")
    expect(page.locator("#chosen")).to_contain_text("red, 0:07.00 to 0:09.50")
    shown = page.wait_for_function(
        "() => (video => video.src.includes('/1/') && video.currentTime > 0.3 && video.currentTime)"
        "(document.querySelector('video'))"
    )
    assert 7 <= shown.json_value() < 10
