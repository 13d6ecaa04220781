import signal
import sys

import numpy as np
import pytest

from actsure.core.errors import VideoError
from actsure.video import Video, isolated, open_isolated
from tests.videos import write_video


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    frames = np.random.default_rng(0).integers(0, 255, (20, 240, 320, 3), dtype=np.uint8)
    return write_video(tmp_path_factory.mktemp("isolated") / "a.mp4", frames)


def test_it_reads_what_the_plain_reader_does_and_its_process_is_used_again(path, monkeypatch):
    with open_isolated(path) as video:
        frames = list(video.frames([0, 0.5, 9], short_side=60))
    np.testing.assert_array_equal(frames, list(Video(path).frames([0, 0.5, 9], short_side=60)))
    monkeypatch.chdir(path.parent)
    with open_isolated("a.mp4") as again:
        assert (again._process, again.duration_seconds, again.width) == (video._process, 2, 320)


def test_a_process_is_replaced_after_many_videos(path, monkeypatch):
    isolated._stop_idle()
    monkeypatch.setattr(isolated, "_VIDEOS_PER_PROCESS", 2)
    processes = []
    for _ in range(3):
        with open_isolated(path) as video:
            processes.append(video._process)
    assert processes[0] is processes[1] and [each.poll() is None for each in processes] == [False, False, True]


def test_a_decoder_starts_while_another_thread_has_changed_the_search_path(path, tmp_path, monkeypatch):
    """As OpenCV does while it is imported. Its folder holds a package named `typing`."""
    (tmp_path / "typing.py").write_text("raise ImportError")
    isolated._stop_idle()
    monkeypatch.syspath_prepend(tmp_path)
    with open_isolated(path) as video:
        assert (video.duration_seconds, video.width) == (2, 320)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "cause"), [("SIGKILL", "crashed"), ("SIGSTOP", "made no progress")])
def test_a_crash_or_a_hang_costs_that_video_alone(path, monkeypatch, name, cause):
    with open_isolated(path):  # so that the short patience below is not spent on a start
        monkeypatch.setattr(isolated, "HANG_SECONDS", 2)
    with pytest.raises(VideoError, match=rf"a\.mp4: the decoder {cause}"), open_isolated(path) as video:
        frames = video.frames(np.arange(20) / 10)
        next(frames)
        video._process.send_signal(getattr(signal, name))
        list(frames)
    monkeypatch.undo()
    with open_isolated(path) as video:
        assert len(list(video.frames([0, 1]))) == 2


def test_frames_left_unread_never_reach_the_next_video(path):
    with open_isolated(path) as video:
        next(video.frames([0, 0.1, 0.2]))
    with open_isolated(path) as video:
        np.testing.assert_array_equal(next(video.frames([1.5])), next(Video(path).frames([1.5])))
