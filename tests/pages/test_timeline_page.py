import numpy as np
import pytest

from actsure.core.recording import Interval, Recording
from actsure.core.results import Segment, Timeline
from actsure.io.paths import find_inputs
from actsure.report import copies
from actsure.report.page import inlined_module
from actsure.report.timelines import write_timeline_page
from actsure.video import Video
from tests.video.pattern import colour_error, encode, numbers

MARKUP = '"></script><script>alert(1)</script>'
SECONDS = "document.querySelector('video').currentTime"
# How much of a row is painted: the mean opacity of each column, between two shares of its height.
INK = """(canvas, [top, bottom]) => {
  const [y, height] = [Math.round(top * canvas.height), Math.round((bottom - top) * canvas.height)];
  const { data } = canvas.getContext("2d").getImageData(0, y, canvas.width, height);
  const columns = Array(canvas.width).fill(0);
  for (let i = 0; i < data.length / 4; i++) columns[i % canvas.width] += data[4 * i + 3] / 255 / height;
  return columns;
}"""


def timeline_of(video, seconds, spans, *curve):
    segments = tuple(Segment(str(video), start, end, label, label is None, 0.9, 0) for start, end, label in spans)
    return Timeline(str(video), seconds, segments, None, *curve)


def show(page, folder, timeline, intervals=(), **options):
    truth = Recording(folder / timeline.video, (), None, tuple(Interval(*each) for each in intervals))
    write_timeline_page(folder / "a.html", [(truth, timeline)], **options)
    page.goto((folder / "a.html").as_uri())
    page.wait_for_selector(".timeline-axis span")


def ink(page, row, top=0.3, bottom=0.7):
    return np.array(page.locator("canvas").nth(row).evaluate(INK, [top, bottom]))


def point(page, row, share, down=0.5):
    box = page.locator("canvas").nth(row).bounding_box()
    left, right = round(box["x"]), round(box["x"] + box["width"])  # as it is drawn
    return left + share * (right - left), box["y"] + down * box["height"]


def chosen(page):
    return page.inner_text(".timeline-chosen")


