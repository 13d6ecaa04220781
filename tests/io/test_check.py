import av
import numpy as np

from actsure.core.settings.groups import DataSettings
from actsure.io.check import Check, check_dataset


def check(folder, *lines):
    (folder / "labels.csv").write_text("\n".join(lines))
    return check_dataset([folder], DataSettings())


def test_sound_data_has_no_problems(tmp_path):
    for name in "abc":
        np.save(tmp_path / name, np.ones((3, 4)))
    found = check(tmp_path, "video,label,group", "a.npy,run,p1", "b.npy,run,p2", "c.npy,sit,p2")
    assert found == Check(3, 2, 0, {"run": 2, "sit": 1}, 2, ())


def test_counts_are_given_when_every_video_is_missing(tmp_path):
    found = check(tmp_path, "video,label,start,end", "a.mp4,run,0,1", "a.mp4,run,2,3", "b.mp4,run,0,1")
    assert (found.videos, found.classes, found.intervals) == (2, 1, 3)
    for problem, part in zip(found.problems, ["a.mp4", "b.mp4"], strict=True):
        assert part in problem


def test_each_bad_file_is_named(tmp_path):
    with av.open(tmp_path / "second.mp4", "w") as container:
        stream = container.add_stream("mpeg4", rate=10, width=32, height=32)
        for _ in range(10):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
        container.mux(stream.encode())
    (tmp_path / "text.mp4").write_text("not a video")
    arrays = {"a": np.ones((3, 4)), "b": np.ones((3, 4)), "wide": np.ones((3, 5)), "nan": [[np.nan]]}
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    found = check(
        tmp_path,
        "video,label,start,end",
        *("second.mp4,run,0.5,1.9", "second.mp4,sit,2,3", "text.mp4,run,,"),
        *("a.npy,run,3,4", "b.npy,run,2,4", "nan.npy,run,,", "wide.npy,run,,"),
    )
    parts = ["'sit' starts at 2 s", "text.mp4", "'run' starts at 3 s", "nan.npy: it holds NaN", "wide.npy has 5"]
    for problem, part in zip(found.problems, parts, strict=True):
        assert part in problem
