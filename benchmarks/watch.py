"""`watch` on held-out recordings of `suturing`: its accuracy by delay, a real RTSP server, its memory and its cost.

MODEL is trained first if it is missing, without the surgeons E, H and I. `watch` was tuned on E. The tables rtsp,
outages and streams need mediamtx on the path, and everything stays on loopback.
"""

import json
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path

import numpy as np
from common import ACTSURE, examples_in, parser, print_header, print_row, spread

import actsure
from actsure.core.results import Segment, Timeline
from actsure.decoding.scores import score_timelines
from actsure.model.drift import DriftMonitor
from actsure.model.live.events import Follower
from actsure.video import Video

sys.path.append(str(Path(__file__).parents[1]))
from tests.rtsp import PASSWORD, Camera, write_as_camera


def labels_at(spans, times):
    found = np.full(len(times), "", object)
    for label, start, end in spans:
        found[(start <= times) & (times < end)] = str(label)
    return found


def spans_of(segments):
    return [(each.label, each.start, each.end) for each in segments]


def delays(folder, tests):
    """On the stored features, which a test shows to be a stream's, in ticks as `watch` takes them."""
    model = actsure.load(folder)
    files = list(model.timeline_many(tests))
    windows = list(model._model.reader.map_recordings(lambda _, c: [w for each in c for w in each.windows], tests))
    print_header("Delay", "Accuracy", "F1 at 50", "Agrees with the file's timeline")
    for delay, tick in ((0.5, 1), (2, 2), (6, 2), (None, None)):
        timelines, agreement = [], []
        for own, file in zip(windows, files, strict=True):
            segments = file.segments if delay is None else replay(model._model, own, delay, tick)
            timelines.append(Timeline("", file.duration_seconds, segments))
            times = np.arange(0, file.duration_seconds, 0.1)
            agreement.append(np.mean(labels_at(spans_of(segments), times) == labels_at(spans_of(file), times)))
        scores = [score_timelines([pair], model.classes) for pair in zip(tests, timelines, strict=True)]
        rates = [spread([getattr(each, rate) for each in scores]) for rate in ("frame_accuracy", "f1_50")]
        print_row(delay or "the whole file", *rates, spread(agreement))


def replay(model, windows, delay, tick, step=0.2):
    follower, events = Follower(model, "", None, 0, step, DriftMonitor(None)), []
    for first in range(0, len(windows), tick):
        events += follower.push(windows[first : first + tick], (first + 2 * tick) * step - delay)
    events += follower.flush(len(windows) * step)
    ends = (each for each in events if each.event == "end")
    return tuple(Segment("", e.start, e.end, e.label, e.unknown, e.confidence, e.novelty) for e in ends)


def as_camera(example, path, short_side=None, fps=15, seconds=None):
    video = Video(example.video)
    times = np.arange(0, seconds or video.duration_seconds, 1 / fps)
    return write_as_camera(path, video.frames(times, short_side=short_side), fps)


class Watching:
    """The command, with the time at which each line came."""

    def __init__(self, address, folder):
        command = [*ACTSURE, "watch", address, "--model", folder, "--format", "json"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.events = []
        self.reading = threading.Thread(target=self._read)
        self.reading.start()

    def _read(self):
        for line in self.process.stdout:
            self.events.append(json.loads(line) | {"came": time.monotonic()})

    def wait_for_an_event(self):
        while not self.events:
            if self.process.poll() is not None:
                raise SystemExit(self.stop())
            time.sleep(0.1)

    def stop(self):
        self.process.terminate()
        self.reading.join()
        return self.process.communicate()[1]

    def cpu_seconds(self):
        return sum(map(int, Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15])) / 100


def rtsp(folder, tests, scratch):
    print_header("Recording", "Agrees with the file's timeline", "Events", "Within 3 s", "Longest wait")
    results = []
    for example in tests:
        results.append(play_once(folder, as_camera(example, scratch / f"{Path(example.video).stem}.mp4"), scratch))
        print_row(Path(example.video).stem, f"{results[-1][0]:.1%}", *wait_figures(results[-1][1]))
    agreements, waits = zip(*results, strict=True)
    print_row("All", spread(agreements), *wait_figures(np.concatenate(waits)))


def wait_figures(waits):
    return len(waits), f"{np.mean(waits <= 3):.1%}", f"{waits.max():.2f}"


