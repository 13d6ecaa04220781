"""`serve` under sixteen clients on loopback, with broken and oversized bodies mixed in.

throughput: beside `predict` on the same clips with an empty cache, in turns, with and without start-up.
memory: the service's and its decoders', over 1,000 requests to the tests' tiny X-CLIP.
"""

import http.client
import json
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil
from common import ACTSURE, parser, print_header, print_row, timed
from speed import labels_of, shuffled

CLIENTS, LIMIT_MEGABYTES = 16, 10
TOO_LARGE = bytes(LIMIT_MEGABYTES * 10**6 + 1)
TINY_XCLIP = Path(__file__).parents[1] / "tests/stored/format1/xclip"


def uncached(*arguments):
    with tempfile.TemporaryDirectory() as cache:
        return timed([*ACTSURE, *arguments, "--cache", cache, "--format", "json"])


@contextmanager
def service(*arguments):
    with tempfile.TemporaryDirectory() as cache:
        command = [*ACTSURE, "serve", *arguments, "--cache", cache, "--set", f"max_upload_megabytes={LIMIT_MEGABYTES}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield psutil.Process(process.pid), int(process.stdout.readline().split()[2].rpartition(":")[2])
            finally:
                process.terminate()


def mixed(videos, route=lambda _: "predict"):
    """Routes, bodies and the statuses that they must get. After every six clips, one is cut and one is too large."""
    for number, video in enumerate(videos):
        yield route(number), (body := Path(video).read_bytes()), 200
        if number % 6 == 5:
            yield "predict", body[:200], 422
            yield "predict", [TOO_LARGE] if number % 12 == 5 else TOO_LARGE, 413  # a list is sent in chunks


def send_all(port, requests):
    """The answers to the good ones, in order."""

    def send(request):
        route, body, status = request
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            connection.request("POST", f"/v1/{route}?name={time.monotonic_ns()}.mp4", body)
            response = connection.getresponse()
            content = json.load(response)
        if response.status != status:
            raise SystemExit(f"{response.status} in place of {status}: {content}")
        return content if status == 200 else None

    with ThreadPoolExecutor(CLIENTS) as pool:
        return [answer for answer in pool.map(send, requests) if answer is not None]


def throughput(data, rounds):
    examples = shuffled(data / "clips/workouts")[:48] + shuffled(data / "clips/kinetics")[:12]
    videos, labels = [example.video for example in examples], ["--labels", labels_of(examples)]
    videos[1:] = [videos[index] for index in 1 + np.random.default_rng(0).permutation(len(videos) - 1)]
    requests = list(mixed(videos))
    print("Requests:", dict(Counter(status for *_, status in requests)))
    print_header(
        *("predict, s", "of it start-up", "serve, s", "of it start-up"),
        *("Throughput with start-up", "Without", "Same label", "Largest difference in a probability"),
    )
    for _ in range(rounds):
        one = uncached("predict", videos[0], *labels)[0]
        whole, _, printed = uncached("predict", *videos, *labels)
        steady = (whole - one) * len(videos) / (len(videos) - 1)
        launched = time.perf_counter()
        with service(*labels) as (_, port):
            ready = time.perf_counter()
            answers = send_all(port, requests)
            done = time.perf_counter()
        pairs = list(zip(map(json.loads, printed.splitlines()), answers, strict=True))
        same = np.mean([ours["label"] == theirs["label"] for ours, theirs in pairs])
        difference = max(abs(probabilities(ours) - probabilities(theirs)).max() for ours, theirs in pairs)
        print_row(
            *(f"{seconds:.1f}" for seconds in (whole, whole - steady, done - launched, ready - launched)),
            *(f"{share:.0%}" for share in (whole / (done - launched), steady / (done - ready), same)),
            f"{difference:.1g}",
        )


def probabilities(answer):
    return np.array([each["probability"] for each in sorted(answer["top"], key=lambda each: each["label"])])


def memory(data):
    videos = [example.video for example in shuffled(data / "clips/movies")]
    requests = list(mixed((2 * videos)[:750], lambda number: "timeline" if number % 4 == 0 else "predict"))
    print_header("Requests", "The service, MB", "Its decoders, MB", "Decoders", "Open files", "Threads")
    with service("--labels", "run,sit", "--set", f"backbone={TINY_XCLIP}") as (process, port):
        for sent in range(100, len(requests) + 1, 100):
            send_all(port, requests[sent - 100 : sent])
            decoders = process.children()
            sizes = (sum(each.memory_info().rss for each in own) / 1e6 for own in ([process], decoders))
            print_row(sent, *(f"{size:.0f}" for size in sizes), len(decoders), process.num_fds(), process.num_threads())


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("job", choices=["throughput", "memory"])
    arguments.add_argument("--rounds", type=int, default=3)
    chosen = arguments.parse_args()
    throughput(chosen.data, chosen.rounds) if chosen.job == "throughput" else memory(chosen.data)
