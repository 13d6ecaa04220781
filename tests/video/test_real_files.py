import json

import numpy as np
import pytest

from actsure.core.errors import VideoError
from actsure.video import Video
from tests.shared import SHARED, shared
from tests.video.pattern import COLOURS, cells, colour_error, count_skipping_as_plain, numbers

LISTING = SHARED / "data/odd_videos/expected.json"
EXPECTED = json.loads(LISTING.read_text(encoding="utf-8")) if LISTING.exists() else {"plain.mp4": None}


@pytest.mark.parametrize("name", EXPECTED)
def test_odd_video_gives_its_expected_answer(name):
    path, expected = shared(f"data/odd_videos/{name}"), EXPECTED[name]
    if expected["expect"] == "refuse":
        with pytest.raises(VideoError, match=expected["cause"]):
            Video(path)
        return
    video, times, first = Video(path), expected["timestamps"], expected["first_index"]
    assert (video.width, video.height) == (expected["width"], expected["height"])
    assert video.duration_seconds == pytest.approx(expected["duration"], abs=1e-3)
    frames = np.stack(list(video.frames(times)))
    assert numbers(frames) == list(range(first, first + expected["frame_count"]))
    assert numbers(video.frames(time - 0.002 for time in times[1:])) == numbers(frames[:-1])
    for start in range(13):
        assert np.array_equal(list(video.frames(times[start::13])), list(frames[start::13]))
    if expected["colour"] == "grey":
        assert np.abs(cells(frames[0])[[0, 3], :, 0] - COLOURS @ [0.299, 0.587, 0.114]).max() <= 8
    else:
        assert max(map(colour_error, frames)) <= (24 if expected["colour"] == "hdr" else 8)
    if expected["expect"] == "partial":
        assert video.damage == "ends early: the data stops at 0.8 s of the declared 1.6 s"
    else:
        assert video.damage is None


def test_skipping_changes_no_pixel_of_real_clips():
    for path in sorted(shared("data/clips/kinetics").rglob("*.mp4"))[:3]:
        assert count_skipping_as_plain(path, [3, 17, 18, 50]) == 4


@pytest.mark.parametrize(
    ("name", "frames", "rate"),
    [
        ("dahua_dav/clips/enter/b.dav", 60, 15),
        ("norpix_seq/jpeg.seq", 120, 30),
        ("norpix_seq/raw.seq", 120, 30),
        ("pi_h264_no_timing/cage.h264", 180, 30),
        ("pi5_h264_microsecond_clock/cage.h264", 240, 120),
    ],
)
def test_a_cameras_file_gives_its_expected_answer(name, frames, rate):
    path, untimed = shared(f"data/user_files/{name}"), name.endswith(".h264")
    assert Video(path).rate_is_guessed == untimed
    video = Video(path, rate if untimed else None)
    assert video.duration_seconds == pytest.approx(frames / rate, abs=1e-3)
    bars = [cells(frame)[1].mean(axis=1) > 128 for frame in video.frames(np.arange(frames) / rate)]
    assert np.packbits(bars, bitorder="little").tolist() == list(range(frames))
