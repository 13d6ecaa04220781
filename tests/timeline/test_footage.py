"""Timelines drawn on their video, and bouts cut into clips."""

import shutil
from fractions import Fraction
from itertools import islice
from types import SimpleNamespace

import av
import numpy as np
import pytest

from actsure.core.errors import ActsureError, VideoError
from actsure.core.outputs import OutputGuard
from actsure.core.results import Segment, Timeline
from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_dataset
from actsure.model import recognizer
from actsure.report.footage.clip_folder import ClipFolder
from actsure.report.footage.lettering import Lettering
from actsure.report.footage.overlay import Overlay, class_colours, write_annotated
from actsure.video import IsolatedVideo, Video, read_frames
from tests.videos import write_video

CLASSES = ("dig", "rest")
DIG, REST = (class_colours(CLASSES)[name] for name in CLASSES)
LEFT, RIGHT = (0, 0, 0.5, 1), (0.5, 0, 0.5, 1)


def record(path, frames=20, height=32, width=64, blue=200):
    """At 10 frames a second. Red is 10 times the frame's number, and the right half is blue."""
    pixels = np.zeros((frames, height, width, 3), np.uint8)
    pixels[..., 0] = 10 * np.arange(frames)[:, None, None]
    pixels[:, :, width // 2 :, 2] = blue
    path.parent.mkdir(exist_ok=True)
    return write_video(path, pixels)


def timeline(video, *bouts, seconds=2.0, subject=None, region=None):
    segments = tuple(Segment(str(video), *bout, bout[2] is None, 0.9, 0.1, subject) for bout in bouts)
    return Timeline(str(video), seconds, segments, subject=subject, region=region)


def joined(*own):
    return Timeline(own[0].video, own[0].duration_seconds, tuple(s for each in own for s in each), subjects=own)


def is_colour(pixels, colour):
    return np.abs(pixels.astype(int) - colour).max(axis=-1) < 20


def frame_numbers(path):
    with av.open(f"file:{path}") as clip:
        return [round(frame.to_ndarray(format="rgb24")[..., 0].mean() / 10) for frame in clip.decode(video=0)]


def files(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def cut(folder, *timelines):
    ClipFolder(folder, OutputGuard()).write(timelines)
    return read_dataset([folder], DataSettings())


@pytest.fixture
def video(tmp_path):
    return record(tmp_path / "in/a.mp4")


@pytest.fixture
def breaks_at_frame_12(monkeypatch):
    frames = IsolatedVideo.frames

    def broken(self, *arguments, **options):
        yield from islice(frames(self, *arguments, **options), 12)
        raise VideoError(self.path, "the decoder crashed on it")

    monkeypatch.setattr(IsolatedVideo, "frames", broken)


def test_each_frame_shows_its_picture_and_label(video, tmp_path):
    write_annotated(timeline(video, (0.5, 1.0, "dig"), (1.0, 1.5, "rest")), out := tmp_path / "out.mp4", CLASSES)
    frames = read_frames(out, np.arange(20) / 10)
    assert np.abs(frames[:, 200, 100, 0] - 10 * np.arange(20)).max() < 5
    assert np.flatnonzero(is_colour(frames[:, 2, 2], DIG)).tolist() == [5, 6, 7, 8, 9]
    assert np.flatnonzero(is_colour(frames[:, 2, 2], REST)).tolist() == [10, 11, 12, 13, 14]
    with av.open(str(out)) as container:
        [stream] = container.streams
        assert (stream.codec_context.name, stream.codec_context.pix_fmt, stream.frames) == ("h264", "yuv420p", 20)
    assert out.read_bytes().index(b"moov") < out.read_bytes().index(b"mdat")  # it plays before it is all loaded


def test_a_band_passes_the_line_during_its_bout():
    overlay = Overlay(timeline("a", (20, 23, "dig"), seconds=60), (640, 100), class_colours(CLASSES), Lettering([]))
    for seconds, share_passed in ((10, 0), (20, 0), (21.5, 0.5), (23, 1), (33, 1)):
        row = overlay.draw(np.zeros((100, 640, 3), np.uint8), seconds)[107]
        band, line = np.flatnonzero(is_colour(row, DIG)), np.flatnonzero(is_colour(row, 255)).max()
        assert len(band) == pytest.approx(58, abs=4)  # 3 of the 30 seconds shown
        assert (band < line).mean() == pytest.approx(share_passed, abs=0.03)


def test_each_region_has_its_own_subjects_label():
    both = joined(
        timeline("a", (0, 2, "dig"), subject="m1", region=LEFT),
        timeline("a", (0, 1, "rest"), subject="m2", region=RIGHT),
    )
    overlay = Overlay(both, (640, 320), class_colours(CLASSES), Lettering([]))
    early, late = (overlay.draw(np.zeros((320, 640, 3), np.uint8), seconds) for seconds in (0.5, 1.5))
    assert [tuple(early[200, x]) for x in (0, 160, 319, 320, 639)] == [DIG, (0, 0, 0), DIG, REST, REST]
    assert [tuple(late[200, x]) for x in (0, 639)] == [DIG, (255, 255, 255)]


@pytest.mark.parametrize(("height", "width", "shown_width"), [(3, 5, 640), (101, 33, 640), (150, 4000, 1920)])
def test_any_size_becomes_one_that_plays(tmp_path, height, width, shown_width):
    write_annotated(timeline(record(tmp_path / "a.mp4", 2, height, width)), tmp_path / "out.mp4", CLASSES)
    shown = Video(tmp_path / "out.mp4")
    assert (shown.width, shown.height % 2, shown.duration_seconds) == (shown_width, 0, 0.2)


def test_a_turned_video_of_variable_rate_keeps_its_look_and_times(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10, width=64, height=32)
        stream.set_display_rotation(90)
        for tenths in (0, 1, 2, 3, 4, 5, 6, 7, 8, 19):
            pixels = np.full((32, 64, 3), (10 * tenths, 0, 0), np.uint8)
            pixels[:, 32:, 2] = 200
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = tenths, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    write_annotated(timeline(tmp_path / "a.mp4"), tmp_path / "out.mp4", CLASSES)
    [frame] = read_frames(tmp_path / "out.mp4", [1.3])
    assert is_colour(frame[[160, 480], 320], [(80, 0, 200), (80, 0, 0)]).all()
    assert Video(tmp_path / "out.mp4").duration_seconds == pytest.approx(Video(tmp_path / "a.mp4").duration_seconds)


def test_a_failure_leaves_the_earlier_file(video, tmp_path, breaks_at_frame_12):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.mp4").write_bytes(b"earlier")
    with pytest.raises(VideoError):
        write_annotated(timeline(video), tmp_path / "out/a.mp4", CLASSES)
    assert files(tmp_path / "out") == {"a.mp4": b"earlier"}


def test_clips_hold_their_bouts_frames_from_one_decoding(video, tmp_path, monkeypatch):
    passes, frames = [], IsolatedVideo.frames
    monkeypatch.setattr(IsolatedVideo, "frames", lambda *arguments: passes.append(1) or frames(*arguments))
    bouts = (0.2, 0.6, "dig"), (0.4, 0.9, "rest"), (1.0, 1.2, None), (1.3, 1.31, "dig"), (1.8, 2.5, "rest")
    dataset = cut(tmp_path / "clips", timeline(video, *bouts))
    assert sorted((each.labels[0], each.video.parent.name, frame_numbers(each.video)) for each in dataset.examples) == [
        ("dig", "dig", [2, 3, 4, 5]),
        ("dig", "dig", [13]),
        ("rest", "rest", [4, 5, 6, 7, 8]),
        ("rest", "rest", [18, 19]),
    ]
    assert len(passes) == 1 and len(files(tmp_path / "clips")) == 5


def test_a_subjects_clip_is_its_region(video, tmp_path):
    regions = {"m/1": LEFT, "M:1": (0.6, 0.1, 0.3, 0.33)}
    own = [timeline(video, (0, 0.5, "dig"), subject=name, region=region) for name, region in regions.items()]
    frames = [read_frames(each.video, [0])[0] for each in cut(tmp_path / "clips", joined(*own)).examples]
    assert [(frame.shape, round(frame[..., 2].mean() / 200)) for frame in frames] == [
        ((32, 32, 3), 0),
        ((12, 20, 3), 1),
    ]


def test_awkward_labels_read_back_as_they_were(video, tmp_path):
    labels = ["a/b", "a\\b", "a:b", "..", ".hid", "../up", "CON", "nul.txt", "train", "test", "labels.csv", "=1+1"]
    labels += ["[unknown]", "__MACOSX", "歩" * 200, "歩" * 201, 'x,"y"', "A?B"]
    dataset = cut(folder := tmp_path / "clips", timeline(video, *((0, 0.1, label) for label in labels)))
    assert (dataset.classes, dataset.problems) == (tuple(sorted(labels)), ())
    names = {each.video.parent.name.casefold() for each in dataset.examples}
    assert len(names) == len(labels) and not names & {"con", "nul.txt", "train", "test"}
    assert {each.video.parent.parent for each in dataset.examples} == {folder}
    (folder / "labels.csv").unlink()
    assert len(read_dataset([folder], DataSettings()).classes) == len(labels)


def test_labels_that_differ_in_case_get_two_folders_and_a_warning(video, tmp_path, caplog):
    cut(tmp_path / "clips", timeline(video, (0, 0.1, "PushUp"), (0, 0.1, "pushup")))
    assert sorted(path.name for path in (tmp_path / "clips").iterdir()) == ["PushUp", "labels.csv", "pushup-2"]
    assert "`train` reads 'PushUp' and 'pushup' as one class" in caplog.text


def test_a_recording_is_a_group_and_a_later_run_replaces_only_its_own_clips(video, tmp_path):
    namesake, folder = record(tmp_path / "other/a.mp4", blue=100), tmp_path / "clips"
    first = cut(folder, timeline(video, (0, 0.2, "dig"), (1, 1.2, "-x")), timeline(namesake, (0, 0.2, "-x")))
    groups = [each.group for each in first.examples]
    assert groups[0] == groups[1] != groups[2]
    second = cut(folder, timeline(shutil.move(video, tmp_path / "a.mp4"), (0.5, 0.7, "rest")))
    assert [(each.labels, each.group) for each in second.examples] == [(("-x",), groups[2]), (("rest",), groups[0])]
    assert sorted(path.name for path in folder.iterdir()) == ["labels.csv", "rest", "x"] and len(files(folder)) == 3


@pytest.mark.parametrize("change", ["table", "clip", "moved", "added"])
def test_a_users_work_in_the_folder_is_kept(video, tmp_path, change):
    bouts = timeline(video, (0, 0.2, "dig"), (1, 1.2, "rest"))
    clip, table = cut(folder := tmp_path / "clips", bouts).examples[0].video, folder / "labels.csv"
    {
        "table": lambda: table.write_text(table.read_text().replace(",dig,", ",rest,")),
        "clip": lambda: shutil.copyfile(video, clip),
        "moved": lambda: clip.rename(folder / "rest" / clip.name),
        "added": lambda: shutil.copy(video, folder / "rest"),
    }[change]()
    before = files(folder)
    with pytest.raises(ActsureError, match="another folder"):
        ClipFolder(folder, OutputGuard(overwrite=True)).write([bouts])
    assert files(folder) == before


def test_a_failure_leaves_only_whole_clips_all_listed(video, tmp_path, breaks_at_frame_12, caplog):
    [whole] = cut(tmp_path / "clips", timeline(video, (0, 0.3, "dig"), (0, 2, "rest"), (1, 2, "dig"))).examples
    assert frame_numbers(whole.video) == [0, 1, 2] and len(files(tmp_path / "clips")) == 2
    assert "Its clips are incomplete" in caplog.text


@pytest.fixture
def command(run, monkeypatch):
    """With a model that sees digging in the first half second of the right half."""
    model = SimpleNamespace(
        classes=CLASSES, timeline_many=lambda videos: [timeline(v.name, (0, 0.5, "dig")) for v in videos]
    )
    monkeypatch.setattr(recognizer, "open_model", lambda *_: model)
    monkeypatch.setattr(recognizer, "facts_of", lambda _: {"frame_rate": None})
    monkeypatch.setattr(recognizer, "region_of", lambda _: RIGHT)
    return lambda *arguments: run("timeline", *arguments)


def test_the_command_writes_a_file_for_each_video_and_can_run_again(command, tmp_path):
    videos, out = [record(tmp_path / f"in/{name}.mp4", 5) for name in "ab"], tmp_path / "out"
    for _ in range(2):
        assert command(*videos, "--out", out / "shown.MP4", "--set", f"clips={out / 'clips'}").code == 0
    assert sorted(path.name for path in out.iterdir()) == ["clips", "shown.a.MP4", "shown.b.MP4"]
    assert [Video(clip).width for clip in (out / "clips/dig").iterdir()] == [32, 32]


def test_the_command_replaces_no_users_video_and_never_an_input(command, tmp_path):
    video, theirs = record(tmp_path / "a.mp4", 2), record(tmp_path / "b.mp4", 2)
    before = files(tmp_path)
    assert "add --overwrite" in command(video, "--out", theirs).err
    assert "is an input" in command(video, "--out", video, "--overwrite").err
    assert "setting font" in command(video, "--out", tmp_path / "c.mp4", "--set", "font=none.ttf").err
    assert "clips are listed" in command(video, "--out", tmp_path / "labels.csv", "--set", f"clips={tmp_path}").err
    assert files(tmp_path) == before
    assert command(video, "--out", theirs, "--overwrite").code == 0 and Video(theirs).width == 640


@pytest.mark.parametrize("asked", [("--out", "out.mp4"), ("--set", "clips=out")])
def test_features_have_no_pictures(command, tmp_path, monkeypatch, asked):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", np.zeros((4, 4)))
    outcome = command("a.npy", *asked)
    assert outcome.code == 2 and "a.npy holds features, and no pictures" in outcome.err
