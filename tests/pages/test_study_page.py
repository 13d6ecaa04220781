"""Correcting annotations that exist, in the browser."""

from playwright.sync_api import expect

import actsure

STUDY = "video,subject,label,start,end,group\na.mp4,Ada,red,2,5,day 1\na.mp4,Bo,red,7,10,day 1\nb.mp4,Cy,blue,7,10,\n"


def test_a_study_is_corrected_and_its_groups_are_set(page, editor):
    (original := editor.videos / "labels.csv").write_text(STUDY)
    editor.open(page)
    listed = page.locator("#recordings button")
    expect(listed.first).to_contain_text("group day 1 · 2 decisions")
    expect(page.locator("body")).to_contain_text("scored time with no bout is background")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("2")
    expect(page.locator("#message")).to_contain_text("blue")
    expect(page.locator("#saving")).to_have_text("Saved to labels.csv")
    found = [(row["subject"], row["label"], row["share"]) for row in actsure.summary(editor.table) if row["bouts"]]
    assert found == [("Ada", "blue", 0.25), ("Bo", "red", 0.25), ("Cy", "blue", 0.25)]

    page.get_by_label("Filter recordings").fill("b.")
    page.get_by_label("Group", exact=True).fill("day 2")
    page.get_by_role("button", name="Set for the 1 listed").click()
    expect(listed.first).to_contain_text("group day 2")
    about = editor.table.with_suffix(".about.csv")
    assert about.read_text() == "video,group\nvideos/a.mp4,\nvideos/b.mp4,day 2\n"
    page.keyboard.press("u")
    expect(listed.first).not_to_contain_text("group")
    assert (about.exists(), original.read_text()) == (False, STUDY)
