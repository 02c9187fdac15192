"""The one tokeniser."""

import html
import unicodedata

import regex

LINK, MENTION = "http://link", "@user"

_LINK = regex.compile(r"https?://\S+", regex.IGNORECASE)
# Scripts written without spaces give a token for each character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\w--[{_UNSPACED}]]"
_TOKEN = regex.compile(rf"{LINK}|[@#]?{_LETTER}+(?:'{_LETTER}+)*|\S", regex.V1)
_HANDLE = regex.compile(r"@\w+")


def normalise(text: str) -> str:
    """Undo HTML escapes, join accents to their letters, and make all links alike and all handles alike."""
    text = unicodedata.normalize("NFC", html.unescape(text)).replace("\u2019", "'")
    return _HANDLE.sub(MENTION, _LINK.sub(LINK, text))


def tokenise(text: str, lower: bool = True) -> list[str]:
    """Joining the tokens with spaces and tokenising again gives the same tokens."""
    return _TOKEN.findall(normalise(text.lower() if lower else text))


def is_word(token: str) -> bool:
    return token.replace("'", "").isalpha()
