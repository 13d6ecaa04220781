import pytest

from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_examples


@pytest.mark.parametrize(
    ("videos", "expected"),
    [
        (["Ada", "Bo", "ada", "Cy"], ["Ada", "Bo", "Ada", "Cy"]),
        (["Ada", "Bo", "Cy"], [None] * 3),
        (["left right"] * 3, [None] * 3),
        (["Ada Bo", "Bo Cy", "Di", "Di Ed"], ["Ada", "Ada", "Di", "Di"]),
        (["tutor Ada", "tutor Ada", "tutor Bo"], ["Ada", "Ada", "Bo"]),
        (["Ada:day1", "Ada:day2", "Bo:day2"], ["day1", "day2", "day2"]),
        (["Ada:day1", "Ada", "Bo", "Bo"], ["day1", "day1", "Bo", "Bo"]),
    ],
)
def test_a_subject_that_recurs_is_a_group(tmp_path, videos, expected):
    rows = [
        f"{number}.mp4,dig,{subject},{video.partition(':')[2]}\n"
        for number, video in enumerate(videos)
        for subject in video.partition(":")[0].split()
    ]
    (tmp_path / "l.csv").write_text("video,label,subject,group\n" + "".join(rows))
    assert [each.group for each in read_examples(tmp_path / "l.csv", DataSettings())] == expected
