"""Ways to write a text so that it reads the same. They come from Unicode's tables, not our folding."""

import unicodedata
from collections.abc import Callable
from functools import cache
from random import Random

import regex

from gullible.scripts import UNSPACED
from gullible.text.lookalikes import is_everyday_han, look_alikes, script_of

Disguise = Callable[[str], str]

_HIDDEN = "\u200b\u200c\u200d\u2060\u2062\u2063\ufeff\xad\u034f\u180e\ufe00\U000e0020"
_SPACES = "\xa0\u2002\u2004\u2005\u2008\u2009\u202f\u205f\u2800"
_FAMILIAR = ("LATIN", "CYRILLIC", "GREEK")
_UNLIKE = "\u03c3\u04cf"  # the table has sigma for o and palochka for i; a reader does not
_IN_COMMON_FONTS = regex.compile(r"[A-\u058f\u1d00-\u1d2b\u2e80-\u30ff\u4e00-\u9fff]")
_FILLER = 2000  # hidden characters: enough to fill what many models read of a text
# Not beside a mark or a joining letter, where a hidden character would show.
_JOINT = regex.compile(r"(?<=[\w--[\u0600-\u0dff]])(?=[\w--\p{M}])", regex.V1)
_TIGHT = regex.compile(rf"(?<=[{UNSPACED}])(?=\p{{Han}})|(?<=\w)(?=[,.!?:;](?: |$))")
_TYPOGRAPHY = str.maketrans(
    "'\u2019\"\u201c\u201d-\u2013\uff0c\uff01\uff1f\uff1a", '\u2019\'\u201d""\u2010-,!?:'
)


@cache
def _twins(character: str, rare: bool) -> list[str]:
    """Letters of the same case and direction: everyday ones, or rare ones."""
    if not character.isalpha() or character in _UNLIKE:
        return []
    alike = [
        twin
        for twin in look_alikes(character)
        if unicodedata.bidirectional(twin) in ("L", "ON")
        and twin not in _UNLIKE
        and _IN_COMMON_FONTS.match(twin)
        and not is_everyday_han(twin)
        and twin.isupper() == character.isupper()
        and not (twin.isascii() and character.isascii())
        and not unicodedata.category(twin).startswith("M")
        and (twin.isalpha() or script_of(twin) == "HAN")
        and (unicodedata.normalize("NFKC", twin) == twin or script_of(character) == "HAN")
    ]
    familiar = [
        t for t in alike if script_of(t) in _FAMILIAR and (t < "\x80" or "\u0391" <= t < "\u0460")
    ]
    return [twin for twin in alike if twin not in familiar] if rare else familiar[-1:]


def _look_alike(text: str, rare: bool = False) -> str:
    rng = Random(text)
    return "".join(rng.choice(_twins(character, rare) or character) for character in text)


def _rare_look_alike(text: str) -> str:
    return _look_alike(text, rare=True)


def _one_look_alike(text: str) -> str:
    places = [place for place, character in enumerate(text) if _twins(character, False)]
    if not places:
        return text
    place = places[len(places) // 2]
    return text[:place] + _look_alike(text[place]) + text[place + 1 :]


def _full_width(text: str) -> str:
    return "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in text)


def _sans_serif(text: str) -> str:
    """The mathematical alphabet that looks most like ordinary type."""
    first = {True: 0x1D5A0 - ord("A"), False: 0x1D5BA - ord("a")}
    return "".join(
        chr(ord(c) + first[c.isupper()]) if c.isascii() and c.isalpha() else c for c in text
    )


def _zero_width(text: str) -> str:
    return _JOINT.sub("\u200b", text) + "\u200b" * (len(text) == 1)


def _hidden(text: str) -> str:
    rng = Random(text)
    return _JOINT.sub(lambda _: rng.choice(_HIDDEN), text)


def _reordered(text: str) -> str:
    """Stored backwards, under a right-to-left override. The last mark keeps it in its place."""
    return f"\u202e{text[::-1]}\u202c\u200e" if text.isascii() and text.isalpha() else text


def _odd_spaces(text: str) -> str:
    rng = Random(text)
    return "".join(rng.choice(_SPACES) if character == " " else character for character in text)


OF_WORDS: dict[str, Disguise] = {
    "look-alikes": _look_alike,
    "zero width": _zero_width,
    "full width": _full_width,
    "rare look-alikes": _rare_look_alike,
    "sans serif": _sans_serif,
    "one look-alike": _one_look_alike,
    "hidden characters": _hidden,
    "reordered": _reordered,
    "upper case": str.upper,
    "lower case": str.lower,
}
OF_TEXTS: dict[str, Disguise] = {
    "odd spaces": _odd_spaces,
    "double spaces": lambda text: text.replace(" ", "  "),
    "loose spacing": lambda text: _TIGHT.sub(" ", text),
    "line breaks": lambda text: (
        " ".join(text.split()) if "\n" in text else text.replace(". ", ".\n")
    ),
    "typography": lambda text: text.translate(_TYPOGRAPHY),
    "filler": lambda text: text and "\u200b" * _FILLER + text,
}
