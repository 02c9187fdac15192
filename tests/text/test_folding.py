"""Folding undoes disguises, and leaves the languages that use those characters alone."""

# ruff: noqa: RUF001

import time
import unicodedata
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gullible.corpus.item import Item, Reply
from gullible.text.folding import canonical, fold, folded

ENGLISH = "A cop says: the dam is EMPTY, and 12 people hope to escape! #Hoax"
RUSSIAN = "А сосед сказал, что в реке у моста нет воды"
GREEK = "Ο δήμος λέει ότι το ΝΕΡΟ του ποταμού τελείωσε"
CHINESE = "【快讯】水库的入口没水了，真的吗？（转发）CEO说：二十人！"
PLAIN = [
    ENGLISH,
    RUSSIAN,
    GREEK,
    CHINESE,
    "Канал BBC и Apple: всё OK",
    "Putin (Путин) spoke",
    "ура",
    "Eʋegbe, Taqbaylit ɣer",
    "Қазақстан үкіметі",
    "？？？",
    "Він їде до Києва",
    "カタカナのニュース、入口です。",
    "ㅋㅋ 진짜？",
    "น้ำท่วม",
    "می\u200cخواهم ۱۰ کتاب",
    "क्\u200dष १० वर्ष",
    "שלום ו סוס",
    "Kırık ışık, Straße, œuf, 1º, Łódź",
    "“It’s 3×4 cm² — ½ of 20℃…” ™ № 5 µm",
    "👩🏽\u200d🚒 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3 🇫🇷 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    "It is late.  The ferry\tis not here yet.\r\n\r\nWe wait. ",
]


def swapped(these, those):
    return lambda text: text.translate(str.maketrans(these, those))


def shifted(first):
    return swapped("abcdefghijklmnopqrstuvwxyz", "".join(chr(first + n) for n in range(26)))


DISGUISES = {
    "cyrillic": swapped("aceopxyAEHMPTiskl", "асеорхуАЕНМРТіѕкӏ"),
    "one word": lambda text: text.replace("cop", "сор"),
    "greek": swapped("oAEMPTYHv", "οΑΕΜΡΤΥΗν"),
    "many scripts": swapped("ohdsgAT", "օհⅾꜱɡᎪꓔ"),
    "wide": lambda text: "".join("\u3000" if c == " " else chr(ord(c) + 0xFEE0) for c in text),
    "bold": shifted(0x1D41A),
    "circled": shifted(0x24D0),
    "small capitals": swapped("adehmpt", "ᴀᴅᴇʜᴍᴘᴛ"),
    **{
        f"U+{ord(c):04X}": c.join
        for c in "\u200b\u200c\u200d\u2060\xad\ufeff\ufe0f\u034f\x7f\u200a"
    },
    "tags": lambda text: text + "\U000e0068\U000e0069",
    "reversed": lambda text: text.replace("dam", "\u202emad\u202c"),
    **{f"space {ord(c):04X}": swapped(" ", c) for c in "\xa0\u2003\u200a\u202f\u2800\u3164"},
    "doubled": lambda text: text.replace(" ", "  "),
}


@pytest.mark.parametrize("text", PLAIN)
def test_plain_text_is_left_alone(text):
    assert fold(text) == text


@pytest.mark.parametrize("name", DISGUISES)
def test_a_disguise_is_undone(name):
    assert DISGUISES[name](ENGLISH) != ENGLISH
    assert fold(DISGUISES[name](ENGLISH)) == ENGLISH


@pytest.mark.parametrize(
    ("text", "disguise"),
    [
        (RUSSIAN, swapped("Аасеору", "Aaceopy")),
        (GREEK, swapped("ΟοΝΕΡό", "OoNEPó")),
        (CHINESE, swapped("口二水人CEO", "ロニ⽔⼈СЕО")),
        (CHINESE, swapped("CEO", "ＣＥＯ")),
        (CHINESE, "\u200b".join),
        ("El niño pidió café", swapped("eo", "ео")),
        ("El niño pidió café", lambda text: unicodedata.normalize("NFD", text)),
    ],
)
def test_a_disguise_is_undone_in_other_languages(text, disguise):
    assert fold(disguise(text)) == text


@pytest.mark.parametrize("text", [ENGLISH, RUSSIAN, GREEK, CHINESE, 'Straße, it\'s "ok" - so'])
def test_case_layout_and_styles_of_punctuation_have_one_canonical_form(text):
    edits = [
        str.upper,
        str.lower,
        str.title,
        swapped(" '\"-,，", "\n’”–，,"),
        lambda text: " " + text.replace(",", " ,").replace("水", " 水 "),
    ]
    assert {canonical(edit(text)) for edit in edits} == {canonical(text)}


def test_disguises_in_any_mixture_have_one_canonical_form():
    names = [name for name in DISGUISES if "200A" not in name and "3164" not in name]
    for rng in map(Random, range(200)):
        words = [DISGUISES[rng.choice(names)](word) for word in ENGLISH.split()]
        assert canonical(" ".join(words)) == canonical(ENGLISH)


def test_the_canonical_form_is_still_the_language():
    assert canonical(RUSSIAN) == RUSSIAN.lower()
    assert canonical(GREEK) == GREEK.lower()
    assert canonical("Новый iPhone уже в Москве") == "новый iphone уже в москве"


@settings(derandomize=True)
@given(st.text())
def test_any_text_comes_out_composed(text):
    assert unicodedata.is_normalized("NFC", fold(text))
    assert "  " not in canonical(text)


def test_an_item_keeps_its_replies_and_a_plain_one_is_not_copied():
    item = Item("a", "Ｈi", "Dаm", ["nо"], described=[Reply("nо", parent="a")])
    assert folded(item) == Item("a", "Hi", "Dam", ("no",))
    assert folded(item).replies == [Reply("no", parent="a")]
    plain = Item("a", ENGLISH, comments=[RUSSIAN])
    assert folded(plain) is plain


def test_a_long_run_of_symbols_takes_linear_time():
    start, bars = time.process_time(), "\u2223" * 50_000
    assert fold(f"{bars} hel\u2223o") == f"{bars} hello"
    assert time.process_time() - start < 2  # quadratic, it takes half a minute
