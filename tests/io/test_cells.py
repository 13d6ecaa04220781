import pytest

from actsure.io.tables.cells import decimal_mark, parse_flag, parse_seconds


@pytest.mark.parametrize(
    ("text", "mark", "seconds"),
    [
        *[(text, ".", 62.5) for text in ("62.5", "62,5", "62.5 s", "6.25E+01", "1:02.5", "00:01:02,5")],
        *[(text, ".", 1250.5) for text in ("1,250.5", "1.250,5", "1\xa0250,5", "20:50.5")],
        ("０．５", ".", 0.5),
        ("1:01:01", ".", 3661),
        ("1.250", ".", 1.25),
        ("1,250", ",", 1.25),
        ("0,250", ".", 0.25),
    ],
)
def test_times(text, mark, seconds):
    assert parse_seconds(text, mark) == seconds


@pytest.mark.parametrize("text", ["nan", "1e999", "1:75", "1_0", "2024-05-01", "00:01:02:12", "5 ms"])
def test_what_is_not_a_time(text):
    with pytest.raises(ValueError, match="not a time"):
        parse_seconds(text, ".")


def test_a_mark_that_may_group_thousands_is_settled_by_the_table():
    assert decimal_mark(["1,250", "3,5"], "\t") == decimal_mark(["1,250"], ";") == ","
    assert decimal_mark(["1,250", "3.5"], ";") == decimal_mark(["1,250"], ",") == "."
    with pytest.raises(ValueError, match=r"Write 1250 or 1\.250"):
        parse_seconds("1,250", ".")


def test_flags():
    assert [parse_flag(text) for text in ("TRUE", "Yes", "1", "x", "", "No", "0")] == [True] * 4 + [False] * 3
    with pytest.raises(ValueError, match="maybe"):
        parse_flag("maybe")
