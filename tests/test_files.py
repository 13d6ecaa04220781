import subprocess
import sys
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from actsure.core.files import below_common_folder, replacing, write_atomically

# Stops in the middle of a file and of a folder, until its input ends.
WRITING = """
import sys
from pathlib import Path
from actsure.core.files import replacing, scratch_in
with replacing(Path(sys.argv[1], "theirs")) as file, scratch_in(Path(sys.argv[1])) as folder:
    file.write_text("whole")
    folder.mkdir()
    (folder / "graph").write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def other_run(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", WRITING, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        assert len([*tmp_path.glob(".*.partial")]) == 2
        yield run


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_what_a_killed_run_left_is_removed_by_the_next(other_run, tmp_path):
    other_run.kill()
    other_run.wait()
    (tmp_path / ".my-notes.partial").write_text("a user's")
    write_atomically(tmp_path / "ours", b"")
    assert names(tmp_path) == {"ours", ".my-notes.partial"}


def test_what_another_run_is_writing_is_kept(other_run, tmp_path):
    write_atomically(tmp_path / "ours", b"")
    other_run.communicate()
    assert (names(tmp_path), (tmp_path / "theirs").read_text()) == ({"ours", "theirs"}, "whole")


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyError), replacing(tmp_path / "a") as scratch:
        scratch.write_text("new")
        raise KeyError
    assert (names(tmp_path), (tmp_path / "a").read_text()) == ({"a"}, "old")


@pytest.mark.parametrize(
    ("kind", "paths", "short"),
    [
        (PurePosixPath, [], []),
        (PurePosixPath, ["/study/a.mp4"], ["a.mp4"]),
        (PurePosixPath, ["/study/day1/a.mp4", "/study/day10/a.mp4"], ["day1/a.mp4", "day10/a.mp4"]),
        (PureWindowsPath, [r"C:\Study\a.mp4", r"c:\study\more\b.mp4"], ["a.mp4", "more/b.mp4"]),
        (
            PureWindowsPath,
            [r"C:\v\a.mp4", r"D:\v\a.mp4", r"\\nas\lab\a.mp4"],
            ["C/v/a.mp4", "D/v/a.mp4", "nas/lab/a.mp4"],
        ),
    ],
)
def test_short_paths(kind, paths, short):
    assert [path.as_posix() for path in below_common_folder([*map(kind, paths)])] == short
