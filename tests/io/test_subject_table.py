"""The table of subjects, and the examples that it makes of a video's annotations."""

import pytest

from actsure.core.errors import ActsureError
from actsure.core.settings.groups import DataSettings
from actsure.io.formats import read_dataset
from actsure.io.tables.subject_table import Subject, SubjectTable

HEADER = "subject,left,top,width,height"
LEFT, RIGHT = (0, 0, 0.5, 1), (0.5, 0, 0.5, 1)
HALVES = f"{HEADER}\nAda,0,0,0.5,1\nBo,0.5,0,0.5,1\n"


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "subjects.csv").write_text(text)
        return SubjectTable(tmp_path / "subjects.csv")

    return write


@pytest.fixture
def dataset(tmp_path):
    def read(labels, subjects=HALVES):
        (tmp_path / "labels.csv").write_text(labels)
        (tmp_path / "subjects.csv").write_text(subjects)
        return read_dataset([tmp_path / "labels.csv"], DataSettings(subjects=tmp_path / "subjects.csv"))

    return read


@pytest.mark.parametrize(
    "text",
    [
        HALVES,
        "Cages\n\nSubject;Left;Top;Width;Height\nAda;0;0;0,500;1,000\n\nBo;,5;0;0,5;1\n",
        f"{HEADER},video\nAda,0%,0%,50%,100%,\nBo,50 %,0,0.505,1,\n",
    ],
)
def test_tables_as_people_save_them(table, text):
    assert table(text).subjects_in(["any.mp4"]) == [(Subject("Ada", LEFT), Subject("Bo", RIGHT))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER}\nAda,0,0,320,240", "row 2, subject 'Ada': .* look like pixels"),
        (f"{HEADER}\nAda,0.6,0,0.5,1", "row 2, subject 'Ada': .* outside the frame"),
        (f"{HEADER}\nAda,-0.1,0,0.5,1", "outside the frame"),
        (f"{HEADER}\nAda,0,0,0,1", "too small"),
        (f"{HEADER}\nAda,0,0,,1", "its width is empty"),
        (f"{HEADER}\nAda,0,0,nan,1", "'nan', which is not a number"),
        (f"{HEADER}\nAda,0,0,0,5,1", "more cells than the header"),
        (f"{HEADER}\n,0,0,0.5,1", "row 2 has no subject"),
        (f"{HALVES}ada,0,0,1,0.5", "row 4: the subject 'ada' already has a region in row 2"),
        (f"{HALVES}Cy,0,0,0.5,1", "'Cy' has the same region as row 2"),
        (f"video,{HEADER}\na.mp4,Ada,0,0,0.5,1\n,Bo,0.5,0,0.5,1", "row 3 names no video"),
        (f"{HEADER}\n\x1b[32mAda,0,0,0.5,1", "row 2: .* holds a control character"),
        (HEADER, "lists no subjects"),
        ("subject,x,y,width,height\nAda,0,0,1,1", "no column 'left' or 'top'"),
        (HEADER + "".join(f"\n{k},{k / 1000},0,0.5,1" for k in range(101)), "limit of 100 subjects"),
    ],
)
def test_faults_are_named(table, text, cause):
    with pytest.raises(ActsureError, match=cause):
        table(text)


def test_each_video_has_its_own_rows(table, tmp_path):
    (tmp_path / "here.mp4").touch()
    rows = ["here.mp4,Ada,0,0,0.5,1", "B,Ada,0.5,0,0.5,1", "day1\\c.mp4,Cy,0,0,0.5,1", "d.mp4,Di,0,0,0.5,1"]
    videos = [tmp_path / "here.mp4", "x/b.mp4", "x/day1/c.mp4", "x/day2/c.mp4", "x/here.mp4", "x/d.mp4", "y/d.mp4"]
    found = table("\n".join([f"File name,{HEADER}", *rows])).subjects_in(videos)
    assert found[:3] == [(Subject("Ada", LEFT),), (Subject("Ada", RIGHT),), (Subject("Cy", LEFT),)]
    assert ["lists no subjects" in error.cause for error in found[3:5]] == [True, True]
    assert ["ambiguous" in error.cause for error in found[5:]] == [True, True]


def spans(example):
    return [(each.start_seconds, each.label, each.subject) for each in example.intervals]


def test_each_subject_is_an_example_with_its_own_intervals(dataset):
    read = dataset("video,subject,label,start,end,group\na.mp4,bo,dig,1,2,g\na.mp4,ADA,dig,1,2,\nb.mp4,Bo,rest,3,4,")
    assert [(e.video.name, e.subject, e.region, e.group, e.labels, spans(e)) for e in read.examples] == [
        ("a.mp4", "Ada", LEFT, "g", ("dig",), [(1, "dig", "Ada")]),
        ("a.mp4", "Bo", RIGHT, "g", ("dig",), [(1, "dig", "Bo")]),
        ("b.mp4", "Ada", LEFT, None, (), []),
        ("b.mp4", "Bo", RIGHT, None, ("rest",), [(3, "rest", "Bo")]),
    ]
    assert read.problems == ()


def test_clips_have_a_label_for_each_subject(dataset):
    read = dataset("video,subject,label\na.mp4,Ada,dig\na.mp4,Bo,rest")
    assert [(each.subject, each.labels) for each in read.examples] == [("Ada", ("dig",)), ("Bo", ("rest",))]


@pytest.mark.parametrize(("name", "cause"), [("Bob", "the subject 'Bob' has no region"), ("", "it names no subject")])
def test_a_misspelt_subject_is_named_and_not_learnt_as_background(dataset, name, cause):
    read = dataset(f"video,subject,label,start,end\na.mp4,Ada,dig,1,2\na.mp4,{name},rest,3,4")
    [problem] = read.problems
    assert f"row 3: {cause}" in problem and "So is 'Bo'" in problem
    assert [each.subject for each in read.examples] == ["Ada"]


def test_a_video_with_no_subjects_is_named_and_a_lone_subject_needs_no_column(dataset):
    read = dataset("video,label,start,end\na.mp4,dig,1,2\nb.mp4,dig,1,2", f"video,{HEADER}\na.mp4,Ada,0,0,0.5,1")
    assert [(each.region, spans(each)) for each in read.examples] == [(LEFT, [(1, "dig", "Ada")])]
    assert ["b.mp4 is left out" in each and "lists no subjects" in each for each in read.problems] == [True]


def test_data_with_nothing_left_is_refused(dataset):
    with pytest.raises(ActsureError, match=r"No annotated subject has a region.*'Cy'"):
        dataset("video,subject,label,start,end\na.mp4,Cy,dig,1,2")
