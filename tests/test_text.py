import pytest

from actsure.core.text import decode_text

LATIN = ["", "a", "é", "label\nàà\n", "video;label\r\na.mp4;Sprünge – “€”\r\n", "a,b\n" * 5000 + "c,café\n"]
OTHER = ["v,l\na.mp4,×\nb.mp4,✓\n", "video,label\n\u200b", "charset=cp1252\nα→β\n", "走る,ходьба,🐭"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", LATIN, ids=range(len(LATIN)))
def test_what_spreadsheets_save_is_decoded(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", OTHER)
def test_unicode_is_never_taken_for_windows_1252(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_other_bytes_are_not_text():
    assert decode_text(bytes(range(256))) is None
