import json
import random
from pathlib import Path

import openpyxl
import pympi
import pytest

from actsure.core.errors import ActsureError
from actsure.core.recording import Interval
from actsure.core.results import Segment, Timeline
from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_dataset
from actsure.io.timelines.formats import check_output, write_timelines

LABELS = [
    None,
    "unknown",
    "[unknown]",
    "[[unknown]]",
    "=1+1",
    "-a; @b",
    '<i>"x"</i> &amp;',
    "走る",
    "007",
    "Code",
    "NA",
]


def timeline(video, *spans):
    segments = (Segment(str(video), start, end, label, label is None, 0.5, 0.25) for start, end, label in spans)
    return Timeline(str(video), 4000, tuple(segments))


@pytest.mark.parametrize("suffix", [".csv", ".eaf", ".tsv", ".xlsx"])
@pytest.mark.parametrize("out", ["out", "results/out"])
def test_random_timelines_read_back(tmp_path, monkeypatch, suffix, out):
    monkeypatch.chdir(tmp_path)
    video = Path("=é 100%25 #1.mp4")
    video.touch()
    draw = random.Random(0)
    for _ in range(8):
        step = draw.choice([1, 250, 100_001])  # a coarse grid makes bouts touch and overlap
        spans = {
            (*(tick * step / 1000 for tick in sorted(draw.sample(range(12), 2))), draw.choice(LABELS))
            for _ in range(draw.randint(1, 30))
        }
        dataset = read_dataset(write_timelines([timeline(video, *spans)], Path(out + suffix)), DataSettings())
        (example,) = dataset.examples
        assert dataset.problems == ()
        assert example.video.samefile(video)
        assert set(example.intervals) == {Interval(*span) for span in spans}


def test_subtitles_hold_no_markup(tmp_path):
    found = [timeline("a.mp4", (1.5, 3723.004, "<b>a\n\n--> {\\an8}\0"), (3800, 3801, None))]
    vtt, srt = (write_timelines(found, tmp_path / name)[0].read_text("utf-8") for name in ("a.vtt", "a.srt"))
    assert vtt.startswith("WEBVTT\n\n00:00:01.500 --> 01:02:03.004\n&lt;b&gt;a --&gt; {\\an8}\ufffd\n\n")
    assert srt == (
        "1\n00:00:01,500 --> 01:02:03,004\n＜b＞a --＞ ｛＼an8｝\ufffd\n\n"
        "2\n01:03:20,000 --> 01:03:21,000\n[unknown]\n\n"
    )


def test_no_formula_in_a_spreadsheet(tmp_path):
    for name in ("a.csv", "a.tsv", "a.xlsx"):
        write_timelines([timeline("a.mp4", (0, 1, "=1+1"))], tmp_path / name)
    assert ",'=1+1," in (tmp_path / "a.csv").read_text()
    assert "\t'=1+1\t" in (tmp_path / "a.tsv").read_text()
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [cell.value for cell in sheet[1]][:5] == ["Time", "Subject", "Code", "Modifier", "Comment"]
    assert (sheet["C2"].value, sheet["C2"].data_type) == ("=1+1", "s")


def test_elan_tiers_never_overlap(tmp_path):
    (file,) = write_timelines([timeline("a.mp4", (0, 2, "a\x01"), (1, 3, "b"), (2, 2.0001, "c"))], tmp_path / "a.eaf")
    document = pympi.Eaf(file)
    assert [document.get_annotation_data_for_tier(tier) for tier in document.tiers] == [
        [(0, 2000, "a\ufffd"), (2000, 2001, "c")],
        [(1000, 3000, "b")],
    ]


def test_several_videos(tmp_path):
    found = [timeline(video, (0, 1, None)) for video in ("x/a.mp4", "y/A.avi", "a-2.mp4")]
    files = write_timelines(found, tmp_path / "out.srt")
    assert [file.name for file in files] == ["out.a.srt", "out.A-2.srt", "out.a-2-2.srt"]
    lines = write_timelines(found, tmp_path / "out.JSON")[0].read_text().splitlines()
    assert [dict([*json.loads(line).items()][:8]) for line in lines] == [vars(each[0]) for each in found]


def test_an_unusable_path_is_refused(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    for name, cause in [("a.doc", r"\.csv, .*\.eaf"), ("folder.csv", "is a folder"), ("file/a.csv", "not a folder")]:
        with pytest.raises(ActsureError, match=cause):
            check_output(tmp_path / name, 1)
