import csv
import io
import zipfile
from datetime import time, timedelta

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actsure.core.errors import ActsureError
from actsure.io.tables import table as tables
from actsure.io.tables import xlsx
from actsure.io.tables.table import format_table

COLUMNS = ("video", "label")


def read(path):
    return [[row[column] for column in COLUMNS] for row in tables.read_table(path, COLUMNS).rows]


def saved(tmp_path, content, name="t.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def workbook(tmp_path, rows, formats=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in formats:
        book.active[cell].number_format = number_format
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


@pytest.mark.parametrize(
    "text",
    [
        "video,label\n007,NA\n150E6,café",
        "\ufeffVIDEO;Label\r\n007;NA\r\n;\r\n150E6;café\r\n",
        "video\tlabel\r007\tNA\r150E6\tcafé\r",
        "video;label\r\n007;NA\r\n150E6;café\r\n".encode("cp1252"),
        "video\tlabel\r\n007\tNA\r\n150E6\tcafé\r\n".encode("utf-16"),
        "ｖｉｄｅｏ,label\n007,NA\n150E6,café",
        "sep=!\nvideo!label\n007!NA\n150E6!café\n",
        'My videos, and labels;;\n\n;label;video\n;NA;007\n"a,";café;150E6\n',
        ' video , label \n "007" ,\xa0NA\n\n150E6 , café,,\n',
        "video,label\n007,NA\n\ufeffvideo,label\n150E6,café\n",
    ],
)
def test_saved_forms_read_alike(tmp_path, text):
    assert read(saved(tmp_path, text)) == [["007", "NA"], ["150E6", "café"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "It is empty"),
        ("video;class\na;b\n", "no column 'label'. Found: video, class"),
        ("video,label,Label\na,b,c\n", "more than one column 'label'"),
        ('video,label,note\na,b,"oops\nc,d,e\n', "row 2: a quote is never closed"),
        ("video,label\na,b\n".encode("utf-16-le"), "CSV UTF-8"),
        pytest.param("video,label\n" + "\n" * tables.MAX_ROWS, "limit of 1,048,576 lines", id="long"),
        pytest.param("video,label" + ",x" * 16_383, "line 1 is past the limit of 16,384 columns", id="wide"),
        pytest.param("video,label\n" + "x" * (10**6 + 1), "line 2 is past the limit of 1,000,000 char", id="line"),
        pytest.param("video,label\n" + "x" * 131_073, "row 2: a cell is past the limit of 131,072", id="cell"),
        pytest.param("title\n" * 50 + "video,label", "within its first 50 rows", id="late"),
    ],
)
def test_unreadable_tables_name_the_cause(tmp_path, content, message):
    with pytest.raises(ActsureError, match=message):
        read(saved(tmp_path, content))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(tables.MAX_TABLE_BYTES + 1)
    with pytest.raises(ActsureError, match="limit of 100 MB"):
        read(tmp_path / "t.csv")


def test_workbook_cells_read_as_typed(tmp_path):
    rows = [["Title"], [], ["Video", "LABEL"], [7, 2.0], [7, True], [time(1, 30), timedelta(seconds=62.5)]]
    path = workbook(tmp_path, rows, [("A4", "000"), ("A6", "h:mm")])
    assert read(path) == [["007", "2"], ["7", "True"], ["1:30", "0:01:02.500000"]]


def test_bad_workbooks_are_refused(tmp_path, monkeypatch):
    with pytest.raises(ActsureError, match="damaged"):
        read(saved(tmp_path, "video,label\n", "t.xlsx"))
    path = workbook(tmp_path, [COLUMNS] * 3)
    for unit, limit in (("characters", 29), ("cells", 5), ("rows", 2)):
        monkeypatch.setattr(xlsx, f"MAX_{unit.upper()}", limit)
        with pytest.raises(ActsureError, match=f"limit of {limit} {unit}"):
            read(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(10**6))
    monkeypatch.setattr(xlsx, "MAX_UNPACKED_BYTES", 10**6)
    with pytest.raises(ActsureError, match="limit of 1 MB once unpacked"):
        read(path)


def test_formulas_become_text_and_numbers_stay():
    row = {"a": "-abc.mp4", "b": "=1+1", "c": -1.5, "d": None, "e": True, "f": "x;@y"}
    assert format_table([row], "abcdef") == "a,b,c,d,e,f\n'-abc.mp4,'=1+1,-1.5,,true,x;'@y\n"


cell = st.text("=+-@'\",;\t\n aé1", min_size=1, max_size=8).filter(lambda text: text == text.strip())


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.lists(cell, min_size=2, max_size=2), max_size=3))
def test_written_tables_are_safe_and_read_back(tmp_path_factory, rows):
    text = format_table([dict(zip(COLUMNS, row, strict=True)) for row in rows], COLUMNS)
    assert read(saved(tmp_path_factory.getbasetemp(), text)) == rows
    assert not [cell for row in csv.reader(io.StringIO(text)) for cell in row if cell[0] in "=+-@"]


@pytest.mark.parametrize("part", ["xl/workbook.xml", "xl/worksheets/sheet1.xml"])
def test_a_workbook_that_declares_entities_is_refused(tmp_path, part):
    sound = workbook(tmp_path, [COLUMNS, ["a.mp4", "run"]])
    with zipfile.ZipFile(sound) as source, zipfile.ZipFile(tmp_path / "entities.xlsx", "w") as copy:
        for name in source.namelist():
            copy.writestr(name, b'<!DOCTYPE a [<!ENTITY b "c">]>' * (name == part) + source.read(name))
    with pytest.raises(ActsureError, match="damaged"):
        read(tmp_path / "entities.xlsx")
