"""Videos with awkward clocks, and scripts that read off a page which frame it shows. They run in either browser."""

import json
import os
import random
import shutil
from fractions import Fraction

import numpy as np

from actsure import read_frames
from actsure.core.results import Segment, Timeline
from actsure.report.timelines import write_timeline_page
from actsure.video import Video
from tests.shared import shared
from tests.video.pattern import encode, numbers

UNEVEN = np.cumsum([0, *[2, 10, 3, 150, 4, 1, 7] * 2]).tolist()
NO_B_FRAMES = {"x264-params": "bframes=0"}
# How each is made, and whether a page may play the file itself.
MADE = {
    "plain.mp4": ({"ticks": range(14), "rate": Fraction(30000, 1001), "sound_seconds": 1}, True),
    "rounded_times.mp4": ({"ticks": [round(k * 1000 / 60) for k in range(14)], "rate": 1000}, True),
    "matroska.mkv": ({"ticks": range(14), "rate": 60}, False),
    "uneven.mp4": ({"ticks": UNEVEN, "rate": 100, "options": NO_B_FRAMES}, True),
    "uneven_b_frames.mp4": ({"ticks": UNEVEN, "rate": 100}, False),
    "uneven_vp8.webm": ({"codec": "libvpx", "ticks": [0, 2, 4, 5, 6, 11, 12, 13], "rate": 50}, False),
    "late.mp4": ({"ticks": range(50, 64)}, False),
    "after_its_sound.mp4": ({"ticks": range(5, 19), "sound_seconds": 1}, False),
    "cut.mp4": ({"ticks": range(-3, 11)}, False),
    "open_groups.mp4": ({"ticks": range(25), "options": {"x264-params": "open-gop=1:b-adapt=0:bframes=3"}}, False),
    "hevc.mp4": ({"codec": "libx265", "ticks": range(14)}, False),
    "last_part_of_one_frame.avi": ({"codec": "mpeg4", "ticks": [*range(0, 250, 30), 249, 250]}, False),
    "uneven_over_parts.ts": ({"ticks": [50, 51, 200, 298, 340, 341, 500, 560, 561, 562]}, False),
}
# One of each kind of odd video that those lack.
AWKWARD = (
    "one_frame.mp4",
    "no_timestamps.h264",
    "browser_recording.webm",
    "dropped_frames.avi",
    "starts_between_keyframes.ts",
    "size_change.ts",
    "rotate_90.mov",
    "truncated_with_index.mp4",
    "100%d done%20.mp4",
)

# Waits for the picture, which may lag behind the end of a seek, and gives the number on it.
_SHOWN = """
const pause = () => new Promise((resolve) => setTimeout(resolve, 2));
async function until(condition, seconds = 60) {
  for (const end = Date.now() + 1000 * seconds; !condition() && Date.now() < end; ) await pause();
}
const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
async function shown(video, wanted) {
  const number = () => {
    pen.drawImage(video, 0, 0, 8 * 16, 4 * 16);
    const green = (column, row) => pen.getImageData(16 * column + 8, 16 * row + 8, 1, 1).data[1];
    return [0, 1, 2, 3, 4, 5, 6, 7].reduce((sum, bit) => 2 * sum + (green(bit, 1) > green(bit, 2)), 0);
  };
  await pause();
  await until(() => video.error || (video.readyState > 1 && !video.seeking));
  if (video.error) return video.error.message;
  await until(() => number() === wanted, 0.5);
  return number();
}"""
_IN_EDITOR = """async ({ name, count, times, wanted }) => {
  const [video, time] = ["video", "#time"].map((selector) => document.querySelector(selector));
  const button = () => [...document.querySelectorAll("#recordings button")].find((b) => b.textContent.startsWith(name));
  await until(button);
  button().click();
  await until(() => document.querySelector("#name").textContent === name);
  const seen = [];
  const look = async () => {
    await pause();
    await until(() => document.querySelector("#notice").hidden);
    seen.push(await shown(video, wanted[seen.length]));
  };
  const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  await look();
  for (const key of [...Array(count - 1).fill("ArrowRight"), "ArrowLeft", "ArrowLeft"]) press(key), await look();
  for (const each of times) {
    time.value = each;
    time.form.requestSubmit();
    await look();
  }
  return [seen, video.src];
}"""
_ON_TIMELINE_PAGE = """async ({ place, wanted }) => {
  const section = document.querySelectorAll(".recording")[place];
  const [video, seen] = [section.querySelector("video"), []];
  Object.assign(video, { preload: "auto", play: async () => {} }); // it stays on the frame that it would play from
  section.scrollIntoView();
  await until(() => section.querySelector(".segments td button"));
  for (const button of section.querySelectorAll(".segments td button")) {
    button.click();
    seen.push(await shown(video, wanted[seen.length]));
  }
  return seen;
}"""


