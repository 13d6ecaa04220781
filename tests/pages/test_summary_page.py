import numpy as np

NAME = "<img src=x onerror=alert(1)>"


def test_the_page_draws_budgets_transitions_and_an_ethogram_with_names_as_text(tmp_path, run, page):
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", np.zeros((100, 2)))
    (tmp_path / "l.csv").write_text(f"video,label,start,end\na.npy,dig,10,30\na.npy,{NAME},30,40\nb.npy,dig,0,60\n")
    (tmp_path / "about.csv").write_text(f"video,dose\na,{NAME}\nb,{NAME}\n")
    (tmp_path / "c.csv").write_text("video,time,label\n" + "".join(f"{v},{t},dig\n" for v in "ab" for t in range(9)))
    settings = (f"about={tmp_path / 'about.csv'}", f"checks={tmp_path / 'c.csv'}", "by=dose", "bin_seconds=50")
    out = tmp_path / "page.html"
    assert run("summary", tmp_path / "l.csv", "--out", out, *(f"--set={each}" for each in settings)).code == 0
    page.goto(out.as_uri())
    assert page.locator("img").count() == 0
    assert page.locator(".budget tbody tr").last.locator("th, td").all_inner_texts()[:4] == [
        NAME,
        "2",
        "40.0%",
        "100.0%",
    ]
    assert page.locator(".matrix td").all_inner_texts() == ["", "", "1", ""]
    assert page.locator(".lanes path[fill]").nth(1).get_attribute("d") == "M100 0H300V1H100Z"
    assert "variation between animals" in page.locator(".verdict").inner_text()
    assert {NAME, "n = 2", "Latency (s)"} <= {*page.locator("figure text").all_text_contents()}
    assert f"a.npy · dose: {NAME}" in page.locator("h3").all_inner_texts()[-2]
    assert "labels of 18 moments" in page.locator("#methods").inner_text()
