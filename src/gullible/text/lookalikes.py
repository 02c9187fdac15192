"""Characters that look alike, by the confusables table of Unicode's UTS #39.

A look-alike is only wrong in context: Cyrillic `o` belongs in a Russian word and not in an English
one. So a word is respelt in the one script that can write all of it, or in the script of its text.
"""

import string
import unicodedata
from collections import Counter, defaultdict
from functools import cache, lru_cache

import regex
lazy from confusable_homoglyphs.categories import alias  # type: ignore[import-untyped]
lazy from confusable_homoglyphs.confusables import confusables_data  # type: ignore[import-untyped]

# The scripts that words are respelt in, besides Latin, and their everyday letters.
_ALPHABETS = {"CYRILLIC": range(0x410, 0x460), "GREEK": range(0x391, 0x3CA)}
_EVERYDAY_LATIN = "\u0180"  # letters below this, such as Turkish dotless i, are no disguise
_AFRICAN = "\u0251\u0263\u0269\u028b"  # nor, in Ewe or Kabyle, are these
_SHARED = ("COMMON", "INHERITED")
_CJK = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}"
_STYLED = regex.compile(r"(?:LETTER SMALL CAPITAL|NEGATIVE \w+ LATIN CAPITAL LETTER) (\w)$")
_PE = "\u043f"  # it passes for n, but n does not pass for it
# Where the table's prototype is not what a reader sees: palochka, kra, eta, mu, and Cyrillic pe.
_READ_AS = {"\u04cf": "l", "\u0138": "k", "\u03b7": "n", "\u03bc": "u", _PE: "n"}
_HAN = regex.compile(r"\p{Han}")
_BESIDE_HAN = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}\u30fc\u31c0-\u31ef]")


@cache
def _table() -> dict[str, list[str]]:
    """A prototype's look-alikes, and a look-alike's prototype."""
    table = defaultdict[str, list[str]](list)
    for key, entries in confusables_data.items():
        twins = (entry["c"].strip("\u200e") for entry in entries)
        table[key.strip("\u200e")] += [twin for twin in twins if len(twin) == 1]
    return dict(table)


@cache
def script_of(character: str) -> str:
    return alias(character)


@cache
def look_alikes(character: str) -> tuple[str, ...]:
    """Every other character that the table confuses with this one, in the order of their codes."""
    near = _table().get(character, [])
    found = {*near, *(twin for one in near for twin in _table().get(one, []))}
    return tuple(sorted(found - {character}))


@cache
def _ascii_letter(character: str) -> str | None:
    if character.isascii():
        return character if character.isalpha() else None
    if character in _READ_AS:
        return _READ_AS[character]
    if twins := [twin for twin in look_alikes(character) if twin in string.ascii_letters]:
        return twins[0] if character.isupper() else twins[-1]  # I or l
    if styled := _STYLED.search(unicodedata.name(character, "")):
        return styled[1].lower() if character.isalpha() else styled[1]
    capital = character.upper()  # Cyrillic ka, em and te are small capitals
    borrowed = len(capital) == 1 and capital != character and _ascii_letter(capital)
    return borrowed.lower() if borrowed else None


@cache
def _letter_in(script: str, character: str) -> str | None:
    if script == "LATIN":
        if (character < _EVERYDAY_LATIN and character.isalpha()) or character in _AFRICAN:
            return character
        own = script_of(character) == script
        return _ascii_letter(character) or (character if own else None)
    return character if script_of(character) == script else _twin_in(script, character)


@cache
def _twin_in(script: str, character: str) -> str | None:
    """The script's everyday letter that the character is, or passes for."""
    alphabet, latin = [*map(chr, _ALPHABETS.get(script, ()))], _ascii_letter(character)
    if character in alphabet:
        return character
    twins = [letter for letter in alphabet if letter in look_alikes(character)] or [
        letter for letter in alphabet if latin and _ascii_letter(letter) == latin and letter != _PE
    ]
    return twins[0] if twins else None


