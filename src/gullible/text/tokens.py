"""The one tokeniser."""

import html
import unicodedata
from collections.abc import Iterable

import regex

from gullible.scripts import LETTER, LINKS, UNSPACED, UNSPACED_PUNCTUATION

LINK, MENTION = "http://link", "@user"

_TOKEN = regex.compile(rf"{LINK}|[@#]?{LETTER}+(?:'{LETTER}+)*|\S", regex.V1)
_UNSPACED_TEXT = regex.compile(rf"[{UNSPACED}{UNSPACED_PUNCTUATION}]+")
_WRITTEN = regex.compile(
    rf"https?://[!-~]+|[{UNSPACED}]+|[@#]?{LETTER}+(?:['\u2019-]{LETTER}+)*|\S", regex.V1
)
_LINK_PATH = regex.compile(r"(https?://[\w.-]+)[!-~]*", regex.ASCII)
_HUGE_ESCAPE = regex.compile(r"&#[0-9]{600,};?")  # `html.unescape` raises on too many digits
_HANDLE = regex.compile(r"@\w+")


def normalise(text: str) -> str:
    """Undo HTML escapes, join accents to their letters, and make all links alike and all handles alike."""
    if "&" in text:
        text = html.unescape(_HUGE_ESCAPE.sub("\ufffd", text))
    text = unicodedata.normalize("NFC", text).replace("\u2019", "'")
    return _HANDLE.sub(MENTION, LINKS.sub(LINK, text))


def tokenise(text: str, lower: bool = True) -> list[str]:
    """Joining the tokens with spaces and tokenising again gives the same tokens."""
    return _TOKEN.findall(normalise(text.lower() if lower else text))


def written_words(text: str) -> list[str]:
    """Words and symbols as they are written. A run of an unspaced script counts as one word."""
    return _WRITTEN.findall(_LINK_PATH.sub(r"\1", text))


def is_unspaced(token: str) -> bool:
    """Whether it is in a script that is written without spaces, or is that script's punctuation."""
    return bool(_UNSPACED_TEXT.fullmatch(token))


def join_tokens(tokens: Iterable[str]) -> str:
    """Text that tokenises to these, with no space beside a character of an unspaced script."""
    parts, last = [], ""
    for token in tokens:
        tight = is_unspaced(last[-1:]) or (is_unspaced(token[:1]) and last not in (LINK, MENTION))
        parts += [token] if tight or not last else [" ", token]
        last = token
    return "".join(parts)


def replace_token(text: str, place: int, new: str) -> str:
    """The text with one of its tokens replaced, and the rest as it was written."""
    tokens = tokenise(text)
    masked = LINKS.sub(lambda link: " " * len(link[0]), text)
    same = [match for match in _TOKEN.finditer(masked) if match[0].lower() == tokens[place]]
    if len(same) != tokens.count(tokens[place]):  # it is spelt with an escape or a loose accent
        return join_tokens([*tokens[:place], new, *tokens[place + 1 :]])
    start, end = same[tokens[:place].count(tokens[place])].span()
    return text[:start] + new + text[end:]


def is_word(token: str) -> bool:
    return token.replace("'", "").isalpha()
