"""Live sources, all on loopback."""

import io
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress

import pytest
from PIL import Image

import actsure
from actsure.model.live.windows import LiveWindows
from actsure.video import connection, receiver
from tests.rtsp import PASSWORD, Camera, needs_server, web_server, write_as_camera


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(receiver, "STALL_SECONDS", 3)
    monkeypatch.setattr(connection, "LONGEST_WAIT_SECONDS", 1)


def mjpeg(frames):
    def answer(request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        with suppress(OSError):
            for frame in frames:
                Image.fromarray(frame).save(jpeg := io.BytesIO(), "JPEG", quality=95)
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
                request.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
                time.sleep(0.1)

    return answer


@needs_server
def test_it_goes_on_after_a_restart_and_a_stall(colours, scenes, tmp_path, caplog):
    model, video = actsure.load(colours), write_as_camera(tmp_path / "a.mp4", scenes(("red", 3)), 10)
    with Camera(video, tmp_path) as camera, closing(model.watch(camera.address)) as events:
        seen = [next(events)]
        camera.kill_server()
        seen.append(next(events))
        time.sleep(1)
        camera.start_server()
        seen += [next(events), next(events)]
        camera.server.send_signal(signal.SIGSTOP)
        seen.append(next(events))
        camera.server.send_signal(signal.SIGCONT)
        seen += [next(events), next(events)]
    assert [each.event for each in seen] == ["start", "end", "gap"] * 2 + ["start"]
    assert {each.label for each in seen if each.event != "gap"} == {"red"}
    for end, gap, start in (seen[1:4], seen[4:]):
        assert (gap.start, gap.end) == (end.end, start.start) and gap.end > gap.start + 0.5
    assert "it sends nothing" in caplog.text
    assert PASSWORD not in caplog.text + repr(seen)


@needs_server
def test_a_wrong_password_is_named_and_not_shown(colours, scenes, tmp_path, run):
    with Camera(write_as_camera(tmp_path / "a.mp4", scenes(("red", 3)), 10), tmp_path) as camera:
        outcome = run("watch", camera.address.replace(PASSWORD, "not-the-one"), "--model", colours)
    assert (outcome.code, "password was refused" in outcome.err) == (2, True)
    assert "not-the-one" not in outcome.out + outcome.err


def test_motion_jpeg_has_the_times_of_its_arrival(colours, scenes):
    model = actsure.load(colours)
    with web_server(mjpeg(scenes(("red", 3), ("blue", 3)))) as address, closing(model.watch(address)) as events:
        seen = [next(events) for _ in range(5)]
    assert [each.label for each in seen] == ["red", "red", "blue", "blue", None]
    assert seen[3].end > 5  # at the 25 frames a second that FFmpeg assumes, it would be 2.4


def test_too_slow_a_model_skips_windows_and_says_so(colours, scenes, monkeypatch, caplog):
    take, taken = LiveWindows.take, []

    def slowly(self, **options):
        if (windows := take(self, **options))[0] and self._video != "<frames>":
            taken.extend(windows[0])
            time.sleep(2.5)
        return windows

    monkeypatch.setattr(LiveWindows, "take", slowly)
    with web_server(mjpeg(scenes(("red", 8)))) as address, closing(actsure.load(colours).watch(address)) as events:
        assert next(each for each in events if each.event == "end").label == "red"
    assert len(taken) <= 5  # of seven
    assert "cannot keep up" in caplog.text


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_a_file_on_a_web_server_is_read_once_and_whole(colours, scenes, tmp_path, name):
    content = write_as_camera(tmp_path / name, scenes(("red", 10), ("blue", 10)), 10).read_bytes()

    def answer(request):
        request.send_response(200)
        request.send_header("Content-Length", str(len(content)))
        request.end_headers()
        request.wfile.write(content)

    with web_server(answer) as address:
        ends = [(each.label, each.end) for each in actsure.load(colours).watch(address) if each.event == "end"]
    assert ends == [("red", pytest.approx(10, abs=0.6)), ("blue", pytest.approx(20))]


def test_an_address_that_never_answers_is_given_up_after_longer_and_longer_waits(colours, run, monkeypatch):
    waits = []
    monkeypatch.setattr(connection, "LONGEST_WAIT_SECONDS", 10)
    monkeypatch.setattr(connection, "time", type("Time", (), {"sleep": waits.append}))
    with web_server(lambda request: request.send_error(404)) as address:
        outcome = run("watch", address, "--model", colours)
        twice = run("watch", address, address, "--model", colours)
    assert (outcome.code, twice.code, waits, "404" in outcome.err) == (2, 2, [0.5, 1, 2], True)
    assert PASSWORD not in outcome.err + twice.err


def test_a_silent_pipe_does_not_hold_up_the_end(colours, scenes, tmp_path):
    content = write_as_camera(tmp_path / "a.ts", scenes(("red", 8)), 10).read_bytes()
    command = [sys.executable, "-m", "actsure", "watch", "-", "--model", colours]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(content)
        process.stdin.flush()
        assert b"start" in process.stdout.readline()
        time.sleep(1)
        process.terminate()
        assert (process.wait(30), b"end" in process.stdout.read()) == (0, True)


# The process outlasts Python's shutdown, as it does while large libraries are unloaded.
_LINGERING = "import ctypes; c = ctypes.CDLL(None); c.__cxa_atexit(c.usleep, ctypes.c_void_p(400_000), None)"
_PROGRAMS = {
    "command": "from actsure.cli import main; sys.argv[1:] = 'watch', address, '--model', model; main()",
    "python": "import actsure; events = actsure.load(model).watch(address); print(next(events), flush=True)",
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs glibc and POSIX signals")
@pytest.mark.parametrize(("program", "falls_silent"), [("command", False), ("command", True), ("python", False)])
def test_a_program_that_ends_while_it_watches_does_not_crash(colours, scenes, program, falls_silent):
    frames, over = scenes(("red", 3)), threading.Event()

    def film():
        yield from frames
        while not over.wait(60 * falls_silent):
            yield frames[0]

    with web_server(mjpeg(film())) as address:
        code = f"import sys; {_LINGERING}; address, model = sys.argv[1:]; {_PROGRAMS[program]}"
        with subprocess.Popen([sys.executable, "-c", code, address, colours], stdout=subprocess.PIPE) as process:
            try:
                assert any(b"red" in line for line in process.stdout)
                if program == "command":
                    time.sleep(2 * falls_silent)
                    process.send_signal(signal.SIGINT)
                assert process.wait(60) == 0
            finally:
                process.kill()
                over.set()
