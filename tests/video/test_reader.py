import itertools
import logging
import os
import re
import shutil
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from actsure.core.errors import ActsureError, VideoError
from actsure.video import Video, container, decoding, read_frames
from actsure.video import frame_index as timeline
from tests.video.pattern import colour_error, count_skipping_as_plain, encode, numbers, picture
from tests.videos import write_video

TIMES = np.arange(40) / 25
OPEN_GOP = {"x264-params": "scenecut=0:b-adapt=0:bframes=3:open-gop=1"}
REFRESH = {"x264-params": "scenecut=0:bframes=0:intra-refresh=1"}
LAYERS = {"x265-params": "log-level=none:pools=none:scenecut=0:b-adapt=0:bframes=3:temporal-layers=3"}
KINDS = {
    "plain.mp4": {},
    "plain.flv": {},
    "plain.m2ts": {},
    "plain.nut": {},
    "bare.h264": {},
    "bare.hevc": {"codec": "libx265"},
    "b_frames.avi": {},
    "b_frames.mpg": {},
    "late.mp4": {"ticks": range(250, 290)},
    "late.mkv": {"ticks": range(250, 290)},
    "late.ts": {"ticks": range(15000, 15040)},
    "fragmented.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "live.mkv": {"muxer": {"live": "1"}},
    "longer_sound.mp4": {"sound_seconds": 4},
    "longer_sound.mkv": {"sound_seconds": 4},
    "longer_sound.flv": {"sound_seconds": 4},
    "open_gop.mp4": {"options": OPEN_GOP},
    "intra_refresh.mp4": {"options": REFRESH},
    "open_gop_hevc.mp4": {"codec": "libx265"},
    "open_gop_hevc.ts": {"codec": "libx265"},
    "temporal_layers.mp4": {"codec": "libx265", "options": LAYERS},
    "ten_bit.mkv": {"codec": "libx265", "layout": "yuv420p10le"},
    "interlaced.mp4": {"options": {"flags": "+ildct+ilme"}},
    "odd_size.webm": {"codec": "libvpx-vp9", "size": (131, 67), "options": {"cpu-used": "8"}},
    "vp8.webm": {"codec": "libvpx"},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg4.mp4": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mpeg2.ts": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mpeg2.mxf": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mpeg1.mpg": {"codec": "mpeg1video"},
    "mjpeg.avi": {"codec": "mjpeg", "layout": "yuvj420p"},
    "prores.mov": {"codec": "prores", "layout": "yuv422p10le"},
    "sorenson.flv": {"codec": "flv"},
    "windows.wmv": {"codec": "wmv2"},
    "animation.gif": {"codec": "gif", "layout": "rgb8"},
    "vp8.ogv": {"codec": "libvpx"},
    "phone.3gp": {"codec": "h263", "size": (176, 144)},
    "tape.dv": {"codec": "dvvideo", "size": (720, 576)},
}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("video") / "plain.mp4")


def packets_of(path):
    with av.open(path) as source:
        return [packet for packet in source.demux(video=0) if packet.size]


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_gives_the_frame_on_screen(tmp_path, name):
    video = Video(encode(tmp_path / name, **KINDS[name]))
    assert numbers(video.frames(TIMES)) == list(range(40))
    assert numbers(video.frames([0.039, 0.77, 1.24, 99], short_side=33)) == [0, 19, 31, 39]
    assert (video.duration_seconds, video.frame_rate) == pytest.approx((1.6, 25))
    assert video.damage is None
    for start in (0, 5, 8, 9, 10):
        count_skipping_as_plain(video.path, range(start, 40, 11))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.h264"])
