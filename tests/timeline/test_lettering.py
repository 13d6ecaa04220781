"""Names in any script. The fonts are those that .ci/run installs."""

import shutil

import numpy as np
import pytest

from actsure.core.errors import ActsureError
from actsure.report.footage import fonts, lettering
from actsure.report.footage.lettering import Lettering

NAMES = ["marché", "бег", "理毛", "あるく", "걷기", "مشي", "הליכה", "चलना", "วิ่ง"]
SERIF = fonts.DEFAULT_FONT.with_name("DejaVuSerif.ttf")


def ink(letters, text):
    mask = letters.mask(text, 40)
    return np.asarray(mask.crop(mask.getbbox())).astype(int)


def test_every_script_gets_its_own_glyphs(caplog):
    letters = Lettering(NAMES)
    assert not caplog.messages
    for name in NAMES:
        shapes = {ink(letters, character).tobytes() for character in name}
        assert len(shapes) == len(set(name))  # boxes would all be alike


def test_hebrew_starts_at_the_right():
    letters = Lettering(["לו"])
    tallest = ink(letters, "לו")[0]  # the top of the ל
    assert np.flatnonzero(tallest).min() > 0.25 * len(tallest)
    assert np.flatnonzero(ink(letters, "ול")[0]).max() < 0.25 * len(tallest)


def test_arabic_letters_join_and_devanagari_forms_conjuncts():
    letters = Lettering(["سلم 走", "क्ष"])
    assert ink(letters, "سلم").any(axis=0).all()  # no gap between letters
    assert ink(letters, "क्ष").shape[1] < 0.7 * ink(letters, "कष").shape[1]


@pytest.mark.parametrize(
    ("name", "left_to_right"),
    [
        ("הליכה 走 ריצה", ["ריצה", "走", "הליכה"]),
        ("走 הליכה 1.5 go", ["走", "1.5", "הליכה", "go"]),
        ("مشي 12 走る", ["走る", "12", "مشي"]),
    ],
)
def test_a_mix_of_fonts_keeps_the_order_of_reading(name, left_to_right):
    runs = Lettering([name]).runs(name)
    words = [word for run in runs for word in run.text.split()]
    assert words == left_to_right


def test_a_character_that_no_font_has_is_told(monkeypatch, caplog):
    monkeypatch.setattr(fonts, "_installed", list)
    Lettering(["walk\u200d", "理毛"])
    [message] = caplog.messages
    assert "'理毛'" in message and "U+6BDB" in message and "--font FILE" in message


def test_a_font_of_boxes_does_not_count(monkeypatch, caplog):
    bundled = [str(file) for file in fonts.DEFAULT_FONT.parent.glob("*.ttf")]  # with Unicode's Last Resort
    monkeypatch.setattr(fonts, "findSystemFonts", lambda: bundled)
    monkeypatch.setattr(fonts, "_installed", fonts._installed.__wrapped__)
    Lettering(["理毛"])
    assert "No font" in caplog.text


def test_a_pillow_that_cannot_shape_is_told(monkeypatch, caplog):
    monkeypatch.setattr(lettering.features, "check", lambda _: False)
    Lettering(["marché", "理毛"])
    assert not caplog.messages
    Lettering(["مشي"])
    assert "libfribidi0" in caplog.text


def test_the_named_font_goes_first(tmp_path):
    own = shutil.copy(SERIF, tmp_path / "own.ttf")
    assert [run.font for run in Lettering(["walk"], str(own)).runs("walk")] == [own]
    assert [run.font.name for run in Lettering(["walk"], "dejavu serif").runs("walk")] == [SERIF.name]
    own.write_text("no font")
    for wrong in (str(own), "No Such Sans"):
        with pytest.raises(ActsureError, match="The setting font cannot be"):
            Lettering(["walk"], wrong)


def test_a_long_name_is_cut_to_its_room():
    assert 80 < Lettering([]).mask("walk " * 10_000, 12, 100).width <= 102
