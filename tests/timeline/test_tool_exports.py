"""What BORIS and ELAN make of a written timeline."""

import openpyxl
import pympi
import pytest

from actsure.io.timelines.formats import write_timelines
from tests.io.test_annotations import read, spans
from tests.timeline.test_export import timeline

CODES = [
    (["NA", "None", "run"], ["actsure:NA", "actsure:None", "run"]),
    (["1", "2.5"], ["actsure:1", "actsure:2.5"]),
    (["True", "false"], ["actsure:True", "actsure:false"]),
    (["1", "run"], ["1", "run"]),
    (["1", None], ["1", "[unknown]"]),
    (["actsure:run"], ["actsure:actsure:run"]),
]


def workbook(folder, labels):
    bouts = [(start, start + 1, label) for start, label in enumerate(labels)]
    return write_timelines([timeline(folder / "a.mp4", *bouts)], folder / "a.xlsx")[0], bouts


@pytest.mark.parametrize(("labels", "codes"), CODES)
def test_boris_codes_are_text_and_read_back(tmp_path, caplog, labels, codes):
    file, bouts = workbook(tmp_path, labels)
    assert [cell.value for cell in openpyxl.load_workbook(file).active["C"]][1::2] == codes
    assert spans(read(file)) == {"a.mp4": bouts}
    new = sorted(set(codes) - set(labels))
    assert (f"ethogram as state events: {', '.join(new)}" in caplog.text) == bool(new)


@pytest.mark.parametrize(("labels", "codes"), CODES)
def test_boris_codes_survive_the_call_that_boris_imports_with(tmp_path, labels, codes):
    pandas = pytest.importorskip("pandas")
    file, _ = workbook(tmp_path, labels)
    assert list(pandas.read_excel(file, sheet_name=0, engine="openpyxl")["Code"])[::2] == codes


@pytest.mark.parametrize("name", ["out.xlsx", "out.tsv", "out.eaf"])
def test_a_recording_with_no_segments_reads_back(tmp_path, name):
    (tmp_path / "Cage 1.avi").touch()
    (file,) = write_timelines([timeline(tmp_path / "Cage 1.avi")], tmp_path / name)
    assert spans(read(file)) == {"Cage 1.avi": []}


@pytest.mark.parametrize(("out", "lead"), [("a.eaf", "./"), ("results/a.eaf", "../")])
@pytest.mark.parametrize("name", ["cage 1 (é).avi", "50%20 #1.avi"])
def test_elan_links_are_plain_paths(tmp_path, name, out, lead):
    video = tmp_path.resolve() / name
    video.touch()
    (file,) = write_timelines([timeline(video, (0, 1, "run"))], tmp_path / out)
    (link,) = pympi.Eaf(file).media_descriptors
    assert link["MEDIA_URL"] == f"file:///{video.as_posix().removeprefix('/')}"
    assert link["RELATIVE_MEDIA_URL"] == lead + name
    assert read(file).examples[0].video.samefile(video)
    assert read(file, videos=tmp_path).examples[0].video.samefile(video)
