"""Each folder of user_files gives the answer in its expected.json."""

import json
import shlex
from collections import Counter

import pytest

from actsure import ActsureError
from actsure.core.settings.groups import DataSettings
from actsure.io.check import check_dataset
from actsure.io.formats import read_dataset
from tests.shared import SHARED, shared

ELSEWHERE = {
    "boris_observation_interval": "the time that was scored is not read yet",
    "rare_short_bouts": "it needs training",
    **dict.fromkeys(["norpix_seq", "pi_h264_no_timing", "pi5_h264_microsecond_clock"], "test_real_files.py has it"),
}
# Where expected.json has no command, or its trait shows in further files.
DATA = {
    "boris_one_video_two_paths": ["exports"],
    "boris_project": ["study.boris"],
    "boris_two_videos_one_name": ["exports"],
    "cvat_coco": ["tank1.json"],
    "dahua_dav": ["clips"],
    "deepethogram_table": ["tank1.csv"],
    "elan_tab_export": ["export.txt"],
    "label_studio_spaces": ["export.json"],
    "observer_xt": ["events.txt", "events_with_video.csv"],
    "solomon": ["tank1.csv", "with_video.csv"],
}
REFUSED = {"ava_boxes": "AVA", "cvat_coco": "COCO", "cvat_no_version": "CVAT", "jwatcher": "JWatcher"}
PROBLEMS = {"boris_two_videos_one_name": ["south.csv"], "stills": ["folder of frames"]}
WARNINGS = {"subject_typo": "'Ada' and 'Ada.' look alike"}
SETTINGS = {"elan_tab_export": {"tiers": "Action"}}


def cases():
    for file in sorted(SHARED.glob("data/user_files/*/expected.json")):
        name, expected = file.parent.name, json.loads(file.read_text())
        if name not in ELSEWHERE:
            paths = DATA.get(name) or [shlex.split(expected["command"].split(";")[0])[1]]
            for path, answer in expected.get("files", dict.fromkeys(paths, expected)).items():
                yield pytest.param(name, path, answer | answer.get("check", {}), id=f"{name}/{path}")


@pytest.mark.parametrize(("name", "path", "expected"), list(cases()))
def test_a_users_file_gives_its_expected_answer(name, path, expected, caplog):
    folder = shared(f"data/user_files/{name}")
    videos = folder / "videos" if (folder / "videos").is_dir() else None
    settings = DataSettings(videos=videos, **SETTINGS.get(name, {}))
    if name in REFUSED:
        with pytest.raises(ActsureError, match=f"{REFUSED[name]}.*is not read"):
            read_dataset([folder / path], settings)
        return
    check, points = check_dataset([folder / path], settings), expected.get("points", {})
    found = vars(check) | {"intervals": check.intervals - sum(points.values())}
    counts = {key: expected[key] for key in ("videos", "classes", "intervals", "subjects") if key in expected}
    assert {key: found[key] for key in counts} == counts
    causes = PROBLEMS.get(name, [])
    assert len(check.problems) == len(causes), check.problems
    assert all(map(str.__contains__, check.problems, causes))
    assert WARNINGS.get(name, "") in caplog.text
    spans = [
        [example.video.name, each.label, each.start_seconds, each.end_seconds]
        for example in read_dataset([folder / path], settings).examples
        for each in example.intervals
    ]
    assert Counter(span[1] for span in spans if span[1] in points) == Counter(points)
    if "spans" in expected:
        assert sorted(span for span in spans if span[1] not in points) == sorted(expected["spans"])


@pytest.mark.parametrize(("path", "remedy"), [("frames", "folder of frames.*ffmpeg"), ("tiff", "TIFF stacks.*Fiji")])
def test_stills_alone_are_refused_with_the_way_to_convert(path, remedy):
    with pytest.raises(ActsureError, match=remedy):
        read_dataset([shared(f"data/user_files/stills/{path}")], DataSettings())


def test_real_caltech_files_give_the_labels_of_their_first_channel():
    folder = shared("data/poses/rats")

    def spans(paths, **settings):
        dataset = read_dataset(paths, DataSettings(**settings))
        assert not dataset.problems
        return {
            (each.video.stem.split("DLC")[0], span.label, round(span.start_seconds * 30), round(span.end_seconds * 30))
            for each in dataset.examples
            for span in each.intervals
        }

    files = sorted(folder.glob("*_annot.txt"))
    assert len(files) == 38
    assert spans(files, tiers="S1", annotation_frame_rate=30) == spans([folder / "labels.csv"])
