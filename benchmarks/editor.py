"""How soon the editor and the timeline page answer on two hours with 5,000 segments, and open with 200 recordings.

Each figure stands beside that of a small job in the same run. An answer's time runs from the browser's input event to
the end of the next frame drawn; it leaves out the video's own seek. The recordings and segments are made up.
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from common import ACTSURE, write_video
from playwright.sync_api import Page, sync_playwright

from actsure.core.results import Segment, Timeline
from actsure.io.tables.table import format_table
from actsure.report.timelines import write_timeline_page

SECONDS, ACTIONS, TRIALS = 7200, 8, 20
STOPWATCH = """for (const type of ["pointerup", "wheel"]) addEventListener(type, (event) => {
  window.answered = new Promise((resolve) => requestAnimationFrame(() => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(performance.now() - event.timeStamp);
    port2.postMessage(0);
  }));
}, { capture: true });"""
PAINTED = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, canvas.height / 2, canvas.width, 1);
  return [...Array(canvas.width).keys()].filter((x) => data[4 * x + 3]);
}"""


def recording(path: Path, seconds: int) -> Path:
    path.parent.mkdir(exist_ok=True)
    rng = np.random.default_rng([*path.name.encode()])
    return write_video(path, (np.full((48, 64, 3), rng.integers(256), np.uint8) for _ in range(seconds)), 1)


def timeline_of(video: Path, seconds: int, count: int) -> Timeline:
    """Segments end to end, of each action in turn."""
    edges = np.linspace(0, seconds, count + 1).round(3).tolist()
    segments = [Segment(str(video), *edges[k : k + 2], f"action {k % ACTIONS}", False, 0.9, 0) for k in range(count)]
    curve = tuple(zip(np.arange(0, seconds, 0.5), np.random.default_rng(0).random(2 * seconds), strict=True))
    return Timeline(str(video), seconds, tuple(segments), None, curve, 0.9)


@contextmanager
def editor(timelines: list[Timeline], folder: Path) -> Iterator[str]:
    """With the segments as decisions. It reads features meanwhile, as it does on a first start."""
    columns = ["video", "label", "unknown", "start", "end", "reviewed"]
    segments = [each for timeline in timelines for each in timeline]
    rows = [dict(zip(columns, (s.video, s.label, "", s.start, s.end, "true"), strict=True)) for s in segments]
    (folder / "labels.csv").write_text(format_table(rows, columns), encoding="utf-8")
    call = [*ACTSURE, "review", *(each.video for each in timelines), "--out", folder / "labels.csv"]
    with subprocess.Popen(
        call, stdout=subprocess.PIPE, text=True, env=os.environ | {"ACTSURE_CACHE": folder}
    ) as server:
        try:
            yield next(word for word in server.stdout.readline().split() if word.startswith("http"))
        finally:
            server.terminate()


@contextmanager
def written_page(timelines: list[Timeline], folder: Path) -> Iterator[str]:
    write_timeline_page(folder / "page.html", [(None, each) for each in timelines])
    yield (folder / "page.html").as_uri()


def answer_ms(page: Page, act: Callable[[], None], changed: str) -> tuple[float, float]:
    """By the clock, and in CPU time of the page's thread. The text of `changed` must change."""
    session = page.context.new_cdp_session(page)
    before = page.text_content(changed)
    page.evaluate("window.answered = null")
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    act()
    milliseconds = page.evaluate(
        "async () => { while (!answered) await new Promise(requestAnimationFrame); return answered }"
    )
    metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
    session.detach()
    if page.text_content(changed) == before:
        raise RuntimeError(f"{changed} still says {before!r}")
    return milliseconds, 1000 * metrics["TaskDuration"]


def answers(page: Page) -> dict[str, np.ndarray]:
    """Clicks in the whole view, and zooms between that and half of it, where the most bands are drawn."""
    lines = page.locator(".timeline-rows .timeline-line")
    canvases = [lines.filter(has_text=f"action {k}").locator("canvas") for k in range(2)]
    rows = [(canvas.bounding_box(), canvas.evaluate(PAINTED)) for canvas in canvases]
    clicks = []
    for trial in range(TRIALS):
        box, columns = rows[trial % 2]
        page.mouse.move(round(box["x"]) + columns[trial * len(columns) // TRIALS], box["y"] + box["height"] / 2)
        page.mouse.down()
        clicks.append(answer_ms(page, page.mouse.up, ".timeline-chosen"))
    page.hover(".timeline-axis")
    turns = [-150, 150] * (TRIALS // 2)
    zooms = [answer_ms(page, lambda turn=turn: page.mouse.wheel(0, turn), ".timeline-axis") for turn in turns]
    return {"click": np.array(clicks), "zoom": np.array(zooms)}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        long = recording(Path(scratch, "long.mp4"), SECONDS)
        short = [recording(Path(scratch, "many", f"{k:03}.mp4"), 60) for k in range(200)]
        jobs = {
            "two hours, 50 segments": [timeline_of(long, SECONDS, 50)],
            "two hours, 5,000 segments": [timeline_of(long, SECONDS, 5000)],
            "200 recordings, 25 segments each": [timeline_of(video, 60, 25) for video in short],
        }
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for opened in written_page, editor:
            for job, timelines in jobs.items():
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                page.add_init_script(STOPWATCH)
                began = time.perf_counter()
                with opened(timelines, Path(tempfile.mkdtemp(dir=scratch))) as address:
                    ready = time.perf_counter()
                    page.goto(address, wait_until="commit")
                    page.wait_for_function(
                        "() => document.querySelectorAll('.timeline-rows canvas').length > 2"
                        " && document.querySelector('video').videoWidth"
                    )
                    figures = [f"ready in {ready - began:.1f} s, open in {time.perf_counter() - ready:.2f} s"]
                    for name, times in (answers(page) if len(timelines) == 1 else {}).items():
                        (clock, cpu), longest = np.median(times, axis=0), times[:, 0].max()
                        figures.append(f"{name} {clock:.0f} ms, at most {longest:.0f}, CPU {cpu:.0f}")
                    page.close()
                print(f"{opened.__name__}, {job}: {'; '.join(figures)} (load {os.getloadavg()[0]:.1f})", flush=True)


if __name__ == "__main__":
    main()