def test_times_rounded_to_a_millisecond_find_their_frame(tmp_path, name):
    path = encode(tmp_path / name, rate=Fraction(30000, 1001))
    times = np.arange(40) * 1001 / 30000
    assert numbers(read_frames(path, times)) == numbers(read_frames(path, (times + 1e-9).round(3))) == list(range(40))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_variable_rate_holds_a_frame_until_the_next(tmp_path, name):
    video = Video(encode(tmp_path / name, ticks=[0, 1, 2, 10, 11, 50, 51, 52, 53, 54]))
    assert numbers(video.frames([0.39, 0.4, 1.99, 2.0])) == [2, 3, 4, 5]
    assert video.damage is None


def test_an_edit_list_hides_both_ends(tmp_path):
    path = encode(tmp_path / "cut.mp4", ticks=range(-7, 33))
    data = bytearray(path.read_bytes())
    struct.pack_into(">I", data, data.index(b"elst") + 12, 600)  # the edit's length in ms
    path.write_bytes(data)
    video = Video(path)
    assert video.duration_seconds == pytest.approx(0.6)
    assert numbers(video.frames(TIMES[:17])) == [*range(7, 22), 21, 21]
    assert video.damage is None


def test_joined_recordings_play_in_turn_at_the_first_size(tmp_path):
    first = encode(tmp_path / "1.ts", ticks=range(20))
    second = encode(tmp_path / "2.ts", ticks=range(20), first=20, size=(192, 96))
    (tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    frames = read_frames(tmp_path / "both.ts", TIMES)
    assert frames.shape == (40, 64, 128, 3)
    assert numbers(frames) == list(range(40))
    assert numbers(read_frames(tmp_path / "both.ts", [1.4])) == [35]


@pytest.mark.parametrize(("codec", "options"), [("libx264", OPEN_GOP), ("libx265", {}), ("mpeg2video", {"bf": "2"})])
def test_a_capture_begun_between_keyframes_starts_at_the_next(tmp_path, codec, options):
    path = encode(tmp_path / "a.ts", codec, options=options)
    packets = packets_of(path)
    keyframe = next(packet for packet in packets[1:] if packet.is_keyframe)
    first = (keyframe.pts - packets[0].pts) // 3600
    data = path.read_bytes()
    path.write_bytes(data[: packets[0].pos] + data[packets[3].pos :])
    video = Video(path)
    assert numbers(video.frames(TIMES[: 40 - first])) == list(range(first, 40))
    assert video.damage is None


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_stretched_then_turned_and_mirrored(tmp_path, turns, mirror):
    def prepare(stream):
        stream.set_display_rotation(90 * turns, hflip=mirror)
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    def store(pixels):
        return np.rot90(pixels[:, ::-1] if mirror else pixels, -turns)[:, ::2]

    video = Video(encode(tmp_path / "a.mov", ticks=range(3), store=store, prepare=prepare))
    assert (video.width, video.height) == (128, 64)
    (frame,) = video.frames([0.04], short_side=96)
    assert frame.shape == (96, 192, 3)
    assert colour_error(frame) <= 8


@pytest.mark.parametrize("short_side", [56, 224])
def test_scaling_is_close_to_pillow(tmp_path, short_side):
    noise = np.random.default_rng(0).integers(60, 200, (1, 168, 252, 1), np.uint8).repeat(3, axis=-1)
    video = Video(write_video(tmp_path / "noise.mp4", noise))
    (full,), (scaled,) = video.frames([0]), video.frames([0], short_side=short_side)
    expected = Image.fromarray(full).resize((short_side * 3 // 2, short_side), Image.Resampling.BILINEAR)
    assert np.abs(scaled - np.asarray(expected, float)).mean() < 2


@pytest.mark.parametrize(("transfer", "white"), [(16, 0.58), (18, 0.75)])
def test_hdr_white_is_white(tmp_path, transfer, white):
    def tag(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = transfer, 9

    path = encode(
        tmp_path / "hdr.mov",
        ticks=range(1),
        layout="yuv420p10le",
        store=lambda pixels: np.full_like(pixels, round(255 * white)),  # the signal for 203 nits, BT.2408
        prepare=tag,
    )
    assert np.abs(read_frames(path, [0]) - 244.0).max() <= 3


@pytest.mark.parametrize("inside", [0, 30])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_cut_file_says_that_it_ends_early(tmp_path, caplog, name, inside):
    path = encode(tmp_path / name, muxer={"movflags": "faststart"} if name == "a.mp4" else {})
    os.truncate(path, packets_of(path)[20].pos + inside)
    with caplog.at_level(logging.WARNING):
        assert numbers(read_frames(path, TIMES[:21])) == [*range(20), 19]
    assert re.search(r"ends early: the data stops at 0.8 s of the declared 1.6\d? s", caplog.text)


def test_a_cut_wmv_says_that_it_ends_early(tmp_path):
    path = encode(tmp_path / "a.wmv", "wmv2", ticks=range(200))
    os.truncate(path, packets_of(path)[100].pos)
    assert Video(path).damage.startswith("ends early")


@pytest.mark.parametrize("claimed", [15, 100])
def test_a_wrong_frame_count_is_no_damage(tmp_path, claimed):
    path = encode(tmp_path / "a.avi", "mpeg4")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"strh") + 40, claimed)
    path.write_bytes(data)
    video = Video(path)
    assert (video.duration_seconds, video.damage) == (1.6, None)


def test_b_frames_packed_as_by_xvid_keep_their_times(tmp_path):
    source = encode(tmp_path / "a.avi", "mpeg4", options={"bf": "1"})
    chunks = [bytes(packet) for packet in packets_of(source)]
    start, user_data = b"\0\0\1\xb6", b"\0\0\1\xb2"
    kinds = ["IPB"[chunk.partition(start)[2][0] >> 6] for chunk in chunks]
    for index in np.flatnonzero(np.array(kinds) == "B"):  # it joins the frame before, and leaves a stub
        chunks[index - 1 : index + 1] = chunks[index - 1] + chunks[index], start + b"\x51\x4f"
    with av.open(source) as template, av.open(tmp_path / "packed.avi", "w") as packed:
        stream = packed.add_stream_from_template(template.streams.video[0])
        for index, chunk in enumerate(chunks):
            packet = av.Packet(chunk.replace(user_data, user_data + b"DivX503b1393p" + user_data))
            packet.stream, packet.pts, packet.dts, packet.time_base = stream, index, index, Fraction(1, 25)
            packet.is_keyframe = kinds[index] == "I"
            packed.mux(packet)
    assert numbers(read_frames(tmp_path / "packed.avi", TIMES)) == list(range(40))


def test_a_cut_transport_stream_says_that_it_ends_early(tmp_path):
    path = encode(tmp_path / "a.ts")
    os.truncate(path, packets_of(path)[20].pos + 200)
    video = Video(path)
    assert video.damage == "ends early: the data stops at 0.8 s"
    assert numbers(video.frames(TIMES[:21])) == [*range(20), 19]


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mp4", "libx265"), ("a.avi", "libx264")])
def test_damage_in_the_middle_is_named_and_hides_no_later_frame(tmp_path, name, codec):
    path = encode(tmp_path / name, codec)
    data = bytearray(path.read_bytes())
    for packet in packets_of(path)[12:16]:
        data[packet.pos : packet.pos + packet.size] = bytes([255]) * packet.size
    path.write_bytes(data)
    video = Video(path)
    shown = numbers(video.frames(TIMES))
    assert shown[:8] + shown[20:] == [*range(8), *range(20, 40)]
    assert video.damage.startswith("damaged: frames between 0.")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path, plain: None, "no such file"),
        (lambda path, plain: path.mkdir(), "a folder"),
        (lambda path, plain: os.mkfifo(path), "a pipe"),
        (lambda path, plain: path.touch(), "empty file"),
        (lambda path, plain: path.write_text("<html>Not found</html>"), "not a video file"),
        (lambda path, plain: path.write_text("ffconcat version 1.0\nfile plain.mp4\n"), "a playlist"),
        (lambda path, plain: path.write_bytes(plain.read_bytes()[:2000]), "incomplete file"),
        (lambda path, plain: Image.fromarray(picture(0)).save(path, "PNG"), "a still image"),
        (lambda path, plain: Image.fromarray(picture(0)).save(path, "JPEG"), "a still image"),
        (lambda path, plain: encode(path, ticks=[], sound_seconds=1), "no video stream"),
        (lambda path, plain: encode(path, ticks=[0], size=(8200, 16)), "too large"),
        (lambda path, plain: encode(path, ticks=[0], size=(1024, 16)), "narrower than"),
    ],
)
def test_what_is_no_usable_video_is_refused_with_its_cause(tmp_path, plain, make, cause):
    shutil.copy(plain, tmp_path)
    make(tmp_path / "bad.mp4", plain)
    with pytest.raises(VideoError, match=f"bad.mp4: .*{cause}"):
        Video(tmp_path / "bad.mp4")


