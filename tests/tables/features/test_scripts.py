"""Words in every script."""

import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rosenblatt as rb
from rosenblatt._runtime.tokens import LATEST, TOKENIZERS

terms = TOKENIZERS[LATEST].terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("هذا جَمِيـــل", ["هذا", "جميل"]),
        ("שָׁלוֹם עולם", ["שלום", "עולם"]),
        ("می\u200cروم", ["میروم"]),
        ("İYİ KIRIK kırık", ["iyi", "kirik", "kirik"]),
        ("ເຂົ້າ", ["ເ", "ຂົ້", "າ", "ເຂົ້", "ຂົ້າ"]),
        ("ខ្មែរ", ["ខ្", "មែ", "រ", "ខ្មែ", "មែរ"]),
        ("မြန်", ["မြ", "န်", "မြန်"]),
        ("क्षेत्र", ["क्षेत्र"]),
        ("好用, ok", ["好", "用", "ok", "好用"]),
        ("🇪🇸🇸🇪 ❤\ufe0f", ["🇪🇸", "🇸🇪", "❤"]),
        ("co\u00adop a\u200bb", ["coop", "a", "b"]),
    ],
)
def test_known_answers(text, expected):
    assert terms(text) == expected


@pytest.mark.parametrize(
    ("trained", "asked"),
    [
        (["هذا كتاب جميل جدا", "هذا كتاب سيئ جدا"], ["هذا كتاب جَمِيل جدا", "هذا كتاب سَيِّئ جدا"]),
        (["bu ürün iyi çıktı", "bu ürün kırık çıktı"], ["BU İYİ ÇIKTI", "BU KIRIK ÇIKTI"]),
        (["من امروز می\u200cروم", "من امروز می\u200cمانم"], ["من امروز میروم", "من امروز میمانم"]),
        (["we cheer for 🇪🇸 today", "we cheer for 🇸🇪 today"], ["go 🇪🇸 go", "go 🇸🇪 go"]),
    ],
)
def test_another_way_to_write_a_word_is_that_word(trained, asked):
    model = rb.TableModel(text="t").fit({"t": trained * 4}, [0, 1] * 4)
    assert model.predict(asked).tolist() == [0, 1]


def test_a_column_of_lao_is_text():
    words = ["ເຂົ້າ", "ແກງ", "ຮ້ານ", "ແຊບ", "ຫຼາຍ"]
    cells = [a + b + c + "ມື້ນີ້" for a in words for b in words for c in words]
    model = rb.TableModel().fit({"review": cells}, ["ແຊບ" in cell for cell in cells])
    assert model.get_feature_names_out()[0].startswith("review: ")


@given(st.text("aB ß_1é\u0301你好กิ्😀ﬁİ.,!ກ້كَ\u200c🇪🇸") | st.text())
def test_version_1_is_as_it_was_released(text):
    unspaced = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
    pattern = rf"([{unspaced}]+)|((?:(?![{unspaced}])[\w\u0300-\u036f\u0900-\u0dff])+|[^\s.,])"
    expected = []
    for run, word in re.findall(pattern, unicodedata.normalize("NFKC", text).casefold()):
        expected += [word] if word else [*run, *map(str.__add__, run, run[1:])]
    assert sorted(TOKENIZERS[1].terms(text)) == sorted(expected)