def test_a_band_plays_the_video_by_mouse_by_keyboard_and_from_the_list(page, colour_video, tmp_path):
    video = colour_video(tmp_path / "a #1 100%.mp4", (200, 40, 40), seconds=20)
    timeline = timeline_of(video, 20, [(2, 4, MARKUP), (5, 10, None), (12, 16, MARKUP)], ((1, 0), (7, 2), (19, 0)), 1)
    show(page, tmp_path, timeline, [(2, 5, MARKUP), (6, 9, "nap")], classes=[MARKUP])
    names = [MARKUP, "nap (untrained)", "(unknown)", "novelty (dashes: threshold)"]
    assert page.locator(".timeline-name").all_inner_texts() == names
    assert [row.split("\t") for row in page.locator(".totals tbody tr").all_inner_texts()] == [
        [MARKUP, "2", "0:06.0", "30.0%", "1", "0:03.0"],
        ["nap (untrained)", "0", "0:00.0", "0.0%", "1", "0:03.0"],
        ["(unknown)", "1", "0:05.0", "25.0%", "0", "0:00.0"],
    ]
    for columns, span in (ink(page, 2), [0.25, 0.5]), (ink(page, 0, 0.6, 0.9), [0.1, 0.25]):
        assert np.flatnonzero(columns)[[0, -1]] / len(columns) == pytest.approx(span, abs=0.005)
    peak, threshold = ink(page, 3, 0, 0.1), ink(page, 3, 0.49, 0.52)
    assert (np.flatnonzero(peak).mean() / len(peak), (threshold > 0).mean()) == pytest.approx((0.36, 0.51), abs=0.03)

    page.mouse.click(*point(page, 2, 0.45))
    assert chosen(page) == "(unknown), 0:05.00 to 0:10.00, 90.0% sure"
    page.wait_for_function(f"() => {SECONDS} > 5.2 && {SECONDS} < 9")
    for key in ("ArrowUp", "ArrowUp", "ArrowUp", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert chosen(page) == f"{MARKUP}, 0:12.00 to 0:16.00, 90.0% sure"
    assert 12 <= page.evaluate(SECONDS) < 16
    page.click("summary")
    page.select_option("select", "nap (untrained)")
    page.click(".segments td button")
    assert chosen(page) == "nap (untrained), 0:06.00 to 0:09.00, annotated"
    assert 6 <= page.evaluate(SECONDS) < 9


def test_two_hours_of_short_bouts_are_drawn_by_their_share_and_keep_their_place(page, tmp_path):
    page.set_viewport_size({"width": 900, "height": 900})  # with no player, the bands fill it
    show(page, tmp_path, timeline_of("a.npy", 7200, [(4.8 * k, 4.8 * k + 0.48, "dig") for k in range(1500)]))
    assert ink(page, 0).mean() == pytest.approx(0.1, abs=0.005)
    width = len(ink(page, 0))
    left, y = point(page, 0, 0)
    for column in np.flatnonzero(ink(page, 0))[5::190]:
        page.mouse.click(left + int(column), y)
        start = sum(60**k * float(part) for k, part in enumerate(chosen(page).split()[1].split(":")[::-1]))
        assert column - 0.1 < start / 7200 * width < column + 1
    x, y = (round(each) for each in point(page, 0, 0.7))
    share = (x - point(page, 0, 0)[0]) / width
    page.mouse.move(x, y)
    page.keyboard.down("Control")
    for _ in range(8):
        page.mouse.wheel(0, -150)
        page.evaluate("new Promise(requestAnimationFrame)")
        assert 3 <= page.locator(".timeline-axis span").count() <= 10
    page.keyboard.up("Control")
    span = 7200 / 2**8
    start = share * (7200 - span)  # if the time under the pointer has stayed there
    bout = 4.8 * round(share * 1500)
    label = f"dig, 1:{int(bout % 3600 // 60):02}:{bout % 60:05.2f} to "
    earlier = chosen(page)
    page.mouse.click(*point(page, 0, (bout + 0.48 - start) / span + 2 / width))
    assert chosen(page) == earlier
    page.mouse.click(*point(page, 0, (bout + 0.48 - start) / span - 2 / width))
    assert chosen(page).startswith(label)
    for zoom in (lambda: page.keyboard.press("+"), lambda: page.click("[title='Zoom out']")):
        zoom()
        assert ink(page, 0)[round((bout - start) / span * width) + 5] == pytest.approx(1)
    before = ink(page, 0)
    page.mouse.move(x, y), page.mouse.down(), page.mouse.move(x - 50, y), page.mouse.up()
    assert ink(page, 0)[:-50] == pytest.approx(before[50:], abs=0.3)
    page.click("summary")
    page.click(".later")
    assert (page.inner_text("output"), page.inner_text(".segments td")) == ("26 to 50 of 1500", "2:00.00")


def test_a_band_thinner_than_a_pixel_is_seen_and_can_be_clicked(page, tmp_path):
    crowd = [(5000 + 10 * k, 5000.2 + 10 * k, "dig") for k in range(100)]
    show(page, tmp_path, timeline_of("a.npy", 7200, [(0, 2, "dig"), (3600, 3602, "dig"), (4000, 4002, None), *crowd]))
    width = len(ink(page, 0))
    for row, start in ((0, 0), (0, 3600), (1, 4000)):
        at = round(start / 7200 * width)
        assert (ink(page, row)[max(0, at - 4) : at + 4] > 0.999).sum() == 3
        page.mouse.click(*point(page, row, (at + 4) / width))
        assert f"{start // 60 % 60:01}:{start % 60:02}.00 to" in chosen(page)
    crowded = slice(round(5000 / 7200 * width) + 2, round(5990 / 7200 * width) - 2)
    assert ink(page, 0)[crowded].mean() == pytest.approx(0.02, abs=0.005)
    assert ink(page, 0, 0.03, 0.09)[crowded].min() == pytest.approx(1)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_dragging_makes_and_moves_bands_and_proposals_are_striped(page, theme):
    page.emulate_media(color_scheme=theme)
    page.set_content("<style>:root { color-scheme: light dark }</style><div id='t' style='width: 1176px'></div>")
    setup = """window.calls = [];
    window.timeline = new Timeline(t, {
      onCreate: (row, ...span) => calls.push([row.key, ...span]),
      onMove: (band, start, end) => calls.push([band.data, start, end]),
    });
    const bands = [[10, 20, "decision"], [20, 30, "decision"], [50, 60, "proposal"], [80, 90, "truth"]];
    timeline.setRows(100, [{ key: "dig", name: "dig", colour: "#0072b2",
      bands: bands.map(([start, end, kind], data) => ({ start, end, kind, data })) }]);"""
    page.add_script_tag(content=inlined_module("timeline.js") + setup, type="module")
    page.wait_for_selector(".timeline-axis span")
    decided, proposed = ink(page, 0, 0.1, 0.25)[110:190], ink(page, 0, 0.45, 0.55)[510:590]
    assert (decided.mean(), proposed.mean()) == pytest.approx((1, 0.5), abs=0.02)
    edge = page.evaluate("document.querySelector('canvas').getContext('2d').getImageData(800, 27, 1, 1).data[0]")
    assert edge == (255 if theme == "dark" else 0)
    for start, end, cancel in (45, 35, False), (19.8, 15, False), (20.2, 25, False), (70, 75, True), (95, 108, False):
        page.mouse.move(*point(page, 0, start / 100, 0.1))
        page.mouse.down()
        page.mouse.move(*point(page, 0, end / 100, 0.1))
        if cancel:
            page.keyboard.press("Escape")
        page.mouse.up()
    assert page.evaluate("calls") == [["dig", 35, 45], [0, 10, 15], [1, 25, 30], ["dig", 95, 100]]


def test_an_avi_plays_as_a_copy_that_moves_with_the_page_and_keeps_its_truth(page, run, tiny_xclip, tmp_path):
    (study := tmp_path / "study").mkdir()
    video = encode(study / "a #1.avi", "mpeg4")
    (tmp_path / "truth.csv").write_text(f"video,label,start,end\n{video},a,0.2,1.2")
    options = ["--labels", "a,b", "--set", f"backbone={tiny_xclip}", "--set", f"truth={tmp_path}/truth.csv"]
    run("timeline", study, *options, "--out", study / "a.html")
    assert find_inputs([study]) == [str(video)]  # the copy is no second recording
    video.unlink()
    page.goto((study.rename(tmp_path / "moved") / "a.html").as_uri())
    page.wait_for_selector(".timeline-axis span")
    page.mouse.click(*point(page, 0, 0.5, 0.8))
    assert chosen(page) == "a, 0:00.20 to 0:01.20, annotated"
    page.wait_for_function(f"() => {SECONDS} > 0.4 && document.querySelector('video').videoWidth == 128")


def test_a_copy_is_written_once_follows_its_video_and_spares_a_users_file(tmp_path):
    def write(*videos, **options):
        write_timeline_page(tmp_path / "a.html", [(None, timeline_of(each, 1, [])) for each in videos], **options)
        return {copy: copy.stat().st_mtime_ns for copy in tmp_path.glob("a.html.videos/*")}

    video = encode(tmp_path / "a.avi", "mpeg4")
    assert len(first := write(video, video)) == 1 and write(video) == first
    [copy] = write(encode(video, "mpeg4", first=100, ticks=range(3)))
    frames = list(Video(copy).frames([0, 0.04, 0.08]))
    assert numbers(frames) == [100, 101, 102] and colour_error(frames[0]) <= 12
    (mine := copy.with_name("mine-0123456789ab.mp4")).write_text("mine")
    assert list(write(encode(tmp_path / "b.mp4"))) == [mine]
    mine.unlink()
    bare = encode(tmp_path / "c.mjpeg", "mjpeg", layout="yuvj420p")  # it states no rate
    for rate in (10, 20):
        [copy] = write(bare, frame_rate=rate)
        assert Video(copy).duration_seconds == pytest.approx(40 / rate)


def test_a_copy_that_cannot_be_written_leaves_the_page_and_is_named(tmp_path, monkeypatch, caplog):
    def full(video, span, target, *_, **__):
        target.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(copies, "write_playable", full)
    video = encode(tmp_path / "a.avi", "mpeg4")
    write_timeline_page(tmp_path / "a.html", [(None, timeline_of(video, 1, [(0, 1, "dig")]))])
    assert f"will not play {video}" in caplog.text and "No space" in caplog.text
    assert "dig" in (tmp_path / "a.html").read_text(encoding="utf-8") and not [*tmp_path.glob("a.html.videos/*")]


def test_both_commands_show_the_truth_and_mark_what_the_model_lacks(page, run, clips, tiny_xclip, tmp_path):
    video = clips / "red/0.mp4"
    (tmp_path / "truth.csv").write_text(f"video,label,start,end\n{video},a,0.2,0.8\n{video},nap,0.8,1")
    labels = ["--labels", "a,b", "--set", f"backbone={tiny_xclip}"]
    run("timeline", video, *labels, "--out", tmp_path / "0.html", "--set", f"truth={tmp_path}/truth.csv")
    run("evaluate", tmp_path / "truth.csv", *labels, "--report", tmp_path / "1.html")
    for name in ("0.html", "1.html"):
        page.goto((tmp_path / name).as_uri())
        page.locator("canvas").first.scroll_into_view_if_needed()
        page.mouse.click(*point(page, 0, 0.5, 0.8))
        assert chosen(page) == "a, 0:00.20 to 0:00.80, annotated"
        assert [each for each in page.locator(".timeline-name").all_inner_texts() if "untr" in each] == [
            "nap (untrained)"
        ]
        page.wait_for_function("() => document.querySelector('video').videoWidth == 64")