@lru_cache(1 << 16)
def _spellings(word: str) -> dict[str, str]:
    """The word in each script that can write all of it. Accents go with any script."""
    apart, found = unicodedata.normalize("NFD", word), {}
    for script in dict.fromkeys(["LATIN", *_ALPHABETS, script_of(word[0])]):
        letters = [c if script_of(c) == "INHERITED" else _letter_in(script, c) for c in apart]
        if all(letters) and script not in _SHARED:
            found[script] = unicodedata.normalize("NFC", "".join(filter(None, letters)))
    return found


@lru_cache(1 << 16)
def _everyday(script: str, word: str) -> str:
    """Without the script's own rare letters that pass for its everyday ones."""
    if script not in _ALPHABETS:
        return word.translate({ord(c): _ascii_letter(c) for c in _AFRICAN + "\u0131"})
    letters = (_twin_in(script, c) or c for c in unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", "".join(letters))


@cache
def _words() -> regex.Pattern[str]:
    """Runs of letters, and of the digits and symbols that pass for letters."""
    passing = {twin for letter in string.ascii_letters for twin in look_alikes(letter)}
    symbols = "".join(sorted(c for c in passing if not c.isalpha() and c > "\xff" and c < "\u3000"))
    letter = rf"[\p{{L}}\U0001f150-\U0001f189--[\p{{Lm}}{_CJK}]]"
    # Without (*SKIP), a long run of symbols would be scanned again from each of them.
    return regex.compile(rf"[{symbols}]*+(*SKIP){letter}[{letter}\p{{M}}{symbols}]*", regex.V1)


def respelt(text: str, always: bool = False) -> str:
    """Each word in one script.

    A word such as `cop`, which Latin and Cyrillic both write, is left in either if the text shows
    no disguise and uses that script. With `always`, it takes the text's main script even so.
    """
    options = {word: _spellings(word) for word in _words().findall(text)}
    votes = Counter(next(iter(found)) for found in options.values() if len(found) == 1)
    votes["LATIN"] = (votes["LATIN"] + 1) // 2  # links and brands are Latin in any language
    always = always or any(found and word not in found.values() for word, found in options.items())
    changes, is_settled = {}, bool(votes.total() or _HAN.search(text))
    for word, found in options.items():
        own = script_of(word[0])
        if found and (always or (is_settled and own != "LATIN" and not votes[own])):
            script = max(found, key=votes.__getitem__)
            changes[word] = _everyday(script, found[script]) if always else found[script]
    if all(word == new for word, new in changes.items()):
        return text
    return _words().sub(lambda word: changes.get(word[0], word[0]), text)


def is_everyday_han(character: str) -> bool:
    """Whether it is among the 3,755 characters of GB 2312's first level."""
    return b"\xb0" <= character.encode("gb2312", "ignore") < b"\xd8"


@cache
def as_han(character: str) -> str:
    """The Chinese character that it passes for, an everyday one if possible; or else itself."""
    twins = [c for c in (character, *look_alikes(character)) if "\u4e00" <= c <= "\u9fff"]
    return max(twins, key=is_everyday_han, default=character)


def without_stray_kana(text: str) -> str:
    """In Chinese text, the kana and jamo that pass for its characters. Japanese has others too."""
    twins = {stray: as_han(stray) for stray in set(_BESIDE_HAN.findall(text))}
    if twins and all(stray != twin for stray, twin in twins.items()) and _HAN.search(text):
        return text.translate(str.maketrans(twins))
    return text


def ascii_punctuation(character: str) -> str:
    """The plain quotation mark, dash or stop that it passes for, or else itself."""
    if regex.match(r"\p{Pd}", character):
        return "-"
    if regex.match(r"[\u201c-\u201f\u2033]", character):
        return '"'
    if character.isalnum() and script_of(character) not in ("LATIN", *_SHARED):
        return character
    if unicodedata.category(character).startswith("M"):
        return character
    return next((t for t in look_alikes(character) if t in string.punctuation), character)