def test_a_video_past_the_longest_is_refused(tmp_path):
    path = encode(tmp_path / "a.mkv", ticks=[0, timeline.MAX_HOURS * 3600 * 25])
    with pytest.raises(VideoError, match="too long"):
        Video(path)


@pytest.mark.parametrize("name", ["cam:12.mp4", "100%d.mp4", "-vidéo 動画.avi"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, plain, name):
    monkeypatch.chdir(tmp_path)
    shutil.copy(plain, name)
    assert numbers(read_frames(name, [0.12])) == [3]


def test_a_tag_that_is_not_utf8_does_not_matter(tmp_path, plain):
    (tmp_path / "a.mp4").write_bytes(plain.read_bytes().replace(b"Lavf", b"\xe9\xff\xfe\xe9"))
    assert numbers(read_frames(tmp_path / "a.mp4", [0.12])) == [3]


def test_read_frames_keeps_the_order_asked(plain):
    assert numbers(read_frames(plain, [1.0, 0.12, 1.0, 0])) == [25, 3, 25, 0]
    assert read_frames(plain, []).shape == (0, 64, 128, 3)


@pytest.mark.parametrize("seconds", [[-1], [float("nan")], [float("inf")], 0.5, "12", ["soon"], [[0, 1]]])
def test_unusable_times_are_refused(plain, seconds):
    with pytest.raises(ActsureError, match="must be"):
        read_frames(plain, seconds)


def test_times_that_go_down_are_refused(plain):
    with pytest.raises(ActsureError, match="must not go down"):
        list(Video(plain).frames([1, 0]))


def test_endless_times_are_drawn_lazily_and_closing_closes_the_file(plain, monkeypatch):
    video, opened, real_open = Video(plain), [], av.open
    monkeypatch.setattr(container.av, "open", lambda *a, **k: opened.append(real_open(*a, **k)) or opened[-1])
    frames = video.frames(itertools.count(0, 0.4))
    assert numbers(itertools.islice(frames, 6)) == [0, 10, 20, 30, 39, 39]
    frames.close()
    with pytest.raises((AssertionError, ValueError), match="not open"):
        next(opened[0].demux())


def test_only_what_the_wanted_frames_need_is_decoded(plain, monkeypatch):
    video, decoded, number = Video(plain), [], decoding._number
    monkeypatch.setattr(decoding, "_number", lambda *a: decoded.append(number(*a)) or decoded[-1])
    assert numbers(video.frames([0, 35 / 25])) == [0, 35]
    assert decoded == [0, 30, 31, 33, 34, 35]  # no frame refers to 32


def test_threads_read_side_by_side(plain):
    with ThreadPoolExecutor(4) as pool:
        shown = list(pool.map(lambda start: numbers(read_frames(plain, TIMES[start::8])), range(8)))
    assert shown == [list(range(start, 40, 8)) for start in range(8)]


def test_the_reader_imports_neither_torch_nor_pydantic():
    code = "import sys, actsure.video; sys.exit('torch' in sys.modules or 'pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