def play_once(folder, video, scratch):
    """Gives the share of the time on which the events agree with the file's timeline, and each event's wait."""
    file = actsure.load(folder).timeline(video)
    with Camera(video, scratch) as camera:
        watching = Watching(camera.address, folder)
        watching.wait_for_an_event()
        time.sleep(file.duration_seconds + 15)
        events = [*watching.events]
        watching.stop()
    # Its times count from its first frame, which is one of the keyframes, a second apart. The timelines tell which.
    spans = [(each["label"], each["start"], each["end"]) for each in events if each["event"] == "end"]
    times = np.arange(0, min(file.duration_seconds, spans[-1][2]), 0.1)
    ours = labels_at(spans, times)
    agreement = [np.mean(ours == labels_at(spans_of(file), (times + k) % file.duration_seconds)) for k in range(60)]
    first = camera.began + int(np.argmax(agreement))
    return max(agreement), np.array([e["came"] - first - e["start" if e["end"] is None else "end"] for e in events])


def outages(folder, example, scratch):
    """A restart of the server, and then a stall."""
    with Camera(as_camera(example, scratch / "camera.mp4"), scratch) as camera:
        watching = Watching(camera.address, folder)
        watching.wait_for_an_event()
        for spoil, mend in (
            (camera.kill_server, camera.start_server),
            (lambda: camera.server.send_signal(signal.SIGSTOP), lambda: camera.server.send_signal(signal.SIGCONT)),
        ):
            time.sleep(20)
            spoil()
            time.sleep(8)
            mend()
        time.sleep(20)
        errors = watching.stop()
    events = watching.events
    print([f"gap of {e['end'] - e['start']:.1f} s" if e["event"] == "gap" else e["event"] for e in events])
    print("Exit code:", watching.process.returncode, "Password shown:", PASSWORD in errors + str(events))
    print(errors)


def memory(folder, example, hours):
    frames = list(Video(example.video).frames(np.arange(0, 60, 0.2), short_side=120))

    def feed():
        for index in count():
            if index % round(hours * 3_000) == 0:
                print_row(index / 18_000, Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0])
            yield index / 5, frames[index % len(frames)]

    print_header("Hours", "Resident memory, kB")
    print(sum(1 for _ in actsure.load(folder).watch(islice(feed(), round(hours * 18_000) + 1))), "events")


def streams(folder, example, scratch, number):
    """Processes side by side, on one camera of 640 x 480 at 30 frames a second."""
    with Camera(as_camera(example, scratch / "camera.mp4", 480, 30, 20), scratch) as camera, ExitStack() as stops:
        all_watching = [Watching(camera.address, folder) for _ in range(number)]
        stops.callback(lambda: [each.process.kill() for each in all_watching])
        for each in all_watching:
            each.wait_for_an_event()
        time.sleep(5)
        before, began = sum(each.cpu_seconds() for each in all_watching), time.monotonic()
        time.sleep(30)
        cores = (sum(each.cpu_seconds() for each in all_watching) - before) / (time.monotonic() - began)
        errors = [each.stop() for each in all_watching]
    print_header("Streams", "Cores in use", "Streams that ever skipped frames")
    print_row(number, f"{cores:.2f}", sum("cannot keep up" in each for each in errors))
    print(*errors, sep="")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("model", type=Path)
    arguments.add_argument("table", choices=["delays", "rtsp", "outages", "memory", "streams"])
    arguments.add_argument("--look-ahead", type=float, metavar="SECONDS", help="of the model, if it is trained here")
    arguments.add_argument("--hours", type=float, default=6)
    arguments.add_argument("--streams", type=int, default=8)
    chosen = arguments.parse_args()
    examples = examples_in(chosen.data / "recordings" / "suturing")
    tests = [each for each in examples if each.group in "HI"]
    if not chosen.model.exists():
        training = [each for each in examples if each.group not in "EHI"]
        actsure.train(training, out=chosen.model, look_ahead_seconds=chosen.look_ahead)
    with tempfile.TemporaryDirectory() as scratch:
        if chosen.table == "delays":
            delays(chosen.model, tests)
        elif chosen.table == "rtsp":
            rtsp(chosen.model, tests, Path(scratch))
        elif chosen.table == "outages":
            outages(chosen.model, tests[0], Path(scratch))
        elif chosen.table == "memory":
            memory(chosen.model, tests[0], chosen.hours)
        else:
            streams(chosen.model, tests[0], Path(scratch), chosen.streams)


if __name__ == "__main__":
    main()
