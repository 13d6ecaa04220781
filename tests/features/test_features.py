import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from actsure.core.files import content_hash
from actsure.core.recording import Recording
from actsure.core.settings.groups import KernelOptions
from actsure.core.store import Store
from actsure.engines.base import Engine
from actsure.extractors import windows
from actsure.features.choice import choose_extractors
from actsure.features.reader import FeatureReader


@pytest.fixture
def read(tiny_xclip, tmp_path):
    def rows(*videos, **chosen):
        settings = KernelOptions(
            **{"backbone": tiny_xclip, "cache": tmp_path / "cache", "precision": "float32"} | chosen
        )
        reader = FeatureReader(choose_extractors(settings), settings)
        return [features["xclip/frames"].rows for features in reader.read(list(map(Recording, videos)))]

    return rows


@pytest.fixture
def encoded(monkeypatch):
    """The windows that reach the backbone."""
    seen, submit = [], Engine.submit
    monkeypatch.setattr(Engine, "submit", lambda self, window: seen.append(window) or submit(self, window))
    return seen


def test_cache_follows_content_not_name(read, encoded, clips, tmp_path):
    copy = shutil.copy(clips / "red/0.mp4", tmp_path / "copy.mp4")
    [first] = read(clips / "red/0.mp4")
    np.testing.assert_array_equal(read(copy)[0], first)
    assert len(encoded) == 1
    shutil.copy(clips / "blue/0.mp4", copy)
    assert not np.allclose(read(copy)[0], first)


def test_sampling_is_part_of_the_key(read, clips):
    video = clips / "red/0.mp4"
    assert [len(read(video, window_seconds=seconds)[0]) for seconds in (10, 0.5, 10)] == [1, 2, 1]


def test_frames_average_to_the_windows_embedding(read, clips):
    video = clips / "red/0.mp4"
    np.testing.assert_allclose(read(video, rows="frames")[0].mean(axis=0), read(video)[0][0], atol=1e-6)


def test_damaged_entry_is_computed_again(read, clips, tmp_path):
    [expected] = read(clips / "red/0.mp4")
    for entry in (tmp_path / "cache").rglob("*.npz"):
        content = bytearray(entry.read_bytes())
        content[300] ^= 0xFF
        entry.write_bytes(content)
    np.testing.assert_array_equal(read(clips / "red/0.mp4")[0], expected)


def test_unwritable_cache_warns_once(read, clips, tmp_path, caplog):
    (tmp_path / "file").touch()
    videos = sorted((clips / "red").iterdir())
    np.testing.assert_allclose(read(*videos, cache=tmp_path / "file"), read(*videos), atol=1e-5)
    assert caplog.text.count("not being kept") == 1


def test_interrupted_video_goes_on_where_it_stopped(read, encoded, colour_video, tmp_path, monkeypatch):
    monkeypatch.setattr(windows, "_CHUNK_WINDOWS", 2)
    monkeypatch.setattr(windows, "_CHUNK_SECONDS", 2)
    video = colour_video(tmp_path / "long.mp4", (90, 20, 200), seconds=5)
    [whole] = read(video, window_seconds=1, cache=tmp_path / "other")
    put = Store.put

    def interrupt(self, key, chunk, arrays):
        if chunk == 1:
            raise KeyboardInterrupt
        put(self, key, chunk, arrays)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "put", interrupt)
        read(video, window_seconds=1)
    encoded.clear()
    np.testing.assert_allclose(read(video, window_seconds=1)[0], whole, atol=1e-5)
    assert len(encoded) == 3


def test_two_runs_share_a_cache(read, clips, tmp_path):
    videos = sorted(clips.glob("*/*.mp4"))
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: read(*videos), range(2))
    np.testing.assert_allclose(first, second, atol=1e-5)
    assert not list((tmp_path / "cache").rglob("*.partial"))


def test_the_store_lists_what_it_holds_of_a_video(read, clips, tmp_path):
    store, red, blue = Store(tmp_path / "cache"), clips / "red/0.mp4", clips / "blue/0.mp4"
    assert store.keys(content_hash(red)) == []
    [rows] = read(red, window_seconds=0.5, rows="frames")
    read(red, blue)
    keys = sorted(store.keys(content_hash(red)), key=lambda key: key.about["plan"]["window_seconds"])
    assert [(key.about["extractor"], key.about["plan"]["window_seconds"]) for key in keys] == [
        ("xclip", 0.5),
        ("xclip", 10),
    ]
    np.testing.assert_array_equal(np.concatenate(store.get(keys[0])["frames"]), rows)
    assert len(store.keys(content_hash(blue))) == 1
    store.clear()
    assert (store.keys(content_hash(red)), store.size()) == ([], 0)