def made_videos(folder):
    return [encode(folder / name, **recipe) for name, (recipe, _) in MADE.items()]


def odd_videos(folder):
    """Those with awkward clocks, and a seeded few of the rest; or all, with ACTSURE_ALL_VIDEOS=1."""
    source = shared("data/odd_videos")
    expected = json.loads((source / "expected.json").read_text(encoding="utf-8"))
    others = [name for name in expected if expected[name]["expect"] != "refuse" and name not in AWKWARD]
    others = others if os.environ.get("ACTSURE_ALL_VIDEOS") else random.Random(0).sample(others, 2)
    return [shutil.copyfile(source / name, folder / name) for name in (*AWKWARD, *others)]


def frame_times(path):
    """Each frame's; and 24 to seek to, as they are stored: on a frame's start, just before one, and in between."""
    video = Video(path)
    starts = np.array([seconds for seconds, _ in video.every_frame()])
    ends = np.append(starts[1:], video.duration_seconds)
    some = np.linspace(0, len(starts) - 1, 8).round().astype(int)
    times = np.unique(np.round([starts[some], ends[some] - 0.002, (starts + ends)[some] / 2], 3))
    return starts.tolist(), times.tolist()


def script(function):
    """It may call `shown` and `until`."""
    return f"(given) => {{ {_SHOWN}; return ({function})(given); }}"


def check_editor(evaluate, videos):
    """Steps through each frame and back, then seeks. Gives the names of those that were played as they are."""
    seen, wanted, as_they_are = {}, {}, set()
    for video in videos:
        starts, times = frame_times(video)
        back = [starts[max(0, len(starts) - steps)] for steps in (2, 3)]
        wanted[video.name] = numbers(read_frames(video, [*starts, *back, *times[::-1]]))
        given = {"name": video.name, "count": len(starts), "times": times[::-1], "wanted": wanted[video.name]}
        seen[video.name], source = evaluate(script(_IN_EDITOR), given)
        as_they_are |= {video.name} if source.endswith("/video") else set()
    wrong = {name: (seen[name], wanted[name]) for name in seen if seen[name] != wanted[name]}
    assert not wrong, f"seen and wanted: {wrong}"
    return as_they_are


def check_timeline_page(navigate, evaluate, videos, page):
    """Plays a segment that starts at each of the times."""
    times = {video: frame_times(video)[1] for video in videos}
    timelines = [
        Timeline(
            str(video),
            Video(video).duration_seconds,
            tuple(Segment(str(video), time, time + 0.001, "a", False, 0.9, 0) for time in times[video]),
        )
        for video in videos
    ]
    write_timeline_page(page, [(None, each) for each in timelines])
    navigate(page.as_uri())
    wrong = {}
    for place, video in enumerate(videos):
        wanted = numbers(read_frames(video, times[video]))
        if (seen := evaluate(script(_ON_TIMELINE_PAGE), {"place": place, "wanted": wanted})) != wanted:
            wrong[video.name] = seen, wanted
    assert not wrong, f"seen and wanted: {wrong}"
