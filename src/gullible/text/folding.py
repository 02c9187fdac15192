"""Undoing the edits that leave a text reading the same.

`fold` leaves plain text as it is, so it suits a model that was trained on any text. `canonical`
also drops what plain text varies in (case, layout, styles of punctuation), so a model must be
trained on it. Both are part of the stored format.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace

import regex

from gullible.corpus.item import Item
from gullible.scripts import UNSPACED
from gullible.text.lookalikes import as_han, ascii_punctuation, respelt, without_stray_kana

# Outside these, there is something to look at: ASCII, Latin letters, typography, and Chinese.
_UNUSUAL = re.compile(
    r"[^\t\n\r -~\xa1-\xac\xae-\u0131\u0134-\u017e\u2013\u2014\u2018-\u201e\u2022\u2026\u20ac"
    r"\u3001-\u3011\u4e00-\u9fff]"
)
_NOT_LATIN = regex.compile(
    r"[[\p{L}\p{N}\p{S}]--[\x00-\u017f\p{Han}\p{Emoji_Presentation}]]", regex.V1
)
_REVERSED = re.compile("\u202e([^\u202c\n]*)")  # a right-to-left override, to its end
_JOINING = r"[[\p{L}\p{M}]&&[\u0600-\u0dff\u1000-\u109f\u1780-\u18af]]"  # Arabic to Sinhala, ...
_IGNORABLE = r"[[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}\ufffc]--[\s\u0600-\u08ff]\u061c]"
_ANY_IGNORABLE = regex.compile(_IGNORABLE, regex.V1)
_NEEDLESS = regex.compile(
    rf"""{_IGNORABLE}(?<!
        \p{{Extended_Pictographic}}[\ufe0e\ufe0f]  # emoji: their style, keycaps, joins and flags
      | [\d\#*]\ufe0f(?=\u20e3)
      | [\p{{Extended_Pictographic}}\p{{Emoji_Modifier}}]\ufe0f?\u200d(?=\p{{Extended_Pictographic}})
      | \U0001f3f4[\U000e0020-\U000e007f]{{1,7}}
      | {_JOINING}[\u200c\u200d\u180b-\u180f]  # Persian, Indic and Mongolian spelling
    )""",
    regex.V1 | regex.VERBOSE,
)
_BLANKS = re.compile("[\u200a\u3164\uffa0]")  # used both as a space and as nothing
_WIDE = re.compile("[\u3000\uff01-\uff5e]+")
_WIDE_WORDS = regex.compile(
    r"[\uff03\uff20]?(?=\w)[\uff10-\uff5a](?:[\uff01-\uff5e]*(?=\w)[\uff10-\uff5a])?"
)
_CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_LETTER = regex.compile(r"\p{L}")
# Compatibility forms that are how their languages are typed: Thai am, Korean jamo, Armenian ew.
_TYPED = regex.compile(r"[\x00-\xff\p{Thai}\p{Lao}\p{Hangul}\p{Armenian}\u3000\uff01-\uff5e]")
_RUNS = re.compile("  +")
_STRAY_RUNS = 0.25  # of a text's gaps: up to here, runs of spaces are a typist's own
_IDLE_SPACE = regex.compile(
    rf" (?:(?=[,.!?:;)\u3001-\u303f{UNSPACED}])|(?<=[(\u3001-\u303f{UNSPACED}] ))"
)


class _Translation(dict[int, str]):
    """A table for `str.translate`, filled as characters are met."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self.rule = rule

    def __missing__(self, code: int) -> str:
        self[code] = self.rule(chr(code))
        return self[code]


def _unstyled(character: str) -> str:
    """NFKC for letters and styled digits alone: it would also rewrite fractions and ellipses."""
    if character in "\x0b\x0c\x85\u2028\u2029":
        return "\n"
    if character == "\u2800" or (unicodedata.category(character) == "Zs" and character != "\u3000"):
        return " "
    plain = unicodedata.normalize("NFKC", character)
    is_letter = plain.isalpha() and (len(plain) == 1 or character.isalpha())
    if (is_letter or character.isdecimal()) and not _TYPED.match(character):
        return plain
    return as_han(character) if "\u2e80" <= character <= "\u2fdf" else character  # radicals


def _plainest(character: str) -> str:
    if character.isascii():
        return character.replace("`", "'")
    if _ANY_IGNORABLE.match(character):
        return ""
    if "\u3400" <= character <= "\u9fff":
        return as_han(character)
    plain = character if character == "\xb4" else unicodedata.normalize("NFKC", character)
    return "".join(c if c.isascii() else ascii_punctuation(c) for c in plain).replace("`", "'")


_UNSTYLED, _PLAINEST = _Translation(_unstyled), _Translation(_plainest)


def _narrowed(text: str) -> str:
    """Chinese, Japanese and Korean keep their full-width punctuation, as does a text with no words."""
    if not _WIDE.search(text):
        return text
    wide = _WIDE_WORDS if _CJK.search(text) or not _LETTER.search(text) else _WIDE
    return wide.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)


def _undisguised(text: str, always: bool) -> str:
    if not _UNUSUAL.search(text):
        return text
    text = _BLANKS.sub("" if " " in text else " ", text)
    if _ANY_IGNORABLE.search(text):
        text = _NEEDLESS.sub("", _REVERSED.sub(lambda run: run[1][::-1], text))
    text = unicodedata.normalize("NFC", _narrowed(text).translate(_UNSTYLED))
    return respelt(without_stray_kana(text), always) if _NOT_LATIN.search(text) else text


def fold(text: str) -> str:
    """Without look-alike letters, styled or full-width forms, hidden characters or odd spacing; NFC."""
    if not (text.isascii() and text.isprintable()):
        text = _undisguised(text, always=False)
    if "  " in text:
        single, runs = _RUNS.subn(" ", text)
        if runs > max(2, _STRAY_RUNS * single.count(" ")) or runs == single.count(" ") > 1:
            return single
    return text


def canonical(text: str) -> str:
    """One form for all the texts that read alike: folded, in lower case, on one line."""
    if not (text.isascii() and text.isprintable()) or "`" in text:
        text = _undisguised(text, always=True).translate(_PLAINEST)
        text = unicodedata.normalize("NFC", text.upper().lower())  # Turkish i, German sharp s
    return _IDLE_SPACE.sub("", " ".join(text.lower().split()))


def folded(item: Item, form: Callable[[str], str] = fold) -> Item:
    """The item with its title, text and comments in that form. If they all are, the item itself."""
    title, text, comments = form(item.title), form(item.text), tuple(map(form, item.comments))
    if (title, text, comments) == (item.title, item.text, tuple(item.comments)):
        return item
    described = tuple(replace(reply, text=form(reply.text)) for reply in item.described)
    return replace(item, title=title, text=text, comments=comments, described=described)
