"""A Recognizer in a pickle, in other processes and in several threads."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import actsure
from actsure.core.store import Store
from tests.stored.answers import EXACT, HERE, ask, differences, open_stored
from tests.stored.inputs import BALL, BOX

STORED = HERE / "format1"
TINY = EXACT | {"backbone": str(STORED / "xclip")}
VIDEOS = [STORED / f"{name}.mp4" for name in ("ball", "long", "strange", "dim", "longest", "frozen")]


@pytest.fixture
def make(tmp_path):
    def recognizer(kind, cache="cache"):
        run = {"cache": str(tmp_path / cache)}
        if kind == "trained":
            return actsure.train(STORED / "data/videos.csv", folds=2, reject_rate=0.2, **TINY, **run)
        if kind == "labels":
            return actsure.load(labels=[BALL, BOX], **TINY, **run)
        return open_stored(STORED / "models" / kind, tmp_path / "models" / cache, run)

    return recognizer


@pytest.mark.parametrize(
    "kind", ["trained", "labels", "video", "video-linear", "video-finetuned", "video-dear", "video-recordings"]
)
def test_a_pickled_recognizer_answers_alike(make, kind, tmp_path):
    model = make(kind)
    unused = pickle.dumps(model)
    expected = ask(model, VIDEOS[1])
    for content in (unused, pickle.dumps(model)):
        Store(tmp_path / "cache").clear()
        copy = pickle.loads(content)
        assert (copy.classes, copy.training) == (model.classes, model.training)
        assert not [*differences(expected, ask(copy, VIDEOS[1]), "video")]


@pytest.mark.parametrize("kind", ["ugpt", "localiser", "openmax", "bnn", "recordings-refined"])
def test_a_pickled_model_of_arrays_answers_alike(make, kind):
    expected = ask(model := make(kind), STORED / "ordered.npy")
    assert ask(pickle.loads(pickle.dumps(model)), STORED / "ordered.npy") == expected


# The parent has used its engine, its decoder and torch's own threads before the child starts.
PROGRAM = """
import multiprocessing, sys
import actsure

def answer(model, videos, results):
    results.put([model.predict(videos[0]).confidence, *(each.confidence for each in model.predict_many(videos[1:]))])

if __name__ == "__main__":
    way, backbone, *videos = sys.argv[1:]
    model, other = (actsure.load(labels=["a", "b"], backbone=backbone, precision="float32", cache=c) for c in "12")
    expected = [model.predict(video).confidence for video in videos]
    context = multiprocessing.get_context(way)
    results = context.Queue()
    context.Process(target=answer, args=(other, videos, results), daemon=True).start()
    print(max(abs(a - b) for a, b in zip(results.get(timeout=60), expected, strict=True)))
"""


@pytest.mark.parametrize("way", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()}))
def test_a_child_process_answers_alike(way, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    call = [sys.executable, "program.py", way, STORED / "xclip", STORED / "large.mp4", *VIDEOS[:3]]
    done = subprocess.run(call, cwd=tmp_path, env=os.environ | {"OMP_NUM_THREADS": "2"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) < 1e-4


@pytest.mark.parametrize("kind", ["labels", "video", "video-dear"])
def test_threads_share_a_recognizer(make, kind):
    alone, model = make(kind, "alone"), make(kind)
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda video: ask(model, video), VIDEOS * 2))
    assert not [*differences([ask(alone, video) for video in VIDEOS] * 2, answers, "video")]
