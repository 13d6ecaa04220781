from playwright.sync_api import expect

from tests.search.test_discover import mouse, two_arenas

COLOUR = """video => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.drawImage(video, 0, 0, 1, 1);
  return [...pen.getImageData(0, 0, 1, 1).data];
}"""
PLAYING = "[...document.querySelectorAll('#cluster-1 video')].every(video => video.currentTime > 0)"


def test_examples_play_side_by_side_each_in_its_own_arena(run, page, tmp_path):
    out = tmp_path / "found.html"
    rows = run("discover", *two_arenas(tmp_path), "--clusters", 1, "--out", out, "--format", "json").records
    page.goto(out.as_uri())
    expect(page.locator("figure")).to_have_count(len(rows))
    page.wait_for_function(f"() => {PLAYING}")
    assert {row["subject"] for row in rows} == {"<b>left", "right"}
    for row, figure in zip(rows, page.locator("figure").all(), strict=True):
        red, green, *_ = figure.locator("video").evaluate(COLOUR)
        assert row["subject"] in figure.inner_text()
        assert (red - green if row["subject"] == "right" else green - red) > 50

    rows = run(
        "discover", mouse(tmp_path / "m.csv"), "--frame-rate", 10, "--clusters", 2, "--out", out, "--format", "json"
    )
    page.goto(out.as_uri())
    expect(page.locator("video")).to_have_count(len(rows.records))
    page.wait_for_function(f"() => {PLAYING}")
