"""An observation's clock has an offset and runs on across its videos, in what is read and in what is written."""

import json

import numpy as np
import openpyxl
import pytest

from actsure import ActsureError, Segment, Timeline
from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_dataset
from actsure.io.timelines.formats import write_timelines
from tests.videos import write_video

HEADERS = [
    "Source,Time offset (s),Media duration (s),Subject,Behavior,Behavior type,Start (s),Stop (s),Media file name",
    "ï..Source,Time.offset..s.,Media.duration..s.,Subject,Behavior,Behavior.type,Start..s.,Stop..s.,Media.file.name",
    "source,time_offset_s,media_duration_s,subject,behavior,behavior_type,start_s,stop_s,media_file_name",
]


def bouts(file):
    examples = read_dataset([file], DataSettings()).examples
    return [(e.video.name, i.subject, i.start_seconds, i.end_seconds) for e in examples for i in e.intervals]


@pytest.mark.parametrize("header", HEADERS)
def test_an_export_that_r_saved_again(tmp_path, header):
    row = "player #1:a  1.mp4;a  2.mp4,2,10.000;10.000,NA,dig,STATE,13,15,a  2.mp4"
    (tmp_path / "r.csv").write_text(f"{header}\n{row}", encoding="utf-8")
    assert bouts(tmp_path / "r.csv") == [("a  2.mp4", None, 1, 3)]


def write_sheet(folder, *offsets):
    media = ["D:/lab/a.mp4", "D:/lab/b.mp4"]
    observation = {"file": {"1": media}, "media_info": {"length": dict.fromkeys(media, 60)}}
    observations = {f"coder {offset}": observation | {"time offset": offset} for offset in offsets}
    (folder / "study.boris").write_text(json.dumps({"behaviors_conf": {}, "observations": observations}))
    video = str(folder / "videos/b.mp4")
    segment = Segment(video=video, start=1, end=3, label="dig", unknown=False, confidence=1, novelty=0)
    [sheet] = write_timelines([Timeline(video, 60, (segment,))], folder / "out.xlsx")
    return [row[0] for row in openpyxl.load_workbook(sheet).active.values][1:]


@pytest.mark.parametrize(("offsets", "times"), [([2.5], [63.5, 65.5]), ([-70], [-9, -7]), ([], [1, 3])])
def test_a_sheet_has_its_observations_times_and_reads_back(tmp_path, caplog, offsets, times):
    assert write_sheet(tmp_path, *offsets) == times
    assert ("is in no BORIS project" in caplog.text) == (not offsets)
    assert bouts(tmp_path / "out.xlsx") == [("b.mp4", None, 1, 3)]


def test_a_video_on_two_clocks_gets_no_sheet(tmp_path):
    with pytest.raises(ActsureError, match=r"60 s in 'coder 0'.*65 s in 'coder 5'"):
        write_sheet(tmp_path, 0, 5)


def test_a_stop_in_another_video_does_not_lengthen_the_first(tmp_path):
    rows = ["Time,Media file path,Behavior,Status", "8,a.mp4,dig,START", "14,b.mp4,dig,STOP"]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    for name in ("a.mp4", "b.mp4"):
        write_video(tmp_path / name, np.zeros((20, 32, 32, 3), np.uint8), fps=2)
    assert bouts(tmp_path / "t.csv") == [("a.mp4", None, 8, 10), ("b.mp4", None, 0, 4)]
